#include "runtime/ledger.h"

#include <search.h>

#include "runtime/launch.h"

// Current entries are disjoint, so those that overlap may count as equal.
static int compare_entries(const void *left, const void *right)
{
	const struct method *a = &((const struct ledger_entry *)left)->code;
	const struct method *b = &((const struct ledger_entry *)right)->code;
	if (a->address < b->address)
		return b->address - a->address >= a->size ? -1 : 0;
	return a->address - b->address >= b->size;
}

struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t address, uint32_t size)
{
	struct ledger_entry key = {.code = {.address = address, .size = size}};
	struct ledger_entry **found = tfind(&key, &ledger->current, compare_entries);
	return found ? *found : NULL;
}

void ledger_retire(struct ledger *ledger, struct ledger_entry *entry, uint64_t died_ns)
{
	if (entry->code.freed)
		return;
	tdelete(entry, &ledger->current, compare_entries);
	entry->code.freed = true;
	entry->code.died_ns = MAX(died_ns, 1); // 0 would mean that it is still there
}

const struct runtime_ops *ledger_find_author(const struct runtime_env *env)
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
static bool parse_name(const struct ledger *ledger, struct ledger_entry *entry,
		       struct method_name *name)
{
	return ledger->author && entry->name &&
	       ledger->author->launch->parse_logged_name(entry->name, name, &entry->code,
							 &entry->tier);
}

void *ledger_add(struct ledger *ledger, size_t entry_size, uint64_t address, uint64_t size,
		 const char *name, uint64_t born_ns)
{
	if (!size || size > UINT32_MAX || address + size < address)
		return NULL;
	if (ledger->entries.len == LEDGER_ENTRIES_MAX) {
		notices_partial(ledger->base.env->notices,
				"only the first %d pieces of code of the %s are read",
				LEDGER_ENTRIES_MAX, ledger->base.ops->title);
		return NULL;
	}
	struct ledger_entry *entry = arena_alloc(&ledger->arena, 1, entry_size);
	entry->name = name;
	entry->code = (struct method){
		.address = address,
		.size = (uint32_t)size,
		.kind = KIND_JIT,
		.handle = ledger->entries.len + 1,
		.born_ns = born_ns,
	};
	if (!ledger->entries.len)
		ledger->author = ledger_find_author(ledger->base.env);
	if (ledger->author) {
		struct method_name unused = {0};
		parse_name(ledger, entry, &unused);
		method_name_deinit(&unused);
	}
	vec_push(&ledger->entries, entry);
	for (;;) {
		struct ledger_entry **holder = tsearch(entry, &ledger->current, compare_entries);
		if (!holder)
			alloc_fail();
		if (*holder == entry)
			return entry;
		ledger_retire(ledger, *holder, born_ns);
	}
}

void *ledger_entry_of(struct runtime *rt, const struct method *method)
{
	return ((struct ledger *)rt)->entries.items[method->handle - 1];
}

bool ledger_may_be_code(const struct runtime_env *env, uint64_t address)
{
	size_t count;
	target_mappings(env->target, &count);
	return !count || target_is_executable(env->target, address);
}

static void keep_entry(void *entry)
{
	(void)entry; // the arena owns it
}

void ledger_deinit(struct ledger *ledger)
{
	tdestroy(ledger->current, keep_entry);
	vec_deinit(&ledger->entries);
	arena_deinit(&ledger->arena);
}

struct error *ledger_each_method(struct runtime *rt, method_visit_fn *visit, void *arg)
{
	struct ledger *ledger = (struct ledger *)rt;
	struct error *err = ledger->catch_up(ledger, true);
	vec_each (entry, &ledger->entries)
		if (!ledger->hides_unmapped || ledger_may_be_code(rt->env, (*entry)->code.address))
			visit(arg, &(*entry)->code);
	return err;
}

bool ledger_method_at(struct runtime *rt, uint64_t address, struct method *ret)
{
	struct ledger *ledger = (struct ledger *)rt;
	notices_partial_error(rt->env->notices, ledger->catch_up(ledger, false));
	const struct ledger_entry *entry = ledger_find(ledger, address, 1);
	if (!entry || (ledger->hides_unmapped && !ledger_may_be_code(rt->env, address)))
		return false;
	*ret = entry->code;
	return true;
}

bool ledger_name_method(struct runtime *rt, const struct method *method, struct method_name *name)
{
	struct ledger_entry *entry = ledger_entry_of(rt, method);
	if (entry->name && !parse_name((struct ledger *)rt, entry, name))
		strbuf_add(&name->method, native_demangle(rt->env->native, entry->name));
	return true;
}

void ledger_read_version(struct runtime *rt, const struct method *method,
			 struct method_version *ret)
{
	ret->tier = ((const struct ledger_entry *)ledger_entry_of(rt, method))->tier;
}
