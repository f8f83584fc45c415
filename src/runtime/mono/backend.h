// The entries of Mono's tables of callbacks whose files export little else.
#pragma once

#include "runtime/launch.h"
#include "runtime/mono/mono.h"
#include "runtime/pins.h"

extern const struct runtime_pin_ops mono_pin_ops;

extern const struct runtime_launch_ops mono_launch_ops;

// The `find_libraries` of its launch operations.
void mono_find_libraries(const struct compile_session *session, struct word_list *folders);
