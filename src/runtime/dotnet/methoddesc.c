#include "runtime/dotnet/methoddesc.h"

#include "runtime/dotnet/tables.h"

enum {
	// MethodDescs lie in chunks, whose header holds what they share.
	CHUNK_HEADER_SIZE = 24,
	CHUNK_NEXT = 8,
	CHUNK_SIZE = 16,  // in words, less one
	CHUNK_COUNT = 17, // less one
	CHUNK_INDEX = 2,  // in a MethodDesc: how many words come before it
	CHUNK_ROW_HIGH = 18,
	ROW_PART_BITS = 12,
	ROW_PART_MASK = 0xfff,

	// Beside the low part of the row.
	FLAG3_UNBOXING = 0x4000,
	FLAG3_TIERED = 0x8000,

	// The last three each add a member after the MethodDesc, in this order.
	FLAG_KIND_MASK = 7,
	FLAG_HAS_ENTRY_SLOT = 8,
	FLAG_HAS_OVERRIDES = 0x10,
	FLAG_HAS_CODE_SLOT = 0x20,
	OVERRIDES_SIZE = 16,

	DYNAMIC_IS_IL_STUB = 0x8000,
	INSTANCE_KIND_MASK = 7,
	INSTANCE_IS_WRAPPER = 4,
	SIGNATURE_SIZE_MAX = 1 << 20,
};

bool dotnet_read_method(struct dotnet *dn, uint64_t address, struct method_desc *ret)
{
	struct {
		uint16_t flags3;
		uint8_t chunk_index, unused;
		uint16_t slot, flags;
	} head;
	if (!dotnet_is_pointer(address) || !target_read(dn->target, address, &head, sizeof(head)))
		return false;
	uint64_t chunk = address - CHUNK_HEADER_SIZE - (uint64_t)head.chunk_index * WORD_SIZE;
	uint32_t row_high = target_u16(dn->target, chunk + CHUNK_ROW_HIGH) & ROW_PART_MASK;
	*ret = (struct method_desc){
		.address = address,
		.owner = dotnet_word(dn, chunk),
		.kind = head.flags & FLAG_KIND_MASK,
		.row = row_high << ROW_PART_BITS | (head.flags3 & ROW_PART_MASK),
		.slot = head.slot,
		.flags = head.flags,
		.is_tiered = head.flags3 & FLAG3_TIERED,
		.is_unboxing = head.flags3 & FLAG3_UNBOXING,
	};
	ret->is_il_stub = ret->kind == DESC_DYNAMIC &&
			  (target_u32(dn->target, address + dn->layout.method_dynamic_flags) &
			   DYNAMIC_IS_IL_STUB);
	return head.chunk_index <= target_u8(dn->target, chunk + CHUNK_SIZE) &&
	       dotnet_is_method_table(dn, ret->owner);
}

// A real chunk starts with a MethodDesc, and has room for as many as it counts.
static bool is_in_chunk(struct dotnet *dn, const struct method_desc *desc)
{
	uint64_t first = desc->address -
			 (uint64_t)target_u8(dn->target, desc->address + CHUNK_INDEX) * WORD_SIZE;
	uint64_t chunk = first - CHUNK_HEADER_SIZE, next = dotnet_word(dn, chunk + CHUNK_NEXT);
	return target_u8(dn->target, first + CHUNK_INDEX) == 0 &&
	       target_u8(dn->target, chunk + CHUNK_COUNT) <=
		       target_u8(dn->target, chunk + CHUNK_SIZE) &&
	       (!next || dotnet_is_method_table(dn, dotnet_word(dn, next)));
}

bool dotnet_recognise_method(struct dotnet *dn, uint64_t address, struct method_desc *ret)
{
	struct dotnet_type owner;
	if (!dotnet_read_method(dn, address, ret) || !dotnet_read_type(dn, ret->owner, &owner))
		return false;
	if (ret->kind == DESC_DYNAMIC) // these belong to a class that has no metadata
		return owner.element == ELEMENT_CLASS && owner.row == 0 && is_in_chunk(dn, ret);
	if (ret->kind == DESC_ARRAY)
		return owner.element != ELEMENT_CLASS && is_in_chunk(dn, ret) &&
		       dotnet_word(dn, address + dn->layout.method_signature);
	// The module lists all methods but instances and stubs.
	const struct metadata *md = dotnet_module_load(dn, owner.module);
	bool is_listed =
		!owner.arguments.count && ret->kind != DESC_INSTANTIATED && !ret->is_unboxing;
	if (!md || (is_listed ? dotnet_method_of_row(dn, owner.module, ret->row) != address
			      : !is_in_chunk(dn, ret)))
		return false;
	return owner.row && metadata_list_owner(md, COL_TYPE_DEF_METHODS, ret->row) == owner.row;
}

struct dotnet_module *dotnet_method_module(struct dotnet *dn, const struct method_desc *desc)
{
	return dotnet_module_at(dn, dotnet_module_of(dn, desc->owner));
}

uint64_t dotnet_method_of_row(struct dotnet *dn, const struct dotnet_module *module, uint32_t row)
{
	return dotnet_row_map_find(dn, module->address + dn->layout.module_methods, row);
}

struct dotnet_handles dotnet_method_arguments(struct dotnet *dn, const struct method_desc *desc)
{
	if (desc->kind != DESC_INSTANTIATED)
		return (struct dotnet_handles){0};
	return (struct dotnet_handles){
		dotnet_word(dn, desc->address + dn->layout.instance_arguments),
		target_u16(dn->target, desc->address + dn->layout.instance_count)};
}

// Of DESC_IL and DESC_INSTANTIATED: where the slot for its code is, or would be.
static uint64_t code_slot(struct dotnet *dn, const struct method_desc *desc)
{
	return desc->address +
	       (desc->kind == DESC_IL ? dn->layout.method_size : dn->layout.instance_size) +
	       (desc->flags & FLAG_HAS_ENTRY_SLOT ? WORD_SIZE : 0) +
	       (desc->flags & FLAG_HAS_OVERRIDES ? OVERRIDES_SIZE : 0);
}

uint64_t dotnet_first_code(struct dotnet *dn, const struct method_desc *desc)
{
	bool has_slot = (desc->kind == DESC_IL || desc->kind == DESC_INSTANTIATED) &&
			(desc->flags & FLAG_HAS_CODE_SLOT);
	return has_slot ? dotnet_word(dn, code_slot(dn, desc)) : 0;
}

uint64_t dotnet_wrapped_method(struct dotnet *dn, const struct method_desc *desc)
{
	if (desc->kind == DESC_INSTANTIATED) {
		uint16_t flags = target_u16(dn->target, desc->address + dn->layout.instance_flags);
		if ((flags & INSTANCE_KIND_MASK) == INSTANCE_IS_WRAPPER)
			return dotnet_word(dn, desc->address + dn->layout.method_size);
	}
	if (desc->kind != DESC_IL || !desc->is_unboxing)
		return 0;
	// A struct's real method comes right after its unboxing twin.
	struct method_desc next;
	uint64_t address = code_slot(dn, desc) + (desc->flags & FLAG_HAS_CODE_SLOT ? WORD_SIZE : 0);
	return dotnet_read_method(dn, address, &next) && next.row == desc->row ? address : 0;
}

const char *dotnet_array_method_name(struct dotnet *dn, const struct method_desc *desc)
{
	static const char *const names[] = {"Get", "Set", "Address", ".ctor"};
	uint32_t index = desc->slot - dotnet_virtual_count(dn, desc->owner);
	return names[MIN(index, ARRAY_LEN(names) - 1)];
}

bool dotnet_read_stored_signature(struct dotnet *dn, const struct method_desc *desc,
				  struct strbuf *out)
{
	uint32_t size = target_u32(dn->target, desc->address + dn->layout.method_signature_size);
	return size && size <= SIGNATURE_SIZE_MAX &&
	       dotnet_read_bytes(dn, dotnet_word(dn, desc->address + dn->layout.method_signature),
				 size, out);
}

bool dotnet_read_dynamic_name(struct dotnet *dn, const struct method_desc *desc, struct strbuf *out)
{
	uint64_t name = dotnet_word(dn, desc->address + dn->layout.method_dynamic_name);
	return target_read_string(dn->target, name, DOTNET_NAME_MAX, out);
}

void dotnet_name_row(const struct dotnet_module *module, uint32_t row,
		     struct formatted_arguments type_arguments,
		     struct formatted_arguments method_arguments, struct method_name *name)
{
	struct formatter formatter = {.md = &module->md,
				      .type_arguments = type_arguments,
				      .method_arguments = method_arguments};
	format_method(&formatter, row,
		      (struct formatted_method){&name->type, &name->method, &name->type_arguments,
						&name->parameters});
	name->has_parameters = true;
	strbuf_add(&name->module, module->name);
}

static void name_stored_parameters(struct dotnet *dn, const struct method_desc *desc,
				   const struct formatter *formatter, struct method_name *name)
{
	strbuf_truncate(&dn->scratch, 0);
	name->has_parameters =
		dotnet_read_stored_signature(dn, desc, &dn->scratch) &&
		format_parameters(formatter, bytes_of(&dn->scratch), &name->parameters);
}

static bool name_dynamic(struct dotnet *dn, const struct method_desc *desc,
			 struct method_name *name)
{
	// A DynamicMethod's signature holds type handles; a stub's may hold its module's tokens.
	struct formatter formatter = dotnet_formatter(
		dn,
		desc->is_il_stub ? dotnet_module_load(dn, dotnet_method_module(dn, desc)) : NULL);
	strbuf_add(&name->type, desc->is_il_stub ? "ILStubClass" : DYNAMIC_CLASS);
	name_stored_parameters(dn, desc, &formatter, name);
	return dotnet_read_dynamic_name(dn, desc, &name->method);
}

static void name_array_method(struct dotnet *dn, const struct method_desc *desc,
			      const struct dotnet_type *array, struct method_name *name)
{
	struct strbuf element = {0};
	dotnet_format_type(dn, array->inner, &element);
	struct formatter formatter = dotnet_formatter(dn, NULL);
	formatter.type_arguments =
		(struct formatted_arguments){&(const char *){strbuf_text(&element)}, 1};
	dotnet_format_type(dn, desc->owner, &name->type);
	strbuf_add(&name->method, dotnet_array_method_name(dn, desc));
	name_stored_parameters(dn, desc, &formatter, name);
	strbuf_deinit(&element);
}

bool dotnet_name_method(struct dotnet *dn, const struct method_desc *desc, struct method_name *name)
{
	if (desc->kind == DESC_DYNAMIC)
		return name_dynamic(dn, desc, name);
	struct dotnet_type owner;
	if (!dotnet_read_type(dn, desc->owner, &owner))
		return false;
	if (desc->kind == DESC_ARRAY) {
		name_array_method(dn, desc, &owner, name);
		return true;
	}
	const struct metadata *md = dotnet_module_load(dn, owner.module);
	if (!md || !metadata_has(md, TOKEN(TABLE_METHOD, desc->row)))
		return false;
	struct formatted_list type_arguments = {0}, method_arguments = {0};
	dotnet_format_types(dn, owner.arguments, &type_arguments);
	dotnet_format_types(dn, dotnet_method_arguments(dn, desc), &method_arguments);
	dotnet_name_row(owner.module, desc->row, formatted_list_view(&type_arguments),
			formatted_list_view(&method_arguments), name);
	formatted_list_deinit(&type_arguments);
	formatted_list_deinit(&method_arguments);
	return true;
}

bool dotnet_format_desc(struct dotnet *dn, const struct method_desc *desc, struct strbuf *out)
{
	method_name_clear(&dn->name);
	bool named = dotnet_name_method(dn, desc, &dn->name);
	if (named)
		method_name_format(&dn->name, out);
	return named;
}

bool dotnet_format_method(struct dotnet *dn, uint64_t address, struct strbuf *out)
{
	struct method_desc desc;
	return dotnet_read_method(dn, address, &desc) && dotnet_format_desc(dn, &desc, out);
}
