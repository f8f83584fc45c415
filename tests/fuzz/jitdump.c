// A jitdump, through the back end and lint.
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_record((struct bytes){data, size});
	return 0;
}
