// Decodes a body into steps and blocks, and checks what needs no types: opcodes, tokens, variable
// numbers, prefixes and branch targets. These hold in code that is never reached, too.
#include "base/text.h"
#include "verify/report.h"

enum { CODE_SIZE_MAX = 16 << 20, NO_CHECK_FLAGS = 7 };

static void check_variable(struct checker *c, const struct il_step *step)
{
	enum cil_operation operation = step->at.opcode->operation;
	bool is_argument = names_argument(operation);
	if (!is_argument && !names_local(operation))
		return;
	if (is_argument && operation != OP_LDARG && step->at.operand == 0)
		c->this_is_reassigned = true;
	size_t count = is_argument ? c->argument_count : c->variables.len - c->argument_count;
	const char *noun = is_argument ? "argument" : "local";
	if ((size_t)step->at.operand >= count &&
	    is_new_cause(c, RULE_BAD_VARIABLE, 2 * (uint32_t)step->at.operand + is_argument))
		REPORT(c, RULE_BAD_VARIABLE, NULL, "there is no %s %d: the method has %zu %s%s",
		       noun, (int)step->at.operand, count, noun, text_plural(count));
}

// A token of the wrong kind is left as ITEM_NONE.
static void resolve_token(struct checker *c, struct il_step *step)
{
	static const char *const nouns[] = {
		[ITEM_NONE] = "nothing",	  [ITEM_TYPE] = "a type",
		[ITEM_METHOD] = "a method",	  [ITEM_FIELD] = "a field",
		[ITEM_SIGNATURE] = "a signature", [ITEM_STRING] = "a string",
	};
	uint32_t token = (uint32_t)step->at.operand;
	struct cil_item item = cil_code_item(c->code, token);
	if (c->context->doubt)
		report_doubt(c);
	bool any_member = step->at.opcode->operand == OPERAND_TOKEN;
	enum cil_item_kind wanted = ITEM_TYPE + (step->at.opcode->operand - OPERAND_TYPE);
	if (any_member ? item.kind >= ITEM_TYPE && item.kind <= ITEM_FIELD : item.kind == wanted)
		step->item = item;
	else if (item.kind == ITEM_UNREADABLE)
		REPORT(c, RULE_UNREADABLE, NULL, "what token 0x%08x stands for cannot be read",
		       token);
	else
		REPORT(c, RULE_BAD_TOKEN, NULL, "%s needs %s, but token 0x%08x stands for %s",
		       this_mnemonic(c), any_member ? "a type, method or field" : nouns[wanted],
		       token, nouns[item.kind]);
}

// III.2
static unsigned prefixes_allowed(const struct il_step *step)
{
	switch (step->at.opcode->operation) {
	case OP_LDFLD:
	case OP_STFLD:
		return PREFIX_UNALIGNED | PREFIX_VOLATILE | PREFIX_NO;
	case OP_LDIND:
	case OP_STIND:
	case OP_INITBLK:
	case OP_CPBLK:
		return PREFIX_UNALIGNED | PREFIX_VOLATILE;
	case OP_LDSFLD:
	case OP_STSFLD:
		return PREFIX_VOLATILE;
	case OP_CALL:
	case OP_CALLVIRT: {
		const struct cil_method *method = step->item.method;
		bool element_address = !method || (method->owner && cil_is_array(method->owner) &&
						   strcmp(method->name, "Address") == 0);
		return PREFIX_TAIL | PREFIX_CONSTRAINED | (element_address ? PREFIX_READONLY : 0U) |
		       (step->at.opcode->operation == OP_CALLVIRT ? PREFIX_NO : 0U);
	}
	case OP_CALLI:
		return PREFIX_TAIL;
	case OP_LDFTN:
		return PREFIX_CONSTRAINED;
	case OP_LDELEMA:
		return PREFIX_READONLY | PREFIX_NO;
	case OP_LDELEM:
	case OP_STELEM:
	case OP_CAST:
	case OP_UNBOX:
	case OP_LDVIRTFTN:
		return PREFIX_NO;
	default:
		return 0;
	}
}

// Attaches to `step`, the instruction just decoded, the prefixes before it. A finding is reported
// at the prefix that is at fault.
static void attach_prefixes(struct checker *c, struct il_step *step)
{
	uint32_t last = c->step;
	while (c->step > 0 && c->steps.items[c->step - 1].at.opcode->operation == OP_PREFIX) {
		c->step--;
		const struct cil_instruction *at = &this_step(c)->at;
		uint8_t prefix = (uint8_t)at->opcode->detail;
		if (step->prefixes & prefix) {
			REPORT(c, RULE_BAD_PREFIX, NULL, "%s is given twice", this_mnemonic(c));
		} else if (prefixes_allowed(step) & prefix) {
			step->prefixes |= prefix;
		} else if (trips(c, RULE_BAD_PREFIX)) {
			finding_show(c,
				     report(c, RULE_BAD_PREFIX, NULL, "%s cannot stand before %s",
					    this_mnemonic(c), step->at.opcode->mnemonic),
				     last, "");
		}
		if ((prefix == PREFIX_UNALIGNED && at->operand != 1 && at->operand != 2 &&
		     at->operand != 4) ||
		    (prefix == PREFIX_NO && at->operand > NO_CHECK_FLAGS))
			REPORT_HINT(c, RULE_BAD_PREFIX, "Give the prefix the operand 1, 2 or 4.",
				    NULL, "%s cannot take the operand %d", this_mnemonic(c),
				    (int)at->operand);
	}
	c->step = last;
}

static struct finding *report_cut_off(struct checker *c, uint32_t offset)
{
	struct cil_instruction at;
	if (!decode_opcode(c->code, offset, &at))
		return report(c, RULE_BAD_OPCODE, NULL, "the body ends inside an opcode");
	const char *name = at.opcode->mnemonic;
	uint32_t needed = operand_size(at.opcode);
	size_t left = c->code->body.code.len - offset - (at.size - needed);
	struct finding *finding =
		at.opcode->operand == OPERAND_SWITCH
			? report(c, RULE_BAD_OPCODE, NULL,
				 "the body ends inside the table of switch")
			: report(c, RULE_BAD_OPCODE, NULL,
				 "%s takes an operand of %u byte%s, but the body has only %zu left",
				 name, needed, text_plural(needed), left);
	finding->rows[0] = (struct excerpt_row){offset, name, "", "is cut off"};
	finding->row_count = 1;
	if (!c->code->is_from_generator)
		finding->hint = text_of(c, "Give %s an operand of the size that it takes.", name);
	return finding;
}

static void report_undecodable(struct checker *c, uint32_t offset, enum decode_status status)
{
	const uint8_t *at = c->code->body.code.data + offset;
	if (!trips(c, RULE_BAD_OPCODE))
		return;
	struct finding *finding =
		status == DECODE_CUT_OFF
			? report_cut_off(c, offset)
			: report(c, RULE_BAD_OPCODE, NULL, "0x%02x%s is no opcode", at[0],
				 at[0] == 0xfe ? text_of(c, " 0x%02x", at[1]) : "");
	finding->offset = offset;
}

static bool is_yield(const struct checker *c, const struct il_step *step)
{
	enum cil_operation operation = step->at.opcode->operation;
	return c->options.is_yield && step->item.kind == ITEM_METHOD &&
	       (operation == OP_CALL || operation == OP_CALLVIRT || operation == OP_NEWOBJ) &&
	       c->options.is_yield(c->options.arg, step->item.method);
}

static void examine_step(struct checker *c, struct il_step *step)
{
	if (step->at.opcode->operand >= OPERAND_TYPE) {
		resolve_token(c, step);
		// A yield point ends its block, so that what is alive there is known by block.
		step->marks = is_yield(c, step) ? IS_YIELD : 0;
	} else {
		check_variable(c, step);
	}
	if (step->marks || step_branches(step) || !step_falls_through(step))
		vec_push(&c->exits, c->step);
	if (c->step > 0 && step[-1].at.opcode->operation == OP_PREFIX &&
	    step->at.opcode->operation != OP_PREFIX)
		attach_prefixes(c, step);
}

static bool decode_steps(struct checker *c)
{
	uint32_t size = (uint32_t)c->code->body.code.len;
	vec_reserve(&c->step_at, size);
	memset(c->step_at.items, 0xff, size * sizeof(uint32_t));
	for (uint32_t offset = 0; offset < size; offset += this_step(c)->at.size) {
		vec_reserve(&c->steps, c->steps.len + 1);
		struct il_step *step = &c->steps.items[c->steps.len];
		*step = (struct il_step){0};
		enum decode_status status = cil_decode(c->code, offset, &step->at);
		bool is_resized = c->resizing.opcode && resize_decode(c, offset, &step->at);
		if (status != DECODED && !is_resized) {
			report_undecodable(c, offset, status);
			return false;
		}
		c->step = c->step_at.items[offset] = (uint32_t)c->steps.len++;
		// A trial size (resize.c) leaves the token out, so there is none to examine.
		if (!is_resized || step->at.opcode->operand < OPERAND_TYPE)
			examine_step(c, step);
	}
	return true;
}

bool layout_mark_target(struct checker *c, int64_t offset)
{
	if (offset < 0 || (uint64_t)offset >= c->code->body.code.len)
		return false;
	uint32_t index = c->step_at.items[offset];
	if (index == NO_STEP ||
	    (index > 0 && c->steps.items[index - 1].at.opcode->operation == OP_PREFIX))
		return false;
	c->steps.items[index].marks |= STARTS_BLOCK;
	return true;
}

static void report_target(struct checker *c, int64_t target)
{
	if (!is_new_cause(c, RULE_BAD_BRANCH, (uint32_t)target) || !trips(c, RULE_BAD_BRANCH))
		return;
	if (target < 0 || (uint64_t)target >= c->code->body.code.len) {
		bool at_end = (uint64_t)target == c->code->body.code.len;
		struct finding *finding =
			report(c, RULE_BAD_BRANCH, NULL, "the branch leads %s the body",
			       target < 0 ? "before the start of" : "past the end of");
		if (at_end)
			finding->hint =
				"Its label stands after the last instruction: emit ret there.";
		return;
	}
	int64_t start = target - 1;
	while (c->step_at.items[start] == NO_STEP)
		start--;
	bool after_prefix = c->step_at.items[target] != NO_STEP;
	struct finding *finding = report(c, RULE_BAD_BRANCH, NULL,
					 "the branch target IL_%04x is %s", (unsigned)target,
					 after_prefix ? "between a prefix and its instruction"
						      : "in the middle of an instruction");
	finding_show(c, finding, c->step_at.items[start],
		     after_prefix ? "is skipped" : "covers the target");
}

static bool mark_targets(struct checker *c)
{
	bool sound = true;
	c->steps.items[0].marks |= STARTS_BLOCK;
	vec_each (exit, &c->exits) {
		c->step = *exit;
		struct il_step *step = this_step(c);
		int64_t target;
		for (uint32_t cursor = 0; step_next_target(c, step, &cursor, &target);) {
			if (!layout_mark_target(c, target)) {
				report_target(c, target);
				sound = false;
			} else if (target > step->at.offset) {
				c->steps.items[c->step_at.items[target]].marks |= IS_FORWARD_TARGET;
			}
		}
		if (c->step + 1 < c->steps.len)
			step[1].marks |= STARTS_BLOCK;
	}
	return sound;
}

bool layout_decode(struct checker *c)
{
	size_t size = c->code->body.code.len;
	if (size == 0)
		REPORT(c, RULE_BAD_BODY, NULL, "the body has no instructions");
	if (size > CODE_SIZE_MAX)
		REPORT(c, RULE_TOO_COMPLEX, NULL, "the body has %zu bytes; the limit is %d", size,
		       CODE_SIZE_MAX);
	if (size == 0 || size > CODE_SIZE_MAX || !decode_steps(c))
		return false;
	bool sound = mark_targets(c);
	c->step = (uint32_t)c->steps.len - 1;
	// A branch to the end and falling off the end have one cause, a missing ret.
	if (!sound && !is_new_cause(c, RULE_BAD_BRANCH, (uint32_t)size))
		return false;
	if (this_step(c)->at.opcode->operation == OP_PREFIX)
		REPORT(c, RULE_BAD_PREFIX, NULL, "no instruction follows %s", this_mnemonic(c));
	else if (step_falls_through(this_step(c)))
		REPORT(c, RULE_FALLS_OFF_END, NULL, "control runs off the end of the body after %s",
		       this_mnemonic(c));
	return sound;
}

void layout_make_blocks(struct checker *c)
{
	uint32_t count = (uint32_t)c->steps.len;
	struct il_step *steps = c->steps.items;
	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !(steps[end].marks & STARTS_BLOCK);)
			end++;
		steps[first].block = (uint32_t)c->blocks.len;
		vec_push(&c->blocks, (struct block){.first = first, .end = end});
	}
}
