#include "runtime/dotnet/jit_limits.h"

#include "runtime/dotnet/code.h"
#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/il.h"
#include "runtime/dotnet/object.h"
#include "runtime/il.h"

enum {
	// DEFAULT_MIN_OPTS_* in jit/compiler.h
	BYTES_MAX = 60000,
	INSTRUCTIONS_MAX = 20000,
	VARIABLE_USES_MAX = 8000,
	BLOCKS_MAX = 2000,
	VARIABLES_MAX = 2000,

	// What the JIT may have added by then. It always adds a variable for outgoing arguments.
	HIDDEN_VARIABLES_MAX = 3, // a return buffer, a generic context, a stack cookie
	BLOCKS_PER_CLAUSE_MAX = 3,
	BLOCKS_AT_ENTRY_MAX = 2,

	// Neither IL nor signatures of fewer bytes can reach a limit.
	SMALL_SIZE = BLOCKS_MAX / (1 + BLOCKS_PER_CLAUSE_MAX) - BLOCKS_AT_ENTRY_MAX,
};

struct measures {
	uint32_t instructions, variable_uses, blocks;
	bool has_loop, has_tail_call, returns_to_entry;
	bool *starts_block; // by offset
};

static void start_block(const struct cil_code *code, int64_t offset, struct measures *measures)
{
	if (offset < 0 || (uint64_t)offset >= code->body.code.len || measures->starts_block[offset])
		return;
	measures->starts_block[offset] = true;
	measures->blocks++;
}

static void add_jump(const struct cil_code *code, const struct cil_instruction *from,
		     int64_t target, struct measures *measures)
{
	start_block(code, target, measures);
	start_block(code, from->offset + from->size, measures);
	measures->has_loop |= target <= from->offset;
	measures->returns_to_entry |= target == 0;
}

static void measure_instruction(const struct cil_code *code, const struct cil_instruction *insn,
				struct measures *measures)
{
	enum cil_operation operation = insn->opcode->operation;
	uint32_t next = insn->offset + insn->size;
	measures->instructions++;
	measures->variable_uses += operation >= OP_LDARG && operation <= OP_LDLOCA;
	measures->has_tail_call |= operation == OP_PREFIX && insn->opcode->detail == PREFIX_TAIL;
	switch (operation) {
	case OP_BR:
		if (insn->operand != next) // the JIT passes over a jump to the next instruction
			add_jump(code, insn, insn->operand, measures);
		break;
	case OP_BR_IF:
	case OP_BR_COMPARE:
	case OP_LEAVE:
		add_jump(code, insn, insn->operand, measures);
		break;
	case OP_SWITCH:
		start_block(code, next, measures);
		for (uint32_t i = 0; i < insn->operand; i++)
			add_jump(code, insn, cil_switch_target(code, insn, i), measures);
		break;
	case OP_RET:
	case OP_JMP:
	case OP_THROW:
	case OP_RETHROW:
	case OP_ENDFINALLY:
	case OP_ENDFILTER:
		start_block(code, next, measures);
		break;
	default:
		break;
	}
}

static bool measure(const struct cil_code *code, struct measures *ret)
{
	*ret = (struct measures){.starts_block = xcalloc(code->body.code.len + 1, sizeof(bool))};
	start_block(code, 0, ret);
	vec_each (clause, &code->body.clauses) {
		start_block(code, clause->try_offset, ret);
		start_block(code, (int64_t)clause->try_offset + clause->try_length, ret);
		start_block(code, clause->handler_offset, ret);
		start_block(code, (int64_t)clause->handler_offset + clause->handler_length, ret);
		if (clause->kind == CLAUSE_FILTER)
			start_block(code, clause->token_or_filter, ret);
	}
	uint32_t offset = 0;
	for (struct cil_instruction insn;
	     offset < code->body.code.len && cil_decode(code, offset, &insn) == DECODED;
	     offset += insn.size)
		measure_instruction(code, &insn, ret);
	free(ret->starts_block);
	return offset == code->body.code.len;
}

static size_t count_variables(const struct cil_code *code)
{
	const struct cil_signature *signature = code->method->signature;
	return (signature->params ? signature->params->len : 0) +
	       !!(signature->convention & CONVENTION_HAS_THIS) +
	       (code->locals ? code->locals->len : 0) + 1;
}

// When the JIT itself chooses to optimise, it decides anew, and has by then forgotten how many
// instructions and uses of variables it counted. It chooses so for some loops and for tail calls.
// With quick JIT switched off, the runtime leaves the same trace, but only in precompiled modules.
static enum certainty heeds_counts(struct dotnet *dn, const struct method_desc *desc,
				   const struct measures *measures, enum jit_request request)
{
	if (request != REQUEST_OWN_CHOICE || !(measures->has_loop || measures->has_tail_call))
		return ANSWER_YES;
	uint64_t module = dotnet_module_of(dn, desc->owner);
	return dotnet_word(dn, module + dn->layout.module_precompiled) ? ANSWER_UNKNOWN : ANSWER_NO;
}

static enum certainty is_within_limits(struct dotnet *dn, const struct method_desc *desc,
				       const struct cil_code *code, enum jit_request request)
{
	struct measures measures;
	if (code->body.code.len > BYTES_MAX)
		return ANSWER_NO;
	if (!code->method->signature || !measure(code, &measures))
		return ANSWER_UNKNOWN;
	size_t variables = count_variables(code);
	enum certainty counts_too_many = measures.instructions > INSTRUCTIONS_MAX ||
							 measures.variable_uses > VARIABLE_USES_MAX
						 ? heeds_counts(dn, desc, &measures, request)
						 : ANSWER_NO;
	if (counts_too_many == ANSWER_YES || measures.blocks > BLOCKS_MAX ||
	    variables > VARIABLES_MAX)
		return ANSWER_NO;
	size_t most_blocks = measures.blocks + BLOCKS_PER_CLAUSE_MAX * code->body.clauses.len;
	if (request == REQUEST_OSR || measures.returns_to_entry)
		most_blocks += BLOCKS_AT_ENTRY_MAX;
	return counts_too_many == ANSWER_UNKNOWN || most_blocks > BLOCKS_MAX ||
			       variables + HIDDEN_VARIABLES_MAX > VARIABLES_MAX
		       ? ANSWER_UNKNOWN
		       : ANSWER_YES;
}

static bool is_small_dynamic(struct dotnet *dn, const struct method_desc *desc)
{
	const struct dotnet_layout *at = &dn->layout;
	uint64_t handle = dotnet_word(dn, dotnet_word(dn, desc->address + at->method_resolver) +
						  at->resolver_handle);
	uint64_t resolver = dotnet_word(dn, handle);
	uint32_t code = dotnet_array_length(dn, dotnet_member(dn, resolver, "code"));
	uint32_t locals = dotnet_array_length(dn, dotnet_member(dn, resolver, "localSignature"));
	return code && code < SMALL_SIZE && locals && locals < SMALL_SIZE &&
	       target_u32(dn->target, desc->address + at->method_signature_size) < SMALL_SIZE;
}

// Settles most methods without decoding their IL or loading their types.
static bool is_small(struct dotnet *dn, const struct method_desc *desc)
{
	if (desc->kind == DESC_DYNAMIC)
		return is_small_dynamic(dn, desc);
	struct dotnet_module *module = dotnet_method_module(dn, desc);
	const struct metadata *md = dotnet_module_load(dn, module);
	if (!md || module->origin == MODULE_EMITTED)
		return false;
	struct cil_body body = {0};
	struct error *err = cil_body_read(cil_image_body(&module->image, md, desc->row), &body);
	bool small = !err && body.code.len < SMALL_SIZE &&
		     metadata_blob(md, COL_SIGNATURE_BLOB, TOKEN_ROW(body.locals_token)).len <
			     SMALL_SIZE &&
		     metadata_blob(md, COL_METHOD_SIGNATURE, desc->row).len < SMALL_SIZE;
	error_destroy(err);
	cil_body_deinit(&body);
	return small;
}

static enum certainty judge_by_il(struct dotnet *dn, const struct method_desc *desc,
				  uint64_t address, enum jit_request request)
{
	// Our caller may still hold the IL that was read last.
	struct dotnet_il *il = dotnet_il_of(dn);
	struct strbuf held_body = il->body;
	uint64_t held_resolver = il->resolver_handle;
	il->body = (struct strbuf){0};

	struct method method = {.address = address, .kind = KIND_JIT, .detail = desc->address};
	struct cil_code code = {0};
	struct error *err = dotnet_il_ops.read(&dn->base, &method, &code);
	enum certainty answer = err ? ANSWER_UNKNOWN : is_within_limits(dn, desc, &code, request);
	error_destroy(err);
	cil_code_deinit(&code);

	strbuf_deinit(&il->body);
	il->body = held_body;
	il->resolver_handle = held_resolver;
	return answer;
}

enum certainty dotnet_was_optimised(struct dotnet *dn, const struct method_desc *desc,
				    uint64_t address, enum jit_request request)
{
	// Code that is not optimised always has a frame pointer. OSR code inherits its frame.
	if (request != REQUEST_OSR && dn->cpu->lacks_frame_pointer(dn, address))
		return ANSWER_YES;
	if (!desc->is_il_stub)
		return is_small(dn, desc) && !dotnet_rewritten_il(dn, desc, address)
			       ? ANSWER_YES
			       : judge_by_il(dn, desc, address, request);
	// A stub's IL is gone, but the runtime puts nothing idle into it: each of its variables and
	// blocks gives code.
	struct dotnet_body body;
	return dotnet_body_at(dn, address, &body) && body.size < MIN(BLOCKS_MAX, VARIABLES_MAX)
		       ? ANSWER_YES
		       : ANSWER_UNKNOWN;
}
