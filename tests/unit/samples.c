#include "program/samples.h"

#include "support/unit.h"

static uint32_t add_frame(struct samples *samples, const char *name, uint32_t method,
			  uint32_t offset)
{
	return samples_add_frame(samples, (struct sample_frame){.address = 0x1000 + offset,
								.method = method,
								.offset = offset,
								.kind = KIND_JIT,
								.name = name});
}

static void add_stack(struct samples *samples, const uint32_t *frames, uint32_t depth,
		      uint64_t count)
{
	uint32_t thread = samples_add_thread(samples, (struct sample_thread){7, "main"});
	samples_add_stack(samples, (struct sample_stack){.thread = thread,
							 .depth = depth,
							 .frames = frames,
							 .count = count});
}

TEST(repeated_stacks_take_no_more_room)
{
	struct samples samples = {0};
	for (int i = 0; i < 1000; i++) {
		const uint32_t frames[] = {add_frame(&samples, "Leaf", 0, (uint32_t)i % 2),
					   add_frame(&samples, "Main", 1, 9)};
		add_stack(&samples, frames, 2, 1);
	}
	assert_int_equal(samples.total, 1000);
	assert_int_equal(samples.stacks.len, 2);
	assert_int_equal(samples.frames.len, 3);
	assert_int_equal(samples.threads.len, 1);
	assert_int_equal(samples_at(&samples, 0, 1), 500);
	assert_int_equal(samples_in(&samples, 0), 1000);
	assert_int_equal(samples_in(&samples, 1), 0);
	samples_deinit(&samples);
}

TEST(tiers_are_one_method_and_recursion_counts_once)
{
	struct samples samples = {0};
	uint32_t main_frame = add_frame(&samples, "Main", 0, 4);
	uint32_t old_tier = add_frame(&samples, "Walk", 1, 4);
	uint32_t new_tier = add_frame(&samples, "Walk", 2, 4);
	add_stack(&samples, (const uint32_t[]){old_tier, old_tier, main_frame}, 3, 2);
	add_stack(&samples, (const uint32_t[]){new_tier, old_tier, main_frame}, 3, 5);
	add_stack(&samples, &main_frame, 1, 1);

	struct sample_shares shares = {0};
	samples_share_out(&samples, &shares);
	assert_int_equal(shares.len, 2);
	assert_string_equal(shares.items[0].name, "Walk");
	assert_int_equal(shares.items[0].self, 7);
	assert_int_equal(shares.items[0].total, 7);
	assert_int_equal(shares.items[0].hottest_method, 2);
	assert_int_equal(shares.items[1].self, 1);
	assert_int_equal(shares.items[1].total, 8);
	vec_deinit(&shares);
	samples_deinit(&samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeated_stacks_take_no_more_room),
		cmocka_unit_test(tiers_are_one_method_and_recursion_counts_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
