// The rules of the ELF object itself: whether its parts can be read, and whether its sections and
// symbols put each function where the code is.
#include "arch/linking.h"
#include "base/text.h"
#include "lint/check.h"
#include "target/elf/cpu.h"

static const struct lint_verdict WRONG_MACHINE = {
	RULE_WRONG_MACHINE, .gdb = LOSS_VARS | LOSS_STACK,
	.llvm_mend = "take the target triple from sys::getProcessTriple()."};
static const struct lint_verdict NO_FUNCTIONS = {
	RULE_NO_FUNCTIONS, .gdb = LOSS_NAME | LOSS_SOURCE, .lldb = LOSS_NAME | LOSS_SOURCE,
	.mend = "Give each function an STT_FUNC symbol in .symtab.",
	.llvm_mend = "functions with private linkage get no symbol; use internal linkage."};
static const struct lint_verdict NO_ADDRESS = {
	RULE_SECTION_ADDRESS, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
	.mend = "Set sh_addr of each allocated section to where it is loaded: a debugger adds "
		"nothing to it.",
	.llvm_mend = "register the copy that LoadedObjectInfo::getObjectForDebug() gives, not the "
		     "compiler's output."};
static const struct lint_verdict NOT_ALLOCATED = {
	RULE_SECTION_FLAGS, .gdb = LOSS_ALL,
	.mend = "Set SHF_ALLOC and SHF_EXECINSTR on the section."};
static const struct lint_verdict NOT_EXECUTABLE = {
	RULE_SECTION_FLAGS, .gdb = LOSS_LINE | LOSS_VARS,
	.mend = "Set SHF_EXECINSTR as well as SHF_ALLOC on the section."};
static const struct lint_verdict MISREAD_SYMBOL = {
	RULE_SYMBOL_ADDRESS, .gdb = LOSS_NAME | LOSS_BREAKPOINTS,
	.lldb = LOSS_NAME | LOSS_STACK | LOSS_BREAKPOINTS,
	.mend = "In ET_REL make st_value an offset into the section; in ET_EXEC and ET_DYN, an "
		"address."};
static const struct lint_verdict SECTIONLESS_SYMBOL = {
	RULE_SYMBOL_ADDRESS, .gdb = LOSS_NAME | LOSS_BREAKPOINTS,
	.mend = "Put the symbol in an allocated section that covers the code; SHT_NOBITS will do."};

static const struct lint_verdict DAMAGE[PART_COUNT] = {
	[PART_SYMBOLS] = {RULE_DAMAGED_SYMBOLS, .gdb = LOSS_NAME | LOSS_SOURCE,
			  .lldb = LOSS_NAME | LOSS_SOURCE, .concerns = TOOL_GDB | TOOL_LLDB,
			  .mend = "Link .symtab to a string table that holds every name."},
	[PART_RELOCATIONS] = {RULE_DAMAGED_RELOCATIONS, .gdb = LOSS_SOURCE, .lldb = LOSS_SOURCE,
			      .mend = "Write the final addresses, and leave the relocations out."},
	[PART_INFO] = {RULE_DAMAGED_DEBUG_INFO, .gdb = LOSS_SOURCE, .lldb = LOSS_SOURCE,
		       .mend = "Make unit_length count the bytes after itself, and each entry "
			       "match its abbreviation."},
	[PART_ARANGES] = {RULE_ARANGES, .concerns = TOOL_GDB | TOOL_LLDB,
			  .mend = "Leave .debug_aranges out: debuggers do not need it."},
	[PART_LINES] =
		{RULE_DAMAGED_LINE_TABLE, .gdb = LOSS_LINE | LOSS_BREAKPOINTS,
		 .lldb = LOSS_LINE | LOSS_BREAKPOINTS,
		 .mend = "Check DW_AT_stmt_list, and the table's unit_length and header_length."},
	[PART_FRAMES] = {RULE_DAMAGED_UNWIND_DATA, .gdb = LOSS_STACK, .lldb = LOSS_STACK,
			 .mend = "Make each entry's length count the bytes after itself."},
	[PART_CIES] = {RULE_DAMAGED_UNWIND_DATA, .gdb = LOSS_ALL, .lldb = LOSS_STACK,
		       .mend = "An FDE's CIE pointer is a distance back in .eh_frame, and an "
			       "offset in .debug_frame; gdb 13 aborts on a wrong one."},
};

static bool is_relocated(const struct object *object, const char *name)
{
	const struct object_section *section = object_section_named(object, name);
	return section && section->has_relocations;
}

static struct lint_verdict judge_damage(const struct description *description,
					enum object_part part)
{
	const struct object *object = &description->object;
	struct lint_verdict verdict = DAMAGE[part];
	if (part == PART_SYMBOLS && description->info.subprogram_ranges.len)
		return losing(verdict, 0, 0);
	if (part == PART_RELOCATIONS &&
	    (is_relocated(object, ".eh_frame") || is_relocated(object, ".debug_frame")))
		return losing(verdict, LOSS_SOURCE | LOSS_STACK, LOSS_SOURCE | LOSS_STACK);
	// gdb meets a bad entry only when it expands the unit, and each command then fails.
	vec_each (unit, &description->info.units)
		if (part == PART_INFO && (*unit)->has_damaged_entries)
			return losing(verdict, LOSS_ALL, LOSS_VARS);
	vec_each (function, &description->functions)
		if ((part == PART_FRAMES || part == PART_CIES) &&
		    variables_need_cfa(function->subprogram))
			return losing(verdict, verdict.gdb | LOSS_VARS, verdict.lldb | LOSS_VARS);
	return verdict;
}

static const struct object_section *first_code_section(const struct object *object)
{
	for (size_t i = 0; i < object->section_count; i++)
		if ((object->sections[i].flags & SHF_EXECINSTR) && object->sections[i].size)
			return &object->sections[i];
	return NULL;
}

static const struct object_section *section_at(struct object *object, uint64_t address)
{
	for (size_t i = 0; i < object->section_count && object_spend(object, 1); i++) {
		const struct object_section *section = &object->sections[i];
		if (section->address &&
		    range_holds(range_of(section->address, section->size), address))
			return section;
	}
	return NULL;
}

static void check_for_nameless_code(struct object_check *check)
{
	struct description *description = check->description;
	const struct object_section *code = first_code_section(&description->object);
	if (code && !description->functions.len) {
		report_object(check, NO_FUNCTIONS,
			      "%s covers " RANGE_FORMAT
			      ", but no symbol or subprogram names a function.",
			      code->name, RANGE_ARGS(range_of(code->address, code->size)));
		return;
	}
	if (!check->stray_frame)
		return;
	// A linker's .plt has an FDE and no symbol too, and debuggers name it by themselves.
	struct range range =
		range_of(check->stray_frame->program.start, check->stray_frame->program.size);
	code = section_at(&description->object, range.start);
	if (code && text_starts_with(code->name, ".text"))
		report_object(check, NO_FUNCTIONS,
			      "An FDE shows a function at " RANGE_FORMAT
			      ", but no symbol or subprogram names it.",
			      RANGE_ARGS(range));
}

bool check_whole_object(struct object_check *check)
{
	const struct object *object = &check->description->object;
	const char *cpu = elf_cpu_name(object->machine);
	const struct arch_linking *own = check->arch->linking;
	if (!is_for_own_cpu(check))
		report_object(check,
			      losing(mending(check, WRONG_MACHINE, "Set e_machine to %s (%u).",
					     own->machine_name, own->machine),
				     LOSS_STACK | (check->has_variables ? LOSS_VARS : 0), 0),
			      "Its e_machine is %u (%s), so gdb numbers its registers as another "
			      "processor's.",
			      object->machine, cpu ? cpu : "unknown");
	for (enum object_part part = 0; part < PART_COUNT; part++)
		if (object->faults[part])
			report_object(check, judge_damage(check->description, part),
				      "The object is damaged: %s.", object->faults[part]);
	if (!object->faults[PART_SYMBOLS] && !object->faults[PART_INFO] &&
	    !object->faults[PART_RELOCATIONS])
		check_for_nameless_code(check);
	return !object->faults[PART_RELOCATIONS];
}

static bool check_section(struct function_check *check, const struct object_section *section)
{
	const struct object_function *function = check->function;
	bool is_placed = function->range.start >= OBJECT_ADDRESS_MIN;
	bool has_source = check->in->description->info.units.len;
	// gdb makes do with the addresses in the DWARF.
	struct lint_verdict unplaced = losing(NO_ADDRESS, is_placed ? 0 : LOSS_ALL, LOSS_ALL);
	if (section && section->address < OBJECT_ADDRESS_MIN &&
	    (!is_placed || function->subprogram))
		report_function(check, unplaced,
				"The sh_addr of %s is 0x%" PRIx64 ", where no code can be.",
				section->name, section->address);
	else if (!section && (!is_placed || !function->symbol))
		report_function(check, unplaced, "No allocated section covers " RANGE_FORMAT ".",
				RANGE_ARGS(function->range));
	else if (section && !(section->flags & SHF_ALLOC))
		report_function(check, NOT_ALLOCATED,
				"%s at 0x%" PRIx64 " lacks SHF_ALLOC, on which gdb 13 crashes.",
				section->name, section->address);
	else if (section && !(section->flags & SHF_EXECINSTR) && function->symbol && has_source)
		report_function(check, NOT_EXECUTABLE,
				"%s at 0x%" PRIx64
				" lacks SHF_EXECINSTR, so gdb takes its symbols for "
				"data, which has no source.",
				section->name, section->address);
	return is_placed;
}

static void check_symbol(struct function_check *check)
{
	const struct object_function *function = check->function;
	const struct object_symbol *symbol = function->symbol;
	const struct object_section *section = symbol->section;
	bool is_needed = !subprogram_is_usable(check->in->description, function);
	if (section && section->address < OBJECT_ADDRESS_MIN && !is_needed)
		return;
	if (symbol->address != function->range.start)
		report_function(check,
				is_needed ? MISREAD_SYMBOL
					  : losing(MISREAD_SYMBOL, LOSS_BREAKPOINTS, 0),
				"The code is at 0x%" PRIx64 ", but the st_value 0x%" PRIx64
				" puts its symbol at 0x%" PRIx64 ".",
				function->range.start, symbol->value, symbol->address);
	else if (is_needed && !section)
		report_function(check, SECTIONLESS_SYMBOL,
				"The symbol at 0x%" PRIx64
				" is in SHN_ABS, and gdb names code only by "
				"the symbols of its section.",
				symbol->address);
	else if (is_needed &&
		 !range_holds(range_of(section->address, section->size), symbol->address))
		report_function(check, losing(SECTIONLESS_SYMBOL, LOSS_NAME, 0),
				"The symbol at 0x%" PRIx64
				" is outside its section %s, " RANGE_FORMAT ".",
				symbol->address, section->name,
				RANGE_ARGS(range_of(section->address, section->size)));
}

bool check_placement(struct function_check *check)
{
	const struct object_function *function = check->function;
	const struct object_section *section =
		function->symbol
			? function->symbol->section
			: section_at(&check->in->description->object, function->range.start);
	if (!check_section(check, section))
		return false;
	if (function->symbol)
		check_symbol(check);
	return true;
}
