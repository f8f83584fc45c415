// A pattern is the user's glob over method names, as method_name_format() writes them. `Add`,
// `Calc.Add(int, int)` and `Shop.*` are patterns. One also matches, less well, the lambdas and
// state machines that a compiler made out of a method that it matches.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pattern;

struct pattern *pattern_create(const char *text);
void pattern_destroy(struct pattern *pattern);

// Worst first. Of a set of names, take those that are at least as good as MATCH_GENERATED; only
// if there are none, take those that match when case is ignored.
enum match {
	MATCH_NONE,
	MATCH_GENERATED_ANY_CASE,
	MATCH_ANY_CASE,
	MATCH_GENERATED, // a state machine, lambda or local function of a method that matches
	MATCH_DIRECT,
};

static inline bool match_is_generated(enum match match)
{
	return match == MATCH_GENERATED || match == MATCH_GENERATED_ANY_CASE;
}

enum match pattern_match(struct pattern *pattern, const char *name);
// The same for a name that still has its type parameters, where the pattern may have arguments.
// What was adopted does not count.
enum match pattern_match_declaration(struct pattern *pattern, const char *name);
// As pattern_match(), where no better match can be waited for: shared code that may serve the
// pattern's type arguments matches directly. What was adopted does not count.
enum match pattern_match_alone(struct pattern *pattern, const char *name);
// From now on the methods of the F# closure in `name` match, as made out of a method that matched
// like `match`. False if that is nothing new, or no closure.
bool pattern_adopt(struct pattern *pattern, const char *name, enum match match);
// False if no method with this bare name ("Add") can match directly; much cheaper than formatting.
bool pattern_may_match_method(const struct pattern *pattern, const char *method);
// Whether it has a wildcard, and names a type or a namespace too: `String.*`, but not `*Add*`.
bool pattern_is_qualified_glob(const struct pattern *pattern);
// How many typing mistakes would explain `name` not matching; SIZE_MAX if it is unlike.
size_t pattern_distance(struct pattern *pattern, const char *name);
