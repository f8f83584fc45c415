#include "runtime/dotnet/module.h"

#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/dotnet/r2r/image.h"
#include "runtime/dotnet/tables.h"

enum {
	IMAGE_SIZE_MAX = 1 << 30,
	FLAG_ALLOWS_OPTIMISATION = 0x800, // DACF_ALLOW_JIT_OPTS, as Module keeps it

	// vm/peimage.h, vm/peimagelayout.h
	IMAGE_PATH_TEXT = 16,
	LOADED_BASE = 8,
	LOADED_SIZE = 16,
	LOADED_FLAGS = 20,
	LOADED_IS_MAPPED = 1,

	// .NET 8 keeps emitted metadata in an SBuffer; later it follows its size.
	BUFFER_DATA = 16,

	// inc/ceegen.h, inc/blobfetcher.h: emitted IL is a row of "pillars" in the first section.
	GENERATOR_SECTIONS = 40,
	SECTION_IMPLEMENTATION = 16,
	SECTION_PILLARS = 16,
	SECTION_LAST_PILLAR = 28,
	PILLAR_SIZE = 40,
	PILLAR_START = 16,
	PILLAR_END = 24,
	PILLARS_MAX = 1 << 16,
	FIRST_BODY_RVA = 4,
	EMITTED_BODY_MAX = 1 << 26,
	EMITTED_DATA_MAX = 0x3f0000, // DefineInitializedData() takes no more
	EMITTED_TRIES = 8,
};

static uint64_t image_of(struct dotnet *dn, uint64_t module)
{
	return dotnet_word(dn, dotnet_word(dn, module + dn->layout.module_file) +
				       dn->layout.file_image);
}

static struct module_extent read_extent(struct dotnet *dn, uint64_t module)
{
	uint64_t image = image_of(dn, module);
	if (image) {
		uint64_t loaded = dotnet_word(dn, image + dn->layout.image_loaded);
		bool mapped = target_u32(dn->target, loaded + LOADED_FLAGS) & LOADED_IS_MAPPED;
		return (struct module_extent){dotnet_word(dn, loaded + LOADED_BASE),
					      target_u32(dn->target, loaded + LOADED_SIZE),
					      mapped ? IMAGE_MAPPED : IMAGE_FLAT};
	}
	uint64_t buffer = dotnet_word(dn, module + dn->layout.module_emitted_metadata);
	uint64_t data = dn->layout.major == 8 ? dotnet_word(dn, buffer + BUFFER_DATA)
					      : buffer + sizeof(uint32_t);
	return (struct module_extent){data, target_u32(dn->target, buffer), IMAGE_FLAT};
}

static struct dotnet_module *read_module(struct dotnet *dn, uint64_t address,
					 struct module_extent extent)
{
	struct strbuf assembly = {0}, path = {0};
	uint64_t image = image_of(dn, address);
	uint64_t simple_name = dotnet_word(dn, address + dn->layout.module_simple_name);
	if (!dotnet_word(dn, address + dn->layout.module_file) || !dotnet_word(dn, address))
		return NULL;
	// The name lies in the metadata, which a core may lack.
	target_read_string(dn->target, simple_name, DOTNET_NAME_MAX, &assembly);
	if (image)
		target_read_utf16(dn->target, dotnet_word(dn, image + IMAGE_PATH_TEXT),
				  DOTNET_NAME_MAX, &path);
	struct dotnet_module *module = xcalloc(1, sizeof(*module));
	*module = (struct dotnet_module){
		.address = address,
		.origin = !image     ? MODULE_EMITTED
			  : path.len ? MODULE_FILE
				     : MODULE_BYTES,
		.assembly = xstrdup(strbuf_text(&assembly)),
		.path = path.len ? xstrdup(path.data) : NULL,
		.is_optimised = target_u32(dn->target, address + dn->layout.module_flags) &
				FLAG_ALLOWS_OPTIMISATION,
		.extent = extent,
	};
	module->name = module->path ? path_basename(module->path) : module->assembly;
	strbuf_deinit(&assembly);
	strbuf_deinit(&path);
	return module;
}

struct dotnet_module *dotnet_module_at(struct dotnet *dn, uint64_t address)
{
	if (!dotnet_is_pointer(address))
		return NULL;
	// An unloaded module's address is used again, and an emitted module grows.
	struct module_extent extent = read_extent(dn, address);
	union map_value *known = map_find(&dn->modules_by_address, address);
	struct dotnet_module *module = known ? known->pointer : NULL;
	if (module && module->extent.start == extent.start && module->extent.size == extent.size)
		return module;
	module = read_module(dn, address, extent);
	if (module) {
		vec_push(&dn->modules, module);
		map_insert(&dn->modules_by_address, address, NULL)->pointer = module;
	}
	return module;
}

struct module_walk {
	struct dotnet *dn;
	module_visit_fn *visit;
	void *arg;
};

static void visit_domain_assembly(void *arg, uint64_t entry)
{
	const struct module_walk *walk = arg;
	struct dotnet *dn = walk->dn;
	uint64_t place = dn->layout.domain_assembly_module
				 ? entry + dn->layout.domain_assembly_module
				 : dotnet_word(dn, entry) + dn->layout.assembly_module;
	struct dotnet_module *module = dotnet_module_at(dn, dotnet_word(dn, place));
	if (module)
		walk->visit(walk->arg, module);
}

void dotnet_each_module(struct dotnet *dn, module_visit_fn *visit, void *arg)
{
	uint64_t domain = dotnet_global(dn, dn->layout.global_domain);
	dotnet_array_list_each(dn, domain + dn->layout.domain_assemblies, visit_domain_assembly,
			       &(struct module_walk){dn, visit, arg});
}

struct module_search {
	const char *assembly;
	struct dotnet_module *found;
};

static void match_module(void *arg, struct dotnet_module *module)
{
	struct module_search *search = arg;
	if (!search->found && strcasecmp(module->assembly, search->assembly) == 0)
		search->found = module;
}

struct dotnet_module *dotnet_module_named(struct dotnet *dn, const char *assembly)
{
	struct module_search search = {.assembly = assembly};
	dotnet_each_module(dn, match_module, &search);
	return search.found;
}

// A mapped image has gaps between its sections, which stay zero.
static struct error *copy_extent(struct dotnet *dn, struct dotnet_module *module, struct bytes *ret)
{
	struct module_extent extent = module->extent;
	if (extent.size > IMAGE_SIZE_MAX)
		return error_new(ERR_LIMIT, "it is larger than %d bytes", IMAGE_SIZE_MAX);
	if (!target_read(dn->target, extent.start + extent.size - 1, &(uint8_t){0}, 1) &&
	    (extent.layout != IMAGE_MAPPED || !target_mapping_at(dn->target, extent.start)))
		return target_explain_unreadable(dn->target, extent.start + extent.size - 1);
	module->copy = xcalloc(extent.size, 1);
	for (size_t done = 0; done < extent.size; done += TARGET_PAGE_SIZE) {
		done += target_read_some(dn->target, extent.start + done, module->copy + done,
					 extent.size - done);
		const struct mapping *mapping = target_mapping_at(dn->target, extent.start + done);
		if (done < extent.size &&
		    (extent.layout != IMAGE_MAPPED || (mapping && mapping->prot)))
			return target_explain_unreadable(dn->target, extent.start + done);
	}
	*ret = (struct bytes){module->copy, extent.size};
	return NULL;
}

static struct error *open_image(struct dotnet *dn, struct dotnet_module *module)
{
	const struct module *mapped = target_module_at(dn->target, module->extent.start);
	struct bytes bytes;
	struct error *file_problem = NULL;
	bytes = target_view(dn->target, module->extent.start, module->extent.size);
	if (bytes.len)
		return cil_image_open(bytes, module->extent.layout, &module->image, &module->md);
	// A single-file program's assemblies lie inside its executable.
	if (module->origin == MODULE_FILE && mapped && !module_is_native(mapped)) {
		file_problem = target_module_file(dn->target, mapped, &bytes);
		if (!file_problem && image_has_dos_magic(bytes))
			return cil_image_open(bytes, IMAGE_FLAT, &module->image, &module->md);
	}
	struct error *err = copy_extent(dn, module, &bytes);
	if (err && file_problem) {
		error_destroy(err);
		return file_problem;
	}
	error_destroy(file_problem);
	return err ? err
		   : cil_image_open(bytes, module->extent.layout, &module->image, &module->md);
}

static struct error *copy_emitted_metadata(struct dotnet *dn, struct dotnet_module *module)
{
	if (module->origin != MODULE_EMITTED)
		return open_image(dn, module);
	struct bytes root;
	TRY(copy_extent(dn, module, &root));
	return metadata_open(root, &module->md);
}

// The runtime frees its copy and makes another whenever a type is created, so a running process may
// be caught in between.
static struct error *open_emitted_metadata(struct dotnet *dn, struct dotnet_module *module)
{
	struct error *err = copy_emitted_metadata(dn, module);
	for (int tries = 1; err && target_is_running(dn->target) && tries < EMITTED_TRIES;
	     tries++) {
		error_destroy(err);
		free(module->copy);
		module->copy = NULL;
		clock_sleep_ns((uint64_t)(tries - 1) * NS_PER_MS);
		target_flush(dn->target);
		module->extent = read_extent(dn, module->address);
		err = module->extent.size ? copy_emitted_metadata(dn, module) : NULL;
	}
	return err;
}

static struct error *open_metadata(struct dotnet *dn, struct dotnet_module *module)
{
	return module->origin == MODULE_EMITTED ? open_emitted_metadata(dn, module)
						: open_image(dn, module);
}

const struct metadata *dotnet_module_load(struct dotnet *dn, struct dotnet_module *module)
{
	// An emitted module has no metadata until its first type is created.
	if (!module || (module->origin == MODULE_EMITTED && !module->extent.size))
		return NULL;
	// A running process lists a module a moment before it has loaded the image.
	if (!module->extent.size && target_is_running(dn->target))
		return NULL;
	if (!module->is_loaded) {
		module->is_loaded = true;
		module->problem = error_wrap(open_metadata(dn, module),
					     "cannot read the names in %s", module->name);
		if (module->problem)
			diagnostics_partial_error(dn->diagnostics, error_copy(module->problem));
	}
	return module->problem ? NULL : &module->md;
}

static uint64_t first_pillar(struct dotnet *dn, uint64_t section)
{
	return dotnet_word(dn, dotnet_word(dn, section + SECTION_IMPLEMENTATION) + SECTION_PILLARS);
}

// 0 past the section's end. `left` gets how many bytes follow in the same pillar.
static uint64_t section_address(struct dotnet *dn, uint64_t section, uint64_t offset,
				uint64_t *left)
{
	uint64_t pillar = first_pillar(dn, section);
	uint32_t last = target_u32(dn->target, dotnet_word(dn, section + SECTION_IMPLEMENTATION) +
						       SECTION_LAST_PILLAR);
	for (uint32_t i = 0; i <= MIN(last, PILLARS_MAX); i++, pillar += PILLAR_SIZE) {
		uint64_t start = dotnet_word(dn, pillar + PILLAR_START);
		uint64_t size = dotnet_word(dn, pillar + PILLAR_END) - start;
		if (offset < size) {
			*left = size - offset;
			return start + offset;
		}
		offset -= size;
	}
	return 0;
}

bool dotnet_read_emitted_body(struct dotnet *dn, const struct dotnet_module *module, uint32_t rva,
			      struct strbuf *out)
{
	uint64_t generator = dotnet_word(dn, module->address + dn->layout.module_emitted_code);
	uint64_t section = dotnet_word(dn, dotnet_word(dn, generator + GENERATOR_SECTIONS)), left;
	// .NET 10 gives the first body an address other than 0, but leaves it at the start.
	bool is_first =
		dn->layout.major >= 10 && rva == FIRST_BODY_RVA &&
		target_u8(dn->target, dotnet_word(dn, first_pillar(dn, section) + PILLAR_START));
	uint64_t address = section_address(dn, section, is_first ? 0 : rva, &left);
	return address && dotnet_read_bytes(dn, address, MIN(left, EMITTED_BODY_MAX), out);
}

// A ReflectionModule has the section of its data just before its generator (vm/ceeload.h).
uint64_t dotnet_emitted_data_at(struct dotnet *dn, const struct dotnet_module *module, uint32_t rva)
{
	uint64_t member = module->address + dn->layout.module_emitted_code - WORD_SIZE, left;
	return section_address(dn, dotnet_word(dn, member), rva, &left);
}

static void index_emitted_data(struct dotnet *dn, struct dotnet_module *module)
{
	const struct metadata *md = &module->md;
	module->field_data.is_built = true;
	for (uint32_t i = 1; i <= metadata_rows(md, TABLE_FIELD_RVA); i++) {
		uint32_t row = metadata_cell(md, COL_FIELD_RVA_FIELD, i);
		uint32_t rva = metadata_cell(md, COL_FIELD_RVA_RVA, i);
		uint32_t size = field_data_size(md, row);
		if (!size || size > EMITTED_DATA_MAX)
			continue;
		uint8_t *copy = arena_alloc(&module->emitted_data, size, 1);
		if (target_read(dn->target, dotnet_emitted_data_at(dn, module, rva), copy, size))
			vec_push(&module->field_data, (struct field_data){row, rva, {copy, size}});
	}
}

const struct field_data_index *dotnet_module_data(struct dotnet *dn, struct dotnet_module *module)
{
	static const struct field_data_index none;
	if (!dotnet_module_load(dn, module))
		return &none;
	if (module->origin != MODULE_EMITTED)
		field_data_index_build(&module->field_data, &module->image, &module->md);
	else if (!module->field_data.is_built)
		index_emitted_data(dn, module);
	return &module->field_data;
}

bool dotnet_map_file(void *arg, const char *path, struct bytes *ret)
{
	struct error *err = target_map_file(((struct dotnet *)arg)->target, path, ret);
	bool mapped = !err;
	error_destroy(err);
	return mapped;
}

void dotnet_module_destroy(struct dotnet_module *module)
{
	dotnet_image_destroy(module->precompiled);
	cil_symbols_deinit(&module->symbols);
	error_destroy(module->problem);
	vec_deinit(&module->field_data);
	arena_deinit(&module->emitted_data);
	free(module->copy);
	free(module->assembly);
	free(module->path);
	free(module);
}
