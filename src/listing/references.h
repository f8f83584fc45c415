// Finds out what each row of a listing calls or loads.
#pragma once

#include "listing/listing.h"

enum { LOWEST_ADDRESS = 0x10000 }; // Linux maps nothing below

// Sets refers_to, callee and constant. Labels must be set.
void listing_name_references(struct listing *listing, struct program *program);
// As program_reference(), but tells the listing's observer.
struct reference listing_ask(struct listing *listing, struct program *program,
			     enum reference_use use, uint64_t value);
