// A frame of a walked stack, as a profile keeps it.
#pragma once

#include "program/samples.h"
#include "program/stacks.h"

// `method` is the code that the sample is to be counted in; it may be NULL.
static inline struct sample_frame sample_frame_of(const struct stack_frame *frame,
						  const struct program_method *method)
{
	return (struct sample_frame){
		.address = frame->address,
		.method = method ? method->id : SAMPLE_NO_METHOD,
		.offset = method ? (uint32_t)(frame->address - method->code.address) : 0,
		.kind = frame->kind,
		.name = frame->name,
		.module = frame->module,
	};
}
