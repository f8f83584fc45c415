// With DOTNET_RichDebugInfo=1 the JIT records the tree of the calls that it inlined, and which of
// them each statement is from (InlineTreeNode and RichOffsetMapping in inc/cordebuginfo.h).
#include "cil/code.h"
#include "runtime/dotnet/debug_info.h"
#include "runtime/dotnet/describe.h"

enum {
	NODE_SIZE_MIN = 9, // a MethodDesc's address and three nibbles
	DEPTH_MAX = 1000,  // the JIT's own limit, whatever its settings
};

// Node 0 is the method itself, and the number of any other is that of its inlinee.
struct node {
	uint64_t method;
	uint32_t call_offset; // in the IL of its caller
	uint32_t child, sibling, caller, depth;
	const struct callee *callee;
	struct il_line call;
};

// What all the nodes of one method share.
struct callee {
	const char *name, *module;
	struct dotnet_module *home; // NULL for a method that no metadata defines
	uint32_t row;
	struct il_lines lines;
};

struct statement {
	uint32_t offset, node, il_offset;
};

struct tree {
	VEC(struct node) nodes;
	VEC(struct statement) statements; // in the order of the code
	bool has_other_il;
	struct map callees; // by MethodDesc
};

// A difference from the value before, with its sign in the lowest bit.
static uint32_t take_changed(struct bits *bits, uint32_t before)
{
	uint32_t number = take_number(bits);
	return number & 1 ? before - (number >> 1) : before + (number >> 1);
}

static bool decode_tree(struct bytes encoded, struct tree *tree)
{
	struct bits bits = {.bytes = reader_of(encoded.data, encoded.len)};
	uint32_t nodes = take_number(&bits), statements = take_number(&bits);
	if (!nodes || nodes > encoded.len / NODE_SIZE_MIN)
		return false;
	for (struct node node = {.call_offset = (uint32_t)IL_PROLOGUE}; tree->nodes.len < nodes;) {
		node.method = take_bits(&bits, 32);
		node.method |= (uint64_t)take_bits(&bits, 32) << 32;
		node.call_offset = take_changed(&bits, node.call_offset);
		node.child = take_changed(&bits, node.child);
		node.sibling = take_changed(&bits, node.sibling);
		vec_push(&tree->nodes, node);
	}
	for (struct statement at = {.il_offset = (uint32_t)IL_PROLOGUE}; statements; statements--) {
		bool wraps = __builtin_add_overflow(at.offset, take_number(&bits), &at.offset);
		at.node = take_changed(&bits, at.node);
		at.il_offset = take_changed(&bits, at.il_offset);
		take_number(&bits); // why a debugger may stop here
		if (bits.bytes.failed || wraps || at.node >= nodes)
			return false;
		vec_push(&tree->statements, at);
	}
	return !bits.bytes.failed;
}

// False unless each node but the first has one caller, with a lower number.
static bool find_callers(struct tree *tree)
{
	struct node *nodes = tree->nodes.items;
	for (uint32_t caller = 0; caller < tree->nodes.len; caller++) {
		if ((caller && !nodes[caller].depth) || nodes[caller].depth > DEPTH_MAX)
			return false;
		for (uint32_t child = nodes[caller].child; child; child = nodes[child].sibling) {
			if (child <= caller || child >= tree->nodes.len || nodes[child].depth)
				return false;
			nodes[child].depth = nodes[caller].depth + 1;
			nodes[child].caller = caller;
		}
	}
	return true;
}

static const struct callee *callee_of(struct dotnet *dn, struct tree *tree, uint64_t method,
				      struct arena *texts)
{
	union map_value *known = map_insert(&tree->callees, method, NULL);
	if (known->pointer)
		return known->pointer;
	struct callee *callee = known->pointer = xcalloc(1, sizeof(*callee));
	struct dotnet_code code = {0};
	if (!dotnet_read_method(dn, method, &code.desc))
		return callee;
	struct strbuf name = {0};
	if (dotnet_format_desc(dn, &code.desc, &name))
		callee->name = arena_strdup(texts, name.data);
	strbuf_deinit(&name);
	struct dotnet_module *module;
	if (dotnet_definition_of(dn, &code, &module, &callee->row)) {
		callee->home = module;
		callee->module = arena_strdup(texts, module->name);
		if (!tree->has_other_il || method != tree->nodes.items[0].method)
			dotnet_read_il_lines(dn, module, callee->row, &callee->lines);
	}
	return callee;
}

static struct il_line line_in(const struct node *node, uint32_t il_offset)
{
	const struct il_line *line =
		il_offset <= INT32_MAX ? il_line_at(&node->callee->lines, il_offset) : NULL;
	return line ? *line : (struct il_line){0};
}

// The line of the calls that `caller` makes to methods with the name of `callee`, if they have one
// and the same.
static struct il_line only_line_that_calls(const struct node *caller, const struct callee *callee)
{
	struct il_line found = {0};
	const struct dotnet_module *module = caller->callee->home;
	if (!caller->callee->lines.len || !callee->home)
		return found;
	const char *name = metadata_string(&callee->home->md, COL_METHOD_NAME, callee->row);
	struct cil_code code = {0};
	error_destroy(cil_body_read(
		cil_image_body(&module->image, &module->md, caller->callee->row), &code.body));
	struct cil_instruction insn;
	bool is_clear = true;
	for (uint32_t at = 0; at < code.body.code.len && cil_decode(&code, at, &insn) == DECODED;
	     at += insn.size) {
		if (insn.opcode->operand != OPERAND_METHOD ||
		    strcmp(metadata_member_name(&module->md, (uint32_t)insn.operand), name) != 0)
			continue;
		struct il_line line = line_in(caller, at);
		is_clear &= !found.line || (line.line == found.line && line.file == found.file);
		found = line;
	}
	cil_code_deinit(&code);
	return is_clear ? found : (struct il_line){0};
}

// The JIT of .NET 10 records uninitialised memory as the IL offset of a call. The caller's IL
// mostly tells, and the ordinary map still has the offsets of the method's own calls.
static void recover_calls(struct tree *tree, const struct code_positions *positions)
{
	struct node *nodes = tree->nodes.items;
	vec_each (node, &tree->nodes)
		node->call = only_line_that_calls(&nodes[node->caller], node->callee);
	vec_each (statement, &tree->statements) {
		struct node *outermost = &nodes[statement->node];
		while (outermost->caller)
			outermost = &nodes[outermost->caller];
		const struct code_position *own = code_position_at(positions, statement->offset);
		bool has_code = statement == vec_last(&tree->statements) ||
				statement[1].offset != statement->offset;
		if (has_code && own && own->il_offset >= 0 && !outermost->call.line)
			outermost->call = (struct il_line){.line = own->line, .file = own->file};
	}
}

static void add_inlinees(struct dotnet *dn, struct tree *tree, struct method_info *out)
{
	vec_each (node, &tree->nodes) {
		node->callee = callee_of(dn, tree, node->method, &out->inlinees.texts);
		node->call = line_in(&tree->nodes.items[node->caller], node->call_offset);
	}
	if (dn->layout.major >= 10)
		recover_calls(tree, &out->positions);
	vec_each (node, &tree->nodes)
		if (node->depth)
			vec_push(&out->inlinees, (struct inlinee){.name = node->callee->name,
								  .module = node->callee->module,
								  .file = node->call.file,
								  .line = node->call.line,
								  .caller = node->caller});
}

// The ordinary map has the method's own IL offsets, and its prologues and epilogues, which are in
// no inlined call. The statements cut its positions further.
static void merge_statements(const struct tree *tree, struct code_positions *positions)
{
	struct code_positions own = {positions->items, positions->len, positions->cap, {0}};
	*positions = (struct code_positions){.texts = positions->texts};
	struct code_position outer = {.il_offset = IL_UNMAPPED};
	for (size_t row = 0, next = 0; row < own.len || next < tree->statements.len;) {
		uint32_t offset =
			MIN(row < own.len ? own.items[row].offset : UINT32_MAX,
			    next < tree->statements.len ? tree->statements.items[next].offset
							: UINT32_MAX);
		bool is_own = row < own.len && own.items[row].offset == offset;
		if (is_own)
			outer = own.items[row++];
		// Of the statements that produced no code, only the last says what the code is.
		const struct statement *statement = NULL;
		while (next < tree->statements.len && tree->statements.items[next].offset == offset)
			statement = &tree->statements.items[next++];
		struct code_position position = outer;
		position.offset = offset;
		if (statement && statement->node && !(is_own && outer.il_offset < 0)) {
			struct il_line line =
				line_in(&tree->nodes.items[statement->node], statement->il_offset);
			position.file = line.file;
			position.line = line.line;
			position.inlinee = statement->node;
		}
		vec_push(positions, position);
	}
	vec_deinit(&own);
}

static bool read_tree(struct dotnet *dn, const struct method *method, struct tree *tree)
{
	struct dotnet_code code;
	if (method->kind == KIND_PRECOMPILED || !dotnet_find_code(dn, method, &code))
		return false;
	struct debug_info_parts parts = dotnet_find_debug_info(dn, &code.body);
	struct strbuf copy = {0};
	bool read = parts.inline_tree && parts.inline_tree_size <= DEBUG_INFO_SIZE_MAX &&
		    dotnet_read_bytes(dn, parts.inline_tree, parts.inline_tree_size, &copy) &&
		    decode_tree(bytes_of(&copy), tree) && find_callers(tree);
	strbuf_deinit(&copy);
	tree->has_other_il = read && dotnet_has_other_il(dn, &code);
	return read;
}

void dotnet_read_inlinees(struct runtime *rt, const struct method *method, struct method_info *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct tree tree = {0};
	if (read_tree(dn, method, &tree) && tree.nodes.len > 1) {
		dotnet_read_positions(rt, method, true, &out->positions);
		add_inlinees(dn, &tree, out);
		merge_statements(&tree, &out->positions);
	}
	for (size_t i = 0; i < tree.callees.cap; i++) {
		struct callee *callee =
			tree.callees.slots[i].used ? tree.callees.slots[i].value.pointer : NULL;
		if (callee)
			vec_deinit(&callee->lines);
		free(callee);
	}
	map_deinit(&tree.callees);
	vec_deinit(&tree.nodes);
	vec_deinit(&tree.statements);
}
