// The encodings are those of mini/aot-runtime.h.
#include "runtime/mono/aot/names.h"

#include "runtime/mono/aot/decoder.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/types.h"

enum { STEPS_MAX = 4096 };

enum class_reference {
	CLASS_BY_ROW = 1,
	CLASS_BY_ROW_AND_IMAGE,
	CLASS_BY_SPEC,
	CLASS_INSTANCE,
	CLASS_PARAMETER,
	CLASS_ARRAY,
	CLASS_ELSEWHERE,
	CLASS_BY_TYPE,
};

// The top byte of a reference to a method; any lower one is the number of an image.
enum method_reference {
	METHOD_IN_FAR_IMAGE = 249,
	METHOD_OF_ARRAY,
	METHOD_WITHOUT_TRAMPOLINE,
	METHOD_WRAPPER,
	METHOD_INSTANCE,
	METHOD_BY_SPEC,
	METHOD_ELSEWHERE,
};

void aot_enter(struct aot_decoder *d, struct reader *r)
{
	r->failed |= d->depth++ >= SIGNATURE_DEPTH_MAX || d->steps++ >= STEPS_MAX;
}

struct mono_image *aot_image(struct aot_decoder *d, uint32_t number)
{
	if (number >= mono_u32(d->mono, d->aot->record, d->mono->at.aot_image_count))
		return NULL;
	uint64_t images = mono_word(d->mono, d->aot->record, d->mono->at.aot_images);
	uint64_t used = mono_item(d->mono, images, number);
	if (used)
		return mono_image_at(d->mono, used);
	uint64_t names = mono_word(d->mono, d->aot->record, d->mono->at.aot_image_names);
	return mono_image_named(d->mono, mono_kept_text(d->mono, names,
							(d->mono->at.aot_image_name_size +
							 d->mono->layout.assembly_name_extra) *
								(uint64_t)number));
}

struct formatter aot_formatter(struct aot_decoder *d, struct mono_image *image)
{
	return (struct formatter){.md = mono_image_metadata(d->mono, image)};
}

// Follows the offset at `r` into the blob.
static struct reader elsewhere(struct aot_decoder *d, struct reader *r)
{
	struct reader there = mono_aot_blob_at(d->aot, mono_aot_value(r));
	there.failed |= r->failed;
	return there;
}

static void read_arguments(struct aot_decoder *d, struct reader *r, struct formatted_list *out)
{
	for (uint32_t left = mono_aot_value(r); left > 0 && !r->failed; left--) {
		struct strbuf text = {0};
		aot_add_class(d, r, false, &text);
		formatted_list_add(out, &text);
	}
}

static struct aot_definition skip_class(struct aot_decoder *d, struct reader *r)
{
	struct strbuf unused = {0};
	struct aot_definition found = aot_add_class(d, r, false, &unused);
	strbuf_deinit(&unused);
	return found;
}

struct aot_definition aot_skip_method(struct aot_decoder *d, struct reader *r)
{
	struct method_name unused = {0};
	struct aot_definition found = aot_read_method(d, r, &unused);
	method_name_deinit(&unused);
	return found;
}

static void add_instance(struct aot_decoder *d, struct aot_definition generic,
			 struct reader *arguments, struct strbuf *out)
{
	struct formatted_list formatted = {0};
	read_arguments(d, arguments, &formatted);
	struct formatter formatter = aot_formatter(d, generic.image);
	formatter.type_arguments = formatted_list_view(&formatted);
	format_type(&formatter, generic.token, out);
	formatted_list_deinit(&formatted);
}

static void add_rank(uint32_t rank, struct strbuf *out)
{
	strbuf_add_char(out, '[');
	strbuf_add_repeated(out, ',', (uint8_t)(rank - 1));
	strbuf_add_char(out, ']');
}

// Returns its element.
static enum element add_type(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	aot_enter(d, r);
	enum element element = reader_u8(r);
	if (element == ELEMENT_BYREF || element == ELEMENT_PINNED || element == ELEMENT_POINTER) {
		strbuf_add(out, element == ELEMENT_BYREF ? "ref " : "");
		add_type(d, r, out);
		strbuf_add(out, element == ELEMENT_POINTER ? "*" : "");
	} else if (element == ELEMENT_INSTANCE) {
		add_instance(d, skip_class(d, r), r, out);
	} else if (primitive_of(element)) {
		strbuf_add(out, primitive_of(element)->csharp);
	} else {
		r->failed |= element == ELEMENT_REQUIRED_MODIFIER || element == ELEMENT_ARRAY;
		aot_add_class(d, r, false, out);
		strbuf_add(out, element == ELEMENT_VECTOR ? "[]" : "");
	}
	d->depth--;
	return element;
}

// Shared code names a parameter after what may stand for it: mini/mini-generic-sharing.c.
static void add_shared_parameter(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	static const char *const endings[] = {
		[ELEMENT_BOOLEAN] = "BOOL",  [ELEMENT_CHAR] = "CHAR",
		[ELEMENT_I1] = "SBYTE",	     [ELEMENT_U1] = "BYTE",
		[ELEMENT_I2] = "INT16",	     [ELEMENT_U2] = "UINT16",
		[ELEMENT_I4] = "INT",	     [ELEMENT_U4] = "UINT",
		[ELEMENT_I8] = "LONG",	     [ELEMENT_U8] = "ULONG",
		[ELEMENT_R4] = "SINGLE",     [ELEMENT_R8] = "DOUBLE",
		[ELEMENT_I] = "INTPTR",	     [ELEMENT_U] = "UINTPTR",
		[ELEMENT_OBJECT] = "REF",    [ELEMENT_VALUE_TYPE] = "GSHAREDVT",
		[ELEMENT_INSTANCE] = "INST",
	};
	struct strbuf unused = {0};
	enum element shared_as = add_type(d, r, &unused);
	strbuf_deinit(&unused);
	aot_add_class(d, r, false, out);
	bool known = shared_as < ARRAY_LEN(endings) && endings[shared_as];
	strbuf_printf(out, "_%s", known ? endings[shared_as] : "?");
}

static void add_parameter(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	bool of_method = mono_aot_value(r) == ELEMENT_METHOD_VAR;
	uint32_t number = mono_aot_value(r);
	struct aot_definition owner = {0};
	if (mono_aot_value(r))
		owner = mono_aot_value(r) ? aot_skip_method(d, r) : skip_class(d, r);
	const struct metadata *md = mono_image_metadata(d->mono, owner.image);
	uint32_t row = 0;
	while (md && (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner.token, row))) {
		if (metadata_cell(md, COL_GENERIC_PARAM_NUMBER, row) == number) {
			strbuf_add(out, metadata_string(md, COL_GENERIC_PARAM_NAME, row));
			return;
		}
	}
	strbuf_printf(out, "%s%u", of_method ? "!!" : "!", number);
}

struct aot_definition aot_add_class(struct aot_decoder *d, struct reader *r, bool as_owner,
				    struct strbuf *out)
{
	aot_enter(d, r);
	struct aot_definition found = {0};
	enum class_reference kind = mono_aot_value(r);
	if (kind >= CLASS_BY_ROW && kind <= CLASS_BY_SPEC) {
		found.token = mono_aot_value(r);
		found.image = d->aot->image;
		if (kind != CLASS_BY_SPEC) {
			found.token = TOKEN(TABLE_TYPE_DEF, found.token);
			found.image = aot_image(d, kind == CLASS_BY_ROW ? 0 : mono_aot_value(r));
		}
		struct formatter formatter = aot_formatter(d, found.image);
		(as_owner ? format_declaring_type : format_type)(&formatter, found.token, out);
	} else if (kind == CLASS_INSTANCE) {
		found = skip_class(d, r);
		struct reader arguments = elsewhere(d, r);
		add_instance(d, found, &arguments, out);
	} else if (kind == CLASS_PARAMETER) {
		(mono_aot_value(r) ? add_shared_parameter : add_parameter)(d, r, out);
	} else if (kind == CLASS_ARRAY) {
		uint32_t rank = mono_aot_value(r);
		aot_add_class(d, r, false, out);
		add_rank(rank, out);
	} else if (kind == CLASS_ELSEWHERE) {
		struct reader there = elsewhere(d, r);
		found = aot_add_class(d, &there, as_owner, out);
		r->failed |= there.failed;
	} else if (kind == CLASS_BY_TYPE) {
		add_type(d, r, out);
	} else {
		r->failed = true;
		strbuf_add_char(out, '?');
	}
	d->depth--;
	return found;
}

void aot_read_context(struct aot_decoder *d, struct reader *r, struct aot_context *context,
		      struct formatter *formatter)
{
	uint32_t present = mono_aot_value(r);
	for (unsigned i = 0; i < ARRAY_LEN(context->lists); i++) {
		if (present >> i & 1) {
			struct reader there = elsewhere(d, r);
			read_arguments(d, &there, &context->lists[i]);
		}
	}
	formatter->type_arguments = formatted_list_view(&context->lists[0]);
	formatter->method_arguments = formatted_list_view(&context->lists[1]);
}

void aot_context_deinit(struct aot_context *context)
{
	for (unsigned i = 0; i < ARRAY_LEN(context->lists); i++)
		formatted_list_deinit(&context->lists[i]);
}

static void name_row(struct aot_decoder *d, struct reader *r, struct aot_definition method,
		     struct method_name *name)
{
	struct formatter formatter = aot_formatter(d, method.image);
	struct aot_context context = {0};
	if (method.is_instance)
		aot_read_context(d, r, &context, &formatter);
	r->failed |= !formatter.md || !metadata_has(formatter.md, method.token);
	if (!r->failed && TOKEN_TABLE(method.token) == TABLE_METHOD)
		format_method(&formatter, TOKEN_ROW(method.token), mono_parts_of(name));
	else if (!r->failed)
		format_method_token(formatter.md, method.token, mono_parts_of(name));
	aot_context_deinit(&context);
	if (r->failed || TOKEN_TABLE(method.token) == TABLE_METHOD ||
	    !format_has_references(&name->parameters))
		return;
	struct mono_origin origin = mono_resolve_origin(d->mono, method.image, method.token);
	const struct metadata *home = mono_image_metadata(d->mono, origin.image);
	if (home)
		format_directions(home, origin.row, &name->parameters);
}

static void read_parameters(struct aot_decoder *d, struct reader *r, struct method_name *name)
{
	if (reader_u8(r) & CONVENTION_GENERIC)
		mono_aot_value(r);
	uint32_t count = mono_aot_value(r);
	add_type(d, r, &name->parameters); // the result
	strbuf_truncate(&name->parameters, 0);
	for (uint32_t i = 0; i < count && !r->failed; i++) {
		strbuf_add(&name->parameters, i ? ", " : "");
		add_type(d, r, &name->parameters);
	}
	name->has_parameters = true;
}

static void read_delegate_wrapper(struct aot_decoder *d, struct reader *r,
				  enum mono_wrapper wrapper, struct method_name *name)
{
	strbuf_add(&name->method, wrapper == WRAPPER_DELEGATE_BEGIN ? "BeginInvoke"
				  : wrapper == WRAPPER_DELEGATE_END ? "EndInvoke"
								    : "Invoke");
	if (mono_aot_value(r)) {
		aot_add_class(d, r, true, &name->type);
		return;
	}
	if (wrapper == WRAPPER_DELEGATE_INVOKE)
		mono_aot_value(r);
	read_parameters(d, r, name);
}

void aot_add_helper_name(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	r->failed |= !mono_text(d->mono, mono_helper(d->mono, mono_aot_value(r)), HELPER_NAME, out);
}

// The kinds of wrapper that are told apart by a subtype.
static void read_wrapper_subtype(struct aot_decoder *d, struct reader *r, enum mono_wrapper wrapper,
				 struct method_name *name)
{
	enum mono_wrapper_subtype subtype = mono_aot_value(r);
	if (d->mono->layout.has_indirect_subtype && subtype > SUBTYPE_NATIVE_INDIRECT)
		subtype--;
	if (subtype == SUBTYPE_JIT_HELPER) {
		strbuf_add(&name->method, MONO_HELPER_WRAPPER_PREFIX);
		aot_add_helper_name(d, r, &name->method);
	} else if (wrapper == WRAPPER_MANAGED_TO_NATIVE || subtype == SUBTYPE_STRING_CONSTRUCTOR ||
		   subtype == SUBTYPE_INVOKE_DIRECT || subtype == SUBTYPE_INVOKE_VIRTUAL ||
		   subtype == SUBTYPE_SYNCHRONIZED_INNER || subtype == SUBTYPE_ARRAY_ACCESSOR) {
		aot_read_method(d, r, name);
	} else if (subtype == SUBTYPE_GENERIC_ARRAY_HELPER) {
		skip_class(d, r);
		aot_read_method(d, r, name);
	} else if (subtype == SUBTYPE_POINTER_TO_STRUCTURE ||
		   subtype == SUBTYPE_STRUCTURE_TO_POINTER) {
		aot_add_class(d, r, true, &name->type);
		strbuf_add(&name->method, subtype == SUBTYPE_POINTER_TO_STRUCTURE
						  ? "PtrToStructure"
						  : "StructureToPtr");
	} else if (subtype == SUBTYPE_ELEMENT_ADDRESS) {
		uint32_t rank = mono_aot_value(r);
		strbuf_printf(&name->method, "ElementAddr_%u_%u", rank, mono_aot_value(r));
	} else if (subtype == SUBTYPE_VIRTUAL_STELEMREF) {
		strbuf_printf(&name->method, "virt_stelemref_%u", mono_aot_value(r));
	} else if (subtype == SUBTYPE_INVOKE_NORMAL) {
		strbuf_add(&name->method, "runtime_invoke");
		read_parameters(d, r, name);
	} else if (wrapper == WRAPPER_CASTCLASS) {
		strbuf_add(&name->method, subtype == SUBTYPE_CASTCLASS_WITH_CACHE
						  ? "__castclass_with_cache"
						  : "__isinst_with_cache");
	} else {
		strbuf_printf(&name->method, "%s_%u", mono_wrapper_name(wrapper), subtype);
	}
}

static void read_wrapper(struct aot_decoder *d, struct reader *r, struct method_name *name)
{
	static const char *const allocators[] = {"Alloc", "AllocVector", "AllocSmall",
						 "AllocString"};
	enum mono_wrapper wrapper = mono_aot_value(r);
	switch (wrapper) {
	case WRAPPER_REMOTING_WITH_CHECK:
	case WRAPPER_SYNCHRONIZED:
	case WRAPPER_NATIVE_TO_MANAGED:
		aot_read_method(d, r, name);
		break;
	case WRAPPER_PROXY_ISINST:
	case WRAPPER_LDFLD:
	case WRAPPER_LDFLDA:
	case WRAPPER_STFLD:
		aot_add_class(d, r, true, &name->type);
		strbuf_add(&name->method, mono_wrapper_name(wrapper));
		break;
	case WRAPPER_DELEGATE_INVOKE:
	case WRAPPER_DELEGATE_BEGIN:
	case WRAPPER_DELEGATE_END:
		read_delegate_wrapper(d, r, wrapper, name);
		break;
	case WRAPPER_ALLOC:
		strbuf_printf(&name->method, "System.Object.%s",
			      allocators[mono_aot_value(r) % ARRAY_LEN(allocators)]);
		break;
	case WRAPPER_WRITE_BARRIER:
		strbuf_add(&name->method, "System.Object.wbarrier");
		break;
	default:
		read_wrapper_subtype(d, r, wrapper, name);
	}
	strbuf_truncate(&name->qualifier, 0);
	strbuf_add(&name->qualifier, mono_wrapper_name(wrapper));
}

static void read_array_method(struct aot_decoder *d, struct reader *r, struct method_name *name)
{
	static const char *const names[] = {".ctor", ".ctor", "Get", "Address", "Set"};
	aot_add_class(d, r, true, &name->type);
	strbuf_add(&name->method, names[mono_aot_value(r) % ARRAY_LEN(names)]);
}

struct aot_definition aot_read_method(struct aot_decoder *d, struct reader *r,
				      struct method_name *name)
{
	aot_enter(d, r);
	struct aot_definition found = {0};
	uint32_t value = mono_aot_value(r);
	if (value >> 24 == METHOD_WITHOUT_TRAMPOLINE)
		value = mono_aot_value(r);
	uint32_t kind = value >> 24;
	if (kind == METHOD_WRAPPER) {
		read_wrapper(d, r, name);
	} else if (kind == METHOD_OF_ARRAY) {
		read_array_method(d, r, name);
	} else if (kind == METHOD_ELSEWHERE) {
		struct reader there = elsewhere(d, r);
		found = aot_read_method(d, &there, name);
		r->failed |= there.failed;
	} else {
		if (kind == METHOD_INSTANCE)
			skip_class(d, r);
		bool apart = kind >= METHOD_IN_FAR_IMAGE;
		found.image = aot_image(d, apart ? mono_aot_value(r) : kind);
		value = apart ? mono_aot_value(r) : value;
		found.token =
			kind == METHOD_BY_SPEC ? value : TOKEN(TABLE_METHOD, TOKEN_ROW(value));
		found.is_instance = kind == METHOD_INSTANCE;
		name_row(d, r, found, name);
	}
	d->depth--;
	return found;
}

enum mono_wrapper mono_aot_wrapper_of(const struct mono_aot *aot, uint32_t index)
{
	struct reader r = mono_aot_extra_method(aot, index);
	uint32_t kind = mono_aot_value(&r) >> 24;
	if (kind == METHOD_ELSEWHERE) {
		r = mono_aot_blob_at(aot, mono_aot_value(&r));
		kind = mono_aot_value(&r) >> 24;
	}
	return kind == METHOD_WRAPPER ? mono_aot_value(&r) : WRAPPER_NONE;
}

static void list_shared_parameters(const struct metadata *md, uint32_t owner,
				   struct formatted_list *out)
{
	uint32_t row = 0;
	while (out->len < STEPS_MAX &&
	       (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner, row)))
		vec_push(out,
			 xasprintf("%s_REF", metadata_string(md, COL_GENERIC_PARAM_NAME, row)));
}

// The code of a generic method's own row is the one that all reference types share.
static void name_own_row(const struct metadata *md, uint32_t row, struct method_name *name)
{
	uint32_t type = TOKEN(TABLE_TYPE_DEF, metadata_list_owner(md, COL_TYPE_DEF_METHODS, row));
	struct aot_context context = {0};
	list_shared_parameters(md, type, &context.lists[0]);
	list_shared_parameters(md, TOKEN(TABLE_METHOD, row), &context.lists[1]);
	format_method(
		&(struct formatter){.md = md,
				    .type_arguments = formatted_list_view(&context.lists[0]),
				    .method_arguments = formatted_list_view(&context.lists[1])},
		row, mono_parts_of(name));
	aot_context_deinit(&context);
}

bool mono_aot_name_method(struct mono *mono, const struct mono_aot *aot, uint32_t index,
			  struct method_name *name)
{
	const struct metadata *md = mono_image_metadata(mono, aot->image);
	strbuf_add(&name->module, aot->image->name);
	if (md && index < metadata_rows(md, TABLE_METHOD)) {
		name_own_row(md, index + 1, name);
		return true;
	}
	struct reader r = mono_aot_extra_method(aot, index);
	aot_read_method(&(struct aot_decoder){.mono = mono, .aot = aot}, &r, name);
	return !r.failed;
}

struct mono_origin mono_aot_origin(struct mono *mono, const struct mono_aot *aot, uint32_t index)
{
	const struct metadata *md = mono_image_metadata(mono, aot->image);
	if (md && index < metadata_rows(md, TABLE_METHOD))
		return (struct mono_origin){aot->image, index + 1};
	struct reader r = mono_aot_extra_method(aot, index);
	struct aot_definition found =
		aot_skip_method(&(struct aot_decoder){.mono = mono, .aot = aot}, &r);
	if (r.failed || !found.image)
		return (struct mono_origin){0};
	if (TOKEN_TABLE(found.token) != TABLE_METHOD)
		return mono_resolve_origin(mono, found.image, found.token);
	return (struct mono_origin){found.image, TOKEN_ROW(found.token)};
}

void mono_aot_format_class(struct mono *mono, const struct mono_aot *aot, uint32_t offset,
			   struct strbuf *out)
{
	struct reader r = mono_aot_blob_at(aot, offset);
	aot_add_class(&(struct aot_decoder){.mono = mono, .aot = aot}, &r, false, out);
}
