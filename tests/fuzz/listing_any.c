// Listings whose encoding and syntax must be found.
#include "support/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_every_way(NULL, data, size);
	return 0;
}
