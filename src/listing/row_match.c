#include "listing/row_match.h"

#include "base/map.h"
#include "listing/constants.h"
#include "listing/passes.h"
#include "select/name_parts.h"

static bool is_label(const struct insn_operand *operand)
{
	return operand->text && operand->text[0] == 'L';
}

static bool is_large(const struct insn_operand *operand)
{
	return operand->kind != INSN_REGISTER &&
	       (operand->value >= LOWEST_ADDRESS || operand->value <= -LOWEST_ADDRESS);
}

static bool has_value(const struct row_constant *constant)
{
	enum constant_kind kind = constant ? constant->found.kind : CONSTANT_NONE;
	return kind == CONSTANT_TABLE || kind == CONSTANT_TEXT || kind == CONSTANT_READ_ONLY ||
	       kind == CONSTANT_AMID_CODE;
}

// .NET calls a method directly if that has its last code by then, and otherwise through a slot.
static bool calls_through_slot(const struct insn *insn)
{
	return insn_calls_or_jumps(insn) && insn->operands[0].is_relative &&
	       !is_label(&insn->operands[0]);
}

uint64_t row_hash(const struct isa *isa, const struct listing_row *row, enum likeness likeness,
		  struct strbuf *scratch)
{
	bool shape_only = likeness != LIKE_IN_TEXT;
	struct insn insn = row->insn;
	insn.is_absolute64 = false;
	if (shape_only && calls_through_slot(&insn))
		insn.operands[0] = (struct insn_operand){INSN_TARGET, .text = "?"};
	for (struct insn_operand *operand = insn.operands;
	     operand < insn.operands + insn.operand_count; operand++) {
		// A reference to data within the method is a label too, but no branch.
		if (is_label(operand))
			operand->text = "L";
		else if ((shape_only && (operand->text || is_large(operand))) ||
			 (likeness == LIKE_BUT_FOR_NUMBERS && operand->kind != INSN_REGISTER))
			operand->text = "?";
	}
	strbuf_truncate(scratch, 0);
	isa->syntaxes[0]->print(scratch, &insn);
	return hash_bytes(scratch->data, scratch->len);
}

// One side may know a callee's `out` parameter only as `ref`.
static bool texts_equal(const char *a, const char *b)
{
	if (!a || !b || strcmp(a, b) == 0)
		return !a == !b;
	if (strchr(a, '"'))
		return false;
	struct strbuf plain[SIDES] = {0};
	name_without_directions(a, &plain[BEFORE]);
	name_without_directions(b, &plain[AFTER]);
	bool equal = strcmp(strbuf_text(&plain[BEFORE]), strbuf_text(&plain[AFTER])) == 0;
	strbuf_deinit(&plain[BEFORE]);
	strbuf_deinit(&plain[AFTER]);
	return equal;
}

static const struct row_constant *constant_at(const struct listing_row *row, size_t operand)
{
	return row->constant && row->constant->operand == operand ? row->constant : NULL;
}

static enum constant_kind kind_of(const struct row_constant *constant)
{
	return constant ? constant->found.kind : CONSTANT_NONE;
}

static enum match match_values(const struct code_constant *a, const struct code_constant *b)
{
	// Of what is read in place, a snapshot of format 1 may count the padding too.
	bool is_whole = a->kind == CONSTANT_TABLE || a->kind == CONSTANT_TEXT;
	if (a->number != b->number || (is_whole && a->bytes.len != b->bytes.len))
		return MATCH_DIFFERENT;
	return memcmp(a->bytes.data, b->bytes.data, MIN(a->bytes.len, b->bytes.len)) == 0
		       ? MATCH_SAME
		       : MATCH_DIFFERENT;
}

// `known` is of one side, and the other has no constant there, or could not read it.
static enum match match_unread(const struct row_constant *known, const struct listing_row *other,
			       bool other_lacks_constants)
{
	const struct row_constant *unread = constant_at(other, known->operand);
	if (!other_lacks_constants && kind_of(unread) != CONSTANT_UNREAD)
		return MATCH_DIFFERENT;
	const char *name = unread ? unread->name : other->refers_to;
	return !known->name || !name || texts_equal(known->name, name) ? MATCH_UNREAD
								       : MATCH_DIFFERENT;
}

static bool is_string(const char *name)
{
	return name && (name[0] == '"' || strcmp(name, WITHHELD_STRING) == 0);
}

// Whether a snapshot's row has left out the data that this operand stands for.
static bool is_withheld(const struct listing_row *saved, const struct listing_row *other,
			size_t index)
{
	const struct insn_operand *operand = &saved->insn.operands[index];
	if (operand->kind == INSN_REGISTER)
		return false;
	if (kind_of(constant_at(saved, index)) == CONSTANT_WITHHELD ||
	    operand_is_overwritten(saved, index) ||
	    texts_equal(saved->refers_to, WITHHELD_CONSTANT))
		return true;
	return texts_equal(saved->refers_to, WITHHELD_STRING) && is_string(other->refers_to);
}

static enum match match_operands(const struct listing_row *const rows[SIDES], size_t index,
				 const struct match_rules *rules)
{
	const struct insn_operand *a = &rows[BEFORE]->insn.operands[index];
	const struct insn_operand *b = &rows[AFTER]->insn.operands[index];
	const struct row_constant *constants[SIDES] = {constant_at(rows[BEFORE], index),
						       constant_at(rows[AFTER], index)};
	for (enum side side = BEFORE; side < SIDES; side++)
		if (rules->is_saved[side] && is_withheld(rows[side], rows[!side], index))
			return MATCH_UNREAD;
	if (has_value(constants[BEFORE]) && has_value(constants[AFTER]))
		return match_values(&constants[BEFORE]->found, &constants[AFTER]->found);
	if (rows[BEFORE]->id_operand == index + 1 && rows[AFTER]->id_operand == index + 1)
		return a->value == b->value || rules->is_same_source ? MATCH_SAME : MATCH_DIFFERENT;
	for (enum side side = BEFORE; side < SIDES; side++) {
		enum constant_kind kind = kind_of(constants[side]);
		if (has_value(constants[side]) ||
		    (kind == CONSTANT_UNREAD && !has_value(constants[!side])))
			return match_unread(constants[side], rows[!side],
					    rules->lacks_constants[!side]);
		if ((kind == CONSTANT_SEED || kind == CONSTANT_ADDRESS) &&
		    rules->lacks_constants[!side] && !rows[!side]->refers_to)
			return MATCH_UNREAD;
	}
	// A number may by chance be an address or a seed in one of the processes.
	bool is_unnamed = !rows[BEFORE]->refers_to || !rows[AFTER]->refers_to;
	if (a->value == b->value && (!a->text || !b->text) && is_unnamed)
		return MATCH_SAME;
	if (a->text || b->text)
		return (is_label(a) && is_label(b)) || texts_equal(a->text, b->text)
			       ? MATCH_SAME
			       : MATCH_DIFFERENT;
	return a->value == b->value ? MATCH_SAME : MATCH_DIFFERENT;
}

enum match rows_match(const struct listing_row *const rows[SIDES], const struct match_rules *rules)
{
	if (rules->is_one_program &&
	    calls_through_slot(&rows[BEFORE]->insn) != calls_through_slot(&rows[AFTER]->insn))
		return MATCH_DIFFERENT;
	// One side may lack a name, if its runtime has not loaded the type.
	const struct operand_name *before = rows[BEFORE]->named, *after = rows[AFTER]->named;
	if (before && after &&
	    !texts_equal(before->path ? before->path : before->text,
			 after->path ? after->path : after->text))
		return MATCH_DIFFERENT;
	enum match worst = MATCH_SAME;
	for (size_t i = 0; i < rows[BEFORE]->insn.operand_count; i++) {
		enum match match = match_operands(rows, i, rules);
		worst = MAX(worst, match);
	}
	const struct row_cases *a = rows[BEFORE]->cases, *b = rows[AFTER]->cases;
	if (!a != !b || (a && a->count && b->count && a->count != b->count))
		return MATCH_DIFFERENT;
	return a && (!a->count || !b->count) ? MAX(worst, MATCH_UNREAD) : worst;
}

static bool is_in_frame(const struct isa *isa, const struct insn_operand *memory)
{
	int base = isa->whole_gpr_of(memory->base);
	return base == isa->stack_pointer || base == isa->frame_pointer;
}

// What a row does, whatever registers and stack slots it uses. 0 for a move or the frame's upkeep.
static uint64_t essence_of(const struct isa *isa, const struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	uint64_t hash = 0;
	for (size_t i = 0; i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		const struct row_constant *constant = constant_at(row, i);
		if (kind_of(constant) == CONSTANT_SEED || is_label(operand))
			continue;
		if (has_value(constant))
			hash += hash_bytes(constant->found.bytes.data, constant->found.bytes.len);
		else if (operand->text)
			hash += hash_bytes(operand->text, strlen(operand->text));
		else if (operand->kind == INSN_IMMEDIATE)
			hash += hash_number((uint64_t)operand->value + 1);
		else if (operand->kind == INSN_MEMORY && operand->value &&
			 !is_in_frame(isa, operand))
			hash += hash_number(~(uint64_t)operand->value);
	}
	if (row->is_pooled || listing_row_is_padding(row) ||
	    (insn->flow == FLOW_NEXT && gpr_set_has(insn->writes, isa->stack_pointer)))
		return 0;
	return insn->operation == OPERATION_MOVE ? hash : hash_number(hash + insn->mnemonic);
}

bool listings_differ_by_seeds(const struct listing listings[SIDES])
{
	uint64_t sums[SIDES] = {0};
	for (enum side side = BEFORE; side < SIDES; side++) {
		bool has_seed = false;
		vec_each (row, &listings[side].rows) {
			sums[side] += essence_of(listings[side].isa, row);
			if (kind_of(row->constant) != CONSTANT_SEED)
				continue;
			has_seed = true;
			sums[side] += hash_bytes(row->constant->text, strlen(row->constant->text));
		}
		if (!has_seed)
			return false;
	}
	return sums[BEFORE] == sums[AFTER];
}

uint64_t listing_hash(struct listing *listing)
{
	uint64_t hash = 0;
	vec_each (row, &listing->rows) {
		if (row->is_pooled || listing_row_is_padding(row))
			continue;
		hash = hash_number(hash) +
		       row_hash(listing->isa, row, LIKE_IN_TEXT, &listing->scratch);
		if (has_value(row->constant))
			hash += hash_bytes(row->constant->found.bytes.data,
					   row->constant->found.bytes.len);
	}
	return hash;
}
