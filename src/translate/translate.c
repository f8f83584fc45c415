#include "translate/translate.h"

#include "translate/addresses.h"
#include "translate/annotate.h"
#include "translate/numbered.h"
#include "translate/reading.h"

const struct notation notation_hex = {.name = "hex", .comment_mark = ";"};

static void set_name(struct insn_operand *operand, const char *name)
{
	// An address that the instruction cannot hold was kept as text.
	if (name && name[0] == '0' && name[1] == 'x')
		operand->value = (int64_t)strtoull(name, NULL, 16);
	else
		operand->text = name;
}

void entry_decode(const struct translation *translation, const struct entry *entry,
		  struct insn *ret)
{
	if (entry->source) {
		translation->arch->text->reread(entry->source, entry->address, ret);
	} else if (entry->kind == ENTRY_DATA ||
		   !entry_mode(translation, entry)
			    ->decode(entry->bytes, entry->length, entry->address, ret) ||
		   ret->length != entry->length) {
		*ret = (struct insn){.address = entry->address, .length = entry->length};
		memcpy(ret->bytes, entry->bytes, entry->length);
		return;
	}
	for (unsigned i = 0; i < ret->operand_count; i++) {
		struct insn_operand *operand = &ret->operands[i];
		if (operand->kind == INSN_MEMORY)
			set_name(operand, entry->memory_name);
		else if (operand->kind == (entry->is_branch ? INSN_TARGET : INSN_IMMEDIATE))
			set_name(operand, entry->value_name);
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
	struct strbuf known = {0};
	const char *last = NULL;
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		for (size_t i = 0; (*arch)->text && i < (*arch)->text->mode_count; i++) {
			if (last)
				strbuf_printf(&known, "%s%s", known.len ? ", " : "", last);
			last = (*arch)->text->modes[i].name;
		}
	}
	struct error *err =
		error_new(ERR_UNSUPPORTED, "this is %s code, and only %s%s%s can be read", name,
			  strbuf_text(&known), known.len ? " and " : "", last);
	strbuf_deinit(&known);
	return err;
}

// Hex comes first, and then the CPU's own. NULL after the last.
static const struct notation *notation_at(const struct arch_text *text, size_t index)
{
	if (!index)
		return &notation_hex;
	return index <= text->notation_count ? &text->notations[index - 1] : NULL;
}

// A NULL name gives NULL.
static struct error *find_named(const struct arch *arch, const char *name,
				const struct notation **ret)
{
	*ret = NULL;
	for (size_t i = 0; name && (*ret = notation_at(arch->text, i)); i++)
		if (strcmp((*ret)->name, name) == 0)
			return NULL;
	return name ? error_new(ERR_UNSUPPORTED, "%s code has no syntax named %s", arch->name, name)
		    : NULL;
}

// Reads the start of the listing in one way, for the counts alone.
static struct reading try_reading(const struct reading *way, const struct notation *notation,
				  const struct cpu_mode *mode)
{
	struct translation scratch = {.arch = way->outline->arch, .from = notation, .mode = mode};
	struct reading r = *way;
	r.out = &scratch;
	r.budget = SAMPLE_LINES;
	read_listing(&r);
	translation_deinit(&scratch);
	r.out = NULL;
	return r;
}

static const struct notation *notation_of_line(const struct arch_text *text, const char *line)
{
	const struct notation *found = NULL, *each;
	for (size_t i = 0; (each = notation_at(text, i)); i++) {
		if (each->is_lisp && *line == '(')
			return each;
		if (each->telling_sign && strchr(line, each->telling_sign))
			found = each;
	}
	if (found)
		return found;
	return scan_is_digit(*line) && !strchr(line, ':') ? &notation_hex : text->notations;
}

// Where no line is right in any notation, the errors should at least speak of the likely one.
static const struct notation *notation_by_looks(const struct outline *outline)
{
	for (size_t i = 0; i < outline->lines->len; i++) {
		const char *line = outline_line(outline, i);
		if (line && *line && !scan_is_comment(line))
			return notation_of_line(outline->arch->text, line);
	}
	return outline->arch->text->notations;
}

// Outlines the lines, and gives out->from the notation in which most are code. The result has the
// counts of that reading.
static struct reading find_notation(struct translation *out,
				    const struct translate_options *options, bool is_commented_out,
				    struct reading *way)
{
	outline_deinit(&out->outline);
	outline_init(&out->outline, &out->lines, out->arch, is_commented_out, options->radix);
	vec_each (part, &out->outline.parts)
		part->platform.mode = options->mode ? options->mode : part->platform.mode;
	*way = (struct reading){.outline = &out->outline,
				.numbering = find_numbering(&out->outline)};
	if (!options->from)
		out->from = notation_by_looks(&out->outline);
	struct reading most = {0};
	const struct notation *each;
	for (size_t i = 0; (each = notation_at(out->arch->text, i)); i++) {
		if (options->from && each != out->from)
			continue;
		struct reading r = try_reading(way, each, out->mode);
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

static struct error *refuse_other(const struct translate_options *options, const char *cpu)
{
	const struct arch *arch = platform_arch_named(cpu);
	if (!arch)
		return translate_refuse_cpu(cpu);
	if (options->mode)
		return error_new(ERR_UNSUPPORTED, "this is %s code, not %s", cpu,
				 options->mode->name);
	if (options->from)
		return error_new(ERR_UNSUPPORTED, "this is %s code, which has no syntax named %s",
				 cpu, options->from);
	struct error *err = arch_require_decoder(arch);
	return err ? err : error_new(ERR_UNSUPPORTED, "this mixes %s code with another CPU's", cpu);
}

// Finds the way to read the lines as that CPU's. *most has the counts of a sample.
static struct error *try_cpu(struct translation *out, const struct translate_options *options,
			     const struct arch *arch, struct reading *way, struct reading *most)
{
	TRY(arch_require_decoder(arch));
	out->arch = arch;
	out->mode = arch->text->modes;
	TRY(find_named(arch, options->from, &out->from));
	*most = find_way(out, options, way);
	vec_each (part, &out->outline.parts)
		if (part->platform.other_cpu)
			return refuse_other(options, part->platform.other_cpu);
	struct reading r = try_reading(way, arch->text->notations, out->mode);
	return r.foreign * 2 > most->understood ? refuse_other(options, r.foreign_cpu) : NULL;
}

// Takes the CPU of which most lines are code. Where they tie, as bytes in hex do, that is the
// first. If all are ruled out, so is the listing.
static struct error *find_cpu(struct translation *out, const struct translate_options *options,
			      struct reading *way, struct reading *most)
{
	if (options->arch)
		return try_cpu(out, options, options->arch, way, most);
	const struct arch *best = NULL;
	size_t understood = 0;
	struct error *refusal = NULL;
	for (const struct arch *const *arch = arch_list; *arch; arch++) {
		if (!(*arch)->text)
			continue;
		struct error *err = try_cpu(out, options, *arch, way, most);
		if (!err &&
		    (!best || (most->understood > understood && out->from != &notation_hex))) {
			best = *arch;
			understood = most->understood;
		}
		// No other can do better, so its decoder need not be loaded.
		if (!err && understood && understood >= most->attempted && best == *arch)
			break;
		if (refusal)
			error_destroy(err);
		else
			refusal = err;
	}
	if (!best)
		return refusal;
	error_destroy(refusal);
	return best == out->arch ? NULL : try_cpu(out, options, best, way, most);
}

static void add_guess(struct translation *out, const char *text)
{
	vec_push(&out->guesses, text);
}

// For the parts whose headings do not say. One line alone may as well be a slip.
static void find_mode(struct translation *out, const struct reading *way,
		      const struct reading *wide)
{
	const struct arch_text *text = out->arch->text;
	if (text->mode_count < 2 || out->from->is_lisp)
		return;
	const struct cpu_mode *wide_mode = &text->modes[0], *narrow_mode = &text->modes[1];
	struct reading narrow = try_reading(way, out->from, narrow_mode);
	bool is_hex = out->from == &notation_hex;
	if (wide->has_byte_column && !is_hex) {
		out->mode = narrow.agreeing > wide->agreeing ? narrow_mode : wide_mode;
		return;
	}
	bool is_either = narrow.understood == wide->understood &&
			 wide->short_addresses > narrow.short_addresses;
	if ((narrow.attempted > 1 || is_hex) && (is_either || narrow.understood > wide->understood))
		out->mode = narrow_mode;
	if (is_either || out->mode == narrow_mode)
		add_guess(out,
			  arena_printf(
				  &out->arena,
				  "the listing does not say whether it is %u-bit or %u-bit code, "
				  "and was read as %u-bit; --arch %s reads it the other way",
				  8 * narrow_mode->word_size, 8 * wide_mode->word_size,
				  8 * out->mode->word_size,
				  (out->mode == narrow_mode ? wide_mode : narrow_mode)->name));
}

// Once for each base that was guessed.
static void note_guessed_bases(struct translation *out)
{
	bool is_noted[2] = {false};
	vec_each (part, &out->outline.parts) {
		for (enum change side = CHANGE_NONE; side < CHANGE_COUNT; side++) {
			const struct base *base = &part->bases[side];
			if (!base->unsure_number || is_noted[base->is_hex] ||
			    outline_change(&out->outline, base->unsure_line) != side)
				continue;
			is_noted[base->is_hex] = true;
			add_guess(
				out,
				arena_printf(
					&out->arena,
					"line %zu: nothing shows whether numbers such as %.*s are "
					"decimal or, as BenchmarkDotNet's are, hex; they were read "
					"as "
					"%s, and --radix %d reads them the other way",
					base->unsure_line + 1,
					(int)scan_hex_length(base->unsure_number),
					base->unsure_number, base->is_hex ? "hex" : "decimal",
					base->is_hex ? 10 : 16));
		}
	}
}

static void note_guesses(struct translation *out, const struct reading *r)
{
	if (out->from->may_have_bare_hex && !r->has_byte_column)
		note_guessed_bases(out);
	if (r->numbering == NUMBERS_MAY_BE_LABELS && out->from != &notation_hex)
		add_guess(out,
			  "the numbers before the colons may be addresses or labels, and were read "
			  "as labels; if 1b and its like are addresses, write them as 0x1b");
	if (r->warning)
		add_guess(out,
			  arena_printf(&out->arena, "line %u: %s", r->warning_line, r->warning));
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
		if (entry->source) {
			entry_fail(translation, entry,
				   "no bytes: the line has none, and this CPU's text is not "
				   "assembled");
			continue;
		}
		const char *name = entry->memory_name ? entry->memory_name : entry->value_name;
		entry_fail(translation, entry,
			   arena_printf(&translation->arena,
					"no bytes: the listing does not say how far away %.60s is",
					name ? name : "the entry point"));
	}
}

// Lisp's forms and names are known only in the CPU's first mode.
static struct error *find_lisp(struct translation *out, const struct translate_options *options)
{
	const struct arch_text *text = out->arch->text;
	const struct cpu_mode *other = out->mode == text->modes ? NULL : out->mode;
	vec_each (part, &out->outline.parts)
		if (part->platform.mode && part->platform.mode != text->modes)
			other = part->platform.mode;
	if (other && (out->from->is_lisp || out->to->is_lisp))
		return error_new(ERR_UNSUPPORTED,
				 "CCL's syntax is known for %u-bit code only, and this is %u-bit",
				 8 * text->modes->word_size, 8 * other->word_size);
	// With Lisp's names come Lisp's traps, but bytes that a listing has split are left so.
	bool is_wanted = options->runtime ? strcmp(options->runtime, TRANSLATE_RUNTIME_CCL) == 0
					  : out->to->is_lisp && out->from == &notation_hex;
	out->is_lisp = is_wanted && text->lisp && !other;
	return NULL;
}

static struct error *translate_lines(struct translation *out,
				     const struct translate_options *options)
{
	struct reading r = {0}, most = {0};
	TRY(find_cpu(out, options, &r, &most));
	TRY(find_named(out->arch, options->to, &out->to));
	out->to = out->to ? out->to : out->arch->text->notations;
	find_mode(out, &r, &most);
	TRY(find_lisp(out, options));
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
	if (out->to == &notation_hex)
		fail_entries_without_bytes(out);
	return NULL;
}

struct error *translate(struct bytes input, const struct translate_options *options,
			struct translation *ret)
{
	*ret = (struct translation){0};
	TRY(paste_split(input, &ret->arena, &ret->lines));
	return translate_lines(ret, options);
}

void translation_deinit(struct translation *translation)
{
	vec_deinit(&translation->entries);
	vec_deinit(&translation->lines);
	vec_deinit(&translation->conventions);
	vec_deinit(&translation->guesses);
	vec_deinit(&translation->undecoded_reasons);
	outline_deinit(&translation->outline);
	arena_deinit(&translation->arena);
}
