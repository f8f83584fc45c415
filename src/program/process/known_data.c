// Lists the data that a JIT may have copied into any method of a process, since it inlines: the
// values of static readonly fields, and the strings, tables and wide numbers of code without a
// file.
#include "base/text.h"
#include "cil/field_data.h"
#include "program/process/live.h"
#include "runtime/il.h"

struct data_walk {
	struct program *program;
	datum_visit_fn *visit;
	void *arg;
	struct il_text il;
	struct cil_code initialiser;
};

// As in Vector128.Create(1, 2), TimeSpan.FromSeconds(30) or new Guid("...").
static bool only_builds_value(const struct cil_method *callee)
{
	const struct cil_class *class = callee->owner ? cil_class_of(callee->owner) : NULL;
	return class && callee->signature && callee->signature->params->len &&
	       ((class->value_type && (strcmp(class->space, "System") == 0 ||
				       strcmp(class->space, "System.Numerics") == 0)) ||
		strcmp(class->space, "System.Runtime.Intrinsics") == 0);
}

static bool keeps_constant(const struct cil_code *code, const struct cil_instruction *at)
{
	enum cil_operation operation = at->opcode->operation;
	if (operation != OP_CALL && operation != OP_NEWOBJ)
		return operation == OP_LDC || operation == OP_LDC_I4 || operation == OP_LDSTR ||
		       operation == OP_CONV || operation == OP_NOP;
	struct cil_item callee = cil_code_item(code, (uint32_t)at->operand);
	return callee.kind == ITEM_METHOD && only_builds_value(callee.method);
}

// Whether the type's initialiser makes the field of nothing but constants in the file.
static bool is_constant_in_file(struct data_walk *walk, struct cil_module *module, uint32_t row)
{
	struct cil_code *code = &walk->initialiser;
	const struct cil_field *field = module->path ? cil_field_at(module, row, NULL) : NULL;
	const struct cil_method *method =
		field && !field->flaw ? cil_find_method(field->owner, ".cctor", NULL) : NULL;
	if (!method || !cil_has_code(module, method->row))
		return false;
	struct error *err = cil_code_read(module, method->row, code);
	bool is_set = false, is_constant = !err, so_far = true;
	enum cil_operation previous = OP_NOP;
	error_destroy(err);
	struct cil_instruction at;
	for (uint32_t offset = 0; is_constant && offset < code->body.code.len; offset += at.size) {
		if (cil_decode(code, offset, &at) != DECODED)
			return false;
		if (at.opcode->operation != OP_STSFLD) {
			so_far = so_far && keeps_constant(code, &at);
			previous = at.opcode->operation;
			continue;
		}
		struct cil_item stored = cil_code_item(code, (uint32_t)at.operand);
		if (stored.kind == ITEM_FIELD && strcmp(stored.field->name, field->name) == 0) {
			is_set = true;
			is_constant = so_far;
		}
		// A copy of the value may be left for the next statement.
		so_far = previous != OP_DUP;
		previous = OP_STSFLD;
	}
	return is_set && is_constant;
}

static void visit_static(void *arg, const struct static_value *value)
{
	struct data_walk *walk = arg;
	struct reader r = reader_of(value->bytes.data, value->bytes.len);
	if (value->kind == STATIC_TABLE)
		walk->visit(walk->arg, DATUM_TABLE, value->bytes);
	else if ((value->kind == STATIC_STRUCT ||
		  !number_is_plain(reader_uint(&r, r.len), r.len)) &&
		 !is_constant_in_file(walk, value->module, value->row))
		walk->visit(walk->arg, value->kind == STATIC_STRUCT ? DATUM_STRUCT : DATUM_FIELD,
			    value->bytes);
}

// A DynamicMethod is never inlined, so it is left out.
static void visit_emitted(void *arg, const struct method_name *name, const struct cil_code *code,
			  const struct error *why)
{
	(void)name, (void)why;
	struct data_walk *walk = arg;
	if (!code || !code->method || !code->method->owner)
		return;
	il_text_of_code(code, &walk->il);
	il_each_datum(walk->program, &walk->il, walk->visit, walk->arg);
}

static void visit_loaded_from_bytes(void *arg, struct cil_module *module)
{
	struct data_walk *walk = arg;
	if (module->path)
		return;
	struct reader heap = reader_of(module->md.user_strings.data, module->md.user_strings.len);
	struct strbuf text = {0};
	for (struct bytes units; next_user_string(&heap, &units);) {
		strbuf_truncate(&text, 0);
		utf8_add_utf16_literal(&text, units.data, units.len / sizeof(uint16_t));
		if (!program_is_literal(walk->program, text.data))
			walk->visit(walk->arg, DATUM_TEXT, units);
	}
	strbuf_deinit(&text);
	struct field_data_index tables = {0};
	field_data_index_build(&tables, &module->image, &module->md);
	vec_each (table, &tables)
		walk->visit(walk->arg, DATUM_TABLE, table->bytes);
	vec_deinit(&tables);
}

void live_each_datum(struct program *program, datum_visit_fn *visit, void *arg)
{
	struct live_program *live = live_of(program);
	struct data_walk walk = {.program = program, .visit = visit, .arg = arg};
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->data)
			rt->ops->data->each_datum(rt, visit, arg);
		if (!rt->ops->il)
			continue;
		rt->ops->il->each_static(rt, visit_static, &walk);
		error_destroy(rt->ops->il->each_emitted(rt, visit_emitted, &walk));
		error_destroy(rt->ops->il->each_module(rt, visit_loaded_from_bytes, &walk));
	}
	if (!target_alive(live->env.target))
		visit(arg, DATUM_UNKNOWN, (struct bytes){0});
	il_text_deinit(&walk.il);
	cil_code_deinit(&walk.initialiser);
}
