// To be verified, an assembly's file is opened in a context of its own (cil/context.h), which knows
// where to look for its references. The caller owns that context.
#pragma once

#include "cil/context.h"

// What the user named with -r: files and folders.
struct reference_list {
	VEC_OF(const char *);
};

// References are sought in `references`, beside the file, and in the installed runtime that it was
// built for, in this order. Destroy the module's context afterwards.
struct error *assembly_open(const char *path, const struct reference_list *references,
			    struct cil_module **ret);
