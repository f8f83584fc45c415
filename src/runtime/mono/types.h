// This turns Mono's classes, methods and fields into the types and members of cil/. What has
// metadata is known by its row; what was emitted is described from Mono's records. The results
// belong to mono->context.
#pragma once

#include "cil/member.h"
#include "runtime/mono/image.h"

// Makes mono->context, which all that follows needs.
struct error *mono_open_context(struct mono *mono);
struct cil_module *mono_module_of(struct mono *mono, struct mono_image *image);

// Where the method of a MemberRef or MethodSpec is declared. This opens the context itself.
struct mono_origin mono_resolve_origin(struct mono *mono, struct mono_image *image, uint32_t token);

// An unreadable type or signature has a flaw.
const struct cil_type *mono_cil_type(struct mono *mono, uint64_t type);
const struct cil_type *mono_cil_unreadable(struct mono *mono);
const struct cil_signature *mono_cil_signature(struct mono *mono, uint64_t signature);

// Members, of `owner` and with `arguments` if those are not NULL, and otherwise as the record has
// them. An address that holds no such record gives ITEM_UNREADABLE.
struct cil_item mono_cil_method(struct mono *mono, uint64_t method, const struct cil_type *owner,
				const struct cil_types *arguments);
struct cil_item mono_cil_field(struct mono *mono, uint64_t field, const struct cil_type *owner);
// A System.String. Its units last as long as the context.
struct cil_item mono_cil_string(struct mono *mono, uint64_t string);

struct cil_type_list {
	VEC_OF(const struct cil_type *);
};

// Empties the list.
const struct cil_types *mono_cil_take(struct mono *mono, struct cil_type_list *list);
// Of `count` pointers to a MonoType; with an `offset` of MONO_CLASS_TYPE, to a MonoClass.
const struct cil_types *mono_cil_types(struct mono *mono, uint64_t array, size_t count,
				       unsigned offset);
