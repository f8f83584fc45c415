#include "program/unwind/frame_rules.h"

#include <dwarf.h>

#include "arch/kernel.h"
#include "arch/stack_effect.h"
#include "runtime/stack.h"

// Register N holds N + 1 times the spacing, and the word at an address holds that address plus
// LOADED. All of it fits into 32 bits.
enum {
	REGISTER_SPACING = 1 << 25,
	REACH_FIRST = 1 << 8, // of the made-up stack, to either side of a register
	REACH_MAX = 1 << 23,
	FROM_CFA = REGISTERS_MAX,
};
#define LOADED (UINT64_C(1) << 31)

struct frame_prober {
	struct capture capture; // with a stack around the stack pointer, and one around the fp
	size_t reach;
};

// A register's value plus an offset, or the word in memory there.
struct origin {
	uint8_t base; // REGISTER_NONE if it is not known
	bool is_loaded;
	int32_t offset;
};

// Where each of the caller's registers comes from. Its stack pointer is the CFA.
struct row {
	struct origin of[REGISTERS_MAX];
};

static uint64_t mark_of(unsigned number)
{
	return (uint64_t)(number + 1) * REGISTER_SPACING;
}

static void make_stacks(struct frame_prober *prober, size_t reach)
{
	static const unsigned bases[] = {REGISTER_SP, REGISTER_FP};
	size_t word_size = prober->capture.arch->word_size;
	for (size_t i = 0; i < ARRAY_LEN(bases); i++) {
		struct stack_copy *stack = &prober->capture.stacks[i];
		free(stack->data);
		// Each word is written as 8 bytes, of which the next overwrites any that are spare.
		uint8_t *data = xmalloc(2 * reach + sizeof(uint64_t));
		uint64_t start = mark_of(bases[i]) - reach;
		for (size_t at = 0; at < 2 * reach; at += word_size)
			memcpy(data + at, &(uint64_t){start + at + LOADED}, sizeof(uint64_t));
		*stack = (struct stack_copy){start, data, 2 * reach};
	}
	prober->reach = reach;
}

static struct origin origin_of(const struct registers *registers, unsigned number)
{
	uint64_t value = registers->value[number] & ~LOADED;
	uint64_t base = (value + REGISTER_SPACING / 2) / REGISTER_SPACING - 1;
	if (!registers_have(registers, number) || base >= REGISTERS_MAX || base == REGISTER_PC)
		return (struct origin){.base = REGISTER_NONE};
	return (struct origin){(uint8_t)base, registers->value[number] & LOADED,
			       (int32_t)(value - mark_of((unsigned)base))};
}

static bool is_same(struct origin a, struct origin b)
{
	return a.base == b.base && a.is_loaded == b.is_loaded && a.offset == b.offset;
}

static uint64_t registers_with_rules(const struct arch *arch)
{
	return REGISTER_BIT(REGISTER_PC) | arch->frames->callee_saved;
}

static struct row entry_row(const struct arch *arch)
{
	struct row row;
	for (unsigned number = 0; number < REGISTERS_MAX; number++)
		row.of[number] = (struct origin){.base = (uint8_t)number};
	row.of[REGISTER_SP].offset = (int32_t)arch_call_push(arch);
	row.of[REGISTER_PC] = arch->frames->has_link_register
				      ? (struct origin){.base = REGISTER_LINK}
				      : (struct origin){REGISTER_SP, true, 0};
	return row;
}

// Where the runtime cannot tell, the row has no return address, which ends a backtrace. A large
// frame makes the stack grow.
static enum step probe(struct frame_prober *prober, struct runtime *rt, const struct method *method,
		       uint32_t offset, struct row *row)
{
	struct capture *capture = &prober->capture;
	struct frame_state frame = {.registers = capture->registers}, caller;
	frame.registers.value[REGISTER_PC] = method->address + offset;
	enum step step;
	for (;; make_stacks(prober, prober->reach * 8)) {
		capture->missed = 0;
		step = rt->ops->stack->step(rt, method, capture, &frame, &caller);
		if (!capture->missed || prober->reach == REACH_MAX ||
		    capture->missed - (mark_of(REGISTER_SP) - REACH_MAX) >=
			    REGISTER_SPACING + 2 * REACH_MAX)
			break;
	}
	if (step != STEP_DONE || origin_of(&caller.registers, REGISTER_SP).base == REGISTER_NONE) {
		row->of[REGISTER_PC] = (struct origin){.base = REGISTER_NONE};
		return step;
	}
	for (uint64_t rest = registers_with_rules(capture->arch) | REGISTER_BIT(REGISTER_SP); rest;
	     rest &= rest - 1) {
		unsigned number = (unsigned)__builtin_ctzll(rest);
		row->of[number] = origin_of(&caller.registers, number);
	}
	return step;
}

static void add_op(struct jg_buffer *out, unsigned op, unsigned column)
{
	jg_put_u8(out, op);
	jg_put_uleb(out, column);
}

// With its length.
static void add_expression(const struct arch *arch, struct origin origin, struct jg_buffer *out)
{
	size_t length_at = out->size;
	jg_put_u8(out, 0);
	add_op(out, DW_OP_bregx, register_to_dwarf(arch, origin.base));
	jg_put_sleb(out, origin.offset);
	if (origin.is_loaded)
		jg_put_u8(out, DW_OP_deref);
	jg_patch(out, length_at, &(uint8_t){(uint8_t)(out->size - length_at - 1)}, 1);
}

static void add_cfa_rule(const struct arch *arch, struct origin cfa, struct jg_buffer *out)
{
	if (cfa.is_loaded || cfa.offset < 0) {
		jg_put_u8(out, DW_CFA_def_cfa_expression);
		add_expression(arch, cfa, out);
		return;
	}
	add_op(out, DW_CFA_def_cfa, register_to_dwarf(arch, cfa.base));
	jg_put_uleb(out, (uint64_t)cfa.offset);
}

// A saved register's place counts from the CFA where it can, so it holds while the sp moves. Such a
// rule has the base FROM_CFA, and its offset counts downwards.
static struct origin rule_of(const struct row *row, unsigned number)
{
	struct origin origin = row->of[number], cfa = row->of[REGISTER_SP];
	if (origin.is_loaded && !cfa.is_loaded && origin.base == cfa.base &&
	    origin.offset <= cfa.offset)
		return (struct origin){FROM_CFA, true, cfa.offset - origin.offset};
	return origin;
}

static void add_register_rule(const struct arch *arch, unsigned number, struct origin rule,
			      struct jg_buffer *out)
{
	unsigned column =
		number == REGISTER_PC ? arch_return_column(arch) : register_to_dwarf(arch, number);
	if (rule.base == REGISTER_NONE) {
		add_op(out, DW_CFA_undefined, column);
	} else if (rule.base == FROM_CFA) {
		add_op(out, DW_CFA_offset_extended, column);
		jg_put_uleb(out, (uint64_t)rule.offset);
	} else if (rule.is_loaded || rule.offset) {
		add_op(out, rule.is_loaded ? DW_CFA_expression : DW_CFA_val_expression, column);
		add_expression(arch, (struct origin){rule.base, false, rule.offset}, out);
	} else if (register_to_dwarf(arch, rule.base) == column) {
		add_op(out, DW_CFA_same_value, column);
	} else {
		add_op(out, DW_CFA_register, column);
		jg_put_uleb(out, register_to_dwarf(arch, rule.base));
	}
}

void frame_rules_at_entry(const struct arch *arch, struct jg_buffer *out)
{
	struct row row = entry_row(arch);
	add_cfa_rule(arch, row.of[REGISTER_SP], out);
	add_register_rule(arch, REGISTER_PC, rule_of(&row, REGISTER_PC), out);
	// A debugger would otherwise show the callee's values of these as the caller's.
	for (unsigned column = 0; column < arch->frames->dwarf_count; column++) {
		unsigned number = register_from_dwarf(arch, column);
		if (number != REGISTER_NONE && number >= REGISTER_OTHERS &&
		    !(registers_with_rules(arch) & REGISTER_BIT(number)))
			add_op(out, DW_CFA_undefined, column);
	}
}

static void add_advance(uint32_t distance, struct jg_buffer *out)
{
	if (distance >= DW_CFA_advance_loc) {
		jg_put_u8(out, DW_CFA_advance_loc4);
		jg_put_u32(out, distance);
	} else if (distance) {
		jg_put_u8(out, DW_CFA_advance_loc | distance);
	}
}

// False, and appends nothing, if the rows are the same.
static bool add_changes(const struct arch *arch, const struct row *before, const struct row *row,
			uint32_t distance, struct jg_buffer *out)
{
	size_t start = out->size;
	add_advance(distance, out);
	size_t rules_start = out->size;
	if (!is_same(before->of[REGISTER_SP], row->of[REGISTER_SP]))
		add_cfa_rule(arch, row->of[REGISTER_SP], out);
	for (uint64_t rest = registers_with_rules(arch); rest; rest &= rest - 1) {
		unsigned number = (unsigned)__builtin_ctzll(rest);
		if (!is_same(rule_of(before, number), rule_of(row, number)))
			add_register_rule(arch, number, rule_of(row, number), out);
	}
	if (out->size > rules_start)
		return true;
	out->size = start;
	return false;
}

// Asking at every instruction would take several times as long.
static bool may_change_rules(const struct stack_effect *effect, const struct row *row)
{
	if (effect->flow != FLOW_NEXT && effect->flow != FLOW_CONDITIONAL)
		return true;
	for (uint64_t rest = effect->writes; rest; rest &= rest - 1) {
		unsigned number = (unsigned)__builtin_ctzll(rest);
		if (number < REGISTER_OTHERS ||
		    (row->of[number].base == number && !row->of[number].is_loaded))
			return true;
	}
	return false;
}

static bool add_rules(struct frame_prober *prober, struct runtime *rt, const struct method *method,
		      struct bytes code, struct jg_buffer *out)
{
	const struct arch *arch = prober->capture.arch;
	struct row written = entry_row(arch), row = written;
	uint32_t written_at = 0;
	bool must_ask = true, has_data = false;
	for (uint32_t offset = 0; offset < code.len;) {
		struct stack_effect effect;
		arch->frames->stack_effect((struct bytes){code.data + offset, code.len - offset},
					   method->address + offset, &effect);
		if (must_ask || effect.flow == FLOW_RETURN || effect.flow == FLOW_JUMP) {
			has_data |= probe(prober, rt, method, offset, &row) == STEP_DONE;
			if (!has_data)
				return false;
			if (add_changes(arch, &written, &row, offset - written_at, out))
				written_at = offset;
			written = row;
		}
		effect.writes &= arch->frames->callee_saved | REGISTERS_OF_FRAME;
		must_ask = !effect.length || may_change_rules(&effect, &row);
		offset += effect.length ? effect.length : MAX(arch->kernel->breakpoint_size, 1);
	}
	return has_data;
}

void frame_rules_read(struct runtime *rt, const struct method *method, struct bytes code,
		      struct frame_rules *out)
{
	if (!rt->ops->stack)
		return;
	struct frame_prober prober = {
		.capture = {.arch = target_arch(rt->env->target), .is_made_up = true}};
	for (unsigned number = 0; number < REGISTERS_MAX; number++)
		registers_set(&prober.capture.registers, number, mark_of(number));
	make_stacks(&prober, REACH_FIRST);
	struct jg_buffer ops = {0};
	if (add_rules(&prober, rt, method, code, &ops) && !ops.size)
		jg_put_u8(&ops, DW_CFA_nop);
	for (size_t i = 0; i < CAPTURE_STACKS_MAX; i++)
		free(prober.capture.stacks[i].data);
	if (ops.failed)
		alloc_fail();
	for (size_t i = 0; i < ops.size; i++)
		vec_push(out, ops.data[i]);
	jg_buffer_deinit(&ops);
}
