// The rules of unwind data: whether a debugger can step out of a function, by its FDE or else by
// guessing from its code, and whether the FDE tells the truth.
#include "lint/check.h"

enum {
	PADDING_MAX = 15,	// that a symbol's size may include, and its FDE not
	ROWS_CHECKED_MAX = 512, // of one function; each is found by running its FDE from the start
	HOST_FRAME_MIN = 64,
	OP_BYTES_PER_ITEM = 256,
};

static const struct lint_verdict NO_FDE = {RULE_NO_UNWIND_DATA,
					   .llvm_mend = "give the function the attribute uwtable."};
static const struct lint_verdict STRAY_FDE = {
	RULE_UNWIND_RANGE, .concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "Give the FDE the function's run-time address. A pc-relative one counts from the "
		"sh_addr of .eh_frame, which must then be set."};
static const struct lint_verdict SHORT_FDE = {
	RULE_UNWIND_RANGE, .mend = "Make the FDE's address_range the function's size."};
static const struct lint_verdict BAD_OPS = {RULE_DAMAGED_UNWIND_DATA, .gdb = LOSS_ALL,
					    .mend = "Write only standard DW_CFA ops, and pad with "
						    "DW_CFA_nop; gdb 13 aborts on others."};
static const struct lint_verdict HOSTS_CFA = {
	RULE_UNWIND_MISMATCH, .concerns = TOOL_GDB | TOOL_LLDB,
	.mend = "The FDE describes a larger frame around this code, which is true only if it is "
		"entered by a jump. If it is called, describe its own frame."};
static const struct lint_verdict TEXT_RELATIVE = {
	RULE_UNWIND_ENCODING,
	.mend = "Encode the FDE's address as DW_EH_PE_absptr, or use .debug_frame."};
static const struct lint_verdict UNRELOCATED = {
	RULE_UNWIND_ENCODING, .mend = "Write the FDE's final address, or use .debug_frame.",
	.llvm_mend = "give the function the attribute \"frame-pointer\"=\"all\"."};

static struct lint_verdict wrong_cfa(const struct object_check *check)
{
	return mending(check, (struct lint_verdict){.rule = RULE_UNWIND_MISMATCH},
		       "After each instruction that moves the CFA's register, say so: the CFA is "
		       "%s before the call that entered the function.",
		       check->arch->frames->sp_name);
}

static struct lint_verdict wrong_save(const struct object_check *check)
{
	return mending(
		check,
		(struct lint_verdict){RULE_UNWIND_MISMATCH, .concerns = TOOL_GDB | TOOL_LLDB},
		"Say with DW_CFA_offset where the return address (register %u) and %s (%u) "
		"are stored.",
		arch_return_column(check->arch), check->arch->frames->fp_name,
		register_to_dwarf(check->arch, REGISTER_FP));
}

// Marks gdb, lldb or both as losing the callers, and the variables that are found from the CFA.
static struct lint_verdict lost_by(const struct function_check *check, struct lint_verdict verdict,
				   bool gdb, bool lldb)
{
	unsigned losses =
		LOSS_STACK | (variables_need_cfa(check->function->subprogram) ? LOSS_VARS : 0);
	return losing(verdict, gdb ? losses : 0, lldb ? losses : 0);
}

static const struct frame_entry *entry_at(const struct function_check *check, uint64_t address)
{
	const struct indexed_range *found =
		range_index_find(&check->in->description->frames, address);
	return found ? found->owner : NULL;
}

// What the debuggers make of the places that no FDE covers. Code that is not known defeats both.
struct uncovered {
	uint64_t address; // the first; 0 if there is none
	bool defeats_gdb, defeats_lldb;
};

static struct uncovered find_uncovered(const struct function_check *check)
{
	const struct stack_use *stack = &check->stack;
	struct uncovered found = {0};
	if (!stack->end) {
		uint64_t size = check->live.end - check->live.start;
		uint64_t last = check->live.end - MIN(size, PADDING_MAX + 1);
		found.address = !entry_at(check, check->live.start) ? check->live.start
				: !entry_at(check, last)	    ? last
								    : 0;
		found.defeats_gdb = found.defeats_lldb = found.address != 0;
	}
	vec_each (point, &stack->points) {
		if (entry_at(check, point->address))
			continue;
		if (!found.address)
			found.address = point->address;
		found.defeats_gdb |= !stack_use_gdb_can_guess(stack, point);
		found.defeats_lldb |= !stack_use_lldb_can_guess(stack, point);
	}
	return found;
}

static void report_uncovered(struct function_check *check, struct uncovered found)
{
	const struct frame_entry *first = entry_at(check, check->live.start);
	const struct frame_entry *stray = check->in->stray_frame;
	struct range range = check->function->range;
	if (first) {
		report_function(check, lost_by(check, SHORT_FDE, found.defeats_gdb, false),
				"The FDE for " RANGE_FORMAT " ends at 0x%" PRIx64
				", before 0x%" PRIx64 ".",
				RANGE_ARGS(range), first->program.start + first->program.size,
				found.address);
	} else if (stray) {
		report_function(check,
				lost_by(check, STRAY_FDE, found.defeats_gdb, found.defeats_lldb),
				"No FDE covers " RANGE_FORMAT "; %s has a%s one for " RANGE_FORMAT
				", where there is no function.",
				RANGE_ARGS(range), stray->section->name,
				stray->is_pc_relative ? " pc-relative" : "nother",
				RANGE_ARGS(range_of(stray->program.start, stray->program.size)));
	} else {
		const struct arch_frames *cpu = check->in->arch->frames;
		struct lint_verdict verdict = mending(
			check->in, lost_by(check, NO_FDE, found.defeats_gdb, found.defeats_lldb),
			"Add an FDE for it to .eh_frame or .debug_frame, or begin it with `%s`.",
			cpu->frame_setup);
		verdict.is_warning = !check->in->description->frames.len || !check->stack.end;
		if (check->stack.end)
			report_function(check, verdict,
					"No FDE covers " RANGE_FORMAT
					", and it keeps no frame that gdb recognises.",
					RANGE_ARGS(range));
		else
			report_function(check, verdict,
					"No FDE covers " RANGE_FORMAT
					", which only an %s frame would make up for.",
					RANGE_ARGS(range), cpu->fp_name);
	}
}

// lldb applies relocations only to sections named .debug_*, and has no base for DW_EH_PE_textrel.
static void check_encoding(struct function_check *check, const struct frame_entry *entry)
{
	bool is_unrelocated =
		entry->section->has_relocations && strcmp(entry->section->name, ".eh_frame") == 0;
	bool defeats_lldb = !check->stack.end;
	vec_each (point, &check->stack.points)
		defeats_lldb |= !check->stack.returns
					? entry->is_text_relative
					: !stack_use_lldb_can_guess(&check->stack, point);
	if (entry->is_text_relative || is_unrelocated)
		report_function(check,
				lost_by(check, is_unrelocated ? UNRELOCATED : TEXT_RELATIVE, false,
					defeats_lldb),
				"The FDE for " RANGE_FORMAT
				" has an address that %s. That is legal, but lldb cannot read it.",
				RANGE_ARGS(check->function->range),
				is_unrelocated ? "needs a relocation" : "is relative to .text");
}

struct row_cache {
	struct function_check *check;
	const struct frame_entry *entry;
	struct cfi_row row;
	unsigned runs;
};

// NULL where there is none, or the limit is reached.
static const struct cfi_row *row_at(struct row_cache *cache, uint64_t address)
{
	const struct frame_entry *entry = entry_at(cache->check, address);
	if (entry && entry == cache->entry && address >= cache->row.start &&
	    address < cache->row.end)
		return &cache->row;
	cache->entry = NULL;
	if (!entry || cache->runs++ >= ROWS_CHECKED_MAX ||
	    !object_spend(&cache->check->in->description->object,
			  (entry->program.initial_ops.len + entry->program.ops.len) /
				  OP_BYTES_PER_ITEM) ||
	    !cfi_row_at(&entry->program, address, &cache->row, NULL))
		return NULL;
	cache->entry = entry;
	return &cache->row;
}

enum lie { LIE_NONE, LIE_CFA_REGISTER, LIE_CFA_OFFSET, LIE_RETURN_ADDRESS, LIE_FP };

// REGISTER_NONE unless the CFA is a register plus an offset.
static unsigned cfa_register(const struct function_check *check, const struct cfi_row *row)
{
	return row->cfa.kind == CFI_REGISTER ? register_from_dwarf(check->in->arch, row->cfa.number)
					     : REGISTER_NONE;
}

static struct held value_at(const struct stack_point *point, unsigned number)
{
	return number == REGISTER_SP   ? point->sp
	       : number == REGISTER_FP ? point->fp
				       : (struct held){0};
}

static bool contradicts(const struct cfi_rule *rule, int64_t offset)
{
	return rule->kind == CFI_UNSPECIFIED || rule->kind == CFI_SAME_VALUE ||
	       (rule->kind == CFI_SAVED_AT_OFFSET && rule->offset != offset);
}

// `cfa` is the truth, as an offset from the stack pointer of the entry.
static enum lie find_lie(const struct function_check *check, const struct stack_point *point,
			 const struct cfi_row *row, int64_t cfa)
{
	const struct stack_use *stack = &check->stack;
	const struct arch *arch = check->in->arch;
	struct held base = value_at(point, cfa_register(check, row));
	if (row->cfa.kind == CFI_UNSPECIFIED || base.kind == HELD_NUMBER ||
	    (base.kind == HELD_CALLERS && stack->returns))
		return LIE_CFA_REGISTER;
	if (base.kind == HELD_STACK && row->cfa.offset != cfa - base.value)
		return LIE_CFA_OFFSET;
	if (!stack->returns || base.kind != HELD_STACK)
		return LIE_NONE;
	if (register_from_dwarf(arch, row->return_column) == REGISTER_NONE ||
	    (point->saved_return.kind == HELD_STACK &&
	     contradicts(&row->rules[row->return_column], point->saved_return.value - cfa)))
		return LIE_RETURN_ADDRESS;
	bool is_overwritten = point->fp.kind == HELD_NUMBER || point->fp.kind == HELD_STACK;
	if (is_overwritten && point->saved_fp.kind == HELD_STACK &&
	    contradicts(&row->rules[register_to_dwarf(arch, REGISTER_FP)],
			point->saved_fp.value - cfa))
		return LIE_FP;
	return LIE_NONE;
}

// A JIT whose code runs in its interpreter's frame may give every stub that frame, in one row.
static bool describes_host(const struct function_check *check, const struct stack_point *point,
			   const struct cfi_row *row)
{
	return !check->function->subprogram && row->start <= check->live.start &&
	       row->end >= check->live.end && row->cfa.offset > HOST_FRAME_MIN - point->sp.value;
}

static void report_lie(struct function_check *check, const struct stack_point *point,
		       const struct cfi_row *row, int64_t cfa, enum lie lie)
{
	const struct arch_frames *cpu = check->in->arch->frames;
	unsigned number = cfa_register(check, row);
	const char *base = number == REGISTER_FP ? cpu->fp_name : cpu->sp_name;
	struct lint_verdict of_cfa = lost_by(check, wrong_cfa(check->in), true, true);
	// The caller's frame pointer matters if its CFA counts from it, which is likely where this
	// one does.
	unsigned save_losses = lie != LIE_FP || number == REGISTER_FP ? LOSS_STACK : 0;
	if (lie == LIE_CFA_OFFSET)
		report_function(check, describes_host(check, point, row) ? HOSTS_CFA : of_cfa,
				"At 0x%" PRIx64 " the FDE says that the CFA is %s%+" PRId64
				", but the code has made it %s%+" PRId64 ".",
				point->address, base, row->cfa.offset, base,
				cfa - value_at(point, number).value);
	else if (lie == LIE_CFA_REGISTER && row->cfa.kind)
		report_function(check, of_cfa,
				"At 0x%" PRIx64 " the FDE takes the CFA from %s, which does not "
				"point into the frame.",
				point->address, cpu->fp_name);
	else if (lie == LIE_CFA_REGISTER)
		report_function(check, of_cfa, "At 0x%" PRIx64 " the FDE has not defined the CFA.",
				point->address);
	else
		report_function(check, losing(wrong_save(check->in), save_losses, save_losses),
				"At 0x%" PRIx64 " the %s%s is stored at CFA%+" PRId64
				", and the FDE does not say so.",
				point->address, lie == LIE_FP ? "caller's " : "return address",
				lie == LIE_FP ? cpu->fp_name : "",
				(lie == LIE_FP ? point->saved_fp : point->saved_return).value -
					cfa);
}

// Code that does not return may run in another's frame, as a trace does. Of such code the FDE is
// believed at the entry, and must keep in step from there.
static bool find_true_cfa(struct row_cache *cache, int64_t *ret)
{
	const struct cfi_row *row = row_at(cache, cache->check->live.start);
	int64_t pushed = arch_call_push(cache->check->in->arch);
	*ret = pushed;
	if (cache->check->stack.returns)
		return true;
	if (!row || cfa_register(cache->check, row) != REGISTER_SP ||
	    row->cfa.offset != (int32_t)row->cfa.offset)
		return false;
	*ret = row->cfa.offset;
	// One row for all of it is meant for its body, and tells nothing of the entry.
	return row->end < cache->check->live.end || *ret == pushed;
}

// Unwind data need be right only at calls. In a function without calls, it is reported only if it
// is right at no instruction.
static void compare_with_code(struct function_check *check)
{
	struct row_cache cache = {.check = check};
	const struct stack_use *stack = &check->stack;
	int64_t cfa;
	if (!find_true_cfa(&cache, &cfa))
		return;
	vec_each (point, &stack->points) {
		const struct cfi_row *row = row_at(&cache, point->address);
		if (!row)
			return;
		enum lie lie = find_lie(check, point, row, cfa);
		if (lie && (point->is_call || point == vec_last(&stack->points)))
			report_lie(check, point, row, cfa, lie);
		// A new row right after a call: it does not return, or pops its own arguments.
		if (point->is_call ? lie || row->end == point->next : !lie)
			return;
	}
}

void check_unwinding(struct function_check *check)
{
	struct object *object = &check->in->description->object;
	if (object->faults[PART_FRAMES] || object->faults[PART_CIES] || !is_for_own_cpu(check->in))
		return;
	struct uncovered uncovered = find_uncovered(check);
	if (uncovered.address)
		report_uncovered(check, uncovered);
	const struct frame_entry *entry = entry_at(check, check->live.start);
	if (!entry ||
	    !object_spend(object, (entry->program.initial_ops.len + entry->program.ops.len) /
					  OP_BYTES_PER_ITEM))
		return;
	struct cfi_row row;
	struct cfi_fault fault;
	if (!cfi_row_at(&entry->program, check->live.end - 1, &row, &fault)) {
		report_function(
			check, BAD_OPS,
			"The %s for " RANGE_FORMAT " has %s: 0x%02x, at byte %zu of its ops.",
			fault.in_initial_ops ? "CIE" : "FDE", RANGE_ARGS(check->function->range),
			fault.reason, fault.op, fault.offset);
		return;
	}
	check_encoding(check, entry);
	compare_with_code(check);
}
