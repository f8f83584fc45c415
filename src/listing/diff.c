#include "listing/diff.h"

#include "base/map.h"
#include "listing/align.h"
#include "program/name_parts.h"

// One side's rows, without the padding.
struct column {
	const struct listing *listing;
	size_t len;
	const struct listing_row **rows;
	uint64_t *hashes;
	int32_t *partner;
	uint32_t *pairs_before; // how many paired rows precede each; one more than `len`
	uint32_t *label;	// the shared number of each row's label, or 0; likewise
	uint32_t *index_of;	// by the listing's own row: the first row here at or after it
};

struct comparison {
	struct listing_diff *diff;
	struct column columns[SIDES];
	struct map shown_labels; // the name shown for each shared number
	uint32_t labels;
	struct strbuf text, key;
};

static const char *print_with_label(struct comparison *cmp, const struct column *column,
				    const struct listing_row *row, const char *label)
{
	struct x86_insn insn = row->insn;
	insn.operands[x86_find_operand(&insn, X86_TARGET)].text = label;
	strbuf_truncate(&cmp->text, 0);
	x86_print(&cmp->text, &insn, column->listing->options.syntax);
	return cmp->text.data;
}

// A reference to data within the method is a label too, but no branch.
static uint64_t hash_row(struct comparison *cmp, const struct column *column,
			 const struct listing_row *row)
{
	struct x86_insn insn = row->insn;
	for (size_t i = 0; i < insn.operand_count; i++)
		if (insn.operands[i].text && insn.operands[i].text[0] == 'L')
			insn.operands[i].text = "L";
	strbuf_truncate(&cmp->text, 0);
	x86_print(&cmp->text, &insn, column->listing->options.syntax);
	// One side may know a callee's `out` parameter only as `ref`.
	name_without_directions(strbuf_text(&cmp->text), &cmp->key);
	return hash_bytes(cmp->key.data, cmp->key.len);
}

static void fill_column(struct comparison *cmp, struct column *column,
			const struct listing *listing)
{
	struct arena *arena = &cmp->diff->texts;
	size_t most = listing->rows.len + 1;
	*column = (struct column){
		.listing = listing,
		.rows = arena_alloc(arena, most, sizeof(void *)),
		.hashes = arena_alloc(arena, most, sizeof(uint64_t)),
		.partner = arena_alloc(arena, most, sizeof(int32_t)),
		.pairs_before = arena_alloc(arena, most, sizeof(uint32_t)),
		.label = arena_alloc(arena, most, sizeof(uint32_t)),
		.index_of = arena_alloc(arena, most, sizeof(uint32_t)),
	};
	for (size_t i = 0; i < listing->rows.len; i++) {
		const struct listing_row *row = &listing->rows.items[i];
		column->index_of[i] = (uint32_t)column->len;
		if (listing_row_is_padding(row))
			continue;
		column->hashes[column->len] = hash_row(cmp, column, row);
		column->partner[column->len] = UNMATCHED;
		column->rows[column->len++] = row;
	}
}

static void pair_rows(struct comparison *cmp)
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	align_sequences(before->hashes, before->len, after->hashes, after->len, before->partner);
	for (size_t i = 0; i < before->len; i++)
		if (before->partner[i] != UNMATCHED)
			after->partner[before->partner[i]] = (int32_t)i;
	for (struct column *column = before; column <= after; column++)
		for (size_t i = 0; i < column->len; i++)
			column->pairs_before[i + 1] =
				column->pairs_before[i] + (column->partner[i] != UNMATCHED);
}

static uint32_t target_of(const struct column *column, size_t index)
{
	return column->index_of[column->rows[index]->target_row];
}

// Paired branches share a label if they go to the same place: to rows that are paired, or into the
// same changed stretch. Otherwise they are a difference after all.
static void share_labels(struct comparison *cmp)
{
	struct column *before = &cmp->columns[BEFORE];
	struct column *after = &cmp->columns[AFTER];
	for (size_t i = 0; i < before->len; i++) {
		int32_t j = before->partner[i];
		if (j == UNMATCHED || before->rows[i]->target_row == NO_ROW ||
		    after->rows[j]->target_row == NO_ROW)
			continue;
		uint32_t old_target = target_of(before, i);
		uint32_t new_target = target_of(after, (size_t)j);
		uint32_t *old_label = &before->label[old_target];
		uint32_t *new_label = &after->label[new_target];
		if (!*old_label && !*new_label &&
		    before->pairs_before[old_target] == after->pairs_before[new_target])
			*old_label = *new_label = ++cmp->labels;
		if (!*old_label || *old_label != *new_label)
			before->partner[i] = after->partner[j] = UNMATCHED;
	}
}

static void label_the_rest(struct comparison *cmp)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct column *column = &cmp->columns[side];
		for (size_t i = 0; i < column->len; i++) {
			if (column->rows[i]->target_row == NO_ROW)
				continue;
			uint32_t target = target_of(column, i);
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

static void add_line(struct comparison *cmp, enum side side, size_t index)
{
	const struct column *column = &cmp->columns[side];
	const struct listing_row *row = column->rows[index];
	int32_t partner = column->partner[index];
	struct diff_line line = {
		.change = partner != UNMATCHED ? LINE_SAME
			  : side == BEFORE     ? LINE_REMOVED
					       : LINE_ADDED,
		.text = row->text,
	};
	uint32_t own = column->label[index];
	uint32_t other = partner == UNMATCHED ? 0 : cmp->columns[!side].label[partner];
	if (own && other && own != other)
		line.label = arena_printf(&cmp->diff->texts, "%s, %s", label_name(cmp, own),
					  label_name(cmp, other));
	else if (own || other)
		line.label = label_name(cmp, own ? own : other);
	if (row->target_row != NO_ROW) {
		const char *label = label_name(cmp, column->label[target_of(column, index)]);
		line.text =
			arena_strdup(&cmp->diff->texts, print_with_label(cmp, column, row, label));
	}
	cmp->diff->removed += line.change == LINE_REMOVED;
	cmp->diff->added += line.change == LINE_ADDED;
	vec_push(&cmp->diff->lines, line);
}

void listing_diff_build(struct listing_diff *diff, const struct listing listings[SIDES])
{
	diff->lines.len = diff->removed = diff->added = 0;
	arena_reset(&diff->texts);
	struct comparison cmp = {.diff = diff};
	for (enum side side = BEFORE; side < SIDES; side++)
		fill_column(&cmp, &cmp.columns[side], &listings[side]);
	pair_rows(&cmp);
	share_labels(&cmp);
	label_the_rest(&cmp);
	const struct column *before = &cmp.columns[BEFORE];
	const struct column *after = &cmp.columns[AFTER];
	for (size_t i = 0, j = 0; i < before->len || j < after->len;) {
		if (i < before->len && before->partner[i] == UNMATCHED) {
			add_line(&cmp, BEFORE, i++);
		} else {
			i += after->partner[j] != UNMATCHED;
			add_line(&cmp, AFTER, j++);
		}
	}
	map_deinit(&cmp.shown_labels);
	strbuf_deinit(&cmp.text);
	strbuf_deinit(&cmp.key);
}

void listing_diff_deinit(struct listing_diff *diff)
{
	vec_deinit(&diff->lines);
	arena_deinit(&diff->texts);
}
