#include "listing/diff.h"

#include "base/map.h"
#include "base/sorted.h"
#include "listing/align.h"
#include "listing/constants.h"

// A row, and the places that it names: where it branches to, its cases, and the bounds of the try
// block whose handler starts at it. Places are indexes in the column.
struct entry {
	const struct listing_row *row;
	uint32_t first_place, branches, cases, bounds;
	const struct listing_row *rival; // on the other side: it differs only in an operand
};

// One side's rows, without padding and pooled constants.
struct column {
	const struct listing *listing;
	size_t len;
	struct entry *entries;
	VEC(uint32_t) places;
	uint64_t *hashes;
	int32_t *partner;
	uint32_t *pairs_before; // how many paired rows precede each; one more than `len`
	uint32_t *label;	// the shared number of each row's label, or 0; likewise
	uint32_t *index_of;	// by the listing's own row: the first row here at or after it
};

struct comparison {
	struct listing_diff *diff;
	const struct match_rules *rules;
	struct column columns[SIDES];
	struct map shown_labels; // the name shown for each shared number
	uint32_t labels;
	enum likeness shape; // by which rows that read differently are paired
	struct strbuf text;
};

// A region's text gives offsets in the method as "+0x1f". Moves `text` past the next one, and
// appends what comes before it to `out`, which may be NULL.
static bool next_offset(const char **text, struct strbuf *out, uint64_t *ret)
{
	const char *found = strstr(*text, "+0x");
	if (out)
		strbuf_add_bytes(out, *text, found ? (size_t)(found - *text) : strlen(*text));
	if (!found)
		return false;
	char *end;
	*ret = strtoull(found, &end, 16);
	*text = end;
	return true;
}

static uint64_t hash_entry(struct comparison *cmp, const struct column *column,
			   const struct entry *entry, enum likeness likeness)
{
	uint64_t hash = row_hash(column->listing->isa, entry->row, likeness, &cmp->text), offset;
	const char *region = entry->row->region;
	if (!region)
		return hash;
	strbuf_truncate(&cmp->text, 0);
	while (next_offset(&region, &cmp->text, &offset))
		strbuf_add_char(&cmp->text, 'L');
	return hash_number(hash) + hash_bytes(strbuf_text(&cmp->text), cmp->text.len);
}

static void add_places(struct column *column, struct entry *entry)
{
	const struct listing_row *row = entry->row, *rows = column->listing->rows.items;
	entry->first_place = (uint32_t)column->places.len;
	entry->branches = row->target_row != NO_ROW;
	if (entry->branches)
		vec_push(&column->places, column->index_of[row->target_row]);
	uint64_t offset;
	for (const char *text = row->region; text && next_offset(&text, NULL, &offset);
	     entry->bounds++) {
		size_t at = BISECT(i, column->listing->rows.len, rows[i].offset < offset);
		vec_push(&column->places, column->index_of[at]);
	}
	for (; row->cases && entry->cases < row->cases->count; entry->cases++)
		vec_push(&column->places, column->index_of[row->cases->rows[entry->cases]]);
}

static uint32_t place_count(const struct entry *entry)
{
	return entry->branches + entry->bounds + entry->cases;
}

static void fill_column(struct comparison *cmp, struct column *column,
			const struct listing *listing)
{
	struct arena *arena = &cmp->diff->texts;
	size_t most = listing->rows.len + 1;
	*column = (struct column){
		.listing = listing,
		.entries = arena_alloc(arena, most, sizeof(struct entry)),
		.hashes = arena_alloc(arena, most, sizeof(uint64_t)),
		.partner = arena_alloc(arena, most, sizeof(int32_t)),
		.pairs_before = arena_alloc(arena, most, sizeof(uint32_t)),
		.label = arena_alloc(arena, most, sizeof(uint32_t)),
		.index_of = arena_alloc(arena, most, sizeof(uint32_t)),
	};
	for (size_t i = 0; i < listing->rows.len; i++) {
		const struct listing_row *row = &listing->rows.items[i];
		column->index_of[i] = (uint32_t)column->len;
		if (row->is_pooled || (listing_row_is_padding(row) && !row->region))
			continue;
		column->entries[column->len].row = row;
		column->hashes[column->len] =
			hash_entry(cmp, column, &column->entries[column->len], LIKE_IN_TEXT);
		if (row_has_withheld(row))
			cmp->shape = LIKE_BUT_FOR_NUMBERS;
		column->partner[column->len++] = UNMATCHED;
	}
	column->index_of[listing->rows.len] = (uint32_t)column->len;
	for (size_t i = 0; i < column->len; i++)
		add_places(column, &column->entries[i]);
}

// Rows that read differently may still match. So each stretch between pairs is aligned again, by
// the shapes of its rows.
static void pair_by_shape(struct comparison *cmp, const size_t start[SIDES],
			  const size_t end[SIDES])
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	if (start[BEFORE] == end[BEFORE] || start[AFTER] == end[AFTER])
		return;
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct column *column = &cmp->columns[side];
		for (size_t i = start[side]; i < end[side]; i++)
			column->hashes[i] =
				hash_entry(cmp, column, &column->entries[i], cmp->shape);
	}
	align_sequences(before->hashes + start[BEFORE], end[BEFORE] - start[BEFORE],
			after->hashes + start[AFTER], end[AFTER] - start[AFTER],
			before->partner + start[BEFORE]);
	for (size_t i = start[BEFORE]; i < end[BEFORE]; i++)
		if (before->partner[i] != UNMATCHED)
			before->partner[i] += (int32_t)start[AFTER];
}

static void check_pair(struct comparison *cmp, size_t i, size_t j)
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	const struct listing_row *const rows[SIDES] = {before->entries[i].row,
						       after->entries[j].row};
	enum match match = rows_match(rows, cmp->rules);
	cmp->diff->has_unread |= match == MATCH_UNREAD;
	if (match != MATCH_DIFFERENT) {
		after->partner[j] = (int32_t)i;
		return;
	}
	before->partner[i] = UNMATCHED;
	before->entries[i].rival = rows[AFTER];
	after->entries[j].rival = rows[BEFORE];
}

static void pair_rows(struct comparison *cmp)
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	align_sequences(before->hashes, before->len, after->hashes, after->len, before->partner);
	size_t start[SIDES] = {0};
	for (size_t i = 0; i <= before->len; i++) {
		if (i < before->len && before->partner[i] == UNMATCHED)
			continue;
		size_t end[SIDES] = {i, i < before->len ? (size_t)before->partner[i] : after->len};
		pair_by_shape(cmp, start, end);
		start[BEFORE] = end[BEFORE] + 1;
		start[AFTER] = end[AFTER] + 1;
	}
	for (size_t i = 0; i < before->len; i++)
		if (before->partner[i] != UNMATCHED)
			check_pair(cmp, i, (size_t)before->partner[i]);
	for (struct column *column = before; column <= after; column++)
		for (size_t i = 0; i < column->len; i++)
			column->pairs_before[i + 1] =
				column->pairs_before[i] + (column->partner[i] != UNMATCHED);
}

static uint32_t place_of(const struct column *column, size_t index, uint32_t number)
{
	return column->places.items[column->entries[index].first_place + number];
}

// Paired rows share a label if they name the same place: rows that are paired, or the same changed
// stretch. Otherwise they are a difference after all.
static void share_labels(struct comparison *cmp)
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	for (size_t i = 0; i < before->len; i++) {
		int32_t j = before->partner[i];
		if (j == UNMATCHED)
			continue;
		uint32_t count =
			MIN(place_count(&before->entries[i]), place_count(&after->entries[j]));
		for (uint32_t number = 0; number < count; number++) {
			uint32_t old_target = place_of(before, i, number);
			uint32_t new_target = place_of(after, (size_t)j, number);
			uint32_t *old_label = &before->label[old_target];
			uint32_t *new_label = &after->label[new_target];
			if (!*old_label && !*new_label &&
			    before->pairs_before[old_target] == after->pairs_before[new_target])
				*old_label = *new_label = ++cmp->labels;
			if (!*old_label || *old_label != *new_label)
				before->partner[i] = after->partner[j] = UNMATCHED;
		}
	}
}

static void label_the_rest(struct comparison *cmp)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct column *column = &cmp->columns[side];
		vec_each (place, &column->places) {
			uint32_t target = *place;
			int32_t partner =
				target < column->len ? column->partner[target] : UNMATCHED;
			if (!column->label[target] && partner != UNMATCHED)
				column->label[target] = cmp->columns[!side].label[partner];
			if (!column->label[target])
				column->label[target] = ++cmp->labels;
		}
	}
}

// Labels are numbered as they are first mentioned.
static const char *label_name(struct comparison *cmp, uint32_t label)
{
	bool is_new;
	union map_value *name = map_insert(&cmp->shown_labels, label, &is_new);
	if (is_new)
		name->text = arena_printf(&cmp->diff->texts, "L%zu", cmp->shown_labels.len);
	return name->text;
}

static const char *place_name(struct comparison *cmp, const struct column *column, size_t index,
			      uint32_t number)
{
	return label_name(cmp, column->label[place_of(column, index, number)]);
}

static const char *take_text(struct comparison *cmp)
{
	const char *text = cmp->text.len ? arena_strdup(&cmp->diff->texts, cmp->text.data) : NULL;
	strbuf_truncate(&cmp->text, 0);
	return text;
}

static const char *format_instruction(struct comparison *cmp, const struct column *column,
				      size_t index)
{
	const struct entry *entry = &column->entries[index];
	bool shows_id = entry->rival && entry->row->id_operand;
	if (!entry->branches && !shows_id)
		return entry->row->text;
	struct insn insn = entry->row->insn;
	if (shows_id)
		insn.operands[entry->row->id_operand - 1].text = NULL;
	else
		insn.operands[insn_find_operand(&insn, INSN_TARGET)].text =
			place_name(cmp, column, index, 0);
	column->listing->syntax->print(&cmp->text, &insn);
	return take_text(cmp);
}

static const char *format_region(struct comparison *cmp, const struct column *column, size_t index)
{
	const struct entry *entry = &column->entries[index];
	uint32_t number = entry->branches;
	uint64_t offset;
	for (const char *text = entry->row->region;
	     text && next_offset(&text, &cmp->text, &offset);)
		strbuf_add(&cmp->text, place_name(cmp, column, index, number++));
	return take_text(cmp);
}

// The instruction shows only the start of a table or a long string.
static void format_difference(const struct entry *entry, struct strbuf *out)
{
	const struct row_constant *own = entry->row->constant, *other = entry->rival->constant;
	if (!own || !other || own->found.kind != other->found.kind ||
	    (own->found.kind != CONSTANT_TABLE && own->found.kind != CONSTANT_TEXT) ||
	    strcmp(entry->row->text, entry->rival->text) != 0)
		return;
	struct bytes a = own->found.bytes, b = other->found.bytes;
	size_t same = 0;
	while (same < MIN(a.len, b.len) && a.data[same] == b.data[same])
		same++;
	constant_format_from(own->found, same, out);
}

static const char *format_comment(struct comparison *cmp, const struct column *column, size_t index)
{
	const struct entry *entry = &column->entries[index];
	const struct row_constant *constant = entry->row->constant;
	for (uint32_t i = 0; i < entry->cases; i++)
		strbuf_printf(&cmp->text, "%s%s", i ? ", " : "cases: ",
			      place_name(cmp, column, index, entry->branches + entry->bounds + i));
	if (constant && constant->text && !entry->row->insn.operands[constant->operand].text)
		strbuf_add(&cmp->text, constant->text);
	else if (entry->row->named)
		strbuf_add(&cmp->text, entry->row->refers_to);
	else if (entry->rival)
		format_difference(entry, &cmp->text);
	return take_text(cmp);
}

static void add_line(struct comparison *cmp, enum side side, size_t index)
{
	const struct column *column = &cmp->columns[side];
	int32_t partner = column->partner[index];
	struct diff_line line = {
		.change = partner != UNMATCHED ? LINE_SAME
			  : side == BEFORE     ? LINE_REMOVED
					       : LINE_ADDED,
	};
	line.rows[side] = column->entries[index].row;
	if (partner != UNMATCHED)
		line.rows[!side] = cmp->columns[!side].entries[partner].row;
	strbuf_truncate(&cmp->text, 0);
	line.region = format_region(cmp, column, index);
	uint32_t own = column->label[index];
	uint32_t other = partner == UNMATCHED ? 0 : cmp->columns[!side].label[partner];
	if (own && other && own != other)
		line.label = arena_printf(&cmp->diff->texts, "%s, %s", label_name(cmp, own),
					  label_name(cmp, other));
	else if (own || other)
		line.label = label_name(cmp, own ? own : other);
	line.text = format_instruction(cmp, column, index);
	line.comment = format_comment(cmp, column, index);
	cmp->diff->removed += line.change == LINE_REMOVED;
	cmp->diff->added += line.change == LINE_ADDED;
	vec_push(&cmp->diff->lines, line);
}

void listing_diff_build(struct listing_diff *diff, const struct listing listings[SIDES],
			const struct match_rules *rules)
{
	diff->lines.len = diff->removed = diff->added = 0;
	diff->has_unread = false;
	arena_reset(&diff->texts);
	struct comparison cmp = {.diff = diff, .rules = rules, .shape = LIKE_IN_SHAPE};
	for (enum side side = BEFORE; side < SIDES; side++)
		fill_column(&cmp, &cmp.columns[side], &listings[side]);
	pair_rows(&cmp);
	share_labels(&cmp);
	label_the_rest(&cmp);
	struct column *before = &cmp.columns[BEFORE];
	struct column *after = &cmp.columns[AFTER];
	for (size_t i = 0, j = 0; i < before->len || j < after->len;) {
		if (i < before->len && before->partner[i] == UNMATCHED) {
			add_line(&cmp, BEFORE, i++);
		} else {
			i += after->partner[j] != UNMATCHED;
			add_line(&cmp, AFTER, j++);
		}
	}
	vec_deinit(&before->places);
	vec_deinit(&after->places);
	map_deinit(&cmp.shown_labels);
	strbuf_deinit(&cmp.text);
}

void listing_diff_deinit(struct listing_diff *diff)
{
	vec_deinit(&diff->lines);
	arena_deinit(&diff->texts);
}
