// Saves and loads the chains of pending awaits.
#include "snapshot/loader.h"
#include "snapshot/writer.h"

struct error *write_awaits(struct writer *writer)
{
	struct await_chains chains = {0};
	struct error *err = program_awaits(writer->program, &chains);
	if (!err)
		WRITE_ROW(writer, AWAITS, awaits, chains.suspended);
	for (uint32_t id = 1; !err && id <= chains.len; id++) {
		const struct await_chain *chain = &chains.items[id - 1];
		for (uint32_t i = 0; i < chain->depth; i++) {
			const struct await_site *site = chain->sites[i];
			WRITE_ROW(writer, AWAIT_FRAMES, await_frames, id, i,
				  await_kind_name(site->kind), site->name,
				  writer_module(writer, site->module),
				  writer_file(writer, &(struct source_file){.path = site->file}),
				  site->line);
		}
		WRITE_ROW(writer, AWAIT_CHAINS, await_chains, id, chain->count);
	}
	await_chains_deinit(&chains);
	return err;
}

const char *load_awaits(struct loader *loader, const void *data)
{
	loader->saved->has_awaits = true;
	loader->saved->awaits.suspended = ((const struct db_awaits *)data)->suspended;
	return NULL;
}

const char *load_await_frames(struct loader *loader, const void *data)
{
	const struct db_await_frames *row = data;
	const struct saved_file *file = loader_find(loader, DB_FILES, row->file);
	struct await_site site = {AWAIT_UNKNOWN, row->name,
				  loader_find(loader, DB_MODULES, row->module),
				  file ? file->source.path : NULL, row->line};
	for (unsigned kind = 0; kind < AWAIT_KIND_COUNT; kind++)
		if (strcmp(row->kind, await_kind_name(kind)) == 0)
			site.kind = kind;
	union map_value *span = map_insert(&loader->rows[DB_AWAIT_FRAMES], row->chain, NULL);
	if (!span->pointer)
		span->pointer = arena_new(&loader->saved->base.arena, struct span);
	if (!span_extend(span->pointer, loader->saved->await_sites.len))
		return ROW_OUT_OF_ORDER;
	vec_push(&loader->saved->await_sites, await_graph_site(&loader->saved->awaits.graph, site));
	return NULL;
}

const char *load_await_chains(struct loader *loader, const void *data)
{
	const struct db_await_chains *row = data;
	struct span *sites = loader_find(loader, DB_AWAIT_FRAMES, row->id);
	if (!sites || sites->count < 2)
		return "it has fewer than two frames";
	await_chains_add(&loader->saved->awaits,
			 (struct await_chain){row->count,
					      &loader->saved->await_sites.items[sites->first],
					      sites->count});
	sites->count = 0; // no second row may claim them
	return NULL;
}

struct error *saved_read_awaits(struct program *program, struct await_chains *out)
{
	struct saved_program *saved = (struct saved_program *)program;
	saved_repeat_warnings(saved, PART_AWAITS);
	TRY(error_copy(saved->gaps[PART_AWAITS]));
	if (!saved->has_awaits)
		return error_hint(error_new(ERR_UNAVAILABLE, "%s was saved without its awaits",
					    program->info.title),
				  "Save it with `jitglass snapshot --async`.");
	out->suspended = saved->awaits.suspended;
	vec_each (chain, &saved->awaits)
		await_chains_add(out, *chain);
	return NULL;
}
