// Finds the functions of a component in its debug info (src/code/debug-info.lisp). That has a
// "debug fun" for each function, and more for its entry and the parsing of its arguments.
#include <zstd.h>

#include "runtime/sbcl/components.h"

enum {
	FUNCTIONS_MAX = 1 << 15,
	MAP_SIZE_MAX = 1 << 26,
	ENTRY_COUNT_SHIFT = 5,
	PAIRS_START = 2, // in a hash table's vector

	// A packed debug fun.
	RETURNS_SHIFT = 5,
	RETURNS_SPECIFIED = 1,
	HAS_VARIABLES = 1 << 0,
	HAS_BLOCKS = 1 << 1,
	HAS_ARGUMENTS = 1 << 2,
	HAS_FORM_NUMBER = 1 << 3,
	HAS_CLOSURE_SAVE = 1 << 4,
	HAS_BINDING_SAVE = 1 << 5,
	HAS_PREVIOUS_NAME = 1 << 6,
	ARGUMENT_KEYWORD = 5,
	ARGUMENT_PACKAGED = 6,
	ARGUMENT_UNINTERNED = 7,
};

// Offsets from the start of the instructions. At `body` its arguments are in their places.
struct debug_fun {
	uint64_t name, offset, body, elsewhere;
};

struct function_reading {
	struct sbcl *sbcl;
	const struct component *component;
	struct arena *texts;
	struct lisp_functions *out;
	VEC(struct debug_fun) funs;
	struct strbuf text;
	uint32_t next_entry; // the index of the first simple-fun that has not been met
};

// The table of simple-funs ends the component, and runs backwards. UINT32_MAX past the last.
static uint32_t entry_offset(const struct function_reading *reading, uint32_t index)
{
	const struct component *component = reading->component;
	struct target *target = reading->sbcl->target;
	uint64_t table = component->address + component->size - sizeof(uint32_t);
	if (index >= (uint32_t)target_u16(target, table) >> ENTRY_COUNT_SHIFT)
		return UINT32_MAX;
	return target_u32(target, table - (index + 1) * sizeof(uint32_t));
}

// `end` is where the next one's share begins.
static bool add_function(struct function_reading *reading, const struct debug_fun *fun,
			 uint64_t end)
{
	const struct lisp_function *last = reading->out->len ? vec_last(reading->out) : NULL;
	uint64_t text = reading->component->text_start;
	strbuf_truncate(&reading->text, 0);
	if (fun->offset > end || fun->body > fun->elsewhere ||
	    text + fun->elsewhere > reading->component->text_end ||
	    (last && text + fun->elsewhere < last->elsewhere) ||
	    !sbcl_print_name(reading->sbcl, fun->name, &reading->text))
		return false;
	uint64_t entry = entry_offset(reading, reading->next_entry);
	bool is_entry = entry >= fun->offset && entry + SIMPLE_FUN_SIZE <= end;
	reading->next_entry += is_entry;
	if (last && !is_entry && strcmp(last->name, strbuf_text(&reading->text)) == 0) {
		vec_last(reading->out)->end = (uint32_t)(text + end);
		return true;
	}
	// The share of the first begins with the constants of them all.
	uint64_t start = is_entry ? entry + SIMPLE_FUN_SIZE
			 : last	  ? fun->offset
				  : MIN(fun->body, end);
	struct lisp_function function = {
		.name = arena_strdup(reading->texts, strbuf_text(&reading->text)),
		.padding = (uint32_t)(text + (is_entry ? fun->offset : start)),
		.start = (uint32_t)(text + start),
		.end = (uint32_t)(text + end),
		.elsewhere = (uint32_t)(text + fun->elsewhere),
		.symbol = is_entry && sbcl_is_symbol(reading->sbcl, fun->name) ? fun->name : 0,
	};
	vec_push(reading->out, function);
	return true;
}

static bool add_functions(struct function_reading *reading)
{
	vec_each (fun, &reading->funs)
		if (!add_function(reading, fun,
				  fun < vec_last(&reading->funs)
					  ? fun[1].offset
					  : reading->funs.items[0].elsewhere))
			return false;
	return true;
}

// Up to SBCL 2.3, a list of structures, each with its offsets in the bytes of one integer.
static bool read_chain(struct function_reading *reading, uint64_t fun)
{
	struct sbcl *sbcl = reading->sbcl;
	struct strbuf bytes = {0};
	bool is_sound = true;
	for (int seen = 0; is_sound && fun != sbcl->nil; seen++) {
		strbuf_truncate(&bytes, 0);
		is_sound = seen < FUNCTIONS_MAX &&
			   sbcl_read_bytes(sbcl, sbcl_slot(sbcl, fun, "ENCODED-LOCS"), &bytes);
		struct reader r = reader_of(bytes.data, bytes.len);
		struct debug_fun read = {.name = sbcl_slot(sbcl, fun, "NAME")};
		read.offset = (uint32_t)reader_uleb(&r);
		read.elsewhere = (uint32_t)reader_uleb(&r);
		reader_uleb(&r); // the number of its form
		read.body = read.offset + (uint32_t)reader_uleb(&r);
		vec_push(&reading->funs, read);
		fun = sbcl_slot(sbcl, fun, "NEXT");
	}
	strbuf_deinit(&bytes);
	return is_sound;
}

static void skip_numbers(struct reader *r, uint64_t count)
{
	for (; count && !r->failed; count--)
		reader_uleb(r);
}

static void skip_arguments(struct reader *r)
{
	for (uint64_t left = reader_uleb(r); left && !r->failed; left--) {
		uint64_t argument = reader_uleb(r);
		if (argument >= ARGUMENT_KEYWORD && argument <= ARGUMENT_UNINTERNED)
			skip_numbers(r, reader_uleb(r));
		if (argument == ARGUMENT_PACKAGED)
			skip_numbers(r, reader_uleb(r));
	}
}

// A lone name is not in a vector.
static uint64_t name_at(struct sbcl *sbcl, uint64_t names, uint64_t index)
{
	return sbcl_widetag(sbcl, names) == WIDETAG_VECTOR ? sbcl_item(sbcl, names, index) : names;
}

static bool read_records(struct function_reading *reading, uint64_t info, struct reader r)
{
	struct sbcl *sbcl = reading->sbcl;
	struct debug_fun fun = {.name = sbcl_slot(sbcl, info, "NAME")};
	while (reader_left(&r)) {
		unsigned options = reader_u8(&r), flags = reader_u8(&r);
		if (!(flags & HAS_PREVIOUS_NAME))
			fun.name =
				name_at(sbcl, sbcl_slot(sbcl, info, "CONTEXTS"), reader_uleb(&r));
		if (flags & HAS_VARIABLES)
			reader_take(&r, reader_uleb(&r));
		if (flags & HAS_BLOCKS)
			reader_take(&r, reader_uleb(&r));
		skip_numbers(&r, !!(flags & HAS_FORM_NUMBER));
		if (flags & HAS_VARIABLES && flags & HAS_ARGUMENTS)
			skip_arguments(&r);
		if ((options >> RETURNS_SHIFT & 3) == RETURNS_SPECIFIED)
			skip_numbers(&r, reader_uleb(&r));
		skip_numbers(&r, !!(flags & HAS_CLOSURE_SAVE));
		skip_numbers(&r, !!(flags & HAS_BINDING_SAVE));
		fun.offset += (uint32_t)reader_uleb(&r);
		fun.body = fun.offset + (uint32_t)reader_uleb(&r);
		fun.elsewhere += (uint32_t)reader_uleb(&r);
		if (r.failed || reading->funs.len == FUNCTIONS_MAX)
			return false;
		vec_push(&reading->funs, fun);
	}
	return true;
}

// Later versions pack them into bytes, which are signed if they are compressed.
static bool read_packed(struct function_reading *reading, uint64_t info, uint64_t map)
{
	struct sbcl *sbcl = reading->sbcl;
	struct strbuf bytes = {0};
	uint8_t *unpacked = NULL;
	bool is_sound = sbcl_read_bytes(sbcl, map, &bytes);
	struct reader r = reader_of(bytes.data, bytes.len);
	if (is_sound && sbcl_widetag(sbcl, map) == WIDETAG_SIGNED_BYTES) {
		if (ZSTD_getFrameContentSize(r.data, r.len) == ZSTD_CONTENTSIZE_ERROR)
			reader_uleb(&r); // the size, which the frame has too
		size_t size = ZSTD_getFrameContentSize(r.data + r.pos, reader_left(&r));
		if (!sbcl->decompressor)
			sbcl->decompressor = ZSTD_createDCtx();
		unpacked = size <= MAP_SIZE_MAX && !r.failed ? xmalloc(size + 1) : NULL;
		is_sound = unpacked && ZSTD_decompressDCtx(sbcl->decompressor, unpacked, size,
							   r.data + r.pos, reader_left(&r)) == size;
		r = reader_of(unpacked, size);
	}
	is_sound = is_sound && read_records(reading, info, r);
	free(unpacked);
	strbuf_deinit(&bytes);
	return is_sound;
}

static int by_start(const void *left, const void *right)
{
	const struct lisp_function *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

// A hash table from each name to (first-offset last-offset . index).
static bool read_routines(struct function_reading *reading, uint64_t table)
{
	struct sbcl *sbcl = reading->sbcl;
	const struct component *component = reading->component;
	uint64_t pairs = sbcl_slot(sbcl, table, "PAIRS");
	for (uint64_t i = PAIRS_START; i + 1 < MIN(sbcl_length(sbcl, pairs), FUNCTIONS_MAX);
	     i += 2) {
		uint64_t range = sbcl_item(sbcl, pairs, i + 1);
		uint64_t start = component->text_start + sbcl_car(sbcl, range) / 2;
		uint64_t end =
			component->text_start + sbcl_car(sbcl, sbcl_cdr(sbcl, range)) / 2 + 1;
		strbuf_truncate(&reading->text, 0);
		if (sbcl_is_cons(sbcl, range) && start < end && end <= component->text_end &&
		    sbcl_print_name(sbcl, sbcl_item(sbcl, pairs, i), &reading->text))
			vec_push(reading->out,
				 (struct lisp_function){
					 arena_strdup(reading->texts, strbuf_text(&reading->text)),
					 (uint32_t)start, (uint32_t)start, (uint32_t)end,
					 component->text_end, 0});
	}
	vec_sort(reading->out, by_start);
	return true;
}

bool sbcl_read_functions(struct sbcl *sbcl, struct component *component, struct arena *texts,
			 struct lisp_functions *out, struct strbuf *path)
{
	struct function_reading reading = {sbcl, component, texts, .out = out};
	uint64_t info = sbcl_word(sbcl, component->address | LOWTAG_OTHER, sbcl->debug_info_word);
	if (sbcl_is_cons(sbcl, info))
		info = sbcl_car(sbcl, info);
	uint64_t map = sbcl_slot(sbcl, info, "FUN-MAP");
	component->is_routines = !map;
	bool is_sound = !map				    ? read_routines(&reading, info)
			: lowtag_of(map) == LOWTAG_INSTANCE ? read_chain(&reading, map)
							    : read_packed(&reading, info, map);
	is_sound = is_sound && add_functions(&reading);
	sbcl_read_string(sbcl, sbcl_slot(sbcl, sbcl_slot(sbcl, info, "SOURCE"), "NAMESTRING"),
			 path);
	strbuf_deinit(&reading.text);
	vec_deinit(&reading.funs);
	return is_sound && out->len && vec_last(out)->end <= component->text_end;
}
