// The packed numbers, arrays and hash tables of a ReadyToRun image (vm/nativeformatreader.h).
// Readers here cover the rest of a PE section, and count from the start of the container.
#pragma once

#include "base/reader.h"

uint32_t packed_unsigned(struct reader *r);

// Moves `r` from the array to the element. False if it is absent.
bool packed_array_seek(struct reader *r, uint32_t index);
// `r` stands at the array. Visits the elements that are present, in order.
typedef void packed_visit_fn(void *arg, uint32_t index, struct reader *element);
void packed_array_each(struct reader r, uint32_t length_max, packed_visit_fn *visit, void *arg);

// Yields every entry of a hash table, in no useful order.
struct packed_table {
	struct reader entries;
	size_t end;
};

struct packed_table packed_table_at(struct reader r);
bool packed_table_next(struct packed_table *table, struct reader *ret);
