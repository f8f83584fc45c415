#include "base/id_map.h"
#include "cli/spread.h"
#include "cli/visit.h"
#include "output/listing.h"
#include "output/method.h"
#include "select/select.h"
#include "select/versions.h"

static const struct option_spec opt_vars = {
	"vars", NULL, "name the arguments and locals that each instruction touches", 0};
static const struct option_spec opt_tier = {"tier", "TIER|all",
					    "the version at that tier, or every version", 0};
static const struct option_spec opt_lisp_names = {
	"lisp-names", NULL, "with --syntax ccl, Lisp's names for the registers", 0};
static const struct option_spec opt_il = {"il", NULL,
					  "show the IL that each part was compiled from", 0};
static const struct option_spec opt_source = {"source", NULL, "show the source lines", 0};
static const struct option_spec opt_diffable = {"diffable", NULL,
						"leave out all that differs between two runs", 0};
static const struct option_spec opt_callees = {"callees", "N",
					       "show what it calls too, N levels deep", 0};

enum { CALLEE_DEPTH_MAX = 16, TIER_NAMES_MAX = 64 };

struct disasm {
	struct invocation *call;
	struct selector *selector;
	struct listing_options options;
	const struct tier *tier; // that was asked for by name, or NULL
	bool all_tiers;		 // with neither, the versions that run now are shown
	// Those of all runtimes, each once, after NULL for an unknown one. Sets of tiers have a bit
	// for each.
	const char *tier_names[TIER_NAMES_MAX];
	size_t tier_count;
	long callee_depth;
	size_t shown;
	uint64_t tiers_passed_over;

	// For the program at hand.
	struct program *program;
	struct listing listing;
	struct source_lines source;
	struct il_text il;
	struct method_list queue; // what is to be shown; callees join its end
	struct id_map queued;	  // by id: the set of tiers of its other versions
};

static void list_tier_names(struct disasm *run)
{
	run->tier_count = 1;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		for (const struct tier *tier = (*ops)->tiers; tier && tier->name; tier++)
			if (runtime_tier_named(NULL, tier->name) == tier &&
			    run->tier_count < TIER_NAMES_MAX)
				run->tier_names[run->tier_count++] = tier->name;
}

static uint64_t tier_bit(const struct disasm *run, const struct tier *tier)
{
	for (size_t i = 1; tier && i < run->tier_count; i++)
		if (strcmp(run->tier_names[i], tier->name) == 0)
			return UINT64_C(1) << i;
	return 1;
}

static void enqueue(struct disasm *run, struct program_method *method, uint64_t other_tiers)
{
	bool is_new;
	union map_value *entry = id_map_insert(&run->queued, method->id, &is_new);
	if (!is_new)
		return;
	entry->number = other_tiers;
	vec_push(&run->queue, method);
}

static bool is_wanted(struct disasm *run, struct program_method *const *versions, size_t count,
		      size_t index)
{
	if (run->all_tiers || selector_address_of(run->selector, versions[index]))
		return true;
	if (!run->tier)
		return version_runs_now(run->program, versions, count, index);
	const struct tier *tier = program_method_version(run->program, versions[index]).tier;
	return tier && strcmp(tier->name, run->tier->name) == 0;
}

static void enqueue_versions(struct disasm *run, struct program_method *const *versions,
			     size_t count)
{
	uint64_t passed_over = 0;
	for (size_t i = 0; i < count; i++)
		if (!is_wanted(run, versions, count, i))
			passed_over |= tier_bit(
				run, program_method_version(run->program, versions[i]).tier);
	for (size_t i = 0; i < count; i++)
		if (is_wanted(run, versions, count, i))
			enqueue(run, versions[i], passed_over);
	run->tiers_passed_over |= passed_over;
}

static void enqueue_selected(struct disasm *run, struct method_list *selected)
{
	versions_sort(run->program, selected);
	for (size_t first = 0, count; first < selected->len; first += count) {
		count = versions_count(selected, first);
		enqueue_versions(run, selected->items + first, count);
	}
}

static char *format_tiers(const struct disasm *run, uint64_t tiers)
{
	struct strbuf text = {0};
	for (size_t i = 0; i < run->tier_count; i++)
		if (tiers >> i & 1)
			strbuf_printf(&text, "%s%s", text.len ? ", " : "",
				      i ? run->tier_names[i] : "an unknown tier");
	return strbuf_take(&text);
}

// Shows how the user's address leads to the method. Returns the address if it is inside.
static uint64_t print_way(struct disasm *run, struct program_method *method)
{
	uint64_t address = selector_address_of(run->selector, method);
	if (!address || run->options.diffable || address == method->code.address)
		return 0;
	if (address - method->code.address < method->code.size)
		return address;
	struct address_info info = {0};
	error_destroy(program_address_info(run->program, address, &info));
	if (info.method == method || !info.method) {
		address_info_print_hops(run->call->out, &info);
		out_newline(run->call->out);
	}
	return 0;
}

// NULL where it was not asked for, or with a warning where it cannot be had.
static const struct il_text *read_il(struct disasm *run, struct program_method *method)
{
	if (!option_given(run->call, &opt_il))
		return NULL;
	struct error *err = program_method_il(run->program, method, &run->il);
	const struct il_text *il = err ? NULL : &run->il;
	diagnostics_warn_error(run->call->diagnostics, err);
	return il;
}

static void print_method(struct disasm *run, struct program_method *method)
{
	struct out *out = run->call->out;
	if (run->shown)
		out_newline(out);
	struct listing_view view = {
		.source = option_given(run->call, &opt_source) ? &run->source : NULL,
		.il = read_il(run, method),
		.marked_address = print_way(run, method),
	};
	if (run->options.diffable) // without its address, a name could be taken for an instruction
		out_text(out, STYLE_DIM, run->listing.syntax->comment_sign);
	method_print_heading(out, run->program, method, run->options.diffable);
	uint64_t other_tiers = id_map_find(&run->queued, method->id)->number;
	if (other_tiers && !run->tier && !run->all_tiers && !run->options.diffable) {
		char *tiers = format_tiers(run, other_tiers);
		out_line(out, STYLE_DIM, "  also compiled at %s: see --tier all", tiers);
		free(tiers);
	}
	listing_print(out, run->program, &run->listing, &view);
}

static struct error *show_method(struct disasm *run, struct program_method *method)
{
	struct error *err = listing_build(&run->listing, run->program, method, &run->options);
	if (err) {
		const char *name = program_method_name(run->program, method);
		return error_wrap(err, "cannot read the code of %s", name ? name : "a method");
	}
	struct json *json = run->call->json;
	if (json) {
		json_begin_object(json, NULL);
		method_put_keys(json, run->program, method);
		listing_put_keys(json, &run->listing);
		json_end(json);
	} else {
		print_method(run, method);
	}
	run->shown++;
	return NULL;
}

// The methods of the queue that are equally many calls away from the selected ones.
struct level {
	struct disasm *run;
	size_t first;
	struct error *failure;
};

static bool show_queued(void *arg, size_t index)
{
	struct level *level = arg;
	struct disasm *run = level->run;
	diagnostics_progress(run->call->diagnostics, "methods", level->first + index,
			     run->queue.len);
	struct error *err = show_method(run, run->queue.items[level->first + index]);
	bool is_shown = !err;
	diagnostics_keep_first(run->call->diagnostics, &level->failure, err);
	return is_shown;
}

static void show_and_enqueue_callees(struct level *level, size_t count)
{
	struct disasm *run = level->run;
	for (size_t i = 0; i < count && !run->call->out->failure; i++)
		if (show_queued(level, i))
			vec_each (row, &run->listing.rows)
				if (row->callee)
					enqueue(run, row->callee, 0);
}

static struct error *show_queue(struct disasm *run)
{
	struct level level = {.run = run};
	size_t shown_before = run->shown;
	for (long depth = 0; depth < run->callee_depth; depth++) {
		size_t count = run->queue.len - level.first;
		show_and_enqueue_callees(&level, count);
		level.first += count;
	}
	spread_printing(run->call, run->program, run->queue.len - level.first, show_queued, &level);
	if (run->shown == shown_before)
		return level.failure;
	diagnostics_partial_error(run->call->diagnostics, level.failure);
	return NULL;
}

static struct error *disassemble(struct invocation *call, struct program *program, void *arg)
{
	struct disasm *run = arg;
	run->program = program;
	// An address in native code can be listed where there is no JIT.
	struct error *no_runtime = program_require_runtime(program);
	struct method_list selected = {0};
	struct error *err = selector_apply(run->selector, program, &selected);
	if (no_runtime && !selected.len) {
		error_destroy(err);
		err = no_runtime;
	} else {
		error_destroy(no_runtime);
	}
	enqueue_selected(run, &selected);
	if (!err && run->queue.len && !run->options.diffable)
		visit_print_process(call, program);
	if (!err)
		err = show_queue(run);
	vec_deinit(&selected);
	vec_deinit(&run->queue);
	id_map_deinit(&run->queued);
	source_lines_deinit(&run->source);
	return err;
}

static struct error *parse_tier(struct invocation *call, struct disasm *run)
{
	const char *text = option_text(call, &opt_tier);
	list_tier_names(run);
	run->all_tiers = text && strcmp(text, "all") == 0;
	run->tier = runtime_tier_named(NULL, text);
	if (!text || run->all_tiers || run->tier)
		return NULL;
	char *tiers = format_tiers(run, ~tier_bit(run, NULL));
	struct error *err = usage_error(call, "--tier takes %s or all, not '%s'", tiers, text);
	free(tiers);
	return err;
}

static struct error *explain_missing_tier(const struct disasm *run)
{
	char *tiers = format_tiers(run, run->tiers_passed_over);
	struct error *err =
		error_new(ERR_NO_MATCH, "no method that matches has code at %s", run->tier->name);
	error_hint(err, "There is code at %s; --tier all shows it.", tiers);
	free(tiers);
	return err;
}

static struct error *run_disasm(struct invocation *call)
{
	alloc_prefer_huge_pages();
	struct session_words what = words_after_target(call);
	if (!what.len)
		return usage_error(call, "disasm needs a target, and a name or an address; "
					 "'*' selects every method");
	struct disasm run = {
		.call = call,
		.options.syntax = option_text(call, &opt_syntax),
		.options.explained = option_given(call, &opt_explain),
		.options.with_variables = option_given(call, &opt_vars),
		.options.diffable = option_given(call, &opt_diffable),
		.options.with_positions = option_given(call, &opt_il),
		.options.with_inlinees = !option_given(call, &opt_diffable) || call->json,
		.options.with_lines = option_given(call, &opt_source) || call->json,
	};
	if (option_given(call, &opt_lisp_names) &&
	    (!run.options.syntax || strcmp(run.options.syntax, "ccl") != 0))
		return usage_error(call, "--lisp-names goes with --syntax ccl");
	if (option_given(call, &opt_lisp_names))
		run.options.syntax = "ccl-lisp";
	TRY(parse_tier(call, &run));
	TRY(option_integer(call, &opt_callees, 0, CALLEE_DEPTH_MAX, &run.callee_depth));
	struct selector_options options = {
		.precompiled = run.tier && run.tier->is_precompiled ? PRECOMPILED_ALWAYS
								    : PRECOMPILED_IF_NO_OTHER,
		.replaced_versions = run.all_tiers,
		.native_functions = true,
		.exact = option_given(call, &opt_exact),
	};
	run.selector = selector_create(what.items, what.len, options);
	call->session.records_variables = run.options.with_variables;
	call->session.callee_depth = run.callee_depth;
	struct error *err = visit_programs(call, "methods", disassemble, &run);
	if (!err)
		err = selector_check(run.selector);
	if (!err && !run.shown && run.tier)
		err = explain_missing_tier(&run);
	selector_destroy(run.selector);
	listing_deinit(&run.listing);
	il_text_deinit(&run.il);
	return err;
}

const struct command disasm_command = {
	.name = "disasm",
	.summary = "show the machine code of methods",
	.arguments = "TARGET WHAT...",
	.description =
		"Shows the machine code that runs now. WHAT is a glob over Namespace.Type.Method,\n"
		"an address in a method, or the address of a stub or thunk that leads to one.\n"
		"Given an assembly, a runtime compiles the methods, optimised, and calls none.",
	.examples = "jitglass disasm 4711 Add\n"
		    "jitglass disasm 4711 0x7f3c5a2b3024\n"
		    "jitglass disasm core.4711 'Cart.Tax(long)' --tier all --source\n"
		    "jitglass disasm Add -- dotnet App.dll\n"
		    "jitglass disasm Shop.dll Cart.Total --il",
	.options = OPTION_LIST(&opt_tier, &opt_syntax, &opt_lisp_names, &opt_explain, &opt_il,
			       &opt_source, &opt_vars, &opt_diffable, &opt_callees, &opt_exact),
	.launches = true,
	.compiles = true,
	.run = run_disasm,
};
