// These write the names of class files as Java does. A class has the name that stack traces give
// it, such as `shop.Cart$Line`. A method's parameters are as short as in source, without their
// packages: `shop.Cart.total(int, String)`.
#pragma once

#include "runtime/hotspot/metadata.h"

// Of "shop/Cart".
void java_add_class_name(const char *internal, size_t len, struct strbuf *out);
// Of the first type in a descriptor, such as "[Lshop/Cart;". Gives what follows it.
const char *java_add_type(const char *descriptor, bool with_package, struct strbuf *out);
// The same for a class's name, so that "[I" is `int[]`.
void java_add_class_type(const char *name, struct strbuf *out);
// `class` may be NULL.
void java_add_method_name(const char *class, const char *name, const char *descriptor,
			  struct strbuf *out);
// Fills the empty `out`.
void java_method_name(const struct java_method *method, struct method_name *out);
// Appends UTF-16 as a quoted string. A long one is cut, and followed by three dots.
void java_add_string(struct bytes units, struct strbuf *out);

enum { STRING_SHOWN_MAX = 256 }; // UTF-16 units
