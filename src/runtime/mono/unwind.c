// Mono describes its frames with DWARF's call-frame ops, with no CIE, and one op of its own
// (mini/unwind.c).
#include "runtime/mono/unwind.h"

#include "arch/stack_effect.h"
#include "native/cfi.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/stubs.h"
#include "runtime/mono/threads.h"

enum {
	OP_ADVANCE_TO_EPILOGUE = 0x1c,
	// MonoUnwindInfo. Up to 6.12 the cache points to records that end in their ops; later it is
	// flat, and holds records that point to them.
	CACHED_OPS_SIZE = 0,
	CACHED_OPS = 4,
	FLAT_OPS_WORD = 1,
	FLAT_RECORD_WORDS = 2,

	OPS_SIZE_MAX = 4096,
	STUB_LENGTH_MAX = 48,
	EPILOGUE_END_MAX = 8, // instructions, from the restoring of the frame pointer on
	WITNESSES_MAX = 8,
};

// Fills `buffer`, of OPS_SIZE_MAX bytes.
static struct bytes ops_at(struct mono *mono, uint64_t array, bool is_flat, uint64_t index,
			   uint8_t *buffer)
{
	uint64_t record = is_flat ? array + index * FLAT_RECORD_WORDS * mono->at.word
				  : mono_item(mono, array, index);
	uint32_t size = mono_u32(mono, record, CACHED_OPS_SIZE);
	uint64_t ops = is_flat ? mono_item(mono, record, FLAT_OPS_WORD) : record + CACHED_OPS;
	if (size > OPS_SIZE_MAX || !target_read(mono->target, ops, buffer, size))
		return (struct bytes){0};
	return (struct bytes){buffer, size};
}

// What the cache must hold at some indexes: a trampoline's own ops, or else ops that agree with the
// first instruction of each of a few methods.
struct witnesses {
	size_t count;
	struct witness {
		uint32_t index;
		struct bytes ops;
		uint32_t first_length;
		int64_t depth; // of the stack after that instruction
	} items[WITNESSES_MAX];
};

static struct cfi_program program_of(const struct arch *arch, struct bytes ops)
{
	return (struct cfi_program){.ops = ops,
				    .code_alignment = 1,
				    .data_alignment = -(int64_t)arch->word_size,
				    .return_column = arch_return_column(arch)};
}

static bool agrees(struct mono *mono, const struct witness *witness, struct bytes ops)
{
	if (witness->ops.len)
		return ops.len == witness->ops.len &&
		       memcmp(ops.data, witness->ops.data, ops.len) == 0;
	struct cfi_program program = program_of(mono->cpu->arch, ops);
	struct cfi_row row;
	return cfi_row_at(&program, witness->first_length, &row, NULL) &&
	       row.cfa.kind == CFI_REGISTER && row.cfa.offset == witness->depth;
}

static bool is_cache(struct mono *mono, uint64_t array, bool is_flat, const struct witnesses *all)
{
	uint8_t found[OPS_SIZE_MAX];
	for (const struct witness *each = all->items; each < all->items + all->count; each++)
		if (!agrees(mono, each, ops_at(mono, array, is_flat, each->index, found)))
			return false;
	return all->count;
}

static uint64_t variable_holding(struct mono *mono, bool is_flat, const struct witnesses *witnesses)
{
	const struct module *module = mono->base.module;
	struct mono_variables variables = {0};
	uint64_t found = 0;
	mono_read_variables(mono, &variables);
	for (size_t i = 0; i < variables.words.len && !found; i++) {
		uint64_t word = variables.words.items[i];
		bool on_heap = word % 8 == 0 && (word < module->start || word >= module->end) &&
			       word && target_mapping_at(mono->target, word);
		if (on_heap && is_cache(mono, word, is_flat, witnesses))
			found = variables.start + mono->at.word * i;
	}
	vec_deinit(&variables.words);
	return found;
}

static uint64_t find_variable_by(struct mono *mono, const struct witnesses *witnesses)
{
	uint64_t variable = 0;
	for (int is_flat = 0; is_flat < 2 && !variable; is_flat++) {
		mono->unwind_cache_is_flat = is_flat;
		variable = variable_holding(mono, is_flat, witnesses);
	}
	return variable;
}

// Takes a method whose first instruction makes all of its frame, if no other has one of that size.
static void add_witness(struct mono *mono, const struct mono_entry *entry, struct witnesses *out)
{
	struct stack_effect effect;
	struct stack_machine machine;
	if (out->count == WITNESSES_MAX || entry->flags & JIT_FROM_AOT ||
	    !target_stack_effect(mono->target, entry->start, &effect))
		return;
	stack_machine_init_at_entry(&machine, mono->cpu->arch);
	stack_machine_run(&machine, &effect);
	int64_t depth = arch_call_push(mono->cpu->arch) - held_in(&machine.held, REGISTER_SP).value;
	for (size_t i = 0; i < out->count; i++)
		if (out->items[i].depth == depth)
			return;
	if (machine.save_count)
		out->items[out->count++] =
			(struct witness){entry->unwind_index, .first_length = effect.length, depth};
}

// An entry has only an index into an array that has no symbol. A trampoline keeps its ops too, so
// the array is the one that holds these at its index. On some CPUs no trampoline has any.
static uint64_t find_cache_variable(struct mono *mono)
{
	struct mono_words infos = {0};
	mono_copy_table(mono, target_word(mono->target, mono->root_domain),
			mono->layout.domain_jit_table, &infos);
	struct mono_entry entry = {0};
	struct witnesses methods = {0};
	bool found = false;
	for (size_t i = 0; i < infos.len && !found; i++) {
		if (!mono_read_entry(mono, infos.items[i], &entry))
			continue;
		if (entry.flags & JIT_IS_TRAMPOLINE)
			found = mono_word(mono, entry.owner,
					  mono->at.trampoline_unwind_ops + mono->at.word);
		else if (mono->cpu->arch->frames->has_link_register)
			add_witness(mono, &entry, &methods);
	}
	vec_deinit(&infos);
	if (!found)
		return find_variable_by(mono, &methods);
	// 6.13 changed both records, at different times. Only the right forms give a match.
	uint64_t variable = 0;
	for (unsigned extra = 0; !variable && extra <= mono->at.word; extra += mono->at.word) {
		uint8_t ops[OPS_SIZE_MAX];
		uint32_t size =
			mono_u32(mono, entry.owner, mono->at.trampoline_unwind_size + extra);
		if (size - 1 >= sizeof(ops) ||
		    !target_read(
			    mono->target,
			    mono_word(mono, entry.owner, mono->at.trampoline_unwind_ops + extra),
			    ops, size))
			continue;
		variable = find_variable_by(
			mono, &(struct witnesses){1, {{entry.unwind_index, .ops = {ops, size}}}});
	}
	return variable;
}

// Fills `buffer`, of OPS_SIZE_MAX bytes.
static struct bytes cached_ops(struct mono *mono, uint32_t index, uint8_t *buffer)
{
	if (mono_should_seek(&mono->unwind_cache))
		mono->unwind_cache.address = find_cache_variable(mono);
	uint64_t array = mono_word(mono, mono->unwind_cache.address, 0);
	return ops_at(mono, array, mono->unwind_cache_is_flat, index, buffer);
}

static enum cfi_verdict run_private_op(void *arg, uint8_t op, struct reader *ops,
				       uint64_t *location)
{
	(void)ops;
	if (op != OP_ADVANCE_TO_EPILOGUE)
		return CFI_HOOK_PASS;
	*location = *(const uint64_t *)arg;
	return CFI_HOOK_HANDLED;
}

// The ops do not describe a tail call's epilogue.
static bool is_leaving(struct mono *mono, const struct method *method, uint64_t pc)
{
	struct stack_effect effect;
	return target_stack_effect(mono->target, pc, &effect) &&
	       (effect.flow == FLOW_RETURN || (effect.flow == FLOW_JUMP && effect.has_target &&
					       effect.target - method->address >= method->size));
}

static uint64_t find_return_slot(struct mono *mono, const struct frame_state *frame)
{
	const struct mono_cpu_frames *cpu = mono->cpu->frames;
	return cpu->find_return_slot && !frame->after_call ? cpu->find_return_slot(mono, frame) : 0;
}

// Simulates straight code, which may be a stub with calls or else the end of an epilogue.
static enum step run_to_return(struct mono *mono, struct capture *capture,
			       const struct frame_state *frame, bool is_stub,
			       struct frame_state *caller)
{
	uint64_t pc = frame_pc(frame);
	struct stack_machine machine;
	stack_machine_init_at_frame(&machine, capture->arch, frame, REGISTERS_OF_FRAME,
				    capture_view(capture));
	struct stack_effect effect;
	for (unsigned left = is_stub ? STUB_LENGTH_MAX : EPILOGUE_END_MAX;
	     left && target_stack_effect(mono->target, pc, &effect); left--, pc += effect.length) {
		stack_machine_run(&machine, &effect);
		if (!registers_have(&machine.held.registers, REGISTER_SP) ||
		    (!is_stub && stack_effect_writes(&effect, REGISTER_LINK)))
			break;
		if (effect.flow == FLOW_RETURN) {
			caller->registers = machine.held.registers;
			caller->registers.valid &= REGISTERS_OF_FRAME;
			return frame_return(capture, caller, caller);
		}
		if (effect.flow != FLOW_NEXT && effect.flow != FLOW_CALL)
			break;
	}
	return STEP_BAD_DATA;
}

enum step mono_step(struct runtime *rt, const struct method *method, struct capture *capture,
		    const struct frame_state *frame, struct frame_state *caller)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	struct mono_aot_details details;
	uint8_t buffer[OPS_SIZE_MAX];
	uint64_t slot = find_return_slot(mono, frame);
	if (slot)
		return frame_return_through(capture, frame, slot, caller);
	if (!frame->after_call && is_leaving(mono, method, frame_pc(frame)))
		return frame_return(capture, frame, caller);
	if (!mono_code_of(mono, method, &code))
		return STEP_BAD_DATA;
	// Where there is a link register, the ops describe no epilogue at all.
	if (!frame->after_call && capture->arch->frames->has_link_register &&
	    run_to_return(mono, capture, frame, false, caller) == STEP_DONE)
		return STEP_DONE;
	if (!code.aot) {
		details.unwind_ops = cached_ops(mono, code.entry.unwind_index, buffer);
		details.epilogue_size = mono_entry_epilogue_size(mono, &code.entry);
	} else if (!mono_aot_read_details(code.aot, code.start, NULL, &details)) {
		return STEP_NO_DATA;
	}
	if (!details.unwind_ops.len && method->kind == KIND_STUB && mono->unwind_cache.address)
		return STEP_NO_DATA;
	uint64_t epilogue = method->address + method->size - details.epilogue_size;
	const struct arch *arch = capture->arch;
	struct cfi_program program = program_of(arch, details.unwind_ops);
	program.start = method->address;
	program.size = method->size;
	program.hook = run_private_op;
	program.hook_arg = &epilogue;
	struct cfi_row row;
	if (!program.ops.len || !cfi_row_at(&program, frame_lookup_pc(frame), &row, NULL))
		return STEP_BAD_DATA;
	if (mono->cpu->frames->renumber)
		mono->cpu->frames->renumber(&row);
	// A generic trampoline points to its copy of the pushed return address, which is zero if it
	// was jumped to.
	if (!arch->frames->has_link_register)
		row.rules[program.return_column] = (struct cfi_rule){
			.kind = CFI_SAVED_AT_OFFSET, .offset = program.data_alignment};
	return cfi_step_row(&row, capture, frame, caller);
}

// Some stubs, such as the one that calls exception handlers, have no ops and are in no table.
// They are simulated up to their return.
enum step mono_step_stub(struct runtime *rt, struct capture *capture,
			 const struct frame_state *frame, struct frame_state *caller)
{
	struct mono *mono = mono_of(rt);
	uint64_t pc = frame_pc(frame), slot = find_return_slot(mono, frame);
	if (slot)
		return frame_return_through(capture, frame, slot, caller);
	if (!frame->after_call && mono_is_bare_stub(mono, pc))
		return frame_return(capture, frame, caller);
	if (target_module_at(mono->target, pc) || !mono_owns(rt, pc))
		return STEP_NO_DATA;
	// It may have replaced the frame pointer, which rules out a guess.
	return run_to_return(mono, capture, frame, true, caller);
}
