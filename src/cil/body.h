// A method body is how an assembly stores a method's IL: a header, the instructions, and the
// exception clauses (ECMA-335 II.25.4). Reading one interprets no instruction or token; code.h does
// that. A body borrows its instructions, and owns its clauses until cil_body_deinit().
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

enum clause_kind { CLAUSE_CATCH = 0, CLAUSE_FILTER = 1, CLAUSE_FINALLY = 2, CLAUSE_FAULT = 4 };

struct cil_clause {
	uint32_t kind; // as read, so perhaps no enum clause_kind
	uint32_t try_offset, try_length, handler_offset, handler_length;
	uint32_t token_or_filter; // the token of the type that is caught, or the filter's offset
};

// Zero is empty.
struct cil_body {
	struct bytes code; // not owned
	uint32_t max_stack;
	uint32_t locals_token; // 0 if there are no locals
	bool init_locals;
	VEC(struct cil_clause) clauses;
};

// `bytes` start at the header, and may go on past the body. Replaces what `body` held.
struct error *cil_body_read(struct bytes bytes, struct cil_body *body);
// Appends the clauses of the data sections at `r`, as they follow the code.
struct error *cil_body_read_sections(struct reader *r, struct cil_body *body);
void cil_body_deinit(struct cil_body *body);
