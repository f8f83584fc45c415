#include "runtime/dotnet/resolver.h"

#include "base/text.h"
#include "cil/decode_type.h"
#include "runtime/dotnet/object.h"

enum {
	ATTEMPTS = 4, // a collection may move the objects while they are read
	CLAUSES_MAX = 1 << 16,
	PARAMETERS_MAX = 1 << 16,
	STRING_UNITS_MAX = 1 << 24,
};

// Gets ready for another attempt, if that could go any better.
static bool may_retry(struct dotnet *dn, int attempt)
{
	if (attempt + 1 >= ATTEMPTS || !target_is_running(dn->target))
		return false;
	target_flush(dn->target);
	return true;
}

static uint32_t member_number(struct dotnet *dn, uint64_t object, const char *name)
{
	return target_u32(dn->target, dotnet_member_address(dn, object, name));
}

static bool member_flag(struct dotnet *dn, uint64_t object, const char *name)
{
	return target_u8(dn->target, dotnet_member_address(dn, object, name));
}

// Of a RuntimeType.
static uint64_t type_handle_of(struct dotnet *dn, uint64_t type)
{
	return dotnet_member(dn, type, "handle");
}

// Of a RuntimeMethodInfo, a RuntimeConstructorInfo, or the stub that stands in for one.
static uint64_t method_desc_of(struct dotnet *dn, uint64_t info)
{
	uint64_t method = dotnet_member(dn, info, "handle");
	return method ? method : dotnet_member(dn, info, "value");
}

uint64_t dotnet_resolver_method(struct dotnet *dn, uint64_t handle)
{
	uint64_t method = dotnet_member(dn, dotnet_word(dn, handle), "method");
	return method_desc_of(dn, dotnet_member(dn, method, "methodHandle"));
}

struct error *dotnet_find_resolvers(struct dotnet *dn, struct dotnet_handle_list *out)
{
	struct dotnet_handle_list weak = {0};
	struct error *err = dotnet_read_handles(dn, HANDLE_LONG_WEAK, &weak);
	vec_each (handle, &weak) {
		uint64_t object = dotnet_word(dn, *handle);
		for (int i = 0; object && !dotnet_object_type(dn, object) && may_retry(dn, i); i++)
			object = dotnet_word(dn, *handle);
		if (dotnet_object_is(dn, object, "DynamicResolver"))
			vec_push(out, *handle);
	}
	vec_deinit(&weak);
	return err;
}

// The module that a DynamicMethod is attached to. Its signatures hold type handles as a rule.
static struct cil_module *module_of(struct dotnet *dn, uint64_t method)
{
	uint64_t module = dotnet_member(dn, dotnet_member(dn, method, "module"), "pData");
	return dotnet_cil_module(dn, dotnet_module_at(dn, module));
}

static const struct cil_signature *signature_of(struct dotnet *dn, uint64_t method)
{
	uint64_t parameters = dotnet_member(dn, method, "parameterTypes");
	uint32_t count = MIN(dotnet_array_length(dn, parameters), PARAMETERS_MAX);
	VEC(const struct cil_type *) types = {0};
	for (uint32_t i = 0; i < count; i++) {
		const struct cil_type *type = dotnet_cil_type(
			dn, type_handle_of(dn, dotnet_array_item(dn, parameters, i)));
		vec_push(&types, type);
	}
	const struct cil_signature *signature = cil_signature_of((struct cil_signature){
		.fixed_count = count,
		.result = dotnet_cil_type(
			dn, type_handle_of(dn, dotnet_member(dn, method, "returnType"))),
		.params = cil_types_of(dn->il->context, types.items, count),
	});
	vec_deinit(&types);
	return signature;
}

// NULL if no DynamicMethod is there.
static const struct cil_method *describe_dynamic(struct dotnet *dn, uint64_t method)
{
	struct memo_key key = dotnet_memo_key(dn, method, 0);
	const union map_value *known = memo_find(&dn->dynamic_methods, key);
	if (known)
		return known->pointer;
	struct strbuf units = {0}, name = {0};
	uint32_t length;
	const struct cil_method *described = NULL;
	if (dotnet_read_string(dn, dotnet_member(dn, method, "name"), DOTNET_NAME_MAX, &units,
			       &length)) {
		utf8_add_utf16(&name, strbuf_text(&units), units.len / sizeof(uint16_t));
		described =
			cil_method_make((struct cil_method){.name = strbuf_text(&name),
							    .flags = ACCESS_PUBLIC | MEMBER_STATIC,
							    .declared = signature_of(dn, method),
							    .module = module_of(dn, method)});
	}
	strbuf_deinit(&units);
	strbuf_deinit(&name);
	memo_put(&dn->dynamic_methods, key, (union map_value){.pointer = (void *)described});
	return described;
}

static struct cil_item method_item(const struct cil_method *method)
{
	return (struct cil_item){method ? ITEM_METHOD : ITEM_UNREADABLE, .method = method};
}

static struct cil_item field_item(struct dotnet *dn, uint64_t info, uint64_t owner)
{
	const struct cil_field *field =
		dotnet_cil_field(dn, dotnet_member(dn, info, "fieldHandle"), owner);
	return (struct cil_item){field ? ITEM_FIELD : ITEM_UNREADABLE, .field = field};
}

// NULL unless `array` is a byte[].
static const struct cil_signature *decode_signature(struct dotnet *dn, uint64_t resolver,
						    uint64_t array)
{
	struct strbuf blob = {0};
	const struct cil_signature *signature = NULL;
	if (dotnet_read_byte_array(dn, array, &blob))
		signature = cil_decode_signature(
			module_of(dn, dotnet_member(dn, resolver, "method")), bytes_of(&blob));
	strbuf_deinit(&blob);
	return signature;
}

// EmitCall() makes one of these for any method. The call's own signature differs from the
// method's only for varargs, which the runtime does not support on Linux.
static struct cil_item emitted_call_item(struct dotnet *dn, uint64_t entry)
{
	uint64_t dynamic = dotnet_member(dn, entry, "dynamicMethod");
	uint64_t info = dotnet_member(dn, entry, "method");
	if (dynamic)
		return method_item(describe_dynamic(dn, dynamic));
	return method_item(
		dotnet_cil_method(dn, method_desc_of(dn, info),
				  type_handle_of(dn, dotnet_member(dn, info, "declaringType"))));
}

static struct cil_item member_item(struct dotnet *dn, uint64_t entry)
{
	uint64_t context = type_handle_of(dn, dotnet_member(dn, entry, "context"));
	if (dotnet_object_is(dn, entry, "RuntimeMethodHandle"))
		return method_item(dotnet_cil_method(
			dn, method_desc_of(dn, dotnet_member(dn, entry, "value")), 0));
	if (dotnet_object_is(dn, entry, "GenericMethodInfo"))
		return method_item(dotnet_cil_method(
			dn, method_desc_of(dn, dotnet_member(dn, entry, "methodHandle")), context));
	if (dotnet_object_is(dn, entry, "RuntimeFieldHandle"))
		return field_item(dn, dotnet_member(dn, entry, "ptr"), 0);
	if (dotnet_object_is(dn, entry, "GenericFieldInfo"))
		return field_item(dn, dotnet_member(dn, entry, "fieldHandle"), context);
	if (dotnet_object_is(dn, entry, "DynamicMethod"))
		return method_item(describe_dynamic(dn, entry));
	if (dotnet_object_is(dn, entry, "VarArgMethod"))
		return emitted_call_item(dn, entry);
	return (struct cil_item){.kind = ITEM_UNREADABLE};
}

static struct cil_item item_of_entry(struct dotnet *dn, uint64_t resolver, uint64_t entry)
{
	struct strbuf units = {0};
	uint32_t length;
	if (dotnet_read_string(dn, entry, STRING_UNITS_MAX, &units, &length)) {
		struct bytes kept = {
			arena_memdup(&dn->il->context->arena, strbuf_text(&units), units.len),
			units.len};
		strbuf_deinit(&units);
		return (struct cil_item){ITEM_STRING, .string = kept};
	}
	strbuf_deinit(&units);
	const struct cil_signature *signature = decode_signature(dn, resolver, entry);
	if (signature)
		return (struct cil_item){ITEM_SIGNATURE, .signature = signature};
	if (!dotnet_object_is(dn, entry, "RuntimeTypeHandle"))
		return member_item(dn, entry);
	uint64_t handle = type_handle_of(dn, dotnet_member(dn, entry, "type"));
	return (struct cil_item){handle ? ITEM_TYPE : ITEM_UNREADABLE,
				 .type = dotnet_cil_type(dn, handle)};
}

// A token is an index into the list of the method's scope.
static struct cil_item item_of_token(struct dotnet *dn, uint64_t resolver, uint32_t token)
{
	uint64_t list = dotnet_member(dn, dotnet_member(dn, resolver, "scope"), "tokens");
	uint64_t items = dotnet_member(dn, list, "items");
	if (!dotnet_array_length(dn, items))
		return (struct cil_item){.kind = ITEM_UNREADABLE};
	uint64_t entry = dotnet_array_item(dn, items, TOKEN_ROW(token));
	return entry ? item_of_entry(dn, resolver, entry) : (struct cil_item){.kind = ITEM_NONE};
}

static struct cil_item resolve(void *arg, uint32_t token)
{
	struct dotnet *dn = arg;
	for (int attempt = 0;; attempt++) {
		struct cil_item item =
			item_of_token(dn, dotnet_word(dn, dn->il->resolver_handle), token);
		if (item.kind != ITEM_UNREADABLE || !may_retry(dn, attempt))
			return item;
	}
}

static uint32_t number_at(struct dotnet *dn, uint64_t block, const char *array, uint32_t index)
{
	return target_u32(dn->target,
			  dotnet_member(dn, block, array) + ARRAY_DATA + index * sizeof(uint32_t));
}

// An ILGenerator keeps one record for each try block, with arrays for its handlers.
static bool read_try_block(struct dotnet *dn, uint64_t block, struct cil_body *body)
{
	uint32_t count = member_number(dn, block, "currentCatch");
	if (!dotnet_object_type(dn, block) || count > CLAUSES_MAX - body->clauses.len)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		struct cil_clause clause = {
			.kind = number_at(dn, block, "type", i),
			.try_offset = member_number(dn, block, "startAddr"),
			.handler_offset = number_at(dn, block, "catchAddr", i),
			.token_or_filter = number_at(dn, block, "filterAddr", i),
		};
		// A finally also covers the catch handlers before it.
		const char *end = clause.kind == CLAUSE_FINALLY ? "endFinally" : "endAddr";
		clause.try_length = member_number(dn, block, end) - clause.try_offset;
		clause.handler_length =
			number_at(dn, block, "catchEndAddr", i) - clause.handler_offset;
		vec_push(&body->clauses, clause);
	}
	return true;
}

static struct error *moved_or_missing(void)
{
	return error_new(ERR_UNREADABLE, "the objects that hold its IL cannot be read");
}

static struct error *read_clauses(struct dotnet *dn, uint64_t resolver, struct cil_body *body)
{
	struct strbuf sections = {0};
	struct error *err = NULL;
	// A DynamicILInfo is given them as they would be in a file.
	dotnet_read_byte_array(dn, dotnet_member(dn, resolver, "exceptionHeader"), &sections);
	if (sections.len) {
		struct reader r = reader_of(sections.data, sections.len);
		err = cil_body_read_sections(&r, body);
	}
	strbuf_deinit(&sections);
	uint64_t blocks = dotnet_member(dn, resolver, "exceptions");
	for (uint32_t i = 0; !err && i < dotnet_array_length(dn, blocks); i++)
		if (!read_try_block(dn, dotnet_array_item(dn, blocks, i), body))
			err = moved_or_missing();
	return err;
}

static struct error *read_locals(struct dotnet *dn, uint64_t resolver, struct cil_code *code)
{
	struct strbuf blob = {0};
	bool read =
		dotnet_read_byte_array(dn, dotnet_member(dn, resolver, "localSignature"), &blob);
	code->locals =
		blob.len ? cil_decode_list(code->method->module, CONVENTION_LOCALS, bytes_of(&blob))
			 : NULL;
	bool is_malformed = blob.len && !code->locals;
	strbuf_deinit(&blob);
	if (is_malformed)
		return error_new(ERR_MALFORMED, "the signature of its locals is malformed");
	return read ? NULL : moved_or_missing();
}

static struct error *read_once(struct dotnet *dn, uint64_t resolver, struct cil_code *code)
{
	struct dotnet_il *il = dn->il;
	uint64_t method = dotnet_member(dn, resolver, "method");
	cil_code_deinit(code);
	strbuf_truncate(&il->body, 0);
	*code = (struct cil_code){
		.method = describe_dynamic(dn, method),
		.body = {.max_stack = member_number(dn, resolver, "stackSize"),
			 .init_locals = member_flag(dn, method, "initLocals")},
		.resolve = resolve,
		.arg = dn,
		.skips_access_checks = true,
		.is_from_generator = !dotnet_member(dn, method, "dynamicILInfo"),
	};
	if (!code->method ||
	    !dotnet_read_byte_array(dn, dotnet_member(dn, resolver, "code"), &il->body))
		return moved_or_missing();
	code->body.code = bytes_of(&il->body);
	TRY(read_locals(dn, resolver, code));
	return read_clauses(dn, resolver, &code->body);
}

struct error *dotnet_read_resolver(struct dotnet *dn, uint64_t handle, struct cil_code *code)
{
	dotnet_il_of(dn)->resolver_handle = handle;
	for (int attempt = 0;; attempt++) {
		uint64_t resolver = dotnet_word(dn, handle);
		if (!resolver)
			return error_new(ERR_UNAVAILABLE, "its DynamicMethod has been collected");
		struct error *err = read_once(dn, resolver, code);
		if (!err || err->code != ERR_UNREADABLE || !may_retry(dn, attempt))
			return err;
		error_destroy(err);
	}
}
