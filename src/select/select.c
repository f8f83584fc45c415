#include "select/select.h"

#include "base/id_map.h"
#include "select/address.h"
#include "select/closures.h"
#include "select/lisp_names.h"
#include "select/name_parts.h"
#include "select/no_match.h"

struct word {
	const char *text;
	struct pattern *pattern;
	char *required; // by every name that matches; may be empty
	bool matched;	// in any process
	struct miss miss;
};

struct selector {
	struct selector_options options;
	VEC(struct word) words;
	struct id_map addresses; // by the id of each selected method; 0 for a name
};

// One application to one program. Methods are listed only once a name needs them.
struct search {
	struct selector *selector;
	struct program *program;
	struct name_words required;  // every match has one; empty if any name may match
	struct method_list lists[2]; // without and with the precompiled ones
	bool listed[2];
};

// The longest plain word of a pattern. Type arguments, parameters, an arity and escapes may be
// spelt in another way in a name that matches.
static char *required_word(const char *text)
{
	const char *end = text + strcspn(text, "<(`\\"), *longest = text;
	size_t longest_len = 0, len = 0;
	for (const char *at = text; at < end; at++) {
		len = name_is_word_char(*at) ? len + 1 : 0;
		if (len > longest_len) {
			longest = at + 1 - len;
			longest_len = len;
		}
	}
	return xstrndup(longest, longest_len);
}

struct selector *selector_create(const char *const *words, size_t count,
				 struct selector_options options)
{
	struct selector *selector = xcalloc(1, sizeof(*selector));
	selector->options = options;
	for (size_t i = 0; i < count; i++)
		vec_push(&selector->words, (struct word){.text = words[i],
							 .pattern = pattern_create(words[i]),
							 .required = required_word(words[i])});
	return selector;
}

void selector_destroy(struct selector *selector)
{
	if (!selector)
		return;
	vec_each (word, &selector->words) {
		pattern_destroy(word->pattern);
		free(word->required);
		error_destroy(word->miss.err);
	}
	vec_deinit(&selector->words);
	id_map_deinit(&selector->addresses);
	free(selector);
}

static void note_miss(struct word *word, struct miss miss)
{
	if (word->miss.err && word->miss.rank > miss.rank) {
		error_destroy(miss.err);
		return;
	}
	error_destroy(word->miss.err);
	word->miss = miss;
}

static int by_name(const void *left, const void *right)
{
	const struct program_method *a = *(struct program_method *const *)left;
	const struct program_method *b = *(struct program_method *const *)right;
	int order = strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return order ? order : COMPARE(a->code.address, b->code.address);
}

void method_list_sort_by_name(struct program *program, struct method_list *list)
{
	vec_each (method, list)
		program_method_name(program, *method);
	vec_sort(list, by_name);
}

// Adds the methods that match in their case to found[0], and the others to found[1].
static struct error *match_all(struct search *search, struct word *word, bool with_precompiled,
			       struct method_list found[2])
{
	struct method_list *all = &search->lists[with_precompiled];
	if (!search->listed[with_precompiled])
		TRY(program_list_methods_with(search->program,
					      search->required.len ? &search->required : NULL,
					      with_precompiled, all));
	search->listed[with_precompiled] = true;
	found[0].len = found[1].len = 0;
	for (size_t i = 0; i < all->len; i++) {
		if (i % 1024 == 0)
			diagnostics_progress(program_info(search->program)->diagnostics,
					     "matching names", i, all->len);
		program_method_name(search->program, all->items[i]);
	}
	if (!search->selector->options.exact)
		closures_adopt_in_program(word->pattern, search->program, all);
	for (size_t i = 0; i < all->len; i++) {
		const char *name = program_method_name(search->program, all->items[i]);
		const struct program_runtime *runtime = all->items[i]->runtime;
		enum match match = name && runtime && runtime->ops && runtime->ops->has_lisp_names
					   ? lisp_name_match(word->text, name)
					   : pattern_match(word->pattern, name ? name : "?");
		if (match != MATCH_NONE &&
		    !(match_is_generated(match) && search->selector->options.exact))
			vec_push(&found[match < MATCH_GENERATED], all->items[i]);
	}
	return NULL;
}

static void prefer_jit_code(struct method_list *list)
{
	size_t kept = 0;
	vec_each (method, list)
		if ((*method)->code.kind != KIND_PRECOMPILED)
			list->items[kept++] = *method;
	if (kept)
		list->len = kept;
}

// A wrapper goes by the name of the method that it wraps, which may itself be precompiled.
static bool only_wrappers(const struct method_list *list)
{
	vec_each (method, list)
		if ((*method)->code.kind != KIND_WRAPPER)
			return false;
	return true;
}

static bool any_precompiled(const struct method_list *list)
{
	vec_each (method, list)
		if ((*method)->code.kind == KIND_PRECOMPILED)
			return true;
	return false;
}

// `Add` and `*Add*` match hundreds of the framework's precompiled methods, which are rarely meant.
static bool turns_to_precompiled(const struct word *word, const struct method_list *compiled)
{
	return only_wrappers(compiled) || pattern_is_qualified_glob(word->pattern);
}

static struct miss explain_miss(struct search *search, struct word *word, bool with_precompiled)
{
	struct method_list found[2] = {0};
	if (search->required.len) { // a near miss may have none of the words
		search->required.len = search->lists[0].len = search->lists[1].len = 0;
		search->listed[0] = search->listed[1] = false;
		error_destroy(match_all(search, word, with_precompiled, found));
		found[0].len = found[1].len = 0;
	}
	if (!with_precompiled)
		error_destroy(match_all(search, word, true, found));
	struct method_list *precompiled = &found[!found[0].len];
	struct miss miss =
		precompiled->len
			? no_match_but_precompiled(search->program, word->text, precompiled)
			: no_match_for_name(search->program, word->text, word->pattern,
					    &search->lists[with_precompiled]);
	vec_deinit(&found[0]);
	vec_deinit(&found[1]);
	return miss;
}

static struct error *find_by_name(struct search *search, struct word *word, struct method_list *out)
{
	enum precompiled_use precompiled = search->selector->options.precompiled;
	bool with_precompiled = precompiled == PRECOMPILED_ALWAYS;
	struct method_list found[2] = {0};
	struct error *err = match_all(search, word, with_precompiled, found);
	if (!err && precompiled == PRECOMPILED_IF_NO_OTHER &&
	    turns_to_precompiled(word, &found[0])) {
		with_precompiled = true;
		err = match_all(search, word, true, found);
		if (!pattern_is_qualified_glob(word->pattern))
			prefer_jit_code(&found[1]);
	}
	bool any_case = !found[0].len;
	*out = found[any_case];
	vec_deinit(&found[!any_case]);
	if (search->selector->options.replaced_versions && !with_precompiled)
		program_list_replaced(search->program, out, out);
	method_list_sort_by_name(search->program, out);
	program_confirm_methods(search->program, out);
	if (pattern_is_qualified_glob(word->pattern) && any_precompiled(out))
		program_warn_of_missing_precompiled(search->program);
	if (!err && !out->len && !word->matched)
		note_miss(word, explain_miss(search, word, with_precompiled));
	return err;
}

static struct error *find_by_address(struct search *search, struct word *word, uint64_t address,
				     struct method_list *out)
{
	struct address_info info;
	TRY(program_address_info(search->program, address, &info));
	if (info.method)
		vec_push(out, info.method);
	for (size_t i = 0; i < info.hop_count; i++)
		if (info.hops[i].depth && info.hops[i].method)
			vec_push(out, info.hops[i].method);
	if (!out->len && search->selector->options.native_functions) {
		struct program_method *function = program_function_at(search->program, address);
		if (function)
			vec_push(out, function);
	}
	program_confirm_methods(search->program, out);
	if (!out->len)
		note_miss(word, no_match_for_address(&info));
	return NULL;
}

static struct error *apply_word(struct search *search, struct word *word, struct method_list *out)
{
	struct method_list found = {0};
	uint64_t address = 0;
	enum address_form form = program_parse_address(search->program, word->text, &address);
	struct error *err = form ? find_by_address(search, word, address, &found) : NULL;
	if (!found.len && form != SURELY_AN_ADDRESS) {
		// Bare digits that are no method's address may be its name. If they are not that
		// either, the address was meant.
		struct word as_name = {word->text, word->pattern, .matched = true};
		struct error *failure = find_by_name(search, form ? &as_name : word, &found);
		address = 0;
		if (failure || found.len) {
			error_destroy(err);
			err = failure;
		}
	}
	word->matched |= found.len > 0;
	vec_each (method, &found) {
		bool is_new;
		union map_value *selected_by =
			id_map_insert(&search->selector->addresses, (*method)->id, &is_new);
		if (address)
			selected_by->number = address;
		if (is_new)
			vec_push(out, *method);
	}
	vec_deinit(&found);
	return err;
}

static void gather_required_words(struct search *search)
{
	vec_push(&search->required, "@"); // an F# closure has that, but may lack its maker's name
	vec_each (word, &search->selector->words) {
		if (!*word->required) {
			search->required.len = 0;
			return;
		}
		vec_push(&search->required, word->required);
	}
}

struct error *selector_apply(struct selector *selector, struct program *program,
			     struct method_list *out)
{
	id_map_deinit(&selector->addresses);
	bool preselected = program_info(program)->preselected;
	vec_each (word, &selector->words)
		word->matched |= preselected;
	if (!selector->words.len || preselected) {
		TRY(program_list_methods(program,
					 selector->options.precompiled == PRECOMPILED_ALWAYS, out));
		program_confirm_methods(program, out);
		return NULL;
	}
	struct search search = {.selector = selector, .program = program};
	gather_required_words(&search);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < selector->words.len; i++)
		err = apply_word(&search, &selector->words.items[i], out);
	vec_deinit(&search.required);
	vec_deinit(&search.lists[0]);
	vec_deinit(&search.lists[1]);
	return err;
}

uint64_t selector_address_of(const struct selector *selector, const struct program_method *method)
{
	const union map_value *address = id_map_find(&selector->addresses, method->id);
	return address ? address->number : 0;
}

struct error *selector_check(const struct selector *selector)
{
	struct error *err = NULL;
	for (size_t i = selector->words.len; i--;) {
		const struct word *word = &selector->words.items[i];
		if (word->matched)
			continue;
		struct error *miss = word->miss.err ? error_copy(word->miss.err)
						    : error_new(ERR_NO_MATCH,
								"nothing matches '%s'", word->text);
		if (err) {
			char *both = xasprintf("%s; %s", miss->message, err->message);
			free(miss->message);
			miss->message = both;
			error_destroy(err);
		}
		err = miss;
	}
	return err;
}
