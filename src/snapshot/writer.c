// Takes the program's parts in turn, and numbers what several of them refer to.
#include "snapshot/writer.h"

#include <time.h>

#include "program/samples.h"
#include "snapshot/snapshot.h"

void writer_insert(struct writer *writer, enum table_id table, const void *row)
{
	database_insert(writer->database, table, row);
	writer->row_counts[table]++;
}

uint32_t writer_method(struct writer *writer, struct program_method *method)
{
	if (!method)
		return 0;
	bool is_new;
	union map_value *id = id_map_insert(&writer->method_ids, method->id, &is_new);
	if (is_new) {
		vec_push(&writer->methods, method);
		id->number = writer->methods.len;
	}
	return (uint32_t)id->number;
}

// Numbers the distinct texts from 1.
static struct bytemap_entry *number_text(struct bytemap *texts, const char *text, bool *is_new)
{
	struct bytemap_entry *entry = bytemap_insert(texts, text, strlen(text), is_new);
	if (*is_new)
		entry->value.number = texts->len;
	return entry;
}

uint32_t writer_module(struct writer *writer, const char *name)
{
	if (!name)
		return 0;
	bool is_new;
	uint32_t id = (uint32_t)number_text(&writer->modules, name, &is_new)->value.number;
	if (is_new)
		WRITE_ROW(writer, MODULES, modules, id, name);
	return id;
}

uint32_t writer_file(struct writer *writer, const struct source_file *file)
{
	if (!file || !file->path)
		return 0;
	bool is_new;
	struct bytemap_entry *entry = source_file_entry(&writer->files, file, &is_new);
	if (is_new) {
		entry->value.number = writer->files.len;
		WRITE_ROW(writer, FILES, files, (uint32_t)entry->value.number, file->path,
			  file->checksum.len ? file->checksum : (struct bytes){0});
		vec_push(&writer->sources, source_file_copy(&writer->files.entries, file));
	}
	return (uint32_t)entry->value.number;
}

uint32_t writer_gap(struct writer *writer, enum part part, struct error *err)
{
	if (!err)
		return 0;
	bool is_new;
	char *key = xasprintf("%d %s", part, err->message);
	uint32_t id = (uint32_t)number_text(&writer->gaps, key, &is_new)->value.number;
	if (is_new)
		WRITE_ROW(writer, GAPS, gaps, id, schema_word(WORDS_PART, part),
			  schema_word(WORDS_ERROR, err->code), err->message, err->hint);
	free(key);
	error_destroy(err);
	return id;
}

void writer_note_literal(struct writer *writer, const char *text)
{
	bool is_new = false;
	if (writer->with_data && program_is_literal(writer->program, text))
		bytemap_insert(&writer->literals, text, strlen(text), &is_new);
	if (is_new)
		WRITE_ROW(writer, LITERALS, literals, text);
}

static void write_datum(void *arg, enum datum_kind kind, struct bytes value)
{
	WRITE_ROW(arg, KNOWN_DATA, known_data, schema_word(WORDS_DATUM, kind), value);
}

static void writer_deinit(struct writer *writer)
{
	database_destroy(writer->database);
	vec_deinit(&writer->methods);
	id_map_deinit(&writer->method_ids);
	bytemap_deinit(&writer->modules);
	bytemap_deinit(&writer->files);
	bytemap_deinit(&writer->gaps);
	bytemap_deinit(&writer->literals);
	bytemap_deinit(&writer->variable_lists);
	strbuf_deinit(&writer->scratch);
	bytemap_deinit(&writer->constants);
	bytemap_deinit(&writer->members);
	for (size_t i = 0; i < ARRAY_LEN(writer->operands); i++)
		map_deinit(&writer->operands[i]);
	map_deinit(&writer->stub_indexes);
	vec_deinit(&writer->stubs);
	vec_deinit(&writer->source_lines);
	vec_deinit(&writer->sources);
}

static struct error *write_target(struct writer *writer)
{
	const struct program_info *info = program_info(writer->program);
	WRITE_ROW(writer, SNAPSHOT, snapshot, (uint64_t)time(NULL), info->title,
		  (uint32_t)info->pid, info->command, program_brief_command(writer->program),
		  !writer->with_data, info->arch->name, info->os);
	for (size_t i = 0; i < info->runtimes.len; i++)
		WRITE_ROW(writer, RUNTIMES, runtimes, (uint32_t)i + 1,
			  info->runtimes.items[i]->ops->name, info->runtimes.items[i]->version);
	return program_require_runtime(writer->program);
}

// The warnings of each part are kept apart, for the commands that ask for that part.
struct part_notes {
	struct diagnostics *diagnostics;
	size_t first_warning;
	bool any_partial;
};

static void end_part(struct writer *writer, struct part_notes *notes, enum part part,
		     struct error *failure)
{
	struct diagnostics *diagnostics = notes->diagnostics;
	writer_gap(writer, part, failure);
	for (; notes->first_warning < diagnostics->warnings.len; notes->first_warning++)
		WRITE_ROW(writer, WARNINGS, warnings, schema_word(WORDS_PART, part),
			  diagnostics->warnings.items[notes->first_warning], diagnostics->partial);
	notes->any_partial |= diagnostics->partial;
	diagnostics->partial = false;
}

static struct error *write_parts(struct writer *writer)
{
	struct program *program = writer->program;
	const struct samples *samples = program_samples(program);
	struct part_notes notes = {.diagnostics = program_info(program)->diagnostics};
	end_part(writer, &notes, PART_TARGET, write_target(writer));

	// What changes fastest is read first.
	end_part(writer, &notes, PART_STACKS, write_stacks(writer));
	end_part(writer, &notes, PART_PINS, write_pins(writer));
	if (writer->with_awaits)
		end_part(writer, &notes, PART_AWAITS, write_awaits(writer));
	struct method_list listed = {0};
	struct error *err = program_list_methods(program, false, &listed);
	program_confirm_methods(program, &listed);
	// A profile is worth keeping when its process has gone.
	if (err && samples) {
		diagnostics_partial_error(notes.diagnostics, err);
		err = NULL;
	}
	end_part(writer, &notes, PART_METHODS, NULL);

	if (!err) {
		if (samples)
			write_samples(writer, samples);
		write_methods(writer, &listed);
		write_stubs(writer);
		if (writer->with_data) // so that it can be withheld later
			program_each_datum(program, write_datum, writer);
		write_source_lines(writer);
		end_part(writer, &notes, PART_CODE, NULL);
	}
	notes.diagnostics->partial = notes.any_partial;
	vec_deinit(&listed);
	return err;
}

struct error *snapshot_create(struct program *program, struct withholding withholding,
			      bool with_awaits, struct snapshot *ret)
{
	program_withhold(program, withholding);
	struct writer writer = {.program = program,
				.database = database_create(),
				.with_data = withholding.with_data,
				.with_awaits = with_awaits};
	struct bytes file = {0};
	struct error *err = write_parts(&writer);
	if (!err)
		err = program_check_reads(program);
	if (!err)
		err = database_finish(writer.database, &file);
	if (!err)
		*ret = (struct snapshot){
			.file = file,
			.methods = writer.row_counts[DB_METHODS],
			.stubs = writer.row_counts[DB_STUBS],
			.threads = writer.row_counts[DB_THREADS],
			.pins = writer.row_counts[DB_PINS],
		};
	writer_deinit(&writer);
	return err;
}

void snapshot_deinit(struct snapshot *snapshot)
{
	sqlite3_free((void *)snapshot->file.data);
}
