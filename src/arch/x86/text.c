// x86's table for pasted listings, of 64-bit and of 32-bit code.
#include "arch/x86/ccl.h"
#include "arch/x86/conventions.h"
#include "arch/x86/encode.h"
#include "arch/x86/idioms.h"
#include "arch/x86/isa.h"
#include "arch/x86/lookup.h"
#include "arch/x86/names.h"
#include "arch/x86/parse.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { OPCODE_INT3 = 0xcc };

static bool decode_64(const uint8_t *code, size_t len, uint64_t address, struct insn *ret)
{
	return x86_decode_mode(X86_MODE_64, code, len, address, (struct x86_insn *)ret);
}

static bool decode_32(const uint8_t *code, size_t len, uint64_t address, struct insn *ret)
{
	return x86_decode_mode(X86_MODE_32, code, len, address, (struct x86_insn *)ret);
}

const struct cpu_mode x86_modes[] = {
	[X86_MODE_64] =
		{
			.name = "x86-64",
			.word_size = 8,
			.words = WORDS("x64", "amd64", "x86-64", "x86_64", "i386:x86-64"),
			.decode = decode_64,
			.conventions = {[ABI_UNIX] = &convention_sysv,
					[ABI_WINDOWS] = &convention_windows,
					[ABI_CCL] = &convention_ccl,
					[ABI_SBCL] = &convention_sbcl,
					[ABI_V8] = &convention_v8,
					[ABI_HOTSPOT] = &convention_hotspot},
		},
	[X86_MODE_32] =
		{
			.name = "x86",
			.word_size = 4,
			.words = WORDS("x86", "i386"),
			.decode = decode_32,
			.conventions = {[ABI_UNKNOWN] = &convention_x86},
		},
};

static const struct notation notations[] = {
	// JITs write names such as Foo:Bar(int, int) without quotes, which reads best. A Lisp label
	// has none of those signs, and needs quotes since its hyphen would be a minus.
	{"intel", &x86_syntaxes[X86_SYNTAX_INTEL], ";", .may_have_bare_hex = true,
	 .bare_name_signs = ":!(<"},
	{"att", &x86_syntaxes[X86_SYNTAX_ATT], "#", .telling_sign = '%'},
	{"ccl", &x86_syntaxes[X86_SYNTAX_CCL_LISP], ";", .is_lisp = true},
};

static void decode_lisp(const uint8_t *code, size_t len, uint64_t address, struct insn *ret)
{
	ccl_decode(code, len, address, (struct x86_insn *)ret);
}

static bool is_lisp_trap(const uint8_t *code, size_t len)
{
	struct ccl_trap_use unused;
	return ccl_trap_decode(code, len, &unused);
}

static bool starts_lisp_function(const struct insn *insn)
{
	return ccl_recovers_fn(x86_of(insn));
}

static void add_lisp_name(struct strbuf *out, const struct insn *insn, bool is_explained)
{
	const char *subprimitive = ccl_subprimitive_of(x86_of(insn));
	if (subprimitive && !is_explained)
		strbuf_printf(out, CCL_SUBPRIMITIVE_PREFIX "%s", subprimitive);
	else if ((starts_lisp_function(insn) && !insn->operands[1].text) ||
		 is_lisp_trap(insn->bytes, insn->length))
		x86_print(out, x86_of(insn), X86_SYNTAX_CCL_LISP);
}

static const struct lisp_text lisp = {
	.idioms = &lisp_idioms,
	.decode = decode_lisp,
	.is_trap = is_lisp_trap,
	.starts_function = starts_lisp_function,
	.add_name = add_lisp_name,
};

static bool is_mnemonic(const char *word)
{
	struct x86_spelling unused;
	return x86_lookup_mnemonic(word, X86_MODE_64, &unused);
}

static bool patch(struct insn *insn, enum insn_operand_kind kind, uint64_t value)
{
	int memory = kind == INSN_MEMORY ? insn_find_operand(insn, kind) : -1;
	if (memory >= 0 && insn->operands[memory].base == ZYDIS_REGISTER_RIP)
		value -= insn->address + insn->length;
	return x86_patch((struct x86_insn *)insn, kind, (int64_t)value);
}

static void print_data(struct strbuf *out, const struct syntax *syntax, struct bytes data,
		       unsigned item_size, const char *name)
{
	if (!name)
		x86_print_data(out, data.data, data.len, item_size, x86_syntax_of(syntax));
	else if (x86_syntax_is_ccl(x86_syntax_of(syntax)))
		strbuf_printf(out, "(:%s (:^ %s))", x86_data_name(item_size), name);
	else
		strbuf_printf(out, ".%s %s", x86_data_name(item_size), name);
}

// loop and jrcxz have no long form.
static bool lengthen(const struct insn *branch, struct insn *ret)
{
	struct x86_insn draft = *x86_of(branch);
	draft.operands[0].size = 4;
	draft.operand_size = 0;
	return x86_encode(&draft, (struct x86_insn *)ret) == X86_ENCODED &&
	       ret->length > branch->length;
}

// The arguments of SBCL's traps follow them as bytes.
static bool precedes_data(const uint8_t *bytes, enum dialect dialect)
{
	return dialect == DIALECT_SBCL && bytes[0] == OPCODE_INT3;
}

// Windows' code saves rsi and rdi before it uses them, and has its first argument in rcx.
static enum abi guess_system(gpr_set saved, gpr_set needed)
{
	const gpr_set kept_on_windows = 1U << X86_RSI | 1U << X86_RDI;
	if (needed & kept_on_windows & ~saved)
		return ABI_UNIX;
	return saved & kept_on_windows || gpr_set_has(needed, X86_RCX) ? ABI_WINDOWS : ABI_UNKNOWN;
}

const struct arch_text x86_text = {
	.modes = x86_modes,
	.mode_count = ARRAY_LEN(x86_modes),
	.notations = notations,
	.notation_count = ARRAY_LEN(notations),
	.lisp = &lisp,
	.unit_size = 1,
	.branch_words = WORDS("j", "loop", "call"),
	.lone_prefixes = "\xf0\xf2\xf3", // lock, repne and rep
	.is_mnemonic = is_mnemonic,
	.parse = x86_parse,
	.patch = patch,
	.print_data = print_data,
	.contradicts = x86_contradicts,
	.short_branch_max = 4, // with two prefixes
	.short_branch_reach = 128,
	.lengthen = lengthen,
	.precedes_data = precedes_data,
	.guess_system = guess_system,
};
