// This is .NET's part in unwinding a stack (runtime/stack.h). It steps through managed code and
// stubs, and follows each thread's chain of explicit Frames: the records that CoreCLR keeps on the
// stack where a thread leaves managed code.
#pragma once

#include "runtime/dotnet/dotnet.h"
#include "runtime/stack.h"

extern const struct runtime_stack_ops dotnet_stack_ops;

// The part of struct dotnet_cpu that is about stacks.
struct dotnet_cpu_frames {
	// Steps out of a stub that was interrupted.
	enum step (*step_stub)(struct dotnet *dn, struct capture *capture,
			       const struct frame_state *frame, struct frame_state *caller);
	// Steps out of the helper to which a hijacked method returns. STEP_NO_DATA if the frame is
	// in another of the runtime's functions.
	enum step (*step_hijack_helper)(struct dotnet *dn, struct capture *capture,
					const struct frame_state *frame,
					struct frame_state *caller);
	// These add to `ret` the registers in a TransitionBlock, and in a FaultingExceptionFrame.
	// They are false if the memory cannot be read, or is no such thing.
	bool (*read_transition_block)(struct dotnet *dn, struct capture *capture, uint64_t block,
				      struct registers *ret);
	bool (*read_fault_frame)(struct capture *capture, uint64_t address, struct registers *ret);
};

// Whether a call in managed code or in a native library could return there.
bool dotnet_is_return_address(struct dotnet *dn, uint64_t address);

// As runtime_stack_ops.find_heap_watch.
bool dotnet_find_heap_watch(struct runtime *rt, struct heap_watch *ret);
