// IL in two text columns, which take half the room of a row for each instruction, and can be read
// and searched as they are. Each line is a local's type, or `OFFSET OPCODE[ OPERAND]`.
#pragma once

#include "runtime/bytecode.h"

// Replaces the contents of both buffers.
void il_columns_format(const struct il_text *il, struct strbuf *locals,
		       struct strbuf *instructions);
// Appends to the locals and rows of `out`. False if a line is malformed or out of order.
bool il_columns_parse(const char *locals, const char *instructions, struct il_text *out);
