// The decoder's model, and random encodings through each syntax and back.
#include "arch/x86/isa.h"
#include "arch/x86/parse.h"
#include "support/random.h"
#include "support/unit.h"

enum { ENCODINGS = 40000 };

static struct x86_insn decoded(const char *code, size_t len)
{
	struct x86_insn insn;
	assert_true(x86_decode((const uint8_t *)code, len, 0x1000, &insn));
	assert_int_equal(insn.length, len);
	return insn;
}

#define DECODED(code) decoded(code, sizeof(code) - 1)

TEST(branches_and_addresses)
{
	uint64_t address;
	struct x86_insn call = DECODED("\xe8\xfb\xff\xff\xff");
	assert_int_equal(call.flow, FLOW_CALL);
	assert_true(insn_branch_target(&call.common, &address));
	assert_int_equal(address, 0x1000);

	struct x86_insn jump = DECODED("\xff\x25\x10\x00\x00\x00");
	assert_int_equal(jump.flow, FLOW_JUMP);
	assert_false(insn_branch_target(&jump.common, &address));
	assert_true(insn_memory_address(&jump.common, &address));
	assert_int_equal(address, 0x1016);

	struct x86_insn thread_local = DECODED("\x64\x48\x8b\x04\x25\x28\x00\x00\x00");
	assert_false(insn_memory_address(&thread_local.common, &address));
	assert_int_equal(DECODED("\x74\x00").flow, FLOW_CONDITIONAL);
	assert_int_equal(DECODED("\xc3").flow, FLOW_RETURN);
	assert_int_equal(DECODED("\x0f\x0b").flow, FLOW_TRAP);
}

TEST(implied_registers_count_as_written)
{
	assert_int_equal(DECODED("\xf7\xf1").writes, 1 << X86_RAX | 1 << X86_RDX); // div ecx
	assert_int_equal(DECODED("\x88\xc7").writes, 1 << X86_RBX);		   // mov bh, al
	assert_int_equal(DECODED("\x39\xd8").writes, 0);			   // cmp eax, ebx
}

TEST(a_cut_instruction_is_data_to_its_end)
{
	struct x86_insn insn;
	struct strbuf text = {0};
	assert_false(x86_decode((const uint8_t *)"\xe8\x00", 2, 0, &insn));
	x86_print(&text, &insn, X86_SYNTAX_ATT);
	assert_string_equal(text.data, ".byte 0xe8, 0x00");
	strbuf_deinit(&text);
}

// Random bytes alone would almost never reach the longer opcode maps.
static void make_encoding(struct random *random, enum x86_mode mode, uint8_t *code)
{
	static const uint8_t prefixes[] = {0x66, 0x66, 0xf2, 0xf3, 0x67, 0x64, 0xf0, 0x2e};
	for (size_t i = 0; i < INSN_LENGTH_MAX; i++)
		code[i] = (uint8_t)random_next(random);
	unsigned kind = random_below(random, 8);
	if (kind < 5) {
		if (random_below(random, 2))
			*code++ = prefixes[random_below(random, sizeof(prefixes))];
		if (mode == X86_MODE_64 && random_below(random, 2))
			*code++ = (uint8_t)(0x40 + random_below(random, 16));
		if (kind >= 2)
			*code++ = 0x0f;
		if (kind == 4)
			*code = random_below(random, 2) ? 0x38 : 0x3a;
		return;
	}
	code[0] = kind == 5 ? 0xc4 : 0x62; // VEX or EVEX
	code[1] = (uint8_t)((code[1] & 0x20) | (kind == 5 ? 0xc1 : 0xd1)) +
		  (uint8_t)random_below(random, 3);
	code[2] |= (kind == 5 ? 0 : 0x04) | (random_below(random, 2) ? 0x78 : 0);
	if (kind != 5)
		code[3] |= 0x08;
}

// Intel's text says all about an instruction but how it was encoded.
static char *meaning_of(struct x86_insn insn)
{
	struct strbuf text = {0};
	if (insn.mnemonic == ZYDIS_MNEMONIC_XCHG && insn.operands[0].reg > insn.operands[1].reg) {
		struct insn_operand first = insn.operands[0];
		insn.operands[0] = insn.operands[1];
		insn.operands[1] = first;
	}
	x86_print(&text, &insn, X86_SYNTAX_INTEL);
	return strbuf_take(&text);
}

static void check_round_trip(struct x86_insn insn, enum x86_syntax syntax, struct arena *arena)
{
	struct strbuf text = {0};
	struct statement statement = {.mode = &x86_modes[insn.mode]};
	x86_print(&text, &insn, syntax);
	struct scanner s = {.at = text.data, .arena = arena};
	if (!x86_parse(&s, &x86_syntaxes[syntax], &statement))
		fail_msg("%s: %s", text.data, s.problem);
	if (statement.insn.operands[0].kind == INSN_TARGET)
		statement.insn.operands[0].value = (int64_t)statement.target;
	// CCL has no word for an immediate that is wider than it need be.
	if (x86_syntax_is_ccl(syntax))
		insn.is_absolute64 = statement.insn.is_absolute64;
	char *before = meaning_of(insn), *after = meaning_of(*x86_of(&statement.insn));
	assert_string_equal(after, before);
	free(before);
	free(after);
	strbuf_deinit(&text);
}

static void check_random_encodings(enum x86_mode mode)
{
	struct random random = {.state = 7};
	struct arena arena = {0};
	size_t valid = 0;
	for (size_t i = 0; i < ENCODINGS; i++) {
		uint8_t code[INSN_LENGTH_MAX];
		struct x86_insn insn;
		make_encoding(&random, mode, code);
		if (!x86_decode_mode(mode, code, sizeof(code), 0, &insn))
			continue;
		valid++;
		check_round_trip(insn, X86_SYNTAX_INTEL, &arena);
		check_round_trip(insn, X86_SYNTAX_ATT, &arena);
		if (mode == X86_MODE_64) {
			check_round_trip(insn, X86_SYNTAX_CCL, &arena);
			check_round_trip(insn, X86_SYNTAX_CCL_LISP, &arena);
		}
	}
	assert_true(valid > ENCODINGS / 4);
	arena_deinit(&arena);
}

TEST(random_64_bit_encodings_come_back)
{
	check_random_encodings(X86_MODE_64);
}

TEST(random_32_bit_encodings_come_back)
{
	check_random_encodings(X86_MODE_32);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_and_addresses),
		cmocka_unit_test(implied_registers_count_as_written),
		cmocka_unit_test(a_cut_instruction_is_data_to_its_end),
		cmocka_unit_test(random_64_bit_encodings_come_back),
		cmocka_unit_test(random_32_bit_encodings_come_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
