// What never changes behind an operand of .NET's code: the data of fields, whole string literals,
// hash seeds, and the delegates in static readonly fields.
#pragma once

#include "runtime/dotnet/dotnet.h"
#include "runtime/il.h"

// As runtime_ops.find_constant.
struct code_constant dotnet_find_constant(struct runtime *rt, struct constant_query query,
					  struct arena *storage);
// As runtime_il_ops.each_static.
void dotnet_each_static(struct runtime *rt, static_visit_fn *visit, void *arg);
