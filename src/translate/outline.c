#include "translate/outline.h"

#include "base/sorted.h"

enum { COLUMN_WORDS_MAX = 20 };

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

enum change outline_change(const struct outline *outline, size_t index)
{
	if (!outline->is_diff)
		return CHANGE_NONE;
	const char *line = outline->lines->items[index], *text = paste_unquote(line);
	// Not the names of its files, nor a debugger's arrow.
	if (text != line + outline->diff_column || text_starts_with(text, "--- ") ||
	    text_starts_with(text, "+++ ") || text_starts_with(text, "-> "))
		return CHANGE_NONE;
	return *text == '-' ? CHANGE_REMOVED : *text == '+' ? CHANGE_ADDED : CHANGE_NONE;
}

const char *outline_line(const struct outline *outline, size_t index)
{
	const char *text = paste_unquote(outline->lines->items[index]);
	if (outline_change(outline, index))
		text = paste_unquote(text + 1);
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
	for (size_t i = 0; i < MIN(outline->lines->len, SAMPLE_LINES); i++) {
		const char *line = outline->lines->items[i], *text = paste_unquote(line);
		size_t column = (size_t)(text - line);
		if (line_matches(text, headings)) {
			margin = marked = column;
			break;
		}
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

static void split_into_parts(struct outline *outline)
{
	vec_push(&outline->parts, (struct part){.layout = layouts});
	for (size_t i = 0; i < outline->lines->len; i++) {
		const char *line = outline_line(outline, i);
		struct part *current = vec_last(&outline->parts), next;
		bool is_label;
		if (!line || !read_heading(outline->arch, line, current, &next, &is_label) ||
		    (next.layout == current->layout &&
		     is_same_platform(next.platform, current->platform)))
			continue;
		// Code before a fragment's first label is of the same tool.
		bool extends_back = is_label && current->layout == layouts;
		next.first_line = extends_back ? current->first_line : i;
		if (next.first_line == current->first_line)
			*current = next;
		else
			vec_push(&outline->parts, next);
	}
}

// Whether the instruction is padded and spaced as that tool does it.
static bool has_spacing(const char *text, const struct layout *layout)
{
	size_t len = strcspn(text, " ");
	const char *operands = scan_after_blanks(text + len);
	const char *comma = operands + strcspn(operands, ",;#");
	return (size_t)(operands - text) == layout->mnemonic_width &&
	       layout->mnemonic_width > len + 1 && !strchr(text, '%') &&
	       (*comma != ',' || (comma[1] == ' ') == layout->spaces_commas);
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

// How the numbers in the instructions of a sample are written.
struct numbers {
	bool has_marked;       // 0x20, 20h
	bool has_lettered;     // 3E8
	bool has_spaced_comma; // as people and assemblers write
	const char *bare;      // 20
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
		if (!scan_is_digit(*at) || scan_is_name_char(at[-1]))
			continue;
		size_t len = scan_hex_length(at), digits = strspn(at, "0123456789");
		if (scan_is_name_char(at[len]) || at[len] == '`') {
			numbers->has_marked = true;
		} else if (digits < len) { // but 1b and 1f are labels
			numbers->has_lettered |= digits + 1 < len || !strchr("bf", at[digits]);
		} else if (len > 1 && !numbers->bare) {
			numbers->bare = at;
			numbers->bare_line = index;
		}
	}
}

// BenchmarkDotNet's numbers are hex and have no mark, which a few lines of it may not show.
static void find_base(const struct outline *outline, struct part *part, size_t end, bool is_sure)
{
	struct numbers numbers = {0};
	part->has_hex_numbers = part->layout->has_hex_numbers;
	if (is_sure)
		return;
	for (size_t i = part->first_line; i < end; i++) {
		const char *line = outline_line(outline, i);
		const char *text = line ? find_instruction(outline->arch->text, line) : NULL;
		if (text && may_show_base(outline->arch->text, text))
			note_numbers(text, i, &numbers);
	}
	if (numbers.has_marked || (numbers.has_spaced_comma && !numbers.has_lettered)) {
		part->has_hex_numbers = false;
		return;
	}
	bool is_plainly_hex = part->has_hex_numbers && numbers.has_lettered;
	part->has_hex_numbers |= numbers.has_lettered;
	if (!is_plainly_hex) {
		part->unsure_number = numbers.bare;
		part->unsure_line = numbers.bare_line;
	}
}

static void examine_part(const struct outline *outline, struct part *part, size_t end,
			 unsigned radix)
{
	size_t sample_end = MIN(end, part->first_line + SAMPLE_LINES);
	bool is_sure = part->layout != layouts || find_layout(outline, part, sample_end);
	if (radix)
		part->has_hex_numbers = radix == 16;
	else
		find_base(outline, part, sample_end, is_sure);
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
