// The CPU and the operating system that a listing is for, as far as its lines show them.
#pragma once

#include "arch/x86/conventions.h"

// What is not known is zero.
struct platform {
	unsigned bits;			      // of x86
	const char *other_cpu;		      // its name, if it is no x86
	const struct calling_convention *abi; // of the system's 64-bit code
};

// Takes what the words of a heading name.
void platform_read_heading(const char *heading, struct platform *platform);
// Takes what any line gives away of the system, such as a debugger's prompt.
void platform_read_clues(const char *line, struct platform *platform);
// The name of the CPU, if the line holds an instruction that is plainly not x86's.
const char *platform_of_instruction(const char *line);
