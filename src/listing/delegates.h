// Names calls through a delegate that a static readonly field holds. The code loads the delegate,
// and may move it through registers and the stack, across calls and branches, before it calls it.
// A call is named only if every way to it brings the same delegate.
#pragma once

#include "listing/listing.h"

// Sets refers_to and callee of such calls. The rows must have their labels, cases and other names.
void listing_follow_delegates(struct listing *listing, struct program *program);
