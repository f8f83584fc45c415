// The options of the commands that show machine code.
#pragma once

#include "cli/command.h"

#define OPTION_EXPLAIN                                                                             \
	{                                                                                          \
		"explain", NULL, "say in words what each instruction does", 0                      \
	}
// The choices are names of a CPU's syntaxes (arch/isa.h).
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
