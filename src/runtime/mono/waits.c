// What a thread waits for in Mono. Each monitor, wait handle and running static constructor has a
// condition variable of its own, so the address that the thread has given the kernel tells which.
#include "runtime/mono/cpu.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/thread_facts.h"

enum { CONDITION_SIZE = 48, WAITERS_MAX = 1 << 16 };

static unsigned after_mutex(const struct mono *mono, unsigned offset)
{
	return offset + mono->cpu->mutex_extra;
}

static bool sleeps_on(const struct thread_reader *r, uint64_t condition)
{
	return condition && r->view->futex.address - condition < CONDITION_SIZE;
}

// A thread that has to wait first inflates the lock, which moves the owner of a thin one there.
static uint64_t monitor_of(struct mono *mono, uint64_t object)
{
	uint64_t word = mono_word(mono, object, mono->at.object_lock_word);
	return word & LOCK_WORD_IS_INFLATED ? word & ~(uint64_t)LOCK_WORD_BITS : 0;
}

static bool is_being_entered(const struct thread_reader *r, uint64_t object, const void *arg)
{
	(void)arg;
	struct mono *mono = mono_of(r->rt);
	return sleeps_on(r,
			 mono_word(mono, monitor_of(mono, object), mono->at.monitor_condition)) &&
	       mono_object_class(mono, object);
}

// Monitor.Wait puts an event into the monitor's list.
static bool is_to_be_pulsed(const struct thread_reader *r, uint64_t object, const void *arg)
{
	(void)arg;
	struct mono *mono = mono_of(r->rt);
	uint64_t node = mono_word(mono, monitor_of(mono, object), mono->at.monitor_waiters);
	if (!node || !mono_object_class(mono, object))
		return false;
	for (size_t i = 0; node && i < WAITERS_MAX;
	     i++, node = mono_word(mono, node, mono->at.list_next))
		if (sleeps_on(r, mono_word(mono, node, LIST_ITEM) +
					 after_mutex(mono, mono->at.w32handle_condition)))
			return true;
	return false;
}

static bool read_monitor(const struct thread_reader *r, const struct stack_words *words)
{
	struct mono *mono = mono_of(r->rt);
	uint64_t object = reader_only_object(r, words, NULL, is_being_entered, NULL);
	if (object) {
		reader_set_wait(r, WAIT_MONITOR, object);
		reader_set_owner(r, BY_LOCK_ID,
				 mono_u16(mono, monitor_of(mono, object), MONITOR_OWNER));
	} else if ((object = reader_only_object(r, words, NULL, is_to_be_pulsed, NULL))) {
		reader_set_wait(r, WAIT_PULSE, object);
	}
	return object;
}

// A thread's end is an event, with a list of the conditions of those that wait for it.
static bool is_joined(const struct thread_reader *r, const struct known_thread *thread)
{
	struct mono *mono = mono_of(r->rt);
	uint64_t list = mono_word(mono, reader_member(r, thread->record, "handle"),
				  mono->at.thread_handle_conditions);
	uint64_t items = mono_word(mono, list, POINTER_ARRAY_ITEMS);
	for (uint64_t i = 0;
	     i < MIN(mono_u32(mono, list, mono->at.pointer_array_count), WAITERS_MAX); i++)
		if (sleeps_on(r, mono_item(mono, items, i)))
			return true;
	return false;
}

// That is Thread.Join, or the main thread's wait for the others after Main has returned.
static bool read_join(const struct thread_reader *r)
{
	if (reader_find_frame(r, "System.Threading.Thread.Join") < 0 &&
	    reader_find_frame(r, "mono_thread_manage") < 0)
		return false;
	reader_set_wait(r, WAIT_JOIN, 0);
	vec_each (thread, r->threads) {
		if (!is_joined(r, thread))
			continue;
		reader_set_wait(r, WAIT_JOIN,
				reader_member(r, thread->record, "root_domain_thread"));
		reader_set_owner(r, BY_RECORD, thread->record);
		break;
	}
	return true;
}

static uint64_t handle_of(const struct thread_reader *r, uint64_t safe_handle)
{
	return reader_member(r, safe_handle, "handle");
}

static bool is_awaited_handle(const struct thread_reader *r, uint64_t safe_handle, const void *arg)
{
	(void)arg;
	return sleeps_on(
		r, handle_of(r, safe_handle) +
			   after_mutex(mono_of(r->rt), mono_of(r->rt)->at.w32handle_condition));
}

static bool has_safe_handle(const struct thread_reader *r, uint64_t object, const void *safe_handle)
{
	return reader_member(r, object, "safeWaitHandle") == *(const uint64_t *)safe_handle;
}

static bool read_wait_handle(const struct thread_reader *r, struct stack_words *words)
{
	struct mono *mono = mono_of(r->rt);
	ptrdiff_t frame = reader_find_frame(r, "System.Threading.WaitHandle.WaitOne(");
	if (frame < 0)
		frame = reader_find_frame(r, "System.Threading.WaitHandle.WaitOneNative");
	if (frame < 0)
		return false;
	reader_words(r, reader_first_method(r), (size_t)frame + 1, words);
	uint64_t safe_handle = reader_only_object(
		r, words, "System.Runtime.InteropServices.SafeHandle", is_awaited_handle, NULL);
	uint64_t handle = handle_of(r, safe_handle);
	uint64_t object = handle ? reader_only_object(r, words, "System.Threading.WaitHandle",
						      has_safe_handle, &safe_handle)
				 : 0;
	switch (mono_u32(mono, handle, W32HANDLE_TYPE)) {
	case W32_EVENT:
	case W32_NAMED_EVENT:
		reader_set_wait(r, WAIT_EVENT, object);
		break;
	case W32_SEMAPHORE:
	case W32_NAMED_SEMAPHORE:
		reader_set_wait(r, WAIT_SEMAPHORE, object);
		break;
	case W32_MUTEX:
	case W32_NAMED_MUTEX:
		reader_set_wait(r, WAIT_MUTEX, object);
		reader_set_owner(r, BY_NATIVE,
				 mono_word(mono,
					   mono_word(mono, handle,
						     after_mutex(mono, mono->at.w32handle_data)),
					   MUTEX_OWNER));
		break;
	default:
		reader_set_wait(r, WAIT_HANDLES, object);
	}
	return true;
}

static bool is_uninitialised(const struct thread_reader *r, uint64_t vtable, const void *arg)
{
	(void)arg;
	struct mono *mono = mono_of(r->rt);
	return mono_is_vtable(mono, vtable) &&
	       !mono_u8(mono, vtable, mono->at.vtable_is_initialised);
}

// The lock (metadata/object.c) starts with the thread that runs the constructor, and counts that
// among those that wait.
static bool read_type_init(const struct thread_reader *r, const struct stack_words *words)
{
	struct mono *mono = mono_of(r->rt);
	vec_each (lock, words) {
		if (!sleeps_on(r, *lock + after_mutex(mono, mono->at.type_lock_condition)) ||
		    !known_thread_find(r->threads, BY_NATIVE,
				       mono_word(mono, *lock, TYPE_LOCK_OWNER)) ||
		    mono_u32(mono, *lock, mono->at.type_lock_waiters) - 2 >= r->threads->len)
			continue;
		reader_set_wait(r, WAIT_TYPE_INIT, 0);
		reader_set_owner(r, BY_NATIVE, mono_word(mono, *lock, TYPE_LOCK_OWNER));
		uint64_t class =
			mono_word(mono, reader_only_object(r, words, NULL, is_uninitialised, NULL),
				  VTABLE_CLASS);
		struct strbuf name = {0};
		if (class)
			mono_format_type(mono, mono_class_type(mono, class), &name);
		r->out->wait.type = arena_strdup(r->view->storage, name.data);
		strbuf_deinit(&name);
		return true;
	}
	return false;
}

void mono_read_wait(const struct thread_reader *r)
{
	struct stack_words words = {0};
	if (r->view->futex.address && reader_find_frame(r, "System.Threading.Thread.Sleep") < 0 &&
	    !read_join(r) && !read_wait_handle(r, &words)) {
		reader_words(r, 0, reader_first_method(r), &words);
		if (!read_monitor(r, &words))
			read_type_init(r, &words);
	}
	vec_deinit(&words);
	reader_refine_wait(r);
}
