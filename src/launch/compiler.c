#include "launch/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/assembly.h"
#include "launch/spawn.h"
#include "launch/survivor.h"

// Compile.cs as an assembly. The build writes the definitions (cmake/embed.cmake).
extern const unsigned char compile_helper[];
extern const size_t compile_helper_size;

static const char REPLY_MARK[] = "@jitglass ";
enum { LINE_MAX_BYTES = 1 << 16, NOISE_KEPT = 400 };

struct compiler {
	struct private_folder folder;
	struct arena texts;
	struct compiler_options options;
	pid_t pid;
	const char *home;   // the assembly's folder
	const char *copies; // the folder of the inert copies
	// The names of the assembly's copy, and of the one that has the code of its static
	// constructors. They are the same where those are not emptied.
	const char *file, *initializers_file;
	int channel;	      // all three of the child's streams
	struct strbuf unread; // of its output
	struct strbuf noise;  // the start of what it printed since its last reply
};

static const char *path_in_folder(struct compiler *compiler, const char *name)
{
	return arena_printf(&compiler->texts, "%s/%s", compiler->folder.path, name);
}

static const char *path_of_copy(struct compiler *compiler, const char *name)
{
	return arena_printf(&compiler->texts, "%s/%s", compiler->copies, name);
}

static const char *with_extension(struct compiler *compiler, const char *path, const char *ending)
{
	const char *dot = strrchr(path_basename(path), '.');
	int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
	return arena_printf(&compiler->texts, "%.*s%s", stem, path, ending);
}

static struct error *copy_as(struct compiler *compiler, const struct assembly_file *assembly,
			     struct inert_options options, const char *name)
{
	const char *copy = path_of_copy(compiler, name);
	TRY(inert_copy_create(assembly, options, copy));
	// Symbols are looked for beside the file that was loaded. X.dll and X.exe want one link.
	const char *const links[][2] = {
		{with_extension(compiler, assembly->path, ".pdb"),
		 with_extension(compiler, copy, ".pdb")},
		{arena_printf(&compiler->texts, "%s.mdb", assembly->path),
		 arena_printf(&compiler->texts, "%s.mdb", copy)},
	};
	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		if (symlink(links[i][0], links[i][1]) != 0 && errno != EEXIST)
			return error_errno(errno, "cannot make %s", links[i][1]);
	return NULL;
}

static enum constructors constructors_for(const struct compiler *compiler)
{
	return compiler->options.runtime->launch->compiling_runs_constructors ? CONSTRUCTORS_EMPTIED
									      : CONSTRUCTORS_KEPT;
}

static void copy_modules(struct compiler *compiler, const struct assembly_file *assembly);

// Copies a file from beside the assembly, if there is one. The runtime tells who misses it.
static void copy_neighbour(struct compiler *compiler, const char *name)
{
	const char *path = arena_printf(&compiler->texts, "%s%s", compiler->home, name);
	if (!*name || strchr(name, '/') || access(path_of_copy(compiler, name), F_OK) == 0 ||
	    access(path, F_OK) != 0)
		return;
	struct assembly_file neighbour;
	struct error *err = assembly_file_open(path, &neighbour);
	if (!err) {
		err = copy_as(compiler, &neighbour,
			      (struct inert_options){constructors_for(compiler), false}, name);
		if (!err)
			copy_modules(compiler, &neighbour);
		assembly_file_close(&neighbour);
	}
	diagnostics_warn_error(compiler->options.diagnostics, err);
}

// The other files of an assembly of several, for which a runtime does not ask.
static void copy_modules(struct compiler *compiler, const struct assembly_file *assembly)
{
	enum { FILE_HAS_NO_METADATA = 1 };
	const struct metadata *md = &assembly->md;
	for (uint32_t row = 1;
	     metadata_rows(md, TABLE_ASSEMBLY) && row <= metadata_rows(md, TABLE_FILE); row++)
		if (!(metadata_cell(md, COL_FILE_FLAGS, row) & FILE_HAS_NO_METADATA))
			copy_neighbour(compiler, metadata_string(md, COL_FILE_NAME, row));
}

static bool needs_constructors(const struct compile_requests *requests)
{
	vec_each (request, requests)
		if (request->for_initializer)
			return true;
	return false;
}

static struct error *copy_assembly(struct compiler *compiler, const struct assembly_file *assembly,
				   const struct compile_requests *requests)
{
	const char *file = arena_strdup(&compiler->texts, path_basename(assembly->path));
	compiler->file = compiler->initializers_file = file;
	compiler->home = arena_printf(&compiler->texts, "%.*s",
				      (int)(strlen(assembly->path) - strlen(file)), assembly->path);
	compiler->copies = path_in_folder(compiler, "copies");
	if (mkdir(compiler->copies, S_IRWXU) != 0)
		return error_errno(errno, "cannot make %s", compiler->copies);
	if (assembly_file_find_debug_switch(assembly))
		diagnostics_warn(
			compiler->options.diagnostics,
			"%s is a debug build: the JIT was made to optimise it, but a release "
			"build has tighter IL",
			file);
	enum constructors constructors = constructors_for(compiler);
	TRY(copy_as(compiler, assembly, (struct inert_options){constructors, true}, file));
	copy_modules(compiler, assembly);
	// A runtime has only one core library, which is its own.
	bool is_core = strcmp(assembly_file_describe(assembly).core_library,
			      metadata_string(&assembly->md, COL_ASSEMBLY_NAME, 1)) == 0;
	if (constructors == CONSTRUCTORS_KEPT || is_core || !needs_constructors(requests))
		return NULL;
	compiler->initializers_file = arena_printf(&compiler->texts, "initializers of %s", file);
	return copy_as(compiler, assembly, (struct inert_options){CONSTRUCTORS_DEMOTED, true},
		       compiler->initializers_file);
}

static struct error *write_requests(const struct compile_requests *requests, const char *path)
{
	struct strbuf text = {0};
	vec_each (request, requests)
		strbuf_printf(&text, "%d %x %s\n", request->for_initializer,
			      TOKEN(TABLE_METHOD, request->row), request->type_arguments);
	struct error *err = file_create(path, text.data, text.len);
	strbuf_deinit(&text);
	return err;
}

static struct error *run(struct compiler *compiler, const struct word_list *command,
			 const struct launch_setup *setup)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno(errno, "cannot make a socket pair");
	compiler->channel = ends[0];
	struct spawn_options options = {
		.words = command->items,
		.environment = setup->environment.items,
		.input = ends[1],
		.output = ends[1],
		.error = ends[1],
		.own_session = true,
		.confined = true,
	};
	struct spawned child;
	struct error *err = spawn_start(&options, &child);
	close(ends[1]);
	if (err)
		return err;
	compiler->pid = child.pid;
	spawn_release(&child);
	return spawn_outcome(&child, command->items[0]);
}

static const struct runtime_ops *home_of(const struct compile_session *session)
{
	const struct runtime_ops *first = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct runtime_launch_ops *launch = (*ops)->launch;
		if (!launch || !launch->prepare_compiler)
			continue;
		if (launch->is_home_of(session))
			return *ops;
		first = first ? first : *ops;
	}
	return first;
}

static struct error *start_child(struct compiler *compiler, const struct assembly_file *assembly,
				 const struct compile_requests *requests)
{
	struct compile_session session = assembly_file_describe(assembly);
	session.helper = path_in_folder(compiler, "jitglass-compile.exe");
	if (!compiler->options.runtime)
		compiler->options.runtime = home_of(&session);
	const char *requests_file = path_in_folder(compiler, "requests");
	TRY(file_create(session.helper, compile_helper, compile_helper_size));
	TRY(copy_assembly(compiler, assembly, requests));
	TRY(write_requests(requests, requests_file));

	struct launch_setup setup;
	launch_setup_init(&setup, compiler->folder.path);
	struct word_list command = {0};
	struct error *err =
		compiler->options.runtime->launch->prepare_compiler(&session, &setup, &command);
	if (!err) {
		word_list_take(&command, xstrdup(requests_file));
		word_list_take(&command, xstrdup(path_of_copy(compiler, compiler->file)));
		word_list_take(&command,
			       xstrdup(path_of_copy(compiler, compiler->initializers_file)));
		err = run(compiler, &command, &setup);
	}
	word_list_deinit(&command);
	launch_setup_deinit(&setup);
	return err;
}

static struct error *explain_end(struct compiler *compiler)
{
	const char *title = compiler->options.runtime->title;
	if (compiler->noise.len)
		return error_new(ERR_UNAVAILABLE, "%s ended, saying:%s", title,
				 compiler->noise.data);
	return error_new(ERR_UNAVAILABLE, "%s ended without a word", title);
}

static struct error *read_more(struct compiler *compiler, uint64_t deadline_ns)
{
	uint64_t now = clock_now_ns();
	struct pollfd output = {.fd = compiler->channel, .events = POLLIN};
	if (now >= deadline_ns || poll(&output, 1, (int)((deadline_ns - now) / NS_PER_MS)) == 0)
		return error_new(ERR_TIMEOUT, "%s gave no answer in %g seconds",
				 compiler->options.runtime->title,
				 (double)compiler->options.patience_ns / NS_PER_SECOND);
	char block[4096];
	ssize_t got = TEMP_FAILURE_RETRY(read(compiler->channel, block, sizeof(block)));
	if (got <= 0)
		return explain_end(compiler);
	if (compiler->unread.len > LINE_MAX_BYTES)
		strbuf_truncate(&compiler->unread, 0);
	strbuf_add_bytes(&compiler->unread, block, (size_t)got);
	return NULL;
}

// The next marked line, without its mark. Other lines are the runtime's own.
static struct error *read_marked(struct compiler *compiler, const char **ret)
{
	uint64_t deadline = clock_now_ns() + compiler->options.patience_ns;
	struct strbuf *unread = &compiler->unread;
	strbuf_truncate(&compiler->noise, 0);
	for (*ret = NULL; !*ret;) {
		char *end = memchr(strbuf_text(unread), '\n', unread->len);
		if (!end) {
			TRY(read_more(compiler, deadline));
			continue;
		}
		*end = '\0';
		if (text_starts_with(unread->data, REPLY_MARK))
			*ret = arena_strdup(&compiler->texts, unread->data + strlen(REPLY_MARK));
		else if (*unread->data && compiler->noise.len < NOISE_KEPT)
			strbuf_printf(&compiler->noise, " %.*s", NOISE_KEPT, unread->data);
		size_t left = unread->len - (size_t)(end + 1 - unread->data);
		memmove(unread->data, end + 1, left);
		strbuf_truncate(unread, left);
	}
	return NULL;
}

// On the way, copies what the child asks for. Most of an application's folder is never needed.
static struct error *read_reply(struct compiler *compiler, const char **ret)
{
	static const char needs[] = "needs ";
	for (;;) {
		TRY(read_marked(compiler, ret));
		if (!text_starts_with(*ret, needs))
			return NULL;
		copy_neighbour(compiler, *ret + strlen(needs));
		send(compiler->channel, "\n", 1, MSG_NOSIGNAL);
	}
}

static struct error *await_load(struct compiler *compiler, const struct assembly_file *assembly)
{
	const char *reply;
	TRY(read_reply(compiler, &reply));
	const uint8_t *id = metadata_guid(&assembly->md, COL_MODULE_MVID, 1);
	struct strbuf expected = {0};
	for (size_t i = 0; id && i < GUID_SIZE; i++)
		strbuf_printf(&expected, "%s%02X", i ? "-" : "loaded ", id[i]);
	bool same = text_starts_with(reply, strbuf_text(&expected));
	strbuf_deinit(&expected);
	if (same)
		return NULL;
	return error_hint(error_new(ERR_MISMATCH, "%s uses its own library of that name instead",
				    compiler->options.runtime->title),
			  "Name the file that is installed with the runtime.");
}

static struct error *await_methods(struct compiler *compiler, struct compile_requests *requests)
{
	static const char failed[] = "failed ";
	static const char doubtful[] = "doubtful ";
	const char *reply;
	for (size_t i = 0; i < requests->len; i++) {
		struct compile_request *request = &requests->items[i];
		diagnostics_progress(compiler->options.diagnostics, "compiling", i, requests->len);
		TRY(error_wrap(read_reply(compiler, &reply), "cannot compile %s", request->name));
		request->failure = text_starts_with(reply, failed) ? reply + strlen(failed) : NULL;
		if (text_starts_with(reply, doubtful))
			diagnostics_warn(compiler->options.diagnostics, "code may be missing: %s",
					 reply + strlen(doubtful));
	}
	return read_reply(compiler, &reply);
}

struct error *compiler_start(const struct assembly_file *assembly,
			     const struct compiler_options *options,
			     struct compile_requests *requests, struct compiler **ret)
{
	struct compiler *compiler = xcalloc(1, sizeof(*compiler));
	compiler->options = *options;
	compiler->channel = -1;
	struct error *err = private_folder_init(&compiler->folder);
	if (!err)
		err = start_child(compiler, assembly, requests);
	if (!err)
		err = await_load(compiler, assembly);
	error_wrap(err, "cannot load %s", path_basename(assembly->path));
	if (!err)
		err = await_methods(compiler, requests);
	if (err)
		compiler_destroy(compiler);
	else
		*ret = compiler;
	return err;
}

pid_t compiler_pid(const struct compiler *compiler)
{
	return compiler->pid;
}

const char *compiler_initializers_module(const struct compiler *compiler)
{
	return compiler->initializers_file;
}

void compiler_destroy(struct compiler *compiler)
{
	if (!compiler)
		return;
	if (compiler->pid) {
		kill(-compiler->pid, SIGKILL); // it leads a session of its own
		TEMP_FAILURE_RETRY(waitpid(compiler->pid, NULL, 0));
	}
	if (compiler->channel >= 0)
		close(compiler->channel);
	private_folder_deinit(&compiler->folder);
	strbuf_deinit(&compiler->unread);
	strbuf_deinit(&compiler->noise);
	arena_deinit(&compiler->texts);
	free(compiler);
}
