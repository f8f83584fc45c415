// The JSON of .NET's contract descriptor. The input serves as its own sub-descriptor too.
#include "runtime/dotnet/layout.h"

struct input {
	struct dotnet_layout layout;
	struct bytes json;
};

static bool find_global(void *arg, uint32_t place, uint32_t *ret)
{
	(void)arg;
	*ret = place / 2;
	return place % 2;
}

static struct error *apply_part(void *arg, uint32_t place)
{
	(void)place;
	struct input *input = arg;
	return dotnet_layout_apply(&input->layout, input->json,
				   &(struct descriptor_links){.find_global = find_global});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {dotnet_layout_of(DOTNET_NEWEST), {data, size}};
	error_destroy(
		dotnet_layout_apply(&input.layout, input.json,
				    &(struct descriptor_links){find_global, apply_part, &input}));
	return 0;
}
