// This picks the methods that the user's words name among those that an assembly declares, before
// any of them is compiled.
#pragma once

#include "cil/image.h"
#include "cil/metadata.h"
#include "select/pattern.h"

// A word such as `Cache<int>.Get<string>`, taken apart.
struct declared_word {
	const char *text;
	char *bare;		 // without its type arguments: "Cache.Get"
	char *type_arguments;	 // in their order: "int,string"; "" if there are none
	unsigned argument_count; // of those
	struct pattern *pattern; // of `bare`
	struct pattern *head;	 // of `bare` without its parameters
	enum match worst;	 // the least that counts as a match, as declared_select() found
	bool exact;
};

void declared_word_init(struct declared_word *word, const char *text, bool exact);
void declared_word_deinit(struct declared_word *word);

// `name` is as every output formats it, and is lent for the length of the call.
typedef void declared_visit_fn(void *arg, uint32_t row, const char *name);

// Visits each MethodDef that the word names. ERR_NO_MATCH, with the nearest names, if there is
// none.
struct error *declared_select(const struct metadata *md, const struct cil_image *image,
			      struct declared_word *word, declared_visit_fn *visit, void *arg);
// Whether code of this name stands for a method that declared_select() visited. Parameters that
// name a type parameter are formatted otherwise once it is filled in.
bool declared_word_matches(struct declared_word *word, const char *name);
