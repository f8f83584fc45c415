// The entries of .NET's tables of callbacks whose files export little else.
#pragma once

#include "runtime/dotnet/dotnet.h"
#include "runtime/il.h"
#include "runtime/launch.h"
#include "runtime/runtime.h"

#define DOTNET_GLOBALS_SYMBOL "g_dacTable"

// The module that holds the runtime, or NULL.
const struct module *dotnet_find_runtime(const struct runtime_env *env);
// As runtime_ops.open.
struct error *dotnet_open(const struct runtime_env *env, struct runtime **ret);
// Follows the runtime's main structures to where they must agree with one another.
struct error *dotnet_check_layout(struct dotnet *dn);

// As runtime_ops.each_declared.
void dotnet_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			  name_visit_fn *visit, void *arg);

extern const struct runtime_launch_ops dotnet_launch_ops;
extern const struct runtime_debug_ops dotnet_debug_ops;

// As runtime_ops.name_reference.
bool dotnet_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			   struct strbuf *out);

// As runtime_ops.find_constant.
struct code_constant dotnet_find_constant(struct runtime *rt, struct constant_query query,
					  struct arena *storage);
// As runtime_il_ops.each_static.
void dotnet_each_static(struct runtime *rt, static_visit_fn *visit, void *arg);
