#include "listing/delegates.h"

#include "listing/constants.h"
#include "listing/references.h"
#include "runtime/idioms.h"

enum {
	SLOTS_MAX = 16,	 // of the frame that hold a delegate at one time
	PASSES_MAX = 32, // over the method, until nothing changes
	WORD = 8,
	KEPT_BY_CALLEES = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 |
			  1 << X86_R15,
};

struct value {
	enum { UNKNOWN, NUMBER, DELEGATE, DELEGATE_CODE } kind;
	uint64_t number; // for the last two, the address of the field
};

struct slot {
	enum x86_gpr base;
	int64_t offset;
	struct value value;
};

// What is known before a row.
struct state {
	struct value registers[X86_GPR_COUNT];
	struct slot slots[SLOTS_MAX];
	unsigned slot_count;
};

struct walk {
	struct listing *listing;
	struct program *program;
	int32_t entry;	       // the offset in a delegate that is called through
	struct state **joins;  // by row: what all ways to it agree on; NULL until one is seen
	bool has_frame;	       // rbp points into the stack
	int64_t exposed[2];    // from rsp and rbp: the lowest place whose address the code takes
	bool changed, is_lost; // in this pass; lost at a jump that may go anywhere
	struct arena arena;
};

static bool values_equal(struct value a, struct value b)
{
	return a.kind == b.kind && a.number == b.number;
}

static enum x86_gpr frame_base(const struct walk *walk, ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RSP		      ? X86_RSP
	       : reg == ZYDIS_REGISTER_RBP && walk->has_frame ? X86_RBP
							      : X86_NO_GPR;
}

static struct value slot_value(const struct state *state, enum x86_gpr base, int64_t offset)
{
	for (unsigned i = 0; i < state->slot_count; i++)
		if (state->slots[i].base == base && state->slots[i].offset == offset)
			return state->slots[i].value;
	return (struct value){0};
}

static void drop_slots(struct state *state, enum x86_gpr base, int64_t from, int64_t to)
{
	for (unsigned i = state->slot_count; i--;) {
		const struct slot *slot = &state->slots[i];
		if (slot->base == base && slot->offset + WORD > from && slot->offset < to)
			state->slots[i] = state->slots[--state->slot_count];
	}
}

// A struct whose address is taken reaches upwards from there, nobody knows how far.
static void drop_exposed_slots(const struct walk *walk, struct state *state)
{
	drop_slots(state, X86_RSP, walk->exposed[0], INT64_MAX);
	drop_slots(state, X86_RBP, walk->exposed[1], INT64_MAX);
}

// The call follows its two arguments.
static bool is_for_counter(const struct listing *listing, const struct listing_row *row)
{
	const char *helper = listing_idioms(listing)->counter_helper;
	const struct listing_row *call = row + MIN(2, vec_last(&listing->rows) - row);
	return helper && call->refers_to && strcasestr(call->refers_to, helper);
}

static void batch_frame(struct walk *walk)
{
	bool is_prologue = true;
	walk->exposed[0] = walk->exposed[1] = INT64_MAX;
	vec_each (row, &walk->listing->rows) {
		is_prologue &= !row->label && row->insn.flow != X86_FLOW_CONDITIONAL;
		const struct x86_operand *to = &row->insn.operands[0],
					 *from = &row->insn.operands[1];
		bool is_lea = row->insn.mnemonic == ZYDIS_MNEMONIC_LEA;
		enum x86_gpr base = frame_base(walk, is_lea ? from->base : from->reg);
		if (base == X86_NO_GPR || to->reg == ZYDIS_REGISTER_RSP ||
		    is_for_counter(walk->listing, row))
			continue;
		// Without a frame, rbp is a register like any other, which may point into a struct.
		walk->has_frame |= to->reg == ZYDIS_REGISTER_RBP && is_prologue;
		int64_t *lowest = &walk->exposed[base == X86_RBP];
		*lowest = MIN(*lowest, is_lea && !from->index ? from->value : INT64_MIN);
	}
}

static struct value register_value(const struct state *state, ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_NO_GPR || x86_register_size(reg) != WORD ? (struct value){0}
								   : state->registers[gpr];
}

static struct code_constant ask(struct walk *walk, enum constant_question question,
				uint64_t address)
{
	uint32_t size = question == ASK_MEMORY ? WORD : 0;
	return listing_ask_constant(walk->listing, walk->program,
				    (struct constant_query){question, size, address});
}

static struct value pointer_of(struct code_constant found)
{
	return found.kind == CONSTANT_POINTER ? (struct value){NUMBER, found.number}
					      : (struct value){0};
}

static struct value value_of(struct walk *walk, const struct state *state,
			     const struct x86_insn *insn, const struct x86_operand *operand)
{
	if (operand->kind == X86_IMMEDIATE)
		return (struct value){NUMBER, x86_truncate(operand->value, insn->operands[0].size)};
	if (operand->kind != X86_MEMORY)
		return register_value(state, operand->reg);
	bool is_lea = insn->mnemonic == ZYDIS_MNEMONIC_LEA;
	if (operand->index || operand->segment || (!is_lea && operand->size != WORD))
		return (struct value){0};
	if (!is_lea && frame_base(walk, operand->base) != X86_NO_GPR)
		return slot_value(state, frame_base(walk, operand->base), operand->value);
	struct value base = register_value(state, operand->base);
	if (!is_lea && base.kind == DELEGATE && operand->value == walk->entry)
		return (struct value){DELEGATE_CODE, base.number};
	uint64_t address = base.number + (uint64_t)operand->value;
	bool is_direct = x86_memory_address(insn, &address);
	if ((!is_direct && base.kind != NUMBER) || address < LOWEST_ADDRESS)
		return (struct value){0};
	if (is_lea)
		return (struct value){NUMBER, address};
	if (insn->flow != X86_FLOW_NEXT)
		return (struct value){0};
	if (ask(walk, ASK_DELEGATE, address).kind == CONSTANT_DELEGATE)
		return (struct value){DELEGATE, address};
	return is_direct ? pointer_of(ask(walk, ASK_MEMORY, address)) : (struct value){0};
}

static void store(struct walk *walk, struct state *state, const struct x86_operand *to,
		  struct value value)
{
	enum x86_gpr base = frame_base(walk, to->base);
	if (base == X86_NO_GPR)
		drop_exposed_slots(walk, state);
	else if (to->index)
		state->slot_count = 0;
	else
		drop_slots(state, base, to->value, to->value + to->size);
	if (base != X86_NO_GPR && !to->index && value.kind == DELEGATE &&
	    state->slot_count < SLOTS_MAX)
		state->slots[state->slot_count++] = (struct slot){base, to->value, value};
}

static void step_over_call(struct walk *walk, struct state *state, const struct listing_row *row)
{
	// A handler that is called shares the frame and the registers.
	if (row->target_row != NO_ROW)
		*state = (struct state){0};
	for (enum x86_gpr gpr = X86_RAX; gpr < X86_GPR_COUNT; gpr++)
		if (!(KEPT_BY_CALLEES >> gpr & 1))
			state->registers[gpr] = (struct value){0};
	drop_exposed_slots(walk, state);
	uint64_t slot;
	if (!row->callee && x86_memory_address(&row->insn, &slot))
		state->registers[X86_RAX] = pointer_of(ask(walk, ASK_RESULT, slot));
}

static void step(struct walk *walk, struct state *state, const struct listing_row *row)
{
	const struct x86_insn *insn = &row->insn;
	if (insn->flow == X86_FLOW_CALL) {
		step_over_call(walk, state, row);
		return;
	}
	struct value result = {0};
	if (insn->mnemonic == ZYDIS_MNEMONIC_MOV || insn->mnemonic == ZYDIS_MNEMONIC_LEA)
		result = value_of(walk, state, insn, &insn->operands[1]);
	for (size_t i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].kind == X86_MEMORY && insn->operands[i].is_written)
			store(walk, state, &insn->operands[i], result);
	if (x86_is_string(insn))
		drop_exposed_slots(walk, state);
	for (unsigned rest = (unsigned)insn->writes; rest; rest &= rest - 1) {
		enum x86_gpr gpr = (enum x86_gpr)__builtin_ctz(rest);
		state->registers[gpr] = insn->operands[0].size >= 4 ? result : (struct value){0};
		drop_slots(state, gpr, INT64_MIN, INT64_MAX);
	}
}

// Adds a way to the row, and keeps what it has in common with the others.
static void join(struct walk *walk, int32_t row, const struct state *way)
{
	struct state *state = walk->joins[row];
	if (!state) {
		walk->joins[row] = arena_memdup(&walk->arena, way, sizeof(*way));
		walk->changed = true;
		return;
	}
	for (enum x86_gpr gpr = X86_RAX; gpr < X86_GPR_COUNT; gpr++) {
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
	return row->insn.mnemonic && row->insn.flow != X86_FLOW_JUMP &&
	       row->insn.flow != X86_FLOW_RETURN && row->insn.flow != X86_FLOW_TRAP;
}

// The runtime enters the method's start, its handlers, and what the code takes the address of.
static void join_entries(struct walk *walk)
{
	static const struct state nothing;
	const struct listing *listing = walk->listing;
	join(walk, 0, &nothing);
	vec_each (row, &listing->rows) {
		uint64_t address;
		int32_t entered = row->insn.flow == X86_FLOW_CALL ? row->target_row : NO_ROW;
		if (x86_memory_address(&row->insn, &address))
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
	const struct x86_insn *insn = &row->insn;
	bool calls_delegate = false;
	if (insn->flow == X86_FLOW_CALL || insn->flow == X86_FLOW_JUMP) {
		struct value target = value_of(walk, state, insn, &insn->operands[0]);
		calls_delegate = target.kind == DELEGATE_CODE;
		if (calls_delegate && is_final)
			name_call(walk, row, target.number);
	}
	if (insn->flow == X86_FLOW_CALL)
		return;
	if (row->target_row != NO_ROW)
		join(walk, row->target_row, state);
	for (uint32_t i = 0; row->cases && i < row->cases->count; i++)
		join(walk, row->cases->rows[i], state);
	// A tail call comes after the epilogue.
	bool leaves = calls_delegate || row->refers_to ||
		      (row != walk->listing->rows.items && x86_writes(&row[-1].insn, X86_RSP));
	if (row->cases)
		walk->is_lost |= !row->cases->count;
	else if (insn->flow == X86_FLOW_JUMP && insn->operands[0].kind == X86_REGISTER)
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
			state = *walk->joins[i];
		else if (!is_reached &&
			 (row->label || listing_row_is_padding(row) || row->is_pooled))
			continue;
		else if (!is_reached) // only the runtime knows how
			state = (struct state){0};
		if (row->insn.flow != X86_FLOW_NEXT)
			follow_branch(walk, &state, row, is_final);
		step(walk, &state, row);
		is_reached = runs_on(row);
	}
}

// Most methods have no call that could be one through a delegate.
static bool may_call_delegate(const struct listing *listing, int32_t entry)
{
	bool loads_entry = false;
	vec_each (row, &listing->rows) {
		const struct x86_insn *insn = &row->insn;
		if (insn->mnemonic == ZYDIS_MNEMONIC_MOV)
			loads_entry |= insn->operands[1].value == entry;
		else if ((insn->flow == X86_FLOW_CALL || insn->flow == X86_FLOW_JUMP) &&
			 !row->refers_to &&
			 (insn->operands[0].kind == X86_REGISTER
				  ? loads_entry
				  : idiom_is_field(&insn->operands[0], entry)))
			return true;
	}
	return false;
}

void listing_follow_delegates(struct listing *listing, struct program *program)
{
	const struct runtime_idioms *idioms = listing_idioms(listing);
	if (!idioms || !idioms->delegate_entry ||
	    !may_call_delegate(listing, idioms->delegate_entry))
		return;
	// A static constructor may set its fields more than once.
	const char *name = program_method_name(program, listing->method);
	if (name && strstr(name, "..cctor("))
		return;
	struct walk walk = {
		.listing = listing, .program = program, .entry = idioms->delegate_entry};
	walk.joins = arena_alloc(&walk.arena, listing->rows.len, sizeof(struct state *));
	batch_frame(&walk);
	join_entries(&walk);
	for (unsigned pass = 0; walk.changed && pass < PASSES_MAX; pass++)
		walk_rows(&walk, false);
	if (!walk.changed && !walk.is_lost)
		walk_rows(&walk, true);
	arena_deinit(&walk.arena);
}
