// This numbers the registers of x86 for struct registers, and declares the parts of its tables for
// frames. 32-bit code has the first eight.
#pragma once

#include "arch/kernel.h"
#include "arch/stack_effect.h"
#include "arch/x86/insn.h"
#include "arch/x86/isa.h"

enum {
	X86_FRAME_RAX = REGISTER_OTHERS,
	X86_FRAME_RCX,
	X86_FRAME_RDX,
	X86_FRAME_RBX,
	X86_FRAME_RSI,
	X86_FRAME_RDI,
	X86_FRAME_R8,
	X86_FRAME_R9,
	X86_FRAME_R10,
	X86_FRAME_R11,
	X86_FRAME_R12,
	X86_FRAME_R13,
	X86_FRAME_R14,
	X86_FRAME_R15,
};

// Indexed by enum x86_gpr, and then rip. That is also the order of Windows' CONTEXT and of Mono's.
extern const uint8_t x86_frame_registers[X86_GPR_COUNT + 1];

extern const struct arch_frames x86_64_frames, x86_32_frames;
extern const struct arch_kernel x86_64_kernel, x86_32_kernel;
extern const struct arch_storage x86_64_storage, x86_32_storage;
extern const struct arch_windows x86_64_windows, x86_32_windows;

enum { X86_SYSCALL_COUNT = 450 };
extern const char *const x86_syscall_names[X86_SYSCALL_COUNT]; // by the numbers of x86-64

enum { X86_DWARF_XMM0 = 17 };
// DWARF's number of xmm0 to xmm31.
int x86_dwarf_of_vector(unsigned index);
// Likewise of the register for an integer argument on System V, counted from 0.
uint16_t x86_dwarf_of_argument(size_t index);

bool x86_ends_with_call(const uint8_t code[CALL_LENGTH_MAX]);
// Of an instruction that was decoded.
void x86_stack_effect(const struct x86_insn *insn, struct stack_effect *ret);
bool x86_decode_stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret);
bool x86_32_decode_stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret);
enum step x86_leave_runtime_function(struct memory_view code, struct memory_view stack,
				     uint64_t base, struct runtime_function function,
				     struct frame_state *frame);
