#include "runtime/kept.h"

enum { KEPT_SIZE_MAX = 256 << 20 };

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
	if (kept && ops->describe) {
		struct method_query query = {INFO_KEPT, {kept->bytes, method->size}};
		ops->describe(rt, method, &query, &kept->info);
		list->size += method_info_detach(&kept->info, &list->storage);
	}
	return kept;
}

void kept_list_deinit(struct kept_list *list)
{
	vec_each (kept, list)
		method_info_deinit(&(*kept)->info);
	vec_deinit(list);
	arena_deinit(&list->storage);
	*list = (struct kept_list){0};
}
