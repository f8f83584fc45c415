#include "cli/visit.h"
#include "output/results.h"
#include "program/program.h"
#include "select/il_select.h"
#include "select/select.h"
#include "verify/assembly.h"
#include "verify/verify.h"

static const struct option_spec opt_stack = {
	"stack", NULL, "show the types on the evaluation stack at each instruction", 0};

// Each word is sought among the compiled methods, and among those that have only IL.
struct il_word {
	struct selector *compiled;
	struct il_selector *declared;
	bool matched;
};

struct il_run {
	struct invocation *call;
	VEC(struct il_word) words;
	struct checker *checker; // NULL without --stack
	struct il_text text;
	struct cil_code code;
	size_t shown;
	struct error *failure; // the first method whose IL could not be read

	// For the program at hand.
	pid_t pid;
	struct bytemap seen; // names: the versions of a method have the same IL
};

// `code` may be NULL without --stack.
static void show(struct il_run *run, const char *name, const char *module,
		 const struct cil_code *code)
{
	struct il_view view = {name, module, &run->text, NULL};
	if (code)
		il_text_of_code(code, &run->text);
	if (run->checker)
		view.checked = checker_run(run->checker, code,
					   &(struct check_options){.with_stacks = true});
	struct json *json = run->call->json;
	if (json) {
		json_begin_object(json, NULL);
		json_put_int_if(json, "pid", run->pid, run->pid);
		il_put_keys(json, &view);
		json_end(json);
	} else {
		if (run->shown)
			out_newline(run->call->out);
		il_print(run->call->out, &view);
	}
	run->shown++;
}

static void fail(struct il_run *run, struct error *err, const char *name)
{
	error_wrap(err, "cannot show the IL of %s", name ? name : "a method");
	diagnostics_keep_first(run->call->diagnostics, &run->failure, err);
}

static void show_found(void *arg, struct il_found *found)
{
	struct il_run *run = arg;
	const char *name = il_found_name(found);
	if (bytemap_find(&run->seen, name, strlen(name)))
		return;
	if (found->code)
		show(run, name, found->module_name, found->code);
	else
		fail(run, error_copy(found->why), name);
}

static void show_compiled(struct il_run *run, struct program *program,
			  struct program_method *method)
{
	const char *name = program_method_name(program, method);
	// Two DynamicMethods may have one name.
	bool is_new = true;
	if (name)
		bytemap_insert(&run->seen, name, strlen(name), &is_new);
	if (!is_new && !method->code.dynamic)
		return;
	struct error *err = run->checker ? program_method_cil(program, method, &run->code)
					 : program_method_il(program, method, &run->text);
	if (err)
		fail(run, err, name);
	else
		show(run, name, program_method_module(program, method),
		     run->checker ? &run->code : NULL);
}

static struct error *show_word(struct il_run *run, struct program *program, struct il_word *word)
{
	struct method_list methods = {0};
	struct error *err = selector_apply(word->compiled, program, &methods);
	for (size_t i = 0; !err && i < methods.len; i++)
		show_compiled(run, program, methods.items[i]);
	// Not every program has IL beyond that of its compiled methods: a snapshot has none.
	if (!err && !(methods.len && selector_address_of(word->compiled, methods.items[0])))
		error_destroy(il_select_fileless(word->declared, program));
	struct error *unsought =
		err || methods.len ? NULL : il_select_in_files(word->declared, program);
	if (unsought && unsought->code == ERR_UNAVAILABLE)
		diagnostics_partial(run->call->diagnostics,
				    "IL that was never compiled is not in the snapshot");
	error_destroy(unsought);
	word->matched |= methods.len || il_selector_all_matched(word->declared);
	vec_deinit(&methods);
	return err;
}

static struct error *show_program(struct invocation *call, struct program *program, void *arg)
{
	struct il_run *run = arg;
	TRY(program_require_runtime(program));
	visit_print_process(call, program);
	run->pid = program_info(program)->pid;
	struct error *err = NULL;
	for (size_t i = 0; !err && i < run->words.len; i++)
		err = show_word(run, program, &run->words.items[i]);
	bytemap_deinit(&run->seen);
	return err;
}

static struct error *show_programs(struct il_run *run, struct session_words what, bool exact)
{
	struct selector_options options = {.precompiled = PRECOMPILED_IF_NO_OTHER, .exact = exact};
	for (size_t i = 0; i < what.len; i++)
		vec_push(&run->words, (struct il_word){selector_create(what.items + i, 1, options),
						       il_selector_create(what.items + i, 1, exact,
									  show_found, run),
						       false});
	struct error *err = visit_programs(run->call, "methods", show_program, run);
	vec_each (word, &run->words) {
		if (!err && !word->matched)
			err = selector_check(word->compiled);
		selector_destroy(word->compiled);
		il_selector_destroy(word->declared);
	}
	vec_deinit(&run->words);
	return err;
}

static struct error *show_assembly(struct il_run *run, struct session_words what, bool exact)
{
	struct reference_list references = {0};
	struct cil_module *module = NULL;
	struct error *err = option_references(run->call, &references);
	if (!err)
		err = assembly_open(run->call->words.items[0], &references, &module);
	vec_deinit(&references);
	if (err)
		return err;
	struct il_selector *selector =
		il_selector_create(what.items, what.len, exact, show_found, run);
	if (run->call->json)
		json_begin_array(run->call->json, "methods");
	il_select_in_module(selector, module);
	err = il_selector_check(selector);
	il_selector_destroy(selector);
	cil_context_destroy(module->context);
	return err;
}

static struct error *run_il(struct invocation *call)
{
	struct session_words what = words_after_target(call);
	if (!what.len)
		return usage_error(
			call,
			"il needs a target, and a name or an address; '*' selects every method");
	enum target_type kind = TARGET_IS_PROCESS;
	if (!call->launch)
		TRY(session_identify(call->words.items[0], &kind));
	struct il_run run = {.call = call,
			     .checker = option_given(call, &opt_stack) ? checker_create() : NULL};
	bool exact = option_given(call, &opt_exact);
	struct error *err = kind == TARGET_IS_ASSEMBLY ? show_assembly(&run, what, exact)
						       : show_programs(&run, what, exact);
	if (err || run.shown)
		diagnostics_partial_error(call->diagnostics, run.failure);
	else
		err = run.failure;
	checker_destroy(run.checker);
	il_text_deinit(&run.text);
	cil_code_deinit(&run.code);
	return err;
}

const struct command il_command = {
	.name = "il",
	.summary = "show the IL of methods, DynamicMethods too",
	.arguments = "TARGET WHAT...",
	.description =
		"Shows the IL that methods are compiled from, with its tokens resolved. In a\n"
		"process it also finds a method that was never called, or failed to compile.\n"
		"An assembly is only read: no runtime is needed, and none of its code runs.",
	.examples = "jitglass il 4711 Add\n"
		    "jitglass il Shop.dll 'Cart.Tax(long)' --stack\n"
		    "jitglass il 'lambda_method*' -- dotnet App.dll",
	.options = OPTION_LIST(&opt_stack, &opt_exact, &opt_reference),
	.launches = true,
	.run = run_il,
};
