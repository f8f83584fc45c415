#include "runtime/mono/image.h"

#include <strings.h>

#include "base/text.h"
#include "runtime/mono/roots.h"

enum { ASSEMBLIES_MAX = 1 << 16, MODULES_MAX = 4096 };

struct mono_image *mono_image_at(struct mono *mono, uint64_t address)
{
	const union map_value *known = map_find(&mono->images, address);
	if (known)
		return known->pointer;
	const char *name = mono_kept_text(mono, address, mono->at.image_name);
	if (!*name)
		return NULL;
	struct mono_image *image = arena_new(&mono->arena, struct mono_image);
	image->address = address;
	image->assembly = mono_kept_text(mono, address, mono->at.image_assembly_name);
	image->emitted = mono_u8(mono, address, mono->at.image_bits) & IMAGE_IS_DYNAMIC;
	// One that came from bytes is called "data-ADDRESS".
	image->path = !image->emitted && name[0] == '/' ? name : NULL;
	const char *declared =
		image->path ? "" : mono_kept_text(mono, address, mono->at.image_module_name);
	image->name = path_basename(*declared ? declared : name);
	map_insert(&mono->images, address, NULL)->pointer = image;
	return image;
}

struct mono_image *mono_image_of_class(struct mono *mono, uint64_t class)
{
	return mono_image_at(mono, mono_word(mono, class, mono->at.class_image));
}

static struct error *open_image(struct mono *mono, struct mono_image *image)
{
	uint64_t address = mono_word(mono, image->address, mono->at.image_bytes);
	uint32_t size = mono_u32(mono, image->address, mono->at.image_size);
	struct bytes bytes = size ? mono_view(mono, address, size) : (struct bytes){0};
	if (bytes.len < size)
		return target_explain_unreadable(mono->target, address + bytes.len);
	return cil_image_open(bytes, IMAGE_FLAT, &image->file, &image->md);
}

const struct metadata *mono_image_metadata(struct mono *mono, struct mono_image *image)
{
	if (!image || image->emitted)
		return NULL;
	if (!image->opened) {
		image->opened = true;
		diagnostics_partial_error(mono->base.env->diagnostics,
					  error_wrap(open_image(mono, image),
						     "cannot read the assembly %s", image->name));
	}
	return metadata_rows(&image->md, TABLE_MODULE) ? &image->md : NULL;
}

const struct field_data_index *mono_image_data(struct mono *mono, struct mono_image *image)
{
	static const struct field_data_index none;
	if (!mono_image_metadata(mono, image))
		return &none;
	field_data_index_build(&image->field_data, &image->file, &image->md);
	return &image->field_data;
}

bool mono_map_file(void *arg, const char *path, struct bytes *ret)
{
	const struct mono *mono = arg;
	struct error *err = target_map_file(mono->target, path, ret);
	bool found = !err;
	error_destroy(err);
	return found;
}

const struct cil_symbols *mono_image_symbols(struct mono *mono, struct mono_image *image)
{
	if (!mono_image_metadata(mono, image))
		return NULL;
	diagnostics_warn_error(mono->base.env->diagnostics,
			       cil_symbols_seek(&image->symbols, &image->file, &image->md,
						image->path, mono_map_file, mono));
	return &image->symbols;
}

void mono_image_lines(struct mono *mono, struct mono_image *image, uint32_t row,
		      struct il_lines *out)
{
	out->len = 0;
	if (mono_image_symbols(mono, image))
		cil_symbols_read_lines(&image->symbols, row, out);
}

static void add_once(struct mono *mono, uint64_t address, struct map *seen, struct mono_images *out)
{
	struct mono_image *image = mono_image_at(mono, address);
	bool added = false;
	if (image)
		map_insert(seen, address, &added);
	if (added)
		vec_push(out, image);
}

// An AssemblyBuilder's code is never in its main module.
static void add_assembly(struct mono *mono, uint64_t assembly, struct map *seen,
			 struct mono_images *out)
{
	uint64_t main = mono_word(mono, assembly,
				  mono->at.assembly_image + mono->layout.assembly_name_extra);
	add_once(mono, main, seen, out);
	uint64_t modules = mono_word(mono, main, mono->at.image_modules);
	for (uint32_t i = 0;
	     i < MIN(mono_u32(mono, main, mono->at.image_module_count), MODULES_MAX); i++)
		add_once(mono, mono_item(mono, modules, i), seen, out);
}

void mono_list_images(struct mono *mono, struct mono_images *out)
{
	struct mono_domains domains = {0};
	struct map seen = {0};
	mono_list_domains(mono, &domains);
	vec_each (domain, &domains) {
		uint64_t link = mono_word(mono, *domain, mono->layout.domain_assemblies);
		for (unsigned i = 0; link && i < ASSEMBLIES_MAX; i++) {
			add_assembly(mono, mono_word(mono, link, LIST_ITEM), &seen, out);
			link = mono_word(mono, link, mono->at.list_next);
		}
	}
	map_deinit(&seen);
	vec_deinit(&domains);
}

struct mono_image *mono_image_named(struct mono *mono, const char *assembly)
{
	struct mono_images images = {0};
	struct mono_image *found = NULL;
	mono_list_images(mono, &images);
	for (size_t i = 0; i < images.len && !found; i++)
		if (strcasecmp(images.items[i]->assembly, assembly) == 0)
			found = images.items[i];
	vec_deinit(&images);
	return found;
}

void mono_images_deinit(struct mono *mono)
{
	for (size_t i = 0; i < mono->images.cap; i++) {
		struct mono_image *image = mono->images.slots[i].value.pointer;
		if (mono->images.slots[i].used) {
			cil_symbols_deinit(&image->symbols);
			vec_deinit(&image->field_data);
		}
	}
	map_deinit(&mono->images);
}
