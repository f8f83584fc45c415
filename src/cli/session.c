#include "cli/session.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_uses.h"
#include "base/text.h"
#include "cli/launching.h"
#include "snapshot/snapshot.h"

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static enum target_type kind_of_content(const uint8_t *start, size_t len)
{
	static const struct {
		const char *magic;
		enum target_type kind;
	} kinds[] = {
		{"SQLite format 3", TARGET_IS_SNAPSHOT},
		{"MZ", TARGET_IS_ASSEMBLY},
	};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (len >= strlen(kinds[i].magic) &&
		    memcmp(start, kinds[i].magic, strlen(kinds[i].magic)) == 0)
			return kinds[i].kind;
	return target_is_dump((struct bytes){start, len}) ? TARGET_IS_CORE : TARGET_IS_OTHER_FILE;
}

// A word that can only be meant as a path is not taken for a misplaced name or program.
static struct error *explain_absent(const char *word)
{
	struct stat status;
	if (lstat(word, &status) == 0)
		return error_new(ERR_NOT_FOUND,
				 "cannot open %s: it is a link to a file that does not exist",
				 word);
	// The kernel, gcore and systemd all begin a core's name so.
	if (strchr(word, '/') || text_starts_with(word, "core"))
		return error_errno(ENOENT, "cannot open %s", word);
	return error_hint(error_errno(ENOENT, "'%s' is neither a process id nor a file", word),
			  "The target comes first, and `jitglass ps` lists processes. "
			  "To start a program, put it after `--`.");
}

struct error *session_identify(const char *word, enum target_type *ret)
{
	struct stat status;
	if (is_number(word)) {
		*ret = TARGET_IS_PROCESS;
		return NULL;
	}
	if (stat(word, &status) < 0 && errno == ENOENT)
		return explain_absent(word);
	int fd = -1;
	struct error *err = file_open_regular(word, &fd);
	if (err && stat(word, &status) == 0 && S_ISDIR(status.st_mode)) {
		error_destroy(err);
		*ret = TARGET_IS_FOLDER;
		return NULL;
	}
	if (err)
		return err;
	uint8_t start[32];
	ssize_t len = read(fd, start, sizeof(start));
	err = len < 0	 ? error_errno(errno, "cannot read %s", word)
	      : len == 0 ? error_new(ERR_TRUNCATED, "%s is empty", word)
			 : NULL;
	close(fd);
	if (!err)
		*ret = kind_of_content(start, (size_t)len);
	return err;
}

struct session_words session_rest(const struct invocation *call)
{
	if (call->launch || !call->words.len)
		return (struct session_words){call->words.items, call->words.len};
	return (struct session_words){call->words.items + 1, call->words.len - 1};
}

struct error *session_open_process(struct invocation *call, pid_t pid, struct program **ret)
{
	struct target_options options = {option_text(call, "sysroot"), call->diagnostics};
	struct target *target = NULL;
	TRY(target_open_process(pid, &options, &target));
	struct error *err = target_check_cpu(target);
	if (err) {
		target_destroy(target);
		return err;
	}
	*ret = program_open_target(target, option_text(call, "dac"), call->diagnostics);
	return NULL;
}

static struct error *open_numbered(struct invocation *call, const char *word, struct program **ret)
{
	long pid = strtol(word, NULL, 10);
	if (pid < 1 || pid > INT_MAX)
		return error_hint(error_new(ERR_NO_PROCESS, "there is no process %s", word),
				  "`jitglass ps` lists the processes that hold JIT code.");
	return session_open_process(call, (pid_t)pid, ret);
}

static struct error *open_core(struct invocation *call, const char *path, struct program **ret)
{
	struct target_options options = {option_text(call, "sysroot"), call->diagnostics};
	struct target *target = NULL;
	TRY(target_open_dump(path, &options, &target));
	*ret = program_open_target(target, option_text(call, "dac"), call->diagnostics);
	return NULL;
}

static struct error *open_other_file(struct invocation *call, const char *path,
				     struct program **ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct error *err = module_check_cpu(file, path);
	file_unmap(&file);
	TRY(err);
	TRY(program_open_record(path, call->diagnostics, ret));
	if (*ret)
		return NULL;
	err = error_new(ERR_UNSUPPORTED,
			"%s is not a core, a snapshot, a jitdump, a JIT's ELF object "
			"or an assembly",
			path);
	if (access(path, X_OK) == 0 && call->command->launches)
		error_hint(err, "To start it: jitglass %s ... -- %s", call->command->name, path);
	return err;
}

struct error *session_open(struct invocation *call, const char *word, struct session_words wanted,
			   struct program **ret)
{
	enum target_type kind = TARGET_IS_OTHER_FILE;
	TRY(session_identify(word, &kind));
	if (kind != TARGET_IS_OTHER_FILE) // which a folder's reader may yet pass over
		TRY(file_check_uses());
	switch (kind) {
	case TARGET_IS_PROCESS:
		return open_numbered(call, word, ret);
	case TARGET_IS_CORE:
		return open_core(call, word, ret);
	case TARGET_IS_SNAPSHOT:
		return snapshot_open(word, call->diagnostics, ret);
	case TARGET_IS_ASSEMBLY:
		if (!call->command->compiles)
			return error_hint(error_new(ERR_UNSUPPORTED,
						    "%s needs a program that has run, and %s is an "
						    "assembly",
						    call->command->name, word),
					  "Give a process id or a core, or start it after `--`.");
		return launching_open_assembly(call, word, wanted, ret);
	case TARGET_IS_FOLDER:
		return error_new(ERR_UNSUPPORTED, "%s is a folder, which %s does not take", word,
				 call->command->name);
	default:
		return open_other_file(call, word, ret);
	}
}

struct error *session_close(struct program *program, struct error *err)
{
	struct error *lost = program ? program_check_reads(program) : NULL;
	if (lost) {
		diagnostics_partial(program_info(program)->diagnostics,
				    "what could no longer be read of %s is missing",
				    program_info(program)->title);
		error_destroy(err);
	}
	program_destroy(program);
	return lost ? lost : err;
}

struct error *session_visit(struct invocation *call, const char *list_key, session_visit_fn *visit,
			    void *arg)
{
	if (call->launch)
		return launching_visit(call, list_key, visit, arg);
	if (!call->words.len)
		return usage_error(call, "%s needs a target: a process id, a file, or `-- PROGRAM`",
				   call->command->name);
	struct program *program = NULL;
	TRY(session_open(call, call->words.items[0], session_rest(call), &program));
	if (call->json && list_key)
		json_begin_array(call->json, list_key);
	struct error *err = file_check_uses();
	if (!err)
		err = visit(call, program, arg);
	if (call->json)
		json_end_to(call->json, 1);
	return session_close(program, err);
}

void session_add_source_folders(const struct invocation *call, struct program *program)
{
	const char *folder;
	for (size_t cursor = 0; (folder = option_next(call, "source-dir", &cursor));)
		program_add_source_folder(program, folder);
}

void session_print_process(struct invocation *call, struct program *program)
{
	const struct program_info *info = program_info(program);
	if (call->launch && !call->json)
		out_line(call->out, STYLE_DIM, "Process %d: %s", info->pid, info->command);
}

void session_put_process(struct invocation *call, struct program *program)
{
	if (!call->json)
		return;
	json_begin_object(call->json, NULL);
	json_put_int(call->json, "pid", program_info(program)->pid);
	json_put_string(call->json, "command", program_info(program)->command);
	json_end(call->json);
}
