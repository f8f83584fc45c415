#include "arch/x86/lookup.h"

#include <pthread.h>

#include "arch/x86/names.h"
#include "arch/x86/shorthand.h"
#include "base/map.h"
#include "base/text.h"

enum { PREDICATE_COUNT = 32 };

static const struct {
	const char *name;
	struct x86_spelling spelling;
} aliases[] = {
	{"sal", {.mnemonic = M(SHL)}},
	{"wait", {.mnemonic = M(FWAIT)}},
	{"ud2a", {.mnemonic = M(UD2)}},
	{"icebp", {.mnemonic = M(INT1)}},
	{"retn", {.mnemonic = M(RET)}},
	{"loopz", {.mnemonic = M(LOOPE)}},
	{"loopnz", {.mnemonic = M(LOOPNE)}},
	{"iret", {.mnemonic = M(IRETD)}},
	{"pusha", {.mnemonic = M(PUSHAD)}},
	{"popa", {.mnemonic = M(POPAD)}},
	{"fcompi", {.mnemonic = M(FCOMIP)}},
	{"fucompi", {.mnemonic = M(FUCOMIP)}},
	{"lisp-call", {.mnemonic = M(CALL)}},
	{"tail.jmp", {.mnemonic = M(JMP)}}, // .NET's JIT
	{"rex.jmp", {.mnemonic = M(JMP)}},
	{"sysretd", {M(SYSRET), .operand_size = 4}},
	{"sysexitd", {M(SYSEXIT), .operand_size = 4}},
	{"movabs", {M(MOV), .is_absolute64 = true}},
	{"retf", {M(RET), .is_far = true}},
	{"lret", {M(RET), .is_far = true}},
	{"ljmp", {M(JMP), .is_far = true}},
	{"lcall", {M(CALL), .is_far = true}},
	{"movzb", {M(MOVZX), .memory_size = 1}},
	{"movzw", {M(MOVZX), .memory_size = 2}},
	{"movsbw", {M(MOVSX), .operand_size = 2, .memory_size = 1}},
	{"movsbl", {M(MOVSX), .operand_size = 4, .memory_size = 1}},
	{"movsbq", {M(MOVSX), .operand_size = 8, .memory_size = 1}},
	{"movsww", {M(MOVSX), .operand_size = 2, .memory_size = 2}},
	{"movswl", {M(MOVSX), .operand_size = 4, .memory_size = 2}},
	{"movswq", {M(MOVSX), .operand_size = 8, .memory_size = 2}},
	{"movslq", {M(MOVSXD), .operand_size = 8, .memory_size = 4}},
	{"movzxb", {M(MOVZX), .memory_size = 1}}, // V8's, which a suffix follows
	{"movzxw", {M(MOVZX), .memory_size = 2}},
	{"movsxb", {M(MOVSX), .memory_size = 1}},
	{"movsxw", {M(MOVSX), .memory_size = 2}},
	{"movsxlq", {M(MOVSXD), .operand_size = 8, .memory_size = 4}},
	{"movs", {M(MOVSB), .lacks_size = true}},
	{"cmps", {M(CMPSB), .lacks_size = true}},
	{"stos", {M(STOSB), .lacks_size = true}},
	{"lods", {M(LODSB), .lacks_size = true}},
	{"scas", {M(SCASB), .lacks_size = true}},
	{"ins", {M(INSB), .lacks_size = true}},
	{"outs", {M(OUTSB), .lacks_size = true}},
	{"fstsw", {M(FNSTSW), .waits = true}},
	{"fstcw", {M(FNSTCW), .waits = true}},
	{"fstenv", {M(FNSTENV), .waits = true}},
	{"fsave", {M(FNSAVE), .waits = true}},
	{"finit", {M(FNINIT), .waits = true}},
	{"fclex", {M(FNCLEX), .waits = true}},
};

static const struct {
	const char *alias, *zydis;
} conditions[] = {{"c", "b"},	{"nae", "b"}, {"nc", "nb"}, {"na", "be"}, {"nge", "l"},
		  {"ng", "le"}, {"pe", "p"},  {"po", "np"}, {"eq", "z"}};

// Filled once, and kept for the life of the process.
static struct bytemap mnemonics, registers;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void add_spelling(const char *name, struct x86_spelling spelling)
{
	bytemap_insert(&mnemonics, name, strlen(name), NULL)->value.pointer =
		arena_memdup(&mnemonics.entries, &spelling, sizeof(spelling));
}

static const struct x86_spelling *find_spelling(const char *name, size_t len)
{
	const struct bytemap_entry *entry = bytemap_find(&mnemonics, name, len);
	return entry ? entry->value.pointer : NULL;
}

static void add_condition_aliases(const char *stem, struct strbuf *name)
{
	for (size_t i = 0; i < ARRAY_LEN(conditions); i++) {
		strbuf_truncate(name, 0);
		strbuf_printf(name, "%s%s", stem, conditions[i].zydis);
		struct x86_spelling spelling = *find_spelling(name->data, name->len);
		strbuf_truncate(name, strlen(stem));
		strbuf_add(name, conditions[i].alias);
		add_spelling(name->data, spelling);
	}
}

static void add_predicate_spellings(ZydisMnemonic mnemonic, struct strbuf *name)
{
	struct x86_spelling spelling = {mnemonic, .has_predicate = true};
	for (; spelling.predicate < PREDICATE_COUNT; spelling.predicate++) {
		strbuf_truncate(name, 0);
		if (x86_add_predicate_name(name, mnemonic, spelling.predicate))
			add_spelling(name->data, spelling);
	}
}

// .NET's JIT says gt and ge for nle and nlt, in comparisons that have no such opcode.
static void add_greater_spellings(ZydisMnemonic mnemonic, struct strbuf *name)
{
	const char *type = ZydisMnemonicGetString(mnemonic) + strlen("vpcmp");
	for (uint8_t predicate = 5; predicate <= 6; predicate++) {
		strbuf_truncate(name, 0);
		strbuf_printf(name, "vpcmp%s%s", predicate == 5 ? "ge" : "gt", type);
		if (!find_spelling(name->data, name->len))
			add_spelling(name->data,
				     (struct x86_spelling){mnemonic, .predicate = predicate,
							   .has_predicate = true});
	}
}

// objdump names the halves that a carry-less multiplication takes.
static void add_half_spellings(ZydisMnemonic mnemonic, const char *stem, struct strbuf *name)
{
	for (uint8_t halves = 0; halves < 4; halves++) {
		strbuf_truncate(name, 0);
		strbuf_printf(name, "%s%cq%cqdq", stem, "lh"[halves & 1], "lh"[halves >> 1]);
		uint8_t predicate = (uint8_t)((halves & 1) | (halves & 2) << 3);
		add_spelling(name->data, (struct x86_spelling){mnemonic, .predicate = predicate,
							       .has_predicate = true});
	}
}

static void fill_tables(void)
{
	struct strbuf name = {0};
	for (ZydisMnemonic each = M(INVALID) + 1; each <= ZYDIS_MNEMONIC_MAX_VALUE; each++) {
		struct x86_spelling spelling = {.mnemonic = each};
		add_spelling(ZydisMnemonicGetString(each), spelling);
		add_spelling(x86_intel_name(each), spelling);
		if (x86_att_name(each))
			add_spelling(x86_att_name(each), spelling);
	}
	for (ZydisMnemonic each = M(INVALID) + 1; each <= ZYDIS_MNEMONIC_MAX_VALUE; each++)
		if (strstr(ZydisMnemonicGetString(each), "cmp"))
			add_predicate_spellings(each, &name);
	static const ZydisMnemonic comparisons[] = {M(VPCMPB),	M(VPCMPW),  M(VPCMPD),	M(VPCMPQ),
						    M(VPCMPUB), M(VPCMPUW), M(VPCMPUD), M(VPCMPUQ)};
	for (size_t i = 0; i < ARRAY_LEN(comparisons); i++)
		add_greater_spellings(comparisons[i], &name);
	add_half_spellings(M(PCLMULQDQ), "pclmul", &name);
	add_half_spellings(M(VPCLMULQDQ), "vpclmul", &name);
	add_condition_aliases("j", &name);
	add_condition_aliases("set", &name);
	add_condition_aliases("cmov", &name);
	for (size_t i = 0; i < ARRAY_LEN(aliases); i++)
		add_spelling(aliases[i].name, aliases[i].spelling);
	for (ZydisRegister reg = ZYDIS_REGISTER_AL; reg <= ZYDIS_REGISTER_BND3; reg++) {
		const char *text = ZydisRegisterGetString(reg);
		if (ZydisRegisterGetId(reg) >= 0 || reg == ZYDIS_REGISTER_RIP ||
		    reg == ZYDIS_REGISTER_EIP)
			bytemap_insert(&registers, text, strlen(text), NULL)->value.number = reg;
	}
	strbuf_deinit(&name);
}

static uint8_t x87_suffix_size(ZydisMnemonic mnemonic, const char *suffix)
{
	bool is_integer = x86_is_x87_integer(mnemonic);
	if (strcmp(suffix, "ll") == 0 || strcmp(suffix, "q") == 0)
		return is_integer ? 8 : 0;
	if (strcmp(suffix, "t") == 0)
		return is_integer ? 0 : 10;
	if (strcmp(suffix, "l") == 0)
		return is_integer ? 4 : 8;
	if (strcmp(suffix, "s") != 0)
		return 0;
	if (mnemonic == M(FLDENV) || mnemonic == M(FNSTENV))
		return 14;
	if (mnemonic == M(FRSTOR) || mnemonic == M(FNSAVE))
		return 94;
	return is_integer ? 2 : 4;
}

static bool apply_suffix(struct x86_spelling *spelling, const char *suffix)
{
	static const char letters[] = "bwlqxyz";
	ZydisMnemonic mnemonic = spelling->mnemonic;
	if (x86_is_x87(mnemonic)) {
		spelling->memory_size = x87_suffix_size(mnemonic, suffix);
		return spelling->memory_size;
	}
	const char *letter = strchr(letters, suffix[0]);
	if (!letter || suffix[1] || spelling->operand_size)
		return false;
	uint8_t size = (uint8_t)(1U << (letter - letters));
	if (size > 8 || x86_converts_from_integer(mnemonic) || mnemonic == M(CRC32)) {
		spelling->memory_size = size;
		return size <= 8 || ZydisMnemonicGetString(mnemonic)[0] == 'v';
	}
	spelling->operand_size = size;
	if (x86_takes_suffix(mnemonic) && !spelling->memory_size)
		spelling->memory_size = (uint8_t)(spelling->is_far ? size + 2 : size);
	return true;
}

bool x86_lookup_mnemonic(const char *word, enum x86_mode mode, struct x86_spelling *ret)
{
	pthread_once(&tables_once, fill_tables);
	if (strcmp(word, "pushf") == 0)
		word = mode == X86_MODE_64 ? "pushfq" : "pushfd";
	else if (strcmp(word, "popf") == 0)
		word = mode == X86_MODE_64 ? "popfq" : "popfd";
	size_t len = strlen(word);
	for (size_t suffix_len = 0; suffix_len <= 2 && suffix_len < len; suffix_len++) {
		const struct x86_spelling *found = find_spelling(word, len - suffix_len);
		if (!found)
			continue;
		*ret = *found;
		if (!suffix_len || apply_suffix(ret, word + len - suffix_len))
			return true;
	}
	return false;
}

ZydisRegister x86_lookup_register(const char *word)
{
	pthread_once(&tables_once, fill_tables);
	const struct bytemap_entry *entry = bytemap_find(&registers, word, strlen(word));
	if (entry)
		return (ZydisRegister)entry->value.number;
	return strcmp(word, "st") == 0 ? ZYDIS_REGISTER_ST0 : ZYDIS_REGISTER_NONE;
}

bool x86_lookup_prefix(const char *word, struct x86_insn *insn)
{
	for (const struct x86_prefix_name *known = x86_prefix_names; known->name; known++) {
		if (word[0] == known->name[0] && strcmp(word, known->name) == 0) {
			insn->prefixes |= known->prefix;
			return true;
		}
	}
	if (word[0] && word[1] == 's' && !word[2] && strchr("cdefgs", word[0])) {
		insn->segment = x86_lookup_register(word);
		return true;
	}
	// objdump names the prefixes that change nothing. Its old versions say data32.
	return strcmp(word, "data16") == 0 || strcmp(word, "data32") == 0 ||
	       strcmp(word, "rex") == 0 || strcmp(word, "rex64") == 0 ||
	       (text_starts_with(word, "rex.") && !word[4 + strspn(word + 4, "wrxb")]);
}

struct named_size {
	const char *name;
	unsigned size;
};

static unsigned find_size(const struct named_size *list, const char *word)
{
	while (list->name && strcmp(list->name, word) != 0)
		list++;
	return list->size;
}

unsigned x86_lookup_size(const char *word)
{
	// .NET's JIT says gword for an object reference, and bword for a pointer into an object.
	static const struct named_size others[] = {{"gword", 8},  {"bword", 8},	 {"mmword", 8},
						   {"oword", 16}, {"yword", 32}, {"zword", 64},
						   {"tword", 10}, {"xword", 10}, {NULL, 0}};
	if (!text_ends_with(word, "word") && !text_ends_with(word, "byte"))
		return 0;
	for (unsigned size = 1; size <= 64; size++)
		if (x86_size_keyword(size) && strcmp(x86_size_keyword(size), word) == 0)
			return size;
	return find_size(others, word);
}

unsigned x86_lookup_data(const char *word)
{
	static const struct named_size dotted[] = {{"byte", 1},	 {"short", 2}, {"word", 2},
						   {"value", 2}, {"long", 4},  {"int", 4},
						   {"quad", 8},	 {NULL, 0}};
	static const struct named_size masm[] = {
		{"db", 1}, {"dw", 2}, {"dd", 4}, {"dq", 8}, {NULL, 0}};
	if (word[0] == '.' || word[0] == ':')
		return find_size(dotted, word + 1);
	return word[0] == 'd' ? find_size(masm, word) : 0;
}

enum x86_rounding x86_lookup_rounding(const char *word)
{
	for (enum x86_rounding each = X86_ROUND_NEAREST; each < X86_ROUNDING_COUNT; each++)
		if (strcmp(x86_rounding_names[each], word) == 0)
			return each;
	return X86_ROUND_DEFAULT;
}
