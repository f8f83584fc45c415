// ILGenerator.Emit writes an operand in the size of its C# type, whatever the opcode takes. One
// that is too short swallows the instructions after it, and the rest of one that is too long is
// read as instructions. The findings are then about code that nobody wrote. So an invalid body is
// checked again with other sizes for each operand that looks suspect, to see whether one makes it
// correct.
#include "base/text.h"
#include "verify/report.h"

enum {
	INSTRUCTION_SIZE_MAX = 10,
	FIRST_OF_TWO_BYTES = 0xf0, // an opcode that starts with this or more has two
	TRIALS_MAX = 128,
	TRIED_BYTES_MAX = 1 << 22,
};

static const struct {
	uint8_t size;
	const char *type; // in C#, for Emit
} operands[] = {
	[OPERAND_NONE] = {0, "no operand"},
	[OPERAND_U8] = {1, "a byte"},
	[OPERAND_U16] = {2, "a short"},
	[OPERAND_I8] = {1, "an sbyte"},
	[OPERAND_I32] = {4, "an int"},
	[OPERAND_I64] = {8, "a long"},
	[OPERAND_F32] = {4, "a float"},
	[OPERAND_F64] = {8, "a double"},
	[OPERAND_BRANCH8] = {1, "a Label"},
	[OPERAND_BRANCH32] = {4, "a Label"},
	[OPERAND_SWITCH] = {4, "an array of Label"},
	[OPERAND_TYPE] = {4, "a Type"},
	[OPERAND_METHOD] = {4, "a MethodInfo or ConstructorInfo"},
	[OPERAND_FIELD] = {4, "a FieldInfo"},
	[OPERAND_SIGNATURE] = {4, "a SignatureHelper"},
	[OPERAND_STRING] = {4, "a string"},
	[OPERAND_TOKEN] = {4, "a Type, MethodInfo or FieldInfo"},
};

uint32_t operand_size(const struct cil_opcode *opcode)
{
	return operands[opcode->operand].size;
}

// Decodes the opcode at `offset` with the `count` bytes after it, and zeros for the rest.
static bool decode_padded(const struct cil_code *code, uint32_t offset, uint32_t count,
			  struct cil_instruction *ret)
{
	uint8_t padded[INSTRUCTION_SIZE_MAX] = {0};
	count += code->body.code.data[offset] >= FIRST_OF_TWO_BYTES ? 2 : 1;
	if (count > code->body.code.len - offset)
		return false;
	memcpy(padded, code->body.code.data + offset, count);
	struct cil_code alone = *code;
	alone.body.code = (struct bytes){padded, sizeof(padded)};
	if (cil_decode(&alone, 0, ret) != DECODED)
		return false;
	ret->offset = offset;
	return true;
}

bool decode_opcode(const struct cil_code *code, uint32_t offset, struct cil_instruction *ret)
{
	return decode_padded(code, offset, 0, ret);
}

bool resize_decode(const struct checker *c, uint32_t offset, struct cil_instruction *at)
{
	const struct resizing *resizing = &c->resizing;
	struct il_step step = {0};
	if (offset < resizing->first || offset > resizing->last ||
	    !decode_padded(c->code, offset, resizing->size, &step.at) ||
	    step.at.opcode != resizing->opcode)
		return false;
	*at = step.at;
	at->size += resizing->size - operand_size(at->opcode);
	if (step_branches(&step))
		at->operand += (int64_t)offset + at->size - step.at.size;
	return true;
}

static uint32_t decoded_size(const struct checker *c)
{
	return c->steps.len ? vec_last(&c->steps)->at.offset + vec_last(&c->steps)->at.size : 0;
}

// Whether a byte could be the top of a small number, and is not part of some other operand.
static bool is_filler(const struct checker *c, uint32_t offset)
{
	uint8_t byte = c->code->body.code.data[offset];
	return (byte == 0 || byte == UINT8_MAX) &&
	       (offset >= decoded_size(c) || c->step_at.items[offset] != NO_STEP);
}

// Whether the operand may have been written with `size` bytes. The extra bytes must look like part
// of a number, or else any faulty instruction could be explained away as an operand.
static bool may_be_longer(struct checker *c, const struct cil_instruction *at, uint32_t size)
{
	uint32_t own = operand_size(at->opcode), start = at->offset + at->size - own;
	struct reader r = reader_of(c->code->body.code.data + start, size);
	if (at->opcode->operand == OPERAND_F32) {
		// The top of a double's exponent, from about 1e-24 to 1e19.
		unsigned top = r.data[size - 1] & INT8_MAX;
		return top >= 0x3b && top <= 0x43;
	}
	if (size == sizeof(int16_t))
		return own == 1 && r.data[1] == UINT8_MAX;
	if (size == 1 || (size == sizeof(int64_t) && at->opcode->operand != OPERAND_I32) ||
	    !is_filler(c, start + size - 2))
		return false;
	return is_filler(c, start + size - 1) ||
	       (own == 0 && cil_code_item(c->code, reader_u32(&r)).kind >= ITEM_TYPE);
}

static bool has_finding_at(const struct checker *c, uint32_t offset)
{
	vec_each (finding, &c->result.findings)
		if (finding->offset == offset &&
		    (finding->rule == RULE_BAD_OPCODE || finding->rule == RULE_BAD_BRANCH ||
		     finding->rule == RULE_BAD_TOKEN || finding->rule == RULE_BAD_VARIABLE))
			return true;
	return false;
}

// Whether the operand may have been written with only `size` bytes. A constant always may, since
// any bytes are a valid one; another operand is suspect only if it has a finding.
static bool may_be_shorter(const struct checker *c, const struct cil_instruction *at, uint32_t size)
{
	enum cil_operand kind = at->opcode->operand;
	uint32_t next = at->offset + at->size - operand_size(at->opcode) + size;
	if (next >= c->code->body.code.len || c->code->body.code.data[next] == 0 ||
	    (kind >= OPERAND_TYPE && size))
		return false;
	return (kind >= OPERAND_I32 && kind <= OPERAND_F64) || has_finding_at(c, at->offset);
}

// The instructions that the trial found inside the operand; NULL if they are too like a number.
static const char *swallowed_text(struct checker *c, const struct cil_instruction *at)
{
	const struct checker *trial = c->trial;
	const char *text = "";
	for (size_t i = trial->step_at.items[at->offset] + 1;
	     i < trial->steps.len && trial->steps.items[i].at.offset < at->offset + at->size; i++) {
		const struct cil_opcode *opcode = trial->steps.items[i].at.opcode;
		if (opcode->operation == OP_NOP)
			return NULL;
		text = text_of(c, "%s%s%s", text, *text ? ", " : "", opcode->mnemonic);
	}
	return text;
}

static void blame(struct checker *c, const struct cil_instruction *at, const char *swallowed)
{
	const struct resizing *resizing = &c->trial->resizing;
	struct finding *finding = c->result.findings.items;
	while (verify_rules[finding->rule].verdict != VERDICT_INVALID)
		finding++;
	const char *name = at->opcode->mnemonic;
	uint32_t own = operand_size(at->opcode);
	finding->hint = text_of(
		c,
		"The operand of %s at IL_%04x%s may have been emitted with the wrong size: it "
		"takes "
		"%u byte%s, and the body is correct if %s written. %s %s %s.",
		name, at->offset, resizing->last > at->offset ? ", and of each later one," : "",
		own, text_plural(own),
		resizing->size > 1 ? text_of(c, "%u were", resizing->size)
		: resizing->size   ? "1 was"
				   : "none was",
		*swallowed ? text_of(c, "It then holds the instructions after it: %s.", swallowed)
			   : "The extra bytes are then read as instructions.",
		c->code->is_from_generator ? "Give Emit" : "With an ILGenerator, give Emit",
		operands[at->opcode->operand].type);
	if (at->offset < decoded_size(c)) {
		finding->row_count = MIN(finding->row_count, EXCERPT_ROWS_MAX - 1);
		finding_show(c, finding, c->step_at.items[at->offset],
			     *swallowed
				     ? text_of(c, "may hold %s", swallowed)
				     : text_of(c, "may have been given %u bytes", resizing->size));
	}
	c->result.findings.items[0] = *finding;
	c->result.findings.len = 1;
}

// True if the search is over.
static bool try_size(struct checker *c, const struct cil_instruction *at, uint32_t size,
		     size_t *trials_left)
{
	// One mistake in a generator is often made for each use of the opcode.
	const uint32_t lasts[] = {at->offset, UINT32_MAX};
	for (size_t i = 0; i < ARRAY_LEN(lasts); i++) {
		if ((*trials_left)-- == 0)
			return true;
		c->trial->resizing = (struct resizing){at->opcode, at->offset, lasts[i], size};
		enum verdict verdict = checker_run(c->trial, c->code,
						   &(struct check_options){.skip_routine = true})
					       ->verdict;
		if (c->trial->rules_tripped[RULE_TOO_COMPLEX])
			return true;
		const char *swallowed =
			verdict <= VERDICT_UNVERIFIABLE ? swallowed_text(c, at) : NULL;
		if (swallowed) {
			blame(c, at, swallowed);
			return true;
		}
	}
	return false;
}

static bool try_sizes(struct checker *c, const struct cil_instruction *at, size_t *trials_left)
{
	static const uint32_t sizes[] = {4, 1, 2, 8, 0};
	if (at->opcode->operand == OPERAND_SWITCH)
		return false;
	uint32_t own = operand_size(at->opcode);
	size_t left = c->code->body.code.len - (at->offset + at->size - own);
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		uint32_t size = sizes[i];
		if (size != own && size <= left &&
		    (size < own ? may_be_shorter(c, at, size) : may_be_longer(c, at, size)) &&
		    try_size(c, at, size, trials_left))
			return true;
	}
	return false;
}

void resize_explain(struct checker *c)
{
	size_t size = c->code->body.code.len;
	if (size == 0 || size > TRIED_BYTES_MAX / c->result.findings.len)
		return;
	size_t trials_left = MIN(TRIED_BYTES_MAX / size, TRIALS_MAX);
	if (!c->trial)
		c->trial = checker_create();
	struct cil_instruction cut_off;
	if (decoded_size(c) < size && decode_opcode(c->code, decoded_size(c), &cut_off) &&
	    try_sizes(c, &cut_off, &trials_left))
		return;
	// From the end, since an instruction and the bytes after it also look like the operand of
	// the one before.
	for (size_t i = c->steps.len; i-- > 0;)
		if (try_sizes(c, &c->steps.items[i].at, &trials_left))
			return;
}
