// libjitglass on AArch64: libgcc's unwinder must get through generated code at each instruction.
#include "support/unit.h"

#ifdef __aarch64__

#include <errno.h>
#include <jitglass/jitglass.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

enum { CODE_ROOM = 1 << 16 };

#define BRK 0xd4200000u

// Each calls its argument.
static const uint32_t with_frame_pointer[] = {
	0xd503233f, // paciasp
	0xa9bc7bfd, // stp x29, x30, [sp, #-64]!
	0x910003fd, // mov x29, sp
	0xa90153f3, // stp x19, x20, [sp, #16]
	0xfd0013e8, // str d8, [sp, #32]
	0xd10083ff, // sub sp, sp, #32
	0xd2800033, // mov x19, #1
	0xd63f0000, // blr x0
	0x910003bf, // mov sp, x29
	0xfd4013e8, // ldr d8, [sp, #32]
	0xa94153f3, // ldp x19, x20, [sp, #16]
	0xa8c47bfd, // ldp x29, x30, [sp], #64
	0xd50323bf, // autiasp
	0xd65f03c0, // ret
};

static const uint32_t without_frame_pointer[] = {
	0xf81f0ffe, // str x30, [sp, #-16]!
	0xd14007ff, // sub sp, sp, #4096
	0xd63f0000, // blr x0
	0x914007ff, // add sp, sp, #4096
	0xf84107fe, // ldr x30, [sp], #16
	0xd65f03c0, // ret
};

static const struct jitglass_step steps[] = {
	{4, JITGLASS_ALLOCATED, 0, 16},		 {4, JITGLASS_SAVED, JITGLASS_LR, 0},
	{8, JITGLASS_ALLOCATED, 0, 4096},	 {16, JITGLASS_RELEASED, 0, 4096},
	{20, JITGLASS_RESTORED, JITGLASS_LR, 0}, {20, JITGLASS_RELEASED, 0, 16},
};

static struct {
	uint32_t *code, *trap, replaced;
	uintptr_t outer_cfa, found_cfa; // of the caller of the generated code
	void *outer;
} trial;

static _Unwind_Reason_Code look(struct _Unwind_Context *context, void *cfa)
{
	if (_Unwind_GetRegionStart(context) == (uintptr_t)trial.outer)
		*(uintptr_t *)cfa = _Unwind_GetCFA(context);
	return _URC_NO_REASON;
}

static void put(uint32_t *place, uint32_t word)
{
	*place = word;
	__builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void on_trap(int signal)
{
	(void)signal;
	_Unwind_Backtrace(look, &trial.found_cfa);
	put(trial.trap, trial.replaced);
}

static void called(void)
{
}

__attribute__((noipa)) static void outer(void)
{
	_Unwind_Backtrace(look, &trial.outer_cfa);
	((void (*)(void (*)(void)))trial.code)(called);
	__asm__ volatile("");
}

static struct jitglass_function function_of(const void *code, size_t size, uint32_t frame)
{
	return (struct jitglass_function){.struct_size = sizeof(struct jitglass_function),
					  .name = "f",
					  .code = code,
					  .code_size = (uint32_t)size,
					  .frame = frame};
}

static void assert_unwinds_everywhere(struct jitglass_function function)
{
	struct jitglass_publisher *publisher;
	trial.outer = outer;
	trial.code = mmap(NULL, CODE_ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t count = function.code_size / sizeof(uint32_t);
	for (size_t i = 0; i < count; i++)
		put(&trial.code[i], ((const uint32_t *)function.code)[i]);
	function.code = trial.code;
	assert_int_equal(jitglass_create(NULL, &publisher), 0);
	assert_int_equal(jitglass_add(publisher, &function), 0);
	assert_int_equal(jitglass_flush(publisher), 0);
	signal(SIGTRAP, on_trap);
	for (trial.trap = trial.code; trial.trap < trial.code + count; trial.trap++) {
		trial.replaced = *trial.trap;
		trial.found_cfa = 0;
		put(trial.trap, BRK);
		outer();
		assert_int_not_equal(trial.outer_cfa, 0);
		assert_int_equal(trial.found_cfa, trial.outer_cfa);
	}
	jitglass_destroy(publisher);
	munmap(trial.code, CODE_ROOM);
}

static void a_ready_made_frame_with_a_signed_return_address(void **state)
{
	(void)state;
	assert_unwinds_everywhere(
		function_of(with_frame_pointer, sizeof(with_frame_pointer), JITGLASS_FRAME_FP));
}

static void a_ready_made_frame_without_a_frame_pointer(void **state)
{
	(void)state;
	assert_unwinds_everywhere(function_of(without_frame_pointer, sizeof(without_frame_pointer),
					      JITGLASS_FRAME_SP));
}

static void a_frame_of_steps(void **state)
{
	(void)state;
	struct jitglass_function function = function_of(
		without_frame_pointer, sizeof(without_frame_pointer), JITGLASS_FRAME_STEPS);
	function.steps = steps;
	function.step_count = sizeof(steps) / sizeof(*steps);
	assert_unwinds_everywhere(function);
}

static void code_that_lacks_its_frame_is_refused(void **state)
{
	(void)state;
	struct jitglass_publisher *publisher;
	struct jitglass_function function = function_of(
		without_frame_pointer, sizeof(without_frame_pointer), JITGLASS_FRAME_FP);
	assert_int_equal(jitglass_create(NULL, &publisher), 0);
	assert_int_equal(jitglass_add(publisher, &function), -EINVAL);
	assert_non_null(strstr(jitglass_error(), "saving x29"));
	jitglass_destroy(publisher);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ready_made_frame_with_a_signed_return_address),
		cmocka_unit_test(a_ready_made_frame_without_a_frame_pointer),
		cmocka_unit_test(a_frame_of_steps),
		cmocka_unit_test(code_that_lacks_its_frame_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
