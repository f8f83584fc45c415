// The unwinder on a made-up CPU, and its guesses at x86-64 code that has no unwind data.
#include "program/unwind/unwinder.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "lint/stack_use.h"
#include "native/cfi.h"
#include "support/toy_frames.h"
#include "support/unit.h"
#include "target/backend.h"

enum { CODE = 0x10000, FUNCTION_SIZE = 0x20, FUNCTIONS_MAX = 4, STACK = 0x8000 };

// Function number N is at CODE + N * FUNCTION_SIZE.
#define AT(number, offset) (CODE + (number)*FUNCTION_SIZE + (offset))

// A JIT whose functions may have call-frame ops.
struct jit {
	struct runtime base;
	const struct arch *arch;
	uint8_t code[FUNCTIONS_MAX][FUNCTION_SIZE];
	struct bytes ops[FUNCTIONS_MAX];
};

static bool method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	(void)rt;
	*ret = (struct method){.address = address - address % FUNCTION_SIZE, .size = FUNCTION_SIZE};
	return address - CODE < (uint64_t)FUNCTIONS_MAX * FUNCTION_SIZE;
}

static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	const struct jit *jit = (struct jit *)rt;
	struct cfi_program program = {.ops = jit->ops[(method->address - CODE) / FUNCTION_SIZE],
				      .start = method->address,
				      .code_alignment = 1,
				      .data_alignment = -8,
				      .return_column = arch_return_column(jit->arch)};
	return program.ops.len ? cfi_step(&program, capture, frame, caller) : STEP_NO_DATA;
}

static void close_jit(struct runtime *rt)
{
	(void)rt;
}

struct expected {
	uint64_t pc, sp;
	enum frame_origin origin;
};

// The last function must be the outermost.
static void check(struct jit *jit, struct capture *capture, const struct expected *expected,
		  size_t count)
{
	static const struct runtime_stack_ops stack_ops = {.step = step};
	static const struct runtime_ops ops = {
		.name = "jit", .close = close_jit, .method_at = method_at, .stack = &stack_ops};
	const uint8_t outermost[] = {DW_CFA_undefined, (uint8_t)arch_return_column(jit->arch)};
	jit->ops[FUNCTIONS_MAX - 1] = (struct bytes){outermost, sizeof(outermost)};
	struct target *target = target_create_image();
	capture->arch = target->arch = jit->arch;
	target_image_add(target,
			 &(struct mapping){.start = CODE,
					   .end = CODE + sizeof(jit->code),
					   .prot = PROT_READ | PROT_EXEC},
			 jit->code);
	struct diagnostics diagnostics = {0};
	struct live_program *live = live_open(target, NULL, &diagnostics);
	jit->base = (struct runtime){.ops = &ops, .env = &live->env};
	live_add_runtime(live, &jit->base);

	struct stack_frames frames = {0};
	assert_true(live_unwind(live, capture, &frames));
	assert_int_equal(frames.len, count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(frames.items[i].address, expected[i].pc);
		assert_int_equal(frames.items[i].sp, expected[i].sp);
		assert_int_equal(frames.items[i].origin, expected[i].origin);
	}
	vec_deinit(&frames);
	program_destroy(live_program(live));
	diagnostics_deinit(&diagnostics);
	jit->ops[FUNCTIONS_MAX - 1] = (struct bytes){0};
}

// Makes a frame record, and points the frame pointer at it. The next instruction is at offset 16.
#define PROLOGUE                                                                                   \
	TOY(ADDI, TOY_SP, TOY_SP, -16), TOY(ST, TOY_FP, TOY_SP, 0), TOY(ST, TOY_LINK, TOY_SP, 8),  \
		TOY(ADDI, TOY_FP, TOY_SP, 0)
#define CALL TOY(BLR, 0, 0, 0)

// Function 3 has called 2, which has only a frame pointer. That has called 1, whose ops say where
// register 32 is saved and that its frame is found through r29. That has called the leaf 0.
TEST(a_stack_with_a_link_register_and_33_registers)
{
	static const uint8_t leaf[] = {DW_CFA_def_cfa, TOY_SP, 0};
	static const uint8_t ops[] = {DW_CFA_def_cfa,		29, 16, DW_CFA_offset | TOY_FP, 2,
				      DW_CFA_offset | TOY_LINK, 1};
	struct jit jit = {
		.arch = &toy_arch_with_frames,
		.code = {{TOY(NOP, 0, 0, 0), TOY(RET, 0, 0, 0)},
			 {PROLOGUE, TOY(ADDI, 29, TOY_SP, 0), TOY(ADDI, TOY_SP, TOY_SP, -32), CALL},
			 {PROLOGUE, TOY(ADDI, TOY_SP, TOY_SP, -16), CALL},
			 {CALL}},
		.ops = {{leaf, sizeof(leaf)}, {ops, sizeof(ops)}},
	};
	uint64_t words[] = {0, 0, 0, 0, STACK + 64, AT(2, 24), 0, 0, 0, AT(3, 4)};
	struct capture capture = {.stacks = {{STACK, (uint8_t *)words, sizeof(words)}}};
	registers_set(&capture.registers, REGISTER_PC, AT(0, 0));
	registers_set(&capture.registers, REGISTER_SP, STACK);
	registers_set(&capture.registers, REGISTER_LINK, AT(1, 28));
	registers_set(&capture.registers, register_from_dwarf(jit.arch, 29), STACK + 32);
	const struct expected frames[] = {
		{AT(0, 0), STACK, ORIGIN_REGISTERS},
		{AT(1, 28), STACK, ORIGIN_UNWIND_DATA},
		{AT(2, 24), STACK + 48, ORIGIN_UNWIND_DATA},
		{AT(3, 4), STACK + 80, ORIGIN_FRAME_POINTER},
	};
	check(&jit, &capture, frames, ARRAY_LEN(frames));
}

TEST(a_leaf_without_unwind_data_returns_through_the_link_register)
{
	struct jit jit = {
		.arch = &toy_arch_with_frames,
		.code = {{TOY(B, 0, 0, 0)}, [2] = {PROLOGUE, CALL}, {CALL}},
	};
	uint64_t words[] = {0, AT(3, 4)};
	struct capture capture = {.stacks = {{STACK, (uint8_t *)words, sizeof(words)}}};
	registers_set(&capture.registers, REGISTER_PC, AT(0, 0));
	registers_set(&capture.registers, REGISTER_SP, STACK);
	registers_set(&capture.registers, REGISTER_FP, STACK);
	registers_set(&capture.registers, REGISTER_LINK, AT(2, 20));
	const struct expected frames[] = {
		{AT(0, 0), STACK, ORIGIN_REGISTERS},
		{AT(2, 20), STACK, ORIGIN_LINK_REGISTER},
		{AT(3, 4), STACK + 16, ORIGIN_FRAME_POINTER},
	};
	check(&jit, &capture, frames, ARRAY_LEN(frames));
}

TEST(lint_finds_where_the_link_register_is_saved)
{
	static const uint8_t code[] = {PROLOGUE,
				       TOY(ADDI, TOY_SP, TOY_SP, -32),
				       CALL,
				       TOY(ADDI, TOY_SP, TOY_FP, 0),
				       TOY(LD, TOY_FP, TOY_SP, 0),
				       TOY(LD, TOY_LINK, TOY_SP, 8),
				       TOY(ADDI, TOY_SP, TOY_SP, 16),
				       TOY(RET, 0, 0, 0)};
	struct stack_use use;
	stack_use_trace(&toy_arch_with_frames, (struct bytes){code, sizeof(code)}, CODE, &use);
	assert_true(use.returns);
	assert_int_equal(use.points.len, 1);
	assert_true(held_is_stack(use.points.items->sp, -48));
	assert_true(held_is_stack(use.points.items->fp, -16));
	assert_true(held_is_stack(use.points.items->saved_fp, -16));
	assert_true(held_is_stack(use.points.items->saved_return, -8));
	vec_deinit(&use.points);
}

// After APX's pushes the top of the stack is a saved register, which here looks like a return
// address.
TEST(pushes_of_apx_are_not_stepped_over)
{
	static const uint8_t functions[][FUNCTION_SIZE] = {
		// pushp rbp; mov rbp, rsp; push rbx; push rax; nop
		{0xd5, 0x08, 0x55, 0x48, 0x89, 0xe5, 0x53, 0x50, 0x90, 0x90, 0x90, 0x90},
		// push2 rbx, rbp; lea rbp, [rsp+16]; nop
		{0x62, 0xf4, 0x64, 0x18, 0xff, 0xf5, 0x48, 0x8d, 0x6c, 0x24, 0x10, 0x90},
	};
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		// call rax
		struct jit jit = {.arch = arch_named("x86-64"),
				  .code = {[1] = {0xff, 0xd0}, [3] = {0xff, 0xd0}}};
		memcpy(jit.code[0], functions[i], FUNCTION_SIZE);
		uint64_t words[] = {AT(1, 2), 0, 0, AT(3, 2)};
		struct capture capture = {.stacks = {{STACK, (uint8_t *)words, sizeof(words)}}};
		registers_set(&capture.registers, REGISTER_PC, AT(0, 11));
		registers_set(&capture.registers, REGISTER_SP, STACK);
		registers_set(&capture.registers, REGISTER_FP, STACK + 16);
		const struct expected frames[] = {
			{AT(0, 11), STACK, ORIGIN_REGISTERS},
			{AT(3, 2), STACK + 32, ORIGIN_FRAME_POINTER},
		};
		check(&jit, &capture, frames, ARRAY_LEN(frames));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_with_a_link_register_and_33_registers),
		cmocka_unit_test(a_leaf_without_unwind_data_returns_through_the_link_register),
		cmocka_unit_test(lint_finds_where_the_link_register_is_saved),
		cmocka_unit_test(pushes_of_apx_are_not_stepped_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
