// The IL of .NET methods, wherever it is kept.
#pragma once

#include "runtime/il.h"

extern const struct runtime_il_ops dotnet_il_ops;

void dotnet_each_draft(struct runtime *rt, draft_visit_fn *visit, void *arg);
