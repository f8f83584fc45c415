// Data is what a program works on, as opposed to its code, and files that are passed on leave it
// out (program/data.h). A JIT copies some data into the code that it makes. Through this table a
// runtime says which, unless it works from CIL, where general code finds that out (runtime/il.h).
#pragma once

#include "base/reader.h"

struct runtime;

enum datum_kind {
	DATUM_TEXT,    // UTF-16 that is in none of the program's files
	DATUM_TABLE,   // the initialised data of a module that has no file
	DATUM_NUMBER,  // a wide constant of IL that has no file
	DATUM_FIELD,   // the number in a static readonly field
	DATUM_STRUCT,  // the struct in one
	DATUM_UNKNOWN, // it has no bytes: the target is gone, and what it held cannot be read
	DATUM_KINDS,
};

// The bytes are lent for the length of the call.
typedef void datum_visit_fn(void *arg, enum datum_kind kind, struct bytes value);

struct runtime_data_ops {
	// Whether a string, quoted as the runtime names it, stands in one of the program's files.
	bool (*is_literal)(struct runtime *rt, const char *text);
	void (*each_datum)(struct runtime *rt, datum_visit_fn *visit, void *arg);
};
