// Names the variables that each instruction reads or writes.
#include <inttypes.h>

#include "arch/isa.h"
#include "arch/storage.h"
#include "listing/passes.h"
#include "program/arrivals.h"
#include "runtime/objects.h"

enum { STRUCT_DEPTH_MAX = 8, NAMES_MAX = INSN_OPERANDS_MAX * 2 };

struct namer {
	struct listing *listing;
	const struct arch_storage *registers;
	// Where each general register was copied from since the last label or call. Unoptimised
	// code loads a variable before each use.
	struct storage sources[GPR_COUNT_MAX];
	const char *names[NAMES_MAX];
	size_t count;
};

// Where `access` lies in the `size` bytes of `part`, or -1.
static int64_t distance_into(const struct storage *part, uint32_t size,
			     const struct storage *access)
{
	unsigned hops = part->hop_count;
	if (part->kind != access->kind || part->reg != access->reg || hops != access->hop_count ||
	    (hops && (part->offset != access->offset ||
		      memcmp(part->hops, access->hops, (hops - 1) * sizeof(*part->hops)) != 0)))
		return -1;
	uint64_t distance =
		hops ? (uint64_t)((int64_t)access->hops[hops - 1] - part->hops[hops - 1])
		     : (uint64_t)access->offset - (uint64_t)part->offset;
	return distance < MAX(size, 1) ? (int64_t)distance : -1;
}

static const struct object_field *field_holding(const struct object_type *type, uint64_t offset,
						uint32_t size)
{
	const struct type_layout *layout = object_type_layout(type);
	for (size_t i = 0; type->kind == TYPE_STRUCT && i < layout->field_count; i++) {
		const struct object_field *field = &layout->fields[i];
		if (*field->name && !field->bit_count && offset >= field->offset &&
		    offset + MAX(size, 1) <=
			    (uint64_t)field->offset + object_type_size(field->type))
			return field;
	}
	return NULL;
}

// Of `size` bytes at `offset` in the variable. A size of 0 is for its address.
static const char *name_part(struct namer *n, const struct code_variable *variable, uint64_t offset,
			     uint32_t size)
{
	struct strbuf *text = &n->listing->scratch;
	strbuf_truncate(text, 0);
	strbuf_add(text, variable->name);
	const struct object_type *type = variable->type.object;
	for (int depth = 0; type && depth < STRUCT_DEPTH_MAX; depth++) {
		bool is_whole = !offset && (!size || size >= object_type_size(type));
		const struct object_field *field =
			is_whole ? NULL : field_holding(type, offset, size);
		if (!field)
			break;
		strbuf_add_char(text, '.');
		object_field_format(field, text);
		offset -= field->offset;
		type = field->type;
	}
	if (offset)
		strbuf_printf(text, "+0x%" PRIx64, offset);
	return arena_strdup(&n->listing->texts, text->data);
}

// The variable that `access` is at that offset of the code, or NULL. One that is in scope goes
// first.
static const char *name_storage(struct namer *n, const struct storage *access, uint32_t offset)
{
	const char *name = NULL;
	vec_each (variable, &n->listing->info.variables) {
		const struct variable_place *place =
			access->kind ? variable_place_at(variable, offset) : NULL;
		for (uint32_t i = 0, before = 0; place && i < place->part_count; i++) {
			const struct storage *part = &place->parts[i];
			int64_t distance = distance_into(
				part, part->size ? part->size : variable->type.size, access);
			if (distance >= 0) {
				name = name_part(n, variable, before + (uint64_t)distance,
						 access->size);
				if (variable_is_in_scope(variable, offset))
					return name;
			}
			before += part->size;
		}
	}
	return name;
}

static void add_name(struct namer *n, const char *name)
{
	for (size_t i = 0; name && i < n->count; i++)
		if (strcmp(n->names[i], name) == 0)
			return;
	if (name && n->count < NAMES_MAX)
		n->names[n->count++] = name;
}

static struct storage in_register(const struct namer *n, unsigned reg, uint32_t size)
{
	int number = reg ? n->registers->dwarf_of(reg) : NO_DWARF_REGISTER;
	return number == NO_DWARF_REGISTER
		       ? (struct storage){0}
		       : (struct storage){STORED_IN_REGISTER, (uint16_t)number, .size = size};
}

static struct storage source_of(const struct namer *n, unsigned reg)
{
	int gpr = n->listing->isa->gpr_of(reg);
	return gpr == NO_GPR ? (struct storage){0} : n->sources[gpr];
}

static struct storage behind(struct storage pointer, const struct insn_operand *memory)
{
	if (pointer.hop_count == STORAGE_HOPS_MAX || memory->index || memory->segment)
		return (struct storage){0};
	pointer.hops[pointer.hop_count++] = (int32_t)memory->value;
	pointer.size = memory->size;
	return pointer;
}

static struct storage at_register(const struct namer *n, const struct insn_operand *memory)
{
	struct storage slot = in_register(n, memory->base, memory->size);
	if (!slot.kind || memory->index || memory->segment)
		return (struct storage){0};
	slot.kind = STORED_AT_REGISTER;
	slot.offset = memory->value;
	return slot;
}

// Of a register that is part of an address.
static const char *name_pointer(struct namer *n, unsigned reg, uint32_t offset)
{
	struct storage own = in_register(n, reg, n->listing->arch->word_size);
	struct storage source = source_of(n, reg);
	const char *name = name_storage(n, &own, offset);
	return name ? name : name_storage(n, &source, offset);
}

static void name_memory(struct namer *n, struct listing_row *row, int index, uint32_t when)
{
	const struct insn_operand *memory = &row->insn.operands[index];
	const struct storage ways[] = {at_register(n, memory),
				       behind(in_register(n, memory->base, 0), memory),
				       behind(source_of(n, memory->base), memory)};
	const char *name = NULL;
	for (size_t i = 0; !name && i < ARRAY_LEN(ways); i++)
		name = name_storage(n, &ways[i], i ? row->offset : when);
	const struct operand_name *field = row->named;
	bool has_path =
		field && field->path && field->is_from_start && !insn_calls_or_jumps(&row->insn);
	const char *base = name ? NULL : name_pointer(n, memory->base, row->offset);
	if (base && has_path)
		name = arena_printf(&n->listing->texts, "%s%s", base, field->path);
	row->variables_name_field = name && has_path;
	if (name && row->insn.operation == OPERATION_TAKE_ADDRESS)
		name = arena_printf(&n->listing->texts, "&%s", name);
	add_name(n, name ? name : base);
	add_name(n, name_pointer(n, memory->index, row->offset));
}

// Such an instruction mostly clears it, and makes no use of the variable that was there.
static bool works_on_one_register(const struct insn *insn)
{
	bool is_one = insn->operands[0].is_written;
	for (int i = 1; i < insn->operand_count; i++)
		is_one &= insn->operands[i].reg == insn->operands[0].reg;
	return is_one;
}

// What an instruction writes is looked up after it, where the variable has its new value.
static void name_row(struct namer *n, struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	n->count = 0;
	for (int i = 0; insn->operation != OPERATION_NOP && i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		uint32_t when = row->offset + (operand->is_written ? insn->length : 0);
		struct storage own = in_register(n, operand->reg, operand->size);
		if (operand->kind == INSN_MEMORY)
			name_memory(n, row, i, when);
		else if (operand->kind == INSN_REGISTER && (!i || !works_on_one_register(insn)))
			add_name(n, name_storage(n, &own, when));
	}
	if (n->count)
		row->variables = arena_memdup(&n->listing->texts, (const void *)n->names,
					      n->count * sizeof(*n->names));
	row->variable_count = (uint8_t)n->count;
}

static void follow_copies(struct namer *n, const struct insn *insn)
{
	const struct isa *isa = n->listing->isa;
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	struct storage source = {0};
	if (from->kind == INSN_MEMORY && n->registers->bytes_copied(insn)) {
		int base = isa->gpr_of(from->base);
		source = base == isa->frame_pointer || base == isa->stack_pointer
				 ? at_register(n, from)
				 : behind(source_of(n, from->base), from);
	}
	bool moves_frame = gpr_set_has(insn->writes, isa->stack_pointer) ||
			   gpr_set_has(insn->writes, isa->frame_pointer);
	bool may_change_sources = insn->flow != FLOW_NEXT && insn->flow != FLOW_CONDITIONAL;
	if (moves_frame || may_change_sources || (to->kind == INSN_MEMORY && to->is_written))
		memset(n->sources, 0, (size_t)isa->gpr_count * sizeof(*n->sources));
	for (int gpr = 0; gpr < isa->gpr_count && !moves_frame; gpr++)
		if (gpr_set_has(insn->writes, gpr))
			n->sources[gpr] = source;
}

void listing_name_variables(struct listing *listing)
{
	struct namer n = {listing, .registers = listing->arch->storage};
	if (!n.registers)
		return;
	arrivals_follow(listing->arch, listing->os, &listing->method->code,
			(struct bytes){(const uint8_t *)listing->code.data, listing->code.len},
			&listing->info);
	vec_each (row, &listing->rows) {
		if (row->label || row->region)
			memset(n.sources, 0, sizeof(n.sources));
		name_row(&n, row);
		follow_copies(&n, &row->insn);
	}
}
