#include "arch/convention.h"

#include <string.h>

void argument_registers_add(struct argument_registers *registers, enum argument_role role)
{
	size_t used = strlen(registers->roles);
	if (used + 1 < sizeof(registers->roles))
		registers->roles[used] = (char)role;
}

bool argument_registers_assign(struct argument_registers *registers, unsigned number,
			       unsigned count, unsigned available)
{
	if (!count || strlen(registers->roles) + count > available)
		return true;
	for (unsigned i = 0; i < count && number <= 9; i++)
		argument_registers_add(registers, i ? ARGUMENT_CONTINUED : '0' + number);
	return number <= 9;
}
