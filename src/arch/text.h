// This table reads a CPU's code back from a listing that somebody pasted. `translate` finds the
// columns, labels and addresses of any tool's layout by itself, and comes to this table, as
// `arch->text`, for the instruction on each line:
//
//	struct scanner s = {.at = "lea eax, [rdi+rsi]", .arena = arena};
//	struct statement statement = {.mode = &text->modes[0]};
//	if (text->parse(&s, text->notations[0].syntax, &statement))
//		text->notations[1].syntax->print(&out, &statement.insn);
//
// The tables are constants. A statement's texts are constants too, or in the scanner's arena.
#pragma once

#include "arch/convention.h"
#include "arch/isa.h"
#include "arch/scanner.h"
#include "base/reader.h"
#include "base/vec.h"

// Whose calling convention code follows: a system's, or that of a compiler which has its own.
enum abi { ABI_UNKNOWN, ABI_UNIX, ABI_WINDOWS, ABI_CCL, ABI_SBCL, ABI_V8, ABI_HOTSPOT, ABI_COUNT };

// A JIT that prints instructions in ways that no assembler would take.
enum dialect { DIALECT_NONE, DIALECT_RYUJIT, DIALECT_V8, DIALECT_SBCL };

// One way in which a CPU reads code. The same bytes may mean something else in another mode.
struct cpu_mode {
	const char *name; // in --arch and JSON
	unsigned word_size;
	const char *const *words; // that name it in a listing's heading; NULL-ended
	// As in struct isa.
	bool (*decode)(const uint8_t *code, size_t len, uint64_t address, struct insn *ret);
	// That for ABI_UNKNOWN holds where no other is set. If it is not set, all the others are.
	const struct calling_convention *conventions[ABI_COUNT];
};

// A syntax that can be read as well as written.
struct notation {
	const char *name; // in --from and --to
	const struct syntax *syntax;
	const char *comment_mark;
	bool is_lisp;		// instructions are Clozure CL's forms, for the first mode only
	bool may_have_bare_hex; // some tool writes numbers in hex with no mark
	char telling_sign;	// a line that holds it is likely in this notation; or 0
	// A branch's or an address's name that holds one of these needs no quotes; or NULL.
	const char *bare_name_signs;
};

enum statement_kind {
	STATEMENT_INSTRUCTION,
	STATEMENT_PREFIXES, // alone on their line: they belong to the next instruction
	STATEMENT_DATA,
	STATEMENT_DIRECTIVE, // for an assembler; it makes no bytes that we can know
};

// What one line says. It may be used again and again; in the end, deinit `items`.
struct statement {
	// Set by the caller.
	const struct cpu_mode *mode;
	enum dialect dialect;
	bool has_hex_targets; // a bare number after a branch is hex, as in a debugger's listing
	unsigned prefixes;    // left by STATEMENT_PREFIXES

	enum statement_kind kind;
	// As decoded from its encoding at address 0. A name is in its operand's `text`, and the
	// bytes for it, and for any branch target, are yet to be patched.
	struct insn insn;
	const char *source;  // for reread(), if the instruction has no bytes
	struct bytes before; // an instruction that the text implies before that one
	uint64_t target;     // if that is a number
	int32_t steps; // or a count of instructions from this one, as .NET's JIT writes: -5 instr
	bool refers_to_entry;	 // its memory operand is the function's entry, at address 0
	bool has_short_address;	 // through a register that is narrower than the mode's words
	bool has_hardware_names; // Lisp's forms, but not for Lisp code; stays set
	const char *note;	 // a name that the text gives beside a number, or NULL
	const char *doubt;	 // what the dialect leaves open, or NULL
	const char *warning;	 // how the tool may have misprinted it, or NULL
	unsigned item_size;
	VEC(struct insn_operand) items; // of data, each an immediate
};

// Clozure CL's code, whose traps take operands, and whose runtime has no back end.
struct lisp_text {
	const struct runtime_idioms *idioms;
	// As the first mode's decode(), but a trap keeps its operands.
	void (*decode)(const uint8_t *code, size_t len, uint64_t address, struct insn *ret);
	bool (*is_trap)(const uint8_t *code, size_t len);
	// Whether it is how a function at address 0 starts.
	bool (*starts_function)(const struct insn *insn);
	// Appends Lisp's name for the instruction, if that says more than other notations can.
	void (*add_name)(struct strbuf *out, const struct insn *insn, bool is_explained);
};

struct arch_text {
	// The first of each is the default. A second mode has narrower words.
	const struct cpu_mode *modes;
	const struct notation *notations;
	size_t mode_count, notation_count;
	const struct lisp_text *lisp; // NULL if no notation is Lisp's
	// Tools print code in units of this many bytes, each as one little-endian number.
	unsigned unit_size;
	const char *const *branch_words; // how the mnemonics of branches start; NULL-ended
	const char *lone_prefixes;	 // bytes that some tools give a line of their own; or NULL

	// `word` is in lower case, and may be of any notation.
	bool (*is_mnemonic)(const char *word);
	// Reads up to the end of the statement, where a comment may follow, and encodes it. False
	// leaves the problem in the scanner.
	bool (*parse)(struct scanner *s, const struct syntax *syntax, struct statement *statement);
	// Set in place of patch(), if parse() does not encode. Gives the instruction once more.
	void (*reread)(const char *source, uint64_t address, struct insn *ret);
	// Stores the value of the operand of that kind in insn->bytes, which keep their length. For
	// a target or relative memory it is an address. False if it does not fit.
	bool (*patch)(struct insn *insn, enum insn_operand_kind kind, uint64_t value);
	// Appends a directive for the bytes, or for the one item that `name` stands for.
	void (*print_data)(struct strbuf *out, const struct syntax *syntax, struct bytes data,
			   unsigned item_size, const char *name);
	// Whether a line's bytes are another instruction than its text, and not just an alias.
	bool (*contradicts)(const struct insn *decoded, const struct insn *written,
			    enum dialect dialect);

	// The rest may be zero.

	// parse() gives a branch its short form, if there is one. That is at most this long, and
	// reaches this far from its end.
	unsigned short_branch_max, short_branch_reach;
	// False if the branch has no longer form.
	bool (*lengthen)(const struct insn *branch, struct insn *ret);
	// Whether that JIT puts data after the instruction, and prints it on the same line.
	bool (*precedes_data)(const uint8_t *bytes, enum dialect dialect);
	// The system for which a function was compiled, by the registers whose first values it only
	// saves, and those that it needs; or ABI_UNKNOWN.
	enum abi (*guess_system)(gpr_set saved, gpr_set needed);
};
