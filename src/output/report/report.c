#include "output/report/report.h"

#include "base/clock.h"
#include "output/method.h"
#include "output/profile/profile.h"
#include "output/results.h"
#include "output/stacks.h"
#include "program/pins.h"
#include "program/stacks.h"

// The files of page/, which the build embeds.
extern const unsigned char report_markup[], report_style[], report_script[];
extern const size_t report_markup_size, report_style_size, report_script_size;

struct page {
	struct out *out;
	struct json json;
	struct program *program;
	struct method_list methods;
	struct map included; // by id
	struct graph_requests graphs;
};

static void include(struct page *page, struct program_method *method)
{
	bool is_new = false;
	if (method)
		map_insert(&page->included, method->id, &is_new);
	if (is_new)
		vec_push(&page->methods, method);
}

// The browser parses a method's data only when it is shown.
static void begin_data(struct page *page, const char *name, uint32_t id)
{
	out_printf(page->out, STYLE_PLAIN, "<script type=\"application/json\" id=\"%s-%u\">", name,
		   id);
}

static void end_data(struct page *page)
{
	out_raw(page->out, "</script>");
}

// Graphs are for the hottest code first, then for the program's own.
static uint64_t graph_priority(const struct listing *listing)
{
	bool has_source = false;
	vec_each (position, &listing->info.positions)
		has_source |= position->line != 0;
	return listing->samples << 2 |
	       (uint64_t)(has_source || listing->method->code.dynamic) << 1 |
	       (listing->method->code.kind == KIND_JIT);
}

static void write_code(struct page *page, const char *syntax)
{
	struct diagnostics *diagnostics = program_info(page->program)->diagnostics;
	struct listing_options options = {
		.syntax = syntax, .with_lines = true, .with_inlinees = true};
	struct listing listing = {0};
	struct flow flow = {0};
	struct source_lines source = {.keeps_indentation = true};
	size_t chosen = page->methods.len; // those after them are only callees
	for (size_t i = 0; i < page->methods.len && !page->out->failure; i++) {
		struct program_method *method = page->methods.items[i];
		diagnostics_progress(diagnostics, "methods", i, page->methods.len);
		struct error *err = listing_build(&listing, page->program, method, &options);
		if (err) {
			begin_data(page, "failure", method->id);
			json_put_string(&page->json, NULL, err->message);
			end_data(page);
			error_destroy(err);
			continue;
		}
		flow_build(&flow, &listing);
		graph_request_add(&page->graphs, &listing, &flow, graph_priority(&listing));
		begin_data(page, "code", method->id);
		report_put_code(&page->json, page->program, &listing, &flow, &source);
		end_data(page);
		for (size_t row = 0; i < chosen && row < listing.rows.len; row++)
			include(page, listing.rows.items[row].callee);
	}
	source_lines_deinit(&source);
	flow_deinit(&flow);
	listing_deinit(&listing);
}

static void write_layouts(struct page *page)
{
	vec_each (graph, &page->graphs) {
		if (!graph->layout)
			continue;
		begin_data(page, "layout", graph->method);
		json_put_string(&page->json, NULL, graph->layout);
		end_data(page);
	}
}

static void put_methods(struct page *page, const struct samples *samples)
{
	struct json *json = &page->json;
	json_begin_array(json, "methods");
	vec_each (each, &page->methods) {
		struct program_method *method = *each;
		struct method_version version = program_method_version(page->program, method);
		json_begin_array(json, NULL);
		json_put_int(json, NULL, method->id);
		json_put_string(json, NULL, program_method_name(page->program, method));
		json_put_string(json, NULL,
				method->code.dynamic ? "dynamic"
						     : code_kind_name(method->code.kind));
		json_put_string(json, NULL, tier_name(version.tier));
		json_put_int(json, NULL, method->code.size);
		json_put_address(json, NULL, method->code.address);
		json_put_string(json, NULL, program_method_module(page->program, method));
		json_put_int(json, NULL, (int64_t)samples_in(samples, method->id));
		json_put_string(json, NULL, method_fate(page->program, method));
		json_end(json);
	}
	json_end(json);
}

static void put_samples(struct json *json, struct program *program, const struct samples *samples)
{
	json_begin_object(json, "samples");
	json_put_int(json, "rate", samples->rate_hz);
	json_put_double(json, "seconds", (double)samples->duration_ns / NS_PER_SECOND);
	json_put_bool(json, "wall", samples->wall);
	json_put_int(json, "total", (int64_t)samples->total);
	json_put_int(json, "lost", (int64_t)samples->lost);
	if (samples->rate_hz) {
		struct shares shares;
		shares_init(&shares, program, samples);
		categories_put(json, "categories", shares.categories);
		shares_deinit(&shares);
	}
	json_begin_array(json, "frames");
	vec_each (frame, &samples->frames) {
		json_begin_array(json, NULL);
		json_put_string(json, NULL, frame->name);
		json_put_string(json, NULL, code_kind_name(frame->kind));
		json_put_string(json, NULL, frame->module);
		json_put_int_if(json, NULL, frame->method != SAMPLE_NO_METHOD, frame->method);
		json_end(json);
	}
	json_end(json);
	json_begin_array(json, "stacks");
	vec_each (stack, &samples->stacks) {
		json_begin_array(json, NULL);
		json_put_int(json, NULL, (int64_t)stack->count);
		json_put_bool(json, NULL, stack->complete);
		for (uint32_t i = 0; i < stack->depth; i++)
			json_put_int(json, NULL, stack->frames[i]);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

static void put_threads(struct json *json, const struct stacks *stacks)
{
	json_begin_array(json, "threads");
	stacks_put_threads(json, stacks, 0);
	json_end(json);
	struct stacks_summary summary = {0};
	stacks_summarise(&summary, stacks);
	stacks_put_summary(json, &summary);
	stacks_summary_deinit(&summary);
	json_begin_array(json, "frame_methods");
	vec_each (thread, stacks) {
		json_begin_array(json, NULL);
		vec_each (frame, &thread->frames)
			json_put_int_if(json, NULL, frame->method,
					frame->method ? frame->method->id : 0);
		json_end(json);
	}
	json_end(json);
}

static void put_about(struct json *json, const struct program_info *info)
{
	json_put_string(json, "title", info->title);
	json_put_string(json, "command", info->command);
	json_begin_array(json, "runtimes");
	vec_each (runtime, &info->runtimes) {
		char *text = xasprintf("%s %s", (*runtime)->ops->title, (*runtime)->version);
		json_put_string(json, NULL, text);
		free(text);
	}
	json_end(json);
	json_put_bool(json, "partial", info->diagnostics->partial);
	json_begin_array(json, "warnings");
	vec_each (warning, &info->diagnostics->warnings)
		json_put_string(json, NULL, *warning);
	json_end(json);
}

static void write_index(struct page *page, const struct report *report, bool has_graphviz)
{
	struct json *json = &page->json;
	begin_data(page, "index", 0);
	json_begin_object(json, NULL);
	put_methods(page, report->samples);
	put_samples(json, page->program, report->samples);
	put_threads(json, report->stacks);
	json_begin_array(json, "pins");
	pins_put(json, report->pins, 0);
	json_end(json);
	pins_put_totals(json, "pin_totals", report->pins);
	json_put_bool(json, "graphviz", has_graphviz);
	put_about(json, program_info(page->program));
	json_end(json);
	end_data(page);
}

size_t report_write(struct out *out, const struct report *report)
{
	struct page page = {out, {.out = out, .inside_html = true}, .program = report->program};
	vec_each (method, report->methods)
		include(&page, *method);
	vec_each (frame, &report->samples->frames)
		include(&page, program_method_by_id(page.program, frame->method));
	vec_each (thread, report->stacks)
		vec_each (frame, &thread->frames)
			include(&page, frame->method);

	out_write(out, report_markup, report_markup_size);
	out_raw(out, "<style>\n");
	out_write(out, report_style, report_style_size);
	out_raw(out, "</style>\n");
	write_code(&page, report->syntax);
	bool has_graphviz =
		graph_requests_run(&page.graphs, program_info(page.program)->diagnostics);
	write_layouts(&page);
	write_index(&page, report, has_graphviz);
	out_raw(out, "<script>\n\"use strict\";\n");
	out_write(out, report_script, report_script_size);
	out_raw(out, "</script>\n");

	size_t count = page.methods.len;
	graph_requests_deinit(&page.graphs);
	map_deinit(&page.included);
	vec_deinit(&page.methods);
	return count;
}
