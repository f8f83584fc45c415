// The describe() of Mono, beside the readers of its parts, each of which has a file of its own.
#pragma once

#include "runtime/cil_variables.h"
#include "runtime/mono/marks.h"

extern const struct tier mono_tiers[];

void mono_read_version(struct runtime *rt, const struct method *method, struct method_version *ret);
void mono_read_argument_registers(struct runtime *rt, const struct method *method,
				  struct argument_registers *out);
void mono_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			 struct code_positions *out);
void mono_read_method_variables(struct runtime *rt, const struct method *method,
				struct code_variables *out);
enum certainty mono_is_framework(struct runtime *rt, const struct method *method);

extern const struct runtime_categories mono_categories;

static inline void mono_describe(struct runtime *rt, const struct method *method,
				 const struct method_query *query, struct method_info *out)
{
	if (query->parts & INFO_VERSION)
		mono_read_version(rt, method, &out->summary.version);
	if (query->parts & INFO_ARGUMENTS)
		mono_read_argument_registers(rt, method, &out->summary.arguments);
	if (query->parts & INFO_FRAMEWORK)
		out->summary.framework = mono_is_framework(rt, method);
	if (query->parts & (INFO_POSITIONS | INFO_LINES)) // it records no inlined calls
		mono_read_positions(rt, method, query_wants_lines(query), &out->positions);
	if (query->parts & INFO_VARIABLES)
		mono_read_method_variables(rt, method, &out->variables);
	if (query->parts & INFO_MARKS)
		mono_read_marks(rt, method, query->code, &out->marks);
}

// As runtime_ops.embedded_source.
bool mono_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret);
// Decodes the variables of a debug record. False if it has none.
bool mono_decode_variables(const struct arch *arch, struct reader r, uint32_t code_size,
			   struct numbered_places *out);
