// The structures of the interface in a target's memory, and where to find them.
#pragma once

#include "runtime/runtime.h"

#define DESCRIPTOR_SYMBOL "__jit_debug_descriptor"
#define HOOK_SYMBOL "__jit_debug_register_code"

enum jit_action { ACTION_NONE, ACTION_REGISTER, ACTION_UNREGISTER };

struct descriptor_state {
	uint32_t version, action;
	uint64_t relevant_entry, first_entry;
};

struct list_entry {
	uint64_t next, previous;
	uint64_t image, size;
};

struct descriptor {
	uint64_t address;
	const struct module *module;
	bool has_symbol, is_local;
	bool is_in_program; // rather than in a library
};

struct descriptors {
	VEC_OF(struct descriptor);
};

// Those that have a symbol; a process may have one in each module.
void descriptors_find_named(const struct runtime_env *env, struct descriptors *out);
// Adds those of the other modules, by their contents; one with an empty list cannot be told.
void descriptors_find_unnamed(const struct runtime_env *env, struct descriptors *out);
// All zero if it cannot be read.
struct descriptor_state descriptor_read(struct target *target, uint64_t address);
// False if it cannot be read.
bool list_entry_read(struct target *target, uint64_t address, struct list_entry *ret);
// Whether it has an entry, or has been told of one that it lacks.
bool descriptor_is_used(struct descriptor_state state);

// Whether the start of an object is in a format of the JIT's own, rather than a ruined ELF object.
bool image_is_foreign(struct target *target, struct bytes start);
