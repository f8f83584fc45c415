// The contents of a report are the bodies of code that it holds, by name, with the versions of each
// method side by side. The page knows a body by its number here, from 1; 0 stands for none.
#pragma once

#include "listing/listing.h"
#include "output/report/pack.h"
#include "output/report/report.h"

// The versions of one method, oldest first.
struct family {
	size_t first, count; // in `methods`
	size_t running;	     // likewise: the one that `diff` takes as the newer side
	size_t pack;	     // the number of the pack that has their code
};

// Zero is empty.
struct contents {
	struct program *program;
	struct method_list methods;
	VEC(struct family) families;
	struct map numbers;		// by id
	struct bytemap numbers_by_name; // of the running version; 0 if several methods share it
};

void contents_choose(struct contents *contents, const struct report *report);
void contents_deinit(struct contents *contents);
// `method` may be NULL.
uint32_t contents_number(const struct contents *contents, const struct program_method *method);
// The one method of that name, which may be NULL.
uint32_t contents_number_of_name(const struct contents *contents, const char *name);
// The tables "methods" and "bodies".
void contents_put(struct pack *pack, const struct contents *contents,
		  const struct samples *samples);
// Whether it is the program's own code, and not the framework's or a native library's.
bool report_is_own(struct program *program, struct program_method *method);
