#include "arch/x86/cache.h"

#include "arch/x86/print.h"
#include "support/random.h"
#include "support/unit.h"

static void assert_decodes_alike(struct x86_cache *cache, const uint8_t *code, size_t len,
				 uint64_t address, struct strbuf texts[2])
{
	struct x86_insn insns[2];
	assert_int_equal(x86_cache_decode(cache, code, len, address, &insns[0]),
			 x86_decode(code, len, address, &insns[1]));
	for (size_t i = 0; i < 2; i++) {
		strbuf_truncate(&texts[i], 0);
		x86_print(&texts[i], &insns[i], X86_SYNTAX_INTEL);
	}
	assert_string_equal(texts[0].data, texts[1].data);
	assert_int_equal(insns[0].length, insns[1].length);
	assert_memory_equal(insns[0].bytes, code, insns[0].length);
	for (size_t i = 0; i < INSN_OPERANDS_MAX; i++)
		assert_int_equal(insns[0].operands[i].value, insns[1].operands[i].value);
}

// Each random instruction is seen again with other last bytes, and cut short.
TEST(the_cache_gives_what_the_decoder_gives)
{
	static const uint8_t starts[] = {0x0f, 0x48, 0x62, 0x66, 0x67, 0x8f, 0xc4, 0xc5};
	struct random random = {4};
	struct strbuf texts[2] = {0};
	for (int round = 0; round < 30; round++) {
		struct x86_cache cache = {0};
		for (int i = 0; i < 1000; i++) {
			uint64_t words[] = {random_next(&random), random_next(&random)};
			uint8_t *code = (uint8_t *)words;
			for (uint32_t j = random_below(&random, 3); j--;)
				code[j] = starts[random_below(&random, sizeof(starts))];
			for (size_t j = INSN_LENGTH_MAX; j--;) {
				code[j + 1] = random_below(&random, 4)
						      ? (uint8_t)random_next(&random)
						      : 0;
				assert_decodes_alike(&cache, code, j % 4 ? INSN_LENGTH_MAX : j + 1,
						     random_next(&random), texts);
			}
		}
		assert_true(cache.forms.len > 500);
		x86_cache_deinit(&cache);
	}
	strbuf_deinit(&texts[0]);
	strbuf_deinit(&texts[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cache_gives_what_the_decoder_gives)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
