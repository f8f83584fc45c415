#include "lint/stack_use.h"

#include "support/unit.h"

TEST(code_before_an_unknown_instruction_is_not_taken_for_a_leaf)
{
	// push rbp; nop; add r16, r17; call rax; pop rbp; ret
	static const uint8_t code[] = {0x55, 0x90, 0xd5, 0x58, 0x01, 0xc8, 0xff, 0xd0, 0x5d, 0xc3};
	struct stack_use use;
	stack_use_trace(arch_named("x86-64"), (struct bytes){code, sizeof(code)}, 0x1000, &use);
	assert_int_equal(use.points.len, 0);
	assert_int_equal(use.end, 0);
	vec_deinit(&use.points);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_before_an_unknown_instruction_is_not_taken_for_a_leaf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
