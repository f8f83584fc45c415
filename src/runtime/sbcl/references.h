// This names what Lisp code refers to: the constants in its component, symbols, and the cells
// through which it calls.
#pragma once

#include "runtime/sbcl/components.h"

enum { CALLBACK_SIZE_MAX = 512 }; // of the code through which C calls a Lisp function

// A listing asks about addresses one by one, while the component may move. So its constants are
// read beforehand, at one go, and found by the addresses that its methods have.
struct component_view {
	const struct component *component;
	uint64_t address;
	const char **constants; // by word; NULL for one that has no text
	uint64_t *words; // the same constants, of which only those that never move are of use
	struct arena storage;
};

// Makes sbcl->view that of a component whose header was at `address`. False if it is unreadable.
bool sbcl_view_component(struct sbcl *sbcl, struct component *component, uint64_t address);
void sbcl_drop_view(struct sbcl *sbcl);

// The special variable whose binding is at this offset in each thread, or NULL.
const char *sbcl_thread_variable(struct sbcl *sbcl, uint64_t offset);
// Whether the word at `address` is in static space, and so can be taken for a constant.
bool sbcl_is_static(const struct sbcl *sbcl, uint64_t address);
// Whether `address` is in the table through which Lisp calls C.
bool sbcl_is_foreign_entry(struct sbcl *sbcl, uint64_t address);

// As the runtime_ops of the same names.
bool sbcl_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop);
bool sbcl_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			 struct strbuf *out);
struct code_constant sbcl_find_constant(struct runtime *rt, struct constant_query query,
					struct arena *storage);
