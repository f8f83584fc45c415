// Writes Lisp objects as text.
#include <ctype.h>

#include "base/text.h"
#include "runtime/sbcl/objects.h"

enum {
	NAME_PARTS_MAX = 1024,
	CONSTANT_PARTS_MAX = 24,
	DEPTH_MAX = 32,
	STRING_SHOWN = 100,
	NO_PACKAGE = 0,
};

struct printer {
	struct sbcl *sbcl;
	struct strbuf *out;
	struct strbuf text; // scratch
	unsigned parts_left;
	bool is_name, shows_floats, failed;
};

// A symbol's name, after the id of its package.
static void make_key(struct sbcl *sbcl, uint16_t id, uint64_t symbol, struct strbuf *key)
{
	strbuf_truncate(key, 0);
	strbuf_add_bytes(key, &id, sizeof(id));
	sbcl_read_symbol_name(sbcl, symbol, key);
}

struct package_reading {
	uint16_t id;
	struct strbuf text; // its name, and then the key of each export, each after its length
};

static void add_counted(struct strbuf *out, struct strbuf *text)
{
	strbuf_add_bytes(out, &(uint32_t){(uint32_t)text->len}, sizeof(uint32_t));
	strbuf_add_bytes(out, strbuf_text(text), text->len);
	strbuf_deinit(text);
}

static bool add_export(struct sbcl *sbcl, uint64_t symbol, void *arg)
{
	struct package_reading *reading = arg;
	struct strbuf key = {0};
	make_key(sbcl, reading->id, symbol, &key);
	add_counted(&reading->text, &key);
	return false;
}

static void read_package(struct sbcl *sbcl, void *arg, struct strbuf *digest)
{
	struct package_reading *reading = arg;
	uint64_t package = sbcl_item(sbcl, sbcl_global(sbcl, GLOBAL_PACKAGES), reading->id);
	struct strbuf name = {0};
	strbuf_truncate(&reading->text, 0);
	sbcl_read_string(sbcl, sbcl_slot(sbcl, package, "NAME"), &name);
	// Their symbols are written without the package.
	bool with_exports = name.len && strcmp(name.data, "COMMON-LISP") != 0 &&
			    strcmp(name.data, "KEYWORD") != 0;
	add_counted(&reading->text, &name);
	if (with_exports)
		sbcl_each_symbol(sbcl, package, SYMBOLS_EXTERNAL, add_export, reading);
	strbuf_add_bytes(digest, reading->text.data, reading->text.len);
}

// NULL if it cannot be read.
static const char *package_name(struct sbcl *sbcl, uint16_t id)
{
	const union map_value *known = map_find(&sbcl->packages, id);
	if (known)
		return known->pointer;
	struct package_reading reading = {.id = id};
	char *name = NULL;
	bool is_steady = sbcl_read_steadily(sbcl, read_package, &reading);
	for (struct reader r = reader_of(reading.text.data, reading.text.len);
	     is_steady && reader_left(&r);) {
		struct reader text = reader_sub(&r, reader_u32(&r));
		if (name)
			bytemap_insert(&sbcl->exported, text.data, text.len, NULL);
		else if (text.len)
			name = arena_memdup(&sbcl->arena, text.data, text.len);
	}
	if (name)
		map_insert(&sbcl->packages, id, NULL)->pointer = name;
	strbuf_deinit(&reading.text);
	return name;
}

static void add_token(struct strbuf *out, const char *text)
{
	if (text[strspn(text, "0123456789.")] && text[0] != '#' &&
	    !strpbrk(text, "abcdefghijklmnopqrstuvwxyz \t\n()'\"`,;:|\\")) {
		strbuf_add(out, text);
		return;
	}
	strbuf_add_char(out, '|');
	for (const char *at = text; *at; at++) {
		strbuf_add(out, *at == '|' || *at == '\\' ? "\\" : "");
		strbuf_add_char(out, *at);
	}
	strbuf_add_char(out, '|');
}

static void print_symbol(struct printer *p, uint64_t symbol)
{
	uint16_t id = (uint16_t)sbcl_package_id(p->sbcl, symbol);
	make_key(p->sbcl, id, symbol, &p->text);
	const char *name = p->text.data + sizeof(id);
	const char *package = id == NO_PACKAGE ? "" : package_name(p->sbcl, id);
	if (!package || !*package) { // a package may have been deleted
		strbuf_add(p->out, "#:");
	} else if (strcmp(package, "KEYWORD") == 0) {
		strbuf_add(p->out, ":");
	} else if (strcmp(package, "COMMON-LISP") != 0) {
		add_token(p->out, package);
		strbuf_add(p->out, bytemap_find(&p->sbcl->exported, p->text.data, p->text.len)
					   ? ":"
					   : "::");
	}
	add_token(p->out, name);
}

static void print_string(struct printer *p, uint64_t string)
{
	strbuf_truncate(&p->text, 0);
	p->failed |= !sbcl_read_string(p->sbcl, string, &p->text);
	size_t len = p->text.len;
	if (!p->is_name && len > STRING_SHOWN)
		for (len = STRING_SHOWN; (p->text.data[len] & 0xc0) == 0x80;)
			len--;
	strbuf_add_char(p->out, '"');
	for (size_t i = 0; i < len; i++) {
		strbuf_add(p->out, strchr("\"\\", p->text.data[i]) ? "\\" : "");
		strbuf_add_char(p->out, p->text.data[i]);
	}
	strbuf_add(p->out, len < p->text.len ? "\"..." : "\"");
}

static void print_object(struct printer *p, uint64_t object, unsigned depth);

static void print_list(struct printer *p, uint64_t list, unsigned depth)
{
	const char *gap = "(";
	for (; sbcl_is_cons(p->sbcl, list) && p->parts_left; gap = " ") {
		strbuf_add(p->out, gap);
		print_object(p, sbcl_car(p->sbcl, list), depth + 1);
		list = sbcl_cdr(p->sbcl, list);
	}
	if (sbcl_is_cons(p->sbcl, list)) {
		strbuf_printf(p->out, "%s...", gap);
	} else if (list != p->sbcl->nil) {
		strbuf_add(p->out, " . ");
		print_object(p, list, depth + 1);
	}
	strbuf_add_char(p->out, ')');
}

static void print_float(struct printer *p, uint64_t bits, bool is_single)
{
	size_t start = p->out->len;
	text_add_float(p->out, bits, is_single);
	char *exponent = strchr(p->out->data + start, 'e');
	if (!is_single && exponent)
		*exponent = 'd';
	else if (!is_single && isdigit((uint8_t)p->out->data[p->out->len - 1]))
		strbuf_add(p->out, "d0");
}

static void print_unreadable(struct printer *p, const char *what, uint64_t name, unsigned depth)
{
	strbuf_printf(p->out, "#<%s%s", what, *what && name ? " " : "");
	if (name)
		print_object(p, name, depth + 1);
	strbuf_add_char(p->out, '>');
}

static void print_instance(struct printer *p, uint64_t instance, unsigned depth)
{
	uint64_t type = sbcl_structure_name(p->sbcl, instance);
	if (sbcl_symbol_is(p->sbcl, type, "LAYOUT") || sbcl_symbol_is(p->sbcl, type, "WRAPPER"))
		print_unreadable(
			p, "layout of",
			sbcl_slot(p->sbcl, sbcl_slot(p->sbcl, instance, "CLASSOID"), "NAME"),
			depth);
	else
		print_unreadable(p, type ? "" : "instance", type, depth);
}

static const char *kind_of(unsigned widetag)
{
	switch (widetag) {
	case WIDETAG_BIGNUM:
		return "bignum";
	case WIDETAG_SINGLE_FLOAT:
	case WIDETAG_DOUBLE_FLOAT:
		return "float";
	case WIDETAG_SIMPLE_FUN:
	case WIDETAG_CLOSURE:
	case WIDETAG_FUNCALLABLE_INSTANCE:
		return "function";
	case WIDETAG_BASE_STRING:
	case WIDETAG_STRING:
		return "string";
	case WIDETAG_FDEFN:
		return "fdefn";
	default:
		return widetag >= WIDETAG_FIRST_ARRAY ? "array" : "object";
	}
}

static void print_object(struct printer *p, uint64_t object, unsigned depth)
{
	struct sbcl *sbcl = p->sbcl;
	unsigned tag = lowtag_of(object) % 4 == 3 ? sbcl_widetag(sbcl, object) : (uint8_t)object;
	p->parts_left -= p->parts_left > 0;
	if (depth > DEPTH_MAX) {
		strbuf_add_char(p->out, '#');
	} else if (is_fixnum(object)) {
		strbuf_add_decimal(p->out, fixnum_value(object));
	} else if (sbcl_is_symbol(sbcl, object)) {
		print_symbol(p, object);
	} else if (sbcl_is_cons(sbcl, object)) {
		print_list(p, object, depth);
	} else if ((tag == WIDETAG_STRING || tag == WIDETAG_BASE_STRING) &&
		   (p->is_name || !depth)) {
		print_string(p, object);
	} else if (tag == WIDETAG_CHARACTER) {
		uint32_t character = (uint32_t)(object >> 8);
		strbuf_printf(p->out, character > ' ' && character <= '~' ? "#\\%c" : "#\\U+%X",
			      character);
	} else if (tag == WIDETAG_SINGLE_FLOAT && p->shows_floats) {
		print_float(p, object >> 32, true);
	} else if (tag == WIDETAG_DOUBLE_FLOAT && p->shows_floats) {
		print_float(p, sbcl_word(sbcl, object, 1), false);
	} else if (tag == WIDETAG_INSTANCE) {
		print_instance(p, object, depth);
	} else {
		p->failed |= !tag;
		print_unreadable(p, kind_of(tag), sbcl_fdefn_name(sbcl, object), depth);
	}
}

bool sbcl_print_name(struct sbcl *sbcl, uint64_t name, struct strbuf *out)
{
	if (sbcl_read_string(sbcl, name, out)) // as in "top level form"
		return true;
	if (!sbcl_is_symbol(sbcl, name) && !sbcl_is_cons(sbcl, name))
		return false;
	struct printer p = {sbcl, out, {0}, NAME_PARTS_MAX, .is_name = true, .shows_floats = true};
	size_t start = out->len;
	print_object(&p, name, 0);
	strbuf_deinit(&p.text);
	// A method is named as in backtraces. A lone * would stand for all names.
	const char *text = out->data + start, *rest = strchr(text, ' ');
	char *better = text_starts_with(text, "(SB-PCL::FAST-METHOD ")
			       ? xasprintf("(:METHOD%s", rest)
		       : strcmp(text, "*") == 0 ? xstrdup("COMMON-LISP:*")
						: NULL;
	if (better) {
		strbuf_truncate(out, start);
		strbuf_add(out, better);
	}
	free(better);
	return !p.failed;
}

void sbcl_print_constant(struct sbcl *sbcl, uint64_t object, bool shows_floats, struct strbuf *out)
{
	struct printer p = {sbcl, out, {0}, CONSTANT_PARTS_MAX, .shows_floats = shows_floats};
	size_t start = out->len;
	bool is_quoted = sbcl_is_symbol(sbcl, object) || sbcl_is_cons(sbcl, object);
	strbuf_add(out, is_quoted ? "'" : "");
	print_object(&p, object, 0);
	const char *text = out->data + start;
	if (strcmp(text, "'NIL") == 0 || strcmp(text, "'T") == 0 || text_starts_with(text, "':")) {
		memmove(out->data + start, text + 1, out->len - start - 1);
		strbuf_truncate(out, out->len - 1);
	}
	if (p.failed)
		strbuf_truncate(out, start);
	strbuf_deinit(&p.text);
}
