// Listings in Intel syntax.
#include "support/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_every_way("intel", data, size);
	return 0;
}
