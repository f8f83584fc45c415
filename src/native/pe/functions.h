// A table of RUNTIME_FUNCTIONs, sorted by address, leads from code to its unwind data. A Windows
// module has one in .pdata, and a ReadyToRun image names its own in its header. `table` is the
// bytes of such a table, and is not trusted.
#pragma once

#include "arch/frames.h"
#include "base/reader.h"

static inline uint32_t pe_function_count(struct bytes table)
{
	return (uint32_t)(table.len / sizeof(struct runtime_function));
}

// `index` is below the count.
static inline struct runtime_function pe_function(struct bytes table, uint32_t index)
{
	struct runtime_function function;
	memcpy(&function, table.data + index * sizeof(function), sizeof(function));
	return function;
}

// How many functions begin at or before `rva`.
uint32_t pe_functions_up_to(struct bytes table, uint64_t rva);
// The function that covers `rva`.
bool pe_function_at(struct bytes table, uint64_t rva, struct runtime_function *ret);
