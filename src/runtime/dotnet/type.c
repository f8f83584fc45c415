#include "runtime/dotnet/type.h"

enum {
	TYPE_DESC_TAG = 2,
	CANONICAL_TAGS = 3, // set if a MethodTable points to its canonical one, and not to a class

	TABLE_FLAGS = 0,
	TABLE_BASE_SIZE = 4,
	TABLE_FLAGS2 = 8, // with the TypeDef row in its upper bits
	TABLE_VIRTUAL_COUNT = 12,
	TABLE_SIZE = 64,
	SLOTS_PER_CHUNK = 8,
	AUXILIARY_MODULE = 8,

	FLAG_ELEMENT_SIZE_MASK = 0xffff,
	FLAG_GENERIC_MASK = 0x30,
	FLAG_CATEGORY_MASK = 0xc0000,
	FLAG_ARRAY = 0x80000,
	FLAG_VECTOR = 0x20000,
	FLAG_COLLECTIBLE = 0x200000,
	FLAG_COLLECTIBLE_IN_8 = 0x10000000,

	// .NET 8 gives two fixed slots, and then more after the vtable, to whichever of five
	// members are present, in the order of their bits.
	MULTIPURPOSE_MASK = 0x1f,
	MULTIPURPOSE_INTERFACE_MAP = 2,
	MULTIPURPOSE_MODULE = 0x10,
	FIXED_SLOTS = 2,

	// These two precede the dictionaries, of which the type's own is the last.
	DICTIONARY_COUNT_BEFORE = 4,
	ARGUMENT_COUNT_BEFORE = 2,

	ARRAY_BASE_SIZE = 24,
	ARRAY_DIMENSION_SIZE = 8,
	RANK_MAX = 32,
	FORMAT_STEPS_MAX = 4096, // nested arguments could make a text of exponential length
};

#define FLAG_HAS_ELEMENTS 0x80000000U

static uint32_t table_flags(struct dotnet *dn, uint64_t table)
{
	return target_u32(dn->target, table + TABLE_FLAGS);
}

static uint64_t canonical_table(struct dotnet *dn, uint64_t table)
{
	uint64_t link = dotnet_word(dn, table + dn->layout.table_class);
	return link & CANONICAL_TAGS ? link & ~(uint64_t)CANONICAL_TAGS : table;
}

uint64_t dotnet_class_of(struct dotnet *dn, uint64_t table)
{
	return dotnet_word(dn, canonical_table(dn, table) + dn->layout.table_class);
}

bool dotnet_is_method_table(struct dotnet *dn, uint64_t address)
{
	if (!dotnet_is_pointer(address))
		return false;
	struct memo_key key = dotnet_memo_key(dn, address, 0);
	const union map_value *known = memo_find(&dn->method_tables, key);
	if (known)
		return known->number;
	uint64_t canonical = canonical_table(dn, address);
	uint64_t class = dotnet_word(dn, canonical + dn->layout.table_class);
	bool is_table = dotnet_is_pointer(class) &&
			dotnet_word(dn, class + dn->layout.class_table) == canonical;
	memo_put(&dn->method_tables, key, (union map_value){is_table});
	return is_table;
}

uint32_t dotnet_virtual_count(struct dotnet *dn, uint64_t table)
{
	return target_u16(dn->target, table + TABLE_VIRTUAL_COUNT);
}

int32_t dotnet_slot_number(int32_t chunk_offset, int32_t offset)
{
	if (chunk_offset < TABLE_SIZE || offset < 0 || offset >= SLOTS_PER_CHUNK * WORD_SIZE ||
	    (chunk_offset | offset) % WORD_SIZE)
		return -1;
	return (chunk_offset - TABLE_SIZE) / WORD_SIZE * SLOTS_PER_CHUNK + offset / WORD_SIZE;
}

// The address of the multipurpose slot that comes after those in `present`.
static uint64_t next_multipurpose_slot(struct dotnet *dn, uint64_t table, unsigned present)
{
	// The interface map always takes the second slot, and may leave the first one free.
	uint64_t index =
		present == MULTIPURPOSE_INTERFACE_MAP ? 0 : (uint64_t)__builtin_popcount(present);
	if (index < FIXED_SLOTS)
		return table + dn->layout.table_dictionaries + index * WORD_SIZE;
	uint64_t chunks = (dotnet_virtual_count(dn, table) + SLOTS_PER_CHUNK - 1) / SLOTS_PER_CHUNK;
	return table + TABLE_SIZE + (chunks + index - FIXED_SLOTS) * WORD_SIZE;
}

static unsigned multipurpose_members(struct dotnet *dn, uint64_t table)
{
	return target_u8(dn->target, table + TABLE_FLAGS2) & MULTIPURPOSE_MASK;
}

uint64_t dotnet_optional_members(struct dotnet *dn, uint64_t table)
{
	unsigned present = multipurpose_members(dn, table);
	unsigned both_fixed = (1U << FIXED_SLOTS) - 1;
	return next_multipurpose_slot(
		dn, table, __builtin_popcount(present) < FIXED_SLOTS ? both_fixed : present);
}

uint64_t dotnet_module_of(struct dotnet *dn, uint64_t table)
{
	if (dn->layout.major > 8)
		return dotnet_word(dn, table + dn->layout.table_module);
	// There the member is the module that loaded it, which differs for some generic instances.
	table = canonical_table(dn, table);
	unsigned present = multipurpose_members(dn, table);
	if (!(present & MULTIPURPOSE_MODULE))
		return dotnet_word(dn, table + dn->layout.table_module);
	return dotnet_word(dn, next_multipurpose_slot(dn, table, present - MULTIPURPOSE_MODULE));
}

uint64_t dotnet_loader_module_of(struct dotnet *dn, uint64_t table)
{
	if (dn->layout.major == 8)
		return dotnet_word(dn, table + dn->layout.table_module);
	return dotnet_word(dn,
			   dotnet_word(dn, table + dn->layout.table_auxiliary) + AUXILIARY_MODULE);
}

uint32_t dotnet_element_size(struct dotnet *dn, uint64_t table)
{
	uint32_t flags = table_flags(dn, table);
	return flags & FLAG_HAS_ELEMENTS ? flags & FLAG_ELEMENT_SIZE_MASK : 0;
}

bool dotnet_is_collectible(struct dotnet *dn, uint64_t table)
{
	return table_flags(dn, table) &
	       (dn->layout.major == 8 ? FLAG_COLLECTIBLE_IN_8 : FLAG_COLLECTIBLE);
}

uint32_t dotnet_base_size(struct dotnet *dn, uint64_t table)
{
	return target_u32(dn->target, table + TABLE_BASE_SIZE);
}

bool dotnet_is_array(struct dotnet *dn, uint64_t table)
{
	return (table_flags(dn, table) & FLAG_CATEGORY_MASK) == FLAG_ARRAY;
}

static bool read_method_table(struct dotnet *dn, uint64_t table, struct dotnet_type *ret)
{
	if (!dotnet_is_method_table(dn, table))
		return false;
	uint32_t flags = table_flags(dn, table);
	uint64_t dictionaries = dotnet_word(dn, table + dn->layout.table_dictionaries);
	if (dotnet_is_array(dn, table)) {
		uint32_t bounds = dotnet_base_size(dn, table) - ARRAY_BASE_SIZE;
		ret->element = flags & FLAG_VECTOR ? ELEMENT_VECTOR : ELEMENT_ARRAY;
		ret->rank = flags & FLAG_VECTOR ? 1 : bounds / ARRAY_DIMENSION_SIZE;
		ret->inner = dictionaries; // an array keeps its element type in their place
		return ret->rank >= 1 && ret->rank <= RANK_MAX;
	}
	ret->element = ELEMENT_CLASS;
	ret->module = dotnet_module_at(dn, dotnet_module_of(dn, table));
	ret->row = target_u32(dn->target, table + TABLE_FLAGS2) >> (dn->layout.major == 8 ? 16 : 8);
	if (!(flags & FLAG_HAS_ELEMENTS) && (flags & FLAG_GENERIC_MASK)) {
		uint64_t count = target_u16(dn->target, dictionaries - DICTIONARY_COUNT_BEFORE);
		ret->arguments.address = dotnet_word(dn, dictionaries + (count - 1) * WORD_SIZE);
		ret->arguments.count = target_u16(dn->target, dictionaries - ARGUMENT_COUNT_BEFORE);
	}
	return ret->module;
}

static bool read_type_desc(struct dotnet *dn, uint64_t desc, struct dotnet_type *ret)
{
	const struct dotnet_layout *at = &dn->layout;
	ret->element = target_u8(dn->target, desc);
	switch (ret->element) {
	case ELEMENT_POINTER:
	case ELEMENT_BYREF:
		ret->inner = dotnet_word(dn, desc + at->desc_inner);
		return true;
	case ELEMENT_VALUE_TYPE: // the native layout of a struct, in marshalling stubs
		return read_method_table(dn, dotnet_word(dn, desc + at->desc_inner), ret);
	case ELEMENT_VAR:
	case ELEMENT_METHOD_VAR:
		ret->module =
			dotnet_module_at(dn, dotnet_word(dn, desc + at->desc_variable_module));
		ret->row = TOKEN_ROW(target_u32(dn->target, desc + at->desc_variable_token));
		return ret->module;
	case ELEMENT_FUNCTION:
		ret->arguments.address = desc + at->desc_function_types;
		ret->arguments.count = target_u16(dn->target, desc + at->desc_function_count) + 1U;
		ret->convention = target_u8(dn->target, desc + at->desc_function_convention);
		return true;
	default:
		return false;
	}
}

bool dotnet_read_type(struct dotnet *dn, uint64_t handle, struct dotnet_type *ret)
{
	*ret = (struct dotnet_type){0};
	bool read = handle & TYPE_DESC_TAG ? read_type_desc(dn, handle - TYPE_DESC_TAG, ret)
					   : read_method_table(dn, handle, ret);
	return read && ret->arguments.count <= TYPE_ARGUMENTS_MAX;
}

bool dotnet_is_type_handle(struct dotnet *dn, uint64_t handle)
{
	struct dotnet_type type;
	for (int depth = 0; depth < SIGNATURE_DEPTH_MAX; depth++) {
		if (!dotnet_is_pointer(handle & ~(uint64_t)TYPE_DESC_TAG) ||
		    !dotnet_read_type(dn, handle, &type))
			break;
		if (!(handle & TYPE_DESC_TAG) || type.element == ELEMENT_CLASS)
			return true;
		handle = type.element == ELEMENT_FUNCTION ? dotnet_word(dn, type.arguments.address)
							  : type.inner;
	}
	return false;
}

bool dotnet_type_is(struct dotnet *dn, uint64_t handle, const char *name)
{
	struct dotnet_type type;
	if (!dotnet_read_type(dn, handle, &type) || type.element != ELEMENT_CLASS ||
	    strcmp(type.module->assembly, DOTNET_CORE_LIBRARY) != 0)
		return false;
	const struct metadata *md = dotnet_module_load(dn, type.module);
	return md && strcmp(metadata_string(md, COL_TYPE_DEF_NAME, type.row), name) == 0;
}

struct spelling {
	struct dotnet *dn;
	unsigned depth, steps;
};

static void add_type(struct spelling *s, uint64_t handle, struct strbuf *out);

static void add_types(struct spelling *s, struct dotnet_handles handles, struct formatted_list *out)
{
	for (uint64_t i = 0; i < MIN(handles.count, TYPE_ARGUMENTS_MAX); i++) {
		struct strbuf text = {0};
		add_type(s, dotnet_word(s->dn, handles.address + i * WORD_SIZE), &text);
		formatted_list_add(out, &text);
	}
}

static void add_type(struct spelling *s, uint64_t handle, struct strbuf *out)
{
	struct dotnet_type type;
	if (s->depth >= SIGNATURE_DEPTH_MAX || s->steps++ >= FORMAT_STEPS_MAX ||
	    !dotnet_read_type(s->dn, handle, &type)) {
		strbuf_add_char(out, '?');
		return;
	}
	const struct metadata *md = dotnet_module_load(s->dn, type.module);
	struct formatted_list arguments = {0};
	struct strbuf inner = {0};
	s->depth++;
	add_types(s, type.arguments, &arguments);
	if (type.element == ELEMENT_CLASS) {
		format_type(&(struct formatter){.md = md,
						.type_arguments = formatted_list_view(&arguments)},
			    TOKEN(TABLE_TYPE_DEF, type.row), out);
	} else if (type.element == ELEMENT_FUNCTION) {
		format_function_pointer(type.convention, formatted_list_view(&arguments), out);
	} else if (type.module) {
		strbuf_add(out, md ? metadata_string(md, COL_GENERIC_PARAM_NAME, type.row) : "?");
	} else {
		add_type(s, type.inner, &inner);
		format_around(type.element, type.rank, strbuf_text(&inner), out);
	}
	s->depth--;
	strbuf_deinit(&inner);
	formatted_list_deinit(&arguments);
}

void dotnet_format_type(struct dotnet *dn, uint64_t handle, struct strbuf *out)
{
	struct memo_key key = dotnet_memo_key(dn, handle, 0);
	const union map_value *known = memo_find(&dn->type_names, key);
	if (known) {
		strbuf_add(out, known->text);
		return;
	}
	size_t start = out->len;
	add_type(&(struct spelling){.dn = dn}, handle, out);
	memo_put(&dn->type_names, key,
		 (union map_value){.text = bytemap_intern(&dn->texts, strbuf_text(out) + start)});
}

void dotnet_format_types(struct dotnet *dn, struct dotnet_handles handles,
			 struct formatted_list *out)
{
	add_types(&(struct spelling){.dn = dn}, handles, out);
}

static void format_handle(void *arg, uint64_t handle, struct strbuf *out)
{
	dotnet_format_type(arg, handle, out);
}

struct formatter dotnet_formatter(struct dotnet *dn, const struct metadata *md)
{
	return (struct formatter){.md = md, .format_handle = format_handle, .arg = dn};
}
