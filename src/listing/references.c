#include "listing/references.h"

#include "listing/constants.h"
#include "listing/diffable.h"

// JITs call far code through a register that they have just loaded, so registers are followed
// from one label or call to the next.
struct register_value {
	enum { HOLDS_UNKNOWN, HOLDS_CONSTANT, HOLDS_SLOT_CONTENT } holds;
	uint64_t number; // the constant, or the slot's address
};

struct naming {
	struct listing *listing;
	struct program *program;
	struct register_value registers[X86_GPR_COUNT];
};

struct reference listing_ask(struct listing *listing, struct program *program,
			     enum reference_use use, uint64_t value)
{
	if (value < LOWEST_ADDRESS && use != USE_CALL)
		return (struct reference){0};
	struct reference found = program_reference(program, use, value);
	if (listing->on_reference)
		listing->on_reference(listing->on_reference_arg, use, value, found);
	return found;
}

static struct reference ask(struct naming *naming, enum reference_use use, uint64_t value)
{
	return listing_ask(naming->listing, naming->program, use, value);
}

static struct register_value value_of(const struct naming *naming, ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_NO_GPR || x86_register_size(reg) != 8 ? (struct register_value){0}
								: naming->registers[gpr];
}

static bool address_of(const struct naming *naming, const struct x86_insn *insn,
		       const struct x86_operand *memory, uint64_t *ret)
{
	if (x86_memory_address(insn, ret))
		return true;
	struct register_value base = value_of(naming, memory->base);
	*ret = base.number + (uint64_t)memory->value;
	return base.holds == HOLDS_CONSTANT && !memory->index && !memory->segment;
}

static struct reference name_branch(struct naming *naming, const struct x86_insn *insn)
{
	const struct x86_operand *operand = &insn->operands[0];
	uint64_t address;
	if (x86_branch_target(insn, &address))
		return ask(naming, USE_CALL, address);
	if (operand->kind == X86_MEMORY && address_of(naming, insn, operand, &address))
		return ask(naming, USE_CALL_SLOT, address);
	struct register_value target = value_of(naming, operand->reg);
	if (operand->kind != X86_REGISTER || target.holds == HOLDS_UNKNOWN)
		return (struct reference){0};
	return ask(naming, target.holds == HOLDS_CONSTANT ? USE_CALL : USE_CALL_SLOT,
		   target.number);
}

// The number in a mask or a shift is no address, even where it happens to be mapped.
static bool may_take_address(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_CMP ||
	       mnemonic == ZYDIS_MNEMONIC_PUSH;
}

static const char *name_operand(struct naming *naming, const struct x86_insn *insn,
				const struct x86_operand *operand)
{
	uint64_t address;
	if (operand->kind == X86_IMMEDIATE && may_take_address(insn->mnemonic))
		return ask(naming, USE_VALUE, (uint64_t)operand->value).name;
	if (operand->kind != X86_MEMORY || insn->mnemonic == ZYDIS_MNEMONIC_NOP ||
	    !address_of(naming, insn, operand, &address))
		return NULL;
	return ask(naming, insn->mnemonic == ZYDIS_MNEMONIC_LEA ? USE_VALUE : USE_MEMORY, address)
		.name;
}

static struct register_value value_written(const struct naming *naming, const struct x86_insn *insn)
{
	const struct x86_operand *source = &insn->operands[1];
	bool is_lea = insn->mnemonic == ZYDIS_MNEMONIC_LEA;
	uint16_t size = insn->operands[0].size;
	uint64_t address;
	if (!is_lea && insn->mnemonic != ZYDIS_MNEMONIC_MOV)
		return (struct register_value){0};
	if (source->kind == X86_IMMEDIATE && size >= 4)
		return (struct register_value){HOLDS_CONSTANT, x86_truncate(source->value, size)};
	if (source->kind == X86_REGISTER)
		return value_of(naming, source->reg);
	if (source->kind == X86_MEMORY && size == 8 && address_of(naming, insn, source, &address))
		return (struct register_value){is_lea ? HOLDS_CONSTANT : HOLDS_SLOT_CONTENT,
					       address};
	return (struct register_value){0};
}

static void forget_registers(struct naming *naming)
{
	memset(naming->registers, 0, sizeof(naming->registers));
}

static void follow_registers(struct naming *naming, const struct x86_insn *insn)
{
	if (insn->flow != X86_FLOW_NEXT && insn->flow != X86_FLOW_CONDITIONAL) {
		forget_registers(naming);
		return;
	}
	struct register_value written = value_written(naming, insn);
	for (unsigned rest = (unsigned)insn->writes; rest; rest &= rest - 1)
		naming->registers[__builtin_ctz(rest)] = (struct register_value){0};
	if (written.holds == HOLDS_UNKNOWN || insn->operands[0].kind != X86_REGISTER)
		return;
	enum x86_gpr destination = x86_gpr_of(insn->operands[0].reg);
	if (destination != X86_NO_GPR)
		naming->registers[destination] = written;
}

static void find_constant(struct naming *naming, struct listing_row *row, uint8_t index,
			  const char *name)
{
	const struct x86_operand *operand = &row->insn.operands[index];
	struct operand_site site = {naming->listing, naming->program, row, index, name};
	uint64_t address;
	if (operand->kind != X86_MEMORY || !address_of(naming, &row->insn, operand, &address))
		row->constant = constant_of_number(&site, (uint64_t)operand->value);
	else if (row->insn.mnemonic != ZYDIS_MNEMONIC_LEA)
		row->constant = constant_in_memory(&site, address);
	else if (!operand->text)
		row->constant = constant_of_number(&site, address);
}

static void name_row(struct naming *naming, struct listing_row *row)
{
	struct x86_insn *insn = &row->insn;
	bool is_branch = insn->flow == X86_FLOW_CALL || insn->flow == X86_FLOW_JUMP ||
			 insn->flow == X86_FLOW_CONDITIONAL;
	for (uint8_t i = 0; i < insn->operand_count; i++) {
		struct x86_operand *operand = &insn->operands[i];
		struct reference found = {0};
		// A label says all, unless it is that of a slot to branch through.
		bool is_label = operand->text;
		if (is_branch && (!is_label || operand->kind == X86_MEMORY))
			found = name_branch(naming, insn);
		else if (!is_label)
			found.name = name_operand(naming, insn, operand);
		if (found.name)
			row->refers_to = found.name;
		if (is_branch)
			row->callee = found.method;
		else if (operand->kind != X86_REGISTER && !row->constant)
			find_constant(naming, row, i, found.name);
		if (naming->listing->options.diffable && !is_label)
			operand_hide_address(naming->listing, row, i, found.name);
	}
	if (row->constant && row->constant->text)
		row->refers_to = row->constant->text;
}

void listing_name_references(struct listing *listing, struct program *program)
{
	struct naming naming = {.listing = listing, .program = program};
	vec_each (row, &listing->rows) {
		if (row->label || row->region)
			forget_registers(&naming);
		name_row(&naming, row);
		follow_registers(&naming, &row->insn);
	}
}
