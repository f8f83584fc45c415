// The frames and records that .NET leaves on a stack on x86-64 (vm/callingconvention.h,
// vm/frames.h).
#include "arch/x86/frames.h"
#include "native/unwind.h"
#include "runtime/dotnet/frames.h"
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/x86/cpu.h"

enum {
	STUB_PUSHES_MAX = 2,
	// A TransitionBlock has the callee-saved registers, and then the return address. On Linux
	// the argument registers come first.
	BLOCK_ARGUMENTS_SIZE = 48,
	// A FaultingExceptionFrame: the faulting address among its first fields, then a CONTEXT.
	FAULT_FIELDS = 16,
	FAULT_CODE_SEGMENT = 32 + 0x38,
	FAULT_REGISTERS = 32 + 0x78,
	USER_CODE_SEGMENT = 0x33,
};

// A hijacked method returns into OnHijackTripThread (vm/amd64/asmhelpers.S), whose first push makes
// room for the real return address. Its CFI has that address one word higher, as after a call.
static enum step step_hijack_helper(struct dotnet *dn, struct capture *capture,
				    const struct frame_state *frame, struct frame_state *caller)
{
	struct cfi_program helper;
	struct cfi_row row;
	if (!native_cfi_at(dn->base.env->native, frame_lookup_pc(frame), &helper) ||
	    !dotnet_code_matches(dn, helper.start, "50 55 53 41 57 41 56 41 55 41 54") ||
	    !cfi_row_at(&helper, frame_lookup_pc(frame), &row, NULL))
		return STEP_NO_DATA;
	uint64_t slot = frame_sp(frame) + (uint64_t)row.cfa.offset - 2 * WORD_SIZE;
	enum step step = frame_return_through(capture, frame, slot, caller);
	// The collector updates the copies that the helper has pushed, and not the registers.
	caller->registers.valid &= REGISTERS_OF_FRAME;
	// A sample has no anchors, through which the slot could have been mended.
	return step == STEP_DONE && frame_pc(caller) == helper.start ? STEP_BAD_DATA : step;
}

// Stubs make no calls and have no frame. Those that look up a method push a token or a cell first.
static enum step step_stub(struct dotnet *dn, struct capture *capture,
			   const struct frame_state *frame, struct frame_state *caller)
{
	for (uint64_t pushed = 0; pushed <= STUB_PUSHES_MAX; pushed++) {
		uint64_t slot = frame_sp(frame) + pushed * WORD_SIZE, address;
		if (!capture_u64(capture, slot, &address))
			return STEP_NO_MEMORY;
		if (dotnet_is_return_address(dn, address))
			return frame_return_through(capture, frame, slot, caller);
	}
	return STEP_BAD_DATA;
}

static bool read_transition_block(struct dotnet *dn, struct capture *capture, uint64_t block,
				  struct registers *ret)
{
	static const uint8_t on_linux[] = {X86_FRAME_R12, X86_FRAME_R13, X86_FRAME_R14,
					   X86_FRAME_R15, X86_FRAME_RBX, REGISTER_FP,
					   REGISTER_PC};
	static const uint8_t on_windows[] = {X86_FRAME_RDI, X86_FRAME_RSI, X86_FRAME_RBX,
					     REGISTER_FP,   X86_FRAME_R12, X86_FRAME_R13,
					     X86_FRAME_R14, X86_FRAME_R15, REGISTER_PC};
	bool is_windows = target_is_windows(dn->target);
	const uint8_t *saved = is_windows ? on_windows : on_linux;
	size_t count = is_windows ? ARRAY_LEN(on_windows) : ARRAY_LEN(on_linux);
	uint64_t start = block + (is_windows ? 0 : BLOCK_ARGUMENTS_SIZE),
		 values[ARRAY_LEN(on_windows)];
	if (!capture_read(capture, start, values, count * WORD_SIZE))
		return false;
	for (size_t i = 0; i < count; i++)
		registers_set(ret, saved[i], values[i]);
	registers_set(ret, REGISTER_SP, start + count * WORD_SIZE);
	return true;
}

static bool read_fault_frame(struct capture *capture, uint64_t address, struct registers *ret)
{
	uint64_t fields[2], values[ARRAY_LEN(x86_frame_registers)];
	uint16_t segment;
	if (!capture_read(capture, address + FAULT_CODE_SEGMENT, &segment, sizeof(segment)) ||
	    segment != USER_CODE_SEGMENT ||
	    !capture_read(capture, address + FAULT_FIELDS, fields, sizeof(fields)) ||
	    !capture_read(capture, address + FAULT_REGISTERS, values, sizeof(values)))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		registers_set(ret, x86_frame_registers[i], values[i]);
	return fields[0] == ret->value[REGISTER_PC] || fields[1] == ret->value[REGISTER_PC];
}

const struct dotnet_cpu_frames dotnet_x86_frames = {
	.step_stub = step_stub,
	.step_hijack_helper = step_hijack_helper,
	.read_transition_block = read_transition_block,
	.read_fault_frame = read_fault_frame,
};
