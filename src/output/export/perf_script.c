// The format has a record and a time for each sample. A profile keeps counts and no times, so
// each thread's samples follow one another a period apart, in no meaningful order.
//
// The format has no quoting. Names are bent as little as the importers of speedscope
// (linux-tools-perf.ts) and the Firefox Profiler (linux-perf.js) need to keep them.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/export/formats.h"
#include "output/export/labels.h"

enum { FRAMES_MAX = 50000000 }; // a line each: several gigabytes, which no viewer loads

// The length of the character at `text` if it is a space to JavaScript, or 0. Labels have no
// control characters.
static size_t space_at(const char *text)
{
	uint32_t c = 0;
	size_t len = utf8_decode(text, strnlen(text, 4), &c);
	bool is_space = c == ' ' || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) ||
			c == 0x202f || c == 0x205f || c == 0x3000 || c == 0xfeff;
	return is_space ? len : 0;
}

// The importers take the first number that stands alone for the thread's id or the time.
static bool starts_with_number(const char *text)
{
	const char *end = text + strspn(text, "0123456789./:");
	return end > text && (!*end || space_at(end));
}

// A line that starts with a space is no sample, with # a comment, and with { JSON.
static void print_thread_name(struct out *out, const char *name)
{
	for (const char *at = name; *at;) {
		size_t space = space_at(at);
		if (space && (at == name || starts_with_number(at + space)))
			out_raw(out, "_");
		else if (at == name && (*at == '#' || *at == '{'))
			out_printf(out, STYLE_PLAIN, "\\x%02x", *at);
		else
			out_write(out, at, MAX(space, 1));
		at += MAX(space, 1);
	}
	uint32_t first;
	if (utf8_decode(name, strlen(name), &first) == strlen(name)) // speedscope needs 2 chars
		out_raw(out, " ");
}

// The Firefox Profiler drops a frame that starts with a parenthesis, as Mono's wrappers do. Both
// cut off what looks like an offset.
static void print_frame_name(struct out *out, const char *name, bool has_offset)
{
	while (space_at(name) && name[space_at(name)])
		name += space_at(name);
	if (*name == '(') {
		size_t len = strcspn(name + 1, ")");
		out_raw(out, "[");
		out_write(out, name + 1, len);
		name += 1 + len;
		out_raw(out, *name ? "]" : "");
		name += *name != 0;
	}
	const char *plus = has_offset ? NULL : strrchr(name, '+');
	if (plus && text_starts_with(plus, "+0x")) {
		out_write(out, name, (size_t)(plus - name));
		out_raw(out, "\\x2b");
		name = plus + 1;
	}
	out_raw(out, name);
}

// Both drop a frame whose module has a space.
static void print_module(struct out *out, const char *name)
{
	for (size_t space; *name; name += MAX(space, 1)) {
		space = space_at(name);
		out_write(out, space ? "_" : name, 1);
	}
}

static void print_chain(struct out *out, const struct samples *samples,
			const struct sample_stack *stack, struct strbuf *label)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct sample_frame *frame = &samples->frames.items[stack->frames[i]];
		out_raw(out, "\t");
		out_printf(out, STYLE_PLAIN, "%16" PRIx64 " ", frame->address);
		bool has_offset = frame->method != SAMPLE_NO_METHOD && !frame->inlined;
		print_frame_name(out, label_of_text(frame->name, label), has_offset);
		if (has_offset)
			out_printf(out, STYLE_PLAIN, "+0x%x", frame->offset);
		out_raw(out, " (");
		print_module(out, !frame->module && frame->name
					  ? "[jit]"
					  : label_of_text(frame->module, label));
		out_line(out, STYLE_PLAIN, ")");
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
			print_thread_name(out, label_of_text(thread->name, &label));
			out_line(out, STYLE_PLAIN,
				 " %d/%d %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " %s:",
				 program_info(program)->pid, thread->tid, now / NS_PER_SECOND,
				 now % NS_PER_SECOND / NS_PER_US, period_ns,
				 samples->wall ? "wall-clock" : "cpu-clock");
			print_chain(out, samples, stack, &label);
		}
	}
	strbuf_deinit(&label);
	free(clocks);
	return NULL;
}
