// Withholds the data that stands in a method's IL, instructions and constants. A number counts as
// data if it is a piece of something that is known to be. Only where that cannot be known, or the
// whole method is made from data, does every number go that could tell something.
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "arch/isa.h"
#include "base/text.h"
#include "program/source.h"

enum {
	UNIT_SIZE = 2,
	NARROW = 4,
	WIDE = 8,
	VECTOR_SIZE_MAX = 64,
	FLOAT_DIGITS_KEPT = 7,
	DECIMAL_PARTS = 5,   // low, middle and high word, sign, scale
	LAST_UNIT_REACH = 4, // instructions from a piece of text to the test of its last character
};

#define IN_PATTERN "its constant may be from the pattern, " WITHHELD_NOTE_END
#define MAY_BE_DATA "its constant may be data, " WITHHELD_NOTE_END

static const char *const notes[DATUM_KINDS] = {
	[DATUM_TEXT] = "its constant is text, " WITHHELD_NOTE_END,
	[DATUM_TABLE] = "its constant is in a table that no file has, " WITHHELD_NOTE_END,
	[DATUM_NUMBER] = "its constant is in IL that no file has, " WITHHELD_NOTE_END,
	[DATUM_FIELD] = "its constant equals a static field's value, " WITHHELD_NOTE_END,
	[DATUM_STRUCT] = "its constant equals a static field's value, " WITHHELD_NOTE_END,
};

static bool is_withholding(const struct program *program, const struct program_method *method)
{
	return program->withheld.data && !program->withheld.is_done && method &&
	       method->code.kind == KIND_JIT && method->runtime &&
	       (method->runtime->ops->il || method->runtime->ops->data);
}

static bool has_narrow_words(const struct program *program)
{
	return program->info.arch->word_size == NARROW;
}

// Code needs addresses and hash seeds to be named, and neither says anything of the program's data.
static bool is_runtimes_own(struct program *program, uint64_t value)
{
	// Too many numbers of 32 bits lie in some mapping by chance.
	if (has_narrow_words(program))
		return value <= UINT32_MAX &&
		       program->source->reference(program, USE_VALUE, value).name;
	struct code_constant found = {0};
	if (program->source->constant)
		found = program->source->constant(program,
						  (struct constant_query){ASK_VALUE, 0, value});

	if (found.kind)
		return found.kind != CONSTANT_NUMBER;
	return looks_like_address(value) ||
	       program->source->reference(program, USE_VALUE, value).name;
}

// .NET calls them Regex1_Scan, Regex1_TryMatchAtCurrentPosition, and so on.
static bool is_compiled_pattern(struct program *program, struct program_method *method)
{
	const char *name = method->code.dynamic ? program_method_name(program, method) : NULL;
	const char *word = name ? strstr(name, ".Regex") : NULL;
	if (!word)
		return false;
	word += strlen(".Regex");
	return isdigit((uint8_t)*word) && word[strspn(word, "0123456789")] == '_';
}

// The numbers up to a space are lengths, offsets and the bit that tells a capital.
static bool may_be_in_pattern(int64_t value)
{
	return value > ' ' || value < -' ';
}

// As CIL has it in the opcode: "i4", "i8", "r4" or "r8". In a class file the operand tells. NULL if
// the row loads no number.
static const char *type_of_constant(const struct il_row *row)
{
	if (!row->operand || !text_starts_with(row->opcode, "ldc"))
		return NULL;
	if (text_starts_with(row->opcode, "ldc."))
		return row->opcode + strlen("ldc.");
	if (!isdigit((uint8_t)row->operand[row->operand[0] == '-']))
		return NULL;
	bool is_wide = strcmp(row->opcode, "ldc2_w") == 0;
	return strpbrk(row->operand, ".e") ? (is_wide ? "r8" : "r4") : is_wide ? "i8" : "i4";
}

// Its bytes, or none if it loads no constant.
static struct bytes constant_of_row(const struct il_row *row, uint64_t *bits)
{
	const char *type = type_of_constant(row);
	if (!type)
		return (struct bytes){0};
	double full = type[0] == 'r' ? strtod(row->operand, NULL) : 0;
	float single = (float)full;
	size_t size = type[1] == '8' ? WIDE : NARROW;
	*bits = type[0] == 'i' ? (uint64_t)strtoll(row->operand, NULL, 10) : 0;
	if (type[0] == 'r')
		memcpy(bits, size == WIDE ? (void *)&full : (void *)&single, size);
	return (struct bytes){(const uint8_t *)bits, size};
}

static bool has_many_digits(const char *text)
{
	double value = strtod(text, NULL);
	char rounded[32];
	snprintf(rounded, sizeof(rounded), "%.*g", FLOAT_DIGITS_KEPT, value);
	return isfinite(value) && strtod(rounded, NULL) != value;
}

// A decimal's digits are three words, loaded by the rows from `first` on. This gives the lower two.
static bool wide_decimal_at(const struct il_text *il, size_t first, uint64_t *ret)
{
	const struct il_row *rows = &il->rows.items[first];
	if (first + DECIMAL_PARTS >= il->rows.len || !rows[DECIMAL_PARTS].operand ||
	    !strstr(rows[DECIMAL_PARTS].operand,
		    "Decimal::.ctor(int32, int32, int32, bool, uint8)"))
		return false;
	uint64_t low = 0, middle = 0;
	constant_of_row(&rows[0], &low);
	// The constants from 0 to 8 are part of the opcode.
	if (!constant_of_row(&rows[1], &middle).len && text_starts_with(rows[1].opcode, "ldc.i4."))
		middle = strtoull(rows[1].opcode + strlen("ldc.i4."), NULL, 10);
	*ret = middle << 32 | (uint32_t)low;
	return middle || strcmp(rows[2].opcode, "ldc.i4.0") != 0;
}

// Whether a row loads a number that needs more than 32 bits, and so may well be a key or an id.
static bool is_wide_constant(struct program *program, const struct il_text *il, size_t index)
{
	const struct il_row *row = &il->rows.items[index];
	uint64_t bits;
	struct bytes constant = constant_of_row(row, &bits);
	if (!constant.len || number_is_plain(bits, constant.len))
		return false;
	if (strcmp(type_of_constant(row), "r8") == 0)
		return has_many_digits(row->operand);
	for (size_t first = index - MIN(index, 2); constant.len == NARROW && first <= index;
	     first++)
		if (wide_decimal_at(il, first, &bits))
			return true;
	return constant.len == WIDE && bits > UINT32_MAX && -bits > INT32_MAX &&
	       !is_runtimes_own(program, bits);
}

void il_each_datum(struct program *program, const struct il_text *il, datum_visit_fn *visit,
		   void *arg)
{
	struct strbuf units = {0};
	uint64_t bits;
	for (size_t i = 0; i < il->rows.len; i++) {
		const struct il_row *row = &il->rows.items[i];
		if (is_wide_constant(program, il, i))
			visit(arg, DATUM_NUMBER, constant_of_row(row, &bits));
		if (wide_decimal_at(il, i, &bits))
			visit(arg, DATUM_NUMBER, (struct bytes){(const uint8_t *)&bits, WIDE});
		if (!row->operand || row->operand[0] != '"' ||
		    program_is_literal(program, row->operand))
			continue;
		literal_parse(row->operand, &units);
		visit(arg, DATUM_TEXT,
		      (struct bytes){(const uint8_t *)strbuf_text(&units), units.len});
	}
	strbuf_deinit(&units);
}

void withheld_il(struct program *program, struct program_method *method, struct il_text *il)
{
	bool has_no_file = is_withholding(program, method) && method->code.dynamic;
	bool is_pattern = has_no_file && is_compiled_pattern(program, method);
	for (size_t i = 0; i < il->rows.len; i++) {
		struct il_row *row = &il->rows.items[i];
		uint64_t bits;
		bool is_data = is_pattern ? constant_of_row(row, &bits).len &&
						    may_be_in_pattern((int64_t)bits)
					  : has_no_file && is_wide_constant(program, il, i);
		row->operand = is_data ? WITHHELD_NUMBER : withheld_text(program, row->operand);
	}
}

static void add_programs_datum(void *arg, enum datum_kind kind, struct bytes value)
{
	struct withheld *withheld = arg;
	withheld->lacks_knowledge |= kind == DATUM_UNKNOWN;
	if (kind == DATUM_TABLE)
		map_insert(&withheld->tables, hash_bytes(value.data, value.len), NULL);
	pieces_add(&withheld->pieces, kind, value, false);
}

static void add_methods_datum(void *arg, enum datum_kind kind, struct bytes value)
{
	pieces_add(arg, kind, value, true);
}

static void learn_program(struct program *program)
{
	program->withheld.pieces.in_halves = has_narrow_words(program);
	if (!program->withheld.has_pieces)

		program_each_datum(program, add_programs_datum, &program->withheld);
	program->withheld.has_pieces = true;
}

static void forget_method(struct withheld_method *current)
{
	pieces_deinit(&current->data);
	pieces_deinit(&current->code);
	*current = (struct withheld_method){.il = current->il};
}

// Reading IL is slow, so for a method from a file this waits until some number looks like data.
static struct withheld_method *learn_method(struct program *program)
{
	struct withheld_method *current = &program->withheld.current;
	if (current->has_pieces)
		return current;
	current->has_pieces = true;
	current->data.in_halves = current->code.in_halves = has_narrow_words(program);
	struct program_method *method = current->method;
	struct il_text *il = &current->il;
	struct strbuf units = {0};
	il_text_clear(il);
	struct error *err = program->source->read_il(program, method, il);
	current->has_il = !err;
	if (is_compiled_pattern(program, method))
		current->blanket_note = IN_PATTERN;
	else if (program->withheld.lacks_knowledge ||
		 (err && (method->code.dynamic || method->code.freed)))
		current->blanket_note = MAY_BE_DATA;
	error_destroy(err);
	if (method->code.dynamic)
		il_each_datum(program, il, add_methods_datum, &current->data);
	vec_each (row, &il->rows) {
		uint64_t bits;
		pieces_add(&current->code, DATUM_NUMBER, constant_of_row(row, &bits), false);
		if (!program_is_literal(program, row->operand))
			continue;
		literal_parse(row->operand, &units);
		pieces_add(&current->code, DATUM_TEXT,
			   (struct bytes){(const uint8_t *)strbuf_text(&units), units.len}, true);
	}
	strbuf_deinit(&units);
	return current;
}

bool withheld_take_il(struct program *program, const struct program_method *method,
		      struct il_text *out)
{
	struct withheld_method *current = &program->withheld.current;
	if (current->method != method || !current->has_il)
		return false;
	struct il_text spare = *out;
	*out = current->il;
	current->il = spare;
	current->has_il = false;
	return true;
}

// Why a number of 4 or 8 bytes is withheld, or NULL. What the method's IL shows anyway is code.
static const char *judge(struct program *program, uint64_t value, size_t size, struct piece *piece)
{
	struct withheld_method *current = &program->withheld.current;
	struct piece shown;
	const char *note = current->blanket_note && !number_is_plain(value, size)
				   ? current->blanket_note
				   : NULL;
	if (pieces_find(&current->data, value, size, piece) ||
	    (pieces_find(&program->withheld.pieces, value, size, piece) &&
	     !pieces_find(&learn_method(program)->code, value, size, &shown)))
		note = notes[piece->kind];
	// Text below 4 GB is often an address by chance.
	bool is_text = note == notes[DATUM_TEXT];
	return note && (is_text || !is_runtimes_own(program, value)) ? note : NULL;
}

static void fill(uint8_t *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		bytes[i] = i % UNIT_SIZE ? 0 : WITHHELD_FILLER;
}

// The same for a float, a vector or a run of such. It overwrites the data in `copy`, if given.
static const char *judge_bytes(struct program *program, struct bytes bytes, uint8_t *copy)
{
	const char *note = NULL;
	for (size_t size = WIDE; size >= (bytes.len == WIDE ? WIDE : NARROW); size /= 2) {
		for (size_t at = 0; at + size <= bytes.len; at += NARROW) {
			struct reader r = reader_of(bytes.data + at, size);
			const char *found =
				judge(program, reader_uint(&r, size), size, &(struct piece){0});
			if (found && copy)
				fill(copy + at, size);
			note = note ? note : found;
		}
	}
	return note;
}

// One pass over a method's instructions.
struct search {
	struct program *program;
	const struct isa *isa;
	struct strbuf *code;
	size_t end; // where the constants after the instructions start
	bool is_pattern;
	uint16_t last_unit; // of the text that a piece was last found of
	unsigned reach;	    // how many more instructions may test that
};

static bool is_frames_own(const struct isa *isa, const struct insn *insn,
			  const struct insn_operand *operand)
{
	if (operand->kind == INSN_IMMEDIATE)
		return gpr_set_has(insn->writes, isa->stack_pointer) &&
		       insn->operation != OPERATION_PUSH;
	int base = isa->whole_gpr_of(operand->base);
	return base == isa->stack_pointer || base == isa->frame_pointer;
}

static const char *judge_operand(struct search *search, const struct insn *insn,
				 const struct insn_operand *operand, size_t size)
{
	struct piece piece = {0};
	int64_t value = operand->value;
	bool is_offset = operand->kind == INSN_MEMORY && insn->operation != OPERATION_TAKE_ADDRESS;
	if (is_offset || is_frames_own(search->isa, insn, operand))
		return NULL;
	const char *note = NULL;
	if (size == WIDE && ((uint64_t)value <= UINT32_MAX || -(uint64_t)value <= INT32_MAX))
		size = NARROW;
	if (size >= NARROW)
		note = judge(search->program, insn_truncate(value, (unsigned)size), size, &piece);
	if (note == notes[DATUM_TEXT]) {
		search->last_unit = piece.last_unit;
		search->reach = LAST_UNIT_REACH + 1;
	} else if (search->reach && operand->kind == INSN_IMMEDIATE && value > ' ' &&
		   (value | ' ') == (search->last_unit | ' ')) {
		note = notes[DATUM_TEXT];
	}
	if (!note && search->is_pattern &&
	    may_be_in_pattern(insn_sign_extend(value, (unsigned)MAX(size, NARROW))) &&
	    !is_runtimes_own(search->program, (uint64_t)value))
		note = IN_PATTERN;
	return note;
}

// Where an instruction holds a displacement, as it is; NULL if it does not.
static uint8_t *find_displacement(const struct insn *insn, int64_t value, uint8_t *bytes,
				  size_t *size)
{
	size_t end = insn->immediate_at ? insn->immediate_at : insn->length;
	for (*size = NARROW; *size; *size /= NARROW)
		if (end > *size && insn_sign_extend(value, (unsigned)*size) == value &&
		    memcmp(bytes + end - *size, &value, *size) == 0)
			return bytes + end - *size;
	return NULL;
}

// A constant that lies in the method itself, after its instructions.
static const char *overwrite_pooled(struct search *search, const struct insn *insn,
				    const struct insn_operand *operand, uint64_t offset)
{
	if (offset <= insn->address || offset >= search->code->len ||
	    operand->size > search->code->len - offset || insn->operation == OPERATION_TAKE_ADDRESS)
		return NULL;
	search->end = MIN(search->end, offset);
	uint8_t *bytes = (uint8_t *)search->code->data + offset;
	const char *note = judge_bytes(search->program, (struct bytes){bytes, operand->size}, NULL);
	if (note)
		fill(bytes, operand->size);
	return note;
}

static const char *overwrite_insn(struct search *search, const struct insn *insn)
{
	uint8_t *bytes = (uint8_t *)search->code->data + insn->address;
	const char *note = NULL;
	for (size_t i = 0; insn->flow == FLOW_NEXT && i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		size_t size = insn->length - insn->immediate_at;
		uint8_t *place = NULL;
		uint64_t offset;
		const char *found = NULL;
		if (operand->kind == INSN_IMMEDIATE && insn->immediate_at)
			place = bytes + insn->immediate_at;
		else if (operand->is_relative && insn_memory_address(insn, &offset))
			found = overwrite_pooled(search, insn, operand, offset);
		else if (operand->kind == INSN_MEMORY && operand->value)
			place = find_displacement(insn, operand->value, bytes, &size);
		if (place && (found = judge_operand(search, insn, operand, size)))
			fill(place, size);
		note = note ? note : found;
	}
	search->reach -= search->reach > 0;
	return note;
}

// Where immediates are fields of bits, a wide number has a part in each of several instructions.
static void overwrite_fused(struct search *search, struct code_marks *marks)
{
	const struct isa *isa = search->isa;
	uint8_t *code = (uint8_t *)search->code->data;
	VEC(struct insn) insns = {0};
	struct insn insn;
	for (size_t offset = 0; offset < search->end; offset += insn.length) {
		isa->decode(NULL, code + offset, search->end - offset, offset, &insn);
		vec_push(&insns, insn);
	}
	isa->fuse(insns.items, insns.len, sizeof(insn));
	const char **notes_by_insn = xcalloc(insns.len, sizeof(char *));
	for (size_t i = 0; i < insns.len; i++) {
		const struct insn *each = &insns.items[i];
		const struct insn_operand *last = &each->operands[MAX(each->operand_count, 1) - 1];
		uint64_t offset;
		if (each->flow != FLOW_NEXT || each->completed_after)
			continue;
		if (last->kind == INSN_IMMEDIATE)
			notes_by_insn[i] = judge_operand(search, each, last, last->size);
		else if (last->is_relative && insn_memory_address(each, &offset))
			notes_by_insn[i] = overwrite_pooled(search, each, last, offset);
		search->reach -= search->reach > 0;
	}
	for (size_t i = 0; i < insns.len; i++) {
		const struct insn *each = &insns.items[i];
		const char *note = notes_by_insn[i + each->completed_after];
		if (note && (each->operands[1].is_relative ||
			     isa->overwrite_immediate(code + each->address, WITHHELD_FILLER)))
			vec_push(marks, (struct code_mark){.offset = (uint32_t)each->address,
							   .kind = MARK_COMMENT,
							   .text = note});
	}
	free(notes_by_insn);
	vec_deinit(&insns);
}

static void warn_of_overwriting(struct program *program)
{
	diagnostics_warn(program->info.diagnostics,
			 "data that the JIT put into the code is withheld; --with-data keeps it");
}

void withheld_code(struct program *program, struct program_method *method, struct strbuf *code)
{
	struct withheld *withheld = &program->withheld;
	forget_method(&withheld->current);
	withheld->current.method = method;
	if (!is_withholding(program, method))
		return;
	learn_program(program);
	if (method->code.dynamic || method->code.freed || withheld->lacks_knowledge)
		learn_method(program);
	struct bytes bytes = {(const uint8_t *)code->data, code->len};
	bool has_parts = program->info.arch->isa->fuse;
	if (!has_parts && !withheld->current.blanket_note &&
	    !pieces_may_be_in(&withheld->pieces, bytes) &&
	    !pieces_may_be_in(&withheld->current.data, bytes))
		return;
	struct search search = {program, program->info.arch->isa, code, code->len,
				.is_pattern = is_compiled_pattern(program, method)};
	struct code_marks marks = {0};
	struct insn insn;
	if (has_parts)
		overwrite_fused(&search, &marks);
	for (uint32_t offset = 0; !has_parts && offset < search.end; offset += insn.length) {
		const char *note = search.isa->decode(NULL, bytes.data + offset,
						      search.end - offset, offset, &insn)
					   ? overwrite_insn(&search, &insn)
					   : NULL;
		if (note)
			vec_push(&marks, (struct code_mark){.offset = offset,
							    .kind = MARK_COMMENT,
							    .text = note});
	}
	if (!marks.len || map_find(&withheld->overwritten, method->id)) {
		code_marks_deinit(&marks);
		return;
	}
	map_insert(&withheld->overwritten, method->id, NULL)->pointer =
		arena_memdup(&program->arena, &marks, sizeof(marks));
	warn_of_overwriting(program);
}

struct code_constant withheld_bytes(struct program *program, struct code_constant constant)
{
	struct withheld *withheld = &program->withheld;
	struct bytes bytes = constant.bytes;
	if (!is_withholding(program, withheld->current.method))
		return constant;
	bool is_data =
		constant.kind == CONSTANT_TABLE
			? map_find(&withheld->tables, hash_bytes(bytes.data, bytes.len)) != NULL
			: judge_bytes(program, bytes, NULL) != NULL;
	// A single character may be spread over a vector.
	if (bytes.len < NARROW && is_compiled_pattern(program, withheld->current.method))
		is_data = true;
	if (!is_data)
		return constant;
	warn_of_overwriting(program);
	if (constant.kind == CONSTANT_TABLE || bytes.len <= VECTOR_SIZE_MAX)
		return (struct code_constant){.kind = CONSTANT_WITHHELD};
	// A jump table of unknown length is read with what follows it.
	uint8_t *copy = arena_memdup(&program->arena, bytes.data, bytes.len);
	judge_bytes(program, bytes, copy);
	constant.bytes.data = copy;
	return constant;
}

void withheld_marks(struct program *program, const struct program_method *method,
		    struct code_marks *out)
{
	vec_each (mark, out)
		mark->text = withheld_text(program, mark->text);
	const union map_value *marks = map_find(&program->withheld.overwritten, method->id);
	if (marks)
		vec_each (mark, (const struct code_marks *)marks->pointer)
			vec_push(out, *mark);
}

void withheld_deinit(struct withheld *withheld)
{
	for (size_t i = 0; i < withheld->overwritten.cap; i++)
		if (withheld->overwritten.slots[i].used)
			code_marks_deinit(withheld->overwritten.slots[i].value.pointer);
	map_deinit(&withheld->overwritten);
	map_deinit(&withheld->tables);
	pieces_deinit(&withheld->pieces);
	forget_method(&withheld->current);
	il_text_deinit(&withheld->current.il);
}
