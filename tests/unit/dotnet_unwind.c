// Windows x64 unwind data at each instruction of forms that random stops seldom meet.
#include "arch/x86/frames.h"
#include "support/unit.h"
#include "target/capture.h"

enum { BASE = 0x10000, CODE = 0x40, STACK = 0x8000, STACK_WORDS = 1024 };
enum { RETURN_ADDRESS = 0x4444, CALLERS_RBP = 0xb9, CALLERS_RBX = 0xb3, CLOBBERED = 0xdead };

// The registers before the instruction at `offset`. rsp and rbp count from rsp at entry.
struct stop {
	unsigned offset;
	int sp, frame_pointer; // 0 while rbp is the caller's
	uint64_t rbx;
};

struct sample {
	struct bytes info, code;
	const struct stop *stops;
	size_t stop_count;
};

static void check(struct sample sample)
{
	uint8_t image[0x100] = {0};
	memcpy(image, sample.info.data, sample.info.len);
	memcpy(image + CODE, sample.code.data, sample.code.len);
	struct target *target = target_create_image();
	target_image_add(target, &(struct mapping){.start = BASE, .end = BASE + sizeof(image)},
			 image);
	uint64_t words[STACK_WORDS] = {
		[STACK_WORDS - 3] = CALLERS_RBX, CALLERS_RBP, RETURN_ADDRESS};
	uint64_t entry_sp = STACK + sizeof(words) - sizeof(*words);
	struct capture capture = {.arch = arch_named("x86-64"),
				  .stacks = {{STACK, (uint8_t *)words, sizeof(words)}}};
	struct runtime_function function = {CODE, CODE + sample.code.len, 0};
	for (const struct stop *stop = sample.stops; stop < sample.stops + sample.stop_count;
	     stop++) {
		struct frame_state frame = {0}, caller;
		registers_set(&frame.registers, REGISTER_PC, BASE + CODE + stop->offset);
		registers_set(&frame.registers, REGISTER_SP, entry_sp + stop->sp);
		registers_set(&frame.registers, REGISTER_FP,
			      stop->frame_pointer ? entry_sp + stop->frame_pointer : CALLERS_RBP);
		registers_set(&frame.registers, X86_FRAME_RBX, stop->rbx);
		assert_int_equal(frame_step_runtime_function(target, BASE, function, &capture,
							     &frame, &caller),
				 STEP_DONE);
		assert_int_equal(frame_pc(&caller), RETURN_ADDRESS);
		assert_int_equal(frame_sp(&caller), entry_sp + 8);
		assert_int_equal(caller.registers.value[REGISTER_FP], CALLERS_RBP);
		assert_int_equal(caller.registers.value[X86_FRAME_RBX], CALLERS_RBX);
	}
	target_destroy(target);
}

#define TEXT(text)                                                                                 \
	{                                                                                          \
		(const uint8_t *)(text), sizeof(text) - 1                                          \
	}

TEST(a_large_frame_that_grows)
{
	static const struct stop stops[] = {
		{0, 0, 0, CALLERS_RBX},	      // push rbp
		{1, -8, 0, CALLERS_RBX},      // push rbx
		{2, -16, 0, CALLERS_RBX},     // sub rsp, 0x208
		{9, -0x218, 0, CALLERS_RBX},  // lea rbp, [rsp+0x210]
		{17, -0x218, -8, CLOBBERED},  // sub rsp, rax
		{20, -0x1000, -8, CLOBBERED}, // lea rsp, [rbp-8]
		{24, -16, -8, CLOBBERED},     // pop rbx
		{25, -8, -8, CALLERS_RBX},    // pop rbp
		{26, 0, 0, CALLERS_RBX},      // ret
	};
	check((struct sample){
		TEXT("\x01\x11\x07\xf5"
		     "\x11\x0b\x21\0\0\0"
		     "\x09\x01\x41\0"
		     "\x02\x30"
		     "\x01\x50"),
		TEXT("\x55\x53\x48\x81\xec\x08\x02\0\0\x48\x8d\xac\x24\x10\x02\0\0\x48\x29\xc4"
		     "\x48\x8d\x65\xf8\x5b\x5d\xc3"),
		stops, ARRAY_LEN(stops)});
}

TEST(tail_calls_are_told_from_jumps_inside)
{
	static const struct stop stops[] = {
		{2, -16, 0, CLOBBERED},	 // jmp rax, of a switch
		{4, -16, 0, CLOBBERED},	 // jmp +2
		{6, -16, 0, CLOBBERED},	 // pop rbx
		{7, -8, 0, CALLERS_RBX}, // pop rbp
		{8, 0, 0, CALLERS_RBX},	 // rex.w jmp rax
		{11, 0, 0, CALLERS_RBX}, // jmp [rip]
		{17, 0, 0, CALLERS_RBX}, // jmp to another method
	};
	check((struct sample){
		TEXT("\x01\x02\x02\x00"
		     "\x02\x30"
		     "\x01\x50"),
		TEXT("\x55\x53\xff\xe0\xeb\xfc\x5b\x5d\x48\xff\xe0\xff\x25\0\0\0\0\xe9\0\x10\0\0"),
		stops, ARRAY_LEN(stops)});
}

TEST(a_cold_part_uses_the_data_that_it_chains_to)
{
	static const struct stop stops[] = {{0, -16, 0, CLOBBERED}};
	check((struct sample){TEXT("\x21\0\0\0"
				   "\0\0\0\0\0\0\0\0\x10\0\0\0"
				   "\x01\x02\x02\x00\x02\x30\x01\x50"),
			      TEXT("\x90\x90"), stops, ARRAY_LEN(stops)});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_large_frame_that_grows),
		cmocka_unit_test(tail_calls_are_told_from_jumps_inside),
		cmocka_unit_test(a_cold_part_uses_the_data_that_it_chains_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
