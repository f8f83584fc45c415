// The places of each method's variables, and with --with-data their values in each frame.
#include "snapshot/loader.h"
#include "snapshot/writer.h"

// Generated methods are often alike, so equal lists share a row.
uint32_t writer_variables(struct writer *writer, const struct code_variables *variables)
{
	if (!variables->len && !variables->why_missing && !variables->result.name)
		return 0;
	struct strbuf *packed = &writer->scratch;
	strbuf_truncate(packed, 0);
	code_variables_pack(variables, packed);
	bool is_new;
	struct bytemap_entry *entry =
		bytemap_insert(&writer->variable_lists, packed->data, packed->len, &is_new);
	if (is_new) {
		entry->value.number = writer->variable_lists.len;
		WRITE_ROW(writer, VARIABLES, variables, (uint32_t)entry->value.number,
			  {(const uint8_t *)packed->data, packed->len});
	}
	return (uint32_t)entry->value.number;
}

// They are unpacked only when they are asked for.
const char *load_variables(struct loader *loader, const void *data)
{
	map_insert(&loader->rows[DB_VARIABLES], ((const struct db_variables *)data)->id, NULL)
		->pointer = sql_table_copy_row(&snapshot_tables[DB_VARIABLES], data,
					       &loader->saved->base.arena);
	return NULL;
}

void write_frame_variables(struct writer *writer, pid_t tid, uint32_t frame,
			   const struct frame_variables *variables)
{
	for (size_t i = 0; variables && i < variables->len; i++) {
		const struct frame_variable *variable = &variables->items[i];
		WRITE_ROW(writer, FRAME_VARIABLES, frame_variables, (uint32_t)tid, frame,
			  variable->name, variable->type, variable_kind_name(variable->kind),
			  variable->location, variable->value);
	}
}

const char *load_frame_variables(struct loader *loader, const void *data)
{
	const struct db_frame_variables *row = data;
	struct saved_program *saved = loader->saved;
	const union map_value *thread = map_find(&loader->rows[DB_THREADS], row->tid);
	struct stack_frames *frames = thread ? &saved->stacks.items[thread->number].frames : NULL;
	if (!frames || row->frame >= frames->len || !frames->items[row->frame].variables)
		return "its frame is not there";
	struct frame_variables *list =
		(struct frame_variables *)frames->items[row->frame].variables;
	struct frame_variable *items = (struct frame_variable *)list->items;
	if (!(list->len & (list->len - 1))) { // the room doubles
		items = arena_alloc(&saved->base.arena, MAX(2 * list->len, 1), sizeof(*items));
		for (size_t i = 0; i < list->len; i++)
			items[i] = list->items[i];
		list->items = items;
	}
	bool is_argument = strcmp(row->kind, variable_kind_name(VARIABLE_ARGUMENT)) == 0;
	items[list->len++] =
		(struct frame_variable){loader_copy(loader, row->name),
					loader_copy(loader, row->type),
					loader_copy(loader, row->location),
					loader_copy(loader, row->value),
					is_argument ? VARIABLE_ARGUMENT : VARIABLE_LOCAL,
					0};
	return NULL;
}
