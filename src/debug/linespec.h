// A linespec is how gdb is told of a place: a name or FILE:LINE. gdb takes each name for C++, even
// between quotes, and this gets a method's name through that.
#pragma once

enum { LINESPEC_SPELLINGS = 2 };

// Quoted, with the wildcard `?` for each character at which gdb would end it. The caller frees it.
char *linespec_of_pattern(const char *pattern);
// gdb respells a name that is valid C++ before it looks it up: `F(int[],uint)` becomes
// `F(int [], uint)`, or `F(int [], unsigned int)` if it has libc's types. Sets those that differ
// from `name`, which the caller frees, and leaves the others NULL.
void linespec_spellings(const char *name, char *ret[LINESPEC_SPELLINGS]);
