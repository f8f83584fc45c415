// What a thread waits for, by the frames and objects of the class library.
#include "base/text.h"
#include "runtime/managed_threads.h"

#define THREADING "System.Threading."
#define TASK THREADING "Tasks.Task"
#define SLIM_LOCK THREADING "ReaderWriterLockSlim"

enum { CONTINUATIONS_MAX = 256, CALLERS_SEARCHED = 3 };

struct wait_rule {
	const char *frame; // how its name starts
	enum wait_kind kind;
	// The type of the object, and what ties one to the monitor that is waited on.
	const char *type;
	bool (*test)(const struct thread_reader *r, uint64_t object);
};

static bool event_has_monitor(const struct thread_reader *r, uint64_t event)
{
	return reader_member(r, event, "lock") == r->out->wait.object;
}

static bool semaphore_has_monitor(const struct thread_reader *r, uint64_t semaphore)
{
	return reader_member(r, semaphore, "lockObjAndDisposed") == r->out->wait.object ||
	       reader_member(r, semaphore, "lockObj") == r->out->wait.object;
}

static bool holds_event(const struct thread_reader *r, uint64_t object)
{
	static const char *const members[] = {"event", "oddEvent", "evenEvent"};
	for (size_t i = 0; i < ARRAY_LEN(members); i++)
		if (event_has_monitor(r, reader_member(r, object, members[i])))
			return true;
	return false;
}

// A thread that waits for a task has made an event one of its continuations.
static bool task_sets_event(const struct thread_reader *r, uint64_t task)
{
	uint64_t continuation = reader_member(r, task, "continuationObject");
	struct object_array list;
	if (!object_read_array(r->rt, reader_member(r, continuation, "items"), &list))
		return event_has_monitor(r, continuation);
	for (uint64_t i = 0; i < MIN(list.length, CONTINUATIONS_MAX); i++)
		if (event_has_monitor(r, object_array_word(r->rt, &list, i)))
			return true;
	return false;
}

// Of those that are on the stack, the outermost counts: a task waits through an event.
static const struct wait_rule rules[] = {
	{THREADING "Monitor.Wait", WAIT_PULSE, NULL, NULL},
	{THREADING "WaitHandle.WaitMultiple", WAIT_HANDLES, NULL, NULL},
	{THREADING "Thread.Sleep", WAIT_SLEEP, NULL, NULL},
	{"ThreadNative_Sleep", WAIT_SLEEP, NULL, NULL},
	{THREADING "ManualResetEventSlim.Wait", WAIT_EVENT, THREADING "ManualResetEventSlim",
	 event_has_monitor},
	{THREADING "SemaphoreSlim.Wait", WAIT_SEMAPHORE, THREADING "SemaphoreSlim",
	 semaphore_has_monitor},
	{THREADING "CountdownEvent.Wait", WAIT_EVENT, THREADING "CountdownEvent", holds_event},
	{THREADING "Barrier.SignalAndWait", WAIT_EVENT, THREADING "Barrier", holds_event},
	{TASK ".SpinThenBlockingWait", WAIT_TASK, TASK, task_sets_event},
	{TASK ".InternalWait", WAIT_TASK, TASK, task_sets_event},
	{TASK ".WaitAll", WAIT_TASK, NULL, NULL},
	{TASK ".WaitAny", WAIT_TASK, NULL, NULL},
	{"System.Collections.Concurrent.BlockingCollection<", WAIT_COLLECTION, NULL, NULL},
	{THREADING "ReaderWriterLock.AcquireReaderLock", WAIT_READ_LOCK, NULL, NULL},
	{THREADING "ReaderWriterLock.AcquireWriterLock", WAIT_WRITE_LOCK, NULL, NULL},
	{THREADING "LowLevelLifoSemaphore.Wait", WAIT_IDLE, NULL, NULL},
	{"System.Diagnostics.Process.WaitForExit", WAIT_PROCESS, NULL, NULL},
	{"System.Net.Sockets.", WAIT_IO, NULL, NULL},
	{"System.GC.Collect", WAIT_GC, NULL, NULL},
	{"System.GC.WaitForPendingFinalizers", WAIT_FINALIZERS, NULL, NULL},
};

// The runtime's own kinds of task have long names, and are of no interest.
static const char *plain_name(const struct object_type *type, const char *base)
{
	for (;; type = object_type_layout(type)->parent) {
		const char *name = object_type_name(type),
			   *rest = text_starts_with(name, base) ? name + strlen(base) : "?";
		if (!*rest || (*rest == '<' && text_ends_with(rest, ">")) ||
		    !object_type_layout(type)->parent)
			return name;
	}
}

static const char *find_type(const struct thread_reader *r, const struct wait_rule *rule,
			     size_t first, size_t last)
{
	struct stack_words words = {0};
	const char *name = NULL;
	reader_words(r, first, last, &words);
	for (size_t i = 0; !name && i < words.len; i++) {
		const struct object_type *type = object_type_at(r->rt, words.items[i]);
		if (object_type_is(type, rule->type) && rule->test(r, words.items[i]))
			name = arena_strdup(r->view->storage, plain_name(type, rule->type));
	}
	vec_deinit(&words);
	return name;
}

// The waiting code no longer needs the object, so the collector may have moved it without telling.
// What is then found is the old copy, which gives the type but not the address.
static void apply_rule(const struct thread_reader *r, const struct wait_rule *rule, size_t frame)
{
	const char *type = NULL;
	size_t first = reader_first_method(r);
	if (rule->type && r->out->wait.kind == WAIT_PULSE && r->out->wait.object &&
	    !(type = find_type(r, rule, first, frame + CALLERS_SEARCHED)))
		type = find_type(r, rule, 0, first); // in a register, which native code has saved
	if (rule->kind == r->out->wait.kind)
		return;
	reader_set_wait(r, rule->kind, 0);
	r->out->wait.type = type;
}

static const struct {
	const char *counter;
	enum wait_kind kind;
	bool waits_for_upgrader;
} slim_waits[] = {
	{"numReadWaiters", WAIT_READ_LOCK, false},
	{"numUpgradeWaiters", WAIT_READ_LOCK, true},
	{"numWriteWaiters", WAIT_WRITE_LOCK, true},
	{"numWriteUpgradeWaiters", WAIT_WRITE_LOCK, false},
};

// WaitOnEvent() holds on to the address of the counter in which it has counted itself.
static ptrdiff_t find_slim_wait(const struct thread_reader *r, uint64_t lock,
				const struct stack_words *words)
{
	for (size_t i = 0; i < ARRAY_LEN(slim_waits); i++) {
		struct object_place counter = object_member(r->rt, lock, slim_waits[i].counter);
		if (object_place_read(counter) && stack_words_have(words, counter.address))
			return (ptrdiff_t)i;
	}
	return -1;
}

static bool is_awaited_slim_lock(const struct thread_reader *r, uint64_t lock, const void *words)
{
	return find_slim_wait(r, lock, words) >= 0;
}

// Who reads is recorded only by each reader for itself.
static void read_slim_lock(const struct thread_reader *r, size_t frame)
{
	struct stack_words words = {0};
	reader_words(r, reader_first_method(r), reader_argument_frame(r, frame), &words);
	uint64_t lock = reader_only_object(r, &words, SLIM_LOCK, is_awaited_slim_lock, &words);
	ptrdiff_t which = find_slim_wait(r, lock, &words);
	vec_deinit(&words);
	reader_set_wait(r, which < 0 ? WAIT_LOCK : slim_waits[which].kind, lock);
	if (which < 0)
		return;
	int32_t owner = (int32_t)reader_member(r, lock, "writeLockOwnerId");
	if (owner <= 0 && slim_waits[which].waits_for_upgrader)
		owner = (int32_t)reader_member(r, lock, "upgradeLockOwnerId");
	reader_set_owner(r, BY_MANAGED_ID, (uint64_t)MAX(owner, 0));
}

void reader_refine_wait(const struct thread_reader *r)
{
	// A lock that the library takes on its way is what the thread waits for now.
	enum wait_kind kind = r->out->wait.kind;
	if (kind == WAIT_MONITOR || kind == WAIT_LOCK || kind == WAIT_TYPE_INIT)
		return;
	ptrdiff_t outermost = reader_find_frame(r, SLIM_LOCK ".WaitOnEvent");
	if (outermost >= 0) {
		read_slim_lock(r, (size_t)outermost);
		return;
	}
	const struct wait_rule *found = NULL;
	for (const struct wait_rule *rule = rules; rule < rules + ARRAY_LEN(rules); rule++) {
		ptrdiff_t frame = reader_find_frame(r, rule->frame);
		if (frame > outermost) {
			outermost = frame;
			found = rule;
		}
	}
	if (found)
		apply_rule(r, found, (size_t)outermost);
}
