// A method's description (runtime/method_info.h) as rows, and those rows as a description again.
// The summary is in columns of `methods`, and each list has a table.
#include "snapshot/loader.h"
#include "snapshot/writer.h"

static int32_t column_of(enum certainty answer)
{
	return answer == ANSWER_UNKNOWN ? -1 : answer == ANSWER_YES;
}

static enum certainty certainty_of(int64_t column)
{
	return column < 0 ? ANSWER_UNKNOWN : column ? ANSWER_YES : ANSWER_NO;
}

void write_method_summary(const struct method_summary *summary, struct db_methods *row)
{
	row->tier = tier_name(summary->version.tier);
	row->current = column_of(summary->version.current);
	row->framework = column_of(summary->framework);
	row->arguments = *summary->arguments.roles ? summary->arguments.roles : NULL;
}

void load_method_summary(const struct db_methods *row, struct program_method *method)
{
	struct method_summary *summary = &method->summary;
	summary->version.tier =
		runtime_tier_named(method->runtime ? method->runtime->ops : NULL, row->tier);
	summary->version.current = certainty_of(row->current);
	summary->framework = certainty_of(row->framework);
	if (row->arguments)
		strncpy(summary->arguments.roles, row->arguments,
			sizeof(summary->arguments.roles) - 1);
}

// The description of the method that a row names, or NULL if it names none.
static struct method_info *info_of(struct loader *loader, uint32_t id)
{
	struct program_method *method = loader_find(loader, DB_METHODS, id);
	if (!method)
		return NULL;
	struct saved_method *details = &loader->saved->methods.items[method->id];
	if (!details->info)
		method->kept_info = details->info =
			arena_new(&loader->saved->base.arena, struct method_info);
	return details->info;
}

void load_method_variables(struct loader *loader, const struct db_methods *row)
{
	const struct db_variables *variables = loader_find(loader, DB_VARIABLES, row->variables);
	if (variables)
		info_of(loader, row->id)->packed_variables = variables->list;
}

static const struct source_file *file_of(struct loader *loader, uint32_t id)
{
	const struct saved_file *file = loader_find(loader, DB_FILES, id);
	return file ? &file->source : NULL;
}

static void write_inlinees(struct writer *writer, uint32_t id, const struct inlinees *inlinees)
{
	for (uint32_t i = 0; i < inlinees->len; i++) {
		const struct inlinee *inlinee = &inlinees->items[i];
		uint32_t file = writer_file(writer, inlinee->file);
		WRITE_ROW(writer, INLINEES, inlinees, id, i + 1, inlinee->caller, inlinee->name,
			  file, inlinee->line, writer_module(writer, inlinee->module));
		if (file && inlinee->line)
			vec_push(&writer->source_lines, (uint64_t)file << 32 | inlinee->line);
	}
}

const char *load_inlinees(struct loader *loader, const void *data)
{
	const struct db_inlinees *row = data;
	struct method_info *info = info_of(loader, row->method);
	if (!info)
		return ROW_LACKS_METHOD;
	if (row->number != info->inlinees.len + 1 || row->caller >= row->number)
		return ROW_OUT_OF_ORDER;
	vec_push(&info->inlinees,
		 (struct inlinee){.name = loader_copy(loader, row->name),
				  .file = file_of(loader, row->file),
				  .line = row->line,
				  .caller = row->caller,
				  .module = loader_find(loader, DB_MODULES, row->module)});
	return NULL;
}

static void write_positions(struct writer *writer, uint32_t id,
			    const struct code_positions *positions)
{
	vec_each (position, positions) {
		// Of several at one offset, the last holds.
		if (position != vec_last(positions) && position[1].offset == position->offset)
			continue;
		uint32_t file = writer_file(writer, position->file);
		WRITE_ROW(writer, POSITIONS, positions, id, position->offset, position->il_offset,
			  file, position->line, position->inlinee);
		if (file && position->line)
			vec_push(&writer->source_lines, (uint64_t)file << 32 | position->line);
	}
}

const char *load_positions(struct loader *loader, const void *data)
{
	const struct db_positions *row = data;
	struct method_info *info = info_of(loader, row->method);
	if (!info)
		return ROW_LACKS_METHOD;
	if (info->positions.len && row->offset <= vec_last(&info->positions)->offset)
		return ROW_OUT_OF_ORDER;
	if (row->inlinee > info->inlinees.len)
		return "it refers to a row of inlinees that is not there";
	vec_push(&info->positions,
		 (struct code_position){.offset = row->offset,
					.il_offset = row->il_offset < IL_EPILOGUE ? IL_UNMAPPED
										  : row->il_offset,
					.file = file_of(loader, row->file),
					.line = row->line,
					.inlinee = row->inlinee});
	return NULL;
}

static const char *const mark_kinds[] = {
	[MARK_REGION] = "region", [MARK_COMMENT] = "comment", [MARK_DATA] = "data",
	[MARK_TRAP] = "trap",	  [MARK_ADDRESS] = "address", [MARK_REFERENCE] = "reference",
	[MARK_SLOT] = "slot",
};

static void write_marks(struct writer *writer, uint32_t id, const struct code_marks *marks)
{
	for (uint32_t i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &marks->items[i];
		WRITE_ROW(writer, MARKS, marks, id, i, mark->offset, mark->size,
			  mark_kinds[mark->kind], mark->text, mark->address);
		writer_note_literal(writer, mark->text);
	}
}

const char *load_marks(struct loader *loader, const void *data)
{
	const struct db_marks *row = data;
	struct method_info *info = info_of(loader, row->method);
	if (!info)
		return ROW_LACKS_METHOD;
	// A kind that only a later version knows is shown as a comment.
	struct code_mark mark = {row->offset, row->size, MARK_COMMENT,
				 loader_copy(loader, row->text), row->address};
	for (unsigned kind = 0; kind < ARRAY_LEN(mark_kinds); kind++)
		if (strcmp(row->kind, mark_kinds[kind]) == 0)
			mark.kind = kind;
	vec_push(&info->marks, mark);
	return NULL;
}

static void write_frame_rules(struct writer *writer, uint32_t id, const struct frame_rules *rules)
{
	if (rules->len)
		WRITE_ROW(writer, FRAME_RULES, frame_rules, id, {rules->items, rules->len});
}

const char *load_frame_rules(struct loader *loader, const void *data)
{
	const struct db_frame_rules *row = data;
	struct method_info *info = info_of(loader, row->method);
	if (!info)
		return ROW_LACKS_METHOD;
	info->frame_rules.len = 0;
	for (size_t i = 0; i < row->rules.len; i++)
		vec_push(&info->frame_rules, row->rules.data[i]);
	return NULL;
}

void write_method_lists(struct writer *writer, uint32_t id, const struct method_info *info)
{
#define WRITE_LIST(type, member, parts) write_##member(writer, id, &info->member);
	METHOD_LISTS(WRITE_LIST)
}
