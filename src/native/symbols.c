// Symbols of any format: by name, straight from the file's tables, and by address, from a sorted
// index of a module.
#include <dlfcn.h>

#include "base/sorted.h"
#include "base/text.h"
#include "native/format.h"

enum {
	UNSIZED_REACH = 4096, // how far a function that states no size is taken to go at most
	MANGLED_MAX = 4096,   // the demangler recurses, and allocates on the stack
	DIGIT_BITS = 13,
	DIGIT_VALUES = 1 << DIGIT_BITS,
};

// libstdc++ is loaded only for the first C++ name, as that takes longer than all the rest of our
// start-up.
const char *native_demangle(struct native *native, const char *name)
{
	if (!text_starts_with(name, "_Z") || strlen(name) > MANGLED_MAX)
		return name;
	if (!native->demangler_sought) {
		native->demangler_sought = true;
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
		if (library)
			*(void **)&native->demangler = dlsym(library, "__cxa_demangle");
	}
	int status;
	char *plain = native->demangler ? native->demangler(name, NULL, NULL, &status) : NULL;
	if (plain)
		name = arena_strdup(&native->arena, plain);
	free(plain);
	return name;
}

static bool find_by_name(struct native *native, const struct module *module, const char *name,
			 bool exported_only, struct native_symbol *ret)
{
	struct native_module *opened = native_module_of(native, module);
	if (!opened || !opened->format->find_symbol(opened, name, exported_only, ret))
		return false;
	ret->name = native_demangle(native, ret->name);
	return true;
}

bool native_find_symbol(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret)
{
	return find_by_name(native, module, name, false, ret);
}

bool native_find_export(struct native *native, const struct module *module, const char *name,
			struct native_symbol *ret)
{
	return find_by_name(native, module, name, true, ret);
}

static bool is_better_alias(const struct indexed_symbol *a, const struct indexed_symbol *b)
{
	if (a->rank != b->rank)
		return a->rank > b->rank;
	size_t a_len = strlen(a->name), b_len = strlen(b->name);
	return a_len != b_len ? a_len < b_len : strcmp(a->name, b->name) < 0;
}

static void sort_by_digit(const struct indexed_symbol *from, struct indexed_symbol *to,
			  size_t count, unsigned shift)
{
	uint32_t starts[DIGIT_VALUES + 1] = {0};
	for (size_t i = 0; i < count; i++)
		starts[(from[i].address >> shift) % DIGIT_VALUES + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].address >> shift) % DIGIT_VALUES]++] = from[i];
}

// A radix sort, there and back. qsort() would take a fifth of the time of `stack`.
static void sort_by_address(struct indexed_symbol *symbols, size_t count)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++)
		bits |= symbols[i].address;
	struct indexed_symbol *spare = xreallocarray(NULL, count, sizeof(*spare));
	for (unsigned shift = 0; shift < 64 && bits >> shift; shift += 2 * DIGIT_BITS) {
		sort_by_digit(symbols, spare, count, shift);
		sort_by_digit(spare, symbols, count, MIN(shift + DIGIT_BITS, 64 - DIGIT_BITS));
	}
	free(spare);
}

// By address, and there the best name first.
static void sort_symbols(struct indexed_symbol *symbols, size_t count)
{
	sort_by_address(symbols, count);
	for (size_t first = 0, i = 1; i < count; i++) {
		struct indexed_symbol alias = symbols[i];
		if (alias.address != symbols[first].address) {
			first = i;
		} else if (is_better_alias(&alias, &symbols[first])) {
			symbols[i] = symbols[first];
			symbols[first] = alias;
		}
	}
}

// Keeps the best name of each address, and drops labels inside a symbol that has a size.
static void build_index(struct native_module *module)
{
	module->format->list_symbols(module);
	struct indexed_symbol *symbols = module->symbols.items;
	sort_symbols(symbols, module->symbols.len);
	size_t kept = 0;
	for (size_t i = 0; i < module->symbols.len; i++) {
		const struct indexed_symbol *last = kept ? &symbols[kept - 1] : NULL;
		uint64_t distance = last ? symbols[i].address - last->address : 0;
		if (!last || (distance != 0 && distance + symbols[i].size >= last->size &&
			      (symbols[i].size != 0 || distance >= last->size)))
			symbols[kept++] = symbols[i];
	}
	module->symbols.len = kept;
	module->indexed = true;
}

// Without the version that a linker may append, as in "memcpy@@GLIBC_2.14".
static const char *format(struct native *native, struct indexed_symbol *symbol)
{
	if (symbol->formatted)
		return symbol->name;
	const char *name = symbol->name, *version = strchr(name + 1, '@');
	if (version)
		name = arena_memdup(&native->arena, name, (size_t)(version - name));
	name = native_demangle(native, name);
	symbol->name = symbol->is_plt ? arena_printf(&native->arena, "%s@plt", name) : name;
	symbol->formatted = true;
	return symbol->name;
}

bool native_symbol_at(struct native *native, uint64_t address, struct native_symbol *ret)
{
	struct native_module *module = native_module_at(native, address);
	if (!module)
		return false;
	if (!module->indexed)
		build_index(module);
	uint64_t bias = module->module->bias;
	size_t after =
		BISECT(i, module->symbols.len, module->symbols.items[i].address <= address - bias);
	if (after == 0)
		return false;
	struct indexed_symbol *symbol = &module->symbols.items[after - 1];
	if (!symbol->size && symbol->is_function && module->format->measure_function)
		symbol->size = module->format->measure_function(module, bias + symbol->address);
	uint64_t size = symbol->size, offset = address - bias - symbol->address;
	// Assembly often states no size. Only a full table shows where the next function starts.
	if (size == 0 && symbol->is_function && after < module->symbols.len &&
	    module->lists_all_functions)
		size = MIN(symbol[1].address - symbol->address, UNSIZED_REACH);
	if (offset != 0 && offset >= size)
		return false;
	*ret = (struct native_symbol){format(native, symbol), bias + symbol->address, size,
				      symbol->is_function, false};
	return true;
}

const char *native_name_at(struct native *native, uint64_t address)
{
	struct native_symbol symbol;
	return native_symbol_at(native, address, &symbol) ? symbol.name : NULL;
}
