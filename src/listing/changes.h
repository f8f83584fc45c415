// This finds the methods whose code differs: between the tiers of one program, or between two
// programs. The caller sets `programs` and `syntax` in a zeroed struct changes, and keeps the
// programs open until changes_deinit(), since names and methods are theirs.
#pragma once

#include "listing/diff.h"
#include "select/select.h"

struct method_change {
	const char *name;
	struct program_method *versions[SIDES]; // one is NULL if the method was added or removed
};

struct changes {
	struct program *programs[SIDES];   // the same one twice, to compare tiers
	const char *syntax;		   // as in struct listing_options
	VEC(struct method_change) methods; // the largest change of size first
	size_t unchanged;
	// Of the method that was last compared.
	struct listing listings[SIDES];
	struct listing_diff diff;
	bool is_same;
};

// The selector must take precompiled code too: it is a method's oldest tier, and a method that one
// run compiled is not "added" if the other ran it precompiled.
struct error *changes_find(struct changes *changes, struct selector *selector, bool by_name);
// Fills changes->diff for a method that has both versions.
struct error *changes_compare(struct changes *changes, const struct method_change *method);
void changes_deinit(struct changes *changes);
int64_t method_change_in_size(const struct method_change *method);
