#include "cil/image.h"

enum { CLI_METADATA = 8, CLI_NATIVE_HEADER = 64 };

struct error *cil_image_open(struct bytes bytes, enum image_layout layout, struct cil_image *ret,
			     struct metadata *md)
{
	struct pe_image pe;
	struct error *err = pe_open(bytes, layout, &pe);
	if (err)
		return err->code == ERR_UNSUPPORTED ? error_wrap(err, "it is not a .NET assembly")
						    : err;
	struct pe_directory cli = pe_directory(&pe, PE_DIRECTORY_CLI);
	if (!cli.rva)
		return error_new(ERR_UNSUPPORTED,
				 "it is a native Windows library or program, not a "
				 ".NET assembly: it has no CLI header");
	TRY(pe_check_whole(&pe));
	struct bytes header = pe_directory_bytes(&pe, cli);
	struct pe_directory root = pe_read_directory(header, CLI_METADATA);
	struct bytes metadata = pe_directory_bytes(&pe, root);
	if (!metadata.len)
		return error_new(ERR_MALFORMED, "its CLI header leads to no metadata");
	TRY(metadata_open(metadata, md));
	struct pe_directory native = pe_read_directory(header, CLI_NATIVE_HEADER);
	*ret = (struct cil_image){pe, metadata, root.rva,
				  native.size ? pe_bytes_at(&pe, native.rva) : (struct bytes){0}};
	return NULL;
}

struct bytes cil_image_body(const struct cil_image *image, const struct metadata *md, uint32_t row)
{
	return pe_bytes_at(&image->pe, metadata_cell(md, COL_METHOD_RVA, row));
}
