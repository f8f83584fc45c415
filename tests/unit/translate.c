// Pasted listings of a made-up CPU, which brings nothing but its table for text.
#include "translate/translate.h"

#include "support/toy_cpu.h"
#include "support/unit.h"
#include "translate/render.h"

static bool decode(const uint8_t *code, size_t len, uint64_t address, struct insn *ret)
{
	return toy_isa.decode(NULL, code, len, address, ret);
}

static uint8_t opcode_of(const char *word)
{
	static const char *const names[TOY_OPCODE_COUNT] = {
		[TOY_LI] = "li", [TOY_BZ] = "bz", [TOY_RET] = "ret"};
	for (unsigned i = 0; i < TOY_OPCODE_COUNT; i++)
		if (names[i] && strcmp(names[i], word) == 0)
			return (uint8_t)i;
	return 0;
}

static bool is_mnemonic(const char *word)
{
	return opcode_of(word);
}

// Reads `li r1, #5`, `bz r1, TARGET` and `ret`.
static bool parse(struct scanner *s, const struct syntax *syntax, struct statement *statement)
{
	(void)syntax;
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(s, "", word), *name = NULL;
	uint8_t opcode = opcode_of(word);
	uint64_t a = 0, n = 0;
	if (!opcode)
		return scan_fail_expected(s, "an instruction");
	s->at = end;
	if (opcode != TOY_RET &&
	    !(scan_expect(s, 'r') && scan_number(s, true, &a) && scan_expect(s, ',')))
		return false;
	if (opcode == TOY_LI && !(scan_expect(s, '#') && scan_number(s, true, &n)))
		return false;
	if (opcode == TOY_BZ && !scan_address(s, &statement->target)) {
		const char *start = s->at;
		s->at = scan_peek_word(s, "", word);
		name = scan_copy_from(s, start);
	}
	scan_placeholder(s);
	statement->kind = STATEMENT_INSTRUCTION;
	decode((const uint8_t[]){opcode, (uint8_t)a, (uint8_t)n, 0}, TOY_LENGTH, 0,
	       &statement->insn);
	statement->insn.operands[1].text = name;
	return true;
}

static bool patch(struct insn *insn, enum insn_operand_kind kind, uint64_t value)
{
	int16_t steps = (int16_t)((int64_t)(value - insn->address) / TOY_LENGTH);
	memcpy(insn->bytes + 2, &steps, sizeof(steps));
	return kind == INSN_TARGET;
}

static bool contradicts(const struct insn *decoded, const struct insn *written,
			enum dialect dialect)
{
	(void)dialect;
	return memcmp(decoded->bytes, written->bytes, 2) != 0;
}

// Each instruction and label of the translation on a line, with any explanation.
static struct error *translate_toy(const char *listing, struct translate_options options,
				   struct strbuf *out)
{
	const struct cpu_mode mode = {"toy", 8, (const char *const[]){"toy64", NULL}, decode,
				      .conventions = {[ABI_UNKNOWN] = toy_isa.convention}};
	const struct notation notation = {"toy", toy_isa.syntaxes[0], .comment_mark = "//"};
	const struct arch_text text = {
		.modes = &mode,
		.mode_count = 1,
		.notations = &notation,
		.notation_count = 1,
		.unit_size = TOY_LENGTH,
		.branch_words = (const char *const[]){"b", NULL},
		.is_mnemonic = is_mnemonic,
		.parse = parse,
		.patch = patch,
		.contradicts = contradicts,
	};
	struct arch arch = toy_arch;
	arch.text = &text;
	options.arch = &arch;
	struct translation translation;
	struct error *err = translate((struct bytes){(const uint8_t *)listing, strlen(listing)},
				      &options, &translation);
	assert_int_equal(translation.error_count, 0);
	vec_each (entry, &translation.entries) {
		assert_false(entry->contradicts_text);
		if (entry->label && translation.to != &notation_hex) {
			render_label(out, &translation, entry);
			strbuf_add_char(out, '\n');
		}
		if (!entry_is_code(entry))
			continue;
		render_text(out, &translation, entry);
		if (entry->explanation)
			strbuf_printf(out, " // %s", entry->explanation);
		strbuf_add_char(out, '\n');
	}
	translation_deinit(&translation);
	return err;
}

static void check(const char *listing, struct translate_options options, const char *expected)
{
	struct strbuf out = {0};
	assert_null(translate_toy(listing, options, &out));
	assert_string_equal(strbuf_text(&out), expected);
	strbuf_deinit(&out);
}

static const char TEXT[] = "bz r1, L8\nli r0, 5\nL8:\nret\n";
static const char HEX[] = "0d 01 02 00\n02 00 05 00\n12 00 00 00\n";

TEST(objdump_gives_each_instruction_as_a_number)
{
	const char *listing = "a.o:     file format elf64-toy64\n\n"
			      "0000000000000000 <f>:\n"
			      "   0:\t0002010d \tbz\tr1, 8 <f+0x8>\n"
			      "   4:\t00050002 \tli\tr0, #0x5     // #5\n"
			      "   8:\t00000012 \tret\n";
	check(listing, (struct translate_options){0}, TEXT);
	check(listing, (struct translate_options){.to = "hex"}, HEX);
	check(HEX, (struct translate_options){0}, TEXT);
}

TEST(gdb_gives_only_text)
{
	check("Dump of assembler code for function f:\n"
	      "   0x0000000000400500 <+0>:\tbz\tr1, 0x400508 <f+8>\n"
	      "=> 0x0000000000400504 <+4>:\tli\tr0, #0x5\n"
	      "   0x0000000000400508 <+8>:\tret\n"
	      "End of assembler dump.\n",
	      (struct translate_options){.to = "hex"}, HEX);
}

TEST(jit_disasm_is_explained_by_the_cpus_convention)
{
	const char *listing = "; Assembly listing for method Shelf:Pick(int):int:this (FullOpts)\n"
			      "; Emitting BLENDED_CODE for generic TOY64 - Unix\n"
			      "G_M000_IG01:\n"
			      "            bz      r1, G_M000_IG02\n"
			      "            li      r0, #5\n"
			      "G_M000_IG02:\n"
			      "            ret\n";
	check(listing, (struct translate_options){.to = "hex"}, HEX);
	check(listing, (struct translate_options){.explain = true},
	      "G_M000_IG01:\nbz r1, G_M000_IG02 // r1 is argument 1\nli r0, 5 // r0 = "
	      "5\nG_M000_IG02:\nret\n");
}

static void check_refused(const char *listing, struct translate_options options, const char *why)
{
	struct strbuf out = {0};
	struct error *err = translate_toy(listing, options, &out);
	assert_non_null(err);
	assert_non_null(strstr(err->message, why));
	error_destroy(err);
	strbuf_deinit(&out);
}

TEST(what_belongs_to_another_cpu_is_refused)
{
	check_refused("; Emitting BLENDED_CODE for RISCV64 - Unix\nret\n",
		      (struct translate_options){0}, "this is RISC-V code");
	check_refused("ret\n", (struct translate_options){.to = "att"},
		      "toy code has no syntax named att");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(objdump_gives_each_instruction_as_a_number),
		cmocka_unit_test(gdb_gives_only_text),
		cmocka_unit_test(jit_disasm_is_explained_by_the_cpus_convention),
		cmocka_unit_test(what_belongs_to_another_cpu_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
