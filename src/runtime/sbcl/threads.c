// Lisp's threads, which are found by the bounds of their stacks.
#include "runtime/threads.h"

#include "runtime/sbcl/objects.h"

enum { TREE_DEPTH_MAX = 64, THREADS_MAX = 1 << 16, THREAD_WORDS_SEARCHED = 40 };

struct thread_reading {
	const struct thread_view *view;
	struct thread_facts *out;
	uint64_t all; // the symbol whose value is a tree of them
	bool found;
};

struct thread_search {
	const struct thread_view *view;
	size_t nodes_left;
};

static bool is_on_stack(struct sbcl *sbcl, uint64_t thread, const struct thread_view *view)
{
	uint64_t start = sbcl_slot(sbcl, thread, "CONTROL-STACK-START");
	uint64_t end = sbcl_slot(sbcl, thread, "CONTROL-STACK-END");
	// The innermost frames may be on a stack for signals.
	return view->frame_count && start < end &&
	       (view->frames[0].sp - start < end - start ||
		view->frames[view->frame_count - 1].sp - start < end - start);
}

static uint64_t find_thread(struct sbcl *sbcl, struct thread_search *search, uint64_t node,
			    unsigned depth)
{
	uint64_t thread = sbcl_slot(sbcl, node, "DATA");
	if (!thread || depth > TREE_DEPTH_MAX || !search->nodes_left)
		return 0;
	search->nodes_left--;
	if (is_on_stack(sbcl, thread, search->view))
		return thread;
	uint64_t found = find_thread(sbcl, search, sbcl_slot(sbcl, node, "LEFT"), depth + 1);
	return found ? found : find_thread(sbcl, search, sbcl_slot(sbcl, node, "RIGHT"), depth + 1);
}

// A mutex has its owner's id beside its state, or else the address of the owner's C structure. That
// has the id where the waiting thread's has its own.
static pid_t owner_of(struct sbcl *sbcl, uint64_t mutex, uint64_t waiter, pid_t waiter_tid)
{
	uint64_t owner = sbcl_slot(sbcl, mutex, "OWNER");
	if (!owner)
		return (pid_t)(sbcl_slot(sbcl, mutex, "STATE") >> 32);
	uint64_t own = sbcl_slot(sbcl, waiter, "PRIMITIVE-THREAD");
	for (uint64_t word = 0; word < THREAD_WORDS_SEARCHED; word++)
		if (target_u64(sbcl->target, own + word * LISP_WORD) == (uint64_t)waiter_tid)
			return (pid_t)target_u32(sbcl->target, owner + word * LISP_WORD);
	return 0;
}

// A thread waits on the first slot of a mutex or of a wait queue.
static void read_wait(struct sbcl *sbcl, uint64_t thread, const struct thread_view *view,
		      struct thread_wait *out)
{
	uint64_t object = view->futex.address - LISP_WORD + LOWTAG_INSTANCE;
	uint64_t type = view->futex.address ? sbcl_structure_name(sbcl, object) : 0;
	pid_t tid = view->capture->inner_tid;
	if (sbcl_symbol_is(sbcl, type, "MUTEX")) {
		pid_t owner = owner_of(sbcl, object, thread, tid);
		*out = (struct thread_wait){WAIT_MUTEX, object,
					    .owner_tid = owner == tid ? 0 : owner};
	} else if (sbcl_symbol_is(sbcl, type, "WAITQUEUE")) {
		*out = (struct thread_wait){WAIT_OTHER, object, .type = "waitqueue"};
	}
}

static void read_thread(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct thread_reading *reading = arg;
	struct thread_facts *out = reading->out;
	uint64_t thread = find_thread(sbcl, &(struct thread_search){reading->view, THREADS_MAX},
				      sbcl_word(sbcl, reading->all, SYMBOL_VALUE), 0);
	*out = (struct thread_facts){0};
	reading->found = thread;
	if (sbcl_read_string(sbcl, sbcl_slot(sbcl, thread, "NAME"), digest))
		out->managed_name = arena_strdup(reading->view->storage, strbuf_text(digest));
	if (thread)
		read_wait(sbcl, thread, reading->view, &out->wait);
	strbuf_printf(digest, "%d %d %d", reading->found, out->wait.kind, out->wait.owner_tid);
}

static bool has_frame(const struct thread_view *view, const char *part)
{
	for (size_t i = 0; i < view->frame_count; i++)
		if (strstr(view->frames[i].name, part))
			return true;
	return false;
}

bool sbcl_describe_thread(struct runtime *rt, const struct thread_view *view,
			  struct thread_facts *out)
{
	struct sbcl *sbcl = sbcl_of(rt);
	struct thread_reading reading = {
		view, out, .all = sbcl_find_symbol(sbcl, "SB-THREAD", "*ALL-THREADS*")};
	if (!sbcl_read_steadily(sbcl, read_thread, &reading) || !reading.found) {
		*out = (struct thread_facts){0};
		return false;
	}
	if (view->capture->inner_tid == target_inner_pid(sbcl->target))
		out->role = ROLE_MAIN;
	else if (has_frame(view, "SB-IMPL::FINALIZER-THREAD-"))
		out->role = ROLE_FINALIZER;
	if (!view->is_blocked)
		return true;
	if (has_frame(view, "sig_stop_for_gc_handler"))
		out->wait = (struct thread_wait){.kind = WAIT_GC};
	else if (has_frame(view, "finalizer_thread_wait"))
		out->wait.kind = WAIT_IDLE;
	else if (has_frame(view, "SB-THREAD:JOIN-THREAD"))
		out->wait = (struct thread_wait){.kind = WAIT_JOIN};
	else if (has_frame(view, "SB-THREAD::%DECREMENT-SEMAPHORE") && out->wait.kind == WAIT_OTHER)
		out->wait = (struct thread_wait){.kind = WAIT_SEMAPHORE};
	else if (has_frame(view, "SB-UNIX:NANOSLEEP"))
		out->wait.kind = WAIT_SLEEP;
	return true;
}
