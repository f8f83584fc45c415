#include "program/pins.h"

#include "program/source.h"

static int by_handle(const void *a, const void *b)
{
	return COMPARE(((const struct pin *)a)->handle, ((const struct pin *)b)->handle);
}

struct error *program_pins(struct program *program, struct pins *out)
{
	TRY(program->source->pins(program, out));
	vec_sort(out, by_handle);
	return NULL;
}

void pins_add(struct pins *pins, const struct pin *pin)
{
	struct pin copy = *pin;
	copy.type = arena_strdup(&pins->texts, pin->type);
	vec_push(pins, copy);
}

void pins_deinit(struct pins *pins)
{
	vec_deinit(pins);
	arena_deinit(&pins->texts);
}

static int most_first(const void *left, const void *right)
{
	const struct pin_total *a = left, *b = right;
	if (a->handles != b->handles)
		return COMPARE(b->handles, a->handles);
	if (a->size != b->size)
		return COMPARE(b->size, a->size);
	return strcmp(a->type ? a->type : "", b->type ? b->type : "");
}

void pins_total(const struct pins *pins, struct pin_totals *out)
{
	struct bytemap indexes = {0};
	struct map objects = {0};
	vec_each (pin, pins) {
		const char *type = pin->type ? pin->type : "";
		bool is_new;
		struct bytemap_entry *index = bytemap_insert(&indexes, type, strlen(type), &is_new);
		if (is_new) {
			index->value.number = out->len;
			vec_push(out, (struct pin_total){.type = pin->type});
		}
		struct pin_total *total = &out->items[index->value.number];
		map_insert(&objects, pin->object, &is_new);
		total->handles++;
		total->objects += is_new;
		total->size += is_new ? pin->size : 0;
	}
	bytemap_deinit(&indexes);
	map_deinit(&objects);
	vec_sort(out, most_first);
}
