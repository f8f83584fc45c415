// What each instruction does to the state, and what it demands of it.
#pragma once

#include "verify/report.h"

// steps.c
void step_run(struct checker *c);
// False, with a finding, if the stack has fewer values; the path is then lost.
bool need_values(struct checker *c, size_t count);
// Both return the new top, which holds until the next pop.
struct value *push(struct checker *c, struct value value);
struct value *push_type(struct checker *c, const struct cil_type *type);
struct value *push_element(struct checker *c, enum element element);
void report_uninitialized(struct checker *c, const struct value *value);
void check_stack_empty(struct checker *c, const char *where);
// The type of the step's token, or the one that its opcode implies.
const struct cil_type *step_type(struct checker *c);

// After need_values(). What was popped holds until the next push.
static inline struct value *pop_in_place(struct checker *c)
{
	struct value *value = &c->now.stack[--c->now.depth];
	if (value->flags & IS_UNINITIALIZED)
		report_uninitialized(c, value);
	return value;
}

static inline struct value pop(struct checker *c)
{
	return *pop_in_place(c);
}

// The same, but an uninitialized `this` may pass.
static inline struct value pop_raw(struct checker *c)
{
	return c->now.stack[--c->now.depth];
}

// assignable.c: whether a value may be used in some way. Each reports what does not fit.
enum sink {
	SINK_LOCAL,
	SINK_ARGUMENT,
	SINK_FIELD,
	SINK_ELEMENT,
	SINK_POINTEE,
	SINK_PARAMETER,
	SINK_RESULT,
	SINK_BOX,
	SINK_INSTANCE, // the object whose member is used
};

void check_assignable(struct checker *c, const struct value *value, const struct cil_type *type,
		      enum sink sink);
// `value` gives access to the members of `owner`: as an object, or as a value type's address.
void check_instance(struct checker *c, const struct value *value, const struct cil_type *owner);
// These return whether the value is of the kind, and known.
bool check_object(struct checker *c, const struct value *value);
bool check_index(struct checker *c, const struct value *value, const char *role);
// True only for a managed pointer, though an unmanaged one is correct too.
bool check_address(struct checker *c, const struct value *value);
void check_writable(struct checker *c, const struct value *address);
void report_operand(struct checker *c, const struct value *value, const char *expected);
// The instruction that converts a number to this kind.
const char *conversion_to(enum value_kind kind);

// pointers.c
struct origin origin_here(const struct checker *c, enum pointer_place place);
// Of a pointer into what `base` is or points to.
struct origin origin_inside(const struct checker *c, const struct value *base);
// Of a call's result, given its arguments.
struct origin origin_of_result(const struct checker *c, const struct value *arguments,
			       size_t count);
// `loaded` comes out of `holder`, or out of what that points to, and so may lead into the frame
// too.
void origin_inherit(const struct checker *c, struct value *loaded, const struct value *holder);
// A managed pointer or an object becomes a number as wide as an address.
void check_untracking(struct checker *c, const struct value *value);
// It is put where it does not fit at all. `action` is "stored in an int32 local" or the like.
void report_pointer_in_integer(struct checker *c, const struct value *value, const char *action,
			       const char *expected);
void report_pointer_in_field(struct checker *c, const struct value *value, const char *action,
			     const char *expected);
// `value` goes to memory in one of these `places`; INTO_CALLER for a result.
void check_escape(struct checker *c, const struct value *value, uint8_t places, const char *action);

// operands.c: the types and members that tokens name. False if the member is not known.
void check_type(struct checker *c, const struct cil_type *type);
// A type whose values an instruction loads, stores, boxes or tests for.
void check_type_operand(struct checker *c, const struct cil_type *type);
bool check_method_operand(struct checker *c, const struct cil_method *method);
bool check_field_operand(struct checker *c, const struct cil_field *field);
// `instance` may be NULL.
void check_access(struct checker *c, const struct cil_type *owner, const char *name, uint32_t flags,
		  const struct value *instance);

// statics.c. The step is one value short: true, with a finding, if its member needs no object.
bool report_needless_object(struct checker *c);
void report_instance_field(struct checker *c);
// True, with a finding, if a reference fails only in saying static or instance.
bool report_wrong_convention(struct checker *c, const struct cil_method *reference);
// These amend a finding of one value too few, or too many, if a member may be the reason.
void explain_missing_value(struct checker *c, struct finding *finding);
void explain_leftover(struct checker *c, struct finding *finding, const struct value *value);

// variables.c
void variables_declare(struct checker *c);
void variables_check(struct checker *c);
// Sets the state at the method's start.
void variables_start(struct checker *c);
// The whole of what `address` points to gets a new value, which came from `origin`.
void variables_overwrite(struct checker *c, const struct value *address, struct origin origin);
// One field of it does.
void variables_add_origin(struct checker *c, const struct value *address, struct origin origin);
// Of the pointers in a byref-like value, given it or its address; no places if that is not known.
struct origin variables_origin_within(const struct checker *c, const struct value *holder);

// The steps, named after their operations. Each finds its fixed operands on the stack.
void step_load_variable(struct checker *c);
void step_variable_address(struct checker *c);
void step_store_variable(struct checker *c);

void step_arithmetic(struct checker *c);
void step_shift(struct checker *c);
void step_unary(struct checker *c);
void step_convert(struct checker *c);
void step_compare(struct checker *c);
void step_test(struct checker *c);

void step_load_indirect(struct checker *c);
void step_store_indirect(struct checker *c);
void step_copy_object(struct checker *c);
void step_init_object(struct checker *c);
void step_block_operation(struct checker *c);
void step_localloc(struct checker *c);
void step_typed_reference(struct checker *c);

void step_box(struct checker *c);
void step_unbox(struct checker *c);
void step_cast(struct checker *c);
void step_new_array(struct checker *c);
void step_array_length(struct checker *c);
void step_element(struct checker *c);
void step_field(struct checker *c);

void step_call(struct checker *c);
void step_call_indirect(struct checker *c);
void step_new_object(struct checker *c);
void step_jump(struct checker *c);
void step_return(struct checker *c);
void step_function(struct checker *c);
// The arguments are those of a delegate's constructor.
void check_delegate(struct checker *c, const struct cil_type *delegate, const struct value *target,
		    const struct value *function);
// Whether calling `method` on `instance` without dispatch could skip an override.
bool skips_override(const struct cil_method *method, const struct value *instance);
