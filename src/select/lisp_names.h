// A Lisp function is named by a symbol, such as SHOP::TOTAL, or by a list, such as (SETF
// SHOP:PRICE) and (FLET SHOP::ROUNDED :IN SHOP::TOTAL). A pattern may be in any case and leave
// packages out. It is first taken literally, since * and ? are usual in symbols.
#pragma once

#include "select/pattern.h"

// A glob matches less well than a name. A symbol also matches the methods of that generic function
// and the local functions of that name, as if those were generated from it.
enum match lisp_name_match(const char *pattern, const char *name);
