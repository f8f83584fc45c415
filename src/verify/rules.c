#include "verify/rules.h"

#include <string.h>

const struct rule_info verify_rules[RULE_COUNT] = {
#define AS_ROW(id, name, verdict, ...) {name, VERDICT_##verdict, __VA_ARGS__},
	RULES(AS_ROW)
#undef AS_ROW
};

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
