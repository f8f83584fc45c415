// Mono under `-- PROGRAM`, and as the compiler of an assembly.
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime/mono/backend.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/table.h"

static const char BREAK_OPTION[] = "native-debugger-break";
enum { OPTIONS_SIZE = 128 }; // MonoDebugOptions is a run of flags, and this one is within these

enum stop_function { AT_DOMAIN_END, AT_EXIT_CODE, AT_METHOD_FREED, AT_DEBUG_OPTION };

static const char *const stop_functions[] = {
	// Dynamic methods are gone soon after this, and by the exit even the root domain is.
	[AT_DOMAIN_END] = "mono_domain_finalize",
	[AT_EXIT_CODE] = "mono_environment_exitcode_get",
	// The first thing that mono_jit_free_method() does, with the method and its domain.
	[AT_METHOD_FREED] = "mono_debug_remove_method",
	[AT_DEBUG_OPTION] = "mini_parse_debug_option",
	NULL,
};

struct mono_watch {
	struct runtime *rt; // opened at the first stop that needs it
	// The debug options just before Mono set the one that makes Debugger.Break() trap.
	uint64_t options_address;
	uint8_t options_before[OPTIONS_SIZE];
};

static void prepare(struct launch_setup *setup)
{
	// gdb could not attach, since we have. This option must come second: see note_option().
	const char *own = launch_setup_get(setup, "MONO_DEBUG");
	// Only a stop of ours can tell how to undo that option.
	bool breaks = !setup->undisturbed && !setup->is_debugged;
	char *options =
		xasprintf("%s%s%s%sno-gdb-backtrace", own ? own : "", own && *own ? "," : "",
			  breaks ? BREAK_OPTION : "", breaks ? "," : "");
	launch_setup_set(setup, "MONO_DEBUG", options);
	free(options);
	launch_setup_set(setup, "MONO_CRASH_NOFILE", "1");
	if (!setup->records_variables)
		return;
	own = launch_setup_get(setup, "MONO_ENV_OPTIONS");
	options = xasprintf("%s --debug=mdb-optimizations", own ? own : "");
	launch_setup_set(setup, "MONO_ENV_OPTIONS", options);
	free(options);
}

static struct mono_watch *state_of(struct launch_watch *watch)
{
	if (!watch->state)
		watch->state = xcalloc(1, sizeof(struct mono_watch));
	return watch->state;
}

static struct mono *open_mono(struct launch_watch *watch)
{
	struct mono_watch *state = state_of(watch);
	if (!state->rt) {
		target_refresh(watch->env->target);
		error_destroy(mono_ops.open(watch->env, &state->rt));
	}
	return state->rt ? mono_of(state->rt) : NULL;
}

static void forget(struct launch_watch *watch)
{
	struct mono_watch *state = watch->state;
	if (state && state->rt)
		state->rt->ops->close(state->rt);
	free(state);
}

static void keep(struct launch_watch *watch, struct runtime *rt, const struct mono_entry *entry)
{
	struct method method;
	if (rt->ops->method_at(rt, entry->start, &method) && method.kind != KIND_STUB &&
	    method.kind != KIND_PRECOMPILED)
		kept_list_copy(watch->freed, rt, &method);
}

static void keep_method(struct launch_watch *watch, uint64_t method, uint64_t domain)
{
	struct mono *mono = open_mono(watch);
	struct mono_entry entry;
	if (mono && mono_entry_of_method(mono, domain, method, &entry))
		keep(watch, &mono->base, &entry);
}

static enum stop_verdict end_domain(struct launch_watch *watch, uint64_t domain)
{
	struct mono *mono = open_mono(watch);
	// If this Mono cannot be read, the look says why.
	if (!mono || domain == target_word(mono->target, mono->root_domain))
		return STOP_ENDING;
	if (!watch->freed)
		return STOP_GO_ON;
	struct mono_words infos = {0};
	mono_copy_table(mono, domain, mono->layout.domain_jit_table, &infos);
	uint64_t previous = 0; // an entry may be in two chunks of the table
	vec_each (info, &infos) {
		struct mono_entry entry;
		if (*info != previous && mono_read_entry(mono, *info, &entry))
			keep(watch, &mono->base, &entry);
		previous = *info;
	}
	vec_deinit(&infos);
	// What was learnt of the domain's classes would be wrong for the next one's.
	mono->base.ops->close(&mono->base);
	state_of(watch)->rt = NULL;
	return STOP_GO_ON;
}

// An exception that nothing handles ends in `exit(mono_environment_exitcode_get())`, with no
// shutdown (mono_invoke_unhandled_exception_hook in mono/metadata/exception.c).
static bool exits_at_once(struct launch_watch *watch, const struct launch_stop *stop)
{
	struct target *target = watch->env->target;
	const struct mono_cpu *cpu = mono_cpu_for(target_arch(target));
	return cpu && target_module_at(target, stop->return_address) == stop->module &&
	       cpu->passes_result_on(target, stop->return_address);
}

// A Debugger.Break() after we have left would kill the program, so its flag has to be cleared
// then. It is the byte that changes between the parsing of its option and of the next.
static void note_option(struct launch_watch *watch, const struct launch_stop *stop)
{
	struct mono_watch *state = state_of(watch);
	struct target *target = watch->env->target;
	for (size_t i = 0; state->options_address && i < OPTIONS_SIZE; i++)
		if (target_u8(target, state->options_address + i) != state->options_before[i])
			watch->flag_to_clear = state->options_address + i;
	state->options_address = 0;
	char option[sizeof(BREAK_OPTION)];
	if (target_read(target, stop->arguments[0], option, sizeof(option)) &&
	    memcmp(option, BREAK_OPTION, sizeof(option)) == 0) {
		uint64_t address = mono_find_debug_options(watch->env, stop->module);
		if (target_read(target, address, state->options_before, OPTIONS_SIZE))
			state->options_address = address;
	}
}

static enum stop_verdict stopped(struct launch_watch *watch, const struct launch_stop *stop)
{
	switch ((enum stop_function)stop->function) {
	case AT_DOMAIN_END:
		return end_domain(watch, stop->arguments[0]);
	case AT_METHOD_FREED:
		keep_method(watch, stop->arguments[0], stop->arguments[1]);
		break;
	case AT_EXIT_CODE:
		return exits_at_once(watch, stop) ? STOP_CRASHED : STOP_GO_ON;
	case AT_DEBUG_OPTION:
		note_option(watch, stop);
		break;
	}
	return STOP_GO_ON;
}

// mcs, csc, xbuild and their like are programs in the class library's own folders.
static bool is_tool(struct launch_watch *watch)
{
	const char *command = target_command(watch->env->target);
	const char *program = strstr(command, ".exe");
	const char *library = strstr(command, "/lib/mono/");
	return library && program && library < program &&
	       !memchr(library, ' ', (size_t)(program - library));
}

static bool is_home_of(const struct compile_session *session)
{
	return strcmp(session->core_library, "mscorlib") == 0;
}

// A file of an installation's class library is compiled by that installation.
static char *find_mono(const char *path)
{
	const char *library = strstr(path, "/lib/mono/");
	char *own = library ? xasprintf("%.*s/bin/mono", (int)(library - path), path) : NULL;
	if (own && access(own, X_OK) == 0)
		return own;
	free(own);
	return file_find_program("mono");
}

static struct error *prepare_compiler(const struct compile_session *session,
				      struct launch_setup *setup, struct word_list *command)
{
	char *mono = find_mono(session->path);
	if (!mono)
		return error_hint(error_new(ERR_NOT_FOUND, "there is no `mono` in PATH"),
				  "Install Mono, or try --runtime dotnet.");
	launch_setup_set(setup, "MONO_DEBUG", "no-gdb-backtrace");
	launch_setup_set(setup, "MONO_CRASH_NOFILE", "1");
	launch_setup_set(setup, "MONO_DISABLE_SHARED_AREA", "1"); // a file in /dev/shm
	// It would load files from there, in the place of the copies that it is given.
	launch_setup_set(setup, "MONO_PATH", "");
	word_list_take(command, mono);
	word_list_take(command, xstrdup("--optimize=-aot")); // the JIT's code, never an image's
	word_list_take(command, xstrdup(session->helper));
	return NULL;
}

const struct runtime_launch_ops mono_launch_ops = {
	.prepare = prepare,
	.debug = &mono_debug_ops,
	.stop_functions = stop_functions,
	.ending_count = AT_METHOD_FREED,
	.stopped = stopped,
	.is_tool = is_tool,
	.forget = forget,
	.is_home_of = is_home_of,
	.find_libraries = mono_find_libraries,
	.prepare_compiler = prepare_compiler,
	.compiling_runs_constructors = true,
};
