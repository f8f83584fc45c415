// This table is a CPU's instruction set: how its bytes become a `struct insn`, and how that is
// printed. Listings, diffs and explanations use only this table, which they reach as `arch->isa`:
//
//	struct insn insn;
//	arch->isa->decode(NULL, code, len, address, &insn);
//	arch->isa->syntaxes[0]->print(&text, &insn);
//
// The tables are constants.
#pragma once

#include "arch/arch.h"
#include "arch/insn.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/strbuf.h"

struct idiom_site; // arch/idioms.h

// How the bytes of a constant divide into numbers.
struct lanes {
	unsigned size; // of each; 0 if the instruction does not tell
	bool are_floats;
	bool may_be_integers; // compilers use that instruction for floats on integers too
};

// One way to write a CPU's instructions.
struct syntax {
	const char *name;	  // in --syntax
	const char *comment_sign; // with the space after it
	const char *label_end;	  // after a label's name, where it is defined
	bool has_decimal_offsets; // and labels that are named after their offsets
	// Appends an instruction, or a data directive for what did not decode, without a newline.
	void (*print)(struct strbuf *out, const struct insn *insn);
	// Appends the name of a whole general register, for explanations.
	void (*print_gpr)(struct strbuf *out, int gpr);
};

struct isa {
	// Decodes the instruction at the start of `code`; `len` is at least 1. If there is none,
	// the result is false and *ret is data, as long as an unknown instruction would be, so that
	// a listing can print it and go on.
	//
	// `cache` may be NULL. A caller that decodes much keeps a pointer there, which starts as
	// NULL, and in the end passes it to free_cache() if it is no longer NULL.
	bool (*decode)(void **cache, const uint8_t *code, size_t len, uint64_t address,
		       struct insn *ret);
	void (*free_cache)(void *cache);
	// The library that decode() needs, if that cannot be loaded; otherwise NULL. May be NULL.
	const char *(*missing_library)(void);
	// Why decode() gave data, in words.
	const char *(*undecoded_note)(const struct insn *insn);
	// Set if it takes several instructions to make an address or a wide number. Given the
	// instructions of a function, `stride` bytes apart, it has each that completes one act as
	// if it held the whole: as a move of that number, or with relative memory. They print as
	// before.
	void (*fuse)(struct insn *first, size_t count, size_t stride);
	// Set if immediates are not whole bytes. Makes that of the instruction at `code` `filler`.
	bool (*overwrite_immediate)(uint8_t *code, uint8_t filler);
	const struct syntax *const *syntaxes; // NULL-ended; the first is the default

	int gpr_count;
	int stack_pointer, frame_pointer;
	// The general register of which an operand's register is all or part, or NO_GPR.
	int (*gpr_of)(unsigned reg);
	// The same, but NO_GPR for a part.
	int (*whole_gpr_of)(unsigned reg);
	// The one that native code and the runtimes follow on Linux (arch/convention.h).
	const struct calling_convention *convention;

	// Whether it works on floats or vectors. If so, *ret is how it takes `size` bytes of
	// memory.
	bool (*lanes_of)(const struct insn *insn, size_t size, struct lanes *ret);
	// Appends what the step does, such as "eax = edi + 1"; nothing if there is no phrase for
	// it.
	void (*add_phrase)(struct strbuf *out, struct idiom_site site);
	// The registers whose values matter to it: `reads`, but none if it only clears one.
	gpr_set (*registers_needed)(const struct insn *insn);
};

// Decodes and fuses code up to and including the first instruction that does not just go on to the
// next, but at most `max`. The result is their number.
size_t isa_decode_run(const struct isa *isa, struct bytes code, uint64_t address, struct insn *out,
		      size_t max);
// Whether these two push the frame pointer, and then set it from the stack pointer.
bool isa_sets_up_frame(const struct isa *isa, const struct insn *first, const struct insn *second);
// An error that names the library, if the CPU's code cannot be decoded for lack of one.
struct error *arch_require_decoder(const struct arch *arch);
// The default for a NULL name. NULL if the CPU has no such syntax.
const struct syntax *isa_syntax(const struct isa *isa, const char *name);
