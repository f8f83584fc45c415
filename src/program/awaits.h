// Pending awaits are the async methods that are suspended, and so on no thread's stack. They are
// given as chains of who awaits whom, each from a method that no other awaits down to a thing that
// is no method. A method that awaits several, or that several await, is in several chains.
//
// The results are plain data, so a snapshot can keep them. The caller owns them.
#pragma once

#include "program/program.h"
#include "runtime/awaits.h"

// All the chains that have the same sites.
struct await_chain {
	uint64_t count;
	// Innermost first: what is awaited in the end, and then its awaiters. There are at least
	// two.
	const struct await_site *const *sites;
	uint32_t depth;
};

// Zero is empty.
struct await_chains {
	VEC_OF(struct await_chain); // cycles first, then the most frequent
	uint64_t suspended;	    // methods, each counted once
	struct await_graph graph;   // for its sites
	struct arena arena;
};

// Fills the empty `out`. ERR_UNAVAILABLE if no runtime of the program has async methods.
struct error *program_awaits(struct program *program, struct await_chains *out);
// Adds the chains of the facts in out->graph, and drops those.
void await_chains_follow(struct await_chains *out, struct diagnostics *diagnostics);
// Drops the methods of the framework, and the chains that have no other. Those that have become
// equal are joined.
void await_chains_keep_own(struct await_chains *chains, struct program *program);
// Copies the chain and its sites.
void await_chains_add(struct await_chains *chains, struct await_chain chain);
void await_chains_deinit(struct await_chains *chains);
