#include "listing/constants.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "listing/passes.h"
#include "program/pieces.h"

enum { BYTES_SHOWN = 16, LETTERS_SHOWN = 60, LETTERS_BEFORE = 20, SHORT_NUMBER_LENGTH = 10 };

bool row_has_withheld(const struct listing_row *row)
{
	return (row->note && strstr(row->note, WITHHELD_NOTE_END)) ||
	       (row->constant && row->constant->found.kind == CONSTANT_WITHHELD);
}

bool operand_is_overwritten(const struct listing_row *row, size_t index)
{
	const struct insn_operand *operand = &row->insn.operands[index];
	bool is_number =
		operand->kind == INSN_IMMEDIATE ||
		(operand->kind == INSN_MEMORY && row->insn.operation == OPERATION_TAKE_ADDRESS);
	return row->note && is_number && (uint8_t)operand->value == WITHHELD_FILLER &&
	       row_has_withheld(row);
}

static bool is_in_code(const struct listing *listing, struct constant_query query)
{
	return query.question == ASK_MEMORY &&
	       query.value - listing->method->code.address < listing->code.len;
}

static bool has_bytes_read(struct code_constant found)
{
	return found.kind == CONSTANT_READ_ONLY || found.kind == CONSTANT_AMID_CODE;
}

static struct code_constant look_up(const struct listing *listing, struct program *program,
				    struct constant_query query)
{
	uint64_t offset = query.value - listing->method->code.address;
	if (is_in_code(listing, query))
		return (struct code_constant){
			.kind = CONSTANT_AMID_CODE,
			.bytes = {(const uint8_t *)listing->code.data + offset,
				  MIN(query.size, listing->code.len - offset)}};
	struct code_constant found = program_constant(program, query);
	// What lay beside freed code has gone with it.
	if (listing->method->code.freed && has_bytes_read(found))
		return (struct code_constant){.kind = CONSTANT_UNREAD};
	return found;
}

static void tell(struct listing *listing, struct constant_query query, struct code_constant found)
{
	if (found.kind && listing->on_constant && !is_in_code(listing, query))
		listing->on_constant(listing->on_reference_arg, query, found);
}

struct code_constant listing_ask_constant(struct listing *listing, struct program *program,
					  struct constant_query query)
{
	struct code_constant found = look_up(listing, program, query);
	tell(listing, query, found);
	return found;
}

static uint64_t lane_at(struct bytes bytes, size_t offset, unsigned size)
{
	uint64_t bits = 0;
	memcpy(&bits, bytes.data + offset, MIN(size, bytes.len - offset));
	return bits;
}

static double float_of(uint64_t bits, unsigned size)
{
	union {
		uint64_t bits;
		float single;
		double full;
	} number = {bits};
	return size == sizeof(float) ? number.single : number.full;
}

static void format_lane(uint64_t bits, struct lanes lanes, struct strbuf *out)
{
	int64_t whole = insn_sign_extend((int64_t)bits, lanes.size);
	if (lanes.are_floats && isnan(float_of(bits, lanes.size))) {
		strbuf_printf(out, "NaN(0x%" PRIx64 ")", bits);
	} else if (lanes.are_floats) {
		text_add_float(out, bits, lanes.size == sizeof(float));
		if (text_ends_with(out->data, ".0"))
			strbuf_truncate(out, out->len - strlen(".0"));
	} else if (whole > -LOWEST_ADDRESS && whole < LOWEST_ADDRESS) {
		strbuf_add_decimal(out, whole);
	} else {
		strbuf_printf(out, "0x%" PRIx64, bits);
	}
}

void constant_format_float(uint64_t bits, unsigned size, struct strbuf *out)
{
	format_lane(insn_truncate((int64_t)bits, size),
		    (struct lanes){.size = size, .are_floats = true}, out);
}

bool constant_is_normal_float(uint64_t bits, unsigned size)
{
	return size == sizeof(float) ? isnormal((float)float_of(bits, size))
				     : isnormal(float_of(bits, size));
}

static void format_lanes(struct bytes bytes, struct lanes lanes, struct strbuf *out)
{
	bool is_vector = bytes.len > lanes.size;
	strbuf_add(out, is_vector ? "{" : "");
	for (size_t offset = 0; offset < bytes.len; offset += lanes.size) {
		strbuf_add(out, offset ? ", " : "");
		format_lane(lane_at(bytes, offset, lanes.size), lanes, out);
	}
	strbuf_add(out, is_vector ? "}" : "");
}

// Whether each part is a float such as people write: of a moderate size, and with few digits.
static bool has_plain_floats(struct bytes bytes, unsigned size)
{
	struct strbuf text = {0};
	bool plain = bytes.len % size == 0;
	for (size_t offset = 0; plain && offset < bytes.len; offset += size) {
		uint64_t bits = lane_at(bytes, offset, size);
		double magnitude = fabs(float_of(bits, size));
		strbuf_truncate(&text, 0);
		text_add_float(&text, bits, size == sizeof(float));
		plain = !bits ||
			(magnitude > 1e-9 && magnitude < 1e9 && text.len < SHORT_NUMBER_LENGTH);
	}
	strbuf_deinit(&text);
	return plain;
}

static void format_read(const struct operand_site *site, struct bytes bytes, struct strbuf *out)
{
	struct lanes lanes;
	if (!site->listing->isa->lanes_of(&site->row->insn, bytes.len, &lanes))
		lanes = (struct lanes){.size = (unsigned)MIN(bytes.len, sizeof(uint64_t))};
	// A small integer, taken as a float, is subnormal.
	if (lanes.may_be_integers)
		lanes.are_floats =
			fabs(float_of(lane_at(bytes, 0, lanes.size), lanes.size)) >= FLT_MIN;
	if (!lanes.size && has_plain_floats(bytes, sizeof(float)))
		lanes = (struct lanes){.size = sizeof(float), .are_floats = true};
	else if (!lanes.size && has_plain_floats(bytes, sizeof(double)))
		lanes = (struct lanes){.size = sizeof(double), .are_floats = true};
	else if (!lanes.size)
		lanes = (struct lanes){.size = (unsigned)MIN(bytes.len, sizeof(uint32_t))};
	format_lanes(bytes, lanes, out);
}

// The length without the NUL that ends a u8 literal; 0 unless it is all printable ASCII.
static size_t ascii_length(struct bytes bytes)
{
	size_t len = bytes.len - (bytes.len && !bytes.data[bytes.len - 1]);
	for (size_t i = 0; i < len; i++)
		if ((bytes.data[i] < ' ' && !isspace(bytes.data[i])) || bytes.data[i] > '~')
			return 0;
	return len > 1 ? len : 0;
}

static void format_letters(struct bytes bytes, size_t unit, size_t from, struct strbuf *out)
{
	size_t count = bytes.len / unit;
	size_t first = MIN(from / unit, count);
	first -= MIN(first, LETTERS_BEFORE);
	uint16_t units[LETTERS_SHOWN];
	size_t len = MIN(count - first, LETTERS_SHOWN);
	for (size_t i = 0; i < len; i++)
		units[i] = (uint16_t)lane_at(bytes, (first + i) * unit, (unsigned)unit);
	strbuf_add(out, first ? "..." : "");
	utf8_add_utf16_literal(out, units, len);
	strbuf_printf(out, "%s%s", unit == 1 ? "u8" : "", first + len < count ? "..." : "");
}

void constant_format_from(struct code_constant constant, size_t from, struct strbuf *out)
{
	struct bytes bytes = constant.bytes;
	size_t letters = constant.kind == CONSTANT_TEXT ? bytes.len : ascii_length(bytes);
	if (letters || constant.kind == CONSTANT_TEXT) {
		format_letters((struct bytes){bytes.data, letters},
			       constant.kind == CONSTANT_TEXT ? sizeof(uint16_t) : 1, from, out);
		return;
	}
	size_t first = from - from % (BYTES_SHOWN / 2), end = MIN(bytes.len, first + BYTES_SHOWN);
	if (first)
		strbuf_printf(out, "from byte %zu:", first);
	else
		strbuf_printf(out, "%zu byte%s:", bytes.len, text_plural(bytes.len));
	for (size_t i = first; i < end; i++)
		strbuf_printf(out, " %02x", bytes.data[i]);
	strbuf_add(out, end < bytes.len ? " ..." : "");
}

static void format_table(const struct operand_site *site, struct code_constant table,
			 struct strbuf *out)
{
	// A compiler names its data by a hash of the contents, and an offset in a file says as
	// little.
	if (site->name && !strstr(site->name, "<PrivateImplementationDetails") &&
	    !strstr(site->name, "+0x"))
		strbuf_printf(out, "%s, ", site->name);
	if (table.number)
		strbuf_printf(out, "byte %" PRIu64 " of ", table.number);
	constant_format_from(table, 0, out);
}

static const struct row_constant *keep(const struct operand_site *site, struct code_constant found)
{
	struct strbuf *text = &site->listing->scratch;
	strbuf_truncate(text, 0);
	if (found.kind == CONSTANT_SEED)
		strbuf_add_bytes(text, found.bytes.data, found.bytes.len);
	else if (found.kind == CONSTANT_TABLE)
		format_table(site, found, text);
	else if (found.kind == CONSTANT_WITHHELD)
		strbuf_add(text, WITHHELD_CONSTANT);
	else if (has_bytes_read(found))
		format_read(site, found.bytes, text);
	struct row_constant *constant = arena_new(&site->listing->texts, struct row_constant);
	*constant = (struct row_constant){
		.found = found,
		.operand = site->operand,
		.text = text->len ? arena_strdup(&site->listing->texts, text->data) : NULL,
		.name = site->name,
	};
	return constant;
}

static bool is_literal(const char *name)
{
	return name && name[0] == '"';
}

// The name of a short string literal is all of its text. Only a long one needs to be read.
static const struct row_constant *whole_literal(const struct operand_site *site, uint64_t value)
{
	if (!literal_is_cut(site->name))
		return NULL;
	struct code_constant found = listing_ask_constant(
		site->listing, site->program, (struct constant_query){ASK_TEXT, 0, value});
	return keep(site, found.kind == CONSTANT_TEXT
				  ? found
				  : (struct code_constant){.kind = CONSTANT_UNREAD});
}

// In 32-bit code any number is wide enough, so masks and the operands of arithmetic are ruled out.
static bool may_be_pointer(const struct operand_site *site, uint64_t value)
{
	const struct insn *insn = &site->row->insn;
	unsigned size = site->listing->arch->word_size;
	if (size == sizeof(uint64_t))
		return insn->is_absolute64;
	return operation_may_take_address(insn->operation) && !number_is_plain(value, size);
}

const struct row_constant *constant_of_number(const struct operand_site *site, uint64_t value)
{
	const struct insn *insn = &site->row->insn;
	if (value + LOWEST_ADDRESS < 2 * (uint64_t)LOWEST_ADDRESS)
		return NULL;
	if (is_literal(site->name))
		return whole_literal(site, value);
	struct constant_query query = {ASK_VALUE, 0, value};
	struct code_constant found = program_constant(site->program, query);
	// Keep the answer only where looks_like_address() would be wrong. A value below 4 GB may be
	// mapped by chance, so it counts as an address only in an immediate that can hold any.
	bool is_wide =
		insn->operands[site->operand].kind == INSN_IMMEDIATE && may_be_pointer(site, value);
	bool is_plain = found.kind == CONSTANT_NUMBER ? !looks_like_address(value)
						      : !is_wide || looks_like_address(value);
	bool is_bare = found.kind == CONSTANT_NUMBER || found.kind == CONSTANT_ADDRESS;
	if (is_bare ? is_plain || site->name
		    : found.kind != CONSTANT_SEED && found.kind != CONSTANT_TABLE &&
			      found.kind != CONSTANT_WITHHELD)
		return NULL;
	tell(site->listing, query, found);
	return keep(site, found);
}

// Memory that holds code may hold variables too, such as counters.
static bool is_written(struct listing *listing, uint64_t address)
{
	if (!listing->written.len) {
		map_insert(&listing->written, 0, NULL);
		uint64_t other;
		vec_each (row, &listing->rows)
			if (row->insn.operands[0].kind == INSN_MEMORY &&
			    row->insn.operands[0].is_written &&
			    insn_memory_address(&row->insn, &other))
				map_insert(&listing->written, other, NULL);
	}
	return map_find(&listing->written, address);
}

// Integers amid code may be variables, and a pointer is named after what it points to.
static bool is_value(const struct operand_site *site, uint64_t address, struct code_constant found)
{
	struct listing *listing = site->listing;
	int32_t row = listing_row_at(listing, address - listing->method->code.address);
	bool is_certain = found.kind == CONSTANT_READ_ONLY ||
			  (row != NO_ROW && listing->rows.items[row].is_pooled);
	struct lanes lanes;
	if (listing->isa->lanes_of(&site->row->insn, found.bytes.len, &lanes))
		return is_certain || !is_written(listing, address);
	return is_certain && !site->name &&
	       !looks_like_address(lane_at(found.bytes, 0, sizeof(uint64_t)));
}

// An instruction may read past the end of a pooled constant, into padding that it does not use.
static uint32_t size_used(const struct listing *listing, uint64_t address, uint32_t size)
{
	int32_t first = listing_row_at(listing, address - listing->method->code.address);
	if (first == NO_ROW || !listing->rows.items[first].is_pooled)
		return size;
	const struct listing_row *row = &listing->rows.items[first];
	uint32_t pooled = row->insn.length;
	while (pooled < size && ++row <= vec_last(&listing->rows) && row->is_pooled && !row->region)
		pooled += row->insn.length;
	return MIN(size, pooled);
}

const struct row_constant *constant_in_memory(const struct operand_site *site, uint64_t address)
{
	const struct insn *insn = &site->row->insn;
	const struct insn_operand *operand = &insn->operands[site->operand];
	if (operand->is_written || !operand->size || address < LOWEST_ADDRESS ||
	    insn->operation == OPERATION_NOP)
		return NULL;
	if (is_literal(site->name))
		return whole_literal(site, address);
	struct constant_query query = {ASK_MEMORY, size_used(site->listing, address, operand->size),
				       address};
	if (is_in_code(site->listing, query) && row_has_withheld(site->row))
		return keep(site, (struct code_constant){.kind = CONSTANT_WITHHELD});
	struct code_constant found = look_up(site->listing, site->program, query);
	if (has_bytes_read(found) && found.bytes.len < query.size)
		found = (struct code_constant){.kind = CONSTANT_UNREAD};
	bool counts = has_bytes_read(found)
			      ? is_value(site, address, found)
			      : found.kind == CONSTANT_TABLE || found.kind == CONSTANT_WITHHELD ||
					(found.kind == CONSTANT_UNREAD && !site->name);
	if (!counts)
		return NULL;
	tell(site->listing, query, found);
	return keep(site, found);
}
