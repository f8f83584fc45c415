#include "runtime/mono/records.h"

enum {
	ARGUMENTS_MAX = 1024,
	FIELDS_MAX = 1 << 16,
	ENCODED_SIZE_MAX = 1 << 16,
};

uint64_t mono_method_definition(struct mono *mono, uint64_t method)
{
	return mono_method_is(mono, method, MONO_IS_INSTANCE)
		       ? mono_word(mono, method, mono->at.method_definition)
		       : method;
}

uint64_t mono_method_datum(struct mono *mono, uint64_t method, uint32_t token)
{
	uint64_t data = mono_word(mono, mono_method_definition(mono, method), mono->at.method_data);
	return token - 1 < mono_u32(mono, data, 0) ? mono_item(mono, data, token) : 0;
}

uint64_t mono_wrapper_info(struct mono *mono, uint64_t method)
{
	enum mono_wrapper wrapper = mono_wrapper_of(mono, method);
	if (wrapper == WRAPPER_NONE || wrapper == WRAPPER_DYNAMIC_METHOD)
		return 0;
	return mono_method_datum(mono, method, 1);
}

uint64_t mono_class_definition(struct mono *mono, uint64_t class)
{
	if (mono_u8(mono, class, mono->at.class_kind) != MONO_CLASS_INSTANCE)
		return class;
	return mono_word(
		mono,
		mono_word(mono, class, mono->at.class_generic_class + mono->layout.class_extra),
		GENERIC_CLASS_DEFINITION);
}

uint64_t mono_class_arguments(struct mono *mono, uint64_t class)
{
	switch (mono_u8(mono, class, mono->at.class_kind)) {
	case MONO_CLASS_INSTANCE:
		return mono_word(mono,
				 mono_word(mono, class,
					   mono->at.class_generic_class + mono->layout.class_extra),
				 mono->at.generic_class_arguments);
	case MONO_CLASS_GENERIC:
		return mono_word(
			mono,
			mono_word(mono, class,
				  mono->at.class_generic_container + mono->layout.class_extra),
			GENERIC_CONTAINER_ARGUMENTS);
	default:
		return 0;
	}
}

void mono_read_arguments(struct mono *mono, uint64_t arguments, struct mono_words *out)
{
	uint32_t count =
		mono_u32(mono, arguments, GENERIC_ARGUMENTS_COUNT) & GENERIC_ARGUMENTS_COUNT_MASK;
	if (count <= ARGUMENTS_MAX)
		mono_read_words(mono, arguments + GENERIC_ARGUMENTS_TYPES, count, out);
}

uint32_t mono_class_fields(struct mono *mono, uint64_t class, uint64_t *first)
{
	*first = mono_word(mono, class, mono->at.class_fields);
	if (!*first || mono_u8(mono, class, mono->at.class_kind) > MONO_CLASS_INSTANCE)
		return 0;
	uint32_t count = mono_u32(mono, mono_class_definition(mono, class),
				  mono->at.class_field_count + mono->layout.class_extra);
	return MIN(count, FIELDS_MAX);
}

// A class holds its type twice: plain, and by reference.
bool mono_is_class(struct mono *mono, uint64_t address)
{
	unsigned kind = mono_u8(mono, address, mono->at.class_kind);
	uint8_t element = mono_u8(mono, address, mono->at.class_type + mono->at.type_element);
	return address % 8 == 0 && kind >= MONO_CLASS_PLAIN && kind <= MONO_CLASS_POINTER &&
	       element != ELEMENT_END &&
	       mono_u8(mono, address, mono->at.class_this_type + mono->at.type_element) ==
		       element &&
	       (mono_u8(mono, address, mono->at.class_this_type + mono->at.type_bits) &
		MONO_TYPE_IS_BYREF) &&
	       mono_word(mono, address, mono->at.class_this_type) ==
		       mono_word(mono, address, mono->at.class_type) &&
	       mono_word(mono, mono_word(mono, address, mono->at.class_image), mono->at.image_name);
}

static bool points_to_name(struct mono *mono, uint64_t record, uint64_t offset)
{
	return mono_u8(mono, mono_word(mono, record, offset), 0) >= ' ';
}

bool mono_is_method(struct mono *mono, uint64_t address)
{
	uint32_t token = mono_u32(mono, address, MONO_METHOD_TOKEN);
	return (token == 0 || TOKEN_TABLE(token) == TABLE_METHOD) &&
	       mono_is_class(mono, mono_word(mono, address, MONO_METHOD_CLASS)) &&
	       points_to_name(mono, address, mono->at.method_name);
}

bool mono_is_field(struct mono *mono, uint64_t address)
{
	uint64_t class = mono_word(mono, address, mono->at.field_class);
	uint64_t first;
	uint64_t count = mono_is_class(mono, class) ? mono_class_fields(mono, class, &first) : 0;
	return count && address - first < count * mono->at.field_size;
}

bool mono_is_vtable(struct mono *mono, uint64_t address)
{
	uint64_t domain = mono_word(mono, address, mono->at.vtable_domain);
	return domain &&
	       mono_word(mono, mono_word(mono, domain, mono->layout.domain_jit_table),
			 JIT_TABLE_DOMAIN) == domain &&
	       mono_is_class(mono, mono_word(mono, address, VTABLE_CLASS));
}

uint64_t mono_object_class(struct mono *mono, uint64_t object)
{
	uint64_t vtable = mono_word(mono, object, 0) & ~(uint64_t)OBJECT_COLLECTOR_BITS;
	return mono_is_vtable(mono, vtable) ? mono_word(mono, vtable, VTABLE_CLASS) : 0;
}

bool mono_class_is_named(struct mono *mono, uint64_t class, const char *name)
{
	return mono_text_is(mono, class, mono->at.class_name, name);
}

uint64_t mono_object_field(struct mono *mono, uint64_t object, const char *name)
{
	uint64_t class = mono_object_class(mono, object);
	for (unsigned depth = 0; class && depth < SIGNATURE_DEPTH_MAX; depth++) {
		uint64_t field;
		for (uint32_t left = mono_class_fields(mono, class, &field); left > 0; left--) {
			if (mono_text_is(mono, field, mono->at.field_name, name))
				return object + mono_u32(mono, field, mono->at.field_offset);
			field += mono->at.field_size;
		}
		class = mono_word(mono, class, mono->at.class_parent);
	}
	return 0;
}

bool mono_read_string(struct mono *mono, uint64_t string, size_t max, struct strbuf *out)
{
	if (!mono_class_is_named(mono, mono_object_class(mono, string), "String"))
		return false;
	size_t size = 2 * MIN((size_t)mono_u32(mono, string, mono->at.string_length), max);
	strbuf_grow(out, size);
	if (!target_read(mono->target, string + mono->at.string_units, out->data + out->len, size))
		return false;
	out->len += size;
	out->data[out->len] = '\0';
	return true;
}

static void add_byte(struct strbuf *out, unsigned value)
{
	strbuf_add_char(out, (char)value);
}

// Always in the longest form.
static void add_compressed(struct strbuf *out, uint16_t value)
{
	add_byte(out, 0xc0);
	add_byte(out, 0);
	add_byte(out, value >> 8);
	add_byte(out, value);
}

static void encode_signature(struct mono *mono, uint64_t signature, unsigned depth,
			     struct strbuf *out);

static void encode_type(struct mono *mono, uint64_t type, unsigned depth, struct strbuf *out)
{
	if (depth >= SIGNATURE_DEPTH_MAX || out->len > ENCODED_SIZE_MAX) {
		add_byte(out, ELEMENT_END);
		return;
	}
	uint8_t bits = mono_u8(mono, type, mono->at.type_bits);
	if (bits & MONO_TYPE_IS_PINNED)
		add_byte(out, ELEMENT_PINNED);
	if (bits & MONO_TYPE_IS_BYREF)
		add_byte(out, ELEMENT_BYREF);
	uint64_t data = mono_word(mono, type, MONO_TYPE_DATA);
	unsigned element = mono_u8(mono, type, mono->at.type_element);
	switch (element) {
	case ELEMENT_POINTER:
		add_byte(out, element);
		encode_type(mono, data, depth + 1, out);
		break;
	case ELEMENT_VECTOR:
		add_byte(out, element);
		encode_type(mono, mono_class_type(mono, data), depth + 1, out);
		break;
	case ELEMENT_ARRAY:
		add_byte(out, element);
		encode_type(mono, mono_class_type(mono, mono_word(mono, data, ARRAY_TYPE_CLASS)),
			    depth + 1, out);
		add_compressed(out, mono_u8(mono, data, mono->at.array_type_rank));
		add_compressed(out, 0); // no sizes
		add_compressed(out, 0); // no lower bounds
		break;
	case ELEMENT_FUNCTION:
		add_byte(out, element);
		encode_signature(mono, data, depth + 1, out);
		break;
	case ELEMENT_CLASS:
	case ELEMENT_VALUE_TYPE:
	case ELEMENT_INSTANCE:
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		add_byte(out, ELEMENT_HANDLE);
		strbuf_add_bytes(out, &type, sizeof(type));
		break;
	default:
		add_byte(out, primitive_of(element) ? element : ELEMENT_END);
	}
}

static void encode_signature(struct mono *mono, uint64_t signature, unsigned depth,
			     struct strbuf *out)
{
	unsigned bits = mono_u8(mono, signature, mono->at.signature_convention);
	uint16_t generic_count = mono_u16(mono, signature, mono->at.signature_generic_count);
	uint16_t count = mono_u16(mono, signature, mono->at.signature_count);
	unsigned convention = bits & CONVENTION_MASK;
	unsigned this_bits = bits >> 1 & (CONVENTION_HAS_THIS | CONVENTION_EXPLICIT_THIS);
	add_byte(out, convention | this_bits | (generic_count ? CONVENTION_GENERIC : 0));
	if (generic_count)
		add_compressed(out, generic_count);
	add_compressed(out, count);
	encode_type(mono, mono_word(mono, signature, MONO_SIGNATURE_RESULT), depth, out);
	for (unsigned i = 0; i < count && out->len <= ENCODED_SIZE_MAX; i++) {
		if (convention == CONVENTION_VARARG &&
		    i == mono_u16(mono, signature, mono->at.signature_sentinel))
			add_byte(out, ELEMENT_SENTINEL);
		encode_type(mono,
			    mono_word(mono, signature,
				      mono->at.signature_parameters + i * mono->at.word),
			    depth, out);
	}
}

void mono_encode_type(struct mono *mono, uint64_t type, struct strbuf *out)
{
	encode_type(mono, type, 0, out);
}

void mono_encode_signature(struct mono *mono, uint64_t signature, struct strbuf *out)
{
	encode_signature(mono, signature, 0, out);
}

// No exported function confirms where the list is, so each item must lead back to the domain.
void mono_list_vtables(struct mono *mono, uint64_t domain, struct mono_words *out)
{
	const struct mono_layout *at = &mono->layout;
	uint64_t owner = at->domain_manager ? mono_word(mono, domain, at->domain_manager) : domain;
	uint64_t array = mono_word(mono, owner, at->vtables);
	size_t kept = out->len;
	mono_read_words(mono, mono_word(mono, array, POINTER_ARRAY_ITEMS),
			mono_u32(mono, array, mono->at.pointer_array_count), out);
	for (size_t i = kept; i < out->len; i++)
		if (mono_word(mono, out->items[i], mono->at.vtable_domain) == domain)
			out->items[kept++] = out->items[i];
	out->len = kept;
}
