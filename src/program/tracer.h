// A method's instructions, with where the stack and frame pointers stand before each and what its
// cells hold. arrivals.c fills it. Private to that file and loose_fields.c.
#pragma once

#include "arch/isa.h"
#include "arch/storage.h"
#include "runtime/variables.h"

enum {
	CELLS_MAX = 64,
	VALUES_MAX = 32,
	NO_VALUE = 0, // the others are numbered from 1
	SWEEPS_MAX = 64,
	CODE_FOLLOWED_MAX = 128 << 10,
	UNKNOWN_DEPTH = INT32_MIN,
	FRAME_SIZE_MAX = 1 << 28,
	ACCESS_SIZE_MAX = 64,
};

struct cell {
	bool is_slot;
	int32_t where; // DWARF's number, or the distance from the CFA
	uint32_t size; // of the widest value that a slot holds
};

struct value {
	struct cell arrival;
	bool is_homed;
};

// Before one instruction.
struct state {
	bool is_reached;
	int32_t sp, fp;	 // their distances from the CFA, or UNKNOWN_DEPTH
	uint32_t copied; // a bit for each value that has been read from where it arrived
	uint8_t holds[CELLS_MAX];
};

struct step_info {
	struct insn insn;
	struct state before;
	size_t target;	   // the step that it branches to, or SIZE_MAX
	uint64_t live_out; // the cells that may be read later, before they are written
	uint64_t live_in;
};

struct tracer {
	const struct arch *arch;
	const struct calling_convention *convention;
	uint64_t address;
	VEC(struct step_info) steps;
	struct cell cells[CELLS_MAX];
	struct value values[VALUES_MAX];
	unsigned cell_count, value_count;
	// The lowest slots whose address is taken, in the frame and among the arguments above it.
	// Code that is not in sight may write there, and at any distance above.
	int32_t exposed_local, exposed_argument;
};

static inline uint32_t offset_of(const struct tracer *t, const struct step_info *step)
{
	return (uint32_t)(step->insn.address - t->address);
}

static inline int32_t moved(int32_t depth, int64_t by)
{
	return depth == UNKNOWN_DEPTH || by < -FRAME_SIZE_MAX || by > FRAME_SIZE_MAX ||
			       depth + by < -FRAME_SIZE_MAX || depth + by > FRAME_SIZE_MAX
		       ? UNKNOWN_DEPTH
		       : (int32_t)(depth + by);
}

// Where in the frame a register points, or UNKNOWN_DEPTH.
static inline int32_t depth_in(const struct tracer *t, const struct state *state, unsigned reg)
{
	const struct isa *isa = t->arch->isa;
	int gpr = isa->whole_gpr_of(reg);
	return gpr == isa->stack_pointer   ? state->sp
	       : gpr == isa->frame_pointer ? state->fp
					   : UNKNOWN_DEPTH;
}

static inline bool cell_of_operand(const struct tracer *t, const struct state *state,
				   const struct insn_operand *operand, struct cell *ret)
{
	if (operand->kind == INSN_REGISTER) {
		*ret = (struct cell){false, t->arch->storage->dwarf_of(operand->reg), 0};
		return ret->where != NO_DWARF_REGISTER;
	}
	if (operand->kind != INSN_MEMORY || operand->index || operand->segment)
		return false;
	*ret = (struct cell){true, moved(depth_in(t, state, operand->base), operand->value),
			     operand->size ? operand->size : ACCESS_SIZE_MAX};
	return ret->where != UNKNOWN_DEPTH;
}

static inline bool goes_on(const struct tracer *t, const struct step_info *step)
{
	return (insn_falls_through(&step->insn) || step->insn.flow == FLOW_CALL) &&
	       step != vec_last(&t->steps) &&
	       step[1].insn.address == step->insn.address + step->insn.length;
}

// loose_fields.c: cuts the fields that may be stale out of the variables' places. Without steps,
// that is all of them.
void tracer_drop_stale_fields(struct tracer *t, struct code_variables *variables);
