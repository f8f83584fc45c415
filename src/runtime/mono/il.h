// The IL of Mono's methods: from their assemblies, or from memory for wrappers and emitted code.
#pragma once

#include "runtime/il.h"
#include "runtime/mono/mono.h"

extern const struct runtime_il_ops mono_il_ops;

void mono_il_destroy(struct mono_il *il);
void mono_each_draft(struct runtime *rt, draft_visit_fn *visit, void *arg);
