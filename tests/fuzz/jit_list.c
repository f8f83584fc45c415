// Memory that holds a descriptor of the GDB JIT interface, its list and its objects.
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_list((struct bytes){data, size});
	return 0;
}
