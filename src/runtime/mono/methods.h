// Mono's code as struct method, whether the JIT compiled it or an image holds it.
#pragma once

#include "runtime/mono/aot/names.h"
#include "runtime/mono/mono.h"
#include "runtime/mono/table.h"

struct error *mono_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
struct error *mono_each_method_with(struct runtime *rt, const struct name_words *words,
				    method_visit_fn *visit, void *arg);
struct error *mono_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg);
bool mono_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool mono_name_code(struct runtime *rt, const struct method *method, struct method_name *name);
void mono_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			name_visit_fn *visit, void *arg);
bool mono_owns(struct runtime *rt, uint64_t address);

// What is behind a struct method.
struct mono_code {
	// In an image:
	struct mono_aot *aot;
	const struct mono_aot_start *start;
	// Otherwise:
	struct mono_entry entry;
	uint64_t method; // the MonoMethod; 0 for a trampoline
};

// False if the code was freed since it was listed.
bool mono_code_of(struct mono *mono, const struct method *method, struct mono_code *ret);
// Without an image for a wrapper, a trampoline, and what was emitted.
struct mono_origin mono_code_origin(struct mono *mono, const struct mono_code *code);
// Fills the empty `out`, without lines. Gives the address of the variables in the method's debug
// record, or 0.
uint64_t mono_read_il_map(struct mono *mono, const struct method *method,
			  const struct mono_code *code, struct code_positions *out);
// Where calls of a MonoMethod go, or 0 if it has no code of its own yet. `caller` is code of the
// domain in question.
uint64_t mono_find_code(struct mono *mono, uint64_t method, uint64_t caller);
uint64_t mono_code_in_domain(struct mono *mono, uint64_t method, uint64_t domain);

// The start of the shared code that the JIT made in `domain` for an instance, or 0.
uint64_t mono_find_shared_code(struct mono *mono, uint64_t domain, uint64_t instance);
// Whether all its type arguments are reference types.
bool mono_takes_only_references(struct mono *mono, uint64_t instance);
