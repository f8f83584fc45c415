// This table is what a runtime gives the unwinder, which is in program/. The unwinder steps native
// code and signal frames itself, checks each return address, and asks the runtime about its own
// code. Read stack memory with capture_read(), and all else from the target.
#pragma once

#include "runtime/heap_watch.h"
#include "runtime/runtime.h"
#include "target/signal_frame.h"

// How native code was entered from managed code.
enum frame_via { VIA_NONE, VIA_ICALL, VIA_PINVOKE };

// What a runtime reads of a thread's own state while the thread stands still, such as the head of
// its chain of transition records. The words are the runtime's own, and all zero for a perf sample.
struct anchors {
	uint64_t words[12];
};

// A record on the stack that a runtime keeps where a thread leaves managed code.
struct transition {
	uint64_t address; // of the record; the frame that holds this address shows it as `lmf`
	// The managed frame that it leads back to. With no valid registers it is only shown.
	struct frame_state frame;
	uint64_t detail; // the runtime's own, for via()
};

struct transitions {
	VEC_OF(struct transition);
};

// A managed method, and the native frame that it called, directly or through stubs.
struct call_out {
	const struct method *method;
	uint64_t callee_pc;		     // 0 where the walk resumed from `transition`
	const struct transition *transition; // that leads back to this frame, or NULL
};

// A call as the source has it. One machine frame holds several if calls were inlined, and an
// interpreter's frame stands for the method that it interprets. Texts are NULL if not known.
struct source_frame {
	const char *name;   // in the outermost, NULL for that of the machine frame
	const char *module; // NULL for that of the machine frame
	const char *file;
	uint32_t line;
	const struct source_frame *caller; // in the same machine frame; NULL for the outermost
	bool is_interpreted; // then it is the only call, and its texts outlive `storage`
};

struct thread_facts;
struct thread_view;

struct runtime_stack_ops {
	// Steps out of `method`, which covers frame_lookup_pc(). Unless frame->after_call, that may
	// be in a prologue or epilogue. This runs for each frame of each sample: cache what is
	// slow. After STEP_NO_DATA the unwinder tries native CFI, then the frame pointer, and
	// checks that.
	enum step (*step)(struct runtime *rt, const struct method *method, struct capture *capture,
			  const struct frame_state *frame, struct frame_state *caller);

	// All from here on may be NULL.

	// step() has checked that code returns to each caller that it gives, though that may be a
	// place which follows no call, as in an interpreter.
	bool checks_callers;
	// Why the last step() gave STEP_BAD_DATA, as a constant text. It may give NULL.
	const char *(*explain_failure)(struct runtime *rt);
	// Steps code that is no method's: a stub, which follow() or name_reference() then names, or
	// a function of the runtime's own whose CFI is wrong. STEP_NO_DATA for any other.
	enum step (*step_stub)(struct runtime *rt, struct capture *capture,
			       const struct frame_state *frame, struct frame_state *caller);
	// Called once before any thread is paused, to do now what read_anchors() would be slow at.
	void (*prepare)(struct runtime *rt);
	// Called while the thread stands still, perhaps on another thread of ours, so keep it to a
	// few reads; the page cache is fresh. Fills the zeroed `ret`. It may mend the copy of the
	// stack, where the runtime has replaced a return address.
	void (*read_anchors)(struct runtime *rt, struct capture *capture, struct anchors *ret);
	// Appends the thread's transition records, newest first. The unwinder resumes from the next
	// one when it cannot step a frame.
	void (*read_transitions)(struct runtime *rt, struct capture *capture,
				 const struct anchors *anchors, struct transitions *out);
	// Sees each caller of a runtime's native frame. Where the runtime has only made it look as
	// if a faulting instruction had called that frame, it puts the registers of that moment in
	// `caller`, and what it knows of the fault in `fault`. For a perf sample the anchors are
	// zero.
	bool (*mend_forged_caller)(struct runtime *rt, struct capture *capture,
				   const struct anchors *anchors, struct frame_state *caller,
				   struct fault *fault);
	// Whether other code may have been at `pc` when the thread was captured. `method` is this
	// runtime's that is there now, or NULL if none is. If so, the frame is of unknown code, and
	// the thread is captured again. A perf sample goes by its time instead.
	bool (*may_have_changed)(struct runtime *rt, uint64_t pc, const struct method *method,
				 const struct anchors *anchors);
	enum frame_via (*via)(struct runtime *rt, const struct call_out *call);
	// The innermost call in a frame of `method`, where that depends on what the frame holds, as
	// an interpreter's does. It is asked for every frame, and puts its answer into `storage`.
	// After NULL, the method's positions give the line and the inlined calls.
	const struct source_frame *(*expand_frame)(struct runtime *rt, const struct method *method,
						   struct capture *capture,
						   const struct frame_state *frame,
						   struct arena *storage);
	// Fills the zeroed `out` (runtime/threads.h). False for a thread that is not the runtime's.
	// It is called after the pause, and again for a thread that seems to be in a deadlock.
	bool (*describe_thread)(struct runtime *rt, const struct thread_view *view,
				struct thread_facts *out);
	// Whether a function of its own that managed code calls may put the caller's registers
	// aside for the collector, and go on with the old ones. Only what it has pushed is then
	// current.
	bool (*sets_registers_aside)(struct runtime *rt);
	// For a runtime whose collector moves objects. False if it cannot be watched.
	bool (*find_heap_watch)(struct runtime *rt, struct heap_watch *ret);
	// Whether a module besides rt->module is the runtime's own, such as its JIT compiler.
	bool (*owns_module)(struct runtime *rt, const struct module *module);
	// The other native modules that come with the runtime, such as its launcher and the halves
	// of its class library, as a pattern for fnmatch() with FNM_EXTMATCH.
	const char *libraries;
};
