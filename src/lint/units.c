// The rules of units and subprograms. From an address gdb must first reach a unit: through
// .debug_aranges if that lists the unit, else through the unit's own range, else through those of
// its subprograms. Only then does it look at lines and variables.
#include "base/text.h"
#include "lint/check.h"

static const char LLVM_SUBPROGRAM[] =
	"create a DISubprogram, attach it with setSubprogram(), and call DIBuilder::finalize().";

static const struct lint_verdict NO_DWARF = {
	RULE_NO_DEBUG_INFO,
	.is_warning = true,
	.gdb = LOSS_SOURCE,
	.lldb = LOSS_SOURCE,
	.mend = "Add .debug_info, with a unit and a subprogram for each function, and .debug_line.",
	.llvm_mend = "describe the module with DIBuilder, and give it the flag \"Debug Info "
		     "Version\", without which LLVM drops all debug information."};
static const struct lint_verdict LINES_WITHOUT_UNIT = {
	RULE_NO_DEBUG_INFO, .gdb = LOSS_SOURCE, .lldb = LOSS_SOURCE,
	.mend = "Add a DW_TAG_compile_unit with the code's range and a DW_AT_stmt_list."};
static const struct lint_verdict NO_SUBPROGRAM = {
	RULE_NO_SUBPROGRAM, .gdb = LOSS_SOURCE, .lldb = LOSS_SOURCE,
	.mend = "Add a DW_TAG_subprogram with its name and range, and line rows, to a unit whose "
		"range covers it.",
	.llvm_mend = LLVM_SUBPROGRAM};
static const struct lint_verdict ONLY_LINES = {
	RULE_NO_SUBPROGRAM, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.mend = "Add a DW_TAG_subprogram with its name, DW_AT_low_pc and DW_AT_high_pc.",
	.llvm_mend = "give the DICompileUnit the emission kind FullDebug, and each function a "
		     "DISubprogram."};
static const struct lint_verdict CHILDLESS_UNIT = {
	RULE_UNIT_CHILDREN, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.mend = "Set DW_CHILDREN_yes in the unit's abbreviation, and end its children with one 0."};
static const struct lint_verdict UNIT_RANGE = {
	RULE_UNIT_RANGE, .gdb = LOSS_LINE | LOSS_VARS, .lldb = LOSS_LINE | LOSS_VARS,
	.mend = "Make the unit's range cover all its functions, "
		"with DW_AT_ranges if they lie apart."};
static const struct lint_verdict ARANGES = {
	RULE_ARANGES, .gdb = LOSS_LINE | LOSS_VARS, .lldb = LOSS_SOURCE,
	.mend = "List the function in .debug_aranges, or leave that section out."};
static const struct lint_verdict HIGH_PC = {
	RULE_HIGH_PC, .concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "Write DW_AT_high_pc as the end address with DW_FORM_addr or, from DWARF 4 on, as "
		"the length with a data form."};
static const struct lint_verdict SUBPROGRAM_RANGE = {
	RULE_SUBPROGRAM_RANGE, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "Give the subprogram the function's run-time addresses, as DW_AT_low_pc and "
		"DW_AT_high_pc."};
static const struct lint_verdict SUBPROGRAM_NAME = {
	RULE_SUBPROGRAM_NAME, .gdb = LOSS_VARS, .lldb = LOSS_NAME | LOSS_VARS,
	.mend = "Give the subprogram a DW_AT_name.",
	.llvm_mend = "pass a name to DIBuilder::createFunction()."};

static bool is_misformed(const struct extent *extent)
{
	return extent->kind == EXTENT_LENGTH_AS_ADDRESS || extent->kind == EXTENT_LENGTH_TOO_EARLY;
}

static bool gdb_reads(const struct extent *extent)
{
	return extent->kind == EXTENT_SOUND || extent->kind == EXTENT_ADDRESS_AS_LENGTH;
}

static bool index_gives(const struct range_index *index, const void *owner, uint64_t address)
{
	const struct indexed_range *found = range_index_find(index, address);
	return found && found->owner == owner;
}

static bool gdb_reaches(const struct debug_info *info, const struct debug_unit *unit,
			const struct debug_subprogram *subprogram, uint64_t address)
{
	if (unit->is_in_aranges)
		return range_index_find(&info->unit_aranges, address);
	// The index spares a search of a long list, unless units overlap.
	if (gdb_reads(&unit->extent))
		return index_gives(&info->unit_ranges, unit, address) ||
		       extent_holds(&unit->extent, address);
	return subprogram && gdb_reads(&subprogram->extent) &&
	       extent_holds(&subprogram->extent, address);
}

bool subprogram_is_usable(const struct description *description,
			  const struct object_function *function)
{
	const struct debug_subprogram *subprogram = function->subprogram;
	uint64_t start = function->range.start;
	return subprogram && (subprogram->name || subprogram->linkage_name) &&
	       gdb_reads(&subprogram->extent) && extent_holds(&subprogram->extent, start) &&
	       gdb_reaches(&description->info, subprogram->unit, subprogram, start);
}

static bool is_reached(const struct function_check *check, const struct debug_unit *unit)
{
	const struct debug_info *info = &check->in->description->info;
	const struct debug_subprogram *subprogram = check->function->subprogram;
	return gdb_reaches(info, unit, subprogram, check->live.start) &&
	       gdb_reaches(info, unit, subprogram, check->live.end - 1);
}

// A function with no symbol has its name only from the subprogram, so it loses that too.
static struct lint_verdict with_name(const struct function_check *check,
				     struct lint_verdict verdict)
{
	if (!check->function->symbol)
		return losing(verdict, verdict.gdb ? verdict.gdb | LOSS_NAME : 0,
			      verdict.lldb ? verdict.lldb | LOSS_NAME : 0);
	return verdict;
}

static void report_unreached(struct function_check *check, const struct debug_unit *unit)
{
	struct range range = check->function->range;
	if (unit->is_in_aranges)
		report_function(check, with_name(check, ARANGES),
				".debug_aranges lists its unit, but not " RANGE_FORMAT
				", and debuggers believe that before the unit.",
				RANGE_ARGS(range));
	else if (unit->extent.count)
		report_function(check, with_name(check, UNIT_RANGE),
				RANGE_FORMAT " is not within the range of its unit, " RANGE_FORMAT
					     "%s.",
				RANGE_ARGS(range), RANGE_ARGS(unit->extent.ranges[0]),
				unit->extent.count > 1 ? " and others" : "");
	else
		report_function(
			check, with_name(check, UNIT_RANGE),
			"Its unit has no range, and no subprogram covers all of " RANGE_FORMAT ".",
			RANGE_ARGS(range));
}

static const char *name_a_described_function(const struct description *description)
{
	const struct range_index *ranges = &description->info.subprogram_ranges;
	return ranges->len ? ((const struct debug_subprogram *)ranges->items[0].owner)->name : NULL;
}

static const struct debug_unit *check_without_subprogram(struct function_check *check)
{
	const struct description *description = check->in->description;
	const struct debug_unit *unit = description_unit_with_rows(description, check->function);
	const struct indexed_range *around =
		range_index_find(&description->info.unit_ranges, check->live.start);
	struct range range = check->function->range;
	if (!unit && around && !((const struct debug_unit *)around->owner)->lines)
		unit = around->owner;
	if (!unit) {
		const char *other = name_a_described_function(description);
		report_function(check, NO_SUBPROGRAM,
				RANGE_FORMAT
				" has a symbol, but no DW_TAG_subprogram and no line rows%s%s%s.",
				RANGE_ARGS(range), other ? "; " : "", other ? other : "",
				other ? " has a subprogram" : "");
		return NULL;
	}
	bool is_found = is_reached(check, unit);
	if (!is_found && !unit->is_in_aranges && !gdb_reads(&unit->extent)) {
		report_function(check, losing(NO_SUBPROGRAM, LOSS_SOURCE, LOSS_VARS),
				RANGE_FORMAT
				" has line rows, but no DW_TAG_subprogram, and their unit has "
				"no usable range of its own: nothing leads gdb to them.",
				RANGE_ARGS(range));
		return NULL;
	}
	if (!is_found)
		report_unreached(check, unit);
	struct lint_verdict verdict = ONLY_LINES;
	verdict.is_warning = !check->in->has_variables;
	if (unit->has_stray_entries)
		report_function(check, CHILDLESS_UNIT,
				"Entries follow the end of the unit at .debug_info+0x%" PRIx64
				", where debuggers do not read them.",
				unit->offset);
	else if (!unit->is_split)
		report_function(check, verdict, RANGE_FORMAT " has no DW_TAG_subprogram.",
				RANGE_ARGS(range));
	return is_found ? unit : NULL;
}

// True if it has reported a loss.
static bool check_high_pc(struct function_check *check, bool is_found)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	const struct extent *extent = &subprogram->extent;
	const char *owner = "subprogram";
	if (extent->kind == EXTENT_SOUND || !extent->count) {
		extent = &subprogram->unit->extent;
		owner = "unit";
	}
	if (!is_misformed(extent) && extent->kind != EXTENT_ADDRESS_AS_LENGTH)
		return false;
	unsigned gdb = !is_found ? LOSS_SOURCE : is_misformed(&subprogram->extent) ? LOSS_VARS : 0;
	unsigned lldb = subprogram->extent.kind == EXTENT_LENGTH_AS_ADDRESS   ? LOSS_VARS
			: subprogram->extent.kind == EXTENT_ADDRESS_AS_LENGTH ? LOSS_BREAKPOINTS
									      : 0;
	const char *fault = extent->kind == EXTENT_LENGTH_AS_ADDRESS
				    ? "has the form of an address, but holds a length"
			    : extent->kind == EXTENT_ADDRESS_AS_LENGTH
				    ? "has the form of a length, but holds an address"
				    : "holds a length, which needs DWARF 4";
	report_function(check, with_name(check, losing(HIGH_PC, gdb, lldb)),
			"The DW_AT_high_pc of its %s, for " RANGE_FORMAT ", %s.", owner,
			RANGE_ARGS(extent->ranges[0]), fault);
	return gdb != 0;
}

// Likewise.
static bool check_subprogram_range(struct function_check *check, bool is_found)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	const struct extent *extent = &subprogram->extent;
	struct range range = check->function->range;
	bool holds_start = extent_holds(extent, check->live.start);
	if (holds_start && extent_holds(extent, check->live.end - 1))
		return false;
	struct lint_verdict verdict = SUBPROGRAM_RANGE;
	// For a unit with no range, lldb falls back on the line table.
	if (!is_found)
		verdict = losing(verdict, LOSS_SOURCE,
				 subprogram->unit->extent.count ? LOSS_SOURCE : LOSS_VARS);
	if (extent->count)
		report_function(check, verdict,
				"The code is at " RANGE_FORMAT
				", but its subprogram claims " RANGE_FORMAT ".",
				RANGE_ARGS(range), RANGE_ARGS(extent->ranges[0]));
	else
		report_function(check, verdict,
				"The code is at " RANGE_FORMAT
				", but its subprogram at .debug_info+0x%" PRIx64 " has %s.",
				RANGE_ARGS(range), subprogram->offset,
				extent->kind == EXTENT_BAD_LIST
					? "a DW_AT_ranges that leads to no list"
					: "no addresses");
	return true;
}

static const struct debug_unit *check_with_subprogram(struct function_check *check)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	bool is_found = is_reached(check, subprogram->unit);
	if (check_high_pc(check, is_found) || check_subprogram_range(check, is_found))
		return is_found ? subprogram->unit : NULL;
	if (!is_found)
		report_unreached(check, subprogram->unit);
	else if (!subprogram->name && !subprogram->linkage_name)
		report_function(check, with_name(check, SUBPROGRAM_NAME),
				"The subprogram for " RANGE_FORMAT
				" has no DW_AT_name, so gdb skips it.",
				RANGE_ARGS(check->function->range));
	return is_found ? subprogram->unit : NULL;
}

// Helpers that a compiler makes up, and never describes: C++ thunks and TLS wrappers, and LLVM's
// own.
static bool has_no_source(const struct object_function *function)
{
	static const char *const prefixes[] = {"_ZT", "__clang_", "__llvm_", "__orc_", "__lljit"};
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (!function->subprogram && text_starts_with(function->name, prefixes[i]))
			return true;
	return false;
}

const struct debug_unit *check_units(struct function_check *check)
{
	const struct description *description = check->in->description;
	if (description->object.faults[PART_INFO] || has_no_source(check->function))
		return NULL;
	if (description->info.units.len)
		return check->function->subprogram ? check_with_subprogram(check)
						   : check_without_subprogram(check);
	const struct object_section *lines =
		object_section_named(&description->object, ".debug_line");
	if (lines && lines->size)
		report_function(
			check, LINES_WITHOUT_UNIT,
			"The object has .debug_line, but no unit in .debug_info that leads to it.");
	else
		report_function(check, NO_DWARF, "The object has no DWARF.");
	return NULL;
}
