#include "program/categories.h"

#include "program/stacks.h"

struct code_label label_of_frame(const struct stack_frame *frame)
{
	if (frame->inlined)
		return (struct code_label){.name = frame->name, .kind = frame->kind};
	return (struct code_label){frame->name, frame->module, frame->kind, frame->method};
}

// NULL if the runtime has no say about that method, which may be NULL.
static const struct runtime_categories *table_of(const struct program_runtime *runtime,
						 const struct program_method *method)
{
	return method && method->runtime && method->runtime != runtime ? NULL
								       : runtime->ops->categories;
}

bool program_is_own_code(struct program *program, struct code_label code)
{
	if (code.kind != KIND_JIT && code.kind != KIND_PRECOMPILED && code.kind != KIND_INTERPRETED)
		return false;
	enum certainty known =
		code.method
			? program_method_summary(program, code.method, INFO_FRAMEWORK)->framework
			: ANSWER_UNKNOWN;
	if (known != ANSWER_UNKNOWN || !code.name)
		return known == ANSWER_NO;
	vec_each (runtime, &program_info(program)->runtimes) {
		const struct runtime_categories *table = table_of(*runtime, code.method);
		if (table && table->is_framework && table->is_framework(code.name, code.module))
			return false;
	}
	return true;
}

struct category_rule program_category_of_code(const struct program *program, struct code_label code)
{
	struct category_rule found = {0};
	vec_each (runtime, &program_info(program)->runtimes) {
		const struct runtime_categories *table = table_of(*runtime, code.method);
		if (table && !found.pattern)
			found = category_rule_for(table->functions, code.name);
		if (table && !found.pattern)
			found = category_rule_for(table->library, code.name);
		if (table && !found.pattern)
			found = category_rule_for(table->modules, code.module);
	}
	return found;
}

enum category program_category_of_thread(const struct program *program, const char *name)
{
	enum category found = CATEGORY_NONE;
	vec_each (runtime, &program_info(program)->runtimes)
		if ((*runtime)->ops->categories && !found)
			found = category_rule_for((*runtime)->ops->categories->threads, name)
					.category;
	return found;
}
