// Arguments and locals. Those that can hold a pointer have a cell in the state, so that its origin
// flows through them.
#include "verify/steps.h"

enum { SAVED_CELLS_MAX = 4 << 20 };

static void declare(struct checker *c, const struct cil_type *type)
{
	bool pinned = type->element == ELEMENT_PINNED;
	vec_push(&c->variables, (struct variable){pinned ? type->inner : type, NO_CELL, pinned});
}

static bool has_this(const struct checker *c)
{
	uint8_t convention = c->method->signature->convention;
	return convention & CONVENTION_HAS_THIS && !(convention & CONVENTION_EXPLICIT_THIS) &&
	       c->method->owner;
}

void variables_declare(struct checker *c)
{
	const struct cil_type *owner = c->method->owner;
	const struct cil_types *params = c->method->signature->params, *locals = c->code->locals;
	if (has_this(c))
		declare(c,
			cil_is_value_type(owner) ? cil_type_around(ELEMENT_BYREF, owner) : owner);
	for (uint32_t i = 0; i < params->len; i++)
		declare(c, params->items[i]);
	c->argument_count = (uint32_t)c->variables.len;
	for (uint32_t i = 0; locals && i < locals->len; i++)
		declare(c, locals->items[i]);
}

static bool holds_managed_pointer(const struct checker *c, const struct variable *variable)
{
	return variable->pinned || variable->type->element == ELEMENT_BYREF ||
	       cil_is_byref_like(c->method, variable->type);
}

static bool holds_address(const struct variable *variable)
{
	enum element element = variable->type->element;
	return element == ELEMENT_POINTER || element == ELEMENT_I || element == ELEMENT_U;
}

static void follow(struct checker *c, struct variable *variable)
{
	if (variable->cell == NO_CELL && c->cell_count < CELLS_MAX &&
	    c->cell_count * c->blocks.len < SAVED_CELLS_MAX) {
		c->followed[c->cell_count] = variable;
		variable->cell = c->cell_count++;
	}
}

// The runtime loads the type of every variable, used or not.
void variables_check(struct checker *c)
{
	c->step = c->cell_count = 0;
	bool is_static = c->method->flags & MEMBER_STATIC;
	if (c->method->row &&
	    is_static == !!(c->method->signature->convention & CONVENTION_HAS_THIS))
		REPORT_HINT(c, RULE_BAD_BODY,
			    "Make the static flag and the signature's `instance` agree.", NULL,
			    "the method is %s, but its signature %s this",
			    is_static ? "static" : "not static", is_static ? "has" : "lacks");
	vec_each (variable, &c->variables) {
		if (variable->type->element == ELEMENT_VOID)
			REPORT(c, RULE_BAD_TYPE, NULL, "%s has the type void",
			       variable_text(c, variable));
		else if (variable > c->variables.items || !has_this(c))
			check_type(c, variable->type);
		if (c->context->doubt)
			report_doubt(c);
		if (holds_managed_pointer(c, variable))
			follow(c, variable);
	}
	check_type(c, c->method->signature->result);
	report_doubt(c);
	vec_each (variable, &c->variables)
		if (holds_address(variable))
			follow(c, variable);
	c->now.cells = arena_alloc(&c->arena, c->cell_count, sizeof(struct origin));
}

static uint32_t root_of(const struct checker *c, const struct variable *variable)
{
	return (uint32_t)(variable - c->variables.items) + 1;
}

void variables_start(struct checker *c)
{
	const struct cil_type *owner = c->method->owner;
	bool constructs = has_this(c) && strcmp(c->method->name, ".ctor") == 0 &&
			  !cil_is_value_type(owner) && cil_base_of(owner);
	c->now.depth = 0;
	c->now.this_state = constructs ? THIS_PENDING : THIS_READY;
	for (uint32_t cell = 0; cell < c->cell_count; cell++) {
		const struct variable *variable = c->followed[cell];
		bool given = root_of(c, variable) <= c->argument_count && !holds_address(variable);
		c->now.cells[cell] =
			given ? (struct origin){NO_STEP, root_of(c, variable), INTO_CALLER}
			      : (struct origin){0};
	}
}

// The variable of this step. If it does not exist, which layout.c has reported, this returns NULL
// and the path is not followed further.
static struct variable *this_variable(struct checker *c)
{
	struct variable *variable = step_variable(c, this_step(c));
	c->path_is_lost |= !variable;
	return variable;
}

static void check_zeroed(struct checker *c, const struct variable *variable)
{
	if (!c->code->body.init_locals && root_of(c, variable) > c->argument_count)
		REPORT(c, RULE_LOCALS_INIT, NULL,
		       "%s is used, and the method does not zero its locals",
		       variable_text(c, variable));
}

static bool is_this(const struct checker *c, const struct variable *variable)
{
	return variable == c->variables.items && has_this(c);
}

void step_load_variable(struct checker *c)
{
	const struct variable *variable = this_variable(c);
	if (!variable)
		return;
	check_zeroed(c, variable);
	struct value *value = push_type(c, variable->type);
	if (variable->cell != NO_CELL) {
		value->origin = c->now.cells[variable->cell];
		if (value->origin.step == NO_STEP)
			value->origin.step = c->step;
	} else if (value->kind == VALUE_OBJECT) {
		value->origin.root = root_of(c, variable);
	}
	if (is_this(c, variable)) {
		value->flags |= c->this_is_reassigned ? 0 : IS_THIS;
		value->flags |= c->now.this_state & THIS_PENDING ? IS_UNINITIALIZED : 0;
	}
}

static void set_cell(struct checker *c, const struct variable *variable, struct origin origin)
{
	if (variable->cell == NO_CELL)
		return;
	c->now.cells[variable->cell] = origin;
	flow_reach_handlers(c);
}

static void check_this_ready(struct checker *c, const struct variable *variable)
{
	if (is_this(c, variable) && c->now.this_state & THIS_PENDING)
		REPORT(c, RULE_THIS_UNINITIALIZED, NULL,
		       "%s is applied to this before the base constructor has run",
		       this_mnemonic(c));
}

void step_variable_address(struct checker *c)
{
	const struct variable *variable = this_variable(c);
	if (!variable)
		return;
	check_zeroed(c, variable);
	check_this_ready(c, variable);
	if (variable->type->element == ELEMENT_BYREF)
		REPORT_HINT(c, RULE_POINTER_TYPE,
			    "The variable holds a pointer already: load it with ldloc or ldarg.",
			    NULL, "%s makes a pointer to the managed pointer in %s",
			    this_mnemonic(c), variable_text(c, variable));
	// The variable may now be written through its address, so forget its origin.
	if (holds_address(variable))
		set_cell(c, variable, (struct origin){0});
	push_type(c, cil_type_around(ELEMENT_BYREF, variable->type))->origin =
		origin_here(c, INTO_FRAME);
}

void step_store_variable(struct checker *c)
{
	const struct variable *variable = this_variable(c);
	if (!variable)
		return;
	struct value value = pop(c);
	check_this_ready(c, variable);
	check_assignable(c, &value, variable->type,
			 root_of(c, variable) > c->argument_count ? SINK_LOCAL : SINK_ARGUMENT);
	struct origin origin = value.origin;
	if (holds_address(variable)) {
		origin.places &= INTO_FRAME;
	} else if (variable->pinned &&
		   (value.kind == VALUE_BYREF || (value.kind == VALUE_OBJECT && value.type))) {
		origin.step = origin.places ? origin.step : value.step;
		origin.places = origin.places & INTO_FRAME ? INTO_FRAME : INTO_PINNED;
	}
	set_cell(c, variable, origin);
}

// The variable that `address` was just taken of, or NULL.
static const struct variable *addressed_variable(const struct checker *c,
						 const struct value *address)
{
	if (address->kind != VALUE_BYREF || !(address->flags & IS_DIRECT))
		return NULL;
	const struct il_step *maker = &c->steps.items[address->step];
	enum cil_operation operation = maker->at.opcode->operation;
	return operation == OP_LDLOCA || operation == OP_LDARGA ? step_variable(c, maker) : NULL;
}

// Whether the old value may be read between the step that took its address and this one.
static bool may_be_read_since(struct checker *c, uint32_t maker, const struct variable *variable)
{
	if (maker > c->step ||
	    (c->step > maker + 2 && c->steps.items[maker + 1].at.opcode->operation == OP_DUP))
		return true;
	for (uint32_t i = maker + 1; i < c->step; i++)
		if (--c->fuel < 0 || step_variable(c, &c->steps.items[i]) == variable)
			return true;
	return false;
}

void variables_overwrite(struct checker *c, const struct value *address, struct origin origin)
{
	const struct variable *variable = addressed_variable(c, address);
	if (!variable || !holds_managed_pointer(c, variable))
		return;
	if (c->options.is_yield && !c->recording && !may_be_read_since(c, address->step, variable))
		c->steps.items[address->step].marks |= ONLY_WRITES;
	set_cell(c, variable, origin);
}

void variables_add_origin(struct checker *c, const struct value *address, struct origin origin)
{
	const struct variable *variable = addressed_variable(c, address);
	if (!variable || variable->cell == NO_CELL || !origin.places)
		return;
	origin_merge(&origin, c->now.cells[variable->cell]);
	set_cell(c, variable, origin);
}

struct origin variables_origin_within(const struct checker *c, const struct value *holder)
{
	const struct variable *variable = addressed_variable(c, holder);
	if (variable && variable->cell != NO_CELL && holds_managed_pointer(c, variable))
		return c->now.cells[variable->cell];
	return holder->kind == VALUE_STRUCT ? holder->origin : (struct origin){0};
}
