// The class library of a Mono that is installed on this machine.
#pragma once

#include "runtime/launch.h"

// The `find_libraries` of its launch operations.
void mono_find_libraries(const struct compile_session *session, struct word_list *folders);
