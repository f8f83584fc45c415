#include "translate/render.h"

#include <inttypes.h>

#include "arch/x86/ccl.h"
#include "arch/x86/names.h"
#include "translate/reading.h"

static enum x86_syntax syntax_of(const struct translation *translation)
{
	if (translation->to == NOTATION_CCL)
		return X86_SYNTAX_CCL_LISP;
	return translation->to == NOTATION_ATT ? X86_SYNTAX_ATT : X86_SYNTAX_INTEL;
}

const char *render_comment_mark(const struct translation *translation)
{
	return translation->to == NOTATION_ATT ? "#" : ";";
}

// A name, and perhaps an addend.
static bool is_plain_name(const char *name)
{
	const char *end = name;
	while (scan_is_name_char(*end))
		end++;
	return !*end ||
	       ((*end == '+' || *end == '-') && end[1] && !end[1 + strspn(end + 1, "0123456789")]);
}

// Each syntax has its way to hold a name such as Foo:Bar(int, int) together. JITs write Intel's
// without any, which reads best; but there a Lisp label's hyphen would be a minus.
static const char *spell_name(const struct translation *translation, const char *name,
			      bool is_immediate, struct strbuf *storage)
{
	struct scanner placeholder = {.at = name};
	if (!name || *name == '\'' || is_plain_name(name) ||
	    (scan_placeholder(&placeholder) && !*placeholder.at))
		return name;
	if (translation->to == NOTATION_CCL && strpbrk(name, " ():;,'`\"#"))
		strbuf_printf(storage, "|%s|", name);
	else if (translation->to == NOTATION_CCL || strchr(name, '"') ||
		 (translation->to == NOTATION_INTEL && !is_immediate && strpbrk(name, ":!(<")))
		return name;
	else
		strbuf_printf(storage, "\"%s\"", name);
	return storage->data;
}

static void render_data(struct strbuf *out, const struct translation *translation,
			const struct entry *entry)
{
	const char *directive = x86_data_name(entry->item_size);
	struct strbuf storage = {0};
	if (!entry->value_name)
		x86_print_data(out, entry->bytes, entry->length, entry->item_size,
			       syntax_of(translation));
	else if (translation->to == NOTATION_CCL)
		strbuf_printf(out, "(:%s (:^ %s))", directive,
			      spell_name(translation, entry->value_name, false, &storage));
	else
		strbuf_printf(out, ".%s %s", directive, entry->value_name);
	strbuf_deinit(&storage);
}

static void render_code(struct strbuf *out, const struct translation *translation,
			const struct entry *entry)
{
	struct x86_insn insn;
	struct strbuf names[X86_MAX_OPERANDS] = {0};
	if (entry->item_size > 1 || (entry->kind == ENTRY_DATA && entry->value_name)) {
		render_data(out, translation, entry);
		return;
	}
	entry_decode(entry, &insn);
	for (unsigned i = 0; i < insn.operand_count; i++)
		insn.operands[i].text =
			spell_name(translation, insn.operands[i].text,
				   insn.operands[i].kind == X86_IMMEDIATE, &names[i]);
	x86_print(out, &insn, syntax_of(translation));
	for (unsigned i = 0; i < insn.operand_count; i++)
		strbuf_deinit(&names[i]);
}

void render_label(struct strbuf *out, const struct translation *translation,
		  const struct entry *entry)
{
	struct strbuf storage = {0};
	const char *name = spell_name(translation, entry->label, false, &storage);
	// A lone word that nothing refers to would not be read back as a label.
	bool needs_bars = translation->to == NOTATION_CCL && name == entry->label &&
			  !entry->is_referenced && *name != '@' && !strpbrk(name, "0123456789");
	if (needs_bars)
		strbuf_printf(out, "|%s|", name);
	else
		strbuf_add(out, name);
	if (translation->to != NOTATION_CCL)
		strbuf_add_char(out, ':');
	strbuf_deinit(&storage);
}

static void render_comment(struct strbuf *out, const struct translation *translation,
			   const char *text)
{
	const char *mark = render_comment_mark(translation);
	if (*text == *mark) {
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
	if (translation->to == NOTATION_HEX) {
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

static void render_lisp_name(struct strbuf *out, const struct entry *entry)
{
	struct x86_insn insn;
	struct ccl_trap_use trap;
	entry_decode(entry, &insn);
	if (ccl_subprimitive_of(&insn) && !entry->explanation)
		strbuf_printf(out, CCL_SUBPRIMITIVE_PREFIX "%s", ccl_subprimitive_of(&insn));
	else if ((ccl_recovers_fn(&insn) && !entry->memory_name) ||
		 ccl_trap_decode(entry->bytes, entry->length, &trap))
		x86_print(out, &insn, X86_SYNTAX_CCL_LISP);
}

void render_remark(struct strbuf *out, const struct translation *translation,
		   const struct entry *entry)
{
	size_t start = out->len;
	bool is_to_ccl = translation->to == NOTATION_CCL;
	const char *comment =
		entry_is_code(entry) || entry->kind == ENTRY_LABEL ? entry->comment : NULL;
	if (entry_is_code(entry) && (is_to_ccl ? comment != NULL : translation->is_lisp))
		render_lisp_name(out, entry);
	// On the way back to CCL, the comment may be that name.
	if (comment && out->len > start && strcmp(out->data + start, comment) == 0)
		comment = NULL;
	if (is_to_ccl && out->len > start)
		strbuf_truncate(out, start);
	if (entry->undecoded) {
		strbuf_add(out, out->len > start ? "; " : "");
		strbuf_add(out, x86_undecoded_note(entry->undecoded));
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
		strbuf_printf(out, translation->to == NOTATION_CCL ? "#x%" PRIX64 : "0x%" PRIx64,
			      entry->address);
	strbuf_add_char(out, ']');
}
