// The framework of .NET and Mono is the libraries that come with the runtime, ASP.NET Core and F#'s
// included. Its folder does not tell it from the program, since a self-contained program has both
// in one. Its assemblies are known by their names and by the keys that they are signed with.
#pragma once

#include "cil/metadata.h"
#include "runtime/categories.h"
#include "runtime/method_info.h"

// As runtime_categories.library.
extern const struct category_rule framework_rules[];

// `more_names` is NULL-ended, and has the assemblies and namespaces that only this runtime has.
// Each stands for itself, and for the names that go on after a dot.

// ANSWER_UNKNOWN if `md` is NULL.
enum certainty framework_has_assembly(const struct metadata *md, const char *const *more_names);
// As runtime_categories.is_framework.
bool framework_has_name(const char *name, const char *module, const char *const *more_names);
