#include "runtime/hotspot/threads.h"

#include "base/text.h"
#include "runtime/hotspot/heap.h"
#include "runtime/hotspot/names.h"
#include "runtime/hotspot/nmethod.h"

enum {
	THREADS_MAX = 1 << 17,
	LOCK_STACK_MAX = 64,
	// The bits of a Thread's status, which are those of JVMTI.
	STATUS_TERMINATED = 0x2,
	STATUS_HAS_TIMEOUT = 0x20,
	STATUS_SLEEPING = 0x40,
	STATUS_PARKED = 0x200,
	STATUS_ENTERING = 0x400,
};

static pid_t tid_of(struct jvm *jvm, uint64_t thread)
{
	return thread ? (pid_t)jvm_u32(jvm, jvm_u64(jvm, thread, thread_os), os_thread_id) : 0;
}

void jvm_list_threads(struct runtime *rt)
{
	struct jvm *jvm = jvm_of(rt);
	uint64_t list = jvm_static(jvm, threads);
	bool is_array = jvm_has(jvm, threads_items);
	uint32_t count = is_array ? jvm_u32(jvm, list, threads_length) : THREADS_MAX;
	jvm->threads.len = 0;
	jvm->listed_generation = target_generation(jvm->target);
	for (uint64_t i = 0, thread = list; i < MIN(count, THREADS_MAX) && thread; i++) {
		if (is_array)
			thread = target_u64(jvm->target, jvm_u64(jvm, list, threads_items) +
								 i * sizeof(uint64_t));
		vec_push(&jvm->threads, (struct java_thread){thread, tid_of(jvm, thread)});
		if (!is_array)
			thread = jvm_u64(jvm, thread, thread_next);
	}
}

static bool is_on_stack(struct jvm *jvm, uint64_t thread, uint64_t address)
{
	return jvm_u64(jvm, thread, thread_stack_base) - address - 1 <
	       jvm_u64(jvm, thread, thread_stack_size);
}

uint64_t java_thread_of(struct jvm *jvm, const struct capture *capture)
{
	pid_t tid = capture->inner_tid ? capture->inner_tid : capture->tid;
	vec_each (thread, &jvm->threads)
		if (thread->tid == tid && tid_of(jvm, thread->address) == tid)
			return thread->address;
	return 0;
}

// Java 11 holds these objects directly, and later versions through handles.
static uint64_t object_held_at(struct jvm *jvm, uint64_t field)
{
	return jvm->major > 11 ? object_in_handle(jvm, field) : object_in_root(jvm, field);
}

static uint32_t status_of(struct jvm *jvm, uint64_t thread_object)
{
	uint64_t holder = object_reference(jvm, thread_object, "holder");
	return (uint32_t)object_number(jvm, jvm->major >= 19 ? holder : thread_object,
				       "threadStatus", sizeof(uint32_t));
}

// The thread's stack of lightweight locks. Its top is an offset in the JavaThread.
static bool has_locked(struct jvm *jvm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + jvm->at.thread_lock_stack;
	uint64_t top = thread + jvm_u32(jvm, stack, lock_stack_top);
	for (uint64_t i = 0, at = stack + jvm->at.lock_stack_base; at < top && i < LOCK_STACK_MAX;
	     i++, at += sizeof(uint64_t))
		if (thread_root_holds(jvm, at, object))
			return true;
	return false;
}

// A monitor names its owner by its JavaThread, or from Java 24 by its id. If it was made while the
// owner held a cheaper lock, it has that lock's place on the owner's stack, or no name at all.
static bool owns_monitor(struct jvm *jvm, uint64_t thread, uint64_t monitor, uint64_t object)
{
	uint64_t owner = jvm_u64(jvm, monitor, monitor_owner);
	if (owner == jvm->at.anonymous_owner) {
		uint64_t lock = jvm_has(jvm, monitor_stack_locker)
					? jvm_u64(jvm, monitor, monitor_stack_locker)
					: 0;
		return lock ? is_on_stack(jvm, thread, lock)
			    : object && has_locked(jvm, thread, object);
	}
	if (jvm_has(jvm, thread_owner_id))
		return owner && owner == jvm_u64(jvm, thread, thread_owner_id);
	return owner == thread || is_on_stack(jvm, thread, owner);
}

struct waiter {
	struct jvm *jvm;
	const struct thread_view *view;
	uint64_t thread, object; // its JavaThread and its Thread
	uint32_t status;
	struct thread_wait *wait;
};

// Inlined calls count too.
static bool has_frame(const struct waiter *w, const char *part)
{
	for (size_t i = 0; i < w->view->frame_count; i++) {
		const struct seen_frame *frame = &w->view->frames[i];
		struct blob blob;
		if (strstr(frame->name, part) ||
		    (frame->kind == KIND_JIT && blob_of(w->jvm, frame->method, &blob) &&
		     strstr(nmethod_callers_at(w->jvm, &blob, frame->address), part)))
			return true;
	}
	return false;
}

static void wait_for(const struct waiter *w, enum wait_kind kind, uint64_t object)
{
	const struct java_class *class = object_class(w->jvm, object);
	struct strbuf type = {0};
	if (class)
		java_add_class_type(class->name, &type);
	w->wait->kind = kind;
	w->wait->object = class ? object : 0;
	w->wait->type = class ? arena_strdup(w->view->storage, type.data) : NULL;
	w->wait->timeout = w->status & STATUS_HAS_TIMEOUT ? TIMEOUT_SET : TIMEOUT_NONE;
	strbuf_deinit(&type);
}

static void set_owner(const struct waiter *w, uint64_t owner)
{
	struct jvm *jvm = w->jvm;
	uint64_t carrier = object_reference(jvm, owner, "carrierThread"); // of a virtual thread
	uint64_t thread = object_number(jvm, carrier ? carrier : owner, "eetop", sizeof(uint64_t));
	w->wait->owner_has_exited = !thread && status_of(jvm, owner) & STATUS_TERMINATED;
	vec_each (known, &jvm->threads)
		if (known->address == thread && thread != w->thread)
			w->wait->owner_tid = known->tid;
}

static void describe_entering(const struct waiter *w, uint64_t monitor)
{
	struct jvm *jvm = w->jvm;
	uint64_t object = object_held_at(jvm, monitor + jvm->at.monitor_object);
	wait_for(w, WAIT_MONITOR, object);
	vec_each (other, &jvm->threads)
		if (other->address != w->thread &&
		    owns_monitor(jvm, other->address, monitor, object))
			w->wait->owner_tid = other->tid;
}

static void describe_waiting(const struct waiter *w, uint64_t monitor)
{
	struct jvm *jvm = w->jvm;
	uint64_t object = object_held_at(jvm, monitor + jvm->at.monitor_object);
	// A thread notifies its own monitor when it ends, and that is all that join() waits for.
	if (!object_is(jvm, object, "java.lang.Thread")) {
		wait_for(w,
			 has_frame(w, "java.lang.ProcessImpl.waitFor(") ? WAIT_PROCESS : WAIT_PULSE,
			 object);
	} else if (has_frame(w, "java.lang.Thread.join(")) {
		wait_for(w, WAIT_JOIN, object);
		set_owner(w, object);
	} else {
		wait_for(w, WAIT_PULSE, object);
	}
}

// What the classes of java.util.concurrent park a thread for. The first row that fits holds.
static enum wait_kind kind_of_blocker(const struct waiter *w, uint64_t blocker)
{
	static const struct {
		const char *class, *frame; // the frame may be NULL
		enum wait_kind kind;
	} kinds[] = {
#define CONCURRENT "java.util.concurrent."
		{"java.lang.Object", "ThreadPoolExecutor.getTask(", WAIT_IDLE},
		{CONCURRENT "ForkJoinPool", NULL, WAIT_IDLE},
		{CONCURRENT "locks.ReentrantReadWriteLock$Sync", ".acquireShared", WAIT_READ_LOCK},
		{CONCURRENT "locks.ReentrantReadWriteLock$Sync", "$ReadLock.", WAIT_READ_LOCK},
		{CONCURRENT "locks.ReentrantReadWriteLock$Sync", "$WriteLock.", WAIT_WRITE_LOCK},
		{CONCURRENT "Semaphore$Sync", NULL, WAIT_SEMAPHORE},
		{CONCURRENT "CountDownLatch$Sync", NULL, WAIT_EVENT},
		{CONCURRENT "locks.AbstractOwnableSynchronizer", NULL, WAIT_LOCK},
		{CONCURRENT "locks.StampedLock", NULL, WAIT_LOCK},
		{CONCURRENT "FutureTask", NULL, WAIT_TASK},
		{CONCURRENT "CompletableFuture$Signaller", NULL, WAIT_TASK},
		{"java.lang.Object", "Queue.take(", WAIT_COLLECTION},
		{"java.lang.Object", "Queue.put(", WAIT_COLLECTION},
		{CONCURRENT "locks.AbstractQueuedSynchronizer$ConditionObject", NULL, WAIT_PULSE},
#undef CONCURRENT
	};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (object_is(w->jvm, blocker, kinds[i].class) &&
		    (!kinds[i].frame || has_frame(w, kinds[i].frame)))
			return kinds[i].kind;
	return WAIT_OTHER;
}

static void describe_parked(const struct waiter *w)
{
	struct jvm *jvm = w->jvm;
	uint64_t mounted = jvm_has(jvm, thread_mounted)
				   ? object_in_handle(jvm, w->thread + jvm->at.thread_mounted)
				   : 0;
	uint64_t blocker = object_reference(jvm, mounted ? mounted : w->object, "parkBlocker");
	wait_for(w, kind_of_blocker(w, blocker), blocker);
	set_owner(w, object_reference(jvm, blocker, "exclusiveOwnerThread"));
}

// Only the innermost frames count: a static initialiser that waits has such a frame further out.
static bool waits_for_class(const struct thread_view *view)
{
	for (size_t i = 0; i < view->frame_count && !view->frames[i].method; i++)
		if (text_starts_with(view->frames[i].name, "InstanceKlass::initialize_impl"))
			return i && strcasestr(view->frames[i - 1].name, "::wait");
	return false;
}

struct class_search {
	uint64_t waiter, lock; // the object that it waits on, or 0 in Java 21, which uses none
	size_t count;
	const char *name;
	uint64_t initialiser; // 0 if the classes have several
};

static void consider_class(struct jvm *jvm, struct java_class *class, void *arg)
{
	struct class_search *search = arg;
	uint64_t thread = jvm_u64(jvm, class->address, class_initialiser);
	if (jvm_u8(jvm, class->address, class_state) != jvm->at.being_initialised ||
	    thread == search->waiter)
		return;
	// Before Java 25, the lock is in the field that only an array's class needs otherwise.
	uint64_t mirror = class_mirror(jvm, class->address);
	if (search->lock && object_reference(jvm, mirror, "componentType") != search->lock &&
	    object_reference(jvm, mirror, "<init_lock>") != search->lock)
		return;
	search->initialiser = !search->count++ || thread == search->initialiser ? thread : 0;
	search->name = search->count == 1 ? class->name : NULL;
}

static void describe_class_wait(const struct waiter *w, uint64_t monitor)
{
	struct jvm *jvm = w->jvm;
	struct class_search search = {
		.waiter = w->thread,
		.lock = monitor ? object_held_at(jvm, monitor + jvm->at.monitor_object) : 0};
	java_each_class(jvm, consider_class, &search);
	*w->wait = (struct thread_wait){.kind = WAIT_TYPE_INIT,
					.type = arena_strdup(w->view->storage, search.name),
					.owner_tid = tid_of(jvm, search.initialiser),
					.timeout = TIMEOUT_NONE};
}

static void describe_wait(const struct waiter *w)
{
	struct jvm *jvm = w->jvm;
	uint64_t entering = jvm_u64(jvm, w->thread, thread_entering);
	uint64_t waiting = jvm_u64(jvm, w->thread, thread_waiting);
	// After a notification, a thread has to enter the monitor again.
	if (entering || (waiting && w->status & STATUS_ENTERING))
		describe_entering(w, entering ? entering : waiting);
	else if (waits_for_class(w->view))
		describe_class_wait(w, waiting);
	else if (waiting)
		describe_waiting(w, waiting);
	else if (w->status & STATUS_PARKED)
		describe_parked(w);
	else if (w->status & STATUS_SLEEPING)
		wait_for(w, WAIT_SLEEP, 0);
}

static enum thread_role role_of(const struct waiter *w, const char *name)
{
	const struct thread_view *view = w->view;
	enum category category =
		category_rule_for(jvm_categories.threads, name ? name : view->name).category;
	if (!has_frame(w, "call_stub") && !has_frame(w, "StubRoutines") && category)
		return category == CATEGORY_GC ? ROLE_GC : ROLE_COMPILER;
	if (has_frame(w, "java.lang.ref.Finalizer$FinalizerThread.run("))
		return ROLE_FINALIZER;
	if (has_frame(w, "ThreadPoolExecutor.runWorker(") ||
	    has_frame(w, "ForkJoinWorkerThread.run("))
		return ROLE_POOL_WORKER;
	if (name && strcmp(name, "main") == 0)
		return ROLE_MAIN;
	// The launcher's first thread only waits for that one.
	if (has_frame(w, "JLI_Launch") || has_frame(w, "Reference$ReferenceHandler.run(") ||
	    has_frame(w, "jdk.internal.ref.CleanerImpl.run("))
		return ROLE_RUNTIME;
	bool is_in_jvm = false;
	for (size_t i = 0; i < view->frame_count; i++) {
		if (view->frames[i].method || view->frames[i].kind == KIND_INTERPRETED)
			return ROLE_NONE;
		is_in_jvm |= view->frames[i].kind == KIND_RUNTIME;
	}
	return is_in_jvm ? ROLE_RUNTIME : ROLE_NONE;
}

bool jvm_describe_thread(struct runtime *rt, const struct thread_view *view,
			 struct thread_facts *out)
{
	struct jvm *jvm = jvm_of(rt);
	if (jvm->listed_generation != target_generation(jvm->target))
		jvm_list_threads(rt);
	struct waiter w = {jvm, view, java_thread_of(jvm, view->capture), .wait = &out->wait};
	if (w.thread) {
		w.object = object_held_at(jvm, w.thread + jvm->at.thread_object);
		w.status = status_of(jvm, w.object);
		out->managed_id = object_number(jvm, w.object, "tid", sizeof(uint64_t));
		out->managed_name = arena_strdup(
			view->storage, object_text(jvm, object_reference(jvm, w.object, "name")));
		describe_wait(&w);
	}
	out->role = role_of(&w, out->managed_name);
	return w.thread || out->role;
}
