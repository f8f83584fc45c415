// An await graph says who waits for whom among the suspended async methods of one runtime. Its
// nodes are those methods and the things that they await. A runtime fills it with facts about
// objects, in any order, and program/awaits.h makes chains of it.
#pragma once

#include "base/map.h"
#include "base/vec.h"

// clang-format off
#define AWAIT_KINDS(X) \
	X(UNKNOWN, "unknown") \
	X(METHOD, "method")       /* a suspended async method */ \
	X(RUNNING, "running")     /* an async method that is running */ \
	X(CYCLE, "cycle")         /* a method that is in the same chain already */ \
	X(OPEN_CYCLE, "open-cycle") /* likewise, but something else may end an await between */ \
	X(ALL, "all")             /* all of several tasks */ \
	X(ANY, "any") \
	X(WRAPPER, "wrapper")     /* one other task, perhaps with a time limit */ \
	X(COMPLETED, "completed") /* its awaiter has yet to be resumed */ \
	X(YIELD, "yield") \
	X(DELAY, "delay") \
	X(SOURCE, "source")       /* a task that the program completes itself */ \
	X(SEMAPHORE, "semaphore") \
	X(SOCKET, "socket") \
	X(CHANNEL, "channel") \
	X(PIPE, "pipe") \
	X(WORK, "work")           /* a task that runs a delegate */ \
	X(TASK, "task") \
	X(OTHER, "other")
// clang-format on

enum await_kind {
#define AS_ID(id, word) AWAIT_##id,
	AWAIT_KINDS(AS_ID)
#undef AS_ID
		AWAIT_KIND_COUNT
};

// One await in a method, or a kind of thing that is awaited.
struct await_site {
	enum await_kind kind;
	const char *name, *module, *file; // NULL where they are not known
	uint32_t line;
};

enum await_fact_kind {
	// The object is `site`. Of two such facts the one that is later in this list holds.
	FACT_SEEMS,   // by its type alone
	FACT_MADE_BY, // an object that completes it
	FACT_IS,
	FACT_COMPLETED,
	FACT_SUSPENDED, // and it awaits `other`

	FACT_NEEDS, // the object, which is no method, waits for `other`
	FACT_ALIAS, // the object stands for `other`
};

// An object is any number but 0 that stands for one thing, such as its address.
struct await_fact {
	enum await_fact_kind kind;
	uint64_t object;
	uint64_t other;
	const struct await_site *site;
};

// Zero is empty.
struct await_graph {
	VEC_OF(struct await_fact);
	struct bytemap sites, texts;
};

// The graph's one copy of an equal site, with its texts.
const struct await_site *await_graph_site(struct await_graph *graph, struct await_site site);
void await_graph_deinit(struct await_graph *graph);
const char *await_kind_name(enum await_kind kind);
