#include "cil/code.h"

#include "cil/decode_type.h"

enum { PREFIX_PRIVATE = 0xf0, PREFIX_STANDARD = 0xfe };

bool cil_has_code(const struct cil_module *module, uint32_t row)
{
	return module->image.metadata.len && metadata_cell(&module->md, COL_METHOD_RVA, row) &&
	       !(metadata_cell(&module->md, COL_METHOD_IMPL_FLAGS, row) & IMPL_CODE_TYPE_MASK);
}

struct error *cil_code_read(struct cil_module *module, uint32_t row, struct cil_code *code)
{
	return cil_code_read_body(module, row, cil_image_body(&module->image, &module->md, row),
				  code);
}

struct error *cil_code_read_body(struct cil_module *module, uint32_t row, struct bytes body,
				 struct cil_code *code)
{
	*code = (struct cil_code){.method = cil_method_at(module, row, NULL, NULL),
				  .body = code->body};
	if (!code->method)
		return error_new(ERR_MALFORMED, "%s has no method in row %u", module->name, row);
	TRY(cil_body_read(body, &code->body));
	uint32_t token = code->body.locals_token;
	if (TOKEN_ROW(token) == 0)
		return NULL;
	if (TOKEN_TABLE(token) == TABLE_SIGNATURE)
		code->locals = cil_decode_list(
			module, CONVENTION_LOCALS,
			metadata_blob(&module->md, COL_SIGNATURE_BLOB, TOKEN_ROW(token)));
	if (!code->locals)
		return error_new(ERR_MALFORMED, "its token 0x%08x is no signature of locals",
				 token);
	return NULL;
}

void cil_code_deinit(struct cil_code *code)
{
	cil_body_deinit(&code->body);
}

static const struct cil_opcode *read_opcode(const struct cil_code *code, struct reader *r)
{
	unsigned first = reader_u8(r);
	if (first == PREFIX_PRIVATE && code->private_opcodes) {
		size_t second = reader_u8(r);
		return second < code->private_opcode_count ? &code->private_opcodes[second] : NULL;
	}
	unsigned index =
		first == PREFIX_STANDARD ? OPCODE_TWO_BYTES + (unsigned)reader_u8(r) : first;
	return index < OPCODE_COUNT ? &cil_opcodes[index] : NULL;
}

static int64_t read_operand(const struct cil_opcode *opcode, struct reader *r)
{
	int64_t value;
	switch (opcode->operand) {
	case OPERAND_NONE:
		return opcode->detail;
	case OPERAND_U8:
		return reader_u8(r);
	case OPERAND_U16:
		return reader_u16(r);
	case OPERAND_I8:
		return (int8_t)reader_u8(r);
	case OPERAND_I32:
		return (int32_t)reader_u32(r);
	case OPERAND_I64:
	case OPERAND_F64:
		return (int64_t)reader_u64(r);
	case OPERAND_BRANCH8:
	case OPERAND_BRANCH32:
		value = opcode->operand == OPERAND_BRANCH8 ? (int8_t)reader_u8(r)
							   : (int32_t)reader_u32(r);
		return value + (int64_t)r->pos;
	case OPERAND_SWITCH:
		value = reader_u32(r);
		reader_take(r, (uint64_t)value * sizeof(int32_t));
		return value;
	default:
		return reader_u32(r);
	}
}

enum decode_status cil_decode(const struct cil_code *code, uint32_t offset,
			      struct cil_instruction *ret)
{
	// Most instructions are one byte, with no operand.
	size_t left = offset < code->body.code.len ? code->body.code.len - offset : 0;
	const uint8_t *at = left ? code->body.code.data + offset : NULL;
	const struct cil_opcode *simple = at && *at < PREFIX_PRIVATE ? &cil_opcodes[*at] : NULL;
	if (simple && simple->mnemonic && simple->operand == OPERAND_NONE) {
		*ret = (struct cil_instruction){simple, offset, 1, simple->detail};
		return DECODED;
	}
	struct reader r = {code->body.code.data, code->body.code.len, offset, false};
	const struct cil_opcode *opcode = read_opcode(code, &r);
	if (!r.failed && (!opcode || !opcode->mnemonic))
		return DECODE_UNKNOWN_OPCODE;
	int64_t operand = r.failed ? 0 : read_operand(opcode, &r);
	if (r.failed)
		return DECODE_CUT_OFF;
	*ret = (struct cil_instruction){opcode, offset, (uint32_t)r.pos - offset, operand};
	return DECODED;
}

int64_t cil_switch_target(const struct cil_code *code, const struct cil_instruction *instruction,
			  uint32_t index)
{
	struct reader r = reader_of(code->body.code.data, code->body.code.len);
	uint32_t end = instruction->offset + instruction->size;
	reader_seek(&r, end - ((uint64_t)instruction->operand - index) * sizeof(int32_t));
	return (int64_t)end + (int32_t)reader_u32(&r);
}
