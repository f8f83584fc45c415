// A method's IL as rows of plain text, which need no runtime and no metadata to be shown or saved.
#pragma once

#include "program/program.h"
#include "runtime/il.h"

struct il_row {
	uint32_t offset;
	const char *opcode;  // "ldarg.0"; ".emitbyte" for a byte that is no instruction
	const char *operand; // NULL if it has none
};

struct il_handler_row {
	const char *kind; // "catch", "filter", "finally", "fault"; "?" for any other
	uint32_t try_start, try_end, handler_start, handler_end;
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

// Both replace the contents of `out`. A method that has no IL is ERR_UNAVAILABLE, with the reason.
void il_text_of_code(const struct cil_code *code, struct il_text *out);
struct error *program_method_il(struct program *program, struct program_method *method,
				struct il_text *out);
void il_text_deinit(struct il_text *text);

// `try IL_0002-IL_0010 catch System.Exception IL_0010-IL_001a`
void il_handler_format(const struct il_handler_row *handler, struct strbuf *out);

// The rest needs the target's runtimes; on a snapshot it is ERR_UNAVAILABLE.

// `code` is the caller's, and what it points to holds until the next of these calls.
struct error *program_method_cil(struct program *program, struct program_method *method,
				 struct cil_code *code);

struct il_visitor {
	// Each method that was built at run time, compiled or not. May be NULL.
	il_visit_fn *method;
	// Each loaded module that has an image. May be NULL.
	il_module_visit_fn *module;
	void *arg;
	draft_visit_fn *draft;
};

// ERR_UNSUPPORTED if none of the program's runtimes has IL.
struct error *program_visit_il(struct program *program, struct il_visitor visitor);
