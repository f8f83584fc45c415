// Names calls through a delegate that a static readonly field holds. The code loads the delegate,
// and may move it through registers and the stack, across calls and branches, before it calls it.
// A call is named only if every way to it brings the same delegate.
#include "listing/constants.h"
#include "listing/passes.h"

enum {
	SLOTS_MAX = 16,	 // of the frame that hold a delegate at one time
	PASSES_MAX = 32, // over the method, until nothing changes
};

struct value {
	enum { UNKNOWN, NUMBER, DELEGATE, DELEGATE_CODE } kind;
	uint64_t number; // for the last two, the address of the field
};

struct slot {
	int base;
	int64_t offset;
	uint16_t size;
	struct value value;
};

// What is known before a row.
struct state {
	struct slot slots[SLOTS_MAX];
	unsigned slot_count;
	struct value registers[GPR_COUNT_MAX]; // last, so that copies can stop after the CPU's
};

struct walk {
	struct listing *listing;
	struct program *program;
	const struct isa *isa;
	unsigned word_size;
	size_t state_size;    // of the part of a state that is in use
	int32_t entry;	      // the offset in a delegate that is called through
	struct state **joins; // by row: what all ways to it agree on; NULL until one is seen
	bool has_frame;	      // the frame pointer points into the stack
	// The lowest place whose address the code takes, from the stack and the frame pointer.
	int64_t exposed[2];
	bool changed, is_lost; // in this pass; lost at a jump that may go anywhere
	struct arena arena;
};

static bool values_equal(struct value a, struct value b)
{
	return a.kind == b.kind && a.number == b.number;
}

static int frame_base(const struct walk *walk, unsigned reg)
{
	int gpr = walk->isa->whole_gpr_of(reg);
	bool is_base = gpr == walk->isa->stack_pointer ||
		       (gpr == walk->isa->frame_pointer && walk->has_frame);
	return is_base ? gpr : NO_GPR;
}

static struct value slot_value(const struct state *state, int base, int64_t offset)
{
	for (unsigned i = 0; i < state->slot_count; i++)
		if (state->slots[i].base == base && state->slots[i].offset == offset)
			return state->slots[i].value;
	return (struct value){0};
}

static void drop_slots(struct state *state, int base, int64_t from, int64_t to)
{
	for (unsigned i = state->slot_count; i--;) {
		const struct slot *slot = &state->slots[i];
		if (slot->base == base && slot->offset + slot->size > from && slot->offset < to)
			state->slots[i] = state->slots[--state->slot_count];
	}
}

// Code that has the address of a local may write anywhere above it, since its size is not known.
static void drop_exposed_slots(const struct walk *walk, struct state *state)
{
	drop_slots(state, walk->isa->stack_pointer, walk->exposed[0], INT64_MAX);
	drop_slots(state, walk->isa->frame_pointer, walk->exposed[1], INT64_MAX);
}

// Whether the row passes the address of a counter to the runtime's helper for those. The call
// follows its two arguments.
static bool is_for_counter(const struct listing *listing, const struct listing_row *row)
{
	const char *helper = listing->idioms->counter_helper;
	const struct listing_row *call = row + MIN(2, vec_last(&listing->rows) - row);
	return helper && call->refers_to && strcasestr(call->refers_to, helper);
}

static void survey_frame(struct walk *walk)
{
	bool is_prologue = true;
	walk->exposed[0] = walk->exposed[1] = INT64_MAX;
	vec_each (row, &walk->listing->rows) {
		is_prologue &= !row->label && row->insn.flow != FLOW_CONDITIONAL;
		const struct insn_operand *to = &row->insn.operands[0],
					  *from = &row->insn.operands[1];
		bool takes_address = row->insn.operation == OPERATION_TAKE_ADDRESS;
		int base = frame_base(walk, takes_address ? from->base : from->reg);
		int destination = walk->isa->whole_gpr_of(to->reg);
		if (base == NO_GPR || destination == walk->isa->stack_pointer ||
		    is_for_counter(walk->listing, row))
			continue;
		// Where there is no frame, its pointer is a register like any other, and may point
		// into a struct.
		walk->has_frame |= destination == walk->isa->frame_pointer && is_prologue;
		int64_t *lowest = &walk->exposed[base == walk->isa->frame_pointer];
		*lowest = MIN(*lowest, takes_address && !from->index ? from->value : INT64_MIN);
	}
}

static struct value register_value(const struct walk *walk, const struct state *state, unsigned reg)
{
	int gpr = walk->isa->whole_gpr_of(reg);
	return gpr == NO_GPR ? (struct value){0} : state->registers[gpr];
}

static struct code_constant ask(struct walk *walk, enum constant_question question,
				uint64_t address)
{
	uint32_t size = question == ASK_MEMORY ? walk->word_size : 0;
	return listing_ask_constant(walk->listing, walk->program,
				    (struct constant_query){question, size, address});
}

static struct value pointer_of(struct code_constant found)
{
	return found.kind == CONSTANT_POINTER ? (struct value){NUMBER, found.number}
					      : (struct value){0};
}

static struct value value_of(struct walk *walk, const struct state *state, const struct insn *insn,
			     const struct insn_operand *operand)
{
	if (operand->kind == INSN_IMMEDIATE)
		return (struct value){NUMBER,
				      insn_truncate(operand->value, insn->operands[0].size)};
	if (operand->kind != INSN_MEMORY)
		return register_value(walk, state, operand->reg);
	bool takes_address = insn->operation == OPERATION_TAKE_ADDRESS;
	if (operand->index || operand->segment ||
	    (!takes_address && operand->size != walk->word_size))
		return (struct value){0};
	if (!takes_address && frame_base(walk, operand->base) != NO_GPR)
		return slot_value(state, frame_base(walk, operand->base), operand->value);
	struct value base = register_value(walk, state, operand->base);
	if (!takes_address && base.kind == DELEGATE && operand->value == walk->entry)
		return (struct value){DELEGATE_CODE, base.number};
	uint64_t address = base.number + (uint64_t)operand->value;
	bool is_direct = insn_memory_address(insn, &address);
	if ((!is_direct && base.kind != NUMBER) || address < LOWEST_ADDRESS)
		return (struct value){0};
	if (takes_address)
		return (struct value){NUMBER, address};
	if (insn->flow != FLOW_NEXT)
		return (struct value){0};
	if (ask(walk, ASK_DELEGATE, address).kind == CONSTANT_DELEGATE)
		return (struct value){DELEGATE, address};
	return is_direct ? pointer_of(ask(walk, ASK_MEMORY, address)) : (struct value){0};
}

static void store(struct walk *walk, struct state *state, const struct insn_operand *to,
		  struct value value)
{
	int base = frame_base(walk, to->base);
	if (base == NO_GPR)
		drop_exposed_slots(walk, state);
	else if (to->index)
		state->slot_count = 0;
	else
		drop_slots(state, base, to->value, to->value + to->size);
	if (base != NO_GPR && !to->index && value.kind == DELEGATE && state->slot_count < SLOTS_MAX)
		state->slots[state->slot_count++] =
			(struct slot){base, to->value, (uint16_t)walk->word_size, value};
}

static void step_over_call(struct walk *walk, struct state *state, const struct listing_row *row)
{
	const struct calling_convention *convention = walk->isa->convention;
	// A handler that is called shares the frame and the registers.
	if (row->target_row != NO_ROW)
		*state = (struct state){0};
	for (int gpr = 0; gpr < walk->isa->gpr_count; gpr++)
		if (!gpr_set_has(convention->preserved, gpr))
			state->registers[gpr] = (struct value){0};
	drop_exposed_slots(walk, state);
	uint64_t slot;
	if (!row->callee && insn_memory_address(&row->insn, &slot))
		state->registers[convention->result] = pointer_of(ask(walk, ASK_RESULT, slot));
}

static void step(struct walk *walk, struct state *state, const struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	if (insn->flow == FLOW_CALL) {
		step_over_call(walk, state, row);
		return;
	}
	struct value result = {0};
	if (insn->operation == OPERATION_MOVE || insn->operation == OPERATION_TAKE_ADDRESS)
		result = value_of(walk, state, insn, &insn->operands[1]);
	for (size_t i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].kind == INSN_MEMORY && insn->operands[i].is_written)
			store(walk, state, &insn->operands[i], result);
	if (insn->operation == OPERATION_BLOCK)
		drop_exposed_slots(walk, state);
	for (gpr_set rest = insn->writes; rest; rest &= rest - 1) {
		int gpr = __builtin_ctzll(rest);
		state->registers[gpr] = insn->operands[0].size >= 4 ? result : (struct value){0};
		drop_slots(state, gpr, INT64_MIN, INT64_MAX);
	}
}

// Adds a way to the row, and keeps what it has in common with the others.
static void join(struct walk *walk, int32_t row, const struct state *way)
{
	struct state *state = walk->joins[row];
	if (!state) {
		walk->joins[row] = arena_memdup(&walk->arena, way, walk->state_size);
		walk->changed = true;
		return;
	}
	for (int gpr = 0; gpr < walk->isa->gpr_count; gpr++) {
		struct value *value = &state->registers[gpr];
		if (value->kind && !values_equal(*value, way->registers[gpr])) {
			*value = (struct value){0};
			walk->changed = true;
		}
	}
	for (unsigned i = state->slot_count; i--;) {
		const struct slot *slot = &state->slots[i];
		if (!values_equal(slot->value, slot_value(way, slot->base, slot->offset))) {
			state->slots[i] = state->slots[--state->slot_count];
			walk->changed = true;
		}
	}
}

static bool runs_on(const struct listing_row *row)
{
	return row->insn.mnemonic && row->insn.flow != FLOW_JUMP && row->insn.flow != FLOW_RETURN &&
	       row->insn.flow != FLOW_TRAP;
}

// The runtime enters the method's start, its handlers, and what the code takes the address of.
static void join_entries(struct walk *walk)
{
	static const struct state nothing;
	const struct listing *listing = walk->listing;
	join(walk, 0, &nothing);
	vec_each (row, &listing->rows) {
		uint64_t address;
		int32_t entered = row->insn.flow == FLOW_CALL ? row->target_row : NO_ROW;
		if (insn_memory_address(&row->insn, &address))
			entered = listing_row_at(listing, address - listing->method->code.address);
		if (entered != NO_ROW)
			join(walk, entered, &nothing);
		if (row->region)
			join(walk, (int32_t)(row - listing->rows.items), &nothing);
	}
}

static void name_call(struct walk *walk, struct listing_row *row, uint64_t field)
{
	struct code_constant found = ask(walk, ASK_DELEGATE, field);
	struct reference target = {0};
	if (found.number)
		target = listing_ask(walk->listing, walk->program, USE_CALL, found.number);
	if (found.bytes.len)
		target.name =
			arena_memdup(&walk->listing->texts, found.bytes.data, found.bytes.len);
	row->refers_to = target.name;
	row->callee = target.method;
}

static void follow_branch(struct walk *walk, const struct state *state, struct listing_row *row,
			  bool is_final)
{
	const struct insn *insn = &row->insn;
	bool calls_delegate = false;
	if (insn_calls_or_jumps(insn)) {
		struct value target = value_of(walk, state, insn, &insn->operands[0]);
		calls_delegate = target.kind == DELEGATE_CODE;
		if (calls_delegate && is_final)
			name_call(walk, row, target.number);
	}
	if (insn->flow == FLOW_CALL)
		return;
	if (row->target_row != NO_ROW)
		join(walk, row->target_row, state);
	for (uint32_t i = 0; row->cases && i < row->cases->count; i++)
		join(walk, row->cases->rows[i], state);
	// A tail call comes after the epilogue.
	bool leaves = calls_delegate || row->refers_to ||
		      (row != walk->listing->rows.items &&
		       gpr_set_has(row[-1].insn.writes, walk->isa->stack_pointer));
	if (row->cases)
		walk->is_lost |= !row->cases->count;
	else if (insn->flow == FLOW_JUMP && insn->operands[0].kind == INSN_REGISTER)
		walk->is_lost |= !leaves;
}

static void walk_rows(struct walk *walk, bool is_final)
{
	struct state state = {0};
	bool is_reached = false;
	walk->changed = walk->is_lost = false;
	for (int32_t i = 0; i < (int32_t)walk->listing->rows.len; i++) {
		struct listing_row *row = &walk->listing->rows.items[i];
		if (is_reached && (row->label || walk->joins[i]))
			join(walk, i, &state);
		if (walk->joins[i])
			memcpy(&state, walk->joins[i], walk->state_size);
		else if (!is_reached &&
			 (row->label || listing_row_is_padding(row) || row->is_pooled))
			continue;
		else if (!is_reached) // the runtime enters here, with values that are not known
			memset(&state, 0, walk->state_size);
		if (row->insn.flow != FLOW_NEXT)
			follow_branch(walk, &state, row, is_final);
		step(walk, &state, row);
		is_reached = runs_on(row);
	}
}

static bool is_field(const struct isa *isa, const struct insn_operand *operand, int64_t offset)
{
	if (operand->value != offset || operand->index || operand->segment || operand->text)
		return false;
	int base = isa->gpr_of(operand->base);
	return base != NO_GPR && base != isa->stack_pointer;
}

// Most methods have no call that could be one through a delegate.
static bool may_call_delegate(const struct listing *listing, int32_t entry)
{
	bool loads_entry = false;
	vec_each (row, &listing->rows) {
		const struct insn *insn = &row->insn;
		if (insn->operation == OPERATION_MOVE)
			loads_entry |= insn->operands[1].value == entry;
		else if (insn_calls_or_jumps(insn) && !row->refers_to &&
			 (insn->operands[0].kind == INSN_REGISTER
				  ? loads_entry
				  : is_field(listing->isa, &insn->operands[0], entry)))
			return true;
	}
	return false;
}

void listing_follow_delegates(struct listing *listing, struct program *program)
{
	const struct runtime_idioms *idioms = listing->idioms;
	if (!idioms || !idioms->delegate_entry ||
	    !may_call_delegate(listing, idioms->delegate_entry))
		return;
	// A static constructor may set its fields more than once.
	const char *name = program_method_name(program, listing->method);
	if (name && strstr(name, "..cctor("))
		return;
	struct walk walk = {
		.listing = listing,
		.program = program,
		.isa = listing->isa,
		.word_size = listing->arch->word_size,
		.state_size = offsetof(struct state, registers) +
			      (size_t)listing->isa->gpr_count * sizeof(struct value),
		.entry = idioms->delegate_entry,
	};
	walk.joins = arena_alloc(&walk.arena, listing->rows.len, sizeof(struct state *));
	survey_frame(&walk);
	join_entries(&walk);
	for (unsigned pass = 0; walk.changed && pass < PASSES_MAX; pass++)
		walk_rows(&walk, false);
	if (!walk.changed && !walk.is_lost)
		walk_rows(&walk, true);
	arena_deinit(&walk.arena);
}
