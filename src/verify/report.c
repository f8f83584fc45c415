#include "verify/report.h"

#include "cil/format.h"

enum { FINDINGS_MAX = 20000 }; // of one body; beyond it, each rule is reported once

bool is_new_cause(struct checker *c, enum rule rule, uint32_t cause)
{
	bool is_new;
	map_insert(&c->reported, (uint64_t)rule << 32 | cause, &is_new);
	return is_new;
}

bool trips(struct checker *c, enum rule rule)
{
	const struct rule_info *info = &verify_rules[rule];
	c->faults += info->verdict == VERDICT_INVALID && !c->context->doubt;
	if (!c->recording) {
		c->block->tripped = true;
		return false;
	}
	// After a lost operand or a missing reference, a complaint would rest on a guess.
	if (c->path_is_lost ||
	    (c->context->doubt && info->verdict != VERDICT_HAZARD && rule != RULE_STACK_UNDERFLOW))
		return false;
	if (c->now.depth_in_doubt && info->flags & OF_DEPTH)
		return false;
	bool again = c->rules_tripped[rule];
	c->rules_tripped[rule] = true;
	if (info->verdict != VERDICT_HAZARD)
		c->result.verdict = MAX(c->result.verdict, info->verdict);
	if (again && (info->flags & ONCE || c->result.findings.len >= FINDINGS_MAX))
		return false;
	return info->verdict != VERDICT_UNVERIFIABLE || info->flags & NOTABLE ||
	       !c->options.skip_routine;
}

static const char *take_scratch(struct checker *c)
{
	const char *text = arena_strdup(&c->arena, strbuf_text(&c->scratch));
	strbuf_truncate(&c->scratch, 0);
	return text;
}

const char *text_of(struct checker *c, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	strbuf_vprintf(&c->scratch, format, args);
	va_end(args);
	return take_scratch(c);
}

const char *type_text(struct checker *c, const struct cil_type *type)
{
	cil_format_type(c->method, type, &c->scratch);
	return take_scratch(c);
}

const char *value_text(struct checker *c, const struct value *value)
{
	value_format(c->method, value, &c->scratch);
	return take_scratch(c);
}

const char *member_text(struct checker *c, const struct cil_type *owner, const char *name)
{
	return owner ? text_of(c, "%s::%s", type_text(c, owner), name) : name;
}

const char *variable_text(struct checker *c, const struct variable *variable)
{
	size_t index = (size_t)(variable - c->variables.items);
	return index < c->argument_count ? text_of(c, "argument %zu", index)
					 : text_of(c, "local %zu", index - c->argument_count);
}

const char *with_article(struct checker *c, const char *noun)
{
	if (strcmp(noun, "null") == 0)
		return noun;
	return text_of(c, "%s %s", *noun && strchr("aeioAEIO", *noun) ? "an" : "a", noun);
}

const char *a_type(struct checker *c, const struct cil_type *type)
{
	return with_article(c, type_text(c, type));
}

const char *a_value(struct checker *c, const struct value *value)
{
	return with_article(c, value_text(c, value));
}

const char *places_text(uint8_t places)
{
	if (places & INTO_FRAME)
		return places & (INTO_HEAP | INTO_PINNED) ? " into the stack or the heap"
		       : places == INTO_FRAME		  ? " into the stack"
							  : " into the stack on some path";
	if (places & INTO_HEAP)
		return places & ~(INTO_HEAP | INTO_PINNED) ? " into the heap on some path"
							   : " into the heap";
	if (places & INTO_FRAME_PERHAPS)
		return " that may point into the stack";
	if (places & INTO_UNKNOWN)
		return "";
	if (places & INTO_CALLER)
		return " that the caller gave";
	if (places & INTO_STATIC)
		return " into a static field";
	return places ? " that is pinned" : "";
}

void finding_show(struct checker *c, struct finding *finding, uint32_t step, const char *note)
{
	if (step >= c->steps.len)
		return;
	const struct cil_instruction *at = &c->steps.items[step].at;
	size_t i = 0;
	while (i < finding->row_count && finding->rows[i].offset < at->offset)
		i++;
	struct excerpt_row *row = &finding->rows[i];
	if (i == finding->row_count || row->offset != at->offset) {
		if (finding->row_count == EXCERPT_ROWS_MAX)
			return;
		memmove(row + 1, row, (finding->row_count++ - i) * sizeof(*row));
	}
	cil_format_operand(c->code, at, &c->scratch);
	*row = (struct excerpt_row){at->offset, at->opcode->mnemonic, take_scratch(c), note};
}

static bool has_origin(const struct value *value)
{
	return value->origin.places && value->origin.step != NO_STEP && value->kind != VALUE_OBJECT;
}

void finding_show_value(struct checker *c, struct finding *finding, const struct value *value)
{
	if (!has_origin(value)) {
		finding_show(c, finding, value->step, text_of(c, "pushes %s", a_value(c, value)));
		return;
	}
	bool moved = value->origin.step != value->step;
	const char *what = moved ? "a pointer" : a_value(c, value);
	if (moved)
		finding_show(c, finding, value->step,
			     text_of(c, "passes it on as %s", a_value(c, value)));
	finding_show(c, finding, value->origin.step,
		     text_of(c, "%s %s%s", value->origin.places == INTO_CALLER ? "loads" : "makes",
			     what, places_text(value->origin.places)));
}

void finding_expect(struct checker *c, struct finding *finding, const char *expected)
{
	finding->expected = expected;
	finding_show(c, finding, c->step, text_of(c, "needs %s", with_article(c, expected)));
}

struct finding *report(struct checker *c, enum rule rule, const struct value *culprit,
		       const char *format, ...)
{
	va_list args;
	va_start(args, format);
	strbuf_vprintf(&c->scratch, format, args);
	va_end(args);
	struct finding finding = {
		.rule = rule,
		.offset = c->step < c->steps.len ? this_step(c)->at.offset : 0,
		.origin_offset = NO_OFFSET,
		.message = take_scratch(c),
		.hint = verify_rule_hint(rule, c->code->is_from_generator),
	};
	finding_show(c, &finding, c->step, "");
	if (culprit) {
		uint32_t origin = has_origin(culprit) ? culprit->origin.step : culprit->step;
		if (origin != NO_STEP)
			finding.origin_offset = c->steps.items[origin].at.offset;
		finding.found = value_text(c, culprit);
		finding_show_value(c, &finding, culprit);
	}
	vec_push(&c->result.findings, finding);
	return vec_last(&c->result.findings);
}

void report_doubt(struct checker *c)
{
	static const enum rule rules[] = {
		[FLAW_NO_ASSEMBLY] = RULE_MISSING_REFERENCE,
		[FLAW_NO_NAME] = RULE_MISSING_MEMBER,
		[FLAW_UNREADABLE] = RULE_UNREADABLE,
		[FLAW_MALFORMED] = RULE_BAD_TOKEN,
	};
	const struct cil_flaw *flaw = c->context->doubt;
	c->context->doubt = NULL;
	if (!flaw || !trips(c, rules[flaw->kind]))
		return;
	bool is_new;
	map_insert(&c->reported, hash_bytes(flaw->text, strlen(flaw->text)), &is_new);
	if (!is_new)
		return;
	struct finding *finding = report(c, rules[flaw->kind], NULL, "%s", flaw->text);
	if (flaw->kind == FLAW_MALFORMED)
		finding->hint = "Make the reference agree with the declaration: in its name, its "
				"signature, and in saying class or valuetype.";
}
