#include "debug_info.h"

#include "dwarf_constants.h"

enum abbreviation {
	UNIT = 1,
	BASE_TYPE,
	POINTER,
	VOID_POINTER,
	FUNCTION,
	VOID_FUNCTION,
	SOURCELESS_FUNCTION,
	SOURCELESS_VOID_FUNCTION,
	PARAMETER,
	MOVING_PARAMETER,
	LOCAL,
	MOVING_LOCAL,
};

// clang-format off
#define NAME DW_AT_name, DW_FORM_string
#define TYPE DW_AT_type, DW_FORM_ref4
#define SIZE DW_AT_byte_size, DW_FORM_data1
#define SUBPROGRAM DW_TAG_subprogram, true, NAME, DW_AT_low_pc, DW_FORM_addr, \
	DW_AT_high_pc, DW_FORM_data4, DW_AT_frame_base, DW_FORM_exprloc, \
	DW_AT_external, DW_FORM_flag_present, DW_AT_prototyped, DW_FORM_flag_present
#define SOURCE DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata
#define NO_SOURCE DW_AT_artificial, DW_FORM_flag_present
#define ONE_PLACE DW_AT_location, DW_FORM_exprloc
#define PLACE_LIST DW_AT_location, DW_FORM_sec_offset
#define END 0, 0

// Each: its code, its tag, whether it has children, and pairs of attribute and form.
static const uint8_t abbreviation_table[] = {
	UNIT, DW_TAG_compile_unit, true, NAME, DW_AT_producer, DW_FORM_string,
		DW_AT_language, DW_FORM_data1, DW_AT_low_pc, DW_FORM_addr,
		DW_AT_ranges, DW_FORM_sec_offset, DW_AT_stmt_list, DW_FORM_sec_offset, END,
	BASE_TYPE, DW_TAG_base_type, false, NAME, SIZE, DW_AT_encoding, DW_FORM_data1, END,
	POINTER, DW_TAG_pointer_type, false, SIZE, TYPE, END,
	VOID_POINTER, DW_TAG_pointer_type, false, SIZE, END,
	FUNCTION, SUBPROGRAM, SOURCE, TYPE, END,
	VOID_FUNCTION, SUBPROGRAM, SOURCE, END,
	SOURCELESS_FUNCTION, SUBPROGRAM, NO_SOURCE, TYPE, END,
	SOURCELESS_VOID_FUNCTION, SUBPROGRAM, NO_SOURCE, END,
	PARAMETER, DW_TAG_formal_parameter, false, NAME, TYPE, ONE_PLACE, END,
	MOVING_PARAMETER, DW_TAG_formal_parameter, false, NAME, TYPE, PLACE_LIST, END,
	LOCAL, DW_TAG_variable, false, NAME, TYPE, ONE_PLACE, END,
	MOVING_LOCAL, DW_TAG_variable, false, NAME, TYPE, PLACE_LIST, END,
	0,
};
// clang-format on

// lldb recognises a base type by its name in C.
static const struct {
	const char *name;
	uint8_t size, encoding;
} base_types[JG_BASE_TYPE_COUNT] = {
	[JITGLASS_BOOL] = {"_Bool", 1, DW_ATE_boolean},
	[JITGLASS_CHAR] = {"char", 1, DW_ATE_signed_char},
	[JITGLASS_INT8] = {"signed char", 1, DW_ATE_signed},
	[JITGLASS_UINT8] = {"unsigned char", 1, DW_ATE_unsigned},
	[JITGLASS_INT16] = {"short", 2, DW_ATE_signed},
	[JITGLASS_UINT16] = {"unsigned short", 2, DW_ATE_unsigned},
	[JITGLASS_INT32] = {"int", 4, DW_ATE_signed},
	[JITGLASS_UINT32] = {"unsigned int", 4, DW_ATE_unsigned},
	[JITGLASS_INT64] = {"long", 8, DW_ATE_signed},
	[JITGLASS_UINT64] = {"unsigned long", 8, DW_ATE_unsigned},
	[JITGLASS_FLOAT] = {"float", 4, DW_ATE_float},
	[JITGLASS_DOUBLE] = {"double", 8, DW_ATE_float},
};

// The offset of the type's entry, which is written here if it is new. 0 for void.
static uint32_t type_entry(struct jg_info_writer *writer, uint32_t type)
{
	uint32_t *known = &writer->types[type / JG_POINTER_STEP][type % JG_POINTER_STEP];
	if (*known || type == JITGLASS_VOID)
		return *known;
	struct jg_buffer *info = writer->info;
	uint32_t pointee = type < JG_POINTER_STEP ? 0 : type_entry(writer, type - JG_POINTER_STEP);
	*known = (uint32_t)info->size;
	if (type < JG_POINTER_STEP) {
		jg_put_u8(info, BASE_TYPE);
		jg_put_string(info, base_types[type].name);
		JG_PUT_BYTES(info, base_types[type].size, base_types[type].encoding);
	} else {
		JG_PUT_BYTES(info, pointee ? POINTER : VOID_POINTER, sizeof(void *));
		if (pointee)
			jg_put_u32(info, pointee);
	}
	return *known;
}

// Writes the expression after its length, which takes `length_size` bytes.
static void put_place(struct jg_buffer *out, size_t length_size,
		      const struct jitglass_variable *variable)
{
	size_t start = out->size, length = 0;
	jg_put(out, &length, length_size);
	uint8_t reg = jg_dwarf_register(variable->reg);
	if (variable->place == JITGLASS_IN_FRAME) {
		jg_put_u8(out, variable->reg == JG_FRAME_ADDRESS ? DW_OP_fbreg : DW_OP_breg0 + reg);
		jg_put_sleb(out, variable->offset);
	} else if (reg < 32) {
		jg_put_u8(out, DW_OP_reg0 + reg);
	} else {
		JG_PUT_BYTES(out, DW_OP_regx, reg);
	}
	length = out->size - start - length_size;
	jg_patch(out, start, &length, length_size);
}

static void put_place_list(struct jg_buffer *out, const struct jg_function *function,
			   const struct jitglass_variable *first,
			   const struct jitglass_variable *end)
{
	for (const struct jitglass_variable *entry = first; entry < end; entry++) {
		jg_put_u64(out, function->address + entry->start);
		jg_put_u64(out, function->address + entry->end);
		put_place(out, 2, entry);
	}
	jg_put_repeated(out, 0, 2 * sizeof(function->address));
}

static void put_variables(struct jg_info_writer *writer, const struct jg_function *function,
			  uint32_t from, uint32_t to, enum abbreviation fixed,
			  enum abbreviation moving)
{
	while (from < to) {
		const struct jitglass_variable *first = &function->variables[from++];
		bool is_fixed = first->start == 0 && first->end == function->size;
		jg_put_u8(writer->info, is_fixed ? fixed : moving);
		jg_put_string(writer->info, first->name);
		jg_put_u32(writer->info, type_entry(writer, first->type));
		if (is_fixed) {
			put_place(writer->info, 1, first);
			continue;
		}
		while (from < to && strcmp(function->variables[from].name, first->name) == 0)
			from++;
		jg_put_u32(writer->info, writer->locations->size);
		put_place_list(writer->locations, function, first, function->variables + from);
	}
}

void jg_info_writer_begin(struct jg_info_writer *writer, const char *unit_name)
{
	struct jg_buffer *info = writer->info;
	jg_begin_length(info);
	jg_put_u16(info, DWARF_VERSION);
	jg_put_u32(info, 0); // in .debug_abbrev
	JG_PUT_BYTES(info, sizeof(void *), UNIT);
	jg_put_string(info, unit_name);
	jg_put_string(info, "libjitglass");
	jg_put_u8(info, DW_LANG_C99); // lldb shows no variables in a language that it does not know
	jg_put_u64(info, 0);	      // the base of ranges and place lists, which are thus absolute
	jg_put_u32(info, 0);	      // in .debug_ranges
	jg_put_u32(info, 0);	      // in .debug_line
}

void jg_info_writer_add(struct jg_info_writer *writer, const struct jg_function *function)
{
	// Types come first, as children of the unit, for later functions to share.
	uint32_t result = type_entry(writer, function->return_type);
	for (uint32_t i = 0; i < function->variable_count; i++)
		type_entry(writer, function->variables[i].type);

	struct jg_buffer *info = writer->info;
	if (function->line_count > 0)
		jg_put_u8(info, result ? FUNCTION : VOID_FUNCTION);
	else
		jg_put_u8(info, result ? SOURCELESS_FUNCTION : SOURCELESS_VOID_FUNCTION);
	jg_put_string(info, function->name);
	jg_put_u64(info, function->address);
	jg_put_u32(info, function->size);
	JG_PUT_BYTES(info, 1, DW_OP_call_frame_cfa);
	if (function->line_count > 0) {
		jg_put_uleb(info, jg_line_writer_file(writer->lines, function->lines[0].file));
		jg_put_uleb(info, function->lines[0].line);
	}
	if (result)
		jg_put_u32(info, result);
	put_variables(writer, function, 0, function->parameter_count, PARAMETER, MOVING_PARAMETER);
	put_variables(writer, function, function->parameter_count, function->variable_count, LOCAL,
		      MOVING_LOCAL);
	jg_put_u8(info, 0);
}

void jg_info_writer_finish(struct jg_info_writer *writer, struct jg_buffer *abbreviations)
{
	jg_put_u8(writer->info, 0);
	jg_end_length(writer->info, 0);
	jg_put(abbreviations, abbreviation_table, sizeof(abbreviation_table));
}
