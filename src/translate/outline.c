#include "translate/outline.h"

#include "base/sorted.h"
#include "translate/signature.h"

enum { COLUMN_WORDS_MAX = 20, BLOCK_SAMPLE_LINES = 24 };

const char *comment_body(const char *text)
{
	if (!scan_is_comment(text))
		return text;
	return scan_after_blanks(text +
				 (*text == '/' ? 2 : strspn(text, *text == ';' ? ";" : "#")));
}

const char *find_instruction(const struct arch_text *text, const char *line)
{
	for (int i = 0; i < COLUMN_WORDS_MAX && *line && !scan_is_comment(line); i++) {
		size_t len = strcspn(line, " ");
		if (scan_is_letter(*line) && is_at_mnemonic(text, line))
			return line;
		if (!scan_is_digit(*line) && scan_hex_length(line) < len && line[len - 1] != ':')
			break;
		line = scan_after_blanks(line + len);
	}
	return NULL;
}

// 3c3, or 10,12d9.
static bool is_plain_hunk_heading(const char *text)
{
	size_t len = strspn(text, "0123456789,");
	return len && text[len] && strchr("acd", text[len]) && scan_is_digit(text[len + 1]) &&
	       !text[len + 1 + strspn(text + len + 1, "0123456789,")];
}

static enum change angle_change(const char *line, size_t column)
{
	if (strspn(line, " >") < column ||
	    (line[column] && line[column + 1] && line[column + 1] != ' '))
		return CHANGE_NONE;
	return line[column] == '<'   ? CHANGE_REMOVED
	       : line[column] == '>' ? CHANGE_ADDED
				     : CHANGE_NONE;
}

bool outline_starts_hunk(const struct outline *outline, size_t index)
{
	const char *text = paste_unquote(outline->lines->items[index]);
	return outline->is_diff && !outline_change(outline, index) &&
	       (outline->has_angle_marks ? is_plain_hunk_heading(text)
					 : text_starts_with(text, "@@"));
}

enum change outline_change(const struct outline *outline, size_t index)
{
	if (!outline->is_diff)
		return CHANGE_NONE;
	if (outline->has_angle_marks)
		return angle_change(outline->lines->items[index], outline->diff_column);
	const char *line = outline->lines->items[index], *text = paste_unquote(line);
	// Not the names of its files, nor a debugger's arrow.
	if (text != line + outline->diff_column || text_starts_with(text, "--- ") ||
	    text_starts_with(text, "+++ ") || text_starts_with(text, "-> "))
		return CHANGE_NONE;
	return *text == '-' ? CHANGE_REMOVED : *text == '+' ? CHANGE_ADDED : CHANGE_NONE;
}

const char *outline_line(const struct outline *outline, size_t index)
{
	const char *line = outline->lines->items[index];
	enum change change = outline_change(outline, index);
	const char *text = paste_unquote(change ? line + outline->diff_column + 1 : line);
	if (outline->has_angle_marks && !change && *text)
		return NULL;
	if (!outline->is_commented_out || !*text)
		return text;
	return scan_is_comment(text) ? paste_unquote(comment_body(text)) : NULL;
}

const struct part *outline_part(const struct outline *outline, size_t index)
{
	const struct part *parts = outline->parts.items;
	return &parts[BISECT(i, outline->parts.len, parts[i].first_line <= index) - 1];
}

// A diff shows by its heading, or by a mark before code with nothing further left. "+12" is an
// offset.
static void find_diff(struct outline *outline)
{
	static const char *const headings[] = {"@@ -*", "```diff", "diff -*", NULL};
	size_t margin = SIZE_MAX, marked = SIZE_MAX;
	bool has_heading = false;
	for (size_t i = 0; i < MIN(outline->lines->len, SAMPLE_LINES); i++) {
		const char *line = outline->lines->items[i], *text = paste_unquote(line);
		size_t column = (size_t)(text - line);
		outline->has_angle_marks = is_plain_hunk_heading(text) &&
					   i + 1 < outline->lines->len &&
					   angle_change(outline->lines->items[i + 1], column);
		if (outline->has_angle_marks || line_matches(text, headings)) {
			margin = marked = column;
			// Either kind of hunk may follow the others.
			if (outline->has_angle_marks || *text == '@')
				break;
			has_heading = true;
		}
		if (has_heading)
			continue;
		if (*text && *text != '`')
			margin = MIN(margin, column);
		bool is_mark = *text == '-' || (*text == '+' && !scan_is_digit(text[1]));
		const char *rest = is_mark ? scan_after_blanks(text + 1) : "";
		if (*rest == '(' || find_instruction(outline->arch->text, comment_body(rest)))
			marked = MIN(marked, column);
	}
	outline->is_diff = marked != SIZE_MAX && marked == margin;
	outline->diff_column = margin;
}

// How the numbers in the instructions of a sample are written.
struct numbers {
	bool has_marked;       // 0x20, 20h
	bool has_lettered;     // 3E8
	bool has_spaced_comma; // as people and assemblers write
	bool has_tight_comma;  // as debuggers do
	const char *bare;      // 20
	const char *bare_instruction;
	size_t bare_line;
};

// A branch has an address or a label, and a notation with signs has its numbers as in C.
static bool may_show_base(const struct arch_text *text, const char *instruction)
{
	for (const char *const *word = text->branch_words; *word; word++)
		if (strncasecmp(instruction, *word, strlen(*word)) == 0)
			return false;
	return !strpbrk(instruction, "%$");
}

static void note_numbers(const char *text, size_t index, struct numbers *numbers)
{
	for (const char *at = text + 1; *at && !scan_is_comment(at) && !strchr("<({'\"", *at);
	     at++) {
		numbers->has_spaced_comma |= at[0] == ',' && at[1] == ' ';
		numbers->has_tight_comma |= at[0] == ',' && at[1] != ' ';
		if (!scan_is_digit(*at) || scan_is_name_char(at[-1]))
			continue;
		size_t len = scan_hex_length(at), digits = strspn(at, "0123456789");
		if (scan_is_name_char(at[len]) || at[len] == '`') {
			numbers->has_marked = true;
		} else if (digits < len) { // but 1b and 1f are labels
			numbers->has_lettered |= digits + 1 < len || !strchr("bf", at[digits]);
		} else if (len > 1 && !numbers->bare) {
			numbers->bare = at;
			numbers->bare_instruction = text;
			numbers->bare_line = index;
		}
	}
}

static bool has_padding(const char *text, const struct layout *layout)
{
	size_t len = strcspn(text, " ");
	return (size_t)(scan_after_blanks(text + len) - text) == layout->mnemonic_width &&
	       layout->mnemonic_width > len + 1;
}

// Whether the instruction is padded and spaced as that tool does it.
static bool has_spacing(const char *text, const struct layout *layout)
{
	if (!layout->mnemonic_width || !has_padding(text, layout) || strchr(text, '%'))
		return false;
	const char *comma = text + strcspn(text, ",;#");
	return *comma != ',' || (comma[1] == ' ') == layout->spaces_commas;
}

// Lines by their indexes. In a diff it may be only those that one side changes.
struct sample {
	size_t first, end;
	enum change side;
};

// The line, if it is in the listing and on the sample's side.
static const char *sample_line(const struct outline *outline, struct sample sample, size_t index)
{
	return !sample.side || outline_change(outline, index) == sample.side
		       ? outline_line(outline, index)
		       : NULL;
}

static struct numbers read_numbers(const struct outline *outline, struct sample sample)
{
	struct numbers numbers = {0};
	for (size_t i = sample.first; i < sample.end; i++) {
		const char *line = sample_line(outline, sample, i);
		const char *text = line ? find_instruction(outline->arch->text, line) : NULL;
		if (text && may_show_base(outline->arch->text, text))
			note_numbers(text, i, &numbers);
	}
	return numbers;
}

// What shows that two pieces of code are from different tools, where no heading says so.
struct style {
	const struct layout *layout; // NULL if it is not known
	enum { COMMAS_UNKNOWN, COMMAS_SPACED, COMMAS_TIGHT } commas;
};

static struct style style_of_layout(const struct layout *layout)
{
	struct style style = {layout == layouts ? NULL : layout, COMMAS_UNKNOWN};
	if (layout->mnemonic_width)
		style.commas = layout->spaces_commas ? COMMAS_SPACED : COMMAS_TIGHT;
	return style;
}

// It knows only the tools that pad their mnemonics in a way of their own.
static struct style style_of_sample(const struct outline *outline, struct sample sample)
{
	struct numbers numbers = read_numbers(outline, sample);
	struct style style = {0};
	if (numbers.has_spaced_comma != numbers.has_tight_comma)
		style.commas = numbers.has_spaced_comma ? COMMAS_SPACED : COMMAS_TIGHT;
	size_t votes[LAYOUTS_MAX] = {0}, voters = 0, most = 0;
	for (size_t i = sample.first; i < sample.end; i++) {
		const char *line = sample_line(outline, sample, i);
		const char *text = line ? find_instruction(outline->arch->text, line) : NULL;
		voters += text && text[strcspn(text, " ")];
		for (size_t each = 1; line && layouts + each < layouts_end; each++) {
			if (layouts[each].mnemonic_width && line_matches(line, layouts[each].marks))
				return (struct style){&layouts[each], style.commas};
			if (text && has_spacing(text, &layouts[each]) &&
			    ++votes[each] > votes[most])
				most = each;
		}
	}
	style.layout = votes[most] * 2 > voters ? &layouts[most] : NULL;
	return style;
}

static bool styles_clash(struct style a, struct style b)
{
	return (a.layout && b.layout && a.layout != b.layout) ||
	       (a.commas && b.commas && a.commas != b.commas);
}

// The part that the line would begin, if it is a heading or a tool's own label.
static bool read_heading(const struct arch *arch, const char *line, const struct part *current,
			 struct part *ret, bool *is_label)
{
	for (const struct layout *layout = layouts; layout < layouts_end; layout++) {
		bool names_platform = line_matches(line, layout->platforms);
		*is_label = !names_platform && line_matches(line, layout->labels);
		if (!names_platform && !*is_label && !line_matches(line, layout->headings))
			continue;
		*ret = (struct part){.layout = layout};
		if (layout == current->layout && !names_platform)
			ret->platform = current->platform;
		if (names_platform)
			platform_read_heading(arch, line, &ret->platform);
		return true;
	}
	return false;
}

static bool is_same_platform(struct platform a, struct platform b)
{
	return a.mode == b.mode && a.other_cpu == b.other_cpu && a.abi == b.abi;
}

// A block is a function, or what stands between two of Markdown's fences. One that has no heading
// or label of a tool belongs to the part before it, unless its style is another.
struct splitting {
	struct outline *outline;
	struct style style; // of the last part
	size_t block_start;
	size_t first_code; // of the block; SIZE_MAX while it has none
	bool is_claimed;   // the block has a tool's heading or label
};

static void start_part(struct splitting *s, struct part part)
{
	struct part *current = vec_last(&s->outline->parts);
	if (part.first_line == current->first_line)
		*current = part;
	else
		vec_push(&s->outline->parts, part);
	s->style = style_of_layout(part.layout);
}

static void end_block(struct splitting *s, size_t end)
{
	if (!s->is_claimed && s->first_code < end) {
		// From just before its code, where a signature would be.
		struct sample sample = {MAX(s->block_start + 2, s->first_code) - 2,
					MIN(end, s->first_code + BLOCK_SAMPLE_LINES), CHANGE_NONE};
		struct style style = style_of_sample(s->outline, sample);
		if (styles_clash(s->style, style) ||
		    vec_last(&s->outline->parts)->layout->has_offset_labels)
			start_part(s, (struct part){s->block_start, .layout = layouts});
		s->style.layout = s->style.layout ? s->style.layout : style.layout;
		s->style.commas = s->style.commas ? s->style.commas : style.commas;
	}
	*s = (struct splitting){s->outline, s->style, .block_start = end, .first_code = SIZE_MAX};
}

// Source code and logs hold lines that look like signatures.
static bool starts_function(const char *line, const struct layout *layout)
{
	if (layout->has_prose || layout->listing_starts)
		return false;
	line += text_starts_with(line, "; ") ? strlen("; ") : 0;
	return *line && strchr(":)", line[strlen(line) - 1]) && is_signature(line);
}

static void take_heading(struct splitting *s, size_t index, struct part next, bool is_label)
{
	const struct part *current = vec_last(&s->outline->parts);
	// Code before a fragment's first label is of the same tool.
	if (!is_label || s->is_claimed) {
		end_block(s, index);
		current = vec_last(&s->outline->parts);
		next.first_line = index;
	} else if (current->layout == layouts &&
		   !styles_clash(s->style, style_of_layout(next.layout))) {
		next.first_line = current->first_line;
	} else {
		next.first_line = s->block_start;
	}
	if (next.layout != current->layout || !is_same_platform(next.platform, current->platform))
		start_part(s, next);
	s->is_claimed = true;
}

static void split_into_parts(struct outline *outline)
{
	struct splitting s = {outline, .first_code = SIZE_MAX};
	vec_push(&outline->parts, (struct part){.layout = layouts});
	for (size_t i = 0; i < outline->lines->len; i++) {
		const char *line = outline_line(outline, i);
		struct part next;
		bool is_label;
		if (!line)
			continue;
		if (read_heading(outline->arch, line, vec_last(&outline->parts), &next, &is_label))
			take_heading(&s, i, next, is_label);
		if (s.first_code > i) {
			// Bytes in hex have no instruction to find.
			if (i - s.block_start >= SAMPLE_LINES ||
			    find_instruction(outline->arch->text, line))
				s.first_code = i;
		} else if (line_matches(line, block_ends)) {
			end_block(&s, i + 1);
		} else if (starts_function(line, vec_last(&outline->parts)->layout)) {
			end_block(&s, i);
		}
	}
	end_block(&s, outline->lines->len);
}

static bool take_own_columns(const struct arch_text *text, const char *line,
			     const struct layout *layout, struct columns *ret)
{
	*ret = (struct columns){0};
	return *line && layout->take_columns &&
	       layout->take_columns(&(struct scanner){.at = line},
				    &(struct column_context){.text = text, .mode = text->modes},
				    ret);
}

// Tells a fragment by a mark, or else by the look of most of its code. The result is whether the
// layout is sure.
static bool find_layout(const struct outline *outline, struct part *part, size_t end)
{
	size_t votes[LAYOUTS_MAX] = {0}, voters = 0;
	const struct layout *marked = NULL, *best = layouts;
	for (size_t i = part->first_line; i < end && !marked; i++) {
		const char *line = outline_line(outline, i);
		const char *text = line ? find_instruction(outline->arch->text, line) : NULL;
		bool has_vote = text && text[strcspn(text, " ")];
		for (const struct layout *each = layouts; line && each < layouts_end && !marked;
		     each++) {
			struct columns columns;
			size_t *count = &votes[each - layouts];
			if (line_matches(line, each->marks))
				marked = each;
			if ((take_own_columns(outline->arch->text, line, each, &columns) &&
			     columns.is_telling) ||
			    (text && has_spacing(text, each))) {
				has_vote = true;
				best = ++*count > votes[best - layouts] ? each : best;
			}
		}
		voters += has_vote;
	}
	bool has_majority = votes[best - layouts] * 3 > voters;
	part->layout = marked ? marked : has_majority ? best : layouts;
	return marked;
}

// BenchmarkDotNet's numbers are hex and have no mark, which a few lines of it may not show.
// `layout` is NULL if nothing points to one.
static struct base find_base(const struct outline *outline, struct sample sample,
			     const struct layout *layout, bool is_sure)
{
	struct base base = {.is_hex = layout && layout->has_hex_numbers};
	if (is_sure && !base.is_hex)
		return base;
	struct numbers numbers = read_numbers(outline, sample);
	// Somebody else may have borrowed its labels.
	bool is_unlike = numbers.has_spaced_comma && !numbers.has_tight_comma;
	if (is_sure && !is_unlike)
		return base;
	bool is_plainly_hex = base.is_hex && numbers.has_lettered;
	bool is_plainly_decimal = numbers.has_marked ||
				  (numbers.has_spaced_comma && !numbers.has_lettered && !is_sure);
	if (is_plainly_decimal)
		return (struct base){0};
	if (is_plainly_hex)
		return base;
	if (is_unlike && base.is_hex)
		base.is_hex = numbers.bare && has_padding(numbers.bare_instruction, layout);
	return (struct base){base.is_hex || numbers.has_lettered, numbers.bare, numbers.bare_line};
}

// The sides of a diff may be from different tools.
static void find_bases(const struct outline *outline, struct part *part, size_t end, bool is_sure)
{
	struct sample sample = {part->first_line, end, CHANGE_NONE};
	struct style styles[CHANGE_COUNT] = {style_of_layout(part->layout)};
	part->bases[CHANGE_NONE] = find_base(outline, sample, part->layout, is_sure);
	for (sample.side = CHANGE_REMOVED; outline->is_diff && sample.side < CHANGE_COUNT;
	     sample.side++)
		styles[sample.side] = style_of_sample(outline, sample);
	bool sides_clash = styles_clash(styles[CHANGE_REMOVED], styles[CHANGE_ADDED]);
	for (sample.side = CHANGE_REMOVED; sample.side < CHANGE_COUNT; sample.side++) {
		struct style style = styles[sample.side];
		bool is_other_tool = styles_clash(styles[CHANGE_NONE], style);
		part->bases[sample.side] = is_other_tool || (sides_clash && !is_sure)
						   ? find_base(outline, sample, style.layout, false)
					   : sides_clash
						   ? find_base(outline, sample, part->layout, true)
						   : part->bases[CHANGE_NONE];
	}
}

static void examine_part(const struct outline *outline, struct part *part, size_t end,
			 unsigned radix)
{
	size_t sample_end = MIN(end, part->first_line + SAMPLE_LINES);
	bool is_sure = part->layout != layouts || find_layout(outline, part, sample_end);
	for (int side = 0; side < CHANGE_COUNT; side++)
		part->bases[side].is_hex = radix == 16;
	if (!radix)
		find_bases(outline, part, sample_end, is_sure);
	for (size_t i = part->first_line; i < sample_end; i++)
		if (outline_line(outline, i))
			platform_read_clues(outline->arch, outline_line(outline, i),
					    &part->platform);
	if (!part->platform.abi && is_sure && !part->layout->has_own_abi)
		part->platform.abi = part->layout->abi;
	for (size_t i = part->first_line; i < end && part->layout->has_prose && !part->has_columns;
	     i++) {
		struct columns columns;
		const char *line = outline_line(outline, i);
		part->has_columns =
			line && take_own_columns(outline->arch->text, line, part->layout, &columns);
	}
}

// The first lines are a JIT's log if its first listing is yet to start. A paste may also start
// inside that.
static void find_leading_log(struct outline *outline)
{
	if (outline->parts.len < 2)
		return;
	struct part *first = outline->parts.items;
	const struct layout *layout = first[1].layout;
	if (!layout->starts_in_log)
		return;
	first->layout = layout;
	first->starts_in_log = true;
	for (size_t i = 0; i < first[1].first_line; i++) {
		const char *line = outline_line(outline, i);
		first->starts_in_log &= !line || !line_matches(line, layout->listing_ends);
	}
}

void outline_init(struct outline *outline, const struct paste_lines *lines, const struct arch *arch,
		  bool is_commented_out, unsigned radix)
{
	*outline = (struct outline){lines, arch, .is_commented_out = is_commented_out};
	find_diff(outline);
	split_into_parts(outline);
	find_leading_log(outline);
	vec_each (part, &outline->parts) {
		bool is_last = part == vec_last(&outline->parts);
		examine_part(outline, part, is_last ? lines->len : part[1].first_line, radix);
	}
}

void outline_deinit(struct outline *outline)
{
	vec_deinit(&outline->parts);
}
