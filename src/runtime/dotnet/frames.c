// The structures are those of vm/threads.h and vm/frames.h (datacontracts/StackWalk.md).
#include "runtime/dotnet/frames.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/threads.h"

enum {
	FRAMES_MAX = 1 << 16,
	RELIST_AFTER_MS = 100,
	THREAD_HIJACKED = 0x80,
	THREAD_SIZE_MAX = 2048,
	FRAME_NEXT = 8,
	FRAME_TRANSITION_BLOCK = 16,
	HANDLER_FRAMES_SIZE = 1024,
};

enum frame_type { FRAME_OTHER, FRAME_INLINED_CALL, FRAME_FROM_STUB, FRAME_FAULT };

static bool is_managed(struct dotnet *dn, uint64_t return_address)
{
	uint64_t base;
	struct runtime_function function;
	return dotnet_function_at(dn, return_address - 1, &base, &function);
}

static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	(void)method; // each of its funclets has data of its own
	struct dotnet *dn = dotnet_of(rt);
	uint64_t base;
	struct runtime_function function;
	if (!capture->arch->frames->leave_runtime_function ||
	    !dotnet_function_at(dn, frame_lookup_pc(frame), &base, &function))
		return STEP_NO_DATA;
	return frame_step_runtime_function(dn->target, base, function, capture, frame, caller);
}

// Thunks and the copies of the write barriers are in no section.
static bool is_stub(struct dotnet *dn, uint64_t pc)
{
	struct dotnet_section section;
	if (dotnet_section_at(dn, pc, &section))
		return section.kind != SECTION_CODE_HEAP ||
		       dotnet_stub_block_at(dn, &section, pc) != NO_STUB_BLOCK;
	struct hop hop = {0};
	bool found =
		dn->base.ops->owns(&dn->base, pc) || dotnet_follow(&dn->base, pc, AT_CODE, &hop);
	hop_deinit(&hop);
	return found;
}

bool dotnet_is_return_address(struct dotnet *dn, uint64_t address)
{
	const struct module *module = target_module_at(dn->target, address);
	if (module_is_native(module))
		return target_is_executable(dn->target, address);
	return is_managed(dn, address);
}

static enum step step_stub(struct runtime *rt, struct capture *capture,
			   const struct frame_state *frame, struct frame_state *caller)
{
	struct dotnet *dn = dotnet_of(rt);
	if (target_module_at(dn->target, frame_lookup_pc(frame)) == rt->module)
		return dn->cpu->frames->step_hijack_helper(dn, capture, frame, caller);
	if (frame->after_call || !is_stub(dn, frame_pc(frame)))
		return STEP_NO_DATA;
	return dn->cpu->frames->step_stub(dn, capture, frame, caller);
}

static void list_threads(struct runtime *rt)
{
	struct dotnet *dn = dotnet_of(rt);
	map_deinit(&dn->threads);
	uint64_t thread = 0;
	for (size_t i = 0; i < DOTNET_THREADS_MAX && (thread = dotnet_next_thread(dn, thread)); i++)
		map_insert(&dn->threads, dotnet_word(dn, thread + dn->layout.thread_id), NULL)
			->number = thread;
	dn->threads_listed_ns = clock_now_ns();
}

// The runtime's Thread, or 0. Native threads have none, and must not each cost a new listing.
static uint64_t find_thread(struct dotnet *dn, pid_t tid)
{
	const union map_value *found = map_find(&dn->threads, (uint64_t)tid);
	if (found && dotnet_word(dn, found->number + dn->layout.thread_id) == (uint64_t)tid)
		return found->number;
	if (clock_now_ns() - dn->threads_listed_ns < RELIST_AFTER_MS * NS_PER_MS)
		return 0;
	list_threads(&dn->base);
	found = map_find(&dn->threads, (uint64_t)tid);
	return found ? found->number : 0;
}

// To stop a thread for a collection, the runtime replaces a return address with that of a helper.
// The Thread keeps the real address and then the slot, at an offset that no descriptor gives.
static void undo_hijack(struct dotnet *dn, uint64_t thread, struct capture *capture)
{
	struct stack_copy *stack = &capture->stacks[0];
	for (uint64_t at = thread; at < thread + THREAD_SIZE_MAX && stack->len >= WORD_SIZE;
	     at += WORD_SIZE) {
		uint64_t real = dotnet_word(dn, at), slot = dotnet_word(dn, at + WORD_SIZE);
		if (slot - stack->address > stack->len - WORD_SIZE ||
		    !dotnet_is_return_address(dn, real))
			continue;
		memcpy(stack->data + (slot - stack->address), &real, sizeof(real));
		return;
	}
}

static void read_anchors(struct runtime *rt, struct capture *capture, struct anchors *ret)
{
	struct dotnet *dn = dotnet_of(rt);
	uint64_t thread = find_thread(dn, capture->inner_tid);
	if (!thread)
		return;
	dotnet_read_thread_anchors(dn, thread, ret);
	if (target_u32(dn->target, thread + dn->layout.thread_state) & THREAD_HIJACKED)
		undo_hijack(dn, thread, capture);
}

// An InlinedCallFrame lies in the frame of the method that calls out, and has a return address only
// during a call. Before .NET 10 a Frame's type is a vtable with no name, so its shape must tell.
static bool read_inlined_call(struct dotnet *dn, struct capture *capture, struct transition *record)
{
	struct {
		uint64_t sp, return_address, fp;
	} call;
	if (!capture_read(capture, record->address + dn->layout.call_frame_sp, &call,
			  sizeof(call)) ||
	    call.sp > record->address ||
	    call.fp < (target_is_windows(dn->target) ? call.sp : record->address) ||
	    !is_managed(dn, call.return_address))
		return false;
	registers_set(&record->frame.registers, REGISTER_PC, call.return_address);
	registers_set(&record->frame.registers, REGISTER_SP, call.sp);
	registers_set(&record->frame.registers, REGISTER_FP, call.fp);
	return true;
}

// The Frames of the prestub, of stub dispatch and of the like point at the registers saved there.
static bool read_stub_frame(struct dotnet *dn, struct capture *capture, struct transition *record)
{
	uint64_t block;
	struct registers saved = {0};
	if (!capture_word(capture, record->address + FRAME_TRANSITION_BLOCK, &block) ||
	    block < record->address ||
	    !dn->cpu->frames->read_transition_block(dn, capture, block, &saved) ||
	    !is_managed(dn, saved.value[REGISTER_PC]))
		return false;
	record->frame.registers = saved;
	return true;
}

static bool read_fault_frame(struct dotnet *dn, struct capture *capture, struct transition *record)
{
	struct frame_state faulting = {0};
	if (!dn->cpu->frames->read_fault_frame(capture, record->address, &faulting.registers) ||
	    !is_managed(dn, frame_pc(&faulting) + 1))
		return false;
	record->frame = faulting;
	return true;
}

static void read_transitions(struct runtime *rt, struct capture *capture,
			     const struct anchors *anchors, struct transitions *out)
{
	struct dotnet *dn = dotnet_of(rt);
	uint64_t address = anchors->words[ANCHOR_FIRST_FRAME], next;
	for (size_t count = 0; count < FRAMES_MAX && dotnet_is_pointer(address) &&
			       capture_u64(capture, address + FRAME_NEXT, &next);
	     count++, address = next) {
		struct transition record = {.address = address, .frame.after_call = true};
		if (read_inlined_call(dn, capture, &record))
			record.detail = FRAME_INLINED_CALL;
		else if (read_stub_frame(dn, capture, &record))
			record.detail = FRAME_FROM_STUB;
		else if (read_fault_frame(dn, capture, &record))
			record.detail = FRAME_FAULT;
		vec_push(out, record);
	}
}

// The kernel's signal frame is on yet another stack, but the handler's first frames point to it.
static void find_fault(struct capture *capture, const struct frame_state *faulting,
		       struct fault *ret)
{
	uint64_t context;
	for (uint64_t depth = WORD_SIZE; capture->still && depth < HANDLER_FRAMES_SIZE &&
					 capture_u64(capture, frame_sp(faulting) - depth, &context);
	     depth += WORD_SIZE)
		if (signal_context_pc(capture, context) == frame_pc(faulting) &&
		    signal_context_fault(capture, context, ret))
			return;
}

// The handler of a fault is called through a forged frame, which gives the faulting pc. After a
// stack overflow it runs on a stack of its own, so the sp must come from the fault's Frame.
static bool mend_forged_caller(struct runtime *rt, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	struct dotnet *dn = dotnet_of(rt);
	if (!anchors->words[ANCHOR_FIRST_FRAME] || !is_managed(dn, frame_pc(caller) + 1))
		return false;
	find_fault(capture, caller, fault);
	struct transitions records = {0};
	read_transitions(rt, capture, anchors, &records);
	const struct frame_state *faulting = NULL;
	// The Frame lies among the handler's own frames: of several, it is the nearest below.
	vec_each (record, &records)
		if (record->detail == FRAME_FAULT && record->address < frame_sp(caller) &&
		    frame_pc(&record->frame) == frame_pc(caller))
			faulting = &record->frame;
	bool found = faulting != NULL;
	if (found)
		*caller = *faulting;
	vec_deinit(&records);
	return found;
}

static bool owns_module(struct runtime *rt, const struct module *module)
{
	size_t skipped = target_is_windows(rt->env->target) ? strlen("lib") : 0;
	static const char *const stems[] = {"libclrjit", "libclrgc", "libclrgcexp"};
	for (size_t i = 0; i < ARRAY_LEN(stems); i++)
		if (module_is_library(module, stems[i] + skipped))
			return true;
	return false;
}

// A QCall goes out like a P/Invoke, but into the runtime. FCalls and helpers leave no Frame, and
// neither does a P/Invoke with SuppressGCTransition; in libc the two cannot be told apart.
static enum frame_via via(struct runtime *rt, const struct call_out *call)
{
	const struct module *callee = target_module_at(dotnet_of(rt)->target, call->callee_pc);
	enum frame_type type =
		call->transition ? (enum frame_type)call->transition->detail : FRAME_OTHER;
	if (type == FRAME_FROM_STUB ||
	    (callee && (callee == rt->module || owns_module(rt, callee))))
		return VIA_ICALL;
	if (type == FRAME_INLINED_CALL)
		return VIA_PINVOKE;
	if (!callee || module_is_library(callee, "libc") || module_is_library(callee, "ucrtbase"))
		return VIA_NONE;
	return module_is_library(callee, "libm") ? VIA_ICALL : VIA_PINVOKE;
}

// A HelperMethodFrame does that. .NET 10 has none.
static bool sets_registers_aside(struct runtime *rt)
{
	return dotnet_of(rt)->layout.major < 10;
}

const struct runtime_stack_ops dotnet_stack_ops = {
	.step = step,
	.step_stub = step_stub,
	.prepare = list_threads,
	.read_anchors = read_anchors,
	.read_transitions = read_transitions,
	.via = via,
	.mend_forged_caller = mend_forged_caller,
	.describe_thread = dotnet_describe_thread,
	.sets_registers_aside = sets_registers_aside,
	.find_heap_watch = dotnet_find_heap_watch,
	.owns_module = owns_module,
	.libraries = "@(dotnet?(.exe)|libSystem.*|System.*.Native.dll|?(lib)host@(fxr|policy).*|"
		     "libcoreclrtraceptprovider.*)",
};
