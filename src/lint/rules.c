#include "lint/rules.h"

#include <string.h>

static const struct {
	const char *name, *summary;
} RULES[] = {
#define AS_ROW(id, name, summary) [id] = {name, summary},
	LINT_RULES(AS_ROW)
#undef AS_ROW
};

const char *lint_rule_name(enum lint_rule rule)
{
	return RULES[rule].name;
}

const char *lint_rule_summary(enum lint_rule rule)
{
	return RULES[rule].summary;
}

enum lint_rule lint_rule_named(const char *name)
{
	enum lint_rule rule = 0;
	while (rule < LINT_RULE_COUNT && strcmp(RULES[rule].name, name) != 0)
		rule++;
	return rule;
}
