// Tells the types of target apart, and opens each in its own way.
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_uses.h"
#include "base/text.h"
#include "session/session.h"
#include "snapshot/snapshot.h"
#include "target/dump.h"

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
	return target_is_dump((struct bytes){start, len}) ? TARGET_IS_DUMP : TARGET_IS_OTHER_FILE;
}

// For a word that names no file. Unless it looks like a path, the user has probably put a method
// or a program where the target belongs.
static struct error *explain_absent(const char *word)
{
	struct stat status;
	if (lstat(word, &status) == 0)
		return error_new(ERR_NOT_FOUND,
				 "cannot open %s: it is a link to a file that does not exist",
				 word);
	// The kernel, gcore and systemd all give cores names that begin with "core".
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
	uint8_t start[DUMP_START_SIZE];
	ssize_t len = read(fd, start, sizeof(start));
	err = len < 0	 ? error_errno(errno, "cannot read %s", word)
	      : len == 0 ? error_new(ERR_TRUNCATED, "%s is empty", word)
			 : NULL;
	close(fd);
	if (!err)
		*ret = kind_of_content(start, (size_t)len);
	return err;
}

struct error *session_open_numbered(const struct session_options *options, const char *word,
				    struct live_program **ret)
{
	long pid = strtol(word, NULL, 10);
	if (pid < 1 || pid > INT_MAX)
		return error_hint(error_new(ERR_NO_PROCESS, "there is no process %s", word),
				  "`jitglass ps` lists the processes that hold JIT code.");
	return session_open_live(options, (pid_t)pid, ret);
}

static struct error *open_dump(const struct session_options *options, const char *path,
			       struct program **ret)
{
	struct target *target = NULL;
	TRY(target_open_dump(path, &(struct target_options){options->sysroot, options->diagnostics},
			     &target));
	*ret = live_program(session_adopt_target(options, target));
	return NULL;
}

static struct error *open_snapshot(const struct session_options *options, const char *path,
				   struct program **ret)
{
	TRY(snapshot_open(path, options->diagnostics, ret));
	session_adopt_program(options, *ret);
	return NULL;
}

struct error *session_open_record(const struct session_options *options, const char *path,
				  struct program **ret)
{
	TRY(program_open_record(path, options->diagnostics, ret));
	if (*ret)
		session_adopt_program(options, *ret);
	return NULL;
}

static struct error *open_other_file(const struct session_options *options, const char *path,
				     struct program **ret)
{
	struct bytes file;
	TRY(file_map(path, &file));
	struct error *err = module_check_cpu(file, path);
	file_unmap(&file);
	TRY(err);
	TRY(session_open_record(options, path, ret));
	if (*ret)
		return NULL;
	err = error_new(
		ERR_UNSUPPORTED,
		"%s is not a core, a snapshot, a Windows dump, a jitdump, a JIT's ELF object "
		"or an assembly",
		path);
	if (access(path, X_OK) == 0 && options->can_launch)
		error_hint(err, "To start it: jitglass %s ... -- %s", options->command, path);
	return err;
}

struct error *session_open(const struct session_options *options, const char *word,
			   struct session_words wanted, struct program **ret)
{
	enum target_type kind = TARGET_IS_OTHER_FILE;
	TRY(session_identify(word, &kind));
	// Any other file may be an old output in a folder of inputs, which the caller will skip.
	if (kind != TARGET_IS_OTHER_FILE)
		TRY(file_check_uses());
	switch (kind) {
	case TARGET_IS_PROCESS: {
		struct live_program *live = NULL;
		TRY(session_open_numbered(options, word, &live));
		*ret = live_program(live);
		return NULL;
	}
	case TARGET_IS_DUMP:
		return open_dump(options, word, ret);
	case TARGET_IS_SNAPSHOT:
		return open_snapshot(options, word, ret);
	case TARGET_IS_ASSEMBLY:
		if (!options->compiles)
			return error_hint(error_new(ERR_UNSUPPORTED,
						    "%s needs a program that has run, and %s is an "
						    "assembly",
						    options->command, word),
					  "Give a process id or a core, or start it after `--`.");
		return session_open_assembly(options, word, wanted, ret);
	case TARGET_IS_FOLDER:
		return error_new(ERR_UNSUPPORTED, "%s is a folder, which %s does not take", word,
				 options->command);
	default:
		return open_other_file(options, word, ret);
	}
}
