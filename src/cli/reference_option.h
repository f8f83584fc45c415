// The option -r, which `il` and `verify` share.
#pragma once

#include "cli/command.h"
#include "verify/assembly.h"

#define OPTION_REFERENCE                                                                           \
	{                                                                                          \
		"reference", "PATH",                                                               \
			"an assembly that the IL refers to, or a folder of them; may be repeated", \
			'r'                                                                        \
	}

// A path that does not exist is an error: a slip would otherwise show only as unchecked bodies.
struct error *option_references(const struct invocation *call, struct reference_list *out);
