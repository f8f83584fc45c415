#include "runtime/awaits.h"
#include "runtime/dotnet/r2r/native_format.h"
#include "runtime/objects.h"
#include "support/dotnet_image.h"
#include "support/unit.h"

static struct fake_dotnet *open_fake(unsigned major)
{
	struct fake_dotnet *fake = fake_dotnet_create(major);
	fake_dotnet_open(fake);
	return fake;
}

static uint64_t start_of_method_at(struct runtime *rt, uint64_t address)
{
	struct method method;
	return rt->ops->method_at(rt, address, &method) ? method.address : 0;
}

static void add_size(void *arg, const struct method *method)
{
	*(size_t *)arg += method->size;
}

TEST(every_byte_of_a_heap_belongs_to_the_right_method)
{
	for (unsigned major = DOTNET_OLDEST; major <= DOTNET_NEWEST; major++) {
		struct fake_dotnet *fake = open_fake(major);
		for (uint64_t address = FAKE_HEAP - 8; address < FAKE_HEAP + 0x810; address++)
			assert_int_equal(start_of_method_at(fake->rt, address),
					 address - FAKE_SMALL < 4		  ? FAKE_SMALL
					 : address - FAKE_LARGE < FAKE_LARGE_SIZE ? FAKE_LARGE
										  : 0);
		size_t total = 0;
		assert_ok(fake->rt->ops->each_method(fake->rt, add_size, &total));
		assert_int_equal(total, 4 + FAKE_LARGE_SIZE);
		fake_dotnet_destroy(fake);
	}
}

static void set_unwind_word(struct fake_dotnet *fake, uint64_t code, uint32_t word)
{
	uint64_t header;
	memcpy(&header, fake->memory + (code - 8 - FAKE_BASE), sizeof(header));
	memcpy(fake->memory + (header + fake->layout.header_functions + 4 - FAKE_BASE), &word, 4);
}

// The length is in the entry itself if that is packed, and otherwise in the data that it points to.
TEST(on_aarch64_a_method_is_as_long_as_its_unwind_data_says)
{
	enum { DATA = 0x700, PACKED = 1 };
	struct fake_dotnet *fake = fake_dotnet_create(10);
	fake->arch = arch_named("aarch64");
	set_unwind_word(fake, FAKE_SMALL, 1 << 2 | PACKED);
	set_unwind_word(fake, FAKE_LARGE, DATA);
	memcpy(fake->memory + (FAKE_HEAP + DATA - FAKE_BASE),
	       &(uint32_t){1 << 27 | FAKE_LARGE_SIZE / 4}, 4);
	fake_dotnet_open(fake);
	size_t total = 0;
	assert_ok(fake->rt->ops->each_method(fake->rt, add_size, &total));
	assert_int_equal(total, 4 + FAKE_LARGE_SIZE);
	assert_int_equal(start_of_method_at(fake->rt, FAKE_LARGE + FAKE_LARGE_SIZE - 4),
			 FAKE_LARGE);
	assert_int_equal(start_of_method_at(fake->rt, FAKE_LARGE + FAKE_LARGE_SIZE), 0);
	// The precode has the bytes of another CPU's.
	struct hop hop = {0};
	assert_false(fake->rt->ops->follow(fake->rt, FAKE_PRECODE, 0, &hop));
	hop_deinit(&hop);
	fake_dotnet_destroy(fake);
}

TEST(both_forms_of_il_map_are_read)
{
	for (unsigned major = DOTNET_OLDEST; major <= DOTNET_NEWEST; major++) {
		struct fake_dotnet *fake = open_fake(major);
		struct method method;
		struct method_info info = {0};
		assert_true(fake->rt->ops->method_at(fake->rt, FAKE_SMALL, &method));
		fake->rt->ops->describe(fake->rt, &method,
					&(struct method_query){.parts = INFO_LINES}, &info);
		assert_int_equal(info.positions.len, 2);
		assert_int_equal(code_position_at(&info.positions, 2)->il_offset, 0);
		assert_int_equal(code_position_at(&info.positions, 3)->il_offset, 2);
		method_info_deinit(&info);
		fake_dotnet_destroy(fake);
	}
}

static void assert_leads(struct runtime *rt, uint64_t address, uint64_t start, uint64_t next)
{
	struct hop hop = {0};
	assert_true(rt->ops->follow(rt, address, 0, &hop));
	assert_int_equal(hop.start, start);
	assert_int_equal(hop.next, next);
	strbuf_deinit(&hop.what);
}

TEST(stubs_lead_on_and_a_call_is_named_after_its_method)
{
	struct fake_dotnet *fake = open_fake(DOTNET_NEWEST);
	assert_leads(fake->rt, FAKE_PRECODE + 6, FAKE_PRECODE, FAKE_SMALL);
	assert_leads(fake->rt, FAKE_STUB, FAKE_STUB, FAKE_LARGE);
	struct strbuf name = {0};
	assert_true(fake->rt->ops->name_reference(fake->rt, USE_CALL_SLOT, FAKE_PRECODE + 0x4000,
						  &name));
	assert_string_equal(name.data, "DynamicClass.Small(int, string[])");
	strbuf_deinit(&name);
	fake_dotnet_destroy(fake);
}

static bool add_hundred(void *arg, uint32_t place, uint32_t *ret)
{
	(void)arg;
	*ret = place + 100;
	return true;
}

static struct error *apply(struct dotnet_layout *layout, const char *json)
{
	return dotnet_layout_apply(layout, (struct bytes){(const uint8_t *)json, strlen(json)},
				   &(struct descriptor_links){.find_global = add_hundred});
}

TEST(the_descriptor_outranks_the_built_in_layout)
{
	struct dotnet_layout layout = dotnet_layout_of(10);
	assert_ok(apply(&layout,
			"{\"types\":{\"Module\":{\"Flags\":16,\"PEAssembly\":[24,\"pointer\"]}},"
			"\"globals\":{\"AppDomain\":[[1],\"pointer\"]}}"));
	assert_int_equal(layout.module_flags, 16);
	assert_int_equal(layout.module_file, 24);
	assert_int_equal(layout.global_domain, 101);
	assert_int_equal(layout.module_types, dotnet_layout_of(10).module_types);
	assert_error(apply(&layout, "{\"contracts\":{\"ExecutionManager\":3}}"), ERR_UNSUPPORTED);
	assert_error(apply(&layout, "{"), ERR_MALFORMED);
}

static void assert_refused(const char *json, const char *cause)
{
	struct dotnet_layout layout = dotnet_layout_of(10);
	struct error *err = apply(&layout, json);
	assert_non_null(err);
	assert_non_null(strstr(err->message, cause));
	assert_error(err, ERR_UNSUPPORTED);
}

TEST(a_contract_is_known_by_a_number_or_a_string)
{
	struct dotnet_layout layout = dotnet_layout_of(10);
	assert_ok(apply(&layout, "{\"contracts\":{\"Loader\":\"c1\",\"StackWalk\":\"c2\","
				 "\"DebugInfo\":1,\"StressLog\":\"c7\"}}"));
	assert_string_equal(layout.unknown_debug_info, "");
	assert_refused("{\"contracts\":{\"Loader\":\"c2\"}}", "Loader contract has version \"c2\"");
	assert_refused("{\"contracts\":{\"Loader\":\"n1\"}}", "\"n1\"");
	assert_refused("{\"contracts\":{\"Loader\":\"\"}}", "Loader");
	assert_refused("{\"contracts\":{\"Object\":0}}", "Object");
	assert_refused("{\"contracts\":{\"Loader\":2,\"Thread\":2}}", "; its Thread contract");
	assert_ok(apply(&layout, "{\"contracts\":{\"DebugInfo\":2}}"));
	assert_string_equal(layout.unknown_debug_info, "2");
	assert_ok(apply(&layout, "{\"contracts\":{\"DebugInfo\":\"c1\"}}"));
	assert_string_equal(layout.unknown_debug_info, "\"c1\"");
}

TEST(a_number_that_cannot_be_followed_is_named)
{
	assert_refused("{\"types\":{\"Module\":{\"Flags\":4294967304}}}", "Module.Flags as 42");
	assert_refused("{\"types\":{\"MethodDescChunk\":{\"!\":32}}}", "size of MethodDescChunk");
	assert_refused("{\"globals\":{\"StubCodeBlockLast\":[\"0x1f\",\"uint8\"]}}",
		       "StubCodeBlockLast");
}

static struct error *apply_collector(void *layout, uint32_t place)
{
	assert_int_equal(place, 45);
	return apply(layout,
		     "{\"types\":{\"HandleTable\":{\"SegmentList\":64},"
		     "\"TableSegment\":{\"NextSegment\":2000}},\"contracts\":{\"GC\":\"c1\"}}");
}

TEST(patchpoints_and_the_handle_tables_are_described_too)
{
	static const char json[] = "{\"types\":{\"PatchpointInfo\":{\"!\":48,\"LocalCount\":24}},"
				   "\"subDescriptors\":{\"GC\":[[45],\"pointer\"]}}";
	struct dotnet_layout layout = dotnet_layout_of(10);
	assert_ok(dotnet_layout_apply(
		&layout, (struct bytes){(const uint8_t *)json, strlen(json)},
		&(struct descriptor_links){add_hundred, apply_collector, &layout}));
	assert_int_equal(layout.patchpoint_size, 48);
	assert_int_equal(layout.patchpoint_locals, 24);
	assert_int_equal(layout.handle_table_segments, 64);
	assert_int_equal(layout.handle_segment_next, 2000);
}

TEST(packed_numbers_have_five_lengths)
{
	static const uint8_t data[] = {0xfe, 0x01, 0x02, 0x03, 0x00, 0x02, 0x07, 0,
				       0,    0x02, 0x0f, 0xff, 0xff, 0xff, 0xff, 0x1f};
	struct reader r = reader_of(data, sizeof(data));
	assert_int_equal(packed_unsigned(&r), 127);
	assert_int_equal(packed_unsigned(&r), 1 << 7);
	assert_int_equal(packed_unsigned(&r), 1 << 14);
	assert_int_equal(packed_unsigned(&r), 1 << 21);
	assert_int_equal(packed_unsigned(&r), UINT32_MAX);
	assert_false(r.failed);
	packed_unsigned(&r);
	assert_true(r.failed);
}

static unsigned progress_reports;

static void note_progress(const char *what, size_t done, size_t total)
{
	progress_reports += strcmp(what, "MB of the heap scanned") == 0 && done <= total;
}

static bool is_scanned_whole(struct fake_dotnet *fake)
{
	struct await_graph graph = {0};
	fake_dotnet_open(fake);
	fake->diagnostics.show_progress = note_progress;
	assert_ok(fake->rt->ops->objects->find_awaits(fake->rt, &graph));
	bool is_whole = true;
	vec_each (warning, &fake->diagnostics.warnings)
		is_whole &= !strstr(*warning, "some of the heap");
	await_graph_deinit(&graph);
	fake_dotnet_destroy(fake);
	return is_whole;
}

TEST(a_scan_of_the_heap_reports_its_progress)
{
	progress_reports = 0;
	assert_true(is_scanned_whole(fake_dotnet_create(DOTNET_NEWEST)));
	assert_true(progress_reports > 0);
}

TEST(a_circle_of_segments_makes_a_scan_partial)
{
	enum { SEGMENT_NEXT = 48 };
	struct fake_dotnet *fake = fake_dotnet_create(DOTNET_NEWEST);
	memcpy(fake->memory + (FAKE_SEGMENT - FAKE_BASE) + SEGMENT_NEXT, &(uint64_t){FAKE_SEGMENT},
	       sizeof(uint64_t));
	assert_false(is_scanned_whole(fake));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_byte_of_a_heap_belongs_to_the_right_method),
		cmocka_unit_test(on_aarch64_a_method_is_as_long_as_its_unwind_data_says),
		cmocka_unit_test(both_forms_of_il_map_are_read),
		cmocka_unit_test(stubs_lead_on_and_a_call_is_named_after_its_method),
		cmocka_unit_test(the_descriptor_outranks_the_built_in_layout),
		cmocka_unit_test(a_contract_is_known_by_a_number_or_a_string),
		cmocka_unit_test(a_number_that_cannot_be_followed_is_named),
		cmocka_unit_test(patchpoints_and_the_handle_tables_are_described_too),
		cmocka_unit_test(packed_numbers_have_five_lengths),
		cmocka_unit_test(a_scan_of_the_heap_reports_its_progress),
		cmocka_unit_test(a_circle_of_segments_makes_a_scan_partial),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
