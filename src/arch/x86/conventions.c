#include "arch/x86/conventions.h"

#include "arch/x86/insn.h"

const struct calling_convention convention_sysv = {
	.name = "sysv",
	.title = "System V",
	.rules = "integer arguments in rdi, rsi, rdx, rcx, r8, r9; floating-point ones in xmm0 to "
		 "xmm7; the result in rax or xmm0",
	.register_count = 6,
	.registers = {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9},
	.result = X86_RAX,
	.preserved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 |
		     1 << X86_R15,
};

const struct calling_convention convention_windows = {
	.name = "windows",
	.title = "Windows x64",
	.rules = "arguments 1 to 4 in rcx, rdx, r8, r9, or in xmm0 to xmm3 if floating-point; the "
		 "result in rax or xmm0",
	.register_count = 4,
	.registers = {X86_RCX, X86_RDX, X86_R8, X86_R9},
	.is_positional = true,
	.result = X86_RAX,
	.home_size = 32,
	.preserved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_RSI | 1 << X86_RDI | 1 << X86_R12 |
		     1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
};

const struct calling_convention convention_x86 = {
	.name = "x86",
	.title = "32-bit code",
	.rules =
		"arguments on the stack, or in ecx and edx, as the callee's convention has it; the "
		"result in eax or st(0)",
};

const struct calling_convention convention_cdecl = {
	.name = "cdecl",
	.title = "System V i386",
	.rules = "all arguments on the stack, the first at [esp+4] on entry, which is [ebp+8] in a "
		 "frame; the result in eax, edx:eax or st(0)",
	.stack_word = 4,
	.result = X86_RAX,
	.preserved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_RSI | 1 << X86_RDI,
};

const struct calling_convention convention_ccl = {
	.name = "ccl",
	.title = "Clozure CL",
	.rules = "the last three arguments in arg_x (r8), arg_y (rdi), arg_z (rsi); 8 times their "
		 "number in nargs (ecx); the result in arg_z",
};

// Its listings start after the code that moves the arguments to where the function keeps them.
const struct calling_convention convention_sbcl = {
	.name = "sbcl",
	.title = "SBCL",
	.rules = "a call has its first three arguments in rdx, rdi, rsi, and twice their number in "
		 "ecx; the first result in rdx",
};

const struct calling_convention convention_v8 = {
	.name = "v8",
	.title = "V8",
	.rules = "JavaScript has its arguments on the stack, their number in rax, the function in "
		 "rdi and its context in rsi; the result in rax",
};

const struct calling_convention convention_hotspot = {
	.name = "hotspot",
	.title = "HotSpot",
	.rules = "Java has its integer arguments in rsi, rdx, rcx, r8, r9, rdi, or on Windows in "
		 "rdx, r8, r9, rdi, rsi, rcx; the result in rax or xmm0",
};
