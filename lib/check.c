#include "check.h"

#include <string.h>

#include "failure.h"
#include "function.h"

enum { CODE_SIZE_MAX = 1 << 30, ITEMS_MAX = 1 << 20, LINE_NUMBER_MAX = INT32_MAX };

static bool is_type(uint32_t type)
{
	return type % JG_POINTER_STEP < JG_BASE_TYPE_COUNT &&
	       type / JG_POINTER_STEP <= JG_POINTER_DEPTH_MAX;
}

static int check_array(const char *name, const void *items, uint32_t count)
{
	if (count > ITEMS_MAX)
		return jg_fail(EINVAL, "%u %s are more than the limit of %d", count, name,
			       ITEMS_MAX);
	if (count > 0 && !items)
		return jg_fail(EINVAL, "%s is NULL, but its count is %u", name, count);
	return 0;
}

static int check_lines(const struct jitglass_function *function)
{
	int status = check_array("lines", function->lines, function->line_count);
	for (uint32_t i = 0; i < function->line_count && !status; i++) {
		const struct jitglass_line *line = &function->lines[i];
		const char *file = line->file ? line->file : function->file;
		const char *fault = NULL;
		if (line->offset >= function->code_size)
			fault = "starts beyond the code";
		else if (i > 0 && line->offset < line[-1].offset)
			fault = "has a lower offset than the line before it";
		else if (line->line == 0 || line->line > LINE_NUMBER_MAX)
			fault = "needs a line number from 1 to 2147483647";
		else if (!file || !*file)
			fault = "has no file";
		if (fault)
			status = jg_fail(EINVAL, "lines[%u] %s", i, fault);
	}
	return status;
}

// `previous` is the entry before it, or NULL.
static const char *variable_fault(const struct jitglass_variable *variable,
				  const struct jitglass_variable *previous, uint32_t code_size)
{
	if (!variable->name || !*variable->name)
		return "has no name";
	if (!is_type(variable->type) || variable->type == JITGLASS_VOID)
		return "has no valid type";
	if (variable->place > JITGLASS_IN_REGISTER)
		return "has an unknown place";
	if (variable->reg >= JG_REGISTER_COUNT)
		return "has an unknown register";
	if (variable->place == JITGLASS_IN_FRAME && variable->reg >= JG_FIRST_VECTOR)
		return "has its address in " JG_VECTOR_NAME;
	if (variable->place == JITGLASS_IN_REGISTER && variable->offset != 0)
		return "is in a register, but has an offset";
	if (variable->end > code_size ||
	    variable->start >= (variable->end ? variable->end : code_size))
		return "has a range that is empty or ends beyond the code";
	if (!previous || strcmp(previous->name, variable->name) != 0)
		return NULL;
	if (previous->type != variable->type)
		return "has the name of the entry before it, but another type";
	if (previous->end == 0 || variable->start < previous->end)
		return "has the name of the entry before it, but does not start after its end";
	return NULL;
}

static int check_variables(const char *name, const struct jitglass_variable *variables,
			   uint32_t count, uint32_t code_size)
{
	int status = check_array(name, variables, count);
	for (uint32_t i = 0; i < count && !status; i++) {
		const char *fault =
			variable_fault(&variables[i], i > 0 ? &variables[i - 1] : NULL, code_size);
		if (fault)
			status = jg_fail(EINVAL, "%s[%u] %s", name, i, fault);
	}
	return status;
}

static int check_steps(const struct jitglass_function *function)
{
	int status = check_array("steps", function->steps, function->step_count);
	for (uint32_t i = 0; i < function->step_count && !status; i++) {
		uint32_t offset = function->steps[i].offset;
		if (offset == 0 || offset > function->code_size)
			status = jg_fail(EINVAL,
					 "steps[%u] has offset %u, but its instruction must end "
					 "from 1 to %u",
					 i, offset, function->code_size);
	}
	return status;
}

static const char *function_fault(const struct jitglass_function *function)
{
	if (!function->code)
		return "code is NULL";
	if (function->code_size == 0 || function->code_size > CODE_SIZE_MAX)
		return "code_size must be from 1 byte to 1 GiB";
	if ((uintptr_t)function->code > (uintptr_t)INTPTR_MAX - function->code_size)
		return "code is not an address in user space";
	if (function->kind > JITGLASS_KIND_STUB)
		return "kind is unknown";
	if (function->frame > JITGLASS_FRAME_RSP)
		return "frame is unknown";
	if (function->frame != JITGLASS_FRAME_STEPS && function->step_count > 0)
		return "a ready-made frame takes no steps";
	if (!is_type(function->return_type))
		return "return_type is not a valid type";
	if (function->prologue_size >= function->code_size)
		return "prologue_size is not less than code_size";
	return NULL;
}

int jg_check_function(const struct jitglass_function *function)
{
	const char *fault = function_fault(function);
	int status = fault ? jg_fail(EINVAL, "%s", fault) : check_lines(function);
	if (!status)
		status = check_variables("parameters", function->parameters,
					 function->parameter_count, function->code_size);
	if (!status)
		status = check_variables("locals", function->locals, function->local_count,
					 function->code_size);
	return status ? status : check_steps(function);
}
