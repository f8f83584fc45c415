// Listings in Clozure CL's syntax.
#include "support/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_every_way("ccl", data, size);
	return 0;
}
