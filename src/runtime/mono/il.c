#include "runtime/mono/il.h"

#include "base/sorted.h"
#include "runtime/mono/backend.h"
#include "runtime/mono/emitted.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"

enum {
	IL_SIZE_MAX = 1 << 26,
	FIFTEEN_BITS = 0x7fff,
	// Tokens of our own making, for what Mono's IL holds in another form.
	TABLE_OF_HELPERS = 0x7e,
	TABLE_OF_CATCHES = 0x7f,
	PRIVATE_ICALL = 0x00,
	PRIVATE_HELPER_ADDRESS = 0x13,
};

// cil/cil-opcodes.xml. Only wrappers have these.
static const struct cil_opcode private_opcodes[] = {
	[PRIVATE_ICALL] = {.mnemonic = "mono_icall", .operand = OPERAND_METHOD},
	[0x01] = {.mnemonic = "mono_objaddr"},
	[0x02] = {.mnemonic = "mono_ldptr", .operand = OPERAND_I32},
	[0x03] = {.mnemonic = "mono_vtaddr"},
	[0x04] = {.mnemonic = "mono_newobj", .operand = OPERAND_TYPE},
	[0x05] = {.mnemonic = "mono_retobj", .operand = OPERAND_TYPE},
	[0x06] = {.mnemonic = "mono_ldnativeobj", .operand = OPERAND_TYPE},
	[0x07] = {.mnemonic = "mono_cisinst", .operand = OPERAND_TYPE},
	[0x08] = {.mnemonic = "mono_ccastclass", .operand = OPERAND_TYPE},
	[0x09] = {.mnemonic = "mono_save_lmf"},
	[0x0a] = {.mnemonic = "mono_restore_lmf"},
	[0x0b] = {.mnemonic = "mono_classconst", .operand = OPERAND_TYPE},
	[0x0c] = {.mnemonic = "mono_not_taken"},
	[0x0d] = {.mnemonic = "mono_tls", .operand = OPERAND_I32},
	[0x0e] = {.mnemonic = "mono_icall_addr", .operand = OPERAND_METHOD},
	[0x0f] = {.mnemonic = "mono_dyn_call"},
	[0x10] = {.mnemonic = "mono_memory_barrier", .operand = OPERAND_I32},
	[PRIVATE_HELPER_ADDRESS] = {.mnemonic = "mono_jit_icall_addr", .operand = OPERAND_METHOD},
	[0x14] = {.mnemonic = "mono_ldptr_int_req_flag"},
	[0x15] = {.mnemonic = "mono_ldptr_card_table"},
	[0x16] = {.mnemonic = "mono_ldptr_nursery_start"},
	[0x17] = {.mnemonic = "mono_ldptr_nursery_bits"},
	[0x18] = {.mnemonic = "mono_calli_extra_arg", .operand = OPERAND_SIGNATURE},
	[0x19] = {.mnemonic = "mono_lddomain"},
	[0x1b] = {.mnemonic = "mono_save_last_error"},
	[0x1c] = {.mnemonic = "mono_get_rgctx_arg"},
	[0x1d] = {.mnemonic = "mono_ldptr_profiler_allocation_count"},
	[0x1e] = {.mnemonic = "mono_ld_delegate_method_ptr"},
	[0x1f] = {.mnemonic = "mono_rethrow"},
	[0x20] = {.mnemonic = "mono_get_sp"},
	[0x21] = {.mnemonic = "mono_methodconst", .operand = OPERAND_METHOD},
	[0x22] = {.mnemonic = "mono_pinvoke_addr_cache", .operand = OPERAND_METHOD},
};

// The method whose IL was last read from memory.
struct mono_il {
	struct mono *mono;
	uint64_t method;
	struct strbuf bytes;
	struct mono_words caught; // the class of each clause
	struct map operands;	  // of a wrapper: enum cil_operand by token
	// Of an AssemblyBuilder: the object of each token, and whose they are.
	struct map objects;
	const struct mono_image *image;
};

void mono_il_destroy(struct mono_il *il)
{
	if (!il)
		return;
	strbuf_deinit(&il->bytes);
	vec_deinit(&il->caught);
	map_deinit(&il->operands);
	map_deinit(&il->objects);
	free(il);
}

static struct cil_item class_item(struct mono *mono, uint64_t class)
{
	return (struct cil_item){.kind = ITEM_TYPE,
				 .type = mono_cil_type(mono, mono_class_type(mono, class))};
}

static struct cil_item signature_item(struct mono *mono, uint64_t signature)
{
	return (struct cil_item){.kind = ITEM_SIGNATURE,
				 .signature = mono_cil_signature(mono, signature)};
}

static struct cil_item helper_item(struct mono *mono, uint32_t id)
{
	uint64_t helper = mono_helper(mono, id);
	struct strbuf name = {0};
	struct cil_item item = {.kind = ITEM_UNREADABLE};
	if (mono_text(mono, helper, HELPER_NAME, &name)) {
		item.kind = ITEM_METHOD;
		item.method = cil_method_make((struct cil_method){
			.name = strbuf_text(&name),
			.flags = MEMBER_STATIC | ACCESS_PUBLIC,
			.declared = mono_cil_signature(
				mono, mono_word(mono, helper, mono->at.helper_signature))});
	}
	strbuf_deinit(&name);
	return item;
}

// A wrapper's strings are C strings, and ASCII.
static struct cil_item text_item(struct mono *mono, uint64_t address)
{
	struct strbuf text = {0};
	if (!target_read_string(mono->target, address, MONO_NAME_MAX, &text))
		return (struct cil_item){.kind = ITEM_UNREADABLE};
	uint16_t *units = arena_alloc(&mono->context->arena, text.len, sizeof(*units));
	for (size_t i = 0; i < text.len; i++)
		units[i] = (uint8_t)text.data[i];
	struct cil_item item = {.kind = ITEM_STRING, .string = {(uint8_t *)units, 2 * text.len}};
	strbuf_deinit(&text);
	return item;
}

// A wrapper's data is bare pointers: only the instruction tells what each is.
static struct cil_item wrapper_item(struct mono_il *il, uint32_t token)
{
	struct mono *mono = il->mono;
	if (TOKEN_TABLE(token) == (enum table)TABLE_OF_HELPERS)
		return helper_item(mono, TOKEN_ROW(token));
	uint64_t datum = mono_method_datum(mono, il->method, token);
	const union map_value *operand = map_find(&il->operands, token);
	if (operand && operand->number == OPERAND_STRING)
		return text_item(mono, datum);
	if (operand && operand->number == OPERAND_SIGNATURE)
		return signature_item(mono, datum);
	if (mono_is_class(mono, datum))
		return class_item(mono, datum);
	return mono_is_field(mono, datum) ? mono_cil_field(mono, datum, NULL)
					  : mono_cil_method(mono, datum, NULL, NULL);
}

// A DynamicMethod's data is pairs of an item and the class of its handle (metadata/sre.c).
static struct cil_item dynamic_item(struct mono_il *il, uint32_t token)
{
	struct mono *mono = il->mono;
	uint64_t datum = mono_method_datum(mono, il->method, token);
	uint64_t handle = mono_method_datum(mono, il->method, token + 1);
	if (token % 2 == 0 || !datum)
		return (struct cil_item){.kind = ITEM_NONE};
	if (!handle)
		return signature_item(mono, datum);
	if (mono_class_is_named(mono, handle, "RuntimeTypeHandle"))
		return class_item(mono, datum);
	if (mono_class_is_named(mono, handle, "RuntimeFieldHandle"))
		return mono_cil_field(mono, datum, NULL);
	if (mono_class_is_named(mono, handle, "RuntimeMethodHandle"))
		return mono_cil_method(mono, datum, NULL, NULL);
	return mono_cil_string(mono, datum);
}

static struct cil_item emitted_item(struct mono_il *il, uint32_t token)
{
	struct mono *mono = il->mono;
	const struct mono_image *image =
		mono_image_of_class(mono, mono_word(mono, il->method, MONO_METHOD_CLASS));
	if (image && image != il->image) {
		map_deinit(&il->objects);
		mono_read_emitted_tokens(mono, image, &il->objects);
		il->image = image;
	}
	const union map_value *object = map_find(&il->objects, token);
	if (!object)
		return (struct cil_item){.kind = il->objects.len ? ITEM_NONE : ITEM_UNREADABLE};
	return mono_cil_item_of_object(mono, object->number);
}

static struct cil_item resolve(void *arg, uint32_t token)
{
	struct mono_il *il = arg;
	if (TOKEN_TABLE(token) == (enum table)TABLE_OF_CATCHES && TOKEN_ROW(token) < il->caught.len)
		return class_item(il->mono, il->caught.items[TOKEN_ROW(token)]);
	switch (mono_wrapper_of(il->mono, il->method)) {
	case WRAPPER_NONE:
		return emitted_item(il, token);
	case WRAPPER_DYNAMIC_METHOD:
		return dynamic_item(il, token);
	default:
		return wrapper_item(il, token);
	}
}

// Notes what each token is used as, and turns the ids of helpers into tokens.
static void index_wrapper(struct mono_il *il, const struct cil_code *code)
{
	map_deinit(&il->operands);
	struct cil_instruction insn;
	for (uint32_t offset = 0;
	     offset < il->bytes.len && cil_decode(code, offset, &insn) == DECODED;
	     offset += insn.size) {
		if (insn.opcode == &private_opcodes[PRIVATE_ICALL] ||
		    insn.opcode == &private_opcodes[PRIVATE_HELPER_ADDRESS])
			il->bytes.data[offset + insn.size - 1] = TABLE_OF_HELPERS;
		else if (insn.opcode->operand >= OPERAND_TYPE)
			map_insert(&il->operands, (uint64_t)insn.operand, NULL)->number =
				insn.opcode->operand;
	}
}

static void read_clauses(struct mono_il *il, uint64_t header, struct cil_body *body)
{
	struct mono *mono = il->mono;
	uint64_t record = mono_word(mono, header, mono->at.header_clauses);
	uint32_t count = mono_u16(mono, header, mono->at.header_clause_count) & FIFTEEN_BITS;
	il->caught.len = body->clauses.len = 0;
	for (uint32_t i = 0; i < count; i++, record += mono->at.header_clause_size) {
		uint64_t data = mono_word(mono, record, mono->at.header_clause_data);
		struct cil_clause clause = {
			.kind = mono_u32(mono, record, 0),
			.try_offset = mono_u32(mono, record, 4),
			.try_length = mono_u32(mono, record, 8),
			.handler_offset = mono_u32(mono, record, 12),
			.handler_length = mono_u32(mono, record, 16),
		};
		clause.token_or_filter =
			clause.kind == CLAUSE_CATCH ? TOKEN(TABLE_OF_CATCHES, i) : (uint32_t)data;
		vec_push(&body->clauses, clause);
		vec_push(&il->caught, data);
	}
}

static bool has_il(struct mono *mono, uint64_t method)
{
	if (mono_wrapper_of(mono, method) != WRAPPER_NONE)
		return true;
	return !(mono_u16(mono, method, MONO_METHOD_FLAGS) & (METHOD_ABSTRACT | METHOD_PINVOKE)) &&
	       !(mono_u16(mono, method, MONO_METHOD_IMPL_FLAGS) &
		 (IMPL_INTERNAL_CALL | IMPL_CODE_TYPE_MASK));
}

static struct error *read_from_memory(struct mono *mono, uint64_t method, struct cil_code *code)
{
	struct mono_il *il = mono->il;
	il->method = mono_method_definition(mono, method);
	uint64_t header = mono_word(mono, il->method, mono->at.method_header);
	uint32_t size = mono_u32(mono, header, mono->at.header_code_size);
	struct cil_item self = mono_cil_method(mono, il->method, NULL, NULL);
	strbuf_truncate(&il->bytes, 0);
	strbuf_add_repeated(&il->bytes, 0, size <= IL_SIZE_MAX ? size : 0);
	if (!header || self.kind != ITEM_METHOD || size > IL_SIZE_MAX ||
	    !target_read(mono->target, mono_word(mono, header, HEADER_CODE), il->bytes.data, size))
		return error_new(ERR_UNREADABLE, "Mono's record of its IL cannot be read");
	enum mono_wrapper wrapper = mono_wrapper_of(mono, il->method);
	uint16_t local_count = mono_u16(mono, header, mono->at.header_local_count);
	*code = (struct cil_code){
		.method = self.method,
		.body = {.code = mono_encoded(&il->bytes),
			 .max_stack =
				 mono_u16(mono, header, mono->at.header_max_stack) & FIFTEEN_BITS,
			 .init_locals = mono_u16(mono, header, mono->at.header_clause_count) >
					FIFTEEN_BITS,
			 .clauses = code->body.clauses},
		.locals = local_count ? mono_cil_types(mono, header + mono->at.header_locals,
						       local_count, 0)
				      : NULL,
		.resolve = resolve,
		.arg = il,
		.skips_access_checks = wrapper != WRAPPER_NONE,
		.is_from_generator = wrapper == WRAPPER_NONE || wrapper == WRAPPER_DYNAMIC_METHOD,
	};
	read_clauses(il, header, &code->body);
	if (!code->is_from_generator) {
		code->private_opcodes = private_opcodes;
		code->private_opcode_count = ARRAY_LEN(private_opcodes);
		index_wrapper(il, code);
	}
	return NULL;
}

static struct error *prepare(struct mono *mono)
{
	if (!mono->il) {
		mono->il = xcalloc(1, sizeof(*mono->il));
		mono->il->mono = mono;
	}
	mono->il->image = NULL; // its objects may have moved
	return mono_open_context(mono);
}

static struct error *read_il(struct runtime *rt, const struct method *method, struct cil_code *code)
{
	struct mono *mono = mono_of(rt);
	struct mono_code found;
	if (method->kind == KIND_STUB)
		return error_new(ERR_UNAVAILABLE, "a trampoline is written as machine code");
	if (!mono_code_of(mono, method, &found))
		return error_new(ERR_UNAVAILABLE, "it was freed meanwhile");
	TRY(prepare(mono));
	struct mono_origin origin = mono_code_origin(mono, &found);
	if (!origin.image && found.aot)
		return error_new(ERR_UNAVAILABLE,
				 "a precompiled image does not keep its wrappers' IL");
	if (!origin.image)
		return read_from_memory(mono, found.method, code);
	struct cil_module *module = mono_module_of(mono, origin.image);
	if (!cil_has_code(module, origin.row))
		return error_new(ERR_UNAVAILABLE, "%s holds no IL for it", module->name);
	return cil_code_read(module, origin.row, code);
}

static void list_emitted(struct mono *mono, struct mono_words *out)
{
	struct mono_images images = {0};
	mono_list_images(mono, &images);
	vec_each (image, &images)
		if ((*image)->emitted)
			mono_list_emitted_methods(mono, *image, out);
	vec_deinit(&images);
}

// A domain lists its DynamicMethods from the moment that they are baked, so also those that fail
// to compile, which its table of code never sees.
static void list_dynamic(struct mono *mono, struct mono_words *out)
{
	struct mono_domains domains = {0};
	mono_list_domains(mono, &domains);
	vec_each (domain, &domains)
		mono_hash_keys(mono, mono_word(mono, *domain, mono->layout.domain_dynamic_methods),
			       out);
	vec_deinit(&domains);
	list_emitted(mono, out);
}

static struct error *each_listed(struct mono *mono,
				 void (*list)(struct mono *, struct mono_words *),
				 il_visit_fn *visit, void *arg)
{
	TRY(prepare(mono));
	struct mono_words methods = {0};
	struct method_name name = {0};
	struct cil_code code = {0};
	list(mono, &methods);
	vec_sort(&methods, compare_u64); // roughly the order in which they were made
	for (size_t i = 0; i < methods.len; i++) {
		uint64_t method = methods.items[i];
		method_name_clear(&name);
		if ((i > 0 && method == methods.items[i - 1]) || !mono_is_method(mono, method) ||
		    !has_il(mono, method) || !mono_name_method(mono, method, &name))
			continue;
		struct error *why = read_from_memory(mono, method, &code);
		visit(arg, &name, why ? NULL : &code, why);
		error_destroy(why);
	}
	cil_code_deinit(&code);
	method_name_deinit(&name);
	vec_deinit(&methods);
	return NULL;
}

static struct error *each_dynamic(struct runtime *rt, il_visit_fn *visit, void *arg)
{
	return each_listed(mono_of(rt), list_dynamic, visit, arg);
}

static struct error *each_emitted(struct runtime *rt, il_visit_fn *visit, void *arg)
{
	return each_listed(mono_of(rt), list_emitted, visit, arg);
}

static struct error *each_module(struct runtime *rt, il_module_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	TRY(prepare(mono));
	struct mono_images images = {0};
	mono_list_images(mono, &images);
	vec_each (image, &images)
		if (mono_image_metadata(mono, *image))
			visit(arg, mono_module_of(mono, *image));
	vec_deinit(&images);
	return NULL;
}

const struct runtime_il_ops mono_il_ops = {
	.read = read_il,
	.each_dynamic = each_dynamic,
	.each_emitted = each_emitted,
	.each_module = each_module,
	.each_static = mono_each_static,
	.each_draft = mono_each_draft,
};
