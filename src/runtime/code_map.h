// A code map is the common part of the runtimes that learn of code from what a JIT announces, one
// piece after the other, as in a perf map. A later piece replaces the earlier ones that it
// overlaps, which are then known as freed.
//
// Such a runtime calls code_map_add() from its catch_up(), and puts the functions at the end of
// this header into its table. The code map owns the entries until code_map_deinit().
#pragma once

#include "runtime/runtime.h"

enum { CODE_MAP_ENTRIES_MAX = 1 << 24 };

// A back end puts this first in what it keeps of a piece of code.
struct code_map_entry {
	struct method code;
	const char *name;	 // as the JIT wrote it, perhaps mangled; may be NULL
	const struct tier *tier; // NULL if it is not known
};

// A back end puts this first in its own state, zeroed but for `base` and `catch_up`.
struct code_map {
	struct runtime base;
	// Enters what is new. Unless `thorough`, it must be cheap, and may be a moment behind.
	struct error *(*catch_up)(struct code_map *code_map, bool thorough);
	bool hides_unmapped; // code that is not in executable memory is left out
	VEC(struct code_map_entry *) entries;
	void *current; // a tsearch() tree of those that are not freed
	struct arena arena;
	const struct runtime_ops *author; // as code_map_find_author() gave it for the first entry
};

// Returns a zeroed record of `entry_size` bytes that starts with the entry. NULL for code that is
// empty, too large, or beyond CODE_MAP_ENTRIES_MAX. `name` is not copied.
void *code_map_add(struct code_map *code_map, size_t entry_size, uint64_t address, uint64_t size,
		   const char *name, uint64_t born_ns);
// Does nothing to an entry that is freed already.
void code_map_retire(struct code_map *code_map, struct code_map_entry *entry, uint64_t died_ns);
// A current entry that overlaps the range, or NULL.
struct code_map_entry *code_map_find(const struct code_map *code_map, uint64_t address,
				     uint32_t size);
// The record behind a method that the code map has reported.
void *code_map_entry_of(struct runtime *rt, const struct method *method);
// False if the target has memory, and none of it is executable at `address`.
bool code_map_may_be_code(const struct runtime_env *env, uint64_t address);
// The runtime that writes such records, if the target has it in a version that cannot be read.
const struct runtime_ops *code_map_find_author(const struct runtime_env *env);
void code_map_deinit(struct code_map *code_map);

// For a back end's struct runtime_ops.
struct error *code_map_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
bool code_map_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool code_map_name_method(struct runtime *rt, const struct method *method,
			  struct method_name *name);
// Gives the version alone.
void code_map_describe(struct runtime *rt, const struct method *method,
		       const struct method_query *query, struct method_info *out);
