// The two symbols of the GDB JIT interface (gdb's manual, "JIT Compilation Interface").
#pragma once

#include <stdint.h>

enum { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN };

struct jit_code_entry {
	struct jit_code_entry *next_entry, *prev_entry;
	void *symfile_addr;
	uint64_t symfile_size;
};

struct jit_descriptor {
	uint32_t version, action_flag;
	struct jit_code_entry *relevant_entry, *first_entry;
};

// Exported, and defined as weak, so that a process ends up with one of each even if another JIT
// brings its own: lldb reads only one descriptor, and gdb only the program's if that has one.
#pragma GCC visibility push(default)
extern struct jit_descriptor __jit_debug_descriptor;
void __jit_debug_register_code(void);
#pragma GCC visibility pop
