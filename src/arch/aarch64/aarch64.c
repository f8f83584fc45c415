#include "arch/aarch64/frames.h"
#include "base/alloc.h"

extern const struct arch_linking aarch64_linking;
extern const struct arch_text aarch64_text;

const struct calling_convention convention_aapcs64 = {
	.name = "aapcs64",
	.title = "AAPCS64",
	.rules = "integer arguments in x0 to x7; floating-point ones in v0 to v7; the result in x0 "
		 "or v0, or a large one where x8 points",
	.register_count = 8,
	.registers = {0, 1, 2, 3, 4, 5, 6, 7},
	.result = 0,
	.preserved = 0x3ff80000, // x19 to x29
};

static bool decode(void **cache, const uint8_t *code, size_t len, uint64_t address,
		   struct insn *ret)
{
	(void)cache;
	return a64_decode(code, len, address, ret);
}

static const char *undecoded_note(const struct insn *insn)
{
	enum { GROUP_SVE = 2 };
	if (insn->length < A64_LENGTH)
		return "an instruction that is cut off";
	return (a64_word(insn->bytes) >> 25 & 15) == GROUP_SVE
		       ? "unknown to the decoder: an instruction of SVE, or data"
		       : "unknown to the decoder: a newer instruction, or data";
}

static int whole_gpr_of(unsigned reg)
{
	return reg < A64_W ? a64_gpr_of(reg) : NO_GPR;
}

// A load does not say what it loads, but compilers keep integers of these sizes elsewhere.
static bool lanes_of(const struct insn *insn, size_t size, struct lanes *ret)
{
	bool is_scalar = insn->operand_count == 2 && (size == 4 || size == 8);
	*ret = (struct lanes){is_scalar ? (unsigned)size : 0, is_scalar, is_scalar};
	return a64_is_vector(insn->operands[0].reg);
}

static gpr_set registers_needed(const struct insn *insn)
{
	return insn->reads;
}

const struct isa aarch64_isa = {
	.decode = decode,
	.missing_library = a64_missing_library,
	.undecoded_note = undecoded_note,
	.fuse = a64_fuse,
	.overwrite_immediate = a64_overwrite_immediate,
	.syntaxes = (const struct syntax *const[]){&aarch64_syntax, NULL},
	.gpr_count = A64_GPR_COUNT,
	.stack_pointer = A64_SP,
	.frame_pointer = A64_FP,
	.gpr_of = a64_gpr_of,
	.whole_gpr_of = whole_gpr_of,
	.convention = &convention_aapcs64,
	.lanes_of = lanes_of,
	.add_phrase = a64_add_phrase,
	.registers_needed = registers_needed,
};

static int dwarf_of(unsigned reg)
{
	return a64_is_vector(reg) ? (int)(A64_DWARF_V0 + reg - A64_VECTOR) : a64_gpr_of(reg);
}

static int dwarf_of_gpr(int gpr)
{
	return gpr;
}

static int vector_of_dwarf(unsigned number)
{
	return number - A64_DWARF_V0 < VECTOR_REGISTERS_MAX ? (int)(number - A64_DWARF_V0) : -1;
}

static void print_register(struct strbuf *out, unsigned number)
{
	if (number < A64_GPR_COUNT)
		aarch64_syntax.print_gpr(out, (int)number);
	else if (vector_of_dwarf(number) >= 0)
		strbuf_printf(out, "v%d", vector_of_dwarf(number));
	else
		strbuf_printf(out, "register %u", number);
}

static unsigned bytes_copied(const struct insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = to + 1;
	bool is_whole_vector = a64_is(insn, "mov") && to->size == VECTOR_REGISTER_SIZE;
	// Bits 19 and 23 pick the upper half of a vector.
	bool is_float_move = a64_is(insn, "fmov") && from->kind == INSN_REGISTER &&
			     (a64_word(insn->bytes) & 0x00980000) != 0x00880000;
	return insn->operation == OPERATION_MOVE || insn->operation == OPERATION_MOVE_SIGNED ||
			       is_whole_vector || is_float_move
		       ? MIN(to->size, from->size)
		       : 0;
}

static const struct arch_storage storage = {
	.dwarf_of = dwarf_of,
	.dwarf_of_gpr = dwarf_of_gpr,
	.vector_of_dwarf = vector_of_dwarf,
	.print_register = print_register,
	.bytes_copied = bytes_copied,
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.word_size = 8,
	.isa = &aarch64_isa,
	.linking = &aarch64_linking,
	.text = &aarch64_text,
	.frames = &aarch64_frames,
	.kernel = &aarch64_kernel,
	.storage = &storage,
	.windows = &aarch64_windows,
};
