#include "descriptor.h"

__attribute__((weak)) struct jit_descriptor __jit_debug_descriptor = {.version = 1};

__attribute__((weak, noinline)) void __jit_debug_register_code(void)
{
	__asm__ volatile("" ::: "memory"); // or the compiler would drop the call
}
