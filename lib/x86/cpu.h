// x86-64, by its System V ABI.
#pragma once

enum {
	JG_MACHINE = EM_X86_64,
	JG_SP = JITGLASS_RSP,
	JG_FIRST_VECTOR = JITGLASS_XMM0,
	JG_REGISTER_COUNT = JITGLASS_XMM15 + 1,
	JG_SAVED_COUNT = JITGLASS_XMM0, // of those that a step may name
	JG_CALL_PUSH = 8,
	JG_RETURN_COLUMN = 16, // in call frame information
	JG_CAN_SIGN = 0,
};

#define JG_CALLEE_SAVED                                                                            \
	(UINT64_C(1) << JITGLASS_RBX | 1 << JITGLASS_RBP | 1 << JITGLASS_R12 | 1 << JITGLASS_R13 | \
	 1 << JITGLASS_R14 | 1 << JITGLASS_R15)
#define JG_SP_NAME "RSP"
#define JG_VECTOR_NAME "an XMM register"
#define JG_CALLEE_SAVED_NAMES "RBX, RBP and R12 to R15"

// DWARF numbers the registers in an order of its own (figure 3.36 of the ABI).
static inline uint8_t jg_dwarf_register(uint32_t reg)
{
	static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
	if (reg < JITGLASS_R8)
		return first_eight[reg];
	return (uint8_t)(reg < JITGLASS_XMM0 ? reg : reg + 1);
}
