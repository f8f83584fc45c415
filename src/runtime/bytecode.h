// This holds a method's bytecode as rows of plain text, which need no runtime and no metadata to be
// shown or saved. "IL" stands for any runtime's bytecode here, as it does in the `il` command. A
// runtime's read_bytecode() fills the text, which the caller owns and may have filled again.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/strbuf.h"
#include "base/vec.h"

// The number that an instruction loads. General code reads CIL's from its operand.
struct il_number {
	uint64_t bits;
	uint8_t size; // 4 or 8; 0 if there is none
	bool is_float;
};

struct il_row {
	uint32_t offset;
	const char *opcode;  // "ldarg.0"; ".emitbyte" for a byte that is no instruction
	const char *operand; // NULL if it has none
	struct il_number number;
};

struct il_handler_row {
	const char *kind; // "catch", "filter", "finally", "fault"; "?" for any other
	uint32_t try_start, try_end, handler_start;
	uint32_t handler_end;  // its start, where the bytecode does not say
	uint32_t filter_start; // of a filter
	const char *caught;    // the type, of a catch; else NULL
};

// Zero is empty.
struct il_text {
	VEC(struct il_row) rows;
	VEC(const char *) locals; // their types
	VEC(struct il_handler_row) handlers;
	uint32_t size;	   // in bytes
	int32_t max_stack; // -1 if it is not known
	bool init_locals;
	struct arena texts;
};

// Empties its lists, but keeps their memory.
void il_text_clear(struct il_text *text);
void il_text_deinit(struct il_text *text);

// `try IL_0002-IL_0010 catch System.Exception IL_0010-IL_001a`
void il_handler_format(const struct il_handler_row *handler, struct strbuf *out);
