#include <ctype.h>
#include <inttypes.h>

#include "output/export/formats.h"
#include "output/export/labels.h"

// flamegraph.pl would read a number at the end of the last frame as a second count.
static void join_last_number(struct strbuf *line)
{
	char *space = line->len ? strrchr(line->data, ' ') : NULL;
	if (space && isdigit((uint8_t)space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

// A semicolon would end the frame.
static void add_frame(struct strbuf *line, const char *label)
{
	strbuf_add(line, line->len ? ";" : "");
	for (; *label; label++)
		strbuf_add_bytes(line, *label == ';' ? "\\x3b" : label, *label == ';' ? 4 : 1);
	join_last_number(line);
}

static int by_key(const void *left, const void *right)
{
	return strcmp((*(struct bytemap_entry *const *)left)->key,
		      (*(struct bytemap_entry *const *)right)->key);
}

struct error *folded_write(struct out *out, struct program *program, const struct samples *samples)
{
	(void)program;
	struct bytemap counts = {0}; // stacks that differ only in offset or thread are one line
	VEC(struct bytemap_entry *) lines = {0};
	struct strbuf line = {0};
	struct strbuf label = {0};
	vec_each (stack, &samples->stacks) {
		strbuf_truncate(&line, 0);
		if (!stack->complete)
			add_frame(&line, "[incomplete]");
		for (uint32_t i = stack->depth; i--;)
			add_frame(&line, label_of_sample(&samples->frames.items[stack->frames[i]],
							 &label));
		bool is_new;
		struct bytemap_entry *entry = bytemap_insert(&counts, line.data, line.len, &is_new);
		entry->value.number += stack->count;
		if (is_new)
			vec_push(&lines, entry);
	}
	vec_sort(&lines, by_key);
	vec_each (entry, &lines)
		out_line(out, STYLE_PLAIN, "%s %" PRIu64, (*entry)->key, (*entry)->value.number);
	vec_deinit(&lines);
	bytemap_deinit(&counts);
	strbuf_deinit(&line);
	strbuf_deinit(&label);
	return NULL;
}
