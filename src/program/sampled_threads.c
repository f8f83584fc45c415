#include "program/sampled_threads.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/clock.h"
#include "program/causes.h"
#include "program/source.h"

enum { KERNEL_NAME_MAX = 15, NAMES_SHOWN = 8 };

static bool matches(const struct sample_thread *thread, const char *which)
{
	char tid[16];
	snprintf(tid, sizeof(tid), "%d", thread->tid);
	size_t len = strlen(thread->name);
	return strcmp(tid, which) == 0 || strcmp(thread->name, which) == 0 ||
	       fnmatch(which, thread->name, 0) == 0 ||
	       (len == KERNEL_NAME_MAX && strncmp(thread->name, which, len) == 0);
}

static struct error *no_such_thread(const struct samples *samples, const char *which)
{
	struct error *err = error_new(ERR_NO_MATCH, "no thread '%s' has samples", which);
	struct strbuf list = {0};
	for (size_t i = 0; i < MIN(samples->threads.len, NAMES_SHOWN); i++)
		strbuf_printf(&list, "%s%d \"%s\"", i ? ", " : "", samples->threads.items[i].tid,
			      samples->threads.items[i].name);
	if (list.len)
		error_hint(err, "These have: %s%s", list.data,
			   samples->threads.len > NAMES_SHOWN ? ", and more that --json lists."
							      : ".");
	strbuf_deinit(&list);
	return err;
}

static struct error *choose_by_name(struct samples *samples, const char *which)
{
	bool any = false;
	vec_each (thread, &samples->threads)
		any |= matches(thread, which);
	if (!any)
		return no_such_thread(samples, which);
	vec_each (thread, &samples->threads)
		thread->standing = matches(thread, which) ? THREAD_COUNTED : THREAD_NOT_CHOSEN;
	return NULL;
}

struct activity {
	uint64_t samples;
	uint64_t waits;	       // those in which it waited, and not for a lock
	uint64_t longest_wait; // the most of those that have one stack
	const char *culprit;   // the name of one method of the program that it was found in
	bool has_own_code, has_several_culprits;
};

static void note_stack(const struct causes *causes, const struct sample_stack *stack,
		       struct activity *activity)
{
	struct cause cause = cause_of(causes, stack);
	activity->samples += stack->count;
	if (stack->waiting && cause.category != CATEGORY_LOCK) {
		activity->waits += stack->count;
		activity->longest_wait = MAX(activity->longest_wait, stack->count);
	}
	if (cause.culprit == NO_CULPRIT)
		return;
	const char *name = sample_frame_at(causes->samples, stack, cause.culprit)->name;
	activity->has_several_culprits |= activity->has_own_code && activity->culprit != name;
	activity->has_own_code = true;
	activity->culprit = name;
}

// A thread takes a moment to start, and the runtime's own wake now and then to find nothing to do.
// But one of the program's that keeps waking, or waits in several places, is at work: its waits are
// what the user looks for.
static bool is_idle(const struct samples *samples, const struct sample_thread *thread,
		    struct activity activity)
{
	enum { SPARE_WAKEUPS = 10, SPARE_PERCENT = 5 };
	uint64_t idle = activity.has_own_code ? activity.longest_wait : activity.waits;
	bool keeps_waking = thread->wakeups > SPARE_WAKEUPS + samples->duration_ns / NS_PER_SECOND;
	return 100 * (activity.samples - idle) <= SPARE_PERCENT * activity.samples &&
	       !activity.has_several_culprits && !(activity.has_own_code && keeps_waking);
}

static void mark_idle(struct program *program, struct samples *samples)
{
	struct activity *activities = xcalloc(samples->threads.len + 1, sizeof(*activities));
	struct causes causes;
	causes_init(&causes, program, samples);
	vec_each (stack, &samples->stacks)
		note_stack(&causes, stack, &activities[stack->thread]);
	causes_deinit(&causes);

	// If the whole program waits, then where it waits is the answer.
	bool any_own = false, any_own_at_work = false, any_at_work = false;
	for (size_t i = 0; i < samples->threads.len; i++) {
		bool works = !is_idle(samples, &samples->threads.items[i], activities[i]);
		any_own |= activities[i].has_own_code;
		any_own_at_work |= works && activities[i].has_own_code;
		any_at_work |= works;
	}
	for (size_t i = 0; i < samples->threads.len; i++) {
		struct sample_thread *thread = &samples->threads.items[i];
		bool is_needed =
			activities[i].has_own_code ? !any_own_at_work : !any_own && !any_at_work;
		if (is_idle(samples, thread, activities[i]) && !is_needed)
			thread->standing = THREAD_IDLE;
	}
	free(activities);
}

struct error *program_choose_threads(struct program *program, const char *which)
{
	if (!which)
		return NULL;
	if (!program_samples(program))
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s holds no profile for --thread to choose from",
					    program->info.title),
				  "`jitglass profile --save FILE` makes one.");
	TRY(choose_by_name(&program->samples, which));
	samples_set_aside(&program->samples);
	return NULL;
}

void program_set_aside_idle_threads(struct program *program)
{
	if (!program->samples.wall)
		return;
	mark_idle(program, &program->samples);
	samples_set_aside(&program->samples);
}

size_t program_idle_threads(const struct program *program)
{
	size_t count = 0;
	vec_each (thread, &program->samples.threads)
		count += thread->standing == THREAD_IDLE;
	return count;
}
