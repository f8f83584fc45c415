#include "runtime/awaits.h"

const struct await_site *await_graph_site(struct await_graph *graph, struct await_site site)
{
	site.name = bytemap_intern(&graph->texts, site.name);
	site.module = bytemap_intern(&graph->texts, site.module);
	site.file = bytemap_intern(&graph->texts, site.file);
	const uint64_t key[] = {site.kind, (uintptr_t)site.name, (uintptr_t)site.module,
				(uintptr_t)site.file, site.line};
	union map_value *known = &bytemap_insert(&graph->sites, key, sizeof(key), NULL)->value;
	if (!known->pointer)
		known->pointer = arena_memdup(&graph->sites.entries, &site, sizeof(site));
	return known->pointer;
}

void await_graph_deinit(struct await_graph *graph)
{
	vec_deinit(graph);
	bytemap_deinit(&graph->sites);
	bytemap_deinit(&graph->texts);
}

const char *await_kind_name(enum await_kind kind)
{
#define AS_WORD(id, word) word,
	static const char *const words[] = {AWAIT_KINDS(AS_WORD)};
	return words[kind];
}
