// What the kinds of target share, and what each of them supplies. Private to this folder.
#pragma once

#include "base/map.h"
#include "target/target.h"

struct target_ops {
	enum target_kind kind;
	// The number of leading bytes that could be read.
	size_t (*read)(struct target *target, uint64_t address, void *out, size_t len);
	struct error *(*open_file)(struct target *target, const char *path, int *ret);
	// Frees the kind's own state, but not the struct.
	void (*deinit)(struct target *target);

	// All from here on may be NULL.

	// Like read(), but never from a file in place of the memory itself.
	size_t (*read_own)(struct target *target, uint64_t address, void *out, size_t len);
	void (*list_mappings)(struct target *target);
	// Fills `command` and `environment`.
	void (*read_startup)(struct target *target);
	bool (*alive)(struct target *target);
	// Opens the very file behind a mapping, or gives -1.
	int (*open_mapped)(struct target *target, const struct mapping *mapping);
	// Why an address cannot be read; NULL if the kind has no reason of its own.
	struct error *(*explain)(struct target *target, uint64_t address);
};

// A kind puts this first in its own state.
struct target {
	const struct target_ops *ops;
	struct notices *notices; // NULL for an image
	pid_t pid, inner_pid;
	const char *title;
	bool startup_read;
	struct strbuf command;
	struct strbuf environment; // NUL-ended NAME=VALUE entries

	VEC(struct mapping) mappings;
	VEC(const struct module *) modules;
	bool modules_listed;
	struct map modules_by_start; // all that were ever listed

	struct page_cache *cache; // NULL where reading is only copying
	struct bytemap files;	  // path to struct mapped_file
	struct map module_files;  // module to struct mapped_file
	VEC(struct mapped_file *) open_files;
	struct bytemap texts;
	struct arena arena;
};

// Copies the path. Call target_sort_mappings() afterwards, unless they came in order.
void target_add_mapping(struct target *target, struct mapping mapping);
void target_sort_mappings(struct target *target);
// Fills `command` from NUL-ended words.
void target_set_command(struct target *target, const char *words, size_t len);
size_t target_read_own(struct target *target, uint64_t address, void *out, size_t len);
void target_close_files(struct target *target);
// Opens a regular file as if the folder `root` were /, whatever links the path goes through.
struct error *open_in_root(int root, const char *path, int *ret);

struct page_cache *page_cache_create(void);
void page_cache_destroy(struct page_cache *cache);
