// All that is read of one object: the way into this folder.
#pragma once

#include "jitobject/frames.h"
#include "jitobject/functions.h"

struct description {
	struct object object;
	struct debug_info info;
	struct object_functions functions;
	struct range_index frames; // of struct frame_entry
};

// `image` must outlive the description. Errors are those of object_open().
struct error *description_read(struct bytes image, struct description *ret);
void description_deinit(struct description *description);

// The unit whose line table has rows for the function, preferring its subprogram's; or NULL.
const struct debug_unit *description_unit_with_rows(const struct description *description,
						    const struct object_function *function);
