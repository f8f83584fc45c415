// The body of the fuzz targets for listings.
#pragma once

#include "translate/translate.h"

// Reads the input in that notation (NULL for any), explains it, and renders all of it in every
// notation.
void translate_every_way(const char *from, const uint8_t *data, size_t size);
