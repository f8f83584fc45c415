// This is the inside of a live program (process.h), for the files that implement it and for the
// profiler.
#pragma once

#include "program/process/process.h"
#include "program/source.h"

struct stack_frame;

struct live_runtime {
	struct program_runtime base;
	struct runtime *rt;
};

// What is known of code that is gone, and of what was where while a target ran on. Zero is empty.
struct lifetimes {
	struct method_list remembered; // listed even if their runtime no longer reports them
	struct kept_list copies;
	struct map sightings; // by a method's address
	bool mappings_fresh;  // they were read in this look
	uint64_t look_ns;     // when the page cache was last emptied
};

void lifetimes_deinit(struct lifetimes *lifetimes);

struct live_program {
	struct program base;
	struct runtime_env env;
	VEC(struct live_runtime *) runtimes; // in the order of runtime_list
	struct error *refusal;		     // of the first runtime that could not be opened
	struct bytes record;		     // the file, for program_open_record()
	struct bytemap known_methods;	     // by what tells one body from another
	bool stacks_prepared;		     // the runtimes are ready to read anchors
	struct method_name name;	     // scratch
	struct strbuf text;		     // scratch
	struct arena expansions;	     // of the frames of the last live_unwind()
	struct lifetimes lifetimes;
	const struct capture *overflow; // see live_adopt_overflow()
	struct map literals;		// those in its files, once `has_literals`
	bool has_literals;
};

// For the entries of the source table, whose program is always a live one.
static inline struct live_program *live_of(struct program *program)
{
	return (struct live_program *)program;
}

// Opens those runtimes that are not open yet.
void live_open_runtimes(struct live_program *live);
void live_expect_stacks(struct live_program *live);
// Takes over `rt`.
void live_add_runtime(struct live_program *live, struct runtime *rt);
// NULL if the program has no such runtime.
struct live_runtime *live_find_runtime(const struct live_program *live,
				       const struct runtime_ops *ops);
// NULL for a native function.
struct runtime *live_runtime_of(const struct program_method *method);
// From now on, code that looks the same as `method` is taken for a new method.
void live_forget_method(struct live_program *live, const struct program_method *method);
// Whether the runtime still has `method` under its name, as far as the page cache shows.
bool live_method_is_there(struct live_program *live, struct program_method *method);
// Reads its name and bytes now, unless that was done before.
void live_keep_method(struct program *program, struct program_method *method);
// Whether the bytes that were kept, if any, are still those at its address.
bool live_has_kept_code(struct live_program *live, struct program_method *method);
// Names a nameless frame that managed code called. A stripped runtime may know those functions.
void live_name_runtime_entry(struct live_program *live, struct stack_frame *frame);
// The positions of a native function, and its inlined calls if they are asked for.
void live_read_native_lines(struct live_program *live, const struct method *function,
			    const struct method_query *query, struct method_info *out);
// For when sampling is over: puts the frames of inlined calls into the samples' stacks.
void live_add_inlined_frames(struct live_program *live);
// Names the frames, and adds those of inlined calls.
void live_name_stacks(struct live_program *live, struct stacks *stacks);
// The next string that is not empty in a module's heap of literals.
bool next_user_string(struct reader *heap, struct bytes *units);
// KIND_RUNTIME or KIND_NATIVE.
enum code_kind live_kind_of_module(const struct live_program *live, const struct module *module);

// The entries of the source table.
struct error *live_list_methods(struct program *program, const struct name_words *words,
				bool with_precompiled, struct method_list *out);
void live_list_replaced(struct program *program, const struct method_list *methods,
			struct method_list *out);
void live_confirm_methods(struct program *program, struct method_list *list);
void live_each_declared(struct program *program, bool (*wanted)(void *arg, const char *method),
			name_visit_fn *visit, void *arg);
struct program_method *live_method_at(struct program *program, uint64_t address);
struct program_method *live_function_at(struct program *program, uint64_t address);
void live_name_method(struct program *program, struct program_method *method);
void live_describe(struct program *program, struct program_method *method,
		   const struct method_query *query, struct method_info *out);
struct error *live_read_code(struct program *program, struct program_method *method, uint8_t *out);
struct error *live_read_il(struct program *program, struct program_method *method,
			   struct il_text *out);
struct error *live_read_cil(struct program *program, struct program_method *method,
			    struct cil_code *code);
struct error *live_visit_il(struct program *program, const struct il_visitor *visitor);
struct error *live_collect_artifacts(struct program *program, struct artifacts *out);
struct reference live_reference(struct program *program, enum reference_use use, uint64_t value);
struct code_constant live_constant(struct program *program, struct constant_query query);
struct error *live_address_info(struct program *program, uint64_t address,
				struct address_info *ret);
void live_each_stub(struct program *program, stub_visit_fn *visit, void *arg);
struct error *live_stacks(struct program *program, pid_t only_tid, struct stacks *out);
struct error *live_awaits(struct program *program, struct await_chains *out);
// An error for an assembly: the threads and the heap there are those of the child that compiled it.
struct error *live_require_run(const struct program *program);
struct error *live_pins(struct program *program, struct pins *out);
const char *live_brief_command(struct program *program);
bool live_is_literal(struct program *program, const char *text);
void live_each_datum(struct program *program, datum_visit_fn *visit, void *arg);
