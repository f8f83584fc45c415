// The code of Mono's trampolines on x86-64 (mini/tramp-amd64.c).
#include "runtime/mono/stubs.h"

#include "arch/x86/insn.h"
#include "runtime/mono/x86/cpu.h"

enum { CALL_OPCODE = 0xe8, CALL_SIZE = 5, FORWARDER_LENGTH_MAX = 3 };

static bool instruction_at(struct target *target, uint64_t address, struct x86_insn *ret)
{
	uint8_t code[INSN_LENGTH_MAX];
	size_t len = target_read_some(target, address, code, sizeof(code));
	return len && x86_decode(code, len, address, ret);
}

// It is a call, then a byte with the size of the argument, then the argument.
static bool read_specific(struct mono *mono, uint64_t address, uint64_t *callee, uint64_t *argument)
{
	struct x86_insn call;
	if (!instruction_at(mono->target, address, &call) || call.flow != FLOW_CALL ||
	    !insn_branch_target(&call.common, callee))
		return false;
	uint8_t size = mono_u8(mono, address, call.length);
	*argument = 0;
	return (size == 4 || size == 8) &&
	       target_read(mono->target, address + call.length + 1, argument, size);
}

static bool is_only_specific(struct mono *mono, const struct mono_entry *entry)
{
	uint32_t argument_size = entry->size - CALL_SIZE - 1;
	return (argument_size == 4 || argument_size == 8) &&
	       mono_u8(mono, entry->start, 0) == CALL_OPCODE &&
	       mono_u8(mono, entry->start, CALL_SIZE) == argument_size;
}

static bool read_forwarder(struct mono *mono, uint64_t address, struct mono_forwarder *ret)
{
	*ret = (struct mono_forwarder){.name = "far_jump"};
	struct x86_insn insn;
	const struct insn_operand *to = &insn.operands[0], *from = &insn.operands[1];
	enum x86_gpr loaded = X86_NO_GPR;
	for (unsigned i = 0;
	     i < FORWARDER_LENGTH_MAX && instruction_at(mono->target, address, &insn); i++) {
		enum x86_gpr gpr = x86_gpr_of(to->reg);
		if (insn.flow == FLOW_JUMP && to->kind == INSN_REGISTER)
			return gpr == loaded;
		if (insn.flow == FLOW_JUMP && to->kind == INSN_MEMORY)
			return to->base == ZYDIS_REGISTER_RIP && to->value == 0 &&
			       target_read(mono->target, address + insn.length, &ret->next, 8);
		if (insn.flow == FLOW_JUMP)
			return i > 0 && insn_branch_target(&insn.common, &ret->next);
		if (from->kind != INSN_IMMEDIATE || gpr == X86_NO_GPR)
			return false;
		if (insn.mnemonic == ZYDIS_MNEMONIC_ADD &&
		    from->value == mono->at.object_header_size) {
			ret->name = "unbox";
		} else if (insn.mnemonic != ZYDIS_MNEMONIC_MOV) {
			return false;
		} else if (gpr == X86_R10) {
			ret->name = "static_rgctx";
		} else {
			loaded = gpr;
			ret->next = (uint64_t)from->value;
		}
		address += insn.length;
	}
	return false;
}

// Its entries compare the method that the caller passes in r10.
static bool is_imt_dispatch(struct mono *mono, uint64_t address)
{
	struct x86_insn insn;
	for (unsigned i = 0; i < 2 && instruction_at(mono->target, address, &insn); i++) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_CMP && (insn.reads >> X86_R10 & 1))
			return true;
		address += insn.length;
	}
	return false;
}

static bool read_plt_slot(struct mono *mono, uint64_t entry, uint64_t *ret)
{
	struct x86_insn jump;
	return instruction_at(mono->target, entry, &jump) && insn_memory_address(&jump.common, ret);
}

const struct mono_stub_code mono_x86_stubs = {
	.read_specific = read_specific,
	.is_only_specific = is_only_specific,
	.read_forwarder = read_forwarder,
	.is_imt_dispatch = is_imt_dispatch,
	.read_plt_slot = read_plt_slot,
	.plt_entry_size = 10,
	.plt_details = 6, // after jmp [rip+slot]
};
