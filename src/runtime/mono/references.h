// This names the numbers in Mono's code: its records, objects, static fields and native helpers.
#pragma once

#include "runtime/mono/memory.h"

bool mono_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			 struct strbuf *out);
void mono_references_destroy(struct mono_references *references);

// A place in a static field.
struct mono_static {
	uint64_t field, inside; // its MonoClassField, and the offset in it
	uint64_t vtable;	// of its class, in the domain that has this copy
};

bool mono_static_at(struct mono *mono, uint64_t address, struct mono_static *ret);
// Appends the address of each static field of this name, in any class of this simple name.
void mono_find_statics(struct mono *mono, const char *class, const char *name,
		       struct mono_words *out);
// Visits the MonoClassField and the address of each static field, in each domain.
void mono_each_static_field(struct mono *mono,
			    void (*visit)(void *arg, uint64_t field, uint64_t address), void *arg);
