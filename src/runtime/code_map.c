#include "runtime/code_map.h"

#include <search.h>

#include "runtime/launch.h"

// Current entries are disjoint, so those that overlap may count as equal.
static int compare_entries(const void *left, const void *right)
{
	const struct method *a = &((const struct code_map_entry *)left)->code;
	const struct method *b = &((const struct code_map_entry *)right)->code;
	if (a->address < b->address)
		return b->address - a->address >= a->size ? -1 : 0;
	return a->address - b->address >= b->size;
}

struct code_map_entry *code_map_find(const struct code_map *code_map, uint64_t address,
				     uint32_t size)
{
	struct code_map_entry key = {.code = {.address = address, .size = size}};
	struct code_map_entry **found = tfind(&key, &code_map->current, compare_entries);
	return found ? *found : NULL;
}

void code_map_retire(struct code_map *code_map, struct code_map_entry *entry, uint64_t died_ns)
{
	if (entry->code.freed)
		return;
	tdelete(entry, &code_map->current, compare_entries);
	entry->code.freed = true;
	entry->code.died_ns = MAX(died_ns, 1); // 0 would mean that it is still there
}

const struct runtime_ops *code_map_find_author(const struct runtime_env *env)
{
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		if (!(*ops)->launch || !(*ops)->launch->parse_logged_name)
			continue;
		struct runtime *rt = NULL;
		struct error *err = (*ops)->open(env, &rt);
		bool is_unknown = err && err->code == ERR_UNSUPPORTED;
		if (!err && rt)
			(*ops)->close(rt);
		error_destroy(err);
		if (is_unknown)
			return *ops;
	}
	return NULL;
}

// Also sets the entry's kind and tier.
static bool parse_name(const struct code_map *code_map, struct code_map_entry *entry,
		       struct method_name *name)
{
	return code_map->author && entry->name &&
	       code_map->author->launch->parse_logged_name(entry->name, name, &entry->code,
							   &entry->tier);
}

void *code_map_add(struct code_map *code_map, size_t entry_size, uint64_t address, uint64_t size,
		   const char *name, uint64_t born_ns)
{
	if (!size || size > UINT32_MAX || address + size < address)
		return NULL;
	if (code_map->entries.len == CODE_MAP_ENTRIES_MAX) {
		diagnostics_partial(code_map->base.env->diagnostics,
				    "only the first %d pieces of code of the %s are read",
				    CODE_MAP_ENTRIES_MAX, code_map->base.ops->title);
		return NULL;
	}
	struct code_map_entry *entry = arena_alloc(&code_map->arena, 1, entry_size);
	entry->name = name;
	entry->code = (struct method){
		.address = address,
		.size = (uint32_t)size,
		.kind = KIND_JIT,
		.handle = code_map->entries.len + 1,
		.born_ns = born_ns,
	};
	if (!code_map->entries.len)
		code_map->author = code_map_find_author(code_map->base.env);
	if (code_map->author) {
		struct method_name unused = {0};
		parse_name(code_map, entry, &unused);
		method_name_deinit(&unused);
	}
	vec_push(&code_map->entries, entry);
	for (;;) {
		struct code_map_entry **holder =
			tsearch(entry, &code_map->current, compare_entries);
		if (!holder)
			alloc_fail();
		if (*holder == entry)
			return entry;
		code_map_retire(code_map, *holder, born_ns);
	}
}

void *code_map_entry_of(struct runtime *rt, const struct method *method)
{
	return ((struct code_map *)rt)->entries.items[method->handle - 1];
}

bool code_map_may_be_code(const struct runtime_env *env, uint64_t address)
{
	size_t count;
	target_mappings(env->target, &count);
	return !count || target_is_executable(env->target, address);
}

static void keep_entry(void *entry)
{
	(void)entry; // the arena owns it
}

void code_map_deinit(struct code_map *code_map)
{
	tdestroy(code_map->current, keep_entry);
	vec_deinit(&code_map->entries);
	arena_deinit(&code_map->arena);
}

struct error *code_map_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct code_map *code_map = (struct code_map *)rt;
	struct error *err = code_map->catch_up(code_map, true);
	vec_each (entry, &code_map->entries)
		if (!code_map->hides_unmapped ||
		    code_map_may_be_code(rt->env, (*entry)->code.address))
			visit(arg, &(*entry)->code);
	return err;
}

bool code_map_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	struct code_map *code_map = (struct code_map *)rt;
	diagnostics_partial_error(rt->env->diagnostics, code_map->catch_up(code_map, false));
	const struct code_map_entry *entry = code_map_find(code_map, address, 1);
	if (!entry || (code_map->hides_unmapped && !code_map_may_be_code(rt->env, address)))
		return false;
	*ret = entry->code;
	return true;
}

bool code_map_name_method(struct runtime *rt, const struct method *method, struct method_name *name)
{
	struct code_map_entry *entry = code_map_entry_of(rt, method);
	if (entry->name && !parse_name((struct code_map *)rt, entry, name))
		strbuf_add(&name->method, native_demangle(rt->env->native, entry->name));
	return true;
}

void code_map_describe(struct runtime *rt, const struct method *method,
		       const struct method_query *query, struct method_info *out)
{
	const struct code_map_entry *entry = code_map_entry_of(rt, method);
	if (query->parts & INFO_VERSION)
		out->summary.version.tier = entry->tier;
}
