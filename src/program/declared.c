#include "program/declared.h"

#include "base/vec.h"
#include "cil/spell.h"
#include "program/name_parts.h"

enum { NEAR_NAMES_MAX = 5 };

static unsigned count_arguments(const char *list)
{
	unsigned count = *list != '\0';
	for (const char *at = list; *at; at += *at == '<' ? name_group_length(at) : 1)
		count += *at == ',';
	return count;
}

void declared_word_init(struct declared_word *word, const char *text, bool exact)
{
	struct strbuf bare = {0};
	struct strbuf arguments = {0};
	size_t head_len = name_head_length(text);
	for (size_t i = 0; i < head_len;) {
		// A group that starts a name, as in <Load>d__0, is part of that name.
		bool is_group = text[i] == '<' && i && name_is_word_char(text[i - 1]);
		size_t len = is_group ? MIN(name_group_length(text + i), head_len - i) : 1;
		if (!is_group)
			strbuf_add_char(&bare, text[i]);
		else if (len > 2)
			strbuf_printf(&arguments, "%s%.*s", arguments.len ? ", " : "", (int)len - 2,
				      text + i + 1);
		i += len;
	}
	strbuf_add(&bare, text + head_len);
	strbuf_add(&arguments, "");
	*word = (struct declared_word){
		.text = text,
		.bare = bare.data,
		.type_arguments = arguments.data,
		.argument_count = count_arguments(arguments.data),
		.pattern = pattern_create(bare.data),
		.exact = exact,
	};
}

void declared_word_deinit(struct declared_word *word)
{
	free(word->bare);
	free(word->type_arguments);
	pattern_destroy(word->pattern);
}

static enum match match_name(const struct declared_word *word, struct pattern *pattern,
			     const char *name)
{
	enum match match = pattern_match(pattern, name);
	return match_is_generated(match) && word->exact ? MATCH_NONE : match;
}

bool declared_word_matches(struct declared_word *word, const char *name)
{
	if (!word->argument_count)
		return match_name(word, word->pattern, name) >= word->worst;
	char *head = xstrndup(word->bare, name_head_length(word->bare));
	struct pattern *pattern = pattern_create(head);
	bool matches = match_name(word, pattern, name) >= word->worst;
	pattern_destroy(pattern);
	free(head);
	return matches;
}

static const char *spell_row(const struct metadata *md, uint32_t row, struct strbuf *name)
{
	strbuf_truncate(name, 0);
	spell_method_whole(&(struct speller){.md = md}, row, name);
	return strbuf_text(name);
}

static struct error *explain_no_match(const struct metadata *md, struct declared_word *word)
{
	struct strbuf name = {0};
	struct strbuf nearest = {0};
	size_t least = SIZE_MAX;
	size_t shown = 0;
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_METHOD); row++) {
		size_t distance = pattern_distance(word->pattern, spell_row(md, row, &name));
		if (distance < least) {
			least = distance;
			shown = 0;
			strbuf_truncate(&nearest, 0);
		}
		if (distance == least && distance != SIZE_MAX && shown < NEAR_NAMES_MAX)
			strbuf_printf(&nearest, "%s%s", shown++ ? "; " : "", name.data);
	}
	struct error *err = error_new(ERR_NO_MATCH, "no method of %s matches '%s'",
				      metadata_string(md, COL_MODULE_NAME, 1), word->text);
	if (shown)
		error_hint(err, "Nearest: %s", nearest.data);
	strbuf_deinit(&nearest);
	strbuf_deinit(&name);
	return err;
}

struct error *declared_select(const struct metadata *md, struct declared_word *word,
			      declared_visit_fn *visit, void *arg)
{
	struct strbuf name = {0};
	VEC(uint32_t) rows[2] = {0}; // that match in their case, and the others
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_METHOD); row++) {
		enum match match = match_name(word, word->pattern, spell_row(md, row, &name));
		if (match != MATCH_NONE)
			vec_push(&rows[match < MATCH_GENERATED], row);
	}
	bool any_case = !rows[0].len;
	word->worst = any_case ? MATCH_GENERATED_ANY_CASE : MATCH_GENERATED;
	vec_each (row, &rows[any_case])
		visit(arg, *row, spell_row(md, *row, &name));
	struct error *err = rows[any_case].len ? NULL : explain_no_match(md, word);
	vec_deinit(&rows[0]);
	vec_deinit(&rows[1]);
	strbuf_deinit(&name);
	return err;
}
