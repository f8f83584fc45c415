#include "listing/changes.h"

#include "base/map.h"
#include "base/text.h"
#include "listing/passes.h"
#include "select/name_parts.h"
#include "select/versions.h"

struct candidates {
	VEC_OF(struct method_change);
};

int64_t method_change_in_size(const struct method_change *method)
{
	return (int64_t)(method->versions[AFTER] ? method->versions[AFTER]->code.size : 0) -
	       (method->versions[BEFORE] ? method->versions[BEFORE]->code.size : 0);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_number(hash) + (text ? hash_bytes(text, strlen(text)) : 0);
}

// 0 if it has none.
static uint64_t hash_il(struct program *program, struct program_method *method)
{
	struct il_text il = {0};
	uint64_t hash = 0;
	error_destroy(program_method_il(program, method, &il));
	vec_each (row, &il.rows)
		hash = hash_text(hash_text(hash, row->opcode), row->operand);
	il_text_deinit(&il);
	return hash;
}

static bool has_run_values(const struct listing *listing)
{
	vec_each (row, &listing->rows)
		if (row->id_operand ||
		    (row->constant && row->constant->found.kind == CONSTANT_SEED))
			return true;
	return false;
}

static bool differs(const struct listing_diff *diff)
{
	return diff->removed || diff->added;
}

// An id does not tell what it stands for, but the IL does.
static bool has_same_source(struct changes *changes, const struct method_change *method)
{
	uint64_t before = hash_il(changes->programs[BEFORE], method->versions[BEFORE]);
	uint64_t after = hash_il(changes->programs[AFTER], method->versions[AFTER]);
	return !before || !after || before == after;
}

struct error *changes_compare(struct changes *changes, const struct method_change *method)
{
	struct listing_options options = {.syntax = changes->syntax, .diffable = true};
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(error_wrap(listing_build(&changes->listings[side], changes->programs[side],
					     method->versions[side], &options),
			       "cannot read the code of %s", method->name));
	struct match_rules rules = {.is_one_program =
					    changes->programs[BEFORE] == changes->programs[AFTER]};
	for (enum side side = BEFORE; side < SIDES; side++) {
		rules.lacks_constants[side] =
			program_info(changes->programs[side])->lacks_constants;
		rules.is_saved[side] = program_info(changes->programs[side])->is_saved;
	}
	listing_diff_build(&changes->diff, changes->listings, &rules);
	if (differs(&changes->diff) && has_run_values(&changes->listings[BEFORE]) &&
	    has_same_source(changes, method)) {
		rules.is_same_source = true;
		listing_diff_build(&changes->diff, changes->listings, &rules);
	}
	changes->is_same =
		!differs(&changes->diff) || (rules.is_same_source && !rules.is_one_program &&
					     listings_differ_by_seeds(changes->listings));
	return NULL;
}

static struct program_method *newest_running(struct program *program,
					     struct program_method *const *versions, size_t count)
{
	size_t index = count - 1;
	while (index && !version_runs_now(program, versions, count, index))
		index--;
	return versions[index];
}

// Gives each method's oldest version as BEFORE, and the one that runs as AFTER, by name.
static struct error *list_spans(struct program *program, struct selector *selector,
				struct candidates *out)
{
	TRY(program_require_runtime(program));
	struct method_list methods = {0};
	struct error *err = selector_apply(selector, program, &methods);
	method_list_sort_by_name(program, &methods);
	versions_sort(program, &methods);
	for (size_t first = 0, count; first < methods.len; first += count) {
		struct program_method *const *versions = methods.items + first;
		count = versions_count(&methods, first);
		if (versions[0]->name)
			vec_push(out,
				 (struct method_change){
					 versions[0]->name,
					 {versions[0], newest_running(program, versions, count)}});
	}
	vec_deinit(&methods);
	return err;
}

static bool was_compiled(const struct program_method *method)
{
	return method && method->code.kind != KIND_PRECOMPILED;
}

static void make_key(const char *name, struct strbuf *key)
{
	struct strbuf plain = {0};
	name_without_directions(name, &plain);
	name_without_addresses(strbuf_text(&plain), key);
	strbuf_deinit(&plain);
}

// Namesakes, such as the DynamicMethods of one generator, are paired in the order of their
// addresses, which is mostly that of their making.
static void pair_by_name(const struct candidates spans[SIDES], struct candidates *out)
{
	struct bytemap waiting = {0}; // by name: 1 + the index of the next unpaired one
	size_t *next_of_same_name = xcalloc(spans[BEFORE].len, sizeof(size_t));
	struct strbuf key = {0};
	vec_each (span, &spans[BEFORE])
		vec_push(out, (struct method_change){span->name, {span->versions[AFTER], NULL}});
	for (size_t i = out->len; i--;) {
		make_key(out->items[i].name, &key);
		union map_value *first = &bytemap_insert(&waiting, key.data, key.len, NULL)->value;
		next_of_same_name[i] = first->number;
		first->number = i + 1;
	}
	vec_each (span, &spans[AFTER]) {
		make_key(span->name, &key);
		union map_value *first = &bytemap_insert(&waiting, key.data, key.len, NULL)->value;
		if (!first->number) {
			vec_push(out,
				 (struct method_change){span->name, {NULL, span->versions[AFTER]}});
			continue;
		}
		out->items[first->number - 1].versions[AFTER] = span->versions[AFTER];
		first->number = next_of_same_name[first->number - 1];
	}
	strbuf_deinit(&key);
	free(next_of_same_name);
	bytemap_deinit(&waiting);
}

static int largest_change_first(const void *left, const void *right)
{
	const struct method_change *a = left;
	const struct method_change *b = right;
	int order = COMPARE(llabs(method_change_in_size(b)), llabs(method_change_in_size(a)));
	return order ? order : strcmp(a->name, b->name);
}

static void warn_of_unread(const struct changes *changes, size_t count, const char *first)
{
	struct diagnostics *diagnostics = program_info(changes->programs[AFTER])->diagnostics;
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct program_info *info = program_info(changes->programs[side]);
		if (!info->lacks_constants)
			continue;
		diagnostics_partial(
			diagnostics,
			"%s holds code without its constants, so floats, vectors, tables and "
			"the ends of long strings were not compared",
			info->title);
		count = 0;
	}
	if (count)
		diagnostics_partial(
			diagnostics,
			"the constants of %zu method%s are unreadable or withheld, and were not "
			"compared, as in %s",
			count, text_plural(count), first);
}

static void keep_changed(struct changes *changes, const struct candidates *pairs, bool by_name)
{
	struct diagnostics *diagnostics = program_info(changes->programs[AFTER])->diagnostics;
	size_t unread = 0;
	const char *first_unread = NULL;
	bool any_compiled = !by_name;
	vec_each (pair, pairs)
		any_compiled |=
			was_compiled(pair->versions[BEFORE]) || was_compiled(pair->versions[AFTER]);
	vec_each (pair, pairs) {
		struct program_method *const *versions = pair->versions;
		diagnostics_progress(diagnostics, "comparing methods",
				     (size_t)(pair - pairs->items), pairs->len);
		if (versions[BEFORE] == versions[AFTER] ||
		    (any_compiled && !was_compiled(versions[BEFORE]) &&
		     !was_compiled(versions[AFTER])))
			continue;
		bool has_both = versions[BEFORE] && versions[AFTER];
		struct error *err = has_both ? changes_compare(changes, pair) : NULL;
		if (err)
			diagnostics_partial_error(diagnostics, err);
		else if (has_both && changes->is_same)
			changes->unchanged++;
		else
			vec_push(&changes->methods, *pair);
		if (!err && has_both && changes->diff.has_unread && !unread++)
			first_unread = pair->name;
	}
	warn_of_unread(changes, unread, first_unread);
	vec_sort(&changes->methods, largest_change_first);
}

struct error *changes_find(struct changes *changes, struct selector *selector, bool by_name)
{
	bool is_one_program = changes->programs[BEFORE] == changes->programs[AFTER];
	struct candidates spans[SIDES] = {0};
	struct candidates pairs = {0};
	struct error *err = list_spans(changes->programs[BEFORE], selector,
				       is_one_program ? &pairs : &spans[BEFORE]);
	if (!err && !is_one_program)
		err = list_spans(changes->programs[AFTER], selector, &spans[AFTER]);
	if (!err && !is_one_program)
		pair_by_name(spans, &pairs);
	if (!err)
		keep_changed(changes, &pairs, by_name);
	vec_deinit(&spans[BEFORE]);
	vec_deinit(&spans[AFTER]);
	vec_deinit(&pairs);
	return err;
}

void changes_deinit(struct changes *changes)
{
	vec_deinit(&changes->methods);
	listing_deinit(&changes->listings[BEFORE]);
	listing_deinit(&changes->listings[AFTER]);
	listing_diff_deinit(&changes->diff);
}
