// .NET and Mono share most of their class library, so much of what their threads wait for, and all
// of an exception but its frames, is read in one way. Each of the two finds what its own native
// code waits for, and these functions add what the library's frames and objects say.
//
// Optimised code does not record where its variables are, so an object is looked for among the
// words of the frames. Many of those are left over from earlier calls. An object counts only if
// something ties it to the wait, and if it is the only one that is tied so.
#pragma once

#include "runtime/objects.h"
#include "runtime/threads.h"

// A thread that is alive.
struct known_thread {
	uint64_t record; // the runtime's own
	uint64_t managed_id;
	uint64_t lock_id; // by which a monitor names its owner
	uint64_t native;  // its pthread_t, where the runtime goes by that
	pid_t tid;
};

// Zero is empty.
struct known_threads {
	VEC_OF(struct known_thread);
	uint64_t generation; // of the target, when they were listed
};

// The work on one thread. It borrows all that it points to.
struct thread_reader {
	struct runtime *rt;
	const struct thread_view *view;
	const struct known_threads *threads;
	const struct known_thread *self;
	struct thread_facts *out;
};

enum thread_key { BY_RECORD, BY_MANAGED_ID, BY_LOCK_ID, BY_NATIVE, BY_TID };

const struct known_thread *known_thread_find(const struct known_threads *threads,
					     enum thread_key key, uint64_t value);

struct stack_words {
	VEC_OF(uint64_t);
};

// The innermost frame whose name starts so, among those of the runtime and its class library at the
// top of the stack. -1 if there is none.
ptrdiff_t reader_find_frame(const struct thread_reader *r, const char *prefix);
// The innermost frame of managed code, or the last one.
size_t reader_first_method(const struct thread_reader *r);
// Returns the frame that has the arguments of `frame`: its caller's, if they are all on the stack.
size_t reader_argument_frame(const struct thread_reader *r, size_t frame);
// These replace the contents of `out` with the words of the frames from `first` to `last`. The
// second gives only those that another of the words points to, as one does for a reference that
// native code has been handed.
void reader_words(const struct thread_reader *r, size_t first, size_t last,
		  struct stack_words *out);
void reader_held_words(const struct thread_reader *r, size_t first, size_t last,
		       struct stack_words *out);
bool stack_words_have(const struct stack_words *words, uint64_t value);

typedef bool object_test_fn(const struct thread_reader *r, uint64_t object, const void *arg);
// The one object among the words that is of `type`, or of one derived from it, and passes `test`.
// 0 if there is none, or several. `type` and `test` may be NULL.
uint64_t reader_only_object(const struct thread_reader *r, const struct stack_words *words,
			    const char *type, object_test_fn *test, const void *arg);
// A field that is a reference or a number; 0 if there is no such object or field.
uint64_t reader_member(const struct thread_reader *r, uint64_t object, const char *name);
// A string as UTF-8, in the view's storage. NULL if no string is there.
const char *reader_text(const struct thread_reader *r, uint64_t string);

// Sets the kind, and the object with its type unless that is 0.
void reader_set_wait(const struct thread_reader *r, enum wait_kind kind, uint64_t object);
// `value` is 0 while nobody holds the lock.
void reader_set_owner(const struct thread_reader *r, enum thread_key key, uint64_t value);
// Replaces the wait, if it is only the means by which a class of the library waits. `wait` has the
// monitor that it waits on for a pulse, if any.
void reader_refine_wait(const struct thread_reader *r);

struct thrown_frames {
	VEC_OF(struct thrown_frame);
};

struct exception_format {
	void (*read_frames)(const struct thread_reader *r, uint64_t exception,
			    struct thrown_frames *out);
	// What ArgumentException.Message puts around the parameter's name.
	const char *before_parameter, *after_parameter;
};

// `object` may be 0.
void reader_set_exception(const struct thread_reader *r, uint64_t object,
			  const struct exception_format *format);
// Fills the message of a thread that is in Environment.FailFast, and is false for any other. Unless
// `exception` is NULL, it is set to the one that native code was handed, or to 0.
bool reader_fail_fast(const struct thread_reader *r, uint64_t *exception);
