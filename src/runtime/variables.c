#include "runtime/variables.h"

#include "base/sorted.h"

const struct variable_place *variable_place_at(const struct code_variable *variable,
					       uint32_t offset)
{
	const struct variable_place *places = variable->places;
	size_t after = BISECT(i, variable->place_count, places[i].range.start <= offset);
	return after && offset < places[after - 1].range.end ? &places[after - 1] : NULL;
}

bool variable_is_in_scope(const struct code_variable *variable, uint32_t offset)
{
	size_t after = BISECT(i, variable->scope_count, variable->scope[i].start <= offset);
	return !variable->scope_count || (after && offset < variable->scope[after - 1].end);
}
