// A struct cil_code is one method's IL with what is needed to interpret it: its signature, its
// locals, and the meaning of its tokens. It serves alike for a method in a file and for one in a
// running process, so the IL listing and the verifier need not know which they have.
//
// The caller owns the struct. It borrows the IL's bytes, and its method and types belong to their
// context (context.h).
#pragma once

#include "cil/body.h"
#include "cil/member.h"
#include "cil/opcode.h"

// Zero is empty. It can be filled again and again before cil_code_deinit().
struct cil_code {
	const struct cil_method *method; // the typical one: its parameters stand for themselves
	struct cil_body body;
	const struct cil_types *locals; // NULL if there are none; ELEMENT_PINNED marks a pin
	// Resolves the tokens of instructions and of catch clauses. If NULL, method->module does.
	struct cil_item (*resolve)(void *arg, uint32_t token);
	void *arg;
	// A runtime's own instructions, by the byte that follows 0xf0. A gap has no mnemonic.
	const struct cil_opcode *private_opcodes;
	size_t private_opcode_count;
	bool skips_access_checks; // as a DynamicMethod may
	bool is_from_generator; // an ILGenerator worked out .maxstack, the branches and the clauses
	bool max_stack_is_unknown; // the runtime did not keep it
};

// Whether a MethodDef row of a module with an image has IL.
bool cil_has_code(const struct cil_module *module, uint32_t row);
// `method` is set also when the body is malformed.
struct error *cil_code_read(struct cil_module *module, uint32_t row, struct cil_code *code);
// The same for a body, from its header on, that is not in the image.
struct error *cil_code_read_body(struct cil_module *module, uint32_t row, struct bytes body,
				 struct cil_code *code);
void cil_code_deinit(struct cil_code *code);

static inline struct cil_item cil_code_item(const struct cil_code *code, uint32_t token)
{
	return code->resolve ? code->resolve(code->arg, token)
			     : cil_item_of_token(code->method->module, token);
}

struct cil_instruction {
	const struct cil_opcode *opcode;
	uint32_t offset, size;
	// A number, the bits of a float, a token, a variable's index (also where the opcode implies
	// it), a branch's target, or the count of a switch's targets.
	int64_t operand;
};

enum decode_status { DECODED, DECODE_UNKNOWN_OPCODE, DECODE_CUT_OFF };

// `offset` is inside the code.
enum decode_status cil_decode(const struct cil_code *code, uint32_t offset,
			      struct cil_instruction *ret);
int64_t cil_switch_target(const struct cil_code *code, const struct cil_instruction *instruction,
			  uint32_t index);
