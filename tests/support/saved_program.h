// What the fuzz targets of snapshots share.
#pragma once

#include "base/reader.h"

// Opens a snapshot, and asks of it all that the commands do. With `earlier`, compares the two.
void exercise_snapshot(struct bytes file, struct bytes earlier);
