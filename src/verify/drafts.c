// The faults for which an ILGenerator refuses to complete a method.
#include "base/sorted.h"
#include "verify/report.h"

static const char NOT_COMPLETED[] = "so the method was never completed";

// False unless the last instruction returns or throws.
static bool decode_draft(struct checker *c, const struct il_draft *draft)
{
	struct cil_code code = {.body.code = {(const uint8_t *)draft->code.data, draft->code.len}};
	struct il_step step = {0};
	for (uint32_t offset = 0; offset < draft->code.len; offset += step.at.size) {
		if (cil_decode(&code, offset, &step.at) != DECODED)
			return false;
		vec_push(&c->steps, step);
	}
	return c->steps.len && !step_falls_through(&step) && !step_branches(&step);
}

static const struct cil_instruction *instruction_at(const struct checker *c, uint32_t offset)
{
	size_t after = BISECT(i, c->steps.len, c->steps.items[i].at.offset <= offset);
	return &c->steps.items[after - 1].at;
}

static void add_finding(struct checker *c, enum rule rule, const struct cil_instruction *at,
			const char *fault, const char *note)
{
	struct finding finding = {
		.rule = rule,
		.offset = at->offset,
		.origin_offset = NO_OFFSET,
		.message = text_of(c, "%s, %s", fault, NOT_COMPLETED),
		.hint = rule == RULE_BAD_BRANCH ? "Use the long form, such as Br for Br_S."
						: verify_rules[rule].hint,
		.rows = {{at->offset, at->opcode->mnemonic, "", note}},
		.row_count = 1,
	};
	vec_push(&c->result.findings, finding);
	c->result.verdict = VERDICT_INVALID;
}

static void check_branch(struct checker *c, const struct il_draft *draft,
			 const struct draft_branch *branch)
{
	const struct cil_instruction *at = instruction_at(c, branch->operand);
	// The label at the end of a block is marked when that is ended.
	bool awaits_block = at->opcode->operation == OP_LEAVE && draft->open_blocks.len &&
			    at->offset >= draft->open_blocks.items[0];
	if (branch->target >= 0)
		add_finding(
			c, RULE_BAD_BRANCH, at,
			text_of(c, "%s cannot reach IL_%04x with a distance of one byte",
				at->opcode->mnemonic, (unsigned)branch->target),
			text_of(c, "would need %lld", (long long)draft_branch_distance(branch)));
	else if (!awaits_block && is_new_cause(c, RULE_UNMARKED_LABEL, branch->label))
		add_finding(c, RULE_UNMARKED_LABEL, at,
			    text_of(c, "%s leads to a label that was never marked",
				    at->opcode->mnemonic),
			    text_of(c, "leads to label %u", branch->label));
}

const struct check_result *checker_run_draft(struct checker *c, const struct il_draft *draft)
{
	c->result.verdict = VERDICT_UNCHECKED;
	c->result.findings.len = c->result.stacks.len = c->steps.len = 0;
	map_deinit(&c->reported);
	arena_reset(&c->arena);
	if (!decode_draft(c, draft))
		return &c->result;
	vec_each (start, &draft->open_blocks)
		add_finding(c, RULE_UNCLOSED_BLOCK, instruction_at(c, *start),
			    "a try block was begun and never ended", "starts the block");
	vec_each (branch, &draft->branches)
		if (draft_branch_is_faulty(branch))
			check_branch(c, draft, branch);
	return &c->result;
}
