#include "program/pins.h"
#include "cli/visit.h"
#include "output/results.h"

static const struct option_spec opt_totals = {"totals", NULL, "show only the totals by type", 0};

// `arg` collects the pins of every process, for the totals in JSON.
static struct error *show_pins(struct invocation *call, struct program *program, void *arg)
{
	struct pins pins = {0};
	struct error *err = program_pins(program, &pins);
	if (!err && call->json) {
		if (!option_given(call, &opt_totals))
			pins_put(call->json, &pins, call->launch ? program_info(program)->pid : 0);
		vec_each (pin, &pins)
			pins_add(arg, pin);
	} else if (!err) {
		visit_print_process(call, program);
		pins_print(call->out, &pins, option_given(call, &opt_totals));
	}
	pins_deinit(&pins);
	return err;
}

static struct error *run_pins(struct invocation *call)
{
	if (words_after_target(call).len)
		return usage_error(call, "pins takes one target");
	struct pins all = {0};
	struct error *err = visit_programs(call, "pins", show_pins, &all);
	if (!err && call->json)
		pins_put_totals(call->json, "totals", &all);
	pins_deinit(&all);
	return err;
}

const struct command pins_command = {
	.name = "pins",
	.summary = "list the objects that pinned GC handles hold",
	.arguments = "TARGET",
	.description =
		"Lists each pinned GC handle with its object, type and size, and then the totals\n"
		"by type, in which handles that were never freed stand out. Objects that are\n"
		"pinned by `fixed`, or allocated as pinned, have no handle and are not listed.",
	.examples = "jitglass pins 4711\n"
		    "jitglass pins --totals core.4711",
	.options = OPTION_LIST(&opt_totals),
	.launches = true,
	.run = run_pins,
};
