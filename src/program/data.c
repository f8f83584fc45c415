#include "program/data.h"

#include <ctype.h>

#include "base/text.h"
#include "program/source.h"

enum { UNIT_SIZE = 2 };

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
	if (!program->withheld.data || !text)
		return text;
	// A Lisp program may have built or filled a list that its code has as a constant.
	if (text_starts_with(text, "'("))
		return WITHHELD_CONSTANT;
	return is_string(text) && !program_is_literal(program, text) ? WITHHELD_STRING : text;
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

bool literal_is_cut(const char *text)
{
	return text_starts_with(strrchr(text, '"') + 1, "...");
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
		utf16_add(units, character);
	}
	return !literal_is_cut(text);
}

void program_each_datum(struct program *program, datum_visit_fn *visit, void *arg)
{
	if (program->source->each_datum)
		program->source->each_datum(program, visit, arg);
}

bool looks_like_address(uint64_t value)
{
	int runs = __builtin_popcountll(value ^ value << 1);
	return value >= UINT64_C(1) << 44 && value < UINT64_C(1) << 47 && runs > 4;
}

struct code_constant withheld_constant(struct program *program, struct code_constant constant)
{
	if (!program->withheld.data)
		return constant;
	if (constant.kind == CONSTANT_READ_ONLY || constant.kind == CONSTANT_AMID_CODE ||
	    constant.kind == CONSTANT_TABLE)
		return withheld_bytes(program, constant);
	if (constant.kind != CONSTANT_TEXT)
		return constant;
	struct strbuf text = {0};
	utf8_add_utf16_literal(&text, constant.bytes.data, constant.bytes.len / UNIT_SIZE);
	bool is_literal = program_is_literal(program, text.data);
	strbuf_deinit(&text);
	return is_literal ? constant : (struct code_constant){0};
}
