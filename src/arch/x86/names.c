#include "arch/x86/names.h"

#include "arch/x86/shorthand.h"

const struct x86_prefix_name x86_prefix_names[] = {
	{"{vex}", X86_VEX},
	{"{evex}", X86_EVEX},
	{"xacquire", X86_XACQUIRE},
	{"xrelease", X86_XRELEASE},
	{"lock", X86_LOCK},
	{"rep", X86_REP},
	{"repz", X86_REPE},
	{"repnz", X86_REPNE},
	{"notrack", X86_NOTRACK},
	{"bnd", X86_BND},
	{"repe", X86_REPE},
	{"repne", X86_REPNE},
	{"addr32", X86_SHORT_ADDRESS},
	{"addr16", X86_SHORT_ADDRESS},
	{NULL, 0},
};

const char *const x86_rounding_names[X86_ROUNDING_COUNT] = {NULL,     "rn-sae", "rd-sae",
							    "ru-sae", "rz-sae", "sae"};

const char *x86_size_keyword(unsigned size)
{
	static const char *const keywords[] = {
		[1] = "byte",	[2] = "word",	  [4] = "dword",    [6] = "fword",   [8] = "qword",
		[10] = "tbyte", [16] = "xmmword", [32] = "ymmword", [64] = "zmmword"};
	return size < ARRAY_LEN(keywords) ? keywords[size] : NULL;
}

const char *x86_data_name(unsigned size)
{
	static const char *const names[] = {
		[1] = "byte", [2] = "short", [4] = "long", [8] = "quad"};
	return size < ARRAY_LEN(names) ? names[size] : NULL;
}

#define CONDITION(zydis, usual)                                                                    \
	[M(J##zydis)] = ("j" usual), [M(SET##zydis)] = ("set" usual),                              \
	[M(CMOV##zydis)] = ("cmov" usual)

const char *x86_intel_name(ZydisMnemonic mnemonic)
{
	static const char *const usual[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
		CONDITION(Z, "e"),
		CONDITION(NZ, "ne"),
		CONDITION(NB, "ae"),
		CONDITION(NBE, "a"),
		CONDITION(NL, "ge"),
		CONDITION(NLE, "g"),
		[M(XLAT)] = "xlatb",
		[M(IRET)] = "iretw",
		[M(PUSHF)] = "pushfw",
		[M(POPF)] = "popfw",
		[M(PUSHA)] = "pushaw",
		[M(POPA)] = "popaw",
		[M(FENI8087_NOP)] = "fneni",
		[M(FDISI8087_NOP)] = "fndisi",
		[M(FSETPM287_NOP)] = "fnsetpm",
		// Zydis 4.0 misspells these two.
		[M(PFCPIT1)] = "pfrcpit1",
		[M(PFSQRT)] = "pfrsqrt",
		[M(XCRYPT_CBC)] = "xcryptcbc",
		[M(XCRYPT_CFB)] = "xcryptcfb",
		[M(XCRYPT_CTR)] = "xcryptctr",
		[M(XCRYPT_ECB)] = "xcryptecb",
		[M(XCRYPT_OFB)] = "xcryptofb",
	};
	return usual[mnemonic] ? usual[mnemonic] : ZydisMnemonicGetString(mnemonic);
}

const char *x86_att_name(ZydisMnemonic mnemonic)
{
	static const char *const names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
		[M(CBW)] = "cbtw",    [M(CWDE)] = "cwtl",   [M(CDQE)] = "cltq",
		[M(CWD)] = "cwtd",    [M(CDQ)] = "cltd",    [M(CQO)] = "cqto",
		[M(MOVSD)] = "movsl", [M(CMPSD)] = "cmpsl", [M(STOSD)] = "stosl",
		[M(LODSD)] = "lodsl", [M(SCASD)] = "scasl", [M(INSD)] = "insl",
		[M(OUTSD)] = "outsl", [M(IRETD)] = "iretl", [M(PUSHFD)] = "pushfl",
		[M(POPFD)] = "popfl", [M(POPAD)] = "popal", [M(PUSHAD)] = "pushal",
	};
	return names[mnemonic];
}

bool x86_takes_suffix(ZydisMnemonic mnemonic)
{
#define YES(name) [M(name)] = true
	static const bool takes[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
		YES(ADC),   YES(ADD),	 YES(AND),     YES(BSF),    YES(BSR),	  YES(BT),
		YES(BTC),   YES(BTR),	 YES(BTS),     YES(CALL),   YES(CMP),	  YES(CMPXCHG),
		YES(CRC32), YES(DEC),	 YES(DIV),     YES(ENTER),  YES(IDIV),	  YES(IMUL),
		YES(INC),   YES(JMP),	 YES(LEA),     YES(LEAVE),  YES(LZCNT),	  YES(MOV),
		YES(MOVBE), YES(MUL),	 YES(NEG),     YES(NOP),    YES(NOT),	  YES(OR),
		YES(POP),   YES(POPCNT), YES(PTWRITE), YES(PUSH),   YES(RCL),	  YES(RCR),
		YES(RET),   YES(ROL),	 YES(ROR),     YES(SAR),    YES(SBB),	  YES(SHL),
		YES(SHLD),  YES(SHR),	 YES(SHRD),    YES(SUB),    YES(TEST),	  YES(TZCNT),
		YES(XADD),  YES(XCHG),	 YES(XOR),     YES(SYSRET), YES(SYSEXIT),
	};
#undef YES
	return takes[mnemonic] || (mnemonic >= M(CMOVB) && mnemonic <= M(CMOVZ));
}

bool x86_is_x87(ZydisMnemonic mnemonic)
{
	return mnemonic >= M(F2XM1) && mnemonic <= M(FYL2XP1);
}

bool x86_is_x87_integer(ZydisMnemonic mnemonic)
{
	return mnemonic >= M(FIADD) && mnemonic <= M(FISUBR);
}

ZydisMnemonic x86_att_x87(const struct x86_insn *insn)
{
	static const ZydisMnemonic pairs[] = {M(FSUBP), M(FSUBRP), M(FDIVP), M(FDIVRP),
					      M(FSUB),	M(FSUBR),  M(FDIV),  M(FDIVR)};
	enum { POPPING = 4 };
	bool is_to_other = insn->operand_count == 2 && insn->operands[0].reg != ZYDIS_REGISTER_ST0;
	for (size_t i = 0; i < (is_to_other ? ARRAY_LEN(pairs) : POPPING); i++)
		if (pairs[i] == insn->mnemonic)
			return pairs[i ^ 1];
	return insn->mnemonic;
}

bool x86_is_shift(ZydisMnemonic mnemonic)
{
	return mnemonic == M(SHL) || mnemonic == M(SHR) || mnemonic == M(SAR) ||
	       mnemonic == M(ROL) || mnemonic == M(ROR) || mnemonic == M(RCL) || mnemonic == M(RCR);
}

// Conversions to narrower elements: sources of several sizes fill the same xmm register.
static unsigned widest_source_for_xmm(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case M(VCVTPD2PH):
	case M(VCVTQQ2PH):
	case M(VCVTUQQ2PH):
		return 64;
	case M(VCVTPD2DQ):
	case M(VCVTPD2PS):
	case M(VCVTPD2UDQ):
	case M(VCVTTPD2DQ):
	case M(VCVTTPD2UDQ):
	case M(VCVTQQ2PS):
	case M(VCVTUQQ2PS):
	case M(VCVTDQ2PH):
	case M(VCVTUDQ2PH):
	case M(VCVTPS2PHX):
	case M(VCVTNEPS2BF16):
		return 32;
	default:
		return 0;
	}
}

static bool has_vector_suffix(const struct x86_insn *insn)
{
	if (insn->operands[1].kind != INSN_MEMORY || !insn->operands[1].size || insn->broadcast)
		return false;
	return (insn->mnemonic >= M(VFPCLASSPD) && insn->mnemonic <= M(VFPCLASSPS)) ||
	       insn->operands[1].size <= widest_source_for_xmm(insn->mnemonic);
}

bool x86_memory_size_is_implied(const struct x86_insn *insn)
{
	ZydisMnemonic mnemonic = insn->mnemonic;
	if (x86_is_shift(mnemonic) || mnemonic == M(CRC32) || mnemonic == M(MOVZX) ||
	    mnemonic == M(MOVSX) || mnemonic == M(MOVSXD) || has_vector_suffix(insn))
		return false;
	unsigned size = insn->operands[insn_find_operand(&insn->common, INSN_MEMORY)].size;
	for (unsigned i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].reg && x86_register_size(insn->operands[i].reg) == size)
			return true;
	return false;
}

static bool is_float_comparison(ZydisMnemonic mnemonic)
{
	return mnemonic == M(CMPPS) || mnemonic == M(CMPPD) || mnemonic == M(CMPSS) ||
	       mnemonic == M(CMPSD);
}

static const char *predicate_name(ZydisMnemonic mnemonic, uint64_t predicate)
{
	static const char *const floats[] = {
		"eq",	 "lt",	   "le",     "unord",	 "neq",	   "nlt",    "nle",    "ord",
		"eq_uq", "nge",	   "ngt",    "false",	 "neq_oq", "ge",     "gt",     "true",
		"eq_os", "lt_oq",  "le_oq",  "unord_s",	 "neq_us", "nlt_uq", "nle_uq", "ord_s",
		"eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
	if (is_float_comparison(mnemonic))
		return predicate < 8 ? floats[predicate] : NULL;
	if (mnemonic >= M(VCMPPD) && mnemonic <= M(VCMPSS))
		return predicate < ARRAY_LEN(floats) ? floats[predicate] : NULL;
	bool is_signed = mnemonic == M(VPCMPB) || mnemonic == M(VPCMPW) || mnemonic == M(VPCMPD) ||
			 mnemonic == M(VPCMPQ);
	if (!is_signed && !(mnemonic >= M(VPCMPUB) && mnemonic <= M(VPCMPUW)))
		return NULL;
	// vpcmpeqb is an instruction of its own; integers are never unordered.
	return predicate < 7 && predicate != 3 && (predicate || !is_signed) ? floats[predicate]
									    : NULL;
}

bool x86_add_predicate_name(struct strbuf *out, ZydisMnemonic mnemonic, uint64_t predicate)
{
	const char *word = predicate_name(mnemonic, predicate);
	if (!word)
		return false;
	const char *name = ZydisMnemonicGetString(mnemonic);
	const char *type = strstr(name, "cmp") + strlen("cmp");
	strbuf_add_bytes(out, name, (size_t)(type - name));
	strbuf_add(out, word);
	strbuf_add(out, type);
	return true;
}

static void add_size_suffix(struct strbuf *out, unsigned size)
{
	static const char letters[] = {
		[1] = 'b', [2] = 'w', [4] = 'l', [8] = 'q', [16] = 'x', [32] = 'y', [64] = 'z'};
	if (size < sizeof(letters) && letters[size])
		strbuf_add_char(out, letters[size]);
}

static const char *x87_suffix(const struct x86_insn *insn)
{
	static const char *const integers[] = {[2] = "s", [4] = "l", [8] = "ll", [10] = NULL};
	static const char *const floats[] = {[4] = "s", [8] = "l", [10] = "t"};
	const struct insn_operand *memory = &insn->operands[0];
	if (memory->kind != INSN_MEMORY || insn->mnemonic == M(FBLD) || insn->mnemonic == M(FBSTP))
		return NULL;
	if (memory->size == 14 || memory->size == 94) // a 16-bit environment
		return "s";
	if (memory->size >= ARRAY_LEN(floats))
		return NULL;
	return x86_is_x87_integer(insn->mnemonic) ? integers[memory->size] : floats[memory->size];
}

static bool uses_stack_size(const struct x86_insn *insn)
{
	return insn->flow != FLOW_NEXT || insn->mnemonic == M(PUSH) || insn->mnemonic == M(POP) ||
	       insn->mnemonic == M(LEAVE) || insn->mnemonic == M(ENTER);
}

// Whether the operand size is an unusual one that no operand shows.
static bool has_hidden_size(const struct x86_insn *insn)
{
	if (insn->mnemonic == M(SYSRET) || insn->mnemonic == M(SYSEXIT))
		return insn->mode == X86_MODE_64;
	return uses_stack_size(insn) && x86_takes_suffix(insn->mnemonic) &&
	       x86_gpr_of(insn->operands[0].reg) == X86_NO_GPR &&
	       insn->operand_size != (insn->is_far ? 4 : x86_word_size(insn->mode));
}

bool x86_converts_from_integer(ZydisMnemonic mnemonic)
{
	return mnemonic == M(CVTSI2SD) || mnemonic == M(CVTSI2SS) ||
	       (mnemonic >= M(VCVTSI2SD) && mnemonic <= M(VCVTSI2SS)) ||
	       (mnemonic >= M(VCVTUSI2SD) && mnemonic <= M(VCVTUSI2SS));
}

static bool converts_to_integer(ZydisMnemonic mnemonic)
{
	return mnemonic == M(CVTSD2SI) || mnemonic == M(CVTSS2SI) || mnemonic == M(CVTTSD2SI) ||
	       mnemonic == M(CVTTSS2SI);
}

// The size that the suffix names, or 0. AT&T has one where it is needed, CCL wherever it may.
static unsigned suffix_size(const struct x86_insn *insn, bool is_ccl)
{
	const struct insn_operand *first = &insn->operands[0];
	if (x86_converts_from_integer(insn->mnemonic)) {
		const struct insn_operand *source = &insn->operands[insn->operand_count - 1];
		return (is_ccl ? source->size == 8 : source->kind == INSN_MEMORY) ? source->size
										  : 0;
	}
	if (converts_to_integer(insn->mnemonic))
		return is_ccl && first->size == 8 ? 8 : 0;
	if (has_vector_suffix(insn))
		return insn->operands[1].size;
	if (has_hidden_size(insn))
		return insn->operand_size;
	if (!x86_takes_suffix(insn->mnemonic) || insn->is_far)
		return 0;
	if (uses_stack_size(insn))
		return is_ccl && !(insn->mnemonic == M(JMP) && first->kind == INSN_TARGET)
			       ? insn->operand_size
			       : 0;
	bool is_needed = insn_find_operand(&insn->common, INSN_MEMORY) >= 0 &&
			 insn->mnemonic != M(LEA) && !x86_memory_size_is_implied(insn);
	if (!is_needed && !is_ccl)
		return 0;
	return insn->mnemonic == M(CRC32) ? insn->operands[1].size : first->size;
}

static void add_att_mnemonic(struct strbuf *out, const struct x86_insn *insn, bool is_ccl)
{
	const struct insn_operand *operands = insn->operands;
	ZydisMnemonic mnemonic = insn->mnemonic;
	if (mnemonic == M(MOVZX) || mnemonic == M(MOVSX) ||
	    (mnemonic == M(MOVSXD) && operands[0].size == 8)) {
		strbuf_add(out, mnemonic == M(MOVZX) ? "movz" : "movs");
		add_size_suffix(out, operands[1].size);
		add_size_suffix(out, operands[0].size);
		return;
	}
	if (x86_att_name(mnemonic) && (!insn->operand_count || x86_is_string(insn))) {
		strbuf_add(out, x86_att_name(mnemonic));
		return;
	}
	bool is_x87 = x86_is_x87(mnemonic);
	if (is_x87)
		mnemonic = x86_att_x87(insn);
	if (is_ccl && mnemonic == M(MOVQ) &&
	    (x86_gpr_of(operands[0].reg) != X86_NO_GPR ||
	     x86_gpr_of(operands[1].reg) != X86_NO_GPR))
		mnemonic = M(MOVD);
	if (insn->is_far && x86_takes_suffix(mnemonic))
		strbuf_add_char(out, 'l');
	strbuf_add(out, insn->is_absolute64 && !is_ccl ? "movabs" : x86_intel_name(mnemonic));
	if (!is_x87)
		add_size_suffix(out, suffix_size(insn, is_ccl));
	else if (x87_suffix(insn))
		strbuf_add(out, x87_suffix(insn));
}

static void add_intel_mnemonic(struct strbuf *out, const struct x86_insn *insn)
{
	// A plain mov with a small value would be assembled into a shorter form.
	const struct insn_operand *last = &insn->operands[insn->operands[0].reg ? 1 : 0];
	if (insn->is_absolute64 &&
	    (last->kind == INSN_MEMORY || last->value == (int32_t)last->value))
		strbuf_add(out, "movabs");
	else
		strbuf_add(out, x86_intel_name(insn->mnemonic));
	if (insn->is_far && insn->mnemonic == M(RET))
		strbuf_add_char(out, 'f');
	if (has_hidden_size(insn) && insn->operands[0].kind != INSN_MEMORY) {
		if (insn->operand_size == 4)
			strbuf_add_char(out, 'd');
		else
			add_size_suffix(out, insn->operand_size);
	}
}

unsigned x86_add_mnemonic(struct strbuf *out, const struct x86_insn *insn, enum x86_syntax syntax)
{
	unsigned count = insn->operand_count;
	bool is_ccl = x86_syntax_is_ccl(syntax);
	if (count >= 3 && !is_ccl && !insn->operands[count - 1].text &&
	    x86_add_predicate_name(out, insn->mnemonic, (uint64_t)insn->operands[count - 1].value))
		return count - 1;
	if (syntax == X86_SYNTAX_INTEL) {
		add_intel_mnemonic(out, insn);
		return count;
	}
	add_att_mnemonic(out, insn, is_ccl);
	return count - insn->has_implied_one;
}
