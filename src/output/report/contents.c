#include "output/report/contents.h"

#include "output/method.h"
#include "program/categories.h"
#include "select/select.h"
#include "select/versions.h"

// Larger packs compress better, and take longer to unpack. These take a browser some 10 ms.
enum { PACK_CODE_SIZE = 96 * 1024, PACK_METHODS_MAX = 1000 };

static void include(struct contents *contents, struct program_method *method)
{
	bool is_new = false;
	if (method)
		map_insert(&contents->numbers, method->id, &is_new);
	if (is_new)
		vec_push(&contents->methods, method);
}

static void include_replaced(struct contents *contents)
{
	struct method_list replaced = {0};
	program_list_replaced(contents->program, &contents->methods, &replaced);
	vec_each (method, &replaced)
		include(contents, *method);
	vec_deinit(&replaced);
}

static void include_callees(struct contents *contents, size_t count)
{
	struct listing listing = {0};
	for (size_t i = 0; i < count; i++) {
		diagnostics_progress(program_info(contents->program)->diagnostics,
				     "finding callees", i, count);
		struct error *err =
			listing_build(&listing, contents->program, contents->methods.items[i],
				      &(struct listing_options){.without_texts = true});
		for (size_t row = 0; !err && row < listing.rows.len; row++)
			include(contents, listing.rows.items[row].callee);
		error_destroy(err); // the page shows it in place of the code
	}
	listing_deinit(&listing);
}

static void find_families(struct contents *contents)
{
	struct method_list *methods = &contents->methods;
	size_t pack = 0, packed_size = 0, packed_methods = 0;
	for (size_t first = 0, count; first < methods->len; first += count) {
		struct program_method **versions = methods->items + first;
		count = versions_count(methods, first);
		size_t running =
			first + versions_newest_running(contents->program, versions, count);
		if (packed_size >= PACK_CODE_SIZE || packed_methods >= PACK_METHODS_MAX) {
			pack++;
			packed_size = packed_methods = 0;
		}
		vec_push(&contents->families, (struct family){first, count, running, pack});
		packed_methods += count;
		for (size_t i = 0; i < count; i++) {
			map_find(&contents->numbers, versions[i]->id)->number = first + i + 1;
			packed_size += versions[i]->code.size;
		}
		const char *name = program_method_name(contents->program, versions[0]);
		if (!name)
			continue;
		bool is_new;
		struct bytemap_entry *named =
			bytemap_insert(&contents->numbers_by_name, name, strlen(name), &is_new);
		named->value.number = is_new ? running + 1 : 0;
	}
}

void contents_choose(struct contents *contents, const struct report *report)
{
	contents->program = report->program;
	vec_each (method, report->methods)
		include(contents, *method);
	vec_each (frame, &report->samples->frames)
		include(contents, program_method_by_id(report->program, frame->method));
	vec_each (thread, report->stacks)
		vec_each (frame, &thread->frames)
			include(contents, frame->method);
	size_t chosen = contents->methods.len;
	include_replaced(contents);
	include_callees(contents, chosen);
	method_list_sort_by_name(report->program, &contents->methods);
	versions_sort(report->program, &contents->methods);
	find_families(contents);
}

void contents_deinit(struct contents *contents)
{
	vec_deinit(&contents->methods);
	vec_deinit(&contents->families);
	map_deinit(&contents->numbers);
	bytemap_deinit(&contents->numbers_by_name);
}

uint32_t contents_number(const struct contents *contents, const struct program_method *method)
{
	const union map_value *found = method ? map_find(&contents->numbers, method->id) : NULL;
	return found ? (uint32_t)found->number : 0;
}

uint32_t contents_number_of_name(const struct contents *contents, const char *name)
{
	const struct bytemap_entry *found =
		name ? bytemap_find(&contents->numbers_by_name, name, strlen(name)) : NULL;
	return found ? (uint32_t)found->value.number : 0;
}

bool report_is_own(struct program *program, struct program_method *method)
{
	struct code_label label = {program_method_name(program, method),
				   program_method_module(program, method), method->code.kind,
				   method};
	return program_is_own_code(program, label);
}

static void add_body(struct table *table, struct program *program, struct program_method *method,
		     const struct samples *samples)
{
	struct strbuf address = {0};
	strbuf_add_hex(&address, method->code.address, 1);
	table_add_text(table, "address", address.data);
	table_add_number(table, "size", method->code.size);
	table_add_text(table, "kind",
		       method->code.dynamic ? "dynamic" : code_kind_name(method->code.kind));
	table_add_text(table, "tier", tier_name(program_method_version(program, method).tier));
	table_add_text(table, "fate", method_fate(program, method));
	table_add_number(table, "samples", (int64_t)samples_in(samples, method->id));
	strbuf_deinit(&address);
}

void contents_put(struct pack *pack, const struct contents *contents, const struct samples *samples)
{
	struct program *program = contents->program;
	struct table families = {0}, bodies = {0};
	vec_each (family, &contents->families) {
		struct program_method *method = contents->methods.items[family->running];
		table_add_text(&families, "name", program_method_name(program, method));
		table_add_text(&families, "module", program_method_module(program, method));
		table_add_number(&families, "own", report_is_own(program, method));
		table_add_number(&families, "count", (int64_t)family->count);
		table_add_number(&families, "running", (int64_t)(family->running - family->first));
		table_add_number(&families, "pack", (int64_t)family->pack);
	}
	vec_each (method, &contents->methods)
		add_body(&bodies, program, *method, samples);
	pack_put_table(pack, "methods", &families);
	pack_put_table(pack, "bodies", &bodies);
}
