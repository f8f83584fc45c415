// The code of the runtime's stubs on x64: the templates of vm/amd64/thunktemplates.S, the dispatch
// stubs of vm/amd64/virtualcallstubcpu.hpp, and what vm/i386/stublinkerx86.cpp assembles.
#include "runtime/dotnet/stubs.h"

#include "arch/x86/insn.h"
#include "runtime/dotnet/x86/cpu.h"

enum { LINKED_STUB_SIZE_MAX = 192 };

#define IMMEDIATE "................"
#define LOOKUP_CODE "9048b8 " IMMEDIATE " 5048b8 " IMMEDIATE " ffe0"
#define DISPATCH_CODE "48b8 " IMMEDIATE " 4839.. 9048b8 " IMMEDIATE
#define DISPATCH_NEAR_MISS "0f85"
#define RESOLVE_CODE "488b.. 5249ba " IMMEDIATE " 488bd0 48c1e80c"
#define RESOLVE_AFTER_MISS "48b8 " IMMEDIATE " 8300ff 7d.. 4983cb01 5249ba"
// It reads `this`, which is in rdi, or on Windows in rcx.
#define VTABLE_CODE(dn) (target_is_windows((dn)->target) ? "488b01 488b" : "488b07 488b")

// Offsets of operands.
enum {
	LOOKUP_TOKEN = 3,
	DISPATCH_TYPE = 2,
	DISPATCH_TARGET = 16,
	DISPATCH_MISS = 24,
	NEAR_JUMP_SIZE = 6,
	DISPATCH_FAR_MISS = 30,
	RESOLVE_TOKEN = 42,
	RESOLVE_AFTER_MISS_TOKEN = 22,
};

static uint64_t miss_target(struct dotnet *dn, uint64_t stub)
{
	uint64_t jump = stub + DISPATCH_MISS;
	if (!dotnet_code_matches(dn, jump, DISPATCH_NEAR_MISS))
		return dotnet_word(dn, stub + DISPATCH_FAR_MISS);
	int32_t distance =
		(int32_t)target_u32(dn->target, jump + NEAR_JUMP_SIZE - sizeof(distance));
	return jump + NEAR_JUMP_SIZE + (uint64_t)(int64_t)distance;
}

// Of a lookup or resolve stub; 0 if neither is there.
static uint64_t read_token(struct dotnet *dn, uint64_t stub)
{
	unsigned offset = dotnet_code_matches(dn, stub, LOOKUP_CODE)	? LOOKUP_TOKEN
			  : dotnet_code_matches(dn, stub, RESOLVE_CODE) ? RESOLVE_TOKEN
			  : dotnet_code_matches(dn, stub, RESOLVE_AFTER_MISS)
				  ? RESOLVE_AFTER_MISS_TOKEN
				  : 0;
	return offset ? dotnet_word(dn, stub + offset) : 0;
}

static bool read_dispatch(struct dotnet *dn, uint64_t address, struct dispatch_stub *ret)
{
	if (dotnet_code_matches(dn, address, DISPATCH_CODE)) {
		*ret = (struct dispatch_stub){
			.kind = DISPATCH_STUB,
			.token = read_token(dn, miss_target(dn, address)),
			.type = dotnet_word(dn, address + DISPATCH_TYPE),
			.target = dotnet_word(dn, address + DISPATCH_TARGET),
		};
		return true;
	}
	*ret = (struct dispatch_stub){.kind = VTABLE_STUB, .token = read_token(dn, address)};
	if (!ret->token)
		return dotnet_code_matches(dn, address, VTABLE_CODE(dn));
	ret->kind = dotnet_code_matches(dn, address, LOOKUP_CODE) ? LOOKUP_STUB : RESOLVE_STUB;
	return true;
}

// False for an instruction that no linked stub has. A register's constant is 0 if it is not known.
static bool apply(const struct x86_insn *insn, enum x86_gpr first_argument,
		  uint64_t constants[X86_GPR_COUNT], struct linked_stub *stub)
{
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	enum x86_gpr gpr = to->kind == INSN_REGISTER ? x86_gpr_of(to->reg) : X86_NO_GPR;
	bool is_argument = gpr != X86_RAX && gpr != X86_R10 && gpr != X86_R11;
	bool is_constant = insn->mnemonic == ZYDIS_MNEMONIC_MOV && from->kind == INSN_IMMEDIATE;
	if (gpr != X86_NO_GPR)
		constants[gpr] = is_constant ? (uint64_t)from->value : 0;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		stub->unboxes |= gpr == first_argument && from->value == WORD_SIZE;
		return from->kind == INSN_IMMEDIATE;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVSD:
	case ZYDIS_MNEMONIC_MOVAPS:
		stub->uses_delegate |= gpr == X86_R10 && from->base == ZYDIS_REGISTER_R11;
		stub->adds_argument |= is_argument && from->kind != INSN_REGISTER;
		stub->moves_arguments |= is_argument;
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_NOP;
	}
}

static bool read_last_jump(const struct x86_insn *jump, const uint64_t constants[X86_GPR_COUNT],
			   struct linked_stub *stub)
{
	if (stub->uses_delegate)
		return true;
	const struct insn_operand *operand = &jump->operands[0];
	enum x86_gpr gpr = operand->kind == INSN_REGISTER ? x86_gpr_of(operand->reg) : X86_NO_GPR;
	if (gpr != X86_NO_GPR)
		stub->next = constants[gpr];
	else if (stub->moves_arguments)
		insn_branch_target(&jump->common, &stub->next);
	return stub->next;
}

// These have no fixed bytes, so they are told apart by what they do.
static bool read_linked(struct dotnet *dn, uint64_t address, struct linked_stub *ret)
{
	uint8_t code[LINKED_STUB_SIZE_MAX];
	size_t size = target_read_some(dn->target, address, code, sizeof(code));
	uint64_t constants[X86_GPR_COUNT] = {0};
	struct x86_insn insn;
	*ret = (struct linked_stub){0};
	for (size_t at = 0; at < size && x86_decode(code + at, size - at, address + at, &insn);
	     at += insn.length) {
		if (insn.flow == FLOW_JUMP)
			return read_last_jump(&insn, constants, ret);
		if (!apply(&insn, target_is_windows(dn->target) ? X86_RCX : X86_RDI, constants,
			   ret))
			break;
	}
	return false;
}

const struct dotnet_stub_code dotnet_x86_stubs = {
	.fixup_precode = "ff25 fa3f0000 4c8b15 fb3f0000 ff25 fd3f0000",
	.stub_precode = "4c8b15 f93f0000 ff25 fb3f0000",
	.call_counter = "488b05 f93f0000 66ff08 7406 ff25 f63f0000",
	.template_size = 24,
	.fixup_second_jump = 6,
	// It loads r10, or rdi once its delegate has been collected.
	.old_thunk = ".... " IMMEDIATE " 48b8 " IMMEDIATE " 48ffe0",
	.old_thunk_offset = 0x24,
	.old_thunk_size = 23,
	.old_thunk_operand = 2,
	.read_dispatch = read_dispatch,
	.read_linked = read_linked,
};
