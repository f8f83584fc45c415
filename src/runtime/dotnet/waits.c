// What a thread waits for in the runtime. No descriptor covers these structures, so each is
// believed only if it points back to what led to it.
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/threads.h"

// A DebugBlockingItem (vm/threaddebugblockinginfo.h).
struct blocking_item {
	uint64_t monitor, domain;
	uint32_t is_for_pulse, timeout_ms;
};

// A ThreadBlockingInfo of the class library.
struct blocking_info {
	uint64_t slot; // of the reference, in the same frame; 0 once the wait is over
	uint32_t kind, timeout_ms;
};

enum {
	BLOCKING_ON_LOCK = 2,
	MONITOR_IS_LOCKED = 1,
	SYNC_INDEX_MASK = 0x3ffffff,
	SYNC_ENTRY_SIZE = 16,		// the block, then the object
	FIFTH_ARGUMENT = 5 * WORD_SIZE, // from the return address
	PAL_WAIT_DISTANCE_MAX = 128,
};

enum { PAL_AUTO_EVENT, PAL_MANUAL_EVENT, PAL_MUTEX, PAL_NAMED_MUTEX, PAL_SEMAPHORE };

static enum timeout timeout_of(uint32_t ms)
{
	return ms == UINT32_MAX ? TIMEOUT_NONE : TIMEOUT_SET;
}

// The table of sync blocks is the global that has this one at its index. 0 if none has.
static uint64_t find_sync_entry(struct dotnet *dn, uint64_t block)
{
	uint64_t index = target_u32(dn->target, block + dn->layout.monitor_index) & SYNC_INDEX_MASK;
	for (uint32_t tried = 0; index && tried < DOTNET_GLOBALS_SEARCHED; tried++) {
		uint64_t entry = dotnet_global(dn, dn->global_sync_table) + index * SYNC_ENTRY_SIZE;
		if (dotnet_word(dn, entry) == block &&
		    dotnet_object_type(dn, dotnet_word(dn, entry + WORD_SIZE)))
			return entry;
		dn->global_sync_table = (dn->global_sync_table + 1) % DOTNET_GLOBALS_SEARCHED;
	}
	return 0;
}

// A thread that has to wait first gives the object a sync block, which starts with its monitor, and
// moves the owner of a thin lock there. One that is pulsed adds an item, to enter the monitor
// again.
static bool read_monitor(const struct thread_reader *r)
{
	struct dotnet *dn = dotnet_of(r->rt);
	const struct dotnet_layout *layout = &dn->layout;
	uint64_t address = r->view->anchors->words[ANCHOR_BLOCKING_ITEM];
	struct blocking_item item;
	if (!address || !capture_read(r->view->capture, address, &item, sizeof(item)) ||
	    item.is_for_pulse > 1)
		return false;
	uint64_t entry = find_sync_entry(dn, item.monitor);
	if (!entry)
		return false;
	r->out->wait.timeout = timeout_of(item.timeout_ms);
	reader_set_wait(r, item.is_for_pulse ? WAIT_PULSE : WAIT_MONITOR,
			dotnet_word(dn, entry + WORD_SIZE));
	uint64_t owner = dotnet_word(dn, item.monitor + layout->monitor_owner);
	if (!item.is_for_pulse && target_u32(dn->target, item.monitor) & MONITOR_IS_LOCKED)
		reader_set_owner(r, BY_LOCK_ID, layout->monitor_names_id ? (uint32_t)owner : owner);
	return true;
}

static bool read_lock(const struct thread_reader *r)
{
	ptrdiff_t index = reader_find_frame(r, "System.Threading.Lock.TryEnterSlow");
	if (index < 0)
		return false;
	const struct seen_frame *frame = &r->view->frames[index];
	struct blocking_info info;
	uint64_t lock = 0;
	for (uint64_t at = 0; !lock && at < frame->size &&
			      capture_read(r->view->capture, frame->sp + at, &info, sizeof(info));
	     at += WORD_SIZE)
		if (info.kind != BLOCKING_ON_LOCK || info.slot - frame->sp >= frame->size ||
		    !capture_word(r->view->capture, info.slot, &lock) ||
		    !object_type_is(object_type_at(r->rt, lock), "System.Threading.Lock"))
			lock = 0;
	if (lock)
		r->out->wait.timeout = timeout_of(info.timeout_ms);
	reader_set_wait(r, WAIT_LOCK, lock);
	reader_set_owner(r, BY_TID, reader_member(r, lock, "owningThreadId"));
	return true;
}

// The lock is a ListLockEntry (vm/listlock.h). The JIT has such entries too, for methods.
static bool read_type_init(const struct thread_reader *r)
{
	struct dotnet *dn = dotnet_of(r->rt);
	uint64_t entry = r->view->anchors->words[ANCHOR_BLOCKING_LOCK];
	if (!entry)
		return false;
	uint64_t owner = dotnet_word(dn, entry),
		 type = dotnet_word(dn, entry + dn->layout.entry_subject);
	if (!known_thread_find(r->threads, BY_RECORD, owner) || !dotnet_is_type_handle(dn, type))
		return false;
	struct strbuf name = {0};
	dotnet_format_type(dn, type, &name);
	r->out->wait.timeout = TIMEOUT_NONE;
	reader_set_wait(r, WAIT_TYPE_INIT, 0);
	r->out->wait.type = arena_strdup(r->view->storage, name.data);
	reader_set_owner(r, BY_RECORD, owner);
	strbuf_deinit(&name);
	return true;
}

// Of the threads whose Thread is among `objects` and whose record among `records`; 0 unless there
// is just one.
static uint64_t find_joined(const struct thread_reader *r, const struct stack_words *objects,
			    const struct stack_words *records)
{
	struct dotnet *dn = dotnet_of(r->rt);
	uint64_t found = 0;
	vec_each (thread, r->threads) {
		if (!stack_words_have(records, thread->record) ||
		    !stack_words_have(objects, dotnet_thread_object(dn, thread->record)))
			continue;
		if (found)
			return 0;
		found = thread->record;
	}
	return found;
}

// The runtime has been handed the Thread object, and is in a method of its own record of it.
static bool read_join(const struct thread_reader *r)
{
	ptrdiff_t frame = reader_find_frame(r, "System.Threading.Thread.Join");
	if (frame < 0 && reader_find_frame(r, "ThreadNative_Join") < 0)
		return false;
	struct stack_words words = {0}, objects = {0};
	size_t first = reader_first_method(r);
	reader_words(r, 0, first, &words);
	reader_held_words(r, 0, first, &objects);
	uint64_t thread = find_joined(r, &objects, &words);
	if (!thread) { // optimised code passes its address in a register
		reader_words(r, first, frame < 0 ? first + 1 : (size_t)frame, &objects);
		thread = find_joined(r, &objects, &words);
	}
	reader_set_wait(r, WAIT_JOIN, thread ? dotnet_thread_object(dotnet_of(r->rt), thread) : 0);
	reader_set_owner(r, BY_RECORD, thread);
	vec_deinit(&words);
	vec_deinit(&objects);
	return true;
}

// The PAL stands in for Windows's wait handles (pal/src/synchmgr). A thread sleeps on a condition
// of its own, and after that comes its list of the objects that it waits for.
static uint64_t find_pal_object(const struct thread_reader *r)
{
	struct dotnet *dn = dotnet_of(r->rt);
	const struct dotnet_layout *layout = &dn->layout;
	uint64_t start = r->view->futex.address / WORD_SIZE * WORD_SIZE;
	for (uint64_t list = start; start && list < start + PAL_WAIT_DISTANCE_MAX;
	     list += WORD_SIZE) {
		uint64_t node = dotnet_word(dn, list + layout->pal_wait_nodes);
		if (target_u32(dn->target, list + layout->pal_wait_count) == 1 &&
		    dotnet_is_pointer(node) &&
		    dotnet_word(dn, node + layout->pal_node_wait) == list)
			return dotnet_word(dn, node + layout->pal_node_object);
	}
	return 0;
}

// The WaitHandle itself need not be alive any more.
static void read_wait_handle(const struct thread_reader *r)
{
	struct dotnet *dn = dotnet_of(r->rt);
	if (reader_find_frame(r, "System.Threading.WaitHandle.WaitOne") < 0 &&
	    reader_find_frame(r, "WaitHandle_WaitOne") < 0)
		return;
	uint64_t object = find_pal_object(r);
	switch (object ? target_u32(dn->target, object + dn->layout.pal_object_type) : UINT32_MAX) {
	case PAL_AUTO_EVENT:
	case PAL_MANUAL_EVENT:
		reader_set_wait(r, WAIT_EVENT, 0);
		break;
	case PAL_SEMAPHORE:
		reader_set_wait(r, WAIT_SEMAPHORE, 0);
		break;
	case PAL_MUTEX:
		reader_set_wait(r, WAIT_MUTEX, 0);
		reader_set_owner(r, BY_TID,
				 target_u32(dn->target, object + dn->layout.pal_object_owner));
		break;
	default:
		reader_set_wait(r, WAIT_HANDLES, 0);
	}
}

// Windows has the handles in its kernel, so only the timeout can be told: the call's fifth
// argument, which is null for none, stays on the stack.
static void read_windows_timeout(const struct thread_reader *r)
{
	const struct seen_frame *call = r->view->frames;
	uint64_t timeout;
	if (r->view->frame_count && strcmp(call->name, "NtWaitForMultipleObjects") == 0 &&
	    capture_word(r->view->capture, call->sp + FIFTH_ARGUMENT, &timeout))
		r->out->wait.timeout = timeout ? TIMEOUT_SET : TIMEOUT_NONE;
}

void dotnet_read_wait(const struct thread_reader *r)
{
	if (!read_type_init(r) && !read_monitor(r) && !read_lock(r) && !read_join(r))
		read_wait_handle(r);
	reader_refine_wait(r);
	if (r->out->wait.kind && !r->out->wait.timeout)
		read_windows_timeout(r);
	struct dotnet *dn = dotnet_of(r->rt);
	if (r->out->wait.kind == WAIT_FINALIZERS)
		reader_set_owner(r, BY_RECORD, dotnet_global(dn, dn->layout.global_finalizer));
}
