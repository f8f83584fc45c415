// The options of the commands that show machine code.
#pragma once

#include "arch/x86/print.h"
#include "cli/command.h"

#define OPTION_EXPLAIN                                                                             \
	{                                                                                          \
		"explain", NULL, "say in words what each instruction does", 0                      \
	}
// The choices are in the order of enum x86_syntax.
#define OPTION_SYNTAX                                                                              \
	{                                                                                          \
		"syntax", "intel|att|ccl", "Intel's, AT&T's or Clozure CL's", 0                    \
	}
// For the commands that write a file to be passed on.
#define OPTION_WITH_DATA                                                                           \
	{                                                                                          \
		"with-data", NULL, "keep the program's arguments, and strings made at run time", 0 \
	}
#define OPTION_NO_SOURCE                                                                           \
	{                                                                                          \
		"no-source", NULL, "leave out the text of source lines", 0                         \
	}

static inline enum x86_syntax option_syntax(const struct invocation *call)
{
	return (enum x86_syntax)option_choice(call, "syntax", X86_SYNTAX_INTEL);
}
