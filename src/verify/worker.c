// One thread's share of a batch.
#include "base/file.h"
#include "cil/context.h"
#include "cil/csharp_format.h"
#include "cil/format.h"
#include "cil/symbols.h"
#include "select/il_select.h"
#include "select/pattern.h"
#include "verify/batch.h"

// Source lines for findings. The symbol file of the latest module is kept open. Zero is empty.
struct symbols {
	struct il_lines lines;
	const struct cil_module *module;
	struct cil_symbols file;
	VEC(struct bytes) mappings;
};

// `arg` is the struct symbols, or NULL to find no file.
static bool map_local_file(void *arg, const char *path, struct bytes *ret)
{
	struct symbols *symbols = arg;
	*ret = (struct bytes){0};
	if (symbols)
		error_destroy(file_map(path, ret));
	if (symbols && ret->len)
		vec_push(&symbols->mappings, *ret);
	return ret->len;
}

static void symbols_deinit(struct symbols *symbols)
{
	cil_symbols_deinit(&symbols->file);
	vec_each (mapping, &symbols->mappings)
		file_unmap(mapping);
	vec_deinit(&symbols->mappings);
	vec_deinit(&symbols->lines);
	*symbols = (struct symbols){0};
}

// Sets `lines`, which are empty if none are known. `module` may be NULL. Unless it `is_local`, its
// path is a target's, and only an embedded PDB is used. An error is given once for a module.
static struct error *symbols_read(struct symbols *symbols, const struct cil_module *module,
				  uint32_t row, bool is_local)
{
	symbols->lines.len = 0;
	if (!module)
		return NULL;
	if (module != symbols->module)
		symbols_deinit(symbols);
	symbols->module = module;
	TRY(cil_symbols_seek(&symbols->file, &module->image, &module->md, module->path,
			     map_local_file, is_local ? symbols : NULL));
	cil_symbols_read_lines(&symbols->file, row, &symbols->lines);
	return NULL;
}

struct batch_worker {
	const struct batch_options *options;
	struct checker *checker;
	struct il_selector *selector;
	VEC(struct pattern *) yields;
	struct strbuf name;

	struct batch_part *part;
	struct symbols symbols;
	struct map is_yield; // by cil_method
	// Invalid bodies by process, name and IL: how many were kept early, and met in this part.
	struct map kept_early, met;
};

static void format_callee(const struct cil_method *method, struct strbuf *out)
{
	if (method->module && method->row) {
		format_method_whole(&(struct formatter){.md = &method->module->md}, method->row,
				    out);
		return;
	}
	if (method->owner)
		cil_format_type(NULL,
				method->owner->class ? method->owner->class->type : method->owner,
				out);
	else
		strbuf_add(out, "DynamicClass");
	for (char *slash; out->data && (slash = strchr(out->data, '/'));)
		*slash = '.';
	strbuf_printf(out, ".%s", method->name);
}

static bool is_yield(void *arg, const struct cil_method *method)
{
	struct batch_worker *worker = arg;
	bool is_new;
	union map_value *known = map_insert(&worker->is_yield, (uintptr_t)method, &is_new);
	if (is_new) {
		strbuf_truncate(&worker->name, 0);
		format_callee(method, &worker->name);
		vec_each (pattern, &worker->yields) {
			enum match match = pattern_match(*pattern, strbuf_text(&worker->name));
			known->number |= match == MATCH_DIRECT || match == MATCH_ANY_CASE;
		}
	}
	worker->part->yield_calls += known->number;
	return known->number;
}

static void keep_finding(struct batch_worker *worker, struct batch_finding kept)
{
	struct arena *texts = &worker->part->texts;
	struct finding *finding = &kept.finding;
	finding->message = arena_strdup(texts, finding->message);
	if (finding->hint != verify_rules[finding->rule].hint)
		finding->hint = arena_strdup(texts, finding->hint);
	finding->expected = arena_strdup(texts, finding->expected);
	finding->found = arena_strdup(texts, finding->found);
	for (size_t i = 0; i < finding->row_count; i++) {
		finding->rows[i].operand = arena_strdup(texts, finding->rows[i].operand);
		finding->rows[i].note = arena_strdup(texts, finding->rows[i].note);
	}
	const struct il_line *line = il_line_at(&worker->symbols.lines, finding->offset);
	kept.file = line ? arena_strdup(texts, line->file->path) : NULL;
	kept.line = line ? line->line : 0;
	vec_push(&worker->part->findings, kept);
}

static void keep_findings(struct batch_worker *worker, struct il_found *found,
			  const struct finding *findings, size_t count)
{
	struct batch_part *part = worker->part;
	struct batch_finding kept = {
		.module = arena_strdup(&part->texts, found->module_name),
		.method = arena_strdup(&part->texts, il_found_name(found)),
		.token = found->module ? TOKEN(TABLE_METHOD, found->row) : 0,
	};
	struct error *err =
		symbols_read(&worker->symbols, found->module, found->row, part->is_file);
	if (part->lines_err)
		error_destroy(err);
	else
		part->lines_err = err;
	for (size_t i = 0; i < count; i++) {
		kept.finding = findings[i];
		keep_finding(worker, kept);
	}
}

// A header that is malformed is the IL's fault; anything else only keeps it from being checked.
static void keep_unreadable(struct batch_worker *worker, struct il_found *found)
{
	enum rule rule = found->why->code == ERR_MALFORMED && found->module ? RULE_BAD_BODY
									    : RULE_UNREADABLE;
	struct finding finding = {.rule = rule,
				  .origin_offset = NO_OFFSET,
				  .message = found->why->message,
				  .hint = found->why->hint ? found->why->hint
							   : verify_rules[rule].hint};
	worker->part->bodies[verify_rules[rule].verdict]++;
	keep_findings(worker, found, &finding, 1);
}

// Whether an invalid body is one that an earlier part has; if not, an early part now takes it.
static bool was_kept_early(struct batch_worker *worker, struct il_found *found)
{
	const struct batch_part *part = worker->part;
	if (part->is_file || (!part->is_early && worker->kept_early.len == 0))
		return false;
	const char *name = il_found_name(found);
	struct bytes il = found->code->body.code;
	uint64_t key = hash_number(hash_bytes(name, strlen(name)) + (uint64_t)part->pid) ^
		       hash_bytes(il.data, il.len);
	bool is_new;
	union map_value *kept = map_insert(&worker->kept_early, key, &is_new);
	if (++map_insert(&worker->met, key, &is_new)->number <= kept->number)
		return true;
	kept->number += part->is_early;
	return false;
}

static void check_body(void *arg, struct il_found *found)
{
	struct batch_worker *worker = arg;
	struct batch_part *part = worker->part;
	if (!found->code) {
		if (!part->is_early)
			keep_unreadable(worker, found);
		return;
	}
	struct check_options options = {
		.is_yield = worker->yields.len ? is_yield : NULL,
		.arg = worker,
		.skip_routine = !worker->options->all_routine &&
				part->bodies[VERDICT_UNVERIFIABLE] >= ROUTINE_BODIES_MAX,
	};
	size_t yield_calls = part->yield_calls;
	const struct check_result *result = checker_run(worker->checker, found->code, &options);
	if (result->verdict == VERDICT_INVALID ? was_kept_early(worker, found) : part->is_early) {
		part->yield_calls = yield_calls;
		return;
	}
	part->bodies[result->verdict]++;
	if (result->findings.len)
		keep_findings(worker, found, result->findings.items, result->findings.len);
}

static void check_draft(void *arg, const struct il_draft *draft)
{
	struct batch_worker *worker = arg;
	strbuf_truncate(&worker->name, 0);
	method_name_format(&draft->name, &worker->name);
	struct il_found found = {.name = strbuf_text(&worker->name)};
	if (!il_selector_takes(worker->selector, found.name))
		return;
	const struct check_result *result = checker_run_draft(worker->checker, draft);
	if (result->verdict != VERDICT_INVALID) {
		diagnostics_warn(worker->options->diagnostics,
				 "%s is not checked: it was never completed, and its ILGenerator "
				 "stops midway, with a label or a block open",
				 found.name);
		return;
	}
	worker->part->bodies[VERDICT_INVALID]++;
	keep_findings(worker, &found, result->findings.items, result->findings.len);
}

struct batch_worker *worker_create(const struct batch_options *options)
{
	struct batch_worker *worker = xcalloc(1, sizeof(*worker));
	worker->options = options;
	worker->checker = checker_create();
	worker->selector = il_selector_create(options->methods.items, options->methods.len,
					      options->exact, check_body, worker);
	vec_each (word, &options->yields)
		vec_push(&worker->yields, pattern_create(*word));
	return worker;
}

void worker_destroy(struct batch_worker *worker)
{
	if (!worker)
		return;
	checker_destroy(worker->checker);
	il_selector_destroy(worker->selector);
	vec_each (pattern, &worker->yields)
		pattern_destroy(*pattern);
	vec_deinit(&worker->yields);
	strbuf_deinit(&worker->name);
	map_deinit(&worker->kept_early);
	free(worker);
}

// Both are keyed by addresses in a context that is about to go.
static void end_part(struct batch_worker *worker)
{
	symbols_deinit(&worker->symbols);
	map_deinit(&worker->is_yield);
}

void worker_check_file(struct batch_worker *worker, struct batch_part *part)
{
	struct cil_module *module;
	worker->part = part;
	part->err = assembly_open(part->title, &worker->options->references, &module);
	if (part->err)
		return;
	il_select_in_module(worker->selector, module);
	end_part(worker);
	cil_context_destroy(module->context);
}

static void add_references(void *arg, struct cil_module *module)
{
	const struct batch_worker *worker = arg;
	if (module->is_core)
		vec_each (reference, &worker->options->references)
			cil_context_search(module->context, *reference);
}

struct error *worker_check_program(struct batch_worker *worker, struct batch_part *part,
				   struct program *program)
{
	worker->part = part;
	struct error *err = NULL;
	if (worker->options->references.len)
		err = program_visit_il(
			program, (struct il_visitor){.module = add_references, .arg = worker});
	if (!err)
		err = il_select_fileless(worker->selector, program);
	if (!err && !part->is_early)
		err = program_visit_il(program,
				       (struct il_visitor){.draft = check_draft, .arg = worker});
	if (!err)
		err = il_select_in_files(worker->selector, program);
	end_part(worker);
	map_deinit(&worker->met);
	return err;
}

const struct il_selector *worker_selector(const struct batch_worker *worker)
{
	return worker->selector;
}
