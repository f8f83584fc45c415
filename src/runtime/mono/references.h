// Names the numbers in Mono's code: its records, objects, static fields and native helpers.
#pragma once

#include "runtime/mono/mono.h"

bool mono_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			 struct strbuf *out);
void mono_references_destroy(struct mono_references *references);
