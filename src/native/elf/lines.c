// Finds the source line of an address, and the calls that are inlined there, with libdw.
#include <dwarf.h>

#include "base/sorted.h"
#include "native/elf/debug_info.h"

enum { SCOPE_DEPTH_MAX = 256, UNIT_RANGES_MAX = 1 << 22, INLINED_RANGES_MAX = 1 << 20 };

static void list_units(struct module_dwarf *info)
{
	Dwarf_Off offset = 0, next;
	size_t header_size;
	for (; dwarf_nextcu(info->dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 &&
	       next > offset;
	     offset = next) {
		Dwarf_Die unit;
		Dwarf_Addr base, start, end;
		if (!dwarf_offdie(info->dwarf, offset + header_size, &unit))
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0 &&
				       info->units.len < UNIT_RANGES_MAX;)
			vec_push(&info->units,
				 (struct unit_range){start, end, offset + header_size});
	}
	info->units_listed = true;
}

// clang writes no .debug_aranges.
static bool find_unit(struct module_dwarf *info, uint64_t address, Dwarf_Die *ret)
{
	if (dwarf_addrdie(info->dwarf, address, ret))
		return true;
	if (!info->units_listed)
		list_units(info);
	vec_each (range, &info->units)
		if (address >= range->start && address < range->end)
			return dwarf_offdie(info->dwarf, range->unit, ret) != NULL;
	return false;
}

struct scope_search {
	struct native *native;
	uint64_t bias, address; // the latter without the former
	Dwarf_Die unit;
	Dwarf_Files *files;
	struct inlined_calls *calls;	 // those at the address, or else
	struct function_lines *function; // all of the function that it is in
};

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), ret) == 0;
}

static struct inlined_call read_call(struct scope_search *search, Dwarf_Die *die)
{
	struct inlined_call call = {.name = text_attribute(die, DW_AT_name)};
	const char *mangled = text_attribute(die, DW_AT_linkage_name);
	const char *whole = mangled ? native_demangle(search->native, mangled) : NULL;
	if (whole != mangled)
		call.name = whole;
	Dwarf_Word file, line;
	if (search->files && number_attribute(die, DW_AT_call_file, &file) &&
	    number_attribute(die, DW_AT_call_line, &line)) {
		call.call_file = dwarf_filesrc(search->files, file, NULL, NULL);
		call.call_line = (uint32_t)line;
	}
	return call;
}

static void add_ranges(struct scope_search *search, Dwarf_Die *die)
{
	struct native_inlined_range range = {.call = read_call(search, die)};
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0 &&
			       search->function->ranges.len < INLINED_RANGES_MAX;) {
		range.start = start + search->bias;
		range.end = end + search->bias;
		vec_push(&search->function->ranges, range);
		range.continues = true;
	}
}

static void list_inlined(struct scope_search *search, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	if (depth == SCOPE_DEPTH_MAX || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine)
			add_ranges(search, &die);
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			list_inlined(search, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

// Whether a child of `parent` covers the address. Deeper scopes are added first.
static bool search_scopes(struct scope_search *search, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	if (depth == SCOPE_DEPTH_MAX || dwarf_child(parent, &die) != 0)
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool has_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
				tag == DW_TAG_lexical_block;
		if (has_code && dwarf_haspc(&die, search->address) == 1) {
			if (search->function) {
				list_inlined(search, &die, depth + 1);
				return true;
			}
			search_scopes(search, &die, depth + 1);
			if (tag == DW_TAG_inlined_subroutine)
				vec_push(search->calls, read_call(search, &die));
			return true;
		}
		if ((tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    search_scopes(search, &die, depth + 1))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static bool begin_search(struct native_module *base, uint64_t address, struct scope_search *search)
{
	struct module_dwarf *info = module_dwarf_of(elf_module_of(base));
	search->native = base->native;
	search->bias = base->module->bias;
	search->address = address - search->bias;
	if (!info || !find_unit(info, search->address, &search->unit))
		return false;
	if (dwarf_getsrcfiles(&search->unit, &search->files, NULL) != 0)
		search->files = NULL;
	return true;
}

static struct native_line line_at(struct scope_search *search, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&search->unit, address);
	int line;
	if (!row || dwarf_lineno(row, &line) != 0 || line <= 0)
		return (struct native_line){0};
	return (struct native_line){dwarf_linesrc(row, NULL, NULL), (uint32_t)line};
}

struct native_line elf_line_at(struct native_module *base, uint64_t address,
			       struct inlined_calls *out)
{
	struct scope_search search = {.calls = out};
	if (!begin_search(base, address, &search))
		return (struct native_line){0};
	search_scopes(&search, &search.unit, 0);
	return line_at(&search, search.address);
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;
	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

void elf_function_lines(struct native_module *base, uint64_t start, uint64_t end,
			struct function_lines *out)
{
	struct scope_search search = {.function = out};
	Dwarf_Lines *rows;
	size_t count;
	if (!begin_search(base, start, &search) ||
	    dwarf_getsrclines(&search.unit, &rows, &count) != 0)
		return;
	search_scopes(&search, &search.unit, 0);
	vec_push(&out->rows, (struct native_row){start, line_at(&search, search.address)});
	for (size_t at = BISECT(i, count, row_address(rows, i) <= search.address);
	     at < count && row_address(rows, at) < end - search.bias; at++) {
		uint64_t address = row_address(rows, at);
		if (address + search.bias > vec_last(&out->rows)->address)
			vec_push(&out->rows, (struct native_row){address + search.bias,
								 line_at(&search, address)});
	}
}
