// Finds Mono in a target and its variables in Mono, from exported functions alone: it may be
// stripped. The code of a getter such as mono_get_root_domain() gives away the address of its
// variable, and that of mono_class_get_name() the offset of its field.
#pragma once

#include "runtime/mono/mono.h"

enum mono_use_kind {
	MONO_LOADS_VARIABLE,  // of `size` bytes, from this address
	MONO_STORES_ARGUMENT, // the second, to this address
	MONO_TAKES_ADDRESS,   // of a variable
	MONO_USES_NUMBER,     // any that may be an address
	MONO_USES_FIELD,      // of the first argument, at this offset
	MONO_USES_OFFSET,     // from any register
	MONO_CALLS,	      // or jumps to, this address
};

// A number in a native function's code. One number may be given as several kinds.
struct mono_use {
	enum mono_use_kind kind;
	unsigned size;
	uint64_t value;
};

// True ends the search.
typedef bool mono_use_fn(void *arg, struct mono_use use);

// The module that holds the runtime, or NULL.
const struct module *mono_find_module(const struct runtime_env *env);
// Fills the version, the layout and the roots, and refuses a runtime whose layouts are not the
// known ones.
struct error *mono_find_roots(struct mono *mono);
// The address of its MonoDebugOptions, or 0. It can be asked before Mono has started.
uint64_t mono_find_debug_options(const struct runtime_env *env, const struct module *module);

// The addresses of SGen's variables.
struct mono_collector {
	uint64_t lock, statistics;
	uint64_t nursery;   // its SgenMemorySection
	uint64_t fragments; // the first free part of that
};

uint64_t mono_find_gc_statistics(struct mono *mono);
// False with another collector.
bool mono_find_collector(struct mono *mono, struct mono_collector *ret);

// Appends the domains that exist now, the root domain first.
void mono_list_domains(struct mono *mono, struct mono_domains *out);
// 0 if there are several.
uint64_t mono_only_domain(struct mono *mono);
// NULL while there is a root domain; otherwise why there is none.
struct error *mono_require_started(struct mono *mono);

// How Mono was told to run, by its command line, its environment or its host.
enum certainty mono_optimises(struct mono *mono);
bool mono_is_interpreting(struct mono *mono);
// If it is, marks the result as partial.
void mono_warn_of_interpreter(struct mono *mono);
