// Call-frame ops with their expressions. The first byte is the address, and the input is the stack.
#include "native/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;
	struct cfi_program program = {.ops = {data + 1, size - 1},
				      .code_alignment = 1,
				      .data_alignment = -8,
				      .return_column = arch_return_column(arch_named("x86-64"))};
	struct capture capture = {.arch = arch_named("x86-64"),
				  .stacks = {{0x1000, xmemdup(data, size), size}}};
	struct frame_state frame = {0}, caller;
	registers_set(&frame.registers, REGISTER_PC, data[0]);
	registers_set(&frame.registers, REGISTER_SP, 0x1000);
	registers_set(&frame.registers, REGISTER_FP, 0x1008);
	cfi_step(&program, &capture, &frame, &caller);
	free(capture.stacks[0].data);
	return 0;
}
