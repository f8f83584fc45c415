// The records that Mono keeps of a thread's frames on AArch64: LMFs, and the registers of a fault.
#include "runtime/mono/aarch64/cpu.h"
#include "runtime/mono/threads.h"

// A MonoContext has the general registers, the vector registers, and then the pc.
enum { CONTEXT_PC = 8 * A64_GPR_COUNT + VECTOR_REGISTERS_MAX * VECTOR_REGISTER_SIZE };

enum { ANCHOR_FAULT_PC = MONO_ANCHOR_OF_CPU, ANCHOR_FAULT_SP, ANCHOR_FAULT_LINK };

static bool is_last_lmf(struct mono *mono, uint64_t lmf)
{
	uint64_t record[LMF_SIZE / 8];
	return target_read(mono->target, lmf, record, sizeof(record)) &&
	       !record[LMF_PREVIOUS / 8] && !record[LMF_PC / 8] && !record[LMF_SP / 8];
}

// A wrapper's record has the registers of its prologue, of which only those of the frame last.
static bool read_lmf(struct capture *capture, uint64_t lmf, struct registers *registers,
		     uint64_t *previous)
{
	uint64_t record[LMF_SIZE / 8];
	if (!capture_read(capture, lmf, record, sizeof(record)))
		return false;
	*previous = record[LMF_PREVIOUS / 8] & ~(uint64_t)LMF_TAGS;
	if (!(record[LMF_PREVIOUS / 8] & LMF_OF_DEBUGGER_OR_INTERPRETER)) {
		registers_set(registers, REGISTER_PC, record[LMF_PC / 8]);
		registers_set(registers, REGISTER_SP, record[LMF_SP / 8]);
		registers_set(registers, REGISTER_FP, record[LMF_FP / 8]);
	}
	return true;
}

static void read_fault_anchors(struct mono *mono, struct anchors *anchors)
{
	uint64_t *words = anchors->words, state = words[MONO_ANCHOR_STATE];
	words[ANCHOR_FAULT_PC] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + CONTEXT_PC);
	words[ANCHOR_FAULT_SP] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + 8 * A64_SP);
	words[ANCHOR_FAULT_LINK] =
		mono_word(mono, state, mono->at.jit_tls_fault_context + 8 * A64_LR);
}

// Mono's signal handler changes only the pc, to a function of its own. That one then seems to have
// been called from wherever the link register led at the fault (mini/exceptions-arm64.c).
static bool mend_forged_caller(struct mono *mono, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	(void)mono, (void)capture, (void)fault;
	const uint64_t *words = anchors->words;
	if (frame_sp(caller) != words[ANCHOR_FAULT_SP] ||
	    frame_pc(caller) != words[ANCHOR_FAULT_LINK])
		return false;
	registers_set(&caller->registers, REGISTER_LINK, words[ANCHOR_FAULT_LINK]);
	registers_set(&caller->registers, REGISTER_PC, words[ANCHOR_FAULT_PC]);
	caller->after_call = false;
	return true;
}

const struct mono_cpu_frames mono_a64_frames = {
	.is_last_lmf = is_last_lmf,
	.read_lmf = read_lmf,
	.read_fault_anchors = read_fault_anchors,
	.mend_forged_caller = mend_forged_caller,
};
