#include "runtime/sbcl/references.h"

#include "runtime/sbcl/cpu.h"

enum {
	FIRST_CONSTANT = 4,
	JUMP_TABLE_MASK = 0x3fff, // of its first word: its length, with that word
	STATIC_REACH = 1 << 20,	  // around NIL
	FOREIGN_TABLE_SIZE = 1 << 20,
	LINKAGE_CELLS_MAX = 1 << 19,
	PAIRS_START = 2,
	FUNCALLABLE_TRAMPOLINE = 2 * LISP_WORD,
	FUNCALLABLE_FUNCTION = 4,
	FDEFN_RAW_ADDRESS = 3,
	PACKAGES_MAX = 1 << 16,
};

static void read_constants(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct component_view *view = arg;
	const struct component *component = view->component;
	size_t count = component->text_start / LISP_WORD;
	arena_reset(&view->storage);
	view->constants = arena_alloc(&view->storage, count * sizeof(*view->constants), LISP_WORD);
	view->words = arena_alloc(&view->storage, count * LISP_WORD, LISP_WORD);
	uint64_t address = sbcl_find_component(sbcl, component);
	for (size_t i = 0; i < count; i++) {
		size_t start = digest->len;
		bool is_constant = address && i >= FIRST_CONSTANT;
		view->words[i] =
			is_constant ? target_u64(sbcl->target, address + i * LISP_WORD) : 0;
		if (is_constant)
			sbcl_print_constant(sbcl, view->words[i], component->file, digest);
		view->constants[i] = digest->len > start
					     ? arena_strdup(&view->storage, digest->data + start)
					     : NULL;
	}
}

bool sbcl_view_component(struct sbcl *sbcl, struct component *component, uint64_t address)
{
	if (!sbcl_component_bytes(sbcl, component))
		return false;
	if (!sbcl->view)
		sbcl->view = xcalloc(1, sizeof(*sbcl->view));
	struct component_view *view = sbcl->view;
	view->address = address;
	if (view->component == component)
		return true;
	view->component = component;
	if (!sbcl_read_steadily(sbcl, read_constants, view)) {
		memset(view->constants, 0,
		       component->text_start / LISP_WORD * sizeof(*view->constants));
		memset(view->words, 0, component->text_start);
	}
	return true;
}

void sbcl_drop_view(struct sbcl *sbcl)
{
	if (sbcl->view)
		arena_deinit(&sbcl->view->storage);
	free(sbcl->view);
	sbcl->view = NULL;
}

struct variable_search {
	VEC(struct thread_variable {
		uint64_t offset;
		size_t name_at;
	})
	found;
	struct strbuf names;
};

static bool note_variable(struct sbcl *sbcl, uint64_t symbol, void *arg)
{
	struct variable_search *search = arg;
	struct thread_variable variable = {sbcl_word(sbcl, symbol, 0) >> 32, search->names.len};
	if (symbol != sbcl->nil && variable.offset && sbcl_print_name(sbcl, symbol, &search->names))
		vec_push(&search->found, variable);
	if (search->names.len > variable.name_at)
		strbuf_add_char(&search->names, 0);
	return false;
}

static void search_variables(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct variable_search *search = arg;
	search->found.len = 0;
	strbuf_truncate(&search->names, 0);
	uint64_t packages = sbcl_global(sbcl, GLOBAL_PACKAGES);
	for (uint64_t id = 0; id < MIN(sbcl_length(sbcl, packages), PACKAGES_MAX); id++)
		sbcl_each_symbol(sbcl, sbcl_item(sbcl, packages, id), SYMBOLS_ALL, note_variable,
				 search);
	strbuf_add_bytes(digest, strbuf_text(&search->names), search->names.len);
}

const char *sbcl_thread_variable(struct sbcl *sbcl, uint64_t offset)
{
	if (!sbcl->thread_variables.len) {
		struct variable_search search = {0};
		map_insert(&sbcl->thread_variables, 0, NULL);
		if (sbcl_read_steadily(sbcl, search_variables, &search))
			vec_each (variable, &search.found)
				map_insert(&sbcl->thread_variables, variable->offset, NULL)
					->pointer = arena_strdup(
					&sbcl->arena, search.names.data + variable->name_at);
		vec_deinit(&search.found);
		strbuf_deinit(&search.names);
	}
	const union map_value *found = map_find(&sbcl->thread_variables, offset);
	// Later versions keep a pointer to the value in the word before it.
	if (!found && sbcl->globals[GLOBAL_TLS_IS_INDIRECT])
		found = map_find(&sbcl->thread_variables, offset + LISP_WORD);
	return found ? found->pointer : NULL;
}

bool sbcl_is_static(const struct sbcl *sbcl, uint64_t address)
{
	return address - sbcl->nil + STATIC_REACH < 2 * (uint64_t)STATIC_REACH;
}

static uint64_t foreign_offset(struct sbcl *sbcl, uint64_t address)
{
	return address - (sbcl_global(sbcl, GLOBAL_FOREIGN_START) |
			  sbcl_global(sbcl, GLOBAL_FOREIGN_TABLE_START));
}

bool sbcl_is_foreign_entry(struct sbcl *sbcl, uint64_t address)
{
	return foreign_offset(sbcl, address) < FOREIGN_TABLE_SIZE;
}

// A hash table leads from each name, which for a variable is in a list, to its index.
static bool name_foreign(struct sbcl *sbcl, uint64_t address, struct strbuf *out)
{
	uint64_t index =
		sbcl->cpu->foreign_index(sbcl, address - foreign_offset(sbcl, address), address);
	uint64_t table = sbcl_car(sbcl, sbcl_find_value(sbcl, "SB-SYS", "*LINKAGE-INFO*"));
	uint64_t pairs = sbcl_slot(sbcl, table, "PAIRS");
	uint64_t name = sbcl_item(sbcl, pairs, PAIRS_START + 2 * index);
	return sbcl_item(sbcl, pairs, PAIRS_START + 2 * index + 1) == 2 * index &&
	       sbcl_read_string(sbcl, sbcl_is_cons(sbcl, name) ? sbcl_car(sbcl, name) : name, out);
}

static bool name_function(struct sbcl *sbcl, uint64_t name, struct strbuf *out)
{
	uint64_t inner = sbcl_fdefn_name(sbcl, name);
	return sbcl_print_name(sbcl, inner ? inner : name, out);
}

static uint64_t linkage_index(struct sbcl *sbcl, uint64_t address)
{
	uint64_t table = sbcl_global(sbcl, GLOBAL_LINKAGE);
	return table && address % LISP_WORD == 0 ? (address - table) / LISP_WORD : UINT64_MAX;
}

// The names are in vectors of one page each.
static bool name_linkage_cell(struct sbcl *sbcl, uint64_t index, struct strbuf *out)
{
	uint64_t map = sbcl_find_value(sbcl, "SB-VM", "*LINKAGE-NAME-MAP*");
	uint64_t width = sbcl_length(sbcl, sbcl_item(sbcl, map, 0));
	return width &&
	       name_function(sbcl,
			     sbcl_item(sbcl, sbcl_item(sbcl, map, index / width), index % width),
			     out);
}

static bool never_moves(struct sbcl *sbcl, uint64_t address)
{
	return sbcl_is_static(sbcl, address) || (address >= sbcl_global(sbcl, GLOBAL_FIXED_START) &&
						 address < sbcl_global(sbcl, GLOBAL_FIXED_END));
}

// The object of that kind whose word `word` is at `address`, or 0.
static uint64_t object_around(struct sbcl *sbcl, uint64_t address, unsigned word, unsigned widetag)
{
	uint64_t object = address - (uint64_t)word * LISP_WORD + LOWTAG_OTHER;
	return lowtag_of(object) == LOWTAG_OTHER && sbcl_widetag(sbcl, object) == widetag ? object
											  : 0;
}

static bool name_fixed(struct sbcl *sbcl, enum reference_use use, uint64_t value,
		       struct strbuf *out)
{
	// Code calls an fdefn at a jump inside it, or through its last word.
	uint64_t fdefn = use == USE_CALL_SLOT
				 ? object_around(sbcl, value, FDEFN_RAW_ADDRESS, WIDETAG_FDEFN)
			 : lowtag_of(value) == sbcl->cpu->fdefn_jump
				 ? object_around(sbcl, untagged(value), 0, WIDETAG_FDEFN)
				 : 0;
	if (fdefn)
		return name_function(sbcl, fdefn, out);
	uint64_t content = use == USE_MEMORY ? target_u64(sbcl->target, value) : 0;
	if (content && sbcl_is_static(sbcl, value) && linkage_index(sbcl, content) == 0)
		strbuf_add(out, "the table of Lisp's functions");
	else if (content && sbcl_is_static(sbcl, value) && foreign_offset(sbcl, content) == 0)
		strbuf_add(out, "the table of C's functions");
	// A symbol's header ends with the offset of its binding in each thread.
	uint64_t bound = object_around(sbcl, value - sizeof(uint32_t), 0, WIDETAG_SYMBOL);
	if (use == USE_MEMORY && bound) {
		strbuf_add(out, "where threads bind ");
		return sbcl_print_name(sbcl, bound, out);
	}
	uint64_t variable = object_around(sbcl, value, SYMBOL_VALUE, WIDETAG_SYMBOL);
	if (use == USE_MEMORY && variable)
		return sbcl_print_name(sbcl, variable, out);
	if (use == USE_VALUE && (sbcl_is_symbol(sbcl, value) || sbcl_fdefn_name(sbcl, value) ||
				 sbcl_structure_name(sbcl, value)))
		sbcl_print_constant(sbcl, value, false, out);
	return out->len;
}

struct naming {
	enum reference_use use;
	uint64_t value;
	struct strbuf *out;
};

static void read_name(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	const struct naming *naming = arg;
	uint64_t value = naming->value, index = linkage_index(sbcl, value);
	strbuf_truncate(naming->out, 0);
	bool is_named = sbcl_is_foreign_entry(sbcl, value) ? name_foreign(sbcl, value, naming->out)
			: index < LINKAGE_CELLS_MAX
				? name_linkage_cell(sbcl, index, naming->out)
				: name_fixed(sbcl, naming->use, value, naming->out);
	strbuf_truncate(naming->out, is_named ? naming->out->len : 0);
	strbuf_add(digest, strbuf_text(naming->out));
}

// They start its instructions.
static uint64_t jump_tables_end(const struct component *component)
{
	uint16_t count;
	memcpy(&count, component->bytes + component->text_start, sizeof(count));
	return component->text_start + (uint64_t)(count & JUMP_TABLE_MASK) * LISP_WORD;
}

// The function whose object is at `address`, or NULL.
static const struct lisp_function *function_object_at(struct sbcl *sbcl, uint64_t address)
{
	if (lowtag_of(address) != LOWTAG_FUNCTION ||
	    sbcl_widetag(sbcl, address) != WIDETAG_SIMPLE_FUN)
		return NULL;
	const struct component *component = sbcl_component_at(sbcl, address);
	uint64_t entry = component ? untagged(address) + SIMPLE_FUN_SIZE - component->address : 0;
	const struct lisp_function *function =
		component ? component_function_at(component, entry) : NULL;
	return function && function->start == entry && function->padding < entry ? function : NULL;
}

bool sbcl_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			 struct strbuf *out)
{
	struct sbcl *sbcl = sbcl_of(rt);
	const struct component_view *view = sbcl->view;
	if (view && value - view->address < view->component->text_start) {
		const char *text = view->constants[(value - view->address) / LISP_WORD];
		strbuf_add(out, text && use != USE_VALUE && value % LISP_WORD == 0 ? text : "");
		return out->len;
	}
	if (view && use == USE_VALUE && value - view->address < jump_tables_end(view->component)) {
		strbuf_add(out, "jump table");
		return true;
	}
	const struct lisp_function *function =
		use == USE_VALUE ? function_object_at(sbcl, value) : NULL;
	if (function) {
		strbuf_add(out, function->name);
		return true;
	}
	return (sbcl_is_foreign_entry(sbcl, value) ||
		linkage_index(sbcl, value) < LINKAGE_CELLS_MAX || never_moves(sbcl, value)) &&
	       sbcl_read_steadily(sbcl, read_name, &(struct naming){use, value, out}) && out->len;
}

// The entries of jump tables are addresses, which change when the component moves.
static void rebase_jumps(const struct component_view *view, uint64_t offset, uint8_t *bytes,
			 size_t len)
{
	const struct component *component = view->component;
	uint64_t end = jump_tables_end(component);
	for (size_t at = 0; at + LISP_WORD <= len && offset + at < end; at += LISP_WORD) {
		uint64_t entry;
		memcpy(&entry, bytes + at, sizeof(entry));
		entry += view->address - component->address;
		memcpy(bytes + at, &entry, sizeof(entry));
	}
}

struct code_constant sbcl_find_constant(struct runtime *rt, struct constant_query query,
					struct arena *storage)
{
	struct sbcl *sbcl = sbcl_of(rt);
	const struct component_view *view = sbcl->view;
	if (query.question != ASK_MEMORY)
		return (struct code_constant){0};
	uint64_t offset = view ? query.value - view->address : 0;
	if (view && offset >= view->component->text_start && offset < view->component->text_end) {
		size_t len = MIN(query.size, view->component->text_end - offset);
		uint8_t *bytes = arena_memdup(storage, view->component->bytes + offset, len);
		rebase_jumps(view, offset, bytes, len);
		return (struct code_constant){CONSTANT_READ_ONLY, {bytes, len}, 0};
	}
	// All of the heap is executable, and would be taken for constants amid code.
	bool is_in_heap = never_moves(sbcl, query.value) || sbcl_is_in_heap(sbcl, query.value);
	return (struct code_constant){.kind = is_in_heap ? CONSTANT_ADDRESS : CONSTANT_NONE};
}

// A function object leads to its code, whether it is given as Lisp prints it or as code calls it.
static bool follow_function(struct sbcl *sbcl, uint64_t address, struct hop *hop)
{
	uint64_t function = untagged(address) | LOWTAG_FUNCTION;
	unsigned tag = sbcl_widetag(sbcl, function);
	if (function_object_at(sbcl, function)) {
		hop->next = untagged(address) + SIMPLE_FUN_SIZE;
	} else if (sbcl_component_at(sbcl, address)) {
		return false;
	} else if (tag == WIDETAG_CLOSURE && address == function) {
		hop->next = sbcl_word(sbcl, function, 1);
	} else if (tag == WIDETAG_FUNCALLABLE_INSTANCE && address == function) {
		hop->next = sbcl_word(sbcl, function, FUNCALLABLE_FUNCTION);
	}
	hop->start = untagged(address);
	strbuf_add(&hop->what, !hop->next		   ? ""
			       : tag == WIDETAG_CLOSURE	   ? "closure"
			       : tag == WIDETAG_SIMPLE_FUN ? "function"
							   : "funcallable instance");
	return hop->next;
}

// A generic function has the instructions that enter it within itself.
static bool follow_trampoline(struct sbcl *sbcl, uint64_t address, struct hop *hop)
{
	uint64_t object = (untagged(address) - FUNCALLABLE_TRAMPOLINE) | LOWTAG_FUNCTION;
	return sbcl_widetag(sbcl, object) == WIDETAG_FUNCALLABLE_INSTANCE &&
	       sbcl_word(sbcl, object, 1) == untagged(address) &&
	       follow_function(sbcl, object, hop);
}

// Its code is the contents of a vector of bytes in static space.
static bool follow_callback(struct sbcl *sbcl, uint64_t address, struct hop *hop)
{
	for (uint64_t back = LISP_ALIGNMENT; back <= CALLBACK_SIZE_MAX; back += LISP_ALIGNMENT) {
		uint64_t vector = (untagged(address) - back) | LOWTAG_OTHER;
		hop->start = untagged(vector) + LISP_ALIGNMENT;
		if (sbcl_widetag(sbcl, vector) == WIDETAG_BYTES &&
		    address - hop->start < MIN(sbcl_length(sbcl, vector), CALLBACK_SIZE_MAX)) {
			strbuf_add(&hop->what, "callback from C");
			return true;
		}
	}
	return false;
}

bool sbcl_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop)
{
	struct sbcl *sbcl = sbcl_of(rt);
	(void)state;
	bool is_foreign = sbcl_is_foreign_entry(sbcl, address);
	uint64_t fdefn = lowtag_of(address) == sbcl->cpu->fdefn_jump && never_moves(sbcl, address)
				 ? object_around(sbcl, untagged(address), 0, WIDETAG_FDEFN)
				 : 0;
	if (!is_foreign && !fdefn && sbcl_is_static(sbcl, address))
		return follow_callback(sbcl, address, hop);
	if (!is_foreign && !fdefn)
		return (lowtag_of(address) == LOWTAG_FUNCTION &&
			follow_function(sbcl, address, hop)) ||
		       follow_trampoline(sbcl, address, hop);
	hop->next =
		fdefn ? sbcl_function_of(sbcl, fdefn) : sbcl->cpu->foreign_function(sbcl, address);
	if (is_foreign && !hop->next)
		return false;
	sbcl_name_reference(rt, USE_CALL, address, &hop->destination);
	strbuf_printf(&hop->what, "%s %s", fdefn ? "fdefn" : "linkage of",
		      strbuf_text(&hop->destination));
	return true;
}
