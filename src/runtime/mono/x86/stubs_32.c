// The code of Mono's trampolines on 32-bit x86 (mini/tramp-x86.c).
#include "arch/x86/insn.h"
#include "runtime/mono/aot/image.h"
#include "runtime/mono/stubs.h"
#include "runtime/mono/x86/cpu.h"
#include "target/code.h"

enum { SPECIFIC_SIZE_MAX = 10, OPCODE_PUSH = 0x68, OPCODE_PUSH_BYTE = 0x6a };

// Most trampolines are one instruction, and then a direct jump.
static bool read_pair(struct mono *mono, uint64_t address, struct insn run[2], uint64_t *next)
{
	return target_decode_run(mono->target, address, run, 2) == 2 && run[1].flow == FLOW_JUMP &&
	       insn_branch_target(&run[1], next);
}

static bool read_specific(struct mono *mono, uint64_t address, uint64_t *callee, uint64_t *argument)
{
	struct insn run[2];
	uint8_t opcode = mono_u8(mono, address, 0);
	if ((opcode != OPCODE_PUSH && opcode != OPCODE_PUSH_BYTE) ||
	    !read_pair(mono, address, run, callee))
		return false;
	*argument = (uint32_t)run[0].operands[0].value;
	return true;
}

static bool is_only_specific(struct mono *mono, const struct mono_entry *entry)
{
	return entry->size <= SPECIFIC_SIZE_MAX &&
	       read_specific(mono, entry->start, &(uint64_t){0}, &(uint64_t){0});
}

static bool read_forwarder(struct mono *mono, uint64_t address, struct mono_forwarder *ret)
{
	struct insn run[2];
	const struct insn_operand *to = &run[0].operands[0], *from = to + 1;
	if (!read_pair(mono, address, run, &ret->next) || from->kind != INSN_IMMEDIATE)
		return false;
	bool unboxes = run[0].operation == OPERATION_ADD && to->base == ZYDIS_REGISTER_ESP &&
		       from->value == mono->at.object_header_size;
	ret->name = unboxes ? "unbox" : "static_rgctx";
	return unboxes || (run[0].operation == OPERATION_MOVE && to->reg == ZYDIS_REGISTER_EDX);
}

// Its entries compare the method that the caller passes in edx.
static bool is_imt_dispatch(struct mono *mono, uint64_t address)
{
	struct insn insn;
	return target_decode_run(mono->target, address, &insn, 1) &&
	       insn.operation == OPERATION_COMPARE && insn.operands[0].reg == ZYDIS_REGISTER_EDX;
}

// Precompiled code keeps the address of its GOT in ebx.
static bool read_plt_slot(struct mono *mono, uint64_t entry, uint64_t *ret)
{
	const struct mono_aot *aot = mono_aot_at(mono, entry);
	struct insn jump;
	if (!aot || !target_decode_run(mono->target, entry, &jump, 1) ||
	    jump.operands[0].base != ZYDIS_REGISTER_EBX)
		return false;
	*ret = aot->got + (uint64_t)jump.operands[0].value;
	return true;
}

const struct mono_stub_code mono_x86_32_stubs = {
	.read_specific = read_specific,
	.is_only_specific = is_only_specific,
	.read_forwarder = read_forwarder,
	.is_imt_dispatch = is_imt_dispatch,
	.read_plt_slot = read_plt_slot,
	.plt_entry_size = 10,
	.plt_details = 6, // after jmp [ebx+slot]
};
