// AArch64, by its procedure call standard.
#pragma once

enum {
	JG_MACHINE = EM_AARCH64,
	JG_SP = JITGLASS_SP,
	JG_FIRST_VECTOR = JITGLASS_V0,
	JG_REGISTER_COUNT = JITGLASS_V31 + 1,
	JG_SAVED_COUNT = JG_REGISTER_COUNT, // of those that a step may name
	JG_CALL_PUSH = 0,
	JG_RETURN_COLUMN = JITGLASS_LR, // in call frame information
	JG_CAN_SIGN = 1,
};

// X19 to LR, and V8 to V15.
#define JG_CALLEE_SAVED (UINT64_C(0xfff) << 19 | UINT64_C(0xff) << (JITGLASS_V0 + 8))
#define JG_SP_NAME "SP"
#define JG_VECTOR_NAME "a vector register"
#define JG_CALLEE_SAVED_NAMES "X19 to X29"

static inline uint8_t jg_dwarf_register(uint32_t reg)
{
	return (uint8_t)(reg < JITGLASS_V0 ? reg : 64 + reg - JITGLASS_V0);
}
