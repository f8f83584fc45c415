#include "cli/visit.h"
#include "output/method.h"
#include "select/select.h"

static const struct option_spec opt_sort = {
	"sort", "name|size|address", "the order; by name unless given, and largest first by size",
	0};
static const struct option_spec opt_dynamic = {"dynamic", NULL,
					       "only methods that were built at run time", 0};
static const struct option_spec opt_all = {"all", NULL, "precompiled methods too", 0};

enum order { ORDER_NAME, ORDER_SIZE, ORDER_ADDRESS };

static int largest_first(const void *left, const void *right)
{
	const struct method *a = &(*(struct program_method *const *)left)->code;
	const struct method *b = &(*(struct program_method *const *)right)->code;
	return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->address, b->address);
}

static void keep_dynamic(struct method_list *methods)
{
	size_t kept = 0;
	vec_each (method, methods)
		if ((*method)->code.dynamic)
			methods->items[kept++] = *method;
	methods->len = kept;
}

static void show(struct invocation *call, struct program *program,
		 const struct method_list *methods)
{
	if (call->json) {
		for (size_t i = 0; i < methods->len && !call->out->failure; i++) {
			json_begin_object(call->json, NULL);
			method_put_keys(call->json, program, methods->items[i]);
			json_end(call->json);
		}
	} else if (methods->len || !words_after_target(call).len) {
		visit_print_process(call, program);
		method_print_table(call->out, program, methods);
	}
}

struct listing_run {
	struct selector *selector;
	size_t shown;
};

static struct error *list_methods(struct invocation *call, struct program *program, void *arg)
{
	struct listing_run *run = arg;
	TRY(program_require_runtime(program));
	struct method_list methods = {0};
	struct error *err = selector_apply(run->selector, program, &methods);
	if (option_given(call, &opt_all))
		program_warn_of_missing_precompiled(program);
	if (option_given(call, &opt_dynamic))
		keep_dynamic(&methods);
	int order = option_choice(call, &opt_sort, ORDER_NAME);
	if (order == ORDER_NAME)
		method_list_sort_by_name(program, &methods);
	else if (order == ORDER_SIZE)
		vec_sort(&methods, largest_first);
	else
		method_list_sort_by_address(&methods);
	if (!err)
		show(call, program, &methods);
	run->shown += methods.len;
	vec_deinit(&methods);
	return err;
}

static struct error *run_methods(struct invocation *call)
{
	alloc_prefer_huge_pages();
	struct session_words what = words_after_target(call);
	struct selector_options options = {
		.precompiled =
			option_given(call, &opt_all) ? PRECOMPILED_ALWAYS : PRECOMPILED_NEVER,
		.exact = option_given(call, &opt_exact),
	};
	struct listing_run run = {.selector = selector_create(what.items, what.len, options)};
	struct error *err = visit_programs(call, "methods", list_methods, &run);
	if (!err)
		err = selector_check(run.selector);
	if (!err && what.len && !run.shown)
		err = error_new(ERR_NO_MATCH, "none of the methods that match is dynamic");
	selector_destroy(run.selector);
	return err;
}

const struct command methods_command = {
	.name = "methods",
	.summary = "list what has been compiled, with address, size and tier",
	.arguments = "TARGET [WHAT...]",
	.description = "Lists the code that was compiled at run time: every tier and version.\n"
		       "WHAT is an address, or a glob over Namespace.Type.Method.",
	.examples = "jitglass methods 4711\n"
		    "jitglass methods 4711 'Shop.*' --sort size\n"
		    "jitglass methods --dynamic -- dotnet App.dll",
	.options = OPTION_LIST(&opt_sort, &opt_dynamic, &opt_all, &opt_exact),
	.launches = true,
	.compiles = true,
	.run = run_methods,
};
