#include "runtime/mono/threads.h"

#include <signal.h>
#include <sys/ucontext.h>

#include "base/text.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/unwind.h"

enum {
	TLS_WORDS_MAX = 2048, // of static thread-local storage, which ends at the thread pointer
	TLS_KEY_WORDS = 192,  // above it: the C library's record, up to the end of its first keys
	TLS_NEIGHBOURS = 8,
	CHAIN_MAX = 1 << 16,
	CONTEXT_REGISTERS = 17,
	CONTEXT_RSP = 4,
	CONTEXT_RBP = 5,
	CONTEXT_RIP = 16,
	FORGED_CONTEXT = 32,
	FORGED_GAP_MAX = 1024,
	RED_ZONE_GAP_MAX = 128 + 16, // with its alignment
	SIGNAL_FRAME_SEARCH_WORDS = 2048,
	SIGNAL_INFO_AFTER_REGISTERS = 264, // in the kernel's struct rt_sigframe
};

enum anchor {
	ANCHOR_STATE,
	ANCHOR_LMF,
	ANCHOR_LAST_LMF,
	ANCHOR_FAULT_RIP,
	ANCHOR_FAULT_RSP,
	ANCHOR_FAULT_RBP
};

// A MonoJitTlsData's chain ends in a record that is all but empty.
static bool is_thread_state(struct mono *mono, uint64_t state)
{
	uint64_t last = mono_word(mono, state, JIT_TLS_FIRST_LMF), record[3];
	return last && mono_word(mono, state, JIT_TLS_LMF) &&
	       target_read(mono->target, last, record, sizeof(record)) &&
	       !record[LMF_PREVIOUS / 8] && !record[LMF_RSP / 8];
}

// Two of Mono's thread-local variables point to the state and to the head of the chain in it.
// They are keys of pthread in builds without __thread. Returns how far below the thread pointer
// the first is, which is negative for a key, or 0.
static uint64_t find_state_variable(struct mono *mono, uint64_t thread_pointer)
{
	const struct mapping *mapping = target_mapping_at(mono->target, thread_pointer - 1);
	struct mono_words words = {0};
	size_t count = mapping ? MIN((thread_pointer - mapping->start) / 8, TLS_WORDS_MAX) : 0;
	size_t above = mapping ? MIN((mapping->end - thread_pointer) / 8, TLS_KEY_WORDS) : 0;
	mono_read_words(mono, thread_pointer - 8 * count, count + above, &words);
	uint64_t found = 0;
	for (size_t i = words.len; i-- > 0 && !found;) {
		size_t end = MIN(i + TLS_NEIGHBOURS, words.len);
		for (size_t k = i - MIN(i, TLS_NEIGHBOURS); k < end && !found; k++)
			if (words.items[k] == words.items[i] + JIT_TLS_LMF &&
			    is_thread_state(mono, words.items[i]))
				found = 8 * (count - i);
	}
	vec_deinit(&words);
	return found;
}

static void prepare(struct runtime *rt)
{
	mono_warn_of_interpreter(mono_of(rt));
}

static void read_anchors(struct runtime *rt, struct capture *capture, struct anchors *ret)
{
	struct mono *mono = mono_of(rt);
	if (!mono->state_variable && capture->thread_pointer)
		mono->state_variable = find_state_variable(mono, capture->thread_pointer);
	if (!mono->state_variable || !capture->thread_pointer)
		return;
	uint64_t state = target_u64(mono->target, capture->thread_pointer - mono->state_variable);
	*ret = (struct anchors){{
		[ANCHOR_STATE] = state,
		[ANCHOR_LMF] = mono_word(mono, state, JIT_TLS_LMF),
		[ANCHOR_LAST_LMF] = mono_word(mono, state, JIT_TLS_FIRST_LMF),
		[ANCHOR_FAULT_RIP] =
			mono_word(mono, state, JIT_TLS_FAULT_CONTEXT + 8 * CONTEXT_RIP),
		[ANCHOR_FAULT_RSP] =
			mono_word(mono, state, JIT_TLS_FAULT_CONTEXT + 8 * CONTEXT_RSP),
		[ANCHOR_FAULT_RBP] =
			mono_word(mono, state, JIT_TLS_FAULT_CONTEXT + 8 * CONTEXT_RBP),
	}};
}

// A MonoContext has the registers in the order of their encodings.
static bool read_context(struct capture *capture, uint64_t address, struct registers *ret)
{
	static const enum cpu_register order[CONTEXT_REGISTERS] = {
		CPU_RAX, CPU_RCX, CPU_RDX, CPU_RBX, CPU_RSP, CPU_RBP, CPU_RSI, CPU_RDI, CPU_R8,
		CPU_R9,	 CPU_R10, CPU_R11, CPU_R12, CPU_R13, CPU_R14, CPU_R15, CPU_RIP};
	uint64_t values[CONTEXT_REGISTERS];
	if (!capture_read(capture, address, values, sizeof(values)))
		return false;
	for (unsigned i = 0; i < CONTEXT_REGISTERS; i++)
		registers_set(ret, order[i], values[i]);
	return true;
}

// Without valid registers if the record does not lead to managed code.
static struct frame_state frame_of_lmf(struct runtime *rt, struct capture *capture, uint64_t lmf,
				       const uint64_t *record)
{
	struct frame_state frame = {.after_call = true};
	uint64_t tags = record[LMF_PREVIOUS / 8] & LMF_TAGS, word;
	if (tags & LMF_OF_TRAMPOLINE) {
		if (capture_u64(capture, lmf + LMF_CONTEXT, &word))
			read_context(capture, word, &frame.registers);
	} else if (!(tags & LMF_OF_DEBUGGER_OR_INTERPRETER) &&
		   capture_u64(capture, record[LMF_RSP / 8] - 8, &word)) {
		registers_set(&frame.registers, CPU_RIP, word);
		registers_set(&frame.registers, CPU_RSP, record[LMF_RSP / 8]);
		registers_set(&frame.registers, CPU_RBP, record[LMF_RBP / 8]);
	}
	struct method method;
	if (!frame.registers.valid || !mono_method_at(rt, frame_lookup_pc(&frame), &method))
		frame.registers.valid = 0;
	return frame;
}

static void read_transitions(struct runtime *rt, struct capture *capture,
			     const struct anchors *anchors, struct transitions *out)
{
	uint64_t lmf = anchors->words[ANCHOR_LMF], record[3];
	for (unsigned i = 0; i < CHAIN_MAX && lmf && lmf != anchors->words[ANCHOR_LAST_LMF] &&
			     capture_read(capture, lmf, record, sizeof(record));
	     i++) {
		struct transition transition = {lmf, frame_of_lmf(rt, capture, lmf, record), 0};
		vec_push(out, transition);
		lmf = record[LMF_PREVIOUS / 8] & ~(uint64_t)LMF_TAGS;
	}
}

static enum frame_via via(struct runtime *rt, const struct call_out *call)
{
	struct mono_code code;
	enum mono_call_kind kind;
	if (!mono_code_of(mono_of(rt), call->method, &code) ||
	    !mono_call_kind_of(mono_of(rt), code.method, &kind))
		return VIA_NONE;
	return kind == MONO_CALL_HELPER || kind == MONO_CALL_INTERNAL ? VIA_ICALL : VIA_PINVOKE;
}

// The kernel's frame for the signal is still on the thread's signal stack. Mono's handler has put
// the address of its copy of the registers into that frame's rdi.
static void find_fault(struct mono *mono, uint64_t state, uint64_t context, struct fault *ret)
{
	uint64_t end = mono_word(mono, state, JIT_TLS_SIGNAL_STACK) +
		       mono_u32(mono, state, JIT_TLS_SIGNAL_STACK_SIZE);
	for (uint64_t i = 1; state && i <= SIGNAL_FRAME_SEARCH_WORDS; i++) {
		uint64_t registers = end - 8 * i;
		siginfo_t info;
		if (mono_word(mono, registers, 8 * REG_RDI) == context &&
		    target_read(mono->target, registers + SIGNAL_INFO_AFTER_REGISTERS, &info,
				sizeof(info)) &&
		    (info.si_signo == SIGSEGV || info.si_signo == SIGBUS)) {
			*ret = (struct fault){info.si_signo,
					      info.si_code > 0 && info.si_code != SI_KERNEL,
					      (uintptr_t)info.si_addr};
			return;
		}
	}
}

// Whether the registers are those of a fault from which `forged` was made.
static bool is_forged_from(const struct frame_state *forged, const struct registers *real,
			   uint64_t gap_max)
{
	return real->value[CPU_RIP] == frame_pc(forged) &&
	       real->value[CPU_RSP] - frame_sp(forged) <= gap_max;
}

// For a bad access, 6.8 copies the registers into the gap, and later ones into the thread's state.
// Returns where they are, or 0.
static uint64_t find_access_context(struct mono *mono, struct capture *capture, uint64_t state,
				    const struct frame_state *forged, struct registers *ret)
{
	struct capture probe = *capture; // a miss is no reason to copy more of the stack
	uint64_t context = frame_sp(forged) + FORGED_CONTEXT;
	if (mono->layout.access_context) {
		probe = (struct capture){.still = mono->target};
		context = state + mono->layout.access_context;
	}
	return read_context(&probe, context, ret) && is_forged_from(forged, ret, FORGED_GAP_MAX)
		       ? context
		       : 0;
}

// Mono's signal handlers return into a function of its own, as if the faulting instruction had
// called it, but from lower down on the stack (mini/exceptions-amd64.c).
static bool mend_forged_caller(struct runtime *rt, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	const uint64_t *words = anchors->words;
	struct registers real = caller->registers;
	registers_set(&real, CPU_RIP, words[ANCHOR_FAULT_RIP]);
	registers_set(&real, CPU_RSP, words[ANCHOR_FAULT_RSP]);
	registers_set(&real, CPU_RBP, words[ANCHOR_FAULT_RBP]);
	// This record goes first: the other one keeps any earlier exception, which the same
	// instruction may have raised at another depth.
	if (!is_forged_from(caller, &real, RED_ZONE_GAP_MAX)) {
		uint64_t context = find_access_context(mono_of(rt), capture, words[ANCHOR_STATE],
						       caller, &real);
		if (!context)
			return false;
		find_fault(mono_of(rt), words[ANCHOR_STATE], context, fault);
	}
	*caller = (struct frame_state){real, false};
	return true;
}

static bool owns_module(struct runtime *rt, const struct module *module)
{
	(void)rt;
	return module_is_library(module, "libmono-native");
}

const struct runtime_stack_ops mono_stack_ops = {
	.step = mono_step,
	.step_stub = mono_step_stub,
	.prepare = prepare,
	.read_anchors = read_anchors,
	.read_transitions = read_transitions,
	.mend_forged_caller = mend_forged_caller,
	.via = via,
	.owns_module = owns_module,
};
