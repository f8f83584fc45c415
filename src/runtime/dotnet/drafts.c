// What an ILGenerator holds (.NET 8 to 10, System/Reflection/Emit/RuntimeILGenerator.cs).
#include "base/text.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/il.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/tables.h"

// __FixupData and __LabelInfo
enum {
	FIXUP_LABEL = 0,
	FIXUP_OPERAND = 4,
	FIXUP_OPERAND_SIZE = 8,
	FIXUP_SIZE = 12,
	LABEL_SIZE = 8
};

static uint32_t number(struct dotnet *dn, uint64_t object, const char *name)
{
	return target_u32(dn->target, dotnet_member_address(dn, object, name));
}

static void add_text(struct dotnet *dn, uint64_t string, struct strbuf *out)
{
	struct strbuf units = {0};
	uint32_t length;
	dotnet_read_string(dn, string, DOTNET_NAME_MAX, &units, &length);
	utf8_add_utf16(out, strbuf_text(&units), units.len / sizeof(uint16_t));
	strbuf_deinit(&units);
}

// Of a RuntimeType or a type builder.
static void add_type(struct dotnet *dn, uint64_t type, struct strbuf *out)
{
	if (dotnet_object_is(dn, type, "RuntimeTypeBuilder"))
		add_text(dn, dotnet_member(dn, type, "strFullQualName"), out);
	else
		dotnet_format_type(dn, dotnet_member(dn, type, "handle"), out);
}

static void name_draft(struct dotnet *dn, uint64_t method, struct method_name *name)
{
	if (dotnet_object_is(dn, method, "DynamicMethod")) {
		strbuf_add(&name->type, DYNAMIC_CLASS);
		add_text(dn, dotnet_member(dn, method, "name"), &name->method);
	} else {
		add_type(dn, dotnet_member(dn, method, "containingType"), &name->type);
		add_text(dn, dotnet_member(dn, method, "strName"), &name->method);
	}
	uint64_t parameters = dotnet_member(dn, method, "parameterTypes");
	for (uint32_t i = 0; i < MIN(dotnet_array_length(dn, parameters), TYPE_ARGUMENTS_MAX);
	     i++) {
		strbuf_add(&name->parameters, i ? ", " : "");
		add_type(dn, dotnet_array_item(dn, parameters, i), &name->parameters);
	}
	name->has_parameters = true;
}

static bool read_branches(struct dotnet *dn, uint64_t generator, struct il_draft *draft)
{
	uint64_t fixups = dotnet_member(dn, generator, "fixupData");
	uint64_t labels = dotnet_member(dn, generator, "labelList");
	uint32_t count = number(dn, generator, "fixupCount");
	uint32_t label_count =
		MIN(number(dn, generator, "labelCount"), dotnet_array_length(dn, labels));
	if (count > MIN(dotnet_array_length(dn, fixups), DRAFT_LIST_MAX))
		return false;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t fixup = fixups + ARRAY_DATA + i * FIXUP_SIZE;
		struct draft_branch branch = {
			.operand = target_u32(dn->target, fixup + FIXUP_OPERAND),
			.label = target_u32(dn->target, fixup + FIXUP_LABEL),
			.target = -1,
			.is_short = target_u32(dn->target, fixup + FIXUP_OPERAND_SIZE) == 1,
		};
		if (branch.label < label_count)
			branch.target = (int32_t)target_u32(
				dn->target,
				labels + ARRAY_DATA + (uint64_t)branch.label * LABEL_SIZE);
		vec_push(&draft->branches, branch);
	}
	return true;
}

static bool read_draft(struct runtime *rt, uint64_t generator, struct il_draft *draft)
{
	struct dotnet *dn = dotnet_of(rt);
	uint64_t method = dotnet_member(dn, generator, "methodBuilder");
	uint32_t size = number(dn, generator, "length");
	// The copy that a moved object leaves behind is not the one that its method refers to.
	if (dotnet_member(dn, method, "ilGenerator") != generator ||
	    dotnet_member(dn, method, "methodHandle") || size > DRAFT_SIZE_MAX ||
	    !dotnet_read_byte_array(dn, dotnet_member(dn, generator, "ILStream"), &draft->code) ||
	    size > draft->code.len)
		return false;
	strbuf_truncate(&draft->code, size);
	uint64_t open = dotnet_member(dn, generator, "currExcStack");
	uint32_t count = MIN(number(dn, generator, "currExcStackCount"), DRAFT_LIST_MAX);
	for (uint32_t i = 0; i < MIN(count, dotnet_array_length(dn, open)); i++)
		vec_push(&draft->open_blocks,
			 number(dn, dotnet_array_item(dn, open, i), "startAddr"));
	name_draft(dn, method, &draft->name);
	return read_branches(dn, generator, draft);
}

void dotnet_each_draft(struct runtime *rt, draft_visit_fn *visit, void *arg)
{
	static const char *const names[] = {"RuntimeILGenerator", "DynamicILGenerator"};
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_module *core = dotnet_module_named(dn, DOTNET_CORE_LIBRARY);
	struct draft_search search = {.read = read_draft};
	for (size_t i = 0; i < ARRAY_LEN(names) && dotnet_module_load(dn, core); i++) {
		const struct cil_class *class =
			cil_core_type(dotnet_il_of(dn)->context, "System.Reflection.Emit", names[i])
				->class;
		uint64_t table =
			class ? dotnet_row_map_find(dn, core->address + dn->layout.module_types,
						    class->row)
			      : 0;
		if (table)
			vec_push(&search.classes, table);
	}
	drafts_find(rt, &search, visit, arg);
}
