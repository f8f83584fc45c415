// The describe() of .NET, beside the readers of its parts, each of which has a file of its own.
#pragma once

#include "runtime/runtime.h"

// The runtime's own tiers, oldest first, as indexes into dotnet_tiers.
enum dotnet_tier {
	TIER_PRECOMPILED,
	TIER_MINOPTS,
	TIER_0,
	TIER_0_INSTRUMENTED,
	TIER_OSR_MINOPTS, // entered from a running loop, but too large to optimise
	TIER_OSR,
	TIER_1_INSTRUMENTED,
	TIER_1,
	TIER_FULL,
	TIER_UNKNOWN, // ends the table
};

extern const struct tier dotnet_tiers[];

static inline const struct tier *dotnet_tier(enum dotnet_tier tier)
{
	return tier == TIER_UNKNOWN ? NULL : &dotnet_tiers[tier];
}

void dotnet_read_version(struct runtime *rt, const struct method *method,
			 struct method_version *ret);
void dotnet_read_arguments(struct runtime *rt, const struct method *method,
			   struct argument_registers *out);
void dotnet_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			   struct code_positions *out);
// Fills the positions too, if there are any inlinees.
void dotnet_read_inlinees(struct runtime *rt, const struct method *method, struct method_info *out);
void dotnet_read_marks(struct runtime *rt, const struct method *method, struct bytes bytes,
		       struct code_marks *out);
void dotnet_read_variables(struct runtime *rt, const struct method *method,
			   struct code_variables *out);
enum certainty dotnet_is_framework(struct runtime *rt, const struct method *method);

extern const struct runtime_categories dotnet_categories;

static inline void dotnet_describe(struct runtime *rt, const struct method *method,
				   const struct method_query *query, struct method_info *out)
{
	if (query->parts & INFO_VERSION)
		dotnet_read_version(rt, method, &out->summary.version);
	if (query->parts & INFO_ARGUMENTS)
		dotnet_read_arguments(rt, method, &out->summary.arguments);
	if (query->parts & INFO_FRAMEWORK)
		out->summary.framework = dotnet_is_framework(rt, method);
	if (query->parts & INFO_INLINEES)
		dotnet_read_inlinees(rt, method, out);
	if (query->parts & (INFO_POSITIONS | INFO_LINES) && !out->inlinees.len)
		dotnet_read_positions(rt, method, query_wants_lines(query), &out->positions);
	if (query->parts & INFO_VARIABLES)
		dotnet_read_variables(rt, method, &out->variables);
	if (query->parts & INFO_MARKS)
		dotnet_read_marks(rt, method, query->code, &out->marks);
}

// As runtime_ops.embedded_source.
bool dotnet_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret);
// Decodes the bounds of a method's debug information (vm/debuginfostore.cpp). They are
// `bit_packed` from .NET 10 on.
void decode_il_map(struct bytes debug_info, bool bit_packed, struct code_positions *out);
