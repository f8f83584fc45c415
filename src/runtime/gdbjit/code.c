// What an object tells of one function: its code, its lines, and how to step out of its frame.
#include "runtime/gdbjit/state.h"
#include "runtime/inlinees.h"

// The object's own copy may lack its relocations, so it serves only where there is no process.
bool gdbjit_read_code(struct runtime *rt, const struct method *method, uint8_t *out)
{
	const struct gdbjit *jit = (struct gdbjit *)rt;
	const struct described_code *described = code_map_entry_of(rt, method);
	struct bytes code = {0};
	if (jit->is_file) {
		const struct description *description;
		const struct object_function *function =
			gdbjit_function_of(rt, method, &description);
		code = object_function_code(function, &description->object);
	} else if (described->base.code.freed) {
		code = artifact_code_at(&jit->known.items[described->object].object->artifact,
					method->address, method->size);
	}
	if (code.len)
		memcpy(out, code.data, method->size);
	return code.len;
}

static void read_lines(const struct method *method, const struct description *description,
		       const struct object_function *function, struct code_positions *out)
{
	const struct debug_unit *unit = description_unit_with_rows(description, function);
	if (!unit)
		return;
	const struct line_table *table = unit->lines;
	bool has_statement = false; // at the last position
	for (size_t i = line_table_seek(table, method->address);
	     i < table->row_count && table->rows[i].address < function->range.end; i++) {
		const struct line_row *row = &table->rows[i];
		struct code_position position = {(uint32_t)(row->address - method->address),
						 IL_UNMAPPED, line_table_file(table, row->file),
						 row->line, 0};
		if (row->ends_sequence)
			position = (struct code_position){position.offset, IL_UNMAPPED, NULL, 0, 0};
		else if (!row->line)
			continue; // as in gdb, the line before goes on
		// Of the rows at one address gdb takes the last, or the last that is a statement.
		bool replaces = out->len && vec_last(out)->offset == position.offset;
		if (replaces && has_statement && !row->is_statement)
			continue;
		out->len -= replaces;
		vec_push(out, position);
		has_statement = row->is_statement && !row->ends_sequence;
	}
}

static void add_inlinees(const struct method *method, const struct debug_subprogram *subprogram,
			 struct method_info *info)
{
	VEC(const struct debug_inlined_call *) calls = {0};
	for (const struct debug_inlined_call *call = subprogram->inlined_calls; call;
	     call = call->next)
		vec_push(&calls, call);
	const struct line_table *table = subprogram->unit->lines;
	struct inlined_ranges ranges = {0};
	while (calls.len) { // outer calls first
		const struct debug_inlined_call *call = vec_pop(&calls);
		struct inlinee callee = {
			.name = arena_strdup(&info->inlinees.texts, call->name),
			.file = table ? line_table_file(table, call->call_file) : NULL,
			.line = (uint32_t)call->call_line,
		};
		for (size_t i = 0; i < call->extent.count; i++)
			vec_push(&ranges,
				 (struct inlined_range){callee, call->extent.ranges[i].start,
							call->extent.ranges[i].end, i > 0});
	}
	inlinees_from_ranges(method, &ranges, info);
	vec_deinit(&ranges);
	vec_deinit(&calls);
}

void gdbjit_describe(struct runtime *rt, const struct method *method,
		     const struct method_query *query, struct method_info *out)
{
	if (query->parts & INFO_VERSION) // it knows one version of each function
		out->summary.version.current = ANSWER_YES;
	if (query->parts & INFO_VARIABLES)
		gdbjit_read_variables(rt, method, &out->variables);
	if (!query_wants_lines(query))
		return;
	const struct description *description;
	const struct object_function *function = gdbjit_function_of(rt, method, &description);
	read_lines(method, description, function, &out->positions);
	if (query->parts & INFO_INLINEES && function->subprogram &&
	    function->subprogram->inlined_calls)
		add_inlinees(method, function->subprogram, out);
}

static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	const struct description *description;
	gdbjit_function_of(rt, method, &description);
	const struct indexed_range *found =
		range_index_find(&description->frames, frame_lookup_pc(frame));
	if (!found)
		return STEP_NO_DATA;
	return cfi_step(&((const struct frame_entry *)found->owner)->program, capture, frame,
			caller);
}

const struct runtime_stack_ops gdbjit_stack_ops = {.step = step};
