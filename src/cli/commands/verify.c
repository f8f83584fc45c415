#include <sched.h>

#include "base/text.h"
#include "cli/visit.h"
#include "output/verdicts.h"

static const struct option_spec opt_strict = {"strict", NULL, "fail for unverifiable IL too", 0};
static const struct option_spec opt_all = {
	"all", NULL, "show every unverifiable finding, however many there are", 0};
static const struct option_spec opt_yield = {
	"yield", "WHAT", "report pointers that are alive at calls of this method; may be repeated",
	0};
static const struct option_spec opt_ignore = {"ignore", "RULE",
					      "let this rule's findings pass; may be repeated", 0};
static const struct option_spec opt_baseline = {"baseline", "FILE",
						"let the findings in this earlier JSON pass", 0};
static const struct option_spec opt_allow_unchecked = {
	"allow-unchecked", NULL, "do not fail for bodies whose references are missing", 0};
static const struct option_spec opt_sarif = {"sarif", NULL, "write a SARIF 2.1.0 log", 0};
static const struct option_spec opt_recursive = {
	"recursive", NULL, "take the assemblies in a folder's subfolders too", 0};
static const struct option_spec opt_jobs = {
	"jobs", "N", "how many files are checked at a time; by default, one for each core", 0};

enum { JOBS_MAX = 256 };

static long count_cores(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? MIN(CPU_COUNT(&cores), JOBS_MAX)
								: 1;
}

static struct error *read_batch_options(struct invocation *call, struct batch_options *options)
{
	const char *word;
	for (size_t cursor = 0; (word = option_next(call, &opt_method, &cursor));)
		vec_push(&options->methods, word);
	for (size_t cursor = 0; (word = option_next(call, &opt_yield, &cursor));)
		vec_push(&options->yields, word);
	// Before `--` there is no target, so words there can only name methods.
	for (size_t i = 0; call->launch && i < call->words.len; i++)
		vec_push(&options->methods, call->words.items[i]);
	long jobs = count_cores();
	TRY(option_integer(call, &opt_jobs, 1, JOBS_MAX, &jobs));
	options->jobs = (unsigned)jobs;
	options->diagnostics = call->diagnostics;
	options->exact = option_given(call, &opt_exact);
	options->all_routine = call->json || options->methods.len ||
			       option_given(call, &opt_sarif) || option_given(call, &opt_strict) ||
			       option_given(call, &opt_all);
	return option_references(call, &options->references);
}

static struct error *read_policy(struct invocation *call, struct policy *policy)
{
	policy->strict = option_given(call, &opt_strict);
	const char *word;
	for (size_t cursor = 0; (word = option_next(call, &opt_ignore, &cursor));) {
		enum rule rule;
		if (!verify_rule_named(word, &rule))
			return error_hint(
				error_new(ERR_USAGE, "--ignore: there is no rule '%s'", word),
				"A finding ends in its rule's name, and docs/verify.md lists them "
				"all.");
		policy->ignored[rule] = true;
	}
	for (size_t cursor = 0; (word = option_next(call, &opt_baseline, &cursor));)
		TRY(policy_read_baseline(policy, word));
	return NULL;
}

static struct error *check_launched(struct invocation *call, struct program *program, void *batch)
{
	TRY(batch_check_program(batch, program));
	visit_put_process(call, program);
	return NULL;
}

static struct error *check_refused(struct invocation *call, struct program *program, void *batch)
{
	(void)call;
	return batch_check_early(batch, program);
}

static struct error *add_target(struct invocation *call, struct batch *batch, const char *word)
{
	enum target_type kind = TARGET_IS_OTHER_FILE;
	TRY(session_identify(word, &kind));
	if (kind == TARGET_IS_FOLDER)
		return batch_add_folder(batch, word, option_given(call, &opt_recursive));
	if (kind == TARGET_IS_ASSEMBLY || kind == TARGET_IS_OTHER_FILE) {
		batch_add_file(batch, word);
		return NULL;
	}
	struct program *program = NULL;
	TRY(session_open(&call->session, word, (struct session_words){0}, &program));
	struct error *err = batch_check_program(batch, program);
	return session_close(program, err);
}

static struct error *check_targets(struct invocation *call, struct batch *batch)
{
	if (call->launch)
		return visit_launch(call, "processes", check_launched, check_refused, batch);
	struct error *first = NULL;
	vec_each (word, &call->words)
		diagnostics_keep_first(call->diagnostics, &first, add_target(call, batch, *word));
	struct error *clash = file_check_uses();
	if (clash) {
		error_destroy(first);
		return clash;
	}
	batch_check_files(batch);
	vec_each (entry, &batch->parts) {
		struct batch_part *part = *entry;
		diagnostics_warn_error(call->diagnostics, part->lines_err);
		// A program's folder often holds native libraries, so those are only a warning.
		if (part->err && part->in_folder && part->err->code == ERR_UNSUPPORTED)
			diagnostics_warn_error(call->diagnostics, part->err);
		else
			diagnostics_keep_first(call->diagnostics, &first, part->err);
		part->err = part->lines_err = NULL;
	}
	return first;
}

static struct error *explain_nothing(const struct invocation *call, const struct batch *batch)
{
	if (batch->parts.len == 0 && !call->launch)
		return error_hint(error_new(ERR_NOT_FOUND, "there is no assembly in %s",
					    call->words.items[0]),
				  "--recursive looks in the folders below it too.");
	if (batch->parts.len && batch->parts.items[0]->is_file)
		return error_new(ERR_NOT_FOUND,
				 "there is no IL to check: no method in %s has a body",
				 call->words.items[0]);
	return error_hint(error_new(ERR_NOT_FOUND,
				    "there is no IL to check: the program has no DynamicMethod, "
				    "AssemblyBuilder or assembly loaded from bytes"),
			  "To check the assemblies that it loaded from files, give those files.");
}

static void show(struct invocation *call, const struct verdicts *verdicts, bool complete)
{
	if (call->json)
		verdicts_put_keys(call->json, verdicts);
	else if (option_given(call, &opt_sarif))
		verdicts_write_sarif(call->out, verdicts, complete);
	else if (verdicts->outcome.methods)
		verdicts_print(call->out, verdicts);
}

// `err` is what went wrong on the way. Invalid IL is a sure "no", whatever else was not checked.
static struct error *conclude(struct invocation *call, struct batch *batch, struct policy *policy,
			      struct error *err)
{
	struct verdicts verdicts = {batch, policy_apply(policy, batch), policy->strict};
	const struct outcome *sum = &verdicts.outcome;
	bool unchecked =
		sum->findings[VERDICT_UNCHECKED] && !option_given(call, &opt_allow_unchecked);
	bool complete = !err && !unchecked;
	show(call, &verdicts, complete && sum->methods);
	if (sum->methods == 0 && (err || batch->options.methods.len == 0))
		return err ? err : explain_nothing(call, batch);
	// A report that lacks a whole target must not take the place of an older one.
	if (err && !sum->fails && call->out->temporary_path)
		return err;
	diagnostics_partial_error(call->diagnostics, err);
	if (batch->options.yields.len && sum->yield_calls == 0)
		diagnostics_warn(call->diagnostics,
				 "no call matches --yield, so nothing was checked for hazards");
	call->status = sum->fails ? EXIT_ANSWER_NO : complete ? EXIT_DONE : EXIT_FAILED;
	return batch_check_words(batch);
}

static struct error *run_verify(struct invocation *call)
{
	if (!call->launch && call->words.len == 0)
		return usage_error(call, "verify needs a target: an assembly, a folder, a process "
					 "id, a core, or `-- PROGRAM`");
	if (call->json && option_given(call, &opt_sarif))
		return usage_error(call, "--sarif and --json cannot be given together");
	alloc_prefer_huge_pages();
	struct batch batch = {0};
	struct policy policy = {0};
	struct error *err = read_batch_options(call, &batch.options);
	if (!err)
		err = read_policy(call, &policy);
	if (!err)
		err = conclude(call, &batch, &policy, check_targets(call, &batch));
	policy_deinit(&policy);
	batch_deinit(&batch);
	return err;
}

const struct command verify_command = {
	.name = "verify",
	.summary = "say where IL is invalid or unverifiable, why, and how to mend it",
	.arguments = "TARGET... [--method WHAT]",
	.description =
		"Checks IL by ECMA-335. A folder means its assemblies. A process or core means\n"
		"all IL that has no file: DynamicMethods, AssemblyBuilders and assemblies loaded\n"
		"from bytes, a method that threw InvalidProgramException included.\n"
		"Exits with 1 for invalid IL or a hazard, and 2 if something was not checked.",
	.examples = "jitglass verify Script.dll\n"
		    "jitglass verify -- dotnet App.dll\n"
		    "jitglass verify 4711\n"
		    "jitglass verify Script.dll --yield Scheduler.Yield\n"
		    "jitglass verify bin/ -r lib/ --baseline known.json --sarif -o verify.sarif",
	.options = OPTION_LIST(&opt_method, &opt_exact, &opt_reference, &opt_strict, &opt_all,
			       &opt_yield, &opt_ignore, &opt_baseline, &opt_allow_unchecked,
			       &opt_sarif, &opt_recursive, &opt_jobs),
	.launches = true,
	.run = run_verify,
};
