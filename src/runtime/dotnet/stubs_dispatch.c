// Virtual stub dispatch, which is how interface methods are called
// (vm/amd64/virtualcallstubcpu.hpp). A call site's cell starts at a lookup stub, moves to a
// dispatch stub for the first type that it meets, and to a resolve stub once it has met others.
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/tables.h"

#define IMMEDIATE "................"
#define LOOKUP_STUB "9048b8 " IMMEDIATE " 5048b8 " IMMEDIATE " ffe0"
#define DISPATCH_STUB "48b8 " IMMEDIATE " 483907 9048b8 " IMMEDIATE
#define DISPATCH_NEAR_MISS "0f85"
#define RESOLVE_STUB "488b07 5249ba " IMMEDIATE " 488bd0 48c1e80c"
#define RESOLVE_AFTER_MISS "48b8 " IMMEDIATE " 8300ff 7d.. 4983cb01 5249ba"
#define VTABLE_STUB "488b07 488b"

// Offsets of operands.
enum {
	LOOKUP_TOKEN = 3,
	DISPATCH_TYPE = 2,
	DISPATCH_TARGET = 16,
	DISPATCH_MISS = 24,
	NEAR_JUMP_SIZE = 6,
	DISPATCH_FAR_MISS = 30,
	RESOLVE_TOKEN = 42,
	RESOLVE_AFTER_MISS_TOKEN = 22,
};

static uint64_t miss_target(struct dotnet *dn, uint64_t stub)
{
	uint64_t jump = stub + DISPATCH_MISS;
	if (!dotnet_code_matches(dn, jump, DISPATCH_NEAR_MISS))
		return dotnet_word(dn, stub + DISPATCH_FAR_MISS);
	int32_t distance =
		(int32_t)target_u32(dn->target, jump + NEAR_JUMP_SIZE - sizeof(distance));
	return jump + NEAR_JUMP_SIZE + (uint64_t)(int64_t)distance;
}

// A token is the interface's number over the method's slot. 0 if no such stub is there.
static uint64_t read_token(struct dotnet *dn, uint64_t stub)
{
	if (dotnet_code_matches(dn, stub, DISPATCH_STUB))
		stub = miss_target(dn, stub);
	unsigned offset = dotnet_code_matches(dn, stub, LOOKUP_STUB)	? LOOKUP_TOKEN
			  : dotnet_code_matches(dn, stub, RESOLVE_STUB) ? RESOLVE_TOKEN
			  : dotnet_code_matches(dn, stub, RESOLVE_AFTER_MISS)
				  ? RESOLVE_AFTER_MISS_TOKEN
				  : 0;
	return offset ? dotnet_word(dn, stub + offset) : 0;
}

// The interface's own MethodDesc for the slot, or 0. `table` is set to the exact interface.
static uint64_t method_of_token(struct dotnet *dn, uint64_t token, uint64_t *table)
{
	uint64_t ids = dotnet_global(dn, dn->layout.global_domain) + dn->layout.domain_type_ids;
	struct dotnet_type type;
	*table = token >> 32 ? dotnet_hash_map_find(dn, ids, token >> 32) : 0;
	const struct metadata *md =
		dotnet_read_type(dn, *table, &type) ? dotnet_module_load(dn, type.module) : NULL;
	if (!md)
		return 0;
	struct row_list rows = metadata_list(md, COL_TYPE_DEF_METHODS, type.row);
	for (uint32_t row; (row = metadata_list_next(md, &rows));) {
		struct method_desc desc;
		if (dotnet_read_method(dn, dotnet_method_of_row(dn, type.module, row), &desc) &&
		    desc.slot == (uint16_t)token)
			return desc.address;
	}
	return 0;
}

bool dotnet_format_dispatched(struct dotnet *dn, uint64_t stub, struct strbuf *out)
{
	uint64_t interface;
	struct method_desc desc;
	if (!dotnet_read_method(dn, method_of_token(dn, read_token(dn, stub), &interface), &desc))
		return false;
	desc.owner = interface;
	return dotnet_format_desc(dn, &desc, out);
}

bool follow_dispatch_stub(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	if (dotnet_code_matches(dn, address, DISPATCH_STUB)) {
		strbuf_add(&hop->what, "dispatch stub for ");
		dotnet_format_type(dn, dotnet_word(dn, address + DISPATCH_TYPE), &hop->what);
		hop->next = dotnet_word(dn, address + DISPATCH_TARGET);
	} else if (read_token(dn, address)) {
		strbuf_add(&hop->what, dotnet_code_matches(dn, address, LOOKUP_STUB)
					       ? "lookup stub"
					       : "resolve stub");
		dotnet_format_dispatched(dn, address, &hop->destination);
	} else if (dotnet_code_matches(dn, address, VTABLE_STUB)) {
		strbuf_add(&hop->what, "virtual call stub");
	} else {
		return false;
	}
	hop->start = address;
	return true;
}
