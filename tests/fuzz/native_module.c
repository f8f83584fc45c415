// An ELF module, once with its file and once from memory alone: symbols, unwind data and lines.
#include "native/lines.h"
#include "native/unwind.h"
#include "support/input_file.h"

enum { BASE = 0x400000, ADDRESSES = 64 };

static void ask_about(const char *path, const uint8_t *data, size_t size)
{
	struct target *target = target_create_image();
	struct mapping mapping = {
		.start = BASE, .end = BASE + size, .prot = PROT_READ, .path = path};
	target_image_add(target, &mapping, data);
	struct native *native = native_create(target);
	struct native_symbol symbol;
	native_find_symbol(native, target_module_at(target, BASE), "outer", &symbol);
	struct inlined_calls inlined = {0};
	for (size_t i = 0; i < ADDRESSES; i++) {
		struct capture capture = {.arch = arch_named("x86-64"), .still = target};
		struct frame_state frame = {.after_call = i % 2}, caller;
		registers_set(&frame.registers, REGISTER_PC, BASE + size * i / ADDRESSES);
		registers_set(&frame.registers, REGISTER_SP, BASE);
		native_step(native, &capture, &frame, &caller);
		native_symbol_at(native, frame_pc(&frame), &symbol);
		native_line_at(native, frame_pc(&frame), &inlined);
	}
	vec_deinit(&inlined);
	native_destroy(native);
	target_destroy(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input_file input = input_file_of(data, size);
	ask_about(input.path, data, size);
	close(input.fd);
	ask_about(input.path, data, size);
	return 0;
}
