// Marks are what a listing points out in Mono's code: handlers, constants, and in a wrapper the
// steps of leaving managed code. Handlers are in Mono's records. The rest shows only in the
// instructions, which the CPU's own folder reads with the helpers here.
#pragma once

#include "arch/isa.h"
#include "runtime/mono/methods.h"

// The LMF is Mono's record of a thread's last managed frame.
#define MONO_FILLS_LMF "fills the MonoLMF: "
#define MONO_LINKS_LMF "links the MonoLMF: this is now the thread's last managed frame"
#define MONO_UNLINKS_LMF "unlinks the MonoLMF"

// The work on one method. It borrows all that it points to.
struct mono_marking {
	struct mono *mono;
	const struct method *method;
	struct mono_code code;
	struct bytes bytes; // only the instructions, once the constants are known
	struct code_marks *out;
};

void mono_read_marks(struct runtime *rt, const struct method *method, struct bytes code,
		     struct code_marks *out);

// False past the end of m->bytes.
bool mono_marking_decode(const struct mono_marking *m, size_t offset, struct insn *ret);
// These copy the text, and ignore what is outside the method.
void mono_mark(struct mono_marking *m, uint64_t offset, enum code_mark_kind kind, const char *text);
void mono_mark_data(struct mono_marking *m, size_t offset, size_t end, const char *text);
// Notes that the code loads a float from there, which is a constant unless it is a static field.
void mono_note_float(struct mono_marking *m, uint64_t address, unsigned size);
// If a switch's table is at that address, outside the method, marks where its entries lead.
void mono_mark_cases(struct mono_marking *m, uint64_t table);
