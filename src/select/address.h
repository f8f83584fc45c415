// This reads a word as an address, in the forms in which debuggers and programs print one.
#pragma once

#include "program/program.h"

enum address_form {
	NOT_AN_ADDRESS,
	MAYBE_AN_ADDRESS, // bare digits or hex, which could be a name too
	SURELY_AN_ADDRESS,
};

// Digits alone are tried as hex and as decimal, and the reading that is mapped wins.
enum address_form program_parse_address(struct program *program, const char *word, uint64_t *ret);
