// These functions name what a precompiled (AOT) image refers to, from the descriptions in its blob.
// Nothing else can: Mono makes records only for what has run, and the image may be stripped of its
// symbols.
#pragma once

#include "runtime/mono/aot/image.h"

enum mono_wrapper mono_aot_wrapper_of(const struct mono_aot *aot, uint32_t index);
struct mono_origin mono_aot_origin(struct mono *mono, const struct mono_aot *aot, uint32_t index);
// Fills the empty `name`.
bool mono_aot_name_method(struct mono *mono, const struct mono_aot *aot, uint32_t index,
			  struct method_name *name);
// A reference to a class at `offset` in the blob.
void mono_aot_format_class(struct mono *mono, const struct mono_aot *aot, uint32_t offset,
			   struct strbuf *out);
// What a slot of the GOT holds or an entry of the PLT calls, from its description at `r`.
bool mono_aot_format_patch(struct mono *mono, const struct mono_aot *aot, struct reader r,
			   struct strbuf *out);
// The precompiled code of the plain method that such a description names; 0 for anything else.
uint64_t mono_aot_callee(struct mono *mono, const struct mono_aot *aot, struct reader r);
// What a slot of the GOT leads to, if that is a constant.
struct code_constant mono_aot_slot_constant(struct mono *mono, const struct mono_aot *aot,
					    uint32_t slot, struct arena *storage);
