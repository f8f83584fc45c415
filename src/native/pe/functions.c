#include "native/pe/functions.h"

#include "base/sorted.h"

uint32_t pe_functions_up_to(struct bytes table, uint64_t rva)
{
	return (uint32_t)BISECT(i, pe_function_count(table),
				pe_function(table, (uint32_t)i).begin <= rva);
}

bool pe_function_at(struct bytes table, uint64_t rva, struct runtime_function *ret)
{
	uint32_t count = pe_functions_up_to(table, rva);
	if (count)
		*ret = pe_function(table, count - 1);
	return count && rva < ret->end;
}
