#include "output/awaits.h"

#include <inttypes.h>

#include "base/text.h"

enum { NAME_WIDTH_MAX = 72, REPEAT_SHOWN_FROM = 3 };

static const char *name_of(const struct await_site *site)
{
	return site->name ? site->name : "?";
}

static void print_heading(struct out *out, const struct await_chain *chain)
{
	static const char *const remarks[AWAIT_KIND_COUNT] = {
		[AWAIT_CYCLE] = ", which is in the same chain: a deadlock",
		[AWAIT_OPEN_CYCLE] =
			", which is in the same chain, until something else ends the wait",
		[AWAIT_RUNNING] = ", which is running",
		[AWAIT_COMPLETED] = ", and then a thread or a synchronization context to go on",
		[AWAIT_YIELD] = ", and so a thread or a synchronization context",
	};
	const struct await_site *awaited = chain->sites[0];
	bool is_type = awaited->kind == AWAIT_SOURCE || awaited->kind == AWAIT_TASK ||
		       awaited->kind == AWAIT_OTHER;
	out_printf(out, awaited->kind == AWAIT_CYCLE ? STYLE_ERROR : STYLE_HEADING,
		   "%" PRIu64 " chain%s await%s ", chain->count, text_plural(chain->count),
		   chain->count == 1 ? "s" : "");
	out_printf(out, STYLE_NAME, "%s%s", is_type ? "a " : "", name_of(awaited));
	out_line(out, STYLE_PLAIN, "%s", remarks[awaited->kind] ? remarks[awaited->kind] : "");
}

static void print_site(struct out *out, const struct await_site *site, size_t width)
{
	out_pad_to(out, 2);
	out_text(out, site->kind == AWAIT_METHOD ? STYLE_NAME : STYLE_DIM, name_of(site));
	if (site->line || site->module)
		out_pad_to(out, MAX(width, out->column - 2) + 4);
	if (site->line && site->file)
		out_printf(out, STYLE_PLAIN, "%s:%u",
			   source_file_name(&(struct source_file){.path = site->file}), site->line);
	else if (site->module)
		out_text(out, STYLE_DIM, site->module);
}

static void print_chain(struct out *out, const struct await_chain *chain)
{
	print_heading(out, chain);
	size_t width = 0;
	for (uint32_t i = 1; i < chain->depth; i++)
		width = MAX(width, MIN(out_width(name_of(chain->sites[i])), NAME_WIDTH_MAX));
	for (uint32_t i = 1; i < chain->depth;) {
		uint32_t repeats = 1;
		while (i + repeats < chain->depth && chain->sites[i + repeats] == chain->sites[i])
			repeats++;
		print_site(out, chain->sites[i], width);
		if (repeats >= REPEAT_SHOWN_FROM)
			out_printf(out, STYLE_DIM, "  (%u times)", repeats);
		out_newline(out);
		i += repeats >= REPEAT_SHOWN_FROM ? repeats : 1;
	}
}

void awaits_print(struct out *out, const struct await_chains *chains)
{
	if (!chains->suspended) {
		out_line(out, STYLE_PLAIN, "No suspended async method was found.");
		return;
	}
	out_line(out, STYLE_PLAIN, "%" PRIu64 " async method%s suspended.", chains->suspended,
		 chains->suspended == 1 ? " is" : "s are");
	vec_each (chain, chains) {
		out_newline(out);
		print_chain(out, chain);
	}
}

static void put_site(struct json *json, const char *key, const struct await_site *site)
{
	json_begin_object(json, key);
	json_put_string(json, "kind", await_kind_name(site->kind));
	json_put_string(json, "name", site->name);
	json_put_string(json, "module", site->module);
	json_put_string(json, "file", site->file);
	json_put_int_if(json, "line", site->line, site->line);
	json_end(json);
}

void awaits_put_chains(struct json *json, const struct await_chains *chains, pid_t pid)
{
	vec_each (chain, chains) {
		json_begin_object(json, NULL);
		if (pid)
			json_put_int(json, "pid", pid);
		json_put_int(json, "count", (int64_t)chain->count);
		put_site(json, "waits_for", chain->sites[0]);
		json_begin_array(json, "frames");
		for (uint32_t i = 1; i < chain->depth; i++)
			put_site(json, NULL, chain->sites[i]);
		json_end(json);
		json_end(json);
	}
}
