#include "translate/reading.h"

#include "arch/x86/ccl.h"
#include "translate/signature.h"

enum { DATA_BYTES_PER_ENTRY = 8, OPCODE_FWAIT = 0x9b };

static void enter_line(struct reading *r, const char *text)
{
	const struct part *part = r->part ? r->part : r->outline->parts.items;
	while (part < vec_last(&r->outline->parts) && part[1].first_line <= r->index)
		part++;
	if (part != r->part) {
		r->part = part;
		r->is_in_log = part->starts_in_log;
		r->statement.dialect = part->layout->dialect;
		r->statement.mode = !part->platform.bits	? r->out->mode
				    : part->platform.bits == 32 ? X86_MODE_32
								: X86_MODE_64;
		r->column_context = (struct column_context){.mode = r->statement.mode};
		r->scanner.has_hex_numbers = part->has_hex_numbers;
	}
	r->scanner.at = text;
	r->scanner.problem_at = NULL;
	r->statement.note = NULL;
	r->has_own_columns = false;
	if (!text || !*text || !part->layout->take_columns)
		return;
	struct scanner s = {.at = text};
	r->columns = (struct columns){0};
	r->has_own_columns = part->layout->take_columns(&s, &r->column_context, &r->columns);
	r->after_columns = scan_after_blanks(s.at);
}

// Source code, and a JIT's tables. Where the listing lacks its columns, only the end of a line
// tells.
static bool is_prose(const struct reading *r, const char *text)
{
	if (!r->part->layout->has_prose)
		return false;
	const char *code =
		strncasecmp(text, "int ", strlen("int ")) == 0 ? NULL : find_instruction(text);
	bool ends_statement = strchr(";{}", text[strlen(text) - 1]);
	if (!r->part->has_columns)
		return ends_statement && !code;
	return !code || ends_statement || text_ends_with(text, ":") ||
	       (strpbrk(text, "=(") && !strchr(text, '%'));
}

static bool is_comment_line(struct reading *r, const char *text)
{
	const struct layout *layout = r->part->layout;
	if (line_matches(text, layout->listing_starts) ||
	    line_matches(text, layout->listing_ends)) {
		r->is_in_log = !line_matches(text, layout->listing_starts);
		return true;
	}
	if (r->is_in_log)
		return true;
	if (r->has_own_columns)
		return !r->columns.len &&
		       (!*r->after_columns || scan_is_comment(r->after_columns)) &&
		       !r->columns.label;
	return scan_is_comment(text) || is_prose(r, text);
}

bool reading_start_line(struct reading *r)
{
	const char *text = outline_line(r->outline, r->index);
	enter_line(r, text);
	if (!text)
		reading_add_comment(r, paste_unquote(r->outline->lines->items[r->index]));
	else if (!*text)
		reading_add(r, ENTRY_BLANK);
	else if (is_comment_line(r, text))
		reading_add_comment(r, text);
	else
		return true;
	return false;
}

static uint32_t column_of(const char *line, const char *at)
{
	uint32_t column = 1;
	for (; line < at; line++)
		column += (*line & 0xc0) != 0x80;
	return column;
}

struct entry *reading_add(struct reading *r, enum entry_kind kind)
{
	vec_push(&r->out->entries,
		 (struct entry){.input = paste_original(r->outline->lines, r->index),
				.line = (uint32_t)r->index + 1,
				.kind = (uint8_t)kind,
				.change = (uint8_t)outline_change(r->outline, r->index),
				.mode = (uint8_t)r->statement.mode});
	return vec_last(&r->out->entries);
}

void reading_add_comment(struct reading *r, const char *text)
{
	const struct layout *layout = r->part->layout;
	struct entry *entry = reading_add(r, ENTRY_COMMENT);
	entry->comment = text;
	entry->is_heading = line_matches(text, layout->function_headings) ||
			    (layout->has_signature_comments && text_starts_with(text, "; ") &&
			     is_signature(text + 2));
	// What lies between two hunks of a diff is not known.
	entry->starts_section =
		entry->is_heading || (r->outline->is_diff && text_starts_with(text, "@@"));
}

void reading_add_problem(struct reading *r)
{
	struct entry *entry = reading_add(r, ENTRY_ERROR);
	entry_fail(r->out, entry, arena_strdup(&r->out->arena, r->scanner.problem));
	entry->column = column_of(r->outline->lines->items[r->index], r->scanner.problem_at);
	r->attempted++;
}

static struct entry *add_code(struct reading *r, const struct x86_insn *insn)
{
	bool is_data = !insn->mnemonic && insn->flow != X86_FLOW_TRAP;
	struct entry *entry = reading_add(r, is_data ? ENTRY_DATA : ENTRY_INSTRUCTION);
	entry->item_size = 1;
	entry->length = insn->length;
	entry->undecoded = insn->undecoded;
	entry->is_branch = insn->operands[0].kind == X86_TARGET;
	memcpy(entry->bytes, insn->bytes, insn->length);
	return entry;
}

struct entry *reading_add_decoded(struct reading *r, const uint8_t *bytes, size_t len)
{
	struct x86_insn insn;
	if (r->out->is_lisp)
		ccl_decode(bytes, len, 0, &insn);
	else
		x86_decode_mode(r->statement.mode, bytes, len, 0, &insn);
	struct entry *entry = add_code(r, &insn);
	entry->has_own_bytes = true;
	return entry;
}

void reading_add_bytes(struct reading *r, const uint8_t *bytes, size_t len, unsigned item_size)
{
	for (size_t done = 0; done < len; done += DATA_BYTES_PER_ENTRY) {
		struct entry *entry = reading_add(r, ENTRY_DATA);
		entry->item_size = (uint8_t)item_size;
		entry->length = (uint8_t)MIN(len - done, DATA_BYTES_PER_ENTRY);
		memcpy(entry->bytes, bytes + done, entry->length);
	}
}

static void add_data(struct reading *r)
{
	unsigned size = r->statement.item_size;
	struct entry *entry = NULL;
	vec_each (item, &r->statement.items) {
		if (!entry || entry->value_name || item->text || size > 1 ||
		    entry->length == DATA_BYTES_PER_ENTRY)
			entry = reading_add(r, ENTRY_DATA);
		entry->item_size = (uint8_t)size;
		entry->value_name = item->text;
		memcpy(entry->bytes + entry->length, &item->value, size);
		entry->length = (uint8_t)(entry->length + size);
	}
}

void reading_add_statement(struct reading *r)
{
	const struct x86_statement *statement = &r->statement;
	if (statement->kind == X86_DATA)
		add_data(r);
	if (statement->kind != X86_INSTRUCTION)
		return;
	if (statement->waits)
		reading_add_decoded(r, (const uint8_t[]){OPCODE_FWAIT}, 1);
	struct entry *entry = add_code(r, &statement->insn);
	entry->target = statement->target;
	entry->steps = (int16_t)statement->steps;
	entry->recovers_fn = statement->recovers_fn;
	for (unsigned i = 0; i < statement->insn.operand_count; i++) {
		const struct x86_operand *operand = &statement->insn.operands[i];
		if (operand->text)
			*(operand->kind == X86_MEMORY ? &entry->memory_name : &entry->value_name) =
				operand->text;
	}
}

// A listing may show an address as it is once the code is loaded, and bytes from before that.
static bool has_other_number(const struct x86_operand *decoded, const struct x86_operand *written)
{
	bool may_be_address = decoded->kind == X86_TARGET || decoded->base == ZYDIS_REGISTER_RIP;
	unsigned size = decoded->kind == X86_IMMEDIATE && decoded->size ? decoded->size : 8;
	return !may_be_address && !written->text &&
	       x86_truncate(decoded->value, size) != x86_truncate(written->value, size);
}

static bool is_padding(const struct x86_insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_NOP ||
	       (insn->mnemonic == ZYDIS_MNEMONIC_XCHG &&
		insn->operands[0].reg == insn->operands[1].reg);
}

// Tools write one instruction under another's name: xchg ax, ax as nop; int3 as int 3; and a
// comparison into a mask with its predicate in the mnemonic.
static bool may_be_alias(const struct x86_insn *decoded, const struct x86_insn *written)
{
	if (is_padding(decoded))
		return is_padding(written);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_INT3)
		return written->mnemonic == ZYDIS_MNEMONIC_INT && written->operands[0].value == 3;
	return ZydisRegisterGetClass(decoded->operands[0].reg) == ZYDIS_REGCLASS_MASK &&
	       decoded->operand_count == written->operand_count + 1;
}

// .NET's JIT names many a register by another of its widths.
static bool is_other_register(ZydisRegister a, ZydisRegister b, bool is_width_loose)
{
	if (a == b || !is_width_loose || !a || !b)
		return a != b;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, a) !=
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, b);
}

static bool is_movd(const struct x86_insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_VMOVD || insn->mnemonic == ZYDIS_MNEMONIC_VMOVQ;
}

static bool contradicts(const struct x86_insn *decoded, const struct x86_insn *written,
			enum x86_dialect dialect)
{
	if (may_be_alias(decoded, written))
		return false;
	bool is_loose = dialect == X86_DIALECT_RYUJIT &&
			ZydisMnemonicGetString(decoded->mnemonic)[0] == 'v';
	bool commutes = decoded->mnemonic == ZYDIS_MNEMONIC_XCHG ||
			decoded->mnemonic == ZYDIS_MNEMONIC_TEST;
	bool is_swapped = commutes && decoded->operands[0].reg != written->operands[0].reg &&
			  decoded->operands[1].kind != X86_IMMEDIATE;
	for (unsigned i = 0; i < X86_MAX_OPERANDS; i++) {
		const struct x86_operand *a = &decoded->operands[i];
		const struct x86_operand *b = &written->operands[is_swapped && i < 2 ? 1 - i : i];
		bool is_named = b->text || a->base == ZYDIS_REGISTER_RIP;
		if (a->kind != b->kind || is_other_register(a->reg, b->reg, is_loose) ||
		    has_other_number(a, b) ||
		    (a->kind == X86_MEMORY && a->size != b->size && !is_loose) ||
		    (!is_named &&
		     (a->base != b->base || is_other_register(a->index, b->index, is_loose) ||
		      (a->index && a->scale != b->scale))))
			return true;
	}
	return decoded->mnemonic != written->mnemonic &&
	       !(is_loose && is_movd(decoded) && is_movd(written));
}

bool reading_check_bytes(struct reading *r, const struct x86_insn *decoded, const char *text)
{
	if (!contradicts(decoded, &r->statement.insn, r->statement.dialect))
		return true;
	vec_last(&r->out->entries)->contradicts_text = true;
	r->statement.note = arena_printf(&r->out->arena, "by its bytes; the text was: %s",
					 scan_copy_from(&r->scanner, text));
	return false;
}

// Takes [12], [0x401126] or [#x401126] from the start of a comment, and drops a label's [@27].
static bool take_offset(struct reading *r, const char **comment, uint64_t *ret)
{
	struct scanner s = {.at = *comment};
	if (!scan_take(&s, '['))
		return false;
	bool is_aligned = scan_take(&s, '@');
	bool is_hex = (s.at[0] == '#' || s.at[0] == '0') && (s.at[1] | 0x20) == 'x';
	s.at += is_hex ? 2 : 0;
	if (!scan_digits(&s, scan_hex_length(s.at), is_hex ? 16 : 10, ret) || !scan_take(&s, ']'))
		return false;
	r->out->has_decimal_offsets |= !is_hex;
	*comment = scan_after_blanks(s.at);
	return !is_aligned;
}

void reading_end_line(struct reading *r, size_t first, const uint64_t *address)
{
	struct translation *out = r->out;
	const char *comment = comment_body(scan_after_blanks(r->scanner.at));
	const char *note = r->statement.note;
	uint64_t next = address ? *address : 0;
	// SBCL ends a line with the address of its operand, in just that form.
	bool has_address = (!r->has_own_columns && take_offset(r, &comment, &next)) || address;
	if (first == out->entries.len && *comment)
		reading_add_comment(r, comment);
	for (size_t i = first; i < out->entries.len; i++) {
		struct entry *entry = &out->entries.items[i];
		entry->has_address = has_address && entry_is_code(entry);
		entry->address = next;
		next += entry->length;
	}
	if (first == out->entries.len)
		return;
	struct entry *last = vec_last(&out->entries);
	if (note && *comment)
		last->comment = arena_printf(&out->arena, "%s; %s", note, comment);
	else if (note || *comment)
		last->comment = note ? note : comment;
}

// Reports prefixes that no instruction followed.
static void reading_finish(struct reading *r)
{
	if (!r->statement.prefixes)
		return;
	const struct paste_lines *lines = r->outline->lines;
	r->index = lines->len - 1;
	while (r->index && !*paste_unquote(lines->items[r->index]))
		r->index--;
	r->scanner.problem_at = NULL;
	scan_fail(&r->scanner, lines->items[r->index], "the listing ends after a prefix");
	reading_add_problem(r);
}

void read_listing(struct reading *r)
{
	r->scanner.arena = &r->out->arena;
	if (r->out->from == NOTATION_HEX)
		read_hex(r);
	else if (r->out->from == NOTATION_CCL)
		read_ccl(r);
	else
		read_columns(r);
	reading_finish(r);
	x86_statement_deinit(&r->statement);
}
