// Mono's table for runtime/objects.h. A handle (runtime/cil_objects.h) is a MonoClass.
#pragma once

#include "runtime/cil_objects.h"
#include "runtime/mono/methods.h"

extern const struct runtime_object_ops mono_object_ops;

// Made when it is first asked for. NULL if the core library cannot be read.
struct cil_objects *mono_objects(struct mono *mono);
// The method as Mono's record has it, after mono_objects(); NULL if it is known only by its IL.
// `is_exact` is as for cil_method_types().
const struct cil_method *mono_own_method(struct mono *mono, const struct mono_code *code,
					 bool *is_exact);
// As runtime_object_ops.find_awaits.
struct error *mono_find_awaits(struct runtime *rt, struct await_graph *out);
