#include "listing/flow.h"

static bool ends_block(const struct listing_row *row)
{
	return row->insn.flow != FLOW_NEXT && row->insn.flow != FLOW_CALL;
}

static bool runs_on(const struct listing_row *row)
{
	return !ends_block(row) || row->insn.flow == FLOW_CONDITIONAL;
}

static void add_cases(struct flow *flow, struct flow_block *block, const struct row_cases *cases,
		      const int32_t *block_of)
{
	struct map seen = {0};
	block->first_case = (uint32_t)flow->cases.len;
	for (uint32_t i = 0; i < cases->count; i++) {
		int32_t to = block_of[cases->rows[i]];
		bool is_new;
		map_insert(&seen, (uint64_t)to, &is_new);
		if (is_new && to != NO_BLOCK)
			vec_push(&flow->cases, to);
	}
	block->end_case = (uint32_t)flow->cases.len;
	map_deinit(&seen);
}

void flow_build(struct flow *flow, const struct listing *listing)
{
	const struct listing_row *rows = listing->rows.items;
	int32_t *block_of = xcalloc(listing->rows.len, sizeof(*block_of));
	bool is_reached = true; // from the row before
	flow->len = flow->cases.len = 0;
	for (uint32_t i = 0; i < listing->rows.len; i++) {
		const struct listing_row *row = &rows[i];
		bool is_filler = listing_row_is_padding(row) || row->insn.flow == FLOW_TRAP;
		block_of[i] = NO_BLOCK;
		bool is_code = row->insn.mnemonic ||
			       (is_reached && row->insn.operation == OPERATION_UNKNOWN);
		if (!is_code || (is_filler && !is_reached && !row->label)) {
			is_reached = false;
			continue;
		}
		if (!i || !is_reached || row->label || row->region || ends_block(row - 1)) {
			if (i && is_reached)
				vec_last(flow)->next = (int32_t)flow->len;
			vec_push(flow, (struct flow_block){i, i, NO_BLOCK, NO_BLOCK, 0, 0});
		}
		vec_last(flow)->end_row = i + 1;
		block_of[i] = (int32_t)flow->len - 1;
		is_reached = runs_on(row);
	}
	vec_each (block, flow) {
		const struct listing_row *last = &rows[block->end_row - 1];
		if (last->target_row != NO_ROW && ends_block(last))
			block->target = block_of[last->target_row];
		if (last->cases)
			add_cases(flow, block, last->cases, block_of);
	}
	free(block_of);
}

void flow_deinit(struct flow *flow)
{
	vec_deinit(&flow->cases);
	vec_deinit(flow);
}
