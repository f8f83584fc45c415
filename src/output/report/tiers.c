// The diff of two versions of a method. Most of its lines read as a row of a listing does, so only
// what differs from that row is stored.
#include "output/listing.h"
#include "output/report/code.h"

// A diff has a callee's name where the listing has its address. The name is the long part.
static void add_text(struct table *lines, const char *text, const struct listing *listing,
		     const struct listing_row *row)
{
	const char *name = listing_shown_name(listing, row);
	bool is_same = strcmp(text, row->text) == 0;
	const char *named = !is_same && name && *name ? strstr(text, name) : NULL;
	char *head = named ? xstrndup(text, (size_t)(named - text)) : NULL;
	table_add_text(lines, "text", is_same ? NULL : named ? head : text);
	table_add_text(lines, "afterName", named ? named + strlen(name) : NULL);
	free(head);
}

// A running process may have rewritten the code between two readings.
static bool has_same_rows(const struct listing *a, const struct listing *b)
{
	for (size_t i = 0; a->rows.len == b->rows.len && i < a->rows.len; i++)
		if (a->rows.items[i].offset != b->rows.items[i].offset)
			return false;
	return a->rows.len == b->rows.len;
}

void report_add_diff(struct table *lines, struct changes *changes,
		     const struct listing *const listings[SIDES])
{
	struct method_change method = {listings[AFTER]->method->name,
				       {listings[BEFORE]->method, listings[AFTER]->method}};
	struct error *err = changes_compare(changes, &method);
	bool is_usable = !err && has_same_rows(&changes->listings[BEFORE], listings[BEFORE]) &&
			 has_same_rows(&changes->listings[AFTER], listings[AFTER]);
	error_destroy(err);
	if (!is_usable)
		return;
	int64_t last[SIDES] = {-1, -1};
	vec_each (line, &changes->diff.lines) {
		for (enum side side = BEFORE; side < SIDES; side++) {
			int64_t index =
				line->rows[side]
					? line->rows[side] - changes->listings[side].rows.items
					: last[side];
			table_add_number(lines, side == BEFORE ? "before" : "after",
					 index - last[side]);
			last[side] = index;
		}
		enum side side = line->rows[AFTER] ? AFTER : BEFORE;
		const struct listing_row *row = &listings[side]->rows.items[last[side]];
		const char *name = listing_shown_name(listings[side], row);
		bool comment_is_name = line->comment && name && strcmp(line->comment, name) == 0;
		add_text(lines, line->text, listings[side], row);
		table_add_text(lines, "label", line->label);
		table_add_text(lines, "region", line->region);
		table_add_text(lines, "comment", comment_is_name ? "" : line->comment);
	}
}
