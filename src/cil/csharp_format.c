#include "cil/csharp_format.h"

#include "base/text.h"
#include "base/vec.h"

enum {
	ARGUMENTS_MAX = 1024,
	// TypeSpecs that refer to one another could make a text of exponential length.
	STEPS_MAX = 16384,
};

// The state of one call of a public function, which limits its depth and its work.
struct spelling {
	const struct formatter *formatter;
	unsigned depth, steps;
};

static void add_signature_type(struct spelling *s, struct reader *r, struct strbuf *out);

const char *format_keyword(const char *space, const char *name)
{
	const struct primitive *primitive = primitive_of(primitive_named(space, name));
	if (primitive)
		return primitive->csharp;
	return strcmp(name, "Decimal") == 0 && strcmp(space, "System") == 0 ? "decimal" : NULL;
}

static void add_list(struct formatted_arguments arguments, struct strbuf *out)
{
	for (size_t i = 0; i < arguments.len; i++) {
		strbuf_add(out, i ? ", " : "");
		strbuf_add(out, arguments.items[i]);
	}
}

void format_name_level(const char *name, bool innermost, struct formatted_arguments *arguments,
		       struct strbuf *out)
{
	const char *tick = strrchr(name, '`');
	char *end = NULL;
	size_t count = tick ? strtoul(tick + 1, &end, 10) : 0;
	bool has_arity = count > 0 && !*end && count <= arguments->len;
	strbuf_add_bytes(out, name, has_arity ? (size_t)(tick - name) : strlen(name));
	count = innermost ? arguments->len : has_arity ? count : 0;
	if (count == 0)
		return;
	strbuf_add_char(out, '<');
	add_list((struct formatted_arguments){arguments->items, count}, out);
	strbuf_add_char(out, '>');
	arguments->items += count;
	arguments->len -= count;
}

void formatted_list_add(struct formatted_list *list, struct strbuf *text)
{
	vec_push(list, strbuf_take(text));
}

struct formatted_arguments formatted_list_view(const struct formatted_list *list)
{
	return (struct formatted_arguments){(const char *const *)list->items, list->len};
}

void formatted_list_deinit(struct formatted_list *list)
{
	vec_each (text, list)
		free(*text);
	vec_deinit(list);
}

// `given`, or else the names of the owner's parameters, which go to `names`.
static struct formatted_arguments arguments_or_names(const struct metadata *md, uint32_t owner,
						     struct formatted_arguments given,
						     struct formatted_list *names)
{
	if (given.len || !md)
		return given;
	uint32_t row = 0;
	while (names->len < ARGUMENTS_MAX &&
	       (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner, row)))
		vec_push(names, xstrdup(metadata_string(md, COL_GENERIC_PARAM_NAME, row)));
	return formatted_list_view(names);
}

struct type_name {
	const char *space, *name;
	uint32_t outer; // a token, or 0
};

static struct type_name type_name_of(const struct metadata *md, uint32_t token)
{
	uint32_t row = TOKEN_ROW(token);
	if (!md || !metadata_has(md, token))
		return (struct type_name){"", "?", 0};
	if (TOKEN_TABLE(token) == TABLE_TYPE_DEF) {
		uint32_t outer = metadata_enclosing_type(md, row);
		return (struct type_name){metadata_string(md, COL_TYPE_DEF_NAMESPACE, row),
					  metadata_string(md, COL_TYPE_DEF_NAME, row),
					  outer ? TOKEN(TABLE_TYPE_DEF, outer) : 0};
	}
	uint32_t scope = metadata_token(md, COL_TYPE_REF_SCOPE, row);
	return (struct type_name){metadata_string(md, COL_TYPE_REF_NAMESPACE, row),
				  metadata_string(md, COL_TYPE_REF_NAME, row),
				  TOKEN_TABLE(scope) == TABLE_TYPE_REF ? scope : 0};
}

static void add_levels(const struct metadata *md, struct type_name name, unsigned depth,
		       struct formatted_arguments *arguments, struct strbuf *out)
{
	if (name.outer && depth < SIGNATURE_DEPTH_MAX) {
		add_levels(md, type_name_of(md, name.outer), depth + 1, arguments, out);
		strbuf_add_char(out, '.');
	}
	if (*name.space) {
		strbuf_add(out, name.space);
		strbuf_add_char(out, '.');
	}
	format_name_level(name.name, depth == 0, arguments, out);
}

static void add_token(struct spelling *s, uint32_t token, struct formatted_arguments arguments,
		      bool keywords, struct strbuf *out)
{
	const struct metadata *md = s->formatter->md;
	if (md && TOKEN_TABLE(token) == TABLE_TYPE_SPEC) {
		struct bytes blob = metadata_blob(md, COL_TYPE_SPEC_SIGNATURE, TOKEN_ROW(token));
		struct reader r = reader_of(blob.data, blob.len);
		add_signature_type(s, &r, out);
		return;
	}
	struct type_name name = type_name_of(md, token);
	const char *keyword = keywords ? format_keyword(name.space, name.name) : NULL;
	if (keyword)
		strbuf_add(out, keyword);
	else
		add_levels(md, name, 0, &arguments, out);
}

static void add_parameter(const struct formatter *formatter, bool of_method, uint32_t index,
			  struct strbuf *out)
{
	struct formatted_list names = {0};
	struct formatted_arguments arguments = arguments_or_names(
		formatter->md, of_method ? formatter->method : formatter->type,
		of_method ? formatter->method_arguments : formatter->type_arguments, &names);
	if (index < arguments.len)
		strbuf_add(out, arguments.items[index]);
	else
		strbuf_printf(out, "%s%u", of_method ? "!!" : "!", index);
	formatted_list_deinit(&names);
}

static void add_handle(const struct formatter *formatter, uint64_t handle, struct strbuf *out)
{
	if (formatter->format_handle)
		formatter->format_handle(formatter->arg, handle, out);
	else
		strbuf_add_char(out, '?');
}

static void add_instance(struct spelling *s, struct reader *r, struct strbuf *out)
{
	bool by_handle = signature_read_element(r) == ELEMENT_HANDLE;
	uint64_t definition = by_handle ? reader_u64(r) : signature_read_token(r);
	struct formatted_list list = {0};
	for (uint32_t left = reader_compressed(r); left > 0 && !r->failed; left--) {
		struct strbuf argument = {0};
		add_signature_type(s, r, &argument);
		formatted_list_add(&list, &argument);
	}
	struct formatted_arguments arguments = formatted_list_view(&list);
	if (by_handle) {
		// The handle is the definition's, which is formatted with its parameters.
		struct strbuf name = {0};
		add_handle(s->formatter, definition, &name);
		const char *open = strrchr(strbuf_text(&name), '<');
		if (open && name.data[name.len - 1] == '>')
			strbuf_truncate(&name, (size_t)(open - name.data));
		format_name_level(strbuf_text(&name), true, &arguments, out);
		strbuf_deinit(&name);
	} else {
		add_token(s, (uint32_t)definition, arguments, false, out);
	}
	formatted_list_deinit(&list);
}

// A function pointer has no Param rows, so C# marks its references with modifiers. This moves past
// those and ELEMENT_BYREF, if one of them tells a direction.
static void add_marked_direction(const struct metadata *md, struct reader *r, bool of_result,
				 struct strbuf *out)
{
	struct reader ahead = *r;
	const char *direction = NULL;
	uint8_t element;
	while ((element = reader_u8(&ahead)) == ELEMENT_REQUIRED_MODIFIER ||
	       element == ELEMENT_OPTIONAL_MODIFIER) {
		const char *name = type_name_of(md, signature_read_token(&ahead)).name;
		if (strcmp(name, "OutAttribute") == 0)
			direction = "out ";
		else if (strcmp(name, "InAttribute") == 0)
			direction = of_result ? "ref readonly " : "in ";
		else if (strcmp(name, "RequiresLocationAttribute") == 0)
			direction = "ref readonly ";
	}
	if (direction && element == ELEMENT_BYREF) {
		strbuf_add(out, direction);
		*r = ahead;
	}
}

// The result's type goes to `result`.
static void add_method_signature(struct spelling *s, struct reader *r, struct strbuf *result,
				 struct strbuf *out)
{
	bool of_pointer = s->depth > 0;
	struct signature_head head = signature_read_head(r);
	if (of_pointer)
		add_marked_direction(s->formatter->md, r, true, result);
	add_signature_type(s, r, result);
	for (uint32_t i = 0; i < head.param_count && !r->failed; i++) {
		strbuf_add(out, i ? ", " : "");
		if (of_pointer)
			add_marked_direction(s->formatter->md, r, false, out);
		add_signature_type(s, r, out);
	}
	if ((head.convention & CONVENTION_MASK) == CONVENTION_VARARG)
		strbuf_add(out, head.param_count ? ", __arglist" : "__arglist");
}

static void add_function_pointer(struct spelling *s, struct reader *r, struct strbuf *out)
{
	struct reader ahead = *r;
	unsigned convention = reader_u8(&ahead) & CONVENTION_MASK;
	bool managed = convention == CONVENTION_DEFAULT || convention == CONVENTION_VARARG;
	strbuf_add(out, managed ? "delegate*<" : "delegate* unmanaged<");
	size_t start = out->len;
	struct strbuf result = {0};
	add_method_signature(s, r, &result, out);
	strbuf_printf(out, "%s%s>", out->len > start ? ", " : "", strbuf_text(&result));
	strbuf_deinit(&result);
}

// C# writes the outermost array's brackets first: a vector of int[,] is int[][,].
static void add_array(struct spelling *s, struct reader *r, bool vector, struct strbuf *out)
{
	size_t start = out->len;
	add_signature_type(s, r, out);
	uint32_t rank = vector ? 1 : signature_read_shape(r);
	size_t inner = out->len;
	while (inner > start && out->data[inner - 1] == ']') {
		const char *open = memrchr(out->data + start, '[', inner - start);
		if (!open)
			break;
		inner = (size_t)(open - out->data);
	}
	char *rest = xstrdup(strbuf_text(out) + inner);
	strbuf_truncate(out, inner);
	strbuf_add(out, !vector && rank == 1 ? "[*" : "[");
	strbuf_add_repeated(out, ',', rank - 1);
	strbuf_printf(out, "]%s", rest);
	free(rest);
}

static void add_element(struct spelling *s, enum element element, struct reader *r,
			struct strbuf *out)
{
	switch (element) {
	case ELEMENT_BYREF:
	case ELEMENT_PINNED:
	case ELEMENT_SENTINEL:
		strbuf_add(out, element == ELEMENT_BYREF ? "ref " : "");
		add_signature_type(s, r, out);
		break;
	case ELEMENT_POINTER:
		add_signature_type(s, r, out);
		strbuf_add_char(out, '*');
		break;
	case ELEMENT_VECTOR:
	case ELEMENT_ARRAY:
		add_array(s, r, element == ELEMENT_VECTOR, out);
		break;
	case ELEMENT_CLASS:
	case ELEMENT_VALUE_TYPE:
		add_token(s, signature_read_token(r), (struct formatted_arguments){0}, true, out);
		break;
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		add_parameter(s->formatter, element == ELEMENT_METHOD_VAR, reader_compressed(r),
			      out);
		break;
	case ELEMENT_INSTANCE:
		add_instance(s, r, out);
		break;
	case ELEMENT_FUNCTION:
		add_function_pointer(s, r, out);
		break;
	case ELEMENT_HANDLE:
		add_handle(s->formatter, reader_u64(r), out);
		break;
	default:
		r->failed |= !primitive_of(element);
		strbuf_add(out, r->failed ? "?" : primitive_of(element)->csharp);
	}
}

static void add_signature_type(struct spelling *s, struct reader *r, struct strbuf *out)
{
	if (s->depth >= SIGNATURE_DEPTH_MAX || s->steps++ >= STEPS_MAX)
		r->failed = true;
	s->depth++;
	add_element(s, signature_read_element(r), r, out);
	s->depth--;
}

void format_signature_type(const struct formatter *formatter, struct reader *r, struct strbuf *out)
{
	add_signature_type(&(struct spelling){.formatter = formatter}, r, out);
}

bool format_parameters(const struct formatter *formatter, struct bytes signature,
		       struct strbuf *out)
{
	struct reader r = reader_of(signature.data, signature.len);
	struct strbuf result = {0};
	add_method_signature(&(struct spelling){.formatter = formatter}, &r, &result, out);
	strbuf_deinit(&result);
	return !r.failed;
}

static void add_outermost(const struct formatter *formatter, uint32_t token, bool keywords,
			  struct strbuf *out)
{
	struct formatted_list names = {0};
	add_token(&(struct spelling){.formatter = formatter}, token,
		  arguments_or_names(formatter->md, token, formatter->type_arguments, &names),
		  keywords, out);
	formatted_list_deinit(&names);
}

void format_type(const struct formatter *formatter, uint32_t token, struct strbuf *out)
{
	add_outermost(formatter, token, true, out);
}

void format_declaring_type(const struct formatter *formatter, uint32_t token, struct strbuf *out)
{
	add_outermost(formatter, token, false, out);
}

size_t format_item_length(const char *list)
{
	size_t len = 0;
	for (size_t depth = 0; list[len] && (depth || list[len] != ','); len++) {
		depth += list[len] == '<' || list[len] == '[';
		depth -= (list[len] == '>' || list[len] == ']') && depth;
	}
	return len;
}

bool format_has_references(const struct strbuf *parameters)
{
	return strstr(strbuf_text(parameters), "ref ");
}

// `[In] ref` and `[In, Out] ref` of a P/Invoke stay `ref`, as in the source.
static const char *direction_of(const struct metadata *md, uint32_t param)
{
	enum { PARAM_IN = 1, PARAM_OUT = 2 }; // II.23.1.13
	uint32_t token = TOKEN(TABLE_PARAM, param);
	if ((metadata_cell(md, COL_PARAM_FLAGS, param) & (PARAM_IN | PARAM_OUT)) == PARAM_OUT)
		return "out";
	if (metadata_find_attribute(md, token, "RequiresLocationAttribute", 0))
		return "ref readonly";
	return metadata_find_attribute(md, token, "IsReadOnlyAttribute", 0) ? "in" : "ref";
}

static const char *next_item(const char *item)
{
	item += format_item_length(item);
	return item + strspn(item, ", ");
}

void format_directions(const struct metadata *md, uint32_t row, struct strbuf *parameters)
{
	if (!format_has_references(parameters))
		return;
	struct bytes signature = metadata_blob(md, COL_METHOD_SIGNATURE, row);
	struct reader r = reader_of(signature.data, signature.len);
	struct signature_head head = signature_read_head(&r);
	// Parameters count from 1. Those that a wrapper puts first get the numbers below that.
	int64_t sequence = (int64_t)head.param_count + 1 +
			   ((head.convention & CONVENTION_MASK) == CONVENTION_VARARG);
	char *formatted = strbuf_take(parameters);
	for (const char *item = formatted; *item; item = next_item(item))
		sequence--;
	struct row_list list = metadata_list(md, COL_METHOD_PARAMS, row);
	uint32_t param = metadata_list_next(md, &list);
	for (const char *item = formatted, *next; *item; item = next, sequence++) {
		next = next_item(item);
		while (param && metadata_cell(md, COL_PARAM_SEQUENCE, param) < sequence)
			param = metadata_list_next(md, &list);
		if (param && sequence > 0 &&
		    metadata_cell(md, COL_PARAM_SEQUENCE, param) == sequence &&
		    text_starts_with(item, "ref ") && !text_starts_with(item, "ref readonly ")) {
			strbuf_add(parameters, direction_of(md, param));
			item += strlen("ref");
		}
		strbuf_add_bytes(parameters, item, (size_t)(next - item));
	}
	free(formatted);
}

void format_method(const struct formatter *formatter, uint32_t row, struct formatted_method out)
{
	const struct metadata *md = formatter->md;
	struct formatter inside = *formatter;
	inside.method = TOKEN(TABLE_METHOD, row);
	inside.type = TOKEN(TABLE_TYPE_DEF, metadata_list_owner(md, COL_TYPE_DEF_METHODS, row));
	format_declaring_type(&inside, inside.type, out.type);
	strbuf_add(out.method, metadata_string(md, COL_METHOD_NAME, row));
	struct formatted_list names = {0};
	add_list(arguments_or_names(md, inside.method, inside.method_arguments, &names),
		 out.type_arguments);
	formatted_list_deinit(&names);
	format_parameters(&inside, metadata_blob(md, COL_METHOD_SIGNATURE, row), out.parameters);
	format_directions(md, row, out.parameters);
}

static void read_arguments(const struct metadata *md, struct reader *r, struct formatted_list *out)
{
	for (uint32_t left = reader_compressed(r); left > 0 && !r->failed; left--) {
		struct strbuf argument = {0};
		format_signature_type(&(struct formatter){.md = md}, r, &argument);
		formatted_list_add(out, &argument);
	}
}

static void format_member_reference(struct formatter formatter, uint32_t row,
				    struct formatted_method out)
{
	const struct metadata *md = formatter.md;
	uint32_t parent = metadata_token(md, COL_MEMBER_REF_PARENT, row);
	struct formatted_list arguments = {0};
	format_declaring_type(&formatter, parent, out.type);
	struct bytes blob = metadata_blob(md, COL_TYPE_SPEC_SIGNATURE, TOKEN_ROW(parent));
	struct reader r = reader_of(blob.data, blob.len);
	if (TOKEN_TABLE(parent) == TABLE_TYPE_SPEC &&
	    signature_read_element(&r) == ELEMENT_INSTANCE) {
		signature_read_element(&r);
		signature_read_token(&r);
		read_arguments(md, &r, &arguments);
	}
	formatter.type_arguments = formatted_list_view(&arguments);
	strbuf_add(out.method, metadata_string(md, COL_MEMBER_REF_NAME, row));
	add_list(formatter.method_arguments, out.type_arguments);
	format_parameters(&formatter, metadata_blob(md, COL_MEMBER_REF_SIGNATURE, row),
			  out.parameters);
	formatted_list_deinit(&arguments);
}

void format_method_token(const struct metadata *md, uint32_t token, struct formatted_method out)
{
	struct formatted_list arguments = {0};
	if (TOKEN_TABLE(token) == TABLE_METHOD_SPEC) {
		struct bytes blob = metadata_blob(md, COL_METHOD_SPEC_ARGUMENTS, TOKEN_ROW(token));
		struct reader r = reader_of(blob.data, blob.len);
		reader_u8(&r);
		read_arguments(md, &r, &arguments);
		token = metadata_token(md, COL_METHOD_SPEC_METHOD, TOKEN_ROW(token));
	}
	struct formatter formatter = {.md = md,
				      .method_arguments = formatted_list_view(&arguments)};
	if (TOKEN_TABLE(token) == TABLE_MEMBER_REF)
		format_member_reference(formatter, TOKEN_ROW(token), out);
	else
		format_method(&formatter, TOKEN_ROW(token), out);
	formatted_list_deinit(&arguments);
}

void format_method_whole(const struct formatter *formatter, uint32_t row, struct strbuf *out)
{
	struct strbuf method = {0}, arguments = {0}, parameters = {0};
	format_method(formatter, row,
		      (struct formatted_method){out, &method, &arguments, &parameters});
	strbuf_printf(out, ".%s", strbuf_text(&method));
	if (arguments.len)
		strbuf_printf(out, "<%s>", arguments.data);
	strbuf_printf(out, "(%s)", strbuf_text(&parameters));
	strbuf_deinit(&method);
	strbuf_deinit(&arguments);
	strbuf_deinit(&parameters);
}
