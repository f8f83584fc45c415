// Jump tables: finds the table that an indirect jump goes through, and the rows that it leads to.
#include "listing/constants.h"
#include "listing/passes.h"

enum {
	SEQUENCE_MAX = 16,	   // instructions from the check of the index to the jump
	SEARCH_ROWS_MAX = 1 << 26, // a method's rows times its indirect jumps
	CASES_MAX = 1 << 16,
	CASES_NAMED_MAX = 64,
	ENTRIES_PER_READ = 8,
};

struct value {
	enum {
		UNKNOWN,
		INDEX,	     // below `count`, before any scaling
		ADDRESS,     // `table`
		ENTRY_PLACE, // `table`, plus an index
		ENTRY,	     // read from there, plus `base`
	} kind;
	bool is_in_slot; // `table` is the address of a slot that points to it
	bool is_signed;
	uint16_t entry_size;
	uint32_t count; // 0 if it is not known
	uint64_t table, base;
};

struct switch_site {
	struct listing *listing;
	struct program *program;
	struct value *registers; // by general register
};

// A loop may load the table's address once, before it starts.
static struct value only_value_of(const struct listing *listing, unsigned reg)
{
	int gpr = listing->isa->gpr_of(reg);
	struct value value = {0};
	vec_each (row, &listing->rows) {
		if (!gpr_set_has(row->insn.writes, gpr) || row->insn.operation == OPERATION_POP)
			continue;
		if (value.kind || row->insn.operation != OPERATION_TAKE_ADDRESS ||
		    !insn_memory_address(&row->insn, &value.table))
			return (struct value){0};
		value.kind = ADDRESS;
	}
	return value;
}

static struct value value_in(const struct switch_site *site, unsigned reg)
{
	int gpr = site->listing->isa->gpr_of(reg);
	return gpr == NO_GPR ? (struct value){0} : site->registers[gpr];
}

static struct value entry_at(const struct switch_site *site, const struct insn_operand *memory)
{
	struct value place = value_in(site, memory->base), index = value_in(site, memory->index);
	// A Lisp's index is a fixnum, which is twice its number.
	bool is_doubled = memory->scale * 2 == memory->size && index.kind == INDEX;
	bool is_shifted = memory->scale == 1 && index.kind == INDEX;
	if (memory->index && (memory->scale == memory->size || is_doubled || is_shifted)) {
		if (!memory->base)
			place.kind = ADDRESS;
		else if (!place.kind)
			place = only_value_of(site->listing, memory->base);
		place.kind = place.kind == ADDRESS ? ENTRY_PLACE : UNKNOWN;
		place.count = index.kind == INDEX ? (index.count + is_doubled) >> is_doubled : 0;
	} else if (memory->index) {
		place.kind = UNKNOWN;
	}
	if (place.kind != ENTRY_PLACE || (memory->size != 4 && memory->size != 8) ||
	    (place.is_in_slot && memory->value))
		return (struct value){0};
	place.kind = ENTRY;
	place.table = insn_truncate((int64_t)(place.table + (uint64_t)memory->value),
				    site->listing->arch->word_size);
	place.entry_size = memory->size;
	return place;
}

static struct value sum_of(const struct switch_site *site, const struct insn *insn)
{
	const struct insn_operand *last = &insn->operands[insn->operand_count - 1];
	if (last->kind != INSN_REGISTER)
		return (struct value){0};
	struct value a = value_in(site, last[-1].reg), b = value_in(site, last->reg);
	if (a.kind == ENTRY && !b.kind)
		b = only_value_of(site->listing, last->reg);
	struct value address = a.kind == ADDRESS ? a : b, other = a.kind == ADDRESS ? b : a;
	if (address.kind != ADDRESS || other.kind == ADDRESS || other.kind == ENTRY_PLACE)
		return (struct value){0};
	if (other.kind == ENTRY) {
		other.base += address.table;
		return address.is_in_slot ? (struct value){0} : other;
	}
	address.kind = ENTRY_PLACE;
	address.count = other.count;
	return address;
}

static struct value result_of(const struct switch_site *site, const struct listing_row *row)
{
	const struct insn *insn = &row->insn;
	const struct insn_operand *from = &insn->operands[1];
	struct value value = {ADDRESS, .table = (uint64_t)from->value};
	switch (insn->operation) {
	case OPERATION_TAKE_ADDRESS:
		return insn_memory_address(insn, &value.table) ? value : (struct value){0};
	case OPERATION_SHIFT_LEFT:
		value = value_in(site, insn->operands[insn->operand_count - 2].reg);
		return value.kind == INDEX ? value : (struct value){0};
	case OPERATION_ADD:
		return sum_of(site, insn);
	case OPERATION_MOVE:
	case OPERATION_MOVE_SIGNED:
		if (from->kind != INSN_MEMORY)
			return from->kind == INSN_IMMEDIATE ? value : value_in(site, from->reg);
		value.is_in_slot = true;
		value.table = row->address;
		if (row->uses_slot || insn_memory_address(insn, &value.table))
			return value;
		value = entry_at(site, from);
		value.is_signed = insn->operation == OPERATION_MOVE_SIGNED;
		return value;
	default:
		return (struct value){0};
	}
}

static void note_bound(struct switch_site *site, const struct insn *compare,
		       const struct insn *branch)
{
	int gpr = site->listing->isa->gpr_of(compare->operands[0].reg);
	uint64_t limit = (uint64_t)compare->operands[1].value;
	if (compare->operation == OPERATION_COMPARE &&
	    compare->operands[1].kind == INSN_IMMEDIATE && gpr != NO_GPR && limit < CASES_MAX &&
	    (branch->operation == OPERATION_IF_ABOVE ||
	     branch->operation == OPERATION_IF_NOT_BELOW))
		site->registers[gpr] =
			(struct value){INDEX, .count = (uint32_t)limit +
						       (branch->operation == OPERATION_IF_ABOVE)};
}

static struct value destination_of(struct switch_site *site, const struct listing_row *jump)
{
	const struct listing_row *row = jump;
	while (row > site->listing->rows.items && jump - row < SEQUENCE_MAX && !row->label &&
	       insn_falls_through(&row[-1].insn))
		row--;
	const struct isa *isa = site->listing->isa;
	memset(site->registers, 0, (size_t)isa->gpr_count * sizeof(*site->registers));
	for (; row < jump; row++) {
		const struct insn *insn = &row->insn;
		struct value result = result_of(site, row);
		int destination = isa->gpr_of(insn->operands[0].reg);
		for (gpr_set rest = insn->writes; rest; rest &= rest - 1) {
			int gpr = __builtin_ctzll(rest);
			site->registers[gpr] = gpr == destination ? result : (struct value){0};
		}
		note_bound(site, insn, &row[1].insn);
	}
	const struct insn_operand *operand = &jump->insn.operands[0];
	return operand->kind == INSN_MEMORY ? entry_at(site, operand)
					    : value_in(site, operand->reg);
}

// Without a check of the index, a table ends where other data of the method begins, at the latest.
static uint32_t room_for(const struct listing *listing, const struct value *entry)
{
	uint64_t room = (uint64_t)CASES_MAX * entry->entry_size;
	vec_each (row, &listing->rows) {
		uint64_t address = (uint64_t)row->insn.operands[1].value;
		if ((insn_memory_address(&row->insn, &address) || row->insn.is_absolute64) &&
		    address > entry->table)
			room = MIN(room, address - entry->table);
	}
	return (uint32_t)(room / entry->entry_size);
}

struct case_rows {
	VEC_OF(int32_t);
};

// False at the first entry that leads to no instruction of the method.
static bool add_entries(const struct listing *listing, const struct value *entry,
			struct bytes bytes, struct case_rows *out)
{
	for (struct reader r = reader_of(bytes.data, bytes.len); reader_left(&r);) {
		uint64_t number = entry->entry_size == 8 ? reader_u64(&r) : reader_u32(&r);
		if (entry->is_signed)
			number = (uint64_t)insn_sign_extend((int64_t)number, entry->entry_size);
		int32_t row = listing_row_at(listing,
					     entry->base + number - listing->method->code.address);
		if (r.failed || row == NO_ROW || (!number && !entry->count))
			return false;
		vec_push(out, row);
	}
	return bytes.len;
}

static void read_cases(struct switch_site *site, struct value entry, struct case_rows *out)
{
	struct listing *listing = site->listing;
	if (entry.is_in_slot) {
		struct code_constant found = listing_ask_constant(
			listing, site->program,
			(struct constant_query){ASK_MEMORY, listing->arch->word_size, entry.table});
		entry = (struct value){.entry_size = 4, .base = listing->method->code.address};
		if (found.kind == CONSTANT_CASES && !add_entries(listing, &entry, found.bytes, out))
			out->len = 0;
		return;
	}
	uint32_t count = entry.count ? entry.count : room_for(listing, &entry);
	for (bool goes_on = true; goes_on && out->len < count;) {
		size_t wanted =
			entry.count ? count - out->len : MIN(count - out->len, ENTRIES_PER_READ);
		struct code_constant found = listing_ask_constant(
			listing, site->program,
			(struct constant_query){ASK_MEMORY, (uint32_t)wanted * entry.entry_size,
						entry.table + out->len * entry.entry_size});
		goes_on = (found.kind == CONSTANT_READ_ONLY || found.kind == CONSTANT_AMID_CODE) &&
			  add_entries(listing, &entry, found.bytes, out);
	}
	if (out->len < entry.count)
		out->len = 0;
}

bool listing_find_cases(struct listing *listing, struct program *program)
{
	struct value registers[GPR_COUNT_MAX];
	struct switch_site site = {listing, program, registers};
	struct case_rows found = {0};
	size_t searched = 0;
	bool any = false;
	vec_each (row, &listing->rows) {
		if (row->insn.flow != FLOW_JUMP || row->insn.operands[0].kind == INSN_TARGET)
			continue;
		searched += listing->rows.len;
		if (searched > SEARCH_ROWS_MAX) {
			static const struct row_cases unread;
			row->cases = &unread;
			continue;
		}
		struct value entry = destination_of(&site, row);
		if (entry.kind != ENTRY)
			continue;
		found.len = 0;
		read_cases(&site, entry, &found);
		struct row_cases *cases = arena_alloc(&listing->texts, 1,
						      sizeof(*cases) + found.len * sizeof(int32_t));
		vec_each (target, &found) {
			cases->rows[cases->count++] = *target;
			listing->rows.items[*target].label = "";
			any = true;
		}
		cases->table = entry.table;
		row->cases = cases;
	}
	vec_deinit(&found);
	return any;
}

// A table in a precompiled image would otherwise be named by its offset, which changes with every
// build.
static void name_table(struct listing *listing, uint64_t table)
{
	uint64_t address;
	vec_each (row, &listing->rows) {
		address = (uint64_t)row->insn.operands[1].value;
		bool takes_address = row->insn.operation == OPERATION_TAKE_ADDRESS
					     ? insn_memory_address(&row->insn, &address)
					     : row->insn.is_absolute64 &&
						       row->insn.operands[1].kind == INSN_IMMEDIATE;
		if (!takes_address || address != table ||
		    listing_row_at(listing, address - listing->method->code.address) != NO_ROW)
			continue;
		row->refers_to = "jump table";
		if (listing->options.diffable)
			row->insn.operands[1].text = "<jump table>";
	}
}

void listing_name_cases(struct listing *listing)
{
	struct strbuf *text = &listing->scratch;
	vec_each (row, &listing->rows) {
		if (!row->cases || !row->cases->table)
			continue;
		name_table(listing, row->cases->table);
		if (!row->cases->count)
			continue;
		size_t named = listing->options.diffable ? CASES_MAX : CASES_NAMED_MAX;
		strbuf_truncate(text, 0);
		for (uint32_t i = 0; i < MIN(row->cases->count, named); i++)
			strbuf_printf(text, "%s%s", i ? ", " : "cases: ",
				      listing->rows.items[row->cases->rows[i]].label);
		strbuf_add(text, row->cases->count > named ? ", ..." : "");
		row->refers_to = arena_strdup(&listing->texts, text->data);
	}
}
