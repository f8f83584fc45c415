// Whether two instructions of the same shape have the same operands, though each comes from another
// process. Where they branch to is the business of listing/diff.h.
#pragma once

#include "listing/listing.h"

enum side { BEFORE, AFTER, SIDES };

struct match_rules {
	bool is_one_program;
	bool lacks_constants[SIDES];
	bool is_saved[SIDES]; // a snapshot, which may have withheld strings
	// Both have the same IL, so ids that differ stand for the same thing.
	bool is_same_source;
};

enum match {
	MATCH_SAME,
	MATCH_UNREAD, // the same, but for a constant that one side does not have
	MATCH_DIFFERENT,
};

enum likeness {
	LIKE_IN_TEXT,	      // they read the same, but for the numbers of labels
	LIKE_IN_SHAPE,	      // and but for names and large numbers, so they may match
	LIKE_BUT_FOR_NUMBERS, // and but for any number, of which a snapshot may have withheld one
};

// Equal for rows that are alike.
uint64_t row_hash(const struct isa *isa, const struct listing_row *row, enum likeness likeness,
		  struct strbuf *scratch);
// Equal for diffable listings whose rows read the same, and have the same constants.
uint64_t listing_hash(struct listing *listing);
// The rows' shapes must be equal.
enum match rows_match(const struct listing_row *const rows[SIDES], const struct match_rules *rules);
// Whether the listings differ only in how they move hash seeds about. A JIT picks instructions by
// the size and sign of a number, and a seed's are random.
bool listings_differ_by_seeds(const struct listing listings[SIDES]);
