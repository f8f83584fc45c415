// One pass from CIL to x86-64. Variables live below RBP, and the evaluation stack is the machine's
// stack. All that concerns libjitglass is in the two publish_ functions and in compile().
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "miniil.h"

// An instruction takes under 32 bytes, and so does each variable's share of a prologue.
enum { CODE_SIZE = METHODS_MAX * (INSTRUCTIONS_MAX + VARIABLES_MAX) * 32, UNKNOWN_DEPTH = -1 };

struct compiler {
	struct program *program;
	struct jitglass_publisher *publisher;
	uint8_t *start, *at; // of the function being written, and its end so far
};

// A method's instructions while they are compiled.
struct body {
	struct method *method;
	const struct instruction *instruction;
	int depth; // of the evaluation stack; unknown after a jump
	struct {
		int depth;
		uint32_t offset, branch_end, branch_target;
	} sites[INSTRUCTIONS_MAX];
};

// Each takes its operands in RAX and RCX, and leaves a result in RAX or the flags.
static const struct operation {
	const char *opcode, *code;
	int pops, pushes;
	bool branches, ends_block;
} operations[] = {
	{"add", "\x48\x01\xc8", .pops = 2, .pushes = 1},
	{"sub", "\x48\x29\xc8", .pops = 2, .pushes = 1},
	{"mul", "\x48\x0f\xaf\xc1", .pops = 2, .pushes = 1},
	{"div", "\x48\x99\x48\xf7\xf9", .pops = 2, .pushes = 1},
	{"rem", "\x48\x99\x48\xf7\xf9\x48\x89\xd0", .pops = 2, .pushes = 1},
	{"neg", "\x48\xf7\xd8", .pops = 1, .pushes = 1},
	{"dup", "", .pops = 1, .pushes = 2},
	{"pop", "", .pops = 1},
	{"ret", "\xc9\xc3", .pops = 1, .ends_block = true},
	{"br", "\xe9", .branches = true, .ends_block = true},
	{"brtrue", "\x48\x85\xc0\x0f\x85", .pops = 1, .branches = true},
	{"brfalse", "\x48\x85\xc0\x0f\x84", .pops = 1, .branches = true},
	{"beq", "\x48\x39\xc8\x0f\x84", .pops = 2, .branches = true},
	{"bne.un", "\x48\x39\xc8\x0f\x85", .pops = 2, .branches = true},
	{"blt", "\x48\x39\xc8\x0f\x8c", .pops = 2, .branches = true},
	{"bge", "\x48\x39\xc8\x0f\x8d", .pops = 2, .branches = true},
	{"ble", "\x48\x39\xc8\x0f\x8e", .pops = 2, .branches = true},
	{"bgt", "\x48\x39\xc8\x0f\x8f", .pops = 2, .branches = true},
};

static const char *const push_argument[] = {"\x57", "\x56", "\x52", "\x51", "\x41\x50", "\x41\x51"};
static const char *const pop_argument[] = {"\x5f", "\x5e", "\x5a", "\x59", "\x41\x58", "\x41\x59"};

#define FAIL(compiler, body, ...) fail((compiler)->program, (body)->instruction->line, __VA_ARGS__)

static uint32_t offset(const struct compiler *compiler)
{
	return (uint32_t)(compiler->at - compiler->start);
}

static void emit_with(struct compiler *compiler, const char *code, int64_t operand, size_t size)
{
	compiler->at = mempcpy(compiler->at, code, strlen(code));
	compiler->at = mempcpy(compiler->at, &operand, size);
}

static void emit(struct compiler *compiler, const char *code)
{
	emit_with(compiler, code, 0, 0);
}

static void *begin_function(struct compiler *compiler)
{
	while ((uintptr_t)compiler->at % 16)
		emit(compiler, "\xcc");
	return compiler->start = compiler->at;
}

static int32_t frame_slot(uint32_t variable)
{
	return -8 * ((int32_t)variable + 1);
}

// A method has the usual RBP frame, so a ready-made description will do.
static void publish_method(const struct compiler *compiler, const struct body *body)
{
	const struct method *method = body->method;
	struct jitglass_line lines[1 + INSTRUCTIONS_MAX] = {{.line = method->line}};
	for (uint32_t i = 0; i < method->instruction_count; i++)
		lines[1 + i] = (struct jitglass_line){.offset = body->sites[i].offset,
						      .line = method->instructions[i].line};
	struct jitglass_variable variables[VARIABLES_MAX];
	for (uint32_t i = 0; i < method->variable_count; i++)
		variables[i] = (struct jitglass_variable){.name = method->variables[i],
							  .type = JITGLASS_INT64,
							  .place = JITGLASS_IN_FRAME,
							  .reg = JITGLASS_RBP,
							  .offset = frame_slot(i)};
	struct jitglass_function function = {
		.struct_size = sizeof(function),
		.name = method->name,
		.code = compiler->start,
		.code_size = offset(compiler),
		.frame = JITGLASS_FRAME_RBP,
		.return_type = JITGLASS_INT64,
		.file = compiler->program->file,
		.lines = lines,
		.line_count = 1 + method->instruction_count,
		.parameters = variables,
		.parameter_count = method->parameter_count,
		.locals = variables + method->parameter_count,
		.local_count = method->variable_count - method->parameter_count,
	};
	if (jitglass_add(compiler->publisher, &function) < 0)
		fail(compiler->program, method->line, "%s", jitglass_error());
}

// A wrapper is where a real runtime would note that the thread leaves or enters managed code.
// This one shows the other way to describe a frame: step by step, as the code is written.
static void *publish_wrapper(struct compiler *compiler, const char *direction,
			     const struct method *method, uintptr_t target)
{
	void *code = begin_function(compiler);
	struct jitglass_step steps[2];
	emit(compiler, "\x53"); // push rbx
	steps[0] = (struct jitglass_step){offset(compiler), JITGLASS_PUSHED, JITGLASS_RBX, 0};
	emit_with(compiler, "\x48\xbb", (int64_t)target, 8); // mov rbx, target
	emit(compiler, "\xff\xd3\x5b");			     // call rbx; pop rbx
	steps[1] = (struct jitglass_step){offset(compiler), JITGLASS_POPPED, JITGLASS_RBX, 0};
	emit(compiler, "\xc3"); // ret

	char name[2 * NAME_SIZE];
	snprintf(name, sizeof(name), "%s_%s", direction, method->name);
	struct jitglass_function function = {
		.struct_size = sizeof(function),
		.kind = JITGLASS_KIND_WRAPPER,
		.name = name,
		.code = code,
		.code_size = offset(compiler),
		.steps = steps,
		.step_count = 2,
	};
	if (jitglass_add(compiler->publisher, &function) < 0)
		fail(compiler->program, method->line, "%s", jitglass_error());
	return code;
}

static void move_stack(const struct compiler *compiler, struct body *body, int pops, int pushes)
{
	if (body->depth < pops)
		FAIL(compiler, body, "%s lacks an operand on the stack", body->instruction->opcode);
	body->depth += pushes - pops;
}

// Every path to an instruction must bring the same number of values.
static void reach(const struct compiler *compiler, struct body *body, uint32_t index)
{
	int *depth = &body->sites[index].depth;
	if (*depth != UNKNOWN_DEPTH && *depth != body->depth)
		FAIL(compiler, body, "paths meet with stacks of different depths");
	*depth = body->depth;
}

static void compile_branch(struct compiler *compiler, struct body *body)
{
	const struct method *method = body->method;
	const char *label = body->instruction->operand;
	uint32_t target = 0;
	while (!*label || strcmp(method->instructions[target].label, label) != 0)
		if (++target == method->instruction_count)
			FAIL(compiler, body, "there is no label '%s'", label);
	reach(compiler, body, target);
	emit_with(compiler, "", 0, 4);
	body->sites[body->instruction - method->instructions].branch_end = offset(compiler);
	body->sites[body->instruction - method->instructions].branch_target = target;
}

static void compile_operation(struct compiler *compiler, struct body *body)
{
	const struct operation *operation = operations;
	while (strcmp(operation->opcode, body->instruction->opcode) != 0)
		if (++operation == operations + sizeof(operations) / sizeof(*operations))
			FAIL(compiler, body, "unknown opcode '%s'", body->instruction->opcode);
	move_stack(compiler, body, operation->pops, operation->pushes);
	if (operation->pops > 0)
		emit(compiler, operation->pops == 2 ? "\x59\x58" : "\x58"); // pop rcx; pop rax
	emit(compiler, operation->code);
	for (int i = 0; i < operation->pushes; i++)
		emit(compiler, "\x50"); // push rax
	if (operation->branches)
		compile_branch(compiler, body);
	if (operation->ends_block)
		body->depth = UNKNOWN_DEPTH;
}

static void compile_variable(struct compiler *compiler, struct body *body, bool is_load)
{
	const struct method *method = body->method;
	uint32_t index = 0;
	while (index < method->variable_count &&
	       strcmp(method->variables[index], body->instruction->operand) != 0)
		index++;
	if (index == method->variable_count)
		FAIL(compiler, body, "there is no variable '%s'", body->instruction->operand);
	move_stack(compiler, body, !is_load, is_load);
	// push or pop qword [rbp + slot]
	emit_with(compiler, is_load ? "\xff\xb5" : "\x8f\x85", frame_slot(index), 4);
}

static struct method *operand_method(const struct compiler *compiler, const struct body *body)
{
	struct method *method = find_method(compiler->program, body->instruction->operand);
	if (!method)
		FAIL(compiler, body, "there is no method '%s'", body->instruction->operand);
	return method;
}

static void compile_call(struct compiler *compiler, struct body *body)
{
	struct method *callee = operand_method(compiler, body);
	move_stack(compiler, body, (int)callee->parameter_count, 1);
	for (uint32_t i = callee->parameter_count; i-- > 0;)
		emit(compiler, pop_argument[i]);
	// RSP must be a multiple of 16 at a call.
	bool pad = (body->method->variable_count + (uint32_t)body->depth - 1) % 2;
	emit(compiler, pad ? "\x51" : "");			      // push rcx
	emit_with(compiler, "\x48\xa1", (intptr_t)&callee->entry, 8); // mov rax, [entry]
	emit(compiler, pad ? "\xff\xd0\x59\x50" : "\xff\xd0\x50");    // call rax; pop rcx; push rax
}

static void compile_instruction(struct compiler *compiler, struct body *body)
{
	const char *opcode = body->instruction->opcode, *operand = body->instruction->operand;
	if (strcmp(opcode, "ldarg") == 0 || strcmp(opcode, "ldloc") == 0) {
		compile_variable(compiler, body, true);
	} else if (strcmp(opcode, "starg") == 0 || strcmp(opcode, "stloc") == 0) {
		compile_variable(compiler, body, false);
	} else if (strcmp(opcode, "call") == 0) {
		compile_call(compiler, body);
	} else if (strcmp(opcode, "ldftn") == 0) {
		move_stack(compiler, body, 0, 1);
		emit_with(compiler, "\x48\xa1", (intptr_t)&operand_method(compiler, body)->callback,
			  8);
		emit(compiler, "\x50"); // mov rax, [callback]; push rax
	} else if (strcmp(opcode, "ldc.i8") == 0) {
		char *end;
		move_stack(compiler, body, 0, 1);
		emit_with(compiler, "\x48\xb8", strtoll(operand, &end, 0), 8);
		emit(compiler, "\x50"); // mov rax, number; push rax
		if (end == operand || *end)
			FAIL(compiler, body, "'%s' is not a number", operand);
	} else {
		compile_operation(compiler, body);
	}
}

static void compile_method(struct compiler *compiler, struct method *method)
{
	struct body body = {.method = method};
	for (uint32_t i = 0; i < method->instruction_count; i++)
		body.sites[i].depth = UNKNOWN_DEPTH;

	method->entry = begin_function(compiler);
	emit(compiler, "\x55\x48\x89\xe5"); // push rbp; mov rbp, rsp
	for (uint32_t i = 0; i < method->variable_count; i++)
		if (i < method->parameter_count)
			emit(compiler, push_argument[i]);
		else
			emit_with(compiler, "\x6a", 0, 1); // push 0

	for (uint32_t i = 0; i < method->instruction_count; i++) {
		body.instruction = &method->instructions[i];
		// As in CIL, code that no earlier branch leads to starts with an empty stack.
		if (body.depth == UNKNOWN_DEPTH)
			body.depth = body.sites[i].depth == UNKNOWN_DEPTH ? 0 : body.sites[i].depth;
		reach(compiler, &body, i);
		body.sites[i].offset = offset(compiler);
		compile_instruction(compiler, &body);
	}
	if (body.depth != UNKNOWN_DEPTH)
		fail(compiler->program, method->line, "%s does not end with ret", method->name);

	for (uint32_t i = 0; i < method->instruction_count; i++) {
		uint32_t end = body.sites[i].branch_end;
		uint32_t distance = body.sites[body.sites[i].branch_target].offset - end;
		if (end)
			memcpy(compiler->start + end - sizeof(distance), &distance,
			       sizeof(distance));
	}
	publish_method(compiler, &body);
	method->callback = publish_wrapper(compiler, "callback", method, (uintptr_t)method->entry);
}

static void bind_native(struct compiler *compiler, struct method *method,
			const struct native *native)
{
	while (native->name && strcmp(native->name, method->name) != 0)
		native++;
	if (!native->name || native->parameter_count != method->parameter_count)
		fail(compiler->program, method->line, "C has no %s with %u parameters",
		     method->name, method->parameter_count);
	method->entry = method->callback =
		publish_wrapper(compiler, "pinvoke", method, (uintptr_t)native->function);
}

void compile(struct program *program, const struct native *natives,
	     struct jitglass_publisher *publisher)
{
	uint8_t *code =
		mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		fail(program, 0, "no memory for code: %m");
	struct compiler compiler = {program, publisher, code, code};
	for (uint32_t i = 0; i < program->method_count; i++)
		if (program->methods[i].is_native)
			bind_native(&compiler, &program->methods[i], natives);
		else
			compile_method(&compiler, &program->methods[i]);
	if (mprotect(code, CODE_SIZE, PROT_READ | PROT_EXEC) != 0)
		fail(program, 0, "cannot make the code executable: %m");
	if (jitglass_flush(publisher) < 0)
		fail(program, 0, "%s", jitglass_error());
}
