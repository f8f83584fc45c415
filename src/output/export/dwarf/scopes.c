// What lies inside a function's entry. A debugger finds names by going outwards from the innermost
// scope, so the blocks of variables and the inlined calls are made into one tree.
#include "output/export/dwarf/unit.h"

enum { NESTING_MAX = 256 }; // a deeper scope is left out, with all that is in it

// The function itself is number 0. Its inlined calls follow under their own numbers, then blocks.
struct scope {
	struct offset_ranges ranges;
	uint32_t inline_depth;
	VEC(uint32_t) children;
	VEC(const struct code_variable *) variables;
};

struct tree {
	struct dwarf_unit *unit;
	const struct method *code;
	const struct method_info *info;
	VEC(struct scope) scopes;
};

static void add_range(struct offset_ranges *ranges, struct offset_range range)
{
	if (ranges->len && vec_last(ranges)->end == range.start)
		vec_last(ranges)->end = range.end;
	else if (range.start < range.end)
		vec_push(ranges, range);
}

static bool contains(const struct offset_ranges *outer, const struct offset_ranges *inner)
{
	size_t at = 0;
	vec_each (range, inner) {
		while (at < outer->len && outer->items[at].end < range->end)
			at++;
		if (at == outer->len || outer->items[at].start > range->start)
			return false;
	}
	return true;
}

static bool is_block(const struct tree *tree, uint32_t number)
{
	return number > tree->info->inlinees.len;
}

// The innermost block of `owner` that has all of these ranges, or `owner` itself.
static uint32_t block_around(const struct tree *tree, uint32_t owner,
			     const struct offset_ranges *ranges)
{
	for (size_t i = 0; i < tree->scopes.items[owner].children.len;) {
		uint32_t child = tree->scopes.items[owner].children.items[i++];
		if (is_block(tree, child) && contains(&tree->scopes.items[child].ranges, ranges)) {
			owner = child;
			i = 0;
		}
	}
	return owner;
}

static void add_inlined_calls(struct tree *tree)
{
	const struct code_positions *positions = &tree->info->positions;
	const struct inlinees *inlinees = &tree->info->inlinees;
	vec_each (inlinee, inlinees) {
		uint32_t depth = tree->scopes.items[inlinee->caller].inline_depth + 1;
		vec_push(&tree->scopes, (struct scope){.inline_depth = depth});
	}
	vec_each (position, positions) {
		uint32_t end = position == vec_last(positions) ? UINT32_MAX : position[1].offset;
		for (uint32_t number = position->inlinee; number;
		     number = inlinees->items[number - 1].caller)
			add_range(&tree->scopes.items[number].ranges,
				  (struct offset_range){position->offset,
							MIN(end, tree->code->size)});
	}
}

// The function or inlined call that a variable belongs to. False if that cannot be told.
static bool find_owner(const struct tree *tree, const struct code_variable *variable, uint32_t *ret)
{
	*ret = 0;
	if (variable->inline_depth && (variable->scope_count || variable->place_count)) {
		const struct code_position *position =
			code_position_at(&tree->info->positions,
					 variable->scope_count ? variable->scope[0].start
							       : variable->places[0].range.start);
		*ret = position ? position->inlinee : 0;
	}
	while (tree->scopes.items[*ret].inline_depth > variable->inline_depth)
		*ret = tree->info->inlinees.items[*ret - 1].caller;
	return tree->scopes.items[*ret].inline_depth == variable->inline_depth;
}

static void add_variable(struct tree *tree, const struct code_variable *variable)
{
	uint32_t number;
	if (!find_owner(tree, variable, &number))
		return;
	struct offset_ranges ranges = {0};
	for (uint32_t i = 0; variable->kind == VARIABLE_LOCAL && i < variable->scope_count; i++)
		add_range(&ranges,
			  (struct offset_range){variable->scope[i].start,
						MIN(variable->scope[i].end, tree->code->size)});
	if (ranges.len)
		number = block_around(tree, number, &ranges);
	if (ranges.len && !contains(&ranges, &tree->scopes.items[number].ranges)) {
		vec_push(&tree->scopes.items[number].children, (uint32_t)tree->scopes.len);
		number = (uint32_t)tree->scopes.len;
		vec_push(&tree->scopes, (struct scope){.ranges = ranges});
	} else {
		vec_deinit(&ranges);
	}
	vec_push(&tree->scopes.items[number].variables, variable);
}

static uint64_t extent_of(const struct code_variable *variable)
{
	if (variable->kind == VARIABLE_ARGUMENT || !variable->scope_count)
		return UINT64_MAX;
	uint64_t extent = 0;
	for (uint32_t i = 0; i < variable->scope_count; i++)
		extent += variable->scope[i].end - variable->scope[i].start;
	return extent;
}

static int outermost_first(const void *left, const void *right)
{
	const struct code_variable *a = *(const struct code_variable *const *)left;
	const struct code_variable *b = *(const struct code_variable *const *)right;
	return extent_of(a) != extent_of(b) ? COMPARE(extent_of(b), extent_of(a)) : COMPARE(a, b);
}

static void build(struct tree *tree)
{
	vec_push(&tree->scopes, (struct scope){0});
	add_range(&tree->scopes.items[0].ranges, (struct offset_range){0, tree->code->size});
	add_inlined_calls(tree);
	VEC(const struct code_variable *) variables = {0};
	vec_each (variable, &tree->info->variables)
		vec_push(&variables, variable);
	vec_sort(&variables, outermost_first);
	vec_each (variable, &variables)
		add_variable(tree, *variable);
	vec_deinit(&variables);
	for (uint32_t number = 1; !is_block(tree, number); number++) {
		const struct offset_ranges *ranges = &tree->scopes.items[number].ranges;
		uint32_t parent =
			block_around(tree, tree->info->inlinees.items[number - 1].caller, ranges);
		if (ranges->len)
			vec_push(&tree->scopes.items[parent].children, number);
	}
}

static void put_storage(struct jg_buffer *ops, const struct storage *part)
{
	switch (part->kind) {
	case STORED_IN_REGISTER:
	case STORED_AT_REGISTER: {
		bool is_value = part->kind == STORED_IN_REGISTER && !part->hop_count;
		jg_put_u8(ops, is_value ? DW_OP_regx : DW_OP_bregx);
		jg_put_uleb(ops, part->reg);
		if (!is_value)
			jg_put_sleb(ops, part->kind == STORED_AT_REGISTER ? part->offset : 0);
		break;
	}
	case STORED_AT_CFA:
	case STORED_AT_ADDRESS:
	case STORED_AS_CONSTANT:
		jg_put_u8(ops, part->kind == STORED_AT_CFA ? DW_OP_fbreg : DW_OP_consts);
		jg_put_sleb(ops, part->offset);
		if (part->kind == STORED_AS_CONSTANT && !part->hop_count)
			jg_put_u8(ops, DW_OP_stack_value);
		break;
	case STORED_AS_COMPUTED:
		jg_put(ops, part->expression.data, part->expression.len);
		return;
	default:
		return;
	}
	for (uint8_t hop = 0; hop < part->hop_count; hop++) {
		if (hop || storage_is_memory(part))
			jg_put_u8(ops, DW_OP_deref);
		jg_put_u8(ops, DW_OP_consts);
		jg_put_sleb(ops, part->hops[hop]);
		jg_put_u8(ops, DW_OP_plus);
	}
}

static void put_place(const struct dwarf_unit *unit, struct jg_buffer *list,
		      const struct method *code, const struct variable_place *place)
{
	size_t start = list->size;
	dwarf_put_range(unit, list, code->address + place->range.start,
			code->address + MIN(place->range.end, code->size));
	size_t length_at = list->size;
	jg_put_u16(list, 0);
	for (uint32_t i = 0; i < place->part_count; i++) {
		put_storage(list, &place->parts[i]);
		if (place->parts[i].size) {
			jg_put_u8(list, DW_OP_piece);
			jg_put_uleb(list, place->parts[i].size);
		}
	}
	size_t length = list->size - length_at - sizeof(uint16_t);
	jg_patch(list, length_at, &length, sizeof(uint16_t));
	if (length > UINT16_MAX || place->range.start >= code->size)
		list->size = start;
}

static void write_variable(const struct tree *tree, const struct code_variable *variable)
{
	struct dwarf_unit *unit = tree->unit;
	struct jg_buffer *list = &unit->parts[JG_LOC];
	die_begin(&unit->entries,
		  variable->kind == VARIABLE_ARGUMENT ? DW_TAG_formal_parameter : DW_TAG_variable,
		  false);
	die_text(&unit->entries, DW_AT_name, variable->name);
	die_type(&unit->types, &variable->type);
	if (variable->place_count) {
		die_offset(&unit->entries, DW_AT_location, list->size);
		for (uint32_t i = 0; i < variable->place_count; i++)
			put_place(unit, list, tree->code, &variable->places[i]);
		dwarf_put_range(unit, list, 0, 0);
	}
	die_end(&unit->entries);
}

static union map_value *origin_of(struct dwarf_unit *unit, const struct inlinee *inlinee)
{
	const char *name = inlinee->name ? inlinee->name : "";
	return &bytemap_insert(&unit->origins, name, strlen(name), NULL)->value;
}

void dwarf_write_origins(struct dwarf_unit *unit, const struct method_info *info)
{
	vec_each (inlinee, &info->inlinees) {
		union map_value *origin = origin_of(unit, inlinee);
		if (origin->number)
			continue;
		origin->number = die_begin(&unit->entries, DW_TAG_subprogram, false);
		die_text(&unit->entries, DW_AT_name, inlinee->name);
		die_number(&unit->entries, DW_AT_inline, DW_INL_inlined);
		die_end(&unit->entries);
	}
}

static void begin_scope(const struct tree *tree, uint32_t number)
{
	struct dwarf_unit *unit = tree->unit;
	struct dwarf_entries *entries = &unit->entries;
	struct jg_buffer *list = &unit->parts[JG_RANGES];
	const struct inlinee *call =
		is_block(tree, number) ? NULL : &tree->info->inlinees.items[number - 1];
	die_begin(entries, call ? DW_TAG_inlined_subroutine : DW_TAG_lexical_block, true);
	if (call)
		die_reference(entries, DW_AT_abstract_origin,
			      (uint32_t)origin_of(unit, call)->number);
	if (call && call->file) {
		die_number(entries, DW_AT_call_file, dwarf_file_number(unit, call->file));
		die_number(entries, DW_AT_call_line, call->line);
	}
	die_offset(entries, DW_AT_ranges, list->size);
	die_end(entries);
	vec_each (range, &tree->scopes.items[number].ranges) {
		dwarf_put_range(unit, list, tree->code->address + range->start,
				tree->code->address + range->end);
	}
	dwarf_put_range(unit, list, 0, 0);
}

static void write_contents(const struct tree *tree, const struct scope *scope, unsigned nesting)
{
	vec_each (variable, &scope->variables)
		write_variable(tree, *variable);
	for (size_t i = 0; nesting < NESTING_MAX && i < scope->children.len; i++) {
		begin_scope(tree, scope->children.items[i]);
		write_contents(tree, &tree->scopes.items[scope->children.items[i]], nesting + 1);
		die_end_children(&tree->unit->entries);
	}
}

void dwarf_write_scopes(struct dwarf_unit *unit, const struct method *code,
			const struct method_info *info)
{
	struct tree tree = {.unit = unit, .code = code, .info = info};
	build(&tree);
	write_contents(&tree, &tree.scopes.items[0], 0);
	vec_each (scope, &tree.scopes) {
		vec_deinit(&scope->ranges);
		vec_deinit(&scope->children);
		vec_deinit(&scope->variables);
	}
	vec_deinit(&tree.scopes);
}
