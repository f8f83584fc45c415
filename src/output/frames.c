#include "output/frames.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "output/variables.h"

enum {
	NAME_WIDTH_MAX = 72, // a longer name pushes its own location to the right, and no other
	NAME_WIDTH_MIN = 14,
	CYCLE_MAX = 64,	 // frames that repeat as a whole
	REPEATS_MIN = 8, // fewer are easier to read as they are
	IRREGULAR_MIN = 64,
	NAMELESS_MIN = 3,
	TALLY_LINES_MAX = 12,
};

struct printer {
	struct out *out;
	enum frames_detail detail;
	int indent;
	bool has_via;
	size_t index_width, name_width;
	struct strbuf name;
	struct map shown; // by frame_place()
};

// A source line says more than an offset, so only one of them is shown.
static const char *format_name(struct printer *p, const struct stack_frame *frame)
{
	strbuf_truncate(&p->name, 0);
	strbuf_add(&p->name, frame->name ? frame->name : "?");
	if (frame->inlined)
		strbuf_add(&p->name, " (inlined)");
	else if (frame->name && frame->offset &&
		 (p->detail == FRAMES_VERBOSE || (!frame->method && !frame->line)))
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
	if (!frame->module || (frame->line && frame->file && frame->kind != KIND_NATIVE &&
			       frame->kind != KIND_RUNTIME))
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
	out_printf(out, STYLE_DIM, "%*s#%-*zu  ", p->indent, "", (int)p->index_width, index);
	if (p->detail == FRAMES_VERBOSE)
		print_extent(out, frame);
	if (p->detail != FRAMES_BRIEF)
		out_printf(out, STYLE_LABEL, "%-11s  ", code_kind_name(frame->kind));
	if (p->has_via)
		out_printf(out, STYLE_BRANCH, "%-7s  ",
			   frame->via ? frame_via_name(frame->via) : "");
	return out->column + p->name_width + 2;
}

static void link_frame(struct out *out, const struct stack_frame *frame)
{
	if (frame->method)
		out_link(out, frame->address - frame->after_call);
}

static void print_frame(struct printer *p, const struct stack_frame *frame, size_t index)
{
	struct out *out = p->out;
	size_t location_column = print_prefix(p, frame, index);
	link_frame(out, frame);
	out_text(out, frame->method || frame->is_own ? STYLE_NAME : STYLE_PLAIN,
		 format_name(p, frame));
	if (frame->module || frame->line) {
		out_text(out, STYLE_PLAIN, " ");
		out_pad_to(out, location_column);
		print_location(out, frame);
	}
	static const char *const guessed_from[ORIGIN_COUNT] = {
		[ORIGIN_FRAME_POINTER] = "frame pointer",
		[ORIGIN_STACK_TOP] = "top of the stack",
		[ORIGIN_EPILOGUE] = "callee's code",
		[ORIGIN_LINK_REGISTER] = "link register",
	};
	if (guessed_from[frame->origin])
		out_printf(out, STYLE_WARNING, "  (guessed from the %s)",
			   guessed_from[frame->origin]);
	if (p->detail == FRAMES_VERBOSE && frame->transition)
		out_printf(out, STYLE_COMMENT, "  transition record at 0x%" PRIx64,
			   frame->transition);
	out_newline(out);
	variables_print(out, frame->variables, p->detail == FRAMES_VERBOSE,
			(size_t)p->indent + p->index_width + 5);
}

static void print_gap(struct printer *p, const struct stack_frame *frame, bool is_of_windows)
{
	int indent = (int)p->index_width + p->indent + 3;
	if (frame->origin == ORIGIN_SIGNAL && p->detail != FRAMES_BRIEF)
		out_line(p->out, STYLE_COMMENT, "%*s%s interrupted:", indent, "",
			 is_of_windows ? "an exception" : "a signal");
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
		while (end < frames->len &&
		       frame_place(&items[end]) == frame_place(&items[end - *cycle]))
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
		p->has_via |= frame->via != VIA_NONE && p->detail != FRAMES_BRIEF;
		if (width <= NAME_WIDTH_MAX)
			p->name_width = MAX(p->name_width, width);
	}
}

void frame_print_place(struct out *out, const struct stack_frame *frame)
{
	link_frame(out, frame);
	out_text(out, STYLE_NAME, frame->name ? frame->name : "?");
	if (frame->line && frame->file) {
		out_text(out, STYLE_PLAIN, " at ");
		out_printf(out, STYLE_SOURCE, "%s:%" PRIu32, path_basename(frame->file),
			   frame->line);
	} else if (frame->module) {
		out_printf(out, STYLE_DIM, " of %s", frame->module);
	}
}

void frame_tally_print(struct out *out, const struct frame_tally *tally, size_t count_min,
		       int indent)
{
	size_t count = 0;
	while (count < tally->len && tally->items[count].count >= count_min)
		count++;
	int width = count ? snprintf(NULL, 0, "%zu", tally->items[0].count) : 0;
	for (size_t i = 0; i < MIN(count, TALLY_LINES_MAX); i++) {
		out_printf(out, STYLE_PLAIN, "%*s%*zu in ", indent, "", width,
			   tally->items[i].count);
		frame_print_place(out, tally->items[i].frame);
		out_newline(out);
	}
	if (count > TALLY_LINES_MAX)
		out_line(out, STYLE_DIM, "%*sand more in %zu other places", indent, "",
			 count - TALLY_LINES_MAX);
}

// Folds the frames from `index` on that were all shown before, and gives their number. A recursion
// that takes now one way and now another has no cycle, so its places are counted instead.
static size_t print_recursion(struct printer *p, const struct stack_frames *frames, size_t index)
{
	size_t cycle, repeated = repeated_from(frames, index, &cycle), known = 0;
	while (index + known < frames->len &&
	       map_find(&p->shown, frame_place(&frames->items[index + known])))
		known++;
	if (known >= repeated + IRREGULAR_MIN) {
		out_line(p->out, STYLE_COMMENT,
			 "%*s#%zu to #%zu: %zu more frames of this recursion:", p->indent, "",
			 index, index + known - 1, known);
		struct frame_tally tally = {0};
		for (size_t i = index; i < index + known; i++)
			frame_tally_add(&tally, &frames->items[i]);
		frame_tally_sort(&tally);
		frame_tally_print(p->out, &tally, 1, p->indent + 2);
		frame_tally_deinit(&tally);
		return known;
	}
	if (repeated)
		out_line(p->out, STYLE_COMMENT,
			 "%*s#%zu to #%zu: the last %zu frame%s, %zu more times", p->indent, "",
			 index, index + repeated - 1, cycle, text_plural(cycle), repeated / cycle);
	return repeated;
}

void frames_print(struct out *out, const struct stack_frames *frames, enum frames_detail detail,
		  int indent)
{
	struct printer printer = {.out = out, .detail = detail, .indent = indent}, *p = &printer;
	measure(p, frames);
	for (size_t i = 0, taken; i < frames->len && !out->failure; i += taken) {
		if (detail != FRAMES_VERBOSE && (taken = print_recursion(p, frames, i)))
			continue;
		taken = detail == FRAMES_USUAL ? nameless_from(frames, i) : 0;
		if (taken) {
			print_nameless(p, &frames->items[i], i, taken);
		} else {
			if (i == 0 || !frames->items[i - 1].inlined)
				print_gap(p, &frames->items[i],
					  i && frames->items[i - 1].is_system);
			print_frame(p, &frames->items[i], i);
			taken = 1;
		}
		for (size_t k = i; k < i + taken; k++)
			map_insert(&p->shown, frame_place(&frames->items[k]), NULL);
	}
	map_deinit(&p->shown);
	strbuf_deinit(&p->name);
}
