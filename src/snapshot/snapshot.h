// A snapshot is a program saved as one SQLite database: its methods with their code, descriptions
// and IL, the names that their listings need, and its stacks, pins and samples. Opening one gives a
// program again, which answers as the original did. docs/snapshots.md describes the tables.
//
// The caller owns a struct snapshot, which is the file's bytes in memory, and the program that it
// opens.
#pragma once

#include "program/data.h"

struct snapshot {
	struct bytes file;
	size_t methods, stubs, threads, pins; // how many it holds
};

// What the program cannot give is recorded as a gap, which the same question meets again later.
// The program goes on withholding afterwards. Awaits take a scan of the heap, so they are optional.
struct error *snapshot_create(struct program *program, struct withholding withholding,
			      bool with_awaits, struct snapshot *ret);
void snapshot_deinit(struct snapshot *snapshot);

// A fuzzer would never get past the checksums.
enum checksum_use { CHECKSUMS_CHECKED, CHECKSUMS_IGNORED };

// Reads and checks all of it: `file` is not used afterwards. `title` names it in messages.
struct error *snapshot_open_bytes(struct bytes file, const char *title, enum checksum_use checksums,
				  struct diagnostics *diagnostics, struct program **ret);
struct error *snapshot_open(const char *path, struct diagnostics *diagnostics,
			    struct program **ret);
