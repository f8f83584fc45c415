// From a pointer for native callers to its delegate, and from a delegate to its method. Following
// the jumps would never get there: they lead into the runtime, or to a stub that many share.
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/stubs.h"

enum {
	THUNK_HANDLE = 16, // in a UMEntryThunk: a weak handle of the delegate

	// System.Delegate and MulticastDelegate, whose layout the runtime and the JIT fix.
	DELEGATE_CODE = 24,
	DELEGATE_STATIC_CODE = 32,
	DELEGATE_LIST = 40,
	DELEGATE_COUNT = 48,
	TARGETS_MAX = 1024,
};

void follow_native_thunk(struct dotnet *dn, uint64_t data, struct hop *hop)
{
	hop->next = dotnet_word(dn, dotnet_word(dn, data + THUNK_HANDLE));
	hop->next_state = AT_DELEGATE;
	strbuf_add(&hop->what, hop->next ? "native-call thunk"
					 : "native-call thunk whose delegate was collected");
}

static bool follow_multicast(struct dotnet *dn, uint64_t delegate, struct hop *hop)
{
	// The list may also be what keeps a dynamic or collectible method alive.
	uint64_t list = dotnet_word(dn, delegate + DELEGATE_LIST);
	uint64_t count = dotnet_word(dn, delegate + DELEGATE_COUNT);
	if (!count || count > dotnet_array_length(dn, list))
		return false;
	for (uint32_t i = 0; i + 1 < MIN(count, TARGETS_MAX); i++) {
		uint64_t target = dotnet_array_item(dn, list, i);
		vec_push(&hop->branches, target);
	}
	// The last one gives the result.
	hop->next = dotnet_array_item(dn, list, (uint32_t)count - 1);
	hop->next_state = AT_DELEGATE;
	return true;
}

bool dotnet_is_entry(struct dotnet *dn, uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(dn->target, address);
	struct linked_stub stub;
	return mapping &&
	       (mapping->prot & PROT_EXEC ||
		(mapping->may_be_code && dn->cpu->stubs->read_linked(dn, address, &stub)));
}

bool follow_delegate(struct dotnet *dn, uint64_t delegate, struct hop *hop)
{
	uint64_t table = dotnet_object_type(dn, delegate);
	if (!table || !dotnet_type_is(dn, dotnet_word(dn, table + dn->layout.table_parent),
				      "MulticastDelegate"))
		return false;
	// A slot that holds the type of a delegate starts as the delegate would.
	uint64_t code = dotnet_word(dn, delegate + DELEGATE_CODE);
	if (!dotnet_is_entry(dn, code))
		return false;
	hop->start = delegate;
	bool is_multicast = follow_multicast(dn, delegate, hop);
	strbuf_add(&hop->what, is_multicast ? "multicast delegate " : "delegate ");
	dotnet_format_type(dn, table, &hop->what);
	// A static method is reached through a thunk that drops `this`.
	uint64_t static_code = dotnet_word(dn, delegate + DELEGATE_STATIC_CODE);
	if (!is_multicast)
		hop->next = static_code ? static_code : code;
	return true;
}
