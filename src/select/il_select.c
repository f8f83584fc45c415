#include "select/il_select.h"

#include "cil/csharp_format.h"
#include "select/declared.h"

struct il_word {
	struct declared_word declared;
	bool matched;
	bool closed;	 // it is passed over in this round
	enum match best; // among the dynamic methods at hand
	struct error *miss;
	bool miss_is_telling; // it names a method that comes close
};

struct il_selector {
	VEC(struct il_word) words;
	il_found_fn *visit;
	void *arg;
	struct cil_code code;
	struct strbuf name;

	// While a module is searched.
	struct cil_module *module;
	struct il_word *word;
	bool *chosen; // by row
};

const char *il_found_name(struct il_found *found)
{
	if (!found->name) {
		strbuf_truncate(found->scratch, 0);
		format_method_whole(&(struct formatter){.md = &found->module->md}, found->row,
				    found->scratch);
		found->name = strbuf_text(found->scratch);
	}
	return found->name;
}

struct il_selector *il_selector_create(const char *const *words, size_t count, bool exact,
				       il_found_fn *visit, void *arg)
{
	struct il_selector *selector = xcalloc(1, sizeof(*selector));
	selector->visit = visit;
	selector->arg = arg;
	for (size_t i = 0; i < count; i++) {
		vec_push(&selector->words, (struct il_word){0});
		declared_word_init(&vec_last(&selector->words)->declared, words[i], exact);
	}
	return selector;
}

void il_selector_destroy(struct il_selector *selector)
{
	if (!selector)
		return;
	vec_each (word, &selector->words) {
		declared_word_deinit(&word->declared);
		error_destroy(word->miss);
	}
	vec_deinit(&selector->words);
	cil_code_deinit(&selector->code);
	strbuf_deinit(&selector->name);
	free(selector);
}

// Takes over `err`, which may be NULL. The first miss that tells something is kept.
static void note_miss(struct il_word *word, struct error *err, bool telling)
{
	if (!err || word->miss_is_telling || (word->miss && !telling)) {
		error_destroy(err);
		return;
	}
	error_destroy(word->miss);
	word->miss = err;
	word->miss_is_telling = telling;
}

static void choose_row(void *arg, uint32_t row, const char *name)
{
	struct il_selector *selector = arg;
	if (cil_has_code(selector->module, row))
		selector->chosen[row] = selector->word->matched = true;
	else
		note_miss(selector->word,
			  error_new(ERR_NO_MATCH,
				    "%s has no IL: it is abstract, extern or part of the runtime",
				    name),
			  true);
}

void il_select_in_module(struct il_selector *selector, struct cil_module *module)
{
	uint32_t rows = metadata_rows(&module->md, TABLE_METHOD);
	selector->module = module;
	selector->chosen = selector->words.len ? xcalloc(rows + 1, sizeof(bool)) : NULL;
	vec_each (word, &selector->words) {
		selector->word = word;
		struct error *err =
			word->closed ? NULL
				     : declared_select(&module->md, &module->image, &word->declared,
						       choose_row, selector);
		note_miss(word, err, err && err->hint);
	}
	for (uint32_t row = 1; row <= rows; row++) {
		if (selector->chosen ? !selector->chosen[row] : !cil_has_code(module, row))
			continue;
		struct error *err = cil_code_read(module, row, &selector->code);
		struct il_found found = {err ? NULL : &selector->code,
					 err,
					 module->name,
					 module,
					 row,
					 NULL,
					 &selector->name};
		selector->visit(selector->arg, &found);
		error_destroy(err);
	}
	free(selector->chosen);
}

static const char *format(struct il_selector *selector, const struct method_name *name)
{
	strbuf_truncate(&selector->name, 0);
	method_name_format(name, &selector->name);
	return strbuf_text(&selector->name);
}

// Case is ignored only if nothing else matches, so all names are tried once beforehand.
static void rank_dynamic(void *arg, const struct method_name *name, const struct cil_code *code,
			 const struct error *why)
{
	(void)code;
	(void)why;
	struct il_selector *selector = arg;
	const char *text = format(selector, name);
	vec_each (word, &selector->words)
		if (pattern_match(word->declared.pattern, text) >= MATCH_GENERATED)
			word->best = MATCH_GENERATED;
}

bool il_selector_takes(struct il_selector *selector, const char *name)
{
	bool chosen = selector->words.len == 0;
	vec_each (word, &selector->words) {
		word->declared.worst = word->best;
		if (declared_word_matches(&word->declared, name))
			chosen = word->matched = true;
	}
	return chosen;
}

static void visit_dynamic(void *arg, const struct method_name *name, const struct cil_code *code,
			  const struct error *why)
{
	struct il_selector *selector = arg;
	struct il_found found = {code, why, name->module.len ? name->module.data : NULL,
				 .name = format(selector, name)};
	if (il_selector_takes(selector, found.name))
		selector->visit(selector->arg, &found);
}

static void visit_fileless_module(void *selector, struct cil_module *module)
{
	if (!module->path)
		il_select_in_module(selector, module);
}

struct error *il_select_fileless(struct il_selector *selector, struct program *program)
{
	vec_each (word, &selector->words) {
		word->closed = false;
		word->best = MATCH_GENERATED_ANY_CASE;
	}
	if (selector->words.len)
		TRY(program_visit_il(program,
				     (struct il_visitor){.method = rank_dynamic, .arg = selector}));
	return program_visit_il(program, (struct il_visitor){.method = visit_dynamic,
							     .module = visit_fileless_module,
							     .arg = selector});
}

static void visit_file_module(void *selector, struct cil_module *module)
{
	if (module->path)
		il_select_in_module(selector, module);
}

struct error *il_select_in_files(struct il_selector *selector, struct program *program)
{
	if (il_selector_all_matched(selector))
		return NULL;
	vec_each (word, &selector->words)
		word->closed = word->matched;
	return program_visit_il(program,
				(struct il_visitor){.module = visit_file_module, .arg = selector});
}

bool il_selector_all_matched(const struct il_selector *selector)
{
	vec_each (word, &selector->words)
		if (!word->matched)
			return false;
	return true;
}

struct error *il_selector_check(const struct il_selector *selector)
{
	vec_each (word, &selector->words) {
		if (word->matched)
			continue;
		return word->miss_is_telling
			       ? error_copy(word->miss)
			       : error_new(ERR_NO_MATCH, "no method with IL matches '%s'",
					   word->declared.text);
	}
	return NULL;
}
