// .NET's optimiser keeps some fields of a struct in registers, drops stores to those that are not
// read again, and hides such references from the collector. The struct's recorded place says
// nothing of that. So its bytes are believed only where the code may still read them, before it
// writes them.
#include "base/sorted.h"
#include "program/tracer.h"

enum { UNITS = 64, UNIT_SIZE_MAX = 16, STEPS_SWEPT_MAX = 1 << 24 };

// The start of a struct in the frame, cut into units. A set of those has a bit for each.
struct area {
	int32_t depth;
	uint32_t size, unit;
};

struct liveness {
	const struct tracer *t;
	struct area area;
	uint64_t *before; // by step: the units that may be read from there on
	size_t steps_swept;
};

static uint64_t units_between(int64_t first, int64_t end)
{
	first = MAX(first, 0);
	end = MIN(end, UNITS);
	return first < end ? UINT64_MAX >> (UNITS - (end - first)) << first : 0;
}

static uint64_t live_after(const struct liveness *l, size_t index)
{
	const struct step_info *step = &l->t->steps.items[index];
	return (goes_on(l->t, step) ? l->before[index + 1] : 0) |
	       (step->target == SIZE_MAX ? 0 : l->before[step->target]);
}

// A struct may be copied with its stale bytes, which the copy then gets overwritten from registers.
// Only one that is passed to a callee is made whole first.
static bool starts_copy(const struct tracer *t, const struct step_info *load)
{
	const struct insn_operand *loaded = &load->insn.operands[0];
	if (loaded->kind != INSN_REGISTER || !loaded->is_written || !goes_on(t, load))
		return false;
	const struct insn_operand *to = &load[1].insn.operands[0], *from = to + 1;
	bool is_argument = t->arch->isa->whole_gpr_of(to->base) == t->arch->isa->stack_pointer &&
			   load->before.fp != UNKNOWN_DEPTH;
	return to->kind == INSN_MEMORY && to->is_written && from->reg == loaded->reg &&
	       !is_argument;
}

// Code that has an address in the struct may fill all of it, as a callee does with its result.
static uint64_t live_before(const struct liveness *l, size_t index)
{
	const struct step_info *step = &l->t->steps.items[index];
	int memory = insn_find_operand(&step->insn, INSN_MEMORY);
	uint64_t live = live_after(l, index);
	if (step->insn.operation == OPERATION_UNKNOWN || step->insn.operation == OPERATION_DATA)
		return 0;
	if (memory < 0)
		return live;
	const struct insn_operand *operand = &step->insn.operands[memory];
	int32_t depth = moved(depth_in(l->t, &step->before, operand->base), operand->value);
	int64_t start = (int64_t)depth - l->area.depth, end = start + operand->size;
	int64_t unit = l->area.unit;
	if (depth == UNKNOWN_DEPTH || start >= l->area.size ||
	    step->insn.operation == OPERATION_NOP)
		return live;
	if (operand->index || step->insn.operation == OPERATION_TAKE_ADDRESS)
		return start >= 0 ? 0 : live;
	if (operand->is_written)
		return live & ~units_between(start / unit, (end + unit - 1) / unit);
	if (starts_copy(l->t, step))
		return live;
	return live |
	       units_between((start + unit - 1) / unit, end >= l->area.size ? UNITS : end / unit);
}

// Stopping early only leaves units dead, which is the safe side.
static void find_live_units(struct liveness *l, int32_t depth, uint32_t size)
{
	if (l->area.depth == depth && l->area.size == size)
		return;
	l->area = (struct area){depth, size, 1};
	while (l->area.unit * UNITS < size)
		l->area.unit *= 2;
	memset(l->before, 0, l->t->steps.len * sizeof(*l->before));
	for (bool changed = true; changed && l->steps_swept < STEPS_SWEPT_MAX;) {
		changed = false;
		l->steps_swept += l->t->steps.len;
		for (size_t i = l->t->steps.len; i-- > 0;) {
			uint64_t live = live_before(l, i);
			changed |= live != l->before[i];
			l->before[i] = live;
		}
	}
}

static void add_live_parts(struct area area, uint64_t live, const struct variable_place *place,
			   struct variable_places *out, struct arena *storage)
{
	struct storage parts[UNITS];
	uint32_t count = 0;
	bool has_any = false;
	for (uint32_t at = 0; at < area.size; at += area.unit) {
		bool is_live = live >> at / area.unit & 1;
		if (!count || is_live != (parts[count - 1].kind != STORED_NOWHERE))
			parts[count++] =
				is_live ? (struct storage){place->parts->kind, place->parts->reg,
							   .offset = place->parts->offset + at}
					: (struct storage){0};
		parts[count - 1].size += MIN(area.unit, area.size - at);
		has_any |= is_live;
	}
	if (has_any)
		variable_places_add(out, storage, place->range, count == 1 ? place->parts : parts,
				    count);
}

static int32_t depth_of(const struct tracer *t, const struct state *state,
			const struct storage *part)
{
	int (*dwarf_of)(int) = t->arch->storage->dwarf_of_gpr;
	int32_t base = part->kind == STORED_AT_CFA			    ? 0
		       : part->reg == dwarf_of(t->arch->isa->frame_pointer) ? state->fp
		       : part->reg == dwarf_of(t->arch->isa->stack_pointer) ? state->sp
									    : UNKNOWN_DEPTH;
	return part->hop_count ? UNKNOWN_DEPTH : moved(base, part->offset);
}

static bool slot_holds(const struct tracer *t, const struct state *state, int64_t depth,
		       const struct storage *arrived)
{
	bool from_stack = arrived->kind == STORED_AT_CFA;
	for (unsigned i = 0; i < t->cell_count; i++) {
		if (!t->cells[i].is_slot || t->cells[i].where != depth || !state->holds[i])
			continue;
		struct cell from = t->values[state->holds[i] - 1].arrival;
		return !arrived->hop_count && from.is_slot == from_stack &&
		       from.where == (from_stack ? arrived->offset : arrived->reg);
	}
	return false;
}

// Whether it is an argument that cannot have changed, and was seen to be stored there whole.
static bool is_as_passed(const struct tracer *t, const struct state *state,
			 const struct variable_arrival *arrival, int64_t depth)
{
	bool is_same = arrival->part_count && arrival->is_never_assigned && !arrival->is_movable;
	for (uint32_t i = 0; is_same && i < arrival->part_count; depth += arrival->parts[i++].size)
		is_same = slot_holds(t, state, depth, &arrival->parts[i]);
	return is_same;
}

static void add_sound_places(struct liveness *l, const struct code_variable *variable,
			     const struct variable_place *place, struct variable_places *out,
			     struct arena *storage)
{
	const struct tracer *t = l->t;
	uint32_t size = MIN(variable->type.size, UNITS * UNIT_SIZE_MAX);
	size_t i = BISECT(at, t->steps.len,
			  offset_of(t, &t->steps.items[at]) + t->steps.items[at].insn.length <=
				  place->range.start);
	for (; i < t->steps.len && offset_of(t, &t->steps.items[i]) < place->range.end; i++) {
		const struct step_info *step = &t->steps.items[i];
		int32_t depth = depth_of(t, &step->before, place->parts);
		if (depth == UNKNOWN_DEPTH)
			continue;
		find_live_units(l, depth, size);
		struct variable_place piece = *place;
		piece.range.start = MAX(offset_of(t, step), place->range.start);
		piece.range.end = MIN(offset_of(t, step) + step->insn.length, place->range.end);
		bool is_whole = is_as_passed(t, &step->before, &variable->arrival, depth);
		add_live_parts(l->area, is_whole ? UINT64_MAX : l->before[i], &piece, out, storage);
	}
}

// A register holds a struct only whole, and arrivals.c has followed each part of a split one. What
// the caller has put on the stack stays right, unless the IL or a collector changes it.
static bool is_sound(const struct code_variable *variable, const struct variable_place *place)
{
	const struct variable_arrival *arrival = &variable->arrival;
	if (place->part_count > 1 || place->range.end <= arrival->prologue_end ||
	    (place->parts->kind == STORED_IN_REGISTER && !place->parts->hop_count))
		return true;
	return arrival->part_count == 1 && arrival->is_never_assigned &&
	       (arrival->parts->hop_count ||
		(arrival->parts->kind == STORED_AT_CFA && !arrival->is_movable));
}

// No branch in sight leads to a handler or to the cases of a jump table, but they have the frame
// that the method has at its last call or branch. A handler has a stack pointer of its own.
static void lend_frame(struct tracer *t)
{
	struct state body = {.sp = UNKNOWN_DEPTH, .fp = UNKNOWN_DEPTH};
	vec_each (step, &t->steps)
		if (step->before.is_reached &&
		    (step->insn.flow == FLOW_CALL || step->insn.flow == FLOW_CONDITIONAL))
			body = step->before;
	vec_each (step, &t->steps) {
		if (step->before.is_reached)
			continue;
		step->before.fp = body.fp;
		step->before.sp = body.fp == UNKNOWN_DEPTH ? body.sp : UNKNOWN_DEPTH;
	}
}

void tracer_drop_stale_fields(struct tracer *t, struct code_variables *variables)
{
	struct liveness l = {t, .before = xcalloc(t->steps.len + 1, sizeof(*l.before))};
	struct variable_places places = {0};
	lend_frame(t);
	vec_each (variable, variables) {
		if (!variable->has_loose_fields)
			continue;
		for (uint32_t i = 0; i < variable->place_count; i++) {
			const struct variable_place *place = &variable->places[i];
			if (is_sound(variable, place))
				vec_push(&places, *place);
			else
				add_sound_places(&l, variable, place, &places, &variables->texts);
		}
		variable_take_places(variable, &places, &variables->texts);
	}
	vec_deinit(&places);
	free(l.before);
}
