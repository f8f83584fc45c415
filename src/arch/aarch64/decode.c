// Capstone turns a word into text. Only that text is used, since its details differ between
// versions. The library is loaded when the first word is decoded: it has tables for a dozen CPUs,
// and to relocate them would slow every start of jitglass. Only one thread may decode.
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <stdio.h>

#include "arch/aarch64/form.h"
#include "base/map.h"

#define TEXT_OF(number) #number
#define LIBRARY_OF(version) "libcapstone.so." TEXT_OF(version)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

enum { CACHE_BITS = 12, MNEMONICS_MAX = 4096 };

static struct {
	bool was_sought;
	csh handle;
	cs_insn *insn; // NULL if the library is missing
	__typeof__(cs_disasm_iter) *disassemble;
	__typeof__(cs_insn_name) *name_of;
	struct bytemap mnemonics;
} capstone;

// Compilers use few different words, and each is decoded several times.
static struct decoded {
	uint32_t word;
	bool is_used;
	char text[A64_TEXT_SIZE]; // empty if it is unknown
} * cache;

static bool load(void)
{
	if (capstone.was_sought)
		return capstone.insn;
	capstone.was_sought = true;
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	if (!library)
		return false;
	__typeof__(cs_open) *open_handle = dlsym(library, "cs_open");
	__typeof__(cs_malloc) *allocate = dlsym(library, "cs_malloc");
	capstone.disassemble = dlsym(library, "cs_disasm_iter");
	capstone.name_of = dlsym(library, "cs_insn_name");
	if (open_handle && allocate && capstone.disassemble && capstone.name_of &&
	    open_handle(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone.handle) == CS_ERR_OK)
		capstone.insn = allocate(capstone.handle);
	return capstone.insn;
}

const char *a64_missing_library(void)
{
	return load() ? NULL : LIBRARY;
}

static void find_text(uint32_t word, char text[A64_TEXT_SIZE])
{
	struct strbuf found = {0};
	const uint8_t *code = (const uint8_t *)&word;
	if (!a64_extension_text(word, &found) && load() &&
	    capstone.disassemble(capstone.handle, &code, &(size_t){sizeof(word)}, &(uint64_t){0},
				 capstone.insn))
		strbuf_printf(&found, "%s %s", capstone.insn->mnemonic, capstone.insn->op_str);
	snprintf(text, A64_TEXT_SIZE, "%s", found.len < A64_TEXT_SIZE ? strbuf_text(&found) : "");
	strbuf_deinit(&found);
}

const char *a64_text_of(uint32_t word)
{
	if (!cache)
		cache = xcalloc(1 << CACHE_BITS, sizeof(*cache));
	struct decoded *entry = &cache[word * 0x9e3779b1U >> (32 - CACHE_BITS)];
	if (!entry->is_used || entry->word != word) {
		entry->is_used = true;
		entry->word = word;
		find_text(word, entry->text);
	}
	return *entry->text ? entry->text : NULL;
}

bool a64_is_known_mnemonic(const char *name)
{
	if (!capstone.mnemonics.len && load()) {
		for (unsigned id = 1; id < MNEMONICS_MAX; id++) {
			const char *known = capstone.name_of(capstone.handle, id);
			if (known)
				bytemap_insert(&capstone.mnemonics, known, strlen(known), NULL);
		}
	}
	return bytemap_find(&capstone.mnemonics, name, strlen(name)) ||
	       a64_is_extension_mnemonic(name);
}

// adrp counts from the start of its page.
static uint64_t base_of_places(const struct form *form, uint64_t address)
{
	return strcmp(form->name, "adrp") == 0 ? address & ~UINT64_C(0xfff) : address;
}

bool a64_decode(const uint8_t *code, size_t len, uint64_t address, struct insn *ret)
{
	*ret = (struct insn){.address = address, .length = (uint8_t)MIN(len, A64_LENGTH)};
	memcpy(ret->bytes, code, ret->length);
	if (len < A64_LENGTH)
		return false;
	struct scanner s = {.at = a64_text_of(a64_word(code))};
	struct form form;
	if (!s.at || !a64_form_read(&s, false, &form) || scan_peek(&s)) {
		ret->operation = OPERATION_UNKNOWN;
		return false;
	}
	a64_form_to_insn(&form, base_of_places(&form, address), ret);
	return true;
}

static void set_text(struct form *form, const struct insn_operand *operand)
{
	for (struct term *term = form->terms + form->count; term-- > form->terms;) {
		bool has_offset = term->kind == TERM_MEMORY && !term->index.bank;
		if (term->kind == TERM_PLACE || term->kind == TERM_NUMBER || has_offset) {
			// A branch may test a bit, and a store may be of zero.
			if (operand->kind == INSN_IMMEDIATE && has_offset)
				return;
			term->text = operand->text;
			term->text_len = (int)strlen(operand->text);
			return;
		}
	}
}

void a64_form_of(const struct insn *insn, struct form *ret)
{
	const char *source = a64_detail_of(insn).source;
	struct scanner s = {.at = source ? source : a64_text_of(a64_word(insn->bytes))};
	a64_form_read(&s, false, ret);
	struct term *last = &ret->terms[ret->count ? ret->count - 1 : 0];
	if (!source && a64_is(insn, "adr") && !last->value)
		*last = (struct term){TERM_PLACE, .text = ".", .text_len = 1};
	if (!source && last->kind == TERM_PLACE)
		last->value = (int64_t)((uint64_t)last->value + base_of_places(ret, insn->address));
	for (unsigned i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].text)
			set_text(ret, &insn->operands[i]);
}
