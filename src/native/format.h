// This table has what native/ needs of a module format, such as elf/: its symbols, lines and unwind
// data. This is the second half of a format; the first is in target/format.h. This header is
// private to native/.
#pragma once

#include "base/map.h"
#include "native/lines.h"
#include "native/unwind.h"

struct indexed_symbol {
	uint64_t address; // without the module's bias
	const char *name; // as in the file, until `formatted`
	uint32_t size;	  // 0 if the file states none
	uint8_t rank;	  // of several names for one address, the highest is shown
	bool is_function, is_plt, formatted;
};

// A format puts this first in its own state for a module.
struct native_module {
	struct native *native;
	const struct module *module;
	const struct native_format *format;
	bool indexed;
	VEC(struct indexed_symbol) symbols; // by address, once it is `indexed`
	bool lists_all_functions;	    // and not only those that it exports
};

// Addresses are the target's. The operations are as the functions of the same names in native.h,
// lines.h and unwind.h.
struct native_format {
	const struct module_format *module_format;
	size_t state_size;
	// The state starts as zero, but for the first three fields of its struct native_module.
	void (*init)(struct native_module *module);
	void (*deinit)(struct native_module *module);

	// Leaves the name mangled.
	bool (*find_symbol)(struct native_module *module, const char *name, bool exported_only,
			    struct native_symbol *ret);
	// Fills `symbols`, in any order and with duplicates, and `lists_all_functions`.
	void (*list_symbols)(struct native_module *module);
	// For a format whose symbols have no sizes: that of the function that starts there. Or
	// NULL.
	uint32_t (*measure_function)(struct native_module *module, uint64_t address);

	// These three are NULL for a format without lines.
	struct native_line (*line_at)(struct native_module *module, uint64_t address,
				      struct inlined_calls *out);
	void (*function_lines)(struct native_module *module, uint64_t start, uint64_t end,
			       struct function_lines *out);
	void (*expect_lines)(struct native_module *module);

	bool (*cfi_at)(struct native_module *module, uint64_t address, struct cfi_program *ret);
	enum step (*step)(struct native_module *module, struct capture *capture,
			  const struct frame_state *frame, struct frame_state *caller);
};

// NULL-ended.
extern const struct native_format *const native_formats[];

struct native {
	struct target *target;
	struct map modules; // struct module to struct native_module
	struct arena arena;
	bool demangler_sought;
	char *(*demangler)(const char *name, char *buffer, size_t *size, int *status); // or NULL
};

// NULL unless `module` is native.
struct native_module *native_module_of(struct native *native, const struct module *module);
struct native_module *native_module_at(struct native *native, uint64_t address);
