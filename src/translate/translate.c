#include "translate/translate.h"

#include "translate/annotate.h"
#include "translate/place.h"
#include "translate/reading.h"

// Lines of code that are enough to tell the notation by.
enum { SAMPLE_LINES = 500 };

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

void entry_decode(const struct translation *translation, const struct entry *entry,
		  struct x86_insn *ret)
{
	if (entry->kind == ENTRY_DATA ||
	    !x86_decode_mode(translation->mode, entry->bytes, entry->length, entry->address, ret) ||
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
			       .starts_section = entry->starts_section};
	translation->error_count++;
}

struct guess {
	enum notation notation;
	enum x86_mode mode;
	bool is_commented_out;
};

// Reads the start of the listing in one way, for the counts alone.
static struct reading try_reading(const struct paste_lines *lines, struct guess guess)
{
	struct translation scratch = {.from = guess.notation, .mode = guess.mode};
	struct reading r = {.out = &scratch,
			    .lines = lines,
			    .is_commented_out = guess.is_commented_out,
			    .budget = SAMPLE_LINES};
	read_listing(&r);
	translation_deinit(&scratch);
	r.out = NULL;
	return r;
}

// Where no line is right in any notation, the errors should at least speak of the likely one.
static enum notation notation_by_looks(const struct paste_lines *lines)
{
	vec_each (line, lines) {
		const char *text = paste_unquote(*line);
		if (!*text || scan_is_comment(text))
			continue;
		if (*text == '(')
			return NOTATION_CCL;
		if (strchr(text, '%'))
			return NOTATION_ATT;
		return scan_is_digit(*text) && !strchr(text, ':') ? NOTATION_HEX : NOTATION_INTEL;
	}
	return NOTATION_INTEL;
}

// The notation is the one in which most lines are code.
static struct guess guess_layout(const struct paste_lines *lines,
				 const struct translate_options *options)
{
	enum x86_mode mode = options->bits == 32 ? X86_MODE_32 : X86_MODE_64;
	struct guess best = {options->from ? options->from : notation_by_looks(lines), mode, false};
	struct reading most = {0};
	for (int commented = 0; commented <= 1 && !most.understood; commented++) {
		for (enum notation each = NOTATION_HEX; each <= NOTATION_CCL; each++) {
			if (options->from && each != options->from)
				continue;
			struct guess guess = {each, mode, commented};
			struct reading r = try_reading(lines, guess);
			// Prose in comments is not a listing that was commented out.
			if (r.understood > most.understood &&
			    (!commented || r.understood * 2 > r.attempted)) {
				most = r;
				best = guess;
			}
		}
	}
	struct guess narrow = {best.notation, X86_MODE_32, best.is_commented_out};
	if (!options->bits && most.has_byte_column &&
	    try_reading(lines, narrow).agreeing > most.agreeing)
		return narrow;
	return best;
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

static struct error *translate_lines(const struct paste_lines *lines,
				     const struct translate_options *options,
				     struct translation *out)
{
	struct guess guess = guess_layout(lines, options);
	if (guess.mode == X86_MODE_32 &&
	    (guess.notation == NOTATION_CCL || out->to == NOTATION_CCL))
		return error_new(ERR_UNSUPPORTED,
				 "CCL's syntax is known for 64-bit code only, and this is 32-bit");
	out->from = guess.notation;
	out->mode = guess.mode;
	// With Lisp's names come Lisp's traps, but bytes that a listing has split are left so.
	out->is_lisp = options->idioms == &lisp_idioms ||
		       (out->to == NOTATION_CCL && out->from == NOTATION_HEX && !options->idioms);
	out->is_lisp &= out->mode == X86_MODE_64;
	struct reading r = {.out = out, .lines = lines, .is_commented_out = guess.is_commented_out};
	read_listing(&r);
	if (!r.attempted)
		return error_hint(
			error_new(ERR_MALFORMED, "the input holds no instruction"),
			"give a listing, or bytes in hex, in a file or on standard input");
	place_entries(out);
	if (options->explain)
		annotate_entries(out, lines, options);
	if (out->to == NOTATION_HEX)
		fail_entries_without_bytes(out);
	return NULL;
}

struct error *translate(struct bytes input, const struct translate_options *options,
			struct translation *ret)
{
	struct paste_lines lines = {0};
	*ret = (struct translation){.to = options->to ? options->to : NOTATION_INTEL};
	struct error *err = paste_split(input, &ret->arena, &lines);
	if (!err)
		err = translate_lines(&lines, options, ret);
	vec_deinit(&lines);
	return err;
}

void translation_deinit(struct translation *translation)
{
	vec_deinit(&translation->entries);
	arena_deinit(&translation->arena);
}
