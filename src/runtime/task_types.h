// What the types of .NET's and Mono's class libraries, and the state machines that compilers make,
// mean for a search for pending awaits. Each type is looked into once.
#pragma once

#include "runtime/awaits.h"
#include "runtime/objects.h"

enum { BUILDER_REFERENCES_MAX = 4 };

// Offsets are from the start of the machine's fields, and NO_FIELD where there is no such field.
#define NO_FIELD UINT32_MAX

struct machine_await {
	int32_t state;
	const struct await_site *site;
	uint32_t awaited;		  // the awaiter's first reference
	bool is_standard;		  // the awaiter does nothing but wait for that
	const struct await_site *awaiter; // what is awaited if that reference does not tell
};

struct machine_type {
	uint32_t state;
	uint32_t builder_references[BUILDER_REFERENCES_MAX]; // its task is among them
	uint32_t builder_reference_count;
	bool is_own_box;		  // as on Mono: its builder refers to the machine itself
	const struct await_site *running; // the method, at no await
	const struct machine_await *awaits;
	size_t await_count;
};

// Offsets are from the start of the object.
struct task_type {
	const struct object_type *type;
	const struct await_site *site; // what it is to one who awaits it
	bool is_plain;		       // `site` says no more than its type

	// Of a task.
	uint32_t flags, continuation, action, state_object;
	bool stands_for_others; // which have it as their continuation
	uint32_t inner;		// one that it waits for

	uint32_t owned_task; // of a TaskCompletionSource
	bool is_list;	     // of continuations

	// Of an object that holds a state machine, or refers to one.
	uint32_t machine_offset;
	const struct machine_type *machine; // if it is held, and can be read
	bool refers_to_machine;
	bool is_box;
};

struct task_types;

// The sites go into `graph`.
struct task_types *task_types_create(struct runtime *rt, struct await_graph *graph);
void task_types_destroy(struct task_types *types);
// Never NULL. It lasts as long as `types`.
const struct task_type *task_type_of(struct task_types *types, const struct object_type *type);
