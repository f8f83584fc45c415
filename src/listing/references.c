// Finds out what each row of a listing calls or loads.
#include "arch/storage.h"
#include "base/text.h"
#include "listing/constants.h"
#include "listing/passes.h"

// JITs call far code through a register that they have just loaded, so registers are followed
// from one label or call to the next.
struct register_value {
	enum { HOLDS_UNKNOWN, HOLDS_CONSTANT, HOLDS_SLOT_CONTENT } holds;
	uint64_t number; // the constant, or the slot's address
};

struct naming {
	struct listing *listing;
	struct program *program;
	unsigned word_size;
	gpr_set known; // the others of `registers` are stale
	struct register_value *registers;
	uint64_t slot; // that the present row uses, or 0
};

static bool is_freeable(struct listing *listing, struct program *program, uint64_t address)
{
	return listing_ask_constant(listing, program,
				    (struct constant_query){ASK_FREEABLE, 0, address})
		.kind;
}

// What freed code referred to may have been freed too, and its address given to something else.
static bool may_be_successor(struct listing *listing, struct program *program, uint64_t value,
			     struct reference found)
{
	const struct method *callee = found.method ? &found.method->code : NULL;
	uint64_t died_ns = listing->method->code.died_ns;
	if (callee && callee->born_ns && died_ns)
		return callee->born_ns > died_ns;
	return (callee && (callee->dynamic || is_freeable(listing, program, callee->address))) ||
	       is_freeable(listing, program, value);
}

struct reference listing_ask(struct listing *listing, struct program *program,
			     enum reference_use use, uint64_t value)
{
	if (value < LOWEST_ADDRESS && use != USE_CALL)
		return (struct reference){0};
	struct reference found = program_reference(program, use, value);
	if (listing->method->code.freed && (found.name || found.method) &&
	    may_be_successor(listing, program, value, found))
		return (struct reference){0};
	if (found.method && found.method->original)
		found.method = found.method->original;
	if (listing->on_reference)
		listing->on_reference(listing->on_reference_arg, use, value, found);
	return found;
}

static struct reference ask(struct naming *naming, enum reference_use use, uint64_t value)
{
	return listing_ask(naming->listing, naming->program, use, value);
}

static struct register_value value_of(const struct naming *naming, unsigned reg)
{
	int gpr = naming->known ? naming->listing->isa->whole_gpr_of(reg) : NO_GPR;
	return gpr_set_has(naming->known, gpr) ? naming->registers[gpr]
					       : (struct register_value){0};
}

static bool address_of(const struct naming *naming, const struct insn *insn,
		       const struct insn_operand *memory, uint64_t *ret)
{
	*ret = naming->slot;
	if (naming->slot || insn_memory_address(insn, ret))
		return true;
	struct register_value base = value_of(naming, memory->base);
	*ret = insn_truncate((int64_t)(base.number + (uint64_t)memory->value), naming->word_size);
	return base.holds == HOLDS_CONSTANT && !memory->index && !memory->segment;
}

static struct reference name_branch(struct naming *naming, const struct insn *insn,
				    const struct insn_operand *operand)
{
	uint64_t address;
	if (insn_branch_target(insn, &address))
		return ask(naming, USE_CALL, address);
	if (operand->kind == INSN_MEMORY && address_of(naming, insn, operand, &address))
		return ask(naming, USE_CALL_SLOT, address);
	struct register_value target = value_of(naming, operand->reg);
	if (operand->kind != INSN_REGISTER || target.holds == HOLDS_UNKNOWN)
		return (struct reference){0};
	return ask(naming, target.holds == HOLDS_CONSTANT ? USE_CALL : USE_CALL_SLOT,
		   target.number);
}

static const char *name_operand(struct naming *naming, const struct insn *insn,
				const struct insn_operand *operand)
{
	uint64_t address;
	if (operand->kind == INSN_IMMEDIATE && operation_may_take_address(insn->operation))
		return ask(naming, USE_VALUE, (uint64_t)operand->value).name;
	if (operand->kind != INSN_MEMORY || insn->operation == OPERATION_NOP ||
	    !address_of(naming, insn, operand, &address))
		return NULL;
	return ask(naming, insn->operation == OPERATION_TAKE_ADDRESS ? USE_VALUE : USE_MEMORY,
		   address)
		.name;
}

static struct register_value value_written(const struct naming *naming, const struct insn *insn)
{
	const struct insn_operand *source = &insn->operands[1];
	bool takes_address = insn->operation == OPERATION_TAKE_ADDRESS;
	uint16_t size = insn->operands[0].size;
	uint64_t address;
	if (!takes_address && insn->operation != OPERATION_MOVE)
		return (struct register_value){0};
	if (source->kind == INSN_IMMEDIATE && size >= 4)
		return (struct register_value){HOLDS_CONSTANT, insn_truncate(source->value, size)};
	if (source->kind == INSN_REGISTER)
		return value_of(naming, source->reg);
	if (source->kind == INSN_MEMORY && size == naming->word_size &&
	    address_of(naming, insn, source, &address))
		return (struct register_value){takes_address ? HOLDS_CONSTANT : HOLDS_SLOT_CONTENT,
					       address};
	return (struct register_value){0};
}

static void follow_registers(struct naming *naming, const struct insn *insn)
{
	if (!insn_falls_through(insn)) {
		naming->known = 0;
		return;
	}
	struct register_value written = value_written(naming, insn);
	naming->known &= ~insn->writes;
	if (written.holds == HOLDS_UNKNOWN || insn->operands[0].kind != INSN_REGISTER)
		return;
	int destination = naming->listing->isa->gpr_of(insn->operands[0].reg);
	if (destination == NO_GPR)
		return;
	naming->registers[destination] = written;
	naming->known |= (gpr_set)1 << destination;
}

static void find_constant(struct naming *naming, struct listing_row *row, uint8_t index,
			  const char *name)
{
	const struct insn_operand *operand = &row->insn.operands[index];
	struct operand_site site = {naming->listing, naming->program, row, index, name};
	uint64_t address;
	if (operand->kind != INSN_MEMORY || !address_of(naming, &row->insn, operand, &address))
		row->constant = constant_of_number(&site, (uint64_t)operand->value);
	else if (row->insn.operation != OPERATION_TAKE_ADDRESS)
		row->constant = constant_in_memory(&site, address);
	else if (!operand->text)
		row->constant = constant_of_number(&site, address);
}

// A marked call may lead to a stub that only finds the method, or into a stub of the caller's own.
static struct program_method *marked_callee(struct naming *naming, struct insn *insn,
					    struct insn_operand *operand, const char *marked)
{
	struct reference found =
		operand->text ? (struct reference){0} : name_branch(naming, insn, operand);
	return found.name && text_starts_with(found.name, marked) ? found.method : NULL;
}

// Where immediates are narrow, a floating-point constant is built in a general register first.
static void name_built_float(struct listing *listing, struct listing_row *row)
{
	const struct insn_operand *to = &row->insn.operands[0], *from = to + 1;
	if (!listing->isa->fuse || row == listing->rows.items || row->label || row->refers_to)
		return;
	const struct insn *maker = &row[-1].insn;
	struct lanes lanes;
	if (maker->operation != OPERATION_MOVE || maker->operands[1].kind != INSN_IMMEDIATE ||
	    from->kind != INSN_REGISTER || from->reg != maker->operands[0].reg ||
	    row_has_withheld(row - 1) ||
	    listing->arch->storage->bytes_copied(&row->insn) != to->size ||
	    !listing->isa->lanes_of(&row->insn, to->size, &lanes) || !lanes.are_floats ||
	    !constant_is_normal_float((uint64_t)maker->operands[1].value, to->size))
		return;
	strbuf_truncate(&listing->scratch, 0);
	constant_format_float((uint64_t)maker->operands[1].value, to->size, &listing->scratch);
	row->refers_to = arena_strdup(&listing->texts, listing->scratch.data);
}

static void name_row(struct naming *naming, struct listing_row *row)
{
	struct insn *insn = &row->insn;
	bool is_branch = insn_calls_or_jumps(insn) || insn->flow == FLOW_CONDITIONAL;
	const char *marked = row->refers_to; // by the runtime
	// A branch may test operands of its own, before the last one says where it goes.
	for (uint8_t i = is_branch ? (uint8_t)MAX(insn->operand_count - 1, 0) : 0;
	     i < insn->operand_count; i++) {
		struct insn_operand *operand = &insn->operands[i];
		if (row->note && operand_is_overwritten(row, i)) {
			operand->text = "?";
			continue;
		}
		struct reference found = {0};
		// An operand with a label needs no name, unless a branch goes through the slot
		// there.
		bool is_label = operand->text;
		bool is_marked = marked && (is_branch || operand->kind == INSN_IMMEDIATE);
		if (is_marked)
			found = (struct reference){
				marked,
				is_branch ? marked_callee(naming, insn, operand, marked) : NULL};
		else if (row->address && operand->kind == INSN_MEMORY)
			found = ask(naming, is_branch ? USE_CALL_SLOT : USE_MEMORY, row->address);
		else if (row->address && is_branch)
			found = ask(naming, USE_CALL, row->address);
		else if (is_branch && (!is_label || operand->kind == INSN_MEMORY))
			found = name_branch(naming, insn, operand);
		else if (!is_label)
			found.name = name_operand(naming, insn, operand);
		if (found.name)
			row->refers_to = found.name;
		if (is_branch)
			row->callee = found.method;
		else if (operand->kind != INSN_REGISTER && !row->constant && !marked)
			find_constant(naming, row, i, found.name);
		if (naming->listing->options.diffable && !is_label)
			operand_hide_address(naming->listing, row, i, found.name);
	}
	if (row->constant && row->constant->text)
		row->refers_to = row->constant->text;
	name_built_float(naming->listing, row);
}

void listing_name_references(struct listing *listing, struct program *program)
{
	struct register_value registers[GPR_COUNT_MAX];
	struct naming naming = {listing, program, listing->arch->word_size, 0, registers, 0};
	vec_each (row, &listing->rows) {
		if (row->label || row->region)
			naming.known = 0;
		naming.slot = row->uses_slot ? row->address : 0;
		name_row(&naming, row);
		follow_registers(&naming, &row->insn);
	}
}
