#include "select/declared.h"

#include "base/vec.h"
#include "cil/csharp_format.h"
#include "select/closures.h"
#include "select/name_parts.h"
#include "select/type_syntax.h"

enum { NEAR_NAMES_MAX = 5 };

void declared_word_init(struct declared_word *word, const char *text, bool exact)
{
	struct strbuf bare = {0};
	struct strbuf arguments = {0};
	size_t head_len = name_head_length(text);
	unsigned count = 0;
	for (size_t i = 0; i < head_len;) {
		// A group that starts a name, as in <Load>d__0, is part of that name.
		bool is_group = text[i] == '<' && i && name_is_word_char(text[i - 1]);
		size_t len = is_group ? MIN(name_group_length(text + i), head_len - i) : 1;
		if (!is_group)
			strbuf_add_char(&bare, text[i]);
		if (len > 2) {
			strbuf_add(&arguments, arguments.len ? "," : "");
			count += type_syntax_expand(text + i + 1, len - 2, MARKS_KEPT, &arguments);
		}
		i += len;
	}
	strbuf_add(&bare, text + head_len);
	strbuf_add(&arguments, "");
	*word = (struct declared_word){
		.text = text,
		.bare = bare.data,
		.type_arguments = arguments.data,
		.argument_count = count,
		.pattern = pattern_create(bare.data),
		.exact = exact,
	};
	char *head = xstrndup(bare.data, name_head_length(bare.data));
	word->head = pattern_create(head);
	free(head);
}

void declared_word_deinit(struct declared_word *word)
{
	free(word->bare);
	free(word->type_arguments);
	pattern_destroy(word->pattern);
	pattern_destroy(word->head);
}

static enum match match_name(const struct declared_word *word, struct pattern *pattern,
			     const char *name)
{
	enum match match = pattern_match(pattern, name);
	return match_is_generated(match) && word->exact ? MATCH_NONE : match;
}

bool declared_word_matches(struct declared_word *word, const char *name)
{
	return match_name(word, word->argument_count ? word->head : word->pattern, name) >=
	       word->worst;
}

static const char *format_row(const struct metadata *md, uint32_t row, struct strbuf *name)
{
	strbuf_truncate(name, 0);
	format_method_whole(&(struct formatter){.md = md}, row, name);
	return strbuf_text(name);
}

static struct error *explain_no_match(const struct metadata *md, struct declared_word *word)
{
	struct strbuf name = {0};
	struct strbuf nearest = {0};
	size_t least = SIZE_MAX;
	size_t shown = 0;
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_METHOD); row++) {
		size_t distance = pattern_distance(word->pattern, format_row(md, row, &name));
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

static void split_arguments(const struct declared_word *word, struct formatted_list *out)
{
	struct strbuf text = {0};
	for (const char *at = word->type_arguments; *at; at += *at == ',') {
		size_t len = format_item_length(at);
		type_syntax_expand(at, len, MARKS_OF_VALUES, &text);
		formatted_list_add(out, &text);
		at += len;
	}
}

// `Larger<double>(double, double)` names the parameters as they are once T is filled in.
static enum match match_instance(const struct metadata *md, uint32_t row,
				 struct declared_word *word, struct strbuf *name)
{
	struct formatted_list arguments = {0};
	split_arguments(word, &arguments);
	struct formatted_arguments all = formatted_list_view(&arguments);
	struct bytes signature = metadata_blob(md, COL_METHOD_SIGNATURE, row);
	struct reader r = reader_of(signature.data, signature.len);
	size_t of_type = all.len - MIN(signature_read_head(&r).generic_count, all.len);
	strbuf_truncate(name, 0);
	if (all.len)
		format_method_whole(&(struct formatter){.md = md,
							.type_arguments = {all.items, of_type},
							.method_arguments = {all.items + of_type,
									     all.len - of_type}},
				    row, name);
	formatted_list_deinit(&arguments);
	return match_name(word, word->pattern, strbuf_text(name));
}

static enum match match_row(const struct metadata *md, uint32_t row, struct declared_word *word,
			    struct strbuf *name)
{
	enum match match = match_name(word, word->pattern, format_row(md, row, name));
	if (match == MATCH_DIRECT || !word->argument_count)
		return match;
	enum match by_head = match_name(word, word->head, strbuf_text(name));
	if (by_head == MATCH_NONE || match_is_generated(by_head))
		return by_head;
	enum match as_instance = match_instance(md, row, word, name);
	return MAX(match, as_instance);
}

struct error *declared_select(const struct metadata *md, const struct cil_image *image,
			      struct declared_word *word, declared_visit_fn *visit, void *arg)
{
	struct strbuf name = {0};
	VEC(uint32_t) rows[2] = {0}; // that match in their case, and the others
	if (!word->exact)
		closures_adopt_in_image(word->argument_count ? word->head : word->pattern, md,
					image);
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_METHOD); row++) {
		enum match match = match_row(md, row, word, &name);
		if (match != MATCH_NONE)
			vec_push(&rows[match < MATCH_GENERATED], row);
	}
	bool any_case = !rows[0].len;
	word->worst = any_case ? MATCH_GENERATED_ANY_CASE : MATCH_GENERATED;
	vec_each (row, &rows[any_case])
		visit(arg, *row, format_row(md, *row, &name));
	struct error *err = rows[any_case].len ? NULL : explain_no_match(md, word);
	vec_deinit(&rows[0]);
	vec_deinit(&rows[1]);
	strbuf_deinit(&name);
	return err;
}
