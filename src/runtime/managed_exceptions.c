// An exception of the class library, with its message and its inner exceptions.
#include "runtime/managed_threads.h"

#define EXCEPTION "System.Exception"

struct exception_reader {
	const struct thread_reader *r;
	const struct exception_format *format;
	size_t count;
};

static const char *read_message(const struct exception_reader *e, uint64_t object)
{
	const struct thread_reader *r = e->r;
	const char *message = reader_text(r, reader_member(r, object, "message"));
	const char *parameter =
		object_type_is(object_type_at(r->rt, object), "System.ArgumentException")
			? reader_text(r, reader_member(r, object, "paramName"))
			: NULL;
	if (!message || !parameter || !*parameter)
		return message;
	return arena_printf(r->view->storage, "%s%s%s%s", message, e->format->before_parameter,
			    parameter, e->format->after_parameter);
}

// An AggregateException has an array of them, on Mono inside a ReadOnlyCollection.
static bool find_gathered(const struct thread_reader *r, uint64_t object, struct object_array *ret)
{
	if (!object_type_is(object_type_at(r->rt, object), "System.AggregateException"))
		return false;
	uint64_t list = reader_member(r, object, "innerExceptions");
	return object_read_array(r->rt, list, ret) ||
	       object_read_array(r->rt, reader_member(r, list, "list"), ret);
}

static struct exception *read_exception(struct exception_reader *e, uint64_t object, unsigned depth)
{
	const struct thread_reader *r = e->r;
	const struct object_type *type = object_type_at(r->rt, object);
	if (!object_type_is(type, EXCEPTION))
		return NULL;
	e->count++;
	struct arena *storage = r->view->storage;
	struct thrown_frames frames = {0};
	e->format->read_frames(r, object, &frames);
	struct exception *exception = arena_new(storage, struct exception),
			 **link = &exception->inner;
	*exception = (struct exception){
		.type = arena_strdup(storage, object_type_name(type)),
		.message = read_message(e, object),
		.frames = arena_memdup(storage, frames.items, frames.len * sizeof(*frames.items)),
		.frame_count = frames.len,
	};
	vec_deinit(&frames);
	struct object_array inner;
	if (!find_gathered(r, object, &inner))
		inner = (struct object_array){
			.length = 1,
			.elements = object_member(r->rt, object, "innerException").address};
	for (uint64_t i = 0; i < inner.length; i++) {
		uint64_t next = object_array_word(r->rt, &inner, i);
		exception->lacks_inner =
			next && (depth == EXCEPTION_DEPTH_MAX || e->count == EXCEPTION_COUNT_MAX);
		if (exception->lacks_inner || !(*link = read_exception(e, next, depth + 1)))
			break;
		link = &(*link)->next;
	}
	return exception;
}

void reader_set_exception(const struct thread_reader *r, uint64_t object,
			  const struct exception_format *format)
{
	r->out->overflowed_stack =
		object_type_is(object_type_at(r->rt, object), "System.StackOverflowException");
	r->out->exception = read_exception(&(struct exception_reader){r, format, 0}, object, 0);
}

// A string that is pinned for native code is known by the address of its characters.
static bool is_handed_over(const struct thread_reader *r, uint64_t string, const void *arg)
{
	const struct stack_words *words = arg, *held = words + 1;
	uint32_t characters = object_type_layout(object_type_at(r->rt, string))->elements_offset;
	return stack_words_have(held, string) || stack_words_have(words, string + characters);
}

bool reader_fail_fast(const struct thread_reader *r, uint64_t *exception)
{
	ptrdiff_t frame = reader_find_frame(r, "System.Environment.FailFast");
	if (frame < 0)
		return false;
	// The frames before those of the runtime's entry have handled the signal.
	size_t last = (size_t)frame, first = last - MIN(last, 2);
	last = reader_argument_frame(r, last);

	struct stack_words words[2] = {0};
	reader_words(r, first, last, &words[0]);
	reader_held_words(r, first, last, &words[1]);
	const char *message =
		reader_text(r, reader_only_object(r, words, "string", is_handed_over, words));
	r->out->fatal_message = message ? message : "";
	if (exception)
		*exception = reader_only_object(r, &words[1], EXCEPTION, NULL, NULL);
	vec_deinit(&words[0]);
	vec_deinit(&words[1]);
	return true;
}
