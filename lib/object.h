// Writes an ELF object with symbols and DWARF for functions at their real addresses.
//
// Neighbouring functions share a section, because gdb's cost for each event grows with the
// sections that it knows. The section .jitglass.kinds, which debuggers ignore, has one byte for
// each entry of .symtab: its enum jitglass_kind.
#pragma once

#include "buffer.h"
#include "function.h"

// A further name for a place in a function, which a debugger finds but does not show.
struct jg_alias {
	const char *name;
	uint32_t offset;
};

struct jg_member {
	const struct jg_function *function;
	const void *code; // its bytes, for JG_OBJECT_FILE
	// Code of another object lies between the previous member and this one. gdb is misled by a
	// range that encloses it.
	bool follows_other_code;
	const struct jg_alias *aliases;
	size_t alias_count;
};

enum jg_object_format {
	JG_OBJECT_IN_MEMORY, // for the GDB JIT interface: ET_REL, and the code stays where it is
	JG_OBJECT_FILE,	     // for objdump and gdb alone: ET_EXEC, with the code
};

// There is at least one member; they ascend by address and do not overlap. `image` is empty, and
// the caller releases it. Fails with -ENOMEM, or -E2BIG if they need over 65,000 sections.
int jg_object_write(const struct jg_member *members, size_t count, enum jg_object_format format,
		    struct jg_buffer *image);

enum jg_dwarf_part { JG_FRAME, JG_INFO, JG_ABBREV, JG_LINE, JG_RANGES, JG_LOC, JG_DWARF_PARTS };

// Debug information that the caller writes, for code of any CPU.
struct jg_foreign_dwarf {
	uint16_t machine;
	bool is_32_bit;
	// The parts are empty, but for JG_RANGES, which starts with the list of all the code.
	void (*write)(void *arg, struct jg_buffer parts[JG_DWARF_PARTS]);
	void *arg;
};

// The same, but of each function only the name, the address, the size and the kind count.
int jg_object_write_with(const struct jg_member *members, size_t count,
			 enum jg_object_format format, const struct jg_foreign_dwarf *dwarf,
			 struct jg_buffer *image);
