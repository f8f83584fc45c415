// The encodings are those of mini/aot-runtime.h and mini/patch-info.h.
#include "runtime/mono/aot_names.h"

#include "runtime/mono/helpers.h"
#include "runtime/mono/names.h"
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

// One call from outside.
struct decoder {
	struct mono *mono;
	const struct mono_aot *aot;
	unsigned depth, steps;
};

// A token and its module.
struct definition {
	struct mono_image *image;
	uint32_t token;
	bool is_instance;
};

static struct definition add_class(struct decoder *d, struct reader *r, bool as_owner,
				   struct strbuf *out);
static struct definition read_method(struct decoder *d, struct reader *r, struct method_name *name);

static void enter(struct decoder *d, struct reader *r)
{
	r->failed |= d->depth++ >= SIGNATURE_DEPTH_MAX || d->steps++ >= STEPS_MAX;
}

static struct mono_image *image_by_number(struct decoder *d, uint32_t number)
{
	if (number >= mono_u32(d->mono, d->aot->record, AOT_IMAGE_COUNT))
		return NULL;
	uint64_t images = mono_word(d->mono, d->aot->record, AOT_IMAGES);
	uint64_t used = mono_word(d->mono, images, 8 * (uint64_t)number);
	if (used)
		return mono_image_at(d->mono, used);
	uint64_t names = mono_word(d->mono, d->aot->record, AOT_IMAGE_NAMES);
	return mono_image_named(
		d->mono, mono_kept_text(d->mono, names, AOT_IMAGE_NAME_SIZE * (uint64_t)number));
}

static struct speller speller_of(struct decoder *d, struct mono_image *image)
{
	return (struct speller){.md = mono_image_metadata(d->mono, image)};
}

// Follows the offset at `r` into the blob.
static struct reader elsewhere(struct decoder *d, struct reader *r)
{
	struct reader there = mono_aot_blob_at(d->aot, mono_aot_value(r));
	there.failed |= r->failed;
	return there;
}

static void read_arguments(struct decoder *d, struct reader *r, struct mono_spelled *out)
{
	for (uint32_t left = mono_aot_value(r); left > 0 && !r->failed; left--) {
		struct strbuf text = {0};
		add_class(d, r, false, &text);
		vec_push(out, strbuf_take(&text));
	}
}

static struct definition skip_class(struct decoder *d, struct reader *r)
{
	struct strbuf unused = {0};
	struct definition found = add_class(d, r, false, &unused);
	strbuf_deinit(&unused);
	return found;
}

static struct definition skip_method(struct decoder *d, struct reader *r)
{
	struct method_name unused = {0};
	struct definition found = read_method(d, r, &unused);
	method_name_deinit(&unused);
	return found;
}

static void add_instance(struct decoder *d, struct definition generic, struct reader *arguments,
			 struct strbuf *out)
{
	struct mono_spelled spelled = {0};
	read_arguments(d, arguments, &spelled);
	struct speller speller = speller_of(d, generic.image);
	speller.type_arguments = mono_spelled_view(&spelled);
	spell_type(&speller, generic.token, out);
	mono_spelled_deinit(&spelled);
}

static void add_rank(uint32_t rank, struct strbuf *out)
{
	strbuf_add_char(out, '[');
	strbuf_add_repeated(out, ',', (uint8_t)(rank - 1));
	strbuf_add_char(out, ']');
}

// Returns its element.
static enum element add_type(struct decoder *d, struct reader *r, struct strbuf *out)
{
	enter(d, r);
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
		add_class(d, r, false, out);
		strbuf_add(out, element == ELEMENT_VECTOR ? "[]" : "");
	}
	d->depth--;
	return element;
}

// Shared code names a parameter after what may stand for it: mini/mini-generic-sharing.c.
static void add_shared_parameter(struct decoder *d, struct reader *r, struct strbuf *out)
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
	add_class(d, r, false, out);
	bool known = shared_as < ARRAY_LEN(endings) && endings[shared_as];
	strbuf_printf(out, "_%s", known ? endings[shared_as] : "?");
}

static void add_parameter(struct decoder *d, struct reader *r, struct strbuf *out)
{
	bool of_method = mono_aot_value(r) == ELEMENT_METHOD_VAR;
	uint32_t number = mono_aot_value(r);
	struct definition owner = {0};
	if (mono_aot_value(r))
		owner = mono_aot_value(r) ? skip_method(d, r) : skip_class(d, r);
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

static struct definition add_class(struct decoder *d, struct reader *r, bool as_owner,
				   struct strbuf *out)
{
	enter(d, r);
	struct definition found = {0};
	enum class_reference kind = mono_aot_value(r);
	if (kind >= CLASS_BY_ROW && kind <= CLASS_BY_SPEC) {
		found.token = mono_aot_value(r);
		found.image = d->aot->image;
		if (kind != CLASS_BY_SPEC) {
			found.token = TOKEN(TABLE_TYPE_DEF, found.token);
			found.image =
				image_by_number(d, kind == CLASS_BY_ROW ? 0 : mono_aot_value(r));
		}
		struct speller speller = speller_of(d, found.image);
		(as_owner ? spell_declaring_type : spell_type)(&speller, found.token, out);
	} else if (kind == CLASS_INSTANCE) {
		found = skip_class(d, r);
		struct reader arguments = elsewhere(d, r);
		add_instance(d, found, &arguments, out);
	} else if (kind == CLASS_PARAMETER) {
		(mono_aot_value(r) ? add_shared_parameter : add_parameter)(d, r, out);
	} else if (kind == CLASS_ARRAY) {
		uint32_t rank = mono_aot_value(r);
		add_class(d, r, false, out);
		add_rank(rank, out);
	} else if (kind == CLASS_ELSEWHERE) {
		struct reader there = elsewhere(d, r);
		found = add_class(d, &there, as_owner, out);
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

// The arguments of a type, and those of a method.
struct context {
	struct mono_spelled lists[2];
};

static void read_context(struct decoder *d, struct reader *r, struct context *context,
			 struct speller *speller)
{
	uint32_t present = mono_aot_value(r);
	for (unsigned i = 0; i < ARRAY_LEN(context->lists); i++) {
		if (present >> i & 1) {
			struct reader there = elsewhere(d, r);
			read_arguments(d, &there, &context->lists[i]);
		}
	}
	speller->type_arguments = mono_spelled_view(&context->lists[0]);
	speller->method_arguments = mono_spelled_view(&context->lists[1]);
}

static void context_deinit(struct context *context)
{
	for (unsigned i = 0; i < ARRAY_LEN(context->lists); i++)
		mono_spelled_deinit(&context->lists[i]);
}

static void name_row(struct decoder *d, struct reader *r, struct definition method,
		     struct method_name *name)
{
	struct speller speller = speller_of(d, method.image);
	struct context context = {0};
	if (method.is_instance)
		read_context(d, r, &context, &speller);
	r->failed |= !speller.md || !metadata_has(speller.md, method.token);
	if (!r->failed && TOKEN_TABLE(method.token) == TABLE_METHOD)
		spell_method(&speller, TOKEN_ROW(method.token), mono_parts_of(name));
	else if (!r->failed)
		spell_method_token(speller.md, method.token, mono_parts_of(name));
	context_deinit(&context);
}

static void read_parameters(struct decoder *d, struct reader *r, struct method_name *name)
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

static void read_delegate_wrapper(struct decoder *d, struct reader *r, enum mono_wrapper wrapper,
				  struct method_name *name)
{
	strbuf_add(&name->method, wrapper == WRAPPER_DELEGATE_BEGIN ? "BeginInvoke"
				  : wrapper == WRAPPER_DELEGATE_END ? "EndInvoke"
								    : "Invoke");
	if (mono_aot_value(r)) {
		add_class(d, r, true, &name->type);
		return;
	}
	if (wrapper == WRAPPER_DELEGATE_INVOKE)
		mono_aot_value(r);
	read_parameters(d, r, name);
}

static void add_helper_name(struct decoder *d, struct reader *r, struct strbuf *out)
{
	r->failed |= !mono_text(d->mono, mono_helper(d->mono, mono_aot_value(r)), HELPER_NAME, out);
}

// The kinds of wrapper that are told apart by a subtype.
static void read_wrapper_subtype(struct decoder *d, struct reader *r, enum mono_wrapper wrapper,
				 struct method_name *name)
{
	enum mono_wrapper_subtype subtype = mono_aot_value(r);
	if (subtype == SUBTYPE_JIT_HELPER) {
		strbuf_add(&name->method, MONO_HELPER_WRAPPER_PREFIX);
		add_helper_name(d, r, &name->method);
	} else if (wrapper == WRAPPER_MANAGED_TO_NATIVE || subtype == SUBTYPE_STRING_CONSTRUCTOR ||
		   subtype == SUBTYPE_INVOKE_DIRECT || subtype == SUBTYPE_INVOKE_VIRTUAL ||
		   subtype == SUBTYPE_SYNCHRONIZED_INNER || subtype == SUBTYPE_ARRAY_ACCESSOR) {
		read_method(d, r, name);
	} else if (subtype == SUBTYPE_GENERIC_ARRAY_HELPER) {
		skip_class(d, r);
		read_method(d, r, name);
	} else if (subtype == SUBTYPE_POINTER_TO_STRUCTURE ||
		   subtype == SUBTYPE_STRUCTURE_TO_POINTER) {
		add_class(d, r, true, &name->type);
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

static void read_wrapper(struct decoder *d, struct reader *r, struct method_name *name)
{
	static const char *const allocators[] = {"Alloc", "AllocVector", "AllocSmall",
						 "AllocString"};
	enum mono_wrapper wrapper = mono_aot_value(r);
	switch (wrapper) {
	case WRAPPER_REMOTING_WITH_CHECK:
	case WRAPPER_SYNCHRONIZED:
	case WRAPPER_NATIVE_TO_MANAGED:
		read_method(d, r, name);
		break;
	case WRAPPER_PROXY_ISINST:
	case WRAPPER_LDFLD:
	case WRAPPER_LDFLDA:
	case WRAPPER_STFLD:
		add_class(d, r, true, &name->type);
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

static void read_array_method(struct decoder *d, struct reader *r, struct method_name *name)
{
	static const char *const names[] = {".ctor", ".ctor", "Get", "Address", "Set"};
	add_class(d, r, true, &name->type);
	strbuf_add(&name->method, names[mono_aot_value(r) % ARRAY_LEN(names)]);
}

static struct definition read_method(struct decoder *d, struct reader *r, struct method_name *name)
{
	enter(d, r);
	struct definition found = {0};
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
		found = read_method(d, &there, name);
		r->failed |= there.failed;
	} else {
		if (kind == METHOD_INSTANCE)
			skip_class(d, r);
		bool apart = kind >= METHOD_IN_FAR_IMAGE;
		found.image = image_by_number(d, apart ? mono_aot_value(r) : kind);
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
				   struct mono_spelled *out)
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
	struct context context = {0};
	list_shared_parameters(md, type, &context.lists[0]);
	list_shared_parameters(md, TOKEN(TABLE_METHOD, row), &context.lists[1]);
	spell_method(&(struct speller){.md = md,
				       .type_arguments = mono_spelled_view(&context.lists[0]),
				       .method_arguments = mono_spelled_view(&context.lists[1])},
		     row, mono_parts_of(name));
	context_deinit(&context);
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
	read_method(&(struct decoder){.mono = mono, .aot = aot}, &r, name);
	return !r.failed;
}

struct mono_origin mono_aot_origin(struct mono *mono, const struct mono_aot *aot, uint32_t index)
{
	const struct metadata *md = mono_image_metadata(mono, aot->image);
	if (md && index < metadata_rows(md, TABLE_METHOD))
		return (struct mono_origin){aot->image, index + 1};
	struct reader r = mono_aot_extra_method(aot, index);
	struct definition found = skip_method(&(struct decoder){.mono = mono, .aot = aot}, &r);
	if (r.failed || !found.image)
		return (struct mono_origin){0};
	if (TOKEN_TABLE(found.token) != TABLE_METHOD)
		return mono_resolve_origin(mono, found.image, found.token);
	return (struct mono_origin){found.image, TOKEN_ROW(found.token)};
}

void mono_aot_spell_class(struct mono *mono, const struct mono_aot *aot, uint32_t offset,
			  struct strbuf *out)
{
	struct reader r = mono_aot_blob_at(aot, offset);
	add_class(&(struct decoder){.mono = mono, .aot = aot}, &r, false, out);
}

enum { PATCH_OF_CALL = 3 };

enum operand { NOTHING, A_METHOD, A_CLASS, A_FIELD, A_STRING, A_TYPE_TOKEN, A_HELPER, A_FETCH };

// By MonoJumpInfoType: the words before what is named, what follows in the blob, the words after.
static const struct {
	const char *before;
	enum operand operand;
	const char *after;
} patches[] = {
	[PATCH_OF_CALL] = {"", A_METHOD, ""},
	[4] = {"", A_METHOD, ""},
	[5] = {"method ", A_METHOD, ""},
	[6] = {"JIT helper ", A_HELPER, ""},
	[7] = {"jump table", NOTHING, ""},
	[10] = {"class ", A_CLASS, ""},
	[12] = {"field ", A_FIELD, ""},
	[13] = {"vtable of ", A_CLASS, ""},
	[14] = {"static ", A_FIELD, ""},
	[15] = {"", A_STRING, ""},
	[17] = {"typeof(", A_TYPE_TOKEN, ")"},
	[21] = {"interface id of ", A_CLASS, ""},
	[22] = {"interface id of ", A_CLASS, ""},
	[28] = {"delegate trampoline of ", A_CLASS, ""},
	[29] = {"internal call ", A_METHOD, ""},
	[30] = {"JIT helper ", A_HELPER, ""},
	[31] = {"thread interruption flag", NOTHING, ""},
	[32] = {"generic context of ", A_METHOD, ""},
	[33] = {"generic context lookup: ", A_FETCH, ""},
	[37] = {"GC card table", NOTHING, ""},
	[38] = {"cast cache", NOTHING, ""},
	[43] = {"code slot of ", A_METHOD, ""},
	[45] = {"GC nursery start", NOTHING, ""},
	[47] = {"GC safepoint flag", NOTHING, ""},
	[51] = {"GC nursery size in bits", NOTHING, ""},
	[53] = {"internal call ", A_METHOD, ""},
	[54] = {"JIT helper ", A_HELPER, ""},
};

static void add_method(struct decoder *d, struct reader *r, struct strbuf *out)
{
	struct method_name name = {0};
	read_method(d, r, &name);
	method_name_spell(&name, out);
	method_name_deinit(&name);
}

static void add_field(struct decoder *d, struct reader *r, struct strbuf *out)
{
	const struct metadata *md = mono_image_metadata(d->mono, add_class(d, r, true, out).image);
	uint32_t row = mono_aot_value(r);
	strbuf_printf(out, ".%s", md ? metadata_string(md, COL_FIELD_NAME, row) : "?");
}

static void add_literal(struct decoder *d, struct reader *r, struct strbuf *out)
{
	const struct metadata *md = speller_of(d, image_by_number(d, mono_aot_value(r))).md;
	struct bytes units;
	if (md && metadata_user_string(md, TOKEN(TABLE_USER_STRING, mono_aot_value(r)), &units))
		mono_spell_literal(units, out);
	else
		r->failed = true;
}

static void add_type_token(struct decoder *d, struct reader *r, struct strbuf *out)
{
	struct speller speller = speller_of(d, image_by_number(d, mono_aot_value(r)));
	uint32_t token = mono_aot_value(r);
	struct context context = {0};
	if (mono_aot_value(r))
		read_context(d, r, &context, &speller);
	if (TOKEN_TABLE(token) != TABLE_TYPE_SPEC)
		speller.type_arguments.len = 0; // they are the caller's
	spell_type(&speller, token, out);
	context_deinit(&context);
}

static void add_patch(struct decoder *d, struct reader *r, uint32_t type, struct strbuf *out);

// What shared code asks its generic context for. It is described like a patch of its own.
static void add_fetch(struct decoder *d, struct reader *r, struct strbuf *out)
{
	mono_aot_value(r); // the context's owner
	uint32_t type = mono_aot_value(r) >> 9 & 0xff;
	add_patch(d, r, type, out);
}

static void add_patch(struct decoder *d, struct reader *r, uint32_t type, struct strbuf *out)
{
	static void (*const adders[])(struct decoder *, struct reader *, struct strbuf *) = {
		[A_METHOD] = add_method,      [A_FIELD] = add_field,
		[A_STRING] = add_literal,     [A_TYPE_TOKEN] = add_type_token,
		[A_HELPER] = add_helper_name, [A_FETCH] = add_fetch,
	};
	enter(d, r);
	r->failed |= type >= ARRAY_LEN(patches) || !patches[type].before;
	if (!r->failed) {
		strbuf_add(out, patches[type].before);
		if (patches[type].operand == A_CLASS)
			add_class(d, r, false, out);
		else if (patches[type].operand != NOTHING)
			adders[patches[type].operand](d, r, out);
		strbuf_add(out, patches[type].after);
	}
	d->depth--;
}

bool mono_aot_spell_patch(struct mono *mono, const struct mono_aot *aot, struct reader r,
			  struct strbuf *out)
{
	size_t start = out->len;
	uint32_t type = mono_aot_value(&r);
	add_patch(&(struct decoder){.mono = mono, .aot = aot}, &r, type, out);
	if (r.failed)
		strbuf_truncate(out, start);
	return !r.failed;
}

uint64_t mono_aot_callee(struct mono *mono, const struct mono_aot *aot, struct reader r)
{
	if (mono_aot_value(&r) != PATCH_OF_CALL)
		return 0;
	struct definition callee = skip_method(&(struct decoder){.mono = mono, .aot = aot}, &r);
	if (r.failed || !callee.image || callee.is_instance ||
	    TOKEN_TABLE(callee.token) != TABLE_METHOD)
		return 0;
	return mono_aot_code_of(mono, callee.image, TOKEN_ROW(callee.token));
}
