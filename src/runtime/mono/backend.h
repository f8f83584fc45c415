// The entries of Mono's tables of callbacks whose files export little else.
#pragma once

#include "runtime/il.h"
#include "runtime/launch.h"
#include "runtime/mono/mono.h"
#include "runtime/pins.h"

extern const struct runtime_pin_ops mono_pin_ops;

extern const struct runtime_launch_ops mono_launch_ops;
extern const struct runtime_debug_ops mono_debug_ops;

// The `find_libraries` of its launch operations.
void mono_find_libraries(const struct compile_session *session, struct word_list *folders);

// As runtime_ops.find_constant.
struct code_constant mono_find_constant(struct runtime *rt, struct constant_query query,
					struct arena *storage);
// As runtime_il_ops.each_static.
void mono_each_static(struct runtime *rt, static_visit_fn *visit, void *arg);
