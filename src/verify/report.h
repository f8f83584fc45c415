// How the steps of the checker report a finding and format its texts.
#pragma once

#include "verify/checker.h"

// Notes that the current step breaks `rule`. True if a finding is wanted now.
bool trips(struct checker *c, enum rule rule);
// Whether `rule` is asked about `cause` for the first time in this body.
bool is_new_cause(struct checker *c, enum rule rule, uint32_t cause);
// Adds a finding at the current step. `culprit` may be NULL. The pointer holds until the next.
struct finding *report(struct checker *c, enum rule rule, const struct value *culprit,
		       const char *format, ...) PRINTF_LIKE(4, 5);
// Notes the rule and adds the finding. The texts are made only if it is wanted.
#define REPORT(c, rule, ...) ((void)(trips(c, rule) && report(c, rule, __VA_ARGS__)))
// The same with a hint of its own, whose text is also made only then.
#define REPORT_HINT(c, rule, hint_text, ...)                                                       \
	((void)(trips(c, rule) && (report(c, rule, __VA_ARGS__)->hint = (hint_text))))

// Adds an instruction to the excerpt, or replaces its note.
void finding_show(struct checker *c, struct finding *finding, uint32_t step, const char *note);
// Adds the instructions that made `value`.
void finding_show_value(struct checker *c, struct finding *finding, const struct value *value);
// Says what the current step needs.
void finding_expect(struct checker *c, struct finding *finding, const char *expected);
// Turns the context's doubt, if it has one, into a finding, and clears it.
void report_doubt(struct checker *c);

// These texts last as long as the findings.
const char *text_of(struct checker *c, const char *format, ...) PRINTF_LIKE(2, 3);
const char *type_text(struct checker *c, const struct cil_type *type);
const char *value_text(struct checker *c, const struct value *value);
// `Shop.Order::Add`
const char *member_text(struct checker *c, const struct cil_type *owner, const char *name);
// "local 2", "argument 0"
const char *variable_text(struct checker *c, const struct variable *variable);
// "an int32", but "null".
const char *with_article(struct checker *c, const char *noun);
const char *a_type(struct checker *c, const struct cil_type *type);
const char *a_value(struct checker *c, const struct value *value);
// " into the heap"; empty if nothing is known.
const char *places_text(uint8_t places);
