#include "runtime/hotspot/layout.h"

#include <stdio.h>

#include "base/text.h"

enum { ROWS_MAX = 1 << 14, NAME_LENGTH_MAX = 256 };

struct table_reader {
	const struct runtime_env *env;
	const struct module *module;
	struct jvm_tables *out;
	struct strbuf key;
	bool lacks_export;
};

// The tables describe their own rows too, in variables such as gHotSpotVMTypeEntrySizeOffset.
static uint64_t exported(struct table_reader *r, const char *table, const char *part)
{
	char name[NAME_LENGTH_MAX];
	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, part);
	struct native_symbol symbol;
	if (native_find_export(r->env->native, r->module, name, &symbol))
		return target_u64(r->env->target, symbol.address);
	r->lacks_export = true;
	return 0;
}

// False at the row that ends a table.
static bool add_to_key(struct table_reader *r, const char *before, uint64_t pointer)
{
	strbuf_add(&r->key, before);
	uint64_t text = target_u64(r->env->target, pointer);
	return text && target_read_string(r->env->target, text, NAME_LENGTH_MAX, &r->key);
}

static const struct bytemap_entry *add_row(struct table_reader *r, uint64_t value)
{
	struct bytemap_entry *row = bytemap_insert(&r->out->rows, r->key.data, r->key.len, NULL);
	row->value.number = value;
	return row;
}

#define each_row(r, row, table)                                                                    \
	for (uint64_t(row) = exported(r, table, "s"),                                              \
	    stride_ = exported(r, table, "EntryArrayStride"), left_ = ROWS_MAX;                    \
	     (row) && stride_ && left_-- && (strbuf_truncate(&(r)->key, 0), true);                 \
	     (row) += stride_)

static void read_fields(struct table_reader *r)
{
	struct target *target = r->env->target;
	uint64_t type = exported(r, "Struct", "EntryTypeNameOffset");
	uint64_t field = exported(r, "Struct", "EntryFieldNameOffset");
	uint64_t is_static = exported(r, "Struct", "EntryIsStaticOffset");
	uint64_t offset = exported(r, "Struct", "EntryOffsetOffset");
	uint64_t address = exported(r, "Struct", "EntryAddressOffset");
	each_row(r, row, "Struct")
	{
		if (!add_to_key(r, "", row + type) || !add_to_key(r, "::", row + field))
			break;
		uint64_t column = target_u32(target, row + is_static) ? address : offset;
		const struct bytemap_entry *added = add_row(r, target_u64(target, row + column));
		if (text_starts_with(added->key, "StubRoutines::_"))
			vec_push(&r->out->stub_variables, added);
	}
}

static void read_types(struct table_reader *r)
{
	uint64_t name = exported(r, "Type", "EntryTypeNameOffset");
	uint64_t size = exported(r, "Type", "EntrySizeOffset");
	each_row(r, row, "Type")
	{
		if (!add_to_key(r, "sizeof ", row + name))
			break;
		add_row(r, target_u64(r->env->target, row + size));
	}
}

static void name_trap_code(const struct bytemap_entry *row, const char *prefix, const char **names)
{
	if (text_starts_with(row->key, prefix) && !text_ends_with(row->key, "LIMIT") &&
	    row->value.number < TRAP_CODES_MAX)
		names[row->value.number] = row->key + strlen(prefix);
}

static void read_constants(struct table_reader *r, const char *table, size_t size)
{
	uint64_t name = exported(r, table, "EntryNameOffset");
	uint64_t column = exported(r, table, "EntryValueOffset");
	each_row(r, row, table)
	{
		uint64_t value = 0;
		if (!add_to_key(r, "", row + name) ||
		    !target_read(r->env->target, row + column, &value, size))
			break;
		const struct bytemap_entry *added = add_row(r, value);
		name_trap_code(added, "Deoptimization::Reason_", r->out->trap_reasons);
		name_trap_code(added, "Deoptimization::Action_", r->out->trap_actions);
	}
}

bool jvm_tables_read(const struct runtime_env *env, const struct module *module,
		     struct jvm_tables *out)
{
	struct table_reader r = {.env = env, .module = module, .out = out};
	read_fields(&r);
	read_types(&r);
	read_constants(&r, "IntConstant", sizeof(uint32_t));
	read_constants(&r, "LongConstant", sizeof(uint64_t));
	strbuf_deinit(&r.key);
	return !r.lacks_export;
}

uint64_t jvm_tables_find(const struct jvm_tables *tables, const char *names)
{
	for (size_t len; *names; names += len + (names[len] == '|')) {
		len = strcspn(names, "|");
		const struct bytemap_entry *row = bytemap_find(&tables->rows, names, len);
		if (row)
			return row->value.number;
	}
	return ABSENT;
}

void jvm_tables_deinit(struct jvm_tables *tables)
{
	bytemap_deinit(&tables->rows);
	vec_deinit(&tables->stub_variables);
}

const char *jvm_layout_fill(const struct jvm_tables *tables, struct jvm_layout *ret)
{
	static const struct {
		size_t member;
		const char *names;
		bool is_needed;
	} rows[] = {
#define AS_NEEDED(member, names) {offsetof(struct jvm_layout, member), names, true},
#define AS_OPTIONAL(member, names) {offsetof(struct jvm_layout, member), names, false},
		LAYOUT(AS_NEEDED, AS_OPTIONAL)};
	const char *lacking = NULL;
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		uint64_t value = jvm_tables_find(tables, rows[i].names);
		memcpy((char *)ret + rows[i].member, &value, sizeof(value));
		if (value == ABSENT && rows[i].is_needed && !lacking)
			lacking = rows[i].names;
	}
	return lacking;
}
