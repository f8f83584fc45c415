// A struct insn is one machine instruction, in terms that hold for every CPU: how long it is, where
// control goes next, which registers it reads and writes, and its operands. A CPU's decoder fills
// it in (see arch/isa.h). For example, x86's `mov rax, [rip + 0x10]` and AArch64's `ldr x0, label`
// are both an OPERATION_MOVE whose first operand is a register and whose second is relative memory.
//
// An instruction is a plain value that may be copied. It owns nothing: an operand's `text` belongs
// to whoever set it, and must last as long as the instruction is printed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { INSN_LENGTH_MAX = 15, INSN_OPERANDS_MAX = 5, INSN_DETAIL_SIZE = 32 };

// A CPU numbers its general registers from 0, and a set of them has a bit for each.
enum { NO_GPR = -1, GPR_COUNT_MAX = 64 };
typedef uint64_t gpr_set;

enum insn_flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_CONDITIONAL,
	FLOW_RETURN,
	FLOW_TRAP, // a breakpoint, or an instruction that is meant to fault
};

// The few operations through which analyses follow values. The result is the first operand.
enum insn_operation {
	OPERATION_DATA,	   // the bytes are no instruction
	OPERATION_UNKNOWN, // an instruction of which only the length is known
	OPERATION_OTHER,
	OPERATION_NOP,
	OPERATION_MOVE,		// copies the second operand: also a load or a store
	OPERATION_MOVE_SIGNED,	// likewise, and extends the sign of 32 bits
	OPERATION_TAKE_ADDRESS, // of the second operand, which is not read
	OPERATION_ADD,		// the last two operands
	OPERATION_SHIFT_LEFT,	// the last operand but one, by the last
	OPERATION_MULTIPLY,	// the last two operands, if there are several
	OPERATION_EXCLUSIVE_OR, // likewise
	OPERATION_TEST,		// compares the bits that both operands have with zero
	OPERATION_COMPARE,	// the first operand with the second
	OPERATION_IF_ABOVE,	// these two branch on an unsigned comparison
	OPERATION_IF_NOT_BELOW,
	OPERATION_IF_EQUAL, // these two branch on a comparison or a test
	OPERATION_IF_NOT_EQUAL,
	OPERATION_PUSH,
	OPERATION_POP,
	OPERATION_BLOCK, // copies, fills or scans memory that no operand shows
};

enum insn_operand_kind {
	INSN_NO_OPERAND,
	INSN_REGISTER,
	INSN_IMMEDIATE,
	INSN_MEMORY, // at segment + base + index * scale + value
	INSN_TARGET, // of a direct branch, whose last operand it is
};

struct insn_operand {
	enum insn_operand_kind kind : 8;
	uint16_t size; // in bytes; 0 for memory that is not accessed, or has no known size yet
	uint8_t scale;
	bool has_displacement; // one is encoded, even if it is zero
	bool is_extended;      // an immediate that the processor sign-extends to `size`
	bool is_written;
	bool is_relative; // memory at `value` bytes from the end of the instruction
	// The CPU's own ids of registers of any kind and width; 0 for none. A segment is a further
	// base whose value the code does not show, such as that of thread-local storage.
	unsigned reg, segment, base, index;
	// A displacement, a target's address, or an immediate. An immediate is negative only if
	// `is_extended` or 64 bits wide, so that it is what the whole register will hold.
	int64_t value;
	// If a caller sets this, it is printed in place of `value`: a label, a name, a placeholder.
	const char *text;
};

// A CPU's own struct of an instruction starts with these too, and has its details after them.
#define INSN_FIELDS                                                                                \
	uint64_t address;                                                                          \
	gpr_set reads, writes; /* implied ones too */                                              \
	unsigned mnemonic;     /* the CPU's own number; 0 if the bytes did not decode */           \
	enum insn_flow flow : 8;                                                                   \
	enum insn_operation operation : 8;                                                         \
	bool is_absolute64;	 /* it holds an immediate or an address of 64 bits */              \
	uint8_t immediate_at;	 /* where an immediate starts that ends `bytes`, or 0 */           \
	uint8_t completed_after; /* if not 0, this many instructions complete its number */        \
	uint8_t length;                                                                            \
	uint8_t bytes[INSN_LENGTH_MAX];                                                            \
	uint8_t operand_count;                                                                     \
	struct insn_operand operands[INSN_OPERANDS_MAX] /* destination first; the rest are zero */

struct insn {
	INSN_FIELDS;
	uint8_t detail[INSN_DETAIL_SIZE]; // only the CPU's own code reads this; zero for data
};

// The index of the first operand of that kind, or -1.
static inline int insn_find_operand(const struct insn *insn, enum insn_operand_kind kind)
{
	for (int i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].kind == kind)
			return i;
	return -1;
}

// Where a direct call or jump goes.
static inline bool insn_branch_target(const struct insn *insn, uint64_t *ret)
{
	if (!insn->operand_count || insn->operands[insn->operand_count - 1].kind != INSN_TARGET)
		return false;
	*ret = (uint64_t)insn->operands[insn->operand_count - 1].value;
	return true;
}

// The address of a memory operand that is relative or absolute.
static inline bool insn_memory_address(const struct insn *insn, uint64_t *ret)
{
	int found = insn_find_operand(insn, INSN_MEMORY);
	if (found < 0)
		return false;
	const struct insn_operand *memory = &insn->operands[found];
	if (memory->index || memory->segment || (memory->base && !memory->is_relative))
		return false;
	*ret = (uint64_t)memory->value + (memory->is_relative ? insn->address + insn->length : 0);
	return true;
}

static inline bool insn_calls_or_jumps(const struct insn *insn)
{
	return insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP;
}

// Whether the next instruction may run straight after it, with nothing else between.
static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_CONDITIONAL;
}

static inline bool gpr_set_has(gpr_set set, int gpr)
{
	return gpr != NO_GPR && (set >> gpr & 1);
}

// The low `size` bytes of `value`.
static inline uint64_t insn_truncate(int64_t value, unsigned size)
{
	return size && size < 8 ? (uint64_t)value & ((UINT64_C(1) << 8 * size) - 1)
				: (uint64_t)value;
}

static inline int64_t insn_sign_extend(int64_t value, unsigned size)
{
	if (!size || size >= 8)
		return value;
	uint64_t sign = UINT64_C(1) << (8 * size - 1);
	return (int64_t)((insn_truncate(value, size) ^ sign) - sign);
}
