#include "program/values.h"

#include <inttypes.h>

#include "base/text.h"

enum { STRING_SHOWN_MAX = 200, FIELDS_SHOWN_MAX = 32, DEPTH_MAX = 4, DECIMAL_SCALE_MAX = 28 };

// A value of `type` that starts `offset` bytes into `bytes`.
struct value {
	const struct object_type *type;
	const struct value_bytes *bytes;
	uint64_t offset;
	unsigned depth;
};

static bool print_value(struct value_printer *p, struct value value, struct strbuf *out);

static bool read_number(struct value value, uint32_t size, uint64_t *ret)
{
	*ret = 0;
	if (!size || size > sizeof(*ret) || value.offset + size > VALUE_SIZE_MAX ||
	    memchr(value.bytes->is_known + value.offset, false, size))
		return false;
	memcpy(ret, value.bytes->data + value.offset, size);
	return true;
}

static struct value field_of(struct value value, const struct object_field *field)
{
	return (struct value){field->type, value.bytes, value.offset + field->offset,
			      value.depth + 1};
}

static void print_integer(const struct object_type *type, uint64_t number, struct strbuf *out)
{
	if (type->kind == TYPE_SIGNED)
		strbuf_add_decimal(out, insn_sign_extend((int64_t)number, object_type_size(type)));
	else
		strbuf_printf(out, "%" PRIu64, number);
}

// The sign of a NaN means nothing, and the usual one has it set.
static void print_float(uint64_t bits, bool is_single, struct strbuf *out)
{
	size_t start = out->len;
	text_add_float(out, bits, is_single);
	if (!text_ends_with(out->data, "nan"))
		return;
	strbuf_truncate(out, start);
	strbuf_add(out, "NaN");
}

static void print_character(uint64_t number, uint32_t size, struct strbuf *out)
{
	if (size == 1 ? number > 0x7f : number > UINT16_MAX) {
		strbuf_printf(out, size == 1 ? "'\\x%02" PRIx64 "'" : "'\\U%08" PRIx64 "'", number);
	} else if (number == '\'' || number == '"') {
		strbuf_add(out, number == '"' ? "'\"'" : "'\\''");
	} else {
		size_t start = out->len;
		utf8_add_utf16_literal(out, &(uint16_t){(uint16_t)number}, 1);
		out->data[start] = out->data[out->len - 1] = '\'';
	}
}

// Without its namespace and the types that it is nested in.
static const char *short_name(const struct object_type *type)
{
	const char *name = object_type_name(type), *dot = strrchr(name, '.');
	return dot ? dot + 1 : name;
}

static void print_member(const struct object_type *type, const struct enum_member *member,
			 struct strbuf *out)
{
	if (!object_type_layout(type)->has_bare_members)
		strbuf_printf(out, "%s.", short_name(type));
	strbuf_add(out, member->name);
}

static void print_enum(const struct object_type *type, uint64_t number, struct strbuf *out)
{
	const struct type_layout *layout = object_type_layout(type);
	for (size_t i = 0; i < layout->member_count; i++) {
		if (layout->members[i].value == number) {
			print_member(type, &layout->members[i], out);
			return;
		}
	}
	size_t start = out->len;
	uint64_t left = number;
	for (size_t i = 0; layout->is_flags && i < layout->member_count; i++) {
		uint64_t bits = layout->members[i].value;
		if (!(bits & left) || bits & ~number)
			continue;
		strbuf_add(out, out->len > start ? " | " : "");
		print_member(type, &layout->members[i], out);
		left &= ~bits;
	}
	if (!left && number)
		return;
	strbuf_truncate(out, start);
	strbuf_printf(out, "(%s)", short_name(type));
	print_integer(type->inner, number, out);
}

static bool print_string(struct runtime *rt, uint64_t object, struct strbuf *out)
{
	struct strbuf units = {0};
	uint32_t length;
	bool is_read = object_read_string(rt, object, STRING_SHOWN_MAX, &units, &length);
	if (is_read)
		utf8_add_utf16_literal(out, strbuf_text(&units), units.len / sizeof(uint16_t));
	if (is_read && length > STRING_SHOWN_MAX)
		strbuf_printf(out, "... (%" PRIu32 " characters)", length);
	strbuf_deinit(&units);
	return is_read;
}

// The lengths of an array of arrays come before the element's own brackets: int[3][].
static bool print_array(struct runtime *rt, uint64_t object, struct strbuf *out)
{
	struct object_array array;
	if (!object_read_array(rt, object, &array))
		return false;
	const struct object_type *innermost = array.element;
	while (innermost->kind == TYPE_ARRAY)
		innermost = innermost->inner;
	strbuf_add(out, object_type_name(innermost));
	for (uint32_t i = 0; i < array.rank; i++)
		strbuf_printf(out, "%s%" PRIu32, i ? ", " : "[", array.lengths[i]);
	strbuf_add_char(out, ']');
	for (const struct object_type *type = array.element; type != innermost;
	     type = type->inner) {
		strbuf_add_char(out, '[');
		strbuf_add_repeated(out, ',', MIN(type->rank - 1, OBJECT_RANK_MAX));
		strbuf_add_char(out, ']');
	}
	return true;
}

static bool print_box(struct value_printer *p, const struct object_type *type, uint64_t object,
		      unsigned depth, struct strbuf *out)
{
	const struct type_layout *layout = object_type_layout(type);
	struct value_bytes bytes = {0};
	memset(bytes.is_known, true,
	       target_read_some(p->target, object + layout->boxed_offset, bytes.data,
				MIN(layout->size, VALUE_SIZE_MAX)));
	return print_value(p, (struct value){type, &bytes, 0, depth + 1}, out);
}

static bool print_reference(struct value_printer *p, struct value value, uint64_t object,
			    struct strbuf *out)
{
	p->met_objects = true;
	struct runtime *rt = value.type->rt;
	const struct object_type *type = p->avoids_objects ? NULL : object_type_at(rt, object);
	if (!type || (value.type->kind != TYPE_CLASS && type->kind != value.type->kind))
		return false;
	if (type->kind == TYPE_STRING)
		return print_string(rt, object, out);
	if (type->kind == TYPE_ARRAY)
		return print_array(rt, object, out);
	if (type->kind == TYPE_CLASS || !print_box(p, type, object, value.depth, out))
		strbuf_add(out, object_type_name(type));
	return true;
}

// A pointer to C's char is followed by its text.
static void print_pointer(struct value_printer *p, const struct object_type *type, uint64_t address,
			  struct strbuf *out)
{
	strbuf_printf(out, "0x%" PRIx64, address);
	char text[STRING_SHOWN_MAX + 1];
	if (type->kind != TYPE_POINTER || !type->inner || type->inner->kind != TYPE_CHARACTER ||
	    object_type_size(type->inner) != 1)
		return;
	size_t got = target_read_some(p->target, address, text, sizeof(text));
	size_t len = strnlen(text, got);
	if (!got)
		return;
	strbuf_add(out, " \"");
	for (size_t i = 0; i < MIN(len, STRING_SHOWN_MAX); i++) {
		if (text[i] == '"' || text[i] == '\\')
			strbuf_add_char(out, '\\');
		strbuf_add_char(out, text[i]);
	}
	strbuf_add(out, len == got ? "\"..." : "\"");
}

// Prints the number `high`:`low`, with a point before its last `scale` digits.
static void print_wide(uint64_t high, uint64_t low, unsigned scale, struct strbuf *out)
{
	uint32_t limbs[] = {(uint32_t)(high >> 32), (uint32_t)high, (uint32_t)(low >> 32),
			    (uint32_t)low};
	char text[2 * DECIMAL_SCALE_MAX] = {0}, *first = text + sizeof(text) - 1;
	for (unsigned digits = 0; digits <= scale || limbs[0] || limbs[1] || limbs[2] || limbs[3];
	     digits++) {
		uint64_t carry = 0;
		for (size_t i = 0; i < ARRAY_LEN(limbs); i++) {
			carry = carry << 32 | limbs[i];
			limbs[i] = (uint32_t)(carry / 10);
			carry %= 10;
		}
		if (scale && digits == scale)
			*--first = '.';
		*--first = (char)('0' + carry);
	}
	strbuf_add(out, first);
}

static bool read_two_words(struct value value, uint64_t *first, uint64_t *second)
{
	struct value rest = value;
	rest.offset += sizeof(*first);
	return read_number(value, sizeof(*first), first) &&
	       read_number(rest, sizeof(*second), second);
}

// Its flags have the sign and the scale. Then come the high 32 bits and the low 64.
static bool print_decimal(struct value value, struct strbuf *out)
{
	uint64_t head, low;
	if (!read_two_words(value, &head, &low) || (head >> 16 & 0xff) > DECIMAL_SCALE_MAX)
		return false;
	strbuf_add(out, head >> 31 & 1 ? "-" : "");
	print_wide(head >> 32, low, head >> 16 & 0xff, out);
	return true;
}

static bool print_wide_integer(struct value value, bool is_signed, struct strbuf *out)
{
	uint64_t low, high;
	if (!read_two_words(value, &low, &high))
		return false;
	bool is_negative = is_signed && high >> 63;
	strbuf_add(out, is_negative ? "-" : "");
	print_wide(is_negative ? ~high + !low : high, is_negative ? -low : low, 0, out);
	return true;
}

static bool print_nullable(struct value_printer *p, struct value value, struct strbuf *out)
{
	const struct object_field *inner = object_type_member(value.type, "value");
	const struct object_field *flag = object_type_member(value.type, "hasValue");
	uint64_t has_value;
	flag = flag ? flag : object_type_member(value.type, "has_value");
	if (!inner || !flag || !read_number(field_of(value, flag), 1, &has_value))
		return false;
	strbuf_add(out, has_value ? "" : "null");
	return !has_value || print_value(p, field_of(value, inner), out);
}

static bool print_bit_field(struct value_printer *p, struct value value,
			    const struct object_field *field, struct strbuf *out)
{
	uint64_t number, sign = UINT64_C(1) << (field->bit_count - 1);
	if (!read_number(value, (field->first_bit + field->bit_count + 7U) / 8, &number))
		return false;
	number = number >> field->first_bit & (2 * sign - 1);
	const struct object_type *integer = field->type->inner ? field->type->inner : field->type;
	number = integer->kind == TYPE_SIGNED ? (number ^ sign) - sign : number;
	struct value_bytes bytes = {0};
	memcpy(bytes.data, &number, sizeof(number));
	memset(bytes.is_known, true, sizeof(number));
	return print_value(p, (struct value){field->type, &bytes, 0, value.depth}, out);
}

static bool print_fields(struct value_printer *p, struct value value, struct strbuf *out)
{
	const struct type_layout *layout = object_type_layout(value.type);
	if (value.depth >= DEPTH_MAX) {
		strbuf_add(out, "{...}");
		return true;
	}
	bool has_any = layout->is_known && !layout->field_count;
	strbuf_add_char(out, '{');
	for (size_t i = 0; i < MIN(layout->field_count, FIELDS_SHOWN_MAX); i++) {
		const struct object_field *field = &layout->fields[i];
		strbuf_add(out, i ? ", " : "");
		object_field_format(field, out);
		strbuf_add(out, *field->name ? " = " : "");
		bool is_known = field->bit_count
					? print_bit_field(p, field_of(value, field), field, out)
					: print_value(p, field_of(value, field), out);
		strbuf_add(out, is_known ? "" : "?");
		has_any |= is_known;
	}
	strbuf_add(out, layout->field_count > FIELDS_SHOWN_MAX ? ", ...}" : "}");
	return has_any;
}

static bool print_struct(struct value_printer *p, struct value value, struct strbuf *out)
{
	const char *name = object_type_name(value.type);
	if (strcmp(name, "decimal") == 0 || strcmp(name, "System.Decimal") == 0)
		return print_decimal(value, out);
	if (strcmp(name, "System.Int128") == 0 || strcmp(name, "System.UInt128") == 0)
		return print_wide_integer(value, strcmp(name, "System.Int128") == 0, out);
	if (text_ends_with(name, "?") || text_starts_with(name, "System.Nullable<"))
		return print_nullable(p, value, out);
	return print_fields(p, value, out);
}

static bool print_scalar(struct value_printer *p, struct value value, struct strbuf *out)
{
	const struct object_type *type = value.type;
	uint32_t size = object_type_size(type);
	uint64_t number;
	if (size == 2 * sizeof(number) &&
	    (type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED))
		return print_wide_integer(value, type->kind == TYPE_SIGNED, out);
	if (type->kind == TYPE_OPAQUE || !read_number(value, size, &number))
		return false;
	bool is_address = object_type_is_reference(type) || type->kind == TYPE_BYREF ||
			  type->kind == TYPE_POINTER;
	if (is_address && !number)
		strbuf_add(out, "null");
	else if (object_type_is_reference(type))
		return print_reference(p, value, number, out);
	else if (is_address)
		print_pointer(p, type, number, out);
	else if (type->kind == TYPE_BOOLEAN && number <= 1)
		strbuf_add(out, number ? "true" : "false");
	else if (type->kind == TYPE_CHARACTER)
		print_character(number, size, out);
	else if (type->kind == TYPE_ENUM)
		print_enum(type, number, out);
	else if (type->kind != TYPE_FLOAT)
		print_integer(type, number, out);
	else if (size == sizeof(float) || size == sizeof(double))
		print_float(number, size == sizeof(float), out);
	else
		return false;
	return true;
}

static bool print_value(struct value_printer *p, struct value value, struct strbuf *out)
{
	size_t start = out->len;
	bool is_known = value.type->kind == TYPE_STRUCT ? print_struct(p, value, out)
							: print_scalar(p, value, out);
	if (!is_known)
		strbuf_truncate(out, start);
	return is_known;
}

bool value_print(struct value_printer *printer, const struct object_type *type,
		 const struct value_bytes *bytes, struct strbuf *out)
{
	return print_value(printer, (struct value){type, bytes, 0, 0}, out);
}
