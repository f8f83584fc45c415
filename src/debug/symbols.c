#include "debug/symbols.h"

#include <unistd.h>

#include "arch/stack_effect.h"
#include "base/file.h"
#include "base/sorted.h"
#include "output/export/labels.h"
#include "output/export/symbol_file.h"
#include "program/process/live.h"
#include "runtime/debug.h"

enum { GROUP_SPAN = 1 << 17, STUB_SIZE_MAX = 1 << 12 };

// A group's key is the start of its span plus the round in which it was made, or this and the
// address of its one member.
#define ALONE (UINT64_C(1) << 63)

struct known_code {
	uint64_t address, group;
	uint32_t size;
	bool is_there;		       // it was seen since the last refresh began
	bool is_wanted;		       // by a location
	struct program_method *method; // NULL for a stub
	char *stub_name;
	uint64_t aliases_hash;
};

static uint64_t span_of(uint64_t address)
{
	return address - address % GROUP_SPAN;
}

static size_t first_ending_after(const struct symbols *symbols, uint64_t address)
{
	const struct known_code *code = symbols->code.items;
	return BISECT(i, symbols->code.len, code[i].address + code[i].size <= address);
}

static struct known_code *find_method(const struct symbols *symbols,
				      const struct program_method *method)
{
	size_t at = first_ending_after(symbols, method->code.address);
	return at < symbols->code.len && symbols->code.items[at].method == method
		       ? &symbols->code.items[at]
		       : NULL;
}

static void mark_changed(struct symbols *symbols, const struct known_code *code)
{
	map_insert(&symbols->changed, code->group, NULL);
}

static void forget(struct symbols *symbols, struct known_code *code)
{
	mark_changed(symbols, code);
	free(code->stub_name);
}

static bool is_same_code(const struct known_code *a, const struct known_code *b)
{
	return a->address == b->address && a->size == b->size && a->method == b->method &&
	       (a->method || strcmp(a->stub_name, b->stub_name) == 0);
}

// It takes the place of whatever it overlaps. NULL if it was known already.
static struct known_code *put(struct symbols *symbols, struct known_code code)
{
	size_t first = first_ending_after(symbols, code.address), end = first;
	if (first < symbols->code.len && is_same_code(&symbols->code.items[first], &code)) {
		symbols->code.items[first].is_there = true;
		free(code.stub_name);
		return NULL;
	}
	while (end < symbols->code.len &&
	       symbols->code.items[end].address < code.address + code.size)
		forget(symbols, &symbols->code.items[end++]);
	vec_reserve(&symbols->code, symbols->code.len + 1);
	struct known_code *items = symbols->code.items;
	memmove(items + first + 1, items + end, (symbols->code.len - end) * sizeof(*items));
	symbols->code.len += 1 - (end - first);
	code.is_there = true;
	items[first] = code;
	mark_changed(symbols, &code);
	// gdb is misled by a range of one file that encloses code of another.
	if (first && first + 1 < symbols->code.len &&
	    items[first - 1].group == items[first + 1].group &&
	    items[first + 1].address - items[first - 1].address <
		    items[first - 1].size + (uint64_t)JG_PAGE_SIZE)
		mark_changed(symbols, &items[first - 1]);
	return &items[first];
}

static bool has_alias(const struct aliases *aliases, const struct jg_alias *wanted)
{
	vec_each (alias, aliases)
		if (alias->offset == wanted->offset && strcmp(alias->name, wanted->name) == 0)
			return true;
	return false;
}

// Its file has its short names already. That of a dynamic method may still lack the listing.
static void match(struct symbols *symbols, struct known_code *code)
{
	struct aliases aliases = {0};
	uint64_t hash = 0;
	code->is_wanted = locations_want(symbols->locations, live_program(symbols->live),
					 code->method, &aliases);
	struct aliases known = {0};
	struct arena storage = {0};
	if (aliases.len && !code->method->code.dynamic)
		method_add_short_names(live_program(symbols->live), code->method, &storage, &known);
	vec_each (alias, &aliases)
		hash += has_alias(&known, alias) ? 0 : hash_bytes(alias->name, strlen(alias->name));
	vec_deinit(&known);
	arena_deinit(&storage);
	if (hash && hash != code->aliases_hash)
		mark_changed(symbols, code);
	code->aliases_hash = hash;
	vec_deinit(&aliases);
}

static bool needs_symbols(const struct program_method *method)
{
	return is_in_place(method) && method->code.address + method->code.size < ALONE &&
	       method->code.address < ALONE &&
	       !runtime_debug_of(method->runtime->ops)->informs_debuggers;
}

void symbols_add_method(struct symbols *symbols, struct program_method *method, bool alone)
{
	if (!needs_symbols(method))
		return;
	uint64_t address = method->code.address;
	struct known_code *code =
		put(symbols, (struct known_code){.address = address,
						 .size = method->code.size,
						 .group = alone ? ALONE | address
								: span_of(address) + symbols->round,
						 .method = method});
	if (code)
		match(symbols, code);
}

bool symbols_want_place_of(const struct symbols *symbols, const struct program_method *method)
{
	uint64_t end = method->code.address + method->code.size;
	for (size_t i = first_ending_after(symbols, method->code.address);
	     i < symbols->code.len && symbols->code.items[i].address < end; i++)
		if (symbols->code.items[i].is_wanted)
			return true;
	return false;
}

void symbols_renew_method(struct symbols *symbols, struct program_method *method)
{
	const struct known_code *code = find_method(symbols, method);
	if (code)
		mark_changed(symbols, code);
}

void symbols_add_stub(struct symbols *symbols, uint64_t pc)
{
	struct program *program = live_program(symbols->live);
	struct address_info info = {0};
	struct stack_effect effect;
	error_destroy(program_address_info(program, pc, &info));
	const char *what = info.hop_count ? info.hops[0].what : info.name;
	if (!what || info.offset > STUB_SIZE_MAX || program_method_at(program, pc) ||
	    module_is_native(target_module_at(live_target(symbols->live), pc)))
		return;
	target_stack_effect(live_target(symbols->live), pc, &effect);
	uint64_t start = pc - info.offset;
	put(symbols,
	    (struct known_code){.address = start,
				.size = (uint32_t)info.offset + MAX(effect.length, 1U),
				.group = ALONE | start,
				.stub_name = info.hop_count && info.name
						     ? xasprintf("%s -> %s", what, info.name)
						     : xstrdup(what)});
}

static void list_methods(struct symbols *symbols, bool with_precompiled, struct method_list *out)
{
	struct program *program = live_program(symbols->live);
	diagnostics_warn_error(program_info(program)->diagnostics,
			       program_list_methods(program, with_precompiled, out));
}

void symbols_refresh(struct symbols *symbols)
{
	struct program *program = live_program(symbols->live);
	vec_each (code, &symbols->code)
		code->is_there = code->method && code->method->code.kind == KIND_PRECOMPILED &&
				 program_method_at(program, code->address) == code->method;
	struct method_list methods = {0};
	list_methods(symbols, false, &methods);
	uint64_t end = 0;
	vec_each (listed, &methods) {
		struct program_method *method =
			needs_symbols(*listed) ? live_method_now(symbols->live, *listed) : NULL;
		if (!method || method->code.address < end)
			continue;
		symbols_add_method(symbols, method, false);
		end = method->code.address + method->code.size;
	}
	vec_deinit(&methods);
	size_t kept = 0;
	vec_each (code, &symbols->code) {
		if (code->is_there)
			symbols->code.items[kept++] = *code;
		else
			forget(symbols, code);
	}
	symbols->code.len = kept;
}

void symbols_match_locations(struct symbols *symbols, bool alone)
{
	vec_each (code, &symbols->code)
		if (code->method)
			match(symbols, code);
	struct method_list methods = {0};
	struct aliases unused = {0};
	if (symbols->locations->len)
		list_methods(symbols, true, &methods);
	vec_each (method, &methods)
		if ((*method)->code.kind == KIND_PRECOMPILED &&
		    locations_want(symbols->locations, live_program(symbols->live), *method,
				   &unused))
			symbols_add_method(symbols, *method, alone);
	vec_deinit(&unused);
	vec_deinit(&methods);
}

bool symbols_can_unwind(const struct symbols *symbols, const struct program_method *method)
{
	const struct known_code *code = find_method(symbols, method);
	return code && !map_find(&symbols->changed, code->group);
}

// A file for each of very many dynamic methods would take long.
static void add_lines(void *arg, struct program_method *method, struct code_positions *positions)
{
	const struct known_code *code = find_method(arg, method);
	if (method->code.dynamic && (code->is_wanted || code->group & ALONE))
		symbols_add_bytecode_lines(arg, method, positions);
}

static struct symbol_function function_of(struct symbols *symbols, const struct known_code *code,
					  struct arena *storage)
{
	struct program *program = live_program(symbols->live);
	struct aliases aliases = {0};
	if (code->is_wanted)
		locations_want(symbols->locations, program, code->method, &aliases);
	if (code->method)
		method_add_short_names(program, code->method, storage, &aliases);
	struct symbol_function function = {
		.name = code->method ? program_method_name(program, code->method) : code->stub_name,
		.address = code->address,
		.size = code->size,
		.method = code->method,
		.follows_other_code = code > symbols->code.items && code[-1].group != code->group,
		.aliases =
			arena_memdup(storage, aliases.items, aliases.len * sizeof(*aliases.items)),
		.alias_count = aliases.len,
	};
	vec_deinit(&aliases);
	return function;
}

static char *path_of(const struct symbols *symbols, uint64_t number)
{
	return xasprintf("%s/code-%u", symbols->folder, (unsigned)number);
}

static struct error *write_group(struct symbols *symbols, uint64_t group, struct word_list *added)
{
	struct program *program = live_program(symbols->live);
	uint64_t start = group & ALONE ? group & ~ALONE : span_of(group);
	uint64_t end = start + (group & ALONE ? 1 : GROUP_SPAN);
	VEC(struct symbol_function) functions = {0};
	struct arena storage = {0};
	for (size_t i = first_ending_after(symbols, start);
	     i < symbols->code.len && symbols->code.items[i].address < end; i++)
		if (symbols->code.items[i].group == group)
			vec_push(&functions,
				 function_of(symbols, &symbols->code.items[i], &storage));
	// gdb may not find the file from which a core's precompiled code is mapped.
	struct symbol_options options = {
		.with_code = !program_info(program)->is_running && !(group & ALONE),
		.breaks_at_entry = true,
		.path_of = symbols_source_path,
		.add_lines = add_lines,
		.unloaded_types = &symbols->unloaded_types,
		.arg = symbols,
	};
	struct jg_buffer image = {0};
	struct error *err = NULL;
	if (functions.len)
		err = symbol_file_build(program, functions.items, functions.len, &options, &image);
	if (image.size && !err) {
		char *path = path_of(symbols, ++symbols->file_count);
		err = file_create(path, image.data, image.size);
		if (err) {
			free(path);
		} else {
			map_insert(&symbols->groups, group, NULL)->number = symbols->file_count;
			word_list_take(added, path);
		}
	}
	jg_buffer_deinit(&image);
	arena_deinit(&storage);
	vec_deinit(&functions);
	return err;
}

void symbols_flush(struct symbols *symbols, bool only_adding, struct symbol_changes *out)
{
	struct map changed = symbols->changed;
	symbols->changed = (struct map){0};
	symbols->round = (symbols->round + 1) % GROUP_SPAN;
	vec_each (runtime, &symbols->live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (changed.len && runtime_debug_of(rt->ops)->expect_new_types)
			runtime_debug_of(rt->ops)->expect_new_types(rt);
	}
	for (size_t i = 0; i < changed.cap; i++) {
		if (!changed.slots[i].used)
			continue;
		uint64_t group = changed.slots[i].key;
		const union map_value *loaded = map_find(&symbols->groups, group);
		if (loaded && only_adding && !(group & ALONE)) {
			map_insert(&symbols->changed, group, NULL);
			continue;
		}
		if (loaded) {
			word_list_take(&out->removed, path_of(symbols, loaded->number));
			map_remove(&symbols->groups, group);
		}
		diagnostics_warn_error(program_info(live_program(symbols->live))->diagnostics,
				       write_group(symbols, group, &out->added));
	}
	map_deinit(&changed);
}

void symbols_deinit(struct symbols *symbols, struct symbol_changes *out)
{
	for (size_t i = 0; out && i < symbols->groups.cap; i++)
		if (symbols->groups.slots[i].used)
			word_list_take(&out->removed,
				       path_of(symbols, symbols->groups.slots[i].value.number));
	vec_each (code, &symbols->code)
		free(code->stub_name);
	vec_deinit(&symbols->code);
	map_deinit(&symbols->groups);
	map_deinit(&symbols->unloaded_types);
	map_deinit(&symbols->changed);
	bytemap_deinit(&symbols->source_paths);
}
