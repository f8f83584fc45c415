// From the text of one instruction or data directive, in any syntax, to the model.
#pragma once

#include "arch/scanner.h"
#include "arch/x86/print.h"
#include "base/vec.h"

enum x86_statement_kind {
	X86_INSTRUCTION,
	X86_PREFIXES, // alone on their line: they belong to the next instruction
	X86_DATA,
	X86_DIRECTIVE, // for an assembler; it makes no bytes that we can know
};

// Intel's syntax as a JIT prints it.
enum x86_dialect { X86_DIALECT_NONE, X86_DIALECT_RYUJIT, X86_DIALECT_V8, X86_DIALECT_SBCL };

struct x86_statement {
	// Set by the caller.
	enum x86_mode mode;
	enum x86_dialect dialect;
	bool has_hex_targets; // a bare number after a branch is hex, as in a debugger's listing
	unsigned prefixes;    // left by an X86_PREFIXES statement

	enum x86_statement_kind kind;
	// As decoded from its encoding at address 0. A name is in its operand's `text`, and the
	// bytes for it, and for any branch target, are yet to be patched.
	struct x86_insn insn;
	uint64_t target; // if that is a number
	int32_t steps;	 // or a count of instructions from this one, as .NET's JIT writes: -5 instr
	bool waits;	 // an fwait goes before it
	bool recovers_fn; // CCL's (recover-fn-from-rip): the displacement depends on its place
	bool has_hardware_names; // CCL's syntax, but not for Lisp code
	const char *note;	 // a name that the text gives beside a number, or NULL
	const char *doubt;	 // what the dialect leaves open, or NULL
	unsigned item_size;
	VEC(struct x86_operand) items; // of data, each an immediate
};

// Reads up to the end of the statement, where a comment may follow. False leaves the problem in
// the scanner. A statement may be used again and again.
bool x86_parse(struct scanner *s, enum x86_syntax syntax, struct x86_statement *statement);
void x86_statement_deinit(struct x86_statement *statement);
