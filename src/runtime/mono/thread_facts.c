#include "runtime/mono/thread_facts.h"

#include "base/text.h"
#include "runtime/mono/memory.h"

enum { THREAD_TABLE_SIZE_MAX = 1 << 20, DESCRIPTOR_SIZE_MAX = 2304 };

// Mono's table of threads has no symbol, but tells what it is.
static uint64_t find_thread_table(struct mono *mono)
{
	struct mono_variables variables = {0};
	mono_read_variables(mono, &variables);
	const struct module *module = mono->base.module;
	uint64_t table = 0;
	vec_each (word, &variables.words)
		if (!table && *word % 8 == 0 &&
		    *word - module->start >= module->end - module->start &&
		    target_mapping_at(mono->target, *word) &&
		    mono_text_is(mono, *word, mono->at.object_hash_purpose, "Thread Table"))
			table = *word;
	vec_deinit(&variables.words);
	return table;
}

// Mono knows a thread only by its pthread_t, which leads to the C library's record. That holds the
// kernel's id at the same place in every thread.
static uint64_t find_tid_offset(struct mono *mono, uint64_t pthread, pid_t tid)
{
	for (uint64_t offset = 0; offset < DESCRIPTOR_SIZE_MAX; offset += mono->at.word)
		if (mono_u32(mono, pthread, offset) == (uint32_t)tid)
			return offset;
	return 0;
}

// The record starts at the thread pointer, or else ends there.
static uint64_t find_own_pthread(const struct thread_reader *r, const struct mono_words *objects)
{
	vec_each (object, objects) {
		uint64_t pthread = *object ? reader_member(r, *object, "thread_id") : 0;
		if (r->view->capture->thread_pointer - pthread < DESCRIPTOR_SIZE_MAX)
			return pthread;
	}
	return 0;
}

static void list_known_threads(const struct thread_reader *r)
{
	struct mono *mono = mono_of(r->rt);
	struct known_threads *threads = &mono->known_threads;
	const struct capture *capture = r->view->capture;
	if (threads->generation == target_generation(mono->target))
		return;
	if (mono_should_seek(&mono->thread_table))
		mono->thread_table.address = find_thread_table(mono);
	uint64_t table = mono->thread_table.address;
	struct mono_words objects = {0};
	mono_read_words(
		mono, mono_word(mono, table, mono->at.object_hash_values),
		MIN(mono_u32(mono, table, mono->at.object_hash_size), THREAD_TABLE_SIZE_MAX),
		&objects);
	if (!mono->tid_offset)
		mono->tid_offset =
			find_tid_offset(mono, find_own_pthread(r, &objects), capture->inner_tid);
	if (!mono->tid_offset) {
		vec_deinit(&objects);
		return;
	}
	threads->generation = target_generation(mono->target);
	threads->len = 0;
	vec_each (object, &objects) {
		uint64_t pthread = *object ? reader_member(r, *object, "thread_id") : 0;
		uint64_t info = pthread ? reader_member(r, *object, "runtime_thread_info") : 0;
		if (info)
			vec_push(threads,
				 (struct known_thread){
					 .record = *object,
					 .managed_id = reader_member(r, *object, "managed_id"),
					 .lock_id = mono_u32(mono, info,
							     mono->at.thread_info_small_id),
					 .native = pthread,
					 .tid = (pid_t)mono_u32(mono, pthread, mono->tid_offset)});
	}
	vec_deinit(&objects);
}

static const char *read_name(const struct thread_reader *r)
{
	struct strbuf name = {0};
	const char *kept =
		mono_text(mono_of(r->rt),
			  object_member(r->rt, r->self->record, "name_chars").address, 0, &name)
			? arena_strdup(r->view->storage, name.data)
			: NULL;
	strbuf_deinit(&name);
	return kept;
}

// A program may give that name to a thread of its own, which then has a delegate to run.
static bool is_finalizer(const struct thread_reader *r, const struct known_thread *thread)
{
	return mono_text_is(mono_of(r->rt),
			    object_member(r->rt, thread->record, "name_chars").address, 0,
			    "Finalizer") &&
	       !reader_member(r, reader_member(r, thread->record, "root_domain_thread"),
			      "Delegate");
}

static enum thread_role role_of(const struct thread_reader *r)
{
	if (!r->self)
		return strcmp(r->view->name, "SGen worker") == 0 ? ROLE_GC : ROLE_NONE;
	const char *name = r->out->managed_name ? r->out->managed_name : "";
	if (is_finalizer(r, r->self))
		return ROLE_FINALIZER;
	if (!reader_member(r, r->self->record, "threadpool_thread"))
		return strcmp(name, "Timer-Scheduler") == 0 ? ROLE_RUNTIME : ROLE_NONE;
	// The threads that watch over the pool and its sockets count as the pool's too.
	bool has_methods = r->view->frame_count && r->view->frames[reader_first_method(r)].method;
	return has_methods || strcmp(name, "Thread Pool Worker") == 0 ? ROLE_POOL_WORKER
								      : ROLE_RUNTIME;
}

bool mono_describe_thread(struct runtime *rt, const struct thread_view *view,
			  struct thread_facts *out)
{
	struct thread_reader r = {rt, view, &mono_of(rt)->known_threads, NULL, out};
	list_known_threads(&r);
	r.self = known_thread_find(r.threads, BY_TID, (uint64_t)view->capture->inner_tid);
	if (r.self) {
		out->managed_id = r.self->managed_id;
		out->managed_name = read_name(&r);
		if (view->is_blocked && !view->has_crashed)
			mono_read_wait(&r);
		for (size_t i = 0; out->wait.kind == WAIT_FINALIZERS && i < r.threads->len; i++)
			if (is_finalizer(&r, &r.threads->items[i]))
				reader_set_owner(&r, BY_RECORD, r.threads->items[i].record);
		mono_read_exception(&r);
	}
	out->role = role_of(&r);
	return r.self || out->role;
}
