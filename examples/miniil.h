// miniil: a JIT for a small text subset of CIL, in which every value is an int64.
// parse.c reads a program, compile.c turns it into x86-64 and describes that to libjitglass, and
// main.c runs it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <jitglass/jitglass.h>

enum {
	NAME_SIZE = 64,
	METHODS_MAX = 64,
	PARAMETERS_MAX = 6, // all arrive in registers
	VARIABLES_MAX = 32,
	INSTRUCTIONS_MAX = 512,
};

struct instruction {
	char label[NAME_SIZE], opcode[NAME_SIZE], operand[NAME_SIZE]; // "" if absent
	uint32_t line;
};

struct method {
	char name[NAME_SIZE];
	uint32_t line;
	bool is_native;				  // declared with .pinvoke
	char variables[VARIABLES_MAX][NAME_SIZE]; // the parameters, then the locals
	uint32_t parameter_count, variable_count;
	struct instruction instructions[INSTRUCTIONS_MAX];
	uint32_t instruction_count;
	// Calls go through `entry`, and C calls the method through `callback`.
	void *entry, *callback;
};

struct program {
	const char *file;
	struct method methods[METHODS_MAX];
	uint32_t method_count;
};

// A function in C that programs may declare with .pinvoke.
struct native {
	const char *name;
	uint32_t parameter_count;
	void (*function)(void);
};

// These print a message and exit if the program is wrong.
void parse(struct program *program);
// The last of `natives` has no name.
void compile(struct program *program, const struct native *natives,
	     struct jitglass_publisher *publisher);

struct method *find_method(struct program *program, const char *name);
_Noreturn void fail(const struct program *program, uint32_t line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
