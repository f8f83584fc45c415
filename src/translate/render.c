#include "translate/render.h"

#include <inttypes.h>

// A name, and perhaps an addend.
static bool is_plain_name(const char *name)
{
	const char *end = name;
	while (scan_is_name_char(*end))
		end++;
	return !*end ||
	       ((*end == '+' || *end == '-') && end[1] && !end[1 + strspn(end + 1, "0123456789")]);
}

// Each notation has its way to hold a name such as Foo:Bar(int, int) together.
static const char *quote_name(const struct translation *translation, const char *name,
			      bool is_immediate, struct strbuf *storage)
{
	const char *bare_signs = translation->to->bare_name_signs;
	struct scanner placeholder = {.at = name};
	if (!name || *name == '\'' || is_plain_name(name) ||
	    (scan_placeholder(&placeholder) && !*placeholder.at))
		return name;
	if (translation->to->is_lisp && strpbrk(name, " ():;,'`\"#"))
		strbuf_printf(storage, "|%s|", name);
	else if (translation->to->is_lisp || strchr(name, '"') ||
		 (bare_signs && !is_immediate && strpbrk(name, bare_signs)))
		return name;
	else
		strbuf_printf(storage, "\"%s\"", name);
	return storage->data;
}

static void render_data(struct strbuf *out, const struct translation *translation,
			const struct entry *entry)
{
	struct strbuf storage = {0};
	const char *name = translation->to->is_lisp
				   ? quote_name(translation, entry->value_name, false, &storage)
				   : entry->value_name;
	translation->arch->text->print_data(out, translation->to->syntax,
					    (struct bytes){entry->bytes, entry->length},
					    entry->item_size, name);
	strbuf_deinit(&storage);
}

static void render_code(struct strbuf *out, const struct translation *translation,
			const struct entry *entry)
{
	struct insn insn;
	struct strbuf names[INSN_OPERANDS_MAX] = {0};
	if (entry->item_size > 1 || (entry->kind == ENTRY_DATA && entry->value_name)) {
		render_data(out, translation, entry);
		return;
	}
	entry_decode(translation, entry, &insn);
	for (unsigned i = 0; i < insn.operand_count; i++)
		insn.operands[i].text =
			quote_name(translation, insn.operands[i].text,
				   insn.operands[i].kind == INSN_IMMEDIATE, &names[i]);
	translation->to->syntax->print(out, &insn);
	for (unsigned i = 0; i < insn.operand_count; i++)
		strbuf_deinit(&names[i]);
}

void render_label(struct strbuf *out, const struct translation *translation,
		  const struct entry *entry)
{
	struct strbuf storage = {0};
	const char *name = quote_name(translation, entry->label, false, &storage);
	// A lone word that nothing refers to would not be read back as a label.
	bool needs_bars = translation->to->is_lisp && name == entry->label &&
			  !entry->is_referenced && *name != '@' && !strpbrk(name, "0123456789");
	if (needs_bars)
		strbuf_printf(out, "|%s|", name);
	else
		strbuf_add(out, name);
	strbuf_add(out, translation->to->syntax->label_end);
	strbuf_deinit(&storage);
}

static void render_comment(struct strbuf *out, const struct translation *translation,
			   const char *text)
{
	const char *mark = translation->to->comment_mark;
	if (text_starts_with(text, mark)) {
		strbuf_add(out, text);
		return;
	}
	strbuf_add(out, mark);
	strbuf_add(out, *comment_body(text) ? " " : "");
	strbuf_add(out, comment_body(text));
}

void render_text(struct strbuf *out, const struct translation *translation,
		 const struct entry *entry)
{
	if (translation->to == &notation_hex) {
		for (unsigned i = 0; i < entry->length; i++) {
			strbuf_add(out, i ? " " : "");
			strbuf_add_hex(out, entry->bytes[i], 2);
		}
	} else if (entry_is_code(entry)) {
		render_code(out, translation, entry);
	} else if (entry->kind == ENTRY_LABEL) {
		render_label(out, translation, entry);
	} else if (entry->kind == ENTRY_DIRECTIVE && translation->from == translation->to) {
		strbuf_add(out, entry->comment);
	} else if (entry->kind == ENTRY_DIRECTIVE || entry->kind == ENTRY_COMMENT) {
		render_comment(out, translation, entry->comment);
	}
}

static void render_lisp_name(struct strbuf *out, const struct translation *translation,
			     const struct entry *entry)
{
	struct insn insn;
	entry_decode(translation, entry, &insn);
	translation->arch->text->lisp->add_name(out, &insn, entry->explanation);
}

void render_remark(struct strbuf *out, const struct translation *translation,
		   const struct entry *entry)
{
	size_t start = out->len;
	bool is_to_ccl = translation->to->is_lisp;
	const char *comment =
		entry_is_code(entry) || entry->kind == ENTRY_LABEL ? entry->comment : NULL;
	if (entry_is_code(entry) && (is_to_ccl ? comment != NULL : translation->is_lisp))
		render_lisp_name(out, translation, entry);
	// On the way back to CCL, the comment may be that name.
	if (comment && out->len > start && strcmp(out->data + start, comment) == 0)
		comment = NULL;
	if (is_to_ccl && out->len > start)
		strbuf_truncate(out, start);
	if (entry->undecoded) {
		strbuf_add(out, out->len > start ? "; " : "");
		strbuf_add(out, entry_undecoded(translation, entry));
	}
	if (comment) {
		strbuf_add(out, out->len > start ? "; " : "");
		strbuf_add(out, comment);
	}
}

void render_offset(struct strbuf *out, const struct translation *translation,
		   const struct entry *entry)
{
	if (!entry->has_address)
		return;
	strbuf_add_char(out, '[');
	if (translation->has_decimal_offsets)
		strbuf_add_decimal(out, (int64_t)entry->address);
	else
		strbuf_printf(out, translation->to->is_lisp ? "#x%" PRIX64 : "0x%" PRIx64,
			      entry->address);
	strbuf_add_char(out, ']');
}
