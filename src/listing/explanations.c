#include "listing/explanations.h"

#include "explain/explain.h"
#include "runtime/runtime.h"

void listing_explain(struct listing *listing, struct program *program)
{
	const struct program_runtime *runtime = listing->method->runtime;
	struct explain_options options = {
		.idioms = runtime && runtime->ops ? runtime->ops->idioms : NULL,
		.convention = &convention_sysv,
		.lisp_names = listing->options.syntax == X86_SYNTAX_CCL_LISP,
		// Code for on-stack replacement is entered in the middle of a frame.
		.starts_function =
			!tier_is_osr(program_method_version(program, listing->method).tier),
	};
	size_t count = listing->rows.len;
	struct code_step *steps = xcalloc(count, sizeof(*steps));
	for (size_t i = 0; i < count; i++) {
		const struct listing_row *row = &listing->rows.items[i];
		steps[i] = (struct code_step){
			.insn = row->insn,
			.name = row->refers_to,
			.target = row->target_row == NO_ROW ? NULL : &steps[row->target_row],
			.is_join = row->label || row->region,
		};
	}
	explain_steps(steps, count, &options, &listing->texts);
	for (size_t i = 0; i < count; i++)
		listing->rows.items[i].explanation = steps[i].explanation;
	listing->convention = arena_printf(&listing->texts, "%s: %s", options.convention->title,
					   options.convention->rules);
	free(steps);
}
