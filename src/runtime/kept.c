#include "runtime/kept.h"

enum { KEPT_SIZE_MAX = 256 << 20 };

void kept_code_positions(const struct kept_code *code, bool with_lines, struct code_positions *out)
{
	for (size_t i = 0; i < code->position_count; i++) {
		struct code_position position = code->positions[i];
		if (!with_lines)
			position = (struct code_position){position.offset, position.il_offset, NULL,
							  0};
		vec_push(out, position);
	}
}

void kept_code_marks(const struct kept_code *code, struct code_marks *out)
{
	for (size_t i = 0; i < code->mark_count; i++)
		code_marks_add(out, code->marks[i]);
}

static void *keep(struct kept_list *list, const void *data, size_t size)
{
	list->size += size;
	return size ? arena_memdup(&list->storage, data, size) : NULL;
}

static const char *keep_text(struct kept_list *list, const char *text)
{
	return text ? keep(list, text, strlen(text)) : NULL;
}

struct kept_code *kept_list_add(struct kept_list *list, const struct runtime_ops *ops,
				const struct method *method, const struct method_name *name,
				const uint8_t *bytes)
{
	if (list->size + method->size > KEPT_SIZE_MAX) {
		list->full = true;
		return NULL;
	}
	struct strbuf formatted = {0};
	method_name_format(name, &formatted);
	struct kept_code code = {
		.ops = ops,
		.method = *method,
		.name = keep_text(list, formatted.data),
		.module = keep_text(list, name->module.data),
		.bytes = keep(list, bytes, method->size),
	};
	strbuf_deinit(&formatted);
	struct kept_code *kept = keep(list, &code, sizeof(code));
	vec_push(list, kept);
	return kept;
}

static void copy_positions(struct kept_list *list, struct runtime *rt, struct kept_code *kept)
{
	struct code_positions positions = {0};
	rt->ops->read_positions(rt, &kept->method, true, &positions);
	const struct source_file *file = NULL; // the last one kept
	vec_each (position, &positions) {
		if (position->file && (!file || source_file_compare(file, position->file) != 0)) {
			file = source_file_copy(&list->storage, position->file);
			list->size += strlen(file->path);
		}
		position->file = position->file ? file : NULL;
	}
	kept->positions = keep(list, positions.items, positions.len * VEC_ITEM_SIZE(&positions));
	kept->position_count = positions.len;
	code_positions_deinit(&positions);
}

static void copy_marks(struct kept_list *list, struct runtime *rt, struct kept_code *kept)
{
	struct code_marks marks = {0};
	rt->ops->read_marks(rt, &kept->method, (struct bytes){kept->bytes, kept->method.size},
			    &marks);
	vec_each (mark, &marks)
		mark->text = keep_text(list, mark->text);
	kept->marks = keep(list, marks.items, marks.len * VEC_ITEM_SIZE(&marks));
	kept->mark_count = marks.len;
	code_marks_deinit(&marks);
}

struct kept_code *kept_list_copy(struct kept_list *list, struct runtime *rt,
				 const struct method *method)
{
	const struct runtime_ops *ops = rt->ops;
	struct method_name name = {0};
	uint8_t *bytes = xmalloc((size_t)method->size + 1);
	struct kept_code *kept = NULL;
	if (ops->name_method(rt, method, &name) &&
	    ((ops->read_code && ops->read_code(rt, method, bytes)) ||
	     target_read(rt->env->target, method->address, bytes, method->size)))
		kept = kept_list_add(list, ops, method, &name, bytes);
	free(bytes);
	method_name_deinit(&name);
	if (kept && ops->read_version)
		ops->read_version(rt, method, &kept->version);
	if (kept && ops->read_positions)
		copy_positions(list, rt, kept);
	if (kept && ops->read_marks)
		copy_marks(list, rt, kept);
	return kept;
}

void kept_list_deinit(struct kept_list *list)
{
	vec_deinit(list);
	arena_deinit(&list->storage);
	*list = (struct kept_list){0};
}
