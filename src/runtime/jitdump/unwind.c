// Steps out of a frame by the unwind record that came before its code's load.
#include "native/fde.h"
#include "runtime/jitdump/dump.h"

// perf lays the record's .eh_frame out after the code, and relative addresses count from there.
enum { EH_FRAME_ALIGNMENT = 8 };

static bool find_program(struct jitdump *dump, const struct dumped_code *code, uint64_t pc,
			 struct cfi_program *ret)
{
	const struct method *method = &code->base.code;
	uint64_t padding = -(uint64_t)method->size % EH_FRAME_ALIGNMENT;
	struct fde_section section = {
		.address = method->address + method->size + padding,
		.text_address = method->address,
		.is_32_bit = target_word_size(dump->code_map.base.env->target) == 4};
	struct jitdump_record record;
	if (!code->unwind || jitdump_record_at(dump, code->unwind, &record) != JITDUMP_WHOLE ||
	    !jitdump_read_unwind(record.body, &section.bytes))
		return false;
	struct fde fde;
	enum fde_kind kind;
	for (uint64_t offset = 0;
	     (kind = fde_read(&section, offset, &fde)) == FDE_CIE || kind == FDE_FUNCTION;
	     offset = fde.next) {
		if (kind == FDE_FUNCTION && pc - fde.program.start < fde.program.size) {
			*ret = fde.program;
			return true;
		}
	}
	return false;
}

// Few tools read these records, so faults in them go unnoticed: where one is damaged or leads to
// no code, the frame pointer still gets its turn.
static enum step step(struct runtime *rt, const struct method *method, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	struct cfi_program program;
	if (!find_program((struct jitdump *)rt, code_map_entry_of(rt, method),
			  frame_lookup_pc(frame), &program))
		return STEP_NO_DATA;
	enum step result = cfi_step(&program, capture, frame, caller);
	bool is_wrong = result == STEP_BAD_DATA ||
			(result == STEP_DONE && !code_map_may_be_code(rt->env, frame_pc(caller)));
	return is_wrong ? STEP_NO_DATA : result;
}

const struct runtime_stack_ops jitdump_stack_ops = {.step = step};
