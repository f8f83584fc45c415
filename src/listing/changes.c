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
			vec_push(out, (struct method_change){
					      versions[0]->name,
					      {versions[0], versions[versions_newest_running(
								    program, versions, count)]}});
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

// One side's method, as it waits for a partner.
struct unpaired {
	const char *key; // its name as it is compared
	struct program_method *method;
	uint64_t hash; // of its listing, if it has namesakes
	size_t next;   // 1 + the index of the next one that waits for the same
	bool is_paired;
};

static uint64_t hash_method(struct changes *changes, enum side side, struct program_method *method)
{
	struct listing_options options = {.diffable = true, .without_texts = true};
	struct error *err =
		listing_build(&changes->listings[side], changes->programs[side], method, &options);
	uint64_t hash = err ? 0 : listing_hash(&changes->listings[side]);
	error_destroy(err);
	return hash;
}

static void list_unpaired(struct changes *changes, const struct candidates spans[SIDES],
			  struct bytemap *keys, struct unpaired *out[SIDES])
{
	struct strbuf key = {0};
	for (enum side side = BEFORE; side < SIDES; side++) {
		out[side] = xcalloc(spans[side].len, sizeof(struct unpaired));
		for (size_t i = 0; i < spans[side].len; i++) {
			make_key(spans[side].items[i].name, &key);
			struct bytemap_entry *entry = bytemap_insert(keys, key.data, key.len, NULL);
			entry->value.number++;
			out[side][i] = (struct unpaired){
				.key = entry->key, .method = spans[side].items[i].versions[AFTER]};
		}
	}
	strbuf_deinit(&key);
	for (enum side side = BEFORE; side < SIDES; side++)
		for (struct unpaired *each = out[side]; each < out[side] + spans[side].len; each++)
			if (bytemap_find(keys, each->key, strlen(each->key))->value.number > SIDES)
				each->hash = hash_method(changes, side, each->method);
}

// `pairs` has an item for each method of BEFORE.
static void pair_in_order(const struct candidates spans[SIDES], struct unpaired *methods[SIDES],
			  bool by_hash, struct method_change *pairs)
{
	struct bytemap waiting = {0}; // 1 + the index of the first one
	for (size_t i = spans[BEFORE].len; i--;) {
		struct unpaired *old = &methods[BEFORE][i];
		const uint64_t key[] = {(uintptr_t)old->key, by_hash ? old->hash : 0};
		if (old->is_paired)
			continue;
		union map_value *first = &bytemap_insert(&waiting, key, sizeof(key), NULL)->value;
		old->next = first->number;
		first->number = i + 1;
	}
	for (size_t i = 0; i < spans[AFTER].len; i++) {
		struct unpaired *new = &methods[AFTER][i];
		const uint64_t key[] = {(uintptr_t) new->key, by_hash ? new->hash : 0};
		struct bytemap_entry *first = bytemap_find(&waiting, key, sizeof(key));
		if (new->is_paired || !first || !first->value.number)
			continue;
		struct unpaired *old = &methods[BEFORE][first->value.number - 1];
		pairs[first->value.number - 1].versions[AFTER] = new->method;
		first->value.number = old->next;
		old->is_paired = new->is_paired = true;
	}
	bytemap_deinit(&waiting);
}

// Of namesakes, such as the DynamicMethods of one generator, those with equal code are paired
// first. The rest are paired in the order of their addresses, which is mostly that of their making.
static void pair_by_name(struct changes *changes, const struct candidates spans[SIDES],
			 struct candidates *out)
{
	struct bytemap keys = {0};
	struct unpaired *methods[SIDES];
	list_unpaired(changes, spans, &keys, methods);
	vec_each (span, &spans[BEFORE])
		vec_push(out, (struct method_change){span->name, {span->versions[AFTER], NULL}});
	pair_in_order(spans, methods, true, out->items);
	pair_in_order(spans, methods, false, out->items);
	for (size_t i = 0; i < spans[AFTER].len; i++)
		if (!methods[AFTER][i].is_paired)
			vec_push(out, (struct method_change){spans[AFTER].items[i].name,
							     {NULL, methods[AFTER][i].method}});
	free(methods[BEFORE]);
	free(methods[AFTER]);
	bytemap_deinit(&keys);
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
		pair_by_name(changes, spans, &pairs);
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
