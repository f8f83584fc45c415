// What stands before the text of an instruction on its line: an address, bytes, a label.
#pragma once

#include "arch/text.h"

enum { COLUMN_BYTES_MAX = 32 };

struct columns {
	bool has_address;
	bool is_address_short; // only its last digits are known
	bool is_telling;       // no other tool lays out a line like this
	bool is_number;	       // the bytes were read as one little-endian number
	uint8_t word_size;     // if not 0, the bytes are one datum
	uint64_t address;
	const char *label;
	size_t label_len;
	size_t len;
	uint8_t bytes[COLUMN_BYTES_MAX];
};

// What earlier lines say about the next.
struct column_context {
	const struct arch_text *text;
	const struct cpu_mode *mode;
	bool had_address;
	uint64_t origin; // the whole address of a function whose lines give only the last digits
};

// Takes the columns of one tool. If the line has none such, the result is false and the scanner
// and *ret are of no use.
typedef bool take_columns_fn(struct scanner *s, struct column_context *context,
			     struct columns *ret);

take_columns_fn take_bare_address_columns, take_hotspot_columns, take_sbcl_columns,
	take_sharplab_columns, take_v8_columns, take_visual_studio_columns;

// Takes [address] [bytes], as most tools print them.
void take_common_columns(struct scanner *s, const struct column_context *context,
			 struct columns *ret);
// Takes an address, with what debuggers put around it: "=> 0x401126 <main+4>:". `is_expected`
// allows one that could be a label or bytes too.
bool take_address_column(struct scanner *s, bool is_expected, uint64_t *ret);
// Appends any bytes that are next.
void take_byte_column(struct scanner *s, const struct arch_text *text, struct columns *columns);

// Whether the bytes are exactly one instruction, which may be an unknown one.
bool columns_hold_instruction(const struct cpu_mode *mode, const struct columns *columns,
			      struct insn *ret);
// Whether they are a prefix alone, which some tools give a line of their own.
bool columns_hold_prefix(const struct arch_text *text, const struct columns *columns);
// Whether they are nops.
bool columns_hold_padding(const struct cpu_mode *mode, const struct columns *columns);
bool is_at_mnemonic(const struct arch_text *text, const char *at);
