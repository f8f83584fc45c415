// Finds the pending awaits of .NET or Mono by a scan of the heap, without a pause.
#pragma once

#include "runtime/awaits.h"
#include "runtime/heap.h"

// As runtime_object_ops.find_awaits.
struct error *task_scan_heap(struct heap *heap, struct await_graph *out);
