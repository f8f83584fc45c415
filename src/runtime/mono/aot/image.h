// Images that `mono --aot` compiled. Their methods enter Mono's table only when it needs them
// there, so they are read from the image's own tables (mini/aot-runtime.c).
#pragma once

#include "cil/body.h"
#include "runtime/mono/image.h"

struct mono_aot_start {
	uint64_t address;
	uint32_t index; // a MethodDef row less one, or past those for an instance or a wrapper
};

struct mono_aot {
	uint64_t record; // the MonoAotModule
	struct mono_image *image;
	uint64_t code_start, code_end, plt_start, plt_end, got;
	uint32_t plt_entry_size, method_count, first_plt_slot, shared_slots;

	bool indexed; // what follows is filled
	VEC(struct mono_aot_start) starts;
	struct bytes blob, method_details, slot_details, extra_methods, unwind_ops;
};

// Adds those that were loaded since the last call to mono->aot_modules.
void mono_aot_discover(struct mono *mono);
// The one whose mapped file holds `address`, with its tables read; or NULL.
struct mono_aot *mono_aot_at(struct mono *mono, uint64_t address);
void mono_aot_index(struct mono *mono, struct mono_aot *aot);
void mono_aot_deinit(struct mono *mono);

// The last method that starts at or before `address`; NULL outside the code.
const struct mono_aot_start *mono_aot_start_at(const struct mono_aot *aot, uint64_t address);
// The start of the PLT's entry that covers `address`, or 0.
uint64_t mono_aot_plt_entry_at(const struct mono_aot *aot, uint64_t address);
// Where the code of a MethodDef row is, or 0.
uint64_t mono_aot_code_of(struct mono *mono, const struct mono_image *image, uint32_t row);

// A clause in terms of the machine code, by offsets from its start.
struct mono_handler {
	enum clause_kind kind;
	uint32_t try_start, try_end, start, filter;
	uint64_t caught; // a MonoClass; in an image, the offset of its reference in the blob
};

struct mono_handlers {
	VEC_OF(struct mono_handler);
};

struct mono_aot_details {
	uint32_t size, epilogue_size;
	struct bytes unwind_ops, sequence_points;
	bool points_have_flags;
};

// `handlers` may be NULL. False for what LLVM compiled, and for damage; `size` is set even then.
bool mono_aot_read_details(const struct mono_aot *aot, const struct mono_aot_start *start,
			   struct mono_handlers *handlers, struct mono_aot_details *ret);

// A number in the image's own variable-length encoding.
uint32_t mono_aot_value(struct reader *r);
struct reader mono_aot_blob_at(const struct mono_aot *aot, uint32_t offset);
// The description of an entry of the PLT, a slot of the GOT, and an instance or wrapper.
struct reader mono_aot_plt_details(struct mono *mono, const struct mono_aot *aot, uint64_t entry);
struct reader mono_aot_slot_details(const struct mono_aot *aot, uint32_t slot);
struct reader mono_aot_extra_method(const struct mono_aot *aot, uint32_t index);
