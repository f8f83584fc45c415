// The checker's state, shared by the files of this folder.
//
// A body goes through four stages: layout.c decodes it into steps and blocks; regions.c checks the
// exception clauses and every transfer of control; flow.c runs the blocks until the types at their
// entries settle, noting only which blocks trip a rule; then it runs those once more, `recording`,
// so that findings name the final types and no text is formatted for correct code.
#pragma once

#include "verify/value.h"
#include "verify/verify.h"

enum step_marks {
	STARTS_BLOCK = 1,
	IS_YIELD = 2,
	// An ldloca whose pointer serves only to give the local a new value.
	ONLY_WRITES = 4,
	IS_FORWARD_TARGET = 8,
};

// One instruction.
struct il_step {
	struct cil_instruction at;
	struct cil_item item; // what its token stands for
	uint32_t block;	      // that it starts, if it starts one
	uint8_t prefixes;     // enum cil_prefix, of those before it
	uint8_t marks;
};

enum region_kind { REGION_TRY, REGION_CATCH, REGION_FILTER, REGION_FINALLY };

// A try block, filter or handler. Clauses that protect the same range share their try block.
struct region {
	uint32_t start, end;
	enum region_kind kind;
	const struct cil_clause *clause;
	struct region *parent;
	struct region *protects;		// of a filter or handler: its try block
	struct region *handlers, *next_handler; // of a try block: its filters and handlers
	unsigned depth;
	// Of a finally block, by cell: which variables it assigns, and what they hold at its end.
	bool *assigns;
	struct origin *at_end;
};

// In a constructor of a class, whether the base constructor has run. A join may have both bits.
enum this_state { THIS_READY = 1, THIS_PENDING = 2 };

struct state {
	struct value *stack;
	uint32_t depth;
	struct origin *cells; // one for each variable that is followed
	uint8_t this_state;
	bool depth_in_doubt; // a fault on the way here may have left a value too many or too few
};

struct block {
	uint32_t first, end;   // steps
	struct region *region; // the innermost; NULL outside all
	struct state entry;
	uint32_t reached_from; // the step that first led here, or NO_STEP
	bool reached, queued, tripped;
	bool exits_badly; // it leaves or enters a region illegally, so it has no successors
	bool conflicted;  // its entries disagree in depth, so nothing can be said of it
};

enum { CELLS_MAX = 256, NO_CELL = CELLS_MAX };

// An argument or a local.
struct variable {
	const struct cil_type *type;
	uint32_t cell; // where the origin of the pointer that it holds is followed
	bool pinned;
};

// A hypothesis: from one offset to another, this opcode's operands were written with `size` bytes.
struct resizing {
	const struct cil_opcode *opcode; // NULL for none
	uint32_t first, last, size;
};

struct checker {
	const struct cil_code *code;
	const struct cil_method *method;
	struct cil_context *context;
	struct check_options options;
	struct check_result result;
	struct arena arena; // for one body
	struct strbuf scratch;

	VEC(struct il_step) steps;
	VEC(uint32_t) step_at; // by offset; NO_STEP inside an instruction
	VEC(uint32_t) exits;   // the steps that end a block by themselves
	VEC(struct block) blocks;
	VEC(struct variable) variables;		    // the arguments, then the locals
	const struct variable *followed[CELLS_MAX]; // by cell
	uint32_t argument_count, cell_count;
	bool this_is_reassigned;

	VEC(uint32_t) queue; // a heap of blocks
	VEC(struct value) stack_memory;
	struct state now;
	struct block *block;
	uint32_t step; // the one that is being checked
	int64_t fuel;
	size_t saved_values;
	bool recording, path_is_lost, must_restart;
	bool rules_tripped[RULE_COUNT];
	unsigned faults; // how often an invalid rule was tripped, recording or not
	struct resizing resizing;
	struct checker *trial; // for the hypotheses of resize.c
	struct map reported;
	uint64_t *live; // a row of bits for each block: the variables that may be read after it
};

// layout.c and regions.c. False if the body is too broken for the next stage.
bool layout_decode(struct checker *c);
bool regions_check_clauses(struct checker *c);
void layout_make_blocks(struct checker *c);
bool regions_check_control(struct checker *c);
// Marks the instruction at `offset` as a place that control may be sent to; false if it is none.
bool layout_mark_target(struct checker *c, int64_t offset);

// flow.c
void flow_run(struct checker *c);
// To be called when the variables or `this` have changed, which the handlers must learn.
void flow_reach_handlers(struct checker *c);

// Has the blocks that leave this try block run again.
void flow_repeat_leaves(struct checker *c, const struct region *try);

// finally.c: what a finally block does to the variables holds at the target of each leave.
void finally_pass(struct checker *c, int64_t target);
void finally_end(struct checker *c);

// resize.c. The opcode at `offset`, whatever follows it, as if its operand were 0.
bool decode_opcode(const struct cil_code *code, uint32_t offset, struct cil_instruction *ret);
uint32_t operand_size(const struct cil_opcode *opcode);
// Replaces `at` if c->resizing applies to the instruction at `offset`.
bool resize_decode(const struct checker *c, uint32_t offset, struct cil_instruction *at);
// For an invalid body: if one mistake in the size of an operand explains all its findings, keeps
// only the first, which says so.
void resize_explain(struct checker *c);

// yield.c
void yield_find_live(struct checker *c);
// At a yield point, with the call's arguments taken off the stack.
void yield_check(struct checker *c);

static inline struct il_step *this_step(const struct checker *c)
{
	return &c->steps.items[c->step];
}

static inline const char *this_mnemonic(const struct checker *c)
{
	return this_step(c)->at.opcode->mnemonic;
}

static inline struct block *block_at(const struct checker *c, int64_t offset)
{
	return &c->blocks.items[c->steps.items[c->step_at.items[offset]].block];
}

// The finally block that a leave to `target` runs on its way out of `region`, or NULL.
static inline struct region *finally_on_way(const struct region *region, int64_t target)
{
	bool runs = region->handlers && region->handlers->clause->kind == CLAUSE_FINALLY &&
		    (target < region->start || target >= region->end);
	return runs ? region->handlers : NULL;
}

static inline bool step_falls_through(const struct il_step *step)
{
	switch (step->at.opcode->operation) {
	case OP_BR:
	case OP_LEAVE:
	case OP_RET:
	case OP_JMP:
	case OP_THROW:
	case OP_RETHROW:
	case OP_ENDFINALLY:
	case OP_ENDFILTER:
		return false;
	default:
		return true;
	}
}

static inline bool step_branches(const struct il_step *step)
{
	return step->at.opcode->operand >= OPERAND_BRANCH8 &&
	       step->at.opcode->operand <= OPERAND_SWITCH;
}

// The offsets that a step branches to; start `cursor` at 0.
static inline bool step_next_target(const struct checker *c, const struct il_step *step,
				    uint32_t *cursor, int64_t *ret)
{
	bool is_switch = step->at.opcode->operand == OPERAND_SWITCH;
	if (*cursor >= (is_switch ? step->at.operand : step_branches(step)))
		return false;
	*ret = is_switch ? cil_switch_target(c->code, &step->at, *cursor) : step->at.operand;
	++*cursor;
	return true;
}

static inline bool names_argument(enum cil_operation operation)
{
	return operation == OP_LDARG || operation == OP_LDARGA || operation == OP_STARG;
}

static inline bool names_local(enum cil_operation operation)
{
	return operation == OP_LDLOC || operation == OP_LDLOCA || operation == OP_STLOC;
}

// The variable that a step loads, stores or takes the address of; NULL if it does none of these.
static inline struct variable *step_variable(const struct checker *c, const struct il_step *step)
{
	size_t index = (size_t)step->at.operand;
	if (names_argument(step->at.opcode->operation))
		return index < c->argument_count ? &c->variables.items[index] : NULL;
	index += c->argument_count;
	return names_local(step->at.opcode->operation) && index < c->variables.len
		       ? &c->variables.items[index]
		       : NULL;
}
