#pragma once

#include "runtime/idioms.h"

extern const struct runtime_idioms mono_idioms;
