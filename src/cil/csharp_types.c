// C# names for types that have no signature in metadata: those of a runtime, and of a context.
#include "cil/class.h"
#include "cil/csharp_format.h"

// The formatter knows how C# writes types that are made of others. So such a type is handed to it
// as a signature, in which the parts are generic parameters that stand for their texts.
static void format_composed(struct strbuf *signature, struct formatted_arguments parts,
			    struct strbuf *out)
{
	struct reader r = reader_of(signature->data, signature->len);
	format_signature_type(&(struct formatter){.type_arguments = parts}, &r, out);
	strbuf_deinit(signature);
}

// As a compressed number of two bytes.
static void add_number(struct strbuf *signature, uint32_t number)
{
	strbuf_add_bytes(signature, (uint8_t[]){(uint8_t)(0x80 | number >> 8), (uint8_t)number}, 2);
}

void format_around(enum element element, uint32_t rank, const char *inner, struct strbuf *out)
{
	struct strbuf signature = {0};
	strbuf_add_bytes(&signature, (uint8_t[]){(uint8_t)element, ELEMENT_VAR, 0}, 3);
	add_number(&signature, rank);
	strbuf_add_repeated(&signature, 0, 2); // no sizes, no lower bounds
	format_composed(&signature, (struct formatted_arguments){&inner, 1}, out);
}

void format_function_pointer(uint8_t convention, struct formatted_arguments types,
			     struct strbuf *out)
{
	struct strbuf signature = {0};
	strbuf_add_bytes(&signature, (uint8_t[]){ELEMENT_FUNCTION, convention & CONVENTION_MASK},
			 2);
	add_number(&signature, (uint32_t)types.len - 1);
	for (uint32_t i = 0; i < types.len; i++) {
		strbuf_add_char(&signature, ELEMENT_VAR);
		add_number(&signature, i);
	}
	format_composed(&signature, types, out);
}

static void add_formatted(const struct cil_type *type, struct formatted_list *out)
{
	struct strbuf text = {0};
	format_cil_type(type, &text);
	formatted_list_add(out, &text);
}

static void add_levels(const struct cil_class *class, unsigned depth,
		       struct formatted_arguments *arguments, struct strbuf *out)
{
	size_t start = out->len;
	if (class->enclosing && depth < SIGNATURE_DEPTH_MAX)
		add_levels(class->enclosing, depth + 1, arguments, out);
	else
		strbuf_add(out, class->space);
	strbuf_add(out, out->len > start ? "." : "");
	format_name_level(class->name, depth == 0, arguments, out);
}

void format_cil_type(const struct cil_type *type, struct strbuf *out)
{
	struct formatted_list list = {0};
	const struct cil_types *parts = type->signature ? type->signature->params : type->arguments;
	if (type->inner || type->signature)
		add_formatted(type->inner ? type->inner : type->signature->result, &list);
	for (uint32_t i = 0; parts && i < parts->len; i++)
		add_formatted(parts->items[i], &list);
	struct formatted_arguments texts = formatted_list_view(&list);
	if (type->inner)
		format_around(type->element, type->number, texts.items[0], out);
	else if (type->signature)
		format_function_pointer(type->signature->convention, texts, out);
	else if (cil_class_is(type->class, "Decimal"))
		strbuf_add(out, format_keyword(type->class->space, type->class->name));
	else if (type->class)
		add_levels(type->class, 0, &texts, out);
	else if (type->element == ELEMENT_END)
		format_name_level(type->unknown_name, true, &texts, out);
	else if (primitive_of(type->element))
		strbuf_add(out, primitive_of(type->element)->csharp);
	else
		strbuf_add(out, "T_REF");
	formatted_list_deinit(&list);
}
