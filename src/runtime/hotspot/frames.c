// Steps out of the JVM's frames, at any instruction.
//
// At a safepoint, a blob's frame has the size that the blob records. An interpreted frame has a
// frame pointer. Anywhere else, as in a prologue, a stub or an adapter, the CPU's table works out
// how the code will leave its frame. Each caller is checked to be a place that code returns to.
#include "arch/stack_effect.h"
#include "base/text.h"
#include "runtime/hotspot/cpu.h"
#include "runtime/hotspot/threads.h"

enum { WORD = sizeof(uint64_t), FRAME_RECORD_SIZE = 2 * WORD };
enum { ANCHOR_SP, ANCHOR_FP, ANCHOR_PC, ANCHOR_EPOCH, ANCHOR_CENSUS };

static bool is_safepoint(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct memo_key key = {pc, 0, (uint64_t)blob->id + 1};
	const union map_value *known = memo_find(&jvm->safepoints, key);
	bool answer = known ? known->number : blob_has_safepoint(jvm, blob, pc);
	memo_put(&jvm->safepoints, key, (union map_value){.number = answer});
	return answer;
}

static bool follows_call(struct jvm *jvm, uint64_t pc)
{
	uint8_t code[CALL_LENGTH_MAX];
	return target_read(jvm->target, pc - sizeof(code), code, sizeof(code)) &&
	       jvm->cpu->arch->frames->ends_with_call(code);
}

// The JVM deoptimises a frame by making its callee return to a handler, and keeps the old return
// address in the frame.
static bool undo_deoptimisation(const struct caller_search *search, const struct blob *blob,
				struct frame_state *caller)
{
	struct jvm *jvm = search->jvm;
	uint64_t *pc = &caller->registers.value[REGISTER_PC];
	if (*pc != blob_place(jvm, blob->address, jvm->at.nmethod_deopt) &&
	    *pc != blob_place(jvm, blob->address, jvm->at.nmethod_deopt_mh))
		return true;
	return capture_u64(search->capture,
			   frame_sp(caller) + jvm_u32(jvm, blob->address, nmethod_original_pc),
			   pc) &&
	       *pc > blob->code && *pc <= blob->code_end;
}

// A poll that faults is made to look like a call that returns to the poll itself.
static void step_over_poll(struct jvm *jvm, struct frame_state *caller)
{
	uint8_t code[INSN_LENGTH_MAX];
	size_t len = target_read_some(jvm->target, frame_pc(caller), code, sizeof(code));
	caller->registers.value[REGISTER_PC] += jvm->cpu->poll_length((struct bytes){code, len});
}

static bool accept_compiled(const struct caller_search *search, const struct blob *blob,
			    struct frame_state *caller)
{
	if (blob->kind == BLOB_COMPILED && !undo_deoptimisation(search, blob, caller))
		return false;
	if (!is_safepoint(search->jvm, blob, frame_pc(caller)))
		return follows_call(search->jvm, frame_pc(caller));
	if (strcmp(search->blob->name, "SafepointBlob") == 0)
		step_over_poll(search->jvm, caller);
	return true;
}

static bool replaces_frames(const struct blob *blob)
{
	return text_is_among(blob->name, "DeoptimizationBlob UncommonTrapBlob");
}

// A virtual thread that is resumed gets back only a few frames, and the last returns to this stub.
static bool is_return_barrier(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct routine routine = routine_at(jvm, blob, pc);
	return routine.start == pc &&
	       (strstr(routine.name, "returnBarrier") || strstr(routine.name, "return barrier"));
}

static bool accept_caller(const struct caller_search *search, struct frame_state *caller)
{
	struct jvm *jvm = search->jvm;
	struct blob blob;
	caller->after_call = true;
	if (search->capture->is_made_up)
		return true;
	if (frame_sp(caller) < frame_sp(search->frame))
		return false;
	if (!blob_at(jvm, frame_lookup_pc(caller), &blob))
		return search->blob->kind == BLOB_STUB && !replaces_frames(search->blob) &&
		       !jvm_owns(&jvm->base, frame_pc(caller)) &&
		       follows_call(jvm, frame_pc(caller)) &&
		       target_is_executable(jvm->target, frame_pc(caller));
	if (blob_is_nmethod(&blob))
		return accept_compiled(search, &blob, caller);
	// The interpreted frames that such a blob has pushed are not filled in yet.
	if (replaces_frames(search->blob))
		return false;
	if (is_return_barrier(jvm, &blob, frame_pc(caller))) {
		jvm->step_failure = "the rest of this virtual thread's frames are in the heap, "
				    "where they are not read";
		return false;
	}
	// The interpreter pushes its return addresses, and jumps to the callee.
	const char *name =
		blob.kind == BLOB_INTERPRETER ? routine_at(jvm, &blob, frame_pc(caller)).name : "";
	return frame_pc(caller) == jvm->call_stub_return || strstr(name, "return entry") ||
	       text_starts_with(name, "deoptimization") || follows_call(jvm, frame_pc(caller));
}

static enum step step_by_record(const struct caller_search *search, uint64_t record,
				uint64_t caller_sp, struct frame_state *caller)
{
	uint64_t fp, pc;
	if (!capture_u64(search->capture, record, &fp) ||
	    !capture_u64(search->capture, record + WORD, &pc))
		return STEP_NO_MEMORY;
	caller->registers.valid = 0; // Java code keeps no other register for its caller
	registers_set(&caller->registers, REGISTER_PC,
		      pc & ~search->capture->arch->frames->signature_bits);
	registers_set(&caller->registers, REGISTER_SP, caller_sp);
	registers_set(&caller->registers, REGISTER_FP, fp);
	return accept_caller(search, caller) ? STEP_DONE : STEP_BAD_DATA;
}

static enum step step_by_size(const struct caller_search *search, struct frame_state *caller)
{
	uint64_t end = frame_sp(search->frame) + search->blob->frame_size;
	return search->blob->frame_size < FRAME_RECORD_SIZE
		       ? STEP_BAD_DATA
		       : step_by_record(search, end - FRAME_RECORD_SIZE, end, caller);
}

static enum step step_by_code(const struct caller_search *search, struct frame_state *caller)
{
	if (search->jvm->cpu->find_caller(search, caller))
		return STEP_DONE;
	return registers_have(&search->frame->registers, REGISTER_FP) ? STEP_BAD_DATA
								      : STEP_NO_REGISTER;
}

static bool enters_method(const struct routine *codelet)
{
	return text_starts_with(codelet->name, "method entry point");
}

static bool has_linked_frame(struct jvm *jvm, const struct routine *codelet, uint64_t pc)
{
	struct memo_key key = {pc, 0, 1};
	const union map_value *known = memo_find(&jvm->linked_frames, key);
	bool answer = known ? known->number
			    : jvm->cpu->has_linked_frame(jvm, codelet, enters_method(codelet), pc);
	memo_put(&jvm->linked_frames, key, (union map_value){.number = answer});
	return answer;
}

static uint64_t slot_address(const struct frame_state *frame, int slot)
{
	return frame->registers.value[REGISTER_FP] + (uint64_t)((int64_t)slot * WORD);
}

static bool is_being_built(struct jvm *jvm, const struct routine *codelet,
			   const struct frame_state *frame)
{
	return enters_method(codelet) &&
	       frame_sp(frame) > slot_address(frame, jvm->cpu->interpreter.last);
}

// The tables do not describe an interpreted frame, so its method, the cache of that method's
// constants and its place in the bytecode have to fit together.
static enum step read_interpreted(struct jvm *jvm, struct capture *capture,
				  const struct frame_state *frame,
				  const struct java_method **method, uint64_t *bytecode)
{
	const struct interpreter_frame *slots = &jvm->cpu->interpreter;
	uint64_t address, cache;
	if (frame_sp(frame) > slot_address(frame, slots->last))
		return STEP_BAD_DATA;
	if (!capture_u64(capture, slot_address(frame, slots->method), &address) ||
	    !capture_u64(capture, slot_address(frame, slots->pool_cache), &cache) ||
	    !capture_u64(capture, slot_address(frame, slots->bytecode), bytecode))
		return STEP_NO_MEMORY;
	*method = java_method_at(jvm, address);
	return *method && (*method)->pool_cache == cache &&
			       ((*method)->access & ACCESS_NATIVE ||
				*bytecode - (*method)->code < (*method)->code_size)
		       ? STEP_DONE
		       : STEP_BAD_DATA;
}

static enum step step_interpreter(struct caller_search *search, const struct routine *codelet,
				  struct frame_state *caller)
{
	struct jvm *jvm = search->jvm;
	const struct frame_state *frame = search->frame;
	search->start = codelet->start;
	search->end = codelet->end;
	search->is_given_caller_sp = enters_method(codelet);
	if (!has_linked_frame(jvm, codelet, frame_pc(frame)))
		return step_by_code(search, caller);
	if (!registers_have(&frame->registers, REGISTER_FP))
		return STEP_NO_REGISTER;
	const struct java_method *method;
	uint64_t bytecode, slot = slot_address(frame, jvm->cpu->interpreter.caller_sp);
	enum step step =
		is_being_built(jvm, codelet, frame)
			? STEP_DONE
			: read_interpreted(jvm, search->capture, frame, &method, &bytecode);
	if (step != STEP_DONE)
		return step;
	uint64_t caller_sp = frame->registers.value[jvm->cpu->caller_sp_register];
	if (frame_sp(frame) <= slot && !capture_u64(search->capture, slot, &caller_sp))
		return STEP_NO_MEMORY;
	return step_by_record(search, slot_address(frame, 0), caller_sp, caller);
}

static enum step step_nmethod(struct caller_search *search, struct frame_state *caller)
{
	struct jvm *jvm = search->jvm;
	const struct blob *blob = search->blob;
	uint64_t pc = frame_pc(search->frame);
	bool is_wrapper = blob->kind == BLOB_NATIVE_WRAPPER;
	if (search->frame->after_call && (is_wrapper || is_safepoint(jvm, blob, pc))) {
		enum step step = step_by_size(search, caller);
		if (step != STEP_BAD_DATA || !is_wrapper)
			return step;
	}
	if (is_wrapper)
		return step_by_code(search, caller);
	uint64_t complete = blob_frame_complete(jvm, blob);
	uint64_t stubs = blob->address + jvm_u32(jvm, blob->address, nmethod_stubs);
	uint64_t handlers = MIN(blob->address + jvm_u32(jvm, blob->address, nmethod_exception),
				blob_place(jvm, blob->address, jvm->at.nmethod_deopt));
	search->frame_complete = pc < complete ? complete : 0;
	if (pc < handlers && jvm->cpu->find_caller(search, caller)) {
		// The method calls its own stubs, and is still the one that runs.
		if (pc < stubs || frame_pc(caller) - blob->code >= stubs - blob->code)
			return STEP_DONE;
		struct frame_state outer = *caller;
		search->frame = &outer;
		return step_by_size(search, caller);
	}
	// A loop may have neither a call nor an end.
	return complete && pc >= complete ? step_by_size(search, caller) : STEP_BAD_DATA;
}

static enum step step_stub_code(struct caller_search *search, struct frame_state *caller)
{
	struct jvm *jvm = search->jvm;
	const struct frame_state *frame = search->frame;
	if (frame->after_call && frame_pc(frame) == jvm->call_stub_return)
		return registers_have(&frame->registers, REGISTER_FP)
			       ? step_by_record(search, slot_address(frame, 0),
						slot_address(frame, 0) + FRAME_RECORD_SIZE, caller)
			       : STEP_NO_REGISTER;
	if (frame->after_call && search->blob->frame_size &&
	    is_safepoint(jvm, search->blob, frame_pc(frame)))
		return step_by_size(search, caller);
	if (replaces_frames(search->blob))
		return STEP_BAD_DATA;
	search->is_given_caller_sp = strcasestr(search->blob->name, "adapter");
	enum step step = step_by_code(search, caller);
	// A stub that has called the JVM to find a handler goes there, and never returns.
	return step == STEP_BAD_DATA && frame->after_call ? step_by_size(search, caller) : step;
}

static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	jvm->step_failure = NULL;
	if (!blob_of(jvm, method, &blob))
		return STEP_BAD_DATA;
	if (replaces_frames(&blob))
		jvm->step_failure = "the JVM is replacing a frame that it has deoptimised";
	struct caller_search search = {
		jvm, capture, frame, &blob, blob.code, blob.code_end, .accept = accept_caller};
	if (blob_is_nmethod(&blob))
		return step_nmethod(&search, caller);
	if (capture->is_made_up) // how these return depends on what the stack holds
		return STEP_NO_DATA;
	struct routine routine = routine_at(jvm, &blob, method->address);
	search.throws = strcasestr(routine.name, "exception") || strstr(routine.name, "rethrow");
	return blob.kind == BLOB_INTERPRETER ? step_interpreter(&search, &routine, caller)
					     : step_stub_code(&search, caller);
}

static const char *explain_failure(struct runtime *rt)
{
	return jvm_of(rt)->step_failure;
}

// Compiled code uses the frame pointer for other things, so a guess by it could skip frames.
static enum step step_unknown_code(struct runtime *rt, struct capture *capture,
				   const struct frame_state *frame, struct frame_state *caller)
{
	(void)capture, (void)caller;
	return jvm_owns(rt, frame_lookup_pc(frame)) ? STEP_BAD_DATA : STEP_NO_DATA;
}

static uint32_t line_at(struct jvm *jvm, const struct java_method *method, uint64_t bytecode)
{
	struct memo_key key = {bytecode, (uintptr_t)method->full_name, method->generation};
	const union map_value *known = memo_find(&jvm->lines, key);
	uint64_t line = known ? known->number
			      : java_method_line(jvm, method, (uint32_t)(bytecode - method->code));
	memo_put(&jvm->lines, key, (union map_value){.number = line});
	return (uint32_t)line;
}

static const struct source_frame *expand_frame(struct runtime *rt, const struct method *code,
					       struct capture *capture,
					       const struct frame_state *frame,
					       struct arena *storage)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	if (code->kind != KIND_STUB || !blob_of(jvm, code, &blob) || blob.kind != BLOB_INTERPRETER)
		return NULL;
	struct routine codelet = routine_at(jvm, &blob, code->address);
	const struct java_method *method;
	uint64_t bytecode;
	if (!registers_have(&frame->registers, REGISTER_FP) ||
	    !has_linked_frame(jvm, &codelet, frame_pc(frame)) ||
	    read_interpreted(jvm, capture, frame, &method, &bytecode) != STEP_DONE)
		return NULL;
	// The frame has its place as of the last call. Since then, a register has followed it.
	uint64_t now = frame->registers.value[jvm->cpu->bytecode_register];
	if (codelet.bytecode >= 0 &&
	    registers_have(&frame->registers, jvm->cpu->bytecode_register) &&
	    now - method->code < method->code_size)
		bytecode = now;
	struct source_frame *call = arena_new(storage, struct source_frame);
	*call = (struct source_frame){
		.name = method->full_name,
		.module = method->class->module,
		.line = method->access & ACCESS_NATIVE ? 0 : line_at(jvm, method, bytecode),
		.is_interpreted = true,
	};
	call->file = call->line ? method->class->file.path : NULL;
	return call;
}

// Where a thread leaves Java, it notes its last frame. A pc of zero stands for the return address.
static void read_anchors(struct runtime *rt, struct capture *capture, struct anchors *ret)
{
	struct jvm *jvm = jvm_of(rt);
	uint64_t thread = java_thread_of(jvm, capture), anchor = thread + jvm->at.thread_anchor;
	uint64_t sp = thread ? jvm_u64(jvm, anchor, anchor_sp) : 0;
	ret->words[ANCHOR_EPOCH] = code_epoch(jvm);
	ret->words[ANCHOR_CENSUS] = jvm->census_count;
	if (!sp)
		return;
	ret->words[ANCHOR_SP] = sp;
	ret->words[ANCHOR_FP] = jvm_u64(jvm, anchor, anchor_fp);
	ret->words[ANCHOR_PC] = jvm_u64(jvm, anchor, anchor_pc);
}

static bool may_have_changed(struct runtime *rt, uint64_t pc, const struct method *method,
			     const struct anchors *anchors)
{
	(void)pc;
	return method && method->kind != KIND_STUB &&
	       !nmethod_is_as_old_as(jvm_of(rt), method,
				     (struct code_moment){anchors->words[ANCHOR_EPOCH],
							  anchors->words[ANCHOR_CENSUS]});
}

static void prepare(struct runtime *rt)
{
	code_epoch_prepare(jvm_of(rt));
	jvm_list_threads(rt);
}

static void read_transitions(struct runtime *rt, struct capture *capture,
			     const struct anchors *anchors, struct transitions *out)
{
	uint64_t sp = anchors->words[ANCHOR_SP], pc = anchors->words[ANCHOR_PC];
	if (!sp || (!pc && !capture_u64(capture, sp - WORD, &pc)) || !jvm_owns(rt, pc))
		return;
	struct transition last = {.frame.after_call = true};
	registers_set(&last.frame.registers, REGISTER_SP, sp);
	registers_set(&last.frame.registers, REGISTER_PC, pc);
	if (anchors->words[ANCHOR_FP])
		registers_set(&last.frame.registers, REGISTER_FP, anchors->words[ANCHOR_FP]);
	vec_push(out, last);
}

// The JDK's libraries are in the folder above that of libjvm, as in lib/server/libjvm.so.
static bool owns_module(struct runtime *rt, const struct module *module)
{
	const struct module *own = rt->module;
	size_t folder = (size_t)(module->name - module->path);
	return folder && strncmp(own->path, module->path, folder) == 0 &&
	       strchr(own->path + folder, '/') == own->name - 1;
}

const struct runtime_stack_ops jvm_stack_ops = {
	.step = step,
	.checks_callers = true,
	.step_stub = step_unknown_code,
	.explain_failure = explain_failure,
	.prepare = prepare,
	.may_have_changed = may_have_changed,
	.read_anchors = read_anchors,
	.read_transitions = read_transitions,
	.expand_frame = expand_frame,
	.describe_thread = jvm_describe_thread,
	.owns_module = owns_module,
	.libraries = "@(java|javac|jshell|libjli.so)",
};
