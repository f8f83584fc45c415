// The records that Mono keeps of a thread's frames on x86-64: LMFs, and the registers of a fault.
#include "arch/x86/frames.h"

#include <signal.h>

#include "runtime/mono/threads.h"
#include "runtime/mono/x86/cpu.h"

enum {
	// A MonoContext has the registers in the order of their encodings, and then rip.
	CONTEXT_RIP = X86_GPR_COUNT,
	FORGED_CONTEXT = 32,
	FORGED_GAP_MAX = 1024,
	RED_ZONE_GAP_MAX = 128 + 16, // with its alignment
	SIGNAL_FRAME_SEARCH_WORDS = 2048,
	// From the saved registers in the kernel's struct rt_sigframe.
	SIGNAL_RDI = 64,
	SIGNAL_INFO_AFTER_REGISTERS = 264,
};

enum { ANCHOR_FAULT_RIP = MONO_ANCHOR_OF_CPU, ANCHOR_FAULT_RSP, ANCHOR_FAULT_RBP };

static bool read_context(struct capture *capture, uint64_t address, struct registers *ret)
{
	uint64_t values[ARRAY_LEN(x86_frame_registers)];
	if (!capture_read(capture, address, values, sizeof(values)))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		registers_set(ret, x86_frame_registers[i], values[i]);
	return true;
}

static bool is_last_lmf(struct mono *mono, uint64_t lmf)
{
	uint64_t record[3];
	return target_read(mono->target, lmf, record, sizeof(record)) &&
	       !record[LMF_PREVIOUS / 8] && !record[LMF_RSP / 8];
}

static bool read_lmf(struct capture *capture, uint64_t lmf, struct registers *registers,
		     uint64_t *previous)
{
	uint64_t record[3], word;
	if (!capture_read(capture, lmf, record, sizeof(record)))
		return false;
	uint64_t tags = record[LMF_PREVIOUS / 8] & LMF_TAGS;
	if (tags & LMF_OF_TRAMPOLINE) {
		if (capture_u64(capture, lmf + LMF_CONTEXT, &word))
			read_context(capture, word, registers);
	} else if (!(tags & LMF_OF_DEBUGGER_OR_INTERPRETER) &&
		   capture_u64(capture, record[LMF_RSP / 8] - 8, &word)) {
		registers_set(registers, REGISTER_PC, word);
		registers_set(registers, REGISTER_SP, record[LMF_RSP / 8]);
		registers_set(registers, REGISTER_FP, record[LMF_RBP / 8]);
	}
	*previous = record[LMF_PREVIOUS / 8] - tags;
	return true;
}

static void read_fault_anchors(struct mono *mono, struct anchors *anchors)
{
	uint64_t *words = anchors->words, state = words[MONO_ANCHOR_STATE];
	words[ANCHOR_FAULT_RIP] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + 8 * CONTEXT_RIP);
	words[ANCHOR_FAULT_RSP] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + 8 * X86_RSP);
	words[ANCHOR_FAULT_RBP] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + 8 * X86_RBP);
}

// The kernel's frame for the signal is still on the thread's signal stack. Mono's handler has put
// the address of its copy of the registers into that frame's rdi.
static void find_fault(struct mono *mono, uint64_t state, uint64_t context, struct fault *ret)
{
	uint64_t end = mono_word(mono, state, mono->at.jit_tls_signal_stack) +
		       mono_u32(mono, state, mono->at.jit_tls_signal_stack_size);
	for (uint64_t i = 1; state && i <= SIGNAL_FRAME_SEARCH_WORDS; i++) {
		uint64_t registers = end - 8 * i;
		siginfo_t info;
		if (mono_word(mono, registers, SIGNAL_RDI) == context &&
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
	return real->value[REGISTER_PC] == frame_pc(forged) &&
	       real->value[REGISTER_SP] - frame_sp(forged) <= gap_max;
}

// For a bad access, 6.8 copies the registers into the gap, and later ones into the thread's state.
// Returns where they are, or 0.
static uint64_t find_access_context(struct mono *mono, struct capture *capture, uint64_t state,
				    const struct frame_state *forged, struct registers *ret)
{
	struct capture probe = *capture; // a miss is no reason to copy more of the stack
	uint64_t context = frame_sp(forged) + FORGED_CONTEXT;
	if (mono->layout.access_context) {
		probe = (struct capture){.arch = capture->arch, .still = mono->target};
		context = state + mono->layout.access_context;
	}
	return read_context(&probe, context, ret) && is_forged_from(forged, ret, FORGED_GAP_MAX)
		       ? context
		       : 0;
}

// Mono's signal handlers return into a function of its own, as if the faulting instruction had
// called it, but from lower down on the stack (mini/exceptions-amd64.c).
static bool mend_forged_caller(struct mono *mono, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	const uint64_t *words = anchors->words;
	struct registers real = caller->registers;
	registers_set(&real, REGISTER_PC, words[ANCHOR_FAULT_RIP]);
	registers_set(&real, REGISTER_SP, words[ANCHOR_FAULT_RSP]);
	registers_set(&real, REGISTER_FP, words[ANCHOR_FAULT_RBP]);
	// This record goes first: the other one keeps any earlier exception, which the same
	// instruction may have raised at another depth.
	if (!is_forged_from(caller, &real, RED_ZONE_GAP_MAX)) {
		uint64_t context =
			find_access_context(mono, capture, words[MONO_ANCHOR_STATE], caller, &real);
		if (!context)
			return false;
		find_fault(mono, words[MONO_ANCHOR_STATE], context, fault);
	}
	*caller = (struct frame_state){real, false};
	return true;
}

const struct mono_cpu_frames mono_x86_frames = {
	.is_last_lmf = is_last_lmf,
	.read_lmf = read_lmf,
	.read_fault_anchors = read_fault_anchors,
	.mend_forged_caller = mend_forged_caller,
};
