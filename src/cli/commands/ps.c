#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "cli/visit.h"

enum { RUNTIME_COLUMN = 9, SHOWS_COLUMN = 33, COMMAND_COLUMN = 56, COMMAND_SHOWN_MAX = 100 };
enum need { NEED_NOTHING = 0, NEED_CODE = 1, NEED_IL = 2, NEED_PINS = 4, NEED_ARTIFACTS = 8 };

static const struct {
	const char *command;
	enum need need;
	const char *shown_as; // in the text, which names kinds of answer
} abilities[] = {
	{"methods", NEED_CODE, "code"},	   {"disasm", NEED_CODE, NULL},
	{"addr", NEED_NOTHING, NULL},	   {"il", NEED_IL, "IL"},
	{"stack", NEED_NOTHING, "stacks"}, {"pins", NEED_PINS, "pins"},
	{"verify", NEED_IL, NULL},	   {"lint", NEED_ARTIFACTS, "lint"},
	{"snapshot", NEED_CODE, NULL},	   {"profile", NEED_NOTHING, NULL},
	{"diff", NEED_CODE, NULL},	   {"report", NEED_CODE, NULL},
	{"export", NEED_CODE, NULL},	   {"debug", NEED_NOTHING, NULL},
};

struct batch {
	struct invocation *call;
	size_t shown, denied;
};

static bool can_run(const struct program_info *info, enum need need)
{
	unsigned met = 0;
	vec_each (runtime, &info->runtimes) {
		const struct runtime_ops *ops = (*runtime)->ops;
		met |= NEED_CODE | (ops->il ? NEED_IL : 0) | (ops->pins ? NEED_PINS : 0) |
		       (ops->artifacts ? NEED_ARTIFACTS : 0);
	}
	return (met & need) == need;
}

static void put_process(struct json *json, const struct program_info *info, const char *note)
{
	json_begin_object(json, NULL);
	json_put_int(json, "pid", info->pid);
	json_put_string(json, "command", info->command);
	json_begin_array(json, "runtimes");
	vec_each (runtime, &info->runtimes) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", (*runtime)->ops->name);
		json_put_string(json, "version", *(*runtime)->version ? (*runtime)->version : NULL);
		json_end(json);
	}
	json_end(json);
	json_begin_array(json, "supports");
	for (size_t i = 0; i < ARRAY_LEN(abilities); i++)
		if (can_run(info, abilities[i].need))
			json_put_string(json, NULL, abilities[i].command);
	json_end(json);
	json_put_string(json, "note", note);
	json_end(json);
}

static void print_header(struct out *out)
{
	out_right(out, RUNTIME_COLUMN - 2, STYLE_HEADING, "PID");
	out_pad_to(out, RUNTIME_COLUMN);
	out_text(out, STYLE_HEADING, "RUNTIME");
	out_pad_to(out, SHOWS_COLUMN);
	out_text(out, STYLE_HEADING, "SHOWS");
	out_pad_to(out, COMMAND_COLUMN);
	out_line(out, STYLE_HEADING, "COMMAND");
}

static void print_process(struct out *out, const struct program_info *info, const char *note)
{
	out_printf(out, STYLE_PLAIN, "%*d", RUNTIME_COLUMN - 2, info->pid);
	out_pad_to(out, RUNTIME_COLUMN);
	vec_each (runtime, &info->runtimes)
		out_printf(out, STYLE_NAME, "%s%s%s%s", runtime == info->runtimes.items ? "" : ", ",
			   (*runtime)->ops->title, *(*runtime)->version ? " " : "",
			   (*runtime)->version);
	out_text(out, STYLE_DIM, info->runtimes.len ? "" : "-");
	out_pad_to(out, SHOWS_COLUMN);
	for (size_t i = 0; i < ARRAY_LEN(abilities); i++)
		if (abilities[i].shown_as && can_run(info, abilities[i].need))
			out_printf(out, STYLE_PLAIN, "%s ", abilities[i].shown_as);
	out_pad_to(out, COMMAND_COLUMN);
	out_line(out, STYLE_PLAIN, "%.*s%s", COMMAND_SHOWN_MAX, info->command,
		 strlen(info->command) > COMMAND_SHOWN_MAX ? "..." : "");
	if (note) {
		out_pad_to(out, RUNTIME_COLUMN);
		out_line(out, STYLE_DIM, "%s", note);
	}
}

// A process with no JIT is shown only if it was asked for, or could be made to publish its code.
static void show(struct batch *batch, struct program *program, bool was_named)
{
	const struct program_info *info = program_info(program);
	struct error *unread = info->runtimes.len ? NULL : program_require_runtime(program);
	const char *advice = info->advice;
	bool has_none = unread && (unread->code == ERR_NO_JIT || unread->code == ERR_NO_PROCESS);
	const char *note = !unread ? NULL : !has_none ? unread->message : advice;
	if (!has_none || advice || was_named) {
		if (!batch->shown++ && !batch->call->json)
			print_header(batch->call->out);
		if (batch->call->json)
			put_process(batch->call->json, info, note);
		else
			print_process(batch->call->out, info, note);
	}
	error_destroy(unread);
}

static struct error *show_named(struct batch *batch, const char *word)
{
	struct program *program = NULL;
	TRY(session_open(&batch->call->session, word, (struct session_words){0}, &program));
	show(batch, program, true);
	program_destroy(program);
	return NULL;
}

static void show_if_jit(struct batch *batch, pid_t pid)
{
	// Warnings about single processes are dropped, since they would swamp the list.
	struct diagnostics unwanted = {0};
	struct session_options options = {.diagnostics = &unwanted, .debug_library = "none"};
	struct program *program = NULL;
	struct error *err = session_open_process(&options, pid, &program);
	if (!err)
		show(batch, program, false);
	program_destroy(program);
	batch->denied += err && err->code == ERR_DENIED;
	error_destroy(err);
	diagnostics_deinit(&unwanted);
}

static struct error *show_all(struct batch *batch)
{
	DIR *proc = opendir("/proc");
	if (!proc)
		return error_errno(errno, "cannot list the processes in /proc");
	size_t seen = 0;
	for (struct dirent *entry; (entry = readdir(proc));) {
		long pid = strtol(entry->d_name, NULL, 10);
		if (pid > 0 && pid <= INT_MAX && pid != getpid())
			show_if_jit(batch, (pid_t)pid);
		diagnostics_progress(batch->call->diagnostics, "processes", seen++, 0);
	}
	closedir(proc);
	if (batch->denied)
		diagnostics_warn(batch->call->diagnostics,
				 "%zu process%s could not be read for lack of permission; "
				 "`jitglass ps PID` says what one needs",
				 batch->denied, batch->denied == 1 ? "" : "es");
	if (!batch->shown && !batch->call->json)
		out_line(batch->call->out, STYLE_PLAIN,
			 "No process that can be read holds JIT code.");
	return NULL;
}

static struct error *run_ps(struct invocation *call)
{
	struct batch batch = {.call = call};
	if (call->json)
		json_begin_array(call->json, "processes");
	if (!call->words.len)
		return show_all(&batch);
	struct error *first = NULL;
	vec_each (word, &call->words)
		diagnostics_keep_first(call->diagnostics, &first, show_named(&batch, *word));
	return first;
}

const struct command ps_command = {
	.name = "ps",
	.summary = "list the processes that hold JIT code",
	.arguments = "[PID...]",
	.description =
		"Lists the processes that hold JIT code, with their runtimes and what can be\n"
		"shown for each. It never pauses one.",
	.examples = "jitglass ps\n"
		    "jitglass ps 4711 --json",
	.run = run_ps,
};
