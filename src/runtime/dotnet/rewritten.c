#include "runtime/dotnet/rewritten.h"

#include "runtime/dotnet/tables.h"

// vm/codeversion.h, vm/ceeload.h
enum {
	STATE_ACTIVE_KIND = 0,
	STATE_ACTIVE_NODE = 8,
	STATE_FIRST_NODE = 24,
	STATE_MODULE = 32,
	STATE_TOKEN = 40,
	KIND_HAS_NODE = 1,
	NODE_VERSION = 16,
	NODE_NEXT = 24,
	NODE_BODY = 40,
	NODES_MAX = 4096,
	REPLACEMENT_BODY = 8, // after its token
	REPLACEMENT_SIZE = 16,
};

static bool is_state_of(struct dotnet *dn, uint64_t state, uint64_t module, uint32_t token)
{
	return state && dotnet_word(dn, state + STATE_MODULE) == module &&
	       target_u32(dn->target, state + STATE_TOKEN) == token;
}

// Its ILCodeVersioningState, or 0.
static uint64_t il_versions_of(struct dotnet *dn, const struct method_desc *desc)
{
	const struct dotnet_layout *at = &dn->layout;
	if (desc->kind == DESC_DYNAMIC)
		return 0;
	uint64_t module = dotnet_module_of(dn, desc->owner);
	uint32_t token = TOKEN(TABLE_METHOD, desc->row);
	if (at->module_il_versions) {
		uint64_t state =
			dotnet_row_map_find(dn, module + at->module_il_versions, desc->row);
		return is_state_of(dn, state, module, token) ? state : 0;
	}
	struct open_hash_probe probe = dotnet_open_hash_probe(
		dn, dotnet_global(dn, at->global_domain) + at->domain_il_versions,
		(uint32_t)module ^ token, WORD_SIZE);
	for (uint64_t slot; (slot = dotnet_open_hash_next(dn, &probe));)
		if (is_state_of(dn, dotnet_word(dn, slot), module, token))
			return dotnet_word(dn, slot);
	return 0;
}

uint64_t dotnet_active_il_version(struct dotnet *dn, const struct method_desc *desc)
{
	uint64_t state = il_versions_of(dn, desc);
	return state && target_u32(dn->target, state + STATE_ACTIVE_KIND) == KIND_HAS_NODE
		       ? dotnet_word(dn, dotnet_word(dn, state + STATE_ACTIVE_NODE) + NODE_VERSION)
		       : 0;
}

static uint64_t body_of_version(struct dotnet *dn, const struct method_desc *desc, uint64_t version)
{
	uint64_t node = dotnet_word(dn, il_versions_of(dn, desc) + STATE_FIRST_NODE);
	for (int seen = 0; node && seen < NODES_MAX; seen++) {
		if (dotnet_word(dn, node + NODE_VERSION) == version)
			return dotnet_word(dn, node + NODE_BODY);
		node = dotnet_word(dn, node + NODE_NEXT);
	}
	return 0;
}

static uint64_t replaced_body(struct dotnet *dn, const struct method_desc *desc)
{
	uint64_t table =
		dotnet_word(dn, dotnet_module_of(dn, desc->owner) + dn->layout.module_replaced_il);
	if (!table)
		return 0;
	uint32_t token = TOKEN(TABLE_METHOD, desc->row);
	struct open_hash_probe probe = dotnet_open_hash_probe(dn, table, token, REPLACEMENT_SIZE);
	for (uint64_t slot; (slot = dotnet_open_hash_next(dn, &probe));)
		if (target_u32(dn->target, slot) == token)
			return dotnet_word(dn, slot + REPLACEMENT_BODY);
	return 0;
}

uint64_t dotnet_rewritten_body(struct dotnet *dn, const struct method_desc *desc, uint64_t version)
{
	if (desc->kind == DESC_DYNAMIC)
		return 0;
	// A version that was made only to compile the method again has no body of its own.
	uint64_t body = version ? body_of_version(dn, desc, version) : 0;
	return body ? body : replaced_body(dn, desc);
}
