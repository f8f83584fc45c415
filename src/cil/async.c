#include "cil/async.h"

#include "base/text.h"
#include "cil/code.h"

enum machine_field async_field_role(const char *name)
{
	static const struct {
		const char *state, *builder, *awaiter_prefix;
	} compilers[] = {
		{"<>1__state", "<>t__builder", "<>u__"},
		{"$State", "$Builder", "$A"},
		{"$PC", "$builder", "$awaiter"},
	};
	for (size_t i = 0; i < ARRAY_LEN(compilers); i++) {
		if (strcmp(name, compilers[i].state) == 0)
			return MACHINE_STATE;
		if (strcmp(name, compilers[i].builder) == 0)
			return MACHINE_BUILDER;
		if (text_starts_with(name, compilers[i].awaiter_prefix))
			return MACHINE_AWAITER;
	}
	return MACHINE_OTHER;
}

// What the instructions of MoveNext() have done so far, in the order in which they stand.
struct reading {
	const struct metadata *md;
	struct il_lines lines;
	size_t next_line;
	struct il_line line; // the last that is not hidden
	bool is_hidden;
	int32_t constant;
	struct await_point point;
	uint64_t loaded;	 // the last variable
	struct map stored_lines; // by variable: the index of the line that last set it, plus 1
	size_t shown_line;	 // likewise, of `line`
};

// A field's token, or a local's number, which is below all of those.
static void note_store(struct reading *reading, uint64_t variable)
{
	if (!reading->is_hidden)
		map_insert(&reading->stored_lines, variable, NULL)->number = reading->shown_line;
}

// `await using` and `await foreach` dispose in hidden code, after the last line of their body. That
// await counts to the line that made the resource.
static void note_disposal(struct reading *reading)
{
	const union map_value *stored = map_find(&reading->stored_lines, reading->loaded);
	if (reading->is_hidden && stored && stored->number)
		reading->line = reading->lines.items[stored->number - 1];
}

static void note_call(struct reading *reading, const char *name, struct await_points *out)
{
	if (strcmp(name, "DisposeAsync") == 0)
		note_disposal(reading);
	bool suspends = strcmp(name, "AwaitUnsafeOnCompleted") == 0 ||
			strcmp(name, "AwaitOnCompleted") == 0;
	if (!suspends || !reading->point.awaiter || reading->point.state < 0)
		return;
	reading->point.line = reading->line;
	vec_push(out, reading->point);
	reading->point.awaiter = NULL;
}

static void note_field(struct reading *reading, const struct cil_instruction *insn)
{
	const char *name = metadata_member_name(reading->md, (uint32_t)insn->operand);
	enum machine_field role = async_field_role(name);
	if (role == MACHINE_AWAITER)
		reading->point.awaiter = name;
	if (insn->opcode->operation != OP_STFLD)
		reading->loaded = (uint64_t)insn->operand;
	else if (role == MACHINE_STATE)
		reading->point.state = reading->constant;
	else
		note_store(reading, (uint64_t)insn->operand);
}

static void note(struct reading *reading, const struct cil_instruction *insn,
		 struct await_points *out)
{
	while (reading->next_line < reading->lines.len &&
	       reading->lines.items[reading->next_line].il_offset <= insn->offset) {
		struct il_line line = reading->lines.items[reading->next_line++];
		reading->is_hidden = !line.line;
		if (line.line) {
			reading->line = line;
			reading->shown_line = reading->next_line;
		}
	}
	switch (insn->opcode->operation) {
	case OP_LDC_I4:
		reading->constant = (int32_t)insn->operand;
		break;
	case OP_LDLOC:
	case OP_LDLOCA:
		reading->loaded = (uint64_t)insn->operand;
		break;
	case OP_STLOC:
		note_store(reading, (uint64_t)insn->operand);
		break;
	case OP_LDFLD:
	case OP_LDFLDA:
	case OP_STFLD:
		note_field(reading, insn);
		break;
	case OP_CALL:
	case OP_CALLVIRT:
		note_call(reading, metadata_member_name(reading->md, (uint32_t)insn->operand), out);
		break;
	default:
		break;
	}
}

bool async_read_awaits(struct cil_class *machine, const struct cil_symbols *symbols,
		       struct await_points *out)
{
	const struct cil_module *module = machine->module;
	struct named_rows bodies = cil_methods_named(machine, "MoveNext");
	if (!bodies.len)
		return false;
	uint32_t row = bodies.items[0].row;
	struct cil_code code = {0};
	error_destroy(cil_body_read(cil_image_body(&module->image, &module->md, row), &code.body));
	struct reading reading = {.md = &module->md, .point.state = MACHINE_RUNNING};
	cil_symbols_read_lines(symbols, row, &reading.lines);
	uint32_t at = 0;
	for (struct cil_instruction insn;
	     at < code.body.code.len && cil_decode(&code, at, &insn) == DECODED; at += insn.size)
		note(&reading, &insn, out);
	bool is_read = at && at == code.body.code.len;
	vec_deinit(&reading.lines);
	map_deinit(&reading.stored_lines);
	cil_code_deinit(&code);
	return is_read;
}

// The attribute's argument is a type's name, "Shop.Cart+<Load>d__3", with some characters escaped.
static bool names_nested_type(struct bytes attribute, const char *name)
{
	struct reader r = reader_of(attribute.data, attribute.len);
	reader_u16(&r); // the prologue
	size_t left = reader_compressed(&r), name_left = strlen(name);
	const uint8_t *text = reader_take(&r, left);
	for (; text && left && name_left; left--) {
		if (text[left - 1] == (uint8_t)name[name_left - 1])
			name_left--;
		else if (text[left - 1] != '\\')
			return false;
	}
	return text && left && text[left - 1] == '+';
}

uint32_t async_method_of(const struct cil_class *machine)
{
	static const char *const attributes[] = {"AsyncStateMachineAttribute",
						 "AsyncIteratorStateMachineAttribute"};
	const struct metadata *md = &machine->module->md;
	if (!machine->enclosing)
		return 0;
	struct row_list methods = metadata_list(md, COL_TYPE_DEF_METHODS, machine->enclosing->row);
	for (uint32_t row; (row = metadata_list_next(md, &methods));)
		for (size_t i = 0; i < ARRAY_LEN(attributes); i++) {
			uint32_t found = metadata_find_attribute(md, TOKEN(TABLE_METHOD, row),
								 attributes[i], 0);
			if (found &&
			    names_nested_type(metadata_blob(md, COL_ATTRIBUTE_VALUE, found),
					      machine->name))
				return row;
		}
	return 0;
}
