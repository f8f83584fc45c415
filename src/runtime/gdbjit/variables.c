// Turns DWARF's location expressions into places (DWARF 5, section 2.6).
#include <dwarf.h>

#include "runtime/gdbjit/state.h"

enum { PIECES_MAX = 64 };

struct converter {
	const struct method *method;
	unsigned word_size;
	struct storage frame_base; // is the address that it says; STORED_NOWHERE if it is not known
	uint32_t prologue_end;
	struct arena *storage;
};

// One operation. The three kinds that name a register have it in `reg`.
struct operation {
	enum { READS_REGISTER, ADDS_TO_REGISTER, PUSHES_NUMBER, IS_OTHER } form;
	uint8_t code;
	uint64_t reg, number;
};

// One that cannot be evaluated makes the reader fail, since its length may not be known.
static struct operation read_operation(struct reader *r, unsigned word_size)
{
	struct operation op = {IS_OTHER, .code = reader_u8(r)};
	uint8_t code = op.code;
	if ((code >= DW_OP_reg0 && code <= DW_OP_reg31) || code == DW_OP_regx) {
		op.form = READS_REGISTER;
		op.reg = code == DW_OP_regx ? reader_uleb(r) : (uint64_t)code - DW_OP_reg0;
	} else if ((code >= DW_OP_breg0 && code <= DW_OP_breg31) || code == DW_OP_bregx) {
		op.form = ADDS_TO_REGISTER;
		op.reg = code == DW_OP_bregx ? reader_uleb(r) : (uint64_t)code - DW_OP_breg0;
		op.number = (uint64_t)reader_sleb(r);
	} else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		op = (struct operation){PUSHES_NUMBER, code, 0, (uint64_t)code - DW_OP_lit0};
	} else if (code == DW_OP_constu || code == DW_OP_consts || code == DW_OP_addr) {
		op.form = PUSHES_NUMBER;
		op.number = code == DW_OP_addr	   ? reader_uint(r, word_size)
			    : code == DW_OP_constu ? reader_uleb(r)
						   : (uint64_t)reader_sleb(r);
	} else if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
		reader_take(r, 1U << (code - DW_OP_const1u) / 2);
	} else if (code == DW_OP_piece || code == DW_OP_plus_uconst) {
		op.number = reader_uleb(r);
	} else if (code == DW_OP_fbreg) {
		op.number = (uint64_t)reader_sleb(r);
	} else if (code == DW_OP_implicit_value) {
		struct reader bytes = reader_sub(r, reader_uleb(r));
		r->failed |= bytes.len > sizeof(op.number);
		op.number = reader_uint(&bytes, MIN(bytes.len, sizeof(op.number)));
	} else if (code == DW_OP_pick || code == DW_OP_deref_size) {
		reader_u8(r);
	} else if (code == DW_OP_entry_value || code == DW_OP_GNU_entry_value) {
		reader_take(r, reader_uleb(r));
	} else if (code == DW_OP_convert) {
		reader_uleb(r);
	} else {
		r->failed |= code == DW_OP_bra || code == DW_OP_skip ||
			     ((code < DW_OP_deref || code > DW_OP_ne) &&
			      code != DW_OP_stack_value && code != DW_OP_call_frame_cfa);
	}
	r->failed |= op.reg > UINT16_MAX;
	return op;
}

// A computed location must stand by itself, so a DW_OP_fbreg at its start is spelt out.
static struct storage computed(const struct converter *c, struct operation first,
			       struct bytes expression, size_t first_size)
{
	struct storage base = c->frame_base;
	if (first.code != DW_OP_fbreg)
		return (struct storage){STORED_AS_COMPUTED, .expression = expression};
	if (!base.kind || base.reg > DW_OP_breg31 - DW_OP_breg0)
		return (struct storage){0};
	uint64_t offset = (uint64_t)base.offset + first.number;
	struct strbuf ops = {0};
	if (base.kind == STORED_AT_CFA)
		strbuf_add_char(&ops, (char)DW_OP_call_frame_cfa);
	else
		strbuf_add_bytes(&ops, (uint8_t[]){(uint8_t)(DW_OP_breg0 + base.reg), 0}, 2);
	strbuf_add_char(&ops, DW_OP_const8u);
	strbuf_add_bytes(&ops, &offset, sizeof(offset));
	strbuf_add_char(&ops, DW_OP_plus);
	strbuf_add_bytes(&ops, expression.data + first_size, expression.len - first_size);
	struct storage part = {
		STORED_AS_COMPUTED,
		.expression = {arena_memdup(c->storage, ops.data, ops.len), ops.len}};
	strbuf_deinit(&ops);
	return part;
}

static struct storage convert_piece(const struct converter *c, struct bytes expression)
{
	struct reader r = reader_of(expression.data, expression.len);
	struct operation first = read_operation(&r, c->word_size);
	size_t first_size = r.pos;
	uint8_t last = reader_left(&r) == 1 ? reader_u8(&r) : 0;
	if (r.failed || first.code == DW_OP_entry_value || first.code == DW_OP_GNU_entry_value)
		return (struct storage){0};
	struct storage part = {.reg = (uint16_t)first.reg, .offset = (int64_t)first.number};
	if (first.code == DW_OP_fbreg) {
		part = c->frame_base;
		part.offset = (int64_t)((uint64_t)part.offset + first.number);
	} else if (first.code == DW_OP_call_frame_cfa) {
		part.kind = STORED_AT_CFA;
	} else if (first.code == DW_OP_implicit_value) {
		part.kind = STORED_AS_CONSTANT;
	} else if (first.form == PUSHES_NUMBER) {
		part.kind = last == DW_OP_stack_value ? STORED_AS_CONSTANT : STORED_AT_ADDRESS;
		last = last == DW_OP_stack_value ? 0 : last;
	} else if (first.form != IS_OTHER) {
		part.kind = first.form == READS_REGISTER ? STORED_IN_REGISTER : STORED_AT_REGISTER;
	}
	return part.kind && !last && !reader_left(&r) ? part
						      : computed(c, first, expression, first_size);
}

// Gives the number of parts, which is 0 if nothing of the value can be had.
static uint32_t convert(const struct converter *c, struct bytes expression,
			struct storage parts[PIECES_MAX])
{
	struct reader r = reader_of(expression.data, expression.len);
	uint32_t count = 0;
	bool has_any = false;
	for (size_t start = 0; reader_left(&r) && count < PIECES_MAX;) {
		size_t end = r.pos;
		struct operation op = read_operation(&r, c->word_size);
		bool is_piece = op.code == DW_OP_piece;
		if (r.failed || (is_piece && op.number - 1 >= INT32_MAX / PIECES_MAX))
			break;
		if (!is_piece && (reader_left(&r) || count))
			continue;
		parts[count] = convert_piece(c, (struct bytes){expression.data + start,
							       (is_piece ? end : r.pos) - start});
		parts[count].size = is_piece ? (uint32_t)op.number : 0;
		has_any |= parts[count++].kind != STORED_NOWHERE;
		start = r.pos;
	}
	return has_any ? count : 0;
}

static struct offset_range offsets_of(const struct method *method, struct range range)
{
	uint64_t start = method->address;
	return (struct offset_range){(uint32_t)MIN(MAX(range.start, start) - start, method->size),
				     (uint32_t)MIN(MAX(range.end, start) - start, method->size)};
}

static void set_places(const struct converter *c, const struct scoped_variable *from,
		       struct code_variable *variable)
{
	struct variable_places places = {0};
	for (size_t i = 0; i < from->location_count; i++) {
		struct storage parts[PIECES_MAX];
		uint32_t count = convert(c, from->locations[i].expression, parts);
		struct offset_range range = offsets_of(c->method, from->locations[i].range);
		// A place in the frame is claimed for the prologue too, which has yet to fill it.
		if (count && !from->has_list &&
		    (parts[0].kind == STORED_AT_REGISTER || parts[0].kind == STORED_AT_CFA))
			range.start = MAX(range.start, c->prologue_end);
		variable_places_add(&places, c->storage, range, parts, count);
	}
	variable_take_places(variable, &places, c->storage);
	vec_deinit(&places);
}

// As in gdb, the prologue is the code of the first row.
static uint32_t find_prologue_end(const struct method *method, const struct line_table *table)
{
	size_t next = table ? line_table_seek(table, method->address + 1) : 0;
	uint64_t end =
		table && next < table->row_count ? table->rows[next].address - method->address : 0;
	return end < method->size ? (uint32_t)end : 0;
}

static void add_variable(struct gdbjit *jit, const struct converter *c,
			 const struct scoped_variable *from, struct code_variables *out)
{
	struct code_variable variable = {
		.name = from->name,
		.kind = from->is_parameter ? VARIABLE_ARGUMENT : VARIABLE_LOCAL,
		.inline_depth = from->inline_depth,
		.type = variable_type_of(gdbjit_object_type(jit, from->type)),
	};
	struct offset_ranges scope = {0};
	for (size_t i = 0; i < from->scope.count; i++)
		vec_push(&scope, offsets_of(c->method, from->scope.ranges[i]));
	if (scope.len)
		variable_take_scope(&variable, &scope, c->storage);
	vec_deinit(&scope);
	set_places(c, from, &variable);
	vec_push(out, variable);
}

void gdbjit_read_variables(struct runtime *rt, const struct method *method,
			   struct code_variables *out)
{
	struct gdbjit *jit = (struct gdbjit *)rt;
	const struct description *description;
	const struct debug_subprogram *subprogram =
		gdbjit_function_of(rt, method, &description)->subprogram;
	if (!subprogram || !subprogram->unit->has_variables) {
		out->why_missing = "The JIT's object has no DWARF for variables.";
		return;
	}
	const struct described_code *code = code_map_entry_of(rt, method);
	struct known_object *known = &jit->known.items[code->object];
	if (!known->variables)
		known->variables = variable_reader_create(&known->description->object);
	struct converter c = {.method = method,
			      .word_size = target_arch(rt->env->target)->word_size,
			      .prologue_end = find_prologue_end(method, subprogram->unit->lines),
			      .storage = &out->texts};
	struct storage base = convert_piece(&c, subprogram->frame_base);
	base.kind = base.kind == STORED_IN_REGISTER ? STORED_AT_REGISTER : base.kind;
	if (base.kind == STORED_AT_REGISTER || base.kind == STORED_AT_CFA)
		c.frame_base = base;
	struct scoped_variables found = {0};
	variable_reader_read(known->variables, subprogram, &found);
	for (int pass = 0; pass < 2; pass++)
		vec_each (from, &found)
			if (from->is_parameter == (pass == 0))
				add_variable(jit, &c, from, out);
	vec_deinit(&found);
}
