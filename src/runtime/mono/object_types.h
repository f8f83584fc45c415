// Mono's table for runtime/objects.h. A handle (runtime/cil_objects.h) is a MonoClass.
#pragma once

#include "runtime/cil_objects.h"
#include "runtime/mono/mono.h"

extern const struct runtime_object_ops mono_object_ops;

// Made when it is first asked for. NULL if the core library cannot be read.
struct cil_objects *mono_objects(struct mono *mono);
