// Calls, constructors and returns (ECMA-335 III.2.1, III.2.4, III.3.19, III.4.2, III.4.21).
#include "verify/steps.h"

// A call's values, taken off the stack. They hold until the next push.
struct arguments {
	struct value *instance; // NULL if there is none
	struct value *all;	// with the instance
	size_t count;
};

static bool has_instance(const struct cil_signature *signature)
{
	return signature->convention & CONVENTION_HAS_THIS &&
	       !(signature->convention & CONVENTION_EXPLICIT_THIS);
}

static bool is_constructor(const struct cil_method *method)
{
	return method->name[0] == '.' && strcmp(method->name, ".ctor") == 0;
}

static const char *method_text(struct checker *c, const struct cil_method *method)
{
	return member_text(c, method->owner, method->name);
}

// Checks all but the instance.
static bool take_arguments(struct checker *c, const struct cil_signature *signature,
			   bool with_instance, struct arguments *ret)
{
	const struct cil_types *params = signature->params;
	if (!need_values(c, (size_t)params->len + with_instance))
		return false;
	for (uint32_t i = params->len; i-- > 0;)
		check_assignable(c, pop_in_place(c), params->items[i], SINK_PARAMETER);
	c->now.depth -= with_instance;
	struct value *first = &c->now.stack[c->now.depth];
	*ret = (struct arguments){with_instance ? first : NULL, first, params->len + with_instance};
	if (this_step(c)->marks & IS_YIELD)
		yield_check(c);
	return true;
}

static void push_result(struct checker *c, const struct cil_type *type,
			const struct arguments *arguments)
{
	if (type->element == ELEMENT_VOID)
		return;
	bool holds_pointer = type->element == ELEMENT_BYREF || cil_is_byref_like(c->method, type);
	struct origin origin = holds_pointer ? origin_of_result(c, arguments->all, arguments->count)
					     : (struct origin){0};
	struct value *result = push_type(c, type);
	if (holds_pointer) {
		origin.root = origin.root ? origin.root : result->origin.root;
		result->origin = origin;
	}
	if (this_step(c)->prefixes & PREFIX_READONLY)
		result->flags |= IS_READONLY;
}

static void check_tail_call(struct checker *c, const struct arguments *arguments)
{
	const struct il_step *step = this_step(c);
	if (!(step->prefixes & PREFIX_TAIL))
		return;
	if (c->step + 1 >= c->steps.len || step[1].at.opcode->operation != OP_RET)
		REPORT_HINT(c, RULE_BAD_TAIL_CALL,
			    "Put ret right after the call, or drop the tail. prefix.", NULL,
			    "a tail call is not followed by ret");
	else
		check_stack_empty(c, "under the arguments of a tail call");
	for (size_t i = 0; i < arguments->count; i++) {
		const struct value *value = &arguments->all[i];
		if (value->kind == VALUE_BYREF && value->origin.places & INTO_FRAME)
			REPORT(c, RULE_BAD_TAIL_CALL, value,
			       "a tail call is given a pointer into the frame that it removes");
		else if (value->kind == VALUE_BYREF)
			REPORT(c, RULE_TAIL_POINTER, value, "a tail call is given %s",
			       a_value(c, value));
	}
}

// The type after `constrained.`, which the current step has.
static const struct cil_type *constrained_type(const struct checker *c)
{
	const struct il_step *step = this_step(c);
	while (step->at.opcode->operation != OP_PREFIX ||
	       step->at.opcode->detail != PREFIX_CONSTRAINED)
		step--;
	return step->item.type;
}

bool skips_override(const struct cil_method *method, const struct value *instance)
{
	if ((method->flags & (METHOD_VIRTUAL | METHOD_FINAL)) != METHOD_VIRTUAL ||
	    instance->flags & IS_THIS || instance->kind != VALUE_OBJECT ||
	    (instance->type && cil_is_value_type(instance->type)))
		return false;
	const struct cil_class *class = cil_class_of(method->owner);
	return class && !(class->flags & CLASS_SEALED);
}

static void check_dispatch(struct checker *c, const struct cil_method *method)
{
	const struct il_step *step = this_step(c);
	bool is_virtual_call = step->at.opcode->operation == OP_CALLVIRT;
	bool is_static = !(method->signature->convention & CONVENTION_HAS_THIS);
	bool constrained = step->prefixes & PREFIX_CONSTRAINED;
	const char *fault = NULL, *hint = NULL;
	if (is_virtual_call && is_static) {
		fault = "static method";
		hint = "Use call, and load no object.";
		c->now.depth_in_doubt = true;
	} else if (!is_virtual_call && constrained && !is_static) {
		fault = "instance method";
		hint = "Use callvirt after constrained.";
	} else if (!is_virtual_call && !constrained && method->flags & METHOD_ABSTRACT) {
		fault = "abstract method";
		hint = is_static ? "Put constrained. before the call, with the implementing type."
				 : "Use callvirt.";
	}
	if (fault)
		REPORT_HINT(c, RULE_BAD_CALL, hint, NULL, "%s%s cannot call the %s %s",
			    constrained ? "constrained. " : "", this_mnemonic(c), fault,
			    method_text(c, method));
}

static void check_constrained(struct checker *c, const struct cil_method *method,
			      const struct value *instance)
{
	const struct cil_type *type = constrained_type(c);
	if (instance)
		check_assignable(c, instance, cil_type_around(ELEMENT_BYREF, type), SINK_INSTANCE);
	if (!method->owner || cil_is_subtype(c->method, type, method->owner))
		return;
	// At run time a subclass, or the type argument of a generic parameter, may have the method.
	enum rule rule =
		cil_is_value_type(type) || !instance ? RULE_TYPE_MISMATCH : RULE_MISSING_CAST;
	REPORT_HINT(c, rule,
		    "Constrain the call to a type that has the method, or add that constraint to "
		    "the generic parameter.",
		    NULL, "the call is constrained to %s, which is not known to be %s",
		    type_text(c, type), a_type(c, method->owner));
}

static void check_constructor_call(struct checker *c, const struct cil_method *method,
				   const struct arguments *arguments)
{
	const struct value *instance = arguments->instance;
	if (cil_is_value_type(method->owner)) {
		check_writable(c, instance);
		variables_overwrite(c, instance,
				    origin_of_result(c, arguments->all + 1, arguments->count - 1));
		return;
	}
	if (!(instance->flags & IS_UNINITIALIZED)) {
		if (instance->kind != VALUE_UNKNOWN)
			REPORT(c, RULE_CONSTRUCTOR_CALL, instance,
			       "%s is called on an object that is already constructed",
			       method_text(c, method));
		return;
	}
	const struct cil_type *own = c->method->owner;
	if (method->owner != own && method->owner != cil_base_of(own))
		REPORT(c, RULE_CONSTRUCTOR_CALL, NULL,
		       "%s is a constructor neither of this class nor of its direct base",
		       method_text(c, method));
	else if (c->now.this_state & THIS_READY)
		REPORT(c, RULE_CONSTRUCTOR_CALL, NULL,
		       "on some path %s is the second constructor to run", method_text(c, method));
	c->now.this_state = THIS_READY;
	for (uint32_t i = 0; i < c->now.depth; i++)
		c->now.stack[i].flags &= (uint8_t)~IS_UNINITIALIZED;
	flow_reach_handlers(c);
}

static void check_receiver(struct checker *c, const struct cil_method *method,
			   const struct arguments *arguments)
{
	const struct value *instance = arguments->instance;
	bool is_virtual_call = this_step(c)->at.opcode->operation == OP_CALLVIRT;
	// F# calls base constructors with callvirt, and the runtimes treat that as call.
	if (is_virtual_call && is_constructor(method)) {
		REPORT_HINT(c, RULE_CALL_KIND, "Use call.", NULL,
			    "callvirt names the constructor %s", method_text(c, method));
	} else if (is_virtual_call && cil_is_value_type(method->owner)) {
		REPORT(c, RULE_CALL_KIND, NULL, "callvirt names %s, a method of a value type",
		       method_text(c, method));
		if (instance->kind == VALUE_OBJECT)
			return;
	}
	unsigned faults = c->faults;
	check_instance(c, instance, method->owner);
	// The object may have been left out, and another value taken for it.
	c->now.depth_in_doubt |= c->faults != faults;
	if (is_constructor(method))
		check_constructor_call(c, method, arguments);
	else if (instance->flags & IS_UNINITIALIZED)
		REPORT(c, RULE_THIS_UNINITIALIZED, instance,
		       "%s is called before the base constructor has run", method_text(c, method));
	else if (!is_virtual_call && !(method->flags & METHOD_ABSTRACT) &&
		 skips_override(method, instance))
		REPORT(c, RULE_CALL_KIND, instance,
		       "call runs the virtual %s on an object other than this, skipping any "
		       "override",
		       method_text(c, method));
}

void step_call(struct checker *c)
{
	const struct il_step *step = this_step(c);
	const struct cil_method *method = step->item.method;
	bool known = check_method_operand(c, method);
	if (known)
		check_dispatch(c, method);
	struct arguments arguments;
	if (!take_arguments(c, method->signature, has_instance(method->signature), &arguments))
		return;
	if (step->prefixes & PREFIX_CONSTRAINED)
		check_constrained(c, method, arguments.instance);
	else if (arguments.instance && method->owner)
		check_receiver(c, method, &arguments);
	if (known)
		check_access(c, method->owner, method->name, method->flags, arguments.instance);
	check_tail_call(c, &arguments);
	push_result(c, method->signature->result, &arguments);
}

// Whether both pass the same kinds of values. The instance counts as a parameter.
static bool same_shape(const struct cil_signature *a, const struct cil_signature *b)
{
	const struct cil_types *x = a->params, *y = b->params;
	if (x->len + has_instance(a) != y->len + has_instance(b) ||
	    (a->result->element == ELEMENT_VOID) != (b->result->element == ELEMENT_VOID))
		return false;
	for (uint32_t i = 0; i <= MIN(x->len, y->len); i++) {
		struct value left = value_of_type(i ? x->items[x->len - i] : a->result);
		struct value right = value_of_type(i ? y->items[y->len - i] : b->result);
		if (value_merge(NULL, &left, &right) == NOT_MERGED && !left.type->open &&
		    !right.type->open)
			return false;
	}
	return true;
}

void step_call_indirect(struct checker *c)
{
	const struct cil_signature *signature = this_step(c)->item.signature;
	cil_doubt(c->context, cil_signature_flaw(signature));
	if (!need_values(c, (size_t)signature->params->len + has_instance(signature) + 1))
		return;
	struct value function = pop(c);
	REPORT(c, RULE_UNSAFE_INSTRUCTION, NULL,
	       "calli trusts that a pointer leads to code of its signature");
	if (function.kind != VALUE_NATIVE)
		report_operand(c, &function, "function pointer");
	const struct il_step *maker =
		function.flags & IS_DIRECT ? &c->steps.items[function.step] : NULL;
	if (maker &&
	    (maker->at.opcode->operation == OP_LDFTN ||
	     maker->at.opcode->operation == OP_LDVIRTFTN) &&
	    !same_shape(maker->item.method->signature, signature))
		REPORT_HINT(c, RULE_BAD_CALL, "Give calli the signature of the method.", &function,
			    "calli's signature is not that of %s",
			    method_text(c, maker->item.method));
	struct arguments arguments;
	if (!take_arguments(c, signature, has_instance(signature), &arguments))
		return;
	check_tail_call(c, &arguments);
	push_result(c, signature->result, &arguments);
}

void step_new_object(struct checker *c)
{
	const struct cil_method *method = this_step(c)->item.method;
	bool known = check_method_operand(c, method);
	if (!is_constructor(method) || !has_instance(method->signature) || !method->owner) {
		REPORT_HINT(c, RULE_BAD_CALL, "Name an instance constructor (.ctor), or use call.",
			    NULL, "newobj needs a constructor, and %s is none",
			    method_text(c, method));
		report_doubt(c);
		c->path_is_lost = true;
		return;
	}
	const struct cil_class *class = method->owner->class;
	if (class && class->flags & CLASS_ABSTRACT)
		REPORT_HINT(c, RULE_BAD_CALL, "Construct a class that derives from it.", NULL,
			    "newobj cannot make the abstract %s", type_text(c, method->owner));
	struct arguments arguments;
	if (!take_arguments(c, method->signature, false, &arguments))
		return;
	if (known && arguments.count == 2 && cil_is_delegate(method->owner))
		check_delegate(c, method->owner, &arguments.all[0], &arguments.all[1]);
	if (known)
		check_access(c, method->owner, method->name, method->flags,
			     &(struct value){.kind = VALUE_OBJECT, .type = method->owner});
	push_result(c, method->owner, &arguments);
	if (method->owner->element != ELEMENT_VOID)
		c->now.stack[c->now.depth - 1].flags |= IS_EXACT;
}

void step_jump(struct checker *c)
{
	const struct cil_method *method = this_step(c)->item.method;
	if (check_method_operand(c, method) && method->signature != c->method->signature)
		REPORT_HINT(c, RULE_BAD_TAIL_CALL, "Load the arguments and use call.", NULL,
			    "jmp leads to %s, whose signature differs from this method's",
			    method_text(c, method));
	REPORT(c, RULE_UNSAFE_INSTRUCTION, NULL,
	       "jmp hands this frame's arguments to another method");
	check_stack_empty(c, "at jmp");
}

// The body of a runtime-async method returns the result of its task.
static const struct cil_type *returned_type(const struct checker *c)
{
	const struct cil_type *type = c->method->signature->result;
	if (!(c->method->impl_flags & IMPL_ASYNC) || !type->class ||
	    strcmp(type->class->space, "System.Threading.Tasks") != 0)
		return type;
	return type->arguments ? type->arguments->items[0]
			       : cil_primitive(c->context, ELEMENT_VOID);
}

void step_return(struct checker *c)
{
	const struct cil_type *type = returned_type(c);
	if (c->now.this_state & THIS_PENDING)
		REPORT(c, RULE_THIS_UNINITIALIZED, NULL,
		       "the constructor %s without calling a base constructor",
		       c->now.this_state & THIS_READY ? "returns on some path" : "returns");
	if (type->element == ELEMENT_VOID) {
		check_stack_empty(c, "at ret, in a method that returns nothing");
		return;
	}
	if (c->now.depth == 0) {
		if (trips(c, RULE_STACK_UNDERFLOW)) {
			struct finding *finding =
				report(c, RULE_STACK_UNDERFLOW, NULL,
				       "ret finds the stack empty, in a method that returns %s",
				       a_type(c, type));
			finding_expect(c, finding, type_text(c, type));
			finding->hint = "Load the result before ret.";
			explain_missing_value(c, finding);
		}
		return;
	}
	struct value value = pop(c);
	check_assignable(c, &value, type, SINK_RESULT);
	check_escape(c, &value, INTO_CALLER, "returned");
	check_stack_empty(c, "under the result at ret");
}
