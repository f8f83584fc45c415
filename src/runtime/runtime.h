// A runtime is a reader of one kind of JIT: .NET, Mono, or a record that any JIT may write, such as
// a jitdump. It is a table of callbacks (struct runtime_ops) over a target that it only reads. A
// process may have several, and nothing outside runtime/NAME/ asks which one it has.
//
// Five callbacks are enough to list, name and disassemble methods; the others add detail.
// runtime/perfmap/ is the smallest example.
//
// The program opens and closes its runtimes. A runtime owns all that it has read, and lends
// methods and names to a visitor for the length of that call.
#pragma once

#include "native/native.h"
#include "runtime/bytecode.h"
#include "runtime/categories.h"
#include "runtime/method_info.h"

// Outlives every runtime that was opened with it.
struct runtime_env {
	struct target *target;
	struct native *native;
	struct diagnostics *diagnostics;
	const char *debug_library; // --dac: a path, "none", or NULL to look beside the runtime
};

// A back end puts this first in its own state.
struct runtime {
	const struct runtime_ops *ops;
	const struct runtime_env *env;
	char version[48];	     // "10.0.12"; empty if it has none
	const struct module *module; // where its own native code is; may be NULL
};

// How an instruction uses a number.
enum reference_use {
	USE_CALL,      // calls or jumps to it
	USE_CALL_SLOT, // calls or jumps through the pointer stored there
	USE_VALUE,     // has it as an immediate, or takes it as an address with lea
	USE_MEMORY,    // reads or writes there
};

// A question about what never changes behind a number in the code.
struct constant_query {
	enum constant_question {
		ASK_VALUE,    // what is the number, as an immediate?
		ASK_MEMORY,   // what are the `size` bytes at this address?
		ASK_TEXT,     // what is all of the string literal that it is named after?
		ASK_DELEGATE, // does the variable at this address hold one delegate for good?
		ASK_RESULT,   // what does a call through this slot always give?
		// Is it the address of something that can be freed? CONSTANT_ADDRESS says yes.
		ASK_FREEABLE,
	} question;
	uint32_t size;
	uint64_t value;
};

enum constant_kind {
	CONSTANT_NONE,	    // nothing is known, or it may change
	CONSTANT_NUMBER,    // it is no address
	CONSTANT_ADDRESS,   // it is one
	CONSTANT_SEED,	    // `bytes` name the random seed that it comes from
	CONSTANT_TABLE,	    // it leads `number` bytes into `bytes`, which are a whole array's
	CONSTANT_TEXT,	    // `bytes` are UTF-16
	CONSTANT_READ_ONLY, // `bytes` are there; fewer than were asked for, if no more can be read
	CONSTANT_AMID_CODE, // likewise, in memory that the JIT can still write code to
	CONSTANT_UNREAD,    // such bytes are there, but cannot be read
	CONSTANT_POINTER,   // it gives the address `number`
	CONSTANT_CASES,	    // it leads to a jump table; `bytes` are 32-bit offsets in the method
	CONSTANT_DELEGATE,  // for the code at `number`; if that is 0, the method that `bytes` name
	CONSTANT_WITHHELD,  // bytes are there, and are data (program/data.h)
	CONSTANT_KINDS,
};

struct code_constant {
	enum constant_kind kind;
	struct bytes bytes;
	uint64_t number;
};

// One step from a stub towards the code that it stands for.
struct hop {
	uint64_t start;	    // of the stub
	struct strbuf what; // "fixup precode", "delegate AddDelegate"
	uint64_t next;	    // 0 at the end of the way
	// At the end of the way: the method that it stands for, if that has no code yet.
	struct strbuf destination;
	// `next` is an object and not code; the runtime gets this back with the following hop.
	unsigned next_state;
	// Other ways that lead on from here, in the same state: a multicast delegate's targets.
	VEC(uint64_t) branches;
};

void hop_deinit(struct hop *hop);

// The method or name is lent for the length of the call.
typedef void method_visit_fn(void *arg, const struct method *method);
typedef void stub_visit_fn(void *arg, uint64_t address, uint32_t size);
typedef void name_visit_fn(void *arg, const struct method_name *name, const char *reason);

struct runtime_ops {
	const char *name;    // in JSON
	const char *title;   // for people
	bool frees_any_code; // and not only that which is `dynamic`
	// It rewrites calls in code that is running, so a method's bytes may change.
	bool patches_calls;
	// A method's name and bytes come from one copy, so they need no second reading.
	bool keeps_copies;
	// A position is that of one bytecode, and not of all up to the next. Most code has none.
	bool has_sparse_positions;
	bool has_lisp_names; // which select/lisp_names.h matches

	// An absent runtime is success with *ret == NULL. One that is there but cannot be read is
	// an error. `ps` opens every process, so this must be cheap, and must never pause.
	struct error *(*open)(const struct runtime_env *env, struct runtime **ret);
	void (*close)(struct runtime *rt);
	// All code that was compiled at run time, in any order. It may be called again later.
	struct error *(*each_method)(struct runtime *rt, method_visit_fn *visit, void *arg);
	// The method that covers `address` now, a precompiled one too, without listing them all.
	bool (*method_at)(struct runtime *rt, uint64_t address, struct method *ret);
	// Fills the empty `name`. False if the method was freed meanwhile or cannot be read.
	bool (*name_method)(struct runtime *rt, const struct method *method,
			    struct method_name *name);

	// All from here on may be NULL, which is reported as "not available", never guessed.

	// For a file that is this runtime's own record, with an empty target. `file` outlives it.
	// A file of another kind is success with *ret == NULL.
	struct error *(*open_file)(const struct runtime_env *env, const char *path,
				   struct bytes file, struct runtime **ret);
	// Where no runtime is found: a sentence that says how to make this target publish its code.
	const char *(*advise)(const struct runtime_env *env);
	// Whether `address` is in memory that it manages. What a later runtime in the list says of
	// such an address, as a jitdump that this one wrote does, is left out.
	bool (*owns)(struct runtime *rt, uint64_t address);
	// As each_method(), but it may leave out a method whose name has none of `words` before its
	// parameters. That spares making every name to find one.
	struct error *(*each_method_with)(struct runtime *rt, const struct name_words *words,
					  method_visit_fn *visit, void *arg);
	struct error *(*each_precompiled)(struct runtime *rt, method_visit_fn *visit, void *arg);
	// Methods whose bare name passes `wanted`, each with why it may have no code.
	void (*each_declared)(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
			      name_visit_fn *visit, void *arg);
	// Fills those parts of `out` that are asked for and that it knows. Their lists are empty.
	void (*describe)(struct runtime *rt, const struct method *method,
			 const struct method_query *query, struct method_info *out);
	// Fills method->size bytes. False, or no callback: they are read from the target.
	bool (*read_code)(struct runtime *rt, const struct method *method, uint8_t *out);
	// Replaces the contents of `out`. A method that has none is ERR_UNAVAILABLE, with the
	// reason.
	struct error *(*read_bytecode)(struct runtime *rt, const struct method *method,
				       struct il_text *out);
	// The text of a file that a position names, if the debug information holds it.
	bool (*embedded_source)(struct runtime *rt, const struct source_file *file,
				struct bytes *ret);
	// If `address` is in a stub (`state` 0), or is what an earlier hop led to, fills the zeroed
	// `hop`. It is asked before method_at(), since a wrapper may lead on to a method too.
	bool (*follow)(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop);
	// The stubs that follow() knows and each_method() leaves out, for a snapshot to keep: those
	// that a program gets as function pointers matter most. Places that are no stub may be
	// given.
	void (*each_stub)(struct runtime *rt, stub_visit_fn *visit, void *arg);
	// Names what only the runtime knows: helpers, cells, type handles, string literals,
	// statics. It is asked first. After it program/ reads slots, follows stubs and tries native
	// symbols. A string is formatted by utf8_add_utf16_literal() with nothing before it, which
	// is how program/data.h knows it.
	bool (*name_reference)(struct runtime *rt, enum reference_use use, uint64_t value,
			       struct strbuf *out);
	// The constants that only the runtime knows. After it program/ goes by the protection of
	// memory. Bytes that nothing else keeps go into `storage`.
	struct code_constant (*find_constant)(struct runtime *rt, struct constant_query query,
					      struct arena *storage);

	const struct tier *tiers;		      // oldest first, ended by one with no name
	const struct runtime_il_ops *il;	      // runtime/il.h
	const struct runtime_data_ops *data;	      // runtime/data.h
	const struct runtime_object_ops *objects;     // runtime/objects.h
	const struct runtime_stack_ops *stack;	      // runtime/stack.h
	const struct runtime_pin_ops *pins;	      // runtime/pins.h
	const struct runtime_launch_ops *launch;      // runtime/launch.h
	const struct runtime_artifact_ops *artifacts; // runtime/artifacts.h
	const struct runtime_categories *categories;  // runtime/categories.h
	// arch/idioms.h. It needs no target, and gives NULL for a CPU that it does not know.
	const struct runtime_idioms *(*idioms)(const struct arch *arch);
};

// NULL-ended, best informed first: where two describe the same code, the earlier one is believed.
extern const struct runtime_ops *const runtime_list[];
const struct runtime_ops *runtime_named(const char *name);
// That runtime's tier of this name, or else the first in any runtime's table. NULL if there is
// none. Both arguments may be NULL.
const struct tier *runtime_tier_named(const struct runtime_ops *ops, const char *name);

// A program that runs a file of code, and how to find that file among its arguments. Each member is
// a pattern for fnmatch() with FNM_EXTMATCH, and "" matches no option.
struct runtime_host {
	const char *name, *files;
	const char *verbs;	  // a first word that is no argument
	const char *endings;	  // options after which no main file comes
	const char *file_options; // those that take some other file
};

// NULL for any other program.
const struct runtime_host *runtime_host_named(const char *name);
