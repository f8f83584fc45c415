// A Lisp object is a word whose low bits say what it is, and most point to words of which the first
// is a header with a widetag (src/compiler/generic/early-objdef.lisp, objdef.lisp). These functions
// take any word, and give 0 or false for one of another kind. They follow an object that a
// collection is just moving.
#pragma once

#include "runtime/sbcl/sbcl.h"

enum { LISP_WORD = 8, LISP_ALIGNMENT = 16, LISP_TEXT_MAX = 4096 };

enum lowtag { LOWTAG_INSTANCE = 3, LOWTAG_LIST = 7, LOWTAG_FUNCTION = 11, LOWTAG_OTHER = 15 };

enum widetag {
	WIDETAG_BIGNUM = 0x11,
	WIDETAG_SINGLE_FLOAT = 0x19,
	WIDETAG_DOUBLE_FLOAT = 0x1d,
	WIDETAG_SYMBOL = 0x2d,
	WIDETAG_CODE = 0x35,
	WIDETAG_INSTANCE = 0x39,
	WIDETAG_FUNCALLABLE_INSTANCE = 0x3d,
	WIDETAG_SIMPLE_FUN = 0x41,
	WIDETAG_CLOSURE = 0x45,
	WIDETAG_CHARACTER = 0x51,
	WIDETAG_FDEFN = 0x5d,
	WIDETAG_FILLER = 0x6d,
	WIDETAG_FIRST_ARRAY = 0x81,
	WIDETAG_VECTOR = 0x89,
	WIDETAG_BYTES = 0x9d,
	WIDETAG_SIGNED_BYTES = 0xbd,
	WIDETAG_BASE_STRING = 0xe1,
	WIDETAG_STRING = 0xe5,
};

enum { SYMBOL_VALUE = 2, SYMBOL_FUNCTION = 3, SYMBOL_NAME = 5 };
// A simple-fun is the entry of a function, inside its component. Its instructions follow it.
enum { SIMPLE_FUN_SIZE = 16 };

static inline unsigned lowtag_of(uint64_t object)
{
	return object % LISP_ALIGNMENT;
}

static inline uint64_t untagged(uint64_t object)
{
	return object - lowtag_of(object);
}

static inline bool is_fixnum(uint64_t object)
{
	return !(object & 1);
}

static inline int64_t fixnum_value(uint64_t object)
{
	return (int64_t)object / 2;
}

// Word 0 is the header.
uint64_t sbcl_word(struct sbcl *sbcl, uint64_t object, uint64_t index);
// 0 for a list, and for what is no pointer.
unsigned sbcl_widetag(struct sbcl *sbcl, uint64_t object);

bool sbcl_is_cons(struct sbcl *sbcl, uint64_t object);
uint64_t sbcl_car(struct sbcl *sbcl, uint64_t list);
uint64_t sbcl_cdr(struct sbcl *sbcl, uint64_t list);

// Of any simple vector or string.
uint64_t sbcl_length(struct sbcl *sbcl, uint64_t vector);
// Of a SIMPLE-VECTOR; 0 past its end.
uint64_t sbcl_item(struct sbcl *sbcl, uint64_t vector, uint64_t index);
// Appends the contents of a vector of bytes, or the bytes of an integer, lowest first.
bool sbcl_read_bytes(struct sbcl *sbcl, uint64_t object, struct strbuf *out);
// Appends at most LISP_TEXT_MAX characters, as UTF-8.
bool sbcl_read_string(struct sbcl *sbcl, uint64_t string, struct strbuf *out);

bool sbcl_is_symbol(struct sbcl *sbcl, uint64_t object);
bool sbcl_read_symbol_name(struct sbcl *sbcl, uint64_t symbol, struct strbuf *out);
bool sbcl_symbol_is(struct sbcl *sbcl, uint64_t symbol, const char *name);
unsigned sbcl_package_id(struct sbcl *sbcl, uint64_t symbol);
// The name of the function that an fdefn stands for, or 0.
uint64_t sbcl_fdefn_name(struct sbcl *sbcl, uint64_t fdefn);
// The simple-fun that calls of a symbol or an fdefn go to directly, or else that function; or 0.
uint64_t sbcl_function_of(struct sbcl *sbcl, uint64_t name);

// The symbol that names the structure which a layout describes, or 0.
uint64_t sbcl_layout_name(struct sbcl *sbcl, uint64_t layout);
// Likewise for an instance.
uint64_t sbcl_structure_name(struct sbcl *sbcl, uint64_t instance);
// The slot of a structure, or 0. `name` is a string literal, and stands for %NAME too.
uint64_t sbcl_slot(struct sbcl *sbcl, uint64_t instance, const char *name);

enum symbol_choice { SYMBOLS_EXTERNAL = 1, SYMBOLS_INTERNAL = 2, SYMBOLS_ALL = 3 };
// Visits those of a package until it gives true, and gives that symbol.
typedef bool symbol_visit_fn(struct sbcl *sbcl, uint64_t symbol, void *arg);
uint64_t sbcl_each_symbol(struct sbcl *sbcl, uint64_t package, enum symbol_choice choice,
			  symbol_visit_fn *visit, void *arg);
// A symbol of SBCL's own, which never moves; or 0.
uint64_t sbcl_find_symbol(struct sbcl *sbcl, const char *package, const char *name);
// Its global value, or 0.
uint64_t sbcl_find_value(struct sbcl *sbcl, const char *package, const char *name);

// Learns how structures describe themselves, from any one. False if they are not as expected.
bool sbcl_learn_structures(struct sbcl *sbcl, uint64_t instance);

// print.c

// Appends a function's name as PRIN1 does in a package that uses only COMMON-LISP. False if a part
// is of a kind that has no place in a name, or cannot be read.
bool sbcl_print_name(struct sbcl *sbcl, uint64_t name, struct strbuf *out);
// Appends a constant as source would have it, or else its type. Strings inside it are left out,
// and so are floats unless `shows_floats`: nothing could withhold them from a shared file.
void sbcl_print_constant(struct sbcl *sbcl, uint64_t object, bool shows_floats, struct strbuf *out);
