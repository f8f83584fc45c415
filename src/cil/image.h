// An image is the file of an assembly: a PE file with a CLI header, which leads to the metadata and
// to any precompiled code (ECMA-335 II.25.3). It is a view of bytes that must outlive it, and there
// is nothing to release. A zeroed one stands for a module that has no image, such as one made with
// Reflection.Emit.
#pragma once

#include "cil/metadata.h"
#include "target/pe/image.h"

struct cil_image {
	struct pe_image pe;
	struct bytes metadata;
	uint32_t metadata_rva;
	// From its READYTORUN_HEADER to the end of that section; empty in an image of IL only.
	struct bytes native_header;
};

// Also opens its metadata. A file that is no assembly is ERR_UNSUPPORTED, and one that is cut off
// is ERR_TRUNCATED.
struct error *cil_image_open(struct bytes bytes, enum image_layout layout, struct cil_image *ret,
			     struct metadata *md);
// From the header of the method's body to the end of its section; empty if it has no body.
struct bytes cil_image_body(const struct cil_image *image, const struct metadata *md, uint32_t row);
