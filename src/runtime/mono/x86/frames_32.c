// The records that Mono keeps of a thread's frames on 32-bit x86: LMFs, and the registers of a
// fault (mini/exceptions-x86.c).
#include <signal.h>

#include "arch/stack_effect.h"
#include "arch/x86/frames.h"
#include "runtime/mono/aot/image.h"
#include "runtime/mono/stubs.h"
#include "runtime/mono/threads.h"
#include "runtime/mono/x86/cpu.h"
#include "target/signal_frame.h"

enum {
	WORD = 4,
	ALIGNMENT = 16,
	// MonoContext
	CONTEXT_EBP = 16,
	CONTEXT_ESP = 20,
	CONTEXT_EIP = 32,
	// What is forged for a bad access: a function's arguments, and then a MonoContext.
	FORGED_CONTEXT = 16,
	FORGED_SIZE = 64,
	// The frame of the trampoline that any other signal leads to, with the pc of the fault on
	// top.
	TRAMPOLINE_FRAME_SIZE = 16,
	SIGNAL_FRAME_SEARCH_WORDS = 4096,
	SIGNAL_ESP = 188, // as the offsets of a struct signal_context count
	OPCODE_LEAVE = 0xc9,
	PUSH_LENGTH = 5,
};

enum { ANCHOR_FAULT_EIP = MONO_ANCHOR_OF_CPU, ANCHOR_FAULT_ESP, ANCHOR_FAULT_EBP };

static bool is_last_lmf(struct mono *mono, uint64_t lmf)
{
	return !mono_word(mono, lmf, LMF_PREVIOUS) &&
	       mono_word(mono, lmf, LMF_32_EBP) == UINT32_MAX;
}

// A wrapper's record has a pc in its prologue, and no sp. Its own address stands for that, since it
// lies in the frame. A trampoline's record has all of its caller's registers.
static bool read_lmf(struct capture *capture, uint64_t lmf, struct registers *registers,
		     uint64_t *previous)
{
	uint32_t record[LMF_32_SIZE / WORD];
	if (!capture_read(capture, lmf, record, sizeof(record)))
		return false;
	uint32_t tags = record[LMF_PREVIOUS / WORD] & LMF_32_TAGS;
	*previous = record[LMF_PREVIOUS / WORD] - tags;
	if (tags & LMF_OF_DEBUGGER_OR_INTERPRETER)
		return true;
	registers_set(registers, REGISTER_PC, record[LMF_32_EIP / WORD]);
	registers_set(registers, REGISTER_FP, record[LMF_32_EBP / WORD]);
	registers_set(registers, REGISTER_SP, tags ? record[LMF_32_ESP / WORD] : lmf);
	if (tags & LMF_32_OF_TRAMPOLINE) {
		registers_set(registers, X86_FRAME_RBX, record[LMF_32_EBX / WORD]);
		registers_set(registers, X86_FRAME_RDI, record[LMF_32_EDI / WORD]);
		registers_set(registers, X86_FRAME_RSI, record[LMF_32_ESI / WORD]);
	}
	return true;
}

static void read_fault_anchors(struct mono *mono, struct anchors *anchors)
{
	uint64_t *words = anchors->words, state = words[MONO_ANCHOR_STATE];
	uint64_t context = mono->at.jit_tls_fault_context;
	words[ANCHOR_FAULT_EIP] = mono_word(mono, state, context + CONTEXT_EIP);
	words[ANCHOR_FAULT_ESP] = mono_word(mono, state, context + CONTEXT_ESP);
	words[ANCHOR_FAULT_EBP] = mono_word(mono, state, context + CONTEXT_EBP);
}

// The kernel's frame for the signal is still on the thread's signal stack. Mono's handler has set
// that frame's esp to the return address that it forged.
static void find_fault(struct mono *mono, uint64_t state, uint64_t forged_sp, struct fault *ret)
{
	uint64_t end = mono_word(mono, state, mono->at.jit_tls_signal_stack) +
		       mono_u32(mono, state, mono->at.jit_tls_signal_stack_size);
	struct capture stack = {.arch = mono->cpu->arch, .still = mono->target};
	for (uint64_t i = 1; state && i <= SIGNAL_FRAME_SEARCH_WORDS; i++) {
		uint64_t context = end - WORD * i;
		if (mono_word(mono, context, SIGNAL_ESP) == forged_sp - WORD &&
		    mono_word(mono, context, WORD) ==
			    context + (uint64_t)x86_32_kernel.signal_context.siginfo &&
		    signal_context_fault(&stack, context, ret))
			return;
	}
}

// For a bad access, the signal handler returns into a function of Mono's, as if the faulting
// instruction had called that from lower down on the stack.
static bool read_forged_context(struct capture *capture, const struct frame_state *forged,
				struct registers *ret)
{
	static const uint8_t order[] = {X86_FRAME_RAX, X86_FRAME_RBX, X86_FRAME_RCX,
					X86_FRAME_RDX, REGISTER_FP,   REGISTER_SP,
					X86_FRAME_RSI, X86_FRAME_RDI, REGISTER_PC};
	struct capture probe = *capture; // a miss is no reason to copy more of the stack
	uint32_t values[ARRAY_LEN(order)];
	if (!capture_read(&probe, frame_sp(forged) + FORGED_CONTEXT, values, sizeof(values)) ||
	    values[CONTEXT_EIP / WORD] != frame_pc(forged) ||
	    values[CONTEXT_ESP / WORD] / ALIGNMENT * ALIGNMENT != frame_sp(forged) + FORGED_SIZE)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		registers_set(ret, order[i], values[i]);
	return true;
}

// For other signals it returns into a trampoline, which pushes the pc of the fault and then calls.
static bool is_in_signal_trampoline(struct capture *capture, const struct anchors *anchors,
				    const struct frame_state *frame)
{
	uint64_t top = frame_sp(frame) + TRAMPOLINE_FRAME_SIZE, pc;
	return anchors->words[ANCHOR_FAULT_ESP] / ALIGNMENT * ALIGNMENT == top + ALIGNMENT &&
	       capture_word(capture, top - WORD, &pc) && pc == anchors->words[ANCHOR_FAULT_EIP];
}

static bool mend_forged_caller(struct mono *mono, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	struct registers real = caller->registers;
	if (is_in_signal_trampoline(capture, anchors, caller)) {
		registers_set(&real, REGISTER_PC, anchors->words[ANCHOR_FAULT_EIP]);
		registers_set(&real, REGISTER_SP, anchors->words[ANCHOR_FAULT_ESP]);
		registers_set(&real, REGISTER_FP, anchors->words[ANCHOR_FAULT_EBP]);
	} else if (read_forged_context(capture, caller, &real)) {
		find_fault(mono, anchors->words[MONO_ANCHOR_STATE], frame_sp(caller), fault);
	} else {
		return false;
	}
	*caller = (struct frame_state){real, false};
	return true;
}

// Mono has swapped the numbers of esp and ebp, as macOS has (mini/unwind.c).
static void renumber(struct cfi_row *row)
{
	struct cfi_rule of_ebp = row->rules[X86_RSP];
	row->rules[X86_RSP] = row->rules[X86_RBP];
	row->rules[X86_RBP] = of_ebp;
	if (row->cfa.number == X86_RSP || row->cfa.number == X86_RBP)
		row->cfa.number = X86_RSP + X86_RBP - row->cfa.number;
}

// A displacement may end in the opcode of `leave`, so the code is decoded from its start.
static bool follows_leave(struct mono *mono, uint64_t pc, struct mono_entry *entry)
{
	if (target_u8(mono->target, pc - 1) != OPCODE_LEAVE || !mono_entry_at(mono, pc, entry))
		return false;
	struct stack_effect effect;
	uint64_t at = entry->start;
	while (at < pc - 1 && target_stack_effect(mono->target, at, &effect))
		at += effect.length;
	return at == pc - 1;
}

static uint64_t find_return_slot(struct mono *mono, const struct frame_state *frame)
{
	uint64_t pc = frame_pc(frame), sp = frame_sp(frame);
	struct stack_effect effect;
	struct mono_entry entry;
	if (!target_stack_effect(mono->target, pc, &effect) ||
	    (effect.flow != FLOW_JUMP && effect.flow != FLOW_RETURN))
		return 0;
	// A specific trampoline has pushed its argument.
	if (effect.has_target && !mono_aot_at(mono, pc) &&
	    mono_is_bare_stub(mono, pc - PUSH_LENGTH))
		return sp + WORD;
	if (!follows_leave(mono, pc, &entry))
		return 0;
	// A generic one puts its result in the place of that, and returns to it.
	bool returns_to_result =
		entry.flags & JIT_IS_TRAMPOLINE && mono_is_generic_trampoline(mono, &entry);
	return returns_to_result ? sp + WORD : sp;
}

const struct mono_cpu_frames mono_x86_32_frames = {
	.is_last_lmf = is_last_lmf,
	.read_lmf = read_lmf,
	.read_fault_anchors = read_fault_anchors,
	.renumber = renumber,
	.find_return_slot = find_return_slot,
	.mend_forged_caller = mend_forged_caller,
};
