// Methods as the runtimes report them: each body once, named when it is first asked for.
#include <inttypes.h>
#include <sys/mman.h>

#include "base/id_map.h"
#include "native/unwind.h"
#include "program/process/live.h"
#include "program/unwind/frame_rules.h"
#include "target/code.h"

enum { KEPT_CODE_MAX = 16 << 20 };

struct identity {
	uint64_t address, size, handle, born_ns, runtime;
};

static struct bytemap_entry *entry_for(struct live_program *live,
				       const struct program_runtime *runtime,
				       const struct method *code)
{
	struct identity key = {code->address, code->size, code->handle, code->born_ns,
			       (uintptr_t)runtime};
	if (code->identity) // no other key has a size of 0 and an address of 0
		key = (struct identity){.handle = code->identity, .runtime = key.runtime};
	return bytemap_insert(&live->known_methods, &key, sizeof(key), NULL);
}

// The program's one method for `code`, which `runtime` (NULL for native code) has reported.
static struct program_method *intern_method(struct live_program *live, struct live_runtime *runtime,
					    const struct method *code)
{
	const struct program_runtime *base = runtime ? &runtime->base : NULL;
	struct bytemap_entry *entry = entry_for(live, base, code);
	if (!entry->value.pointer)
		entry->value.pointer = program_add_method(&live->base, code, base);
	struct program_method *method = entry->value.pointer;
	if (method->code.address != code->address) { // it has moved, and its bytes were adjusted
		method->code = *code;
		method->kept_code = NULL;
	}
	return method;
}

void live_forget_method(struct live_program *live, const struct program_method *method)
{
	struct bytemap_entry *entry = entry_for(live, method->runtime, &method->code);
	if (entry->value.pointer == method)
		entry->value.pointer = NULL;
}

struct runtime *live_runtime_of(const struct program_method *method)
{
	return method->runtime ? ((const struct live_runtime *)method->runtime)->rt : NULL;
}

static bool is_owned_by_earlier(struct live_program *live, const struct live_runtime *later,
				uint64_t address)
{
	for (struct live_runtime **earlier = live->runtimes.items; *earlier != later; earlier++) {
		struct runtime *rt = (*earlier)->rt;
		struct method unused;
		if ((rt->ops->owns && rt->ops->owns(rt, address)) ||
		    rt->ops->method_at(rt, address, &unused))
			return true;
	}
	return false;
}

struct collection {
	struct live_program *live;
	struct live_runtime *runtime;
	struct method_list *out;
	struct id_map seen; // by id: a runtime may report precompiled code both ways
	bool with_precompiled;
	const struct map *only_handles; // may be NULL
};

static void add_once(struct collection *into, struct program_method *method)
{
	bool is_new;
	id_map_insert(&into->seen, method->id, &is_new);
	if (is_new)
		vec_push(into->out, method);
}

static void collect(void *arg, const struct method *code)
{
	struct collection *into = arg;
	if ((code->kind == KIND_PRECOMPILED && !into->with_precompiled) ||
	    (into->only_handles && !map_find(into->only_handles, code->handle)) ||
	    is_owned_by_earlier(into->live, into->runtime, code->address))
		return;
	struct program_method *method = intern_method(into->live, into->runtime, code);
	method->code.freed |= code->freed;
	if (code->died_ns)
		method->code.died_ns = code->died_ns;
	add_once(into, method);
}

struct error *live_list_methods(struct program *program, const struct name_words *words,
				bool with_precompiled, struct method_list *out)
{
	struct live_program *live = live_of(program);
	struct collection into = {.live = live, .out = out, .with_precompiled = with_precompiled};
	struct error *failure = NULL;
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		into.runtime = *runtime;
		struct error *err = words && rt->ops->each_method_with
					    ? rt->ops->each_method_with(rt, words, collect, &into)
					    : rt->ops->each_method(rt, collect, &into);
		if (!err && with_precompiled && rt->ops->each_precompiled)
			err = rt->ops->each_precompiled(rt, collect, &into);
		diagnostics_keep_first(live->env.diagnostics, &failure, err);
	}
	vec_each (method, &live->lifetimes.remembered)
		if (with_precompiled || (*method)->code.kind != KIND_PRECOMPILED)
			add_once(&into, *method);
	bool found = into.seen.len > 0;
	id_map_deinit(&into.seen);
	if (!target_alive(live->env.target)) {
		error_destroy(failure);
		failure = error_new(ERR_NO_PROCESS, "%s exited while it was read",
				    program->info.title);
	}
	if (!found && failure && words) { // how grave that is depends on whether there are others
		error_destroy(failure);
		return live_list_methods(program, NULL, with_precompiled, out);
	}
	if (!found)
		return failure;
	diagnostics_partial_error(live->env.diagnostics, failure);
	return NULL;
}

static bool may_replace_precompiled(const struct tier *tier)
{
	return !tier || tier->may_replace_precompiled;
}

void live_list_replaced(struct program *program, const struct method_list *methods,
			struct method_list *out)
{
	struct live_program *live = live_of(program);
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		struct map handles = {0};
		vec_each (method, methods)
			if (live_runtime_of(*method) == rt &&
			    may_replace_precompiled(program_method_version(program, *method).tier))
				map_insert(&handles, (*method)->code.handle, NULL);
		struct collection into = {live, *runtime, out, .with_precompiled = true,
					  .only_handles = &handles};
		if (handles.len && rt->ops->each_precompiled)
			diagnostics_partial_error(live->env.diagnostics,
						  rt->ops->each_precompiled(rt, collect, &into));
		id_map_deinit(&into.seen);
		map_deinit(&handles);
	}
}

// Leaves the name in live->text.
static bool format_name(struct live_program *live, const struct program_method *method)
{
	struct runtime *rt = live_runtime_of(method);
	method_name_clear(&live->name);
	strbuf_truncate(&live->text, 0);
	if (!rt->ops->name_method(rt, &method->code, &live->name))
		return false;
	method_name_format(&live->name, &live->text);
	return live->text.len > 0;
}

void live_name_method(struct program *program, struct program_method *method)
{
	struct live_program *live = live_of(program);
	if (format_name(live, method))
		method->name = arena_strdup(&program->arena, live->text.data);
	if (live->name.module.len)
		method->module = bytemap_intern(&program->texts, live->name.module.data);
}

bool live_method_is_there(struct live_program *live, struct program_method *method)
{
	struct runtime *rt = live_runtime_of(method);
	const char *name = program_method_name(&live->base, method);
	struct method now;
	if (!rt->ops->method_at(rt, method->code.address, &now) ||
	    now.address != method->code.address || now.size != method->code.size ||
	    now.handle != method->code.handle || now.identity != method->code.identity)
		return false;
	return format_name(live, method) ? name && strcmp(name, live->text.data) == 0 : !name;
}

static bool may_vanish(const struct program_method *method)
{
	const struct runtime_ops *ops = method->runtime ? method->runtime->ops : NULL;
	return ops && (method->code.dynamic || ops->frees_any_code) && !method->code.freed &&
	       !method->kept_info && !ops->keeps_copies;
}

void live_keep_method(struct program *program, struct program_method *method)
{
	program_method_name(program, method);
	if (method->kept_code || method->code.size > KEPT_CODE_MAX)
		return;
	uint8_t *code = arena_alloc(&program->arena, method->code.size, 1);
	struct error *err = live_read_code(program, method, code);
	method->kept_code = err ? NULL : code;
	error_destroy(err);
}

bool live_has_kept_code(struct live_program *live, struct program_method *method)
{
	if (!method->kept_code)
		return true;
	strbuf_grow(&live->text, method->code.size);
	struct error *err = live_read_code(&live->base, method, (uint8_t *)live->text.data);
	error_destroy(err);
	return !err && memcmp(live->text.data, method->kept_code, method->code.size) == 0;
}

// A name and its bytes are read at different moments. If two readings agree on both, they belong
// together.
void live_confirm_methods(struct program *program, struct method_list *list)
{
	struct live_program *live = live_of(program);
	struct target *target = live->env.target;
	if (!target_is_running(target))
		return;
	vec_each (method, list)
		if (may_vanish(*method))
			live_keep_method(program, *method);
	target_flush(target);
	size_t confirmed = 0;
	vec_each (method, list) {
		bool is_there = !may_vanish(*method) || live_method_is_there(live, *method);
		// A runtime that patches the calls in its code has changed only the bytes.
		if (is_there && may_vanish(*method) && !live_has_kept_code(live, *method)) {
			(*method)->kept_code = NULL;
			live_keep_method(program, *method);
			target_flush(target);
			is_there = live_method_is_there(live, *method);
		}
		if (is_there)
			list->items[confirmed++] = *method;
	}
	list->len = confirmed;
	if (!target_alive(target))
		diagnostics_partial(live->env.diagnostics, "%s exited while it was read",
				    program->info.title);
}

void live_each_declared(struct program *program, bool (*wanted)(void *arg, const char *method),
			name_visit_fn *visit, void *arg)
{
	vec_each (runtime, &live_of(program)->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->each_declared)
			rt->ops->each_declared(rt, wanted, visit, arg);
	}
}

struct program_method *live_method_at(struct program *program, uint64_t address)
{
	struct live_program *live = live_of(program);
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		struct method code;
		if (rt->ops->method_at(rt, address, &code))
			return intern_method(live, *runtime, &code);
		if (rt->ops->owns && rt->ops->owns(rt, address))
			break;
	}
	return NULL;
}

// Windows' modules name only what they export, and a dump has no other tool here. So code is shown
// that has no name, or is of a runtime that cannot be read.
static bool make_up_symbol(struct live_program *live, const struct module *module, uint64_t address,
			   struct native_symbol *ret)
{
	struct target *target = live->env.target;
	const struct mapping *mapping = target_mapping_at(target, address);
	if (!target_is_windows(target) || !mapping ||
	    !(mapping->prot & PROT_EXEC || mapping->may_be_code) ||
	    (live->runtimes.len && !module_is_native(module)))
		return false;
	struct cfi_program range;
	bool has_bounds = native_cfi_at(live->env.native, address, &range);
	size_t size = target_measure_code(target, address, mapping->end - address);
	*ret = (struct native_symbol){
		.address = has_bounds ? range.start : address,
		.size = has_bounds ? range.size
				   : MAX(size, 1), // so that reading it says what is missing
		.is_function = true};
	ret->name = arena_printf(&live->base.arena, "%s %s%s0x%" PRIx64,
				 has_bounds		? "function at"
				 : mapping->may_be_code ? "bytes from"
							: "code from",
				 module ? module->name : "", module ? "+" : "",
				 ret->address - (module ? module->start : 0));
	return true;
}

struct program_method *live_function_at(struct program *program, uint64_t address)
{
	struct live_program *live = live_of(program);
	const struct module *module = target_module_at(live->env.target, address);
	struct native_symbol symbol;
	bool is_named = module && native_symbol_at(live->env.native, address, &symbol);
	if ((!is_named && !make_up_symbol(live, module, address, &symbol)) || !symbol.is_function ||
	    !symbol.size || symbol.size > UINT32_MAX)
		return NULL;
	struct method code = {
		.address = symbol.address,
		.size = (uint32_t)symbol.size,
		.kind = module_is_native(module) ? live_kind_of_module(live, module) : KIND_UNKNOWN,
		.handle = symbol.address,
	};
	struct program_method *function = intern_method(live, NULL, &code);
	function->name = symbol.name;
	function->module = module ? module->name : NULL;
	function->named = true;
	function->summary.version.current = ANSWER_YES;
	function->summary_parts = INFO_SUMMARY;
	return function;
}

void live_describe(struct program *program, struct program_method *method,
		   const struct method_query *query, struct method_info *out)
{
	struct runtime *rt = live_runtime_of(method);
	struct method_query possible = *query;
	if (method->code.freed) // the rest would be read from what may be a successor's by now
		possible.parts &= INFO_KEPT;
	if (rt && rt->ops->describe)
		rt->ops->describe(rt, &method->code, &possible, out);
	else if (!rt && query_wants_lines(query))
		live_read_native_lines(live_of(program), &method->code, query, out);
	if (rt && possible.parts & INFO_FRAME_RULES)
		frame_rules_read(rt, &method->code, query->code, &out->frame_rules);
	if (method->code.freed && query->parts & INFO_VERSION)
		out->summary.version.current = ANSWER_NO;
}

struct error *live_read_code(struct program *program, struct program_method *method, uint8_t *out)
{
	struct target *target = live_of(program)->env.target;
	struct runtime *rt = live_runtime_of(method);
	const struct method *code = &method->code;
	if (rt && rt->ops->read_code && rt->ops->read_code(rt, code, out))
		return NULL;
	if (code->freed)
		return error_new(ERR_UNAVAILABLE, "it was freed, and no copy of it was kept");
	size_t got = target_read_some(target, code->address, out, code->size);
	if (got == code->size)
		return NULL;
	if (program->info.is_record)
		return error_hint(error_new(ERR_UNAVAILABLE,
					    "%s describes it, but does not hold it",
					    program->info.title),
				  "Use the process, or its core, as the target.");
	return target_explain_unreadable(target, code->address + got);
}
