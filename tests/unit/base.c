#include "base/id_map.h"
#include "base/memo.h"
#include "base/reader.h"
#include "base/text.h"
#include "support/random.h"
#include "support/unit.h"

TEST(a_failed_reader_stays_failed)
{
	struct reader r = reader_of("\x01\x02\x03", 3);
	assert_int_equal(reader_u16(&r), 0x0201);
	assert_int_equal(reader_u16(&r), 0);
	assert_int_equal(reader_u8(&r), 0);
	assert_true(r.failed);
	r = reader_of("abc", 3);
	assert_null(reader_take(&r, UINT64_MAX));
	r = reader_of("abc", 3);
	assert_string_equal(reader_string(&r), "");
	assert_true(r.failed);
}

// The values are DWARF 5's own examples, in tables 7.7 and 7.8.
TEST(leb_numbers_decode)
{
	struct reader r = reader_of("\xb9\x64\x80\x7f\xff\x7e", 6);
	assert_int_equal(reader_uleb(&r), 12857);
	assert_int_equal(reader_sleb(&r), -128);
	assert_int_equal(reader_sleb(&r), -129);
	r = reader_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00", 12);
	reader_uleb(&r);
	assert_true(r.failed);
}

TEST(a_map_agrees_with_an_array)
{
	enum { KEYS = 500 };
	uint64_t expected[KEYS] = {0};
	struct map map = {0};
	struct random random = {2};
	for (uint64_t step = 1; step < 50000; step++) {
		uint32_t key = random_below(&random, KEYS);
		const union map_value *found = map_find(&map, key);
		assert_int_equal(found ? found->number : 0, expected[key]);
		expected[key] = random_below(&random, 2) ? step : 0;
		if (expected[key])
			map_insert(&map, key, NULL)->number = step;
		else
			map_remove(&map, key);
	}
	map_deinit(&map);
}

TEST(an_id_map_holds_only_the_ids_that_were_added)
{
	struct id_map map = {0};
	bool added;
	id_map_insert(&map, 100, &added)->number = 7;
	assert_true(added);
	assert_null(id_map_find(&map, 99));
	assert_null(id_map_find(&map, 101));
	assert_int_equal(id_map_insert(&map, 100, &added)->number, 7);
	assert_false(added);
	id_map_deinit(&map);
}

TEST(a_memo_gives_no_answer_to_another_question_or_from_another_generation)
{
	static struct memo memo;
	memo_put(&memo, (struct memo_key){1, 2, 1}, (union map_value){7});
	assert_int_equal(memo_find(&memo, (struct memo_key){1, 2, 1})->number, 7);
	assert_null(memo_find(&memo, (struct memo_key){2, 1, 1}));
	assert_null(memo_find(&memo, (struct memo_key){1, 2, 2}));
}

TEST(utf16_becomes_utf8)
{
	static const uint16_t units[] = {'a', 0xe9, 0xd83d, 0xde00, 0xd800, '"', '\n'};
	struct strbuf text = {0};
	utf8_add_utf16(&text, units, ARRAY_LEN(units));
	assert_string_equal(text.data, "aé\U0001f600\ufffd\"\n");
	strbuf_truncate(&text, 0);
	utf8_add_utf16_literal(&text, units, ARRAY_LEN(units));
	assert_string_equal(text.data, "\"aé\U0001f600\\ud800\\\"\\n\"");
	strbuf_deinit(&text);
}

TEST(a_terminal_gets_no_control_character)
{
	struct strbuf text = {0};
	assert_int_equal(text_add_escaped(&text, "é\x1b[0m\n\xc2\x9b\xc0\x80"), 24);
	assert_string_equal(text.data, "é\\x1b[0m\\n\\u009b\\xc0\\x80");
	strbuf_deinit(&text);
}

TEST(numbers_are_written_whole)
{
	struct strbuf text = {0};
	strbuf_add_decimal(&text, INT64_MIN);
	strbuf_add_hex(&text, 0xa, 3);
	strbuf_add_hex(&text, UINT64_MAX, 1);
	assert_string_equal(text.data, "-922337203685477580800affffffffffffffff");
	strbuf_deinit(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_reader_stays_failed),
		cmocka_unit_test(leb_numbers_decode),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(an_id_map_holds_only_the_ids_that_were_added),
		cmocka_unit_test(
			a_memo_gives_no_answer_to_another_question_or_from_another_generation),
		cmocka_unit_test(utf16_becomes_utf8),
		cmocka_unit_test(a_terminal_gets_no_control_character),
		cmocka_unit_test(numbers_are_written_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
