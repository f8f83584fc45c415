// The parts of HotSpot's table for x86-64. Generated code has its JavaThread in r15.
#pragma once

#include "arch/x86/insn.h"
#include "runtime/hotspot/cpu.h"

// frames.c
bool jvm_x86_has_linked_frame(struct jvm *jvm, const struct routine *codelet, bool enters_method,
			      uint64_t pc);
bool jvm_x86_find_caller(const struct caller_search *search, struct frame_state *caller);

// marks.c
unsigned jvm_x86_poll_length(struct bytes code);
unsigned jvm_x86_leftover_after(const struct nmethod *so_far, struct bytes rest);
unsigned jvm_x86_relocated_constant(const struct insn *insn, uint64_t *ret);
bool jvm_x86_trap_request(const struct nmethod *nmethod, size_t call, uint32_t *ret);
const char *jvm_x86_remark(struct jvm *jvm, const struct nmethod *nmethod, size_t index);

// idioms.c
extern const struct runtime_idioms jvm_x86_idioms;
