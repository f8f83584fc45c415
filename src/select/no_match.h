// Says why a word selected nothing, and suggests the nearest names. The caller owns the error.
#pragma once

#include "program/program.h"
#include "select/pattern.h"

struct miss {
	struct error *err; // ERR_NO_MATCH
	// How much it tells. Of several processes, the one that knows the most is quoted.
	unsigned rank;
};

struct miss no_match_for_address(const struct address_info *info);
// `candidates` are the methods that were tried.
struct miss no_match_for_name(struct program *program, const char *word, struct pattern *pattern,
			      const struct method_list *candidates);
// For a name that matches only `precompiled`, which is not empty and was not asked for.
struct miss no_match_but_precompiled(struct program *program, const char *word,
				     const struct method_list *precompiled);
