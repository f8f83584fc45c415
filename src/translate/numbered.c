#include "translate/numbered.h"

#include "base/map.h"

static size_t number_length(const char *text)
{
	return strspn(text, "0123456789");
}

static bool has_reference(const char *text)
{
	for (const char *at = text + 1; *at && !scan_is_comment(at); at++)
		if (!scan_is_name_char(at[-1]) || at[-1] == '$')
			if (scan_numbered_label_length(at))
				return true;
	return false;
}

// Bytes, a letter among its digits, or a name after a branch's target show an address.
static bool shows_address(const char *line, const char *text)
{
	size_t len = scan_hex_length(line);
	if (!scan_is_digit(*line) || line[len] != ':')
		return false;
	const char *next = scan_after_blanks(line + len + 1);
	return number_length(line) < len || (next != text && scan_hex_length(next) >= 2) ||
	       (text && strstr(text, " <"));
}

enum numbering find_numbering(const struct outline *outline)
{
	size_t numbered = 0, unnumbered = 0;
	bool is_referred_to = false;
	for (size_t i = 0; i < outline->lines->len; i++) {
		const char *line = outline_line(outline, i);
		// Beyond the sample, it is enough to look at lines that may be labels.
		if (!line || (i >= SAMPLE_LINES && !numbered && !scan_is_digit(*line)))
			continue;
		const char *text = find_instruction(outline->arch->text, line);
		size_t len = number_length(line);
		if (shows_address(line, text) || outline_part(outline, i)->layout->take_columns)
			return NUMBERS_ARE_ADDRESSES;
		bool is_numbered = len && line[len] == ':';
		const char *rest = scan_after_blanks(line + len + is_numbered);
		if (is_numbered && (!*rest || *rest == '.' || scan_is_comment(rest)) && !text)
			return NUMBERS_ARE_LABELS;
		numbered += is_numbered && text;
		unnumbered += !is_numbered && text;
		is_referred_to |= text && has_reference(text);
		if (numbered && unnumbered && is_referred_to)
			return NUMBERS_ARE_LABELS;
	}
	return numbered && is_referred_to ? NUMBERS_MAY_BE_LABELS : NUMBERS_ARE_ADDRESSES;
}

struct counts {
	struct bytemap so_far, in_all; // definitions, by number
};

static bool is_numbered_label(const struct entry *entry)
{
	return entry->kind == ENTRY_LABEL && *entry->label &&
	       !entry->label[number_length(entry->label)];
}

static uint64_t *count_of(struct bytemap *counts, const char *number)
{
	return &bytemap_insert(counts, number, number_length(number), NULL)->value.number;
}

// The name may be a sum or a difference: 2f-1b.
static bool rename_references(struct translation *translation, struct counts *counts,
			      struct entry *entry, const char **name)
{
	if (!*name || !scan_numbered_label_length(*name))
		return true;
	struct strbuf renamed = {0};
	const char *at = *name;
	for (size_t len; (len = scan_numbered_label_length(at));) {
		uint64_t which = *count_of(&counts->so_far, at) + (at[len - 1] == 'f');
		if (!which || which > *count_of(&counts->in_all, at)) {
			strbuf_deinit(&renamed);
			entry_fail(translation, entry,
				   arena_printf(
					   &translation->arena,
					   "%.*s may be a number in hex, or a label %.*s: that "
					   "is not in the listing; write 0x%.*s, or add the label",
					   (int)len, at, (int)len - 1, at, (int)len, at));
			return false;
		}
		strbuf_printf(&renamed, "L%.*s_%zu", (int)len - 1, at, (size_t)which);
		size_t between = strspn(at + len, "+- ");
		strbuf_add_bytes(&renamed, at + len, between);
		at += len + between;
	}
	*name = arena_printf(&translation->arena, "%s%s", renamed.data, at);
	strbuf_deinit(&renamed);
	return true;
}

void name_numbered_labels(struct translation *translation)
{
	struct counts counts = {0};
	vec_each (entry, &translation->entries)
		if (is_numbered_label(entry))
			++*count_of(&counts.in_all, entry->label);
	vec_each (entry, &translation->entries) {
		if (is_numbered_label(entry))
			entry->label =
				arena_printf(&translation->arena, "L%s_%zu", entry->label,
					     (size_t)++ * count_of(&counts.so_far, entry->label));
		else if (rename_references(translation, &counts, entry, &entry->value_name))
			rename_references(translation, &counts, entry, &entry->memory_name);
	}
	bytemap_deinit(&counts.so_far);
	bytemap_deinit(&counts.in_all);
}
