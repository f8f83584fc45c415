// An ELF core, for the files of this folder that read it.
#pragma once

#include "target/backend.h"
#include "target/elf/view.h"

struct core_segment {
	uint64_t start, end;
	int prot;
	uint64_t stored_size; // what its writer meant to store: none, some or all of it
	struct bytes stored;  // what the file has of that
};

struct core_thread {
	pid_t tid;
	struct user_regs_struct registers;
};

struct core {
	struct target target;
	struct bytes file;
	uint64_t whole_size;		   // more than file.len if the core is cut off
	int root;			   // where its files are looked for
	const char *sysroot;		   // NULL if `root` is /
	VEC(struct core_segment) segments; // by address
	VEC(struct core_thread) threads;
	struct bytes auxiliary_vector;
	bool lacks_file_list;	    // it has no NT_FILE note
	struct error *file_failure; // of the first library that cannot be had, or NULL
	char name[16];		    // of the first thread; a core has no others
};

// Takes threads, the crash, file mappings and the command from one note segment.
void core_read_notes(struct core *core, struct bytes notes);
// Adds the mappings of the program and its libraries, for a core whose notes list none.
void core_find_loaded_files(struct core *core);
// 0 if the auxiliary vector has no entry of this type.
uint64_t core_auxiliary(const struct core *core, uint64_t type, size_t *index);
// The whole command line and the environment, from the first thread's stack.
void core_read_startup(struct target *target);

// Maps the core at `path`; a compressed one is first unpacked into a temporary file with no name.
struct error *core_map(const char *path, struct diagnostics *diagnostics, struct bytes *ret);
