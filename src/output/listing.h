// These functions write a listing of machine code (listing/listing.h) as text or as JSON. They only
// borrow the listing and its view.
#pragma once

#include "listing/listing.h"
#include "listing/source_lines.h"
#include "output/json.h"

// What the text shows between and beside the instructions.
struct listing_view {
	struct source_lines *source; // NULL for no source
	const bool *shown_rows;	     // one for each row; NULL shows all
	const struct il_text *il;    // NULL for no IL
	uint64_t marked_address;     // the row that covers it gets an arrow; 0 for none
};

void listing_print(struct out *out, struct program *program, const struct listing *listing,
		   const struct listing_view *view);
// The row's `refers_to`, or NULL where its comment would only repeat what is there already.
const char *listing_shown_name(const struct listing *listing, const struct listing_row *row);
// "instructions", into the open object.
void listing_put_keys(struct json *json, const struct listing *listing);
