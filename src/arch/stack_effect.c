#include "arch/stack_effect.h"

#include <string.h>

struct held held_in(const struct held_registers *held, unsigned number)
{
	if (!registers_have(&held->registers, number))
		return (struct held){0};
	enum held_kind kind = held->on_stack & REGISTER_BIT(number)  ? HELD_STACK
			      : held->callers & REGISTER_BIT(number) ? HELD_CALLERS
								     : HELD_NUMBER;
	return (struct held){kind, (int64_t)held->registers.value[number]};
}

void held_set(struct held_registers *held, unsigned number, struct held value)
{
	uint64_t bit = REGISTER_BIT(number);
	registers_set(&held->registers, number, (uint64_t)value.value);
	held->on_stack = value.kind == HELD_STACK ? held->on_stack | bit : held->on_stack & ~bit;
	held->callers = value.kind == HELD_CALLERS ? held->callers | bit : held->callers & ~bit;
	if (value.kind == HELD_UNKNOWN)
		registers_forget(&held->registers, number);
}

void stack_machine_init_at_entry(struct stack_machine *machine, const struct arch *arch)
{
	*machine = (struct stack_machine){.word_size = arch->word_size};
	held_set(&machine->held, REGISTER_SP, (struct held){HELD_STACK, 0});
	held_set(&machine->held, REGISTER_FP, (struct held){HELD_CALLERS, REGISTER_FP});
	if (arch->frames->has_link_register)
		held_set(&machine->held, REGISTER_LINK, (struct held){HELD_CALLERS, REGISTER_LINK});
}

void stack_machine_init_at_frame(struct stack_machine *machine, const struct arch *arch,
				 const struct frame_state *frame, uint64_t wanted,
				 struct memory_view stack)
{
	*machine = (struct stack_machine){.held.registers = frame->registers,
					  .stack = stack,
					  .floor = frame_sp(frame),
					  .word_size = arch->word_size};
	machine->held.registers.valid &= wanted;
}

static struct held plus(struct held held, uint64_t amount)
{
	if (held.kind != HELD_NUMBER && held.kind != HELD_STACK)
		return (struct held){0};
	return (struct held){held.kind, (int64_t)((uint64_t)held.value + amount)};
}

static struct held load(const struct stack_machine *machine, struct held address)
{
	for (size_t i = 0; i < machine->save_count; i++)
		if (held_equal(machine->saves[i].address, address))
			return machine->saves[i].value;
	uint64_t word = 0;
	if (address.kind != HELD_NUMBER || (uint64_t)address.value < machine->floor ||
	    !machine->stack.read ||
	    machine->stack.read(machine->stack.source, (uint64_t)address.value, &word,
				machine->word_size) != machine->word_size)
		return (struct held){0};
	return (struct held){HELD_NUMBER, (int64_t)word};
}

static void store(struct stack_machine *machine, struct held address, unsigned from)
{
	struct stack_save save = {address, held_in(&machine->held, from)};
	for (size_t i = 0; i < machine->save_count; i++) {
		if (held_equal(machine->saves[i].address, address)) {
			machine->saves[i] = save;
			return;
		}
	}
	if (address.kind == HELD_UNKNOWN || (from != REGISTER_FP && from != REGISTER_LINK))
		return;
	if (machine->save_count == STACK_SAVES_MAX)
		memmove(machine->saves, machine->saves + 1, --machine->save_count * sizeof(save));
	machine->saves[machine->save_count++] = save;
}

static struct held result_of(const struct stack_machine *machine, const struct stack_op *op)
{
	struct held from = op->from == REGISTER_NONE ? (struct held){HELD_NUMBER, 0}
						     : held_in(&machine->held, op->from);
	if (op->kind == STACK_SET)
		return plus(from, (uint64_t)op->offset);
	if (op->kind == STACK_LOAD)
		return load(machine, plus(from, (uint64_t)op->offset));
	if (from.kind != HELD_NUMBER)
		return (struct held){0};
	return plus(held_in(&machine->held, op->to),
		    op->kind == STACK_ADD ? (uint64_t)from.value : -(uint64_t)from.value);
}

void stack_machine_run(struct stack_machine *machine, const struct stack_effect *effect)
{
	uint64_t lost = effect->writes;
	for (const struct stack_op *op = effect->ops; op < effect->ops + effect->op_count; op++) {
		if (op->kind == STACK_STORE) {
			store(machine, plus(held_in(&machine->held, op->to), (uint64_t)op->offset),
			      op->from);
		} else {
			held_set(&machine->held, op->to, result_of(machine, op));
			lost &= ~REGISTER_BIT(op->to);
		}
	}
	if (effect->flow == FLOW_CALL)
		lost = ~(REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP));
	machine->held.registers.valid &= ~lost;
}
