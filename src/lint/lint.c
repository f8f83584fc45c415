#include "lint/lint.h"

#include "lint/check.h"
#include "runtime/artifacts.h"

static const struct lint_verdict UNREADABLE = {
	RULE_OBJECT_UNREADABLE, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
	.mend = "Register a whole ELF object, with a symfile_size that includes its section "
		"headers."};
static const struct lint_verdict NOT_MAPPED = {
	RULE_CODE_NOT_MAPPED, .concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "Give the addresses at which the code runs, and unregister an object before its "
		"code is unmapped."};
static const struct lint_verdict NOT_EXECUTABLE = {
	RULE_CODE_NOT_MAPPED, .concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "If the code is written through one mapping and run through another, give the "
		"addresses of the second."};

struct examination {
	struct lint *lint;
	struct program *program;
	const struct artifacts *artifacts;
	struct site site;
	struct neighbourhood *neighbourhood;
	bool has_mapped_code;
	struct strbuf code; // scratch
};

// LLVM's writer keeps the names of sections in .strtab, unlike the GNU tools and hand-made writers.
static bool is_from_llvm(const struct object *object)
{
	return object->type == ET_REL && object_section_named(object, ".note.GNU-stack") &&
	       !object_section_named(object, ".shstrtab");
}

// A linker describes its stubs with an FDE, and gives them no symbols.
static bool is_linker_stub(const struct object *object, struct range code)
{
	static const char *const names[] = {".plt", ".plt.got", ".plt.sec"};
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const struct object_section *section = object_section_named(object, names[i]);
		if (section && code.start - section->address < section->size)
			return true;
	}
	return false;
}

static void batch(struct object_check *check)
{
	const struct description *description = check->description;
	vec_each (unit, &description->info.units) {
		const struct line_table *lines = (*unit)->lines;
		check->has_variables |= (*unit)->has_variables;
		check->marks_prologues |= lines && lines->marks_prologues;
	}
	// Both lists are sorted, and a function may have several FDEs.
	const struct object_function *function = description->functions.items;
	size_t left = description->functions.len;
	vec_each (frame, &description->frames) {
		for (; left && function->range.end <= frame->range.start; left--)
			function++;
		if (!check->stray_frame &&
		    (!left || !range_overlaps(function->range, frame->range)) &&
		    !is_linker_stub(&description->object, frame->range))
			check->stray_frame = frame->owner;
	}
}

// Empty where the code is not known.
static struct bytes code_of(struct examination *exam, const struct artifact_object *artifact,
			    const struct function_check *check)
{
	const struct description *description = check->in->description;
	const struct object_function *function = check->function;
	uint64_t size = function->range.end - function->range.start;
	bool overlaps_next = function != vec_last(&description->functions) &&
			     function[1].range.start < function->range.end;
	if (size > STACK_USE_CODE_MAX || overlaps_next || !is_for_own_cpu(check->in))
		return (struct bytes){0};
	if (artifact->unregistered_after)
		return artifact_code_at(artifact, function->range.start, size);
	strbuf_truncate(&exam->code, 0);
	strbuf_add_repeated(&exam->code, 0, size);
	if (!map_find(&exam->neighbourhood->stale, artifact->number) &&
	    target_read(exam->artifacts->env->target, function->range.start, exam->code.data, size))
		return (struct bytes){(const uint8_t *)exam->code.data, size};
	return object_function_code(function, &description->object);
}

// A description of freed code does no harm. But if none of the described code is mapped, the
// addresses must be wrong.
static void check_memory(struct examination *exam, struct function_check *check)
{
	struct range range = check->function->range;
	enum memory_kind kind = artifacts_memory_at(exam->artifacts, range.start);
	unsigned losses = exam->has_mapped_code ? 0 : LOSS_ALL;
	if (kind == MEMORY_UNMAPPED)
		report_function(check, losing(NOT_MAPPED, losses, losses),
				"Nothing is mapped at " RANGE_FORMAT ".", RANGE_ARGS(range));
	else if (kind == MEMORY_DATA)
		report_function(check, NOT_EXECUTABLE,
				"The memory at " RANGE_FORMAT " is not executable now.",
				RANGE_ARGS(range));
}

static void check_function(struct examination *exam, const struct artifact_object *artifact,
			   struct function_check *check)
{
	const struct object_function *function = check->function;
	check->live = function->end_is_known ? function->range : range_of(function->range.start, 1);
	if (!check_placement(check))
		return;
	if (!artifact->unregistered_after)
		check_memory(exam, check);
	stack_use_trace(check->in->arch, code_of(exam, artifact, check), function->range.start,
			&check->stack);
	if (check->stack.end && function->end_is_known)
		check->live.end = check->stack.end;
	const struct debug_unit *unit = check_units(check);
	if (unit)
		check_lines(check, unit);
	check_variables(check);
	check_unwinding(check);
	vec_deinit(&check->stack.points);
}

static void check_object(struct examination *exam, const struct artifact_object *artifact,
			 struct object_check *check)
{
	struct description *description = check->description;
	batch(check);
	if (!description->object.is_over_budget && !check_whole_object(check))
		return;
	vec_each (function, &description->functions) {
		if (description->object.is_over_budget)
			break;
		struct function_check each = {
			.in = check,
			.function = function,
			.name = function->name ? native_demangle(exam->artifacts->env->native,
								 function->name)
					       : "?",
		};
		check_function(exam, artifact, &each);
		exam->lint->function_count++;
	}
	if (description->object.is_over_budget)
		diagnostics_partial(
			program_info(exam->program)->diagnostics,
			"object %u of %s is not checked in full: its tables describe far more than "
			"its size accounts for",
			check->site.object, check->site.source);
}

// An entry that holds no ELF object is reported as a flaw of the registration (flaws.c).
static bool is_examined(const struct artifact_object *artifact)
{
	return object_has_magic(artifact->image);
}

static struct site site_of(const struct examination *exam, const struct artifact_object *artifact,
			   const struct description *description)
{
	struct site site = exam->site;
	if (!site.is_file)
		site.object = artifact->number;
	site.is_from_llvm = is_from_llvm(&description->object);
	return site;
}

static void gather_claims(struct examination *exam, const struct artifact_object *artifact)
{
	struct description description;
	error_destroy(description_read(artifact->image, &description));
	struct site site = site_of(exam, artifact, &description);
	neighbourhood_add(exam->neighbourhood, &site, artifact->unregistered_after, &description);
	vec_each (function, &description.functions)
		exam->has_mapped_code |=
			artifact->unregistered_after ||
			artifacts_memory_at(exam->artifacts, function->range.start) !=
				MEMORY_UNMAPPED;
	description_deinit(&description);
}

static void examine(struct examination *exam, const struct artifact_object *artifact)
{
	struct description description;
	struct error *err = description_read(artifact->image, &description);
	struct object_check check = {.findings = &exam->lint->findings,
				     .site = site_of(exam, artifact, &description),
				     .description = &description,
				     .arch = program_info(exam->program)->arch};
	bool is_unsupported = err && err->code == ERR_UNSUPPORTED;
	exam->lint->object_count += !is_unsupported;
	if (is_unsupported)
		diagnostics_partial(program_info(exam->program)->diagnostics,
				    "an object of %s is not checked: %s", exam->site.source,
				    err->message);
	else if (err)
		report_object(&check, UNREADABLE, "The object cannot be opened: %s.", err->message);
	else
		check_object(exam, artifact, &check);
	error_destroy(err);
	description_deinit(&description);
}

static void examine_objects(struct examination *exam, const struct artifacts *artifacts)
{
	struct neighbourhood own = {0};
	exam->neighbourhood = exam->site.is_file ? &exam->lint->files : &own;
	// Which objects are stale must be known first: the code in memory is not theirs.
	vec_each (artifact, &artifacts->objects)
		gather_claims(exam, artifact);
	neighbourhood_check(&own, &exam->lint->findings);
	vec_each (artifact, &artifacts->objects) {
		if (is_examined(artifact))
			examine(exam, artifact);
		else
			exam->lint->object_count += !artifact->is_foreign;
		diagnostics_progress(program_info(exam->program)->diagnostics, "objects",
				     artifact->number, artifacts->objects.len);
	}
	neighbourhood_deinit(&own);
}

struct error *lint_program(struct lint *lint, struct program *program)
{
	const struct program_info *info = program_info(program);
	struct artifacts artifacts = {0};
	struct error *err = program_collect_artifacts(program, &artifacts);
	struct examination exam = {
		.lint = lint,
		.program = program,
		.artifacts = &artifacts,
		.site = {.source = info->title,
			 .command = info->command,
			 .pid = info->pid,
			 .is_file = info->is_record},
	};
	if (!err) {
		judge_flaws(&artifacts, exam.site, &lint->findings);
		exam.site.object =
			(uint32_t)lint->files.objects.len + 1; // a file's number in the run
		examine_objects(&exam, &artifacts);
		lint->program_count++;
		lint->record_count += artifacts.record_count;
	}
	strbuf_deinit(&exam.code);
	artifacts_deinit(&artifacts);
	return err;
}

void lint_finish(struct lint *lint)
{
	neighbourhood_check(&lint->files, &lint->findings);
	findings_put_errors_first(&lint->findings);
}

void lint_deinit(struct lint *lint)
{
	findings_deinit(&lint->findings);
	neighbourhood_deinit(&lint->files);
}
