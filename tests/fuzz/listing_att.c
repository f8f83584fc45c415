// Listings in AT&T syntax.
#include "support/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_every_way("att", data, size);
	return 0;
}
