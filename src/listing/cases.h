// Jump tables: finds the table that an indirect jump goes through, and the rows that it leads to.
#pragma once

#include "listing/listing.h"

// Sets the cases of such jumps, and gives the rows that they lead to an empty label. Other
// branches' targets must have theirs. Returns whether it found any.
bool listing_find_cases(struct listing *listing, struct program *program);
// Sets refers_to of those jumps, once the labels are numbered.
void listing_name_cases(struct listing *listing);
