#include "debug/gdb.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/kernel.h"
#include "base/file.h"
#include "debug/patches.h"
#include "launch/spawn.h"
#include "runtime/launch.h"
#include "target/dump.h"
#include "target/procfs.h"

#define FOLDER_VARIABLE "JITGLASS_FOLDER"
#define PACKAGE "jitglass_gdb"
#define GDB_SCRIPTS(X)                                                                             \
	X(channel) X(frames) X(handlers) X(leaving) X(printers) X(reloading) X(session) X(stepping)

#define DECLARE(name)                                                                              \
	extern const unsigned char gdb_##name[];                                                   \
	extern const size_t gdb_##name##_size;
GDB_SCRIPTS(DECLARE)
DECLARE(preload)

// A gdb without Python reports the error and goes on, so a second command has to end it.
static const char LOAD_SCRIPT[] =
	"python import os, sys; sys.dont_write_bytecode = True; "
	"sys.path.insert(0, os.environ['" FOLDER_VARIABLE "']); import " PACKAGE ".session";
static const char RUN_SCRIPT[] = "if $_isvoid($_jitglass)\n"
				 "  quit 2\n"
				 "end\n"
				 "python " PACKAGE ".session.run()\n";

// gdb changes these, or gets other values of them than the launched program is to have.
static const char *const GDB_VARIABLES[] = {
	"LD_PRELOAD", "DEBUGINFOD_URLS", "LINES",	   "COLUMNS",
	"SHELL",      FOLDER_VARIABLE,	 PATCHES_VARIABLE,
};

static struct error *check_program(const char *name)
{
	char *found = strchr(name, '/') ? NULL : file_find_program(name);
	bool is_there = found || (strchr(name, '/') && access(name, X_OK) == 0);
	int failure = strchr(name, '/') ? errno : ENOENT;
	free(found);
	return is_there ? NULL : spawn_explain_failure(failure, name);
}

struct error *gdb_find_programs(const struct debug_options *options, struct gdb_target *ret)
{
	if (options->launch)
		TRY(check_program(options->launch[0]));
	ret->gdb = file_find_program("gdb");
	if (ret->gdb)
		return NULL;
	return error_hint(error_new(ERR_NOT_FOUND, "there is no `gdb` in PATH"),
			  "Install gdb %d or later, with Python, such as Debian's package `gdb`.",
			  GDB_OLDEST);
}

void gdb_fit_to_cpu(struct gdb_target *target)
{
	const struct arch *arch = target_arch(target->target);
	char *found = arch != arch_host() && arch != arch_host()->kernel->compat
			      ? file_find_program("gdb-multiarch")
			      : NULL;
	if (found) {
		free(target->gdb);
		target->gdb = found;
	}
}

static struct error *write_file(const char *folder, const char *name, const void *data, size_t size)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct error *err = file_create(path, data, size);
	free(path);
	return err;
}

static struct error *write_scripts(const char *folder)
{
	char *package = xasprintf("%s/" PACKAGE, folder);
	mkdir(package, S_IRWXU);
	free(package);
#define WRITE(name) TRY(write_file(folder, PACKAGE "/" #name ".py", gdb_##name, gdb_##name##_size));
	GDB_SCRIPTS(WRITE)
	return write_file(folder, "run.gdb", RUN_SCRIPT, strlen(RUN_SCRIPT));
}

// In hex, since neither a path nor a command need be UTF-8.
static json_t *json_of_bytes(const char *text)
{
	struct strbuf hex = {0};
	for (const char *c = text; c && *c; c++)
		strbuf_add_hex(&hex, (uint8_t)*c, 2);
	json_t *value = text ? json_string(strbuf_text(&hex)) : json_null();
	strbuf_deinit(&hex);
	return value;
}

static char *executable_of_dump(struct target *dump, const char *sysroot)
{
	size_t count;
	const struct module *const *modules = target_modules(dump, &count);
	for (size_t i = 0; i < count; i++)
		if (modules[i]->is_program)
			return xasprintf("%s%s", sysroot ? sysroot : "", modules[i]->path);
	return NULL;
}

// All that the script needs to know before its first request.
static struct error *write_settings(const struct debug_options *options, struct target *target,
				    const char *folder, int channel)
{
	json_t *commands = json_array(), *environment = json_object();
	for (size_t i = 0; i < options->commands.len; i++)
		json_array_append_new(commands, json_of_bytes(options->commands.items[i]));
	for (size_t i = 0; i < ARRAY_LEN(GDB_VARIABLES); i++)
		json_object_set_new(environment, GDB_VARIABLES[i],
				    json_of_bytes(getenv(GDB_VARIABLES[i])));
	bool is_dump = target && !target_is_running(target);
	char *core =
		is_dump ? xasprintf("/proc/%d/fd/%d", getpid(), target_dump_file(target)) : NULL;
	char *executable = is_dump ? executable_of_dump(target, options->session->sysroot) : NULL;
	json_t *settings = json_pack(
		"{si si si ss? so so sb sb so so ss?}", "channel", channel, "oldest_gdb",
		GDB_OLDEST, "pid", target && !is_dump ? target_pid(target) : 0, "core", core,
		"executable", json_of_bytes(executable), "sysroot",
		json_of_bytes(options->session->sysroot), "is_batch", options->is_batch,
		"keep_running", options->keep_running, "commands", commands, "environment",
		environment, "cpu", is_dump ? target_arch(target)->name : NULL);
	char *text = json_dumps(settings, 0);
	struct error *err = write_file(folder, "settings.json", text, strlen(text));
	free(text);
	free(executable);
	free(core);
	json_decref(settings);
	return err;
}

// The temporary folder may be mounted noexec, so these are anonymous files.
static struct error *prepare_patches(struct gdb *gdb)
{
	gdb->library_file = memfd_create("jitglass-preload", MFD_CLOEXEC);
	gdb->patches_file = memfd_create("jitglass-patches", MFD_CLOEXEC);
	void *mapped = MAP_FAILED;
	if (gdb->library_file >= 0 && gdb->patches_file >= 0 &&
	    !(errno = file_write_all(gdb->library_file, gdb_preload, gdb_preload_size)) &&
	    ftruncate(gdb->patches_file, sizeof(*gdb->patches)) == 0)
		mapped = mmap(NULL, sizeof(*gdb->patches), PROT_READ | PROT_WRITE, MAP_SHARED,
			      gdb->patches_file, 0);
	if (mapped == MAP_FAILED)
		return error_errno(errno, "cannot make a file in memory");
	const struct arch_kernel *kernel = arch_host()->kernel;
	gdb->patches = mapped;
	gdb->patches->size = kernel->breakpoint_size;
	memcpy(gdb->patches->breakpoint, kernel->breakpoint, kernel->breakpoint_size);
	return NULL;
}

static void set_own_file(struct launch_setup *setup, const char *name, int fd, const char *rest)
{
	char *value =
		xasprintf("/proc/%d/fd/%d%s%s", getpid(), fd, rest ? ":" : "", rest ? rest : "");
	launch_setup_set(setup, name, value);
	free(value);
}

static void prepare_environment(const struct gdb *gdb, const struct debug_options *options,
				struct launch_setup *setup)
{
	setup->is_debugged = setup->records_variables = true;
	for (const struct runtime_ops *const *ops = runtime_list; options->launch && *ops; ops++)
		if ((*ops)->launch && (*ops)->launch->prepare)
			(*ops)->launch->prepare(setup);
	launch_setup_set(setup, "DEBUGINFOD_URLS", "");
	launch_setup_set(setup, "SHELL", "/bin/sh"); // gdb quotes the program's words for this one
	launch_setup_set(setup, FOLDER_VARIABLE, setup->folder);
	set_own_file(setup, "LD_PRELOAD", gdb->library_file, getenv("LD_PRELOAD"));
	set_own_file(setup, PATCHES_VARIABLE, gdb->patches_file, NULL);
}

static bool is_script(const char *name)
{
	char *found = strchr(name, '/') ? NULL : file_find_program(name);
	struct bytes file = {0};
	error_destroy(file_map(found ? found : name, &file));
	bool has_mark = file.len >= 2 && memcmp(file.data, "#!", 2) == 0;
	file_unmap(&file);
	free(found);
	return has_mark;
}

static void list_words(const struct debug_options *options, const char *gdb, const char *folder,
		       struct word_list *out)
{
	// A target's files must not bring scripts, and nothing is fetched from the network.
	const char *const words[] = {gdb,    "-q",
				     "-iex", "set debuginfod enabled off",
				     "-iex", "set auto-load gdb-scripts off",
				     "-iex", "set auto-load python-scripts off",
				     "-ex",  LOAD_SCRIPT,
				     "-x"};
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		word_list_take(out, xstrdup(words[i]));
	word_list_take(out, xasprintf("%s/run.gdb", folder));
	if (options->is_batch)
		word_list_take(out, xstrdup("-batch"));
	if (!options->launch)
		return;
	// A script cannot be gdb's program, but it may end by running the real one.
	word_list_take(out, xstrdup("--args"));
	if (is_script(options->launch[0]))
		word_list_take(out, xstrdup("/usr/bin/env"));
	for (char *const *word = options->launch; *word; word++)
		word_list_take(out, xstrdup(*word));
}

static bool is_stopped(pid_t pid)
{
	struct strbuf status = {0};
	procfs_read(AT_FDCWD, &status, "/proc/%d/status", pid);
	const char *state = procfs_field(strbuf_text(&status), "State");
	bool stopped = state[strspn(state, " \t")] == 'T';
	strbuf_deinit(&status);
	return stopped;
}

static void clean_up(const void *arg)
{
	const struct gdb *gdb = arg;
	patches_undo(gdb->patches);
}

static struct error *spawn_gdb(struct gdb *gdb, char *const *words, char *const *environment,
			       const sigset_t *blocked)
{
	struct spawn_options options = {.words = words,
					.environment = environment,
					.input = STDIN_FILENO,
					.output = STDOUT_FILENO,
					.error = STDERR_FILENO,
					.blocked = blocked,
					.signal_at_our_end = SIGTERM};
	struct spawned child;
	TRY(spawn_start(&options, &child));
	gdb->pid = child.pid;
	spawn_release(&child);
	return spawn_outcome(&child, words[0]);
}

struct error *gdb_start(struct gdb *gdb, const struct debug_options *options,
			const struct gdb_target *target, const char *folder,
			const sigset_t *blocked)
{
	*gdb = (struct gdb){.channel = -1};
	TRY(prepare_patches(gdb));
	TRY(write_scripts(folder));
	if (target->target && target_is_running(target->target) &&
	    !is_stopped(target_pid(target->target)))
		gdb->attached = target_pid(target->target);
	TRY(survivor_start(&gdb->guardian, clean_up, gdb));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(errno, "cannot make a socket pair");
	gdb->channel = ends[0];
	fcntl(ends[1], F_SETFD, 0);
	struct launch_setup setup;
	struct word_list words = {0};
	launch_setup_init(&setup, folder);
	prepare_environment(gdb, options, &setup);
	list_words(options, target->gdb, folder, &words);
	struct error *err = write_settings(options, target->target, folder, ends[1]);
	if (!err)
		err = spawn_gdb(gdb, words.items, setup.environment.items, blocked);
	close(ends[1]);
	word_list_deinit(&words);
	launch_setup_deinit(&setup);
	return err;
}

void gdb_deinit(struct gdb *gdb, bool was_killed)
{
	if (!gdb->patches)
		return;
	clean_up(gdb);
	// It may have been stopping a thread, which it does with SIGSTOP.
	if (was_killed && gdb->attached)
		kill(gdb->attached, SIGCONT);
	survivor_dismiss(&gdb->guardian);
	munmap(gdb->patches, sizeof(*gdb->patches));
	close(gdb->library_file);
	close(gdb->patches_file);
	if (gdb->channel >= 0)
		close(gdb->channel);
}
