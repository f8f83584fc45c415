#include "arch/x86/explain/lisp_words.h"

#include <fnmatch.h>

#include "base/alloc.h"

struct word {
	int64_t number;
	const char *text;
};

static const char *find(const struct word *words, int64_t number)
{
	while (words->text && words->number != number)
		words++;
	return words->text;
}

const char *lisp_type_name(int64_t tag, int64_t mask)
{
	static const struct word short_tags[] = {
		{0, "a fixnum"}, {1, "a single-float"}, {3, "a list"}, {5, "a heap object"},
		{6, "a symbol"}, {7, "a function"},	{0, NULL},
	};
	static const struct word tags[] = {
		{0, "a fixnum"},
		{1, "a single-float"},
		{2, "a character"},
		{3, "a cons"},
		{11, "NIL"},
		{13, "a heap object"},
		{14, "a symbol"},
		{15, "a function"},
		{0x16, "a ratio"},
		{0x19, "a bignum"},
		{0x1a, "a foreign pointer"},
		{0x26, "a complex"},
		{0x29, "a double-float"},
		{0x36, "a structure"},
		{0x65, "a package"},
		{0x86, "a CLOS instance"},
		{0xa5, "an array header"},
		{0xa6, "a vector header"},
		{0xb6, "a simple-vector"},
		{0xc9, "a simple string"},
		{0xca, "a vector of fixnums"},
		{0xe7, "a vector of (unsigned-byte 8)"},
		{0xe9, "a vector of (unsigned-byte 32)"},
		{0xf7, "a bit vector"},
		{0xf9, "a vector of single-floats"},
		{0xfa, "a vector of double-floats"},
		{0, NULL},
	};
	return find(mask == 7 ? short_tags : tags, tag);
}

const char *lisp_marker_name(int64_t value)
{
	static const struct word markers[] = {
		{0x12, "the marker of an unbound variable"},
		{0x22, "the marker of an unbound slot"},
		{0x42, "the marker for no binding in this thread"},
		{0x52, "the marker of a frame reserved for a call"},
		{0, NULL},
	};
	return find(markers, value);
}

const char *lisp_object_field(const struct insn_operand *memory)
{
	// A displacement undoes one tag only, since objects are aligned. A vector's elements are at
	// -5, 3, 11 and so on.
	static const struct word fields[] = {
		{5, "the car of @"},
		{-3, "the cdr of @"},
		{-13, "the header of @: its length and type"},
		{-6, "the name of the symbol @"},
		{2, "the global value of the symbol @"},
		{10, "the function of the symbol @"},
		{0, NULL},
	};
	if (memory->value == -5)
		return memory->index ? "an element of @" : "the first element or slot of @";
	return memory->index ? NULL : find(fields, memory->value);
}

const char *lisp_thread_field(int64_t offset)
{
	static const struct word fields[] = {
		{0x20, "Lisp's frame pointer, saved during a foreign call"},
		{0x48, "the thread's temp stack"},
		{0xd8, "the thread's allocation pointer"},
		{0xe0, "the limit of the thread's allocation area"},
		{0x140, "the size of the thread's table of special variables"},
		{0x148, "the thread's table of special variables"},
		{0, NULL},
	};
	return find(fields, offset);
}

const char *lisp_subprimitive_meaning(const char *name)
{
	static const struct {
		const char *pattern, *meaning;
	} meanings[] = {
		{"BUILTIN-PLUS", "generic +"},
		{"BUILTIN-MINUS", "generic -"},
		{"BUILTIN-TIMES", "generic *"},
		{"BUILTIN-DIV", "generic /"},
		{"BUILTIN-EQ", "generic ="},
		{"BUILTIN-NE", "generic /="},
		{"BUILTIN-GT", "generic >"},
		{"BUILTIN-GE", "generic >="},
		{"BUILTIN-LT", "generic <"},
		{"BUILTIN-LE", "generic <="},
		{"BUILTIN-NEGATE", "generic negation"},
		{"BUILTIN-AREF1", "AREF with one index"},
		{"BUILTIN-ASET1", "SETF of AREF with one index"},
		{"BUILTIN-*", "the Lisp function of that name, for any types"},
		{"FIX-OVERFLOW", "makes a bignum of a fixnum that overflowed"},
		{"FUNCALL", "calls the function or symbol in temp0"},
		{"TFUNCALL*", "tail call of the function or symbol in temp0"},
		{"TCALLSYM*", "tail call through a symbol"},
		{"JMPSYM", "calls through a symbol"},
		{"CALL-CLOSURE", "enters a closure"},
		{"MVPASS*", "calls, and keeps all the values"},
		{"VALUES", "returns multiple values"},
		{"NVALRET", "returns multiple values"},
		{"SPREAD*", "spreads a list into arguments, for APPLY"},
		{"MKCATCH*", "sets up a CATCH"},
		{"*MKUNWIND", "sets up an UNWIND-PROTECT"},
		{"THROW", "THROW"},
		{"NTHROW*", "leaves CATCH and UNWIND-PROTECT frames"},
		{"*BIND-INTERRUPT-LEVEL*", "enables or defers interrupts"},
		{"BIND*", "binds a special variable"},
		{"UNBIND*", "undoes special bindings"},
		{"SPECREF*", "reads a special variable"},
		{"SPECSET", "sets a special variable"},
		{"SETQSYM", "sets a special variable"},
		{"RPLAC[AD]", "stores into a cons, with the write barrier"},
		{"GVSET", "stores into a vector or structure, with the write barrier"},
		{"*MISC-REF", "reads an element of any vector"},
		{"*MISC-SET", "stores an element of any vector"},
		{"AREF[23]", "reads an element of a multidimensional array"},
		{"ASET[23]", "stores an element of a multidimensional array"},
		{"*REST-ARG", "gathers the &REST arguments into a list"},
		{"*KEYWORD*", "matches the &KEY arguments"},
		{"DEFAULT-OPTIONAL-ARGS", "fills in missing &OPTIONAL arguments"},
		{"CONSLIST*", "allocates a list"},
		{"GVECTOR", "allocates a vector"},
		{"MISC-ALLOC*", "allocates a vector"},
		{"STK*", "allocates on the stack"},
		{"*STACK*", "allocates on the stack"},
		{"MAKE[SU][36][24]", "boxes a machine integer"},
		{"GET[SU][36][24]", "unboxes an integer"},
		{"FFCALL*", "calls foreign code"},
		{"KSIGNALERR", "signals an error"},
	};
	for (size_t i = 0; i < ARRAY_LEN(meanings); i++)
		if (fnmatch(meanings[i].pattern, name, 0) == 0)
			return meanings[i].meaning;
	return NULL;
}
