#include "arch/x86/isa.h"

#include "arch/x86/cache.h"
#include "arch/x86/conventions.h"
#include "arch/x86/explain/phrase.h"
#include "arch/x86/printers.h"

static bool decode(void **cache, const uint8_t *code, size_t len, uint64_t address,
		   struct insn *ret)
{
	if (!cache)
		return x86_decode(code, len, address, (struct x86_insn *)ret);
	if (!*cache)
		*cache = xcalloc(1, sizeof(struct x86_cache));
	return x86_cache_decode(*cache, code, len, address, (struct x86_insn *)ret);
}

static bool decode_32(void **cache, const uint8_t *code, size_t len, uint64_t address,
		      struct insn *ret)
{
	(void)cache;
	return x86_decode_mode(X86_MODE_32, code, len, address, (struct x86_insn *)ret);
}

static void free_cache(void *cache)
{
	x86_cache_deinit(cache);
	free(cache);
}

static const char *undecoded_note(const struct insn *insn)
{
	return x86_undecoded_note(x86_of(insn)->undecoded);
}

static void print_intel(struct strbuf *out, const struct insn *insn)
{
	x86_print(out, x86_of(insn), X86_SYNTAX_INTEL);
}

static void print_att(struct strbuf *out, const struct insn *insn)
{
	x86_print(out, x86_of(insn), X86_SYNTAX_ATT);
}

static void print_ccl(struct strbuf *out, const struct insn *insn)
{
	x86_print(out, x86_of(insn), X86_SYNTAX_CCL);
}

static void print_ccl_lisp(struct strbuf *out, const struct insn *insn)
{
	x86_print(out, x86_of(insn), X86_SYNTAX_CCL_LISP);
}

static void print_gpr(struct strbuf *out, int gpr)
{
	x86_add_register(out, x86_gpr_register(gpr, 8));
}

static void print_lisp_gpr(struct strbuf *out, int gpr)
{
	ccl_add_register(out, x86_gpr_register(gpr, 8));
}

const struct syntax x86_syntaxes[] = {
	[X86_SYNTAX_INTEL] = {"intel", "; ", ":", false, print_intel, print_gpr},
	[X86_SYNTAX_ATT] = {"att", "# ", ":", false, print_att, print_gpr},
	[X86_SYNTAX_CCL] = {"ccl", "; ", "", true, print_ccl, print_gpr},
	[X86_SYNTAX_CCL_LISP] = {"ccl-lisp", "; ", "", true, print_ccl_lisp, print_lisp_gpr},
};

static const struct syntax *const syntaxes[] = {
	&x86_syntaxes[X86_SYNTAX_INTEL],
	&x86_syntaxes[X86_SYNTAX_ATT],
	&x86_syntaxes[X86_SYNTAX_CCL],
	&x86_syntaxes[X86_SYNTAX_CCL_LISP],
	NULL,
};

static int whole_gpr_of(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
		       ? (int)(reg - ZYDIS_REGISTER_RAX)
		       : NO_GPR;
}

const struct isa x86_isa = {
	.decode = decode,
	.free_cache = free_cache,
	.undecoded_note = undecoded_note,
	.syntaxes = syntaxes,
	.gpr_count = X86_GPR_COUNT,
	.stack_pointer = X86_RSP,
	.frame_pointer = X86_RBP,
	.gpr_of = x86_gpr_of,
	.whole_gpr_of = whole_gpr_of,
	.convention = &convention_sysv,
	.lanes_of = x86_lanes_of,
	.add_phrase = phrase_add,
	.registers_needed = registers_needed,
};

static const struct syntax *const syntaxes_32[] = {
	&x86_syntaxes[X86_SYNTAX_INTEL],
	&x86_syntaxes[X86_SYNTAX_ATT],
	NULL,
};

static int whole_gpr_of_32(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_EDI
		       ? (int)(reg - ZYDIS_REGISTER_EAX)
		       : NO_GPR;
}

const struct isa x86_32_isa = {
	.decode = decode_32,
	.undecoded_note = undecoded_note,
	.syntaxes = syntaxes_32,
	.gpr_count = X86_R8,
	.stack_pointer = X86_RSP,
	.frame_pointer = X86_RBP,
	.gpr_of = x86_gpr_of,
	.whole_gpr_of = whole_gpr_of_32,
	.convention = &convention_cdecl,
	.lanes_of = x86_lanes_of,
	.add_phrase = phrase_add,
	.registers_needed = registers_needed,
};
