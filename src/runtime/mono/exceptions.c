// The exception that a thread has in flight. Mono keeps no record of it, so it is taken from the
// frames of the handler that runs, or of the runtime that is ending the process.
#include "runtime/mono/describe.h"
#include "runtime/mono/thread_facts.h"

#define EXCEPTION "System.Exception"

enum {
	TRACE_ENTRY_WORDS =
		3, // ExceptionTraceIp in mini/mini-exceptions.c, which starts with the pc
	// A handler that the runtime calls uses its method's frame pointer, so that frame seems to
	// hold those that threw and dispatched, with their copies of the registers.
	DISPATCH_WORDS_MIN = 256,
	HANDLER_FRAMES_MAX = 1024,
};

static void add_frame(struct thrown_frames *out, uint64_t address)
{
	if (out->len < EXCEPTION_FRAMES_MAX)
		vec_push(out, (struct thrown_frame){.address = address});
}

// ExceptionDispatchInfo, which each await throws through, keeps the earlier frames as StackTraces.
static void read_frames(const struct thread_reader *r, uint64_t exception,
			struct thrown_frames *out)
{
	struct object_array traces = {0}, frames;
	object_read_array(r->rt, reader_member(r, exception, "captured_traces"), &traces);
	for (uint64_t i = 0; i < MIN(traces.length, EXCEPTION_FRAMES_MAX); i++) {
		if (!object_read_array(
			    r->rt, reader_member(r, object_array_word(r->rt, &traces, i), "frames"),
			    &frames))
			break;
		for (uint64_t k = 0; k < frames.length && out->len < EXCEPTION_FRAMES_MAX; k++)
			add_frame(out,
				  reader_member(r, object_array_word(r->rt, &frames, k),
						"methodAddress") +
					  reader_member(r, object_array_word(r->rt, &frames, k),
							"nativeOffset"));
	}
	if (object_read_array(r->rt, reader_member(r, exception, "stackTrace"), &frames))
		for (uint64_t i = 0; i < frames.length && out->len < EXCEPTION_FRAMES_MAX;
		     i += TRACE_ENTRY_WORDS)
			add_frame(out, object_array_word(r->rt, &frames, i));
}

static const struct exception_format format = {read_frames, "\nParameter name: ", ""};

// The runtime passes the exception from call to call, and so leaves many copies of it. One that is
// left over from earlier has survived in few places. 0 unless one has more than any other.
static uint64_t commonest_exception(const struct thread_reader *r, const struct stack_words *words,
				    object_test_fn *test, const void *arg)
{
	struct map counts = {0};
	uint64_t best = 0, most = 0;
	vec_each (word, words) {
		if (!object_type_is(object_type_at(r->rt, *word), EXCEPTION) ||
		    (test && !test(r, *word, arg)))
			continue;
		uint64_t count = ++map_insert(&counts, *word, NULL)->number;
		if (count >= most)
			best = count > most ? *word : 0;
		most = MAX(most, count);
	}
	map_deinit(&counts);
	return best;
}

static bool came_through(const struct thread_reader *r, uint64_t exception, const void *arg)
{
	const struct method *method = arg;
	struct thrown_frames frames = {0};
	read_frames(r, exception, &frames);
	bool found = false;
	vec_each (frame, &frames)
		found |= frame->address - method->address < method->size;
	vec_deinit(&frames);
	return found;
}

// Only the IL says where a catch ends. The JIT lists the clauses in the order of the IL.
static bool is_in_il_handler(const struct thread_reader *r, const struct seen_frame *frame,
			     size_t index)
{
	struct method_info info = {0};
	struct il_text il = {0};
	mono_read_positions(r->rt, frame->method, false, &info.positions);
	const struct code_position *position = code_position_at(
		&info.positions, (uint32_t)(frame->address - 1 - frame->method->address));
	error_destroy(r->rt->ops->read_bytecode(r->rt, frame->method, &il));
	const struct il_handler_row *handler =
		index < il.handlers.len ? &il.handlers.items[index] : NULL;
	bool inside = position && handler &&
		      position->il_offset >= (int32_t)handler->handler_start &&
		      position->il_offset < (int32_t)handler->handler_end;
	il_text_deinit(&il);
	method_info_deinit(&info);
	return inside;
}

// The runtime puts the exception into a variable of the frame before it jumps to a catch.
static uint64_t read_caught(const struct thread_reader *r, const struct seen_frame *frame,
			    uint64_t clause, size_t index)
{
	struct mono *mono = mono_of(r->rt);
	uint64_t exception, frame_pointer = frame->sp + frame->size - 2 * (uint64_t)mono->at.word;
	int32_t offset = (int32_t)mono_u32(mono, clause, JIT_CLAUSE_EXCEPTION);
	return capture_word(r->view->capture, frame_pointer + (uint64_t)offset, &exception) &&
			       object_type_is(object_type_at(r->rt, exception), EXCEPTION) &&
			       is_in_il_handler(r, frame, index)
		       ? exception
		       : 0;
}

static uint64_t find_in_handlers(const struct thread_reader *r, size_t index,
				 struct stack_words *words)
{
	struct mono *mono = mono_of(r->rt);
	const struct seen_frame *frame = &r->view->frames[index];
	struct mono_code code;
	if (frame->kind != KIND_JIT || !mono_code_of(mono, frame->method, &code))
		return 0;
	uint64_t found = 0;
	for (uint64_t i = 0; !found && i < (code.entry.flags & JIT_CLAUSE_COUNT_MASK); i++) {
		uint64_t clause =
			code.entry.info + mono->at.jit_info_clauses + i * mono->at.jit_clause_size;
		uint32_t kind = mono_u32(mono, clause, JIT_CLAUSE_KIND);
		uint64_t handler = mono_word(mono, clause, mono->at.jit_clause_handler);
		uint64_t other = mono_word(mono, clause, mono->at.jit_clause_data);
		bool is_called = kind == CLAUSE_FILTER
					 ? frame->address > other && frame->address <= handler
					 : kind != CLAUSE_CATCH && frame->address > handler &&
						   frame->address <= other;
		if (is_called && frame->size >= DISPATCH_WORDS_MIN * (uint64_t)mono->at.word) {
			reader_words(r, index, index, words);
			found = commonest_exception(r, words, came_through, frame->method);
		} else if (kind <= CLAUSE_FILTER) {
			found = read_caught(r, frame, clause, i);
		}
	}
	return found;
}

static bool left_managed_code(const struct thread_reader *r, uint64_t exception, const void *arg)
{
	(void)arg;
	return reader_member(r, exception, "caught_in_unmanaged");
}

// All managed frames are gone by the time that Mono exits for it.
static uint64_t find_unhandled(const struct thread_reader *r, struct stack_words *words)
{
	for (size_t i = 0; i < r->view->frame_count; i++) {
		// The runtime calls the handlers of AppDomain.UnhandledException through this.
		if (!strstr(r->view->frames[i].name, "runtime_invoke_void__this___object_object"))
			continue;
		reader_words(r, i, i + 2, words);
		uint64_t event = reader_only_object(r, words, "System.UnhandledExceptionEventArgs",
						    NULL, NULL);
		if (event)
			return reader_member(r, event, "exception");
	}
	if (!r->view->has_crashed || reader_find_frame(r, "mono_environment_exitcode_get") < 0)
		return 0;
	reader_words(r, 0, r->view->frame_count, words);
	const struct registers *registers = &r->view->capture->registers;
	for (unsigned i = 0; i < ARRAY_LEN(registers->value); i++)
		if (registers_have(registers, i))
			vec_push(words, registers->value[i]);
	// One that ends a pool's job or a finalizer is caught by a wrapper, which leaves no mark.
	uint64_t marked = commonest_exception(r, words, left_managed_code, NULL);
	return marked ? marked : commonest_exception(r, words, NULL, NULL);
}

void mono_read_exception(const struct thread_reader *r)
{
	struct stack_words words = {0};
	uint64_t exception = find_unhandled(r, &words);
	r->out->is_unhandled = exception;
	for (size_t i = 0; !exception && i < MIN(r->view->frame_count, HANDLER_FRAMES_MAX); i++)
		exception = find_in_handlers(r, i, &words);
	vec_deinit(&words);
	uint64_t given = 0;
	if (r->view->has_crashed)
		reader_fail_fast(r, &given);
	reader_set_exception(r, given ? given : exception, &format);
}
