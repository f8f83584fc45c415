#include "runtime/gdbjit/gdbjit.h"

#include <inttypes.h>

#include "runtime/gdbjit/state.h"
#include "target/elf/cpu.h"

enum { PROBED_ENTRIES_MAX = 32 };

static const char FOREIGN_NOTE[] = "entries of the GDB JIT interface are skipped: they are not ELF "
				   "objects, but in a format of the JIT's own";

// libjitglass adds a section with one byte for each symbol.
static enum code_kind kind_of(struct bytes marks, const struct object *object,
			      const struct object_function *function)
{
	static const enum code_kind kinds[] = {KIND_JIT, KIND_WRAPPER, KIND_STUB};

	size_t index = function->symbol ? (size_t)(function->symbol - object->symbols) : SIZE_MAX;
	return index < marks.len && marks.data[index] < ARRAY_LEN(kinds) ? kinds[marks.data[index]]
									 : KIND_JIT;
}

static void enter_functions(struct gdbjit *jit, const struct jit_object *object)
{
	struct diagnostics *diagnostics = jit->code_map.base.env->diagnostics;
	struct error *err = elf_cpu_check_file(object->artifact.image, "a registered object");
	if (!err)
		err = elf_cpu_match(elf_cpu_machine_of(object->artifact.image),
				    jit->code_map.base.env->target, "a registered object");
	if (err) {
		error_destroy(jit->other_cpu);
		jit->other_cpu = err;
		return;
	}
	struct description description;
	err = description_read(object->artifact.image, &description);
	if (object->artifact.is_foreign)
		diagnostics_warn(diagnostics, "%s", FOREIGN_NOTE);
	else if (err && !jit->damaged_objects++)
		diagnostics_partial(diagnostics,
				    "object %u cannot be read: %s; `jitglass lint` tells more",
				    object->artifact.number, err->message);
	error_destroy(err);
	struct bytes marks = object_contents(&description.object, ".jitglass.kinds");
	vec_each (function, &description.functions) {
		if (function->range.start < OBJECT_ADDRESS_MIN && !jit->is_file) {
			diagnostics_partial(diagnostics,
					    "functions are left out because their object gives "
					    "them no address; `jitglass lint` tells more");
			continue;
		}
		struct described_code *code = code_map_add(
			&jit->code_map, sizeof(*code), function->range.start,
			function->range.end - function->range.start,
			arena_strdup(&jit->code_map.arena, function->name), object->born_ns);
		if (!code)
			continue;
		code->base.code.kind = kind_of(marks, &description.object, function);
		code->object = object->artifact.number - 1;
		code->function = (uint32_t)(function - description.functions.items);
	}
	description_deinit(&description);
}

static void retire_withdrawn(struct gdbjit *jit)
{
	vec_each (known, &jit->known) {
		if (known->is_retired || !known->object->artifact.unregistered_after)
			continue;
		known->is_retired = true;
		for (size_t i = 0; i < known->entry_count; i++)
			code_map_retire(&jit->code_map,
					jit->code_map.entries.items[known->first_entry + i],
					known->object->died_ns);
	}
}

static void enter_new_objects(struct gdbjit *jit)
{
	while (jit->known.len < jit->registry->objects.len) {
		struct known_object known = {
			.object = jit->registry->objects.items[jit->known.len],
			.first_entry = jit->code_map.entries.len,
		};
		enter_functions(jit, known.object);
		known.entry_count = jit->code_map.entries.len - known.first_entry;
		vec_push(&jit->known, known);
		diagnostics_progress(jit->code_map.base.env->diagnostics, "objects", jit->known.len,
				     jit->registry->objects.len);
	}
	retire_withdrawn(jit);
}

static bool descriptors_have_changed(const struct gdbjit *jit)
{
	for (size_t i = 0; i < jit->lists.len; i++) {
		struct descriptor_state now = descriptor_read(jit->code_map.base.env->target,
							      jit->descriptors.items[i].address);
		if (memcmp(&now, &jit->lists.items[i].state, sizeof(now)) != 0)
			return true;
	}
	return !jit->registry->rounds && !jit->is_file;
}

void gdbjit_read_lists(struct gdbjit *jit)
{
	const struct runtime_env *env = jit->code_map.base.env;
	if (jit->is_file)
		return;
	lists_copy(env, &jit->descriptors, &jit->lists);
	registry_update(jit->registry, env->target, &jit->lists);
	bool is_cut_short = jit->registry->is_full;
	vec_each (list, &jit->lists) {
		is_cut_short |= list->end == LIST_TOO_LONG;
		vec_each (entry, &list->entries) {
			free(entry->image);
			entry->image = NULL;
		}
	}
	if (is_cut_short)
		diagnostics_partial(env->diagnostics,
				    "no more than %d registered objects, of %" PRIu64
				    " MiB in all, are read",
				    LIST_ENTRIES_MAX, LIST_BYTES_MAX >> 20);
}

static struct error *explain_broken_list(const struct gdbjit *jit)
{
	vec_each (list, &jit->lists)
		if (list->end == LIST_CYCLE || list->end == LIST_UNREADABLE)
			return error_hint(error_new(ERR_MALFORMED,
						    "the list of registered objects %s 0x%" PRIx64,
						    list->end == LIST_CYCLE
							    ? "has a cycle at"
							    : "leads to unreadable memory at",
						    list->bad_link),
					  "`jitglass lint` tells more.");
	return NULL;
}

static struct error *catch_up(struct code_map *code_map, bool thorough)
{
	struct gdbjit *jit = (struct gdbjit *)code_map;
	if (!thorough && jit->known.len == jit->registry->objects.len &&
	    !descriptors_have_changed(jit))
		return NULL;
	gdbjit_read_lists(jit);
	enter_new_objects(jit);
	TRY(explain_broken_list(jit));
	return error_copy(jit->other_cpu);
}

const struct object_function *gdbjit_function_of(struct runtime *rt, const struct method *method,
						 const struct description **description)
{
	const struct described_code *code = code_map_entry_of(rt, method);
	struct known_object *known = &((struct gdbjit *)rt)->known.items[code->object];
	if (!known->description) {
		known->description = xmalloc(sizeof(*known->description));
		// It was read once before, so this succeeds.
		error_destroy(description_read(known->object->artifact.image, known->description));
	}
	*description = known->description;
	return &known->description->functions.items[code->function];
}

struct gdbjit *gdbjit_create(const struct runtime_env *env)
{
	struct gdbjit *jit = xcalloc(1, sizeof(*jit));
	jit->code_map.base = (struct runtime){.ops = &gdbjit_ops, .env = env};
	jit->code_map.catch_up = catch_up;
	jit->registry = &jit->own_registry;
	return jit;
}

static void gdbjit_close(struct runtime *rt)
{
	struct gdbjit *jit = (struct gdbjit *)rt;
	vec_each (known, &jit->known) {
		variable_reader_destroy(known->variables);
		if (known->description)
			description_deinit(known->description);
		free(known->description);
	}
	vec_deinit(&jit->known);
	vec_deinit(&jit->strings);
	map_deinit(&jit->types);
	error_destroy(jit->other_cpu);
	code_map_deinit(&jit->code_map);
	lists_deinit(&jit->lists);
	registry_deinit(&jit->own_registry);
	vec_deinit(&jit->descriptors);
	free(jit);
}

static bool lists_only_foreign(struct target *target, uint64_t link)
{
	for (int i = 0; link && i < PROBED_ENTRIES_MAX; i++) {
		struct list_entry entry;
		uint8_t start[sizeof(Elf64_Ehdr)];
		if (!list_entry_read(target, link, &entry))
			return false;
		size_t len = target_read_some(target, entry.image, start,
					      MIN(entry.size, sizeof(start)));
		if (!image_is_foreign(target, (struct bytes){start, len}))
			return false;
		link = entry.next;
	}
	return true;
}

// Many programs have a descriptor that they never use.
static bool any_is_of_use(const struct runtime_env *env, const struct descriptors *descriptors)
{
	vec_each (descriptor, descriptors) {
		struct descriptor_state state = descriptor_read(env->target, descriptor->address);
		if (state.first_entry && lists_only_foreign(env->target, state.first_entry))
			diagnostics_warn(env->diagnostics, "%s", FOREIGN_NOTE);
		else if (descriptor_is_used(state))
			return true;
	}
	return false;
}

static struct error *gdbjit_open(const struct runtime_env *env, struct runtime **ret)
{
	struct gdbjit *jit = gdbjit_create(env);
	descriptors_find_named(env, &jit->descriptors);
	descriptors_find_unnamed(env, &jit->descriptors);
	bool is_used = any_is_of_use(env, &jit->descriptors);
	*ret = is_used ? &jit->code_map.base : NULL;
	if (!is_used)
		gdbjit_close(&jit->code_map.base);
	return NULL;
}

// A program names its loader; an object that a JIT made has no use for one.
static bool is_program(struct bytes file)
{
	struct object object;
	struct error *err = object_open(file, &object);
	bool has_loader = !err && object_section_named(&object, ".interp");
	if (!err)
		object_close(&object);
	error_destroy(err);
	return has_loader;
}

static struct error *gdbjit_open_file(const struct runtime_env *env, const char *path,
				      struct bytes file, struct runtime **ret)
{
	(void)path;
	*ret = NULL;
	if (!object_has_magic(file) || is_program(file))
		return NULL;
	elf_cpu_adopt(elf_cpu_machine_of(file), env->target);
	struct gdbjit *jit = gdbjit_create(env);
	struct copied_entry entry = {.fields.size = file.len,
				     .image = xmemdup(file.data, file.len)};
	registry_add(jit->registry, env->target, &entry, 0);
	jit->is_file = true;
	*ret = &jit->code_map.base;
	return NULL;
}

static const struct runtime_artifact_ops artifact_ops = {gdbjit_collect};

const struct runtime_ops gdbjit_ops = {
	.name = "gdbjit",
	.title = "GDB JIT interface",
	.open = gdbjit_open,
	.close = gdbjit_close,
	.each_method = code_map_each_method,
	.method_at = code_map_method_at,
	.name_method = code_map_name_method,
	.open_file = gdbjit_open_file,
	.read_code = gdbjit_read_code,
	.describe = gdbjit_describe,
	.name_reference = gdbjit_name_reference,
	.find_constant = gdbjit_find_constant,
	.objects = &gdbjit_object_ops,
	.stack = &gdbjit_stack_ops,
	.launch = &gdbjit_launch_ops,
	.artifacts = &artifact_ops,
};
