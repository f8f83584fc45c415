#include "arch/arch.h"

#include <string.h>

#include "arch/isa.h"
#include "arch/windows.h"

extern const struct arch arch_x86_64, arch_x86_32, arch_aarch64;

const struct arch *const arch_list[] = {&arch_x86_64, &arch_aarch64, NULL};

const struct arch *arch_host(void)
{
#ifdef __aarch64__
	return &arch_aarch64;
#else
	return &arch_x86_64;
#endif
}

// Those of arch_list, then the one that is known only for dumps, then NULL.
static const struct arch *known_arch(size_t index)
{
	size_t listed = sizeof(arch_list) / sizeof(arch_list[0]) - 1;
	return index < listed ? arch_list[index] : index == listed ? &arch_x86_32 : NULL;
}

const struct arch *arch_named(const char *name)
{
	const struct arch *arch;
	for (size_t i = 0; (arch = known_arch(i)) && strcmp(arch->name, name) != 0;)
		i++;
	return arch;
}

const struct arch *arch_of_windows(unsigned number, bool is_machine)
{
	const struct arch *arch;
	for (size_t i = 0; (arch = known_arch(i)); i++)
		if (arch->windows &&
		    (is_machine ? arch->windows->machine : arch->windows->processor) == number)
			break;
	return arch;
}

const struct calling_convention *arch_convention(const struct arch *arch, const char *os)
{
	return arch->windows && os && strcmp(os, "windows") == 0 ? arch->windows->convention
								 : arch->isa->convention;
}
