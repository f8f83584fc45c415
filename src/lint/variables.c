// The rules of variables: each needs a type, a location and, for a place in the frame, a frame base
// that the code really keeps.
#include <dwarf.h>

#include "lint/check.h"

enum { LANG_RENDERSCRIPT = 0x8e57 };

static const struct lint_verdict NO_FRAME_BASE = {
	RULE_FRAME_BASE, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.mend = "Give the subprogram the DW_AT_frame_base DW_OP_call_frame_cfa, and count offsets "
		"from the CFA."};
static const struct lint_verdict FALSE_FRAME_BASE = {RULE_FRAME_BASE, .gdb = LOSS_VARS,
						     .lldb = LOSS_VARS};
static const struct lint_verdict NO_LOCATION = {
	RULE_VARIABLE_LOCATION, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.mend = "Give each variable a DW_AT_location.",
	.llvm_mend = "call DIBuilder::insertDeclare() or insertDbgValueIntrinsic() for each."};
static const struct lint_verdict NO_TYPE = {
	RULE_VARIABLE_TYPE, .gdb = LOSS_VARS, .lldb = LOSS_VARS,
	.mend = "Give each variable a DW_AT_type that refers to a type's entry, counted from the "
		"unit's start.",
	.llvm_mend = "pass a DIType to createAutoVariable() and createParameterVariable()."};
static const struct lint_verdict UNKNOWN_LANGUAGE = {
	RULE_UNIT_LANGUAGE, .lldb = LOSS_VARS,
	.mend = "Say DW_LANG_C99, or leave DW_AT_language out.",
	.llvm_mend = "pass dwarf::DW_LANG_C99 to DIBuilder::createCompileUnit()."};

static bool starts_with(struct bytes expression, unsigned operation)
{
	return expression.len && expression.data[0] == operation;
}

bool variable_is_in_frame(const struct debug_variable *variable)
{
	return starts_with(variable->expression, DW_OP_fbreg);
}

static const struct debug_variable *find_in_frame(const struct debug_subprogram *subprogram)
{
	const struct debug_variable *variable = subprogram->variables;
	while (variable && !variable_is_in_frame(variable))
		variable = variable->next;
	return variable;
}

bool variables_need_cfa(const struct debug_subprogram *subprogram)
{
	return subprogram && starts_with(subprogram->frame_base, DW_OP_call_frame_cfa) &&
	       find_in_frame(subprogram);
}

// TypeSystemClangSupportsLanguage() in lldb's TypeSystemClang.cpp.
static bool lldb_knows(uint64_t language)
{
	static const uint16_t known[] = {
		0,
		DW_LANG_C89,
		DW_LANG_C,
		DW_LANG_C99,
		DW_LANG_C11,
		DW_LANG_C_plus_plus,
		DW_LANG_C_plus_plus_03,
		DW_LANG_C_plus_plus_11,
		DW_LANG_C_plus_plus_14,
		DW_LANG_ObjC,
		DW_LANG_ObjC_plus_plus,
		DW_LANG_Pascal83,
		DW_LANG_Rust,
		DW_LANG_D,
		LANG_RENDERSCRIPT,
	};
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (known[i] == language)
			return true;
	return false;
}

// A JIT may point the frame pointer at a frame of its own making, so an unknown value counts as a
// possible frame.
static bool fp_is_never_a_frame(const struct stack_use *stack)
{
	vec_each (point, &stack->points)
		if (point->fp.kind != HELD_NUMBER &&
		    (point->fp.kind != HELD_CALLERS || !stack->returns))
			return false;
	return stack->points.len;
}

static void check_frame_base(struct function_check *check,
			     const struct debug_subprogram *subprogram)
{
	const struct debug_variable *variable = find_in_frame(subprogram);
	if (!variable)
		return;
	const char *fp = check->in->arch->frames->fp_name;
	unsigned column = register_to_dwarf(check->in->arch, REGISTER_FP);
	bool is_fp = starts_with(subprogram->frame_base, DW_OP_reg0 + column) ||
		     starts_with(subprogram->frame_base, DW_OP_breg0 + column);
	if (!subprogram->has_frame_base) {
		report_function(check, NO_FRAME_BASE,
				"%s is at a DW_OP_fbreg, but the subprogram for " RANGE_FORMAT
				" has no DW_AT_frame_base.",
				variable->name, RANGE_ARGS(check->function->range));
	} else if (is_fp && fp_is_never_a_frame(&check->stack)) {
		const struct stack_point *point = check->stack.points.items;
		report_function(check,
				mending(check->in, FALSE_FRAME_BASE,
					"Keep %s as the frame pointer, or use DW_OP_call_frame_cfa "
					"as the frame base.",
					fp),
				"The frame base is %s, but at 0x%" PRIx64 " the code has %s in %s.",
				fp, point->address,
				point->fp.kind == HELD_NUMBER ? "a plain number"
							      : "its caller's value",
				fp);
	}
}

void check_variables(struct function_check *check)
{
	const struct debug_subprogram *subprogram = check->function->subprogram;
	if (!subprogram_is_usable(check->in->description, check->function) ||
	    !subprogram->variables || check->in->description->object.faults[PART_INFO])
		return;
	const struct debug_variable *untyped = NULL;
	const struct debug_variable *first = NULL;
	bool has_values = false;
	for (const struct debug_variable *variable = subprogram->variables; variable;
	     variable = variable->next) {
		first = variable; // the list is in reverse
		has_values |= variable->has_value;
		if (variable->has_value && (!variable->has_type || variable->type_is_dangling))
			untyped = variable;
	}
	// An optimiser may well leave a function no variable.
	if (!has_values && !subprogram->unit->is_optimised)
		report_function(check, NO_LOCATION,
				"Neither %s at .debug_info+0x%" PRIx64
				" nor any other variable of the "
				"function has a DW_AT_location, so all are shown as optimised out.",
				first->name, first->offset);
	if (untyped)
		// On a dangling reference gdb gives up the unit, and fails each command that needs
		// it.
		report_function(
			check, untyped->has_type ? losing(NO_TYPE, LOSS_ALL, LOSS_VARS) : NO_TYPE,
			"%s at .debug_info+0x%" PRIx64 " has %s.", untyped->name, untyped->offset,
			untyped->has_type ? "a DW_AT_type that leads to no entry"
					  : "no DW_AT_type");
	if (!lldb_knows(subprogram->unit->language))
		report_function(check, UNKNOWN_LANGUAGE,
				"Its unit's DW_AT_language is 0x%" PRIx64
				", for which lldb has no types.",
				subprogram->unit->language);
	check_frame_base(check, subprogram);
}
