// Answers a program's questions from a snapshot.
#include "snapshot/saved.h"

#include <inttypes.h>

#include "base/sorted.h"
#include "snapshot/il_columns.h"

// Methods may nest, as a stub in a block of stubs does.
enum { NESTED_MAX = 8 };

static const char ask_the_target[] = "Ask the process, or its core.";

static struct saved_program *saved_of(struct program *program)
{
	return (struct saved_program *)program;
}

static const struct saved_method *details_of(struct program *program,
					     const struct program_method *method)
{
	return &saved_of(program)->methods.items[method->id];
}

void saved_repeat_warnings(struct saved_program *saved, enum part part)
{
	struct diagnostics *diagnostics = saved->base.info.diagnostics;
	vec_each (warning, &saved->warnings) {
		if (warning->part == part)
			diagnostics_warn(diagnostics, "%s", warning->message);
		diagnostics->partial |= warning->part == part && warning->partial;
	}
}

static struct error *begin_part(struct program *program, enum part part)
{
	saved_repeat_warnings(saved_of(program), part);
	return error_copy(saved_of(program)->gaps[part]);
}

static void close_saved(struct program *program)
{
	struct saved_program *saved = saved_of(program);
	vec_each (method, &saved->methods) {
		if (method->info)
			method_info_deinit(method->info);
		vec_deinit(&method->names);
	}
	vec_deinit(&saved->methods);
	vec_deinit(&saved->present);
	vec_deinit(&saved->handlers);
	vec_deinit(&saved->stubs);
	vec_deinit(&saved->hops);
	for (size_t i = 0; i < ARRAY_LEN(saved->operands); i++)
		map_deinit(&saved->operands[i]);
	bytemap_deinit(&saved->constants);
	bytemap_deinit(&saved->files);
	vec_deinit(&saved->lines);
	stacks_deinit(&saved->stacks);
	pins_deinit(&saved->pins);
	await_chains_deinit(&saved->awaits);
	vec_deinit(&saved->await_sites);
	vec_deinit(&saved->warnings);
	bytemap_deinit(&saved->literals);
	vec_deinit(&saved->known_data);
}

static struct error *require_runtime(struct program *program)
{
	return error_copy(saved_of(program)->gaps[PART_TARGET]);
}

static struct error *list_methods(struct program *program, const struct name_words *words,
				  bool with_precompiled, struct method_list *out)
{
	(void)words;
	TRY(begin_part(program, PART_METHODS));
	vec_each (method, &program->methods)
		if (details_of(program, *method)->listed &&
		    (with_precompiled || (*method)->code.kind != KIND_PRECOMPILED))
			vec_push(out, *method);
	return NULL;
}

static void list_replaced(struct program *program, const struct method_list *methods,
			  struct method_list *out)
{
	struct map handles = {0};
	vec_each (method, methods)
		map_insert(&handles, (*method)->code.handle, NULL);
	vec_each (method, &program->methods)
		if ((*method)->code.kind == KIND_PRECOMPILED &&
		    map_find(&handles, (*method)->code.handle))
			vec_push(out, *method);
	map_deinit(&handles);
}

static struct program_method *code_at(struct program *program, uint64_t address, bool is_native)
{
	const struct method_list *present = &saved_of(program)->present;
	size_t after = BISECT(i, present->len, present->items[i]->code.address <= address);
	for (size_t i = after; i > 0 && after - i < NESTED_MAX; i--) {
		struct program_method *method = present->items[i - 1];
		if (address - method->code.address < method->code.size &&
		    is_native == !method->runtime)
			return method;
	}
	return NULL;
}

static struct program_method *method_at(struct program *program, uint64_t address)
{
	return code_at(program, address, false);
}

static struct program_method *function_at(struct program *program, uint64_t address)
{
	return code_at(program, address, true);
}

static struct error *explain_unsaved(const struct error *gap, const char *what)
{
	if (gap)
		return error_copy(gap);
	return error_hint(error_new(ERR_UNAVAILABLE, "%s is not in the snapshot", what), "%s",
			  ask_the_target);
}

static struct error *read_code(struct program *program, struct program_method *method, uint8_t *out)
{
	const struct saved_method *details = details_of(program, method);
	if (!details->code)
		return explain_unsaved(details->code_gap, "it");
	memcpy(out, details->code, method->code.size);
	return NULL;
}

static struct error *read_il(struct program *program, struct program_method *method,
			     struct il_text *out)
{
	const struct saved_method *details = details_of(program, method);
	const struct db_il *il = details->il;
	if (!il)
		return explain_unsaved(details->il_gap, "its IL");
	il_text_clear(out);
	out->size = il->size;
	out->max_stack = il->max_stack;
	out->init_locals = il->init_locals;
	for (uint32_t i = 0; i < details->handlers.count; i++)
		vec_push(&out->handlers,
			 saved_of(program)->handlers.items[details->handlers.first + i]);
	if (!il_columns_parse(il->locals, il->instructions, out))
		return error_new(ERR_MALFORMED, "its IL in %s is damaged", program->info.title);
	return NULL;
}

static struct error *lacks_metadata(const struct program *program)
{
	return error_hint(error_new(ERR_UNAVAILABLE,
				    "the types that the IL refers to are not in the snapshot %s",
				    program->info.title),
			  "Use the process, its core or the assembly as the target.");
}

static struct error *read_cil(struct program *program, struct program_method *method,
			      struct cil_code *code)
{
	(void)method, (void)code;
	return lacks_metadata(program);
}

static struct error *visit_il(struct program *program, const struct il_visitor *visitor)
{
	(void)visitor;
	return lacks_metadata(program);
}

static struct error *collect_artifacts(struct program *program, struct artifacts *out)
{
	(void)out;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "%s does not hold what a JIT publishes for debuggers",
				    program->info.title),
			  "Use the process, its core, or `-- PROGRAM`.");
}

// The lines that were not saved are empty.
static struct bytes source_text(struct program *program, const struct source_file *file)
{
	struct saved_program *saved = saved_of(program);
	const struct bytemap_entry *entry = source_file_entry(&saved->files, file, NULL);
	if (!entry->value.pointer)
		return (struct bytes){0};
	struct span span = ((const struct saved_file *)entry->value.pointer)->lines;
	struct strbuf text = {0};
	for (uint32_t i = 0, done = 0; i < span.count; i++) {
		const struct saved_line *line = &saved->lines.items[span.first + i];
		strbuf_add_repeated(&text, '\n', line->number - 1 - done);
		strbuf_printf(&text, "%s\n", line->text);
		done = line->number;
	}
	struct bytes copy = {arena_memdup(&program->arena, strbuf_text(&text), text.len), text.len};
	strbuf_deinit(&text);
	return copy;
}

static struct reference reference(struct program *program, enum reference_use use, uint64_t value)
{
	const union map_value *found = map_find(&saved_of(program)->operands[use], value);
	return found ? *(const struct reference *)found->pointer : (struct reference){0};
}

static struct code_constant constant(struct program *program, struct constant_query query)
{
	const struct bytemap_entry *found =
		bytemap_find(&saved_of(program)->constants, &query, sizeof(query));
	return found ? *(const struct code_constant *)found->value.pointer
		     : (struct code_constant){0};
}

static int compare_with_stub(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct saved_stub *stub = item;
	return address < stub->info.address ? -1 : address - stub->info.address >= stub->size;
}

static struct error *address_info(struct program *program, uint64_t address,
				  struct address_info *ret)
{
	const struct saved_program *saved = saved_of(program);
	struct program_method *method = method_at(program, address);
	const struct saved_stub *stub =
		saved->stubs.len ? bsearch(&address, saved->stubs.items, saved->stubs.len,
					   sizeof(*stub), compare_with_stub)
				 : NULL;
	if (stub) {
		*ret = stub->info;
		ret->address = address;
		ret->kind = method ? method->code.kind : KIND_STUB;
		ret->offset = address - stub->info.address;
		ret->hops = &saved->hops.items[stub->hops.first];
		ret->hop_count = stub->hops.count;
		return NULL;
	}
	const struct program_method *code = method ? method : function_at(program, address);
	if (!code)
		return error_hint(error_new(ERR_UNAVAILABLE,
					    "0x%" PRIx64
					    " is not in the snapshot, which holds only "
					    "code and stubs",
					    address),
				  "%s", ask_the_target);
	*ret = (struct address_info){.address = address,
				     .kind = code->code.kind,
				     .name = code->name,
				     .module = code->module,
				     .offset = address - code->code.address,
				     .method = method};
	return NULL;
}

static void each_stub(struct program *program, stub_visit_fn *visit, void *arg)
{
	vec_each (stub, &saved_of(program)->stubs)
		visit(arg, stub->info.address, stub->size);
}

static struct error *read_stacks(struct program *program, pid_t only_tid, struct stacks *out)
{
	const struct stacks *stacks = &saved_of(program)->stacks;
	TRY(begin_part(program, PART_STACKS));
	out->crashed_tid = stacks->crashed_tid;
	out->fault = stacks->fault;
	vec_each (stack, stacks) {
		struct thread_stack copy = *stack;
		copy.frames = (struct stack_frames){0};
		vec_each (frame, &stack->frames)
			vec_push(&copy.frames, *frame);
		vec_push(out, copy);
		if (!only_tid || stack->tid == only_tid)
			out->longest_pause_ns = MAX(out->longest_pause_ns, stack->pause_ns);
	}
	return NULL;
}

static struct error *read_pins(struct program *program, struct pins *out)
{
	TRY(begin_part(program, PART_PINS));
	vec_each (pin, &saved_of(program)->pins)
		pins_add(out, pin);
	return NULL;
}

static const char *brief_command(struct program *program)
{
	return saved_of(program)->brief_command;
}

static bool is_literal(struct program *program, const char *text)
{
	const struct saved_program *saved = saved_of(program);
	return program->withheld.is_done || bytemap_find(&saved->literals, text, strlen(text));
}

// Format 1 lists no data, but has the strings that its code refers to.
static void each_datum(struct program *program, datum_visit_fn *visit, void *arg)
{
	const struct saved_program *saved = saved_of(program);
	vec_each (datum, &saved->known_data)
		visit(arg, datum->kind, datum->bytes);
	struct il_text strings = {0};
	for (size_t use = 0; program->info.lacks_constants && use < ARRAY_LEN(saved->operands);
	     use++)
		for (size_t i = 0; i < saved->operands[use].cap; i++) {
			const struct map_slot *slot = &saved->operands[use].slots[i];
			const struct reference *found = slot->used ? slot->value.pointer : NULL;
			if (found && !found->method)
				vec_push(&strings.rows,
					 (struct il_row){0, "ldstr", .operand = found->name});
		}
	il_each_datum(program, &strings, visit, arg);
	il_text_deinit(&strings);
}

// Every method is named and described from the start.
static const struct operand_names *saved_names(struct program *program,
					       const struct program_method *method)
{
	return &saved_of(program)->methods.items[method->id].names;
}

const struct program_source saved_source = {
	.close = close_saved,
	.require_runtime = require_runtime,
	.list_methods = list_methods,
	.list_replaced = list_replaced,
	.method_at = method_at,
	.function_at = function_at,
	.read_code = read_code,
	.read_il = read_il,
	.read_cil = read_cil,
	.visit_il = visit_il,
	.collect_artifacts = collect_artifacts,
	.source_text = source_text,
	.reference = reference,
	.constant = constant,
	.saved_names = saved_names,
	.address_info = address_info,
	.each_stub = each_stub,
	.stacks = read_stacks,
	.pins = read_pins,
	.awaits = saved_read_awaits,
	.brief_command = brief_command,
	.is_literal = is_literal,
	.each_datum = each_datum,
};
