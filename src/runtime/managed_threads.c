// The words of a thread's frames, and the objects among them.
#include "runtime/managed_threads.h"

#include "arch/convention.h"
#include "arch/isa.h"
#include "base/text.h"

enum {
	LIBRARY_FRAMES_MAX = 64,
	POINTER_ALIGNMENT = 4,	   // in a frame, if the collector need not know of it
	FRAME_BYTES_MAX = 1 << 16, // the rest of a larger frame is passed over
};

const struct known_thread *known_thread_find(const struct known_threads *threads,
					     enum thread_key key, uint64_t value)
{
	vec_each (thread, threads) {
		const uint64_t keys[] = {[BY_RECORD] = thread->record,
					 [BY_MANAGED_ID] = thread->managed_id,
					 [BY_LOCK_ID] = thread->lock_id,
					 [BY_NATIVE] = thread->native,
					 [BY_TID] = (uint64_t)thread->tid};
		if (value && keys[key] == value)
			return thread;
	}
	return NULL;
}

static bool is_method(const struct seen_frame *frame)
{
	return frame->kind == KIND_JIT || frame->kind == KIND_PRECOMPILED;
}

ptrdiff_t reader_find_frame(const struct thread_reader *r, const char *prefix)
{
	for (size_t i = 0; i < MIN(r->view->frame_count, LIBRARY_FRAMES_MAX); i++) {
		const struct seen_frame *frame = &r->view->frames[i];
		// A wrapper is named after its method: "(managed-to-native) System.Threading...".
		const char *kind_end = *frame->name == '(' ? strstr(frame->name, ") ") : NULL;
		const char *name = kind_end ? kind_end + 2 : frame->name;
		if (text_starts_with(name, prefix))
			return (ptrdiff_t)i;
		if (is_method(frame) && !text_starts_with(name, "System.") &&
		    !text_starts_with(name, "Interop."))
			break;
	}
	return -1;
}

size_t reader_first_method(const struct thread_reader *r)
{
	size_t i = 0;
	while (i + 1 < r->view->frame_count && !r->view->frames[i].method)
		i++;
	return i;
}

size_t reader_argument_frame(const struct thread_reader *r, size_t frame)
{
	bool on_stack = r->view->capture->arch->isa->convention->stack_word;
	return on_stack && frame + 1 < r->view->frame_count ? frame + 1 : frame;
}

static void read_words(const struct thread_reader *r, size_t first, size_t last, unsigned step,
		       struct stack_words *out)
{
	struct target *target = r->rt->env->target;
	unsigned home = arch_convention(target_arch(target), target_os(target))->home_size;
	out->len = 0;
	for (size_t i = first; i <= last && i < r->view->frame_count; i++) {
		const struct seen_frame *frame = &r->view->frames[i];
		uint64_t word, size = frame->size + (i == last ? home : 0);
		for (uint64_t at = 0; at < MIN(size, FRAME_BYTES_MAX) &&
				      capture_word(r->view->capture, frame->sp + at, &word);
		     at += step)
			vec_push(out, word);
	}
}

void reader_words(const struct thread_reader *r, size_t first, size_t last, struct stack_words *out)
{
	read_words(r, first, last, r->view->capture->arch->word_size, out);
}

void reader_held_words(const struct thread_reader *r, size_t first, size_t last,
		       struct stack_words *out)
{
	const struct seen_frame *frames = r->view->frames;
	uint64_t start = frames[first].sp, end = frames[last].sp + frames[last].size, word;
	struct stack_words pointers = {0};
	read_words(r, first, last, POINTER_ALIGNMENT, &pointers);
	out->len = 0;
	vec_each (pointer, &pointers)
		if (*pointer >= start && *pointer < end &&
		    capture_word(r->view->capture, *pointer, &word))
			vec_push(out, word);
	vec_deinit(&pointers);
}

bool stack_words_have(const struct stack_words *words, uint64_t value)
{
	vec_each (word, words)
		if (*word == value)
			return true;
	return false;
}

uint64_t reader_only_object(const struct thread_reader *r, const struct stack_words *words,
			    const char *type, object_test_fn *test, const void *arg)
{
	uint64_t found = 0;
	vec_each (word, words) {
		if (*word == found || *word < TARGET_PAGE_SIZE || *word % sizeof(uint64_t) ||
		    (type && !object_type_is(object_type_at(r->rt, *word), type)) ||
		    (test && !test(r, *word, arg)))
			continue;
		if (found)
			return 0;
		found = *word;
	}
	return found;
}

uint64_t reader_member(const struct thread_reader *r, uint64_t object, const char *name)
{
	return object_place_read(object_member(r->rt, object, name));
}

const char *reader_text(const struct thread_reader *r, uint64_t string)
{
	struct strbuf units = {0}, text = {0};
	uint32_t length;
	const char *kept = NULL;
	if (object_read_string(r->rt, string, EXCEPTION_MESSAGE_MAX, &units, &length)) {
		utf8_add_utf16(&text, units.data, units.len / 2);
		strbuf_add(&text, length > EXCEPTION_MESSAGE_MAX ? "..." : "");
		kept = arena_strdup(r->view->storage, strbuf_text(&text));
	}
	strbuf_deinit(&units);
	strbuf_deinit(&text);
	return kept;
}

void reader_set_wait(const struct thread_reader *r, enum wait_kind kind, uint64_t object)
{
	const struct object_type *type = object_type_at(r->rt, object);
	r->out->wait = (struct thread_wait){
		.kind = kind,
		.object = type ? object : 0,
		.type = type ? arena_strdup(r->view->storage, object_type_name(type)) : NULL,
		.timeout = r->out->wait.timeout,
	};
}

void reader_set_owner(const struct thread_reader *r, enum thread_key key, uint64_t value)
{
	struct thread_wait *wait = &r->out->wait;
	const struct known_thread *owner = known_thread_find(r->threads, key, value);
	wait->owner_has_exited = value && !owner;
	wait->owner_tid = owner && (owner != r->self || wait->kind == WAIT_JOIN) ? owner->tid : 0;
}
