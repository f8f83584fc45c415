// The code of Mono's trampolines on AArch64 (mini/tramp-arm64.c).
#include "runtime/mono/stubs.h"

#include "runtime/mono/aarch64/cpu.h"
#include "target/code.h"

enum { STUB_LENGTH_MAX = 10 };

// A stub that only fills registers, and then jumps through x16.
struct jumper {
	struct insn run[STUB_LENGTH_MAX];
	size_t count;
	gpr_set writes; // but for x16
	uint64_t next;
};

static bool read_jumper(struct mono *mono, uint64_t address, struct jumper *ret)
{
	ret->count = address % A64_LENGTH
			     ? 0
			     : target_decode_run(mono->target, address, ret->run, STUB_LENGTH_MAX);
	if (!ret->count || !a64_is(&ret->run[ret->count - 1], "br") ||
	    ret->run[ret->count - 1].operands[0].reg != A64_X + A64_IP0)
		return false;
	ret->writes = 0;
	for (size_t i = 0; i < ret->count; i++)
		ret->writes |= ret->run[i].writes & ~((gpr_set)1 << A64_IP0);
	return target_value_in_run(mono->target, ret->run, ret->count, A64_IP0, &ret->next);
}

// It has its argument in x17.
static bool read_specific(struct mono *mono, uint64_t address, uint64_t *callee, uint64_t *argument)
{
	struct jumper stub;
	if (!read_jumper(mono, address, &stub) || stub.writes != (gpr_set)1 << A64_IP1)
		return false;
	*callee = stub.next;
	return target_value_in_run(mono->target, stub.run, stub.count, A64_IP1, argument);
}

static bool is_only_specific(struct mono *mono, const struct mono_entry *entry)
{
	struct jumper stub;
	return entry->size <= STUB_LENGTH_MAX * A64_LENGTH &&
	       read_jumper(mono, entry->start, &stub) && stub.writes == (gpr_set)1 << A64_IP1 &&
	       stub.count * A64_LENGTH == entry->size;
}

static bool read_forwarder(struct mono *mono, uint64_t address, struct mono_forwarder *ret)
{
	struct jumper stub;
	if (!read_jumper(mono, address, &stub))
		return false;
	const struct insn *last = &stub.run[stub.count - 2];
	bool unboxes = stub.writes == 1 && last->operation == OPERATION_ADD &&
		       last->operands[2].value == mono->at.object_header_size;
	*ret = (struct mono_forwarder){unboxes	     ? "unbox"
				       : stub.writes ? "static_rgctx"
						     : "far_jump",
				       stub.next};
	return unboxes || !(stub.writes & ~((gpr_set)1 << CONTEXT_REGISTER));
}

// Its entries compare the method that the caller passes in x15.
static bool is_imt_dispatch(struct mono *mono, uint64_t address)
{
	struct insn run[STUB_LENGTH_MAX];
	for (size_t i = target_decode_run(mono->target, address, run, ARRAY_LEN(run)); i--;)
		if (run[i].operation == OPERATION_COMPARE &&
		    gpr_set_has(run[i].reads, CONTEXT_REGISTER))
			return true;
	return false;
}

// adrp and add give the image's GOT, and a load the slot in it.
static bool read_plt_slot(struct mono *mono, uint64_t entry, uint64_t *ret)
{
	struct insn run[3];
	if (target_decode_run(mono->target, entry, run, ARRAY_LEN(run)) != ARRAY_LEN(run) ||
	    !insn_memory_address(&run[1], ret) || !a64_is(&run[2], "ldr"))
		return false;
	*ret += (uint64_t)run[2].operands[1].value;
	return true;
}

const struct mono_stub_code mono_a64_stubs = {
	.read_specific = read_specific,
	.is_only_specific = is_only_specific,
	.read_forwarder = read_forwarder,
	.is_imt_dispatch = is_imt_dispatch,
	.read_plt_slot = read_plt_slot,
	.plt_entry_size = 20,
	.plt_details = 16,
};
