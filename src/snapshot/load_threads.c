// Loads what the threads were doing and holding: stacks, pins and samples.
#include "program/frame_variables.h"
#include "snapshot/loader.h"

// Far above any real profile, and far enough from the type's end for sums.
static const uint64_t samples_max = UINT64_C(1) << 48;

static const char no_thread[] = "its thread is not there";

const char *load_threads(struct loader *loader, const void *data)
{
	const struct db_threads *row = data;
	struct stacks *stacks = &loader->saved->stacks;
	map_insert(&loader->rows[DB_THREADS], row->tid, NULL)->number = stacks->len;
	vec_push(stacks, (struct thread_stack){.tid = (pid_t)row->tid,
					       .name = loader_copy(loader, row->name),
					       .state = loader_copy(loader, row->state),
					       .syscall = loader_copy(loader, row->syscall),
					       .complete = row->complete,
					       .stop_reason = loader_copy(loader, row->stop_reason),
					       .pause_ns = row->pause_ns});
	vec_last(stacks)->facts = (struct thread_facts){
		.managed_id = row->managed_id,
		.managed_name = loader_copy(loader, row->managed_name),
		.role = schema_value(WORDS_ROLE, row->role, ROLE_NONE),
		.fatal_message = loader_copy(loader, row->fatal_message),
		.overflowed_stack = row->overflowed_stack,
		.pool_minimum = row->pool_minimum,
	};
	return NULL;
}

static struct thread_stack *find_thread(struct loader *loader, uint32_t tid)
{
	const union map_value *index = map_find(&loader->rows[DB_THREADS], tid);
	return index ? &loader->saved->stacks.items[index->number] : NULL;
}

const char *load_waits(struct loader *loader, const void *data)
{
	const struct db_waits *row = data;
	struct thread_stack *stack = find_thread(loader, row->tid);
	if (!stack)
		return no_thread;
	stack->is_deadlocked = row->deadlocked;
	stack->facts.wait = (struct thread_wait){
		.kind = schema_value(WORDS_WAIT, row->kind, WAIT_OTHER),
		.object = row->object,
		.type = loader_copy(loader, row->type),
		.owner_tid = (pid_t)row->owner_tid,
		.owner_has_exited = row->owner_exited,
		.timeout = row->timed < 0 ? TIMEOUT_UNKNOWN
			   : row->timed	  ? TIMEOUT_SET
					  : TIMEOUT_NONE,
	};
	return NULL;
}

struct loaded_exception {
	struct exception exception;
	struct exception **next_inner; // where that is to be linked
	unsigned depth;
};

const char *load_exceptions(struct loader *loader, const void *data)
{
	const struct db_exceptions *row = data;
	struct thread_stack *stack = find_thread(loader, row->tid);
	struct loaded_exception *outer = loader_find(loader, DB_EXCEPTIONS, row->inner_of);
	if (!stack)
		return no_thread;
	if (outer && outer->depth == EXCEPTION_DEPTH_MAX)
		return "it is nested too deeply";
	struct loaded_exception *loaded =
		arena_new(&loader->saved->base.arena, struct loaded_exception);
	*loaded = (struct loaded_exception){
		.exception = {.type = loader_copy(loader, row->type),
			      .message = loader_copy(loader, row->message),
			      .lacks_inner = !row->complete},
		.next_inner = &loaded->exception.inner,
		.depth = outer ? outer->depth + 1 : 0,
	};
	if (outer) {
		*outer->next_inner = &loaded->exception;
		outer->next_inner = &loaded->exception.next;
	} else {
		stack->facts.exception = &loaded->exception;
		stack->facts.is_unhandled = row->unhandled;
	}
	map_insert(&loader->rows[DB_EXCEPTIONS], row->id, NULL)->pointer = loaded;
	return NULL;
}

const char *load_exception_frames(struct loader *loader, const void *data)
{
	const struct db_exception_frames *row = data;
	struct loaded_exception *loaded = loader_find(loader, DB_EXCEPTIONS, row->exception);
	if (!loaded)
		return "its exception is not there";
	struct exception *exception = &loaded->exception;
	size_t count = exception->frame_count++;
	if ((count & (count - 1)) == 0) { // the array is full at each power of two
		struct thrown_frame *frames =
			arena_alloc(&loader->saved->base.arena, MAX(2 * count, 1), sizeof(*frames));
		exception->frames =
			count ? memcpy(frames, exception->frames, count * sizeof(*frames)) : frames;
	}
	const struct saved_file *file = loader_find(loader, DB_FILES, row->file);
	exception->frames[count] = (struct thrown_frame){
		.address = row->address,
		.name = loader_copy(loader, row->name),
		.module = loader_find(loader, DB_MODULES, row->module),
		.file = file ? file->source.path : NULL,
		.line = row->line,
	};
	return NULL;
}

const char *load_crash(struct loader *loader, const void *data)
{
	const struct db_crash *row = data;
	loader->saved->stacks.crashed_tid = (pid_t)row->tid;
	loader->saved->stacks.fault =
		(struct fault){(int)row->signal, row->has_address, row->fault_address};
	return NULL;
}

const char *load_frames(struct loader *loader, const void *data)
{
	const struct db_frames *row = data;
	struct thread_stack *stack = find_thread(loader, row->tid);
	if (!stack)
		return no_thread;
	const struct saved_file *file = loader_find(loader, DB_FILES, row->file);
	struct stack_frame frame = {
		.address = row->address,
		.sp = row->sp,
		.size = row->size,
		.transition = row->lmf,
		.kind = schema_value(WORDS_KIND, row->kind, KIND_UNKNOWN),
		.via = schema_value(WORDS_VIA, row->via, VIA_NONE),
		.origin = schema_value(WORDS_ORIGIN, row->origin, ORIGIN_UNWIND_DATA),
		.after_call = row->after_call,
		.is_system = row->system,
		.method = loader_find(loader, DB_METHODS, row->method),
		.name = loader_copy(loader, row->name),
		.module = loader_find(loader, DB_MODULES, row->module),
		.file = file ? file->source.path : NULL,
		.line = row->line,
		.offset = row->offset,
		.inlined = row->inlined,
	};
	struct frame_variables none = {.why_missing = loader_copy(loader, row->variables_missing)};
	if (frame.method)
		frame.variables = arena_memdup(&loader->saved->base.arena, &none, sizeof(none));
	vec_push(&stack->frames, frame);
	return NULL;
}

const char *load_pins(struct loader *loader, const void *data)
{
	const struct db_pins *row = data;
	pins_add(&loader->saved->pins,
		 &(struct pin){row->handle, row->object, row->type, row->size});
	return NULL;
}

const char *load_profile(struct loader *loader, const void *data)
{
	const struct db_profile *row = data;
	struct samples *samples = &loader->saved->base.samples;
	samples->rate_hz = row->rate_hz;
	samples->started_at_ns = row->started_ns;
	samples->duration_ns = row->duration_ns;
	samples->wall = row->wall;
	samples->by_pausing = row->by_pausing;
	samples->lost = row->lost;
	return row->rate_hz ? NULL : "its rate is 0";
}

const char *load_sample_threads(struct loader *loader, const void *data)
{
	const struct db_sample_threads *row = data;
	map_insert(&loader->rows[DB_SAMPLE_THREADS], row->tid, NULL)->number = samples_add_thread(
		&loader->saved->base.samples,
		(struct sample_thread){(pid_t)row->tid, row->name, .wakeups = row->wakeups});
	return NULL;
}

const char *load_sample_sites(struct loader *loader, const void *data)
{
	const struct db_sample_sites *row = data;
	const struct program_method *method = loader_find(loader, DB_METHODS, row->method);
	struct sample_frame frame = {
		.address = row->address,
		.method = method ? method->id : SAMPLE_NO_METHOD,
		.offset = row->offset,
		.kind = schema_value(WORDS_KIND, row->kind, KIND_UNKNOWN),
		.name = row->name,
		.module = loader_find(loader, DB_MODULES, row->module),
		.function = row->function,
		.calls = row->calls,
		.faults = row->faults,
		.inlined = row->inlined,
	};
	map_insert(&loader->rows[DB_SAMPLE_SITES], row->id, NULL)->number =
		samples_add_frame(&loader->saved->base.samples, frame);
	return NULL;
}

const char *load_sample_frames(struct loader *loader, const void *data)
{
	const struct db_sample_frames *row = data;
	const union map_value *site = map_find(&loader->rows[DB_SAMPLE_SITES], row->site);
	if (!site)
		return "its site is not there";
	union map_value *span = map_insert(&loader->rows[DB_SAMPLE_FRAMES], row->sample, NULL);
	if (!span->pointer)
		span->pointer = arena_new(&loader->saved->base.arena, struct span);
	if (!span_extend(span->pointer, loader->sample_frames.len))
		return "it is out of order";
	vec_push(&loader->sample_frames, (uint32_t)site->number);
	return NULL;
}

const char *load_samples(struct loader *loader, const void *data)
{
	const struct db_samples *row = data;
	struct samples *samples = &loader->saved->base.samples;
	const union map_value *thread = map_find(&loader->rows[DB_SAMPLE_THREADS], row->tid);
	struct span *frames = loader_find(loader, DB_SAMPLE_FRAMES, row->id);
	if (!thread)
		return no_thread;
	if (!frames || !frames->count)
		return "it has no frames";
	if (row->count == 0 || row->count > samples_max - samples->total)
		return "its count is out of range";
	samples_add_stack(samples, (struct sample_stack){
					   .thread = (uint32_t)thread->number,
					   .depth = frames->count,
					   .frames = &loader->sample_frames.items[frames->first],
					   .complete = row->complete,
					   .waiting = row->waiting,
					   .in_kernel = row->in_kernel,
					   .count = row->count});
	frames->count = 0; // no second row may claim them
	return NULL;
}
