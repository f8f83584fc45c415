#include "runtime/dotnet/fcalls.h"

#include "runtime/dotnet/stubs.h"

enum {
	GLOBALS_SEARCHED = 128,
	HASH_BUCKETS = 127,
	CHAIN_MAX = 16,
	ENTRY_CODE = 8,
	ENTRY_METHOD = 16,
	CODE_DATA_PRECODE = 8,
	FCALL_MEMBERS_SIZE = 8, // its entry point follows
};

// Before .NET 10 one of the globals is a hash table from code to method. An entry proves itself,
// so there is no need to know which global that is.
static uint64_t find_in_hash(struct dotnet *dn, uint64_t address)
{
	for (uint32_t global = 0; global < GLOBALS_SEARCHED; global++) {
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

// From .NET 10 on, the entry point or precode of an FCall that is in use leads to its code.
static uint64_t find_by_entry(struct dotnet *dn, uint64_t address)
{
	struct dotnet_module *core = dotnet_module_named(dn, DOTNET_CORE_LIBRARY);
	const struct metadata *md = dotnet_module_load(dn, core);
	for (uint32_t row = 1; md && row <= metadata_rows(md, TABLE_METHOD); row++) {
		if (!(metadata_cell(md, COL_METHOD_IMPL_FLAGS, row) & IMPL_INTERNAL_CALL))
			continue;
		uint64_t method = dotnet_method_of_row(dn, core, row);
		uint64_t data = dotnet_word(dn, method + dn->layout.method_code_data);
		uint64_t precode = dotnet_word(dn, data + CODE_DATA_PRECODE);
		uint64_t entry =
			dotnet_word(dn, method + dn->layout.method_size + FCALL_MEMBERS_SIZE);
		if (entry == address || dotnet_word(dn, dotnet_precode_slot(precode)) == address)
			return method;
	}
	return 0;
}

uint64_t dotnet_fcall_at(struct dotnet *dn, uint64_t address)
{
	if (!dn->base.module || target_module_at(dn->target, address) != dn->base.module)
		return 0;
	return dn->layout.major < 10 ? find_in_hash(dn, address) : find_by_entry(dn, address);
}
