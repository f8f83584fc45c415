// Call-frame information says how to find a function's caller (DWARF 5, section 6.4). A function's
// ops are run up to an address, which gives a row: where the CFA is, and where each of the caller's
// registers can be found. The row then steps a frame to its caller. The ops may come from any
// source and are not trusted.
//
// Registers here have DWARF's numbers. A program and its rows borrow the ops.
#pragma once

#include "target/capture.h"

enum cfi_rule_kind {
	CFI_UNSPECIFIED, // a callee-saved register is then unchanged, and any other is lost
	CFI_UNDEFINED,
	CFI_SAME_VALUE,
	CFI_SAVED_AT_OFFSET,	 // stored at CFA + offset
	CFI_CFA_PLUS_OFFSET,	 // is CFA + offset
	CFI_REGISTER,		 // is register `number` + offset
	CFI_SAVED_AT_EXPRESSION, // stored where the expression says
	CFI_EXPRESSION,		 // is what the expression gives
};

// It is kept small, since rows are copied for each frame of each sample.
struct cfi_rule {
	uint8_t kind; // enum cfi_rule_kind
	uint16_t number;
	uint32_t expression_size;
	union {
		int64_t offset;
		const uint8_t *expression; // for the two kinds that have one
	};
};

struct cfi_row {
	uint64_t start, end; // it holds for these addresses; the last row ends at UINT64_MAX
	struct cfi_rule cfa; // CFI_REGISTER, CFI_EXPRESSION, or unspecified if no op defined it
	struct bytes cfa_expression; // it stands apart, since later ops may need the offset again
	struct cfi_rule rules[REGISTERS_MAX]; // rules for other registers are dropped
	uint64_t return_column;
	bool signal_frame;
};

enum cfi_verdict { CFI_HOOK_PASS, CFI_HOOK_HANDLED, CFI_HOOK_STOP };

// What one CIE and one FDE say together.
struct cfi_program {
	struct bytes initial_ops, ops; // the first may be empty
	uint64_t start, size;	       // of the code
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	bool signal_frame;
	bool is_32_bit; // the size of an address among its ops
	// May be NULL. Sees each op first, with its operands next in `ops`. It may pass it on,
	// handle it (a private op, which may set `location`), or end the program before it.
	enum cfi_verdict (*hook)(void *arg, uint8_t op, struct reader *ops, uint64_t *location);
	void *hook_arg;
};

// Why a program could not be run.
struct cfi_fault {
	const char *reason; // "an unknown op"
	uint8_t op;
	size_t offset; // of the op
	bool in_initial_ops;
};

// `fault` may be NULL. UINT64_MAX as the address runs every op.
bool cfi_row_at(const struct cfi_program *program, uint64_t address, struct cfi_row *ret,
		struct cfi_fault *fault);
// `caller` must not be `frame`.
enum step cfi_step_row(const struct cfi_row *row, struct capture *capture,
		       const struct frame_state *frame, struct frame_state *caller);
// Both in one, at frame_lookup_pc().
enum step cfi_step(const struct cfi_program *program, struct capture *capture,
		   const struct frame_state *frame, struct frame_state *caller);

// A variable's location. It gives an address, or with *is_value the value itself. `cfa` may be
// NULL.
enum step location_evaluate(struct bytes expression, struct capture *capture,
			    const struct registers *registers, const uint64_t *cfa, uint64_t *ret,
			    bool *is_value);
// A DWARF expression over a frame's registers and stack. `pushed`, unless NULL, starts its stack.
enum step cfi_evaluate(struct bytes expression, struct capture *capture,
		       const struct registers *registers, const uint64_t *pushed, uint64_t *ret);
