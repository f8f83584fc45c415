// A module format is a kind of file that the system's loader maps, such as ELF. This table has what
// a target needs of a format to list its modules and find their files. Symbols, lines and unwind
// data are in a second table, in native/format.h. Formats are constants, listed in formats.c.
//
// A format whose modules only a dump lists, as Windows' is, leaves its functions NULL.
//
// `file` is the module's file or only its first page, and is not trusted.
#pragma once

#include "target/target.h"

// A part of a module that its file asks to have mapped, in the target's addresses.
struct module_segment {
	uint64_t start, size;
	int prot; // PROT_* bits
};

struct module_format {
	// False if the file is not of this format. Otherwise, given the module's `start`, fills its
	// `bias`, `entry` and `is_program`, and says where the last segment ends.
	bool (*measure)(struct target *target, struct bytes file, struct module *module,
			uint64_t *end);
	// As module_check_cpu(). It also knows variants of the format that measure() refuses.
	struct error *(*check_cpu)(struct bytes file, const char *subject);
	// What tells one build from another, such as a build id. It points into `file`, or is
	// empty.
	struct bytes (*identity)(struct bytes file);
	// The segment that has a part of the page of `address`.
	bool (*segment_at)(const struct module *module, struct bytes file, uint64_t address,
			   struct module_segment *ret);
	// A dump may leave out the constants that hold pointers. If so, this makes them again from
	// the module's file, as the loader did, in a copy of the module from `start` to `end`.
	void (*restore_constants)(struct target *target, const struct module *module,
				  uint8_t *copy);
};

// NULL-ended.
extern const struct module_format *const module_formats[];
