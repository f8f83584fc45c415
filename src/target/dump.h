// A dump is a file with the memory and threads of a process. All dump formats share what is here:
// unpacking, reading the ranges that the file stores, and reading what its writer left out from the
// files that were mapped, perhaps under a sysroot. A format, such as elf/core.c, only parses its
// file into ranges, mappings and threads. This header is private to target/.
#pragma once

#include "target/backend.h"

#define SYSROOT_HINT                                                                               \
	"Copy the files from the machine that wrote the core into a folder, and pass --sysroot "   \
	"DIR."

#define WINDOWS_SYSROOT_HINT                                                                       \
	"Copy the files from the machine that wrote the dump into a folder, and pass --sysroot "   \
	"DIR, or take a full dump, which needs no files."
#define FULL_DUMP_HINT                                                                             \
	"Take a full dump: with \"Create memory dump file\" in Task Manager, `procdump -ma PID`, " \
	"or `dotnet-dump collect -p PID`."

// How much of a file is enough to recognise any format.
enum { DUMP_START_SIZE = 64 };

struct dump_range {
	uint64_t start, end;
	int prot;
	uint64_t stored_size; // what its writer meant to store: none, some or all of it
	struct bytes stored;  // what the file has of that
};

// A format puts this first in its own state.
struct dump {
	struct target target;
	struct bytes file;	       // unpacked
	int fd;			       // of that
	uint64_t whole_size;	       // more than file.len if the dump is cut off
	int root;		       // where its files are looked for
	const char *sysroot;	       // NULL if `root` is /
	VEC(struct dump_range) ranges; // by address
	struct error *file_failure;    // of the first library that cannot be had, or NULL
};

struct dump_format {
	// `start` may be shorter than DUMP_START_SIZE.
	bool (*recognise)(struct bytes start);
	size_t state_size;
	const struct target_ops *ops;
	// Given a zeroed state with `file`, `root` and `sysroot`, fills the rest, and the target's
	// mappings. After an error the target is destroyed.
	struct error *(*load)(struct dump *dump);
	// Whether results are partial without the file of this native module.
	bool (*needs_file)(const struct dump *dump, const struct module *module);
};

// NULL-ended.
extern const struct dump_format *const dump_formats[];
// For "PATH is not ...".
extern const char dump_format_names[];
// NULL if there is none.
const struct dump_format *dump_format_of(struct bytes start);

// For a format's struct target_ops. dump_explain() gives NULL if the dump simply lacks the address.
size_t dump_read(struct target *target, uint64_t address, void *out, size_t len);
size_t dump_read_own(struct target *target, uint64_t address, void *out, size_t len);
struct bytes dump_view(struct target *target, uint64_t address, size_t len);
struct error *dump_open_file(struct target *target, const char *path, int *ret);
struct error *dump_explain(struct target *target, uint64_t address);
void dump_deinit(struct target *target);

// The first range that ends after `address`, or NULL.
const struct dump_range *dump_range_from(const struct dump *dump, uint64_t address);
// An open descriptor of a dump's unpacked file, which the target owns.
int target_dump_file(const struct target *dump);
bool dump_is_cut_off_at(const struct dump *dump, uint64_t address);
struct error *dump_cut_off(const struct dump *dump);

// Whether a file with this start is compressed, with gzip, zstd, lz4 or xz.
bool dump_is_packed(struct bytes start);
// Maps the file at `path`; a compressed one is first unpacked into a temporary file with no name.
// The caller closes `fd`, which is open on what is mapped.
struct error *dump_map(const char *path, struct diagnostics *diagnostics, struct bytes *ret,
		       int *fd);
