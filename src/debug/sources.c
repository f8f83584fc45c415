// The source files that gdb lists. It reads whatever is at a path, so it gets the recorded path
// only where that has the text that was compiled, and otherwise a path in the private folder.
#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "debug/symbols.h"
#include "select/name_parts.h"

enum { FILE_NAME_MAX = 200 };

// With empty `text`, no file is made there.
static const char *keep_text(struct symbols *symbols, const char *name, struct bytes text,
			     struct arena *storage)
{
	char *folder = xasprintf("%s/source-%u", symbols->folder, ++symbols->file_count);
	const char *path = arena_printf(storage, "%s/%.*s", folder, FILE_NAME_MAX, name);
	if (text.len && mkdir(folder, S_IRWXU) == 0)
		error_destroy(file_create(path, text.data, text.len));
	free(folder);
	return path;
}

const char *symbols_source_path(void *arg, const struct source_file *file)
{
	struct symbols *symbols = arg;
	union map_value *path = &source_file_entry(&symbols->source_paths, file, NULL)->value;
	if (path->text)
		return path->text;
	struct arena *storage = &symbols->source_paths.entries;
	struct program *program = live_program(symbols->live);
	struct diagnostics *diagnostics = program_info(program)->diagnostics;
	size_t warning_count = diagnostics->warnings.len;
	struct bytes text = program_source_text(program, file), there = {0};
	error_destroy(file_map(file->path, &there));
	// Most missing files are never listed, and gdb names one that is.
	while (!there.len && diagnostics->warnings.len > warning_count)
		free(vec_pop(&diagnostics->warnings));
	if (text.len == there.len && (!text.len || memcmp(text.data, there.data, text.len) == 0) &&
	    !strchr(file->path, '\\'))
		path->text = arena_strdup(storage, file->path);
	else
		path->text = keep_text(symbols, source_file_name(file), text, storage);
	file_unmap(&there);
	return path->text;
}

static void add_line(struct strbuf *listing, const char *text)
{
	text_add_escaped(listing, text);
	strbuf_add_char(listing, '\n');
}

// The method's name is line 1, and each row has a line.
static const char *write_listing(struct symbols *symbols, const char *name,
				 const struct il_text *il, struct arena *storage)
{
	struct strbuf listing = {0}, text = {0};
	add_line(&listing, name);
	vec_each (row, &il->rows) {
		strbuf_truncate(&text, 0);
		strbuf_printf(&text, "  IL_%04x: %s%s%s", row->offset, row->opcode,
			      row->operand ? " " : "", row->operand ? row->operand : "");
		add_line(&listing, text.data);
	}
	struct strbuf file = {0};
	name_normalise(name, name_head_length(name), &text);
	for (const char *c = name_last_part(strbuf_text(&text)); *c; c++)
		strbuf_add_char(&file, isalnum((unsigned char)*c) ? *c : '_');
	strbuf_add(&file, ".il");
	const char *path = keep_text(symbols, file.data,
				     (struct bytes){(uint8_t *)listing.data, listing.len}, storage);
	strbuf_deinit(&file);
	strbuf_deinit(&text);
	strbuf_deinit(&listing);
	return path;
}

void symbols_add_bytecode_lines(struct symbols *symbols, struct program_method *method,
				struct code_positions *positions)
{
	struct program *program = live_program(symbols->live);
	bool is_mapped = false;
	vec_each (position, positions) {
		if (position->line && !position->inlinee)
			return;
		is_mapped |= position->il_offset >= 0;
	}
	struct il_text il = {0};
	const char *name = program_method_name(program, method);
	if (is_mapped && name)
		error_destroy(program_method_il(program, method, &il));
	struct source_file *file = arena_new(&positions->texts, struct source_file);
	if (il.rows.len) {
		file->path = write_listing(symbols, name, &il, &symbols->source_paths.entries);
		source_file_entry(&symbols->source_paths, file, NULL)->value.text = file->path;
	}
	vec_each (position, positions) {
		bool is_entry = !position->offset && position->il_offset < 0;
		if (!file->path || (position->il_offset < 0 && !is_entry) || position->inlinee)
			continue;
		uint32_t offset = is_entry ? 0 : (uint32_t)position->il_offset;
		position->file = file;
		position->line =
			1 + (uint32_t)BISECT(i, il.rows.len, il.rows.items[i].offset <= offset);
	}
	il_text_deinit(&il);
}
