// What never changes behind an operand of Mono's code: the data of fields, whole string literals,
// hash seeds, the jump tables of precompiled code, and the delegates in static readonly fields.
#pragma once

#include "runtime/il.h"
#include "runtime/mono/mono.h"

// As runtime_ops.find_constant.
struct code_constant mono_find_constant(struct runtime *rt, struct constant_query query,
					struct arena *storage);
// As runtime_il_ops.each_static.
void mono_each_static(struct runtime *rt, static_visit_fn *visit, void *arg);
