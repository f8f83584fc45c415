// This reads an ELF core, as the kernel, gcore and createdump write it: a segment for each range of
// memory, and notes for the threads and the mapped files.
#pragma once

#include "target/dump.h"
#include "target/elf/module.h"

extern const struct dump_format elf_core_format;

struct core_thread {
	pid_t tid;
	struct thread_registers registers;
	struct bytes vectors; // its NT_FPREGSET
};

struct core {
	struct dump dump;
	VEC(struct core_thread) threads;
	struct bytes auxiliary_vector;
	bool lacks_file_list; // it has no NT_FILE note
	char name[16];	      // of the first thread; a core has no others
};

// Takes threads, the crash, file mappings and the command from one note segment.
void core_read_notes(struct core *core, struct bytes notes);
// Adds the mappings of the program and its libraries, for a core whose notes list none.
void core_find_loaded_files(struct core *core);
// 0 if the auxiliary vector has no entry of this type.
uint64_t core_auxiliary(const struct core *core, uint64_t type, size_t *index);
// The whole command line and the environment, from the first thread's stack.
void core_read_startup(struct target *target);
