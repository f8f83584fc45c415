// The phrase for each instruction that compilers commonly emit.
#include "arch/x86/explain/phrase.h"
#include "arch/x86/shorthand.h"

// An SSE instruction and its AVX form.
#define V(name, text) [M(name)] = (text), [M(V##name)] = (text)
#define FLOATS(name, text)                                                                         \
	V(name##SS, text " (float)"), V(name##SD, text " (double)"),                               \
		V(name##PS, text ", for each float"), V(name##PD, text ", for each double")
#define LANES(name, text)                                                                          \
	V(name##B, text ", for each byte"), V(name##W, text ", for each 16 bits"),                 \
		V(name##D, text ", for each 32 bits"), V(name##Q, text ", for each 64 bits")
#define BITWISE(name, text)                                                                        \
	V(name##PS, text), V(name##PD, text), V(P##name, text), [M(VP##name##D)] = (text),         \
								[M(VP##name##Q)] = (text)
#define FUSED(order, text)                                                                         \
	[M(VFMADD##order##SS)] = (text " (float)"), [M(VFMADD##order##SD)] = (text " (double)"),   \
	[M(VFMADD##order##PS)] = (text ", for each float"),                                        \
	[M(VFMADD##order##PD)] = (text ", for each double")
#define STRING(name, text)                                                                         \
	[M(name##B)] = (text), [M(name##W)] = (text), [M(name##D)] = (text), [M(name##Q)] = (text)
#define COPY "$0 = $1"
#define SPREAD "each element of $0 = the first of $1"

// clang-format off
static const char *const templates[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[M(MOV)] = COPY,
	[M(MOVZX)] = "$0 = $s$1, zero-extended",
	[M(MOVSX)] = "$0 = $s$1, sign-extended",
	[M(MOVSXD)] = "$0 = $s$1, sign-extended",
	[M(MOVBE)] = "$0 = $1, with its bytes reversed",
	[M(LEA)] = "$0 = $&",
	[M(XCHG)] = "swap $0 and $1",
	[M(XADD)] = "add $1 to $0, and put the old value in $1",
	[M(CMPXCHG)] = "if $0 == $A then $0 = $1, else $A = $0",
	[M(PUSH)] = "push $0 on the stack",
	[M(POP)] = "pop $0 from the stack",
	[M(LEAVE)] = "drop the frame: restore the stack and frame pointers",

	[M(ADD)] = "$0 = $0 + $1",
	[M(ADC)] = "$0 = $0 + $1 + carry",
	[M(SUB)] = "$0 = $0 - $1",
	[M(SBB)] = "$0 = $0 - $1 - carry",
	[M(INC)] = "$0 = $0 + 1",
	[M(DEC)] = "$0 = $0 - 1",
	[M(NEG)] = "$0 = -$0",
	[M(IMUL)] = "$0 = $a * $b",
	[M(MUL)] = "$D:$A = $A * $0 (unsigned)",
	[M(MULX)] = "$0:$1 = $D * $2 (unsigned)",
	[M(DIV)] = "$A = $D:$A / $0, $D = the remainder (unsigned)",
	[M(IDIV)] = "$A = $D:$A / $0, $D = the remainder",
	[M(CBW)] = "$A = its low half, sign-extended",
	[M(CWDE)] = "$A = its low half, sign-extended",
	[M(CDQE)] = "$A = its low half, sign-extended",
	[M(CWD)] = "$D:$A = $A, sign-extended",
	[M(CDQ)] = "$D:$A = $A, sign-extended",
	[M(CQO)] = "$D:$A = $A, sign-extended",

	[M(AND)] = "$0 = $0 & $1",
	[M(OR)] = "$0 = $0 | $1",
	[M(XOR)] = "$0 = $0 ^ $1",
	[M(NOT)] = "$0 = ~$0",
	[M(ANDN)] = "$0 = ~$1 & $2",
	[M(SHL)] = "$0 = $a << $b",
	[M(SHLX)] = "$0 = $a << $b",
	[M(SHR)] = "$0 = $a >> $b (unsigned)",
	[M(SHRX)] = "$0 = $a >> $b (unsigned)",
	[M(SAR)] = "$0 = $a >> $b (signed)",
	[M(SARX)] = "$0 = $a >> $b (signed)",
	[M(SHLD)] = "$0 = $0 << $2, filled from the top of $1",
	[M(SHRD)] = "$0 = $0 >> $2, filled from the bottom of $1",
	[M(ROL)] = "rotate $0 left by $1",
	[M(ROR)] = "rotate $0 right by $1",
	[M(RORX)] = "$0 = $1 rotated right by $2",
	[M(BSWAP)] = "reverse the bytes of $0",
	[M(BT)] = "carry = bit $1 of $0",
	[M(BTS)] = "carry = bit $1 of $0, which is then set",
	[M(BTR)] = "carry = bit $1 of $0, which is then cleared",
	[M(BTC)] = "carry = bit $1 of $0, which is then flipped",
	[M(BSF)] = "$0 = the position of the lowest set bit of $1",
	[M(BSR)] = "$0 = the position of the highest set bit of $1",
	[M(TZCNT)] = "$0 = the number of trailing zero bits of $1",
	[M(LZCNT)] = "$0 = the number of leading zero bits of $1",
	[M(POPCNT)] = "$0 = the number of set bits of $1",
	[M(BLSR)] = "$0 = $1 without its lowest set bit",
	[M(BLSI)] = "$0 = the lowest set bit of $1",
	[M(BLSMSK)] = "$0 = ones up to the lowest set bit of $1",
	[M(BZHI)] = "$0 = the low $2 bits of $1",
	[M(PEXT)] = "$0 = the bits of $1 that $2 selects, packed",
	[M(PDEP)] = "$0 = the low bits of $1, spread to where $2 is set",
	[M(CRC32)] = "$0 = the CRC-32C of $0 and $s$1",

	[M(CMP)] = "compare $0 with $1",
	[M(TEST)] = "test $0 & $1",
	[M(JMP)] = "go to $0",
	[M(CALL)] = "call $0",
	[M(RET)] = "return",
	[M(NOP)] = "do nothing",
	[M(ENDBR64)] = "an indirect branch may land here",
	[M(ENDBR32)] = "an indirect branch may land here",
	[M(INT3)] = "breakpoint trap",
	[M(INT)] = "software interrupt $0",
	[M(UD2)] = "trap: an undefined instruction",
	[M(HLT)] = "halt, which faults outside the kernel",
	[M(SYSCALL)] = "system call",
	[M(PAUSE)] = "wait a moment, in a spin loop",
	[M(MFENCE)] = "complete earlier loads and stores first",
	[M(SFENCE)] = "complete earlier stores first",
	[M(LFENCE)] = "complete earlier instructions first",
	[M(CPUID)] = "ask the processor for its features",
	[M(RDTSC)] = "read the processor's time-stamp counter",
	[M(CLD)] = "string instructions go forwards",
	[M(STD)] = "string instructions go backwards",
	[M(PREFETCHT0)] = "fetch $0 into the cache",
	[M(PREFETCHT1)] = "fetch $0 into the cache",
	[M(PREFETCHT2)] = "fetch $0 into the cache",
	[M(PREFETCHNTA)] = "fetch $0 into the cache",
	[M(PREFETCHW)] = "fetch $0 into the cache, to write it",
	STRING(STOS, "store $A at the destination, and advance"),
	STRING(LODS, "load $A from the source, and advance"),
	STRING(SCAS, "compare $A with the destination, and advance"),

	V(MOVAPS, COPY), V(MOVAPD, COPY), V(MOVUPS, COPY), V(MOVUPD, COPY), V(MOVDQA, COPY),
	V(MOVDQU, COPY), V(MOVD, COPY), V(MOVQ, COPY), V(LDDQU, COPY),
	[M(VMOVDQA32)] = COPY, [M(VMOVDQA64)] = COPY, [M(VMOVDQU8)] = COPY, [M(VMOVDQU16)] = COPY,
	[M(VMOVDQU32)] = COPY, [M(VMOVDQU64)] = COPY,
	[M(KMOVB)] = COPY, [M(KMOVW)] = COPY, [M(KMOVD)] = COPY, [M(KMOVQ)] = COPY,
	V(MOVSS, "$0 = $b (float)"),
	V(MOVSD, "$0 = $b (double)"),
	V(MOVNTDQ, "$0 = $1, past the cache"),
	V(MOVNTPS, "$0 = $1, past the cache"),
	FLOATS(ADD, "$0 = $a + $b"),
	FLOATS(SUB, "$0 = $a - $b"),
	FLOATS(MUL, "$0 = $a * $b"),
	FLOATS(DIV, "$0 = $a / $b"),
	FLOATS(MIN, "$0 = min($a, $b)"),
	FLOATS(MAX, "$0 = max($a, $b)"),
	FLOATS(SQRT, "$0 = sqrt($b)"),
	FUSED(132, "$0 = $0 * $2 + $1"),
	FUSED(213, "$0 = $1 * $0 + $2"),
	FUSED(231, "$0 = $1 * $2 + $0"),
	V(COMISS, "compare $0 with $1 (float)"),
	V(UCOMISS, "compare $0 with $1 (float)"),
	V(COMISD, "compare $0 with $1 (double)"),
	V(UCOMISD, "compare $0 with $1 (double)"),
	V(CVTSI2SS, "$0 = the integer $b as a float"),
	V(CVTSI2SD, "$0 = the integer $b as a double"),
	V(CVTSS2SD, "$0 = the float $b as a double"),
	V(CVTSD2SS, "$0 = the double $b as a float"),
	V(CVTTSS2SI, "$0 = the float $1 as an integer, truncated"),
	V(CVTTSD2SI, "$0 = the double $1 as an integer, truncated"),
	V(CVTSS2SI, "$0 = the float $1 as an integer, rounded"),
	V(CVTSD2SI, "$0 = the double $1 as an integer, rounded"),
	BITWISE(AND, "$0 = $a & $b"),
	BITWISE(ANDN, "$0 = ~$a & $b"),
	BITWISE(OR, "$0 = $a | $b"),
	BITWISE(XOR, "$0 = $a ^ $b"),
	LANES(PADD, "$0 = $a + $b"),
	LANES(PSUB, "$0 = $a - $b"),
	LANES(PCMPEQ, "$0 = ($a == $b)"),
	LANES(PCMPGT, "$0 = ($a > $b)"),
	V(PMULLD, "$0 = $a * $b, for each 32 bits"),
	V(PMINUB, "$0 = min($a, $b), for each unsigned byte"),
	V(PMAXUB, "$0 = max($a, $b), for each unsigned byte"),
	V(PSHUFB, "$0 = the bytes of $a that $b picks"),
	V(PMOVMSKB, "$0 = the top bit of each byte of $1"),
	V(MOVMSKPS, "$0 = the sign of each float of $1"),
	V(MOVMSKPD, "$0 = the sign of each double of $1"),
	V(PTEST, "test $0 & $1"),
	[M(VBROADCASTSS)] = SPREAD, [M(VBROADCASTSD)] = SPREAD, [M(VPBROADCASTB)] = SPREAD,
	[M(VPBROADCASTW)] = SPREAD, [M(VPBROADCASTD)] = SPREAD, [M(VPBROADCASTQ)] = SPREAD,
	[M(VZEROUPPER)] = "clear the upper halves of the vector registers",

	[M(FLD)] = "push $s$0 on the x87 stack",
	[M(FILD)] = "push the integer $s$0 on the x87 stack",
	[M(FSTP)] = "pop the x87 stack into $s$0",
};
// clang-format on

static const char *conditional_template(const struct x86_insn *insn)
{
	if (insn->category == ZYDIS_CATEGORY_SETCC)
		return "$0 = 1 if $c, else 0";
	if (insn->category == ZYDIS_CATEGORY_CMOV)
		return "if $c, $0 = $1";
	bool tests_flags =
		insn->mnemonic >= M(JB) && insn->mnemonic <= M(JZ) && !(insn->reads >> X86_RCX & 1);
	return tests_flags ? "if $c, go to $0" : NULL;
}

const char *phrase_template(const struct x86_insn *insn)
{
	ZydisMnemonic mnemonic = insn->mnemonic;
	const struct insn_operand *operands = insn->operands;
	bool is_self = operands[0].reg && operands[0].reg == operands[1].reg;
	bool is_widening = insn->operand_count == 1 && (mnemonic == M(IMUL) || mnemonic == M(MUL) ||
							mnemonic == M(DIV) || mnemonic == M(IDIV));
	if (insn->is_far || (is_widening && insn->operand_size == 1))
		return NULL;
	if (clears_register(insn))
		return "$0 = 0";
	if (mnemonic == M(IMUL) && is_widening)
		return "$D:$A = $A * $0";
	if (mnemonic == M(TEST) && is_self)
		return "compare $0 with 0";
	if (mnemonic == M(MOV) && is_self && operands[0].size == 4 && insn->mode == X86_MODE_64)
		return "$0 = $0, which clears the upper half of its register";
	if (mnemonic == M(XCHG) && is_self && operands[0].size == 2)
		return templates[M(NOP)];
	if (x86_is_string(insn) && mnemonic >= M(MOVSB) && mnemonic <= M(MOVSW))
		return "copy one element from the source to the destination, and advance";
	if (x86_is_string(insn) && mnemonic >= M(CMPSB) && mnemonic <= M(CMPSW))
		return "compare the source with the destination, and advance";
	if (insn->flow == FLOW_CONDITIONAL || !templates[mnemonic])
		return conditional_template(insn);
	return templates[mnemonic];
}
