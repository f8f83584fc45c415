#include "runtime/variables.h"

#include <inttypes.h>

#include "arch/storage.h"
#include "base/sorted.h"
#include "runtime/objects.h"

const struct variable_place *variable_place_at(const struct code_variable *variable,
					       uint32_t offset)
{
	const struct variable_place *places = variable->places;
	size_t after = BISECT(i, variable->place_count, places[i].range.start <= offset);
	return after && offset < places[after - 1].range.end ? &places[after - 1] : NULL;
}

bool variable_is_in_scope(const struct code_variable *variable, uint32_t offset)
{
	size_t after = BISECT(i, variable->scope_count, variable->scope[i].start <= offset);
	return !variable->scope_count || (after && offset < variable->scope[after - 1].end);
}

const char *variable_kind_name(enum variable_kind kind)
{
	return kind == VARIABLE_ARGUMENT ? "argument" : "local";
}

struct variable_type variable_type_of(const struct object_type *type)
{
	static const enum variable_shape shapes[] = {
		[TYPE_BOOLEAN] = SHAPE_BOOL,	[TYPE_CHARACTER] = SHAPE_CHAR,
		[TYPE_SIGNED] = SHAPE_SIGNED,	[TYPE_UNSIGNED] = SHAPE_UNSIGNED,
		[TYPE_FLOAT] = SHAPE_FLOAT,	[TYPE_STRUCT] = SHAPE_STRUCT,
		[TYPE_CLASS] = SHAPE_REFERENCE, [TYPE_STRING] = SHAPE_REFERENCE,
		[TYPE_ARRAY] = SHAPE_REFERENCE, [TYPE_BYREF] = SHAPE_POINTER,
		[TYPE_POINTER] = SHAPE_POINTER,
	};
	enum object_kind kind = type->kind == TYPE_ENUM ? type->inner->kind : type->kind;
	return (struct variable_type){object_type_name(type), shapes[kind], object_type_size(type),
				      type};
}

static bool storages_equal(const struct storage *a, const struct storage *b)
{
	return a->kind == b->kind && a->reg == b->reg && a->size == b->size &&
	       a->offset == b->offset && a->expression.data == b->expression.data &&
	       a->hop_count == b->hop_count &&
	       memcmp(a->hops, b->hops, a->hop_count * sizeof(*a->hops)) == 0;
}

static bool has_parts(const struct variable_place *place, const struct storage *parts,
		      uint32_t count)
{
	bool same = place->part_count == count;
	for (uint32_t i = 0; same && i < count; i++)
		same = storages_equal(&place->parts[i], &parts[i]);
	return same;
}

void variable_places_add(struct variable_places *places, struct arena *storage,
			 struct offset_range range, const struct storage *parts, uint32_t count)
{
	if (range.start >= range.end || !count)
		return;
	bool repeats = places->len && has_parts(vec_last(places), parts, count);
	if (repeats && vec_last(places)->range.end == range.start) {
		vec_last(places)->range.end = range.end;
		return;
	}
	parts = repeats ? vec_last(places)->parts
			: arena_memdup(storage, parts, count * sizeof(*parts));
	vec_push(places, (struct variable_place){range, parts, count});
}

static int compare_ranges(const void *left, const void *right)
{
	const struct offset_range *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

void variable_take_places(struct code_variable *variable, struct variable_places *places,
			  struct arena *storage)
{
	vec_sort(places, compare_ranges);
	size_t kept = 0;
	vec_each (place, places) {
		if (kept)
			place->range.start =
				MAX(place->range.start, places->items[kept - 1].range.end);
		if (place->range.start < place->range.end)
			places->items[kept++] = *place;
	}
	variable->places =
		kept ? arena_memdup(storage, places->items, kept * sizeof(*places->items)) : NULL;
	variable->place_count = (uint32_t)kept;
	places->len = 0;
}

void variable_take_scope(struct code_variable *variable, struct offset_ranges *scope,
			 struct arena *storage)
{
	vec_sort(scope, compare_ranges);
	size_t kept = 0;
	vec_each (range, scope) {
		if (kept && range->start <= scope->items[kept - 1].end)
			scope->items[kept - 1].end = MAX(scope->items[kept - 1].end, range->end);
		else if (range->start < range->end)
			scope->items[kept++] = *range;
	}
	scope->len = kept;
	if (!kept) // its block has no code
		vec_push(scope, (struct offset_range){0});
	variable->scope = arena_memdup(storage, scope->items, scope->len * sizeof(*scope->items));
	variable->scope_count = (uint32_t)scope->len;
	scope->len = 0;
}

static void end_address(int64_t offset, struct strbuf *out)
{
	if (offset)
		strbuf_printf(out, "%c0x%" PRIx64, offset < 0 ? '-' : '+',
			      offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
	strbuf_add_char(out, ']');
}

static void format_storage(const struct arch *arch, const struct storage *part, struct strbuf *out)
{
	static const char *const words[STORED_KINDS] = {
		[STORED_NOWHERE] = "?",
		[STORED_AT_CFA] = "cfa",
		[STORED_AS_CONSTANT] = "constant",
		[STORED_AS_COMPUTED] = "computed",
	};
	strbuf_add_repeated(out, '[', part->hop_count + storage_is_memory(part));
	if (words[part->kind])
		strbuf_add(out, words[part->kind]);
	else if (part->kind == STORED_AT_ADDRESS)
		strbuf_printf(out, "0x%" PRIx64, (uint64_t)part->offset);
	else if (arch->storage)
		arch->storage->print_register(out, part->reg);
	if (storage_is_memory(part))
		end_address(part->kind == STORED_AT_ADDRESS ? 0 : part->offset, out);
	for (unsigned hop = 0; hop < part->hop_count; hop++)
		end_address(part->hops[hop], out);
}

void variable_place_format(const struct arch *arch, const struct variable_place *place,
			   struct strbuf *out)
{
	for (uint32_t i = 0; i < place->part_count; i++) {
		strbuf_add(out, i ? ", " : "");
		format_storage(arch, &place->parts[i], out);
	}
}
