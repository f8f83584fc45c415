#include "arch/isa.h"

#include <string.h>

const struct syntax *isa_syntax(const struct isa *isa, const char *name)
{
	const struct syntax *const *syntax = isa->syntaxes;
	while (name && *syntax && strcmp((*syntax)->name, name) != 0)
		syntax++;
	return *syntax;
}
