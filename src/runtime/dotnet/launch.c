// .NET under `-- PROGRAM`, and as the compiler of an assembly.
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/installed.h"
#include "runtime/dotnet/launch_freed.h"
#include "runtime/dotnet/layout.h"

// The runtime reads each of its settings under two prefixes.
static bool is_set(const struct launch_setup *setup, const char *setting)
{
	char *old_name = xasprintf("COMPlus_%s", setting + strlen("DOTNET_"));
	bool found = launch_setup_get(setup, setting) || launch_setup_get(setup, old_name);
	free(old_name);
	return found;
}

// The JIT then records what it inlined, and makes the same code.
static void record_inlining(struct launch_setup *setup)
{
	if (!is_set(setup, "DOTNET_RichDebugInfo"))
		launch_setup_set(setup, "DOTNET_RichDebugInfo", "1");
}

static void prepare(struct launch_setup *setup)
{
	record_inlining(setup);
	if (setup->undisturbed)
		return;
	if (!is_set(setup, "DOTNET_TrackDynamicMethodDebugInfo"))
		launch_setup_set(setup, "DOTNET_TrackDynamicMethodDebugInfo", "1");
	if (setup->is_debugged || is_set(setup, "DOTNET_PerfMapEnabled"))
		return;
	launch_setup_set(setup, "DOTNET_PerfMapEnabled", "2"); // a jitdump, and no perf map
	launch_setup_set(setup, "DOTNET_PerfMapJitDumpPath", setup->folder);
	// Otherwise .NET 10 tries to write out a block of stubs that is not mapped yet, and gives
	// up.
	launch_setup_set(setup, "DOTNET_PerfMapStubGranularity", "2");
}

// The SDK's commands, MSBuild and the compilers are all programs inside sdk/VERSION/.
static bool is_tool(struct launch_watch *watch)
{
	static const char *const tools[] = {"dotnet.dll", "MSBuild.dll", "VBCSCompiler.dll",
					    "csc.dll",	  "vbc.dll",	 "fsc.dll"};
	for (size_t i = 0; i < ARRAY_LEN(tools); i++) {
		const struct module *module = target_module_named(watch->env->target, tools[i]);
		if (module && strstr(module->path, "/sdk/"))
			return true;
	}
	return false;
}

// The runtime removes its diagnostic socket and debugger pipes only when it ends by itself.
static void clean_up(struct launch_watch *watch)
{
	struct target *target = watch->env->target;
	if (!target_module_named(target, "libcoreclr.so"))
		return;
	static const char *const prefixes[] = {"dotnet-diagnostic", "clr-debug-pipe"};
	const char *folder = target_getenv(target, "TMPDIR");
	struct word_list leftovers = {0};
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		word_list_add_paths(&leftovers, 0, "%s/%s-%d-[0-9]*",
				    folder && *folder ? folder : "/tmp", prefixes[i],
				    target_pid(target));
	vec_each (path, &leftovers)
		unlink(*path);
	word_list_deinit(&leftovers);
}

static bool is_home_of(const struct compile_session *session)
{
	return text_starts_with(session->core_library, "System.");
}

static void find_libraries(const struct compile_session *session, struct word_list *folders)
{
	// The parts of an SDK refer to the assemblies at its top.
	const char *sdk = strstr(session->path, "/sdk/");
	const char *end = sdk ? strchr(sdk + strlen("/sdk/"), '/') : NULL;
	struct dotnet_installation installation;
	// Files can be read whatever their version.
	if (!dotnet_installation_find(is_home_of(session) ? session->core_version : 0, UINT_MAX,
				      session->path, &installation) &&
	    !dotnet_installation_find(0, UINT_MAX, NULL, &installation))
		return;
	vec_each (folder, &installation.frameworks)
		word_list_take(folders, xstrdup(*folder));
	if (end)
		word_list_take(folders, xstrndup(session->path, (size_t)(end - session->path)));
	dotnet_installation_deinit(&installation);
}

static struct error *write_configuration(const char *path, const char *version)
{
	// Invariant globalization does without libicu, and changes no code.
	char *text = xasprintf("{\"runtimeOptions\": {\"rollForward\": \"Disable\", \"framework\": "
			       "{\"name\": \"Microsoft.NETCore.App\", \"version\": \"%s\"}, "
			       "\"configProperties\": {\"System.Globalization.Invariant\": true}}}",
			       version);
	struct error *err = file_create(path, text, strlen(text));
	free(text);
	return err;
}

static struct error *explain_no_installation(unsigned major)
{
	if (major > DOTNET_NEWEST)
		return error_hint(
			error_new(ERR_UNSUPPORTED,
				  "it is built for .NET %u, and only %d to %d can be read", major,
				  DOTNET_OLDEST, DOTNET_NEWEST),
			"Build it for net%d.0 too.", DOTNET_NEWEST);
	unsigned oldest = MAX(major, DOTNET_OLDEST);
	struct error *err =
		oldest == DOTNET_NEWEST
			? error_new(ERR_NOT_FOUND, "no .NET runtime of version %u is installed",
				    oldest)
			: error_new(ERR_NOT_FOUND,
				    "no .NET runtime of version %u to %d is installed", oldest,
				    DOTNET_NEWEST);
	return error_hint(err, "Put its `dotnet` in PATH, or set DOTNET_ROOT. A later version "
			       "cannot be read.");
}

static struct error *prepare_compiler(const struct compile_session *session,
				      struct launch_setup *setup, struct word_list *command)
{
	unsigned major = is_home_of(session) ? session->core_version : 0;
	struct dotnet_installation installation;
	if (!dotnet_installation_find(major, DOTNET_NEWEST, session->path, &installation))
		return explain_no_installation(major);
	launch_setup_set(setup, "DOTNET_TieredCompilation", "0");
	record_inlining(setup);
	// This holds for the framework too, which then starts slowly.
	if (session->precompiled)
		launch_setup_set(setup, "DOTNET_ReadyToRun", "0");
	launch_setup_set(setup, "DOTNET_EnableDiagnostics", "0");
	// These would have it load, and run, files other than the copies that it is given.
	launch_setup_set(setup, "DOTNET_STARTUP_HOOKS", "");
	launch_setup_set(setup, "DOTNET_ADDITIONAL_DEPS", "");
	launch_setup_set(setup, "CORECLR_ENABLE_PROFILING", "0");

	char *configuration = xasprintf("%s/runtimeconfig.json", setup->folder);
	word_list_take(command, xasprintf("%s/dotnet", installation.root));
	word_list_take(command, xstrdup("exec"));
	word_list_take(command, xstrdup("--runtimeconfig"));
	word_list_take(command, configuration);
	word_list_take(command, xstrdup(session->helper));
	vec_each (folder, &installation.frameworks)
		word_list_take(command, xstrdup(*folder));
	struct error *err = write_configuration(configuration, installation.version);
	dotnet_installation_deinit(&installation);
	return err;
}

const struct runtime_launch_ops dotnet_launch_ops = {
	.prepare = prepare,
	.debug = &dotnet_debug_ops,
	// BADCODE (jit/error.cpp) raises an exception, which the PAL throws as one of C++.
	.refusal_function = "__cxa_throw",
	.refusal_module = "libclrjit.so",
	.is_tool = is_tool,
	.hand_over = dotnet_keep_freed_code,
	.parse_logged_name = dotnet_parse_logged_name,
	.clean_up = clean_up,
	.is_home_of = is_home_of,
	.find_libraries = find_libraries,
	.prepare_compiler = prepare_compiler,
};
