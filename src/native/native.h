// Native code is that of a target's program and libraries, as opposed to what a JIT made. A struct
// native says what the files of those modules know of an address: its symbol here, its source line
// in lines.h, and its unwind data in unwind.h. Nothing is read before it is asked for, and a module
// that is not native simply has no answers.
//
//	struct native *native = native_create(target);
//	const char *name = native_name_at(native, pc); // "pthread_cond_wait"
//
// The caller owns the struct native and destroys it before the target. It owns all that it hands
// out, until it is destroyed.
#pragma once

#include "target/target.h"

struct native;

struct native_symbol {
	const char *name; // demangled
	uint64_t address, size;
	bool is_function;
	bool is_local; // in its module; only native_find_symbol() tells
};

struct native *native_create(struct target *target);
void native_destroy(struct native *native);

// A symbol that `module` defines, exported or not. Cheap: it builds no index. Where the file
// cannot be had, the exported symbols are read from the target's memory.
bool native_find_symbol(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret);
// The same among the exported symbols alone, which are few enough to search in every library.
bool native_find_export(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret);
// The symbol that covers `address`; a PLT entry is "name@plt".
bool native_symbol_at(struct native *native, uint64_t address, struct native_symbol *ret);
// The name alone, or NULL.
const char *native_name_at(struct native *native, uint64_t address);
// A C++ name as its source spells it, and any other as it is. The result may be `name` itself.
const char *native_demangle(struct native *native, const char *name);
