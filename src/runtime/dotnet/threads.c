#include "runtime/dotnet/threads.h"

#include "base/text.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/object.h"

#define WORKER_LOOP "System.Threading.PortableThreadPool.WorkerThread."

enum {
	THREAD_UNSTARTED = 0x400,
	THREAD_DEAD = 0x800,
	THREAD_REPORTED_DEAD = 0x10000,
	// An exception's frames are a byte array: a header with their count, then
	// StackTraceElements (vm/clrex.h).
	TRACE_HEADER_SIZE = 16,
	TRACE_ELEMENT_SIZE = 32,
	TRACE_ELEMENT_METHOD = 16,
};

uint64_t dotnet_next_thread(struct dotnet *dn, uint64_t thread)
{
	const struct dotnet_layout *layout = &dn->layout;
	uint64_t link = dotnet_word(dn, thread ? thread + layout->thread_link
					       : dotnet_global(dn, layout->global_threads) +
							 layout->store_first_thread);
	return link ? link - layout->thread_link : 0;
}

uint64_t dotnet_thread_object(struct dotnet *dn, uint64_t thread)
{
	return dotnet_word(dn, dotnet_word(dn, thread + dn->layout.thread_object));
}

void dotnet_read_thread_anchors(struct dotnet *dn, uint64_t thread, struct anchors *ret)
{
	const struct dotnet_layout *layout = &dn->layout;
	ret->words[ANCHOR_FIRST_FRAME] = dotnet_word(dn, thread + layout->thread_frame);
	// Its place, which no descriptor gives, is known only on a CPU where it was seen.
	ret->words[ANCHOR_BLOCKING_ITEM] =
		dn->cpu->is_untested ? 0 : dotnet_word(dn, thread + layout->thread_blocking_item);
	ret->words[ANCHOR_BLOCKING_LOCK] = dotnet_word(dn, thread + layout->thread_blocking_lock);
	uint64_t tracker = dotnet_word(dn, thread + layout->thread_exception);
	uint64_t handle = tracker ? dotnet_word(dn, tracker + layout->tracker_exception) : 0;
	ret->words[ANCHOR_EXCEPTION] = handle ? dotnet_word(dn, handle) : 0;
}

static void list_known_threads(struct dotnet *dn)
{
	struct known_threads *threads = &dn->known_threads;
	if (threads->generation == target_generation(dn->target))
		return;
	threads->generation = target_generation(dn->target);
	threads->len = 0;
	uint64_t thread = 0;
	for (size_t i = 0; i < DOTNET_THREADS_MAX && (thread = dotnet_next_thread(dn, thread));
	     i++) {
		uint32_t id = target_u32(dn->target, thread + dn->layout.thread_managed_id);
		if (!(target_u32(dn->target, thread + dn->layout.thread_state) &
		      (THREAD_UNSTARTED | THREAD_DEAD | THREAD_REPORTED_DEAD)))
			vec_push(threads,
				 (struct known_thread){
					 .record = thread,
					 .managed_id = id,
					 .lock_id = dn->layout.monitor_names_id ? id : thread,
					 .tid = (pid_t)dotnet_word(dn,
								   thread + dn->layout.thread_id)});
	}
}

// Since .NET 9 the bytes may be the first item of an array that keeps collectible methods alive.
static void read_frames(const struct thread_reader *r, uint64_t exception,
			struct thrown_frames *out)
{
	struct dotnet *dn = dotnet_of(r->rt);
	struct object_array trace;
	if (!object_read_array(r->rt, reader_member(r, exception, "stackTrace"), &trace) ||
	    (object_type_is_reference(trace.element) &&
	     !object_read_array(r->rt, dotnet_word(dn, trace.elements), &trace)) ||
	    trace.length < TRACE_HEADER_SIZE)
		return;
	uint64_t count = MIN(target_u32(dn->target, trace.elements),
			     (trace.length - TRACE_HEADER_SIZE) / TRACE_ELEMENT_SIZE);
	struct strbuf name = {0};
	for (uint64_t i = 0; i < MIN(count, EXCEPTION_FRAMES_MAX); i++) {
		uint64_t element = trace.elements + TRACE_HEADER_SIZE + i * TRACE_ELEMENT_SIZE;
		uint64_t desc = dotnet_word(dn, element + TRACE_ELEMENT_METHOD);
		struct thrown_frame frame = {.address = dotnet_word(dn, element)};
		struct method method;
		if (!dotnet_method_at(r->rt, frame.address, &method) ||
		    (method.kind != KIND_PRECOMPILED && method.detail != desc)) {
			strbuf_truncate(&name, 0);
			frame = (struct thrown_frame){0};
			if (dotnet_format_method(dn, desc, &name))
				frame.name = arena_strdup(r->view->storage, name.data);
		}
		vec_push(out, frame);
	}
	strbuf_deinit(&name);
}

// The runtime gives up without unwinding, so the innermost method is one that the exception came
// from. A crash in a handler is at another place.
static bool is_still_at_throw(const struct thread_view *view, const struct exception *exception)
{
	const struct seen_frame *frame = view->frames, *end = frame + view->frame_count;
	while (frame < end &&
	       (!frame->method || text_starts_with(frame->name, "System.Runtime.EH.")))
		frame++;
	for (size_t i = 0; frame < end && i < exception->frame_count; i++)
		if (frame->address - exception->frames[i].address <= 1)
			return true;
	return frame == end;
}

// An exception does not have the place of a `throw;`, nor of some of the runtime's own throws. But
// the runtime then calls abort() itself, with no signal's handler and no other library in between.
static bool is_given_up(const struct thread_view *view)
{
	const struct seen_frame *frame = view->frames, *end = frame + view->frame_count;
	while (frame < end && frame->kind == KIND_NATIVE)
		frame++;
	if (frame == view->frames || frame == end || frame->kind != KIND_RUNTIME ||
	    !text_ends_with(frame[-1].name, "abort"))
		return false;
	while (frame < end && (frame->kind == KIND_RUNTIME || frame->kind == KIND_STUB))
		frame++;
	return frame < end && frame->method;
}

// On Windows the runtime starts no other program than createdump, and its frame then has an empty
// STARTUPINFO (LaunchCreateDump() in vm/excep.cpp).
static bool awaits_createdump(const struct thread_reader *r)
{
	enum { INFO_SIZE = 104 };
	static const uint64_t info[INFO_SIZE / sizeof(uint64_t)] = {INFO_SIZE};
	const struct seen_frame *frames = r->view->frames;
	size_t first = 0;
	while (first < r->view->frame_count && frames[first].kind == KIND_NATIVE)
		first++;
	if (!first || first == r->view->frame_count || frames[first].kind != KIND_RUNTIME ||
	    !text_starts_with(frames[first - 1].name, "WaitForSingleObject"))
		return false;
	struct stack_words words = {0};
	reader_words(r, first, first, &words);
	bool does =
		words.len && memmem(words.items, words.len * sizeof(*words.items), info, INFO_SIZE);
	vec_deinit(&words);
	return does;
}

static void read_exception(const struct thread_reader *r)
{
	static const struct exception_format format = {read_frames, " (Parameter '", "')"};
	struct dotnet *dn = dotnet_of(r->rt);
	uint64_t thrown = r->view->anchors->words[ANCHOR_EXCEPTION];
	uint64_t last =
		dotnet_word(dn, dotnet_word(dn, r->self->record + dn->layout.thread_last_thrown));
	if (r->view->has_crashed && reader_fail_fast(r, NULL)) {
		// FailFast makes the exception that it is given the inner one of its own.
		uint64_t given = reader_member(r, last, "innerException");
		thrown = given ? given : thrown;
	} else if (r->view->has_crashed && !thrown) {
		thrown = last;
	}
	reader_set_exception(r, thrown, &format);
	r->out->awaits_crash_dump = awaits_createdump(r);
	const struct exception *exception = r->out->exception;
	r->out->is_unhandled =
		exception && r->view->has_crashed &&
		(is_still_at_throw(r->view, exception) ||
		 (r->view->anchors->words[ANCHOR_EXCEPTION] && is_given_up(r->view)));
	for (size_t i = 0; exception && i < r->view->frame_count; i++)
		r->out->is_unhandled |= text_starts_with(r->view->frames[i].name,
							 "System.AppContext.OnUnhandledException");
}

// Its innermost frames say nothing, since the runtime's threads call the program too.
static bool is_started_by_program(const struct thread_view *view)
{
	for (size_t i = view->frame_count; i-- > 0;) {
		const struct seen_frame *frame = &view->frames[i];
		if (frame->method && !text_starts_with(frame->name, "System.Threading.Thread.") &&
		    !text_starts_with(frame->name, "System.Threading.ExecutionContext."))
			return frame->is_own;
	}
	return false;
}

// A worker's loop keeps the pool in a register, which the frames that it calls have saved.
static uint64_t read_pool_minimum(const struct thread_reader *r)
{
	enum { OUTER_FRAMES = 4 };
	size_t count = r->view->frame_count;
	while (count && !text_starts_with(r->view->frames[count - 1].name, WORKER_LOOP))
		count--;
	if (!count)
		return 0;
	struct stack_words words = {0};
	reader_words(r, count - MIN(count, OUTER_FRAMES), count - 1, &words);
	uint64_t pool =
		reader_only_object(r, &words, "System.Threading.PortableThreadPool", NULL, NULL);
	vec_deinit(&words);
	return reader_member(r, pool, "minThreads");
}

// A program may rename a worker. A new thread has the system's name of the one that started it, so
// that name tells only of a thread that runs no managed code.
static enum thread_role role_of(const struct thread_reader *r)
{
	struct dotnet *dn = dotnet_of(r->rt);
	const char *name = r->out->managed_name ? r->out->managed_name : r->view->name;
	if (r->self && r->self->record == dotnet_global(dn, dn->layout.global_finalizer))
		return ROLE_FINALIZER;
	for (size_t i = r->view->frame_count; i-- > 0;) {
		const struct seen_frame *frame = &r->view->frames[i];
		if (text_starts_with(frame->name, WORKER_LOOP))
			return ROLE_POOL_WORKER;
		if (frame->method && !r->out->managed_name)
			name = "";
	}
	if (!text_starts_with(name, ".NET ") || text_starts_with(name, ".NET Long Run") ||
	    text_starts_with(name, ".NET Finalizer") || is_started_by_program(r->view))
		return ROLE_NONE;
	if (text_starts_with(name, ".NET TP Worker"))
		return r->out->managed_name ? ROLE_POOL_WORKER : ROLE_NONE;
	if (text_starts_with(name, ".NET Tiered"))
		return ROLE_COMPILER;
	return text_starts_with(name, ".NET BGC") || text_starts_with(name, ".NET Server GC")
		       ? ROLE_GC
		       : ROLE_RUNTIME;
}

bool dotnet_describe_thread(struct runtime *rt, const struct thread_view *view,
			    struct thread_facts *out)
{
	struct dotnet *dn = dotnet_of(rt);
	list_known_threads(dn);
	struct thread_reader r = {
		rt, view, &dn->known_threads,
		known_thread_find(&dn->known_threads, BY_TID, (uint64_t)view->capture->inner_tid),
		out};
	if (r.self) {
		uint64_t object = dotnet_thread_object(dn, r.self->record);
		out->managed_id = r.self->managed_id;
		out->managed_name = reader_text(&r, reader_member(&r, object, "name"));
		if (view->is_blocked && !view->has_crashed)
			dotnet_read_wait(&r);
		read_exception(&r);
	}
	out->role = role_of(&r);
	if (out->role == ROLE_POOL_WORKER && out->wait.kind == WAIT_TASK)
		out->pool_minimum = read_pool_minimum(&r);
	return r.self || out->role;
}
