// Finds Mono in a target and its variables in Mono, from exported functions alone: it may be
// stripped.
#pragma once

#include "runtime/mono/mono.h"

// The module that holds the runtime, or NULL.
const struct module *mono_find_module(const struct runtime_env *env);
// Fills the version, the layout and the roots, and refuses a runtime whose layouts are not the
// known ones.
struct error *mono_find_roots(struct mono *mono);
// Appends the domains that exist now, the root domain first.
void mono_list_domains(struct mono *mono, struct mono_domains *out);
// NULL while there is a root domain; otherwise why there is none.
struct error *mono_require_started(struct mono *mono);

// How Mono was told to run, by its command line, its environment or its host.
enum certainty mono_optimises(struct mono *mono);
bool mono_is_interpreting(struct mono *mono);
// If it is, marks the result as partial.
void mono_warn_of_interpreter(struct mono *mono);
