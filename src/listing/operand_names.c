// Names the fields that a method's rows access, and the callees behind virtual slots and delegates.
#include "base/text.h"
#include "listing/constants.h"
#include "listing/passes.h"
#include "listing/values.h"

// Many small methods use no memory but their frame and what has a fixed address.
static bool follows_a_pointer(const struct listing *listing)
{
	const struct isa *isa = listing->isa;
	gpr_set frame = (gpr_set)1 << isa->stack_pointer;
	vec_each (row, &listing->rows) {
		const struct insn *insn = &row->insn;
		if (insn->reads & frame && gpr_set_has(insn->writes, isa->frame_pointer) &&
		    insn->operation == OPERATION_TAKE_ADDRESS && !insn->operands[1].index)
			frame |= (gpr_set)1 << isa->frame_pointer;
		int index = insn_find_operand(insn, INSN_MEMORY);
		const struct insn_operand *memory = &insn->operands[MAX(index, 0)];
		if (index >= 0 ? !row->refers_to && !memory->is_relative &&
					 !gpr_set_has(frame, isa->gpr_of(memory->base)) &&
					 !insn_checks_for_null(isa, insn)
			       : insn->operation == OPERATION_ADD && !(insn->writes & frame) &&
					 insn->operands[0].size == listing->arch->word_size)
			return true;
	}
	return false;
}

// A JIT stores a constant in a float field as an integer, directly or from the row before.
static void show_stored_float(struct listing *listing, struct listing_row *row)
{
	const struct insn_operand *to = &row->insn.operands[0], *from = to + 1;
	if (row->insn.operation != OPERATION_MOVE || to->kind != INSN_MEMORY)
		return;
	struct listing_row *source = row;
	if (from->kind == INSN_REGISTER && row != listing->rows.items && !row->label &&
	    row[-1].insn.operation == OPERATION_MOVE && row[-1].insn.operands[0].reg == from->reg)
		source--;
	if (source->insn.operands[1].kind != INSN_IMMEDIATE || source->note)
		return;
	struct strbuf *text = &listing->scratch;
	strbuf_truncate(text, 0);
	constant_format_float((uint64_t)source->insn.operands[1].value, to->size, text);
	const char *value = arena_strdup(&listing->texts, text->data);
	if (source == row)
		row->note = value;
	else if (!source->refers_to)
		source->refers_to = value;
}

static void apply(struct listing *listing, struct program *program, struct listing_row *row,
		  const struct operand_name *name)
{
	row->named = name;
	row->refers_to = name->text;
	if (name->code)
		row->callee = listing_ask(listing, program, USE_CALL, name->code).method;
	if (name->kind == NAME_VIRTUAL_CALLEE && !row->note)
		row->note = "virtual";
	if (name->kind == NAME_FLOAT_FIELD)
		show_stored_float(listing, row);
}

static const struct operand_names *find_names(struct listing *listing, struct program *program)
{
	struct tracking tracking = {
		.listing = listing,
		.program = program,
		.rt = program_typed_runtime(program, listing->method),
		.isa = listing->isa,
		.convention = listing_convention(listing),
		.word_size = listing->arch->word_size,
		.names = &listing->names,
	};
	if (!tracking.rt || !listing->idioms)
		return program_saved_names(program, listing->method);
	if (!follows_a_pointer(listing))
		return NULL;
	// A static constructor may set its fields more than once.
	const char *name = program_method_name(program, listing->method);
	tracking.follows_delegates =
		listing->idioms->delegate_entry && !(name && strstr(name, "..cctor("));
	if (tier_is_osr(program_method_version(program, listing->method).tier) &&
	    listing->arch->storage)
		program_method_info(program, listing->method,
				    (struct method_query){.parts = INFO_VARIABLES}, &tracking.info);
	dataflow_name_operands(&tracking);
	method_info_deinit(&tracking.info);
	return tracking.names;
}

void listing_name_operands(struct listing *listing, struct program *program)
{
	const struct operand_names *names = find_names(listing, program);
	struct listing_row *row = listing->rows.items;
	for (size_t i = 0; names && i < names->len; i++) {
		const struct operand_name *name = &names->items[i];
		while (row < vec_last(&listing->rows) && row->offset < name->offset)
			row++;
		if (row && row->offset == name->offset && !row->refers_to)
			apply(listing, program, row, name);
	}
}
