// Loads the methods, and all that their listings need.
#include "snapshot/loader.h"

// A file's text is rebuilt with a byte for each line that was not saved.
enum { BLANK_LINES_MAX = 64 << 20, HOP_DEPTH_MAX = 16 };

const char *load_files(struct loader *loader, const void *data)
{
	const struct db_files *row = data;
	struct saved_program *saved = loader->saved;
	struct saved_file *file = arena_new(&saved->base.arena, struct saved_file);
	file->source = *source_file_copy(&saved->base.arena,
					 &(struct source_file){row->path, row->checksum});
	struct bytemap_entry *entry = source_file_entry(&saved->files, &file->source, NULL);
	entry->value.pointer = map_insert(&loader->rows[DB_FILES], row->id, NULL)->pointer = file;
	return NULL;
}

const char *load_source_lines(struct loader *loader, const void *data)
{
	const struct db_source_lines *row = data;
	struct saved_program *saved = loader->saved;
	struct saved_file *file = loader_find(loader, DB_FILES, row->file);
	if (!file)
		return "it has no file";
	uint32_t previous = file->lines.count ? vec_last(&saved->lines)->number : 0;
	if (!span_extend(&file->lines, saved->lines.len) || row->line <= previous)
		return ROW_OUT_OF_ORDER;
	loader->blank_lines += row->line - previous - 1;
	vec_push(&saved->lines, (struct saved_line){row->line, loader_copy(loader, row->text)});
	return loader->blank_lines > BLANK_LINES_MAX ? "its line number is too high" : NULL;
}

const char *load_methods(struct loader *loader, const void *data)
{
	const struct db_methods *row = data;
	struct saved_program *saved = loader->saved;
	if (row->code.data && row->code.len != row->size)
		return "its code is not of its size";
	struct method code = {
		.address = row->address,
		.size = row->size,
		.kind = schema_value(WORDS_KIND, row->kind, KIND_UNKNOWN),
		.dynamic = row->dynamic,
		.freed = row->freed,
		.handle = row->version_of ? row->version_of : row->id,
		.born_ns = row->born_ns,
		.died_ns = row->died_ns,
	};
	struct program_method *method = program_add_method(
		&saved->base, &code, loader_find(loader, DB_RUNTIMES, row->runtime));
	method->name = loader_copy(loader, row->name);
	method->module = loader_find(loader, DB_MODULES, row->module);
	method->named = true;
	load_method_summary(row, method);
	method->summary_parts = INFO_SUMMARY;

	struct saved_method details = {
		.listed = row->listed && method->runtime,
		.code_gap = loader_find(loader, DB_GAPS, row->code_gap),
		.il_gap = loader_find(loader, DB_GAPS, row->il_gap),
	};
	if (row->code.data)
		details.code = arena_memdup(&saved->base.arena, row->code.data, row->code.len);
	vec_push(&saved->methods, details);
	if (!row->freed)
		vec_push(&saved->present, method);
	saved->base.info.lacks_precompiled |= code.kind == KIND_PRECOMPILED;
	map_insert(&loader->rows[DB_METHODS], row->id, NULL)->pointer = method;
	load_method_variables(loader, row);
	return NULL;
}

// NULL if the row names no method.
static struct saved_method *owner(struct loader *loader, uint32_t id)
{
	const struct program_method *method = loader_find(loader, DB_METHODS, id);
	return method ? &loader->saved->methods.items[method->id] : NULL;
}

const char *load_il(struct loader *loader, const void *data)
{
	const struct db_il *row = data;
	struct saved_method *method = owner(loader, row->method);
	if (!method)
		return ROW_LACKS_METHOD;
	method->il = sql_table_copy_row(&snapshot_tables[DB_IL], row, &loader->saved->base.arena);
	return NULL;
}

const char *load_il_handlers(struct loader *loader, const void *data)
{
	const struct db_il_handlers *row = data;
	struct saved_method *method = owner(loader, row->method);
	if (!method)
		return ROW_LACKS_METHOD;
	if (!span_extend(&method->handlers, loader->saved->handlers.len))
		return ROW_OUT_OF_ORDER;
	vec_push(&loader->saved->handlers,
		 (struct il_handler_row){.kind = loader_copy(loader, row->kind),
					 .try_start = row->try_start,
					 .try_end = row->try_end,
					 .handler_start = row->handler_start,
					 .handler_end = row->handler_end,
					 .filter_start = row->filter_start,
					 .caught = loader_copy(loader, row->caught)});
	return NULL;
}

const char *load_operands(struct loader *loader, const void *data)
{
	const struct db_operands *row = data;
	struct saved_program *saved = loader->saved;
	unsigned use = schema_value(WORDS_USE, row->use, ARRAY_LEN(saved->operands));
	struct reference found = {loader_copy(loader, row->name),
				  loader_find(loader, DB_METHODS, row->method)};
	if (!found.name && found.method)
		found.name = found.method->name;
	if (use < ARRAY_LEN(saved->operands))
		map_insert(&saved->operands[use], row->value, NULL)->pointer =
			arena_memdup(&saved->base.arena, &found, sizeof(found));
	return NULL;
}

const char *load_constants(struct loader *loader, const void *data)
{
	const struct db_constants *row = data;
	struct arena *arena = &loader->saved->base.arena;
	struct constant_query query = {schema_value(WORDS_QUESTION, row->question, UINT8_MAX),
				       row->size, row->value};
	struct code_constant found = {
		schema_value(WORDS_CONSTANT, row->kind, CONSTANT_NONE),
		{arena_memdup(arena, row->bytes.data ? row->bytes.data : (const uint8_t *)"",
			      row->bytes.len),
		 row->bytes.len},
		row->number};
	bool is_read = found.kind == CONSTANT_READ_ONLY || found.kind == CONSTANT_AMID_CODE;
	if ((is_read && (!found.bytes.len || found.bytes.len > query.size)) ||
	    (found.kind == CONSTANT_SEED && !found.bytes.data[0]))
		return "its bytes do not fit its kind";
	bytemap_insert(&loader->saved->constants, &query, sizeof(query), NULL)->value.pointer =
		arena_memdup(arena, &found, sizeof(found));
	return NULL;
}

static bool add_hop(struct saved_program *saved, struct saved_stub *stub, struct address_hop hop)
{
	bool is_next = span_extend(&stub->hops, saved->hops.len);
	vec_push(&saved->hops, hop);
	return is_next;
}

const char *load_stubs(struct loader *loader, const void *data)
{
	const struct db_stubs *row = data;
	struct saved_program *saved = loader->saved;
	struct program_method *method = loader_find(loader, DB_METHODS, row->method);
	if (row->direct && !(method && method->name))
		return ROW_LACKS_METHOD;
	struct saved_stub stub = {
		.info.address = row->address,
		.info.name = row->direct ? method->name : loader_copy(loader, row->name),
		.info.module =
			row->direct ? method->module : loader_find(loader, DB_MODULES, row->module),
		.info.method = method,
		.size = row->size,
	};
	add_hop(saved, &stub,
		(struct address_hop){.address = row->address,
				     .what = loader_copy(loader, row->what)});
	if (row->direct)
		add_hop(saved, &stub,
			(struct address_hop){method->code.address, method->name, method, 0});
	map_insert(&loader->rows[DB_STUBS], row->address, NULL)->number = saved->stubs.len;
	vec_push(&saved->stubs, stub);
	return NULL;
}

const char *load_hops(struct loader *loader, const void *data)
{
	const struct db_hops *row = data;
	struct saved_program *saved = loader->saved;
	const union map_value *index = map_find(&loader->rows[DB_STUBS], row->stub);
	if (!index)
		return "it has no stub";
	if (row->depth > HOP_DEPTH_MAX)
		return "it is too deep";
	// A stub's first hop moves to the end of the list, for the others to follow it.
	struct saved_stub *stub = &saved->stubs.items[index->number];
	if (stub->hops.count == 1) {
		struct address_hop first = saved->hops.items[stub->hops.first];
		stub->hops.count = 0;
		add_hop(saved, stub, first);
	}
	struct address_hop hop = {row->address, loader_copy(loader, row->what),
				  loader_find(loader, DB_METHODS, row->method), row->depth};
	return add_hop(saved, stub, hop) ? NULL : ROW_OUT_OF_ORDER;
}
