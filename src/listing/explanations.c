// --explain: a listing's rows in words.
#include "arch/explain.h"
#include "listing/passes.h"

void listing_explain(struct listing *listing, struct program *program)
{
	struct explain_options options = {
		.isa = listing->isa,
		.syntax = listing->syntax,
		.idioms = listing->idioms,
		.convention = listing_convention(listing),
		.incoming =
			program_method_summary(program, listing->method, INFO_ARGUMENTS)->arguments,
		.numbers_registers = true,
		// Code for on-stack replacement is entered in the middle of a frame.
		.starts_function =
			!tier_is_osr(program_method_version(program, listing->method).tier),
	};
	size_t count = listing->rows.len;
	struct code_step *steps = listing_steps(listing);
	for (size_t i = 0; i < count; i++)
		if (listing->rows.items[i].callee)
			steps[i].callee_arguments =
				&program_method_summary(program, listing->rows.items[i].callee,
							INFO_ARGUMENTS)
					 ->arguments;
	explain_steps(steps, count, &options, &listing->texts);
	for (size_t i = 0; i < count; i++)
		listing->rows.items[i].explanation = steps[i].explanation;
	// A JIT that only publishes its code, as V8 does, may have a convention of its own.
	bool is_known = options.idioms || !listing->method->runtime;
	listing->convention = arena_printf(&listing->texts, "%s%s: %s", options.convention->title,
					   is_known ? "" : " (a guess: the JIT does not say)",
					   options.convention->rules);
	free(steps);
}
