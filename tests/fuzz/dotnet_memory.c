// The .NET back end on damaged memory. The input is a version, and then a list of changes to a
// sound image: a place, and a number or another place to store there.
#include "runtime/awaits.h"
#include "runtime/dotnet/backend.h"
#include "runtime/il.h"
#include "runtime/objects.h"
#include "runtime/pins.h"
#include "support/dotnet_image.h"

static void damage(struct fake_dotnet *fake, struct reader *r)
{
	while (reader_left(r)) {
		size_t offset = reader_u16(r) * sizeof(uint32_t) % (FAKE_SIZE - WORD_SIZE);
		uint8_t form = reader_u8(r);
		size_t size = form % WORD_SIZE + 1;
		uint64_t value =
			form & 0x80 ? (uint64_t)FAKE_BASE + reader_u16(r) : reader_uint(r, size);
		memcpy(fake->memory + offset, &value, form & 0x80 ? WORD_SIZE : size);
	}
}

static void look_at_address(struct runtime *rt, uint64_t address)
{
	struct hop hop = {0};
	rt->ops->follow(rt, address, 0, &hop);
	for (enum reference_use use = USE_CALL; use <= USE_MEMORY; use++)
		rt->ops->name_reference(rt, use, address, &hop.what);
	struct arena storage = {0};
	for (enum constant_question question = ASK_VALUE; question <= ASK_RESULT; question++)
		rt->ops->find_constant(rt, (struct constant_query){question, 8, address}, &storage);
	arena_deinit(&storage);
	strbuf_deinit(&hop.what);
	strbuf_deinit(&hop.destination);
	vec_deinit(&hop.branches);
}

static void look_at_method(void *arg, const struct method *method)
{
	struct runtime *rt = arg;
	struct method_name name = {0};
	struct method_info info = {0};
	struct cil_code code = {0};
	rt->ops->name_method(rt, method, &name);
	rt->ops->method_at(rt, method->address + method->size - 1, &(struct method){0});
	rt->ops->describe(rt, method, &(struct method_query){INFO_ALL, {.len = method->size}},
			  &info);
	error_destroy(rt->ops->il->read(rt, method, &code));
	look_at_address(rt, method->handle);
	method_name_deinit(&name);
	method_info_deinit(&info);
	cil_code_deinit(&code);
}

static void look_at_pin(void *arg, const struct pin *pin)
{
	look_at_address(arg, pin->object);
}

static void look_at_stub(void *arg, uint64_t address, uint32_t size)
{
	look_at_address(arg, address + size - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader r = reader_of(data, size);
	struct fake_dotnet *fake = fake_dotnet_create(
		DOTNET_OLDEST + reader_u8(&r) % (DOTNET_NEWEST - DOTNET_OLDEST + 1U));
	damage(fake, &r);
	fake_dotnet_open(fake);
	struct runtime *rt = fake->rt;
	error_destroy(dotnet_check_layout(dotnet_of(rt)));
	error_destroy(rt->ops->each_method(rt, look_at_method, rt));
	error_destroy(rt->ops->each_precompiled(rt, look_at_method, rt));
	error_destroy(rt->ops->pins->each_pin(rt, look_at_pin, rt));
	rt->ops->each_stub(rt, look_at_stub, rt);
	look_at_address(rt, FAKE_STUB);
	struct await_graph graph = {0};
	error_destroy(rt->ops->objects->find_awaits(rt, &graph));
	await_graph_deinit(&graph);
	fake_dotnet_destroy(fake);
	return 0;
}
