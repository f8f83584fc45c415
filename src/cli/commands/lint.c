#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/file_uses.h"
#include "cli/visit.h"
#include "lint/lint.h"
#include "output/results.h"

static const struct option_spec opt_strict = {"strict", NULL, "exit with 1 for a warning too", 0};
static const struct option_spec opt_ignore = {"ignore", "RULE",
					      "leave out a rule's findings; may be repeated", 0};
static const struct option_spec opt_sarif = {"sarif", NULL, "write SARIF 2.1.0, for code scanning",
					     0};
static const struct option_spec opt_rules = {"rules", NULL, "list the rules", 0};

static struct error *lint_launched(struct invocation *call, struct program *program, void *arg)
{
	TRY(lint_program(arg, program));
	visit_put_process(call, program);
	return NULL;
}

// An object that names another CPU is opened here all the same: a rule is about that.
static struct error *open_if_record(struct invocation *call, const char *word, struct program **ret)
{
	enum target_type kind;
	TRY(session_identify(word, &kind));
	return kind == TARGET_IS_OTHER_FILE ? session_open_record(&call->session, word, ret) : NULL;
}

// In a folder, files of other kinds are passed over.
static struct error *lint_one(struct invocation *call, const char *word, bool is_in_folder,
			      struct lint *lint)
{
	struct program *program = NULL;
	TRY(open_if_record(call, word, &program));
	struct error *err =
		program ? NULL
			: session_open(&call->session, word, (struct session_words){0}, &program);
	if (err && err->code == ERR_UNSUPPORTED && is_in_folder) {
		file_allow_replacing(word); // it may be the last run's report
		error_destroy(err);
		return NULL;
	}
	TRY(err);
	err = lint_program(lint, program);
	return session_close(program, err);
}

static struct error *lint_folder(struct invocation *call, const char *folder, struct lint *lint)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort);
	if (count < 0)
		return error_errno(errno, "cannot list %s", folder);
	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", folder, entries[i]->d_name);
		struct stat status;
		if (entries[i]->d_name[0] != '.' &&
		    (stat(path, &status) < 0 || S_ISREG(status.st_mode)))
			diagnostics_partial_error(call->diagnostics,
						  lint_one(call, path, true, lint));
		free(path);
		free(entries[i]);
	}
	free((void *)entries);
	return NULL;
}

// Goes on after a target that fails, and returns the first failure.
static struct error *lint_targets(struct invocation *call, struct lint *lint)
{
	if (call->launch && call->words.len)
		return usage_error(call, "lint takes targets or `-- PROGRAM`, not both");
	if (call->launch || !call->words.len)
		return visit_programs(call, "processes", lint_launched, lint);
	struct error *first = NULL;
	vec_each (word, &call->words) {
		enum target_type kind;
		struct error *err = session_identify(*word, &kind);
		if (!err)
			err = kind == TARGET_IS_FOLDER ? lint_folder(call, *word, lint)
						       : lint_one(call, *word, false, lint);
		diagnostics_keep_first(call->diagnostics, &first, err);
	}
	return first;
}

static struct error *read_ignored(const struct invocation *call, struct findings *findings)
{
	const char *name;
	for (size_t cursor = 0; (name = option_next(call, &opt_ignore, &cursor));) {
		enum lint_rule rule = lint_rule_named(name);
		if (rule == LINT_RULE_COUNT)
			return error_hint(error_new(ERR_USAGE, "lint has no rule '%s'", name),
					  "`jitglass lint --rules` lists them.");
		findings->is_ignored[rule] = true;
	}
	return NULL;
}

static struct error *show(struct invocation *call, const struct lint *lint)
{
	if (!lint->object_count && !lint->record_count && !lint->findings.len)
		return error_hint(
			error_new(ERR_NO_JIT, "there is nothing to examine: no ELF object, and "
					      "no record of a jitdump or a perf map"),
			"Look once the JIT has compiled something, or start it after `--`.");
	if (option_given(call, &opt_sarif))
		lint_write_sarif(call->out, lint, !call->diagnostics->partial);
	else if (call->json)
		lint_put_keys(call->json, lint);
	else
		lint_print(call->out, lint);
	if (option_given(call, &opt_strict) ? lint->findings.len
					    : findings_count_errors(&lint->findings))
		call->status = EXIT_ANSWER_NO;
	return NULL;
}

static struct error *run_lint(struct invocation *call)
{
	if (call->json && option_given(call, &opt_sarif))
		return usage_error(call, "give --json or --sarif, not both");
	if (option_given(call, &opt_rules)) {
		lint_list_rules(call->out, call->json);
		return NULL;
	}
	struct lint lint = {0};
	TRY(read_ignored(call, &lint.findings));
	struct error *err = lint_targets(call, &lint);
	lint_finish(&lint);
	call->diagnostics->partial |= err && lint.program_count;
	if (!err)
		err = show(call, &lint);
	else if (lint.program_count)
		error_destroy(show(call, &lint));

	lint_deinit(&lint);
	return err;
}

const struct command lint_command = {
	.name = "lint",
	.summary = "tell what gdb, lldb and perf will fail to show of a JIT's code",
	.arguments = "TARGET...",
	.description =
		"Checks what a JIT publishes through the GDB JIT interface, a jitdump or a perf\n"
		"map. For each fault it says what is lost, in which tool, why, and the mend.\n"
		"A TARGET is a process, a core, an object file, a jitdump, a perf map, or a\n"
		"folder of those. With `-- PROGRAM` it sees each object as it is registered.\n"
		"Exits with 1 for an error, and with 2 if there is nothing to examine.",
	.examples = "jitglass lint 4711\n"
		    "jitglass lint -- lli -jit-kind=mcjit program.ll\n"
		    "jitglass lint --strict --ignore jitdump-no-lines jit-4711.dump",
	.options = OPTION_LIST(&opt_strict, &opt_ignore, &opt_sarif, &opt_rules),
	.launches = true,
	.watches_mappings = true,
	.run = run_lint,
};
