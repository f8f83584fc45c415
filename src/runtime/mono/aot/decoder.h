// What aot_names.c shares with aot_patches.c. Each function reads one reference at `r`, and fails
// the reader if it cannot.
#pragma once

#include "runtime/mono/aot/image.h"
#include "runtime/mono/names.h"

// One call from outside.
struct aot_decoder {
	struct mono *mono;
	const struct mono_aot *aot;
	unsigned depth, steps;
};

// A token and its module.
struct aot_definition {
	struct mono_image *image;
	uint32_t token;
	bool is_instance;
};

// The arguments of a type, and those of a method.
struct aot_context {
	struct formatted_list lists[2];
};

// Counts a level of nesting; the caller lowers `depth` again.
void aot_enter(struct aot_decoder *d, struct reader *r);
// By its number in the image's own list; NULL if it is not loaded.
struct mono_image *aot_image(struct aot_decoder *d, uint32_t number);
struct formatter aot_formatter(struct aot_decoder *d, struct mono_image *image);

struct aot_definition aot_add_class(struct aot_decoder *d, struct reader *r, bool as_owner,
				    struct strbuf *out);
struct aot_definition aot_read_method(struct aot_decoder *d, struct reader *r,
				      struct method_name *name);
struct aot_definition aot_skip_method(struct aot_decoder *d, struct reader *r);
void aot_add_helper_name(struct aot_decoder *d, struct reader *r, struct strbuf *out);
// Lends the arguments to `formatter`.
void aot_read_context(struct aot_decoder *d, struct reader *r, struct aot_context *context,
		      struct formatter *formatter);
void aot_context_deinit(struct aot_context *context);
