#include "jitobject/lines.h"

#include <inttypes.h>

#include "base/sorted.h"
#include "jitobject/forms.h"

enum { PATH_BYTES_PER_ITEM = 16, MD5_SIZE = 16 };

struct line_program {
	struct object *object;
	struct form_context form;
	uint8_t instruction_length, line_range, opcode_base;
	int8_t line_base;
	bool starts_as_statement;
	const uint8_t *operand_counts; // of the standard opcodes, from 1
	struct bytes strings, line_strings;
	const char *unit_folder;
	VEC(const char *) folders;
	VEC(struct source_file) files;

	struct line_row row; // the machine's registers
	size_t sequence;     // the first row of the open one
	VEC(struct line_row) rows;
	bool marks_prologues, has_statements;
};

static const char *join(struct object *object, const char *folder, const char *name)
{
	while (name[0] == '.' && name[1] == '/')
		name += 2;
	if (name[0] == '/' || !folder || !folder[0] || strcmp(folder, ".") == 0)
		return name;
	if (!name[0] || strcmp(name, ".") == 0)
		return folder;
	size_t len = strlen(folder);
	if (!object_spend(object, (len + strlen(name)) / PATH_BYTES_PER_ITEM))
		return name;
	return arena_printf(&object->arena, "%s%s%s", folder, folder[len - 1] == '/' ? "" : "/",
			    name);
}

static void add_folder(struct line_program *p, const char *name)
{
	// The first is the unit's own, and the others are relative to it.
	const char *path = join(p->object, p->folders.len ? p->folders.items[0] : NULL, name);
	vec_push(&p->folders, path);
}

static void add_file(struct line_program *p, const char *name, uint64_t folder,
		     struct bytes checksum)
{
	const char *parent = folder < p->folders.len ? p->folders.items[folder] : NULL;
	const char *path = name ? join(p->object, parent, name) : NULL;
	// LLVM writes zeros for a file that has none, where another file has one.
	static const uint8_t no_checksum[MD5_SIZE];
	if (checksum.len != MD5_SIZE || memcmp(checksum.data, no_checksum, MD5_SIZE) == 0)
		checksum.len = 0;
	vec_push(&p->files, (struct source_file){path, checksum});
}

static bool read_plain_file(struct line_program *p, struct reader *r)
{
	const char *name = reader_string(r);
	if (!name[0])
		return false;
	add_file(p, name, reader_uleb(r), (struct bytes){0});
	reader_uleb(r); // time
	reader_uleb(r); // size
	return object_spend(p->object, 1);
}

static void read_plain_paths(struct line_program *p, struct reader *r)
{
	add_folder(p, p->unit_folder ? p->unit_folder : "");
	for (const char *name; (name = reader_string(r))[0] && object_spend(p->object, 1);)
		add_folder(p, name);
	add_file(p, NULL, 0, (struct bytes){0}); // files count from 1
	while (read_plain_file(p, r))
		;
}

static const char *text_of(struct line_program *p, struct form_value value)
{
	if (value.class == FORM_STRING_OFFSET)
		return object_string_at(p->object, p->strings, value.number);
	if (value.class == FORM_LINE_STRING_OFFSET)
		return object_string_at(p->object, p->line_strings, value.number);
	return value.class == FORM_TEXT ? (const char *)value.block.data : NULL;
}

// Version 5 says first which fields each folder or file has.
static void read_described_paths(struct line_program *p, struct reader *r, bool are_files)
{
	uint8_t field_count = reader_u8(r);
	struct reader first_field = *r;
	for (unsigned i = 0; i < field_count * 2U; i++)
		reader_uleb(r);
	for (uint64_t left = reader_uleb(r); left && !r->failed; left--) {
		struct reader fields = first_field;
		const char *name = NULL;
		uint64_t folder = 0;
		struct bytes checksum = {0};
		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = reader_uleb(&fields);
			struct form_value value;
			r->failed |= !form_read(r, p->form, reader_uleb(&fields), 0, &value);
			if (content == DW_LNCT_path)
				name = text_of(p, value);
			else if (content == DW_LNCT_directory_index)
				folder = value.number;
			else if (content == DW_LNCT_MD5)
				checksum = value.block;
		}
		r->failed |= !name || !object_spend(p->object, field_count);
		if (are_files)
			add_file(p, name, folder, checksum);
		else
			add_folder(p, name ? name : "");
	}
}

// Leaves `r` at the first opcode. Returns what is wrong, or NULL.
static const char *read_header(struct line_program *p, struct reader *r)
{
	if (r->failed)
		return "is longer than the section";
	p->form.version = reader_u16(r);
	if (p->form.version < 2 || p->form.version > 5)
		return "has a version other than 2 to 5";
	if (p->form.version == 5)
		reader_u16(r); // the sizes of addresses and segments
	struct reader header = reader_sub(r, reader_uint(r, p->form.offset_size));
	p->instruction_length = reader_u8(&header);
	if (p->form.version >= 4 && reader_u8(&header) == 0 && !header.failed)
		return "has a maximum_operations_per_instruction of 0";
	p->starts_as_statement = reader_u8(&header);
	p->line_base = (int8_t)reader_u8(&header);
	p->line_range = reader_u8(&header);
	p->opcode_base = reader_u8(&header);
	p->operand_counts = reader_take(&header, p->opcode_base - UINT64_C(1));
	if (p->form.version < 5) {
		read_plain_paths(p, &header);
	} else {
		read_described_paths(p, &header, false);
		read_described_paths(p, &header, true);
	}
	return header.failed ? "has a header that is damaged, or longer than its header_length"
			     : NULL;
}

static void start_sequence(struct line_program *p)
{
	p->row = (struct line_row){.line = 1, .file = 1, .is_statement = p->starts_as_statement};
	p->sequence = p->rows.len;
}

static void add_row(struct line_program *p)
{
	p->row.order = (uint32_t)p->rows.len;
	p->row.goes_back =
		p->rows.len > p->sequence && vec_last(&p->rows)->address > p->row.address;
	p->has_statements |= p->row.is_statement;
	vec_push(&p->rows, p->row);
	p->row.ends_prologue = false;
}

static void end_sequence(struct line_program *p)
{
	// Rows at the very end cover nothing.
	while (p->rows.len > p->sequence && vec_last(&p->rows)->address == p->row.address)
		p->rows.len--;
	p->row.ends_sequence = true;
	if (p->rows.len > p->sequence)
		add_row(p);
	start_sequence(p);
}

static void run_extended(struct line_program *p, struct reader *r)
{
	struct reader operands = reader_sub(r, reader_uleb(r));
	switch (reader_u8(&operands)) {
	case DW_LNE_end_sequence:
		end_sequence(p);
		break;
	case DW_LNE_set_address:
		p->row.address = reader_uint(&operands, MIN(reader_left(&operands), 8));
		break;
	case DW_LNE_define_file:
		read_plain_file(p, &operands);
		break;
	default:
		break;
	}
}

// By a special opcode, or by what const_add_pc borrows from one. False if that cannot be done.
static bool advance(struct line_program *p, uint8_t opcode, bool with_line)
{
	if (p->line_range == 0)
		return false;
	int adjusted = opcode - p->opcode_base;
	p->row.address += (uint64_t)(adjusted / p->line_range) * p->instruction_length;
	if (with_line) {
		p->row.line += (uint32_t)(p->line_base + adjusted % p->line_range);
		add_row(p);
	}
	return true;
}

static bool run_opcode(struct line_program *p, struct reader *r)
{
	uint8_t opcode = reader_u8(r);
	if (opcode >= p->opcode_base)
		return advance(p, opcode, true);
	switch (opcode) {
	case 0:
		run_extended(p, r);
		break;
	case DW_LNS_copy:
		add_row(p);
		break;
	case DW_LNS_advance_pc:
		p->row.address += reader_uleb(r) * p->instruction_length;
		break;
	case DW_LNS_advance_line:
		p->row.line += (uint32_t)reader_sleb(r);
		break;
	case DW_LNS_set_file:
		p->row.file = (uint32_t)reader_uleb(r);
		break;
	case DW_LNS_negate_stmt:
		p->row.is_statement = !p->row.is_statement;
		break;
	case DW_LNS_const_add_pc:
		return advance(p, UINT8_MAX, false);
	case DW_LNS_fixed_advance_pc:
		p->row.address += reader_u16(r);
		break;
	case DW_LNS_set_prologue_end:
		p->row.ends_prologue = p->marks_prologues = true;
		break;
	default:
		for (unsigned i = 0; i < p->operand_counts[opcode - 1]; i++)
			reader_uleb(r);
	}
	return true;
}

static const char *run(struct line_program *p, struct reader *r)
{
	const char *problem = NULL;
	start_sequence(p);
	while (reader_left(r) && !problem && object_spend(p->object, 1))
		if (!run_opcode(p, r))
			problem = "uses special opcodes with a line_range of 0";
	for (size_t i = p->sequence; i < p->rows.len; i++)
		p->rows.items[i].is_unended = true;
	return r->failed ? "ends in the middle of an opcode" : problem;
}

static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left;
	const struct line_row *b = right;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->ends_sequence != b->ends_sequence)
		return a->ends_sequence ? -1 : 1;
	return COMPARE(a->order, b->order);
}

struct line_table *line_table_read(struct object *object, uint64_t offset, const char *folder)
{
	struct line_program p = {
		.object = object,
		.form.address_size = (uint8_t)object->word,
		.unit_folder = folder,
		.strings = object_contents(object, ".debug_str"),
		.line_strings = object_contents(object, ".debug_line_str"),
	};
	struct bytes bytes = object_contents(object, ".debug_line");
	struct reader section = reader_of(bytes.data, bytes.len);
	reader_seek(&section, offset);
	struct reader r = form_read_contribution(&section, &p.form.offset_size);
	const char *problem = offset >= bytes.len ? "is outside the section" : read_header(&p, &r);
	if (!problem)
		problem = run(&p, &r);
	if (problem)
		object_fault(object, PART_LINES, "the table at .debug_line+0x%" PRIx64 " %s",
			     offset, problem);

	struct line_table *table = arena_new(&object->arena, struct line_table);
	table->version = p.form.version;
	table->has_statements = p.has_statements;
	table->marks_prologues = p.marks_prologues;
	vec_sort(&p.rows, compare_rows);
	object_keep(object, &p.rows, &table->rows, &table->row_count);
	object_keep(object, &p.files, &table->files, &table->file_count);
	vec_deinit(&p.folders);
	return table;
}

const struct source_file *line_table_file(const struct line_table *table, uint64_t index)
{
	return index < table->file_count && table->files[index].path ? &table->files[index] : NULL;
}

size_t line_table_seek(const struct line_table *table, uint64_t address)
{
	return BISECT(i, table->row_count, table->rows[i].address < address);
}
