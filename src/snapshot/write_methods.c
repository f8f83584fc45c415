// Methods are saved in three rings. Those that were compiled at run time, are on a stack or were
// sampled come whole. So does what they call. What that calls in turn is only named: going on
// would take in most of a framework.
#include "base/id_map.h"
#include "base/sorted.h"
#include "base/text.h"
#include "listing/listing.h"
#include "listing/source_lines.h"
#include "program/samples.h"
#include "snapshot/il_columns.h"
#include "snapshot/writer.h"

enum { WHOLE_RINGS = 2 };

struct method_writer {
	struct writer *writer;
	struct id_map listed;	       // by the program's id
	struct bytemap first_versions; // by runtime and handle: the id
	struct listing listing;
	struct il_text il;
	struct strbuf locals, instructions;
	size_t unread; // methods whose code should have been there
};

static void write_operand(void *arg, enum reference_use use, uint64_t value, struct reference found)
{
	struct writer *writer = arg;
	bool is_new;
	if (!found.name && !found.method)
		return;
	map_insert(&writer->operands[use], value, &is_new);
	if (!is_new)
		return;
	const char *own = found.method ? program_method_name(writer->program, found.method) : NULL;
	bool repeats = own && found.name && strcmp(own, found.name) == 0;
	WRITE_ROW(writer, OPERANDS, operands, value, schema_word(WORDS_USE, use),
		  repeats ? NULL : found.name, writer_method(writer, found.method));
	writer_note_literal(writer, found.name);
	if (use != USE_MEMORY)
		writer_note_stub(writer, value);
}

static void write_constant(void *arg, struct constant_query query, struct code_constant found)
{
	struct writer *writer = arg;
	bool is_new;
	bytemap_insert(&writer->constants, &query, sizeof(query), &is_new);
	if (is_new)
		WRITE_ROW(writer, CONSTANTS, constants, query.value,
			  schema_word(WORDS_QUESTION, query.question), query.size,
			  schema_word(WORDS_CONSTANT, found.kind), found.number, found.bytes);
	if (is_new && found.kind == CONSTANT_TEXT && writer->with_data) {
		struct strbuf text = {0};
		utf8_add_utf16_literal(&text, found.bytes.data, found.bytes.len / sizeof(uint16_t));
		writer_note_literal(writer, text.data);
		strbuf_deinit(&text);
	}
}

static struct error *write_listing(struct method_writer *methods, struct program_method *method,
				   struct db_methods *row)
{
	struct writer *writer = methods->writer;
	struct listing *listing = &methods->listing;
	const struct listing_options options = {.more_parts = INFO_ALL, .without_texts = true};
	TRY(listing_build(listing, writer->program, method, &options));
	row->code = (struct bytes){(const uint8_t *)strbuf_text(&listing->code), listing->code.len};
	row->variables = writer_variables(writer, &listing->info.variables);
	size_t source_lines = writer->source_lines.len;
	write_method_lists(writer, row->id, &listing->info);
	if (!method->runtime) // the source of a native library is seldom at hand
		writer->source_lines.len = source_lines;
	write_members(writer, row->id, listing);
	return NULL;
}

static struct error *write_il(struct method_writer *methods, struct program_method *method,
			      uint32_t id)
{
	struct writer *writer = methods->writer;
	struct il_text *il = &methods->il;
	TRY(program_method_il(writer->program, method, il));
	vec_each (row, &il->rows)
		writer_note_literal(writer, row->operand);
	il_columns_format(il, &methods->locals, &methods->instructions);
	WRITE_ROW(writer, IL, il, id, il->size, il->max_stack, il->init_locals,
		  methods->locals.data, methods->instructions.data);
	for (uint32_t i = 0; i < il->handlers.len; i++) {
		const struct il_handler_row *handler = &il->handlers.items[i];
		WRITE_ROW(writer, IL_HANDLERS, il_handlers, id, i, handler->kind,
			  handler->try_start, handler->try_end, handler->handler_start,
			  handler->handler_end, handler->filter_start, handler->caught);
	}
	return NULL;
}

static uint32_t runtime_id(struct program *program, const struct program_runtime *runtime)
{
	const struct program_info *info = program_info(program);
	for (uint32_t i = 0; i < info->runtimes.len; i++)
		if (info->runtimes.items[i] == runtime)
			return i + 1;
	return 0;
}

// The first saved version of the same method, or 0 if that is this one.
static uint32_t version_of(struct method_writer *methods, const struct program_method *method,
			   uint32_t id)
{
	const uint64_t key[] = {(uintptr_t)method->runtime, method->code.handle};
	bool is_new;
	struct bytemap_entry *first =
		bytemap_insert(&methods->first_versions, key, sizeof(key), &is_new);
	if (is_new)
		first->value.number = id;
	return is_new ? 0 : (uint32_t)first->value.number;
}

// A runtime may know more code by address than it lists, such as its stubs.
static bool is_listed(const struct method_writer *methods, const struct program_method *method)
{
	const struct samples *samples = program_samples(methods->writer->program);
	return method->runtime &&
	       (id_map_find(&methods->listed, method->id) ||
		method->code.kind == KIND_PRECOMPILED || (samples && method->kept_info));
}

static void write_method(struct method_writer *methods, uint32_t id, bool whole)
{
	struct writer *writer = methods->writer;
	struct program *program = writer->program;
	struct program_method *method = writer->methods.items[id - 1];
	struct db_methods row = {
		.id = id,
		.name = program_method_name(program, method),
		.module = writer_module(writer, program_method_module(program, method)),
		.runtime = runtime_id(program, method->runtime),
		.address = method->code.address,
		.size = method->code.size,
		.kind = schema_word(WORDS_KIND, method->code.kind),
		.dynamic = method->code.dynamic,
		.freed = method->code.freed,
		.listed = is_listed(methods, method),
		.version_of = version_of(methods, method, id),
		.born_ns = method->code.born_ns,
		.died_ns = method->code.died_ns,
	};
	write_method_summary(program_method_summary(program, method, INFO_ALL), &row);
	if (whole) {
		struct error *err = write_listing(methods, method, &row);
		methods->unread += err && err->code != ERR_UNAVAILABLE;
		row.code_gap = writer_gap(writer, PART_CODE, err);
		row.il_gap = writer_gap(writer, PART_IL, write_il(methods, method, id));
	}
	// A wrapper may lead on to another method: from its entry alone, or from all of it.
	if (whole && (method->code.kind == KIND_WRAPPER || method->code.kind == KIND_STUB) &&
	    !method->code.freed && method->code.size) {
		writer_note_stub(writer, method->code.address);
		writer_note_stub(writer, method->code.address + method->code.size - 1);
	}
	writer_insert(writer, DB_METHODS, &row);
}

// `disasm --tier all` and `diff` show the precompiled version of a method that was compiled again.
static void add_replaced_versions(struct writer *writer, const struct method_list *listed)
{
	struct method_list replaced = {0};
	program_list_replaced(writer->program, listed, &replaced);
	vec_each (method, &replaced)
		writer_method(writer, *method);
	vec_deinit(&replaced);
}

static void method_writer_deinit(struct method_writer *methods)
{
	id_map_deinit(&methods->listed);
	bytemap_deinit(&methods->first_versions);
	listing_deinit(&methods->listing);
	il_text_deinit(&methods->il);
	strbuf_deinit(&methods->locals);
	strbuf_deinit(&methods->instructions);
}

void write_methods(struct writer *writer, const struct method_list *listed)
{
	struct method_writer methods = {
		.writer = writer,
		.listing = {.on_reference = write_operand,
			    .on_constant = write_constant,
			    .on_reference_arg = writer},
	};
	vec_each (method, listed) {
		writer_method(writer, *method);
		id_map_insert(&methods.listed, (*method)->id, NULL);
	}
	add_replaced_versions(writer, listed);

	uint32_t written = 0;
	for (unsigned ring = 0; ring <= WHOLE_RINGS; ring++) {
		if (ring == WHOLE_RINGS)
			writer_note_listed_stubs(writer);
		for (size_t end = writer->methods.len; written < end;) {
			diagnostics_progress(program_info(writer->program)->diagnostics,
					     "saving methods", written, writer->methods.len);
			write_method(&methods, ++written, ring < WHOLE_RINGS);
		}
	}
	if (methods.unread)
		diagnostics_partial(
			program_info(writer->program)->diagnostics,
			"the code of %zu method%s could not be read; `jitglass disasm` says why",
			methods.unread, text_plural(methods.unread));
	method_writer_deinit(&methods);
}

// Only the lines that have code, and the few between them that a report shows: a snapshot is sent
// to others, and whole files are not needed.
void write_source_lines(struct writer *writer)
{
	struct source_lines source = {.keeps_indentation = true};
	vec_sort(&writer->source_lines, compare_u64);
	uint64_t previous = 0;
	vec_each (key, &writer->source_lines) {
		bool is_near = *key >> 32 == previous >> 32 && *key - previous <= SOURCE_GAP_MAX;
		for (uint64_t next = is_near ? previous + 1 : *key; next <= *key; next++) {
			uint32_t file = (uint32_t)(next >> 32), line = (uint32_t)next;
			const char *text = source_line(&source, writer->program,
						       writer->sources.items[file - 1], line);
			if (text)
				WRITE_ROW(writer, SOURCE_LINES, source_lines, file, line, text);
		}
		previous = *key;
	}
	source_lines_deinit(&source);
}
