// FCalls: methods of the core library whose code is in the runtime's own (vm/ecall.cpp).
#include "runtime/dotnet/helpers.h"
#include "runtime/dotnet/library.h"
#include "runtime/dotnet/stubs.h"

enum {
	HASH_BUCKETS = 127,
	CHAIN_MAX = 16,
	ENTRY_CODE = 8,
	ENTRY_METHOD = 16,
	CODE_DATA_PRECODE = 8,
};

// Before .NET 10 one of the globals is a hash table from code to method. An entry proves itself,
// so there is no need to know which global that is.
static uint64_t find_in_hash(struct dotnet *dn, uint64_t address)
{
	for (uint32_t global = 0; global < DOTNET_GLOBALS_SEARCHED; global++) {
		uint64_t table = dotnet_global_address(dn, global);
		uint64_t entry = dotnet_word(dn, table + address % HASH_BUCKETS * WORD_SIZE);
		for (int links = 0; dotnet_is_pointer(entry) && links < CHAIN_MAX; links++) {
			struct method_desc desc;
			if (dotnet_word(dn, entry + ENTRY_CODE) == address &&
			    dotnet_read_method(dn, dotnet_word(dn, entry + ENTRY_METHOD), &desc) &&
			    desc.kind == DESC_FCALL)
				return desc.address;
			entry = dotnet_word(dn, entry);
		}
	}
	return 0;
}

// The runtime's table of FCalls has each one's bare name after its address.
static const char *listed_name(struct dotnet *dn, uint64_t address)
{
	const struct library_copy *runtime = dotnet_runtime_library(dn);
	uint64_t entry = library_find_word(runtime, address);
	return entry ? library_string(runtime, library_word(runtime, entry + WORD_SIZE)) : "";
}

static bool leads_to(struct dotnet *dn, uint64_t method, uint64_t address)
{
	uint64_t data = dotnet_word(dn, method + dn->layout.method_code_data);
	uint64_t precode = dotnet_word(dn, data + CODE_DATA_PRECODE);
	return dotnet_word(dn, dotnet_precode_slot(precode)) == address;
}

static void list_fcalls(struct dotnet *dn, const struct metadata *md)
{
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_METHOD); row++)
		if (metadata_cell(md, COL_METHOD_IMPL_FLAGS, row) & IMPL_INTERNAL_CALL)
			vec_push(&dn->fcall_rows, row);
}

// From .NET 10 on, the precode of an FCall leads to its code, unless only stubs have called it.
// Then its name must do, if no other FCall has the same.
static uint64_t find_in_core_library(struct dotnet *dn, uint64_t address)
{
	struct dotnet_module *core = dotnet_module_named(dn, DOTNET_CORE_LIBRARY);
	const struct metadata *md = dotnet_module_load(dn, core);
	if (!md)
		return 0;
	if (!dn->fcall_rows.len)
		list_fcalls(dn, md);
	uint64_t found = 0;
	vec_each (row, &dn->fcall_rows)
		if (!found && leads_to(dn, dotnet_method_of_row(dn, core, *row), address))
			found = dotnet_method_of_row(dn, core, *row);
	const char *name = found ? "" : listed_name(dn, address);
	size_t same_name = 0;
	vec_each (row, &dn->fcall_rows)
		if (*name && strcmp(metadata_string(md, COL_METHOD_NAME, *row), name) == 0)
			found = same_name++ ? 0 : dotnet_method_of_row(dn, core, *row);
	return found;
}

uint64_t dotnet_fcall_at(struct dotnet *dn, uint64_t address)
{
	if (!dn->base.module || target_module_at(dn->target, address) != dn->base.module)
		return 0;
	// The runtime has noted an FCall by the time that code calls it, so a miss is final too.
	bool added;
	union map_value *known = map_insert(&dn->fcalls, address, &added);
	if (added)
		known->number = dn->layout.major < 10 ? find_in_hash(dn, address)
						      : find_in_core_library(dn, address);
	return known->number;
}
