// The common part of back ends that learn of code from what a JIT announces, one piece after the
// other: a later piece replaces the earlier ones that it overlaps, which are then known as freed.
#pragma once

#include "runtime/runtime.h"

enum { LEDGER_ENTRIES_MAX = 1 << 24 };

// A back end puts this first in what it keeps of a piece of code.
struct ledger_entry {
	struct method code;
	const char *name; // as the JIT wrote it, perhaps mangled; may be NULL
	enum tier tier;
};

// A back end puts this first in its own state, zeroed but for `base` and `catch_up`.
struct ledger {
	struct runtime base;
	// Enters what is new. Unless `thorough`, it must be cheap, and may be a moment behind.
	struct error *(*catch_up)(struct ledger *ledger, bool thorough);
	bool hides_unmapped; // code that is not in executable memory is left out
	VEC(struct ledger_entry *) entries;
	void *current; // a tsearch() tree of those that are not freed
	struct arena arena;
	const struct runtime_ops *author; // as ledger_find_author() gave it for the first entry
};

// Returns a zeroed record of `entry_size` bytes that starts with the entry. NULL for code that is
// empty, too large, or beyond LEDGER_ENTRIES_MAX. `name` is not copied.
void *ledger_add(struct ledger *ledger, size_t entry_size, uint64_t address, uint64_t size,
		 const char *name, uint64_t born_ns);
// Does nothing to an entry that is freed already.
void ledger_retire(struct ledger *ledger, struct ledger_entry *entry, uint64_t died_ns);
// A current entry that overlaps the range, or NULL.
struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t address, uint32_t size);
// The record behind a method that the ledger has reported.
void *ledger_entry_of(struct runtime *rt, const struct method *method);
// False if the target has memory, and none of it is executable at `address`.
bool ledger_may_be_code(const struct runtime_env *env, uint64_t address);
// The runtime that writes such records, if the target has it in a version that cannot be read.
const struct runtime_ops *ledger_find_author(const struct runtime_env *env);
void ledger_deinit(struct ledger *ledger);

// For a back end's struct runtime_ops.
struct error *ledger_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
bool ledger_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool ledger_name_method(struct runtime *rt, const struct method *method, struct method_name *name);
void ledger_read_version(struct runtime *rt, const struct method *method,
			 struct method_version *ret);
