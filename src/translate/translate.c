#include "translate/translate.h"

#include "translate/addresses.h"
#include "translate/annotate.h"
#include "translate/numbered.h"
#include "translate/reading.h"

const char *notation_name(enum notation notation)
{
	static const char *const names[] = {"auto", "hex", "intel", "att", "ccl"};
	return names[notation];
}

static void set_name(struct x86_operand *operand, const char *name)
{
	// An address that the instruction cannot hold was kept as text.
	if (name && name[0] == '0' && name[1] == 'x')
		operand->value = (int64_t)strtoull(name, NULL, 16);
	else
		operand->text = name;
}

void entry_decode(const struct entry *entry, struct x86_insn *ret)
{
	if (entry->kind == ENTRY_DATA ||
	    !x86_decode_mode(entry->mode, entry->bytes, entry->length, entry->address, ret) ||
	    ret->length != entry->length) {
		*ret = (struct x86_insn){.address = entry->address, .length = entry->length};
		memcpy(ret->bytes, entry->bytes, entry->length);
		return;
	}
	for (unsigned i = 0; i < ret->operand_count; i++) {
		struct x86_operand *operand = &ret->operands[i];
		if (operand->kind != X86_REGISTER)
			set_name(operand, operand->kind == X86_MEMORY ? entry->memory_name
								      : entry->value_name);
	}
}

void entry_fail(struct translation *translation, struct entry *entry, const char *message)
{
	*entry =
		(struct entry){.kind = ENTRY_ERROR,
			       .input = entry->input,
			       .comment = message,
			       .address = entry->address,
			       .line = entry->line,
			       .column = (uint32_t)(paste_unquote(entry->input) - entry->input) + 1,
			       .change = entry->change,
			       .mode = entry->mode,
			       .starts_section = entry->starts_section};
	translation->error_count++;
}

struct error *translate_refuse_cpu(const char *name)
{
	return error_new(ERR_UNSUPPORTED, "this is %s code, and only x86-64 and x86 can be read",
			 name);
}

// Reads the start of the listing in one way, for the counts alone.
static struct reading try_reading(const struct reading *way, enum notation notation,
				  enum x86_mode mode)
{
	struct translation scratch = {.from = notation, .mode = mode};
	struct reading r = *way;
	r.out = &scratch;
	r.budget = SAMPLE_LINES;
	read_listing(&r);
	translation_deinit(&scratch);
	r.out = NULL;
	return r;
}

// Where no line is right in any notation, the errors should at least speak of the likely one.
static enum notation notation_by_looks(const struct outline *outline)
{
	for (size_t i = 0; i < outline->lines->len; i++) {
		const char *text = outline_line(outline, i);
		if (!text || !*text || scan_is_comment(text))
			continue;
		if (*text == '(')
			return NOTATION_CCL;
		if (strchr(text, '%'))
			return NOTATION_ATT;
		return scan_is_digit(*text) && !strchr(text, ':') ? NOTATION_HEX : NOTATION_INTEL;
	}
	return NOTATION_INTEL;
}

// Outlines the lines, and gives out->from the notation in which most are code. The result has the
// counts of that reading.
static struct reading find_notation(struct translation *out,
				    const struct translate_options *options, bool is_commented_out,
				    struct reading *way)
{
	outline_deinit(&out->outline);
	outline_init(&out->outline, &out->lines, is_commented_out, options->radix);
	vec_each (part, &out->outline.parts)
		part->platform.bits = options->bits ? options->bits : part->platform.bits;
	*way = (struct reading){.outline = &out->outline,
				.numbering = find_numbering(&out->outline)};
	out->from = options->from ? options->from : notation_by_looks(&out->outline);
	struct reading most = {0};
	for (enum notation each = NOTATION_HEX; each <= NOTATION_CCL; each++) {
		if (options->from && each != options->from)
			continue;
		struct reading r = try_reading(way, each, X86_MODE_64);
		if (r.understood > most.understood) {
			most = r;
			out->from = each;
		}
	}
	return most;
}

static struct reading find_way(struct translation *out, const struct translate_options *options,
			       struct reading *way)
{
	struct reading most = find_notation(out, options, false, way);
	if (most.understood)
		return most;
	most = find_notation(out, options, true, way);
	// Prose in comments is not a listing that was commented out.
	return most.understood * 2 > most.attempted ? most
						    : find_notation(out, options, false, way);
}

static struct error *check_cpu(const struct reading *way, const struct reading *most)
{
	vec_each (part, &way->outline->parts)
		if (part->platform.other_cpu)
			return translate_refuse_cpu(part->platform.other_cpu);
	struct reading r = try_reading(way, NOTATION_INTEL, X86_MODE_64);
	return r.foreign * 2 > most->understood ? translate_refuse_cpu(r.foreign_cpu) : NULL;
}

static void add_guess(struct translation *out, const char *text)
{
	vec_push(&out->guesses, text);
}

// For the parts whose headings do not say. One line alone may as well be a slip.
static void find_mode(struct translation *out, const struct reading *way,
		      const struct reading *wide)
{
	if (out->from != NOTATION_INTEL && out->from != NOTATION_ATT)
		return;
	struct reading narrow = try_reading(way, out->from, X86_MODE_32);
	if (wide->has_byte_column) {
		out->mode = narrow.agreeing > wide->agreeing ? X86_MODE_32 : X86_MODE_64;
		return;
	}
	bool is_either = narrow.understood == wide->understood &&
			 wide->short_addresses > narrow.short_addresses;
	if (narrow.attempted > 1 && (is_either || narrow.understood > wide->understood))
		out->mode = X86_MODE_32;
	if (is_either || out->mode == X86_MODE_32)
		add_guess(out,
			  arena_printf(
				  &out->arena,
				  "the listing does not say whether it is 32-bit or 64-bit code, "
				  "and was read as %u-bit; --arch %s reads it the other way",
				  8 * x86_word_size(out->mode),
				  out->mode == X86_MODE_32 ? "x86-64" : "x86"));
}

static void note_guesses(struct translation *out, const struct reading *r)
{
	vec_each (part, &out->outline.parts) {
		if (!part->unsure_number || out->from != NOTATION_INTEL || r->has_byte_column)
			continue;
		add_guess(out,
			  arena_printf(
				  &out->arena,
				  "line %zu: nothing shows whether numbers such as %.*s are "
				  "decimal or, as BenchmarkDotNet's are, hex; they were read as "
				  "%s, and --radix %d reads them the other way",
				  part->unsure_line + 1, (int)scan_hex_length(part->unsure_number),
				  part->unsure_number, part->has_hex_numbers ? "hex" : "decimal",
				  part->has_hex_numbers ? 10 : 16));
		break;
	}
	if (r->numbering == NUMBERS_MAY_BE_LABELS && out->from != NOTATION_HEX)
		add_guess(out,
			  "the numbers before the colons may be addresses or labels, and were read "
			  "as labels; if 1b and its like are addresses, write them as 0x1b");
	if (r->cut_offset_line)
		add_guess(out,
			  arena_printf(&out->arena,
				       "line %u: old versions of BenchmarkDotNet print [rbp-4] as "
				       "[rbp+0FFFC]; such offsets were read as they stand",
				       r->cut_offset_line));
}

static void finish_side(struct translation *out, const struct translate_options *options)
{
	place_entries(out);
	if (options->explain)
		annotate_entries(out, options);
}

static void hide_entries(struct translation *out, enum change change)
{
	vec_each (entry, &out->entries)
		if (entry->change == change)
			*entry = (struct entry){.kind = ENTRY_COMMENT,
						.line = entry->line,
						.change = entry->change};
}

// A diff holds two listings, each with its own labels and distances. What they share is shown as in
// the new one.
static void finish_diff(struct translation *out, const struct translate_options *options)
{
	struct entry *new = out->entries.items;
	struct entry *old = xmemdup(new, out->entries.len * sizeof(*new));
	out->entries.items = old;
	hide_entries(out, CHANGE_ADDED);
	finish_side(out, options);
	out->entries.items = new;
	hide_entries(out, CHANGE_REMOVED);
	finish_side(out, options);
	out->error_count = 0;
	for (size_t i = 0; i < out->entries.len; i++) {
		if (new[i].change == CHANGE_REMOVED)
			new[i] = old[i];
		else if (!new[i].label && entry_is_code(&new[i]))
			new[i].label = old[i].label;
		new[i].is_referenced |= old[i].is_referenced;
		out->error_count += new[i].kind == ENTRY_ERROR;
	}
	free(old);
}

static void fail_entries_without_bytes(struct translation *translation)
{
	vec_each (entry, &translation->entries) {
		if (!entry->lacks_bytes)
			continue;
		const char *name = entry->memory_name ? entry->memory_name : entry->value_name;
		entry_fail(translation, entry,
			   arena_printf(&translation->arena,
					"no bytes: the listing does not say how far away %.60s is",
					name ? name : "the entry point"));
	}
}

static struct error *translate_lines(struct translation *out,
				     const struct translate_options *options)
{
	struct reading r, most = find_way(out, options, &r);
	TRY(check_cpu(&r, &most));
	find_mode(out, &r, &most);
	bool is_32_bit = out->mode == X86_MODE_32;
	vec_each (part, &out->outline.parts)
		is_32_bit |= part->platform.bits == 32;
	if (is_32_bit && (out->from == NOTATION_CCL || out->to == NOTATION_CCL))
		return error_new(ERR_UNSUPPORTED,
				 "CCL's syntax is known for 64-bit code only, and this is 32-bit");
	// With Lisp's names come Lisp's traps, but bytes that a listing has split are left so.
	out->is_lisp = options->idioms == &lisp_idioms ||
		       (out->to == NOTATION_CCL && out->from == NOTATION_HEX && !options->idioms);
	out->is_lisp &= !is_32_bit;
	r.out = out;
	read_listing(&r);
	if (!r.attempted || !out->entries.len)
		return error_hint(
			error_new(ERR_MALFORMED, "the input holds no instruction"),
			"give a listing, or bytes in hex, in a file or on standard input");
	note_guesses(out, &r);
	name_numbered_labels(out);
	if (out->outline.is_diff)
		finish_diff(out, options);
	else
		finish_side(out, options);
	vec_each (note, &out->conventions) {
		if (note->is_guess) {
			add_guess(out,
				  arena_printf(&out->arena,
					       "the listing does not say which system it is for, "
					       "and was explained as %s; --abi says which",
					       note->convention->title));
			break;
		}
	}
	if (out->to == NOTATION_HEX)
		fail_entries_without_bytes(out);
	return NULL;
}

struct error *translate(struct bytes input, const struct translate_options *options,
			struct translation *ret)
{
	*ret = (struct translation){.to = options->to ? options->to : NOTATION_INTEL};
	TRY(paste_split(input, &ret->arena, &ret->lines));
	return translate_lines(ret, options);
}

void translation_deinit(struct translation *translation)
{
	vec_deinit(&translation->entries);
	vec_deinit(&translation->lines);
	vec_deinit(&translation->conventions);
	vec_deinit(&translation->guesses);
	outline_deinit(&translation->outline);
	arena_deinit(&translation->arena);
}
