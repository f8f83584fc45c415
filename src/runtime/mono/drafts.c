// What an ILGenerator holds (Mono 6.8 and 6.12, mcs/class/corlib/System.Reflection.Emit/).
#include "base/text.h"
#include "runtime/mono/il.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"

// LabelFixup, LabelData and ILExceptionInfo
enum {
	FIXUP_DISTANCE_TO_END = 0,
	FIXUP_OPERAND = 4,
	FIXUP_LABEL = 8,
	FIXUP_SIZE = 12,
	LABEL_SIZE = 8,
	// These two count from after its first word, which is a reference.
	BLOCK_START = 0,
	BLOCK_NUMBERS_SIZE = 12,
	PARAMETERS_MAX = 1024,
};

static uint64_t field(struct mono *mono, uint64_t object, const char *name)
{
	return mono_word(mono, mono_object_field(mono, object, name), 0);
}

static uint32_t number(struct mono *mono, uint64_t object, const char *name)
{
	return mono_u32(mono, mono_object_field(mono, object, name), 0);
}

static bool is_a(struct mono *mono, uint64_t object, const char *class)
{
	return mono_class_is_named(mono, mono_object_class(mono, object), class);
}

static void add_text(struct mono *mono, uint64_t string, struct strbuf *out)
{
	struct strbuf units = {0};
	mono_read_string(mono, string, MONO_NAME_MAX, &units);
	utf8_add_utf16(out, strbuf_text(&units), units.len / 2);
	strbuf_deinit(&units);
}

// Of a RuntimeType or a TypeBuilder.
static void add_type(struct mono *mono, uint64_t type, struct strbuf *out)
{
	if (!is_a(mono, type, "TypeBuilder")) {
		mono_format_type(mono, mono_word(mono, type, mono->at.reflection_handle), out);
		return;
	}
	size_t start = out->len;
	add_text(mono, field(mono, type, "nspace"), out);
	strbuf_add(out, out->len > start ? "." : "");
	add_text(mono, field(mono, type, "tname"), out);
}

// As the method would be named once it is complete.
static void name_draft(struct mono *mono, uint64_t method, struct method_name *name)
{
	uint64_t owner = field(mono, method, "owner");
	if (is_a(mono, method, "DynamicMethod"))
		strbuf_add(&name->qualifier, mono_wrapper_name(WRAPPER_DYNAMIC_METHOD));
	else
		owner = field(mono, method, "type");
	if (owner)
		add_type(mono, owner, &name->type);
	else
		strbuf_add(&name->type, "System.Object");
	if (is_a(mono, method, "ConstructorBuilder"))
		strbuf_add(&name->method,
			   number(mono, method, "attrs") & MEMBER_STATIC ? ".cctor" : ".ctor");
	else
		add_text(mono, field(mono, method, "name"), &name->method);
	uint64_t parameters = field(mono, method, "parameters");
	for (size_t i = 0;
	     i < MIN(mono_u32(mono, parameters, mono->at.array_length), PARAMETERS_MAX); i++) {
		strbuf_add(&name->parameters, i ? ", " : "");
		add_type(mono, mono_word(mono, parameters, mono->at.array_data + i * mono->at.word),
			 &name->parameters);
	}
	name->has_parameters = true;
}

static bool read_branches(struct mono *mono, uint64_t generator, struct il_draft *draft)
{
	uint64_t fixups = field(mono, generator, "fixups"),
		 labels = field(mono, generator, "labels");
	uint32_t count = number(mono, generator, "num_fixups");
	uint32_t label_count = number(mono, generator, "num_labels");
	if (count > MIN(mono_u32(mono, fixups, mono->at.array_length), DRAFT_LIST_MAX))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t fixup = fixups + mono->at.array_data + i * FIXUP_SIZE;
		struct draft_branch branch = {
			.operand = mono_u32(mono, fixup, FIXUP_OPERAND),
			.label = mono_u32(mono, fixup, FIXUP_LABEL),
			.target = -1,
			.is_short = mono_u32(mono, fixup, FIXUP_DISTANCE_TO_END) == 1,
		};
		if (branch.label < label_count)
			branch.target = (int32_t)mono_u32(
				mono, labels,
				mono->at.array_data + (uint64_t)branch.label * LABEL_SIZE);
		vec_push(&draft->branches, branch);
	}
	return true;
}

// A Stack holds the number of each, boxed.
static void read_open_blocks(struct mono *mono, uint64_t generator, struct il_draft *draft)
{
	uint64_t stack = field(mono, generator, "open_blocks"),
		 items = field(mono, stack, "_array");
	uint64_t blocks = field(mono, generator, "ex_handlers");
	uint32_t count = MIN(number(mono, stack, "_size"), DRAFT_LIST_MAX);
	for (uint64_t i = 0; i < MIN(count, mono_u32(mono, items, mono->at.array_length)); i++) {
		uint64_t index = mono_u32(
			mono, mono_word(mono, items, mono->at.array_data + i * mono->at.word),
			mono->at.object_header_size);
		uint64_t word = mono->at.word,
			 size = word + (BLOCK_NUMBERS_SIZE + word - 1) / word * word;
		vec_push(&draft->open_blocks,
			 mono_u32(mono, blocks,
				  mono->at.array_data + index * size + word + BLOCK_START));
	}
}

static bool read_draft(struct runtime *rt, uint64_t method, struct il_draft *draft)
{
	struct mono *mono = mono_of(rt);
	uint64_t generator = field(mono, method, "ilgen");
	if (field(mono, method, "mhandle") || !is_a(mono, generator, "ILGenerator"))
		return false;
	// What a dead object refers to may have made way for something else.
	if (is_a(mono, method, "DynamicMethod")
		    ? field(mono, field(mono, generator, "token_gen"), "m") != method
		    : !is_a(mono, field(mono, method, "type"), "TypeBuilder"))
		return false;
	uint64_t code = field(mono, generator, "code");
	uint32_t size = number(mono, generator, "code_len");
	if (size > MIN(mono_u32(mono, code, mono->at.array_length), DRAFT_SIZE_MAX))
		return false;
	strbuf_add_repeated(&draft->code, 0, size);
	read_open_blocks(mono, generator, draft);
	name_draft(mono, method, &draft->name);
	return target_read(mono->target, code + mono->at.array_data, draft->code.data, size) &&
	       read_branches(mono, generator, draft);
}

void mono_each_draft(struct runtime *rt, draft_visit_fn *visit, void *arg)
{
	static const char *const names[] = {"DynamicMethod", "MethodBuilder", "ConstructorBuilder"};
	struct mono *mono = mono_of(rt);
	struct mono_domains domains = {0};
	struct mono_words vtables = {0};
	mono_list_domains(mono, &domains);
	vec_each (domain, &domains)
		mono_list_vtables(mono, *domain, &vtables);
	struct draft_search search = {.read = read_draft};
	vec_each (vtable, &vtables)
		for (size_t i = 0; i < ARRAY_LEN(names); i++)
			if (mono_class_is_named(mono, mono_word(mono, *vtable, VTABLE_CLASS),
						names[i]))
				vec_push(&search.classes, *vtable);
	drafts_find(rt, &search, visit, arg);
	vec_deinit(&domains);
	vec_deinit(&vtables);
}
