#include "debug/server.h"

#include <inttypes.h>

#include "arch/isa.h"
#include "arch/kernel.h"
#include "arch/storage.h"
#include "base/text.h"
#include "debug/frames.h"
#include "debug/handlers.h"
#include "debug/linespec.h"
#include "program/process/live.h"
#include "runtime/launch.h"
#include "runtime/objects.h"
#include "select/address.h"

static uint64_t number_of(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : "";
}

static bool flag_of(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

// Fit for a terminal, and valid UTF-8 whatever the target had.
static json_t *escaped(const char *text)
{
	struct strbuf buffer = {0};
	text_add_escaped(&buffer, text);
	json_t *string = json_string(strbuf_text(&buffer));
	strbuf_deinit(&buffer);
	return string;
}

// Registers are a list in the order of their numbers, with null for those that are not known.
static struct registers registers_of(const json_t *list)
{
	struct registers registers = {0};
	for (unsigned i = 0; i < REGISTERS_MAX; i++)
		if (json_is_integer(json_array_get(list, i)))
			registers_set(&registers, i,
				      (uint64_t)json_integer_value(json_array_get(list, i)));
	return registers;
}

static json_t *json_of_frame(const struct odd_frame *frame)
{
	json_t *caller = json_array();
	for (unsigned i = 0; i < REGISTERS_MAX; i++)
		json_array_append_new(caller,
				      registers_have(&frame->caller, i)
					      ? json_integer((json_int_t)frame->caller.value[i])
					      : json_null());
	return json_pack("{sIsIsIsoso?so?sI}", "pc", (json_int_t)frame->pc, "sp",
			 (json_int_t)frame->sp, "function", (json_int_t)frame->function, "caller",
			 caller, "name", frame->name ? escaped(frame->name) : NULL, "file",
			 frame->file ? escaped(path_basename(frame->file)) : NULL, "line",
			 (json_int_t)frame->line);
}

static json_t *register_names(const struct arch *arch)
{
	json_t *names = json_pack("[ss]", "pc", "sp");
	while (json_array_size(names) < REGISTERS_MAX)
		json_array_append_new(names, json_null());
	struct strbuf name = {0};
	for (unsigned column = 0; column < arch->frames->dwarf_count; column++) {
		unsigned number = register_from_dwarf(arch, column);
		if (number == REGISTER_NONE || number <= REGISTER_SP)
			continue;
		strbuf_truncate(&name, 0);
		arch->storage->print_register(&name, column);
		json_array_set_new(names, number, json_string(strbuf_text(&name)));
	}
	strbuf_deinit(&name);
	return names;
}

static void find_hooks(struct server *server)
{
	server->hooks.len = 0;
	server->hooks.are_provisional = false;
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if (runtime_debug_of(*ops)->find_hooks &&
		    target_is_running(live_target(server->live)))
			runtime_debug_of(*ops)->find_hooks(&server->live->env, &server->hooks);
}

// A process that gdb has killed leaves files behind.
static void close_program(struct server *server)
{
	if (!server->live)
		return;
	struct launch_watch watch = {.env = &server->live->env};
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if (server->options->launch && (*ops)->launch && (*ops)->launch->clean_up &&
		    !target_alive(watch.env->target))
			(*ops)->launch->clean_up(&watch);
	symbols_deinit(&server->symbols, &server->changes);
	program_destroy(live_program(server->live));
	server->live = NULL;
	server->hooks.len = 0;
}

static void take_program(struct server *server, struct live_program *live)
{
	server->live = server->symbols.live = live;
	server->symbols.locations = &server->locations;
	server->symbols.folder = server->folder;
	server->libraries_changed = true;
	find_hooks(server);
}

struct error *server_check_traps(struct live_program *live)
{
	struct launch_watch watch = {.env = &live->env};
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		if (target_is_running(watch.env->target) && (*ops)->launch &&
		    (*ops)->launch->handles_traps && (*ops)->launch->handles_traps(&watch))
			return error_hint(
				error_new(ERR_UNSUPPORTED,
					  "%s's code has traps of its own, which gdb would take "
					  "for breakpoints and not pass on",
					  (*ops)->title),
				"Debug a core of the process, or use `jitglass stack`.");
	return NULL;
}

// gdb may have started the program again, and the program may have started another in its place.
static void follow_process(struct server *server, const json_t *request)
{
	pid_t pid = (pid_t)number_of(request, "pid");
	const char *executable = text_of(request, "executable");
	if (server->live && !target_is_running(live_target(server->live)))
		return;
	bool is_same = server->live && pid == target_pid(live_target(server->live)) &&
		       (!server->executable || strcmp(server->executable, executable) == 0);
	free(server->executable);
	server->executable = xstrdup(executable);
	if (is_same)
		return;
	close_program(server);
	struct live_program *live = NULL;
	if (pid)
		diagnostics_warn_error(server->options->session->diagnostics,
				       session_open_live(server->options->session, pid, &live));
	if (!live)
		return;
	diagnostics_warn_error(server->options->session->diagnostics, server_check_traps(live));
	take_program(server, live);
}

static char *location_of_word(struct server *server, const char *word)
{
	uint64_t address;
	struct address_info info = {0};
	if (server->live && program_parse_address(live_program(server->live), word, &address) ==
				    SURELY_AN_ADDRESS) {
		error_destroy(program_address_info(live_program(server->live), address, &info));
		if (info.hop_count && info.method)
			address = info.method->code.address;
		if (info.method)
			symbols_add_method(&server->symbols, info.method, false);
		if (!info.hop_count || info.method || !info.name)
			return xasprintf("*0x%" PRIx64, address);
		word = info.name; // a stub, for a method that has no code yet
	}
	return linespec_of_pattern(word);
}

// The native libraries that hold precompiled methods.
static json_t *libraries_of_methods(struct live_program *live)
{
	json_t *names = json_array();
	struct method_list methods = {0};
	if (live)
		error_destroy(program_list_methods(live_program(live), true, &methods));
	const struct module *last = NULL;
	vec_each (method, &methods) {
		const struct module *module =
			(*method)->code.kind == KIND_PRECOMPILED
				? target_module_at(live_target(live), (*method)->code.address)
				: NULL;
		if (module_is_native(module) && module != last && !module->is_program)
			json_array_append_new(names, escaped(module->name));
		last = module;
	}
	vec_deinit(&methods);
	return names;
}

static void start(struct server *server, const json_t *request, json_t *reply)
{
	(void)request;
	const struct debug_options *options = server->options;
	json_t *locations = json_array(), *signals = json_array();
	for (size_t i = 0; i < options->methods.len; i++) {
		char *location = location_of_word(server, options->methods.items[i]);
		json_array_append_new(locations, json_string_nocheck(location));
		free(location);
	}
	for (const struct runtime_ops *const *ops = runtime_list; *ops; ops++)
		for (const int *own = runtime_debug_of(*ops)->own_signals; own && *own; own++)
			json_array_append_new(signals, json_integer(*own));
	json_object_set_new(reply, "locations", locations);
	json_object_set_new(reply, "signals", signals);
	json_object_set_new(reply, "libraries_of_methods", libraries_of_methods(server->live));
	// A program that is yet to be started may be for any CPU.
	json_t *registers = json_array();
	for (const struct arch *const *arch = arch_list; *arch; arch++)
		json_array_append_new(registers, register_names(*arch));
	json_object_set_new(reply, "registers", registers);
	server->has_started = true;
}

static void note_libraries(struct server *server, const json_t *request, json_t *reply)
{
	(void)request, (void)reply;
	target_refresh(live_target(server->live));
	server->libraries_changed = true;
	find_hooks(server);
}

static void set_locations(struct server *server, const json_t *request, json_t *reply)
{
	(void)reply;
	VEC(const char *) texts = {0};
	const json_t *list = json_object_get(request, "locations");
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_is_string(json_array_get(list, i)))
			vec_push(&texts, json_string_value(json_array_get(list, i)));
	if (locations_replace(&server->locations, texts.items, texts.len) && server->live)
		symbols_match_locations(&server->symbols, false);
	vec_deinit(&texts);
}

static void explain_location(struct server *server, const json_t *request, json_t *reply)
{
	const char *text = text_of(request, "location");
	char *suggestion = location_suggestion(&server->locations, text);
	json_object_set_new(reply, "has_matched",
			    json_boolean(location_has_matched(&server->locations, text)));
	json_object_set_new(reply, "suggestion", escaped(suggestion ? suggestion : ""));
	free(suggestion);
}

static void warn_of_tool(struct server *server)
{
	struct launch_watch watch = {.env = &server->live->env};
	vec_each (runtime, &server->live->runtimes) {
		const struct runtime_launch_ops *ops = (*runtime)->rt->ops->launch;
		if (!server->has_checked_for_tool && server->options->launch && ops &&
		    ops->is_tool && ops->is_tool(&watch)) {
			diagnostics_warn(
				watch.env->diagnostics,
				"gdb follows this build tool, and not a program that it starts; "
				"build first, and then debug the program itself");
			server->has_checked_for_tool = true;
		}
	}
}

static bool has_breakpoint(struct target *target, uint64_t address)
{
	const struct arch_kernel *kernel = target_arch(target)->kernel;
	uint8_t code[BREAKPOINT_SIZE_MAX];
	return target_read(target, address, code, kernel->breakpoint_size) &&
	       memcmp(code, kernel->breakpoint, kernel->breakpoint_size) == 0;
}

static void consider_new_code(struct server *server, uint64_t address, bool *has_mappings)
{
	struct program *program = live_program(server->live);
	vec_each (runtime, &server->live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (runtime_debug_of(rt->ops)->code_at_hook)
			address = runtime_debug_of(rt->ops)->code_at_hook(rt, address);
	}
	struct program_method *method = program_method_at(program, address);
	if (!method || method->code.address != address)
		return;
	// It may come from an assembly that was mapped a moment ago.
	if (!*has_mappings && !method->named && !method->code.dynamic) {
		target_refresh(live_target(server->live));
		*has_mappings = true;
		warn_of_tool(server);
	}
	bool is_armed = has_breakpoint(live_target(server->live), address);
	if (is_armed || !(method = live_method_now(server->live, method)))
		return;
	struct aliases aliases = {0};
	// It must also displace freed code that has a breakpoint.
	if (locations_want(&server->locations, program, method, &aliases) ||
	    symbols_want_place_of(&server->symbols, method))
		symbols_add_method(&server->symbols, method, true);
	// The same code may have been made again at the same address, over gdb's breakpoint.
	if (aliases.len && method->code.dynamic)
		symbols_renew_method(&server->symbols, method);
	vec_deinit(&aliases);
}

static void look_at_hook(struct server *server, const json_t *request, json_t *reply)
{
	(void)reply;
	struct live_program *live = server->live;
	struct target *target = live_target(live);
	bool has_mappings = server->libraries_changed || !live->runtimes.len || live->refusal;
	if (has_mappings)
		live_look_afresh(live);
	else
		live_look_again(live);
	if (server->hooks.are_provisional)
		find_hooks(server);
	if (server->libraries_changed && live->runtimes.len) {
		symbols_match_locations(&server->symbols, true);
		server->libraries_changed = false;
	}
	struct registers registers = registers_of(json_object_get(request, "registers"));
	unsigned word_size = target_arch(target)->word_size;
	for (unsigned i = 0; i < REGISTERS_MAX; i++)
		consider_new_code(server, registers.value[i], &has_mappings);
	for (uint64_t at = 0, word = 0; at < HOOK_STACK_SIZE; at += word_size)
		if (target_read(target, registers.value[REGISTER_SP] + at, &word, word_size))
			consider_new_code(server, word, &has_mappings);
}

static void look_at_stop(struct server *server, const json_t *request, json_t *reply)
{
	live_look_afresh(server->live);
	symbols_refresh(&server->symbols);
	if (server->libraries_changed)
		symbols_match_locations(&server->symbols, false);
	server->libraries_changed = false;
	struct odd_frames frames = {0};
	const json_t *threads = json_object_get(request, "threads");
	for (size_t i = 0; i < json_array_size(threads); i++) {
		const json_t *thread = json_array_get(threads, i);
		struct registers registers = registers_of(json_object_get(thread, "registers"));
		frames_walk_thread(&server->symbols, (pid_t)number_of(thread, "tid"), &registers,
				   &frames);
	}
	json_t *list = json_array();
	vec_each (frame, &frames)
		json_array_append_new(list, json_of_frame(frame));
	json_object_set_new(reply, "odd_frames", list);
	vec_deinit(&frames);
}

static const char *kind_of_place(struct server *server, struct program_method *method, uint64_t pc)
{
	struct program *program = live_program(server->live);
	if (!method)
		return module_is_native(target_module_at(live_target(server->live), pc)) ? "native"
											 : "stub";
	if (method->code.kind == KIND_STUB || method->code.kind == KIND_WRAPPER)
		return code_kind_name(method->code.kind);
	return method_is_own(program, method) ? "own" : "framework";
}

static struct program_method *method_now_at(struct server *server, uint64_t pc)
{
	live_look_again(server->live);
	struct program_method *method = program_method_at(live_program(server->live), pc);
	if (method && !method->named)
		target_refresh(live_target(server->live)); // for its assembly
	return method ? live_method_now(server->live, method) : NULL;
}

// Makes the code at one address known, which is quicker than a look at everything.
static void load_place(struct server *server, const json_t *request, json_t *reply)
{
	(void)reply;
	uint64_t pc = number_of(request, "pc");
	live_look_afresh(server->live);
	struct program_method *method = method_now_at(server, pc);
	if (method)
		symbols_add_method(&server->symbols, method, true);
	else
		symbols_add_stub(&server->symbols, pc);
}

static void look_at_place(struct server *server, const json_t *request, json_t *reply)
{
	uint64_t pc = number_of(request, "pc");
	struct program_method *method = method_now_at(server, pc);
	struct aliases aliases = {0};
	json_object_set_new(reply, "kind", json_string(kind_of_place(server, method, pc)));
	json_object_set_new(reply, "is_wanted",
			    json_boolean(method && locations_want(&server->locations,
								  live_program(server->live),
								  method, &aliases)));
	vec_deinit(&aliases);
}

// It is asked first without the registers, which are slow to get in a deep stack.
static void step_frame(struct server *server, const json_t *request, json_t *reply)
{
	struct registers registers = registers_of(json_object_get(request, "registers"));
	struct odd_frame odd;
	if (flag_of(request, "has_run"))
		live_look_again(server->live);
	if (!registers.valid)
		json_object_set_new(
			reply, "lacks_rules",
			json_boolean(frames_lack_rules(&server->symbols, number_of(request, "pc"),
						       flag_of(request, "after_call"))));
	else if (frames_step(server->live, &registers, &odd))
		json_object_set_new(reply, "frame", json_of_frame(&odd));
}

// `frames` has an address in each frame, from the innermost on.
static void list_handlers(struct server *server, const json_t *request, json_t *reply)
{
	struct program *program = live_program(server->live);
	const json_t *frames = json_object_get(request, "frames");
	struct handler_starts starts = {0};
	struct map seen = {0};
	for (size_t i = 0; i < json_array_size(frames); i++) {
		struct program_method *method = program_method_at(
			program, (uint64_t)json_integer_value(json_array_get(frames, i)));
		bool is_new = false;
		if (method && runtime_debug_of(method->runtime->ops)->regions_are_handlers)
			map_insert(&seen, method->code.address, &is_new);
		if (is_new && (!i || method_is_own(program, method)))
			handlers_find(program, method, &starts);
		if (!i && starts.len)
			json_object_set_new(
				reply, "method",
				json_pack("[II]", (json_int_t)method->code.address,
					  (json_int_t)method->code.address + method->code.size));
	}
	json_t *list = json_array();
	vec_each (address, &starts)
		json_array_append_new(list, json_integer((json_int_t)*address));
	json_object_set_new(reply, "handlers", list);
	const struct arch *arch = target_arch(live_target(server->live));
	struct strbuf result = {0};
	arch->storage->print_register(
		&result, (unsigned)arch->storage->dwarf_of_gpr(arch->isa->convention->result));
	json_object_set_new(reply, "result_register", escaped(result.data));
	strbuf_deinit(&result);
	map_deinit(&seen);
	vec_deinit(&starts);
}

static void judge_fault(struct server *server, const json_t *request, json_t *reply)
{
	live_look_afresh(server->live);
	json_object_set_new(reply, "is_crash",
			    json_boolean(fault_is_crash(
				    server->live, (int)number_of(request, "signal"),
				    (int)number_of(request, "code"), number_of(request, "address"),
				    number_of(request, "pc"))));
}

enum { STRING_SHOWN_MAX = 1 << 12 };

static void describe_object(struct server *server, const json_t *request, json_t *reply)
{
	uint64_t address = number_of(request, "address");
	vec_each (runtime, &server->live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		const struct object_type *type = object_type_at(rt, address);
		struct strbuf units = {0}, literal = {0};
		uint32_t length;
		if (!type)
			continue;
		json_object_set_new(reply, "type", escaped(object_type_name(type)));
		if (type->kind == TYPE_STRING &&
		    object_read_string(rt, address, STRING_SHOWN_MAX, &units, &length)) {
			utf8_add_utf16_literal(&literal, strbuf_text(&units), units.len / 2);
			strbuf_add(&literal, length > STRING_SHOWN_MAX ? "..." : "");
			json_object_set_new(reply, "string", escaped(literal.data));
		}
		strbuf_deinit(&units);
		strbuf_deinit(&literal);
	}
}

static void note_progress(struct server *server, const json_t *request, json_t *reply)
{
	(void)reply;
	server->is_waiting = flag_of(request, "is_waiting");
	server->has_stopped = !server->is_waiting;
	server->is_leaving = flag_of(request, "is_leaving");
}

static void note_failure(struct server *server, const json_t *request, json_t *reply)
{
	(void)reply;
	error_destroy(server->failure);
	server->failure = error_new(flag_of(request, "is_no_match") ? ERR_NO_MATCH : ERR_SYSTEM,
				    "%s", text_of(request, "message"));
	if (*text_of(request, "hint"))
		error_hint(server->failure, "%s", text_of(request, "hint"));
}

static const struct request_kind {
	const char *name;
	void (*answer)(struct server *server, const json_t *request, json_t *reply);
	bool needs_program;
	bool changes_symbols; // gdb can load files at that moment
} request_kinds[] = {
	{"start", start, false, true},
	{"libraries", note_libraries, true, false},
	{"locations", set_locations, false, true},
	{"explain", explain_location, false, false},
	{"hook", look_at_hook, true, true},
	{"stop", look_at_stop, true, true},
	{"place", look_at_place, true, false},
	{"load", load_place, true, true},
	{"frame", step_frame, true, false},
	{"handlers", list_handlers, true, false},
	{"fault", judge_fault, true, false},
	{"object", describe_object, true, false},
	{"progress", note_progress, false, false},
	{"failure", note_failure, false, false},
};

static json_t *take_paths(struct word_list *paths)
{
	json_t *list = json_array();
	vec_each (path, paths)
		json_array_append_new(list, json_string(path_basename(*path)));
	word_list_deinit(paths);
	return list;
}

static void add_news(struct server *server, json_t *reply)
{
	struct diagnostics *diagnostics = server->options->session->diagnostics;
	json_t *warnings = json_array(), *hooks = json_array();
	for (; server->warnings_sent < diagnostics->warnings.len; server->warnings_sent++)
		json_array_append_new(warnings,
				      escaped(diagnostics->warnings.items[server->warnings_sent]));
	json_object_set_new(reply, "warnings", warnings);
	vec_each (hook, &server->hooks)
		json_array_append_new(hooks, json_integer((json_int_t)*hook));
	json_object_set_new(reply, "hooks", hooks);
}

json_t *server_answer(struct server *server, const json_t *request)
{
	json_t *reply = json_object();
	for (const struct request_kind *kind = request_kinds;
	     kind < request_kinds + ARRAY_LEN(request_kinds); kind++) {
		if (strcmp(kind->name, text_of(request, "ask")) != 0)
			continue;
		if (json_object_get(request, "pid"))
			follow_process(server, request);
		if (server->live || !kind->needs_program)
			kind->answer(server, request, reply);
		if (!kind->changes_symbols)
			break;
		if (server->live)
			symbols_flush(&server->symbols, flag_of(request, "is_finishing"),
				      &server->changes);
		json_object_set_new(reply, "remove", take_paths(&server->changes.removed));
		json_object_set_new(reply, "add", take_paths(&server->changes.added));
	}
	add_news(server, reply);
	return reply;
}

void server_adopt(struct server *server, struct live_program *live)
{
	take_program(server, live);
	symbols_refresh(&server->symbols);
}

void server_deinit(struct server *server)
{
	close_program(server);
	locations_deinit(&server->locations);
	word_list_deinit(&server->changes.removed);
	word_list_deinit(&server->changes.added);
	vec_deinit(&server->hooks);
	free(server->executable);
	// gdb has shown these.
	struct diagnostics *diagnostics = server->options->session->diagnostics;
	if (server->has_started) {
		diagnostics_deinit(diagnostics);
		diagnostics->partial = false;
	}
}
