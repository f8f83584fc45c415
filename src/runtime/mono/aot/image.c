#include "runtime/mono/aot/image.h"

#include "arch/insn.h"
#include "base/sorted.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/stubs.h"

enum detail_flags {
	DETAIL_GENERIC = 1,
	DETAIL_CLAUSES = 4,
	DETAIL_SEQUENCE_POINTS = 8,
	DETAIL_FROM_LLVM = 16,
	DETAIL_HOLES = 32,
	DETAIL_ARCH = 128,
};

enum { OFFSET_GROUP_MAX = 256 };

uint32_t mono_aot_value(struct reader *r)
{
	uint32_t first = reader_u8(r);
	if (first < 0x80)
		return first;
	unsigned more = first < 0xc0 ? 1 : first < 0xff ? 3 : 4;
	uint32_t value = first & (more == 1 ? 0x3f : 0x1f);
	while (more-- > 0)
		value = value << 8 | reader_u8(r);
	return value;
}

static void skip_values(struct reader *r, uint64_t count)
{
	for (; count > 0 && !r->failed; count--)
		mono_aot_value(r);
}

struct reader mono_aot_blob_at(const struct mono_aot *aot, uint32_t offset)
{
	struct reader r = reader_of(aot->blob.data, aot->blob.len);
	reader_seek(&r, offset);
	return r;
}

// A table of offsets into the blob holds differences, in groups that an index leads to.
static struct reader blob_by_table(const struct mono_aot *aot, struct bytes table, uint32_t index)
{
	struct reader r = reader_of(table.data, table.len);
	uint32_t count = reader_u32(&r), group_size = reader_u32(&r);
	uint64_t groups = reader_u32(&r), width = reader_u32(&r) == 2 ? 2 : 4;
	if (index >= count || group_size - 1 >= OFFSET_GROUP_MAX)
		return (struct reader){.failed = true};
	struct reader group_starts = reader_sub(&r, groups * width);
	reader_seek(&group_starts, index / group_size * width);
	reader_take(&r, reader_uint(&group_starts, width));
	uint32_t offset = 0;
	for (uint32_t i = 0; i <= index % group_size; i++)
		offset += mono_aot_value(&r);
	struct reader found = mono_aot_blob_at(aot, offset);
	found.failed |= r.failed || group_starts.failed;
	return found;
}

struct reader mono_aot_plt_details(struct mono *mono, const struct mono_aot *aot, uint64_t entry)
{
	return mono_aot_blob_at(aot, mono_u32(mono, entry, mono->cpu->stubs->plt_details));
}

struct reader mono_aot_slot_details(const struct mono_aot *aot, uint32_t slot)
{
	return blob_by_table(aot, aot->slot_details, slot);
}

// A count, then sorted pairs of an index and an offset.
struct reader mono_aot_extra_method(const struct mono_aot *aot, uint32_t index)
{
	struct reader r = reader_of(aot->extra_methods.data, aot->extra_methods.len);
	for (uint64_t low = 0, high = reader_u32(&r); low < high && !r.failed;) {
		uint64_t middle = (low + high) / 2;
		reader_seek(&r, 4 + 8 * middle);
		uint32_t found = reader_u32(&r);
		if (found == index)
			return mono_aot_blob_at(aot, reader_u32(&r));
		if (found < index)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct reader){.failed = true};
}

static void add_module(struct mono *mono, struct mono_image *image)
{
	uint64_t record = mono_word(mono, image->address, mono->at.image_aot_module);
	uint64_t info = record + mono->layout.aot_info;
	vec_each (known, &mono->aot_modules)
		if ((*known)->record == record)
			return;
	if (mono_u32(mono, info, AOT_INFO_VERSION) != mono->layout.aot_version) {
		if (record)
			diagnostics_partial(
				mono->base.env->diagnostics,
				"the precompiled code of %s is not shown: its image has "
				"an unknown format",
				image->name);
		return;
	}
	struct mono_aot *aot = arena_new(&mono->arena, struct mono_aot);
	*aot = (struct mono_aot){
		.record = record,
		.image = image,
		.code_start = mono_word(mono, record, mono->at.aot_code_start),
		.code_end = mono_word(mono, record, mono->at.aot_code_end),
		.plt_start = mono_word(mono, record, mono->at.aot_plt),
		.plt_end = mono_word(mono, record, mono->at.aot_plt_end),
		.plt_entry_size = mono->cpu->stubs->plt_entry_size,
		.got = mono_word(mono, record, mono->at.aot_got),
		.method_count = mono_u32(mono, info, mono->layout.aot_method_count),
		.first_plt_slot = mono_u32(mono, info, mono->layout.aot_first_plt_slot),
		.shared_slots = mono_u32(mono, info, mono->layout.aot_shared_slots),
	};
	vec_push(&mono->aot_modules, aot);
}

void mono_aot_discover(struct mono *mono)
{
	struct mono_words infos = {0};
	mono_copy_table(mono, target_word(mono->target, mono->root_domain),
			mono->layout.domain_aot_table, &infos);
	vec_each (info, &infos) {
		struct mono_image *image =
			mono_image_at(mono, mono_word(mono, *info, JIT_INFO_OWNER));
		if (image)
			add_module(mono, image);
	}
	vec_deinit(&infos);
}

static int compare_starts(const void *a, const void *b)
{
	const struct mono_aot_start *left = a, *right = b;
	return COMPARE(left->address, right->address);
}

static struct bytes view_of_field(struct mono *mono, const struct mono_aot *aot, unsigned field)
{
	return mono_view(mono, mono_word(mono, aot->record, field), 0);
}

void mono_aot_index(struct mono *mono, struct mono_aot *aot)
{
	// An image that was loaded since the mappings were read waits until they are read again.
	if (aot->indexed ||
	    (target_is_running(mono->target) &&
	     !target_mapping_at(mono->target, mono_word(mono, aot->record, mono->at.aot_blob))))
		return;
	aot->indexed = true;
	aot->blob = view_of_field(mono, aot, mono->at.aot_blob);
	aot->method_details =
		view_of_field(mono, aot, mono->at.aot_method_details + mono->layout.aot_extra);
	aot->slot_details =
		view_of_field(mono, aot, mono->at.aot_got_details + mono->layout.aot_extra);
	aot->extra_methods =
		view_of_field(mono, aot, mono->at.aot_extra_methods + mono->layout.aot_extra);
	aot->unwind_ops =
		view_of_field(mono, aot, mono->at.aot_unwind_ops + mono->layout.aot_extra);
	if (!aot->blob.len)
		diagnostics_partial_error(
			mono->base.env->diagnostics,
			error_wrap(target_explain_unreadable(
					   mono->target,
					   mono_word(mono, aot->record, mono->at.aot_blob)),
				   "cannot read the precompiled image of %s", aot->image->name));
	struct mono_words addresses = {0};
	mono_read_words(mono,
			mono_word(mono, aot->record, mono->at.aot_methods + mono->layout.aot_extra),
			aot->method_count, &addresses);
	bool sorted = true;
	for (uint32_t i = 0; i < addresses.len; i++) {
		uint64_t address = addresses.items[i];
		if (address < aot->code_start || address >= aot->code_end)
			continue;
		sorted &= aot->starts.len == 0 || vec_last(&aot->starts)->address < address;
		vec_push(&aot->starts, (struct mono_aot_start){address, i});
	}
	if (!sorted)
		vec_sort(&aot->starts, compare_starts);
	vec_deinit(&addresses);
}

static struct mono_aot *known_in(struct mono *mono, const struct module *module)
{
	vec_each (aot, &mono->aot_modules)
		if ((*aot)->code_start >= module->start && (*aot)->code_start < module->end)
			return *aot;
	return NULL;
}

struct mono_aot *mono_aot_at(struct mono *mono, uint64_t address)
{
	const struct module *module = target_module_at(mono->target, address);
	if (!module_is_native(module))
		return NULL;
	bool added;
	map_insert(&mono->modules_seen, module->start, &added);
	if (added)
		mono_aot_discover(mono);
	struct mono_aot *aot = known_in(mono, module);
	if (aot)
		mono_aot_index(mono, aot);
	return aot;
}

void mono_aot_deinit(struct mono *mono)
{
	vec_each (aot, &mono->aot_modules)
		vec_deinit(&(*aot)->starts);
	vec_deinit(&mono->aot_modules);
	map_deinit(&mono->modules_seen);
}

const struct mono_aot_start *mono_aot_start_at(const struct mono_aot *aot, uint64_t address)
{
	size_t after = BISECT(i, aot->starts.len, aot->starts.items[i].address <= address);
	return after && address < aot->code_end ? &aot->starts.items[after - 1] : NULL;
}

uint64_t mono_aot_plt_entry_at(const struct mono_aot *aot, uint64_t address)
{
	if (address < aot->plt_start || address >= aot->plt_end)
		return 0;
	return address - (address - aot->plt_start) % aot->plt_entry_size;
}

uint64_t mono_aot_code_of(struct mono *mono, const struct mono_image *image, uint32_t row)
{
	uint64_t record = mono_word(mono, image->address, mono->at.image_aot_module);
	uint32_t count =
		mono_u32(mono, record, mono->layout.aot_info + mono->layout.aot_method_count);
	if (row - 1 >= count)
		return 0;
	uint64_t code = mono_item(
		mono, mono_word(mono, record, mono->at.aot_methods + mono->layout.aot_extra),
		row - 1);
	return code == insn_truncate(-1, mono->at.word) ? 0 : code;
}

static void read_handlers(struct reader *r, struct mono_handlers *out)
{
	for (uint32_t left = mono_aot_value(r); left > 0 && !r->failed; left--) {
		struct mono_handler handler = {.kind = mono_aot_value(r)};
		// Where the exception is kept: a catch gets it in a register instead.
		if (handler.kind != CLAUSE_CATCH)
			mono_aot_value(r);
		uint32_t value = mono_aot_value(r);
		if (handler.kind == CLAUSE_FILTER || handler.kind == CLAUSE_FINALLY) {
			handler.filter = value;
		} else {
			handler.caught = value ? r->pos : 0;
			reader_take(r, value);
		}
		handler.try_start = mono_aot_value(r);
		handler.try_end = mono_aot_value(r);
		handler.start = mono_aot_value(r);
		if (out)
			vec_push(out, handler);
	}
}

// Where shared code keeps its generic context, and then the method again.
static void skip_generic_details(struct reader *r)
{
	uint32_t locations = mono_aot_value(r);
	for (uint32_t i = 0; i < locations && !r->failed; i++) {
		bool in_register = mono_aot_value(r);
		skip_values(r, 2U + !in_register + (i > 0));
	}
	skip_values(r, locations ? 0 : 3);
	reader_take(r, mono_aot_value(r));
	mono_aot_value(r);
}

static struct bytes take_bytes(struct reader *r, uint64_t count)
{
	struct reader part = reader_sub(r, count);
	return (struct bytes){part.data, part.len};
}

bool mono_aot_read_details(const struct mono_aot *aot, const struct mono_aot_start *start,
			   struct mono_handlers *handlers, struct mono_aot_details *ret)
{
	uint64_t end = start == vec_last(&aot->starts) ? aot->code_end : start[1].address;
	uint32_t room = (uint32_t)MIN(end - start->address, INT32_MAX);
	*ret = (struct mono_aot_details){.size = room};
	struct reader r = blob_by_table(aot, aot->method_details, start->index);
	uint32_t flags = mono_aot_value(&r);
	struct reader ops = reader_of(aot->unwind_ops.data, aot->unwind_ops.len);
	reader_seek(&ops, mono_aot_value(&r));
	uint64_t holes = flags & DETAIL_HOLES ? mono_aot_value(&r) : 0;
	uint32_t size = flags & DETAIL_ARCH ? mono_aot_value(&r) : room;
	if (r.failed || size - 1 >= room || (flags & DETAIL_FROM_LLVM))
		return false;
	ret->size = size;
	ret->unwind_ops = take_bytes(&ops, mono_aot_value(&ops));
	if (flags & DETAIL_CLAUSES)
		read_handlers(&r, handlers);
	skip_values(&r, 3 * holes);
	if (flags & DETAIL_ARCH) {
		mono_aot_value(&r); // the size of its stack arguments
		ret->epilogue_size = mono_aot_value(&r);
	}
	if (flags & DETAIL_GENERIC)
		skip_generic_details(&r);
	if (flags & DETAIL_SEQUENCE_POINTS) {
		ret->points_have_flags = reader_uleb(&r);
		ret->sequence_points = take_bytes(&r, reader_uleb(&r));
	}
	return !r.failed;
}
