// The format has a record and a time for each sample. A profile keeps counts and no times, so
// each thread's samples follow one another a period apart, in no meaningful order.
#include <inttypes.h>

#include "base/clock.h"
#include "output/export/formats.h"
#include "output/export/labels.h"

enum { FRAMES_MAX = 50000000 }; // a line each: several gigabytes, which no viewer loads

static void print_chain(struct out *out, const struct samples *samples,
			const struct sample_stack *stack, struct strbuf *label)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct sample_frame *frame = &samples->frames.items[stack->frames[i]];
		out_raw(out, "\t");
		out_printf(out, STYLE_PLAIN, "%16" PRIx64 " %s", frame->address,
			   label_of_text(frame->name, label));
		if (frame->method != SAMPLE_NO_METHOD)
			out_printf(out, STYLE_PLAIN, "+0x%x", frame->offset);
		out_line(out, STYLE_PLAIN, " (%s)",
			 !frame->module && frame->name ? "[jit]"
						       : label_of_text(frame->module, label));
	}
	out_newline(out);
}

static struct error *check_size(const struct samples *samples)
{
	uint64_t left = FRAMES_MAX;
	vec_each (stack, &samples->stacks) {
		if (stack->count > left / stack->depth)
			return error_hint(
				error_new(ERR_LIMIT,
					  "the samples have more than %d frames in all, which is "
					  "too many for perf-script",
					  FRAMES_MAX),
				"Use --format folded or pprof, which write each stack once.");
		left -= stack->count * stack->depth;
	}
	return NULL;
}

struct error *perf_script_write(struct out *out, struct program *program,
				const struct samples *samples)
{
	TRY(check_size(samples));
	uint64_t period_ns = samples->rate_hz ? NS_PER_SECOND / samples->rate_hz : 1;
	uint64_t *clocks = xcalloc(samples->threads.len, sizeof(*clocks));
	struct strbuf label = {0};
	vec_each (stack, &samples->stacks) {
		const struct sample_thread *thread = &samples->threads.items[stack->thread];
		for (uint64_t i = 0; i < stack->count && !out->failure; i++) {
			uint64_t now = clocks[stack->thread] += period_ns;
			out_line(out, STYLE_PLAIN,
				 "%s %d/%d %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " %s:",
				 label_of_text(thread->name, &label), program_info(program)->pid,
				 thread->tid, now / NS_PER_SECOND, now % NS_PER_SECOND / NS_PER_US,
				 period_ns, samples->wall ? "wall-clock" : "cpu-clock");
			print_chain(out, samples, stack, &label);
		}
	}
	strbuf_deinit(&label);
	free(clocks);
	return NULL;
}
