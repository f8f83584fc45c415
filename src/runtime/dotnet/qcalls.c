// QCalls: P/Invokes from the core library into the runtime's own (vm/qcallentrypoints.cpp).
// The runtime's library is stripped, but it binds QCalls through a table of names and functions.
// Nothing exported leads to that, so it is found by its shape.
#include "runtime/dotnet/helpers.h"

#include "runtime/dotnet/library.h"

enum {
	ENTRY_SIZE = 2 * WORD_SIZE,
	ENTRIES_MIN = 64, // in a row; no other table of this shape is that long
	QCALL_NAME_MAX = 128,
	SEARCHED_MAX = 16 << 20,
};

struct dotnet_qcalls {
	struct map by_address; // NULL where the linker gave several functions one address
	struct arena names;
};

// Replaces `name` with that of the entry at `at`, if there is one.
static bool read_entry(struct dotnet *dn, uint64_t at, struct strbuf *name)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	const struct library_copy *runtime = dotnet_runtime_library(dn);
	uint64_t text = library_word(runtime, at), function = library_word(runtime, at + WORD_SIZE);
	strbuf_truncate(name, 0);
	return text >= dn->base.module->start && text < dn->base.module->end &&
	       target_is_executable(dn->target, function) &&
	       target_read_string(dn->target, text, QCALL_NAME_MAX, name) && name->len > 1 &&
	       strspn(name->data, letters) == name->len;
}

// The table holds pointers, so it is among the data that follows the code.
static void read_table(struct dotnet *dn, struct dotnet_qcalls *qcalls, uint64_t code_end)
{
	uint64_t end = MIN(dn->base.module->end, code_end + SEARCHED_MAX), start = code_end;
	struct strbuf name = {0};
	for (size_t count = 0; count < ENTRIES_MIN && start < end;) {
		count = read_entry(dn, start + count * ENTRY_SIZE, &name) ? count + 1 : 0;
		start += count ? 0 : WORD_SIZE;
	}
	for (uint64_t at = start; at < end && read_entry(dn, at, &name); at += ENTRY_SIZE) {
		bool is_new;
		union map_value *known = map_insert(
			&qcalls->by_address,
			library_word(dotnet_runtime_library(dn), at + WORD_SIZE), &is_new);
		known->text = is_new ? arena_strdup(&qcalls->names, name.data) : NULL;
	}
	strbuf_deinit(&name);
}

const char *dotnet_qcall_at(struct dotnet *dn, uint64_t address)
{
	if (!dn->base.module || target_module_at(dn->target, address) != dn->base.module ||
	    !target_is_executable(dn->target, address))
		return NULL;
	if (!dn->qcalls) {
		dn->qcalls = xcalloc(1, sizeof(*dn->qcalls));
		read_table(dn, dn->qcalls, target_mapping_at(dn->target, address)->end);
	}
	const union map_value *found = map_find(&dn->qcalls->by_address, address);
	return found ? found->text : NULL;
}

void dotnet_qcalls_destroy(struct dotnet_qcalls *qcalls)
{
	if (!qcalls)
		return;
	map_deinit(&qcalls->by_address);
	arena_deinit(&qcalls->names);
	free(qcalls);
}
