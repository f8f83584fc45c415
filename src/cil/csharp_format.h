// These functions format the names of types and methods as C# writes them, such as
// `Shop.Cache<string>.Add(int)`. They read only one module's metadata, so they need no context and
// no other assembly. What cannot be read is shown as "?".
//
// A formatter borrows all that it points to, and text is appended to the caller's buffers.
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"
#include "cil/signature.h"

// Type arguments that are already formatted.
struct formatted_arguments {
	const char *const *items;
	size_t len;
};

// The same, owned. Zero is empty.
struct formatted_list {
	VEC_OF(char *);
};

// Takes the text out of `text`.
void formatted_list_add(struct formatted_list *list, struct strbuf *text);
struct formatted_arguments formatted_list_view(const struct formatted_list *list);
void formatted_list_deinit(struct formatted_list *list);

struct formatter {
	const struct metadata *md; // may be NULL, for signatures that hold no token
	struct formatted_arguments type_arguments, method_arguments;
	// Tokens of the type and method whose parameters' names stand in for missing arguments.
	uint32_t type, method;
	// For ELEMENT_HANDLE; may be NULL.
	void (*format_handle)(void *arg, uint64_t handle, struct strbuf *out);
	void *arg;
};

// Where the parts of a method's name go, as in struct method_name. They are appended.
struct formatted_method {
	struct strbuf *type, *method, *type_arguments, *parameters;
};

// A MethodDef row, with the formatter's arguments; `type` and `method` need not be set.
void format_method(const struct formatter *formatter, uint32_t row, struct formatted_method out);
// A MethodDef, MemberRef or MethodSpec, with the arguments that the token itself gives.
void format_method_token(const struct metadata *md, uint32_t token, struct formatted_method out);
// A MethodDef row as one text: `Shop.Cache<T>.Add<U>(T, ref U)`.
void format_method_whole(const struct formatter *formatter, uint32_t row, struct strbuf *out);
// A TypeDef, TypeRef or TypeSpec. The first two take the formatter's `type_arguments` as their own.
// format_type() gives `int` where format_declaring_type() gives `System.Int32`.
void format_type(const struct formatter *formatter, uint32_t token, struct strbuf *out);
void format_declaring_type(const struct formatter *formatter, uint32_t token, struct strbuf *out);
// The type at `r`, which moves past it.
void format_signature_type(const struct formatter *formatter, struct reader *r, struct strbuf *out);
// The parameters of a method's signature, without parentheses. False if it is malformed.
bool format_parameters(const struct formatter *formatter, struct bytes signature,
		       struct strbuf *out);
// A signature says only `ref`. This puts `out`, `in` and `ref readonly` into formatted
// `parameters`, which end with those of a MethodDef row. format_method() does so itself.
void format_directions(const struct metadata *md, uint32_t row, struct strbuf *parameters);
// Whether format_directions() could change anything. It spares a costly search for the row.
bool format_has_references(const struct strbuf *parameters);
// The length of the first type or parameter in a formatted list.
size_t format_item_length(const char *list);

// An array, pointer or byref of a type that is already formatted.
void format_around(enum element element, uint32_t rank, const char *inner, struct strbuf *out);
// `types` are the result's and then the parameters'.
void format_function_pointer(uint8_t convention, struct formatted_arguments types,
			     struct strbuf *out);
struct cil_type;
// A type of a context (type.h). A generic parameter has no name there, and is "T_REF", as in
// Mono's shared code.
void format_cil_type(const struct cil_type *type, struct strbuf *out);

// For names that come from a runtime's memory: the keyword of a type, or NULL.
const char *format_keyword(const char *space, const char *name);
// One level of a nested name. "Cache`1" takes one of the `arguments`, and becomes "Cache<string>";
// the `innermost` level takes all that are left.
void format_name_level(const char *name, bool innermost, struct formatted_arguments *arguments,
		       struct strbuf *out);
