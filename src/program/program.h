// A program answers questions about the code of one target: which methods it has, what is at an
// address, what an operand refers to. It merges what the runtimes and the native modules say.
//
// The answers come from a source (source.h), which is a live target or a snapshot. A caller need
// not know which: a question that the source cannot answer gives an error that says why, and
// struct program_info tells what is lacking.
//
//	struct method_list methods = {0};
//	TRY(program_list_methods(program, false, &methods));
//	vec_each (method, &methods)
//		puts(program_method_name(program, *method));
//	vec_deinit(&methods);
//
// The program owns the methods and texts that it hands out, until it is destroyed. The caller owns
// what it passes as `out`. A program is not thread-safe.
#pragma once

#include "runtime/runtime.h"

struct program;

// A runtime as the program knows it.
struct program_runtime {
	const struct runtime_ops *ops; // for its name, title and idioms
	const char *version;	       // "" if it has none
};

// One body of code. There is one object for each, so pointers to them can be compared.
struct program_method {
	struct method code;
	uint32_t id;		// counts from 0 in the order in which methods become known
	uint16_t summary_parts; // those of `summary` that are filled
	bool named;		// `name` and `module` are filled
	const struct program_runtime *runtime; // NULL for a native function
	// If it was compiled from a second copy of a file: the same method of the first copy, which
	// listings show in its place. May be NULL.
	struct program_method *original;

	// Read these through the functions below, which fill them when first asked.
	const char *name, *module;
	struct method_summary summary;
	const struct method_info *kept_info; // its lists, if it was freed, sampled or loaded
	const uint8_t *kept_code;	     // of code that may be freed; NULL until it is kept
};

struct method_list {
	VEC_OF(struct program_method *);
};

void method_list_sort_by_address(struct method_list *list);

// program/process/process.h and snapshot/snapshot.h open programs.
void program_destroy(struct program *program);

struct program_info {
	const char *title; // "process 4711", or the file's path
	const char *command;
	const struct arch *arch;
	const char *os;		// as target_os() gives it
	pid_t pid;		// 0 if there is none
	bool is_running;	// it may change while it is read
	bool is_saved;		// it has only the answers that were saved, perhaps without its data
	bool is_record;		// it is a file of a JIT's own, with no process behind it
	bool lacks_metadata;	// it has IL only as text, without the types that it refers to
	bool lacks_precompiled; // it has only some of the precompiled methods, as a snapshot does
	bool lacks_constants;	// it is a file that holds code, but not the data that code reads
	bool preselected;	// it has only the methods that the user asked to have compiled
	const char *advice;	// how to make a JIT that publishes nothing do so; may be NULL
	// Since 1970: when the process started, or else when its core or record was written.
	uint64_t sources_before_ns;
	struct diagnostics *diagnostics;
	VEC(struct program_runtime *) runtimes;
};

const struct program_info *program_info(const struct program *program);
// NULL unless it was profiled (program/samples.h).
const struct samples *program_samples(const struct program *program);
// NULL if some runtime can be read; otherwise why none can, with the remedy.
struct error *program_require_runtime(struct program *program);
// An error if the answers so far lack something, because the process went away while it was read.
// A profile is exempt: it is worth keeping when its process has gone.
struct error *program_check_reads(struct program *program);

// Fills `out` with what was compiled at run time and, if asked, what was precompiled, by address.
struct error *program_list_methods(struct program *program, bool with_precompiled,
				   struct method_list *out);
// The same, but methods whose name has none of `words` before its parameters may be left out, which
// is much quicker. NULL asks for all.
struct error *program_list_methods_with(struct program *program, const struct name_words *words,
					bool with_precompiled, struct method_list *out);
// Appends the precompiled versions that any of `methods` replaced. Cheaper than listing them all.
// The two lists may be one.
void program_list_replaced(struct program *program, const struct method_list *methods,
			   struct method_list *out);
// Warns that an answer is partial, if it is about all precompiled methods and some are missing.
void program_warn_of_missing_precompiled(struct program *program);
// A running process frees code and reuses its address. This keeps the names and bytes of such
// methods, and drops from `list` those that were gone before that could be confirmed.
void program_confirm_methods(struct program *program, struct method_list *list);
// Methods that the program's files declare, each with why it may have no code.
void program_each_declared(struct program *program, bool (*wanted)(void *arg, const char *method),
			   name_visit_fn *visit, void *arg);
// The method that covers `address` now, or NULL. Native functions are not methods.
struct program_method *program_method_at(struct program *program, uint64_t address);
// NULL if no method has that id.
struct program_method *program_method_by_id(const struct program *program, uint32_t id);
// A native function as a method, so that it can be listed; NULL where no symbol covers `address`.
// In a Windows dump, other code serves too.
struct program_method *program_function_at(struct program *program, uint64_t address);

// NULL if it is not known.
const char *program_method_name(struct program *program, struct program_method *method);
const char *program_method_module(struct program *program, struct program_method *method);
// Replaces the contents of `out`.
struct error *program_method_code(struct program *program, struct program_method *method,
				  struct strbuf *out);
// Its bytecode. Replaces the contents of `out`. A method that has none is ERR_UNAVAILABLE, with the
// reason.
struct error *program_method_il(struct program *program, struct program_method *method,
				struct il_text *out);
// The facts of a fixed size, of which at least `parts` are filled. They are read only once.
const struct method_summary *program_method_summary(struct program *program,
						    struct program_method *method, unsigned parts);
// Replaces the contents of `out` with the parts that are asked for. What the items of its lists
// point to lasts until `out` is filled again or freed.
void program_method_info(struct program *program, struct program_method *method,
			 struct method_query query, struct method_info *out);

static inline struct method_version program_method_version(struct program *program,
							   struct program_method *method)
{
	// Tables ask this several times for each of very many methods.
	if (!(method->summary_parts & INFO_VERSION))
		program_method_summary(program, method, INFO_VERSION);
	return method->summary.version;
}

struct artifacts;
// Fills the empty `out` with what its JITs publish for debuggers and profilers
// (runtime/artifacts.h). ERR_NO_JIT, with the remedy, if nothing is published.
struct error *program_collect_artifacts(struct program *program, struct artifacts *out);
// A folder to search for source files. It must outlive the program.
void program_add_source_folder(struct program *program, const char *folder);
// The text of a file that positions name, as it was compiled. Empty, with a warning that says why,
// if that cannot be had.
struct bytes program_source_text(struct program *program, const struct source_file *file);
// The same without the warning, for a file that is seldom at hand, such as one of libc's.
struct bytes program_source_text_if_any(struct program *program, const struct source_file *file);

// What an instruction's operand refers to.
struct reference {
	const char *name;	       // NULL if it is not known
	struct program_method *method; // the code that a call reaches, if it is a method's
};

struct reference program_reference(struct program *program, enum reference_use use, uint64_t value);

// The value behind an operand, if it is certainly a constant.
struct code_constant program_constant(struct program *program, struct constant_query query);

struct address_hop {
	uint64_t address;
	const char *what;
	struct program_method *method; // on the last hop of a way, if it ends in one
	unsigned depth; // above 0 on the side branches of a hop that leads to several places
};

// What is at an address, and where it leads.
struct address_info {
	uint64_t address;
	enum code_kind kind;
	const char *name;		// NULL if it is not known
	const char *module;		// likewise
	uint64_t offset;		// into what is named
	const struct address_hop *hops; // none, or each stub and then what it leads to
	size_t hop_count;
	struct program_method *method; // that it is in or leads to; may be NULL
};

struct error *program_address_info(struct program *program, uint64_t address,
				   struct address_info *ret);
// Places that may hold a stub, as far as the runtimes can list them.
void program_each_stub(struct program *program, stub_visit_fn *visit, void *arg);
