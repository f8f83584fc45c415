#include "profile/call_sites.h"

#include "listing/listing.h"
#include "program/source.h"

static uint64_t site_key(uint32_t method, uint32_t offset)
{
	return (uint64_t)method << 32 | offset;
}

bool call_sites_learn(struct call_sites *sites, struct program *program, uint32_t method)
{
	bool is_new;
	union map_value *is_read = map_insert(&sites->listed, method, &is_new);
	if (!is_new || method == SAMPLE_NO_METHOD)
		return is_read->number;
	struct listing listing = {0};
	struct error *err = listing_build(&listing, program, program_method_by_id(program, method),
					  &(struct listing_options){.without_texts = true});
	is_read->number = !err;
	error_destroy(err);
	vec_each (row, &listing.rows)
		if (row->insn.flow == FLOW_CALL)
			map_insert(&sites->names, site_key(method, row->offset + row->insn.length),
				   NULL)
				->text = bytemap_intern(&program->samples.texts, row->refers_to);
	listing_deinit(&listing);
	return is_read->number;
}

void call_sites_describe(struct call_sites *sites, struct program *program, const uint32_t *callee,
			 enum certainty faulted)
{
	struct sample_frame *caller = &program->samples.frames.items[callee[1]];
	if (caller->faults || !sample_frame_is_managed(caller) ||
	    sample_frame_is_managed(&program->samples.frames.items[*callee]))
		return;
	if (sites->postpones && caller->kind == KIND_PRECOMPILED) {
		vec_push(&sites->postponed,
			 (struct postponed_site){{callee[0], callee[1]}, faulted});
		return;
	}
	if (!call_sites_learn(sites, program, caller->method))
		return;
	const union map_value *call =
		map_find(&sites->names, site_key(caller->method, caller->offset));
	caller->faults = faulted == ANSWER_YES || (!call && faulted == ANSWER_UNKNOWN);
	caller->calls = call && !caller->faults ? call->text : NULL;
}

void call_sites_catch_up(struct call_sites *sites, struct program *program)
{
	sites->postpones = false;
	vec_each (site, &sites->postponed)
		call_sites_describe(sites, program, site->frames, site->faulted);
	vec_deinit(&sites->postponed);
}

void call_sites_deinit(struct call_sites *sites)
{
	vec_deinit(&sites->postponed);
	map_deinit(&sites->listed);
	map_deinit(&sites->names);
}

void call_sites_name_all(struct program *program)
{
	vec_each (frame, &program->samples.frames)
		if (frame->calls)
			return;
	struct call_sites sites = {0};
	vec_each (stack, &program->samples.stacks)
		for (uint32_t i = 0; i + 1 < stack->depth; i++)
			call_sites_describe(&sites, program, &stack->frames[i], ANSWER_NO);
	call_sites_deinit(&sites);
}
