#include "listing/source_lines.h"

#include <ctype.h>

#include "base/text.h"

enum { SOURCE_SIZE_MAX = 64 << 20, LINE_SHOWN_MAX = 200 };

struct file_lines {
	const char *text;
	const uint32_t *starts; // one more than there are lines
	size_t count;
};

static struct file_lines *index_lines(struct source_lines *lines, struct bytes file)
{
	struct file_lines *index = arena_new(&lines->starts, struct file_lines);
	if (!file.len || file.len > SOURCE_SIZE_MAX)
		return index;
	// Older Visual Studio saves UTF-16.
	if (file.len >= 2 && memcmp(file.data, "\xff\xfe", 2) == 0) {
		strbuf_truncate(&lines->line, 0);
		utf8_add_utf16(&lines->line, file.data, file.len / 2);
		file.data = arena_memdup(&lines->starts, lines->line.data, lines->line.len);
		file.len = lines->line.len;
	}
	VEC(uint32_t) starts = {0};
	vec_push(&starts, file.len >= 3 && memcmp(file.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
	for (uint32_t i = 0; i < file.len; i++)
		if (file.data[i] == '\n' || i + 1 == file.len ||
		    (file.data[i] == '\r' && file.data[i + 1] != '\n'))
			vec_push(&starts, i + 1);
	index->text = (const char *)file.data;
	index->starts = arena_memdup(&lines->starts, starts.items, starts.len * sizeof(uint32_t));
	index->count = starts.len - 1;
	vec_deinit(&starts);
	return index;
}

const char *source_line(struct source_lines *lines, struct program *program,
			const struct source_file *file, uint32_t number)
{
	struct bytemap_entry *entry = source_file_entry(&lines->files, file, NULL);
	if (!entry->value.pointer)
		entry->value.pointer = index_lines(
			lines, lines->is_optional ? program_source_text_if_any(program, file)
						  : program_source_text(program, file));
	const struct file_lines *index = entry->value.pointer;
	if (!number || number > index->count)
		return NULL;
	const char *start = index->text + index->starts[number - 1];
	const char *end = index->text + index->starts[number];
	while (start < end && isspace((uint8_t)end[-1]))
		end--;
	strbuf_truncate(&lines->line, 0);
	for (; start < end && isspace((uint8_t)*start); start++)
		if (lines->keeps_indentation && lines->line.len < LINE_SHOWN_MAX)
			strbuf_add(&lines->line, *start == '\t' ? "    " : " ");
	// Indentation does not count, so that a snapshot's line is cut where the original was.
	size_t limit = lines->line.len + LINE_SHOWN_MAX;
	for (; start < end && (lines->line.len < limit || (*start & 0xc0) == 0x80); start++)
		strbuf_add_bytes(&lines->line, *start == '\t' ? "    " : start,
				 *start == '\t' ? 4 : 1);
	strbuf_add(&lines->line, start < end ? "..." : "");
	return lines->line.data;
}

void source_lines_deinit(struct source_lines *lines)
{
	bytemap_deinit(&lines->files);
	arena_deinit(&lines->starts);
	strbuf_deinit(&lines->line);
}
