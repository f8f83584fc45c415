#include "program/pieces.h"

#include "arch/insn.h"
#include "base/strbuf.h"

enum {
	UNIT_SIZE = 2,
	NARROW = 4,
	WIDE = 8,
	SMALL_END = 1 << 16,
	ROUND_END = 1000,
	COPIED_MAX = 256,  // a JIT unrolls no longer copy or comparison
	STRUCT_MAX = 4096, // it may fold any member
};

static bool is_round(uint64_t value)
{
	uint64_t decimal = value;
	while (decimal >= ROUND_END && decimal % 10 == 0)
		decimal /= 10;
	return decimal < ROUND_END || value >> __builtin_ctzll(value) < ROUND_END;
}

bool number_is_plain(uint64_t value, size_t size)
{
	int64_t whole = insn_sign_extend((int64_t)value, (unsigned)size);
	uint64_t magnitude = whole < 0 ? -(uint64_t)whole : (uint64_t)whole;
	uint64_t successor = magnitude + 1;
	return magnitude < SMALL_END || is_round(magnitude) || !(successor & magnitude);
}

static uint32_t filter_bit(uint32_t start)
{
	return (uint32_t)(start * HASH_MULTIPLIER >> (64 - PIECE_FILTER_BITS));
}

static void add_piece(struct pieces *pieces, uint64_t value, size_t size, struct piece piece)
{
	if (number_is_plain(value, size))
		return;
	if (size == WIDE && pieces->in_halves) {
		add_piece(pieces, (uint32_t)value, NARROW, piece);
		add_piece(pieces, value >> 32, NARROW, piece);
	}

	if (!pieces->filter)
		pieces->filter = xcalloc(1 << PIECE_FILTER_BITS >> 3, 1);
	uint32_t bit = filter_bit((uint32_t)value);
	pieces->filter[bit / 8] |= (uint8_t)(1 << bit % 8);
	map_insert(size == WIDE ? &pieces->wide : &pieces->narrow, value, NULL)->number =
		(uint64_t)piece.last_unit << 8 | piece.kind;
}

static uint64_t number_at(struct bytes bytes, size_t offset, size_t size)
{
	struct reader r = reader_of(bytes.data + offset, size);
	return reader_uint(&r, size);
}

static void add_run(struct pieces *pieces, struct bytes run, size_t step, bool every_narrow,
		    struct piece piece)
{
	for (size_t at = 0; at + NARROW <= run.len; at += step) {
		if (every_narrow || !at || at + NARROW == run.len)
			add_piece(pieces, number_at(run, at, NARROW), NARROW, piece);
		if (at + WIDE <= run.len)
			add_piece(pieces, number_at(run, at, WIDE), WIDE, piece);
	}
}

// A comparison that ignores case has small letters, and a JIT may encode a text as UTF-8.
static void add_text(struct pieces *pieces, struct bytes text, bool every_pair)
{
	uint8_t lower[COPIED_MAX], ascii[COPIED_MAX / UNIT_SIZE];
	size_t count = text.len / UNIT_SIZE;
	bool is_ascii = true;
	for (size_t i = 0; i < count; i++) {
		uint16_t unit = (uint16_t)number_at(text, i * UNIT_SIZE, UNIT_SIZE);
		is_ascii &= unit <= INT8_MAX;
		ascii[i] = (uint8_t)unit;
		unit |= unit >= 'A' && unit <= 'Z' ? ' ' : 0;
		memcpy(lower + i * UNIT_SIZE, &unit, UNIT_SIZE);
	}
	struct piece piece = {DATUM_TEXT,
			      (uint16_t)number_at(text, (count - 1) * UNIT_SIZE, UNIT_SIZE)};
	add_run(pieces, (struct bytes){lower, count * UNIT_SIZE}, UNIT_SIZE, every_pair, piece);
	add_run(pieces, text, UNIT_SIZE, every_pair, piece);
	if (is_ascii)
		add_run(pieces, (struct bytes){ascii, count}, 1, false, piece);
}

// A JIT subtracts a constant by adding its negative, and uses 4 bytes for a number that fits.
static void add_number(struct pieces *pieces, struct bytes bytes, struct piece piece)
{
	uint64_t value = number_at(bytes, 0, bytes.len);
	bool fits = value <= UINT32_MAX || -value <= INT32_MAX;
	for (int sign = 0; sign < 2; sign++, value = -value) {
		if (bytes.len == WIDE)
			add_piece(pieces, value, WIDE, piece);
		if (fits)
			add_piece(pieces, (uint32_t)value, NARROW, piece);
	}
}

void pieces_add(struct pieces *pieces, enum datum_kind kind, struct bytes value, bool every_pair)
{
	struct piece piece = {.kind = kind};
	if (value.len < NARROW)
		return;
	if (kind == DATUM_TEXT)
		add_text(pieces, (struct bytes){value.data, MIN(value.len, COPIED_MAX)},
			 every_pair);
	else if (kind == DATUM_TABLE && value.len <= COPIED_MAX)
		add_run(pieces, value, 1, false, piece);
	else if (kind == DATUM_STRUCT)
		add_run(pieces, (struct bytes){value.data, MIN(value.len, STRUCT_MAX)}, NARROW,
			true, piece);
	if (kind != DATUM_TEXT && kind != DATUM_TABLE && (value.len == NARROW || value.len == WIDE))
		add_number(pieces, value, piece);
}

bool pieces_find(const struct pieces *pieces, uint64_t value, size_t size, struct piece *ret)
{
	const union map_value *found =
		map_find(size == WIDE ? &pieces->wide : &pieces->narrow, value);
	if (found)
		*ret = (struct piece){(uint8_t)found->number, (uint16_t)(found->number >> 8)};
	return found;
}

bool pieces_may_be_in(const struct pieces *pieces, struct bytes bytes)
{
	for (size_t at = 0; pieces->filter && at + NARROW <= bytes.len; at++) {
		uint32_t start;
		memcpy(&start, bytes.data + at, NARROW);
		uint32_t bit = filter_bit(start);
		struct piece piece;
		if (pieces->filter[bit / 8] >> bit % 8 & 1 &&
		    (pieces_find(pieces, start, NARROW, &piece) ||
		     (at + WIDE <= bytes.len &&
		      pieces_find(pieces, number_at(bytes, at, WIDE), WIDE, &piece))))
			return true;
	}
	return false;
}

void pieces_deinit(struct pieces *pieces)
{
	map_deinit(&pieces->narrow);
	map_deinit(&pieces->wide);
	free(pieces->filter);
	*pieces = (struct pieces){0};
}
