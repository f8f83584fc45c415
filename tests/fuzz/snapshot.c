// A snapshot's file, and all that the commands go on to ask of it.
#include "support/saved_program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_snapshot((struct bytes){data, size}, (struct bytes){0});
	return 0;
}
