#include "runtime/sbcl/objects.h"

#include "base/text.h"

enum {
	FORWARDING_MARK = 1, // in place of a header, and the new place follows
	FORWARDINGS_MAX = 4,
	VECTOR_DATA = 2,
	BYTES_MAX = 1 << 24,
	ITEMS_MAX = 1 << 22,
	SLOTS_MAX = 64,
	NAME_BITS = 48, // the rest of that word may be the id of the symbol's package
};

static uint64_t address_of(struct sbcl *sbcl, uint64_t object)
{
	uint64_t address = untagged(object);
	for (int i = 0; i < FORWARDINGS_MAX && target_u64(sbcl->target, address) == FORWARDING_MARK;
	     i++)
		address = untagged(target_u64(sbcl->target, address + LISP_WORD));
	return address;
}

static bool is_pointer(uint64_t object)
{
	return object % 4 == 3;
}

uint64_t sbcl_word(struct sbcl *sbcl, uint64_t object, uint64_t index)
{
	return is_pointer(object)
		       ? target_u64(sbcl->target, address_of(sbcl, object) + index * LISP_WORD)
		       : 0;
}

unsigned sbcl_widetag(struct sbcl *sbcl, uint64_t object)
{
	return lowtag_of(object) == LOWTAG_LIST ? 0 : (uint8_t)sbcl_word(sbcl, object, 0);
}

bool sbcl_is_cons(struct sbcl *sbcl, uint64_t object)
{
	return lowtag_of(object) == LOWTAG_LIST && object != sbcl->nil;
}

uint64_t sbcl_car(struct sbcl *sbcl, uint64_t list)
{
	return sbcl_is_cons(sbcl, list) ? sbcl_word(sbcl, list, 0) : 0;
}

uint64_t sbcl_cdr(struct sbcl *sbcl, uint64_t list)
{
	return sbcl_is_cons(sbcl, list) ? sbcl_word(sbcl, list, 1) : 0;
}

uint64_t sbcl_length(struct sbcl *sbcl, uint64_t vector)
{
	unsigned tag = sbcl_widetag(sbcl, vector);
	return tag >= WIDETAG_VECTOR && tag <= WIDETAG_STRING ? sbcl_word(sbcl, vector, 1) / 2 : 0;
}

uint64_t sbcl_item(struct sbcl *sbcl, uint64_t vector, uint64_t index)
{
	return sbcl_widetag(sbcl, vector) == WIDETAG_VECTOR && index < sbcl_length(sbcl, vector)
		       ? sbcl_word(sbcl, vector, VECTOR_DATA + index)
		       : 0;
}

static bool append(struct sbcl *sbcl, uint64_t object, unsigned first_word, uint64_t size,
		   struct strbuf *out)
{
	size_t start = out->len;
	if (size > BYTES_MAX)
		return false;
	strbuf_add_repeated(out, 0, size);
	return !size || target_read(sbcl->target,
				    address_of(sbcl, object) + (uint64_t)first_word * LISP_WORD,
				    out->data + start, size);
}

bool sbcl_read_bytes(struct sbcl *sbcl, uint64_t object, struct strbuf *out)
{
	if (is_fixnum(object)) {
		int64_t value = fixnum_value(object);
		strbuf_add_bytes(out, &value, sizeof(value));
		return true;
	}
	unsigned tag = sbcl_widetag(sbcl, object);
	if (tag == WIDETAG_BIGNUM)
		return append(sbcl, object, 1,
			      (uint64_t)(uint32_t)(sbcl_word(sbcl, object, 0) >> 8) * LISP_WORD,
			      out);
	return (tag == WIDETAG_BYTES || tag == WIDETAG_SIGNED_BYTES) &&
	       append(sbcl, object, VECTOR_DATA, sbcl_length(sbcl, object), out);
}

bool sbcl_read_string(struct sbcl *sbcl, uint64_t string, struct strbuf *out)
{
	unsigned tag = sbcl_widetag(sbcl, string);
	if (tag != WIDETAG_BASE_STRING && tag != WIDETAG_STRING)
		return false;
	uint32_t units[LISP_TEXT_MAX];
	size_t count = MIN(sbcl_length(sbcl, string), LISP_TEXT_MAX);
	size_t unit = tag == WIDETAG_STRING ? sizeof(*units) : 1;
	if (count &&
	    !target_read(sbcl->target, address_of(sbcl, string) + (uint64_t)VECTOR_DATA * LISP_WORD,
			 units, count * unit))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t character = unit == 1 ? ((uint8_t *)units)[i] : units[i];
		if (character && character < 0x80)
			strbuf_add_char(out, (char)character);
		else
			utf8_add(out, character ? character : 0xfffd);
	}
	return true;
}

// NIL is a list too, and lies a word off where a symbol would.
static uint64_t symbol_word(struct sbcl *sbcl, uint64_t symbol, unsigned index)
{
	return symbol == sbcl->nil ? target_u64(sbcl->target,
						symbol - LOWTAG_OTHER + (uint64_t)index * LISP_WORD)
				   : sbcl_word(sbcl, symbol, index);
}

bool sbcl_is_symbol(struct sbcl *sbcl, uint64_t object)
{
	return (object && object == sbcl->nil) ||
	       (lowtag_of(object) == LOWTAG_OTHER && sbcl_widetag(sbcl, object) == WIDETAG_SYMBOL);
}

static uint64_t name_of(struct sbcl *sbcl, uint64_t symbol)
{
	return sbcl_is_symbol(sbcl, symbol)
		       ? symbol_word(sbcl, symbol, SYMBOL_NAME) % (UINT64_C(1) << NAME_BITS)
		       : 0;
}

bool sbcl_read_symbol_name(struct sbcl *sbcl, uint64_t symbol, struct strbuf *out)
{
	return sbcl_read_string(sbcl, name_of(sbcl, symbol), out);
}

static bool string_is(struct sbcl *sbcl, uint64_t string, const char *wanted)
{
	if (sbcl_length(sbcl, string) != strlen(wanted))
		return false;
	struct strbuf text = {0};
	bool is = sbcl_read_string(sbcl, string, &text) && strcmp(strbuf_text(&text), wanted) == 0;
	strbuf_deinit(&text);
	return is;
}

bool sbcl_symbol_is(struct sbcl *sbcl, uint64_t symbol, const char *name)
{
	return string_is(sbcl, name_of(sbcl, symbol), name);
}

unsigned sbcl_package_id(struct sbcl *sbcl, uint64_t symbol)
{
	return (uint16_t)(sbcl->has_package_in_header
				  ? symbol_word(sbcl, symbol, 0) >> 8
				  : symbol_word(sbcl, symbol, SYMBOL_NAME) >> NAME_BITS);
}

// The name is followed by the function. Later versions have a word of flags before them.
static unsigned fdefn_name_word(struct sbcl *sbcl, uint64_t fdefn)
{
	if (lowtag_of(fdefn) != LOWTAG_OTHER || sbcl_widetag(sbcl, fdefn) != WIDETAG_FDEFN)
		return 0;
	return sbcl->globals[GLOBAL_LINKAGE] ? 2 : 1;
}

uint64_t sbcl_fdefn_name(struct sbcl *sbcl, uint64_t fdefn)
{
	unsigned word = fdefn_name_word(sbcl, fdefn);
	return word ? sbcl_word(sbcl, fdefn, word) : 0;
}

uint64_t sbcl_function_of(struct sbcl *sbcl, uint64_t name)
{
	uint64_t held =
		sbcl_is_symbol(sbcl, name) ? symbol_word(sbcl, name, SYMBOL_FUNCTION) : name;
	unsigned word = fdefn_name_word(sbcl, held);
	uint64_t function = word ? sbcl_word(sbcl, held, word + 1) : held;
	return lowtag_of(function) == LOWTAG_FUNCTION ? function : 0;
}

static uint64_t layout_of(struct sbcl *sbcl, uint64_t instance)
{
	uint64_t header = lowtag_of(instance) == LOWTAG_INSTANCE ? sbcl_word(sbcl, instance, 0) : 0;
	return (uint8_t)header == WIDETAG_INSTANCE ? header >> 32 : 0;
}

// The first slot of a description, and that of each of its slots' descriptions, is a name.
static uint64_t described_name(struct sbcl *sbcl, uint64_t description)
{
	uint64_t name = layout_of(sbcl, description) ? sbcl_word(sbcl, description, 1) : 0;
	return sbcl_is_symbol(sbcl, name) ? name : 0;
}

uint64_t sbcl_layout_name(struct sbcl *sbcl, uint64_t layout)
{
	return described_name(sbcl, sbcl_word(sbcl, layout, sbcl->description_word));
}

uint64_t sbcl_structure_name(struct sbcl *sbcl, uint64_t instance)
{
	return sbcl_layout_name(sbcl, layout_of(sbcl, instance));
}

// Each slot of the structures that are read here takes one word.
static unsigned find_slot_word(struct sbcl *sbcl, uint64_t slots, const char *name)
{
	char *hidden = xasprintf("%%%s", name);
	unsigned found = 0;
	for (unsigned word = 1; !found && word <= SLOTS_MAX && sbcl_is_cons(sbcl, slots); word++) {
		uint64_t symbol = described_name(sbcl, sbcl_car(sbcl, slots));
		if (sbcl_symbol_is(sbcl, symbol, name) || sbcl_symbol_is(sbcl, symbol, hidden))
			found = word;
		slots = sbcl_cdr(sbcl, slots);
	}
	free(hidden);
	return found;
}

uint64_t sbcl_slot(struct sbcl *sbcl, uint64_t instance, const char *name)
{
	const uint64_t key[] = {layout_of(sbcl, instance), (uintptr_t)name};
	if (!key[0])
		return 0;
	bool is_new;
	union map_value *word =
		&bytemap_insert(&sbcl->slot_words, key, sizeof(key), &is_new)->value;
	if (is_new) {
		uint64_t description = sbcl_word(sbcl, key[0], sbcl->description_word);
		word->number =
			find_slot_word(sbcl, sbcl_word(sbcl, description, sbcl->slots_word), name);
	}
	return word->number ? sbcl_word(sbcl, instance, word->number) : 0;
}

uint64_t sbcl_each_symbol(struct sbcl *sbcl, uint64_t package, enum symbol_choice choice,
			  symbol_visit_fn *visit, void *arg)
{
	for (unsigned one = SYMBOLS_EXTERNAL; one <= SYMBOLS_INTERNAL; one++) {
		uint64_t table = sbcl_slot(sbcl, package,
					   one == SYMBOLS_EXTERNAL ? "EXTERNAL-SYMBOLS"
								   : "INTERNAL-SYMBOLS");
		uint64_t cells = choice & one ? sbcl_slot(sbcl, table, "CELLS") : 0;
		if (sbcl_is_cons(sbcl, cells)) // after what hashes into it
			cells = sbcl_cdr(sbcl, cells);
		uint64_t count = sbcl_widetag(sbcl, cells) == WIDETAG_VECTOR
					 ? MIN(sbcl_length(sbcl, cells), ITEMS_MAX)
					 : 0;
		for (uint64_t i = 0; i < count; i++) {
			uint64_t symbol = sbcl_word(sbcl, cells, VECTOR_DATA + i);
			if (sbcl_is_symbol(sbcl, symbol) && visit(sbcl, symbol, arg))
				return symbol;
		}
	}
	return 0;
}

static bool has_name(struct sbcl *sbcl, uint64_t symbol, void *name)
{
	return sbcl_symbol_is(sbcl, symbol, name);
}

struct symbol_search {
	const char *package, *name;
	uint64_t found;
};

static void search_symbol(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct symbol_search *search = arg;
	uint64_t packages = sbcl_global(sbcl, GLOBAL_PACKAGES);
	search->found = 0;
	for (uint64_t id = 0; !search->found && id < MIN(sbcl_length(sbcl, packages), UINT16_MAX);
	     id++) {
		uint64_t package = sbcl_item(sbcl, packages, id);
		if (string_is(sbcl, sbcl_slot(sbcl, package, "NAME"), search->package))
			search->found = sbcl_each_symbol(sbcl, package, SYMBOLS_ALL, has_name,
							 (void *)search->name);
	}
	strbuf_add_hex(digest, search->found, 1);
}

uint64_t sbcl_find_symbol(struct sbcl *sbcl, const char *package, const char *name)
{
	const char *const key[] = {package, name};
	const struct bytemap_entry *known = bytemap_find(&sbcl->known_symbols, key, sizeof(key));
	struct symbol_search search = {package, name, known ? known->value.number : 0};
	if (!known && sbcl_read_steadily(sbcl, search_symbol, &search))
		bytemap_insert(&sbcl->known_symbols, key, sizeof(key), NULL)->value.number =
			search.found;
	return search.found;
}

uint64_t sbcl_find_value(struct sbcl *sbcl, const char *package, const char *name)
{
	return sbcl_word(sbcl, sbcl_find_symbol(sbcl, package, name), SYMBOL_VALUE);
}

// NIL is its own CAR.
static uint64_t find_nil(struct sbcl *sbcl, uint64_t list)
{
	for (int i = 0; i < SLOTS_MAX && lowtag_of(list) == LOWTAG_LIST; i++) {
		if (sbcl_word(sbcl, list, 0) == list)
			return list;
		list = sbcl_word(sbcl, list, 1);
	}
	return 0;
}

// A description is a structure itself, so that of all descriptions lists its own list of slots.
bool sbcl_learn_structures(struct sbcl *sbcl, uint64_t instance)
{
	uint64_t description = 0;
	for (unsigned word = 1; !description && word <= SLOTS_MAX / 4; word++) {
		uint64_t own = sbcl_word(sbcl, layout_of(sbcl, instance), word);
		uint64_t general = sbcl_word(sbcl, layout_of(sbcl, own), word);
		sbcl->description_word = word;
		if (sbcl_symbol_is(sbcl, described_name(sbcl, general), "DEFSTRUCT-DESCRIPTION"))
			description = general;
	}
	for (unsigned word = 1; description && word <= SLOTS_MAX / 4; word++) {
		uint64_t slots = sbcl_word(sbcl, description, word);
		sbcl->slots_word = word;
		if (find_slot_word(sbcl, slots, "SLOTS") != word)
			continue;
		sbcl->nil = find_nil(sbcl, slots);
		uint64_t symbol = described_name(sbcl, description);
		sbcl->has_package_in_header = !(sbcl_word(sbcl, symbol, SYMBOL_NAME) >> NAME_BITS);
		uint64_t package = sbcl_item(sbcl, sbcl_global(sbcl, GLOBAL_PACKAGES),
					     sbcl_package_id(sbcl, symbol));
		return sbcl->nil && string_is(sbcl, sbcl_slot(sbcl, package, "NAME"), "SB-KERNEL");
	}
	return false;
}
