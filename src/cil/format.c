#include "cil/format.h"

#include "base/text.h"

static void add_class(const struct cil_class *class, unsigned depth, struct strbuf *out)
{
	if (class->enclosing && depth < SIGNATURE_DEPTH_MAX) {
		add_class(class->enclosing, depth + 1, out);
		strbuf_add_char(out, '/');
	}
	strbuf_add(out, class->space);
	strbuf_add(out, *class->space ? "." : "");
	strbuf_add(out, class->name);
}

static void add_list(const struct cil_method *within, const struct cil_types *list,
		     uint32_t fixed_count, const char *brackets, struct strbuf *out)
{
	strbuf_add_char(out, brackets[0]);
	for (uint32_t i = 0; i < list->len; i++) {
		strbuf_add(out, i ? ", " : "");
		strbuf_add(out, i == fixed_count ? "..., " : "");
		cil_format_type(within, list->items[i], out);
	}
	strbuf_add_char(out, brackets[1]);
}

static void add_param(const struct cil_method *within, const struct cil_type *type,
		      struct strbuf *out)
{
	struct cil_params params = {0};
	if (within && type->element == ELEMENT_METHOD_VAR)
		params = within->params;
	else if (within && within->owner && within->owner->class)
		params = cil_class_details(within->owner->class)->params;
	strbuf_add(out, type->element == ELEMENT_VAR ? "!" : "!!");
	const char *name = type->number < params.len ? params.items[type->number].name : NULL;
	if (name && *name)
		strbuf_add(out, name);
	else
		strbuf_add_decimal(out, type->number);
}

// All that comes before a method's name.
static void add_head(const struct cil_method *within, const struct cil_signature *signature,
		     struct strbuf *out)
{
	static const char *const conventions[CONVENTION_MASK + 1] = {
		[1] = "unmanaged cdecl ",	 [2] = "unmanaged stdcall ",
		[3] = "unmanaged thiscall ",	 [4] = "unmanaged fastcall ",
		[CONVENTION_VARARG] = "vararg ", [CONVENTION_UNMANAGED] = "unmanaged ",
	};
	const char *convention = conventions[signature->convention & CONVENTION_MASK];
	strbuf_add(out, signature->convention & CONVENTION_HAS_THIS ? "instance " : "");
	strbuf_add(out, signature->convention & CONVENTION_EXPLICIT_THIS ? "explicit " : "");
	strbuf_add(out, convention ? convention : "");
	cil_format_type(within, signature->result, out);
}

static void format_signature(const struct cil_method *within, const struct cil_signature *signature,
			     struct strbuf *out)
{
	add_head(within, signature, out);
	add_list(within, signature->params, signature->fixed_count, "()", out);
}

void cil_format_type(const struct cil_method *within, const struct cil_type *type,
		     struct strbuf *out)
{
	if (type->inner)
		cil_format_type(within, type->inner, out);
	switch (type->element) {
	case ELEMENT_END:
		strbuf_add(out, type->unknown_name);
		break;
	case ELEMENT_POINTER:
		strbuf_add_char(out, '*');
		break;
	case ELEMENT_BYREF:
		strbuf_add_char(out, '&');
		break;
	case ELEMENT_PINNED:
		strbuf_add(out, " pinned");
		break;
	case ELEMENT_VECTOR:
	case ELEMENT_ARRAY:
		strbuf_add(out, type->element == ELEMENT_ARRAY && type->number == 1 ? "[..." : "[");
		strbuf_add_repeated(out, ',', MIN(type->number - 1, UINT8_MAX));
		strbuf_add_char(out, ']');
		break;
	case ELEMENT_CLASS:
	case ELEMENT_INSTANCE:
		add_class(type->class, 0, out);
		break;
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		add_param(within, type, out);
		break;
	case ELEMENT_FUNCTION:
		strbuf_add(out, "method ");
		format_signature(within, type->signature, out);
		break;
	default:
		strbuf_add(out, primitive_of(type->element)->ilasm);
	}
	if (type->arguments)
		add_list(within, type->arguments, UINT32_MAX, "<>", out);
}

static void add_member_name(const struct cil_method *within, const struct cil_type *owner,
			    const char *name, struct strbuf *out)
{
	strbuf_add_char(out, ' ');
	const struct primitive *primitive = owner ? primitive_of(owner->element) : NULL;
	if (primitive)
		strbuf_printf(out, "System.%s", primitive->name);
	else if (owner)
		cil_format_type(within, owner, out);
	strbuf_add(out, owner ? "::" : "");
	strbuf_add(out, name);
}

void cil_format_method(const struct cil_method *within, const struct cil_method *method,
		       struct strbuf *out)
{
	add_head(within, method->signature, out);
	add_member_name(within, method->owner, method->name, out);
	if (method->arguments)
		add_list(within, method->arguments, UINT32_MAX, "<>", out);
	add_list(within, method->signature->params, method->signature->fixed_count, "()", out);
}

void cil_format_field(const struct cil_method *within, const struct cil_field *field,
		      struct strbuf *out)
{
	cil_format_type(within, field->type, out);
	add_member_name(within, field->owner, field->name, out);
}

void cil_format_token(const struct cil_code *code, uint32_t token, struct strbuf *out)
{
	struct cil_item item = cil_code_item(code, token);
	switch (item.kind) {
	case ITEM_TYPE:
		cil_format_type(code->method, item.type, out);
		break;
	case ITEM_METHOD:
		cil_format_method(code->method, item.method, out);
		break;
	case ITEM_FIELD:
		cil_format_field(code->method, item.field, out);
		break;
	case ITEM_SIGNATURE:
		format_signature(code->method, item.signature, out);
		break;
	case ITEM_STRING:
		utf8_add_utf16_literal(out, item.string.data, item.string.len / 2);
		break;
	default:
		strbuf_printf(out, "0x%08x", token);
	}
}

// `IL_002a`
static void format_label(int64_t offset, struct strbuf *out)
{
	strbuf_add(out, offset < 0 ? "IL_-" : "IL_");
	strbuf_add_hex(out, (uint64_t)llabs(offset), 4);
}

void cil_format_operand(const struct cil_code *code, const struct cil_instruction *instruction,
			struct strbuf *out)
{
	enum cil_operand kind = instruction->opcode->operand;
	if (kind >= OPERAND_TYPE) {
		cil_format_token(code, (uint32_t)instruction->operand, out);
	} else if (kind == OPERAND_BRANCH8 || kind == OPERAND_BRANCH32) {
		format_label(instruction->operand, out);
	} else if (kind == OPERAND_F32 || kind == OPERAND_F64) {
		text_add_float(out, (uint64_t)instruction->operand, kind == OPERAND_F32);
	} else if (kind == OPERAND_SWITCH) {
		strbuf_add_char(out, '(');
		for (uint32_t i = 0; i < instruction->operand; i++) {
			strbuf_add(out, i ? ", " : "");
			format_label(cil_switch_target(code, instruction, i), out);
		}
		strbuf_add_char(out, ')');
	} else if (kind != OPERAND_NONE) {
		strbuf_add_decimal(out, instruction->operand);
	}
}
