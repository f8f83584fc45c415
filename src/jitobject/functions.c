// Lists the functions of an object, from its symbols and its subprograms.
#include "jitobject/description.h"

#include "base/map.h"

static struct range section_range(const struct object_section *section)
{
	return range_of(section->address, section->size);
}

// A label without a type counts if it has a size, or if no symbol is typed as a function.
static bool is_function(const struct object_symbol *symbol, bool has_typed_functions)
{
	if (!symbol->name[0] || (!symbol->section && !symbol->is_absolute))
		return false;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		return true;
	return symbol->type == STT_NOTYPE && symbol->section &&
	       (symbol->section->flags & SHF_EXECINSTR) && (symbol->size || !has_typed_functions);
}

// A value is an offset into the section in ET_REL, and an address otherwise. Producers mix that up.
static uint64_t meant_address(const struct object_symbol *symbol)
{
	if (!symbol->section || range_holds(section_range(symbol->section), symbol->address))
		return symbol->address;
	if (range_holds(section_range(symbol->section), symbol->value))
		return symbol->value;
	return symbol->value < symbol->section->size ? symbol->section->address + symbol->value
						     : symbol->address;
}

static void add_symbols(const struct object *object, struct object_functions *out)
{
	bool has_typed_functions = false;
	for (size_t i = 0; i < object->symbol_count; i++)
		has_typed_functions |= object->symbols[i].type == STT_FUNC;
	for (size_t i = 0; i < object->symbol_count; i++) {
		const struct object_symbol *symbol = &object->symbols[i];
		struct object_function function = {
			.name = symbol->name,
			.range = range_of(meant_address(symbol), symbol->size),
			.end_is_known = symbol->size != 0,
			.symbol = symbol,
		};
		if (is_function(symbol, has_typed_functions))
			vec_push(out, function);
	}
}

static const char *name_of(const struct debug_subprogram *subprogram)
{
	return subprogram->linkage_name ? subprogram->linkage_name : subprogram->name;
}

// `taken` holds the subprograms that belong to a symbol.
static void match_by_address(const struct debug_info *info, struct object_functions *functions,
			     struct map *taken)
{
	vec_each (function, functions) {
		const struct indexed_range *found =
			range_index_find(&info->subprogram_ranges, function->range.start);
		if (!found)
			continue;
		function->subprogram = found->owner;
		map_insert(taken, function->subprogram->offset, NULL);
		if (!function->end_is_known && found->range.start == function->range.start) {
			function->range = found->range;
			function->end_is_known = true;
		}
	}
}

static void match_by_name(const struct debug_info *info, struct object_functions *functions,
			  struct map *taken)
{
	struct bytemap by_name = {0};
	vec_each (subprogram, &info->subprograms) {
		const char *name = name_of(*subprogram);
		if (name && !map_find(taken, (*subprogram)->offset))
			bytemap_insert(&by_name, name, strlen(name), NULL)->value.pointer =
				*subprogram;
	}
	vec_each (function, functions) {
		if (function->subprogram)
			continue;
		struct bytemap_entry *found =
			bytemap_find(&by_name, function->name, strlen(function->name));
		if (!found)
			continue;
		const struct debug_subprogram *subprogram = found->value.pointer;
		function->subprogram = subprogram;
		map_insert(taken, subprogram->offset, NULL);
		if (function->range.start < OBJECT_ADDRESS_MIN && subprogram->extent.count &&
		    subprogram->extent.ranges[0].start >= OBJECT_ADDRESS_MIN) {
			function->range = subprogram->extent.ranges[0];
			function->end_is_known = true;
		}
	}
	bytemap_deinit(&by_name);
}

static void add_subprograms(const struct debug_info *info, const struct map *taken,
			    struct object_functions *out)
{
	// A linker leaves an address near 0 in the subprogram of a function that it dropped. Only
	// an object without symbols may mean such an address.
	uint64_t lowest = out->len ? OBJECT_ADDRESS_MIN : 0;
	vec_each (item, &info->subprogram_ranges) {
		const struct debug_subprogram *subprogram = item->owner;
		struct object_function function = {name_of(subprogram), item->range, true, NULL,
						   subprogram};
		if (item->range.start >= lowest && !map_find(taken, subprogram->offset))
			vec_push(out, function);
	}
}

// Of aliases, one with a size comes first, then a global one.
static int preference(const struct object_function *function)
{
	return function->end_is_known * 2 +
	       (function->symbol && function->symbol->binding == STB_GLOBAL);
}

static int compare_functions(const void *left, const void *right)
{
	const struct object_function *a = left;
	const struct object_function *b = right;
	if (a->range.start != b->range.start)
		return COMPARE(a->range.start, b->range.start);
	if (preference(a) != preference(b))
		return preference(b) - preference(a);
	return COMPARE((uintptr_t)a->symbol, (uintptr_t)b->symbol);
}

static bool is_alias(const struct object_function *function, const struct object_function *before)
{
	// Sections that have no address yet all start at 0.
	if (function->range.start < OBJECT_ADDRESS_MIN && function->symbol && before->symbol &&
	    function->symbol->section != before->symbol->section)
		return false;
	return function->range.start == before->range.start ||
	       (!function->end_is_known && range_holds(before->range, function->range.start));
}

static void settle_ranges(struct object_functions *functions)
{
	vec_sort(functions, compare_functions);
	size_t kept = 0;
	vec_each (function, functions)
		if (!kept || !is_alias(function, &functions->items[kept - 1]))
			functions->items[kept++] = *function;
	functions->len = kept;
	for (size_t i = 0; i < kept; i++) {
		struct object_function *function = &functions->items[i];
		if (function->end_is_known)
			continue;
		const struct object_section *section = function->symbol->section;
		uint64_t end = section ? section_range(section).end : 0;
		if (i + 1 < kept && (!section || function[1].range.start < end))
			end = function[1].range.start;
		function->range.end = MAX(end, range_of(function->range.start, 1).end);
	}
}

void object_list_functions(const struct object *object, const struct debug_info *info,
			   struct object_functions *out)
{
	struct map taken = {0};
	add_symbols(object, out);
	match_by_address(info, out, &taken);
	match_by_name(info, out, &taken);
	add_subprograms(info, &taken, out);
	settle_ranges(out);
	map_deinit(&taken);
}

struct bytes object_function_code(const struct object_function *function,
				  const struct object *object)
{
	const struct object_section *section = function->symbol
						       ? function->symbol->section
						       : object_section_named(object, ".text");
	if (!section)
		return (struct bytes){0};
	struct reader r = reader_of(section->data.data, section->data.len);
	reader_seek(&r, function->range.start - section->address);
	struct reader code = reader_sub(&r, function->range.end - function->range.start);
	return (struct bytes){code.data, code.len};
}
