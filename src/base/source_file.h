// Debug information names a source file by the path that the compiler saw, and a checksum of what
// it read there. One path may stand for several files, since every deterministic build puts its own
// under /_/, and since a process may have loaded two versions of a library.
#pragma once

#include "base/map.h"
#include "base/reader.h"

// A view: the path and the checksum belong to whoever hands it out.
struct source_file {
	const char *path;
	// MD5, SHA-1 or SHA-2, as its size tells. Empty if none was recorded.
	struct bytes checksum;
};

// The last part of its path, which has backslashes if it was compiled on Windows.
const char *source_file_name(const struct source_file *file);
// By path, then by checksum, as strcmp() does.
int source_file_compare(const struct source_file *a, const struct source_file *b);
// NULL passes through.
const struct source_file *source_file_copy(struct arena *arena, const struct source_file *file);
// Finds or adds the file's entry in a table of files. `added` may be NULL.
struct bytemap_entry *source_file_entry(struct bytemap *files, const struct source_file *file,
					bool *added);
// Whether the file has a checksum of a kind that source_file_matches() knows.
bool source_file_can_be_checked(const struct source_file *file);
// Whether `text` is what was compiled. It may have other line ends, as git gives it on another
// system.
bool source_file_matches(const struct source_file *file, struct bytes text);
