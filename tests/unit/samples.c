#include "program/blame.h"
#include "program/source.h"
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
	uint32_t thread =
		samples_add_thread(samples, (struct sample_thread){.tid = 7, .name = "main"});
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

	struct shares shares;
	shares_init(&shares, &(struct program){0}, &samples);
	shares_sort(&shares, SORT_SELF);
	assert_int_equal(shares.list.len, 2);
	const struct share *walk = shares.list.items[0];
	assert_string_equal(walk->name, "Walk");
	assert_int_equal(walk->self, 7);
	assert_int_equal(walk->total, 7);
	assert_int_equal(walk->hottest_method, 2);
	assert_int_equal(shares.list.items[1]->self, 1);
	assert_int_equal(shares.list.items[1]->total, 8);

	struct calls calls = {0};
	calls_of_share(&shares, walk, &calls);
	assert_int_equal(calls.callers.len, 2);
	assert_int_equal(calls.callees.len, 1);
	assert_ptr_equal(calls.callees.items[0].share, walk);
	assert_int_equal(calls.callees.items[0].samples, 7);
	calls_deinit(&calls);
	shares_deinit(&shares);
	samples_deinit(&samples);
}

static bool is_library(const char *name, const char *module)
{
	(void)module;
	return name[0] == 'L';
}

static const struct runtime_ops toy_ops = {
	.categories = &(const struct runtime_categories){
		.functions = (const struct category_rule[]){{"allocate", CATEGORY_GC, NULL},
							    {"throw", CATEGORY_EXCEPTION, NULL},
							    {"LInitialise", CATEGORY_MANAGED, NULL},
							    {0}},
		.is_framework = is_library,
	}};

static const struct sample_frame
	own = {.kind = KIND_JIT, .name = "Own"},
	allocating = {.address = 1, .kind = KIND_JIT, .name = "Own", .calls = "allocate"},
	faulting = {.address = 2, .kind = KIND_JIT, .name = "Own", .faults = true},
	library = {.kind = KIND_JIT, .name = "Library"},
	initialiser = {.kind = KIND_JIT, .name = "LInitialise"},
	allocator = {.kind = KIND_RUNTIME, .name = "allocate"},
	thrower = {.kind = KIND_RUNTIME, .name = "throw"},
	nameless = {.kind = KIND_RUNTIME, .module = "vm", .function = 0x40},
	native = {.kind = KIND_NATIVE, .name = "memset"}, unknown = {.kind = KIND_UNKNOWN};

TEST(the_outermost_service_below_own_code_gives_the_category)
{
	static const struct {
		const struct sample_frame *frames[5];
		bool in_kernel;
		enum category category;
		uint32_t culprit;
	} cases[] = {
		{{&library, &own}, false, CATEGORY_MANAGED, 1},
		{{&native, &own}, false, CATEGORY_NATIVE, 1},
		{{&native, &own}, true, CATEGORY_KERNEL, 1},
		{{&native, &nameless, &own}, false, CATEGORY_RUNTIME, 2},
		{{&native, &nameless, &allocating}, true, CATEGORY_GC, 2},
		{{&allocating}, false, CATEGORY_MANAGED, 0},
		{{&allocator, &library, &thrower, &own}, false, CATEGORY_EXCEPTION, 3},
		{{&own, &thrower, &own}, false, CATEGORY_MANAGED, 0},
		{{&initialiser, &thrower, &own}, false, CATEGORY_MANAGED, 2},
		{{&nameless, &faulting}, false, CATEGORY_EXCEPTION, 1},
		{{&faulting}, true, CATEGORY_EXCEPTION, 0},
		{{&faulting}, false, CATEGORY_MANAGED, 0},
		{{&unknown}, false, CATEGORY_UNKNOWN, NO_CULPRIT},
	};
	struct program program = {0};
	struct program_runtime runtime = {.ops = &toy_ops};
	vec_push(&program.info.runtimes, &runtime);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct samples samples = {0};
		uint32_t frames[5], depth = 0;
		for (; cases[i].frames[depth]; depth++)
			frames[depth] = samples_add_frame(&samples, *cases[i].frames[depth]);
		add_stack(&samples, frames, depth, 1);
		samples.stacks.items[0].in_kernel = cases[i].in_kernel;
		struct causes causes;
		causes_init(&causes, &program, &samples);
		struct cause cause = cause_of(&causes, samples.stacks.items);
		assert_int_equal(cause.category, cases[i].category);
		assert_int_equal(cause.culprit, cases[i].culprit);
		causes_deinit(&causes);
		samples_deinit(&samples);
	}
	vec_deinit(&program.info.runtimes);
}

TEST(nameless_code_is_grouped_by_function_and_caller)
{
	struct samples samples = {0};
	struct sample_frame further_on = nameless, other_function = nameless;
	further_on.address = 8;
	other_function.address = other_function.function = 0x80;
	const struct sample_frame *const pairs[][2] = {{&nameless, &allocating},
						       {&further_on, &allocating},
						       {&other_function, &allocating},
						       {&nameless, &library}};
	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		const uint32_t frames[] = {samples_add_frame(&samples, *pairs[i][0]),
					   samples_add_frame(&samples, *pairs[i][1])};
		add_stack(&samples, frames, 2, 4 - i);
	}
	struct shares shares;
	shares_init(&shares, &(struct program){0}, &samples);
	shares_sort(&shares, SORT_SELF);
	struct share *const *rows = shares.list.items;
	assert_int_equal(rows[0]->self, 7);
	assert_string_equal(rows[0]->under, "allocate");
	assert_int_equal(rows[1]->function, 0x80);
	assert_string_equal(rows[2]->under, "Library");
	shares_deinit(&shares);
	samples_deinit(&samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(repeated_stacks_take_no_more_room),
		cmocka_unit_test(tiers_are_one_method_and_recursion_counts_once),
		cmocka_unit_test(the_outermost_service_below_own_code_gives_the_category),
		cmocka_unit_test(nameless_code_is_grouped_by_function_and_caller),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
