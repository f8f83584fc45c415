// Gives a native function the same positions and inlined calls as a method has.
#include "native/lines.h"
#include "program/process/live.h"
#include "runtime/inlinees.h"

// It lasts as long as the program.
static const struct source_file *file_named(struct live_program *live, struct map *files,
					    const char *path)
{
	if (!path)
		return NULL;
	union map_value *slot = map_insert(files, (uintptr_t)path, NULL);
	if (!slot->pointer)
		slot->pointer = arena_memdup(&live->base.arena, &(struct source_file){.path = path},
					     sizeof(struct source_file));
	return slot->pointer;
}

void live_read_native_lines(struct live_program *live, const struct method *function,
			    const struct method_query *query, struct method_info *out)
{
	struct function_lines lines = {0};
	struct map files = {0};
	native_function_lines(live->env.native, function->address,
			      function->address + function->size, &lines);
	vec_each (row, &lines.rows)
		vec_push(&out->positions,
			 (struct code_position){
				 .offset = (uint32_t)(row->address - function->address),
				 .il_offset = IL_UNMAPPED,
				 .file = file_named(live, &files, row->line.file),
				 .line = row->line.line});
	struct inlined_ranges ranges = {0};
	vec_each (range, &lines.ranges) {
		struct inlinee callee = {.name = range->call.name,
					 .file = file_named(live, &files, range->call.call_file),
					 .line = range->call.call_line};
		vec_push(&ranges, (struct inlined_range){callee, range->start, range->end,
							 range->continues});
	}
	if (query->parts & INFO_INLINEES)
		inlinees_from_ranges(function, &ranges, out);
	vec_deinit(&ranges);
	vec_deinit(&lines.rows);
	vec_deinit(&lines.ranges);
	map_deinit(&files);
}
