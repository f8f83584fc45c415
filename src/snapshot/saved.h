// A snapshot in memory: the second source of a program. Texts and bytes are in the base's arena.
#pragma once

#include "program/awaits.h"
#include "program/source.h"
#include "program/types.h"
#include "snapshot/schema.h"

// A run of items in one of the saved program's lists.
struct span {
	uint32_t first, count;
};

struct saved_method {
	bool listed;
	const uint8_t *code;		       // NULL if it was not saved
	const struct error *code_gap, *il_gap; // why not, where it was tried
	const struct db_il *il;
	struct span handlers;
	struct operand_names names;
	struct method_info *info; // its `kept_info`; NULL if all its lists are empty
};

struct saved_stub {
	struct address_info info; // without its hops
	uint32_t size;
	struct span hops;
};

struct saved_line {
	uint32_t number;
	const char *text;
};

struct saved_file {
	struct source_file source;
	struct span lines;
};

struct saved_warning {
	enum part part;
	const char *message;
	bool partial;
};

struct saved_datum {
	enum datum_kind kind;
	struct bytes bytes;
};

struct saved_program {
	struct program base;
	const char *brief_command;
	struct bytemap literals; // the strings that are known to be, if it has data
	VEC(struct saved_datum) known_data;
	VEC(struct saved_method) methods; // by the program's id
	struct method_list present;	  // those not freed, by address
	VEC(struct il_handler_row) handlers;
	VEC(struct saved_stub) stubs; // by address
	VEC(struct address_hop) hops;
	struct map operands[USE_MEMORY + 1]; // by value: struct reference
	struct bytemap constants;	     // by struct constant_query: struct code_constant
	struct bytemap files;		     // by source_file_entry(): struct saved_file
	VEC(struct saved_line) lines;
	struct stacks stacks;
	struct pins pins;
	bool has_awaits; // they were asked for when it was saved
	struct await_chains awaits;
	VEC(const struct await_site *) await_sites; // of all chains, as they are loaded
	const struct error *gaps[PART_COUNT];	    // the first of each part
	VEC(struct saved_warning) warnings;
};

extern const struct program_source saved_source;

struct error *saved_read_awaits(struct program *program, struct await_chains *out);
// Gives the warnings that came up when that part was saved.
void saved_repeat_warnings(struct saved_program *saved, enum part part);
