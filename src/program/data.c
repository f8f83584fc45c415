#include "program/data.h"

#include <ctype.h>

#include "arch/isa.h"
#include "base/text.h"
#include "program/source.h"

enum { UNIT_SIZE = 2, PAIR_SIZE = 2 * UNIT_SIZE };

char *message_with_brief_command(const char *message, const char *command, const char *brief)
{
	char *quoted = xasprintf("(%s)", command);
	struct strbuf out = {0};
	for (const char *at; (at = strstr(message, quoted)); message = at + strlen(quoted)) {
		strbuf_add_bytes(&out, message, (size_t)(at - message));
		strbuf_printf(&out, "(%s)", *brief ? brief : "?");
	}
	strbuf_add(&out, message);
	free(quoted);
	return out.data;
}

const char *program_brief_command(struct program *program)
{
	return program->source->brief_command(program);
}

void program_withhold(struct program *program, struct withholding what)
{
	program->withheld.source |= what.without_source;
	if (what.with_data || program->withheld.data)
		return;
	program->withheld.data = true;
	const char *brief = program_brief_command(program);
	vec_each (warning, &program->info.diagnostics->warnings) {
		char *whole = *warning;
		*warning = message_with_brief_command(whole, program->info.command, brief);
		free(whole);
	}
	program->info.command = brief;
}

static bool is_string(const char *text)
{
	return text && text[0] == '"';
}

bool program_is_literal(struct program *program, const char *text)
{
	return is_string(text) && program->source->is_literal(program, text);
}

const char *withheld_text(struct program *program, const char *text)
{
	return program->withheld.data && is_string(text) && !program_is_literal(program, text)
		       ? WITHHELD_STRING
		       : text;
}

void withheld_address_info(struct program *program, struct address_info *info)
{
	if (!info->method)
		info->name = withheld_text(program, info->name);
	for (size_t i = 0; i < info->hop_count; i++) {
		const struct address_hop *hop = &info->hops[i];
		const char *what = hop->method ? hop->what : withheld_text(program, hop->what);
		if (what == hop->what)
			continue;
		struct address_hop *hops =
			arena_memdup(&program->arena, info->hops, info->hop_count * sizeof(*hops));
		hops[i].what = what;
		info->hops = hops;
	}
}

static void add_unit(struct strbuf *units, uint32_t unit)
{
	strbuf_add_bytes(units, (uint8_t[]){(uint8_t)unit, (uint8_t)(unit >> 8)}, UNIT_SIZE);
}

// `*at` is just past the backslash.
static uint32_t take_escape(const char **at)
{
	char letter = *(*at)++;
	uint32_t unit = 0;
	for (int i = 0; letter == 'u' && i < 4 && isxdigit((uint8_t) * *at); i++)
		unit = unit << 4 | (uint32_t)text_hex_digit(*(*at)++);
	const char *letters = "nrt0", *known = strchr(letters, letter);
	return letter == 'u' ? unit : (uint8_t)(known ? "\n\r\t"[known - letters] : letter);
}

// The inverse of utf8_add_utf16_literal().
bool literal_parse(const char *text, struct strbuf *units)
{
	strbuf_truncate(units, 0);
	const char *at = text + 1, *end = text + strlen(text);
	while (at < end && *at != '"') {
		uint32_t character = UNICODE_REPLACEMENT;
		size_t len = utf8_decode(at, (size_t)(end - at), &character);
		at += MAX(len, 1);
		if (character == '\\' && at < end)
			character = take_escape(&at);
		if (character > UINT16_MAX) {
			add_unit(units, 0xd800 + ((character - 0x10000) >> 10));
			character = 0xdc00 + (character & 0x3ff);
		}
		add_unit(units, character);
	}
	return !text_ends_with(at, "...");
}

// Two UTF-16 units, in lower case: a comparison that ignores case has them so.
static uint32_t pair_at(const void *bytes)
{
	struct reader r = reader_of(bytes, PAIR_SIZE);
	uint32_t pair = 0;
	while (reader_left(&r)) {
		uint32_t unit = reader_u16(&r);
		pair = pair << 16 | (unit >= 'A' && unit <= 'Z' ? unit | ' ' : unit);
	}
	return pair;
}

// Masks repeat one unit, such as the space that turns capitals into small letters.
static bool looks_like_text(const uint8_t *pair)
{
	return !pair[1] && !pair[3] && isprint(pair[0]) && isprint(pair[2]) && pair[0] != pair[2];
}

static bool may_hold_text(struct bytes bytes)
{
	for (size_t i = 0; i + PAIR_SIZE <= bytes.len; i++)
		if (looks_like_text(bytes.data + i))
			return true;
	return false;
}

// Maps each pair of units in the method's strings to whether one that has it is data.
static void collect_pairs(struct program *program, struct program_method *method, struct map *pairs)
{
	struct il_text il = {0};
	struct strbuf units = {0};
	error_destroy(program->source->read_il(program, method, &il));
	vec_each (row, &il.rows) {
		if (!is_string(row->operand))
			continue;
		bool is_data = !program_is_literal(program, row->operand);
		literal_parse(row->operand, &units);
		for (size_t i = 0; i + PAIR_SIZE <= units.len; i += UNIT_SIZE)
			map_insert(pairs, pair_at(units.data + i), NULL)->number |= is_data;
	}
	strbuf_deinit(&units);
	il_text_deinit(&il);
}

// Text that is in none of a dynamic method's strings came from one that it inlined, or from IL that
// is gone.
static bool is_data_pair(const struct program_method *method, const struct map *pairs,
			 const uint8_t *pair)
{
	const union map_value *known = map_find(pairs, pair_at(pair));
	if (!known)
		return method->code.dynamic && looks_like_text(pair);
	// A unit with a NUL after it is any small number.
	return known->number && (pair[0] || pair[1]) && (pair[2] || pair[3]);
}

static bool overwrite_immediate(const struct program_method *method, const struct map *pairs,
				const struct insn *insn, uint8_t *code)
{
	if (!insn->immediate_at || insn->flow != FLOW_NEXT)
		return false;
	bool is_data = false;
	for (size_t i = insn->immediate_at; i + PAIR_SIZE <= insn->length; i += PAIR_SIZE)
		is_data |= is_data_pair(method, pairs, code + i);
	for (size_t i = insn->immediate_at; is_data && i < insn->length; i++)
		code[i] = (i - insn->immediate_at) % UNIT_SIZE ? 0 : WITHHELD_FILLER;
	return is_data;
}

// Reading a method's IL is slow, and most methods are from files and compare no strings.
static bool is_worth_searching(const struct program *program, struct bytes bytes)
{
	const struct program_method *method = program->withheld.method;
	return program->withheld.data && method && method->code.kind == KIND_JIT &&
	       (method->code.dynamic || may_hold_text(bytes));
}

static void warn_of_overwriting(struct program *program)
{
	diagnostics_warn(program->info.diagnostics,
			 "pieces of withheld strings in the code are overwritten with `%c`; "
			 "--with-data keeps them",
			 WITHHELD_FILLER);
}

void withheld_code(struct program *program, struct program_method *method, struct strbuf *code)
{
	struct bytes bytes = {(const uint8_t *)code->data, code->len};
	program->withheld.method = method;
	if (!is_worth_searching(program, bytes))
		return;
	struct map pairs = {0};
	struct code_marks marks = {0};
	collect_pairs(program, method, &pairs);
	struct insn insn;
	bool is_suspect = pairs.len || may_hold_text(bytes);
	for (uint32_t offset = 0; is_suspect && offset < code->len; offset += insn.length) {
		uint8_t *at = (uint8_t *)code->data + offset;
		if (program->info.arch->isa->decode(NULL, at, code->len - offset, 0, &insn) &&
		    overwrite_immediate(method, &pairs, &insn, at))
			vec_push(&marks,
				 (struct code_mark){offset, 0, MARK_COMMENT, WITHHELD_PIECE});
	}
	map_deinit(&pairs);
	if (!marks.len || map_find(&program->withheld.overwritten, method->id)) {
		code_marks_deinit(&marks);
		return;
	}
	map_insert(&program->withheld.overwritten, method->id, NULL)->pointer =
		arena_memdup(&program->arena, &marks, sizeof(marks));
	warn_of_overwriting(program);
}

static struct code_constant without_pieces(struct program *program, struct code_constant constant)
{
	struct program_method *method = program->withheld.method;
	struct bytes whole = constant.bytes;
	struct map pairs = {0};
	uint8_t *copy = NULL;
	collect_pairs(program, method, &pairs);
	for (size_t i = 0; i + PAIR_SIZE <= whole.len; i += UNIT_SIZE) {
		if (!is_data_pair(method, &pairs, whole.data + i))
			continue;
		if (!copy) {
			constant.bytes.data = copy =
				arena_memdup(&program->arena, whole.data, whole.len);
			warn_of_overwriting(program);
		}
		memcpy(copy + i, (uint8_t[]){WITHHELD_FILLER, 0, WITHHELD_FILLER, 0}, PAIR_SIZE);
	}
	map_deinit(&pairs);
	return constant;
}

struct code_constant withheld_constant(struct program *program, struct code_constant constant)
{
	if (constant.kind == CONSTANT_READ_ONLY || constant.kind == CONSTANT_AMID_CODE)
		return is_worth_searching(program, constant.bytes)
			       ? without_pieces(program, constant)
			       : constant;
	if (constant.kind != CONSTANT_TEXT || !program->withheld.data)
		return constant;
	struct strbuf text = {0};
	utf8_add_utf16_literal(&text, constant.bytes.data, constant.bytes.len / UNIT_SIZE);
	bool is_literal = program_is_literal(program, text.data);
	strbuf_deinit(&text);
	return is_literal ? constant : (struct code_constant){0};
}

void withheld_add_marks(struct program *program, const struct program_method *method,
			struct code_marks *out)
{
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
}
