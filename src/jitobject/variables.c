#include "jitobject/types.h"

enum { ORIGIN_HOPS_MAX = 8, BUDGET_PER_BYTE = 32 };

struct variable_reader *variable_reader_create(struct object *object)
{
	struct variable_reader *reader = xcalloc(1, sizeof(*reader));
	object->budget += (uint64_t)object->image.len * BUDGET_PER_BYTE;
	entries_init(&reader->entries, object);
	return reader;
}

void variable_reader_destroy(struct variable_reader *reader)
{
	if (!reader)
		return;
	entries_deinit(&reader->entries);
	map_deinit(&reader->types);
	free(reader);
}

// DW_OP_implicit_value, with the bytes of a block or of a number.
static struct bytes expression_of_constant(struct arena *arena, struct form_value constant)
{
	struct bytes bytes =
		constant.class == FORM_CONSTANT
			? (struct bytes){(const uint8_t *)&constant.number, sizeof(constant.number)}
			: constant.block;
	if (!bytes.len || bytes.len > INT8_MAX)
		return (struct bytes){0};
	uint8_t *expression = arena_alloc(arena, 2 + bytes.len, 1);
	expression[0] = DW_OP_implicit_value;
	expression[1] = (uint8_t)bytes.len;
	memcpy(expression + 2, bytes.data, bytes.len);
	return (struct bytes){expression, 2 + bytes.len};
}

// DWARF 5 gives the address of a static variable as an index into a table.
static struct bytes with_plain_address(struct entries *entries, const struct entry_unit *unit,
				       struct bytes expression)
{
	struct reader r = reader_of(expression.data, expression.len);
	if (reader_u8(&r) != DW_OP_addrx)
		return expression;
	struct form_value index = {FORM_ADDRESS_INDEX, .number = reader_uleb(&r)};
	uint64_t address = r.failed ? 0 : entry_address(entries, unit, index);
	size_t size = unit->form.address_size, rest = reader_left(&r);
	if (!address || size > sizeof(address))
		return (struct bytes){0};
	uint8_t *plain = arena_alloc(&entries->object->arena, 1 + size + rest, 1);
	plain[0] = DW_OP_addr;
	memcpy(plain + 1, &address, size);
	memcpy(plain + 1 + size, expression.data + r.pos, rest);
	return (struct bytes){plain, 1 + size + rest};
}

// What the entry lacks, it takes from its abstract origin.
static void add_variable(struct variable_reader *reader, const struct entry_unit *unit,
			 const struct debug_entry *entry, struct scoped_variable variable,
			 struct scoped_variables *out)
{
	struct entries *entries = &reader->entries;
	struct debug_location whole = {{0, UINT64_MAX},
				       with_plain_address(entries, unit, entry->location.block)};
	variable.is_parameter = entry->tag == DW_TAG_formal_parameter;
	variable.has_list = entry->location.class == FORM_LIST_INDEX ||
			    form_is_offset(entry->location, unit->form);
	if (variable.has_list)
		locations_read(entries, unit, entry->location, &variable.locations,
			       &variable.location_count);
	struct debug_entry origin = *entry;
	for (int hops = 0; hops < ORIGIN_HOPS_MAX; hops++) {
		if (!variable.name && origin.name.class)
			variable.name = entry_text(entries, unit, origin.name);
		if (!variable.type && origin.type.class)
			variable.type = type_read(reader, unit, origin.type);
		if (!whole.expression.len)
			whole.expression =
				expression_of_constant(&entries->object->arena, origin.const_value);
		if (!entry_follow(entries, &unit, origin.abstract_origin, &origin))
			break;
	}
	if (!variable.has_list) {
		variable.locations = arena_memdup(&entries->object->arena, &whole, sizeof(whole));
		variable.location_count = 1;
	}
	variable.type =
		variable.type ? variable.type : type_read(reader, unit, (struct form_value){0});
	if (variable.name && !entry->declaration.number)
		vec_push(out, variable);
}

// An open list of children. `variable` has what those in it share.
struct open_scope {
	struct scoped_variable variable;
	bool is_foreign; // it is in a type, or in another function
};

void variable_reader_read(struct variable_reader *reader, const struct debug_subprogram *subprogram,
			  struct scoped_variables *out)
{
	struct entries *entries = &reader->entries;
	const struct entry_unit *unit = NULL;
	struct debug_entry entry;
	uint64_t offset = subprogram->offset;
	if (!entry_follow(entries, &unit,
			  (struct form_value){FORM_SECTION_REFERENCE, .number = offset}, &entry) ||
	    !entry_read(entries, unit, &offset, &entry) || !entry.has_children)
		return;
	VEC(struct open_scope) scopes = {0};
	vec_push(&scopes, (struct open_scope){0});
	while (scopes.len && object_spend(entries->object, 1) &&
	       entry_read(entries, unit, &offset, &entry)) {
		struct open_scope scope = *vec_last(&scopes);
		bool is_call = entry.tag == DW_TAG_inlined_subroutine;
		if (!entry.tag) {
			scopes.len--;
		} else if (entry.tag == DW_TAG_formal_parameter || entry.tag == DW_TAG_variable) {
			if (!scope.is_foreign)
				add_variable(reader, unit, &entry, scope.variable, out);
		} else if (is_call || entry.tag == DW_TAG_lexical_block) {
			struct extent extent = extent_read(entries, unit, &entry);
			scope.variable.scope = extent.count ? extent : scope.variable.scope;
			scope.variable.inline_depth += is_call;
			scope.is_foreign |= is_call && !extent.count;
		} else {
			scope.is_foreign = true;
		}
		if (entry.has_children)
			vec_push(&scopes, scope);
	}
	vec_deinit(&scopes);
}
