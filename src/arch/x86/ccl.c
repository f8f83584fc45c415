#include "arch/x86/ccl.h"

#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"

#define R(name) ZYDIS_REGISTER_##name

// Names and numbers are those of compiler/X86/X8664/x8664-arch.lisp and x86-disassemble.lisp in
// Clozure CL 1.13.
enum { SUBPRIMITIVES_BASE = 0x15000, OPCODE_INT = 0xcd };

// clang-format off
static const char *const subprimitives[] = {
	"JMPSYM", "JMPNFN", "FUNCALL", "MKCATCH1V", "MKUNWIND", "MKCATCHMV", "THROW",
	"NTHROWVALUES", "NTHROW1VALUE", "BIND", "BIND-SELF", "BIND-NIL",
	"BIND-SELF-BOUNDP-CHECK", "RPLACA", "RPLACD", "CONSLIST", "CONSLIST-STAR", "STKCONSLIST",
	"STKCONSLIST-STAR", "MKSTACKV", "SUBTAG-MISC-REF", "SETQSYM", "PROGVSAVE",
	"STACK-MISC-ALLOC", "GVECTOR", "NVALRET", "MVPASS", "RECOVER-VALUES-FOR-MVCALL",
	"NTHVALUE", "VALUES", "DEFAULT-OPTIONAL-ARGS", "OPT-SUPPLIED-P", "HEAP-REST-ARG",
	"REQ-HEAP-REST-ARG", "HEAP-CONS-REST-ARG", "SIMPLE-KEYWORDS", "KEYWORD-ARGS",
	"KEYWORD-BIND", "FFCALL", "AREF2", "KSIGNALERR", "STACK-REST-ARG", "REQ-STACK-REST-ARG",
	"STACK-CONS-REST-ARG", "POWEROPEN-CALLBACKX", "CALL-CLOSURE", "GETXLONG", "SPREADARGZ",
	"TFUNCALLGEN", "TFUNCALLSLIDE", "TFUNCALLVSP", "TCALLSYMGEN", "TCALLSYMSLIDE",
	"TCALLSYMVSP", "TCALLNFNGEN", "TCALLNFNSLIDE", "TCALLNFNVSP", "MISC-REF", "MISC-SET",
	"STKCONSYZ", "STKVCELL0", "STKVCELLVSP", "MAKESTACKBLOCK", "MAKESTACKBLOCK0",
	"MAKESTACKLIST", "STKGVECTOR", "MISC-ALLOC", "POWEROPEN-FFCALLX", "GVSET", "MACRO-BIND",
	"DESTRUCTURING-BIND", "DESTRUCTURING-BIND-INNER", "RECOVER-VALUES", "VPOPARGREGS",
	"INTEGER-SIGN", "SUBTAG-MISC-SET", "SPREAD-LEXPR-Z", "STORE-NODE-CONDITIONAL", "RESET",
	"MVSLIDE", "SAVE-VALUES", "ADD-VALUES", "CALLBACK", "MISC-ALLOC-INIT",
	"STACK-MISC-ALLOC-INIT", "SET-HASH-KEY", "ASET2", "CALLBUILTIN", "CALLBUILTIN0",
	"CALLBUILTIN1", "CALLBUILTIN2", "CALLBUILTIN3", "POPJ", "RESTOREFULLCONTEXT",
	"SAVECONTEXTVSP", "SAVECONTEXT0", "RESTORECONTEXT", "LEXPR-ENTRY", "POWEROPEN-SYSCALL",
	"BUILTIN-PLUS", "BUILTIN-MINUS", "BUILTIN-TIMES", "BUILTIN-DIV", "BUILTIN-EQ",
	"BUILTIN-NE", "BUILTIN-GT", "BUILTIN-GE", "BUILTIN-LT", "BUILTIN-LE", "BUILTIN-EQL",
	"BUILTIN-LENGTH", "BUILTIN-SEQTYPE", "BUILTIN-ASSQ", "BUILTIN-MEMQ", "BUILTIN-LOGBITP",
	"BUILTIN-LOGIOR", "BUILTIN-LOGAND", "BUILTIN-ASH", "BUILTIN-NEGATE", "BUILTIN-LOGXOR",
	"BUILTIN-AREF1", "BUILTIN-ASET1", "BREAKPOINT", "EABI-FF-CALL", "EABI-CALLBACK",
	"SYSCALL", "GETU64", "GETS64", "MAKEU64", "MAKES64", "SPECREF", "SPECSET",
	"SPECREFCHECK", "RESTOREINTLEVEL", "MAKES32", "MAKEU32", "GETS32", "GETU32",
	"FIX-OVERFLOW", "MVPASSSYM", "AREF3", "ASET3", "FFCALL-RETURN-REGISTERS", "UNUSED-5",
	"SET-HASH-KEY-CONDITIONAL", "UNBIND-INTERRUPT-LEVEL", "UNBIND", "UNBIND-N", "UNBIND-TO",
	"BIND-INTERRUPT-LEVEL-M1", "BIND-INTERRUPT-LEVEL", "BIND-INTERRUPT-LEVEL-0",
	"PROGVRESTORE", "NMKUNWIND",
};
// clang-format on

// The printed name of each register comes first; the rest are other versions' names, and aliases.
static const struct {
	const char *name;
	ZydisRegister reg;
} register_names[] = {
	{"imm0", R(RAX)},
	{"imm1", R(RDX)},
	{"imm2", R(RCX)},
	{"temp0", R(RBX)},
	{"arg_z", R(RSI)},
	{"arg_y", R(RDI)},
	{"arg_x", R(R8)},
	{"temp1", R(R9)},
	{"temp2", R(R10)},
	{"temp6", R(R11)},
	{"arg_w", R(R12)},
	{"fn", R(R13)},
	{"temp4", R(R14)},
	{"temp3", R(R15)},
	{"nargs", R(ECX)},
	{"nargs.w", R(CX)},
	{"fpzero", R(XMM15)},
	{"stack-temp", R(MM7)},
	{"save0", R(R15)},
	{"save1", R(R14)},
	{"save2", R(R12)},
	{"save3", R(R11)},
	{"ra0", R(R10)},
	{"ra1", R(R13)},
	{"rcontext", R(R11)},
	{"temp5", R(R12)},
	{"fname", R(RBX)},
	{"allocptr", R(RBX)},
	{"next-method-context", R(RBX)},
	{"xfn", R(R9)},
	{"shift", R(CL)},
};

static const struct ccl_trap traps[] = {
	{"uuo-error-slot-unbound", 0x70, CCL_TRAP_THREE_REGISTERS, "a slot is unbound"},
	{"uuo-error-unbound", 0x90, CCL_TRAP_REGISTER, "the variable named by @ is unbound"},
	{"uuo-error-udf", 0xa0, CCL_TRAP_REGISTER, "the function named by @ is undefined"},
	{"uuo-error-reg-not-type", 0xb0, CCL_TRAP_REGISTER_AND_BYTE, "@ has the wrong type"},
	{"uuo-error-too-few-args", 0xc0, CCL_TRAP_PLAIN, "too few arguments"},
	{"uuo-error-too-many-args", 0xc1, CCL_TRAP_PLAIN, "too many arguments"},
	{"uuo-error-wrong-number-of-args", 0xc2, CCL_TRAP_PLAIN, "wrong number of arguments"},
	{"uuo-error-array-rank", 0xc3, CCL_TRAP_TWO_REGISTERS, "an array has the wrong rank"},
	{"uuo-gc-trap", 0xc4, CCL_TRAP_PLAIN, "ask the kernel for a garbage collection service"},
	{"uuo-alloc", 0xc5, CCL_TRAP_PLAIN,
	 "the allocation area is used up: get more, or collect garbage"},
	{"uuo-error-not-callable", 0xc6, CCL_TRAP_PLAIN,
	 "what was called is no function or symbol"},
	{"uuo-udf-call", 0xc7, CCL_TRAP_PLAIN, "an undefined function was called"},
	{"uuo-error-vector-bounds", 0xc8, CCL_TRAP_TWO_REGISTERS,
	 "index @ is out of bounds for the vector @"},
	{"uuo-error-call-macro-or-special-operator", 0xc9, CCL_TRAP_PLAIN,
	 "a macro or special operator was called as a function"},
	{"uuo-error-debug-trap", 0xca, CCL_TRAP_PLAIN, "enter the kernel debugger"},
	{"uuo-error-array-bounds", 0xcb, CCL_TRAP_TWO_REGISTERS,
	 "index @ is out of bounds for the array @"},
	{"uuo-error-eep-unresolved", 0xcc, CCL_TRAP_TWO_REGISTERS,
	 "a foreign entry point is unresolved"},
	{"uuo-error-debug-trap-with-string", 0xcd, CCL_TRAP_PLAIN,
	 "enter the kernel debugger, with a message"},
	{"uuo-error-reg-not-tag", 0xd0, CCL_TRAP_REGISTER_AND_BYTE, "@ has the wrong type tag"},
	{"uuo-error-reg-not-list", 0xe0, CCL_TRAP_REGISTER, "@ is not a list"},
	{"uuo-error-reg-not-fixnum", 0xf0, CCL_TRAP_REGISTER, "@ is not a fixnum"},
};

static const char *printed_name(ZydisRegister reg)
{
	for (size_t i = 0; i < ARRAY_LEN(register_names); i++)
		if (register_names[i].reg == reg)
			return reg == R(CL) ? NULL : register_names[i].name;
	return NULL;
}

void ccl_add_register(struct strbuf *out, ZydisRegister reg)
{
	static const char *const parts[] = {[1] = ".b", [2] = ".w", [4] = ".l"};
	const char *name = printed_name(reg);
	const char *whole = name ? NULL : printed_name(x86_gpr_register(x86_gpr_of(reg), 8));
	if (name) {
		strbuf_add(out, name);
	} else if (whole && (reg < R(AH) || reg > R(BH))) {
		strbuf_add(out, whole);
		strbuf_add(out, parts[x86_register_size(reg)]);
	} else if (reg >= R(XMM0) && reg < R(XMM15)) {
		strbuf_add(out, "fp");
		strbuf_add_decimal(out, reg - R(XMM0));
	} else {
		strbuf_add(out, ZydisRegisterGetString(reg));
	}
}

// Listings that went through mail or a formatter have arg-z for arg_z.
static bool is_same_name(const char *known, const char *name, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (known[i] != name[i] && !(known[i] == '_' && name[i] == '-'))
			return false;
	return !known[len];
}

ZydisRegister ccl_register_named(const char *name)
{
	static const char parts[] = "bwlq";
	if (name[0] == 'f' && name[1] == 'p' && isdigit((unsigned char)name[2])) {
		char *end;
		unsigned long number = strtoul(name + 2, &end, 10);
		return number < 16 && !*end ? (ZydisRegister)(R(XMM0) + number) : R(NONE);
	}
	size_t len = strlen(name);
	const char *part = len > 2 && name[len - 2] == '.' ? strchr(parts, name[len - 1]) : NULL;
	for (size_t i = 0; i < ARRAY_LEN(register_names); i++) {
		ZydisRegister reg = register_names[i].reg;
		if (is_same_name(register_names[i].name, name, part ? len - 2 : len))
			return part ? x86_gpr_register(x86_gpr_of(reg), 1U << (part - parts)) : reg;
	}
	return R(NONE);
}

const char *ccl_subprimitive_of(const struct x86_insn *insn)
{
	const struct insn_operand *slot = &insn->operands[0];
	uint64_t offset = (uint64_t)slot->value - SUBPRIMITIVES_BASE;
	if ((insn->flow != FLOW_CALL && insn->flow != FLOW_JUMP) || insn->is_far ||
	    slot->kind != INSN_MEMORY || slot->base || slot->index || slot->segment || slot->text ||
	    offset % 8 || offset / 8 >= ARRAY_LEN(subprimitives))
		return NULL;
	return subprimitives[offset / 8];
}

uint64_t ccl_subprimitive_address(const char *name)
{
	if (strncasecmp(name, CCL_SUBPRIMITIVE_PREFIX, strlen(CCL_SUBPRIMITIVE_PREFIX)) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(subprimitives); i++)
		if (strcasecmp(subprimitives[i], name + strlen(CCL_SUBPRIMITIVE_PREFIX)) == 0)
			return SUBPRIMITIVES_BASE + 8 * i;
	return 0;
}

bool ccl_recovers_fn(const struct x86_insn *insn)
{
	uint64_t address;
	return insn->mnemonic == ZYDIS_MNEMONIC_LEA && insn->operands[0].reg == R(R13) &&
	       insn->operands[1].base == R(RIP) && insn_memory_address(&insn->common, &address) &&
	       address == 0;
}

static bool has_register_in_code(const struct ccl_trap *trap)
{
	return trap->shape != CCL_TRAP_PLAIN && trap->shape != CCL_TRAP_TWO_REGISTERS;
}

static bool has_register_pair(const struct ccl_trap *trap)
{
	return trap->shape == CCL_TRAP_TWO_REGISTERS || trap->shape == CCL_TRAP_THREE_REGISTERS;
}

static uint8_t trap_length(const struct ccl_trap *trap)
{
	return trap->shape == CCL_TRAP_PLAIN || trap->shape == CCL_TRAP_REGISTER ? 2 : 3;
}

static void add_trap_register(struct ccl_trap_use *use, unsigned number)
{
	use->operands[use->operand_count++] = (struct insn_operand){
		INSN_REGISTER, 8, .reg = x86_gpr_register((enum x86_gpr)number, 8)};
}

bool ccl_trap_decode(const uint8_t *code, size_t len, struct ccl_trap_use *ret)
{
	if (len < 2 || code[0] != OPCODE_INT)
		return false;
	for (const struct ccl_trap *trap = traps; trap < traps + ARRAY_LEN(traps); trap++) {
		if (trap->code != (has_register_in_code(trap) ? code[1] & 0xf0 : code[1]) ||
		    len < trap_length(trap))
			continue;
		*ret = (struct ccl_trap_use){.trap = trap, .length = trap_length(trap)};
		if (has_register_in_code(trap))
			add_trap_register(ret, code[1] & 15);
		if (has_register_pair(trap)) {
			add_trap_register(ret, code[2] >> 4);
			add_trap_register(ret, code[2] & 15);
		} else if (trap->shape == CCL_TRAP_REGISTER_AND_BYTE) {
			ret->operands[ret->operand_count++] =
				(struct insn_operand){INSN_IMMEDIATE, 1, .value = code[2]};
		}
		return true;
	}
	return false;
}

const struct ccl_trap *ccl_trap_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(traps); i++)
		if (strcmp(traps[i].name, name) == 0)
			return &traps[i];
	return NULL;
}

bool ccl_trap_encode(const struct ccl_trap *trap, const struct insn_operand *operands, size_t count,
		     struct x86_insn *ret)
{
	unsigned fields[INSN_OPERANDS_MAX] = {0};
	for (size_t i = 0; i < count; i++)
		fields[i] = operands[i].reg ? (unsigned)x86_gpr_of(operands[i].reg) & 15
					    : (unsigned)operands[i].value;
	const unsigned *rest = fields + has_register_in_code(trap);
	uint8_t code[] = {OPCODE_INT,
			  (uint8_t)(trap->code | (has_register_in_code(trap) ? fields[0] & 15 : 0)),
			  (uint8_t)(has_register_pair(trap) ? rest[0] << 4 | rest[1] : rest[0])};
	// The operands were of the right kinds if they come back.
	struct ccl_trap_use use;
	if (!ccl_trap_decode(code, sizeof(code), &use) || use.operand_count != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (use.operands[i].kind != operands[i].kind ||
		    use.operands[i].value != operands[i].value ||
		    x86_gpr_of(use.operands[i].reg) != x86_gpr_of(operands[i].reg))
			return false;
	ccl_decode(code, use.length, 0, ret);
	return true;
}

void ccl_decode(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret)
{
	struct ccl_trap_use use;
	x86_decode(code, len, address, ret);
	if (ccl_trap_decode(code, len, &use) && use.length > ret->length) {
		*ret = (struct x86_insn){
			.address = address, .flow = FLOW_TRAP, .length = use.length};
		memcpy(ret->bytes, code, use.length);
	}
}
