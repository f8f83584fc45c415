// A target that is put together by hand.
#include "base/file.h"
#include "target/backend.h"

struct image {
	struct target target;
	struct map contents; // a mapping's start to its bytes
};

static size_t image_read(struct target *target, uint64_t address, void *out, size_t len)
{
	const struct image *image = (struct image *)target;
	size_t done = 0;
	while (done < len) {
		const struct mapping *mapping = target_mapping_at(target, address + done);
		if (!mapping)
			break;
		const uint8_t *data = map_find(&image->contents, mapping->start)->pointer;
		size_t count = MIN(len - done, mapping->end - (address + done));
		memcpy((uint8_t *)out + done, data + (address + done - mapping->start), count);
		done += count;
	}
	return done;
}

static struct error *image_open_file(struct target *target, const char *path, int *ret)
{
	(void)target;
	return file_open_regular(path, ret);
}

static void image_deinit(struct target *target)
{
	map_deinit(&((struct image *)target)->contents);
}

struct target *target_create_image(void)
{
	static const struct target_ops ops = {
		.read = image_read,
		.open_file = image_open_file,
		.deinit = image_deinit,
	};
	struct image *image = xcalloc(1, sizeof(*image));
	image->target = (struct target){.ops = &ops, .arch = arch_list[0], .title = "the image"};
	return &image->target;
}

void target_image_add(struct target *image, const struct mapping *mapping, const void *data)
{
	struct map *contents = &((struct image *)image)->contents;
	if (mapping->end <= mapping->start || map_find(contents, mapping->start))
		return;
	map_insert(contents, mapping->start, NULL)->pointer =
		arena_memdup(&image->arena, data, mapping->end - mapping->start);
	target_add_mapping(image, *mapping);
	target_sort_mappings(image);
	target_flush(image);
}
