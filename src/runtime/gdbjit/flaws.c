// What is wrong with how objects are registered, by the way in which debuggers find them: gdb 13's
// jit.c, and lldb 14's JITLoaderGDB.cpp.
#include <inttypes.h>

#include "runtime/gdbjit/state.h"

static const struct artifact_flaw NOWHERE = {0};

static struct artifact_flaw place_of_entry(const struct gdbjit *jit, uint64_t entry_address)
{
	const union map_value *found = map_find(&jit->registry->current, entry_address);
	const struct jit_object *object = found ? found->pointer : NULL;
	return (struct artifact_flaw){.object = object ? object->artifact.number : 0};
}

// gdb takes a module only if it has both symbols.
static bool has_hook(const struct gdbjit *jit, const struct descriptor *descriptor)
{
	struct native_symbol hook;
	return native_find_symbol(jit->code_map.base.env->native, descriptor->module, HOOK_SYMBOL,
				  &hook);
}

// The program may hold a copy of a library's descriptor, made by a copy relocation.
static bool is_seen(const struct gdbjit *jit, const struct descriptor *descriptor)
{
	if (descriptor->has_symbol && has_hook(jit, descriptor))
		return true;
	vec_each (other, &jit->descriptors)
		if (descriptor->has_symbol && descriptor->is_in_program && !descriptor->is_local &&
		    !other->is_local && other->has_symbol && has_hook(jit, other))
			return true;
	return false;
}

static const struct descriptor *find_named(const struct gdbjit *jit, bool in_program)
{
	vec_each (descriptor, &jit->descriptors)
		if (descriptor->has_symbol && descriptor->is_in_program == in_program)
			return descriptor;
	return NULL;
}

static void check_visibility(const struct gdbjit *jit, const struct descriptor *descriptor,
			     struct artifacts *out)
{
	const char *name = descriptor->module->name;
	// One on the other side: a library's if this is the program's, and the reverse.
	const struct descriptor *rival = find_named(jit, !descriptor->is_in_program);
	if (!is_seen(jit, descriptor))
		artifacts_flaw(out, FLAW_DESCRIPTOR_HIDDEN, NOWHERE,
			       "The descriptor is at 0x%" PRIx64 ", but %s has no symbol %s.",
			       descriptor->address, name,
			       descriptor->has_symbol ? HOOK_SYMBOL : DESCRIPTOR_SYMBOL);
	else if (!descriptor->is_in_program &&
		 rival) // gdb takes a library's global data for a copy of the program's
		artifacts_flaw(out,
			       descriptor->is_local || rival->is_local ? FLAW_DESCRIPTOR_DOUBLED
								       : FLAW_DESCRIPTOR_SHADOWED,
			       NOWHERE,
			       "%s registers with its own descriptor at 0x%" PRIx64
			       ", but the one that is read is that of %s at 0x%" PRIx64 ".",
			       name, descriptor->address, rival->module->name, rival->address);
	else if (!descriptor->is_in_program || rival)
		artifacts_flaw(out,
			       rival ? FLAW_DESCRIPTOR_ALSO_IN_LIBRARY : FLAW_DESCRIPTOR_IN_LIBRARY,
			       NOWHERE,
			       "The library %s defines a descriptor, and lldb then misses the list "
			       "at 0x%" PRIx64 " when it attaches.",
			       rival ? rival->module->name : name, descriptor->address);
}

static void check_state(const struct gdbjit *jit, const struct descriptor *descriptor,
			struct descriptor_state state, struct artifacts *out)
{
	if (state.version != 1)
		artifacts_flaw(out, FLAW_DESCRIPTOR_VERSION, NOWHERE,
			       "The descriptor at 0x%" PRIx64
			       " has version %u, so gdb does not read "
			       "the list when it attaches or opens a core.",
			       descriptor->address, state.version);
	if (jit->registry->had_bad_action || state.action > ACTION_UNREGISTER)
		artifacts_flaw(
			out, FLAW_ACTION, NOWHERE,
			"The action_flag of the descriptor at 0x%" PRIx64 " was %u for a new "
			"entry, so a debugger that is running the program ignores it.",
			descriptor->address,
			jit->registry->had_bad_action ? jit->registry->bad_action : state.action);
	else if (state.action == ACTION_NONE && state.relevant_entry && !jit->saw_every_call)
		artifacts_flaw(
			out, FLAW_ACTION_CLEARED, NOWHERE,
			"The descriptor at 0x%" PRIx64 " has a relevant_entry, but its action_flag "
			"is 0. If it was so at the call to " HOOK_SYMBOL ", the call did nothing.",
			descriptor->address);
}

static void check_links(const struct gdbjit *jit, const struct copied_list *list,
			struct artifacts *out)
{
	const struct copied_entry *last = list->entries.len ? vec_last(&list->entries) : NULL;
	struct artifact_flaw place = last ? place_of_entry(jit, last->address) : NOWHERE;
	const struct copied_entry *crooked = list_find_bad_back_link(list);
	if (list->end == LIST_CYCLE)
		artifacts_flaw(out, FLAW_LIST_CYCLE, place,
			       "The next_entry of its entry leads back to the entry at 0x%" PRIx64
			       ", so a debugger that attaches never finishes reading the list.",
			       list->bad_link);
	else if (list->end == LIST_UNREADABLE)
		artifacts_flaw(out, FLAW_LIST_BROKEN, place,
			       "The list leads on to 0x%" PRIx64
			       ", which cannot be read: the older "
			       "objects are lost to a debugger that attaches.",
			       list->bad_link);
	else if (crooked)
		artifacts_flaw(
			out, FLAW_BACK_LINK, place_of_entry(jit, crooked->address),
			"The prev_entry of its entry at 0x%" PRIx64 " is 0x%" PRIx64
			", which is not the entry before it. Unlinking it would break the list.",
			crooked->address, crooked->fields.previous);
}

// The final look may have caught the JIT between changing its list and calling the hook.
static bool is_in_passage(const struct gdbjit *jit, const struct jit_object *object,
			  enum jit_action action)
{
	vec_each (list, &jit->lists)
		if (list->state.relevant_entry == object->entry_address &&
		    list->state.action == action)
			return true;
	return false;
}

static bool is_linked(const struct gdbjit *jit, const struct jit_object *object)
{
	vec_each (list, &jit->lists) {
		if (list->end != LIST_WHOLE)
			return true; // for all that can be told
		if (list->lacks_relevant && list->state.relevant_entry == object->entry_address)
			return false;
	}
	return object->listed_in == jit->registry->rounds ||
	       is_in_passage(jit, object, ACTION_UNREGISTER);
}

static void check_current(const struct gdbjit *jit, const struct jit_object *object,
			  struct artifacts *out)
{
	struct artifact_flaw place = {.object = object->artifact.number};
	bool hook_works = jit->registry->objects.items[0]->was_announced;
	if (!is_linked(jit, object))
		artifacts_flaw(out, FLAW_NOT_LINKED, place,
			       "Its entry at 0x%" PRIx64
			       " was announced and not unregistered, but is not "
			       "in the list, which is all that a debugger has when it attaches.",
			       object->entry_address);
	if (jit->saw_every_call && !object->was_announced &&
	    !out->flaws[FLAW_DESCRIPTOR_HIDDEN].count &&
	    !(hook_works && is_in_passage(jit, object, ACTION_REGISTER)))
		artifacts_flaw(
			out, FLAW_NOT_ANNOUNCED, place,
			"Its entry at 0x%" PRIx64 " is in the list, but " HOOK_SYMBOL " was not "
			"called for it, so a debugger that is running the program misses it.",
			object->entry_address);
}

static void check_image(const struct jit_object *object, struct artifacts *out)
{
	const struct artifact_object *artifact = &object->artifact;
	struct artifact_flaw place = {.object = artifact->number};
	const char *problem = NULL;
	if (!object->entry.size)
		problem = "is empty";
	else if (!artifact->image.len)
		problem = "cannot be read";
	else if (object->was_ruined)
		problem = "was overwritten while it was still registered";
	else if (!artifact->is_foreign && !object_has_magic(artifact->image))
		problem = "is no ELF object; it may have been freed while it was still registered";
	if (problem)
		artifacts_flaw(out, FLAW_OBJECT_GONE, place,
			       "Its entry gives %" PRIu64 " bytes at 0x%" PRIx64 ", and that %s.",
			       object->entry.size, object->entry.image, problem);
}

static bool was_used(const struct copied_list *list)
{
	return descriptor_is_used(list->state) || list->state.action == ACTION_UNREGISTER;
}

struct error *gdbjit_collect(struct runtime *rt, struct artifacts *out)
{
	struct gdbjit *jit = (struct gdbjit *)rt;
	gdbjit_read_lists(jit);
	if (!target_alive(rt->env->target))
		return error_new(ERR_NO_PROCESS, "%s exited while it was read",
				 target_title(rt->env->target));
	for (size_t i = 0; i < jit->lists.len; i++) {
		const struct copied_list *list = &jit->lists.items[i];
		if (!was_used(list))
			continue;
		check_visibility(jit, &jit->descriptors.items[i], out);
		check_state(jit, &jit->descriptors.items[i], list->state, out);
		check_links(jit, list, out);
	}
	vec_each (item, &jit->registry->objects) {
		const struct jit_object *object = *item;
		vec_push(&out->objects, object->artifact);
		if (jit->is_file)
			continue;
		check_image(object, out);
		if (!object->artifact.unregistered_after)
			check_current(jit, object, out);
	}
	return NULL;
}
