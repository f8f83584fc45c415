// Writes an ELF object with symbols and DWARF for functions at their real addresses.
//
// Neighbouring functions share a section, because gdb's cost for each event grows with the
// sections that it knows. The section .jitglass.kinds, which debuggers ignore, has one byte for
// each entry of .symtab: its enum jitglass_kind.
#pragma once

#include "buffer.h"
#include "function.h"

struct jg_member {
	const struct jg_function *function;
	const void *code; // its bytes, for JG_OBJECT_FILE
	// Code of another object lies between the previous member and this one. gdb is misled by a
	// range that encloses it.
	bool follows_other_code;
};

enum jg_object_format {
	JG_OBJECT_IN_MEMORY, // for the GDB JIT interface: ET_REL, and the code stays where it is
	JG_OBJECT_FILE,	     // for objdump and gdb alone: ET_EXEC, with the code
};

// There is at least one member; they ascend by address and do not overlap. `image` is empty, and
// the caller releases it. Fails with -ENOMEM, or -E2BIG if they need over 65,000 sections.
int jg_object_write(const struct jg_member *members, size_t count, enum jg_object_format format,
		    struct jg_buffer *image);
