#include "listing/flow.h"
#include "output/export/formats.h"
#include "output/export/labels.h"

// Graphviz refuses a quoted string of over 16 KB, so a long label is many short ones joined by +.
enum { QUOTED_MAX = 1000 };
enum { RUNS_SHOWN = 8 };

struct graph {
	struct out *out;
	struct program *program;
	struct listing listing;
	struct strbuf label;
};

// Within quotes a backslash starts an escape, and an ampersand an entity.
static void print_escaped(struct graph *graph, const char *text)
{
	const char *label = label_of_text(text, &graph->label);
	for (size_t i = 0, since_break = 0; label[i]; i++) {
		if (++since_break > QUOTED_MAX && (label[i] & 0xc0) != 0x80) {
			out_raw(graph->out, "\" + \"");
			since_break = 0;
		}
		out_raw(graph->out, label[i] == '"' || label[i] == '\\' ? "\\" : "");
		out_write(graph->out, label + i, 1);
		out_raw(graph->out, label[i] == '&' ? "amp;" : "");
	}
}

static void print_name(struct graph *graph, struct program_method *method)
{
	print_escaped(graph, program_method_name(graph->program, method));
	const char *tier = tier_name(program_method_version(graph->program, method).tier);
	if (tier)
		out_printf(graph->out, STYLE_PLAIN, "  [%s]", tier);
}

static void print_block(struct graph *graph, const struct flow_block *block, size_t index)
{
	struct out *out = graph->out;
	uint32_t id = graph->listing.method->id;
	const struct listing_row *first = &graph->listing.rows.items[block->first_row];
	out_printf(out, STYLE_PLAIN, "    m%u_%zu [label=\"%s%s+0x%x", id, index,
		   first->label ? first->label : "", first->label ? ":  " : "", first->offset);
	for (const struct listing_row *row = first;
	     row < first + (block->end_row - block->first_row); row++) {
		out_raw(out, "\\l\" +\n      \"");
		print_escaped(graph, row->text);
		if (row->refers_to) {
			out_raw(out, "  ; ");
			print_escaped(graph, row->refers_to);
		}
	}
	out_raw(out, "\\l\"];\n");
	bool is_choice = block->next != NO_BLOCK && block->target != NO_BLOCK;
	if (block->target != NO_BLOCK)
		out_line(out, STYLE_PLAIN, "    m%u_%zu -> m%u_%d%s;", id, index, id, block->target,
			 is_choice ? " [color=forestgreen]" : "");
	if (block->next != NO_BLOCK)
		out_line(out, STYLE_PLAIN, "    m%u_%zu -> m%u_%d%s;", id, index, id, block->next,
			 is_choice ? " [color=firebrick]" : "");
}

// The indexes in a jump table that lead to `row`: "0, 3-5".
static void print_indexes(struct out *out, const struct row_cases *cases, uint32_t row)
{
	for (uint32_t first = 0, runs = 0; first < cases->count; first++) {
		if (cases->rows[first] != (int32_t)row)
			continue;
		if (runs == RUNS_SHOWN) {
			out_raw(out, ", ...");
			return;
		}
		uint32_t last = first;
		while (last + 1 < cases->count && cases->rows[last + 1] == (int32_t)row)
			last++;
		out_printf(out, STYLE_PLAIN, "%s%u", runs++ ? ", " : "", first);
		if (last > first)
			out_printf(out, STYLE_PLAIN, "-%u", last);
		first = last;
	}
}

static void print_cases(struct graph *graph, const struct flow *flow, size_t index)
{
	const struct flow_block *block = &flow->items[index];
	uint32_t id = graph->listing.method->id;
	for (uint32_t i = block->first_case; i < block->end_case; i++) {
		int32_t to = flow->cases.items[i];
		out_printf(graph->out, STYLE_PLAIN, "    m%u_%zu -> m%u_%d [label=\"", id, index,
			   id, to);
		print_indexes(graph->out, graph->listing.rows.items[block->end_row - 1].cases,
			      flow->items[to].first_row);
		out_raw(graph->out, "\"];\n");
	}
}

static bool build_listing(struct graph *graph, struct program_method *method)
{
	struct error *err = listing_build(&graph->listing, graph->program, method,
					  &(struct listing_options){0});
	bool built = !err;
	diagnostics_partial_error(program_info(graph->program)->diagnostics,
				  error_wrap(err, "a method is left out"));
	return built;
}

static struct graph begin(struct out *out, struct program *program)
{
	out_raw(out, "digraph jitglass {\n  fontname=monospace;\n"
		     "  node [shape=box, fontname=monospace, fontsize=10];\n");
	return (struct graph){.out = out, .program = program};
}

static struct error *end(struct graph *graph)
{
	out_raw(graph->out, "}\n");
	listing_deinit(&graph->listing);
	strbuf_deinit(&graph->label);
	return NULL;
}

struct error *dot_write_flow(struct out *out, struct program *program,
			     const struct method_list *methods)
{
	struct graph graph = begin(out, program);
	struct flow flow = {0};
	vec_each (method, methods) {
		if (!build_listing(&graph, *method))
			continue;
		flow_build(&flow, &graph.listing);
		out_printf(out, STYLE_PLAIN, "  subgraph cluster_%u { label=\"", (*method)->id);
		print_name(&graph, *method);
		out_raw(out, "\";\n");
		for (size_t i = 0; i < flow.len; i++) {
			print_block(&graph, &flow.items[i], i);
			print_cases(&graph, &flow, i);
		}
		out_raw(out, "  }\n");
	}
	flow_deinit(&flow);
	return end(&graph);
}

// True the first time that it is asked about `key`.
static bool is_first(struct map *seen, uint64_t key)
{
	bool is_new;
	map_insert(seen, key, &is_new);
	return is_new;
}

static void print_node(struct graph *graph, struct map *nodes, struct program_method *method)
{
	if (!is_first(nodes, method->id))
		return;
	out_printf(graph->out, STYLE_PLAIN, "  m%u [label=\"", method->id);
	print_name(graph, method);
	out_raw(graph->out, "\"];\n");
}

struct error *dot_write_calls(struct out *out, struct program *program,
			      const struct method_list *methods)
{
	struct graph graph = begin(out, program);
	struct map nodes = {0};
	struct map edges = {0};
	out_raw(out, "  rankdir=LR;\n");
	vec_each (method, methods) {
		print_node(&graph, &nodes, *method);
		if (!build_listing(&graph, *method))
			continue;
		vec_each (row, &graph.listing.rows) {
			if (!row->callee ||
			    !is_first(&edges, (uint64_t)(*method)->id << 32 | row->callee->id))
				continue;
			print_node(&graph, &nodes, row->callee);
			out_line(out, STYLE_PLAIN, "  m%u -> m%u;", (*method)->id, row->callee->id);
		}
	}
	map_deinit(&nodes);
	map_deinit(&edges);
	return end(&graph);
}
