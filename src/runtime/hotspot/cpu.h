// This is what the HotSpot back end knows of one CPU: the frames of the interpreter, how generated
// code leaves its frame, and the instructions that the compilers use for the JVM's own work. Each
// CPU has a folder here that fills in this table, which is a constant.
#pragma once

#include "arch/idioms.h"
#include "runtime/hotspot/nmethod.h"
#include "runtime/stack.h"

// In words from the frame pointer, which points at a frame record.
struct interpreter_frame {
	int caller_sp, method, pool_cache, bytecode;
	int last; // of the part that every frame has
};

// A search for the caller of a frame whose code may be at any instruction.
struct caller_search {
	struct jvm *jvm;
	struct capture *capture;
	const struct frame_state *frame;
	const struct blob *blob;
	uint64_t start, end;	 // a jump out of these hands the frame's caller on to other code
	uint64_t frame_complete; // where the frame is known to have the blob's size, or 0
	bool throws;		 // the code ends by going to the caller's exception handler
	// The code has the interpreter's convention, in which a register has the caller's sp.
	bool is_given_caller_sp;
	// Whether a frame can be the caller. It may mend it.
	bool (*accept)(const struct caller_search *search, struct frame_state *caller);
};

struct jvm_cpu {
	const struct arch *arch;

	struct interpreter_frame interpreter;
	unsigned bytecode_register, caller_sp_register; // as in struct registers
	// Whether the frame pointer is that of the interpreted method, where a codelet is at `pc`.
	bool (*has_linked_frame)(struct jvm *jvm, const struct routine *codelet, bool enters_method,
				 uint64_t pc);
	// Works out how the code will leave its frame.
	bool (*find_caller)(const struct caller_search *search, struct frame_state *caller);
	// The length of the safepoint poll at the start of `code`, or 0 if there is none.
	unsigned (*poll_length)(struct bytes code);

	const struct runtime_idioms *idioms;
	// How many of a relocation's bits tell the form of its operand.
	unsigned (*relocation_format_bits)(unsigned major);
	// If not 0, some builds count the distances between relocations in units of this size.
	unsigned relocation_unit;
	// How many bytes of `rest` are no instruction, given the instructions before it.
	unsigned (*leftover_after)(const struct nmethod *so_far, struct bytes rest);
	const char *leftover_title; // what such bytes are
	// The constant that a relocated instruction holds, and its size in bytes; or 0 bytes. It is
	// given the instruction that completes the constant.
	unsigned (*relocated_constant)(const struct insn *insn, uint64_t *ret);
	// The number that is passed to the call of an uncommon trap, at this index.
	bool (*trap_request)(const struct nmethod *nmethod, size_t call, uint32_t *ret);
	// What the instruction at this index does for the JVM, as far as its form tells, or NULL.
	const char *(*remark)(struct jvm *jvm, const struct nmethod *nmethod, size_t index);

	// The address in a reference of the generational ZGC, and which of its four colours it has.
	uint64_t (*uncolour)(uint64_t reference, unsigned *colour);
};

// As `explain` in struct runtime_idioms.
void jvm_explain_helper(struct idiom_site site, struct strbuf *out);
// What an operand is that counts from the JavaThread, if the JVM's tables tell; or NULL.
const char *jvm_name_thread_field(struct jvm *jvm, const struct insn_operand *field);

// NULL if the back end does not support that CPU.
const struct jvm_cpu *jvm_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *jvm_idioms_for(const struct arch *arch);
