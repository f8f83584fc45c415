// A source is where a program's answers come from: a live target (process/) or a snapshot
// (snapshot/saved.c). It is a table of callbacks, and the program puts its caches and the
// withholding of data in front of them.
//
// This header is for the sources, and for code that makes or fills a program. Code that only asks
// questions includes program.h.
#pragma once

#include "base/map.h"
#include "program/data.h"
#include "program/pins.h"
#include "program/program.h"
#include "program/samples.h"
#include "program/stacks.h"

struct await_chains;
struct cil_code;
struct il_visitor;

// Each does the work of the program_*() function of its name, which caches where that pays.
struct program_source {
	void (*close)(struct program *program);
	struct error *(*require_runtime)(struct program *program);
	// In any order.
	struct error *(*list_methods)(struct program *program, const struct name_words *words,
				      bool with_precompiled, struct method_list *out);
	void (*list_replaced)(struct program *program, const struct method_list *methods,
			      struct method_list *out);
	struct program_method *(*method_at)(struct program *program, uint64_t address);
	struct program_method *(*function_at)(struct program *program, uint64_t address);
	// Sets the method's name and module. Not asked for a method that is `named` already.
	void (*name_method)(struct program *program, struct program_method *method);
	// As a runtime's describe(). Not asked for the `summary_parts` that the method has already,
	// nor for lists that are in its `kept_info`.
	void (*describe)(struct program *program, struct program_method *method,
			 const struct method_query *query, struct method_info *out);
	// Fills the method's size in bytes.
	struct error *(*read_code)(struct program *program, struct program_method *method,
				   uint8_t *out);
	struct error *(*read_il)(struct program *program, struct program_method *method,
				 struct il_text *out);
	struct error *(*read_cil)(struct program *program, struct program_method *method,
				  struct cil_code *code);
	struct error *(*visit_il)(struct program *program, const struct il_visitor *visitor);
	struct error *(*collect_artifacts)(struct program *program, struct artifacts *out);
	// Only a text that the source holds itself, as a PDB or a snapshot may.
	struct bytes (*source_text)(struct program *program, const struct source_file *file);
	struct reference (*reference)(struct program *program, enum reference_use use,
				      uint64_t value);
	struct error *(*address_info)(struct program *program, uint64_t address,
				      struct address_info *ret);
	// No threads is success if `only_tid` is not among them.
	struct error *(*stacks)(struct program *program, pid_t only_tid, struct stacks *out);
	// In any order.
	struct error *(*pins)(struct program *program, struct pins *out);
	struct error *(*awaits)(struct program *program, struct await_chains *out);
	const char *(*brief_command)(struct program *program);
	bool (*is_literal)(struct program *program, const char *text);

	// These may be NULL.
	struct error *(*check_reads)(struct program *program);
	// Opens a file at the path that the program itself would use.
	struct error *(*open_file)(struct program *program, const char *path, int *ret);
	struct code_constant (*constant)(struct program *program, struct constant_query query);
	struct runtime *(*runtime_of)(const struct program_method *method);
	const struct operand_names *(*saved_names)(struct program *program,
						   const struct program_method *method);
	void (*each_datum)(struct program *program, datum_visit_fn *visit, void *arg);
	void (*each_stub)(struct program *program, stub_visit_fn *visit, void *arg);
	void (*confirm_methods)(struct program *program, struct method_list *list);
	void (*each_declared)(struct program *program,
			      bool (*wanted)(void *arg, const char *method), name_visit_fn *visit,
			      void *arg);
};

// A source puts this first in its own state, zeroed but for `source` and `info`, and allocates
// that with xcalloc(): program_destroy() calls `close`, then frees all that is here.
struct program {
	const struct program_source *source;
	struct program_info info;
	struct arena arena;		       // methods, runtimes, names, hops
	struct bytemap texts;		       // for names that repeat
	struct method_list methods;	       // by id
	struct map references[USE_MEMORY + 1]; // by value
	struct bytemap constants;	       // by struct constant_query
	struct bytemap type_answers;	       // of program/types.h
	struct bytemap source_texts;	       // by source_file_entry()
	VEC(const char *) source_folders;
	size_t missing_source_count;
	struct samples samples;	 // its rate is 0 unless it was profiled
	struct method_list only; // if not empty, all that program_list_methods() gives
	struct withheld withheld;
	// Run last by program_destroy(): ends a child that was started only to be looked at.
	void (*release)(void *arg);
	void *release_arg;
};

struct program_method *program_add_method(struct program *program, const struct method *code,
					  const struct program_runtime *runtime);
// Forgets what operands referred to, for a target that has run on since.
void program_forget_references(struct program *program);
