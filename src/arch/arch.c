#include "arch/arch.h"

#include <string.h>

#include "arch/isa.h"
#include "arch/windows.h"

extern const struct arch arch_x86_64, arch_x86_32, arch_aarch64;

const struct arch *const arch_list[] = {&arch_x86_64, &arch_aarch64, &arch_x86_32, NULL};

const struct arch *arch_host(void)
{
#ifdef __aarch64__
	return &arch_aarch64;
#else
	return &arch_x86_64;
#endif
}

const struct arch *arch_named(const char *name)
{
	const struct arch *arch;
	for (size_t i = 0; (arch = arch_list[i]) && strcmp(arch->name, name) != 0;)
		i++;
	return arch;
}

const struct arch *arch_of_windows(unsigned processor)
{
	const struct arch *arch;
	for (size_t i = 0; (arch = arch_list[i]); i++)
		if (arch->windows && arch->windows->processor == processor)
			break;
	return arch;
}

const struct calling_convention *arch_convention(const struct arch *arch, const char *os)
{
	return arch->windows && os && strcmp(os, "windows") == 0 ? arch->windows->convention
								 : arch->isa->convention;
}
