// What is known of one body of code.
#include "runtime/hotspot/cpu.h"

enum { TIER_C1_INSTRUMENTED, TIER_C1, TIER_OSR, TIER_C2 };

const struct tier jvm_tiers[] = {
	[TIER_C1_INSTRUMENTED] = {"c1-instrumented", "C1, with counters for C2", 1},
	[TIER_C1] = {"c1", "C1, without counters", 2},
	[TIER_OSR] = {"osr", "on-stack replacement, for a running loop", 3, .is_optimised = true,
		      .is_osr = true},
	[TIER_C2] = {"c2", "C2, fully optimised", 4, .is_optimised = true},
	{0},
};

static const struct tier *tier_of(struct jvm *jvm, const struct blob *blob)
{
	uint8_t level = jvm_u8(jvm, blob->address, nmethod_level);
	if (blob->kind != BLOB_COMPILED || !level || level > LEVEL_FULL_OPTIMISATION)
		return NULL;
	if ((int32_t)jvm_u32(jvm, blob->address, nmethod_entry_bci) >= 0)
		return &jvm_tiers[TIER_OSR];
	return &jvm_tiers[level == LEVEL_SIMPLE		     ? TIER_C1
			  : level == LEVEL_FULL_OPTIMISATION ? TIER_C2
							     : TIER_C1_INSTRUMENTED];
}

// Floating-point arguments have registers of their own, and all others take one each.
static void lay_out_arguments(const struct java_method *method, unsigned available,
			      struct argument_registers *out)
{
	if (!(method->access & ACCESS_STATIC))
		argument_registers_add(out, ARGUMENT_THIS);
	unsigned number = 1;
	for (const char *at = method->descriptor + 1; *at && *at != ')'; number++) {
		if (*at != 'F' && *at != 'D' &&
		    !argument_registers_assign(out, number, 1, available))
			return;
		at += strspn(at, "[");
		at += *at == 'L' ? strcspn(at, ";") : 0;
		at += *at != '\0';
	}
	argument_registers_add(out, ARGUMENT_END);
}

static void mark_codelet_header(struct jvm *jvm, const struct blob *blob,
				const struct method *method, struct code_marks *out)
{
	struct routine codelet = routine_at(jvm, blob, method->address);
	if (codelet.entry > codelet.start)
		code_marks_add(out,
			       (struct code_mark){.size = (uint32_t)(codelet.entry - codelet.start),
						  .kind = MARK_DATA,
						  .text = "header"});
}

static void describe_code(struct jvm *jvm, const struct blob *blob,
			  const struct method_query *query, struct method_info *out)
{
	bool wants_positions = query_wants_positions(query) && blob->kind == BLOB_COMPILED;
	if (!wants_positions && !(query->parts & INFO_MARKS))
		return;
	struct nmethod nmethod;
	if (nmethod_read(jvm, blob, query->code, &nmethod)) {
		if (wants_positions)
			nmethod_add_positions(jvm, &nmethod, out);
		if (query->parts & INFO_MARKS)
			nmethod_add_marks(jvm, &nmethod, &out->marks);
	}
	nmethod_deinit(&nmethod);
	if (!nmethod_is_still_there(jvm, blob))
		out->positions.len = out->inlinees.len = out->marks.len = 0;
}

void jvm_describe(struct runtime *rt, const struct method *method, const struct method_query *query,
		  struct method_info *out)
{
	struct jvm *jvm = jvm_of(rt);
	struct blob blob;
	if (!blob_of(jvm, method, &blob))
		return;
	if (query->parts & INFO_VERSION)
		out->summary.version = (struct method_version){
			tier_of(jvm, &blob),
			blob.is_entrant || !blob_is_nmethod(&blob) ? ANSWER_YES : ANSWER_NO};
	if (query->parts & INFO_VARIABLES && blob.kind != BLOB_STUB)
		out->variables.why_missing = "The variables of Java methods are not read.";
	if (!blob_is_nmethod(&blob)) {
		if (query->parts & INFO_MARKS)
			mark_codelet_header(jvm, &blob, method, &out->marks);
		return;
	}
	const struct java_method *java = java_method_at(jvm, blob.method);
	if (java && query->parts & INFO_ARGUMENTS && !tier_is_osr(tier_of(jvm, &blob)))
		lay_out_arguments(java, jvm->cpu->idioms->convention->register_count,
				  &out->summary.arguments);
	describe_code(jvm, &blob, query, out);
}
