#include "runtime/dotnet/r2r/fixups.h"

#include "cil/decode_type.h"
#include "cil/relation.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/helpers.h"
#include "runtime/dotnet/object.h"

enum {
	ELEMENT_NATIVE_LAYOUT = 0x3d,
	ELEMENT_CANONICAL = 0x3e,
	ELEMENT_OTHER_MODULE = 0x3f,

	// A field's signature has two of these as well.
	SIGNATURE_HAS_ARGUMENTS = 0x04,
	SIGNATURE_BY_SLOT = 0x08,
	SIGNATURE_BY_REFERENCE = 0x10,
	SIGNATURE_CONSTRAINED = 0x20,
	SIGNATURE_HAS_OWNER = 0x40,
	SIGNATURE_OTHER_MODULE = 0x80,

	FIXUP_OTHER_MODULE = 0x80,
	FIXUP_FIRST_CALL = 0x13,
	FIXUP_LAST_CALL = 0x18,
	FIXUP_STRING = 0x1b,
	FIXUP_NEW_OBJECT = 0x1c, // then a new array, a type test and a cast
	FIXUP_CAST = 0x1f,
	FIXUP_STATIC_REFERENCES = 0x23,
	STEPS_MAX = 4096,
};

enum operand {
	TAKES_NONE,
	TAKES_TYPE,
	TAKES_METHOD,
	TAKES_METHOD_ROW,
	TAKES_REFERENCE_ROW,
	TAKES_FIELD,
	TAKES_STRING,
	TAKES_HELPER,
	TAKES_FIXUP,
	TAKES_TYPE_AND_FIXUP,
};

// By ReadyToRunFixupKind.
static const struct {
	enum operand operand;
	const char *prefix;
} fixup_kinds[] = {
	[0x07] = {TAKES_TYPE_AND_FIXUP, "generic lookup of "},
	[0x08] = {TAKES_FIXUP, "generic lookup of "},
	[0x09] = {TAKES_FIXUP, "generic lookup of "},
	[0x10] = {TAKES_TYPE, ""},
	[0x11] = {TAKES_METHOD, ""},
	[0x12] = {TAKES_FIELD, ""},
	[0x13] = {TAKES_METHOD, ""},
	[0x14] = {TAKES_METHOD_ROW, ""},
	[0x15] = {TAKES_REFERENCE_ROW, ""},
	[0x16] = {TAKES_METHOD, ""},
	[0x17] = {TAKES_METHOD_ROW, ""},
	[0x18] = {TAKES_REFERENCE_ROW, ""},
	[0x1a] = {TAKES_HELPER, ""},
	[FIXUP_STRING] = {TAKES_STRING, ""},
	[0x1c] = {TAKES_TYPE, "new "},
	[0x1d] = {TAKES_TYPE, "new "},
	[0x1e] = {TAKES_TYPE, "is "},
	[0x1f] = {TAKES_TYPE, "cast to "},
	[0x20] = {TAKES_FIELD, ""},
	[0x21] = {TAKES_TYPE, "static constructor of "},
	[0x22] = {TAKES_TYPE, "statics of "},
	[FIXUP_STATIC_REFERENCES] = {TAKES_TYPE, "static references of "},
	[0x24] = {TAKES_TYPE, "thread statics of "},
	[0x25] = {TAKES_TYPE, "thread static references of "},
	[0x26] = {TAKES_TYPE, "offset of the fields of "},
	[0x27] = {TAKES_FIELD, "offset of "},
	[0x28] = {TAKES_TYPE, ""},
	[0x29] = {TAKES_METHOD, ""},
	[0x2c] = {TAKES_METHOD, "new delegate for "},
	[0x2d] = {TAKES_TYPE, "declaring type of "},
	[0x2e] = {TAKES_METHOD, "native target of "},
	[0x2f] = {TAKES_METHOD, "native target of "},
};

// Where tokens have their meaning. `md` is NULL if it is not to be had; `module` also for the
// image's manifest.
struct scope {
	const struct metadata *md;
	struct dotnet_module *module;
};

struct decoder {
	struct dotnet *dn;
	const struct dotnet_image *image;
	struct reader *r;
	struct scope outer; // of type arguments
	unsigned depth, steps;
};

struct member {
	struct scope scope;
	uint32_t token; // 0 if it is given by its slot
	struct strbuf owner;
	struct formatted_list type_arguments, method_arguments;
};

static struct decoder decoder_of(struct dotnet *dn, const struct dotnet_image *image,
				 struct reader *r)
{
	return (struct decoder){dn, image, r, .outer = {&image->module->md, image->module}};
}

// Modules are numbered by the AssemblyRefs, then the manifest itself, then its AssemblyRefs.
static struct scope read_scope(struct decoder *d)
{
	const struct metadata *md = &d->image->module->md;
	uint32_t index = reader_compressed(d->r), own = metadata_rows(md, TABLE_ASSEMBLY_REF);
	if (index == 0)
		return (struct scope){md, d->image->module};
	if (index == own + 1)
		return (struct scope){&d->image->manifest, NULL};
	const char *name = index <= own ? metadata_string(md, COL_ASSEMBLY_REF_NAME, index)
					: metadata_string(&d->image->manifest,
							  COL_ASSEMBLY_REF_NAME, index - own - 1);
	struct dotnet_module *module = dotnet_module_named(d->dn, name);
	return (struct scope){dotnet_module_load(d->dn, module), module};
}

static void read_type(struct decoder *d, struct scope scope, struct formatted_list *arguments,
		      struct strbuf *out);

static void read_types(struct decoder *d, struct scope scope, uint32_t count,
		       struct formatted_list *out)
{
	d->r->failed |= count > TYPE_ARGUMENTS_MAX;
	for (; count && !d->r->failed; count--) {
		struct strbuf text = {0};
		read_type(d, scope, NULL, &text);
		formatted_list_add(out, &text);
		strbuf_deinit(&text);
	}
}

static void add_named(struct scope scope, uint32_t token, const struct formatted_list *arguments,
		      struct strbuf *out)
{
	format_type(&(struct formatter){scope.md, .type_arguments = formatted_list_view(arguments)},
		    token, out);
}

static void read_instance(struct decoder *d, struct scope scope, struct formatted_list *arguments,
			  struct strbuf *out)
{
	if ((int)signature_read_element(d->r) == ELEMENT_OTHER_MODULE) {
		scope = read_scope(d);
		signature_read_element(d->r);
	}
	uint32_t token = signature_read_token(d->r);
	read_types(d, d->outer, reader_compressed(d->r), arguments);
	add_named(scope, token, arguments, out);
}

static void read_around(struct decoder *d, struct scope scope, enum element element,
			struct formatted_list *inner, struct strbuf *out)
{
	read_types(d, scope, 1, inner);
	uint32_t rank = element == ELEMENT_ARRAY ? signature_read_shape(d->r) : 1;
	if (inner->len)
		format_around(element, rank, inner->items[0], out);
}

static void read_element(struct decoder *d, struct scope scope, struct formatted_list *arguments,
			 struct strbuf *out)
{
	enum element element = signature_read_element(d->r);
	struct signature_head head;
	switch ((int)element) {
	case ELEMENT_OTHER_MODULE:
		read_type(d, read_scope(d), arguments, out);
		break;
	case ELEMENT_NATIVE_LAYOUT:
		read_type(d, scope, arguments, out);
		break;
	case ELEMENT_CANONICAL:
		strbuf_add(out, "System.__Canon");
		break;
	case ELEMENT_CLASS:
	case ELEMENT_VALUE_TYPE:
		add_named(scope, signature_read_token(d->r), arguments, out);
		break;
	case ELEMENT_INSTANCE:
		read_instance(d, scope, arguments, out);
		break;
	case ELEMENT_VECTOR:
	case ELEMENT_ARRAY:
	case ELEMENT_POINTER:
	case ELEMENT_BYREF:
		read_around(d, scope, element, arguments, out);
		break;
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		strbuf_printf(out, element == ELEMENT_VAR ? "!%u" : "!!%u",
			      reader_compressed(d->r));
		break;
	case ELEMENT_FUNCTION:
		head = signature_read_head(d->r);
		read_types(d, scope, head.param_count + 1, arguments);
		if (arguments->len)
			format_function_pointer(head.convention, formatted_list_view(arguments),
						out);
		break;
	default:
		d->r->failed |= !primitive_of(element);
		strbuf_add(out, d->r->failed ? "?" : primitive_of(element)->csharp);
	}
}

// `arguments` is NULL, or an empty list that gets the type's own.
static void read_type(struct decoder *d, struct scope scope, struct formatted_list *arguments,
		      struct strbuf *out)
{
	struct formatted_list own = {0};
	d->r->failed |= d->depth >= SIGNATURE_DEPTH_MAX || d->steps++ >= STEPS_MAX;
	d->depth++;
	read_element(d, scope, arguments ? arguments : &own, out);
	d->depth--;
	formatted_list_deinit(&own);
}

// `table` is that of a method or a field.
static struct member read_member(struct decoder *d, enum table table)
{
	uint32_t flags = reader_compressed(d->r);
	struct member member = {.scope = flags & SIGNATURE_OTHER_MODULE ? read_scope(d) : d->outer};
	if (flags & SIGNATURE_HAS_OWNER)
		read_type(d, member.scope, &member.type_arguments, &member.owner);
	uint32_t row = TOKEN_ROW(reader_compressed(d->r));
	if (!(flags & SIGNATURE_BY_SLOT))
		member.token =
			TOKEN(flags & SIGNATURE_BY_REFERENCE ? TABLE_MEMBER_REF : table, row);
	if (flags & SIGNATURE_HAS_ARGUMENTS)
		read_types(d, d->outer, reader_compressed(d->r), &member.method_arguments);
	if (flags & SIGNATURE_CONSTRAINED) {
		struct strbuf constraint = {0};
		read_type(d, d->outer, NULL, &constraint);
		strbuf_deinit(&constraint);
	}
	return member;
}

static void member_deinit(struct member *member)
{
	strbuf_deinit(&member->owner);
	formatted_list_deinit(&member->type_arguments);
	formatted_list_deinit(&member->method_arguments);
}

// A MemberRef does not say which parameters are `out`, but the method that it refers to does.
static void add_directions(struct dotnet *dn, const struct member *member,
			   struct strbuf *parameters)
{
	if (!member->scope.module || !format_has_references(parameters))
		return;
	struct cil_item item =
		cil_item_of_token(dotnet_cil_module(dn, member->scope.module), member->token);
	if (item.kind == ITEM_METHOD && item.method->module && item.method->row)
		format_directions(&item.method->module->md, item.method->row, parameters);
}

static bool name_member(struct dotnet *dn, const struct member *member, bool is_method,
			struct method_name *name)
{
	const struct metadata *md = member->scope.md;
	uint32_t row = TOKEN_ROW(member->token);
	struct formatter formatter = {
		.md = md,
		.type_arguments = formatted_list_view(&member->type_arguments),
		.method_arguments = formatted_list_view(&member->method_arguments)};
	if (!md || !metadata_has(md, member->token))
		return false;
	name->has_parameters = is_method;
	if (TOKEN_TABLE(member->token) == TABLE_METHOD) {
		format_method(&formatter, row,
			      (struct formatted_method){&name->type, &name->method,
							&name->type_arguments, &name->parameters});
		return true;
	}
	bool is_reference = TOKEN_TABLE(member->token) == TABLE_MEMBER_REF;
	uint32_t owner = is_reference ? metadata_token(md, COL_MEMBER_REF_PARENT, row)
				      : TOKEN(TABLE_TYPE_DEF,
					      metadata_list_owner(md, COL_TYPE_DEF_FIELDS, row));
	if (member->type_arguments.len)
		strbuf_add(&name->type, strbuf_text(&member->owner));
	else
		format_declaring_type(&formatter, owner, &name->type);
	strbuf_add(&name->method,
		   metadata_string(md, is_reference ? COL_MEMBER_REF_NAME : COL_FIELD_NAME, row));
	for (size_t i = 0; i < member->method_arguments.len; i++)
		strbuf_printf(&name->type_arguments, "%s%s", i ? ", " : "",
			      member->method_arguments.items[i]);
	if (is_method)
		format_parameters(&formatter, metadata_blob(md, COL_MEMBER_REF_SIGNATURE, row),
				  &name->parameters);
	add_directions(dn, member, &name->parameters);
	return true;
}

// Consumes `member`.
static bool format_member(struct dotnet *dn, struct member member, bool is_method,
			  struct strbuf *out)
{
	struct method_name name = {0};
	bool named = name_member(dn, &member, is_method, &name);
	method_name_format(&name, out);
	method_name_deinit(&name);
	member_deinit(&member);
	return named;
}

// As read_types(), with nothing made: an index of an image skips tens of thousands.
static void skip_types(struct reader *r, uint32_t count, unsigned depth, unsigned *steps)
{
	r->failed |= count > TYPE_ARGUMENTS_MAX || (count && depth >= SIGNATURE_DEPTH_MAX);
	for (; count && !r->failed; count--) {
		r->failed |= (*steps)++ >= STEPS_MAX;
		enum element element = signature_read_element(r);
		switch ((int)element) {
		case ELEMENT_CANONICAL:
			break;
		case ELEMENT_CLASS:
		case ELEMENT_VALUE_TYPE:
		case ELEMENT_VAR:
		case ELEMENT_METHOD_VAR:
			reader_compressed(r);
			break;
		case ELEMENT_INSTANCE:
			if ((int)signature_read_element(r) == ELEMENT_OTHER_MODULE) {
				reader_compressed(r);
				signature_read_element(r);
			}
			reader_compressed(r);
			skip_types(r, reader_compressed(r), depth + 1, steps);
			break;
		case ELEMENT_OTHER_MODULE:
			reader_compressed(r);
			__attribute__((fallthrough));
		case ELEMENT_NATIVE_LAYOUT:
		case ELEMENT_VECTOR:
		case ELEMENT_ARRAY:
		case ELEMENT_POINTER:
		case ELEMENT_BYREF:
			skip_types(r, 1, depth + 1, steps);
			if (element == ELEMENT_ARRAY)
				signature_read_shape(r);
			break;
		case ELEMENT_FUNCTION:
			skip_types(r, signature_read_head(r).param_count + 1, depth + 1, steps);
			break;
		default:
			r->failed |= !primitive_of(element);
		}
	}
}

void fixup_skip_method(struct reader *r)
{
	unsigned steps = 0;
	uint32_t flags = reader_compressed(r);
	if (flags & SIGNATURE_OTHER_MODULE)
		reader_compressed(r);
	if (flags & SIGNATURE_HAS_OWNER)
		skip_types(r, 1, 0, &steps);
	reader_compressed(r);
	if (flags & SIGNATURE_HAS_ARGUMENTS)
		skip_types(r, reader_compressed(r), 0, &steps);
	if (flags & SIGNATURE_CONSTRAINED)
		skip_types(r, 1, 0, &steps);
}

static struct member member_of_entry(struct dotnet *dn, const struct dotnet_image *image,
				     const struct image_entry *entry)
{
	struct reader r = image_reader_at(image, entry->signature);
	struct decoder d = decoder_of(dn, image, &r);
	return entry->row
		       ? (struct member){.scope = d.outer, .token = TOKEN(TABLE_METHOD, entry->row)}
		       : read_member(&d, TABLE_METHOD);
}

bool fixup_name_entry(struct dotnet *dn, const struct dotnet_image *image,
		      const struct image_entry *entry, struct method_name *name)
{
	struct member member = member_of_entry(dn, image, entry);
	bool named = name_member(dn, &member, true, name);
	strbuf_add(&name->module, image->module->name);
	member_deinit(&member);
	return named;
}

bool fixup_find_definition(struct dotnet *dn, const struct dotnet_image *image,
			   const struct image_entry *entry, struct dotnet_module **module,
			   uint32_t *row)
{
	struct member member = member_of_entry(dn, image, entry);
	*module = member.scope.module;
	*row = TOKEN_ROW(member.token);
	member_deinit(&member);
	return member.scope.module && member.scope.md && TOKEN_TABLE(member.token) == TABLE_METHOD;
}

static size_t read_kind(struct decoder *d)
{
	size_t kind = reader_u8(d->r);
	if (kind & FIXUP_OTHER_MODULE)
		d->outer = read_scope(d);
	return kind & ~(size_t)FIXUP_OTHER_MODULE;
}

static bool read_string(struct decoder *d, struct bytes *units)
{
	uint32_t token = TOKEN(TABLE_USER_STRING, TOKEN_ROW(reader_compressed(d->r)));
	return d->outer.md && metadata_user_string(d->outer.md, token, units);
}

static bool format_string(struct decoder *d, struct strbuf *out)
{
	struct bytes units;
	if (!read_string(d, &units))
		return false;
	format_literal(units, units.len / sizeof(uint16_t), out);
	return true;
}

static bool format_fixup(struct decoder *d, struct strbuf *out)
{
	size_t kind = read_kind(d);
	if (kind >= ARRAY_LEN(fixup_kinds) || !fixup_kinds[kind].operand || d->steps++ >= STEPS_MAX)
		return false;
	strbuf_add(out, fixup_kinds[kind].prefix);
	size_t start = out->len;
	enum operand operand = fixup_kinds[kind].operand;
	enum table table = operand == TAKES_METHOD_ROW ? TABLE_METHOD : TABLE_MEMBER_REF;
	switch (operand) {
	case TAKES_TYPE:
		read_type(d, d->outer, NULL, out);
		return true;
	case TAKES_METHOD:
		return format_member(d->dn, read_member(d, TABLE_METHOD), true, out);
	case TAKES_FIELD:
		return format_member(d->dn, read_member(d, TABLE_FIELD), false, out);
	case TAKES_METHOD_ROW:
	case TAKES_REFERENCE_ROW:
		return format_member(
			d->dn,
			(struct member){.scope = d->outer,
					.token = TOKEN(table, TOKEN_ROW(reader_compressed(d->r)))},
			true, out);
	case TAKES_STRING:
		return format_string(d, out);
	case TAKES_HELPER:
		return format_precompiled_helper(reader_compressed(d->r), out);
	case TAKES_TYPE_AND_FIXUP:
		read_type(d, d->outer, NULL, out);
		strbuf_truncate(out, start);
		return format_fixup(d, out);
	default:
		return format_fixup(d, out);
	}
}

bool fixup_format_import(struct dotnet *dn, const struct dotnet_image *image, uint32_t signature,
			 struct strbuf *out)
{
	struct reader r = image_reader_at(image, signature);
	struct decoder d = decoder_of(dn, image, &r);
	size_t start = out->len;
	bool formatted = format_fixup(&d, out) && !r.failed;
	if (!formatted)
		strbuf_truncate(out, start);
	return formatted;
}

bool fixup_read_string(struct dotnet *dn, const struct dotnet_image *image, uint32_t signature,
		       struct bytes *units)
{
	struct reader r = image_reader_at(image, signature);
	struct decoder d = decoder_of(dn, image, &r);
	return read_kind(&d) == FIXUP_STRING && read_string(&d, units);
}

bool fixup_format_statics_owner(struct dotnet *dn, const struct dotnet_image *image,
				uint32_t signature, struct strbuf *out)
{
	struct reader r = image_reader_at(image, signature);
	struct decoder d = decoder_of(dn, image, &r);
	if (read_kind(&d) != FIXUP_STATIC_REFERENCES)
		return false;
	read_type(&d, d.outer, NULL, out);
	return !r.failed;
}

static const struct cil_type *decode_type(struct decoder *d, struct scope scope);

// NULL if any of them is not known.
static const struct cil_types *decode_types(struct decoder *d)
{
	VEC(const struct cil_type *) types = {0};
	uint32_t count = reader_compressed(d->r);
	for (const struct cil_type *type; types.len < count && (type = decode_type(d, d->outer));)
		vec_push(&types, type);
	const struct cil_types *list =
		count && types.len == count
			? cil_types_of(dotnet_il_of(d->dn)->context, types.items, count)
			: NULL;
	vec_deinit(&types);
	return list;
}

static const struct cil_type *decode_element(struct decoder *d, struct scope scope)
{
	struct cil_context *context = dotnet_il_of(d->dn)->context;
	enum element element = signature_read_element(d->r);
	const struct cil_type *type;
	const struct cil_types *arguments;
	switch ((int)element) {
	case ELEMENT_OTHER_MODULE:
		return decode_type(d, read_scope(d));
	case ELEMENT_CANONICAL:
		return cil_core_type(context, "System", "__Canon");
	case ELEMENT_CLASS:
	case ELEMENT_VALUE_TYPE:
		return scope.module ? cil_type_of_token(dotnet_cil_module(d->dn, scope.module),
							signature_read_token(d->r))
				    : NULL;
	case ELEMENT_INSTANCE:
		type = decode_type(d, scope);
		arguments = type ? decode_types(d) : NULL;
		return arguments ? cil_instance(type, arguments) : NULL;
	case ELEMENT_VECTOR:
		type = decode_type(d, scope);
		return type ? cil_type_around(element, type) : NULL;
	default:
		return primitive_of(element) ? cil_primitive(context, element) : NULL;
	}
}

// NULL for a type that is rare in a call, such as a pointer. The reader is then lost.
static const struct cil_type *decode_type(struct decoder *d, struct scope scope)
{
	if (d->depth >= SIGNATURE_DEPTH_MAX || d->steps++ >= STEPS_MAX)
		return NULL;
	d->depth++;
	const struct cil_type *type = decode_element(d, scope);
	d->depth--;
	return d->r->failed ? NULL : type;
}

static const struct cil_type *decode_result(struct decoder *d, enum operand operand)
{
	uint32_t flags = operand == TAKES_METHOD       ? reader_compressed(d->r)
			 : operand == TAKES_METHOD_ROW ? 0
						       : SIGNATURE_BY_REFERENCE;
	struct scope scope = flags & SIGNATURE_OTHER_MODULE ? read_scope(d) : d->outer;
	const struct cil_type *owner = flags & SIGNATURE_HAS_OWNER ? decode_type(d, scope) : NULL;
	if (!scope.module || flags & SIGNATURE_BY_SLOT || (flags & SIGNATURE_HAS_OWNER && !owner))
		return NULL;
	struct cil_item item = cil_item_of_token(
		dotnet_cil_module(d->dn, scope.module),
		TOKEN(flags & SIGNATURE_BY_REFERENCE ? TABLE_MEMBER_REF : TABLE_METHOD,
		      TOKEN_ROW(reader_compressed(d->r))));
	struct cil_arguments arguments = {owner ? owner->arguments : NULL,
					  flags & SIGNATURE_HAS_ARGUMENTS ? decode_types(d) : NULL};
	return item.kind == ITEM_METHOD ? cil_substitute(item.method->declared->result, arguments)
					: NULL;
}

const struct cil_type *fixup_result_type(struct dotnet *dn, const struct dotnet_image *image,
					 uint32_t signature)
{
	struct reader r = image_reader_at(image, signature);
	struct decoder d = decoder_of(dn, image, &r);
	size_t kind = read_kind(&d);
	if (kind >= FIXUP_FIRST_CALL && kind <= FIXUP_LAST_CALL)
		return decode_result(&d, fixup_kinds[kind].operand);
	const struct cil_type *type =
		kind >= FIXUP_NEW_OBJECT && kind <= FIXUP_CAST ? decode_type(&d, d.outer) : NULL;
	// The result is then a box, and no such value.
	return type && !cil_is_value_type(type) ? type : NULL;
}
