// Stacks, in text and in JSON.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "output/results.h"
#include "program/stacks.h"

enum {
	NAME_WIDTH_MAX = 72, // a longer name pushes its own location to the right, and no other
	LINE_WIDTH = 100,
	CYCLE_MAX = 16,	 // frames that repeat as a whole
	REPEATS_MIN = 8, // fewer are easier to read as they are
	NAMELESS_MIN = 3,
	NAME_WIDTH_MIN = 14,
	SIGNAL_NAME_SIZE = 24,
};

struct printer {
	struct out *out;
	bool verbose;
	bool has_via;
	size_t index_width, name_width;
	struct strbuf name;
};

static const char *signal_name(int signal, char name[SIGNAL_NAME_SIZE])
{
	const char *known = sigabbrev_np(signal);
	if (known)
		snprintf(name, SIGNAL_NAME_SIZE, "SIG%s", known);
	else
		snprintf(name, SIGNAL_NAME_SIZE, "signal %d", signal);
	return name;
}

// A source line says more than an offset, so only one of them is shown.
static const char *format_name(struct printer *p, const struct stack_frame *frame)
{
	strbuf_truncate(&p->name, 0);
	strbuf_add(&p->name, frame->name ? frame->name : "?");
	if (frame->inlined)
		strbuf_add(&p->name, " (inlined)");
	else if (frame->name && frame->offset && (p->verbose || (!frame->method && !frame->line)))
		strbuf_printf(&p->name, "+0x%" PRIx64, frame->offset);
	else if (!frame->name && (frame->method || !frame->module))
		strbuf_printf(&p->name, " at 0x%" PRIx64, frame->address);
	return p->name.data;
}

static void print_location(struct out *out, const struct stack_frame *frame)
{
	if (frame->line && frame->file)
		out_printf(out, STYLE_SOURCE, "%s:%" PRIu32, path_basename(frame->file),
			   frame->line);
	if (!frame->module || (frame->line && frame->file && frame->method))
		return;
	out_printf(out, STYLE_DIM, "%s%s", frame->line && frame->file ? "  " : "", frame->module);
	if (!frame->name && !frame->method && !frame->inlined)
		out_printf(out, STYLE_DIM, "+0x%" PRIx64, frame->offset);
}

static void print_extent(struct out *out, const struct stack_frame *frame)
{
	out_printf(out, STYLE_DIM, "0x%012" PRIx64 "  sp 0x%012" PRIx64 "  ", frame->address,
		   frame->sp);
	if (frame->size)
		out_printf(out, STYLE_DIM, "%6" PRIu64 " bytes  ", frame->size);
	else
		out_printf(out, STYLE_DIM, "%6s%8s", frame->inlined ? "" : "?", "");
}

// All before the name. Returns the column of the location.
static size_t print_prefix(struct printer *p, const struct stack_frame *frame, size_t index)
{
	struct out *out = p->out;
	out_printf(out, STYLE_DIM, "  #%-*zu  ", (int)p->index_width, index);
	if (p->verbose)
		print_extent(out, frame);
	out_printf(out, STYLE_LABEL, "%-11s  ", code_kind_name(frame->kind));
	if (p->has_via)
		out_printf(out, STYLE_BRANCH, "%-7s  ",
			   frame->via ? frame_via_name(frame->via) : "");
	return out->column + p->name_width + 2;
}

static void print_frame(struct printer *p, const struct stack_frame *frame, size_t index)
{
	struct out *out = p->out;
	size_t location_column = print_prefix(p, frame, index);
	out_text(out, frame->method ? STYLE_NAME : STYLE_PLAIN, format_name(p, frame));
	if (frame->module || frame->line) {
		out_text(out, STYLE_PLAIN, " ");
		out_pad_to(out, location_column);
		print_location(out, frame);
	}
	static const char *const guessed_from[ORIGIN_COUNT] = {
		[ORIGIN_FRAME_POINTER] = "frame pointer",
		[ORIGIN_STACK_TOP] = "top of the stack",
		[ORIGIN_EPILOGUE] = "callee's code",
	};
	if (guessed_from[frame->origin])
		out_printf(out, STYLE_WARNING, "  (guessed from the %s)",
			   guessed_from[frame->origin]);
	if (p->verbose && frame->transition)
		out_printf(out, STYLE_COMMENT, "  transition record at 0x%" PRIx64,
			   frame->transition);
	out_newline(out);
}

static void print_gap(struct printer *p, const struct stack_frame *frame)
{
	int indent = (int)p->index_width + 5;
	if (frame->origin == ORIGIN_SIGNAL)
		out_line(p->out, STYLE_COMMENT, "%*sa signal interrupted:", indent, "");
	else if (frame->origin == ORIGIN_TRANSITION)
		out_line(p->out, STYLE_WARNING,
			 "%*sframes may be missing here; going on from the runtime's transition "
			 "record",
			 indent, "");
}

// How many frames from `index` on only repeat the `*cycle` frames before it.
static size_t repeated_from(const struct stack_frames *frames, size_t index, size_t *cycle)
{
	const struct stack_frame *items = frames->items;
	for (*cycle = 1; *cycle <= MIN(index, CYCLE_MAX); ++*cycle) {
		size_t end = index;
		while (end < frames->len && items[end].address == items[end - *cycle].address &&
		       items[end].name == items[end - *cycle].name)
			end++;
		if ((end - index) / *cycle >= REPEATS_MIN)
			return (end - index) / *cycle * *cycle;
	}
	return 0;
}

// The length of the run of nameless frames of a stripped runtime at `index`, which are shown as one
// line; 0 if the run is too short.
static size_t nameless_from(const struct stack_frames *frames, size_t index)
{
	const struct stack_frame *first = &frames->items[index], *frame = first;
	while (frame < frames->items + frames->len && frame->kind == KIND_RUNTIME && !frame->name &&
	       frame->module == first->module && frame->via == first->via &&
	       frame->origin == ORIGIN_UNWIND_DATA)
		frame++;
	return frame - first >= NAMELESS_MIN ? (size_t)(frame - first) : 0;
}

static void print_nameless(struct printer *p, const struct stack_frame *first, size_t index,
			   size_t count)
{
	size_t location_column = print_prefix(p, first, index);
	out_printf(p->out, STYLE_DIM, "? (%zu frames)", count);
	out_pad_to(p->out, location_column);
	out_line(p->out, STYLE_DIM, "%s", first->module ? first->module : "");
}

static void measure(struct printer *p, const struct stack_frames *frames)
{
	p->has_via = false;
	p->name_width = NAME_WIDTH_MIN;
	p->index_width = (size_t)snprintf(NULL, 0, "%zu", frames->len - (frames->len > 0));
	vec_each (frame, frames) {
		size_t width = out_width(format_name(p, frame));
		p->has_via |= frame->via != VIA_NONE;
		if (width <= NAME_WIDTH_MAX)
			p->name_width = MAX(p->name_width, width);
	}
}

static void print_frames(struct printer *p, const struct thread_stack *stack, bool crashed)
{
	const struct stack_frames *frames = &stack->frames;
	measure(p, frames);
	for (size_t i = 0, cycle; i < frames->len && !p->out->failure; i++) {
		size_t repeated = p->verbose ? 0 : repeated_from(frames, i, &cycle);
		if (repeated) {
			out_line(p->out, STYLE_COMMENT,
				 "  #%zu to #%zu: the last %zu frame%s, %zu more times", i,
				 i + repeated - 1, cycle, text_plural(cycle), repeated / cycle);
			i += repeated - 1;
			continue;
		}
		size_t nameless = p->verbose || crashed ? 0 : nameless_from(frames, i);
		if (nameless) {
			print_nameless(p, &frames->items[i], i, nameless);
			i += nameless - 1;
			continue;
		}
		if (i == 0 || !frames->items[i - 1].inlined)
			print_gap(p, &frames->items[i]);
		print_frame(p, &frames->items[i], i);
	}
	if (!stack->complete)
		out_line(p->out, STYLE_WARNING, "  %s: %s",
			 frames->len ? "The walk stops early at this frame" : "No frames",
			 stack->stop_reason ? stack->stop_reason : "?");
}

static void print_activity(struct out *out, const struct thread_stack *stack)
{
	if (stack->state || stack->syscall)
		out_text(out, STYLE_PLAIN, ",");
	if (stack->state)
		out_printf(out, STYLE_PLAIN, " %s", stack->state);
	if (stack->syscall)
		out_printf(out, STYLE_PLAIN, " in %s", stack->syscall);
}

static void print_thread_id(struct out *out, enum style style, const struct thread_stack *stack)
{
	out_printf(out, style, "%d", stack->tid);
	if (stack->name)
		out_printf(out, style, " \"%s\"", stack->name);
}

static void print_crash(struct out *out, const struct fault *fault)
{
	char name[SIGNAL_NAME_SIZE];
	if (!fault->signal) {
		out_text(out, STYLE_ERROR,
			 ", did not handle an exception; the frames that threw it "
			 "are only in the runtime's own report");
		return;
	}
	out_printf(out, STYLE_ERROR, ", crashed with %s", signal_name(fault->signal, name));
	if (fault->has_address)
		out_printf(out, STYLE_ERROR, " at address 0x%" PRIx64, fault->address);
}

// `next` links each thread to the following one of its group, and ends in 0.
static void print_heading(struct out *out, const struct stacks *stacks, const size_t *next,
			  size_t first)
{
	const struct thread_stack *stack = &stacks->items[first];
	size_t count = 1;
	for (size_t i = next[first]; i; i = next[i])
		count++;
	if (count == 1) {
		out_text(out, STYLE_HEADING, "Thread ");
		print_thread_id(out, STYLE_HEADING, stack);
	} else {
		out_printf(out, STYLE_HEADING, "%zu threads", count);
	}
	if (stack->tid == stacks->crashed_tid)
		print_crash(out, &stacks->fault);
	else
		print_activity(out, stack);
	for (size_t i = first, shown = 0; count > 1 && shown < count; i = next[i], shown++) {
		out_text(out, STYLE_PLAIN, shown ? "," : ":");
		if (out->column > LINE_WIDTH - 26) {
			out_newline(out);
			out_text(out, STYLE_PLAIN, "   ");
		}
		out_text(out, STYLE_PLAIN, " ");
		print_thread_id(out, STYLE_PLAIN, &stacks->items[i]);
	}
	out_newline(out);
}

static void format_identity(const struct thread_stack *stack, struct strbuf *key)
{
	strbuf_truncate(key, 0);
	strbuf_printf(key, "%s/%s/%s/", stack->state ? stack->state : "",
		      stack->syscall ? stack->syscall : "",
		      stack->stop_reason ? stack->stop_reason : "");
	vec_each (frame, &stack->frames)
		strbuf_add_bytes(key, &frame->address, sizeof(frame->address));
}

// Links the threads whose stacks are equal, and marks all but the first of each group.
static void link_groups(const struct stacks *stacks, size_t *next, bool *is_follower)
{
	struct bytemap last_of_group = {0};
	struct strbuf key = {0};
	for (size_t i = 0; i < stacks->len; i++) {
		if (stacks->items[i].tid == stacks->crashed_tid)
			continue;
		format_identity(&stacks->items[i], &key);
		bool is_new;
		struct bytemap_entry *last =
			bytemap_insert(&last_of_group, key.data, key.len, &is_new);
		is_follower[i] = !is_new;
		if (!is_new)
			next[last->value.number] = i;
		last->value.number = i;
	}
	strbuf_deinit(&key);
	bytemap_deinit(&last_of_group);
}

void stacks_print(struct out *out, const struct stacks *stacks, bool verbose)
{
	struct printer printer = {.out = out, .verbose = verbose};
	size_t *next = xcalloc(stacks->len + 1, sizeof(*next)), paused = 0;
	bool *is_follower = xcalloc(stacks->len + 1, sizeof(*is_follower));
	if (!verbose)
		link_groups(stacks, next, is_follower);
	for (size_t i = 0; i < stacks->len; i++) {
		paused += stacks->items[i].pause_ns != 0;
		if (is_follower[i])
			continue;
		if (i > 0)
			out_newline(out);
		print_heading(out, stacks, next, i);
		print_frames(&printer, &stacks->items[i],
			     stacks->items[i].tid == stacks->crashed_tid);
	}
	if (paused) {
		out_newline(out);
		out_line(out, STYLE_DIM, "Paused %zu of %zu thread%s, for at most %.2f ms.", paused,
			 stacks->len, text_plural(stacks->len),
			 (double)stacks->longest_pause_ns / NS_PER_MS);
	}
	free(next);
	free(is_follower);
	strbuf_deinit(&printer.name);
}

// Rounded up, so that 0 means no pause at all.
static int64_t whole_microseconds(uint64_t ns)
{
	return (int64_t)((ns + NS_PER_US - 1) / NS_PER_US);
}

static void put_frame(struct json *json, const struct stack_frame *frame)
{
	json_begin_object(json, NULL);
	json_put_address(json, "address", frame->address);
	json_put_address(json, "sp", frame->sp);
	json_put_int_if(json, "frame_size", frame->size || frame->inlined, (int64_t)frame->size);
	json_put_string(json, "kind", code_kind_name(frame->kind));
	json_put_string(json, "via", frame_via_name(frame->via));
	json_put_address_or_null(json, "lmf", frame->transition);
	json_put_string(json, "name", frame->name);
	json_put_int_if(json, "offset", !frame->inlined && (frame->name || frame->module),
			(int64_t)frame->offset);
	json_put_string(json, "module", frame->module);
	json_put_string(json, "file", frame->file);
	json_put_int_if(json, "line", frame->line != 0, frame->line);
	json_put_bool(json, "inlined", frame->inlined);
	json_put_string(json, "found_by", frame_origin_name(frame->origin));
	json_end(json);
}

void stacks_put_threads(struct json *json, const struct stacks *stacks, pid_t pid)
{
	vec_each (stack, stacks) {
		json_begin_object(json, NULL);
		if (pid)
			json_put_int(json, "pid", pid);
		json_put_int(json, "tid", stack->tid);
		json_put_string(json, "name", stack->name);
		json_put_string(json, "state", stack->state);
		json_put_string(json, "syscall", stack->syscall);
		json_put_bool(json, "complete", stack->complete);
		json_put_string(json, "stop_reason", stack->stop_reason);
		json_put_int(json, "pause_us", whole_microseconds(stack->pause_ns));
		json_begin_array(json, "frames");
		vec_each (frame, &stack->frames)
			put_frame(json, frame);
		json_end(json);
		json_end(json);
	}
}

void stacks_put_summary(struct json *json, const struct stacks *stacks)
{
	json_put_int(json, "longest_pause_us", whole_microseconds(stacks->longest_pause_ns));
	if (!stacks->crashed_tid) {
		json_put_null(json, "crash");
		return;
	}
	char name[SIGNAL_NAME_SIZE];
	json_begin_object(json, "crash");
	json_put_int(json, "tid", stacks->crashed_tid);
	if (stacks->fault.signal) {
		json_put_int(json, "signal", stacks->fault.signal);
		json_put_string(json, "signal_name", signal_name(stacks->fault.signal, name));
	} else {
		json_put_null(json, "signal");
		json_put_null(json, "signal_name");
	}
	if (stacks->fault.has_address)
		json_put_address(json, "fault_address", stacks->fault.address);
	else
		json_put_null(json, "fault_address");
	json_end(json);
}
