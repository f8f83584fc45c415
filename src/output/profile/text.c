// A profile as text. By default it fits one screen, and says what to change.
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/profile/profile.h"
#include "program/sampled_threads.h"

enum {
	BLAMED_ROWS = 8,
	SORTED_ROWS = 20,
	NEIGHBOUR_ROWS = 8,
	FOCUSED_METHODS = 3,
	REASONS_MAX = 3,
	ALIGNED_NAME_MAX = 44,
	BLAMED_NAME_COLUMN = 17,
	KIND_COLUMN = 33,
	NAME_COLUMN = 46,
};

// In percent of all samples. Less is left out of the default text.
static const double noticeable = 1;

struct printer {
	struct out *out;
	const struct profile_view *view;
	const struct shares *shares;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static double percent_of_all(const struct printer *printer, uint64_t part)
{
	return percent(part, printer->shares->samples->total);
}

static size_t row_limit(const struct printer *printer, size_t usual)
{
	return printer->view->top ? printer->view->top : usual;
}

static void print_summary(struct out *out, struct program *program, const struct samples *samples)
{
	struct sample_totals totals = profile_totals(samples);
	size_t threads = 0, idle = program_idle_threads(program);
	vec_each (thread, &samples->threads)
		threads += thread->standing == THREAD_COUNTED;
	out_printf(out, STYLE_HEADING, "%" PRIu64 " sample%s of %s", samples->total,
		   text_plural(samples->total), program_info(program)->title);
	out_printf(out, STYLE_PLAIN, "   %.1f s at %u Hz, %s time, %zu thread%s",
		   (double)samples->duration_ns / NS_PER_SECOND, samples->rate_hz,
		   samples->wall ? "wall" : "CPU", threads, text_plural(threads));
	if (idle)
		out_printf(out, STYLE_PLAIN, ", %zu idle thread%s set aside", idle,
			   text_plural(idle));
	else if (threads < samples->threads.len)
		out_printf(out, STYLE_PLAIN, " of %zu", samples->threads.len);
	out_newline(out);
	if (samples->total)
		out_line(out, STYLE_DIM,
			 "%.1f%% with complete stacks, %" PRIu64 " in unknown code, %" PRIu64
			 " lost",
			 percent(totals.complete, samples->total), totals.unknown, samples->lost);
}

// The largest comes first.
static void print_categories(const struct printer *printer, const uint64_t *counts)
{
	uint64_t left[CATEGORY_COUNT], other = 0;
	memcpy(left, counts, sizeof(left));
	for (enum category round = CATEGORY_MANAGED; round < CATEGORY_COUNT; round++) {
		enum category most = CATEGORY_MANAGED;
		for (enum category each = CATEGORY_MANAGED; each < CATEGORY_COUNT; each++)
			most = left[each] > left[most] ? each : most;
		double share = percent_of_all(printer, left[most]);
		if (share >= noticeable || round == CATEGORY_MANAGED)
			out_printf(printer->out,
				   category_is_service(most) ? STYLE_WARNING : STYLE_PLAIN,
				   "%s%s %.0f%%", printer->out->column ? "   " : "",
				   category_name(most), share);
		else
			other += left[most];
		left[most] = 0;
	}
	if (percent_of_all(printer, other) >= noticeable / 2)
		out_printf(printer->out, STYLE_DIM, "   other %.0f%%",
			   percent_of_all(printer, other));
	out_newline(printer->out);
}

static void print_name(struct out *out, const struct share *share)
{
	out_text(out, STYLE_NAME, share->name ? share->name : "?");
	if (share->module)
		out_printf(out, STYLE_DIM, "   %s", share->module);
	if (share->function)
		out_printf(out, STYLE_DIM, "+0x%" PRIx64, share->function);
	if (share->under)
		out_printf(out, STYLE_DIM, "%s under %s", share->module ? "," : "  ", share->under);
}

static void print_more(struct out *out, size_t count, size_t shown)
{
	if (count > shown)
		out_line(out, STYLE_DIM, "and %zu more: see --top", count - shown);
}

static void print_sorted(const struct printer *printer, enum share_order order)
{
	struct out *out = printer->out;
	const struct share_list *list = &printer->shares->list;
	shares_sort(printer->view->shares, order);
	out_line(out, STYLE_HEADING, "   self   total  caused samples  kind         method");
	size_t count = 0, shown = row_limit(printer, SORTED_ROWS);
	while (count < list->len && share_count(list->items[count], order))
		count++;
	for (size_t i = 0; i < MIN(count, shown); i++) {
		const struct share *share = list->items[i];
		out_printf(out, STYLE_PLAIN, "%6.1f%% %6.1f%% %6.1f%% %7" PRIu64,
			   percent_of_all(printer, share->self),
			   percent_of_all(printer, share->total),
			   percent_of_all(printer, share->caused), share_count(share, order));
		out_pad_to(out, KIND_COLUMN);
		out_text(out, STYLE_DIM, code_kind_name(share->kind));
		out_pad_to(out, NAME_COLUMN);
		print_name(out, share);
		out_newline(out);
	}
	print_more(out, count, shown);
	profile_print_hot_code(out, printer->shares->program, profile_hottest(printer->shares));
}

// Parameters would take up the line, and the code below the table has them.
static void print_callee(struct out *out, const char *name)
{
	const char *parameters = text_ends_with(name, ")") ? strchr(name + 1, '(') : NULL;
	// A parenthesis after a type's `<` or a comma opens a tuple.
	while (parameters && strchr("<, (", parameters[-1]))
		parameters = strchr(parameters + 1, '(');
	out_printf(out, STYLE_PLAIN, "in %.*s ",
		   parameters ? (int)(parameters - name) : (int)strlen(name), name);
}

static void print_reasons(const struct printer *printer, const struct blame *blame, size_t column)
{
	struct out *out = printer->out;
	for (size_t i = 0; i < MIN(blame->reasons.len, REASONS_MAX); i++) {
		const struct reason *reason = &blame->reasons.items[i];
		double share = percent_of_all(printer, reason->samples);
		if (share < noticeable)
			break;
		if (i)
			out_text(out, STYLE_PLAIN, ", ");
		else
			out_pad_to(out, MAX(column, out->column + 3));
		if (reason->activity)
			out_printf(out, STYLE_WARNING, "%s ", reason->activity);
		if (reason->callee)
			print_callee(out, reason->callee);
		out_printf(out, STYLE_PLAIN, "%.0f%%", share);
	}
	if (blame->file) {
		out_pad_to(out, MAX(column, out->column + 3));
		out_printf(out, STYLE_SOURCE, "%s:%" PRIu32, source_file_name(blame->file),
			   blame->line);
	}
	out_newline(out);
}

static const char outside[] = "outside the program's methods";

static void print_culprit(const struct printer *printer, const struct share *share, size_t column)
{
	struct out *out = printer->out;
	out_printf(out, STYLE_PLAIN, "%6.1f%%", percent_of_all(printer, share->caused));
	if (share->is_own)
		out_printf(out, STYLE_PLAIN, " %6.1f%%", percent_of_all(printer, share->self));
	out_pad_to(out, BLAMED_NAME_COLUMN);
	if (share->is_own)
		out_text(out, STYLE_NAME, share->name ? share->name : "?");
	else
		out_text(out, STYLE_DIM, outside);
	struct blame blame = {0};
	blame_explain(printer->shares, share, &blame);
	print_reasons(printer, &blame, column);
	blame_deinit(&blame);
}

static void print_code_of(const struct printer *printer, const struct share *share)
{
	struct program *program = printer->shares->program;
	struct blame blame = {0};
	if (share->is_own)
		blame_explain(printer->shares, share, &blame);
	if (blame.method)
		profile_print_blamed_code(printer->out, program, &blame);
	else
		profile_print_hot_code(printer->out, program,
				       program_method_by_id(program, share->hottest_method));
	blame_deinit(&blame);
}

static void print_culprits(const struct printer *printer, const struct share_list *culprits)
{
	const struct share *unblamed = &printer->shares->unblamed;
	bool shows_unblamed = percent_of_all(printer, unblamed->caused) >= noticeable;
	size_t shown = MIN(culprits->len, row_limit(printer, BLAMED_ROWS));
	while (!printer->view->top && shown > 1 &&
	       percent_of_all(printer, culprits->items[shown - 1]->caused) < noticeable)
		shown--;
	size_t width = shows_unblamed ? strlen(outside) : 0;
	for (size_t i = 0; i < shown; i++)
		width = MAX(width,
			    culprits->items[i]->name ? out_width(culprits->items[i]->name) : 1);
	size_t column = BLAMED_NAME_COLUMN + MIN(width, ALIGNED_NAME_MAX) + 3;

	out_line(printer->out, STYLE_HEADING, " caused    self  method");
	for (size_t i = 0; i < shown; i++)
		print_culprit(printer, culprits->items[i], column);
	if (shows_unblamed)
		print_culprit(printer, unblamed, column);
	print_more(printer->out, culprits->len, shown);
	print_code_of(printer, culprits->items[0]);
}

static void print_blame(const struct printer *printer)
{
	struct share_list culprits = {0};
	shares_sort(printer->view->shares, SORT_CAUSED);
	vec_each (share, &printer->shares->list)
		if ((*share)->is_own && (*share)->caused)
			vec_push(&culprits, *share);
	if (culprits.len)
		print_culprits(printer, &culprits);
	else
		print_sorted(printer, SORT_SELF);
	vec_deinit(&culprits);
}

static void print_neighbours(const struct printer *printer, const char *heading,
			     const struct neighbours *neighbours)
{
	size_t shown = row_limit(printer, NEIGHBOUR_ROWS);
	if (neighbours->len)
		out_line(printer->out, STYLE_HEADING, "  total  %s", heading);
	for (size_t i = 0; i < MIN(neighbours->len, shown); i++) {
		out_printf(printer->out, STYLE_PLAIN, "%6.1f%%  ",
			   percent_of_all(printer, neighbours->items[i].samples));
		print_name(printer->out, neighbours->items[i].share);
		out_newline(printer->out);
	}
	print_more(printer->out, neighbours->len, shown);
}

static void print_calls(const struct printer *printer, const struct share *share)
{
	struct out *out = printer->out;
	struct calls calls = {0};
	calls_of_share(printer->shares, share, &calls);
	out_newline(out);
	print_name(out, share);
	out_line(out, STYLE_PLAIN, "   total %.1f%%, caused %.1f%%, self %.1f%%",
		 percent_of_all(printer, share->total), percent_of_all(printer, share->caused),
		 percent_of_all(printer, share->self));
	print_categories(printer, calls.categories);
	print_neighbours(printer, "callers", &calls.callers);
	print_neighbours(printer, "callees", &calls.callees);
	calls_deinit(&calls);
}

static void print_focus(const struct printer *printer)
{
	const struct share_list *focus = &printer->view->focus;
	size_t shown = row_limit(printer, FOCUSED_METHODS);
	for (size_t i = 0; i < MIN(focus->len, shown); i++)
		print_calls(printer, focus->items[i]);
	if (focus->len > shown)
		out_line(printer->out, STYLE_DIM, "%zu more methods match: see --top",
			 focus->len - shown);
	print_code_of(printer, focus->items[0]);
}

void profile_print(struct out *out, const struct profile_view *view)
{
	struct printer printer = {out, view, view->shares};
	print_summary(out, view->shares->program, view->shares->samples);
	if (!view->shares->samples->total)
		return;
	if (view->focus.len) {
		print_focus(&printer);
		return;
	}
	out_newline(out);
	print_categories(&printer, view->shares->categories);
	out_newline(out);
	if (view->order == SORT_CAUSED)
		print_blame(&printer);
	else
		print_sorted(&printer, view->order);
}
