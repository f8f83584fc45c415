// Virtual stub dispatch, which is how interface methods are called
// (vm/virtualcallstub.h). A call site's cell starts at a lookup stub, moves to a
// dispatch stub for the first type that it meets, and to a resolve stub once it has met others.
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/tables.h"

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

bool dotnet_read_dispatched(struct dotnet *dn, uint64_t stub, struct method_desc *ret)
{
	uint64_t interface;
	struct dispatch_stub found;
	if (!dn->cpu->stubs->read_dispatch(dn, stub, &found) ||
	    !dotnet_read_method(dn, method_of_token(dn, found.token, &interface), ret))
		return false;
	ret->owner = interface;
	return true;
}

bool dotnet_format_dispatched(struct dotnet *dn, uint64_t stub, struct strbuf *out)
{
	struct method_desc desc;
	return dotnet_read_dispatched(dn, stub, &desc) && dotnet_format_desc(dn, &desc, out);
}

bool follow_dispatch_stub(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	struct dispatch_stub stub;
	if (!dn->cpu->stubs->read_dispatch(dn, address, &stub))
		return false;
	if (stub.kind == DISPATCH_STUB) {
		strbuf_add(&hop->what, "dispatch stub for ");
		dotnet_format_type(dn, stub.type, &hop->what);
		hop->next = stub.target;
	} else if (stub.kind == VTABLE_STUB) {
		strbuf_add(&hop->what, "virtual call stub");
	} else {
		strbuf_add(&hop->what, stub.kind == LOOKUP_STUB ? "lookup stub" : "resolve stub");
		dotnet_format_dispatched(dn, address, &hop->destination);
	}
	hop->start = address;
	return true;
}
