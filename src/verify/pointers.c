// Where managed pointers come from, and what goes wrong when one is lost to the collector or
// outlives what it points to (ECMA-335 I.8.2.1.1, II.7.1.2, III.1.1.5.2).
#include "verify/steps.h"

struct origin origin_here(const struct checker *c, enum pointer_place place)
{
	return (struct origin){.step = c->step, .places = (uint8_t)place};
}

struct origin origin_inside(const struct checker *c, const struct value *base)
{
	if (base->kind == VALUE_OBJECT) {
		struct origin origin = origin_here(
			c, base->origin.places == INTO_PINNED ? INTO_PINNED : INTO_HEAP);
		origin.root = base->origin.root;
		return origin;
	}
	struct origin origin = base->origin.places ? base->origin : origin_here(c, INTO_UNKNOWN);
	// For a pointer of the caller's or of unknown origin, this instruction is the best to cite.
	if (!(origin.places & ~(INTO_CALLER | INTO_UNKNOWN)))
		origin.step = c->step;
	return origin;
}

void origin_inherit(const struct checker *c, struct value *loaded, const struct value *holder)
{
	struct origin within = variables_origin_within(c, holder);
	if (within.places & (INTO_FRAME | INTO_FRAME_PERHAPS) &&
	    value_holds_pointer(c->method, loaded))
		loaded->origin = within;
}

// The constructors of the spans keep the pointer that they are given.
static bool wraps_pointer(const struct il_step *step)
{
	const struct cil_method *method = step->item.kind == ITEM_METHOD ? step->item.method : NULL;
	return method && method->owner && strcmp(method->name, ".ctor") == 0 &&
	       (cil_class_is(method->owner->class, "Span`1") ||
		cil_class_is(method->owner->class, "ReadOnlySpan`1"));
}

struct origin origin_of_result(const struct checker *c, const struct value *arguments, size_t count)
{
	const struct il_step *step = this_step(c);
	const struct cil_type *owner =
		step->item.kind == ITEM_METHOD ? step->item.method->owner : NULL;
	if (count > 0 && owner && cil_is_array(owner))
		return origin_inside(c, &arguments[0]);
	if (count > 0 && wraps_pointer(step))
		return origin_inside(c, &arguments[0]);
	struct origin origin = origin_here(c, INTO_UNKNOWN);
	for (size_t i = 0; i < count; i++) {
		// A span's own address is passed to its methods, which return what it points to.
		bool is_span = arguments[i].kind == VALUE_BYREF &&
			       cil_is_byref_like(c->method, arguments[i].type);
		if (is_span ? variables_origin_within(c, &arguments[i]).places & INTO_FRAME
			    : arguments[i].origin.places & (INTO_FRAME | INTO_FRAME_PERHAPS))
			origin.places |= INTO_FRAME_PERHAPS;
	}
	return origin;
}

// The pinned local that holds the object `root` now, or else any that holds something, or NULL.
static const struct variable *find_pin(const struct checker *c, uint32_t root, bool *same)
{
	const struct variable *other = NULL;
	*same = false;
	for (uint32_t cell = 0; cell < c->cell_count; cell++) {
		const struct variable *variable = c->followed[cell];
		if (!variable->pinned || !c->now.cells[cell].places)
			continue;
		other = variable;
		*same = root && c->now.cells[cell].root == root;
		if (*same)
			break;
	}
	return other;
}

void check_untracking(struct checker *c, const struct value *value)
{
	uint8_t places = value->origin.places;
	if (value->kind == VALUE_OBJECT && !places)
		places = value->type ? INTO_HEAP : INTO_UNKNOWN;
	bool same;
	const struct variable *pin = find_pin(c, value->origin.root, &same);
	bool pinned = same || (places & INTO_PINNED && pin && !(places & INTO_HEAP));
	if (!pinned && places & (INTO_HEAP | INTO_PINNED)) {
		REPORT(c, RULE_UNPINNED_POINTER, value,
		       "%s into the heap becomes a number with no pin %s, so it goes stale when "
		       "the collector moves the object",
		       value->kind == VALUE_OBJECT ? "a reference" : "a managed pointer",
		       pin ? text_of(c, "seen for its object (%s pins another)",
				     variable_text(c, pin))
			   : "seen in this method");
	} else if (pinned) {
		REPORT_HINT(c, RULE_POINTER_TO_NATIVE,
			    "This is correct as long as the number is not used after that local is "
			    "overwritten or the method returns.",
			    value, "%s becomes a number while %s keeps its target pinned",
			    a_value(c, value), variable_text(c, pin));
	} else if (places == INTO_FRAME) {
		REPORT_HINT(c, RULE_POINTER_TO_NATIVE,
			    "The stack does not move: this is correct as long as the number is not "
			    "used after the method returns.",
			    value, "%s into the stack becomes a number", a_value(c, value));
	} else {
		REPORT(c, RULE_POINTER_TO_NATIVE, value, "%s%s becomes a number", a_value(c, value),
		       places_text(places));
	}
}

static const char *keeping_hint(struct checker *c, const struct value *value)
{
	uint8_t places = value->origin.places;
	const char *maker = places && value->origin.step != NO_STEP
				    ? c->steps.items[value->origin.step].at.opcode->mnemonic
				    : "the instruction that made it";
	const char *otherwise = "";
	if (places & INTO_FRAME)
		otherwise = text_of(c,
				    ", or repeat %s where it is needed: a stack pointer cannot "
				    "outlive its frame",
				    maker);
	else if (places & (INTO_HEAP | INTO_PINNED))
		otherwise = text_of(c, ", or store the object and repeat %s later", maker);
	else if (places == INTO_STATIC)
		otherwise = ", or repeat ldsflda later";
	return text_of(c, "Keep the pointer in a local of type %s&%s.", type_text(c, value->type),
		       otherwise);
}

void report_pointer_in_integer(struct checker *c, const struct value *value, const char *action,
			       const char *expected)
{
	struct finding *finding =
		report(c, RULE_POINTER_IN_INTEGER, value, "a managed pointer%s is %s",
		       places_text(value->origin.places), action);
	finding_expect(c, finding, expected);
	bool is_wide = strstr(expected, "64");
	bool unboxed = value->flags & IS_DIRECT &&
		       c->steps.items[value->step].at.opcode->operation == OP_UNBOX;
	finding->hint = text_of(c, "%s %s If the value was meant, read it with `%s %s`%s.",
				keeping_hint(c, value),
				is_wide ? "The collector loses track of a pointer in an integer."
					: "It would fit the integer only on 32 bits, and the "
					  "collector loses track of it there.",
				unboxed ? "unbox.any" : "ldobj", type_text(c, value->type),
				unboxed ? " in place of unbox" : "");
}

void report_pointer_in_field(struct checker *c, const struct value *value, const char *action,
			     const char *expected)
{
	struct finding *finding =
		report(c, RULE_POINTER_IN_FIELD, value, "a managed pointer%s is %s",
		       places_text(value->origin.places), action);
	finding_expect(c, finding, expected);
	finding->hint = text_of(c, "%s Only a ref field of a byref-like type may hold one.",
				keeping_hint(c, value));
}

void check_escape(struct checker *c, const struct value *value, uint8_t places, const char *action)
{
	if (!(value->origin.places & (INTO_FRAME | INTO_FRAME_PERHAPS)) ||
	    !(places & (INTO_CALLER | INTO_HEAP | INTO_STATIC)))
		return;
	// An address that is stored as a number is often no longer used when the frame ends.
	bool returns = this_step(c)->at.opcode->operation == OP_RET;
	bool certain =
		value->origin.places & INTO_FRAME && (returns || !kind_is_integer(value->kind));
	enum rule rule = certain ? RULE_STACK_ESCAPES : RULE_STACK_MAY_ESCAPE;
	if (trips(c, rule))
		finding_show(c,
			     report(c, rule, value,
				    "%s%s is %s, and %s the frame that it points into",
				    a_value(c, value), places_text(value->origin.places), action,
				    certain ? "outlives" : "may outlive"),
			     c->step, returns ? "ends the frame" : "stores it outside the frame");
}
