#include "runtime/task_facts.h"

#include "cil/async.h"

enum {
	// Task.TaskStateFlags: faulted, cancelled, or run to completion
	TASK_COMPLETED = 0x200000 | 0x400000 | 0x1000000,
	WRAPPERS_MAX = 64,
	CONTINUATIONS_MAX = 1 << 22,
	BACK_LINK_DEPTH = 6,
	BACK_LINK_STEPS = 400,
};

static uint64_t field_in(struct bytes bytes, uint32_t offset, size_t size)
{
	uint64_t value = 0;
	if (offset < bytes.len && size <= bytes.len - offset)
		memcpy(&value, bytes.data + offset, size);
	return value;
}

bool task_may_matter(const struct task_type *type, struct bytes bytes, unsigned word_size)
{
	if (field_in(bytes, type->flags, sizeof(uint32_t)) & TASK_COMPLETED)
		return false;
	if (type->is_box && type->machine)
		return (int32_t)field_in(bytes, type->machine_offset + type->machine->state,
					 sizeof(int32_t)) >= MACHINE_RUNNING;
	return type->is_box || type->owned_task != NO_FIELD ||
	       field_in(bytes, type->continuation, word_size);
}

static struct target *target_of(const struct task_reader *reader)
{
	return reader->rt->env->target;
}

static uint64_t reference_at(struct task_reader *reader, uint64_t base, uint32_t offset)
{
	return offset == NO_FIELD ? 0 : target_word(target_of(reader), base + offset);
}

// NULL if no object is there.
static const struct task_type *type_at(struct task_reader *reader, uint64_t object)
{
	return object ? heap_walk_choice_at(reader->walk, object) : NULL;
}

static bool is_task(const struct task_type *type)
{
	return type && type->flags != NO_FIELD;
}

bool task_is_box(struct task_reader *reader, uint64_t object)
{
	const struct task_type *type = type_at(reader, object);
	return type && type->is_box;
}

static bool is_completed(struct task_reader *reader, uint64_t object, const struct task_type *type)
{
	return is_task(type) &&
	       target_u32(target_of(reader), object + type->flags) & TASK_COMPLETED;
}

static void add_fact(struct task_reader *reader, enum await_fact_kind kind, uint64_t object,
		     uint64_t other, const struct await_site *site)
{
	vec_push(reader->graph, (struct await_fact){kind, object, other, site});
}

static const struct await_site *site_named(struct task_reader *reader, enum await_kind kind,
					   const char *name)
{
	return await_graph_site(reader->graph, (struct await_site){.kind = kind, .name = name});
}

// A state machine that has started and has not finished.
struct machine {
	const struct machine_type *type;
	uint64_t holder; // the object whose fields it is
	uint64_t task;	 // the object that others await; its box if it has no other
	const struct machine_await *await; // NULL if it is at none
	uint64_t awaited;
};

// Its builder refers to its box. In a copy that the collector has left behind, that reference leads
// to the new place, and in a box that has been cleared for reuse it is null.
static bool read_builder(struct task_reader *reader, uint64_t box, uint64_t fields,
			 struct machine *machine)
{
	bool is_in_use = false;
	machine->task = box;
	for (uint32_t i = 0; i < machine->type->builder_reference_count; i++) {
		uint64_t object =
			reference_at(reader, fields, machine->type->builder_references[i]);
		is_in_use |= object == box;
		if (machine->type->is_own_box && is_task(type_at(reader, object)))
			machine->task = object;
	}
	return is_in_use && !is_completed(reader, machine->task, type_at(reader, machine->task));
}

static bool read_machine(struct task_reader *reader, uint64_t box, struct machine *ret)
{
	const struct task_type *type = type_at(reader, box);
	*ret = (struct machine){.holder = box};
	if (!type || !type->is_box)
		return false;
	if (type->refers_to_machine) {
		ret->holder = reference_at(reader, box, type->machine_offset);
		type = type_at(reader, ret->holder);
	}
	ret->type = type && !type->refers_to_machine ? type->machine : NULL;
	if (!ret->type)
		return false;
	uint64_t fields = ret->holder + type->machine_offset;
	int32_t state = (int32_t)target_u32(target_of(reader), fields + ret->type->state);
	for (size_t i = 0; i < ret->type->await_count; i++)
		if (ret->type->awaits[i].state == state)
			ret->await = &ret->type->awaits[i];
	if (ret->await)
		ret->awaited = reference_at(reader, fields, ret->await->awaited);
	if (ret->await && ret->await->is_standard && !ret->awaited) // it is just being resumed
		ret->await = NULL;
	else if (ret->await && !ret->await->is_standard && !is_task(type_at(reader, ret->awaited)))
		ret->awaited = 0;
	// Lower states are those of a finished machine, and of an iterator between its items.
	return state >= MACHINE_RUNNING && read_builder(reader, box, fields, ret);
}

// No object has an odd address, so such a number can stand for an awaiter that has none.
static uint64_t awaited_by(const struct machine *machine)
{
	return machine->awaited ? machine->awaited : (uintptr_t)machine->await->awaiter | 1;
}

static const struct await_site *site_of(struct task_reader *reader, uint64_t object,
					const struct task_type *type)
{
	if (!type)
		return site_named(reader, AWAIT_UNKNOWN, NULL);
	if (!type->is_plain || type->is_box)
		return type->site;
	if (reference_at(reader, object, type->action))
		return site_named(reader, AWAIT_WORK, "a task that runs a delegate");
	// Mono's sockets make plain tasks, with themselves as their state.
	const struct task_type *state =
		type_at(reader, reference_at(reader, object, type->state_object));
	return state && state->site->kind == AWAIT_SOCKET ? state->site : type->site;
}

// Says what an awaited object is, and what it in turn stands for.
static void describe(struct task_reader *reader, uint64_t object)
{
	for (int depth = 0; object && depth < WRAPPERS_MAX; depth++) {
		const struct task_type *type = type_at(reader, object);
		if (is_completed(reader, object, type)) {
			add_fact(reader, FACT_COMPLETED, object, 0,
				 site_named(reader, AWAIT_COMPLETED, "a task that has completed"));
			return;
		}
		const struct await_site *site = site_of(reader, object, type);
		bool is_vague = !type || (type->is_plain && site == type->site);
		add_fact(reader, is_vague ? FACT_SEEMS : FACT_IS, object, 0, site);
		if (type && type->is_box)
			vec_push(&reader->awaited_boxes, object);
		uint64_t inner = type ? reference_at(reader, object, type->inner) : 0;
		if (inner)
			add_fact(reader, FACT_NEEDS, object, inner, NULL);
		object = inner;
	}
}

static void add_continuation(struct task_reader *reader, uint64_t task, uint64_t continuation)
{
	const struct task_type *type = type_at(reader, continuation);
	if (!type || !type->stands_for_others)
		return;
	add_fact(reader, FACT_NEEDS, continuation, task, NULL);
	describe(reader, task);
}

// The task of WhenAll() does not keep those that it waits for, but each of them refers to it.
static void add_continuations(struct task_reader *reader, uint64_t task,
			      const struct task_type *type)
{
	uint64_t continuation = reference_at(reader, task, type->continuation);
	const struct task_type *list = type_at(reader, continuation);
	struct object_array array;
	if (!list || !list->is_list) {
		add_continuation(reader, task, continuation);
	} else if (object_read_array(
			   reader->rt,
			   object_place_read(object_member(reader->rt, continuation, "items")),
			   &array)) {
		for (uint32_t i = 0; i < MIN(array.length, CONTINUATIONS_MAX); i++)
			add_continuation(reader, task, object_array_word(reader->rt, &array, i));
	}
}

static bool leads_to(struct task_reader *reader, uint64_t object, uint64_t box, unsigned depth,
		     unsigned *steps)
{
	const struct task_type *type = type_at(reader, object);
	if (object == box || !type || !depth || type->is_box || ++*steps > BACK_LINK_STEPS)
		return object == box;
	struct object_array array;
	if (type->type->kind == TYPE_ARRAY && object_read_array(reader->rt, object, &array) &&
	    object_type_is_reference(array.element))
		for (uint32_t i = 0; i < MIN(array.length, BACK_LINK_STEPS); i++)
			if (leads_to(reader, object_array_word(reader->rt, &array, i), box,
				     depth - 1, steps))
				return true;
	const struct type_layout *layout = object_type_layout(type->type);
	for (size_t i = 0; type->type->kind == TYPE_CLASS && i < layout->field_count; i++)
		if (object_type_is_reference(layout->fields[i].type) &&
		    leads_to(reader, reference_at(reader, object, layout->fields[i].offset), box,
			     depth - 1, steps))
			return true;
	return false;
}

// A machine that was freed still refers to itself, but nothing that it refers to leads back to it.
static bool will_be_resumed(struct task_reader *reader, uint64_t box, const struct machine *machine)
{
	const struct task_type *type = type_at(reader, machine->awaited);
	uint64_t start = is_task(type) ? reference_at(reader, machine->awaited, type->continuation)
				       : machine->awaited;
	return leads_to(reader, start, box, BACK_LINK_DEPTH, &(unsigned){0});
}

static void add_machine(struct task_reader *reader, uint64_t box, const struct machine *machine)
{
	if (machine->holder != machine->task)
		add_fact(reader, FACT_ALIAS, machine->holder, machine->task, NULL);
	if (!machine->await) {
		add_fact(reader, FACT_IS, machine->task, 0, machine->type->running);
	} else {
		add_fact(reader, FACT_SUSPENDED, machine->task, awaited_by(machine),
			 machine->await->site);
		if (machine->awaited)
			describe(reader, machine->awaited);
		else
			add_fact(reader, FACT_IS, awaited_by(machine), 0, machine->await->awaiter);
	}
	if (machine->task == box && is_task(type_at(reader, box)))
		add_continuations(reader, box, type_at(reader, box));
}

void task_add_facts(struct task_reader *reader, uint64_t object, bool doubtful)
{
	const struct task_type *type = type_at(reader, object);
	struct machine machine;
	if (!type || is_completed(reader, object, type))
		return;
	if (read_machine(reader, object, &machine)) {
		if (doubtful && !will_be_resumed(reader, object, &machine))
			return;
		add_machine(reader, object, &machine);
		if (doubtful && machine.task != object)
			add_continuations(reader, machine.task, type_at(reader, machine.task));
	} else if (type->is_box) {
		reader->unreadable += !machine.type && machine.holder && is_task(type) && !doubtful;
	} else if (is_task(type) && !doubtful) {
		add_continuations(reader, object, type);
	} else if (!doubtful) {
		uint64_t task = reference_at(reader, object, type->owned_task);
		if (task && !is_completed(reader, task, type_at(reader, task)))
			add_fact(reader, FACT_MADE_BY, task, 0, type->site);
	}
}

bool task_still_awaits(struct task_reader *reader, uint64_t object, const struct await_fact *fact)
{
	struct machine machine;
	return read_machine(reader, object, &machine) && machine.await &&
	       machine.await->site == fact->site && awaited_by(&machine) == fact->other;
}
