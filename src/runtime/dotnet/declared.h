// Methods that the program has, though they may have no code, and why.
#pragma once

#include "runtime/runtime.h"

// As runtime_ops.each_declared.
void dotnet_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			  name_visit_fn *visit, void *arg);
