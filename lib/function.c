#include "function.h"

#include <stdlib.h>

#include "check.h"
#include "failure.h"
#include "prologue.h"

// The copy may add a row where the prologue ends.
enum { EXTRA_LINES = 1 };

// The first line that starts at `offset` or later, or else `fallback`.
static uint32_t line_from(const struct jitglass_function *description, uint32_t offset,
			  uint32_t fallback)
{
	for (uint32_t i = 0; i < description->line_count; i++)
		if (description->lines[i].offset >= offset)
			return description->lines[i].offset;
	return fallback < description->code_size ? fallback : 0;
}

// Where the steps that build the frame end. Later pushes belong to the body: they come after a
// line has started, or after something was undone.
static uint32_t frame_made_at(const struct jitglass_function *description)
{
	const struct jitglass_step *steps = description->steps;
	uint32_t body = line_from(description, steps[0].offset, 0), end = 0;
	for (uint32_t i = 0; i < description->step_count; i++) {
		uint32_t action = steps[i].action;
		if ((body && steps[i].offset > body) || action == JITGLASS_POPPED ||
		    action == JITGLASS_RELEASED || action == JITGLASS_RESTORED ||
		    action == JITGLASS_SAME_AS)
			break;
		end = steps[i].offset;
	}
	return end;
}

static int follow_frame(const struct jitglass_function *description, struct jg_frame *frame,
			uint32_t *ret_prologue_size)
{
	uint32_t made_at = description->step_count ? frame_made_at(description) : 0;
	int status = jg_frame_init(frame, description->code_size);
	if (!status && description->frame != JITGLASS_FRAME_STEPS)
		status = jg_prologue_follow(description, frame, &made_at);
	for (uint32_t i = 0; i < description->step_count && !status; i++)
		status = jg_frame_step(frame, description->steps[i]);
	if (description->prologue_size || made_at == 0)
		*ret_prologue_size = description->prologue_size;
	else
		*ret_prologue_size = line_from(description, made_at, made_at);
	return status;
}

static const char *file_of(const struct jitglass_function *description, uint32_t line)
{
	return description->lines[line].file ? description->lines[line].file : description->file;
}

static bool starts_file(const struct jitglass_function *description, uint32_t line)
{
	return line == 0 || file_of(description, line) != file_of(description, line - 1);
}

static const struct jitglass_variable *variable_of(const struct jitglass_function *description,
						   uint32_t index)
{
	if (index < description->parameter_count)
		return &description->parameters[index];
	return &description->locals[index - description->parameter_count];
}

static size_t texts_size(const struct jitglass_function *description)
{
	size_t size = strlen(description->name) + 1;
	for (uint32_t i = 0; i < description->line_count; i++)
		if (starts_file(description, i))
			size += strlen(file_of(description, i)) + 1;
	for (uint32_t i = 0; i < description->parameter_count + description->local_count; i++)
		size += strlen(variable_of(description, i)->name) + 1;
	return size;
}

static const char *copy_text(char **texts, const char *text)
{
	const char *copy = *texts;
	*texts = stpcpy(*texts, text) + 1;
	return copy;
}

static uint32_t copy_lines(const struct jitglass_function *description, uint32_t prologue_size,
			   char **texts, struct jitglass_line *lines)
{
	uint32_t count = 0;
	const char *file = NULL;
	for (uint32_t i = 0; i < description->line_count; i++) {
		struct jitglass_line line = description->lines[i];
		bool is_last = i + 1 == description->line_count;
		uint32_t end = is_last ? description->code_size : description->lines[i + 1].offset;
		if (starts_file(description, i))
			file = copy_text(texts, file_of(description, i));
		if (line.offset == end)
			continue;
		if (count == 0)
			line.offset = 0;
		lines[count++] = (struct jitglass_line){line.offset, line.line, file};
		if (line.offset < prologue_size && prologue_size < end)
			lines[count++] = (struct jitglass_line){prologue_size, line.line, file};
	}
	return count;
}

// A slot that counts from the frame address is still found when RSP has moved.
static void anchor_to_frame(struct jitglass_variable *variable, const struct jg_frame_state *body)
{
	if (variable->place != JITGLASS_IN_FRAME ||
	    (variable->reg != body->base && variable->reg != JG_SP))
		return;
	int64_t depth = variable->reg == body->base ? body->base_depth : body->stack_depth;
	int32_t offset;
	if (__builtin_sub_overflow(variable->offset, depth, &offset))
		return;
	variable->reg = JG_FRAME_ADDRESS;
	variable->offset = offset;
}

static struct jg_function *copy_function(const struct jitglass_function *description,
					 const struct jg_frame *frame, uint32_t prologue_size)
{
	uint32_t variable_count = description->parameter_count + description->local_count;
	size_t line_room = description->line_count + EXTRA_LINES;
	struct jg_function *function =
		malloc(sizeof(*function) + line_room * sizeof(struct jitglass_line) +
		       variable_count * sizeof(struct jitglass_variable) +
		       frame->instructions.size + texts_size(description));
	if (!function)
		return NULL;
	struct jitglass_line *lines = (void *)(function + 1);
	struct jitglass_variable *variables = (void *)(lines + line_room);
	uint8_t *rules = (void *)(variables + variable_count);
	char *texts = (char *)rules + frame->instructions.size;

	*function = (struct jg_function){
		.name = copy_text(&texts, description->name),
		.address = (uintptr_t)description->code,
		.size = description->code_size,
		.kind = description->kind,
		.return_type = description->return_type,
		.prologue_size = prologue_size,
		.lines = lines,
		.variables = variables,
		.parameter_count = description->parameter_count,
		.variable_count = variable_count,
		.has_frame_rules = true,
		.frame_rules_size = (uint32_t)frame->instructions.size,
		.frame_rules = rules,
	};
	function->line_count = copy_lines(description, prologue_size, &texts, lines);
	for (uint32_t i = 0; i < variable_count; i++) {
		variables[i] = *variable_of(description, i);
		variables[i].name = copy_text(&texts, variables[i].name);
		if (variables[i].end == 0)
			variables[i].end = description->code_size;
		anchor_to_frame(&variables[i], jg_frame_at(frame, prologue_size));
	}
	if (frame->instructions.size > 0)
		memcpy(rules, frame->instructions.data, frame->instructions.size);
	return function;
}

int jg_function_create(const struct jitglass_function *description, struct jg_function **ret)
{
	if (!description->name || !*description->name)
		return jg_fail(EINVAL, "the function at %p has no name", description->code);
	struct jg_frame frame = {0};
	uint32_t prologue_size = 0;
	int status = jg_check_function(description);
	if (!status)
		status = follow_frame(description, &frame, &prologue_size);
	if (!status && !(*ret = copy_function(description, &frame, prologue_size)))
		status = jg_fail_memory();
	jg_frame_deinit(&frame);
	return status ? jg_fail_about(status, description->name) : 0;
}

const struct jitglass_line *jg_function_line_at(const struct jg_function *function, uint32_t offset)
{
	if (function->line_count == 0)
		return NULL;
	const struct jitglass_line *first = function->lines;
	for (uint32_t count = function->line_count; count > 1; count -= count / 2)
		if (first[count / 2].offset <= offset)
			first += count / 2;
	return first;
}
