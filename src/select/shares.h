// This finds the rows of a profile that a pattern (pattern.h) means.
#pragma once

#include "program/shares.h"

// Fills the empty `out`, the most `total` first. ERR_NO_MATCH names the nearest that has samples.
struct error *select_shares(struct shares *shares, const char *text, struct share_list *out);
