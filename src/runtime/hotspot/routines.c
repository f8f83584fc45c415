// Names the parts of the blobs that hold many routines: the interpreter, and those of stubs.
#include "base/sorted.h"
#include "base/text.h"
#include "runtime/hotspot/code_cache.h"

enum { ROUTINES_MAX = 1 << 14, ROUTINE_NAME_MAX = 256 };

static const char *read_name(struct jvm *jvm, uint64_t pointer)
{
	struct strbuf name = {0};
	target_read_string(jvm->target, pointer, ROUTINE_NAME_MAX, &name);
	return jvm_keep(jvm, &name);
}

const struct routines *interpreter_codelets(struct jvm *jvm)
{
	struct routines *all = &jvm->codelets;
	// This one is generated last.
	if (all->len && text_starts_with(vec_last(all)->name, "deoptimization"))
		return all;
	uint64_t queue = jvm_static(jvm, interpreter), start = jvm_u64(jvm, queue, queue_buffer);
	uint64_t end = start + jvm_u32(jvm, queue, queue_end),
		 alignment = jvm->flags.code_alignment;
	for (uint64_t at = all->len ? vec_last(all)->end : start; all->len < ROUTINES_MAX;) {
		struct routine codelet = {
			.start = at,
			.entry =
				(at + jvm->at.codelet_size + alignment - 1) / alignment * alignment,
			.end = at + jvm_u32(jvm, at, codelet_length),
			.bytecode = (int32_t)jvm_u32(jvm, at, codelet_bytecode),
		};
		if (codelet.end <= at || codelet.end > end)
			break;
		codelet.name = read_name(jvm, jvm_u64(jvm, at, codelet_description));
		vec_push(all, codelet);
		at = codelet.end;
	}
	return all;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct routine *)left)->start,
		       ((const struct routine *)right)->start);
}

// The list of stubs is not in the tables. It is found by its symbol, which most builds keep, and an
// entry counts only if its names are in libjvm and its code is in the code cache.
static const struct routines *described_stubs(struct jvm *jvm)
{
	struct native_symbol symbol;
	if (!jvm->stub_list)
		jvm->stub_list =
			jvm->base.module &&
					native_find_symbol(jvm->base.env->native, jvm->base.module,
							   "_ZN12StubCodeDesc5_listE", &symbol)
				? symbol.address
				: ABSENT;
	uint64_t newest = jvm->stub_list == ABSENT ? 0 : target_u64(jvm->target, jvm->stub_list);
	if (!newest || newest == jvm->newest_stub)
		return &jvm->stubs;
	jvm->newest_stub = newest;
	jvm->stubs.len = 0;
	struct {
		uint64_t next, group, name, start, end;
	} entry = {.next = newest};
	for (size_t left = ROUTINES_MAX;
	     left-- && entry.next && target_read(jvm->target, entry.next, &entry, sizeof(entry));) {
		if (!entry.end) // it is being generated
			jvm->newest_stub = 0;
		if (entry.start < entry.end && jvm_owns(&jvm->base, entry.start) &&
		    jvm_owns(&jvm->base, entry.end - 1) &&
		    target_module_at(jvm->target, entry.name) == jvm->base.module)
			vec_push(&jvm->stubs, (struct routine){entry.start, entry.start, entry.end,
							       read_name(jvm, entry.name), -1});
	}
	vec_sort(&jvm->stubs, by_start);
	return &jvm->stubs;
}

struct routine routine_at(struct jvm *jvm, const struct blob *blob, uint64_t address)
{
	struct routine rest = {blob->code, blob->code, blob->code_end, blob->name, -1};
	bool has_stubs = strcasestr(blob->name, "Stub") || strstr(blob->name, "MethodHandles");
	if (blob->kind != BLOB_INTERPRETER && !has_stubs)
		return rest;
	const struct routines *all =
		blob->kind == BLOB_INTERPRETER ? interpreter_codelets(jvm) : described_stubs(jvm);
	size_t next = BISECT(i, all->len, all->items[i].start <= address);
	if (next < all->len)
		rest.end = MIN(rest.end, all->items[next].start);
	if (!next || all->items[next - 1].start < blob->code)
		return rest;
	struct routine found = all->items[next - 1];
	// Stubs are aligned, and what pads one is not worth a name.
	found.end = rest.end - found.end < jvm->flags.code_alignment * 2 ? rest.end
									 : MIN(found.end, rest.end);
	rest.start = rest.entry = found.end;
	if (!*found.name)
		found.name = blob->name;
	return address < found.end ? found : rest;
}
