#include "runtime/cil_variables.h"

#include "base/sorted.h"
#include "base/text.h"
#include "runtime/cil_objects.h"

enum { VARIABLES_MAX = 1 << 14, STEPS_MAX = 1 << 24, STRUCT_DEPTH_MAX = 16 };

struct argument_use {
	const char *name;
	bool is_assigned; // or its address is taken
	uint32_t last_load;
	const struct cil_field *stored_in; // right after that load, or NULL
	bool has_field;			   // its places are now those of a closure's field
};

struct maker {
	const struct cil_variable_record *record;
	struct code_variables *out;
	struct il_locals names;
	struct argument_use *arguments;
	uint32_t argument_count, prologue_end;
	bool is_resumed; // a state machine's MoveNext, whose locals start afresh after each wait
	size_t steps;	 // methods with very many locals cost the square of their size
	struct variable_places places;
	struct offset_ranges ranges;
};

void arrivals_add(struct numbered_places *arrivals, uint32_t number, const struct storage *parts,
		  uint32_t count)
{
	struct numbered_place place = {.number = number, .part_count = count};
	for (uint32_t i = 0; i < count; i++)
		place.parts[i] = parts[i];
	if (arrivals)
		vec_push(arrivals, place);
}

static const struct cil_field *field_of(const struct cil_code *il, const struct cil_instruction *at)
{
	struct cil_item item = cil_code_item(il, (uint32_t)at->operand);
	return item.kind == ITEM_FIELD ? item.field : NULL;
}

static void read_arguments(struct maker *m)
{
	const struct cil_code *il = m->record->il;
	uint32_t first = m->record->types->self != NULL;
	m->argument_count = first + (uint32_t)m->record->types->parameters.len;
	m->arguments = xcalloc(m->argument_count + 1, sizeof(*m->arguments));
	m->arguments[0].name = first ? "this" : NULL;
	if (il->method->row && il->method->module) {
		const struct metadata *md = &il->method->module->md;
		struct row_list rows = metadata_list(md, COL_METHOD_PARAMS, il->method->row);
		for (uint32_t row; (row = metadata_list_next(md, &rows));) {
			uint32_t index = metadata_cell(md, COL_PARAM_SEQUENCE, row) - 1;
			if (index < m->argument_count - first)
				m->arguments[first + index].name =
					metadata_string(md, COL_PARAM_NAME, row);
		}
	}
	struct cil_instruction at;
	struct argument_use *loaded = NULL;
	for (uint32_t offset = 0; offset < il->body.code.len; offset += at.size) {
		if (cil_decode(il, offset, &at) != DECODED) {
			for (uint32_t i = 0; i < m->argument_count; i++)
				m->arguments[i].is_assigned = true;
			return;
		}
		enum cil_operation operation = at.opcode->operation;
		if (loaded)
			loaded->stored_in =
				operation == OP_STFLD && il->method->row ? field_of(il, &at) : NULL;
		loaded = NULL;
		if ((uint64_t)at.operand >= m->argument_count)
			continue;
		if (operation == OP_LDARG) {
			loaded = &m->arguments[at.operand];
			loaded->last_load = offset;
		}
		m->arguments[at.operand].is_assigned |=
			operation == OP_STARG || operation == OP_LDARGA;
	}
}

static struct offset_range range_of_position(const struct maker *m,
					     const struct code_position *position)
{
	bool is_last = position == vec_last(m->record->positions);
	return (struct offset_range){position->offset,
				     is_last ? m->record->method->size : position[1].offset};
}

// Code that comes from no IL, such as a block that throws, is in the scope of the whole method
// only.
static void set_scope(struct maker *m, struct il_scope scope, struct code_variable *variable)
{
	const struct code_positions *positions = m->record->positions;
	if ((!scope.start && scope.end >= m->record->il->body.code.len) || !positions->len)
		return;
	m->steps += positions->len;
	vec_each (position, positions)
		if (position->il_offset >= 0 && (uint32_t)position->il_offset >= scope.start &&
		    (uint32_t)position->il_offset < scope.end)
			vec_push(&m->ranges, range_of_position(m, position));
	variable_take_scope(variable, &m->ranges, &m->out->texts);
}

// Marks the IL that can be reached before anything is stored in a local.
static bool *find_unassigned(struct maker *m, uint32_t slot)
{
	const struct cil_code *il = m->record->il;
	bool *reached = xcalloc(il->body.code.len + 1, sizeof(*reached));
	VEC(int64_t) pending = {0};
	vec_push(&pending, 0);
	while (pending.len) {
		uint64_t offset = (uint64_t)vec_pop(&pending);
		struct cil_instruction at;
		if (offset >= il->body.code.len || reached[offset])
			continue;
		reached[offset] = true;
		m->steps += 1 + il->body.clauses.len;
		if (cil_decode(il, (uint32_t)offset, &at) != DECODED)
			continue;
		vec_each (clause, &il->body.clauses) {
			if (clause->try_offset != offset)
				continue;
			vec_push(&pending, clause->handler_offset);
			if (clause->kind == CLAUSE_FILTER)
				vec_push(&pending, clause->token_or_filter);
		}
		enum cil_operation operation = at.opcode->operation;
		if ((operation == OP_STLOC || operation == OP_LDLOCA) && at.operand == slot)
			continue;
		if (at.opcode->operand == OPERAND_BRANCH8 || at.opcode->operand == OPERAND_BRANCH32)
			vec_push(&pending, at.operand);
		for (uint32_t i = 0; operation == OP_SWITCH && i < at.operand; i++)
			vec_push(&pending, cil_switch_target(il, &at, i));
		if (operation != OP_BR && operation != OP_RET && operation != OP_THROW &&
		    operation != OP_LEAVE)
			vec_push(&pending, (int64_t)offset + at.size);
	}
	vec_deinit(&pending);
	return reached;
}

// Adds the parts of a place that are outside prologues, epilogues and the IL that is `unassigned`.
static void add_sound_parts(struct maker *m, const struct numbered_place *place,
			    const bool *unassigned)
{
	const struct code_positions *positions = m->record->positions;
	const struct code_position *at = code_position_at(positions, place->range.start);
	for (at = at ? at : positions->items;
	     positions->len && at <= vec_last(positions) && at->offset < place->range.end; at++) {
		struct offset_range range = range_of_position(m, at);
		range.start = MAX(range.start, place->range.start);
		range.end = MIN(range.end, place->range.end);
		m->steps++;
		// Mono's epilogue starts where the IL ends, with the restoring of registers.
		bool is_in_il = (uint32_t)at->il_offset < m->record->il->body.code.len;
		if (is_in_il ? unassigned && unassigned[at->il_offset]
			     : unassigned || at->il_offset != IL_UNMAPPED)
			continue;
		variable_places_add(&m->places, &m->out->texts, range, place->parts,
				    place->part_count);
	}
}

static void set_places(struct maker *m, uint32_t number, struct code_variable *variable)
{
	const struct cil_variable_record *record = m->record;
	const struct numbered_place *places = record->places.items;
	bool holds_garbage = number >= m->argument_count && !record->is_optimised &&
			     (!record->il->body.init_locals || m->is_resumed) && record->places.len;
	bool *unassigned = holds_garbage ? find_unassigned(m, number - m->argument_count) : NULL;
	for (size_t at = BISECT(i, record->places.len, places[i].number < number);
	     at < record->places.len && places[at].number == number && m->steps < STEPS_MAX; at++)
		add_sound_parts(m, &places[at], unassigned);
	free(unassigned);
	variable_take_places(variable, &m->places, &m->out->texts);
}

// Leads `part`, which holds a `holder`, on to what is `offset` bytes into it or into its referent.
static bool step_into(struct storage *part, const struct object_type *holder, uint32_t offset)
{
	if (part->size || offset > INT32_MAX / 2)
		return false;
	if (holder->kind != TYPE_STRUCT) {
		if (part->hop_count == STORAGE_HOPS_MAX)
			return false;
		part->hops[part->hop_count++] = (int32_t)offset;
	} else if (part->hop_count) {
		int32_t *last = &part->hops[part->hop_count - 1];
		return !__builtin_add_overflow(*last, (int32_t)offset, last);
	} else {
		part->offset += offset;
	}
	return part->hop_count || storage_is_memory(part);
}

// The variable of type `type` that is `offset` bytes into `holder`, or into its referent.
static struct code_variable part_of(struct maker *m, const struct code_variable *holder,
				    uint32_t offset, const struct object_type *type)
{
	struct code_variable inner = *holder;
	inner.type = variable_type_of(type);
	inner.is_unnamed = false;
	struct storage part;
	for (uint32_t i = 0; i < holder->place_count; i++) {
		part = holder->places[i].parts[0];
		if (step_into(&part, holder->type.object, offset))
			variable_places_add(&m->places, &m->out->texts, holder->places[i].range,
					    &part, 1);
	}
	m->steps += holder->place_count;
	variable_take_places(&inner, &m->places, &m->out->texts);
	inner.arrival.part_count = 0;
	if (holder->arrival.part_count) {
		part = holder->arrival.parts[0];
		inner.arrival.part_count = step_into(&part, holder->type.object, offset);
		inner.arrival.parts = arena_memdup(&m->out->texts, &part, sizeof(part));
	}
	return inner;
}

static struct code_variable without_byref(struct maker *m, struct code_variable variable)
{
	const struct object_type *type = variable.type.object;
	return type->kind == TYPE_BYREF ? part_of(m, &variable, 0, type->inner) : variable;
}

static const char *class_name(const struct cil_class *class)
{
	return class && class->enclosing ? class->name : "";
}

// Each of these two has Roslyn's names, and then those of mcs. "<>c" holds lambdas that capture
// nothing.
static bool is_closure_class(const struct cil_class *class)
{
	const char *name = class_name(class);
	return text_starts_with(name, "<>c") || (name[0] == '<' && strstr(name, ">c__AnonStorey"));
}

static bool is_state_machine(const struct object_type *type)
{
	const char *name = class_name(cil_type_of_object_type(type)->class),
		   *end = name[0] == '<' ? strrchr(name, '>') : NULL;
	return end && (text_starts_with(end, ">d") || text_starts_with(end, ">c__Iterator") ||
		       text_starts_with(end, ">c__async"));
}

static bool is_closure(const struct object_type *type)
{
	return is_closure_class(cil_type_of_object_type(type)->class);
}

static bool is_compilers_name(const char *name)
{
	return name[0] == '<' || name[0] == '$' || text_starts_with(name, "CS$") ||
	       text_starts_with(name, "VB$");
}

// A captured argument is copied into the closure by its only load. From then on it is the field.
static void merge_with_argument(struct maker *m, struct code_variable *argument,
				struct argument_use *use, const struct code_variable *field)
{
	vec_each (position, m->record->positions) {
		const struct code_variable *from =
			position->il_offset > (int32_t)use->last_load ? field : argument;
		struct offset_range range = range_of_position(m, position);
		for (uint32_t i = 0; position->il_offset >= 0 && i < from->place_count; i++) {
			const struct variable_place *place = &from->places[i];
			variable_places_add(
				&m->places, &m->out->texts,
				(struct offset_range){MAX(range.start, place->range.start),
						      MIN(range.end, place->range.end)},
				place->parts, place->part_count);
		}
		m->steps += from->place_count;
	}
	variable_take_places(argument, &m->places, &m->out->texts);
	argument->arrival.is_never_assigned = false;
	use->has_field = true;
}

static void add_field(struct maker *m, const struct code_variable *field)
{
	vec_each (known, m->out) {
		m->steps++;
		if (known->kind != VARIABLE_ARGUMENT || strcmp(known->name, field->name) != 0)
			continue;
		for (uint32_t i = 0; i < m->argument_count; i++)
			if (m->arguments[i].name == known->name && strcmp(known->name, "this") != 0)
				merge_with_argument(m, known, &m->arguments[i], field);
		return;
	}
	vec_push(m->out, *field);
}

// The instructions that assign the field or take its address, or that hand its closure on to
// another, whose code could do so.
static size_t count_changes(struct maker *m, const struct cil_code *il,
			    const struct cil_field *field)
{
	size_t count = 0;
	struct cil_instruction at;
	for (uint32_t offset = 0; offset < il->body.code.len; offset += at.size) {
		if (++m->steps >= STEPS_MAX || cil_decode(il, offset, &at) != DECODED)
			return SIZE_MAX;
		if (at.opcode->operation != OP_STFLD && at.opcode->operation != OP_LDFLDA)
			continue;
		const struct cil_field *other = field_of(il, &at);
		count += !other || other->type->class == field->owner->class ||
			 (other->owner->class == field->owner->class &&
			  strcmp(other->name, field->name) == 0);
	}
	return count;
}

// Roslyn calls a local that lives across an await or a yield "<name>5__N", and mcs "<name>__N".
// When Roslyn optimises, later locals take the field over. Unless the symbols tell how long it is
// the first one's, one that is assigned in several places keeps the field's name.
static bool name_hoisted_local(struct maker *m, const struct object_field *field,
			       struct code_variable *variable)
{
	const char *name = field->name, *end = name[0] == '<' ? strchr(name, '>') : NULL;
	bool is_numbered = end && (text_starts_with(end, ">5__") || text_starts_with(end, ">8__"));
	size_t index = is_numbered ? strtoul(end + strlen(">5__"), NULL, 10) - 1 : SIZE_MAX;
	if (index < m->names.hoisted.len)
		set_scope(m, m->names.hoisted.items[index], variable);
	if (!end || end == name + 1 || !(is_numbered || text_starts_with(end, ">__")))
		return false;
	struct cil_field declared = {.owner = cil_type_of_object_type(field->owner), .name = name};
	if (!is_numbered || index < m->names.hoisted.len ||
	    count_changes(m, m->record->il, &declared) <= 1)
		variable->name = arena_memdup(&m->out->texts, name + 1, (size_t)(end - name - 1));
	return true;
}

// `plain_kind` is that of the fields that have kept their names.
static void add_fields(struct maker *m, const struct code_variable *holder,
		       enum variable_kind plain_kind, unsigned depth)
{
	const struct type_layout *layout = object_type_layout(holder->type.object);
	for (size_t i = 0; i < layout->field_count && m->steps < STEPS_MAX; i++) {
		const struct object_field *field = &layout->fields[i];
		m->steps += STEPS_MAX / VARIABLES_MAX;
		struct code_variable variable = part_of(m, holder, field->offset, field->type);
		bool is_this =
			strcmp(field->name, "<>4__this") == 0 || strcmp(field->name, "$this") == 0;
		bool is_plain = !is_compilers_name(field->name);
		variable.name = is_this ? "this" : field->name;
		variable.kind = is_this	   ? VARIABLE_ARGUMENT
				: is_plain ? plain_kind
					   : VARIABLE_LOCAL;
		bool is_named = is_this || is_plain || name_hoisted_local(m, field, &variable);
		if (is_closure(field->type) && depth < STORAGE_HOPS_MAX)
			add_fields(m, &variable, VARIABLE_LOCAL, depth + 1);
		else if (is_named)
			add_field(m, &variable);
	}
}

static bool may_hold_reference(struct maker *m, const struct object_type *type, unsigned depth)
{
	if (type->kind != TYPE_STRUCT)
		return object_type_is_reference(type) || type->kind == TYPE_BYREF ||
		       type->kind == TYPE_OPAQUE;
	const struct type_layout *layout = object_type_layout(type);
	bool holds = !layout->is_known || depth == STRUCT_DEPTH_MAX || ++m->steps >= STEPS_MAX;
	for (size_t i = 0; !holds && i < layout->field_count; i++)
		holds = may_hold_reference(m, layout->fields[i].type, depth + 1);
	return holds;
}

static struct code_variable numbered_variable(struct maker *m, uint32_t number,
					      const struct object_type *type)
{
	const struct cil_variable_record *record = m->record;
	bool is_argument = number < m->argument_count;
	struct code_variable variable = {.kind = is_argument ? VARIABLE_ARGUMENT : VARIABLE_LOCAL,
					 .has_loose_fields = record->loosens_fields &&
							     type->kind == TYPE_STRUCT,
					 .type = variable_type_of(type)};
	set_places(m, number, &variable);
	const struct numbered_place *arrivals = record->arrivals.items;
	size_t at = BISECT(i, record->arrivals.len, arrivals[i].number < number);
	if (is_argument && at < record->arrivals.len && arrivals[at].number == number)
		variable.arrival = (struct variable_arrival){
			arena_memdup(&m->out->texts, arrivals[at].parts,
				     arrivals[at].part_count * sizeof(struct storage)),
			arrivals[at].part_count, m->prologue_end, !m->arguments[number].is_assigned,
			// After its last use, a struct's address may go to a callee that changes
			// it.
			record->moves_referents &&
				(arrivals[at].parts->hop_count || may_hold_reference(m, type, 0)),
			record->homes_arguments};
	return without_byref(m, variable);
}

static void add_argument(struct maker *m, uint32_t number)
{
	const struct method_types *types = m->record->types;
	bool is_this = types->self && number == 0;
	struct code_variable variable = numbered_variable(
		m, number, is_this ? types->self : types->parameters.items[number - !!types->self]);
	const char *name = m->arguments[number].name;
	variable.name = name && *name ? name : arena_printf(&m->out->texts, "arg%u", number);
	m->is_resumed |= is_this && is_state_machine(variable.type.object) &&
			 strcmp(m->record->il->method->name, "MoveNext") == 0;
	if (is_this && m->is_resumed)
		add_fields(m, &variable, VARIABLE_ARGUMENT, 0);
	else if (is_closure(variable.type.object))
		add_fields(m, &variable, VARIABLE_LOCAL, 0);
	else
		vec_push(m->out, variable);
}

// A local without a name is the compiler's own, if there is a symbol file.
static void add_local(struct maker *m, uint32_t slot, const struct il_local *named)
{
	const struct object_types *types = &m->record->types->locals;
	if (slot >= types->len || m->steps >= STEPS_MAX || m->out->len >= VARIABLES_MAX)
		return;
	struct code_variable variable =
		numbered_variable(m, m->argument_count + slot, types->items[slot]);
	variable.name = named ? arena_strdup(&m->out->texts, named->name)
			      : arena_printf(&m->out->texts, "loc%u", slot);
	variable.is_unnamed = !named;
	if (named)
		set_scope(m, named->scope, &variable);
	if (is_closure(types->items[slot]))
		add_fields(m, &variable, VARIABLE_LOCAL, 0);
	else if (named ? !is_compilers_name(variable.name) : variable.place_count)
		vec_push(m->out, variable);
}

static void add_locals(struct maker *m, bool has_symbols)
{
	const struct object_types *types = &m->record->types->locals;
	bool *is_named = xcalloc(types->len + 1, sizeof(*is_named));
	vec_each (named, &m->names) {
		is_named[MIN(named->slot, types->len)] = true;
		add_local(m, named->slot, named);
	}
	for (uint32_t slot = 0; slot < types->len; slot++)
		if (!is_named[slot] && (!has_symbols || is_closure(types->items[slot])))
			add_local(m, slot, NULL);
	free(is_named);
}

static bool may_change(struct maker *m, const struct cil_field *field)
{
	struct cil_class *closure = field->owner->class;
	const struct metadata *md = &closure->module->md;
	bool changes = closure->value_type || count_changes(m, m->record->il, field) > 1;
	struct cil_code lambda = {0};
	struct row_list rows = metadata_list(md, COL_TYPE_DEF_METHODS, closure->row);
	for (uint32_t row; !changes && (row = metadata_list_next(md, &rows));) {
		struct error *err = cil_code_read(closure->module, row, &lambda);
		changes = err || count_changes(m, &lambda, field);
		error_destroy(err);
	}
	cil_code_deinit(&lambda);
	return changes;
}

// An optimising compiler may keep a closure in no local. An argument that it has captured is then
// out of reach, and its own place is stale if anything can assign it there.
static void drop_captured_arguments(struct maker *m)
{
	for (struct argument_use *use = m->arguments; use < m->arguments + m->argument_count;
	     use++) {
		const struct cil_field *field = use->stored_in;
		if (!field || use->has_field || !field->owner ||
		    !is_closure_class(field->owner->class) || is_compilers_name(field->name) ||
		    !may_change(m, field))
			continue;
		vec_each (variable, m->out)
			if (variable->name == use->name)
				merge_with_argument(m, variable, use, &(struct code_variable){0});
	}
}

static void put_arguments_first(struct code_variables *variables)
{
	size_t count = 0;
	vec_each (variable, variables) {
		struct code_variable argument = *variable, *first_local = &variables->items[count];
		if (argument.kind != VARIABLE_ARGUMENT)
			continue;
		if (strcmp(argument.name, "this") == 0)
			first_local = variables->items;
		memmove(first_local + 1, first_local,
			(size_t)(variable - first_local) * sizeof(argument));
		*first_local = argument;
		count++;
	}
}

static int compare_numbers(const void *left, const void *right)
{
	const struct numbered_place *a = left, *b = right;
	return a->number != b->number ? COMPARE(a->number, b->number)
				      : COMPARE(a->range.start, b->range.start);
}

void cil_variables_make(struct cil_variable_record *record, struct code_variables *out)
{
	struct maker m = {.record = record, .out = out};
	vec_sort(&record->places, compare_numbers);
	vec_sort(&record->arrivals, compare_numbers);
	if (record->positions->len && record->positions->items[0].il_offset == IL_PROLOGUE &&
	    record->places.len)
		m.prologue_end = range_of_position(&m, record->positions->items).end;
	if (record->types->result->kind != TYPE_VOID)
		out->result = variable_type_of(record->types->result);
	read_arguments(&m);
	bool has_symbols =
		record->symbols &&
		cil_symbols_read_locals(record->symbols, record->il->method->row, &m.names);
	for (uint32_t number = 0; number < MIN(m.argument_count, VARIABLES_MAX); number++)
		add_argument(&m, number);
	add_locals(&m, has_symbols);
	drop_captured_arguments(&m);
	put_arguments_first(out);
	free(m.arguments);
	il_locals_deinit(&m.names);
	vec_deinit(&m.places);
	vec_deinit(&m.ranges);
	vec_deinit(&record->places);
	vec_deinit(&record->arrivals);
}
