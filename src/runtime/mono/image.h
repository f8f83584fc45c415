// An image is Mono's word for a loaded module. A struct mono_image stands for one, and opens its
// metadata and symbol file when they are first needed. The struct mono owns the images.
#pragma once

#include "cil/symbols.h"
#include "runtime/mono/memory.h"

struct mono_image {
	uint64_t address;     // of the MonoImage
	const char *name;     // "Shop.dll"
	const char *assembly; // "Shop"
	const char *path;     // NULL if it was loaded from bytes, or emitted
	bool emitted;	      // by an AssemblyBuilder: it has no bytes

	// Filled by mono_image_metadata().
	bool opened;
	struct cil_image file;
	struct metadata md;
	// Filled by mono_image_symbols().
	struct cil_symbols symbols;

	struct cil_module *module;	    // types.c fills this
	struct field_data_index field_data; // and mono_image_data() this
};

// Where a method is declared. `image` is NULL for a wrapper.
struct mono_origin {
	struct mono_image *image;
	uint32_t row;
};

// NULL if there is no image at the address. It lasts as long as `mono`.
struct mono_image *mono_image_at(struct mono *mono, uint64_t address);
struct mono_image *mono_image_of_class(struct mono *mono, uint64_t class);
// NULL if it has none that can be read. `image` may be NULL.
const struct metadata *mono_image_metadata(struct mono *mono, struct mono_image *image);
// Never NULL, though `image` may be.
const struct field_data_index *mono_image_data(struct mono *mono, struct mono_image *image);
// NULL if it has no metadata. `image` may be NULL.
const struct cil_symbols *mono_image_symbols(struct mono *mono, struct mono_image *image);
// Replaces the contents of `out` with the lines of a MethodDef row.
void mono_image_lines(struct mono *mono, struct mono_image *image, uint32_t row,
		      struct il_lines *out);

// Appends each module of each domain, once.
void mono_list_images(struct mono *mono, struct mono_images *out);
// The main module of a loaded assembly, or NULL.
struct mono_image *mono_image_named(struct mono *mono, const char *assembly);
// For the callbacks of cil/: `arg` is the struct mono.
bool mono_map_file(void *arg, const char *path, struct bytes *ret);
void mono_images_deinit(struct mono *mono);
