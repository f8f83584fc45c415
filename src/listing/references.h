// Finds out what each row of a listing calls or loads.
#pragma once

#include "listing/listing.h"

// Sets refers_to and callee, and for --diffable the operands' texts. Labels must be set.
void listing_name_references(struct listing *listing, struct program *program);
