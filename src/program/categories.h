// These tell what one frame or thread of a program stands for (runtime/categories.h), and whether
// code is the program's own. They work on every kind of program.
#pragma once

#include "program/program.h"
#include "runtime/categories.h"

// Code, as a frame of a stack or of a sample has it. The pointers may be NULL.
struct code_label {
	const char *name, *module;
	enum code_kind kind;
	struct program_method *method;
};

struct stack_frame;

// An inlined call is known only by its name.
struct code_label label_of_frame(const struct stack_frame *frame);

// Whether it is a method that the program's authors can change, or that of a library which they
// chose: not the framework's, the runtime's, a stub or native code.
bool program_is_own_code(struct program *program, struct code_label code);
// The rule for this code and for all that it calls. Its category is CATEGORY_NONE if there is none.
struct category_rule program_category_of_code(const struct program *program,
					      struct code_label code);
// The category of a thread that a runtime keeps for one job, or CATEGORY_NONE.
enum category program_category_of_thread(const struct program *program, const char *name);
