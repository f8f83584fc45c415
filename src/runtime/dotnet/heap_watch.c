// The collector's variables have no symbols, but the methods of its interface read them, and those
// keep their places from version to version (IGCHeap in gc/gcinterface.h).
#include "runtime/dotnet/frames.h"
#include "runtime/dotnet/library.h"

enum { SLOT_IS_IN_PROGRESS = 38, SLOT_COUNT = 39, SLOT_TOTAL_PAUSE = 79 };

// The table of FCalls has each one's name after its address.
static uint64_t find_heap(struct dotnet *dn, const struct library_copy *runtime)
{
	static const char name[] = "_GetTotalPauseDuration";
	const uint8_t *text =
		runtime->len ? memmem(runtime->data, runtime->len, name, sizeof(name)) : NULL;
	uint64_t entry =
		text ? library_find_word(runtime, runtime->base + (size_t)(text - runtime->data))
		     : 0;
	return dotnet_word(
		dn, function_first_variable(dn->target, library_word(runtime, entry - WORD_SIZE)));
}

static uint64_t variable_of_slot(struct dotnet *dn, uint64_t table, unsigned slot)
{
	uint64_t address = table + slot * WORD_SIZE;
	uint64_t method = library_word(dotnet_runtime_library(dn), address);
	return function_first_variable(dn->target, method ? method : dotnet_word(dn, address));
}

// The count is put back after a collection that interrupts a background one. The time is not.
bool dotnet_find_heap_watch(struct runtime *rt, struct heap_watch *ret)
{
	struct dotnet *dn = dotnet_of(rt);
	uint64_t table = dotnet_word(dn, find_heap(dn, dotnet_runtime_library(dn)));
	*ret = (struct heap_watch){{{variable_of_slot(dn, table, SLOT_COUNT), WORD_SIZE},
				    {variable_of_slot(dn, table, SLOT_TOTAL_PAUSE), WORD_SIZE}},
				   variable_of_slot(dn, table, SLOT_IS_IN_PROGRESS)};
	return ret->counters[0].address && ret->counters[1].address && ret->busy_flag;
}
