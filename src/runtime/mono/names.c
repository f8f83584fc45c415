#include "runtime/mono/names.h"

#include "base/text.h"
#include "runtime/mono/image.h"
#include "runtime/mono/records.h"

// Damaged records could refer to one another, and make a text of exponential length.
enum { STEPS_MAX = 4096 };

// One call from outside.
struct naming {
	struct mono *mono;
	unsigned depth, steps;
};

static void add_type(struct naming *naming, uint64_t type, struct strbuf *out);

const char *mono_wrapper_name(enum mono_wrapper wrapper)
{
#define AS_NAME(id, name) name,
	static const char *const names[] = {MONO_WRAPPERS(AS_NAME)};
#undef AS_NAME
	return wrapper < WRAPPER_COUNT ? names[wrapper] : "wrapper";
}

static void format_arguments(struct naming *naming, uint64_t arguments, struct formatted_list *out)
{
	struct mono_words types = {0};
	mono_read_arguments(naming->mono, arguments, &types);
	vec_each (type, &types) {
		struct strbuf text = {0};
		add_type(naming, *type, &text);
		formatted_list_add(out, &text);
	}
	vec_deinit(&types);
}

static void add_levels(struct mono *mono, uint64_t class, unsigned depth,
		       struct formatted_arguments *arguments, struct strbuf *out)
{
	uint64_t outer = mono_word(mono, class, mono->at.class_outer);
	size_t start = out->len;
	if (outer && depth < SIGNATURE_DEPTH_MAX)
		add_levels(mono, outer, depth + 1, arguments, out);
	else
		mono_text(mono, class, mono->at.class_namespace, out);
	if (out->len > start)
		strbuf_add_char(out, '.');
	struct strbuf name = {0};
	bool named = mono_text(mono, class, mono->at.class_name, &name);
	format_name_level(named ? strbuf_text(&name) : "?", depth == 0, arguments, out);
	strbuf_deinit(&name);
}

static void add_named(struct naming *naming, uint64_t definition, uint64_t arguments,
		      struct strbuf *out)
{
	struct formatted_list formatted = {0};
	format_arguments(naming, arguments, &formatted);
	struct formatted_arguments left = formatted_list_view(&formatted);
	add_levels(naming->mono, definition, 0, &left, out);
	formatted_list_deinit(&formatted);
}

static void add_owner(struct naming *naming, uint64_t class, struct strbuf *out)
{
	struct mono *mono = naming->mono;
	const union map_value *known = map_find(&mono->class_names, class);
	if (known) {
		strbuf_add(out, known->text);
		return;
	}
	size_t start = out->len;
	if (mono_u8(mono, class, mono->at.class_kind) > MONO_CLASS_INSTANCE)
		add_type(naming, mono_class_type(mono, class), out);
	else
		add_named(naming, mono_class_definition(mono, class),
			  mono_class_arguments(mono, class), out);
	const char *text = bytemap_intern(&mono->texts, strbuf_text(out) + start);
	map_insert(&mono->class_names, class, NULL)->text = text;
}

static void add_class(struct naming *naming, uint64_t class, struct strbuf *out)
{
	size_t start = out->len;
	add_owner(naming, class, out);
	// The one keyword whose type has no element of its own.
	if (strcmp(strbuf_text(out) + start, "System.Decimal") == 0) {
		strbuf_truncate(out, start);
		strbuf_add(out, format_keyword("System", "Decimal"));
	}
}

static void add_handle(void *arg, uint64_t type, struct strbuf *out)
{
	struct naming *naming = arg;
	struct mono *mono = naming->mono;
	if (naming->depth >= SIGNATURE_DEPTH_MAX || naming->steps++ >= STEPS_MAX) {
		strbuf_add_char(out, '?');
		return;
	}
	naming->depth++;
	uint64_t data = mono_word(mono, type, MONO_TYPE_DATA);
	unsigned element = mono_u8(mono, type, mono->at.type_element);
	if (element == ELEMENT_INSTANCE)
		add_named(naming, mono_word(mono, data, GENERIC_CLASS_DEFINITION),
			  mono_word(mono, data, mono->at.generic_class_arguments), out);
	else if (element != ELEMENT_VAR && element != ELEMENT_METHOD_VAR)
		add_class(naming, data, out);
	else if (!mono_text(mono, data, mono->at.generic_parameter_name, out))
		strbuf_printf(out, "%s%u", element == ELEMENT_VAR ? "!" : "!!",
			      mono_u16(mono, data, mono->at.generic_parameter_number));
	naming->depth--;
}

static void add_type(struct naming *naming, uint64_t type, struct strbuf *out)
{
	if (naming->steps++ >= STEPS_MAX) {
		strbuf_add_char(out, '?');
		return;
	}
	struct strbuf encoded = {0};
	mono_encode_type(naming->mono, type, &encoded);
	struct reader r = reader_of(encoded.data, encoded.len);
	format_signature_type(&(struct formatter){.format_handle = add_handle, .arg = naming}, &r,
			      out);
	strbuf_deinit(&encoded);
}

void mono_format_type(struct mono *mono, uint64_t type, struct strbuf *out)
{
	add_type(&(struct naming){.mono = mono}, type, out);
}

void mono_format_owner(struct mono *mono, uint64_t class, struct strbuf *out)
{
	add_owner(&(struct naming){.mono = mono}, class, out);
}

void mono_format_field(struct mono *mono, uint64_t field, struct strbuf *out)
{
	mono_format_owner(mono, mono_word(mono, field, mono->at.field_class), out);
	strbuf_add_char(out, '.');
	if (!mono_text(mono, field, mono->at.field_name, out))
		strbuf_add_char(out, '?');
}

struct formatted_method mono_parts_of(struct method_name *name)
{
	name->has_parameters = true;
	return (struct formatted_method){&name->type, &name->method, &name->type_arguments,
					 &name->parameters};
}

static void format_own_arguments(struct naming *naming, uint64_t method, struct formatted_list *out)
{
	if (mono_method_is(naming->mono, method, MONO_IS_INSTANCE))
		format_arguments(naming,
				 mono_word(naming->mono, method, naming->mono->at.method_arguments),
				 out);
}

// Mono parses a signature only when it needs it.
static bool name_from_metadata(struct naming *naming, uint64_t method, struct method_name *name)
{
	struct mono *mono = naming->mono;
	uint64_t class = mono_word(mono, method, MONO_METHOD_CLASS);
	uint32_t token = mono_u32(mono, method, MONO_METHOD_TOKEN);
	const struct metadata *md = mono_image_metadata(mono, mono_image_of_class(mono, class));
	if (!md || !metadata_has(md, token) || mono_wrapper_of(mono, method) != WRAPPER_NONE)
		return false;
	struct formatted_list of_type = {0}, of_method = {0};
	format_arguments(naming, mono_class_arguments(mono, class), &of_type);
	format_own_arguments(naming, method, &of_method);
	format_method(&(struct formatter){.md = md,
					  .type_arguments = formatted_list_view(&of_type),
					  .method_arguments = formatted_list_view(&of_method)},
		      TOKEN_ROW(token), mono_parts_of(name));
	formatted_list_deinit(&of_type);
	formatted_list_deinit(&of_method);
	return true;
}

static void name_from_memory(struct naming *naming, uint64_t method, struct method_name *name)
{
	struct mono *mono = naming->mono;
	add_owner(naming, mono_word(mono, method, MONO_METHOD_CLASS), &name->type);
	mono_text(mono, method, mono->at.method_name, &name->method);
	struct formatted_list arguments = {0};
	format_own_arguments(naming, method, &arguments);
	vec_each (argument, &arguments) {
		strbuf_add(&name->type_arguments, name->type_arguments.len ? ", " : "");
		strbuf_add(&name->type_arguments, *argument);
	}
	formatted_list_deinit(&arguments);
	struct strbuf encoded = {0};
	mono_encode_signature(mono, mono_word(mono, method, mono->at.method_signature), &encoded);
	name->has_parameters =
		format_parameters(&(struct formatter){.format_handle = add_handle, .arg = naming},
				  mono_encoded(&encoded), &name->parameters);
	strbuf_deinit(&encoded);
}

// A wrapper that has the name of what it wraps has its parameters too.
static void add_directions(struct mono *mono, uint64_t method, struct method_name *name)
{
	if (!format_has_references(&name->parameters))
		return;
	if (mono_wrapper_of(mono, method) != WRAPPER_NONE) {
		method = mono_word(mono, mono_wrapper_info(mono, method),
				   mono->at.wrapper_info_subject);
		if (!mono_is_method(mono, method) ||
		    !mono_text_is(mono, method, mono->at.method_name, strbuf_text(&name->method)))
			return;
	}
	const struct metadata *md = mono_image_metadata(
		mono, mono_image_of_class(mono, mono_word(mono, method, MONO_METHOD_CLASS)));
	if (md)
		format_directions(md, TOKEN_ROW(mono_u32(mono, method, MONO_METHOD_TOKEN)),
				  &name->parameters);
}

bool mono_name_method(struct mono *mono, uint64_t method, struct method_name *name)
{
	uint64_t class = mono_word(mono, method, MONO_METHOD_CLASS);
	if (!mono_is_class(mono, class))
		return false;
	struct naming naming = {.mono = mono};
	bool described = mono_word(mono, method, mono->at.method_signature) &&
			 !mono_method_is(mono, method, MONO_IS_GENERIC);
	if (described || !name_from_metadata(&naming, method, name)) {
		name_from_memory(&naming, method, name);
		add_directions(mono, method, name);
	}
	enum mono_wrapper wrapper = mono_wrapper_of(mono, method);
	strbuf_add(&name->qualifier, mono_wrapper_name(wrapper));
	const struct mono_image *image = mono_image_of_class(mono, class);
	if (image && wrapper != WRAPPER_DYNAMIC_METHOD)
		strbuf_add(&name->module, image->name);
	return true;
}

bool mono_format_method(struct mono *mono, uint64_t method, struct strbuf *out)
{
	struct method_name name = {0};
	bool named = mono_name_method(mono, method, &name);
	if (named)
		method_name_format(&name, out);
	method_name_deinit(&name);
	return named;
}

void mono_format_literal(struct bytes units, struct strbuf *out)
{
	utf8_add_utf16_literal(out, units.data, MIN(units.len / 2, MONO_LITERAL_MAX));
	strbuf_add(out, units.len / 2 > MONO_LITERAL_MAX ? "..." : "");
}
