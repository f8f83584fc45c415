// What the slots of an image's GOT and the entries of its PLT stand for (mini/patch-info.h).
#include "runtime/mono/aot/decoder.h"
#include "runtime/mono/aot/names.h"

enum {
	PATCH_OF_CALL = 3,
	PATCH_OF_SWITCH = 7,
	PATCH_OF_STATIC = 14,
	PATCH_OF_STRING = 15,
	PATCH_OF_DATA = 27,
};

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
	[PATCH_OF_SWITCH] = {"jump table", NOTHING, ""},
	[10] = {"class ", A_CLASS, ""},
	[12] = {"field ", A_FIELD, ""},
	[13] = {"vtable of ", A_CLASS, ""},
	[PATCH_OF_STATIC] = {"static ", A_FIELD, ""},
	[PATCH_OF_STRING] = {"", A_STRING, ""},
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

static void add_method(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	struct method_name name = {0};
	aot_read_method(d, r, &name);
	method_name_format(&name, out);
	method_name_deinit(&name);
}

static void add_field(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	const struct metadata *md =
		mono_image_metadata(d->mono, aot_add_class(d, r, true, out).image);
	uint32_t row = mono_aot_value(r);
	strbuf_printf(out, ".%s", md ? metadata_string(md, COL_FIELD_NAME, row) : "?");
}

static bool read_literal(struct aot_decoder *d, struct reader *r, struct bytes *units)
{
	const struct metadata *md = aot_formatter(d, aot_image(d, mono_aot_value(r))).md;
	return md && metadata_user_string(md, TOKEN(TABLE_USER_STRING, mono_aot_value(r)), units);
}

static void add_literal(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	struct bytes units;
	if (read_literal(d, r, &units))
		mono_format_literal(units, out);
	else
		r->failed = true;
}

static void add_type_token(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	struct formatter formatter = aot_formatter(d, aot_image(d, mono_aot_value(r)));
	uint32_t token = mono_aot_value(r);
	struct aot_context context = {0};
	if (mono_aot_value(r))
		aot_read_context(d, r, &context, &formatter);
	if (TOKEN_TABLE(token) != TABLE_TYPE_SPEC)
		formatter.type_arguments.len = 0; // they are the caller's
	format_type(&formatter, token, out);
	aot_context_deinit(&context);
}

static void add_patch(struct aot_decoder *d, struct reader *r, uint32_t type, struct strbuf *out);

// What shared code asks its generic context for. It is described like a patch of its own.
static void add_fetch(struct aot_decoder *d, struct reader *r, struct strbuf *out)
{
	mono_aot_value(r); // the context's owner
	uint32_t type = mono_aot_value(r) >> 9 & 0xff;
	add_patch(d, r, type, out);
}

static void add_patch(struct aot_decoder *d, struct reader *r, uint32_t type, struct strbuf *out)
{
	static void (*const adders[])(struct aot_decoder *, struct reader *, struct strbuf *) = {
		[A_METHOD] = add_method,	  [A_FIELD] = add_field,
		[A_STRING] = add_literal,	  [A_TYPE_TOKEN] = add_type_token,
		[A_HELPER] = aot_add_helper_name, [A_FETCH] = add_fetch,
	};
	aot_enter(d, r);
	r->failed |= type >= ARRAY_LEN(patches) || !patches[type].before;
	if (!r->failed) {
		strbuf_add(out, patches[type].before);
		if (patches[type].operand == A_CLASS)
			aot_add_class(d, r, false, out);
		else if (patches[type].operand != NOTHING)
			adders[patches[type].operand](d, r, out);
		strbuf_add(out, patches[type].after);
	}
	d->depth--;
}

bool mono_aot_format_patch(struct mono *mono, const struct mono_aot *aot, struct reader r,
			   struct strbuf *out)
{
	size_t start = out->len;
	uint32_t type = mono_aot_value(&r);
	add_patch(&(struct aot_decoder){.mono = mono, .aot = aot}, &r, type, out);
	if (r.failed)
		strbuf_truncate(out, start);
	return !r.failed;
}

uint64_t mono_aot_callee(struct mono *mono, const struct mono_aot *aot, struct reader r)
{
	if (mono_aot_value(&r) != PATCH_OF_CALL)
		return 0;
	struct aot_definition callee =
		aot_skip_method(&(struct aot_decoder){.mono = mono, .aot = aot}, &r);
	if (r.failed || !callee.image || callee.is_instance ||
	    TOKEN_TABLE(callee.token) != TABLE_METHOD)
		return 0;
	return mono_aot_code_of(mono, callee.image, TOKEN_ROW(callee.token));
}

static struct code_constant read_cases(struct reader *r, struct arena *storage)
{
	uint32_t count = mono_aot_value(r);
	if (count > reader_left(r))
		return (struct code_constant){0};
	uint32_t *offsets = arena_alloc(storage, count, sizeof(*offsets));
	for (uint32_t i = 0; i < count; i++)
		offsets[i] = mono_aot_value(r);
	return (struct code_constant){
		.kind = CONSTANT_CASES,
		.bytes = {(const uint8_t *)offsets, count * sizeof(*offsets)}};
}

static const struct field_data *read_data(struct aot_decoder *d, struct reader *r, uint32_t type)
{
	struct strbuf unused = {0};
	struct mono_image *image = type == PATCH_OF_DATA ? aot_image(d, mono_aot_value(r))
							 : aot_add_class(d, r, true, &unused).image;
	strbuf_deinit(&unused);
	return field_data_of(mono_image_data(d->mono, image), TOKEN_ROW(mono_aot_value(r)));
}

struct code_constant mono_aot_slot_constant(struct mono *mono, const struct mono_aot *aot,
					    uint32_t slot, struct arena *storage)
{
	struct aot_decoder d = {.mono = mono, .aot = aot};
	struct reader r = mono_aot_slot_details(aot, slot);
	uint32_t type = mono_aot_value(&r);
	struct code_constant found = {0};
	if (type == PATCH_OF_SWITCH)
		found = read_cases(&r, storage);
	if (type == PATCH_OF_STRING && read_literal(&d, &r, &found.bytes))
		found.kind = CONSTANT_TEXT;
	if (type == PATCH_OF_DATA || type == PATCH_OF_STATIC)
		found = constant_of_field(read_data(&d, &r, type), 0,
					  (struct constant_query){.question = ASK_VALUE});
	// A slot is filled once, when a method that uses it first runs.
	uint64_t content = mono_item(mono, aot->got, slot);
	if (type == PATCH_OF_STATIC && !found.kind && content)
		found = (struct code_constant){.kind = CONSTANT_POINTER, .number = content};
	return r.failed ? (struct code_constant){0} : found;
}
