#include "runtime/task_types.h"

#include "base/text.h"
#include "cil/async.h"
#include "cil/csharp_format.h"
#include "runtime/cil_objects.h"

#define TASKS "System.Threading.Tasks."
#define COMPILER_SERVICES "System.Runtime.CompilerServices."

enum { STRUCT_DEPTH_MAX = 6 };

static const struct awaitable {
	const char *type; // or a base of it
	enum await_kind kind;
	const char *name;  // NULL for one that a chain need not show
	const char *inner; // the field that leads to what it waits for
} awaitables[] = {
	{TASKS "Task.DelayPromise", AWAIT_DELAY, "Task.Delay", NULL},
	{TASKS "Task.WhenAllPromise", AWAIT_ALL, "Task.WhenAll", NULL},
	{TASKS "TaskFactory.CompleteOnInvokePromise", AWAIT_ANY, "Task.WhenAny", NULL},
	{TASKS "Task.TwoTaskWhenAnyPromise", AWAIT_ANY, "Task.WhenAny", NULL},
	{TASKS "Task.CancellationPromise", AWAIT_WRAPPER, "Task.WaitAsync", NULL},
	{TASKS "UnwrapPromise", AWAIT_WRAPPER, NULL, NULL},
	{TASKS "ValueTask.ValueTaskSourceAsTask", AWAIT_WRAPPER, NULL, "source"},
	{TASKS "ContinuationTaskFromTask", AWAIT_WRAPPER, "Task.ContinueWith", "antecedent"},
	{TASKS "ContinuationTaskFromResultTask", AWAIT_WRAPPER, "Task.ContinueWith", "antecedent"},
	{TASKS "ContinuationResultTaskFromTask", AWAIT_WRAPPER, "Task.ContinueWith", "antecedent"},
	{TASKS "ContinuationResultTaskFromResultTask", AWAIT_WRAPPER, "Task.ContinueWith",
	 "antecedent"},
	{"System.Threading.SemaphoreSlim.TaskNode", AWAIT_SEMAPHORE, "a SemaphoreSlim", NULL},
	{"System.Threading.PeriodicTimer.State", AWAIT_DELAY, "a PeriodicTimer", NULL},
	{"System.Threading.Channels.AsyncOperation", AWAIT_CHANNEL, "a Channel", NULL},
	{"System.Net.Sockets.SocketAsyncEventArgs", AWAIT_SOCKET, "a Socket", NULL},
	{"System.Net.Sockets.Socket", AWAIT_SOCKET, "a Socket", NULL},
	{"System.IO.Pipelines.Pipe.DefaultPipeReader", AWAIT_PIPE, "a PipeReader", NULL},
	{"System.IO.Pipelines.Pipe.DefaultPipeWriter", AWAIT_PIPE, "a PipeWriter", NULL},
};

struct task_types {
	struct runtime *rt;
	struct await_graph *graph;
	struct arena arena;
	struct map known;   // by struct object_type
	struct map symbols; // by struct cil_module
};

struct task_types *task_types_create(struct runtime *rt, struct await_graph *graph)
{
	struct task_types *types = xcalloc(1, sizeof(*types));
	*types = (struct task_types){.rt = rt, .graph = graph};
	return types;
}

void task_types_destroy(struct task_types *types)
{
	for (size_t i = 0; i < types->symbols.cap; i++)
		if (types->symbols.slots[i].used)
			cil_symbols_deinit(types->symbols.slots[i].value.pointer);
	map_deinit(&types->symbols);
	map_deinit(&types->known);
	arena_deinit(&types->arena);
	free(types);
}

static const struct await_site *site_named(struct task_types *types, enum await_kind kind,
					   const char *name)
{
	return await_graph_site(types->graph, (struct await_site){.kind = kind, .name = name});
}

static bool map_file(void *target, const char *path, struct bytes *ret)
{
	struct error *err = target_map_file(target, path, ret);
	bool is_mapped = !err;
	error_destroy(err);
	return is_mapped;
}

static const struct cil_symbols *symbols_of(struct task_types *types,
					    const struct cil_module *module)
{
	union map_value *slot = map_insert(&types->symbols, (uintptr_t)module, NULL);
	if (!slot->pointer)
		slot->pointer = arena_new(&types->arena, struct cil_symbols);
	diagnostics_warn_error(types->rt->env->diagnostics,
			       cil_symbols_seek(slot->pointer, &module->image, &module->md,
						module->path, map_file, types->rt->env->target));
	return slot->pointer;
}

// A machine's type arguments are those of the method's type, and then the method's own.
static void name_method(const struct object_type *machine, struct strbuf *out)
{
	const struct cil_type *type = cil_type_of_object_type(machine);
	uint32_t row = async_method_of(type->class);
	if (!row) {
		strbuf_add(out, object_type_name(machine));
		return;
	}
	struct formatted_list list = {0};
	for (uint32_t i = 0; type->arguments && i < type->arguments->len; i++) {
		struct strbuf argument = {0};
		format_cil_type(type->arguments->items[i], &argument);
		formatted_list_add(&list, &argument);
	}
	struct formatted_arguments all = formatted_list_view(&list);
	size_t outer = MIN(cil_class_details(type->class->enclosing)->params.len, all.len);
	struct formatter formatter = {
		.md = &type->class->module->md,
		.type_arguments = {all.items, outer},
		.method_arguments = {outer < all.len ? all.items + outer : NULL, all.len - outer},
	};
	format_method_whole(&formatter, row, out);
	formatted_list_deinit(&list);
}

struct references {
	uint32_t offsets[BUILDER_REFERENCES_MAX], count;
	bool has_machine;
};

// The first references in a field, which may be a struct of structs.
static void find_references(const struct object_field *field, uint32_t base, unsigned depth,
			    struct references *out)
{
	if (object_type_is_reference(field->type) && out->count < ARRAY_LEN(out->offsets)) {
		out->offsets[out->count++] = base + field->offset;
		out->has_machine |= strcmp(field->name, "m_stateMachine") == 0;
	}
	if (field->type->kind != TYPE_STRUCT || depth == STRUCT_DEPTH_MAX)
		return;
	const struct type_layout *layout = object_type_layout(field->type);
	for (size_t i = 0; i < layout->field_count && out->count < ARRAY_LEN(out->offsets); i++)
		find_references(&layout->fields[i], base + field->offset, depth + 1, out);
}

static void read_awaiter(struct task_types *types, const struct object_field *field,
			 struct machine_await *await)
{
	struct references references = {0};
	find_references(field, 0, 0, &references);
	const char *name = object_type_name(field->type);
	await->awaited = references.count ? references.offsets[0] : NO_FIELD;
	// An awaiter that is a class is kept as an object.
	await->is_standard = field->type->kind == TYPE_CLASS ||
			     (references.count && text_starts_with(name, COMPILER_SERVICES));
	await->awaiter =
		object_type_is(field->type, COMPILER_SERVICES "YieldAwaitable.YieldAwaiter")
			? site_named(types, AWAIT_YIELD, "Task.Yield")
			: site_named(types, AWAIT_OTHER, name);
}

static bool read_awaits(struct task_types *types, const struct object_type *type,
			struct machine_type *machine)
{
	struct cil_class *class = cil_type_of_object_type(type)->class;
	struct await_points points = {0};
	bool is_read = class && async_read_awaits(class, symbols_of(types, class->module), &points);
	struct machine_await *awaits = arena_alloc(&types->arena, points.len + 1, sizeof(*awaits));
	machine->awaits = awaits;
	struct strbuf name = {0};
	if (is_read) {
		name_method(type, &name);
		machine->running = await_graph_site(
			types->graph, (struct await_site){.kind = AWAIT_RUNNING,
							  .name = name.data,
							  .module = class->module->name});
	}
	for (size_t i = 0; is_read && i < points.len; i++) {
		const struct await_point *point = &points.items[i];
		const struct object_field *awaiter = object_type_member(type, point->awaiter);
		if (!(is_read = awaiter))
			break;
		struct await_site site = *machine->running;
		site.kind = AWAIT_METHOD;
		site.file = point->line.file ? point->line.file->path : NULL;
		site.line = point->line.line;
		struct machine_await *await = &awaits[machine->await_count++];
		*await = (struct machine_await){.state = point->state,
						.site = await_graph_site(types->graph, site)};
		read_awaiter(types, awaiter, await);
	}
	strbuf_deinit(&name);
	vec_deinit(&points);
	return is_read;
}

// NULL for a type that is no state machine, or one that cannot be read.
static const struct machine_type *read_machine(struct task_types *types,
					       const struct object_type *type)
{
	struct machine_type machine = {.state = NO_FIELD};
	struct references builder = {0};
	const struct type_layout *layout = object_type_layout(type);
	for (size_t i = 0; i < layout->field_count; i++) {
		enum machine_field role = async_field_role(layout->fields[i].name);
		if (role == MACHINE_STATE)
			machine.state = layout->fields[i].offset;
		else if (role == MACHINE_BUILDER)
			find_references(&layout->fields[i], 0, 0, &builder);
	}
	if (machine.state == NO_FIELD || !builder.count || !read_awaits(types, type, &machine))
		return NULL;
	memcpy(machine.builder_references, builder.offsets, sizeof(builder.offsets));
	machine.builder_reference_count = builder.count;
	machine.is_own_box = builder.has_machine;
	return arena_memdup(&types->arena, &machine, sizeof(machine));
}

static uint32_t offset_of(const struct object_type *type, const char *name)
{
	const struct object_field *field = name ? object_type_member(type, name) : NULL;
	return field ? field->offset : NO_FIELD;
}

// .NET keeps a machine in a box, which is its task or its source of a ValueTask.
static void find_machine(struct task_types *types, struct task_type *known)
{
	const struct object_field *field = object_type_member(known->type, "StateMachine");
	known->is_box =
		field && text_starts_with(object_type_name(field->owner), COMPILER_SERVICES);
	if (!known->is_box) {
		known->machine = read_machine(types, known->type);
		known->machine_offset = object_type_layout(known->type)->boxed_offset;
		known->is_box = known->machine && known->machine->is_own_box;
		return;
	}
	known->machine_offset = field->offset;
	known->refers_to_machine = object_type_is_reference(field->type);
	if (!known->refers_to_machine)
		known->machine = task_type_of(types, field->type)->machine;
}

static void find_site(struct task_types *types, struct task_type *known)
{
	for (const struct awaitable *it = awaitables; it < awaitables + ARRAY_LEN(awaitables); it++)
		if (object_type_is(known->type, it->type)) {
			known->site = site_named(types, it->kind, it->name);
			known->inner = offset_of(known->type, it->inner);
			known->stands_for_others = it->kind == AWAIT_ALL || it->kind == AWAIT_ANY ||
						   it->kind == AWAIT_WRAPPER;
			return;
		}
	enum await_kind kind = known->owned_task != NO_FIELD ? AWAIT_SOURCE
			       : known->flags != NO_FIELD    ? AWAIT_TASK
							     : AWAIT_OTHER;
	known->site = site_named(types, kind, object_type_name(known->type));
	known->is_plain = true;
}

const struct task_type *task_type_of(struct task_types *types, const struct object_type *type)
{
	union map_value *slot = map_insert(&types->known, (uintptr_t)type, NULL);
	if (slot->pointer)
		return slot->pointer;
	struct task_type *known = slot->pointer = arena_new(&types->arena, struct task_type);
	const struct object_type *task = object_type_is(type, TASKS "Task") ? type : NULL;
	bool is_source = object_type_is(type, TASKS "TaskCompletionSource");
	*known = (struct task_type){
		.type = type,
		.flags = offset_of(task, "stateFlags"),
		.continuation = offset_of(task, "continuationObject"),
		.action = offset_of(task, "action"),
		.state_object = offset_of(task, "stateObject"),
		.inner = NO_FIELD,
		.owned_task = offset_of(is_source ? type : NULL, "task"),
		.is_list = object_type_is(type, "System.Collections.Generic.List") ||
			   object_type_is(type, "System.Collections.Generic.LowLevelList"),
	};
	find_site(types, known);
	find_machine(types, known);
	return known;
}
