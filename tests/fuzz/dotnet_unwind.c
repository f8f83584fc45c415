// Windows x64 unwind data. The input is the data, the code and the stack at once.
#include "target/capture.h"

enum { BASE = 0x10000, OFFSETS_MAX = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct target *target = target_create_image();
	target_image_add(target, &(struct mapping){.start = BASE, .end = BASE + size}, data);
	for (size_t offset = 0; offset < MIN(size, OFFSETS_MAX); offset++) {
		struct capture capture = {.arch = arch_named("x86-64"), .still = target};
		struct frame_state frame = {0}, caller;
		registers_set(&frame.registers, REGISTER_PC, BASE + offset);
		registers_set(&frame.registers, REGISTER_SP, BASE);
		registers_set(&frame.registers, REGISTER_FP, BASE + 16);
		frame_step_runtime_function(target, BASE,
					    (struct runtime_function){0, (uint32_t)size, 0},
					    &capture, &frame, &caller);
	}
	target_destroy(target);
	return 0;
}
