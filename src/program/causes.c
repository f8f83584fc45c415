#include "program/causes.h"

static struct frame_role role_of(struct program *program, const struct sample_frame *frame)
{
	struct code_label code = {frame->name, frame->module, frame->kind,
				  program_method_by_id(program, frame->method)};
	// The method of an inlined frame is the one that it was inlined into, and speaks only for
	// its own module.
	const char *host =
		frame->inlined && code.method ? program_method_module(program, code.method) : NULL;
	if (frame->inlined && !(host && frame->module && strcmp(host, frame->module) == 0))
		code.method = NULL;
	bool is_own = program_is_own_code(program, code);
	return (struct frame_role){
		.is_own = is_own,
		.rule = is_own ? (struct category_rule){.category = CATEGORY_MANAGED}
			       : program_category_of_code(program, code),
		.callee_rule = program_category_of_code(program,
							(struct code_label){.name = frame->calls}),
	};
}

void causes_init(struct causes *causes, struct program *program, const struct samples *samples)
{
	*causes = (struct causes){
		.samples = samples,
		.frames = xcalloc(samples->frames.len + 1, sizeof(*causes->frames)),
		.threads = xcalloc(samples->threads.len + 1, sizeof(*causes->threads)),
	};
	for (size_t i = 0; i < samples->frames.len; i++)
		causes->frames[i] = role_of(program, &samples->frames.items[i]);
	for (size_t i = 0; i < samples->threads.len; i++)
		causes->threads[i] =
			program_category_of_thread(program, samples->threads.items[i].name);
}

void causes_deinit(struct causes *causes)
{
	free(causes->frames);
	free(causes->threads);
}

static struct category_rule outermost_rule(const struct causes *causes,
					   const struct sample_stack *stack)
{
	struct category_rule found = {0};
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct frame_role *role = &causes->frames[stack->frames[i]];
		bool calls_out = i && !sample_frame_is_managed(
					      sample_frame_at(causes->samples, stack, i - 1));
		if (calls_out && category_is_service(role->callee_rule.category))
			found = role->callee_rule;
		if (sample_frame_at(causes->samples, stack, i)->faults &&
		    (calls_out || (!i && stack->in_kernel)))
			found = (struct category_rule){.category = CATEGORY_EXCEPTION};
		if (role->rule.category == CATEGORY_MANAGED)
			return found;
		if (role->rule.category)
			found = role->rule;
	}
	enum category of_thread = causes->threads[stack->thread];
	if (!of_thread || stack->waiting) // for its next job
		return found;
	return (struct category_rule){.category = of_thread,
				      .activity = of_thread == CATEGORY_GC    ? "on GC threads"
						  : of_thread == CATEGORY_JIT ? "on JIT threads"
									      : NULL};
}

static enum category place_of(const struct samples *samples, const struct sample_stack *stack)
{
	const struct sample_frame *leaf = sample_frame_at(samples, stack, 0);
	if (sample_frame_is_managed(leaf))
		return CATEGORY_MANAGED;
	// The C library works for the runtime, if that has called it.
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct sample_frame *frame = sample_frame_at(samples, stack, i);
		if (frame->kind == KIND_RUNTIME || frame->kind == KIND_STUB)
			return CATEGORY_RUNTIME;
		if (frame->kind != KIND_NATIVE)
			break;
	}
	return leaf->kind == KIND_NATIVE ? CATEGORY_NATIVE : CATEGORY_UNKNOWN;
}

struct cause cause_of(const struct causes *causes, const struct sample_stack *stack)
{
	struct category_rule rule = outermost_rule(causes, stack);
	struct cause cause = {rule.category, rule.activity, NO_CULPRIT};
	if ((stack->in_kernel || stack->waiting) && !category_is_service(cause.category))
		cause.category = CATEGORY_KERNEL;
	if (!cause.category)
		cause.category = place_of(causes->samples, stack);
	for (uint32_t i = 0; i < stack->depth && cause.culprit == NO_CULPRIT; i++)
		if (causes->frames[stack->frames[i]].is_own)
			cause.culprit = i;
	return cause;
}
