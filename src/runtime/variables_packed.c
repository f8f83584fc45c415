// A method's variables as one short string, since a row for each place would double a snapshot.
#include "runtime/variables.h"

enum {
	KIND_IS_LOCAL = 1,
	NEVER_ASSIGNED = 2,
	MOVABLE = 4,
	HOMED = 8,
	UNNAMED = 16,
	LOOSE_FIELDS = 32,
	HOP_COUNT_SHIFT = 4,
	VARIABLE_SIZE_MAX = 1 << 30,
};

static void put(struct strbuf *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		strbuf_add_char(out, (char)(number | 0x80));
	strbuf_add_char(out, (char)number);
}

static void put_signed(struct strbuf *out, int64_t number)
{
	for (; number < -0x40 || number >= 0x40; number >>= 7)
		strbuf_add_char(out, (char)(number | 0x80));
	strbuf_add_char(out, (char)(number & 0x7f));
}

static void put_text(struct strbuf *out, const char *text)
{
	strbuf_add_bytes(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void put_parts(struct strbuf *out, const struct storage *parts, uint32_t count)
{
	put(out, count);
	for (const struct storage *part = parts; count--; part++) {
		put(out, part->kind | (unsigned)part->hop_count << HOP_COUNT_SHIFT);
		put(out, part->reg);
		put(out, part->size);
		put_signed(out, part->offset);
		for (unsigned hop = 0; hop < part->hop_count; hop++)
			put_signed(out, part->hops[hop]);
		if (part->kind != STORED_AS_COMPUTED)
			continue;
		put(out, part->expression.len);
		strbuf_add_bytes(out, part->expression.data, part->expression.len);
	}
}

static void put_range(struct strbuf *out, struct offset_range range, uint32_t *reached)
{
	put(out, range.start - *reached);
	put(out, range.end - range.start);
	*reached = range.end;
}

static void put_type(struct strbuf *out, struct variable_type type)
{
	put_text(out, type.name);
	put(out, type.shape);
	put(out, type.size);
}

void code_variables_pack(const struct code_variables *variables, struct strbuf *out)
{
	put_text(out, variables->why_missing);
	put_type(out, variables->result);
	vec_each (variable, variables) {
		const struct variable_arrival *arrival = &variable->arrival;
		put_text(out, variable->name);
		put_type(out, variable->type);
		put(out, (variable->kind == VARIABLE_LOCAL) * KIND_IS_LOCAL |
				 arrival->is_never_assigned * NEVER_ASSIGNED |
				 arrival->is_movable * MOVABLE | arrival->is_homed * HOMED |
				 variable->is_unnamed * UNNAMED |
				 variable->has_loose_fields * LOOSE_FIELDS);
		put(out, variable->inline_depth);
		put(out, arrival->prologue_end);
		put_parts(out, arrival->parts, arrival->part_count);
		put(out, variable->scope_count);
		for (uint32_t i = 0, reached = 0; i < variable->scope_count; i++)
			put_range(out, variable->scope[i], &reached);
		put(out, variable->place_count);
		for (uint32_t i = 0, reached = 0; i < variable->place_count; i++) {
			put_range(out, variable->places[i].range, &reached);
			put_parts(out, variable->places[i].parts, variable->places[i].part_count);
		}
	}
}

static uint32_t take(struct reader *r, uint64_t max)
{
	uint64_t number = reader_uleb(r);
	r->failed |= number > MIN(max, UINT32_MAX);
	return r->failed ? 0 : (uint32_t)number;
}

static const char *take_text(struct reader *r)
{
	const char *text = reader_string(r);
	return *text ? text : NULL;
}

static struct variable_type take_type(struct reader *r)
{
	struct variable_type type = {.name = take_text(r)};
	uint32_t shape = take(r, UINT32_MAX);
	type.shape = shape < SHAPE_COUNT ? shape : SHAPE_UNKNOWN;
	type.size = take(r, UINT32_MAX);
	return type;
}

static const struct storage *take_parts(struct reader *r, struct arena *storage, uint32_t *count)
{
	*count = take(r, reader_left(r));
	struct storage *parts = *count ? arena_alloc(storage, *count, sizeof(*parts)) : NULL;
	for (uint32_t i = 0; i < *count; i++) {
		uint32_t head = take(r, ((STORAGE_HOPS_MAX + 1) << HOP_COUNT_SHIFT) - 1);
		struct storage *part = &parts[i];
		part->kind = head % (1 << HOP_COUNT_SHIFT);
		part->hop_count = (uint8_t)(head >> HOP_COUNT_SHIFT);
		part->reg = (uint16_t)take(r, UINT16_MAX);
		part->size = take(r, VARIABLE_SIZE_MAX);
		part->offset = reader_sleb(r);
		for (unsigned hop = 0; hop < part->hop_count; hop++)
			part->hops[hop] = (int32_t)reader_sleb(r);
		r->failed |= part->kind >= STORED_KINDS;
		if (part->kind != STORED_AS_COMPUTED)
			continue;
		struct reader expression = reader_sub(r, reader_uleb(r));
		part->expression = (struct bytes){expression.data, expression.len};
	}
	return parts;
}

static struct offset_range take_range(struct reader *r, uint32_t *reached)
{
	uint32_t start = *reached + take(r, UINT32_MAX - *reached);
	*reached = start + take(r, UINT32_MAX - start);
	return (struct offset_range){start, *reached};
}

static struct code_variable take_variable(struct reader *r, struct arena *storage)
{
	struct code_variable variable = {.name = reader_string(r)};
	struct variable_arrival *arrival = &variable.arrival;
	variable.type = take_type(r);
	uint32_t flags = take(r, UINT32_MAX);
	variable.kind = flags & KIND_IS_LOCAL ? VARIABLE_LOCAL : VARIABLE_ARGUMENT;
	arrival->is_never_assigned = flags & NEVER_ASSIGNED;
	arrival->is_movable = flags & MOVABLE;
	arrival->is_homed = flags & HOMED;
	variable.is_unnamed = flags & UNNAMED;
	variable.has_loose_fields = flags & LOOSE_FIELDS;
	variable.inline_depth = take(r, UINT32_MAX);
	arrival->prologue_end = take(r, UINT32_MAX);
	arrival->parts = take_parts(r, storage, &arrival->part_count);
	r->failed |= arrival->part_count > ARRIVAL_PARTS_MAX;

	variable.scope_count = take(r, reader_left(r));
	struct offset_range *scope = arena_alloc(storage, variable.scope_count, sizeof(*scope));
	for (uint32_t i = 0, reached = 0; i < variable.scope_count; i++)
		scope[i] = take_range(r, &reached);
	variable.scope = scope;

	variable.place_count = take(r, reader_left(r));
	struct variable_place *places = arena_alloc(storage, variable.place_count, sizeof(*places));
	for (uint32_t i = 0, reached = 0; i < variable.place_count; i++) {
		places[i].range = take_range(r, &reached);
		places[i].parts = take_parts(r, storage, &places[i].part_count);
		r->failed |= !places[i].part_count;
	}
	variable.places = places;
	return variable;
}

bool code_variables_unpack(struct bytes packed, struct code_variables *out)
{
	struct reader r = reader_of(packed.data, packed.len);
	out->why_missing = take_text(&r);
	out->result = take_type(&r);
	while (reader_left(&r)) {
		struct code_variable variable = take_variable(&r, &out->texts);
		vec_push(out, variable);
	}
	out->len = r.failed ? 0 : out->len;
	return !r.failed;
}
