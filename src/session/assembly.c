// An assembly as a target: picks its methods, has them compiled, and reads the child that did so.
#include "base/clock.h"
#include "base/text.h"
#include "launch/compiler.h"
#include "program/cil.h"
#include "program/source.h"
#include "select/declared.h"
#include "session/session.h"

#define PATIENCE_NS (30 * NS_PER_SECOND)
enum { FAILURES_SHOWN_MAX = 10 };
// A call in machine code may be one that is this many inlined calls further on in the IL.
enum { INLINED_LEVELS = 4 };

// Methods that were passed over for one reason.
struct left_out {
	size_t count;
	const char *first; // its name
	unsigned arity;	   // likewise
};

struct job {
	const struct session_options *options;
	struct assembly_file assembly;
	VEC(struct declared_word) words;
	const struct declared_word *word; // at hand
	struct compile_requests requests;
	struct compiler *compiler; // the program owns it
	size_t named_count;	   // of the first requests; the rest are what those call
	struct map rows_seen;	   // by request_callee()
	bool for_initializer;	   // as in the request whose callees are at hand
	struct left_out generic, bodiless;
	struct arena texts;
};

static void leave_out(struct job *job, struct left_out *group, const char *name, unsigned arity)
{
	if (!group->count++)
		*group = (struct left_out){1, arena_strdup(&job->texts, name), arity};
}

static void request(void *arg, uint32_t row, const char *name)
{
	struct job *job = arg;
	const struct metadata *md = &job->assembly.md;
	unsigned arity = assembly_file_arity(&job->assembly, row);
	if (!metadata_cell(md, COL_METHOD_RVA, row))
		leave_out(job, &job->bodiless, name, arity);
	else if (arity == job->word->argument_count)
		vec_push(&job->requests,
			 (struct compile_request){
				 row, job->word->type_arguments, arena_strdup(&job->texts, name),
				 assembly_file_is_initializer(&job->assembly, row), NULL});
	else if (arity)
		leave_out(job, &job->generic, name, arity);
}

// NULL if no generic method was left out.
static struct error *explain_generic(const struct job *job)
{
	const struct left_out *group = &job->generic;
	if (!group->count)
		return NULL;
	struct error *err =
		error_new(ERR_NO_MATCH, "%s has no code until it is given %u type argument%s",
			  group->first, group->arity, text_plural(group->arity));
	if (group->count > 1)
		error_wrap(err, "%zu generic methods are left out", group->count);
	return error_hint(err, "Write types in the place of the type parameters, as in "
			       "'Cache<int>.Get' or 'Max<double>'.");
}

static struct error *explain_no_request(const struct job *job)
{
	if (job->generic.count)
		return explain_generic(job);
	if (job->bodiless.count)
		return error_new(ERR_NO_MATCH, "%s has no IL to compile: it is abstract or extern",
				 job->bodiless.first);
	return error_new(ERR_NO_MATCH, "no generic method matches '%s'", job->word->text);
}

static struct error *gather_requests(struct job *job, struct session_words wanted)
{
	static const char *const everything[] = {"*"};
	if (!wanted.len)
		wanted = (struct session_words){everything, ARRAY_LEN(everything)};
	for (size_t i = 0; i < wanted.len; i++) {
		struct declared_word word;
		declared_word_init(&word, wanted.items[i], job->options->exact);
		vec_push(&job->words, word);
		job->word = vec_last(&job->words);
		job->generic = job->bodiless = (struct left_out){0};
		size_t before = job->requests.len;
		TRY(declared_select(&job->assembly.md, &job->assembly.image, vec_last(&job->words),
				    request, job));
		if (job->requests.len == before)
			return explain_no_request(job);
		if (!word.argument_count)
			diagnostics_warn_error(job->options->diagnostics, explain_generic(job));
	}
	return NULL;
}

static void request_callee(void *arg, uint32_t row)
{
	struct job *job = arg;
	bool is_new;
	map_insert(&job->rows_seen, 2 * (uint64_t)row + job->for_initializer, &is_new);
	if (is_new && metadata_cell(&job->assembly.md, COL_METHOD_RVA, row) &&
	    !assembly_file_arity(&job->assembly, row))
		vec_push(&job->requests,
			 (struct compile_request){row, "", "a callee", job->for_initializer, NULL});
}

// A listing can follow a call only if the callee has been compiled too.
static void request_callees(struct job *job)
{
	long depth = job->options->callee_depth;
	job->named_count = job->requests.len;
	size_t next = 0;
	for (long level = 0; depth && level < depth + INLINED_LEVELS; level++)
		for (size_t end = job->requests.len; next < end; next++) {
			job->for_initializer = job->requests.items[next].for_initializer;
			assembly_file_each_callee(&job->assembly, job->requests.items[next].row,
						  request_callee, job);
		}
}

// The same in both copies of the assembly. Conversion operators can share a name.
static void format_identity(struct program *program, struct program_method *method,
			    struct strbuf *out)
{
	struct cil_code code = {0};
	struct error *err = program_method_cil(program, method, &code);
	strbuf_truncate(out, 0);
	strbuf_printf(out, "%u %s", err ? 0 : code.method->row,
		      program_method_name(program, method));
	error_destroy(err);
	cil_code_deinit(&code);
}

// What a static constructor calls is compiled in the copy for initializers, and may be compiled in
// the main copy too.
static void pair_copies(struct program *program, const struct method_list *methods,
			const char *file, const char *initializers)
{
	const char *const modules[] = {file, initializers};
	struct bytemap originals = {0};
	struct strbuf key = {0};
	for (size_t copy = 0; copy < ARRAY_LEN(modules); copy++) {
		vec_each (method, methods) {
			const char *name = program_method_name(program, *method);
			const char *module = program_method_module(program, *method);
			if (!name || !module || strcmp(module, modules[copy]) != 0 ||
			    (*method)->code.kind != KIND_JIT || text_ends_with(name, "..cctor()"))
				continue;
			format_identity(program, *method, &key);
			union map_value *original =
				&bytemap_insert(&originals, key.data, key.len, NULL)->value;
			if (modules[copy] == file)
				original->pointer = *method;
			else
				(*method)->original = original->pointer;
		}
	}
	strbuf_deinit(&key);
	bytemap_deinit(&originals);
}

// Drops every method of the child that is not one of those asked for.
static struct error *limit_to_requests(struct job *job, struct program *program, bool preselected)
{
	struct method_list methods = {0};
	TRY(program_require_runtime(program));
	TRY(program_list_methods(program, false, &methods));
	const char *file = path_basename(job->assembly.path);
	const char *initializers = compiler_initializers_module(job->compiler);
	// For a renamed copy of one of its own libraries, a runtime loads the original.
	const char *original = metadata_string(&job->assembly.md, COL_MODULE_NAME, 1);
	if (strcmp(initializers, file) != 0)
		pair_copies(program, &methods, file, initializers);
	size_t kept = 0;
	vec_each (method, &methods) {
		const char *name = program_method_name(program, *method);
		const char *module = program_method_module(program, *method);
		if (!name || !module)
			continue;
		const char *home = text_ends_with(name, "..cctor()") ? initializers : file;
		bool is_asked_for = false;
		if ((strcmp(module, home) == 0 ||
		     (home == file && strcmp(module, original) == 0)) &&
		    (*method)->code.kind == KIND_JIT)
			vec_each (word, &job->words)
				is_asked_for = is_asked_for || declared_word_matches(word, name);
		if (strcmp(module, initializers) == 0)
			(*method)->module = bytemap_intern(&program->texts, file);
		if (is_asked_for)
			methods.items[kept++] = *method;
	}
	methods.len = kept;
	program->only = methods;
	program->info.preselected = preselected;
	return kept ? NULL : error_new(ERR_UNAVAILABLE, "the runtime compiled nothing of %s", file);
}

// The first failure if there is no success; otherwise the failures become warnings.
static struct error *report_failures(const struct job *job)
{
	const struct compile_requests named = {.items = job->requests.items,
					       .len = job->named_count};
	size_t failures = 0;
	vec_each (request, &named)
		failures += request->failure != NULL;
	size_t shown = 0;
	vec_each (request, &named) {
		if (!request->failure || shown++ >= FAILURES_SHOWN_MAX)
			continue;
		struct error *err = error_new(ERR_UNAVAILABLE, "cannot compile %s: %s",
					      request->name, request->failure);
		if (failures == named.len)
			return err;
		diagnostics_partial_error(job->options->diagnostics, err);
	}
	if (failures > FAILURES_SHOWN_MAX)
		diagnostics_partial(job->options->diagnostics,
				    "%zu more methods cannot be compiled",
				    failures - FAILURES_SHOWN_MAX);
	return NULL;
}

static void end_compiler(void *compiler)
{
	compiler_destroy(compiler);
}

static struct error *compile(struct job *job, struct program **ret)
{
	struct compiler_options options = {
		.runtime = job->options->runtime,
		.patience_ns = PATIENCE_NS,
		.diagnostics = job->options->diagnostics,
	};
	struct compiler *compiler;
	TRY(compiler_start(&job->assembly, &options, &job->requests, &compiler));
	struct error *err = report_failures(job);
	if (!err)
		err = session_open_process(job->options, compiler_pid(compiler), ret);
	if (err) {
		compiler_destroy(compiler);
		return err;
	}
	(*ret)->release = end_compiler;
	(*ret)->release_arg = job->compiler = compiler;
	return NULL;
}

static struct error *refuse_reference_assembly(const struct job *job, const char *path)
{
	if (!assembly_file_is_reference_only(&job->assembly))
		return NULL;
	return error_hint(
		error_new(ERR_UNSUPPORTED, "%s is a reference assembly, which has no code", path),
		"Use the file of that name in bin/ or lib/, not the one in ref/.");
}

struct error *session_open_assembly(const struct session_options *options, const char *path,
				    struct session_words wanted, struct program **ret)
{
	struct job job = {.options = options};
	TRY(assembly_file_open(path, &job.assembly));
	struct program *program = NULL;
	struct error *err = refuse_reference_assembly(&job, path);
	if (!err)
		err = gather_requests(&job, wanted);
	if (!err) {
		request_callees(&job);
		err = compile(&job, &program);
	}
	if (!err) {
		program->info.title = program->info.command = arena_strdup(&program->arena, path);
		program->info.pid = 0;
		err = limit_to_requests(&job, program, wanted.len > 0);
	}
	if (err)
		program_destroy(program);
	else
		*ret = program;
	vec_each (word, &job.words)
		declared_word_deinit(word);
	vec_deinit(&job.words);
	vec_deinit(&job.requests);
	map_deinit(&job.rows_seen);
	arena_deinit(&job.texts);
	assembly_file_close(&job.assembly);
	return err;
}
