// The rules across objects: what one object claims can mislead gdb about another's code.
#pragma once

#include "jitobject/description.h"
#include "lint/findings.h"

// The objects of one process, or the object files of one run. Zero is empty.
struct neighbourhood {
	VEC(struct neighbour *) objects;
	struct range_index functions, units, sections;
	struct map stale; // the numbers of objects whose code has been replaced
	struct arena arena;
};

// Add them in the order of registration. `unregistered_after` is as in struct artifact_object.
void neighbourhood_add(struct neighbourhood *hood, const struct site *site,
		       uint32_t unregistered_after, const struct description *description);
// Call it once, after the last has been added.
void neighbourhood_check(struct neighbourhood *hood, struct findings *findings);
void neighbourhood_deinit(struct neighbourhood *hood);
