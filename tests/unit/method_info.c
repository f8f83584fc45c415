// A made-up runtime with what .NET and Mono lack: tiers and a bytecode of its own, inlined calls,
// an interpreter, and code that moves.
#include <sys/mman.h>

#include "program/unwind/unwinder.h"
#include "runtime/inlinees.h"
#include "snapshot/snapshot.h"
#include "support/random.h"
#include "support/unit.h"

enum { CODE = 0x10000, CODE_SIZE = 16, MOVED = CODE + 0x100, STACK = 0x20000, PAGE = 0x1000 };

struct toy {
	struct runtime base;
	struct method method;
	struct source_file file; // its path is freed with the runtime
	bool interprets;
	unsigned versions_read;
};

static const struct tier toy_tiers[] = {{"quick", "compiled in a hurry", .order = 1}, {0}};

static void toy_close(struct runtime *rt)
{
	free((char *)((struct toy *)rt)->file.path);
	free(rt);
}

static struct error *toy_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	visit(arg, &((struct toy *)rt)->method);
	return NULL;
}

static bool toy_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	*ret = ((struct toy *)rt)->method;
	return address - ret->address < ret->size;
}

static bool toy_name(struct runtime *rt, const struct method *method, struct method_name *name)
{
	(void)rt, (void)method;
	strbuf_add(&name->method, "total");
	return true;
}

// total() calls price() at line 11, which calls tax() at line 21. Both are inlined from offset 4.
static void toy_describe(struct runtime *rt, const struct method *method,
			 const struct method_query *query, struct method_info *out)
{
	(void)method;
	struct toy *toy = (struct toy *)rt;
	if (query->parts & INFO_VERSION) {
		out->summary.version = (struct method_version){&toy_tiers[0], ANSWER_YES};
		toy->versions_read++;
	}
	if (query->parts & INFO_ARGUMENTS)
		argument_registers_add(&out->summary.arguments, ARGUMENT_THIS);
	if (query->parts & INFO_MARKS)
		code_marks_add(
			&out->marks,
			(struct code_mark){.offset = 4, .kind = MARK_COMMENT, .text = "polls"});
	if (query->parts & INFO_INLINEES) {
		vec_push(&out->inlinees, (struct inlinee){"price", &toy->file, 11, 0, NULL});
		vec_push(&out->inlinees, (struct inlinee){"tax", &toy->file, 21, 1, NULL});
		vec_push(&out->positions, (struct code_position){0, 0, &toy->file, 10, 0});
		vec_push(&out->positions, (struct code_position){4, 1, &toy->file, 31, 2});
	}
}

static struct error *toy_bytecode(struct runtime *rt, const struct method *method,
				  struct il_text *out)
{
	(void)rt, (void)method;
	il_text_clear(out);
	vec_push(&out->rows, (struct il_row){0, "aload_0", .operand = NULL});
	vec_push(&out->rows, (struct il_row){1, "invokevirtual", .operand = "Cart.price()"});
	out->size = 4;
	return NULL;
}

// A frame is one word, which says what it interprets. All frames are at one address.
static enum step toy_step(struct runtime *rt, const struct method *method, struct capture *capture,
			  const struct frame_state *frame, struct frame_state *caller)
{
	(void)rt, (void)method, (void)capture;
	*caller = *frame;
	registers_set(&caller->registers, REGISTER_SP, frame_sp(frame) + sizeof(uint64_t));
	return frame_sp(frame) == STACK ? STEP_DONE : STEP_OUTERMOST;
}

static const struct source_frame *toy_expand(struct runtime *rt, const struct method *method,
					     struct capture *capture,
					     const struct frame_state *frame, struct arena *storage)
{
	(void)method;
	uint64_t word;
	if (!((struct toy *)rt)->interprets || !capture_u64(capture, frame_sp(frame), &word))
		return NULL;
	struct source_frame *call = arena_new(storage, struct source_frame);
	call->name = arena_printf(storage, "script%u", (unsigned)word);
	return call;
}

static const struct runtime_ops toy_ops = {
	.name = "toy",
	.title = "Toy",
	.close = toy_close,
	.each_method = toy_each_method,
	.method_at = toy_method_at,
	.name_method = toy_name,
	.describe = toy_describe,
	.read_bytecode = toy_bytecode,
	.tiers = toy_tiers,
	.stack = &(const struct runtime_stack_ops){.step = toy_step, .expand_frame = toy_expand},
};

static struct diagnostics diagnostics;
static struct live_program *live;
static struct program *program;
static struct toy *toy;

static int open_toy(void **state)
{
	(void)state;
	static const uint8_t code[PAGE];
	static const uint64_t stack[PAGE / sizeof(uint64_t)] = {1, 2};
	struct target *target = target_create_image();
	struct mapping mapping = {
		.start = CODE, .end = CODE + PAGE, .prot = PROT_READ | PROT_EXEC, .path = ""};
	target_image_add(target, &mapping, code);
	mapping = (struct mapping){
		.start = STACK, .end = STACK + PAGE, .prot = PROT_READ | PROT_WRITE, .path = ""};
	target_image_add(target, &mapping, stack);
	live = live_open(target, "none", &diagnostics);
	program = live_program(live);
	toy = xcalloc(1, sizeof(*toy));
	toy->base = (struct runtime){.ops = &toy_ops, .env = &live->env};
	toy->method = (struct method){.address = CODE, .size = CODE_SIZE, .kind = KIND_JIT};
	toy->file.path = xstrdup("/nowhere/Cart.toy");
	live_add_runtime(live, &toy->base);
	return 0;
}

static int close_toy(void **state)
{
	(void)state;
	program_destroy(program);
	program = NULL;
	diagnostics_deinit(&diagnostics);
	diagnostics = (struct diagnostics){0};
	return 0;
}

static void assert_lists(const struct method_info *info)
{
	assert_int_equal(code_position_at(&info->positions, 3)->inlinee, 0);
	const struct code_position *position = code_position_at(&info->positions, 5);
	assert_int_equal(position->line, 31);
	assert_string_equal(position->file->path, "/nowhere/Cart.toy");
	const struct inlinee *inner = &info->inlinees.items[position->inlinee - 1];
	const struct inlinee *outer = &info->inlinees.items[inner->caller - 1];
	assert_string_equal(inner->name, "tax");
	assert_string_equal(outer->name, "price");
	assert_string_equal(outer->file->path, "/nowhere/Cart.toy");
	assert_int_equal(outer->line, 11);
	assert_int_equal(outer->caller, 0);
	assert_string_equal(info->marks.items[0].text, "polls");
}

TEST(a_summary_is_read_once)
{
	struct program_method *method = program_method_at(program, CODE);
	assert_ptr_equal(program_method_version(program, method).tier, &toy_tiers[0]);
	const struct method_summary *summary = program_method_summary(program, method, INFO_ALL);
	assert_ptr_equal(summary->version.tier, &toy_tiers[0]);
	assert_string_equal(summary->arguments.roles, "t");
	assert_int_equal(toy->versions_read, 1);
}

TEST(a_kept_description_outlives_its_runtime)
{
	struct kept_list list = {0};
	const struct kept_code *kept = kept_list_copy(&list, &toy->base, &toy->method);
	close_toy(NULL);
	assert_ptr_equal(kept->info.summary.version.tier, &toy_tiers[0]);
	assert_lists(&kept->info);
	kept_list_deinit(&list);
}

TEST(a_snapshot_holds_the_description_and_the_bytecode)
{
	struct snapshot snapshot;
	assert_ok(snapshot_create(program, (struct withholding){.with_data = true}, false,
				  &snapshot));
	close_toy(NULL);
	assert_ok(snapshot_open_bytes(snapshot.file, "saved", CHECKSUMS_CHECKED, &diagnostics,
				      &program));
	snapshot_deinit(&snapshot);
	struct program_method *method = program_method_at(program, CODE);
	struct method_info info = {0};
	program_method_info(program, method, (struct method_query){.parts = INFO_ALL}, &info);
	assert_lists(&info);
	assert_string_equal(info.summary.arguments.roles, "t");

	program_method_info(program, method, (struct method_query){.parts = INFO_POSITIONS}, &info);
	const struct code_position *position = code_position_at(&info.positions, 5);
	assert_int_equal(position->il_offset, 1);
	assert_true(!position->line && !position->inlinee && !info.inlinees.len && !info.marks.len);
	method_info_deinit(&info);

	struct il_text il = {0};
	assert_ok(program_method_il(program, method, &il));
	assert_string_equal(il.rows.items[1].opcode, "invokevirtual");
	assert_string_equal(il.rows.items[1].operand, "Cart.price()");
	il_text_deinit(&il);
}

static void assert_stack(const char *expected)
{
	struct stacks stacks = {0};
	vec_push(&stacks, (struct thread_stack){0});
	struct capture capture = {.arch = arch_named("x86-64"), .still = live_target(live)};
	registers_set(&capture.registers, REGISTER_PC, CODE + 5);
	registers_set(&capture.registers, REGISTER_SP, STACK);
	unwinder_run(&(struct unwinder){.live = live,
					.capture = &capture,
					.frames = &stacks.items[0].frames,
					.expansions = &stacks.texts});
	live_name_stacks(live, &stacks);
	struct strbuf text = {0};
	vec_each (frame, &stacks.items[0].frames)
		strbuf_printf(&text, "%s:%u%s", frame->name, frame->line,
			      frame->inlined ? " " : ";");
	assert_string_equal(strbuf_text(&text), expected);
	strbuf_deinit(&text);
	stacks_deinit(&stacks);
}

TEST(positions_give_a_stack_its_inlined_frames)
{
	assert_stack("tax:31 price:21 total:11;tax:31 price:21 total:11;");
}

TEST(interpreted_frames_at_one_address_have_their_own_names)
{
	toy->interprets = true;
	assert_stack("script1:0;script2:0;");
}

TEST(code_at_another_address_is_other_code)
{
	const struct program_method *before = program_method_at(program, CODE);
	toy->method.address = MOVED;
	assert_ptr_not_equal(program_method_at(program, MOVED), before);
}

TEST(code_with_an_identity_is_followed_when_it_moves)
{
	toy->method.identity = 7;
	struct program_method *method = program_method_at(program, CODE);
	live_look_again(live);
	assert_ptr_equal(live_method_then(live, method, UINT64_MAX), method);
	toy->method.address = MOVED;
	assert_ptr_equal(program_method_at(program, MOVED), method);
	assert_int_equal(method->code.address, MOVED);

	toy->method.address = MOVED + CODE_SIZE; // unseen by any sample
	live_stop_watching(live);
	assert_false(method->code.freed);
	assert_int_equal(method->code.address, MOVED + CODE_SIZE);

	toy->method.identity++;
	live_stop_watching(live);
	assert_true(method->code.freed);
}

// The calls are at random, so they overlap and reach beyond the method as well as nest.
TEST(dwarf_chains_hold_the_calls_whose_ranges_cover_each_byte)
{
	enum { CALLS = 6, RANGES = 2, SIZE = 40, SECOND_ROW = 20 };
	const struct method method = {.address = CODE, .size = SIZE};
	struct random random = {1};
	for (int round = 0; round < 200; round++) {
		struct inlined_ranges ranges = {0};
		for (uint32_t i = 0; i < CALLS * RANGES; i++) {
			uint64_t start = CODE - 4 + random_below(&random, SIZE + 8);
			vec_push(&ranges, (struct inlined_range){{.line = i / RANGES},
								 start,
								 start + random_below(&random, 16),
								 i % RANGES > 0});
		}
		struct method_info info = {0};
		vec_push(&info.positions, (struct code_position){.offset = 0, .line = 1});
		vec_push(&info.positions, (struct code_position){.offset = SECOND_ROW, .line = 2});
		inlinees_from_ranges(&method, &ranges, &info);
		for (uint32_t offset = 0; offset < SIZE; offset++) {
			const struct code_position *at = code_position_at(&info.positions, offset);
			assert_int_equal(at->line, offset < SECOND_ROW ? 1 : 2);
			uint32_t number = at->inlinee;
			for (size_t i = CALLS; i-- > 0;) {
				bool holds = false;
				for (size_t r = i * RANGES; r < (i + 1) * RANGES; r++)
					holds |= CODE + offset >= ranges.items[r].start &&
						 CODE + offset < ranges.items[r].end;
				if (!holds)
					continue;
				assert_int_not_equal(number, 0);
				assert_int_equal(info.inlinees.items[number - 1].line, i);
				number = info.inlinees.items[number - 1].caller;
			}
			assert_int_equal(number, 0);
		}
		vec_deinit(&ranges);
		method_info_deinit(&info);
	}
}

#define WITH_TOY(test) cmocka_unit_test_setup_teardown(test, open_toy, close_toy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TOY(a_summary_is_read_once),
		WITH_TOY(a_kept_description_outlives_its_runtime),
		WITH_TOY(a_snapshot_holds_the_description_and_the_bytecode),
		WITH_TOY(positions_give_a_stack_its_inlined_frames),
		WITH_TOY(interpreted_frames_at_one_address_have_their_own_names),
		WITH_TOY(code_at_another_address_is_other_code),
		WITH_TOY(code_with_an_identity_is_followed_when_it_moves),
		cmocka_unit_test(dwarf_chains_hold_the_calls_whose_ranges_cover_each_byte),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
