// From machine code to IL offsets and source lines.
#include "arch/isa.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum {
	// metadata/seq-points-data.c
	POINTS_HAVE_FLAGS = 1,
	POINTS_ARE_INLINE = 2,
	POINT_IS_EXIT = 2,
	IL_OF_EXIT = 0xffffff,
	DEBUG_CODE = 0, // in a MonoDebugMethodAddress: metadata/mono-debug.c

	MAP_SIZE_MAX = 1 << 24,
	DEBUG_ROW_SIZE_MAX = 10,
	LEB_HEAD_SIZE = 16,
	EPILOGUE_LENGTH_MAX = 32,
};

static void add_position(struct code_positions *out, uint64_t offset, int32_t il_offset)
{
	if (offset > INT32_MAX)
		return;
	struct code_position position = {.offset = (uint32_t)offset, .il_offset = il_offset};
	vec_push(out, position);
}

static int32_t il_offset_of(uint32_t raw)
{
	return raw == IL_OF_EXIT ? IL_EPILOGUE : raw > INT32_MAX ? IL_PROLOGUE : (int32_t)raw;
}

static uint32_t read_zigzag(struct reader *r)
{
	uint32_t value = (uint32_t)reader_uleb(r);
	return value >> 1 ^ -(value & 1);
}

// Mono keeps these for stack traces, also without --debug: about one a statement, and one a call.
static void read_points(struct reader r, bool have_flags, struct code_positions *out)
{
	uint32_t il_offset = 0, offset = 0;
	while (reader_left(&r) > 0) {
		il_offset += read_zigzag(&r);
		offset += read_zigzag(&r);
		if (have_flags && (reader_uleb(&r) & POINT_IS_EXIT))
			il_offset = IL_OF_EXIT;
		for (uint64_t left = have_flags ? reader_uleb(&r) : 0; left > 0 && !r.failed;
		     left--)
			reader_uleb(&r);
		if (!r.failed)
			add_position(out, offset, il_offset_of(il_offset));
	}
}

// As much as there is of `size` bytes, which `buffer` then holds.
static struct reader read_some(struct mono *mono, uint64_t address, uint64_t size,
			       struct strbuf *buffer)
{
	size = MIN(size, MAP_SIZE_MAX);
	strbuf_grow(buffer, size);
	return reader_of(buffer->data, target_read_some(mono->target, address, buffer->data, size));
}

static void read_jit_points(struct mono *mono, const struct mono_entry *entry,
			    struct code_positions *out)
{
	uint64_t address = mono_word(mono, entry->info, mono->at.jit_info_sequence_points);
	struct strbuf buffer = {0};
	struct reader r = read_some(mono, address, LEB_HEAD_SIZE, &buffer);
	uint64_t head = reader_uleb(&r);
	address = head & POINTS_ARE_INLINE ? address + r.pos : reader_uint(&r, mono->at.word);
	if (!r.failed)
		read_points(read_some(mono, address, head >> 2, &buffer), head & POINTS_HAVE_FLAGS,
			    out);
	strbuf_deinit(&buffer);
}

// With --debug there is a finer map. Gives the address of what follows it, or 0.
static uint64_t read_debug_map(struct mono *mono, const struct mono_code *code,
			       struct code_positions *out)
{
	struct mono_entry entry = code->entry;
	entry.domain = mono_only_domain(mono);
	if (!entry.domain && !mono_entry_at(mono, code->entry.start, &entry))
		return 0;
	uint64_t table =
		mono_word(mono, mono_word(mono, entry.domain, mono->layout.domain_debug_info),
			  mono->at.debug_methods);
	uint64_t record = mono_hash_find(mono, table, code->method);
	if (mono_word(mono, record, DEBUG_CODE) != entry.start)
		return 0;
	struct strbuf buffer = {0};
	struct reader r = read_some(mono, record + mono->at.debug_data, LEB_HEAD_SIZE, &buffer);
	reader_uleb(&r); // the end of the prologue
	reader_uleb(&r); // the start of the epilogue
	uint64_t count = (uint32_t)reader_uleb(&r);
	uint64_t rows = record + mono->at.debug_data + r.pos;
	r = read_some(mono, rows, count * DEBUG_ROW_SIZE_MAX, &buffer);
	for (; count > 0 && !r.failed; count--) {
		int32_t il_offset = il_offset_of((uint32_t)reader_sleb(&r));
		add_position(out, (uint32_t)reader_sleb(&r), il_offset);
	}
	strbuf_deinit(&buffer);
	return r.failed ? 0 : rows + r.pos;
}

// Code that throws follows the epilogue, and is shared by all the statements that need it.
static void add_epilogue(struct mono *mono, const struct method *method, uint32_t size,
			 struct code_positions *out)
{
	if (size - 1 >= method->size)
		return;
	uint64_t offset = method->size - size;
	add_position(out, offset, IL_EPILOGUE);
	struct insn insn;
	for (unsigned i = 0; i < EPILOGUE_LENGTH_MAX; i++) {
		uint8_t code[INSN_LENGTH_MAX];
		uint64_t address = method->address + offset;
		size_t len = target_read_some(mono->target, address, code, sizeof(code));
		if (!len ||
		    !mono->cpu->arch->isa->decode(&mono->decoded, code, len, address, &insn))
			break;
		offset += insn.length;
		if (insn.flow == FLOW_RETURN)
			break;
	}
	add_position(out, offset, IL_UNMAPPED);
}

// Of those at one offset the one that holds is the last: real IL, and of that the latest.
static int compare_positions(const void *a, const void *b)
{
	const struct code_position *left = a, *right = b;
	return left->offset != right->offset ? COMPARE(left->offset, right->offset)
					     : COMPARE(left->il_offset, right->il_offset);
}

static void tidy(struct code_positions *positions, uint32_t size)
{
	vec_sort(positions, compare_positions);
	size_t kept = 0;
	for (size_t i = 0; i < positions->len && positions->items[i].offset < size; i++) {
		if (kept > 0 && positions->items[kept - 1].offset == positions->items[i].offset)
			kept--;
		positions->items[kept++] = positions->items[i];
	}
	positions->len = kept;
}

static void add_lines(struct mono *mono, struct mono_origin origin, struct code_positions *out)
{
	struct il_lines lines = {0};
	mono_image_lines(mono, origin.image, origin.row, &lines);
	vec_each (position, out) {
		const struct il_line *line =
			position->il_offset < 0 ? NULL
						: il_line_at(&lines, (uint32_t)position->il_offset);
		if (line) {
			position->file = line->file;
			position->line = line->line;
		}
	}
	vec_deinit(&lines);
}

uint64_t mono_read_il_map(struct mono *mono, const struct method *method,
			  const struct mono_code *code, struct code_positions *out)
{
	struct mono_aot_details details = {0};
	uint64_t variables = 0;
	if (code->aot && mono_aot_read_details(code->aot, code->start, NULL, &details)) {
		read_points(reader_of(details.sequence_points.data, details.sequence_points.len),
			    details.points_have_flags, out);
	} else if (code->method) {
		details.epilogue_size = mono_entry_epilogue_size(mono, &code->entry);
		variables = read_debug_map(mono, code, out);
		if (out->len == 0)
			read_jit_points(mono, &code->entry, out);
	}
	if (out->len == 0)
		return 0;
	add_position(out, 0, IL_PROLOGUE);
	add_epilogue(mono, method, details.epilogue_size, out);
	tidy(out, method->size);
	return variables;
}

void mono_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			 struct code_positions *out)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if (!mono_code_of(mono, method, &code))
		return;
	mono_read_il_map(mono, method, &code, out);
	if (with_lines && out->len)
		add_lines(mono, mono_code_origin(mono, &code), out);
}

bool mono_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret)
{
	const struct map *images = &mono_of(rt)->images;
	for (size_t i = 0; i < images->cap; i++) {
		const struct mono_image *image = images->slots[i].value.pointer;
		if (!images->slots[i].used)
			continue;
		*ret = cil_symbols_embedded_source(&image->symbols, file);
		if (ret->len)
			return true;
	}
	return false;
}
