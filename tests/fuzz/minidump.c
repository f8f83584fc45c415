// A Windows dump: opened, searched for runtimes, and walked. The target `core` unpacks.
#include "support/windows_dump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && data[0] == 'M')
		exercise_windows_dump((struct bytes){data, size});
	return 0;
}
