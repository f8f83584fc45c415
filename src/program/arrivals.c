// A value is what one register or stack slot held at the entry, and a cell is a register or slot
// that holds a copy of one somewhere. A forward pass finds what each cell holds on every path to
// each instruction, and a backward pass which cells are still to be read.
#include "program/arrivals.h"

#include "arch/stack_effect.h"
#include "base/sorted.h"
#include "program/tracer.h"

static void decode(struct tracer *t, struct bytes code, const struct code_marks *marks)
{
	bool *is_data = xcalloc(code.len + 1, sizeof(*is_data));
	vec_each (mark, marks)
		if (mark->kind == MARK_DATA && mark->offset < code.len)
			memset(is_data + mark->offset, true,
			       MIN(mark->size, code.len - mark->offset));
	for (size_t offset = 0; offset < code.len;) {
		if (is_data[offset]) {
			offset++;
			continue;
		}
		struct step_info step = {0};
		t->arch->isa->decode(NULL, code.data + offset, code.len - offset,
				     t->address + offset, &step.insn);
		offset += step.insn.length;
		vec_push(&t->steps, step);
	}
	free(is_data);
	vec_each (step, &t->steps) {
		uint64_t to;
		step->target = SIZE_MAX;
		if (step->insn.flow == FLOW_CALL || !insn_branch_target(&step->insn, &to))
			continue;
		size_t found = BISECT(i, t->steps.len, t->steps.items[i].insn.address < to);
		if (found < t->steps.len && t->steps.items[found].insn.address == to)
			step->target = found;
	}
}

// -1 if there is none, and no room or wish to add one.
static int cell_index(struct tracer *t, struct cell cell, bool adds)
{
	for (unsigned i = 0; i < t->cell_count; i++) {
		if (t->cells[i].is_slot == cell.is_slot && t->cells[i].where == cell.where) {
			t->cells[i].size = MAX(t->cells[i].size, adds ? cell.size : 0);
			return (int)i;
		}
	}
	if (!adds || t->cell_count == CELLS_MAX)
		return -1;
	t->cells[t->cell_count] = cell;
	return (int)t->cell_count++;
}

static uint64_t cells_under(const struct tracer *t, struct cell cell)
{
	uint64_t set = 0;
	for (unsigned i = 0; i < t->cell_count; i++) {
		const struct cell *other = &t->cells[i];
		bool overlaps = cell.is_slot
					? other->where < (int64_t)cell.where + cell.size &&
						  cell.where < (int64_t)other->where + other->size
					: other->where == cell.where;
		set |= (uint64_t)(other->is_slot == cell.is_slot && overlaps) << i;
	}
	return set;
}

static uint64_t cells_of_gprs(const struct tracer *t, gpr_set gprs)
{
	uint64_t set = 0;
	for (; gprs; gprs &= gprs - 1)
		set |= cells_under(t, (struct cell){.where = t->arch->storage->dwarf_of_gpr(
							    __builtin_ctzll(gprs))});
	return set;
}

static uint64_t slots_below(const struct tracer *t, int64_t depth)
{
	uint64_t set = 0;
	for (unsigned i = 0; i < t->cell_count; i++)
		set |= (uint64_t)(t->cells[i].is_slot && t->cells[i].where < depth) << i;
	return set;
}

static uint64_t cells_read(const struct tracer *t, const struct step_info *step)
{
	gpr_set gprs = t->arch->isa->registers_needed(&step->insn);
	// .NET's write barrier takes turns with a block copy, and moves its pointers on, although
	// Windows has a callee preserve them.
	if (step->insn.operation == OPERATION_BLOCK)
		gprs &= ~t->convention->preserved;
	uint64_t set = cells_of_gprs(t, gprs);
	struct cell cell;
	for (int i = 0; i < step->insn.operand_count; i++)
		if (!step->insn.operands[i].is_written &&
		    step->insn.operation != OPERATION_TAKE_ADDRESS &&
		    cell_of_operand(t, &step->before, &step->insn.operands[i], &cell))
			set |= cells_under(t, cell);
	return set;
}

static uint64_t cells_written(const struct tracer *t, const struct state *state,
			      const struct insn *insn)
{
	if (insn->operation == OPERATION_DATA || insn->operation == OPERATION_UNKNOWN)
		return UINT64_MAX;
	uint64_t set = cells_of_gprs(t, insn->writes);
	if (insn->flow == FLOW_CALL)
		set |= ~(slots_below(t, INT64_MAX) | cells_of_gprs(t, t->convention->preserved));
	if (insn->flow == FLOW_CALL || insn->operation == OPERATION_PUSH)
		set |= slots_below(t, state->sp);
	for (int i = 0; i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		struct cell cell;
		if (operand->is_written && cell_of_operand(t, state, operand, &cell))
			set |= cells_under(t, cell);
	}
	return set;
}

static void note_exposed_slots(struct tracer *t, const struct state *state, const struct insn *insn)
{
	const struct isa *isa = t->arch->isa;
	int to = insn->operands[0].kind == INSN_REGISTER ? isa->gpr_of(insn->operands[0].reg)
							 : NO_GPR;
	if (to == isa->stack_pointer || to == isa->frame_pointer)
		return;
	for (int i = 0; i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		bool takes_address = operand->kind == INSN_MEMORY &&
				     (operand->index || insn->operation == OPERATION_TAKE_ADDRESS);
		int32_t depth = takes_address
					? moved(depth_in(t, state, operand->base), operand->value)
				: operand->kind == INSN_REGISTER ? depth_in(t, state, operand->reg)
								 : UNKNOWN_DEPTH;
		int32_t *lowest = depth < 0 ? &t->exposed_local : &t->exposed_argument;
		if (depth != UNKNOWN_DEPTH)
			*lowest = MIN(*lowest, depth);
	}
}

static void move_frame(const struct tracer *t, const struct insn *insn, struct state *state)
{
	const struct isa *isa = t->arch->isa;
	if (!gpr_set_has(insn->writes, isa->stack_pointer) &&
	    !gpr_set_has(insn->writes, isa->frame_pointer))
		return;
	struct stack_effect effect;
	t->arch->frames->stack_effect((struct bytes){insn->bytes, insn->length}, insn->address,
				      &effect);
	uint64_t lost = effect.writes;
	for (const struct stack_op *op = effect.ops; op < effect.ops + effect.op_count; op++) {
		if (op->kind != STACK_SET || (op->to != REGISTER_SP && op->to != REGISTER_FP))
			continue;
		int32_t from = op->from == REGISTER_SP	 ? state->sp
			       : op->from == REGISTER_FP ? state->fp
							 : UNKNOWN_DEPTH;
		*(op->to == REGISTER_SP ? &state->sp : &state->fp) = moved(from, op->offset);
		lost &= ~REGISTER_BIT(op->to);
	}
	state->sp = lost & REGISTER_BIT(REGISTER_SP) ? UNKNOWN_DEPTH : state->sp;
	state->fp = lost & REGISTER_BIT(REGISTER_FP) ? UNKNOWN_DEPTH : state->fp;
}

// The value that the instruction copies whole, and where to. NO_VALUE if there is none.
static uint8_t find_copy(struct tracer *t, const struct state *state, const struct insn *insn,
			 struct cell *to)
{
	unsigned size = t->arch->storage->bytes_copied(insn);
	struct cell from;
	if (!size || !cell_of_operand(t, state, &insn->operands[insn->operand_count - 1], &from) ||
	    !cell_of_operand(t, state, &insn->operands[0], to))
		return NO_VALUE;
	int source = cell_index(t, from, false);
	uint8_t value = source < 0 ? NO_VALUE : state->holds[source];
	if (!value || t->values[value - 1].arrival.size > size)
		return NO_VALUE;
	to->size = t->values[value - 1].arrival.size;
	bool is_home = t->values[value - 1].is_homed && !(state->copied >> (value - 1) & 1);
	bool is_exposed = to->is_slot &&
			  to->where >= (to->where < 0 ? t->exposed_local : t->exposed_argument);
	return is_exposed && !is_home ? NO_VALUE : value;
}

static struct state run(struct tracer *t, const struct state *before, const struct insn *insn)
{
	struct state after = *before;
	struct cell to;
	uint8_t value = find_copy(t, before, insn, &to);
	uint64_t lost = cells_written(t, before, insn);
	move_frame(t, insn, &after);
	if (after.sp > before->sp && before->sp != UNKNOWN_DEPTH)
		lost |= slots_below(t, after.sp);
	// A store that cannot be placed could be to any slot.
	if (after.sp == UNKNOWN_DEPTH && after.fp == UNKNOWN_DEPTH)
		lost |= slots_below(t, INT64_MAX);
	for (unsigned i = 0; i < t->cell_count; i++)
		after.holds[i] = lost >> i & 1 ? NO_VALUE : after.holds[i];
	int copy = value ? cell_index(t, to, true) : -1;
	if (copy >= 0)
		after.holds[copy] = value;
	after.copied |= value ? 1U << (value - 1) : 0;
	return after;
}

// Keeps in `into` what is true of both. Returns whether that changed it.
static bool meet(struct state *into, const struct state *other)
{
	if (!into->is_reached) {
		*into = *other;
		return other->is_reached;
	}
	bool changed = other->copied & ~into->copied;
	into->copied |= other->copied;
	changed |= into->sp != other->sp && into->sp != UNKNOWN_DEPTH;
	into->sp = into->sp == other->sp ? into->sp : UNKNOWN_DEPTH;
	changed |= into->fp != other->fp && into->fp != UNKNOWN_DEPTH;
	into->fp = into->fp == other->fp ? into->fp : UNKNOWN_DEPTH;
	for (unsigned i = 0; i < CELLS_MAX; i++) {
		changed |= into->holds[i] && into->holds[i] != other->holds[i];
		into->holds[i] = into->holds[i] == other->holds[i] ? into->holds[i] : NO_VALUE;
	}
	return changed;
}

static bool flow_forward(struct tracer *t, const struct state *entry)
{
	vec_each (step, &t->steps)
		step->before = step == t->steps.items ? *entry : (struct state){0};
	bool changed = true;
	for (int sweep = 0; changed && sweep < SWEEPS_MAX; sweep++) {
		changed = false;
		vec_each (step, &t->steps) {
			if (!step->before.is_reached)
				continue;
			struct state after = run(t, &step->before, &step->insn);
			if (goes_on(t, step))
				changed |= meet(&step[1].before, &after);
			if (step->target != SIZE_MAX)
				changed |= meet(&t->steps.items[step->target].before, &after);
		}
	}
	return !changed;
}

// Whether it can neither branch, call nor fault.
static bool only_moves_in_frame(const struct tracer *t, const struct step_info *step)
{
	struct cell cell;
	int memory = insn_find_operand(&step->insn, INSN_MEMORY);
	return step->insn.flow == FLOW_NEXT &&
	       (memory < 0 || step->insn.operation == OPERATION_TAKE_ADDRESS ||
		cell_of_operand(t, &step->before, &step->insn.operands[memory], &cell));
}

static bool has_hidden_paths(const struct tracer *t, const struct code_marks *marks)
{
	vec_each (mark, marks)
		if (mark->kind == MARK_REGION)
			return true;
	vec_each (step, &t->steps) {
		const struct insn *insn = &step->insn;
		if (step->before.is_reached
			    ? insn->flow == FLOW_JUMP && insn->operands[0].kind == INSN_REGISTER
			    : insn->flow != FLOW_TRAP && insn->operation != OPERATION_NOP)
			return true;
	}
	return false;
}

// The first steps, which every path runs once and in order.
static size_t count_opening_steps(const struct tracer *t)
{
	size_t count = 0;
	while (count + 1 < t->steps.len && only_moves_in_frame(t, &t->steps.items[count]))
		count++;
	vec_each (step, &t->steps)
		count = MIN(count, step->target);
	return count;
}

// Handlers and the cases of a jump table are reached by no branch that can be seen, and may lead
// anywhere. What is left then is a cell that nothing writes to while the frame stands.
static void allow_for_hidden_paths(struct tracer *t)
{
	struct step_info *first = &t->steps.items[count_opening_steps(t)];
	struct state body = first->before;
	uint64_t lost = 0;
	bool is_leaving = false; // an epilogue restores registers, but no path leads on from it
	for (size_t i = t->steps.len; i-- > (size_t)(first - t->steps.items);) {
		const struct step_info *step = &t->steps.items[i];
		const struct state *state = step->before.is_reached ? &step->before : &body;
		is_leaving = step->insn.flow == FLOW_RETURN ||
			     (is_leaving && only_moves_in_frame(t, step));
		if (!is_leaving || !step->before.is_reached)
			lost |= cells_written(t, state, &step->insn);
		note_exposed_slots(t, state, &step->insn);
	}
	for (unsigned i = 0; i < t->cell_count; i++) {
		const struct cell *cell = &t->cells[i];
		bool is_exposed =
			cell->is_slot && cell->where < 0 && cell->where >= t->exposed_local;
		if (lost >> i & 1 ||
		    (is_exposed && body.holds[i] && !t->values[body.holds[i] - 1].is_homed))
			body.holds[i] = NO_VALUE;
	}
	for (struct step_info *step = first; step <= vec_last(&t->steps); step++)
		for (unsigned i = 0; i < t->cell_count; i++)
			if (step->before.holds[i] != body.holds[i])
				step->before.holds[i] = NO_VALUE;
}

// Stopping early only leaves cells dead, which is the safe side.
static void flow_backward(struct tracer *t)
{
	bool changed = true;
	for (int sweep = 0; changed && sweep < SWEEPS_MAX; sweep++) {
		changed = false;
		for (size_t i = t->steps.len; i-- > 0;) {
			struct step_info *step = &t->steps.items[i];
			step->live_out =
				(goes_on(t, step) ? step[1].live_in : 0) |
				(step->target == SIZE_MAX ? 0
							  : t->steps.items[step->target].live_in);
			uint64_t live =
				cells_read(t, step) |
				(step->live_out & ~cells_written(t, &step->before, &step->insn));
			changed |= live != step->live_in;
			step->live_in = live;
		}
	}
}

// The number of the value that a part of a variable arrives as; NO_VALUE if it cannot be followed.
static uint8_t value_of(struct tracer *t, const struct code_variable *variable,
			const struct storage *part)
{
	struct cell cell = {part->kind == STORED_AT_CFA, part->reg,
			    part->hop_count ? t->arch->word_size
			    : part->size    ? part->size
					    : variable->type.size};
	if (cell.is_slot)
		cell.where = moved(0, part->offset);
	if ((!cell.is_slot && part->kind != STORED_IN_REGISTER) || cell.where == UNKNOWN_DEPTH)
		return NO_VALUE;
	cell.size = cell.size ? cell.size : t->arch->word_size;
	for (unsigned i = 0; i < t->value_count; i++)
		if (t->values[i].arrival.is_slot == cell.is_slot &&
		    t->values[i].arrival.where == cell.where)
			return (uint8_t)(i + 1);
	if (t->value_count == VALUES_MAX)
		return NO_VALUE;
	t->values[t->value_count] = (struct value){cell, variable->arrival.is_homed};
	return (uint8_t)++t->value_count;
}

// Of the cells in `usable` that hold the value: one that the instruction reads, so that a listing
// can name it, or else a slot, which an outer frame is sure to have.
static bool choose_cell(const struct tracer *t, const struct state *state, uint8_t value,
			uint64_t usable, uint64_t read, struct storage *part)
{
	int best = -1, best_rank = -1;
	for (unsigned i = 0; value && i < t->cell_count; i++) {
		int rank = (int)(read >> i & 1) * 2 + t->cells[i].is_slot;
		if (state->holds[i] == value && usable >> i & 1 && rank > best_rank) {
			best = (int)i;
			best_rank = rank;
		}
	}
	if (best < 0) {
		*part = (struct storage){.size = part->size};
		return false;
	}
	struct cell cell = t->cells[best];
	int32_t base = state->fp != UNKNOWN_DEPTH ? state->fp : state->sp;
	const struct isa *isa = t->arch->isa;
	part->kind = !cell.is_slot	     ? STORED_IN_REGISTER
		     : base == UNKNOWN_DEPTH ? STORED_AT_CFA
					     : STORED_AT_REGISTER;
	part->offset = !cell.is_slot ? 0 : base == UNKNOWN_DEPTH ? cell.where : cell.where - base;
	part->reg = (uint16_t)(!cell.is_slot
				       ? cell.where
				       : t->arch->storage->dwarf_of_gpr(
						 state->fp != UNKNOWN_DEPTH ? isa->frame_pointer
									    : isa->stack_pointer));
	return true;
}

struct moment {
	struct offset_range range;
	const struct state *state;
	uint64_t live, read;
};

static void add_place(struct tracer *t, const struct code_variable *variable, struct moment moment,
		      struct variable_places *out, struct arena *storage)
{
	const struct variable_arrival *arrival = &variable->arrival;
	bool is_early = moment.range.start < MAX(arrival->prologue_end, 1);
	if (!is_early && !arrival->is_never_assigned)
		return;
	struct storage parts[ARRIVAL_PARTS_MAX];
	bool has_any = false;
	for (uint32_t i = 0; i < arrival->part_count; i++) {
		parts[i] = arrival->parts[i];
		has_any |= choose_cell(t, moment.state, value_of(t, variable, &parts[i]),
				       arrival->is_movable && !is_early ? moment.live : UINT64_MAX,
				       moment.read, &parts[i]);
	}
	if (has_any)
		variable_places_add(out, storage, moment.range, parts, arrival->part_count);
}

static void add_places(struct tracer *t, struct code_variable *variable, struct arena *storage)
{
	struct variable_places places = {0};
	vec_each (step, &t->steps) {
		uint32_t start = offset_of(t, step), end = start + step->insn.length;
		if (!step->before.is_reached || variable_place_at(variable, start) ||
		    variable_place_at(variable, end - 1))
			continue;
		// A caller's frame is looked up inside its call, where the callee has run.
		uint32_t middle = step->insn.flow == FLOW_CALL ? start + 1 : end;
		add_place(
			t, variable,
			(struct moment){
				{start, middle}, &step->before, step->live_in, cells_read(t, step)},
			&places, storage);
		if (middle == end)
			continue;
		struct state after = run(t, &step->before, &step->insn);
		add_place(t, variable, (struct moment){{middle, end}, &after, step->live_out, 0},
			  &places, storage);
	}
	for (uint32_t i = 0; i < variable->place_count; i++)
		vec_push(&places, variable->places[i]);
	variable_take_places(variable, &places, storage);
	vec_deinit(&places);
}

static struct state state_at_entry(struct tracer *t)
{
	struct state entry = {true, -(int32_t)arch_call_push(t->arch), UNKNOWN_DEPTH, 0, {0}};
	for (unsigned i = 0; i < t->value_count; i++) {
		struct cell cell = t->values[i].arrival;
		if (!cell.is_slot || cell.where < t->exposed_argument || t->values[i].is_homed)
			entry.holds[cell_index(t, cell, true)] = (uint8_t)(i + 1);
	}
	return entry;
}

// The first pass only finds out which slots are exposed.
static bool trace(struct tracer *t, const struct code_marks *marks)
{
	struct state entry = state_at_entry(t);
	if (!t->steps.len || !flow_forward(t, &entry))
		return false;
	vec_each (step, &t->steps)
		if (step->before.is_reached)
			note_exposed_slots(t, &step->before, &step->insn);
	entry = state_at_entry(t);
	if (!flow_forward(t, &entry))
		return false;
	if (has_hidden_paths(t, marks))
		allow_for_hidden_paths(t);
	flow_backward(t);
	return true;
}

void arrivals_follow(const struct arch *arch, const char *os, const struct method *method,
		     struct bytes code, struct method_info *info)
{
	struct code_variables *variables = &info->variables;
	struct tracer t = {.arch = arch,
			   .convention = arch_convention(arch, os),
			   .address = method->address,
			   .exposed_local = INT32_MAX,
			   .exposed_argument = INT32_MAX};
	if (!arch->storage)
		return;
	bool has_loose_fields = false;
	vec_each (variable, variables) {
		has_loose_fields |= variable->has_loose_fields && variable->place_count;
		for (uint32_t i = 0; i < variable->arrival.part_count; i++)
			value_of(&t, variable, &variable->arrival.parts[i]);
	}
	if ((t.value_count || has_loose_fields) && code.len <= CODE_FOLLOWED_MAX)
		decode(&t, code, &info->marks);
	if (!trace(&t, &info->marks))
		t.steps.len = 0;
	vec_each (variable, variables)
		if (variable->arrival.part_count && t.steps.len)
			add_places(&t, variable, &variables->texts);
	tracer_drop_stale_fields(&t, variables);
	vec_deinit(&t.steps);
}

bool arrival_is_returned(const struct arch *arch, const char *os, const struct method *method,
			 struct bytes code, const struct code_marks *marks, int gpr)
{
	if (!arch->storage || code.len > CODE_FOLLOWED_MAX)
		return false;
	struct tracer t = {
		.arch = arch,
		.convention = arch_convention(arch, os),
		.address = method->address,
		.values = {{{false, arch->storage->dwarf_of_gpr(gpr), arch->word_size}, true}},
		.value_count = 1,
		.exposed_local = INT32_MAX,
		.exposed_argument = INT32_MAX};
	decode(&t, code, marks);
	struct cell result = {false, arch->storage->dwarf_of_gpr(t.convention->result), 0};
	int cell = trace(&t, marks) ? cell_index(&t, result, false) : -1;
	bool is_returned = cell >= 0;
	vec_each (step, &t.steps) {
		if (step->insn.flow == FLOW_JUMP &&
		    step->target == SIZE_MAX) // a tail call, perhaps
			is_returned = false;
		else if (step->insn.flow == FLOW_RETURN)
			is_returned = is_returned && step->before.holds[cell] != NO_VALUE;
	}
	vec_deinit(&t.steps);
	return is_returned;
}

void program_method_variables(struct program *program, struct program_method *method,
			      unsigned more_parts, struct method_info *out)
{
	struct strbuf copy = {0};
	struct error *err = program_method_code(program, method, &copy);
	struct method_query query = {INFO_VARIABLES | INFO_MARKS | more_parts,
				     {(const uint8_t *)copy.data, err ? 0 : copy.len}};
	program_method_info(program, method, query, out);
	arrivals_follow(program_info(program)->arch, program_info(program)->os, &method->code,
			query.code, out);
	error_destroy(err);
	strbuf_deinit(&copy);
}
