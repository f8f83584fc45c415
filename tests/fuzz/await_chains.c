// The following of awaits, on any graph. Each three bytes of the input are a fact.
#include "program/awaits.h"

enum { FACTS_MAX = 40 }; // the chains may double with every few

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct diagnostics diagnostics = {0};
	struct await_chains chains = {0};
	for (size_t i = 0; i < MIN(size / 3, FACTS_MAX); i++, data += 3) {
		enum await_fact_kind kind = data[0] % (FACT_ALIAS + 1);
		struct await_site site = {
			.kind = kind == FACT_SUSPENDED ? AWAIT_METHOD
						       : data[0] / 8 % AWAIT_KIND_COUNT,
			.name = kind == FACT_SUSPENDED || data[1] & 0x80 ? "name" : NULL,
			.line = data[2] >> 4};
		vec_push(&chains.graph,
			 (struct await_fact){kind, data[1] % 16 + 1U, data[2] % 16 + 1U,
					     kind > FACT_SUSPENDED
						     ? NULL
						     : await_graph_site(&chains.graph, site)});
	}
	await_chains_follow(&chains, &diagnostics);
	vec_each (chain, &chains)
		if (chain->depth < 2 || !chain->count)
			abort();
	await_chains_deinit(&chains);
	diagnostics_deinit(&diagnostics);
	return 0;
}
