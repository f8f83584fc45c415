// lldb, when it attaches, finds a descriptor only in the program itself. So this file is also an
// archive of its own, which users of the shared library link first.
#include "descriptor.h"

__attribute__((weak)) struct jit_descriptor __jit_debug_descriptor = {.version = 1};

__attribute__((weak, noinline)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory"); // or the compiler would drop the call
}
