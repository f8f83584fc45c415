// Bytes in hex; through them, the decoder, the printers and the explanations.
#include "support/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	translate_every_way("hex", data, size);
	return 0;
}
