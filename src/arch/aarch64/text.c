// AArch64's table for pasted listings. Text is not assembled: a line without bytes keeps its text.
#include "arch/text.h"

#include <fnmatch.h>

#include "arch/aarch64/form.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct calling_convention convention_hotspot = {
	.name = "hotspot",
	.title = "HotSpot",
	.rules = "Java has its integer arguments in x1 to x7 and then x0, and its thread in x28; "
		 "the "
		 "result in x0 or v0",
};

static const struct calling_convention convention_v8 = {
	.name = "v8",
	.title = "V8",
	.rules =
		"JavaScript has its arguments on the stack, their number in x0, the function in x1 "
		"and its context in x27; the result in x0",
};

static const struct calling_convention convention_lisp = {
	.name = "lisp",
	.title = "Lisp",
	.rules = "the compiler has its own registers for arguments",
};

static const struct cpu_mode mode = {
	.name = "aarch64",
	.word_size = 8,
	.words = WORDS("arm64", "aarch64", "littleaarch64"),
	.decode = a64_decode,
	.conventions =
		{&convention_aapcs64, [ABI_CCL] = &convention_lisp, [ABI_SBCL] = &convention_lisp,
		 [ABI_V8] = &convention_v8, [ABI_HOTSPOT] = &convention_hotspot},
};

static const struct notation notation = {"arm", &aarch64_syntax, "//", .bare_name_signs = ":!(<"};

// Aliases that Capstone has no id for, and instructions that it is too old for.
static const char OTHER_MNEMONICS[] =
	"align adcs adds ands bics sbcs subs ngc ngcs negs bfc sxtl sxtl2 uxtl uxtl2 "
	"ldlar ldlarb ldlarh stllr stllrb stllrh ldraa ldrab pacga addg subg subp subps stgp rmif "
	"fcadd fcmla fmlal fmlal2 fmlsl fmlsl2 bfdot bfmlalb bfmlalt sudot usdot smmla ummla "
	"usmmla "
	"xar rax1 sha512h sha512h2 sha512su0 sha512su1";

// By a register such as z0.s or p0/z.
static bool is_of_sve(const char *line)
{
	return fnmatch("*[ {][zp][0-9]*[./][bhsdqzm]*", line, 0) == 0;
}

static bool is_mnemonic(const char *word)
{
	char name[A64_NAME_SIZE];
	if (!scan_is_letter(*word) || strlen(word) >= sizeof(name))
		return false;
	memcpy(name, word, strlen(word) + 1);
	a64_normalise_name(name);
	return (text_starts_with(name, "b.") && strlen(name) == strlen("b.eq")) ||
	       text_is_among(name, OTHER_MNEMONICS) || a64_is_known_mnemonic(name);
}

// 0 if the word is no directive for data.
static unsigned item_size_of(const char *word)
{
	static const char *const names[] = {".byte db", ".hword .short .2byte dw",
					    ".word .long .4byte .inst dd",
					    ".xword .quad .8byte dq"};
	for (unsigned i = 0; i < ARRAY_LEN(names); i++)
		if (text_is_among(word, names[i]))
			return 1U << i;
	return 0;
}

static bool parse_data(struct scanner *s, struct statement *statement)
{
	statement->kind = STATEMENT_DATA;
	statement->items.len = 0;
	do {
		struct insn_operand item = {.kind = INSN_IMMEDIATE};
		bool is_negative = scan_take(s, '-');
		const char *start = scan_after_blanks(s->at);
		uint64_t value = 0;
		if (!is_negative && !scan_is_at_number(s)) {
			s->at += strcspn(s->at, ",;/");
			item.text = scan_copy_from(s, start);
			if (!*item.text)
				return scan_fail_expected(s, "a number or a name");
		} else if (!scan_number(s, false, &value)) {
			return false;
		}
		item.value = (int64_t)(is_negative ? -value : value);
		vec_push(&statement->items, item);
	} while (scan_take(s, ','));
	return true;
}

static void set_source(struct insn *insn, const char *source)
{
	struct a64_detail detail = a64_detail_of(insn);
	detail.source = source;
	memcpy(insn->detail, &detail, sizeof(detail));
}

static void reread(const char *source, uint64_t address, struct insn *ret)
{
	struct form form;
	*ret = (struct insn){.address = address, .length = A64_LENGTH};
	a64_form_read(&(struct scanner){.at = source}, false, &form);
	a64_form_to_insn(&form, 0, ret);
	set_source(ret, source);
}

// The source is written anew, so that it reads the same without the line's context.
static void keep_instruction(struct scanner *s, const struct form *form,
			     struct statement *statement)
{
	struct strbuf text = {0};
	strbuf_add(&text, form->name);
	for (unsigned i = 0; i < form->count; i++) {
		strbuf_add(&text, i ? ", " : " ");
		a64_print_term(&text, &form->terms[i]);
	}
	statement->kind = STATEMENT_INSTRUCTION;
	statement->source = arena_strdup(s->arena, text.data);
	strbuf_deinit(&text);
	struct insn *insn = &statement->insn;
	*insn = (struct insn){.length = A64_LENGTH};
	a64_form_to_insn(form, 0, insn);
	set_source(insn, statement->source);
	const struct term *last = &form->terms[form->count ? form->count - 1 : 0];
	statement->target = (uint64_t)last->value;
	if (last->kind == TERM_PLACE && last->text) {
		bool is_quoted = last->text_len > 2 && *last->text == '"';
		insn->operands[insn->operand_count - 1].text = arena_memdup(
			s->arena, last->text + is_quoted, (size_t)(last->text_len - 2 * is_quoted));
	}
	if (form->note)
		statement->note = arena_memdup(s->arena, form->note, (size_t)form->note_len);
}

static bool parse(struct scanner *s, const struct syntax *syntax, struct statement *statement)
{
	(void)syntax;
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(s, "", word);
	statement->source = statement->note = NULL;
	statement->item_size = item_size_of(word);
	if (statement->item_size) {
		s->at = end;
		return parse_data(s, statement);
	}
	if ((word[0] == '.' && scan_is_letter(word[1])) || strcmp(word, "align") == 0) {
		statement->kind = STATEMENT_DIRECTIVE;
		s->at += strlen(s->at);
		return true;
	}
	if (!is_mnemonic(word) && is_of_sve(s->at))
		return scan_fail(s, s->at, "'%.24s' is of SVE, which is not read", word);
	if (!is_mnemonic(word))
		return *word ? scan_fail(s, s->at, "unknown instruction '%.24s'", word)
			     : scan_fail_expected(s, "an instruction");
	struct form form;
	if (!a64_form_read(s, statement->has_hex_targets, &form) || !a64_form_check(s, &form))
		return false;
	keep_instruction(s, &form, statement);
	// A name must not hide a register or a bracket, or the source would read as another form.
	struct form again;
	struct scanner source = {.at = statement->source};
	return (a64_form_read(&source, false, &again) && again.count == form.count) ||
	       scan_fail(s, s->at, "%s does not take these operands", form.name);
}

static void print_data(struct strbuf *out, const struct syntax *syntax, struct bytes data,
		       unsigned item_size, const char *name)
{
	(void)syntax;
	a64_print_data(out, data.data, name ? 0 : data.len, item_size);
	if (name)
		strbuf_printf(out, " %s", name);
}

// Tools choose among many aliases, so only what all of those share is compared.
static bool contradicts(const struct insn *decoded, const struct insn *written,
			enum dialect dialect)
{
	(void)dialect;
	return decoded->flow != written->flow || decoded->writes != written->writes ||
	       decoded->reads != written->reads;
}

const struct arch_text aarch64_text = {
	.modes = &mode,
	.mode_count = 1,
	.notations = &notation,
	.notation_count = 1,
	.unit_size = A64_LENGTH,
	.branch_words = WORDS("b", "cb", "tb"),
	.is_mnemonic = is_mnemonic,
	.parse = parse,
	.reread = reread,
	.print_data = print_data,
	.contradicts = contradicts,
};
