#include "runtime/hotspot/x86/cpu.h"

static const struct calling_convention java_convention = {
	.name = "hotspot",
	.title = "HotSpot",
	.rules = "integer arguments and references in rsi, rdx, rcx, r8, r9, rdi; floating-point "
		 "ones "
		 "in xmm0 to xmm7; the result in rax or xmm0; the thread in r15",
	.register_count = 6,
	.registers = {X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9, X86_RDI},
	.result = X86_RAX,
};

const struct runtime_idioms jvm_x86_idioms = {
	.marks = (const char *const[]){NULL},
	.explain = jvm_explain_helper,
	.convention = &java_convention,
};
