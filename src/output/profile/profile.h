// These functions write a profile as text or as JSON. They borrow the view, and sort its shares.
#pragma once

#include "listing/listing.h"
#include "output/json.h"
#include "program/blame.h"

struct profile_view {
	struct shares *shares;
	enum share_order order;
	size_t top;		 // how many methods the text shows; 0 for what fits a screen
	struct share_list focus; // if not empty, the text shows only these, with their calls
};

void profile_print(struct out *out, const struct profile_view *view);
// Into the open object.
void profile_put_keys(struct json *json, const struct profile_view *view);
// An array of each category's name and samples.
void categories_put(struct json *json, const char *key, const uint64_t *counts);

// The rest is for this folder.

struct sample_totals {
	uint64_t complete, unknown, waiting;
};

struct sample_totals profile_totals(const struct samples *samples);
// The method with the most samples of its own whose code is known; NULL if there is none.
struct program_method *profile_hottest(const struct shares *shares);
// False, with a warning, if the code cannot be read.
bool profile_build_listing(struct program *program, struct program_method *method,
			   struct listing *listing);
// The instructions with the most samples of their own.
void profile_print_hot_code(struct out *out, struct program *program,
			    struct program_method *method);
// The instructions that have caused the most samples.
void profile_print_blamed_code(struct out *out, struct program *program, const struct blame *blame);
