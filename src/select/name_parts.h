// These functions take a formatted method name apart again for matching, since a snapshot has only
// the formatted form. A name's head is all that stands before its parameter list.
#pragma once

#include <stdbool.h>

#include "base/strbuf.h"

bool name_is_word_char(char c);
// The length of what stands before the parameter list; the whole length if there is none.
size_t name_head_length(const char *name);
// Replaces `out` with a head in which `:` and `::` are dots, and that has no space after a comma
// and no arity mark (List`1).
void name_normalise(const char *head, size_t len, struct strbuf *out);
// The length of the <...> at `text`; of all the rest if it is never closed.
size_t name_group_length(const char *text);
// What follows the last dot outside angle brackets.
const char *name_last_part(const char *head);
// The length up to the end of the mark that F# puts on what it generates: all of
// `Shapes.load@6-1` in `Shapes.load@6-1.Invoke(int)`. 0 if the name has none.
size_t name_closure_length(const char *name);
// Replaces `out` with a name in which `out`, `in` and `ref readonly` are `ref`. No two overloads
// differ in that alone, and a name without metadata behind it has only `ref`.
void name_without_directions(const char *name, struct strbuf *out);
// For code that the C# or F# compiler made out of a method, replaces `out` with a head that stands
// for it in the source: Shop.<Load>d__0.MoveNext gives Shop.Load. There is one for each level of
// nesting, and for each local function on the way; false when `index` is past the last.
bool name_generated_from(const char *head, unsigned index, struct strbuf *out);
// `wanted` is bare, and may leave out namespaces; `found` is in its parentheses.
bool name_parameters_match(const char *wanted, const char *found, bool any_case);
