// Names as C# spells them, straight from one module's metadata: no other assembly is needed.
// What cannot be read is spelled "?".
#pragma once

#include "base/strbuf.h"
#include "base/vec.h"
#include "cil/signature.h"

// Type arguments that are already spelled.
struct spelled_arguments {
	const char *const *items;
	size_t len;
};

// The same, owned. Zero is empty.
struct spelled_list {
	VEC_OF(char *);
};

// Takes the text out of `text`.
void spelled_list_add(struct spelled_list *list, struct strbuf *text);
struct spelled_arguments spelled_list_view(const struct spelled_list *list);
void spelled_list_deinit(struct spelled_list *list);

struct speller {
	const struct metadata *md; // may be NULL, for signatures that hold no token
	struct spelled_arguments type_arguments, method_arguments;
	// Tokens of the type and method whose parameters' names stand in for missing arguments.
	uint32_t type, method;
	// For ELEMENT_HANDLE; may be NULL.
	void (*spell_handle)(void *arg, uint64_t handle, struct strbuf *out);
	void *arg;
};

// Where the parts of a method's name go, as in struct method_name. They are appended.
struct spelled_method {
	struct strbuf *type, *method, *type_arguments, *parameters;
};

// A MethodDef row, with the speller's arguments; `type` and `method` need not be set.
void spell_method(const struct speller *speller, uint32_t row, struct spelled_method out);
// A MethodDef, MemberRef or MethodSpec, with the arguments that the token itself gives.
void spell_method_token(const struct metadata *md, uint32_t token, struct spelled_method out);
// A MethodDef row as one text: `Shop.Cache<T>.Add<U>(T, ref U)`.
void spell_method_whole(const struct speller *speller, uint32_t row, struct strbuf *out);
// A TypeDef, TypeRef or TypeSpec. The first two take the speller's `type_arguments` as their own.
// spell_type() gives `int` where spell_declaring_type() gives `System.Int32`.
void spell_type(const struct speller *speller, uint32_t token, struct strbuf *out);
void spell_declaring_type(const struct speller *speller, uint32_t token, struct strbuf *out);
// The type at `r`, which moves past it.
void spell_signature_type(const struct speller *speller, struct reader *r, struct strbuf *out);
// The parameters of a method's signature, without parentheses. False if it is malformed.
bool spell_parameters(const struct speller *speller, struct bytes signature, struct strbuf *out);
// A signature says only `ref`. This puts `out`, `in` and `ref readonly` into spelled `parameters`,
// which end with those of a MethodDef row. spell_method() does so itself.
void spell_directions(const struct metadata *md, uint32_t row, struct strbuf *parameters);
// Whether spell_directions() has anything to look at, for callers to whom finding the row is dear.
bool spell_has_references(const struct strbuf *parameters);
// The length of the first type or parameter in a spelled list.
size_t spell_item_length(const char *list);

// For names that come from a runtime's memory: the keyword of a type, or NULL.
const char *spell_keyword(const char *space, const char *name);
// One level of a nested name. "Cache`1" takes one of the `arguments`, and becomes "Cache<string>";
// the `innermost` level takes all that are left.
void spell_name_level(const char *name, bool innermost, struct spelled_arguments *arguments,
		      struct strbuf *out);
