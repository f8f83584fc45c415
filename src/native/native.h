// Symbols and source lines of a target's ELF modules, loaded when they are first asked for.
#pragma once

#include "target/target.h"

struct native;

struct native_symbol {
	const char *name; // demangled; lasts as long as the struct native
	uint64_t address, size;
	bool is_function;
	bool is_local; // in its module; only native_find_symbol() tells
};

struct native *native_create(struct target *target);
void native_destroy(struct native *native);

// A symbol that `module` defines, in .dynsym or .symtab, local ones too. Cheap: it builds no
// index. Where the file cannot be had, .dynsym is read from the target's memory.
bool native_find_symbol(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret);
// The same, in .dynsym alone, which is small enough to search in every library.
bool native_find_export(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret);
// The symbol that covers `address`; a PLT entry is "name@plt".
bool native_symbol_at(struct native *native, uint64_t address, struct native_symbol *ret);
// The name alone, or NULL.
const char *native_name_at(struct native *native, uint64_t address);
// A C++ name as its source spells it, and any other as it is. It lasts as long as `name`.
const char *native_demangle(struct native *native, const char *name);
