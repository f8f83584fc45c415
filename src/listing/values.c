#include "listing/values.h"

#include "base/text.h"
#include "listing/constants.h"
#include "listing/passes.h"

enum { PARENTS_MAX = 64, FACTOR_MAX = 1 << 20, ROWS_SEARCHED_MAX = 8, TYPE_LOADS_MAX = 4 };

static const struct value unknown;
static const struct tested_place nowhere = {NO_GPR, NULL};

static struct value number_value(uint64_t number)
{
	return (struct value){.kind = VALUE_NUMBER, .number = number};
}

static struct value pointer_value(enum value_kind kind, const struct object_type *type,
				  int64_t offset)
{
	return offset == (int32_t)offset
		       ? (struct value){.kind = kind, .type = type, .offset = (int32_t)offset}
		       : unknown;
}

static bool is_pointer(struct value value)
{
	return value.kind >= VALUE_OBJECT && value.kind <= VALUE_DELEGATE;
}

// What a variable of the type holds. `type` may be NULL.
static struct value typed_value(const struct object_type *type)
{
	if (type && object_type_is_reference(type))
		return pointer_value(VALUE_OBJECT, type, 0);
	if (type && (type->kind == TYPE_BYREF || type->kind == TYPE_POINTER))
		return pointer_value(VALUE_VARIABLE, type->inner, 0);
	return unknown;
}

// What a register holds that has word `index` of a value of the type.
static struct value word_value(const struct tracking *tracking, const struct object_type *type,
			       unsigned index)
{
	if (!type || type->kind != TYPE_STRUCT)
		return typed_value(type);
	const struct member *member =
		program_member_at(tracking->program, type, POINTEE_VARIABLE,
				  (int64_t)index * tracking->word_size, tracking->word_size);
	return typed_value(member ? member->type : NULL);
}

struct value value_of_variable(const struct tracking *tracking, uint32_t offset,
			       struct storage where)
{
	vec_each (variable, &tracking->info.variables) {
		const struct variable_place *place = variable_place_at(variable, offset);
		const struct storage *part = place && place->part_count == 1 ? place->parts : NULL;
		if (part && part->kind == where.kind && part->reg == where.reg &&
		    part->offset == where.offset && !part->hop_count &&
		    variable->type.shape == SHAPE_REFERENCE)
			return typed_value(variable->type.object);
	}
	return unknown;
}

static struct value without_delegate(const struct tracking *tracking, struct value value)
{
	if (value.kind != VALUE_DELEGATE)
		return value;
	return typed_value(
		program_static_at(tracking->program, tracking->rt, value.number)->field.type);
}

// Of an array or a string. 0 for any other type, or if it is not known.
static uint32_t element_size(const struct object_type *type)
{
	if (type->kind == TYPE_STRING)
		return sizeof(uint16_t);
	return type->kind == TYPE_ARRAY ? object_type_size(type->inner) : 0;
}

static bool has_elements(struct value value)
{
	return value.kind == VALUE_ELEMENT ||
	       (value.kind == VALUE_OBJECT &&
		(value.type->kind == TYPE_ARRAY || value.type->kind == TYPE_STRING));
}

// The same place in any element. `pointer` has elements.
static struct value any_element(struct value pointer)
{
	int64_t size = element_size(pointer.type), offset = pointer.offset;
	if (pointer.kind == VALUE_OBJECT)
		offset -= object_type_layout(pointer.type)->elements_offset;
	return size ? pointer_value(VALUE_ELEMENT, pointer.type, (offset % size + size) % size)
		    : unknown;
}

static struct value as_element_if_among(struct value pointer)
{
	bool is_among =
		pointer.kind == VALUE_OBJECT && has_elements(pointer) &&
		pointer.offset >= (int64_t)object_type_layout(pointer.type)->elements_offset;
	return is_among ? any_element(pointer) : pointer;
}

static const struct object_type *common_class(const struct object_type *a,
					      const struct object_type *b)
{
	const struct object_type *of_a[PARENTS_MAX];
	size_t count = 0;
	for (; a && count < PARENTS_MAX; a = object_type_layout(a)->parent)
		of_a[count++] = a;
	for (int depth = 0; b && depth < PARENTS_MAX; depth++, b = object_type_layout(b)->parent)
		for (size_t i = 0; i < count; i++)
			if (of_a[i] == b)
				return b;
	return NULL;
}

struct value values_join(const struct tracking *tracking, struct value a, struct value b)
{
	a.is_argument = b.is_argument = a.is_argument && b.is_argument && values_equal(a, b);
	if (values_equal(a, b) || (is_pointer(a) && value_is_null(b)))
		return a;
	if (!is_pointer(b) || !is_pointer(a))
		return is_pointer(b) && value_is_null(a) ? b : unknown;
	a = as_element_if_among(without_delegate(tracking, a));
	b = as_element_if_among(without_delegate(tracking, b));
	if (values_equal(a, b))
		return a;
	if (a.kind != VALUE_OBJECT || b.kind != VALUE_OBJECT || a.offset != b.offset)
		return unknown;
	a.type = common_class(a.type, b.type);
	return a.type ? a : unknown;
}

static struct value argument_value(const struct tracking *tracking,
				   const struct method_types *types, const char *role)
{
	if (*role == ARGUMENT_THIS)
		return typed_value(types->self);
	if (*role == ARGUMENT_RETURN_BUFFER)
		return pointer_value(VALUE_VARIABLE, types->result, 0);
	unsigned word = *role == ARGUMENT_CONTINUED;
	size_t index = (size_t)(role[-(int)word] - '1');
	if (index >= MIN(types->parameters.len, 9U))
		return unknown;
	const struct object_type *type = types->parameters.items[index];
	// A larger struct that has one register is passed by reference, or partly as floats.
	bool is_split = word || role[1] == ARGUMENT_CONTINUED;
	if (type->kind == TYPE_STRUCT && !is_split && object_type_size(type) != tracking->word_size)
		return unknown;
	return word_value(tracking, type, word);
}

void values_at_entry(struct tracking *tracking, struct value *registers)
{
	const struct listing *listing = tracking->listing;
	const struct calling_convention *convention = tracking->convention;
	const struct method_summary *summary = program_method_summary(
		tracking->program, listing->method, INFO_VERSION | INFO_ARGUMENTS);
	const struct tier *tier = summary->version.tier;
	const char *roles = summary->arguments.roles;
	struct method_types types = {0};
	bool has_slots = listing->idioms->gives_arguments_slots || (tier && !tier->is_optimised);
	if (*roles && *roles != ARGUMENT_END && *roles != ARGUMENT_CONTINUED &&
	    !tier_is_osr(tier) &&
	    method_types_read(tracking->rt, &listing->method->code, false, &types)) {
		for (unsigned i = 0; i < convention->register_count && roles[i]; i++) {
			struct value *value = &registers[convention->registers[i]];
			*value = argument_value(tracking, &types, &roles[i]);
			value->is_argument = value->kind && has_slots;
		}
		for (unsigned i = 0;
		     convention->stack_word && i < ARGUMENT_REGISTERS_MAX && roles[i]; i++)
			tracking->stack_arguments[i] = argument_value(tracking, &types, &roles[i]);
	}
	method_types_deinit(&types);
}

struct value value_of_operand(const struct tracking *tracking, const struct value *registers,
			      const struct insn *insn, const struct insn_operand *operand)
{
	if (operand->kind == INSN_IMMEDIATE)
		return insn->operands[0].size < sizeof(uint32_t)
			       ? unknown
			       : number_value(
					 insn_truncate(operand->value, insn->operands[0].size));
	int gpr = operand->kind == INSN_REGISTER ? tracking->isa->gpr_of(operand->reg) : NO_GPR;
	if (gpr == NO_GPR)
		return unknown;
	struct value value = registers[gpr];
	bool is_small = value.kind == VALUE_MULTIPLE ||
			(value.kind == VALUE_NUMBER && value.number <= INT32_MAX);
	return operand->size == tracking->word_size ||
			       (is_small && operand->size >= sizeof(uint32_t))
		       ? value
		       : unknown;
}

static uint64_t known_factor(struct value value)
{
	return value.kind == VALUE_MULTIPLE ? value.number : 1;
}

static struct value multiple_of(uint64_t factor)
{
	return factor > 1 && factor <= FACTOR_MAX
		       ? (struct value){.kind = VALUE_MULTIPLE, .number = factor}
		       : unknown;
}

static struct value plus_number(const struct tracking *tracking, struct value value,
				uint64_t number)
{
	value.is_argument = false;
	if (!number)
		return value;
	if (value.kind == VALUE_NUMBER)
		return number_value(
			insn_truncate((int64_t)(value.number + number), tracking->word_size));
	if (!is_pointer(value))
		return unknown;
	value = without_delegate(tracking, value);
	value = pointer_value(value.kind, value.type, (int64_t)((uint64_t)value.offset + number));
	return value.kind == VALUE_ELEMENT ? any_element(value) : value;
}

// `pointer` plus some multiple of `stride`. Code may have folded a part of the way to an element
// into its index, so the field of a struct is certain only if the stride is that of the elements.
static struct value plus_index(struct value pointer, uint64_t stride)
{
	if (pointer.kind == VALUE_VARIABLE) {
		uint32_t size = object_type_size(pointer.type);
		return size && stride % size == 0 ? pointer : unknown;
	}
	uint32_t size = has_elements(pointer) ? element_size(pointer.type) : 0;
	if (size && stride % size == 0)
		return any_element(pointer);
	return size && (!pointer.type->inner || pointer.type->inner->kind != TYPE_STRUCT)
		       ? pointer_value(VALUE_ELEMENT, pointer.type, 0)
		       : unknown;
}

// base + index * scale + displacement
static struct value sum_of(const struct tracking *tracking, struct value base, struct value index,
			   unsigned scale, uint64_t displacement)
{
	if (is_pointer(index)) {
		if (scale != 1 || is_pointer(base))
			return unknown;
		struct value pointer = index;
		index = base;
		base = pointer;
	}
	if (index.kind == VALUE_NUMBER)
		return plus_number(tracking, base, index.number * scale + displacement);
	uint64_t stride = known_factor(index) * scale;
	if (is_pointer(base))
		return plus_index(plus_number(tracking, base, displacement), stride);
	return value_is_null(base) && !displacement ? multiple_of(stride) : unknown;
}

struct value value_of_address(const struct tracking *tracking, const struct value *registers,
			      const struct insn *insn, const struct insn_operand *memory)
{
	uint64_t address = (uint64_t)memory->value;
	if (memory->segment)
		return unknown;
	if (memory->is_relative)
		return number_value(address + insn->address + insn->length);
	struct value base = memory->base ? value_in_register(tracking, registers, memory->base)
					 : number_value(0);
	if (!memory->index)
		return base.kind ? plus_number(tracking, base, address) : unknown;
	if (memory->index == memory->base) // a multiplication by 3, 5 or 9
		return address ? unknown : multiple_of(known_factor(base) * (memory->scale + 1U));
	return sum_of(tracking, base, value_in_register(tracking, registers, memory->index),
		      memory->scale, address);
}

static void add_name(const struct tracking *tracking, const struct listing_row *row,
		     struct operand_name name)
{
	name.offset = row->offset;
	if (name.text && !row->refers_to)
		vec_push(tracking->names, name);
}

static struct code_constant ask(const struct tracking *tracking, enum constant_question question,
				uint64_t address)
{
	uint32_t size = question == ASK_MEMORY ? tracking->word_size : 0;
	return program_constant(tracking->program,
				(struct constant_query){question, size, address});
}

static struct value pointer_of(struct code_constant found)
{
	return found.kind == CONSTANT_POINTER ? number_value(found.number) : unknown;
}

// What freed code referred to may since have given its address to something else.
static bool is_still_meant(const struct tracking *tracking, enum reference_use use, uint64_t number)
{
	return !tracking->listing->method->code.freed ||
	       listing_ask(tracking->listing, tracking->program, use, number).name;
}

static struct value access_static(const struct tracking *tracking, const struct listing_row *row,
				  const struct insn_operand *memory, uint64_t address)
{
	bool loads_word = memory->size == tracking->word_size && !memory->is_written &&
			  row->insn.operation == OPERATION_MOVE;
	if (address < LOWEST_ADDRESS || row->insn.flow != FLOW_NEXT ||
	    (!loads_word && (row->refers_to || memory->is_relative)))
		return unknown;
	const struct static_variable *found =
		program_static_at(tracking->program, tracking->rt, address);
	// Precompiled code finds a static through a slot.
	if (!found)
		return loads_word && memory->is_relative &&
				       tracking->listing->method->code.kind == KIND_PRECOMPILED
			       ? pointer_of(ask(tracking, ASK_MEMORY, address))
			       : unknown;
	if (!is_still_meant(tracking, USE_MEMORY, address))
		return unknown;
	if (!row->refers_to)
		add_name(tracking, row,
			 (struct operand_name){
				 .text = program_reference(tracking->program, USE_MEMORY, address)
						 .name});
	if (!loads_word || found->field.inside % tracking->word_size ||
	    (found->field.inside && found->field.type->kind != TYPE_STRUCT))
		return unknown;
	if (found->holds_delegate && tracking->follows_delegates)
		return (struct value){.kind = VALUE_DELEGATE, .number = address};
	return word_value(tracking, found->field.type, found->field.inside / tracking->word_size);
}

static struct value access_member(const struct tracking *tracking, const struct listing_row *row,
				  struct value address, uint32_t size, bool is_from_start)
{
	address = as_element_if_among(address);
	if (!address.kind)
		return unknown;
	enum pointee pointee = address.kind == VALUE_OBJECT	? POINTEE_OBJECT
			       : address.kind == VALUE_VARIABLE ? POINTEE_VARIABLE
								: POINTEE_ELEMENT;
	const struct member *member =
		program_member_at(tracking->program, address.type, pointee, address.offset, size);
	if (!member)
		return unknown;
	bool is_float = member->type && member->type->kind == TYPE_FLOAT;
	// The name of a call is that of its callee.
	if (row->insn.flow == FLOW_NEXT)
		add_name(tracking, row,
			 (struct operand_name){.kind = is_float ? NAME_FLOAT_FIELD : NAME_FIELD,
					       .text = member->name,
					       .path = member->path,
					       .is_from_start = is_from_start});
	return typed_value(member->type);
}

static struct value load_from_table(const struct tracking *tracking, struct value table,
				    int32_t offset)
{
	if (table.kind == VALUE_TABLE && tracking->rt->ops->objects->has_virtual_chunks)
		return pointer_value(VALUE_CHUNK, table.type, offset);
	const struct virtual_callee *callee = program_virtual_callee(
		tracking->program, table.type, (struct virtual_slot){table.offset, offset});
	return callee ? (struct value){.kind = VALUE_VIRTUAL_CODE, .callee = callee} : unknown;
}

bool insn_checks_for_null(const struct isa *isa, const struct insn *insn)
{
	const struct insn_operand *memory = &insn->operands[0], *other = memory + 1;
	return insn->operation == OPERATION_COMPARE && memory->base && other->reg &&
	       other->reg != memory->base && isa->gpr_of(other->reg) == isa->gpr_of(memory->base);
}

struct value value_access(const struct tracking *tracking, const struct value *registers,
			  const struct listing_row *row, const struct insn_operand *memory,
			  struct value address)
{
	if (address.kind == VALUE_NUMBER)
		return access_static(tracking, row, memory, address.number);
	struct value base = value_in_register(tracking, registers, memory->base);
	if (memory->size == tracking->word_size && !memory->index && !memory->segment) {
		if (base.kind == VALUE_TABLE || base.kind == VALUE_CHUNK)
			return load_from_table(tracking, base, (int32_t)memory->value);
		if (base.kind == VALUE_DELEGATE &&
		    memory->value == tracking->listing->idioms->delegate_entry)
			return (struct value){.kind = VALUE_DELEGATE_CODE, .number = base.number};
	}
	if (!is_pointer(address))
		return unknown;
	address = without_delegate(tracking, address);
	if (address.kind == VALUE_OBJECT && !address.offset && memory->size == tracking->word_size)
		return pointer_value(VALUE_TABLE, address.type, 0);
	if (insn_checks_for_null(tracking->isa, &row->insn))
		return unknown;
	bool is_from_start = !base.offset && (base.kind == VALUE_OBJECT ||
					      (base.kind == VALUE_VARIABLE && !memory->index));
	return access_member(tracking, row, address, memory->size, is_from_start);
}

struct value value_of_arithmetic(const struct tracking *tracking, const struct value *registers,
				 const struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	if (insn->operand_count < 2 || insn->operands[0].kind != INSN_REGISTER)
		return unknown;
	const struct insn_operand *last = &insn->operands[insn->operand_count - 1];
	if (insn->operation == OPERATION_EXCLUSIVE_OR)
		return last->kind == INSN_REGISTER && last->reg == last[-1].reg ? number_value(0)
										: unknown;
	struct value left = value_of_operand(tracking, registers, insn, &last[-1]);
	uint64_t number = (uint64_t)last->value;
	if (insn->operation != OPERATION_ADD) {
		bool is_shift = insn->operation == OPERATION_SHIFT_LEFT;
		if (last->kind != INSN_IMMEDIATE || number > (is_shift ? 16 : FACTOR_MAX))
			return unknown;
		return multiple_of(known_factor(left) * (is_shift ? 1U << number : number));
	}
	if (insn->operands[0].size != tracking->word_size)
		return unknown;
	struct value sum =
		sum_of(tracking, left, value_of_operand(tracking, registers, insn, last), 1, 0);
	// Compilers take the address of a field in this way too.
	if (last->kind == INSN_IMMEDIATE && (!left.offset || !has_elements(left)) &&
	    (left.kind == VALUE_OBJECT || left.kind == VALUE_VARIABLE))
		access_member(tracking, row, sum, 0, false);
	return sum;
}

static const struct object_type *type_of_handle(const struct tracking *tracking,
						struct value handle)
{
	const struct runtime_object_ops *ops = tracking->rt->ops->objects;
	return handle.kind == VALUE_NUMBER && handle.number >= LOWEST_ADDRESS &&
			       ops->type_of_handle &&
			       is_still_meant(tracking, USE_VALUE, handle.number)
		       ? ops->type_of_handle(tracking->rt, handle.number)
		       : NULL;
}

// A struct of one word comes back in the register too.
static struct value result_value(const struct tracking *tracking, const struct object_type *type)
{
	if (type && type->kind == TYPE_STRUCT && object_type_size(type) != tracking->word_size)
		return unknown;
	return word_value(tracking, type, 0);
}

// What a call is given as the argument of that index. Of those on the stack, only a number that was
// just stored is known.
static struct value argument_of(const struct tracking *tracking, const struct value *registers,
				const struct listing_row *row, unsigned index)
{
	const struct calling_convention *convention = tracking->convention;
	if (!convention->stack_word)
		return registers[convention->registers[index]];
	int sp = tracking->isa->stack_pointer;
	for (int count = 0; count < ROWS_SEARCHED_MAX && row != tracking->listing->rows.items &&
			    !row->label && !row->region;
	     count++) {
		const struct insn *insn = &(--row)->insn;
		const struct insn_operand *to = &insn->operands[0];
		if (insn->flow != FLOW_NEXT || gpr_set_has(insn->writes, sp))
			break;
		if (to->is_written && tracking->isa->whole_gpr_of(to->base) == sp &&
		    to->value == (int64_t)index * convention->stack_word)
			return insn->operation == OPERATION_MOVE && to[1].kind == INSN_IMMEDIATE
				       ? value_of_operand(tracking, registers, insn, to + 1)
				       : unknown;
	}
	return unknown;
}

static struct value result_of(const struct tracking *tracking, const struct value *registers,
			      const struct listing_row *row, enum reference_use use,
			      uint64_t number, struct reference callee)
{
	const struct call_result *result =
		program_call_result(tracking->program, tracking->rt, use, number, callee);
	if (!result->handle_argument)
		return result_value(tracking, result->type);
	const struct object_type *type = type_of_handle(
		tracking, argument_of(tracking, registers, row, result->handle_argument - 1));
	// A Nullable<T> is boxed as a T.
	if (!type || (type->kind == TYPE_STRUCT && object_type_is(type, "System.Nullable")))
		return unknown;
	return pointer_value(result->is_unboxed ? VALUE_VARIABLE : VALUE_OBJECT, type, 0);
}

static void name_delegate_call(const struct tracking *tracking, const struct listing_row *row,
			       uint64_t field)
{
	struct code_constant found = ask(tracking, ASK_DELEGATE, field);
	struct operand_name name = {.kind = NAME_CALLEE, .code = found.number};
	// The runtime's own name for it is followed by a NUL.
	name.text = found.bytes.len
			    ? (const char *)found.bytes.data
			    : listing_ask(tracking->listing, tracking->program, USE_CALL, name.code)
				      .name;
	add_name(tracking, row, name);
}

// The last row before `row` that writes the register, if nothing can come between them. Adds what
// the rows from there on write to `changed`.
static const struct listing_row *writer_of(const struct tracking *tracking,
					   const struct listing_row *row, int gpr, gpr_set *changed)
{
	for (int count = 0; count < ROWS_SEARCHED_MAX && row != tracking->listing->rows.items &&
			    !row->label && !row->region && row[-1].insn.flow == FLOW_NEXT;
	     count++) {
		*changed |= (--row)->insn.writes;
		if (gpr_set_has(row->insn.writes, gpr))
			return row;
	}
	return NULL;
}

// The slots of interfaces lie before a table of virtual methods, and several methods share each.
static struct value call_interface(const struct tracking *tracking, const struct value *registers,
				   const struct listing_row *row)
{
	const struct runtime_idioms *idioms = tracking->listing->idioms;
	const struct insn_operand *slot = &row->insn.operands[0];
	// Where a call cannot read memory, the row before it does.
	if (slot->reg && row != tracking->listing->rows.items && !row->label &&
	    row[-1].insn.operation == OPERATION_MOVE && row[-1].insn.operands[0].reg == slot->reg)
		slot = &row[-1].insn.operands[1];
	const struct listing_row *indexer =
		slot->index && slot != row->insn.operands
			? writer_of(tracking, row - 1, tracking->isa->gpr_of(slot->index),
				    &(gpr_set){0})
			: NULL;
	const struct insn_operand *offset = indexer ? &indexer->insn.operands[1] : slot;
	if (!idioms->interface_prefix || slot->kind != INSN_MEMORY || slot->is_relative ||
	    offset->value >= 0 || (indexer && offset->kind != INSN_IMMEDIATE))
		return unknown;
	const struct listing_row *setter =
		writer_of(tracking, row, idioms->interface_register, &(gpr_set){0});
	if (!setter || !setter->refers_to ||
	    !text_starts_with(setter->refers_to, idioms->interface_prefix))
		return unknown;
	const char *name = setter->refers_to + strlen(idioms->interface_prefix);
	add_name(tracking, row, (struct operand_name){.kind = NAME_CALLEE, .text = name});
	struct value record = registers[idioms->interface_register];
	return record.kind == VALUE_NUMBER
		       ? result_of(tracking, registers, row, USE_VALUE, record.number,
				   (struct reference){.name = name})
		       : unknown;
}

// Reading a signature is slow, and most calls give nothing, or a number that is narrower than a
// pointer.
static bool may_give_pointer(const struct tracking *tracking, const struct listing_row *call)
{
	int result = tracking->convention->result;
	for (const struct listing_row *row = call + 1;
	     row <= vec_last(&tracking->listing->rows) && row - call <= ROWS_SEARCHED_MAX; row++) {
		const struct insn *insn = &row->insn;
		if (gpr_set_has(insn->reads, result)) {
			const struct insn_operand *last = &insn->operands[insn->operand_count > 1];
			return tracking->isa->gpr_of(last->reg) != result ||
			       last->size == tracking->word_size ||
			       insn_checks_for_null(tracking->isa, insn);
		}
		if (gpr_set_has(insn->writes, result) || insn->flow == FLOW_CALL ||
		    insn->flow == FLOW_RETURN || insn->flow == FLOW_TRAP)
			return false;
		if (insn->flow != FLOW_NEXT)
			break;
	}
	return true;
}

struct value value_of_call(const struct tracking *tracking, const struct value *registers,
			   const struct listing_row *row, struct value target)
{
	if (target.kind == VALUE_DELEGATE_CODE) {
		name_delegate_call(tracking, row, target.number);
		return unknown;
	}
	if (target.kind == VALUE_VIRTUAL_CODE) {
		add_name(tracking, row, target.callee->name);
		return result_value(tracking, target.callee->result);
	}
	if (!row->refers_to)
		return call_interface(tracking, registers, row);
	const struct insn_operand *operand = &row->insn.operands[0];
	bool is_slot = operand->kind == INSN_MEMORY;
	if (is_slot)
		target = value_of_address(tracking, registers, &row->insn, operand);
	else if (insn_branch_target(&row->insn, &target.number))
		target.kind = VALUE_NUMBER;
	if (target.kind != VALUE_NUMBER || row->insn.flow != FLOW_CALL ||
	    !may_give_pointer(tracking, row))
		return unknown;
	struct value result =
		result_of(tracking, registers, row, is_slot ? USE_CALL_SLOT : USE_CALL,
			  target.number, (struct reference){row->refers_to, row->callee});
	if (!result.kind && is_slot && !row->callee &&
	    tracking->listing->method->code.kind == KIND_PRECOMPILED)
		return pointer_of(ask(tracking, ASK_RESULT, target.number));
	return result;
}

static bool is_argument_slot(const struct tracking *tracking, const struct insn_operand *operand)
{
	return tracking->convention->stack_word && operand->kind == INSN_MEMORY &&
	       !operand->index && operand->value > 0 &&
	       tracking->isa->whole_gpr_of(operand->base) == tracking->isa->frame_pointer;
}

static bool loads_type(const struct tracking *tracking, const int64_t *offsets, size_t count)
{
	const struct runtime_idioms *idioms = tracking->listing->idioms;
	return count && !*offsets &&
	       (count == 1 || (idioms->loads_type && idioms->loads_type(offsets, count)));
}

// Goes back from a comparison through the loads that brought its first operand. If they read the
// type of an object that is still in its register or in an argument's slot, gives that place.
static struct tested_place place_of_tested(const struct tracking *tracking,
					   const struct value *registers,
					   const struct listing_row *row)
{
	int64_t offsets[TYPE_LOADS_MAX], *first = offsets + TYPE_LOADS_MAX;
	gpr_set changed = 0;
	const struct insn_operand *from = &row->insn.operands[0];
	while (!from->index && !from->segment) {
		if (is_argument_slot(tracking, from))
			return (struct tested_place){
				NO_GPR, loads_type(tracking, first,
						   (size_t)(offsets + TYPE_LOADS_MAX - first))
						? from
						: NULL};
		bool is_load = from->kind == INSN_MEMORY;
		int gpr = tracking->isa->whole_gpr_of(is_load ? from->base : from->reg);
		if (gpr == NO_GPR || first == offsets)
			break;
		if (is_load)
			*--first = from->value;
		size_t count = (size_t)(offsets + TYPE_LOADS_MAX - first);
		if (count && !gpr_set_has(changed, gpr) && registers[gpr].kind == VALUE_OBJECT) {
			bool is_type = loads_type(tracking, first, count) && !registers[gpr].offset;
			return (struct tested_place){is_type ? gpr : NO_GPR, NULL};
		}
		row = writer_of(tracking, row, gpr, &changed);
		if (!row || row->insn.operation != OPERATION_MOVE ||
		    row->insn.operands[1].kind != INSN_MEMORY)
			break;
		from = &row->insn.operands[1];
	}
	return nowhere;
}

struct tested_place value_if_equal(const struct tracking *tracking, const struct value *registers,
				   const struct listing_row *comparison, struct value *ret)
{
	const struct insn *insn = &comparison->insn;
	const struct insn_operand *left = &insn->operands[0], *right = left + 1;
	if (left->size != tracking->word_size)
		return nowhere;
	*ret = number_value(0);
	if (insn->operation == OPERATION_TEST && left->kind == INSN_REGISTER &&
	    left->reg == right->reg)
		return (struct tested_place){tracking->isa->whole_gpr_of(left->reg), NULL};
	struct value handle = value_of_operand(tracking, registers, insn, right);
	if (insn->operation != OPERATION_COMPARE || handle.kind != VALUE_NUMBER)
		return nowhere;
	if (!handle.number && is_argument_slot(tracking, left))
		return (struct tested_place){NO_GPR, left};
	// An inlined cast, or a guess of the JIT's, compares an object's type with a known one.
	struct tested_place place = place_of_tested(tracking, registers, comparison);
	const struct object_type *type =
		place.gpr == NO_GPR && !place.slot ? NULL : type_of_handle(tracking, handle);
	*ret = pointer_value(VALUE_OBJECT, type, 0);
	return type ? place : nowhere;
}
