// Follows values (values.h) through a method's registers and its frame, across calls and branches.
// It passes over the rows in order until no loop brings anything new, and the names of the last
// pass hold.
#include "arch/storage.h"
#include "listing/constants.h"
#include "listing/passes.h"
#include "listing/values.h"

enum {
	SLOTS_MAX = 64,	 // of the frame that hold a known value at one time
	PASSES_MAX = 32, // over the method
};

struct slot {
	struct value value;
	int32_t offset;
	int base;
};

// What is known before a row. A join has room only for the CPU's registers and its first slots.
struct state {
	struct value *registers;
	struct slot *slots;
	unsigned slot_count;
};

struct walk {
	struct tracking *tracking;
	const struct listing *listing;
	const struct isa *isa;
	struct state **joins; // by row: what all ways to it agree on; NULL until one is seen
	int32_t row;	      // that is being followed
	bool has_frame;	      // the frame pointer points into the stack
	bool has_handlers;
	// The lowest place whose address the code takes, from the stack and the frame pointer.
	int64_t exposed[2];
	// A handler may run at any point, so it can rely on what holds for all stores to a slot.
	// These are the slots below the frame pointer, or in Windows' home area above the return
	// address, that the method stores to, known or not.
	struct map lasting; // struct value, by offset
	int32_t first_handler;
	bool needs_pass, is_lost; // lost at a jump that may go anywhere
	struct arena *arena;
};

static int frame_base(const struct walk *walk, unsigned reg)
{
	int gpr = reg ? walk->isa->whole_gpr_of(reg) : NO_GPR;
	bool is_base = gpr == walk->isa->stack_pointer ||
		       (gpr == walk->isa->frame_pointer && walk->has_frame);
	return is_base ? gpr : NO_GPR;
}

static struct value slot_value(const struct state *state, int base, int64_t offset)
{
	for (unsigned i = 0; i < state->slot_count; i++)
		if (state->slots[i].offset == offset && state->slots[i].base == base)
			return state->slots[i].value;
	return (struct value){0};
}

static void drop_slots(const struct walk *walk, struct state *state, int base, int64_t from,
		       int64_t to)
{
	for (unsigned i = state->slot_count; i--;) {
		const struct slot *slot = &state->slots[i];
		if (slot->offset < to && (int64_t)slot->offset + walk->tracking->word_size > from &&
		    slot->base == base)
			state->slots[i] = state->slots[--state->slot_count];
	}
}

// Code that has the address of a local may write anywhere above it, since its size is not known.
static bool is_exposed(const struct walk *walk, const struct slot *slot)
{
	return !slot->value.is_argument &&
	       (int64_t)slot->offset + walk->tracking->word_size >
		       walk->exposed[slot->base == walk->isa->frame_pointer];
}

static void drop_exposed_slots(const struct walk *walk, struct state *state)
{
	if (walk->exposed[0] == INT64_MAX && walk->exposed[1] == INT64_MAX)
		return;
	for (unsigned i = state->slot_count; i--;)
		if (is_exposed(walk, &state->slots[i]))
			state->slots[i] = state->slots[--state->slot_count];
}

static void add_slot(struct state *state, struct slot slot)
{
	if (slot.value.kind && state->slot_count < SLOTS_MAX)
		state->slots[state->slot_count++] = slot;
}

// Whether the row passes the address of a counter to the runtime's helper for those. The call
// follows its two arguments.
static bool is_for_counter(const struct listing *listing, const struct listing_row *row)
{
	const char *helper = listing->idioms->counter_helper;
	const struct listing_row *call = row + MIN(2, vec_last(&listing->rows) - row);
	return helper && call->refers_to && strcasestr(call->refers_to, helper);
}

// Notes where the row lets the address of a place in the frame out of sight.
static void survey_row(struct walk *walk, const struct listing_row *row, bool is_prologue)
{
	const struct insn *insn = &row->insn;
	int destination = walk->isa->whole_gpr_of(insn->operands[0].reg);
	if (destination == walk->isa->stack_pointer || insn->operation == OPERATION_PUSH)
		return;
	for (const struct insn_operand *operand = insn->operands;
	     operand < insn->operands + insn->operand_count; operand++) {
		bool is_memory = operand->kind == INSN_MEMORY;
		// A prologue clears the frame in a loop.
		if (is_memory ? insn->operation != OPERATION_TAKE_ADDRESS &&
					(!operand->index || is_prologue)
			      : operand == insn->operands)
			continue;
		int base = frame_base(walk, is_memory ? operand->base : operand->reg);
		if (base == NO_GPR || is_for_counter(walk->listing, row))
			continue;
		// The frame pointer itself is no local's address. Runtimes save it, and set it
		// again.
		if (base == walk->isa->frame_pointer &&
		    (destination == base || (!is_memory && insn->operands[0].kind == INSN_MEMORY)))
			continue;
		// Where there is no frame, its pointer is a register like any other, and may point
		// into a struct.
		walk->has_frame |= destination == walk->isa->frame_pointer && is_prologue;
		int64_t *lowest = &walk->exposed[base == walk->isa->frame_pointer];
		*lowest = MIN(*lowest, is_memory && !operand->index ? operand->value : INT64_MIN);
	}
}

static bool join_value(const struct walk *walk, struct value *known, struct value way)
{
	if (!known->kind || values_equal(*known, way))
		return false;
	struct value before = *known;
	*known = way.kind ? values_join(walk->tracking, before, way) : way;
	return !values_equal(before, *known);
}

static void note_lasting(struct walk *walk, const struct insn_operand *to, struct value value)
{
	int64_t word = walk->tracking->word_size;
	int64_t home = listing_convention(walk->listing)->home_size,
		end = home ? 2 * word + home : 0;
	for (int64_t at = to->value - (to->value % word + word) % word;
	     at < MIN(to->value + to->size, end); at += word) {
		bool is_new;
		union map_value *known = map_insert(&walk->lasting, (uint64_t)at, &is_new);
		if (is_new)
			known->pointer = arena_memdup(walk->arena, &value, sizeof(value));
		else if (join_value(walk, known->pointer, value))
			walk->needs_pass |= walk->row >= walk->first_handler;
	}
}

static void store(struct walk *walk, struct state *state, const struct insn_operand *to,
		  struct value value)
{
	int base = frame_base(walk, to->base);
	if (base == NO_GPR) {
		drop_exposed_slots(walk, state);
		return;
	}
	if (to->index) {
		state->slot_count = 0;
		return;
	}
	if (to->size != walk->tracking->word_size || to->value % to->size ||
	    (value.kind < VALUE_OBJECT && !value_is_null(value)))
		value = (struct value){0};
	drop_slots(walk, state, base, to->value, to->value + to->size);
	add_slot(state, (struct slot){value, (int32_t)to->value, base});
	if (walk->has_handlers && base == walk->isa->frame_pointer)
		note_lasting(walk, to, value);
}

static void forget_registers(const struct walk *walk, struct state *state, gpr_set kept)
{
	for (int gpr = 0; gpr < walk->isa->gpr_count; gpr++)
		if (!gpr_set_has(kept, gpr))
			state->registers[gpr] = (struct value){0};
}

// What is known where the runtime enters a handler, or goes on after one.
static void keep_only_lasting(struct walk *walk, struct state *state)
{
	forget_registers(walk, state, 0);
	state->slot_count = 0;
	walk->first_handler = MIN(walk->first_handler, walk->row);
	for (size_t i = 0; walk->lasting.len && i < walk->lasting.cap; i++) {
		const struct map_slot *entry = &walk->lasting.slots[i];
		if (!entry->used)
			continue;
		struct slot slot = {*(struct value *)entry->value.pointer, (int32_t)entry->key,
				    walk->isa->frame_pointer};
		if (!is_exposed(walk, &slot))
			add_slot(state, slot);
	}
}

// Of what is in the base register of a memory operand, or at that place of the frame.
static struct value recorded_value(const struct walk *walk, const struct listing_row *row,
				   const struct insn_operand *memory, enum storage_kind kind)
{
	struct storage where = {
		.kind = kind,
		.reg = (uint16_t)walk->listing->arch->storage->dwarf_of(memory->base),
		.offset = kind == STORED_AT_REGISTER ? memory->value : 0,
	};
	return value_of_variable(walk->tracking, row->offset, where);
}

// Whatever gets into an argument's own slot has that argument's type.
static struct value stack_argument(const struct walk *walk, int64_t offset)
{
	const struct listing_row *rows = walk->listing->rows.items;
	int64_t word = walk->tracking->word_size, index = offset / word - 2;
	return index >= 0 && index < ARGUMENT_REGISTERS_MAX && offset % word == 0 &&
			       walk->listing->rows.len > 1 &&
			       isa_sets_up_frame(walk->isa, &rows[0].insn, &rows[1].insn)
		       ? walk->tracking->stack_arguments[index]
		       : (struct value){0};
}

// Names the row's memory operand, and gives what is there, or its address if only that is taken.
static struct value access(struct walk *walk, const struct state *state,
			   const struct listing_row *row, const struct insn_operand *memory)
{
	bool takes_address = row->insn.operation == OPERATION_TAKE_ADDRESS;
	int base = frame_base(walk, memory->base);
	bool has_variables = walk->tracking->info.variables.len;
	struct value value = {0};
	if (base != NO_GPR) {
		if (memory->index || memory->size != walk->tracking->word_size)
			return value;
		value = slot_value(state, base, memory->value);
		value.is_argument = false;
		if (!value.kind && base == walk->isa->frame_pointer)
			value = stack_argument(walk, memory->value);
		return value.kind || !has_variables
			       ? value
			       : recorded_value(walk, row, memory, STORED_AT_REGISTER);
	}
	int gpr = has_variables ? walk->isa->whole_gpr_of(memory->base) : NO_GPR;
	if (gpr != NO_GPR && !state->registers[gpr].kind)
		state->registers[gpr] = recorded_value(walk, row, memory, STORED_IN_REGISTER);
	struct value address =
		value_of_address(walk->tracking, state->registers, &row->insn, memory);
	value = value_access(walk->tracking, state->registers, row, memory, address);
	return takes_address ? address : value;
}

// An argument has its own slot only where it is stored first, straight from its register.
static struct value moved_value(const struct walk *walk, struct state *state,
				const struct listing_row *row)
{
	const struct insn_operand *from = &row->insn.operands[1];
	if (row->note && operand_is_overwritten(row, 1))
		return (struct value){0};
	struct value value = value_of_operand(walk->tracking, state->registers, &row->insn, from);
	if (value.is_argument) {
		state->registers[walk->isa->gpr_of(from->reg)].is_argument = false;
		value.is_argument = row->insn.operands[0].kind == INSN_MEMORY;
	}
	return value;
}

static void step(struct walk *walk, struct state *state, const struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	int index = insn_find_operand(insn, INSN_MEMORY);
	const struct insn_operand *memory = index < 0 ? NULL : &insn->operands[index];
	struct value result = memory ? access(walk, state, row, memory) : (struct value){0};
	switch (insn->operation) {
	case OPERATION_MOVE:
	case OPERATION_MOVE_SIGNED:
		result = index == 1 ? result : moved_value(walk, state, row);
		break;
	case OPERATION_TAKE_ADDRESS:
		if (insn->operands[0].size != walk->tracking->word_size &&
		    result.kind != VALUE_MULTIPLE)
			result = (struct value){0};
		break;
	case OPERATION_ADD:
	case OPERATION_SHIFT_LEFT:
	case OPERATION_MULTIPLY:
	case OPERATION_EXCLUSIVE_OR:
		result = value_of_arithmetic(walk->tracking, state->registers, row);
		break;
	case OPERATION_UNKNOWN:
		state->slot_count = 0;
		forget_registers(walk, state, 0);
		return;
	case OPERATION_BLOCK:
		drop_exposed_slots(walk, state);
		__attribute__((fallthrough));
	default:
		result = (struct value){0};
	}
	if (memory && memory->is_written)
		store(walk, state, memory, result);
	for (gpr_set rest = insn->writes; rest; rest &= rest - 1) {
		int gpr = __builtin_ctzll(rest);
		state->registers[gpr] =
			insn->operands[0].size >= sizeof(uint32_t) ? result : (struct value){0};
		// A handler that sets the frame pointer finds the method's own frame again.
		if (gpr == walk->isa->stack_pointer ||
		    (gpr == walk->isa->frame_pointer && walk->row < walk->first_handler))
			drop_slots(walk, state, gpr, INT64_MIN, INT64_MAX);
	}
}

// Adds a way to the row, and keeps what it has in common with the others.
static void join(struct walk *walk, int32_t row, const struct state *way)
{
	struct state *state = walk->joins[row];
	bool changed = !state;
	if (!state) {
		state = walk->joins[row] = arena_new(walk->arena, struct state);
		*state = (struct state){
			arena_memdup(walk->arena, way->registers,
				     (size_t)walk->isa->gpr_count * sizeof(struct value)),
			arena_memdup(walk->arena, way->slots,
				     way->slot_count * sizeof(struct slot)),
			way->slot_count};
	} else {
		for (int gpr = 0; gpr < walk->isa->gpr_count; gpr++)
			changed |= join_value(walk, &state->registers[gpr], way->registers[gpr]);
		for (unsigned i = state->slot_count; i--;) {
			struct slot *slot = &state->slots[i];
			changed |= join_value(walk, &slot->value,
					      slot_value(way, slot->base, slot->offset));
			if (!slot->value.kind)
				*slot = state->slots[--state->slot_count];
		}
	}
	walk->needs_pass |= changed && row <= walk->row;
}

// Gives what was there.
static struct value replace(const struct walk *walk, struct state *state, struct tested_place place,
			    struct value value)
{
	struct value before = {0};
	if (place.gpr != NO_GPR) {
		before = state->registers[place.gpr];
		state->registers[place.gpr] = value;
	} else if (place.slot && walk->has_frame) {
		int base = walk->isa->frame_pointer;
		int64_t offset = place.slot->value;
		before = slot_value(state, base, offset);
		drop_slots(walk, state, base, offset, offset + place.slot->size);
		add_slot(state, (struct slot){value, (int32_t)offset, base});
	}
	return before;
}

static void branch(struct walk *walk, struct state *state, const struct listing_row *row)
{
	enum insn_operation test = row->insn.operation;
	struct value equal = {0}, before = {0};
	struct tested_place place = {NO_GPR, NULL};
	if ((test == OPERATION_IF_EQUAL || test == OPERATION_IF_NOT_EQUAL) && walk->row &&
	    !row->label)
		place = value_if_equal(walk->tracking, state->registers, row - 1, &equal);
	if (test == OPERATION_IF_EQUAL)
		before = replace(walk, state, place, equal);
	if (row->target_row != NO_ROW)
		join(walk, row->target_row, state);
	replace(walk, state, place, test == OPERATION_IF_EQUAL ? before : equal);
}

static struct value follow_callee(struct walk *walk, const struct state *state,
				  const struct listing_row *row)
{
	const struct insn_operand *operand = &row->insn.operands[0];
	struct value target =
		operand->kind == INSN_MEMORY
			? access(walk, state, row, operand)
			: value_in_register(walk->tracking, state->registers, operand->reg);
	return value_of_call(walk->tracking, state->registers, row, target);
}

static void call(struct walk *walk, struct state *state, const struct listing_row *row)
{
	// A handler that is called shares the frame and the registers.
	if (row->target_row != NO_ROW) {
		keep_only_lasting(walk, state);
		return;
	}
	struct value result = follow_callee(walk, state, row);
	forget_registers(walk, state, walk->tracking->convention->preserved);
	drop_exposed_slots(walk, state);
	state->registers[walk->tracking->convention->result] = result;
}

static void jump(struct walk *walk, const struct state *state, const struct listing_row *row)
{
	size_t name_count = walk->tracking->names->len;
	if (row->target_row != NO_ROW) {
		join(walk, row->target_row, state);
	} else if (row->cases) {
		for (uint32_t i = 0; i < row->cases->count; i++)
			join(walk, row->cases->rows[i], state);
		walk->is_lost |= !row->cases->count;
	} else {
		follow_callee(walk, state, row);
		// A tail call comes after the epilogue.
		bool leaves =
			row->refers_to || walk->tracking->names->len > name_count ||
			(walk->row && gpr_set_has(row[-1].insn.writes, walk->isa->stack_pointer));
		walk->is_lost |= !leaves && row->insn.operands[0].kind == INSN_REGISTER;
	}
}

// Mono pads with instructions that copy a register to itself.
static bool does_nothing(const struct walk *walk, const struct insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = to + 1;
	if (insn->operation == OPERATION_TAKE_ADDRESS)
		return to->reg == from->base && !from->index && !from->value;
	return insn->operation == OPERATION_NOP ||
	       (insn->operation == OPERATION_MOVE && to->reg && to->reg == from->reg &&
		to->size == walk->tracking->word_size);
}

// False if the next row is not reached from this one.
static bool follow_row(struct walk *walk, struct state *state, const struct listing_row *row)
{
	switch (row->insn.flow) {
	case FLOW_NEXT:
		if (!does_nothing(walk, &row->insn))
			step(walk, state, row);
		return row->insn.operation != OPERATION_DATA;
	case FLOW_CALL:
		call(walk, state, row);
		return true;
	case FLOW_CONDITIONAL:
		if (row->insn.writes)
			step(walk, state, row);
		branch(walk, state, row);
		return true;
	case FLOW_JUMP:
		jump(walk, state, row);
		return false;
	default:
		return false;
	}
}

// Whether the row takes an address only to add a jump table's entry to it.
static bool is_base_of_cases(const struct listing *listing, const struct listing_row *row)
{
	return vec_last(&listing->rows) - row >= 2 && row[1].insn.operation == OPERATION_ADD &&
	       row[2].cases;
}

// Marks the rows that the runtime enters: handlers, and what the code calls or takes the address
// of.
static bool *survey(struct walk *walk)
{
	const struct listing *listing = walk->listing;
	bool *is_entered = arena_alloc(walk->arena, listing->rows.len, sizeof(bool));
	gpr_set bases = (gpr_set)1 << walk->isa->stack_pointer;
	bases |= (gpr_set)1 << walk->isa->frame_pointer;
	bool is_prologue = true, may_set_frame = true;
	walk->exposed[0] = walk->exposed[1] = INT64_MAX;
	vec_each (row, &listing->rows) {
		const struct insn *insn = &row->insn;
		may_set_frame &= !row->label && insn->flow != FLOW_CONDITIONAL;
		is_prologue &= insn->flow == FLOW_NEXT;
		if (insn->reads & bases && insn->flow == FLOW_NEXT)
			survey_row(walk, row, is_prologue || may_set_frame);
		uint64_t address;
		int32_t entered = insn->flow == FLOW_CALL ? row->target_row : NO_ROW;
		if (insn->operation == OPERATION_TAKE_ADDRESS &&
		    insn_memory_address(insn, &address) && !is_base_of_cases(listing, row))
			entered = listing_row_at(listing, address - listing->method->code.address);
		if (row->region && !row->is_pooled)
			is_entered[row - listing->rows.items] = walk->has_handlers = true;
		if (entered > 0)
			is_entered[entered] = true;
	}
	return is_entered;
}

static void pass(struct walk *walk, struct state *state, const bool *is_entered)
{
	bool is_reached = false, awaits_branch = false;
	walk->needs_pass = walk->is_lost = false;
	walk->tracking->names->len = 0;
	for (int32_t i = 0; i < (int32_t)walk->listing->rows.len; i++) {
		const struct listing_row *row = &walk->listing->rows.items[i];
		walk->row = i - 1;
		if (is_reached && (row->label || is_entered[i]))
			join(walk, i, state);
		if (is_entered[i]) {
			keep_only_lasting(walk, state);
			join(walk, i, state);
		}
		walk->row = i;
		const struct state *joined = walk->joins[i];
		if (joined) {
			memcpy(state->registers, joined->registers,
			       (size_t)walk->isa->gpr_count * sizeof(struct value));
			memcpy(state->slots, joined->slots,
			       joined->slot_count * sizeof(struct slot));
			state->slot_count = joined->slot_count;
		} else if (!is_reached) {
			// A later branch may yet lead here.
			awaits_branch |= row->label != NULL;
			if (awaits_branch || does_nothing(walk, &row->insn) || row->is_pooled ||
			    row->insn.flow == FLOW_TRAP)
				continue;
			// The runtime enters here, with values that are not known.
			forget_registers(walk, state, 0);
			state->slot_count = 0;
		}
		awaits_branch = false;
		is_reached = follow_row(walk, state, row);
	}
}

void dataflow_name_operands(struct tracking *tracking)
{
	struct value registers[GPR_COUNT_MAX];
	struct slot slots[SLOTS_MAX];
	struct state state = {registers, slots, 0};
	struct listing *listing = tracking->listing;
	struct walk walk = {
		.tracking = tracking,
		.listing = listing,
		.isa = tracking->isa,
		.joins = arena_alloc(&listing->texts, listing->rows.len, sizeof(struct state *)),
		.first_handler = INT32_MAX,
		.arena = &listing->texts,
	};
	const bool *is_entered = survey(&walk);
	forget_registers(&walk, &state, 0);
	values_at_entry(tracking, registers);
	join(&walk, 0, &state);
	for (unsigned count = 0; walk.needs_pass && count < PASSES_MAX; count++)
		pass(&walk, &state, is_entered);
	if (walk.needs_pass || walk.is_lost)
		tracking->names->len = 0;
	map_deinit(&walk.lasting);
}
