// The rules of line tables, for a function whose unit gdb has reached.
#include <dwarf.h>

#include "base/text.h"
#include "lint/check.h"

enum { LINE_AND_BREAKPOINTS = LOSS_LINE | LOSS_BREAKPOINTS };

static const struct lint_verdict NO_TABLE = {
	RULE_NO_LINE_TABLE, .gdb = LINE_AND_BREAKPOINTS, .lldb = LINE_AND_BREAKPOINTS,
	.mend = "Give the unit a DW_AT_stmt_list, with the offset of its table in .debug_line."};
static const struct lint_verdict NO_ROWS = {
	RULE_LINE_COVERAGE, .gdb = LINE_AND_BREAKPOINTS, .lldb = LINE_AND_BREAKPOINTS,
	.mend = "Add rows for the function, from a DW_LNE_set_address with its run-time address.",
	.llvm_mend = "give its instructions locations, with IRBuilder::SetCurrentDebugLocation()."};
static const struct lint_verdict GAP = {
	RULE_LINE_COVERAGE, .gdb = LINE_AND_BREAKPOINTS, .lldb = LINE_AND_BREAKPOINTS,
	.mend = "Start the rows at the function's start, and advance to "
		"its end before DW_LNE_end_sequence."};
static const struct lint_verdict BAD_FILE = {
	RULE_LINE_FILE, .gdb = LINE_AND_BREAKPOINTS, .lldb = LINE_AND_BREAKPOINTS,
	.mend = "Files count from 1 before DWARF 5 and from 0 in "
		"it, and a sequence starts with file 1 in both."};
static const struct lint_verdict UNENDED = {
	RULE_LINE_SEQUENCE, .lldb = LINE_AND_BREAKPOINTS,
	.mend = "Advance to the end of the code, and add DW_LNE_end_sequence."};
static const struct lint_verdict UNSORTED = {RULE_LINE_SEQUENCE, .lldb = LOSS_LINE,
					     .mend = "Sort the rows of each sequence by address."};
static const struct lint_verdict NO_STATEMENT = {
	RULE_NO_STATEMENT, .gdb = LOSS_BREAKPOINTS,
	.mend = "Set default_is_stmt to 1 in the table's header."};
static const struct lint_verdict NO_PROLOGUE_END = {
	RULE_NO_PROLOGUE_END, .gdb = LOSS_BREAKPOINTS,
	.mend = "Put DW_LNS_set_prologue_end before the first row after the prologue."};

// Of the rows within one function. Pointers are to the first such row, or NULL.
struct row_summary {
	const struct line_row *with_line, *without_file, *backward, *unended;
	bool has_statement, has_prologue_end;
	struct range gap; // the first stretch of its code that no row covers
};

static void note(const struct line_row **first, const struct line_row *row, bool applies)
{
	if (applies && !*first)
		*first = row;
}

// A prologue without rows does no harm, so a gap at the start counts only if it has a call.
static struct range leading_gap(const struct function_check *check, const struct line_table *table,
				size_t first, const struct line_row *first_with_line)
{
	const struct stack_use *stack = &check->stack;
	bool is_covered = first > 0 && !table->rows[first - 1].ends_sequence;
	if (is_covered || !stack->points.len || !stack->points.items[0].is_call ||
	    stack->points.items[0].address >= table->rows[first].address)
		return (struct range){0};
	return (struct range){check->live.start, first_with_line->address};
}

static struct row_summary summarise(const struct function_check *check,
				    const struct line_table *table)
{
	struct row_summary rows = {0};
	struct range range = check->function->range;
	size_t first = line_table_seek(table, range.start);
	for (size_t i = first; i < table->row_count && table->rows[i].address < range.end &&
			       object_spend(&check->in->description->object, 1);
	     i++) {
		const struct line_row *row = &table->rows[i];
		if (row->ends_sequence) {
			uint64_t next = i + 1 < table->row_count ? MIN(row[1].address, range.end)
								 : range.end;
			if (rows.with_line && !rows.gap.end &&
			    row->address < MIN(next, check->live.end))
				rows.gap = (struct range){row->address, next};
			continue;
		}
		note(&rows.with_line, row, row->line);
		note(&rows.without_file, row, row->line && !line_table_file(table, row->file));
		note(&rows.backward, row, row->goes_back);
		note(&rows.unended, row, row->is_unended);
		rows.has_statement |= row->is_statement && row->line;
		rows.has_prologue_end |= row->ends_prologue;
	}
	if (rows.with_line && !rows.gap.end)
		rows.gap = leading_gap(check, table, first, rows.with_line);
	return rows;
}

static void report_no_rows(struct function_check *check, const struct line_table *table)
{
	struct range range = check->function->range;
	if (table->row_count)
		report_function(check, NO_ROWS,
				"No row with a line lies in " RANGE_FORMAT
				"; the table's rows span " RANGE_FORMAT ".",
				RANGE_ARGS(range), table->rows[0].address,
				table->rows[table->row_count - 1].address);
	else
		report_function(check, NO_ROWS, "The line table for " RANGE_FORMAT " has no rows.",
				RANGE_ARGS(range));
}

// Finds a parameter that the prologue spills to the frame, and that cannot be read before then.
static const struct debug_variable *
find_spilled_parameter(const struct debug_subprogram *subprogram)
{
	for (const struct debug_variable *variable = subprogram->variables; variable;
	     variable = variable->next) {
		if (!variable->is_parameter || !variable_is_in_frame(variable))
			continue;
		struct reader operand =
			reader_of(variable->expression.data + 1, variable->expression.len - 1);
		if (reader_sleb(&operand) < 0)
			return variable;
	}
	return NULL;
}

// Without prologue_end, gdb still finds the end of the prologue in clang's line tables, and in code
// that sets up a frame pointer. Where there are location lists it stops at the entry by design
// (symtab.c, skip_prologue_sal).
static void check_prologue(struct function_check *check, const struct debug_unit *unit)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	if (!subprogram_is_usable(check->in->description, check->function) || !check->stack.end ||
	    check->stack.prologue == PROLOGUE_SETS_FP || unit->is_optimised ||
	    (unit->producer && text_starts_with(unit->producer, "clang ")))
		return;
	const struct debug_variable *parameter = find_spilled_parameter(subprogram);
	struct lint_verdict verdict = NO_PROLOGUE_END;
	verdict.is_warning = !check->in->marks_prologues;
	if (parameter)
		report_function(check, verdict,
				"No row of " RANGE_FORMAT
				" has prologue_end, so a breakpoint on the "
				"function stops before %s is stored, and shows a wrong value.",
				RANGE_ARGS(check->function->range), parameter->name);
}

static void check_rows(struct function_check *check, const struct debug_unit *unit,
		       const struct row_summary *rows)
{
	if (rows->without_file)
		report_function(check, BAD_FILE,
				"The row at 0x%" PRIx64
				" uses file %u, which its DWARF %u table does not have.",
				rows->without_file->address, rows->without_file->file,
				unit->lines->version);
	if (rows->gap.end)
		report_function(check, GAP,
				"No row covers " RANGE_FORMAT " of the code at " RANGE_FORMAT ".",
				RANGE_ARGS(rows->gap), RANGE_ARGS(check->function->range));
	if (rows->unended)
		report_function(check, UNENDED,
				"The sequence with the row at 0x%" PRIx64
				" has no end, so lldb drops it.",
				rows->unended->address);
	else if (rows->backward)
		report_function(check, UNSORTED,
				"The row at 0x%" PRIx64 " follows one with a greater address.",
				rows->backward->address);
	// An optimiser leaves parts, such as cold paths, in which no statement starts.
	if (!rows->has_statement && !(unit->is_optimised && unit->lines->has_statements))
		report_function(check, NO_STATEMENT,
				"No row of " RANGE_FORMAT
				" has is_stmt, and gdb puts a breakpoint on a "
				"line only at such a row.",
				RANGE_ARGS(check->function->range));
}

void check_lines(struct function_check *check, const struct debug_unit *unit)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	if (check->in->description->object.faults[PART_LINES])
		return;
	struct row_summary rows =
		unit->lines ? summarise(check, unit->lines) : (struct row_summary){0};
	if (!rows.with_line && subprogram && subprogram->is_artificial)
		return;
	if (!unit->lines) {
		report_function(check, NO_TABLE,
				"The unit at .debug_info+0x%" PRIx64 " has no DW_AT_stmt_list.",
				unit->offset);
	} else if (!rows.with_line) {
		report_no_rows(check, unit->lines);
	} else {
		check_rows(check, unit, &rows);
		if (!rows.has_prologue_end)
			check_prologue(check, unit);
	}
}
