// Puts an untrusted Windows dump through all that reads its memory, threads and modules.
#pragma once

#include "base/reader.h"

void exercise_windows_dump(struct bytes file);
