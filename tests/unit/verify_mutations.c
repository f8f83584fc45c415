// Valid IL is damaged in the ways that a faulty generator would damage it. The checker must come to
// an end with findings that make sense, whatever it is given.
#include "runtime/il.h"
#include "support/random.h"
#include "support/unit.h"
#include "verify/verify.h"

#define CORE_LIBRARY "/usr/lib/mono/4.5/mscorlib.dll"

enum { MUTANTS = 6000, MUTATED_SIZE_MAX = 600 };

enum mutation { DROP, SWAP, RETYPE, MOVE_BRANCH, OTHER_TOKEN, MOVE_CLAUSE, MUTATION_COUNT };

struct bench {
	struct cil_module *module;
	struct checker *checker;
	struct random random;
	struct cil_code code;
	uint8_t bytes[MUTATED_SIZE_MAX];
	VEC(struct cil_instruction) instructions;
};

static int open_bench(void **state)
{
	struct bench *bench = *state = xcalloc(1, sizeof(*bench));
	bench->checker = checker_create();
	bench->random.state = 335;
	assert_ok(cil_context_add_file(cil_context_create(NULL), CORE_LIBRARY, &bench->module));
	return 0;
}

static int close_bench(void **state)
{
	struct bench *bench = *state;
	cil_context_destroy(bench->module->context);
	checker_destroy(bench->checker);
	cil_code_deinit(&bench->code);
	vec_deinit(&bench->instructions);
	free(bench);
	return 0;
}

static bool every_other_call(void *arg, const struct cil_method *method)
{
	(void)arg;
	return method->row % 2;
}

static const struct check_result *check(struct bench *bench, bool thoroughly)
{
	struct check_options options = {.is_yield = thoroughly ? every_other_call : NULL,
					.with_stacks = thoroughly};
	return checker_run(bench->checker, &bench->code, &options);
}

// A copy of some method that is ok, and its instructions.
static void pick_method(struct bench *bench)
{
	struct cil_code *code = &bench->code;
	for (;;) {
		uint32_t row = 1 + random_below(&bench->random,
						metadata_rows(&bench->module->md, TABLE_METHOD));
		if (!cil_has_code(bench->module, row))
			continue;
		assert_ok(cil_code_read(bench->module, row, code));
		if (code->body.code.len <= MUTATED_SIZE_MAX &&
		    check(bench, false)->verdict == VERDICT_OK)
			break;
	}
	code->body.code.data = memcpy(bench->bytes, code->body.code.data, code->body.code.len);
	bench->instructions.len = 0;
	for (struct cil_instruction at = {0}; at.offset + at.size < code->body.code.len;) {
		assert_int_equal(cil_decode(code, at.offset + at.size, &at), DECODED);
		vec_push(&bench->instructions, at);
	}
}

// The next instruction from a random place whose operand is in this range, or NULL.
static const struct cil_instruction *pick_instruction(struct bench *bench, enum cil_operand low,
						      enum cil_operand high)
{
	size_t count = bench->instructions.len,
	       start = random_below(&bench->random, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		const struct cil_instruction *at = &bench->instructions.items[(start + i) % count];
		if (at->opcode->operand >= low && at->opcode->operand <= high)
			return at;
	}
	return NULL;
}

static void swap_with_next(struct bench *bench, const struct cil_instruction *at)
{
	if (at == vec_last(&bench->instructions))
		return;
	uint8_t first[MUTATED_SIZE_MAX], *start = bench->bytes + at->offset;
	memcpy(first, start, at->size);
	memmove(start, start + at->size, at[1].size);
	memcpy(start + at[1].size, first, at->size);
}

static void retype(struct bench *bench, const struct cil_instruction *at)
{
	uint32_t base = bench->bytes[at->offset] == 0xfe ? OPCODE_TWO_BYTES : 0, other;
	do
		other = base +
			random_below(&bench->random, base ? OPCODE_COUNT - base : OPCODE_TWO_BYTES);
	while (!cil_opcodes[other].mnemonic || cil_opcodes[other].operand != at->opcode->operand);
	bench->bytes[at->offset + (base > 0)] = (uint8_t)other;
}

static void mutate(struct bench *bench)
{
	const struct cil_instruction *at = pick_instruction(bench, OPERAND_NONE, OPERAND_TOKEN);
	uint32_t nudge = random_below(&bench->random, 17) - 8;
	switch (random_below(&bench->random, MUTATION_COUNT)) {
	case DROP:
		memset(bench->bytes + at->offset, 0, at->size);
		break;
	case SWAP:
		swap_with_next(bench, at);
		break;
	case RETYPE:
		retype(bench, at);
		break;
	case MOVE_BRANCH:
		at = pick_instruction(bench, OPERAND_BRANCH8, OPERAND_BRANCH32);
		if (at)
			bench->bytes[at->offset + 1] += (uint8_t)nudge;
		break;
	case OTHER_TOKEN:
		at = pick_instruction(bench, OPERAND_TYPE, OPERAND_TOKEN);
		if (at)
			bench->bytes[at->offset + at->size - 4] += (uint8_t)nudge;
		break;
	default:
		vec_each (clause, &bench->code.body.clauses)
			*(nudge % 2 ? &clause->try_length : &clause->handler_offset) += nudge;
	}
}

static void assert_sensible(const struct bench *bench, const struct check_result *result)
{
	enum verdict worst = VERDICT_OK;
	vec_each (finding, &result->findings) {
		enum verdict verdict = verify_rules[finding->rule].verdict;
		worst = verdict == VERDICT_HAZARD ? worst : MAX(worst, verdict);
		assert_in_range(finding->offset, 0, bench->code.body.code.len - 1);
		assert_true(*finding->message && *finding->hint);
	}
	assert_int_equal(result->verdict, worst);
	assert_int_not_equal(result->verdict, VERDICT_UNCHECKED);
}

static void mutants_get_sensible_findings(void **state)
{
	struct bench *bench = *state;
	struct il_text text = {0};
	unsigned invalid = 0;
	for (unsigned i = 0; i < MUTANTS; i++) {
		pick_method(bench);
		for (unsigned left = 1 + i % 3; left > 0; left--)
			mutate(bench);
		enum verdict verdict = check(bench, false)->verdict;
		const struct check_result *result = check(bench, true);
		assert_sensible(bench, result);
		assert_int_equal(result->verdict, verdict);
		invalid += verdict == VERDICT_INVALID;
		il_text_of_code(&bench->code, &text);
	}
	assert_in_range(invalid, MUTANTS / 2, MUTANTS);
	il_text_deinit(&text);
}

// With no branch and no throw to hide it, the stack must come out wrong.
static void a_dropped_load_is_always_noticed(void **state)
{
	struct bench *bench = *state;
	for (unsigned tried = 0; tried < MUTANTS / 10;) {
		pick_method(bench);
		const struct cil_instruction *at =
			pick_instruction(bench, OPERAND_NONE, OPERAND_TOKEN);
		if (at->opcode->operation != OP_LDARG ||
		    pick_instruction(bench, OPERAND_BRANCH8, OPERAND_SWITCH) ||
		    vec_last(&bench->instructions)->opcode->operation != OP_RET)
			continue;
		memset(bench->bytes + at->offset, 0, at->size);
		assert_int_equal(check(bench, false)->verdict, VERDICT_INVALID);
		tried++;
	}
}

static struct cil_item unreadable_token(void *arg, uint32_t token)
{
	(void)arg;
	(void)token;
	return (struct cil_item){.kind = ITEM_UNREADABLE};
}

static void assert_only_rule(struct bench *bench, const void *bytes, size_t len, enum rule rule)
{
	bench->code.body = (struct cil_body){
		.code = {bytes, len}, .max_stack = UINT16_MAX, .clauses = bench->code.body.clauses};
	bench->code.body.clauses.len = 0;
	const struct check_result *result = check(bench, false);
	assert_int_equal(result->findings.len, rule < RULE_COUNT);
	if (rule < RULE_COUNT)
		assert_string_equal(verify_rules[result->findings.items[0].rule].name,
				    verify_rules[rule].name);
}

static void a_token_that_cannot_be_read_is_unchecked(void **state)
{
	struct bench *bench = *state;
	static const uint8_t throws_text[] = {0x72, 1, 0, 0, 0x70, 0x7a};
	pick_method(bench);
	assert_only_rule(bench, throws_text, sizeof(throws_text), RULE_COUNT);
	bench->code.resolve = unreadable_token;
	assert_only_rule(bench, throws_text, sizeof(throws_text), RULE_UNREADABLE);
}

// Nulls, as many blocks that each carry them all, and a throw.
static void assert_deep_stack(struct bench *bench, size_t depth, enum rule rule)
{
	struct strbuf code = {0};
	strbuf_add_repeated(&code, 0x14, depth);
	for (size_t i = 0; i < depth; i++)
		strbuf_add_bytes(&code, "\x2b", 2);
	strbuf_add_char(&code, 0x7a);
	assert_only_rule(bench, code.data, code.len, rule);
	strbuf_deinit(&code);
}

static void quadratic_work_is_cut_short(void **state)
{
	pick_method(*state);
	assert_deep_stack(*state, 300, RULE_COUNT);
	assert_deep_stack(*state, 3000, RULE_TOO_COMPLEX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mutants_get_sensible_findings),
		cmocka_unit_test(a_dropped_load_is_always_noticed),
		cmocka_unit_test(a_token_that_cannot_be_read_is_unchecked),
		cmocka_unit_test(quadratic_work_is_cut_short),
	};
	return cmocka_run_group_tests(tests, open_bench, close_bench);
}
