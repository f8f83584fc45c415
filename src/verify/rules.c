#include "verify/rules.h"

#include <string.h>

const struct rule_info verify_rules[RULE_COUNT] = {
#define AS_ROW(id, name, verdict, ...) {name, VERDICT_##verdict, __VA_ARGS__},
	RULES(AS_ROW)
#undef AS_ROW
};

// Hints for IL from an ILGenerator, whose user writes no header, branch offset, token or clause.
static const char *const generator_hints[RULE_COUNT] = {
	[RULE_BAD_BODY] = "Emit at least one instruction, such as ret or throw.",
	[RULE_BAD_OPCODE] = "Emit writes an operand in the size of its C# type: check that each "
			    "has the type that its opcode takes.",
	[RULE_BAD_BRANCH] = "Give Emit a Label, not a number, and use the long form (Br, not Br_S) "
			    "beyond 127 bytes.",
	[RULE_BAD_TOKEN] = "Give Emit the Type, MethodInfo, ConstructorInfo, FieldInfo or string "
			   "that the opcode takes; calli needs EmitCalli.",
	[RULE_BAD_VARIABLE] =
		"Use a local from DeclareLocal of this same ILGenerator, or correct the number: "
		"they count from 0, and only an instance method has this as argument 0.",
	[RULE_STACK_OVERFLOW] =
		"ILGenerator has miscounted the stack. Give Emit each call's MethodInfo, not its "
		"token, and carry no values across a backward branch.",
	[RULE_BAD_REGION] = "Give each BeginExceptionBlock a handler and an EndExceptionBlock, and "
			    "end inner blocks first.",
	[RULE_REGION_EXIT] = "Leave a try or catch block with Leave; in a finally block or a "
			     "filter, branch to a label at its end.",
};

const char *verify_rule_hint(enum rule rule, bool for_generator)
{
	return for_generator && generator_hints[rule] ? generator_hints[rule]
						      : verify_rules[rule].hint;
}

bool verify_rule_named(const char *name, enum rule *ret)
{
	for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
		if (strcmp(verify_rules[rule].name, name) == 0) {
			*ret = rule;
			return true;
		}
	}
	return false;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"ok", "unverifiable", "unchecked", "invalid", "hazard"};
	return names[verdict];
}
