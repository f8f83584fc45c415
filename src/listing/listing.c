// Cuts a method's bytes into rows, and gives them labels and texts.
#include "listing/listing.h"

#include "base/sorted.h"
#include "base/text.h"
#include "listing/passes.h"
#include "program/samples.h"
#include "runtime/inlinees.h"

enum { DATA_ROW_SIZE = 8, JOINED_MAX = 1000 };

static int by_offset(const void *left, const void *right)
{
	const struct code_mark *a = left;
	const struct code_mark *b = right;
	return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->kind, b->kind);
}

static const char *joined(struct listing *listing, const char *first, const char *second)
{
	if (!first || !second)
		return first ? first : second;
	// Each text is a copy of the one before, so thousands would take the square of their size.
	if (strlen(first) >= JOINED_MAX)
		return text_ends_with(first, "...")
			       ? first
			       : arena_printf(&listing->texts, "%s; ...", first);
	return arena_printf(&listing->texts, "%s; %s", first, second);
}

// Where the next region or data begins, which no instruction may cross.
static size_t next_boundary(const struct listing *listing, size_t mark)
{
	while (mark < listing->info.marks.len &&
	       listing->info.marks.items[mark].kind != MARK_REGION &&
	       listing->info.marks.items[mark].kind != MARK_DATA)
		mark++;
	return mark < listing->info.marks.len
		       ? MIN(listing->info.marks.items[mark].offset, listing->code.len)
		       : listing->code.len;
}

static void take_trap_code(struct insn *insn, uint8_t code)
{
	if (insn->flow != FLOW_TRAP || insn->operand_count || insn->length == INSN_LENGTH_MAX)
		return;
	insn->bytes[insn->length++] = code;
	insn->operands[insn->operand_count++] =
		(struct insn_operand){.kind = INSN_IMMEDIATE, .size = 1, .value = code};
}

static void decode_rows(struct listing *listing)
{
	const uint8_t *code = (const uint8_t *)listing->code.data;
	size_t mark = 0;
	size_t data_end = 0;
	size_t boundary = 0;
	for (size_t offset = 0; offset < listing->code.len;) {
		vec_reserve(&listing->rows, listing->rows.len + 1);
		struct listing_row *row = &listing->rows.items[listing->rows.len++];
		// The instruction is most of a row, and is about to be filled in whole.
		memset(&row->offset, 0, sizeof(*row) - offsetof(struct listing_row, offset));
		row->offset = (uint32_t)offset;
		bool has_trap_code = false;
		for (; mark < listing->info.marks.len &&
		       listing->info.marks.items[mark].offset <= offset;
		     mark++) {
			const struct code_mark *here = &listing->info.marks.items[mark];
			has_trap_code |= here->kind == MARK_TRAP;
			row->uses_slot |= here->kind == MARK_SLOT;
			if (here->kind == MARK_ADDRESS || here->kind == MARK_SLOT)
				row->address = here->address;
			else if (here->kind == MARK_REFERENCE)
				row->refers_to = here->text;
			else if (here->kind == MARK_COMMENT || here->kind == MARK_TRAP)
				row->note = joined(listing, row->note, here->text);
			else
				row->region = joined(listing, row->region, here->text);
			if (here->kind == MARK_DATA)
				data_end = MAX(data_end, (size_t)here->offset + here->size);
		}
		if (boundary <= offset)
			boundary = next_boundary(listing, mark);
		uint64_t address = listing->method->code.address + offset;
		if (offset < data_end) {
			size_t len = MIN(MIN(data_end, boundary) - offset, DATA_ROW_SIZE);
			row->insn = (struct insn){.address = address, .length = (uint8_t)len};
			memcpy(row->insn.bytes, code + offset, len);
			row->is_pooled = true;
		} else if (!listing->isa->decode(&listing->decode_cache, code + offset,
						 boundary - offset, address, &row->insn)) {
			row->note = joined(listing, row->note,
					   listing->isa->undecoded_note(&row->insn));
		} else if (has_trap_code && offset + row->insn.length < boundary) {
			take_trap_code(&row->insn, code[offset + row->insn.length]);
		}
		row->position = code_position_at(&listing->info.positions, row->offset);
		offset += row->insn.length;
	}
	if (listing->isa->fuse && listing->rows.len)
		listing->isa->fuse(&listing->rows.items->insn, listing->rows.len,
				   sizeof(struct listing_row));
}

int32_t listing_row_at(const struct listing *listing, uint64_t offset)
{
	size_t row = BISECT(i, listing->rows.len, listing->rows.items[i].offset < offset);
	bool found = row < listing->rows.len && listing->rows.items[row].offset == offset;
	return found ? (int32_t)row : NO_ROW;
}

// The row that `row` branches to or takes the address of, and the operand that says so.
static int32_t local_target(const struct listing *listing, const struct listing_row *row,
			    int *operand)
{
	const struct insn *insn = &row->insn;
	uint64_t start = listing->method->code.address;
	uint64_t address;
	if (insn_branch_target(insn, &address)) {
		*operand = insn_find_operand(insn, INSN_TARGET);
		// A call to the start is recursion, and is named like any other call.
		if (insn->flow == FLOW_CALL && address == start)
			return NO_ROW;
	} else if (insn_memory_address(insn, &address)) {
		*operand = insn_find_operand(insn, INSN_MEMORY);
	} else {
		return NO_ROW;
	}
	return listing_row_at(listing, address - start);
}

// Labels count up in the order of the code, so that they stay put when sizes change. In a syntax
// such as Clozure CL's they are byte offsets.
static void place_labels(struct listing *listing, struct program *program)
{
	struct listing_row *rows = listing->rows.items;
	int operand = 0;
	bool any = false;
	vec_each (row, &listing->rows) {
		row->target_row = local_target(listing, row, &operand);
		if (row->target_row != NO_ROW)
			rows[row->target_row].label = "";
		any |= row->target_row != NO_ROW;
	}
	if (!listing_find_cases(listing, program) && !any)
		return;
	bool by_offsets = listing->syntax->has_decimal_offsets && !listing->options.diffable;
	uint32_t count = 0;
	vec_each (row, &listing->rows) {
		if (!row->label)
			continue;
		strbuf_truncate(&listing->scratch, 0);
		strbuf_add_char(&listing->scratch, 'L');
		strbuf_add_decimal(&listing->scratch, by_offsets ? row->offset : ++count);
		row->label = arena_strdup(&listing->texts, listing->scratch.data);
	}
	vec_each (row, &listing->rows) {
		if (row->target_row == NO_ROW)
			continue;
		local_target(listing, row, &operand);
		row->insn.operands[operand].text = rows[row->target_row].label;
		if (row->insn.operands[operand].kind != INSN_TARGET)
			row->target_row = NO_ROW;
	}
}

static void print_rows(struct listing *listing)
{
	struct strbuf *text = &listing->scratch;
	vec_each (row, &listing->rows) {
		strbuf_truncate(text, 0);
		listing->syntax->print(text, &row->insn);
		row->text = arena_memdup(&listing->texts, text->data, text->len);
	}
}

static void count_samples(struct listing *listing, const struct samples *samples)
{
	listing->profiled = samples;
	listing->samples = samples ? samples_in(samples, listing->method->id) : 0;
	if (listing->samples)
		vec_each (row, &listing->rows)
			row->samples = samples_at(samples, listing->method->id, row->offset);
}

static void drop_decode_cache(struct listing *listing)
{
	if (listing->decode_cache)
		listing->isa->free_cache(listing->decode_cache);
	listing->decode_cache = NULL;
}

static struct error *choose_tables(struct listing *listing, const struct program_info *info)
{
	const struct arch *arch = info->arch;
	if (arch != listing->arch) {
		TRY(arch_require_decoder(arch));
		drop_decode_cache(listing);
	}
	listing->arch = arch;
	listing->isa = arch->isa;
	listing->os = info->os;
	const struct program_runtime *runtime = listing->method->runtime;
	bool has_idioms = runtime && runtime->ops && runtime->ops->idioms;
	listing->idioms = has_idioms ? runtime->ops->idioms(arch) : NULL;
	listing->syntax = isa_syntax(arch->isa, listing->options.syntax);
	if (!listing->syntax)
		return error_new(ERR_UNSUPPORTED, "%s code has no syntax '%s'", arch->name,
				 listing->options.syntax);
	return NULL;
}

struct error *listing_build(struct listing *listing, struct program *program,
			    struct program_method *method, const struct listing_options *options)
{
	listing->method = method;
	listing->options = *options;
	listing->rows.len = 0;
	map_deinit(&listing->written);
	arena_reset(&listing->texts);
	TRY(choose_tables(listing, program_info(program)));
	TRY(program_method_code(program, method, &listing->code));
	struct bytes code = {(const uint8_t *)listing->code.data, listing->code.len};
	unsigned parts = INFO_MARKS | options->more_parts |
			 (options->with_variables ? INFO_VARIABLES : 0) |
			 (options->with_positions ? INFO_POSITIONS : 0) |
			 (options->with_lines ? INFO_LINES : 0) |
			 (options->with_inlinees ? INFO_INLINEES : 0);
	program_method_info(program, method, (struct method_query){parts, code}, &listing->info);
	if (options->with_inlinees)
		vec_each (position, &listing->info.positions)
			inlinees_lend_line(&listing->info, position);
	vec_sort(&listing->info.marks, by_offset);
	decode_rows(listing);
	place_labels(listing, program);
	count_samples(listing, program_samples(program));
	listing_name_references(listing, program);
	listing_name_cases(listing);
	listing_name_operands(listing, program);
	if (options->with_variables)
		listing_name_variables(listing);
	if (options->diffable)
		listing_hide_run_values(listing);
	if (!options->without_texts)
		print_rows(listing);
	listing->convention = NULL;
	if (options->explained)
		listing_explain(listing, program);
	return NULL;
}

void listing_deinit(struct listing *listing)
{
	vec_deinit(&listing->rows);
	strbuf_deinit(&listing->code);
	method_info_deinit(&listing->info);
	arena_deinit(&listing->texts);
	strbuf_deinit(&listing->scratch);
	vec_deinit(&listing->names);
	map_deinit(&listing->written);
	drop_decode_cache(listing);
}

struct code_step *listing_steps(const struct listing *listing)
{
	struct code_step *steps = xcalloc(listing->rows.len, sizeof(*steps));
	for (size_t i = 0; i < listing->rows.len; i++) {
		const struct listing_row *row = &listing->rows.items[i];
		steps[i] = (struct code_step){
			.insn = row->insn,
			.name = row->refers_to,
			.target = row->target_row == NO_ROW ? NULL : &steps[row->target_row],
			.is_join = row->label || row->region,
		};
	}
	return steps;
}
