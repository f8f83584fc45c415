// --explain: a listing's rows in words.
#pragma once

#include "listing/listing.h"

// Sets each row's explanation, and the listing's convention. References must be named.
void listing_explain(struct listing *listing, struct program *program);
