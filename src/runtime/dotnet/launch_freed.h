// Code that .NET has freed, from the jitdump that a launched program was made to write.
#pragma once

#include "runtime/launch.h"

// Copies each recorded method that `rt` no longer has into watch->freed.
void dotnet_keep_freed_code(struct launch_watch *watch, struct runtime *rt);

// Takes apart a name as the runtime logs it, in IL's syntax:
//   int32 [Shop] Shop.Cart+Line::Add(class [Shop]Shop.Item&,int32)[OptimizedTier1]
// False for a stub, and for any other text.
bool dotnet_parse_logged_name(const char *text, struct method_name *name, struct method *method,
			      const struct tier **tier);
