// The CONTEXT of Windows on ARM64 (ARM64_NT_CONTEXT in winnt.h).
#include "arch/windows.h"

#include "arch/aarch64/frames.h"

enum { HAS_CONTROL = 1, HAS_INTEGERS = 2, REGISTERS = 8 };

static void read_context(struct bytes context, struct registers *ret,
			 struct vector_registers *vectors)
{
	(void)vectors;
	struct reader r = reader_of(context.data, context.len);
	uint32_t flags = reader_u32(&r);
	reader_seek(&r, REGISTERS);
	for (int i = 0; i <= A64_GPR_COUNT; i++) {
		uint64_t value = reader_u64(&r);
		if (!r.failed && flags & (i >= A64_FP ? HAS_CONTROL : HAS_INTEGERS))
			registers_set(ret, a64_frame_registers[i], value);
	}
}

const struct arch_windows aarch64_windows = {
	.title = "ARM64",
	.processor = 12,
	.machine = 0xaa64,
	.read_context = read_context,
	.convention = &convention_aapcs64,
	.callee_saved = REGISTER_BIT(REGISTER_FP) |
			(REGISTER_BIT(A64_FRAME_X(29)) - REGISTER_BIT(A64_FRAME_X(19))),
};
