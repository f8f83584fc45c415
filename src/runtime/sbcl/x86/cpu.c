// Walks SBCL's code for x86-64, and finds where its frames are.
#include "runtime/sbcl/x86/cpu.h"

#include "arch/x86/isa.h"
#include "arch/x86/shorthand.h"

enum {
	BREAKPOINT = 0xcc,
	TRAP_OPERANDS_MAX = 8,
	// The table of C's functions has either a jump and an address in each entry, or groups of
	// addresses and then jumps.
	FOREIGN_ENTRY_SIZE = 16,
	FOREIGN_GROUP = 16,
	JUMP_THROUGH_RIP = 0x25ff,
	JUMP_SIZE = 6,
};

static int64_t number_of(struct sbcl *sbcl, const char *name)
{
	uint64_t value = sbcl_find_value(sbcl, "SB-VM", name);
	return value && is_fixnum(value) ? fixnum_value(value) : -1;
}

uint64_t sbcl_internal_error(struct sbcl *sbcl, uint32_t index)
{
	return sbcl_item(sbcl, sbcl_find_value(sbcl, "SB-C", "+BACKEND-INTERNAL-ERRORS+"), index);
}

static const char *plain_trap(struct sbcl *sbcl, unsigned code)
{
	static const char *const traps[][2] = {
		{"HALT-TRAP", "halts"},
		{"PENDING-INTERRUPT-TRAP", "handles a pending interrupt"},
		{"INVALID-ARG-COUNT-TRAP", "error: wrong number of arguments"},
		{"SINGLE-STEP-AROUND-TRAP", "for the stepper"},
		{"SINGLE-STEP-BEFORE-TRAP", "for the stepper"},
	};
	for (size_t i = 0; i < ARRAY_LEN(traps); i++)
		if (number_of(sbcl, traps[i][0]) == code)
			return traps[i][1];
	return "trap";
}

static struct lisp_trap read_trap(struct sbcl *sbcl, const struct component *component,
				  uint32_t offset)
{
	struct reader r = reader_of(component->bytes, component->text_end);
	reader_seek(&r, offset + 1);
	unsigned code = reader_u8(&r);
	int64_t first_error = number_of(sbcl, "ERROR-TRAP");
	struct lisp_trap trap = {0};
	if (first_error > 0 && code >= first_error)
		trap.error = code - (uint32_t)first_error;
	else if (code == number_of(sbcl, "CERROR-TRAP"))
		trap.error = reader_u8(&r);
	else
		trap.what = plain_trap(sbcl, code);
	if (code == first_error - 1) // of a read of what is not initialised, with a register
		reader_u8(&r);
	trap.operands_at = (uint32_t)r.pos;
	uint64_t entry = trap.what ? 0 : sbcl_internal_error(sbcl, trap.error);
	uint64_t count = sbcl_cdr(sbcl, sbcl_cdr(sbcl, entry));
	// An error about a type has no count, and the object as its one operand.
	trap.operand_count = trap.what		? 0
			     : is_fixnum(count) ? (unsigned)MIN(count / 2, TRAP_OPERANDS_MAX)
						: 1;
	for (unsigned i = 0; i < trap.operand_count; i++)
		reader_uleb(&r);
	trap.end = r.failed ? component->text_end : (uint32_t)r.pos;
	return trap;
}

struct code_walk sbcl_walk_code(struct sbcl *sbcl, const struct component *component,
				uint64_t address)
{
	return (struct code_walk){.sbcl = sbcl,
				  .component = component,
				  .address = address,
				  .next = component->functions->start,
				  .function = component->functions};
}

bool sbcl_walk_on(struct code_walk *walk)
{
	const struct component *component = walk->component;
	const struct lisp_function *end = component->functions + component->function_count;
	const struct isa *isa = walk->sbcl->cpu->arch->isa;
	walk->offset = walk->next;
	walk->is_start = false;
	for (; walk->function < end && walk->offset >= walk->function->padding; walk->function++) {
		walk->offset = walk->function->start;
		walk->is_start = true;
	}
	if (walk->offset >= component->text_end) {
		if (walk->cache)
			isa->free_cache(walk->cache);
		return false;
	}
	const uint8_t *code = component->bytes + walk->offset;
	isa->decode(&walk->cache, code, component->text_end - walk->offset,
		    walk->address + walk->offset, &walk->insn);
	walk->is_trap = code[0] == BREAKPOINT && walk->offset + 1 < component->text_end;
	if (walk->is_trap)
		walk->trap = read_trap(walk->sbcl, component, walk->offset);
	walk->next = walk->is_trap ? walk->trap.end : walk->offset + walk->insn.length;
	return true;
}

// A function starts by moving its return address into the frame that its caller has made.
static bool saves_return_address(const struct insn *insn)
{
	return insn->mnemonic == M(POP) && insn->operands[0].kind == INSN_MEMORY &&
	       insn->operands[0].base == ZYDIS_REGISTER_RBP;
}

// A tail call puts it back on the stack, and leaves the frame as it is.
static enum frame_phase phase_after(const struct code_walk *walk, enum frame_phase phase,
				    bool follows_push)
{
	const struct insn *insn = &walk->insn;
	enum frame_phase usual = walk->component->is_routines ? PHASE_UNKNOWN : PHASE_BODY;
	if (insn->mnemonic == M(LEAVE) ||
	    (insn->mnemonic == M(POP) && insn->operands[0].reg == ZYDIS_REGISTER_RBP))
		return walk->component->is_routines ? PHASE_UNKNOWN : PHASE_RETURNED;
	if (gpr_set_has(insn->writes, X86_RBP))
		return insn->operands[1].kind == INSN_MEMORY &&
				       insn->operation != OPERATION_TAKE_ADDRESS
			       ? PHASE_UNKNOWN
		       : follows_push && walk->component->is_routines ? PHASE_BODY
								      : PHASE_CALLING;
	if (phase == PHASE_ENTRY || (phase == PHASE_CALLING && insn->flow == FLOW_CALL))
		return PHASE_BODY;
	return insn->flow == FLOW_RETURN || insn->flow == FLOW_JUMP ? usual : phase;
}

static void find_phases(struct sbcl *sbcl, struct component *component)
{
	VEC(struct phase_change) changes = {0};
	enum frame_phase phase = PHASE_BODY;
	bool follows_push = false;
	for (struct code_walk walk = sbcl_walk_code(sbcl, component, component->address);
	     sbcl_walk_on(&walk);) {
		if (walk.is_start)
			phase = component->is_routines ? PHASE_UNKNOWN : PHASE_BODY;
		if (saves_return_address(&walk.insn))
			phase = PHASE_ENTRY;
		else if (walk.insn.flow == FLOW_RETURN)
			phase = PHASE_RETURNED;
		if (!changes.len || vec_last(&changes)->phase != phase)
			vec_push(&changes, (struct phase_change){walk.offset, phase});
		phase = phase_after(&walk, phase, follows_push);
		follows_push = walk.insn.mnemonic == M(PUSH) &&
			       walk.insn.operands[0].reg == ZYDIS_REGISTER_RBP;
	}
	component->phases = arena_memdup(&sbcl->arena, changes.len ? changes.items : (void *)"",
					 changes.len * sizeof(*changes.items));
	component->phase_count = changes.len;
	vec_deinit(&changes);
}

// The word through which the jump at `address` goes, or 0 if there is no such jump.
static uint64_t slot_of_jump(struct sbcl *sbcl, uint64_t address)
{
	int32_t distance = (int32_t)target_u32(sbcl->target, address + sizeof(uint16_t));
	return target_u16(sbcl->target, address) == JUMP_THROUGH_RIP
		       ? address + JUMP_SIZE + (uint64_t)(int64_t)distance
		       : 0;
}

// The first jump shows which layout it is. The entry of a variable has none.
static uint64_t foreign_index(struct sbcl *sbcl, uint64_t table, uint64_t address)
{
	uint64_t offset = address - table;
	for (uint64_t jump = table; jump < table + TARGET_PAGE_SIZE; jump += LISP_WORD) {
		uint64_t slot = slot_of_jump(sbcl, jump);
		if (slot == jump + LISP_WORD)
			return offset / FOREIGN_ENTRY_SIZE;
		if (slot == jump - (uint64_t)FOREIGN_GROUP * LISP_WORD)
			return offset / FOREIGN_ENTRY_SIZE / FOREIGN_GROUP * FOREIGN_GROUP +
			       offset / LISP_WORD % FOREIGN_GROUP;
	}
	return UINT32_MAX;
}

static uint64_t foreign_function(struct sbcl *sbcl, uint64_t address)
{
	uint64_t slot = slot_of_jump(sbcl, address);
	return slot ? target_u64(sbcl->target, slot) : 0;
}

const struct sbcl_cpu sbcl_x86_64 = {
	.arch = &arch_x86_64,
	.idioms = &sbcl_x86_idioms,
	.fdefn_jump = 2,
	.mark = sbcl_x86_mark,
	.find_phases = find_phases,
	.foreign_index = foreign_index,
	.foreign_function = foreign_function,
};
