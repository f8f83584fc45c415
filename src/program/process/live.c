// Opens a target's runtimes, and says why when there is none.
#include "program/process/live.h"

#include "base/file.h"
#include "native/lines.h"

static void live_close(struct program *program)
{
	struct live_program *live = live_of(program);
	vec_each (runtime, &live->runtimes)
		(*runtime)->rt->ops->close((*runtime)->rt);
	vec_deinit(&live->runtimes);
	native_destroy(live->env.native);
	target_destroy(live->env.target);
	error_destroy(live->refusal);
	file_unmap(&live->record);
	bytemap_deinit(&live->known_methods);
	arena_deinit(&live->expansions);
	lifetimes_deinit(&live->lifetimes);
	map_deinit(&live->literals);
	method_name_deinit(&live->name);
	strbuf_deinit(&live->text);
}

static struct error *live_require_runtime(struct program *program)
{
	struct live_program *live = live_of(program);
	if (live->runtimes.len) {
		diagnostics_partial_error(live->env.diagnostics, error_copy(live->refusal));
		return NULL;
	}
	if (!target_alive(live->env.target))
		return error_new(ERR_NO_PROCESS, "%s exited while it was read",
				 program->info.title);
	if (live->refusal)
		return error_copy(live->refusal);
	struct error *err = target_explain_unknown_files(live->env.target);
	if (err) {
		err->code = ERR_NO_JIT; // what needs no JIT still goes on
		return error_wrap(err, "cannot tell whether %s has a JIT", program->info.title);
	}
	err = error_new(ERR_NO_JIT, "%s (%s) has no JIT that jitglass can read",
			program->info.title, program->info.command);
	if (program->info.advice)
		return error_hint(err, "%s", program->info.advice);
	return error_hint(err, "`jitglass ps` lists the processes that have one; "
			       "`jitglass stack` works on any.");
}

static struct bytes live_source_text(struct program *program, const struct source_file *file)
{
	struct live_program *live = live_of(program);
	struct bytes text = {0};
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->embedded_source && rt->ops->embedded_source(rt, file, &text))
			return text;
	}
	return (struct bytes){0};
}

static struct error *live_check_reads(struct program *program)
{
	return target_check_reads(live_of(program)->env.target);
}

static struct error *live_open_file(struct program *program, const char *path, int *ret)
{
	return target_open_file(live_of(program)->env.target, path, ret);
}

static const struct program_source live_source = {
	.close = live_close,
	.require_runtime = live_require_runtime,
	.list_methods = live_list_methods,
	.list_replaced = live_list_replaced,
	.method_at = live_method_at,
	.function_at = live_function_at,
	.name_method = live_name_method,
	.describe = live_describe,
	.read_code = live_read_code,
	.read_il = live_read_il,
	.read_cil = live_read_cil,
	.visit_il = live_visit_il,
	.collect_artifacts = live_collect_artifacts,
	.check_reads = live_check_reads,
	.open_file = live_open_file,
	.source_text = live_source_text,
	.reference = live_reference,
	.constant = live_constant,
	.runtime_of = live_runtime_of,
	.address_info = live_address_info,
	.each_stub = live_each_stub,
	.stacks = live_stacks,
	.pins = live_pins,
	.awaits = live_awaits,
	.brief_command = live_brief_command,
	.is_literal = live_is_literal,
	.each_datum = live_each_datum,
	.confirm_methods = live_confirm_methods,
	.each_declared = live_each_declared,
};

struct program *live_program(struct live_program *live)
{
	return &live->base;
}

struct target *live_target(struct live_program *live)
{
	return live->env.target;
}

static struct live_program *create(struct target *target, const char *debug_library,
				   struct diagnostics *diagnostics)
{
	struct live_program *live = xcalloc(1, sizeof(*live));
	live->base.source = &live_source;
	live->base.info = (struct program_info){
		.title = target_title(target),
		.command = target_command(target),
		.arch = target_arch(target),
		.os = target_os(target),
		.pid = target_pid(target),
		.is_running = target_is_running(target),
		.sources_before_ns = target_start_time_ns(target),
		.diagnostics = diagnostics,
	};
	live->env = (struct runtime_env){
		.target = target,
		.native = native_create(target),
		.diagnostics = diagnostics,
		.debug_library = debug_library,
	};
	return live;
}

static size_t index_in_list(const void *slot)
{
	size_t index = 0;
	while (runtime_list[index] &&
	       runtime_list[index] != (*(struct live_runtime *const *)slot)->rt->ops)
		index++;
	return index;
}

static int in_list_order(const void *left, const void *right)
{
	return COMPARE(index_in_list(left), index_in_list(right));
}

void live_add_runtime(struct live_program *live, struct runtime *rt)
{
	struct live_runtime *runtime = arena_new(&live->base.arena, struct live_runtime);
	*runtime = (struct live_runtime){{rt->ops, rt->version}, rt};
	vec_push(&live->runtimes, runtime);
	vec_sort(&live->runtimes, in_list_order);
	live->stacks_prepared = false;
	live->base.info.runtimes.len = 0;
	vec_each (known, &live->runtimes)
		vec_push(&live->base.info.runtimes, &(*known)->base);
}

struct live_runtime *live_find_runtime(const struct live_program *live,
				       const struct runtime_ops *ops)
{
	vec_each (runtime, &live->runtimes)
		if ((*runtime)->rt->ops == ops)
			return *runtime;
	return NULL;
}

void live_open_runtimes(struct live_program *live)
{
	error_destroy(live->refusal);
	live->refusal = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		struct runtime *rt = NULL;
		struct error *err =
			live_find_runtime(live, *ops) ? NULL : (*ops)->open(&live->env, &rt);
		if (!err && rt)
			live_add_runtime(live, rt);
		if (live->refusal)
			error_destroy(err);
		else
			live->refusal = err;
	}
}

static const char *find_advice(const struct runtime_env *env)
{
	const char *advice = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops && !advice; ops++)
		if ((*ops)->advise)
			advice = (*ops)->advise(env);
	return advice;
}

static struct live_program *with_runtimes(struct live_program *live)
{
	live_open_runtimes(live);
	if (!live->runtimes.len)
		live->base.info.advice = find_advice(&live->env);
	return live;
}

struct live_program *live_open(struct target *target, const char *debug_library,
			       struct diagnostics *diagnostics)
{
	return with_runtimes(create(target, debug_library, diagnostics));
}

// Every stack starts in the C library.
void live_expect_stacks(struct live_program *live)
{
	native_expect_lines(live->env.native, target_module_named(live->env.target, "libc.so.6"));
}

struct live_program *live_open_for_stacks(struct target *target, const char *debug_library,
					  struct diagnostics *diagnostics)
{
	struct live_program *live = create(target, debug_library, diagnostics);
	live_expect_stacks(live);
	return with_runtimes(live);
}

struct error *program_open_record(const char *path, struct diagnostics *diagnostics,
				  struct program **ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct live_program *live = create(target_create_image(), NULL, diagnostics);
	live->record = file;
	live->base.info.is_record = live->base.info.lacks_constants = true;
	live->base.info.sources_before_ns = file_modified_ns(path);
	live->base.info.title = arena_strdup(&live->base.arena, path);
	struct runtime *rt = NULL;
	struct error *err = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops && !rt && !err; ops++)
		if ((*ops)->open_file)
			err = (*ops)->open_file(&live->env, live->base.info.title, file, &rt);
	if (err || !rt) {
		program_destroy(&live->base);
		*ret = NULL;
		return err;
	}
	live->base.info.arch = target_arch(live->env.target); // the file has said which
	live_add_runtime(live, rt);
	*ret = &live->base;
	return NULL;
}

enum code_kind live_kind_of_module(const struct live_program *live, const struct module *module)
{
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		const struct runtime_stack_ops *stack = rt->ops->stack;
		if (rt->module == module ||
		    (stack && stack->owns_module && stack->owns_module(rt, module)))
			return KIND_RUNTIME;
	}
	return KIND_NATIVE;
}
