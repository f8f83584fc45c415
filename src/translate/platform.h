// The CPU and the operating system that a listing is for, as far as its lines show them. Each
// function is told which CPU the listing is being read as; all others are foreign.
#pragma once

#include "arch/text.h"

// What is not known is zero.
struct platform {
	const struct cpu_mode *mode;
	const char *other_cpu; // its name, if it is foreign
	enum abi abi;
};

// Takes what the words of a heading name.
void platform_read_heading(const struct arch *arch, const char *heading, struct platform *platform);
// Takes what any line gives away of the system, such as a debugger's prompt.
void platform_read_clues(const struct arch *arch, const char *line, struct platform *platform);
// The name of the CPU, if the line holds an instruction that is plainly foreign.
const char *platform_of_instruction(const struct arch *arch, const char *line);
// The name for messages of the CPU that `word` stands for, or `word` itself.
const char *platform_cpu_title(const char *word);
// The supported CPU that a heading calls so, or NULL.
const struct arch *platform_arch_named(const char *word);
