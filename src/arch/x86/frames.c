// Frames of x86-64 and of 32-bit x86, by the System V ABI.
#include "arch/x86/frames.h"

#include <string.h>

#include "base/alloc.h"

enum { OPCODE_CALL = 0xe8, OPCODE_GROUP_5 = 0xff, CALL_LENGTH = 5, INDIRECT_CALL_LENGTH_MAX = 7 };

const uint8_t x86_frame_registers[X86_GPR_COUNT + 1] = {
	X86_FRAME_RAX, X86_FRAME_RCX, X86_FRAME_RDX, X86_FRAME_RBX, REGISTER_SP,   REGISTER_FP,
	X86_FRAME_RSI, X86_FRAME_RDI, X86_FRAME_R8,  X86_FRAME_R9,  X86_FRAME_R10, X86_FRAME_R11,
	X86_FRAME_R12, X86_FRAME_R13, X86_FRAME_R14, X86_FRAME_R15, REGISTER_PC,
};

static const uint8_t from_dwarf[] = {
	X86_FRAME_RAX, X86_FRAME_RDX, X86_FRAME_RCX, X86_FRAME_RBX, X86_FRAME_RSI, X86_FRAME_RDI,
	REGISTER_FP,   REGISTER_SP,   X86_FRAME_R8,  X86_FRAME_R9,  X86_FRAME_R10, X86_FRAME_R11,
	X86_FRAME_R12, X86_FRAME_R13, X86_FRAME_R14, X86_FRAME_R15, REGISTER_PC,
};

// Of `call r/m64` without prefixes, from its ModRM byte and the byte after that. 0 if it is another
// instruction.
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if ((modrm >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	size_t length = base == 4 ? 3 : 2;
	if (mode == 2 || (mode == 0 && (base == 4 ? sib & 7 : base) == 5))
		return length + 4;
	return length + mode;
}

bool x86_ends_with_call(const uint8_t code[CALL_LENGTH_MAX])
{
	const uint8_t *end = code + CALL_LENGTH_MAX;
	if (end[-CALL_LENGTH] == OPCODE_CALL)
		return true;
	for (size_t length = 2; length <= INDIRECT_CALL_LENGTH_MAX; length++) {
		const uint8_t *call = end - length;
		if (call[0] == OPCODE_GROUP_5 &&
		    indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

static bool skip(struct reader *code, const char *bytes)
{
	size_t len = strlen(bytes);
	return reader_left(code) >= len && memcmp(code->data + code->pos, bytes, len) == 0 &&
	       reader_take(code, len);
}

// As amd64_analyze_prologue() of gdb 13 does.
static enum known_prologue known_prologue(struct bytes bytes)
{
	struct reader code = reader_of(bytes.data, bytes.len);
	skip(&code, "\xf3\x0f\x1e\xfa"); // endbr64
	if (!skip(&code, "\x55"))	 // push rbp
		return PROLOGUE_UNKNOWN;
	// The two encodings of `mov rbp, rsp`.
	return skip(&code, "\x48\x89\xe5") || skip(&code, "\x48\x8b\xec") ? PROLOGUE_SETS_FP
									  : PROLOGUE_SAVES_FP;
}

const struct arch_frames x86_64_frames = {
	.from_dwarf = from_dwarf,
	.dwarf_count = ARRAY_LEN(from_dwarf),
	.callee_saved = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(X86_FRAME_RBX) |
			REGISTER_BIT(X86_FRAME_R12) | REGISTER_BIT(X86_FRAME_R13) |
			REGISTER_BIT(X86_FRAME_R14) | REGISTER_BIT(X86_FRAME_R15),
	.stack_alignment = 16,
	.red_zone = 128,
	.arguments = {X86_FRAME_RDI, X86_FRAME_RSI, X86_FRAME_RDX, X86_FRAME_RCX, X86_FRAME_R8,
		      X86_FRAME_R9},
	.sp_name = "rsp",
	.fp_name = "rbp",
	.frame_setup = "push rbp; mov rbp, rsp",
	.ends_with_call = x86_ends_with_call,
	.stack_effect = x86_decode_stack_effect,
	.known_prologue = known_prologue,
	.leave_runtime_function = x86_leave_runtime_function,
};

// DWARF numbers them as instructions do.
static const uint8_t from_dwarf_32[] = {
	X86_FRAME_RAX, X86_FRAME_RCX, X86_FRAME_RDX, X86_FRAME_RBX, REGISTER_SP,
	REGISTER_FP,   X86_FRAME_RSI, X86_FRAME_RDI, REGISTER_PC,
};

// As i386_analyze_prologue() of gdb 13 does.
static enum known_prologue known_prologue_32(struct bytes bytes)
{
	struct reader code = reader_of(bytes.data, bytes.len);
	skip(&code, "\xf3\x0f\x1e\xfb"); // endbr32
	skip(&code, "\x8b\xff");	 // mov edi, edi
	if (!skip(&code, "\x55"))
		return PROLOGUE_UNKNOWN;
	return skip(&code, "\x89\xe5") || skip(&code, "\x8b\xec") ? PROLOGUE_SETS_FP
								  : PROLOGUE_SAVES_FP;
}

const struct arch_frames x86_32_frames = {
	.from_dwarf = from_dwarf_32,
	.dwarf_count = ARRAY_LEN(from_dwarf_32),
	.callee_saved = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(X86_FRAME_RBX) |
			REGISTER_BIT(X86_FRAME_RSI) | REGISTER_BIT(X86_FRAME_RDI),
	.stack_alignment = 16,
	.sp_name = "esp",
	.fp_name = "ebp",
	.frame_setup = "push ebp; mov ebp, esp",
	.ends_with_call = x86_ends_with_call,
	.stack_effect = x86_32_decode_stack_effect,
	.known_prologue = known_prologue_32,
};
