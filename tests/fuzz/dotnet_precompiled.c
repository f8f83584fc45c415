// A ReadyToRun image's tables and signatures, and IL maps. The input is the image's one section.
// Its first bytes say where each table starts.
#include "runtime/dotnet/describe.h"
#include "runtime/dotnet/r2r/fixups.h"
#include "support/dotnet_image.h"

enum { FIRST_RVA = 1, SIGNATURES_TRIED = 64 };

struct subject {
	struct dotnet *dn;
	struct dotnet_image *image;
};

static void look_at_method(void *arg, const struct method *method)
{
	const struct subject *subject = arg;
	const struct image_entry *entry = image_entry_at(subject->image, method->address);
	if (!entry)
		return;
	struct method_name name = {0};
	struct code_positions positions = {0};
	fixup_name_entry(subject->dn, subject->image, entry, &name);
	decode_il_map(image_debug_info_of(subject->image, entry), true, &positions);
	decode_il_map(image_clauses_of(subject->image, method->address), false, &positions);
	method_name_deinit(&name);
	code_positions_deinit(&positions);
}

static struct pe_directory next_table(struct reader *r)
{
	uint32_t start = reader_u8(r);
	return (struct pe_directory){FIRST_RVA + start, reader_u8(r)};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint32_t section[10] = {0, 0, (uint32_t)size, FIRST_RVA, (uint32_t)size};
	struct dotnet_module module = {
		.name = "Fuzz.dll",
		.image.pe = {.bytes = {data, size},
			     .sections = {(const uint8_t *)section, sizeof(section)}},
	};
	// Two methods, whose columns are whatever the input holds.
	module.md.tables[TABLE_METHOD].rows = size >= 32 ? 2 : 0;
	metadata_lay_out(&module.md, 0);
	module.md.tables[TABLE_METHOD].data = data;

	struct reader r = reader_of(data, size);
	struct dotnet_image *image = xcalloc(1, sizeof(*image));
	image->module = &module;
	image->functions = pe_directory_bytes(&module.image.pe, next_table(&r));
	image->entry_points = next_table(&r);
	image->instances = next_table(&r);
	image->debug_info = next_table(&r);
	image->clauses = next_table(&r);
	image->imports = next_table(&r);

	struct fake_dotnet *fake = fake_dotnet_create(DOTNET_NEWEST);
	fake_dotnet_open(fake);
	struct subject subject = {dotnet_of(fake->rt), image};
	image_each_method(subject.dn, image, look_at_method, &subject);
	struct strbuf text = {0};
	for (uint32_t rva = 0; rva < SIGNATURES_TRIED; rva++) {
		fixup_format_import(subject.dn, image, rva + (uint32_t)r.pos, &text);
		fixup_format_import(subject.dn, image, image_import_at(image, rva), &text);
	}
	strbuf_deinit(&text);
	dotnet_image_destroy(image);
	fake_dotnet_destroy(fake);
	return 0;
}
