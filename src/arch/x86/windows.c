// The two CONTEXT structures of winnt.h.
#include "arch/windows.h"

#include "arch/x86/conventions.h"
#include "arch/x86/frames.h"
#include "base/alloc.h"

enum {
	HAS_CONTROL = 1,
	HAS_INTEGERS = 2,
	HAS_FLOATS = 8,

	FLAGS_64 = 0x30,
	REGISTERS_64 = 0x78,
	SAVED_FLOATS_64 = 0x100, // as fxsave writes them
	REGISTERS_32 = 0x9c,
};

static void read_context_64(struct bytes context, struct registers *ret,
			    struct vector_registers *vectors)
{
	struct reader r = reader_of(context.data, context.len);
	reader_seek(&r, FLAGS_64);
	uint32_t flags = reader_u32(&r);
	reader_seek(&r, REGISTERS_64);
	for (size_t i = 0; i < ARRAY_LEN(x86_frame_registers); i++) {
		uint64_t value = reader_u64(&r);
		unsigned number = x86_frame_registers[i];
		if (!r.failed && flags & (number <= REGISTER_SP ? HAS_CONTROL : HAS_INTEGERS))
			registers_set(ret, number, value);
	}
	if (vectors && !r.failed && flags & HAS_FLOATS)
		x86_64_kernel.read_vector_registers(
			(struct bytes){context.data + SAVED_FLOATS_64, reader_left(&r)}, vectors);
}

static void read_context_32(struct bytes context, struct registers *ret,
			    struct vector_registers *vectors)
{
	(void)vectors;
	static const uint8_t order[] = {X86_FRAME_RDI, X86_FRAME_RSI, X86_FRAME_RBX, X86_FRAME_RDX,
					X86_FRAME_RCX, X86_FRAME_RAX, REGISTER_FP,   REGISTER_PC,
					REGISTER_NONE, REGISTER_NONE, REGISTER_SP};
	struct reader r = reader_of(context.data, context.len);
	uint32_t flags = reader_u32(&r);
	reader_seek(&r, REGISTERS_32);
	for (size_t i = 0; i < ARRAY_LEN(order); i++) {
		uint32_t value = reader_u32(&r);
		if (!r.failed && order[i] != REGISTER_NONE &&
		    flags & (order[i] <= REGISTER_FP ? HAS_CONTROL : HAS_INTEGERS))
			registers_set(ret, order[i], value);
	}
}

#define SAVED_32                                                                                   \
	(REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(X86_FRAME_RBX) | REGISTER_BIT(X86_FRAME_RSI) |   \
	 REGISTER_BIT(X86_FRAME_RDI))

const struct arch_windows x86_64_windows = {
	.title = "x64",
	.processor = 9,
	.machine = 0x8664,
	.read_context = read_context_64,
	.convention = &convention_windows,
	.callee_saved = SAVED_32 | REGISTER_BIT(X86_FRAME_R12) | REGISTER_BIT(X86_FRAME_R13) |
			REGISTER_BIT(X86_FRAME_R14) | REGISTER_BIT(X86_FRAME_R15),
};

const struct arch_windows x86_32_windows = {
	.title = "x86",
	.processor = 0,
	.machine = 0x14c,
	.read_context = read_context_32,
	.convention = &convention_x86,
	.callees_pop_arguments = true,
	.callee_saved = SAVED_32,
};
