#include "arch/arch.h"

#include <string.h>

extern const struct arch arch_x86_64;

const struct arch *const arch_list[] = {&arch_x86_64, NULL};

const struct arch *arch_named(const char *name)
{
	const struct arch *const *arch = arch_list;
	while (*arch && strcmp((*arch)->name, name) != 0)
		arch++;
	return *arch;
}
