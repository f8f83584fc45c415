#include "launch/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launch/folder.h"
#include "launch/helper.h"
#include "launch/spawn.h"

static const char REPLY_MARK[] = "@jitglass ";
enum { LINE_MAX_BYTES = 1 << 16, CHATTER_KEPT = 400 };

struct compiler {
	struct private_folder folder;
	struct arena texts;
	struct compiler_options options;
	pid_t pid;
	int output;	       // both of the child's streams
	struct strbuf unread;  // of its output
	struct strbuf chatter; // the start of what it printed since its last reply
};

static const char *path_in_folder(struct compiler *compiler, const char *name)
{
	return arena_printf(&compiler->texts, "%s/%s", compiler->folder.path, name);
}

// Symbols are looked for beside the file that was loaded.
static void link_symbols(struct compiler *compiler, const char *path)
{
	const char *dot = strrchr(path_basename(path), '.');
	int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
	const char *const files[] = {arena_printf(&compiler->texts, "%.*s.pdb", stem, path),
				     arena_printf(&compiler->texts, "%s.mdb", path)};
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		if (symlink(files[i], path_in_folder(compiler, path_basename(files[i]))) != 0)
			return;
}

// Gives the file to load: the assembly itself, or for a debug build a copy that may be optimised.
static struct error *choose_file(struct compiler *compiler, const struct assembly_file *assembly,
				 const char **ret)
{
	size_t debug_switch = assembly_file_find_debug_switch(assembly);
	*ret = assembly->path;
	if (!debug_switch)
		return NULL;
	notices_warn(
		compiler->options.notices,
		"%s is a debug build: the JIT was made to optimise it, but a release build has "
		"tighter IL",
		path_basename(assembly->path));
	uint8_t *copy = xmemdup(assembly->file.data, assembly->file.len);
	copy[debug_switch] &= (uint8_t)~1U;
	*ret = path_in_folder(compiler, path_basename(assembly->path));
	struct error *err = file_create(*ret, copy, assembly->file.len);
	free(copy);
	link_symbols(compiler, assembly->path);
	return err;
}

static struct error *open_requests(struct compiler *compiler,
				   const struct compile_requests *requests, int *ret)
{
	struct strbuf text = {0};
	vec_each (request, requests)
		strbuf_printf(&text, "%x %s\n", TOKEN(TABLE_METHOD, request->row),
			      request->type_arguments);
	const char *path = path_in_folder(compiler, "requests");
	struct error *err = file_create(path, text.data, text.len);
	strbuf_deinit(&text);
	return err ? err : file_open_regular(path, ret);
}

static struct error *run(struct compiler *compiler, const struct word_list *command,
			 const struct launch_setup *setup, int input)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot make a pipe");
	compiler->output = ends[0];
	struct spawn_options options = {
		.words = command->items,
		.environment = setup->environment.items,
		.input = input,
		.output = ends[1],
		.error = ends[1],
		.own_session = true,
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

static const struct runtime_ops *home_of(const struct compile_subject *subject)
{
	const struct runtime_ops *first = NULL;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++) {
		const struct runtime_launch_ops *launch = (*ops)->launch;
		if (!launch || !launch->prepare_compiler)
			continue;
		if (launch->is_home_of(subject))
			return *ops;
		first = first ? first : *ops;
	}
	return first;
}

static struct error *start_child(struct compiler *compiler, const struct assembly_file *assembly,
				 const struct compile_requests *requests)
{
	struct compile_subject subject = assembly_file_describe(assembly);
	subject.helper = path_in_folder(compiler, "jitglass-compile.exe");
	if (!compiler->options.runtime)
		compiler->options.runtime = home_of(&subject);
	const char *file;
	int input = -1;
	TRY(file_create(subject.helper, compile_helper, compile_helper_size));
	TRY(choose_file(compiler, assembly, &file));
	TRY(open_requests(compiler, requests, &input));

	struct launch_setup setup;
	launch_setup_init(&setup, compiler->folder.path);
	struct word_list command = {0};
	struct error *err =
		compiler->options.runtime->launch->prepare_compiler(&subject, &setup, &command);
	if (!err) {
		size_t folder_len = (size_t)(path_basename(assembly->path) - assembly->path);
		word_list_take(&command, xstrndup(assembly->path, folder_len));
		word_list_take(&command, xstrdup(file));
		err = run(compiler, &command, &setup, input);
	}
	word_list_deinit(&command);
	launch_setup_deinit(&setup);
	close(input);
	return err;
}

static struct error *explain_end(struct compiler *compiler)
{
	const char *title = compiler->options.runtime->title;
	if (compiler->chatter.len)
		return error_new(ERR_UNAVAILABLE, "%s ended, saying:%s", title,
				 compiler->chatter.data);
	return error_new(ERR_UNAVAILABLE, "%s ended without a word", title);
}

static struct error *read_more(struct compiler *compiler, uint64_t deadline_ns)
{
	uint64_t now = clock_now_ns();
	struct pollfd output = {.fd = compiler->output, .events = POLLIN};
	if (now >= deadline_ns || poll(&output, 1, (int)((deadline_ns - now) / NS_PER_MS)) == 0)
		return error_hint(
			error_new(ERR_TIMEOUT, "%s gave no answer in %g seconds",
				  compiler->options.runtime->title,
				  (double)compiler->options.patience_ns / NS_PER_SECOND),
			"A module initializer or static constructor of the library may be "
			"waiting for something.");
	char block[4096];
	ssize_t got = TEMP_FAILURE_RETRY(read(compiler->output, block, sizeof(block)));
	if (got <= 0)
		return explain_end(compiler);
	if (compiler->unread.len > LINE_MAX_BYTES)
		strbuf_truncate(&compiler->unread, 0);
	strbuf_add_bytes(&compiler->unread, block, (size_t)got);
	return NULL;
}

// The next reply, without its mark. Other lines are the library's or the runtime's own.
static struct error *read_reply(struct compiler *compiler, const char **ret)
{
	uint64_t deadline = clock_now_ns() + compiler->options.patience_ns;
	struct strbuf *unread = &compiler->unread;
	strbuf_truncate(&compiler->chatter, 0);
	for (*ret = NULL; !*ret;) {
		char *end = memchr(strbuf_text(unread), '\n', unread->len);
		if (!end) {
			TRY(read_more(compiler, deadline));
			continue;
		}
		*end = '\0';
		if (text_starts_with(unread->data, REPLY_MARK))
			*ret = arena_strdup(&compiler->texts, unread->data + strlen(REPLY_MARK));
		else if (*unread->data && compiler->chatter.len < CHATTER_KEPT)
			strbuf_printf(&compiler->chatter, " %.*s", CHATTER_KEPT, unread->data);
		size_t left = unread->len - (size_t)(end + 1 - unread->data);
		memmove(unread->data, end + 1, left);
		strbuf_truncate(unread, left);
	}
	return NULL;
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
		notices_progress(compiler->options.notices, "compiling", i, requests->len);
		TRY(error_wrap(read_reply(compiler, &reply), "cannot compile %s", request->name));
		request->failure = text_starts_with(reply, failed) ? reply + strlen(failed) : NULL;
		if (text_starts_with(reply, doubtful))
			notices_warn(compiler->options.notices, "code may be missing: %s",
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
	compiler->output = -1;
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

void compiler_destroy(struct compiler *compiler)
{
	if (!compiler)
		return;
	if (compiler->pid) {
		kill(-compiler->pid, SIGKILL); // it leads a session of its own
		TEMP_FAILURE_RETRY(waitpid(compiler->pid, NULL, 0));
	}
	if (compiler->output >= 0)
		close(compiler->output);
	private_folder_deinit(&compiler->folder);
	strbuf_deinit(&compiler->unread);
	strbuf_deinit(&compiler->chatter);
	arena_deinit(&compiler->texts);
	free(compiler);
}
