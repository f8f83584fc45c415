// This finds the IL that the user's words name, whether or not it was ever compiled. It is to `il`
// and `verify` what select.h is to `disasm`, but it visits each method instead of making a list.
#pragma once

#include "program/cil.h"

// Lent for the length of a visit.
struct il_found {
	const struct cil_code *code; // NULL if it cannot be read
	const struct error *why;     // in that case
	const char *module_name;     // NULL if it has none
	struct cil_module *module;   // with `row`, for a method of an image; else NULL
	uint32_t row;

	const char *name; // read through il_found_name()
	struct strbuf *scratch;
};

const char *il_found_name(struct il_found *found);

typedef void il_found_fn(void *arg, struct il_found *found);

// Remembers, across modules and processes, which words have matched. With no words it selects all.
struct il_selector *il_selector_create(const char *const *words, size_t count, bool exact,
				       il_found_fn *visit, void *arg);
void il_selector_destroy(struct il_selector *selector);

// Each method is visited once, however many words name it.
void il_select_in_module(struct il_selector *selector, struct cil_module *module);
// DynamicMethods, AssemblyBuilders' methods and assemblies that were loaded from bytes.
struct error *il_select_fileless(struct il_selector *selector, struct program *program);
// After that: whether the words name a method that it could not visit, which then counts as a
// match.
bool il_selector_takes(struct il_selector *selector, const char *name);
// The program's other assemblies, for the words that have matched nothing so far.
struct error *il_select_in_files(struct il_selector *selector, struct program *program);

bool il_selector_all_matched(const struct il_selector *selector);
// ERR_NO_MATCH for the first word that matched nothing, with the reason or the nearest names.
struct error *il_selector_check(const struct il_selector *selector);
