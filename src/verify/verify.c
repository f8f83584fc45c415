#include "verify/steps.h"

struct checker *checker_create(void)
{
	return xcalloc(1, sizeof(struct checker));
}

void checker_destroy(struct checker *c)
{
	if (!c)
		return;
	checker_destroy(c->trial);
	vec_deinit(&c->result.findings);
	vec_deinit(&c->result.stacks);
	vec_deinit(&c->steps);
	vec_deinit(&c->step_at);
	vec_deinit(&c->exits);
	vec_deinit(&c->blocks);
	vec_deinit(&c->variables);
	vec_deinit(&c->queue);
	vec_deinit(&c->stack_memory);
	map_deinit(&c->reported);
	strbuf_deinit(&c->scratch);
	arena_deinit(&c->arena);
	free(c);
}

static void start(struct checker *c, const struct cil_code *code,
		  const struct check_options *options)
{
	c->code = code;
	c->method = code->method;
	c->context = code->method->signature->result->context;
	c->context->doubt = NULL;
	c->options = *options;
	c->result.verdict = VERDICT_OK;
	c->result.findings.len = c->result.stacks.len = 0;
	c->steps.len = c->exits.len = c->blocks.len = c->variables.len = 0;
	c->step = 0;
	memset(c->rules_tripped, 0, sizeof(c->rules_tripped));
	c->recording = true;
	c->path_is_lost = c->this_is_reassigned = c->now.depth_in_doubt = false;
	if (c->reported.len)
		map_deinit(&c->reported);
	arena_reset(&c->arena);
}

// At one place, the gravest first; the rest of the order only makes it the same every time.
static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	if (a->offset != b->offset)
		return COMPARE(a->offset, b->offset);
	if (a->rule != b->rule)
		return COMPARE(a->rule, b->rule);
	int order = strcmp(a->message, b->message);
	return order ? order : COMPARE(a->origin_offset, b->origin_offset);
}

// Drops repeats, and an overflow of a .maxstack that ILGenerator worked out from faulty code.
static void prune_findings(struct checker *c)
{
	bool is_miscounted = false;
	vec_each (finding, &c->result.findings)
		is_miscounted |= c->code->is_from_generator &&
				 finding->rule != RULE_STACK_OVERFLOW &&
				 verify_rules[finding->rule].verdict == VERDICT_INVALID;
	struct finding *kept = c->result.findings.items;
	size_t count = 0;
	vec_each (finding, &c->result.findings)
		if (!(is_miscounted && finding->rule == RULE_STACK_OVERFLOW) &&
		    !(count && compare_findings(&kept[count - 1], finding) == 0))
			kept[count++] = *finding;
	c->result.findings.len = count;
}

static void check_body(struct checker *c)
{
	variables_declare(c);
	bool sound = layout_decode(c) && regions_check_clauses(c);
	for (size_t i = 0; c->options.with_stacks && i < c->steps.len; i++)
		vec_push(&c->result.stacks, (struct instruction_stacks){0});
	if (!sound)
		return;
	layout_make_blocks(c);
	if (!regions_check_control(c))
		return;
	variables_check(c);
	flow_run(c);
}

const struct check_result *checker_run(struct checker *c, const struct cil_code *code,
				       const struct check_options *options)
{
	start(c, code, options);
	check_body(c);
	vec_sort(&c->result.findings, compare_findings);
	prune_findings(c);
	if (c->result.verdict == VERDICT_INVALID && !c->resizing.opcode)
		resize_explain(c);
	return &c->result;
}
