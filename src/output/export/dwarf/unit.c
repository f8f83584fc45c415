#include "output/export/dwarf/unit.h"

#include "arch/frames.h"
#include "arch/isa.h"
#include "output/export/labels.h"
#include "program/arrivals.h"
#include "program/unwind/frame_rules.h"
#include "runtime/debug.h"
#include "runtime/objects.h"

enum { VERSION = 4, CIE_VERSION = 1 };

// gdb skips no prologue in a unit from GCC 4.5 or later that has a location list, since it then
// knows the arguments' places from the first instruction on.
#define PRODUCER "jitglass"
#define PRODUCER_FOR_ENTRY_BREAKS "GNU C 4.5 as imitated by " PRODUCER

static const char *path_of(struct dwarf_unit *unit, const struct source_file *file)
{
	const struct symbol_options *options = unit->options;
	const char *path = options->path_of ? options->path_of(options->arg, file) : file->path;
	return bytemap_intern(&unit->paths, label_of_text(path, &unit->scratch));
}

void dwarf_put_range(const struct dwarf_unit *unit, struct jg_buffer *out, uint64_t first,
		     uint64_t second)
{
	jg_put_address(out, first, unit->entries.is_32_bit);
	jg_put_address(out, second, unit->entries.is_32_bit);
}

uint32_t dwarf_file_number(struct dwarf_unit *unit, const struct source_file *file)
{
	return jg_line_writer_file(&unit->lines, path_of(unit, file));
}

static bool has_line(const struct code_position *position, uint32_t size)
{
	return position->line && position->file && position->offset < size;
}

// The writer wants a line at offset 0, and then only changes of line at ascending offsets. Code
// without a line of its own counts to the one before. Returns the first position that has one.
static const struct code_position *write_lines(struct dwarf_unit *unit, struct jg_function function,
					       const struct code_positions *positions)
{
	VEC(struct jitglass_line) lines = {0};
	const struct code_position *first = NULL;
	vec_each (position, positions) {
		if (!has_line(position, function.size))
			continue;
		first = first ? first : position;
		struct jitglass_line line = {lines.len ? position->offset : 0, position->line,
					     path_of(unit, position->file)};
		lines.len -= lines.len && vec_last(&lines)->offset >= line.offset;
		if (!lines.len || vec_last(&lines)->line != line.line ||
		    vec_last(&lines)->file != line.file)
			vec_push(&lines, line);
	}
	function.lines = lines.items;
	function.line_count = (uint32_t)lines.len;
	jg_line_writer_add(&unit->lines, &function);
	vec_deinit(&lines);
	return first;
}

static void write_common_rules(struct jg_buffer *frames, const struct arch *arch)
{
	size_t start = jg_begin_length(frames);
	jg_put_u32(frames, UINT32_MAX);
	JG_PUT_BYTES(frames, CIE_VERSION, 0, 1); // no augmentation, and code counts in bytes
	jg_put_sleb(frames, FRAME_RULES_DATA_ALIGNMENT);
	jg_put_u8(frames, arch_return_column(arch));
	frame_rules_at_entry(arch, frames);
	jg_pad(frames, start);
	jg_end_length(frames, start);
}

static void write_frame_rules(struct dwarf_unit *unit, const struct method *code,
			      const struct frame_rules *rules)
{
	struct jg_buffer *frames = &unit->parts[JG_FRAME];
	if (!frames->size)
		write_common_rules(frames, program_info(unit->program)->arch);
	size_t start = jg_begin_length(frames);
	jg_put_u32(frames, 0);
	dwarf_put_range(unit, frames, code->address, code->size);
	jg_put(frames, rules->items, rules->len);
	jg_pad(frames, start);
	jg_end_length(frames, start);
}

static bool returns_buffer(struct program *program, struct program_method *method,
			   const struct method_info *info, size_t argument)
{
	const struct arch *arch = program_info(program)->arch;
	const char *os = program_info(program)->os;
	const struct calling_convention *convention = arch_convention(arch, os);
	struct strbuf code = {0};
	struct error *err = program_method_code(program, method, &code);
	bool does = !err && argument < convention->register_count &&
		    arrival_is_returned(arch, os, &method->code,
					(struct bytes){(const uint8_t *)code.data, code.len},
					&info->marks, convention->registers[argument]);
	error_destroy(err);
	strbuf_deinit(&code);
	return does;
}

static enum result_place place_of_result(struct program *program, struct program_method *method,
					 const struct method_info *info)
{
	const struct variable_type *type = &info->variables.result;
	if (type->shape != SHAPE_STRUCT || !type->object)
		return RESULT_AS_IN_C;
	const char *roles =
		program_method_summary(program, method, INFO_ARGUMENTS)->arguments.roles;
	const char *buffer = strchr(roles, ARGUMENT_RETURN_BUFFER);
	if (!runtime_debug_of(type->object->rt->ops)->has_own_struct_results)
		return buffer ? RESULT_AT_ADDRESS : RESULT_AS_IN_C;
	if (buffer)
		return returns_buffer(program, method, info, (size_t)(buffer - roles))
			       ? RESULT_AT_ADDRESS
			       : RESULT_NOT_KNOWN;
	const struct arch *arch = program_info(program)->arch;
	return type->size && type->size <= arch->word_size && !arch->isa->convention->stack_word
		       ? RESULT_IN_WORD
		       : RESULT_NOT_KNOWN;
}

static void write_function(struct dwarf_unit *unit, const struct jg_member *member,
			   struct program_method *method, struct method_info *info)
{
	struct dwarf_entries *entries = &unit->entries;
	const struct jg_function *function = member->function;
	program_method_variables(unit->program, method,
				 INFO_LINES | INFO_INLINEES | INFO_FRAME_RULES, info);
	if (unit->options->add_lines)
		unit->options->add_lines(unit->options->arg, method, &info->positions);
	if (info->frame_rules.len)
		write_frame_rules(unit, &method->code, &info->frame_rules);
	const struct code_position *first = write_lines(unit, *function, &info->positions);
	dwarf_write_origins(unit, info);

	die_begin(entries, DW_TAG_subprogram, true);
	die_text(entries, DW_AT_name, program_method_name(unit->program, method));
	die_flag(entries, DW_AT_external);
	die_flag(entries, DW_AT_prototyped);
	die_address(entries, DW_AT_low_pc, function->address);
	die_number(entries, DW_AT_high_pc, function->size);
	uint8_t frame_base = DW_OP_call_frame_cfa;
	die_expression(entries, DW_AT_frame_base,
		       (struct jg_buffer){.data = &frame_base, .size = 1});
	if (first && !first->inlinee) {
		die_number(entries, DW_AT_decl_file, dwarf_file_number(unit, first->file));
		die_number(entries, DW_AT_decl_line, first->line);
	}
	if (info->variables.result.name)
		die_result_type(&unit->types, &info->variables.result,
				place_of_result(unit->program, method, info));
	die_end(entries);
	dwarf_write_scopes(unit, &method->code, info);
	die_end_children(entries);
}

static void write_empty_location_list(struct dwarf_unit *unit)
{
	die_begin(&unit->entries, DW_TAG_variable, false);
	die_text(&unit->entries, DW_AT_name, "<" PRODUCER ">");
	die_flag(&unit->entries, DW_AT_artificial);
	die_type(&unit->types, &(struct variable_type){"bool", SHAPE_BOOL, 1, NULL});
	die_offset(&unit->entries, DW_AT_location, unit->parts[JG_LOC].size);
	die_end(&unit->entries);
	dwarf_put_range(unit, &unit->parts[JG_LOC], 0, 0);
}

static void begin_unit(struct dwarf_unit *unit)
{
	struct dwarf_entries *entries = &unit->entries;
	jg_put_u16(entries->info, VERSION);
	jg_put_u32(entries->info, 0); // where the abbreviations are
	jg_put_u8(entries->info, program_info(unit->program)->arch->word_size);
	die_begin(entries, DW_TAG_compile_unit, true);
	die_text(entries, DW_AT_producer,
		 unit->options->breaks_at_entry ? PRODUCER_FOR_ENTRY_BREAKS : PRODUCER);
	die_number(entries, DW_AT_language, DW_LANG_C99);
	die_text(entries, DW_AT_name, "<generated>");
	die_address(entries, DW_AT_low_pc, 0);
	die_offset(entries, DW_AT_ranges, 0);
	die_offset(entries, DW_AT_stmt_list, 0);
	die_end(entries);
	if (unit->options->breaks_at_entry)
		write_empty_location_list(unit);
}

void dwarf_write_unit(struct program *program, const struct jg_member *members,
		      struct program_method *const *methods, size_t count,
		      const struct symbol_options *options, struct jg_buffer parts[JG_DWARF_PARTS])
{
	struct dwarf_unit unit = {
		.program = program,
		.options = options,
		.parts = parts,
		.entries = {.info = &parts[JG_INFO], .abbreviations = &parts[JG_ABBREV]},
		.types = {.entries = &unit.entries,
			  .word_size = program_info(program)->arch->word_size,
			  .unloaded = options->unloaded_types},
	};
	unit.entries.is_32_bit = unit.lines.is_32_bit = unit.types.word_size == 4;
	size_t length = jg_begin_length(&parts[JG_INFO]);
	begin_unit(&unit);
	struct method_info info = {0};
	for (size_t i = 0; i < count; i++)
		if (methods[i])
			write_function(&unit, &members[i], methods[i], &info);
	method_info_deinit(&info);
	dwarf_types_finish(&unit.types);
	die_end_children(&unit.entries);
	jg_end_length(&parts[JG_INFO], length);
	dwarf_entries_finish(&unit.entries);
	jg_line_writer_finish(&unit.lines, &parts[JG_LINE]);
	bytemap_deinit(&unit.paths);
	bytemap_deinit(&unit.origins);
	strbuf_deinit(&unit.scratch);
}
