// Stacks as text.
#include "output/stacks.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/findings.h"
#include "output/frames.h"
#include "output/variables.h"

enum { LINE_WIDTH = 100, GROUP_IDS_MAX = 24 };

// Threads that are shown as one.
struct group {
	VEC(const struct thread_stack *) members;
	int rank; // lower ones come first
};

struct groups {
	VEC_OF(struct group);
};

static void print_activity(struct out *out, const struct thread_stack *stack)
{
	if (stack->state || stack->syscall)
		out_text(out, STYLE_PLAIN, ",");
	if (stack->state)
		out_printf(out, STYLE_PLAIN, " %s", stack->state);
	if (stack->syscall)
		out_printf(out, STYLE_PLAIN, " in %s", stack->syscall);
}

static void print_id_and_role(struct out *out, uint64_t managed_id, enum thread_role role)
{
#define AS_TITLE(id, name, title) [id] = (title),
	static const char *const titles[] = {THREAD_ROLES(AS_TITLE)};
#undef AS_TITLE
	if (managed_id)
		out_printf(out, STYLE_DIM, " (managed id %" PRIu64 "%s%s)", managed_id,
			   role ? ", " : "", role ? titles[role] : "");
	else if (role && role != ROLE_MAIN)
		out_printf(out, STYLE_DIM, " (%s)", titles[role]);
}

static void print_members(struct out *out, const struct group *group)
{
	size_t count = group->members.len;
	for (size_t i = 0; i < count; i++) {
		out_text(out, STYLE_PLAIN, i ? "," : ":");
		if (out->column > LINE_WIDTH - 26) {
			out_newline(out);
			out_text(out, STYLE_PLAIN, "   ");
		}
		out_text(out, STYLE_PLAIN, " ");
		if (i == GROUP_IDS_MAX) {
			out_printf(out, STYLE_PLAIN, "and %zu more", count - i);
			break;
		}
		thread_print_id(out, STYLE_PLAIN, group->members.items[i]);
	}
}

static void print_heading(struct out *out, const struct stacks *stacks, const struct group *group)
{
	const struct thread_stack *stack = group->members.items[0];
	size_t count = group->members.len;
	if (count == 1) {
		out_text(out, STYLE_HEADING, "Thread ");
		thread_print_id(out, STYLE_HEADING, stack);
	} else {
		out_printf(out, STYLE_HEADING, "%zu threads", count);
	}
	if (stack->tid == stacks->crashed_tid) {
		out_text(out, STYLE_ERROR, ", ");
		if (stacks->fault.signal || !stack->facts.fatal_message)
			fault_print(out, &stacks->fault);
		else
			out_text(out, STYLE_ERROR, "ended the process");
	} else if (!stacks->has_only_own_frames || !stack->facts.wait.kind) {
		print_activity(out, stack);
	}
	print_id_and_role(out, count == 1 ? stack->facts.managed_id : 0, stack->facts.role);
	if (count > 1)
		print_members(out, group);
	out_newline(out);
}

static void print_group_wait(struct out *out, const struct stacks *stacks,
			     const struct group *group)
{
	const struct thread_wait *wait = &group->members.items[0]->facts.wait;
	if (!wait->kind)
		return;
	bool is_one_object = wait->object;
	vec_each (member, &group->members)
		is_one_object &= (*member)->facts.wait.object == wait->object;
	out_text(out, STYLE_PLAIN, "  ");
	wait_print(out, stacks, wait, group->members.len);
	if (is_one_object)
		out_printf(out, STYLE_DIM, "  (object 0x%" PRIx64 ")", wait->object);
	out_newline(out);
}

static void print_group(struct out *out, const struct stacks *stacks, const struct group *group,
			bool verbose)
{
	const struct thread_stack *stack = group->members.items[0];
	bool crashed = stack->tid == stacks->crashed_tid;
	print_heading(out, stacks, group);
	print_group_wait(out, stacks, group);
	if (stack->library_call)
		out_line(out, STYLE_DIM, "  in %s", stack->library_call);
	frames_print(out, &stack->frames,
		     verbose			   ? FRAMES_VERBOSE
		     : stacks->has_only_own_frames ? FRAMES_BRIEF
		     : crashed			   ? FRAMES_UNFOLDED
						   : FRAMES_USUAL,
		     2);
	if (!stack->complete)
		out_line(out, STYLE_WARNING, "  %s: %s",
			 stacks->has_only_own_frames ? "The walk stops early"
			 : stack->frames.len	     ? "The walk stops early at this frame"
						     : "No frames",
			 stack->stop_reason ? stack->stop_reason : "?");
	if (stack->facts.exception && !crashed) // the findings have that of a crash
		exception_print(out, stack->facts.exception, "In flight: ", 2);
}

static void add_key_text(struct strbuf *key, const char *text)
{
	strbuf_add(key, text ? text : "");
	strbuf_add_char(key, '\0');
}

static void format_identity(const struct stacks *stacks, const struct thread_stack *stack,
			    struct strbuf *key)
{
	const struct thread_wait *wait = &stack->facts.wait;
	strbuf_printf(key, "%d/%d/%d/%d/%d/", stack->facts.role, wait->kind, wait->owner_tid,
		      wait->owner_has_exited, wait->timeout);
	add_key_text(key, wait->type);
	add_key_text(key, stack->state);
	add_key_text(key, stack->syscall);
	add_key_text(key, stack->stop_reason);
	add_key_text(key, stack->library_call);
	vec_each (frame, &stack->frames) {
		uint64_t place = stacks->has_only_own_frames ? frame_place(frame) : frame->address;
		strbuf_add_bytes(key, &place, sizeof(place));
		variables_add_key(frame->variables, key);
	}
}

// With only the program's own frames, such a thread has nothing to show.
static bool is_blank(const struct stacks *stacks, const struct thread_stack *stack)
{
	return stacks->has_only_own_frames && stacks->len > 1 && !stack->frames.len &&
	       stack->complete && !stack->facts.exception && !stack->facts.wait.owner_tid &&
	       stack->tid != stacks->crashed_tid;
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *x = a, *y = b;
	return x->rank != y->rank ? COMPARE(x->rank, y->rank)
				  : COMPARE(x->members.items[0]->tid, y->members.items[0]->tid);
}

static void find_groups(const struct stacks *stacks, bool verbose, struct groups *groups,
			struct group *blank)
{
	struct bytemap by_identity = {0};
	struct strbuf key = {0};
	vec_each (stack, stacks) {
		if (is_blank(stacks, stack)) {
			vec_push(&blank->members, stack);
			continue;
		}
		int rank = stack->tid == stacks->crashed_tid ? 0 : stack->is_deadlocked ? 1 : 2;
		strbuf_truncate(&key, 0);
		if (verbose || rank < 2 || stack->facts.exception)
			strbuf_printf(&key, "%d alone", stack->tid);
		else
			format_identity(stacks, stack, &key);
		bool is_new;
		struct bytemap_entry *entry =
			bytemap_insert(&by_identity, key.data, key.len, &is_new);
		if (is_new) {
			entry->value.number = groups->len;
			vec_push(groups, (struct group){.rank = rank});
		}
		vec_push(&groups->items[entry->value.number].members, stack);
	}
	vec_sort(groups, compare_groups);
	strbuf_deinit(&key);
	bytemap_deinit(&by_identity);
}

static void print_pauses(struct out *out, const struct stacks *stacks)
{
	size_t paused = 0;
	vec_each (stack, stacks)
		paused += stack->pause_ns != 0;
	vec_each (stack, &stacks->awaited)
		paused += stack->pause_ns != 0;
	if (!paused)
		return;
	size_t count = stacks->len + stacks->awaited.len;
	out_newline(out);
	out_line(out, STYLE_DIM, "Paused %zu of %zu thread%s, for at most %.2f ms.", paused, count,
		 text_plural(count), (double)stacks->longest_pause_ns / NS_PER_MS);
}

void stacks_print(struct out *out, const struct stacks *stacks, bool verbose)
{
	struct groups groups = {0};
	struct group blank = {0};
	find_groups(stacks, verbose, &groups, &blank);
	bool has_begun = findings_print(out, stacks);
	vec_each (group, &groups) {
		if (has_begun)
			out_newline(out);
		has_begun = true;
		print_group(out, stacks, group, verbose);
		vec_deinit(&group->members);
	}
	if (blank.members.len) {
		if (has_begun)
			out_newline(out);
		out_printf(out, STYLE_HEADING, "%zu thread%s none of the program's own code",
			   blank.members.len, blank.members.len == 1 ? " runs" : "s run");
		print_members(out, &blank);
		out_newline(out);
	}
	if (stacks->with_variables)
		variables_print_reasons(out, stacks);
	print_pauses(out, stacks);
	vec_deinit(&blank.members);
	vec_deinit(&groups);
}
