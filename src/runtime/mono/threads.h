// This is Mono's part in unwinding a stack (runtime/stack.h). For each thread, Mono keeps a chain
// of last-managed-frame records (MonoLMF), and the registers of a fault that it is handling.
#pragma once

#include "native/cfi.h"
#include "runtime/mono/mono.h"
#include "runtime/stack.h"

extern const struct runtime_stack_ops mono_stack_ops;

// The words of struct anchors: the thread's MonoJitTlsData, and the two ends of its chain of LMFs.
// The rest are for the CPU's own use.
enum { MONO_ANCHOR_STATE, MONO_ANCHOR_LMF, MONO_ANCHOR_LAST_LMF, MONO_ANCHOR_OF_CPU };

// The part of struct mono_cpu that is about stacks. An LMF ("last managed frame") is the record
// that Mono keeps on the stack where a thread leaves managed code.
struct mono_cpu_frames {
	// Whether it is the all but empty record in which a chain ends.
	bool (*is_last_lmf)(struct mono *mono, uint64_t lmf);
	// Adds to `registers` those of the frame that it leads back to, if any. False if the record
	// cannot be read.
	bool (*read_lmf)(struct capture *capture, uint64_t lmf, struct registers *registers,
			 uint64_t *previous);
	// Adds to the anchors what the next will need of the thread's last fault.
	void (*read_fault_anchors)(struct mono *mono, struct anchors *anchors);
	// Set if Mono's unwind data does not number the registers as DWARF does.
	void (*renumber)(struct cfi_row *row);
	// Where an interrupted frame has its return address, at the few instructions for which
	// Mono's unwind data is wrong or absent; otherwise 0. May be NULL.
	uint64_t (*find_return_slot)(struct mono *mono, const struct frame_state *frame);
	// As in runtime_stack_ops.
	bool (*mend_forged_caller)(struct mono *mono, struct capture *capture,
				   const struct anchors *anchors, struct frame_state *caller,
				   struct fault *fault);
};
