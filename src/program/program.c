// What every source shares: the methods by id, and the caches in front of the source.
#include <inttypes.h>

#include "program/cil.h"
#include "program/source.h"

enum { CODE_SIZE_MAX = 16 << 20 };

void program_destroy(struct program *program)
{
	if (!program)
		return;
	program->source->close(program);
	program_forget_references(program);
	bytemap_deinit(&program->source_texts);
	vec_deinit(&program->source_folders);
	vec_deinit(&program->info.runtimes);
	vec_deinit(&program->methods);
	vec_deinit(&program->only);
	samples_deinit(&program->samples);
	withheld_deinit(&program->withheld);
	bytemap_deinit(&program->texts);
	arena_deinit(&program->arena);
	if (program->release)
		program->release(program->release_arg);
	free(program);
}

const struct program_info *program_info(const struct program *program)
{
	return &program->info;
}

const struct samples *program_samples(const struct program *program)
{
	return program->samples.rate_hz ? &program->samples : NULL;
}

struct error *program_require_runtime(struct program *program)
{
	return program->source->require_runtime(program);
}

struct error *program_check_reads(struct program *program)
{
	return program->source->check_reads && !program_samples(program)
		       ? program->source->check_reads(program)
		       : NULL;
}

struct program_method *program_add_method(struct program *program, const struct method *code,
					  const struct program_runtime *runtime)
{
	struct program_method *method = arena_new(&program->arena, struct program_method);
	method->code = *code;
	method->id = (uint32_t)program->methods.len;
	method->runtime = runtime;
	vec_push(&program->methods, method);
	return method;
}

static int by_address(const void *left, const void *right)
{
	const struct method *a = &(*(struct program_method *const *)left)->code;
	const struct method *b = &(*(struct program_method *const *)right)->code;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->born_ns, b->born_ns);
}

void method_list_sort_by_address(struct method_list *list)
{
	// A runtime that walks its code heaps gives them in order.
	size_t sorted = 1;
	while (sorted < list->len &&
	       by_address(&list->items[sorted - 1], &list->items[sorted]) <= 0)
		sorted++;
	if (sorted < list->len)
		vec_sort(list, by_address);
}

struct error *program_list_methods_with(struct program *program, const struct name_words *words,
					bool with_precompiled, struct method_list *out)
{
	vec_each (method, &program->only)
		vec_push(out, *method);
	if (!program->only.len)
		TRY(program->source->list_methods(program, words, with_precompiled, out));
	method_list_sort_by_address(out);
	return NULL;
}

struct error *program_list_methods(struct program *program, bool with_precompiled,
				   struct method_list *out)
{
	return program_list_methods_with(program, NULL, with_precompiled, out);
}

void program_list_replaced(struct program *program, const struct method_list *methods,
			   struct method_list *out)
{
	program->source->list_replaced(program, methods, out);
}

void program_warn_of_missing_precompiled(struct program *program)
{
	if (program->info.lacks_precompiled)
		diagnostics_partial(
			program->info.diagnostics,
			"precompiled methods that no stack, sample or call refers to are not "
			"in the snapshot");
}

void program_confirm_methods(struct program *program, struct method_list *list)
{
	if (program->source->confirm_methods)
		program->source->confirm_methods(program, list);
}

void program_each_declared(struct program *program, bool (*wanted)(void *arg, const char *method),
			   name_visit_fn *visit, void *arg)
{
	if (program->source->each_declared)
		program->source->each_declared(program, wanted, visit, arg);
}

struct program_method *program_method_at(struct program *program, uint64_t address)
{
	return program->source->method_at(program, address);
}

struct program_method *program_method_by_id(const struct program *program, uint32_t id)
{
	return id < program->methods.len ? program->methods.items[id] : NULL;
}

struct program_method *program_function_at(struct program *program, uint64_t address)
{
	return program->source->function_at(program, address);
}

const char *program_method_name(struct program *program, struct program_method *method)
{
	if (!method->named)
		program->source->name_method(program, method);
	method->named = true;
	return method->name;
}

const char *program_method_module(struct program *program, struct program_method *method)
{
	program_method_name(program, method);
	return method->module;
}

const struct method_summary *program_method_summary(struct program *program,
						    struct program_method *method, unsigned parts)
{
	struct method_query query = {.parts = parts & INFO_SUMMARY & ~method->summary_parts};
	if (query.parts) {
		struct method_info info = {.summary = method->summary};
		program->source->describe(program, method, &query, &info);
		method->summary = info.summary;
		method->summary_parts |= (uint16_t)query.parts;
	}
	return &method->summary;
}

struct error *program_method_code(struct program *program, struct program_method *method,
				  struct strbuf *out)
{
	strbuf_truncate(out, 0);
	if (method->code.size > CODE_SIZE_MAX)
		return error_new(ERR_LIMIT,
				 "the code at 0x%" PRIx64
				 " claims %u bytes, over the limit of %d MB",
				 method->code.address, method->code.size, CODE_SIZE_MAX >> 20);
	if (method->kept_code) {
		strbuf_add_bytes(out, method->kept_code, method->code.size);
	} else {
		strbuf_add_repeated(out, 0, method->code.size);
		TRY(program->source->read_code(program, method, (uint8_t *)out->data));
	}
	withheld_code(program, method, out);
	return NULL;
}

void program_method_info(struct program *program, struct program_method *method,
			 struct method_query query, struct method_info *out)
{
	method_info_clear(out);
	if (query.parts & INFO_SUMMARY)
		out->summary = *program_method_summary(program, method, query.parts);
	query.parts &= INFO_ALL & ~INFO_SUMMARY;
	struct method_query unkept = {query.parts & ~(method->kept_info ? (unsigned)INFO_KEPT : 0),
				      query.code};
	if (method->kept_info)
		method_info_copy_lists(method->kept_info, &query, out);
	if (unkept.parts && program->source->describe)
		program->source->describe(program, method, &unkept, out);
	if (query.parts & INFO_MARKS)
		withheld_marks(program, method, &out->marks);
}

struct error *program_method_il(struct program *program, struct program_method *method,
				struct il_text *out)
{
	if (!withheld_take_il(program, method, out))
		TRY(program->source->read_il(program, method, out));
	withheld_il(program, method, out);
	return NULL;
}

struct error *program_method_cil(struct program *program, struct program_method *method,
				 struct cil_code *code)
{
	return program->source->read_cil(program, method, code);
}

struct error *program_visit_il(struct program *program, struct il_visitor visitor)
{
	if (!visitor.is_quiet)
		TRY(program_require_runtime(program));
	return program->source->visit_il(program, &visitor);
}

struct error *program_collect_artifacts(struct program *program, struct artifacts *out)
{
	return program->source->collect_artifacts(program, out);
}

static struct reference find_reference(struct program *program, enum reference_use use,
				       uint64_t value)
{
	union map_value *known = map_find(&program->references[use], value);
	if (known)
		return known->pointer ? *(struct reference *)known->pointer : (struct reference){0};
	struct reference found = program->source->reference(program, use, value);
	map_insert(&program->references[use], value, NULL)->pointer =
		found.name || found.method ? arena_memdup(&program->arena, &found, sizeof(found))
					   : NULL;
	return found;
}

struct reference program_reference(struct program *program, enum reference_use use, uint64_t value)
{
	struct reference found = find_reference(program, use, value);
	if (!found.method)
		found.name = withheld_text(program, found.name);
	return found;
}

static struct code_constant find_constant(struct program *program, struct constant_query query)
{
	if (!program->source->constant)
		return (struct code_constant){0};
	const struct bytemap_entry *known =
		bytemap_find(&program->constants, &query, sizeof(query));
	if (known)
		return *(struct code_constant *)known->value.pointer;
	struct code_constant found = program->source->constant(program, query);
	if (found.kind > CONSTANT_ADDRESS) // the others are many, and cheap to find again
		bytemap_insert(&program->constants, &query, sizeof(query), NULL)->value.pointer =
			arena_memdup(&program->arena, &found, sizeof(found));
	return found;
}

struct code_constant program_constant(struct program *program, struct constant_query query)
{
	return withheld_constant(program, find_constant(program, query));
}

void program_forget_references(struct program *program)
{
	bytemap_deinit(&program->constants);
	bytemap_deinit(&program->type_answers);
	for (size_t i = 0; i < ARRAY_LEN(program->references); i++)
		map_deinit(&program->references[i]);
}

struct error *program_address_info(struct program *program, uint64_t address,
				   struct address_info *ret)
{
	TRY(program->source->address_info(program, address, ret));
	withheld_address_info(program, ret);
	return NULL;
}

void program_each_stub(struct program *program, stub_visit_fn *visit, void *arg)
{
	if (program->source->each_stub)
		program->source->each_stub(program, visit, arg);
}
