#include "runtime/method_info.h"

#include "base/sorted.h"
#include "runtime/inlinees.h"

enum { ARENA_COST = 1024 }; // of the smallest block

const struct code_position *code_position_at(const struct code_positions *positions,
					     uint32_t offset)
{
	size_t after = BISECT(i, positions->len, positions->items[i].offset <= offset);
	return after ? &positions->items[after - 1] : NULL;
}

void code_positions_deinit(struct code_positions *positions)
{
	vec_deinit(positions);
	arena_deinit(&positions->texts);
}

void code_marks_add(struct code_marks *marks, struct code_mark mark)
{
	mark.text = arena_strdup(&marks->texts, mark.text);
	vec_push(marks, mark);
}

void code_marks_deinit(struct code_marks *marks)
{
	vec_deinit(marks);
	arena_deinit(&marks->texts);
}

void method_info_clear(struct method_info *info)
{
	info->summary = (struct method_summary){0};
	struct code_variables *variables = &info->variables;
	arena_reset(&variables->texts);
	*variables = (struct code_variables){variables->items, 0, variables->cap,
					     .texts = variables->texts};
#define CLEAR(type, member, parts)                                                                 \
	info->member.len = 0;                                                                      \
	arena_reset(&info->member.texts);
	METHOD_LISTS(CLEAR)
}

void method_info_deinit(struct method_info *info)
{
#define DEINIT(type, member, parts)                                                                \
	vec_deinit(&info->member);                                                                 \
	arena_deinit(&info->member.texts);
	METHOD_LISTS(DEINIT)
	DEINIT(code_variables, variables, INFO_VARIABLES)
}

void method_info_copy_lists(const struct method_info *from, const struct method_query *query,
			    struct method_info *out)
{
#define COPY(type, member, asking)                                                                 \
	for (size_t i = 0; query->parts & (asking) && i < from->member.len; i++)                   \
		vec_push(&out->member, from->member.items[i]);
	METHOD_LISTS(COPY)
	if (query->parts & INFO_VARIABLES && from->packed_variables.len &&
	    !code_variables_unpack(from->packed_variables, &out->variables))
		out->variables.why_missing = "The snapshot's list of its variables is damaged.";
	if (query->parts & INFO_INLINEES)
		return;
	vec_each (position, &out->positions) {
		inlinees_lend_line(from, position);
		position->inlinee = 0;
		if (!query_wants_lines(query)) {
			position->file = NULL;
			position->line = 0;
		}
	}
}

struct file_copier {
	struct arena *storage;
	const struct source_file *last; // neighbours mostly name the same file
	size_t size;
};

static const struct source_file *copy_file(struct file_copier *copier,
					   const struct source_file *file)
{
	if (file && (!copier->last || source_file_compare(copier->last, file) != 0)) {
		copier->last = source_file_copy(copier->storage, file);
		copier->size += strlen(file->path);
	}
	return file ? copier->last : NULL;
}

size_t method_info_detach(struct method_info *info, struct arena *storage)
{
	struct file_copier copier = {.storage = storage};
	vec_each (position, &info->positions)
		position->file = copy_file(&copier, position->file);
	vec_each (inlinee, &info->inlinees)
		inlinee->file = copy_file(&copier, inlinee->file);
	size_t size = copier.size;
#define MEASURE(type, member, parts)                                                               \
	size += info->member.cap * VEC_ITEM_SIZE(&info->member);                                   \
	size += info->member.texts.blocks ? ARENA_COST + 2 * info->member.texts.used : 0;
	METHOD_LISTS(MEASURE)
	return size;
}
