// The code cache holds all that HotSpot generates, as blobs in up to three heaps. An nmethod is the
// blob of a compiled Java method, or of the wrapper of a native one. The other blobs are stubs and
// adapters, and one is the interpreter.
//
// A struct method stands for a blob's code, or for one routine in it. Its `detail` is an nmethod's
// compilation id, which the JVM never gives out twice, and its `handle` is then the Method.
#pragma once

#include "runtime/hotspot/jvm.h"

enum blob_kind { BLOB_STUB, BLOB_INTERPRETER, BLOB_COMPILED, BLOB_NATIVE_WRAPPER };

struct blob {
	enum blob_kind kind;
	uint64_t address, end;
	const char *name;
	uint64_t code, code_end;
	uint32_t frame_size; // in bytes, with the return address; 0 if it has no fixed one
	// Of an nmethod.
	uint64_t method;
	uint32_t id;
	bool is_entrant;
};

static inline bool blob_is_nmethod(const struct blob *blob)
{
	return blob->kind >= BLOB_COMPILED;
}

struct error *code_cache_init(struct jvm *jvm);
void code_cache_deinit(struct jvm *jvm);

// The blob whose code holds `address`. An nmethod that is not finished, or is dead, does not count.
bool blob_at(struct jvm *jvm, uint64_t address, struct blob *ret);
// False if the method's code has been freed.
bool blob_of(struct jvm *jvm, const struct method *method, struct blob *ret);
// Asks the process itself and not the page cache. If so, all that was read of it since is its own.
bool nmethod_is_still_there(struct jvm *jvm, const struct blob *blob);
// A field that is an address up to Java 21, and later an offset from the blob.
uint64_t blob_place(struct jvm *jvm, uint64_t blob, uint64_t field);
// Whether the JVM itself may walk a frame that stands at `address`, which then has the blob's frame
// size. That is where a call returns to, or where a poll starts.
bool blob_has_safepoint(struct jvm *jvm, const struct blob *blob, uint64_t address);

// For struct runtime_ops.
struct error *jvm_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
bool jvm_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool jvm_name_method(struct runtime *rt, const struct method *method, struct method_name *name);
bool jvm_owns(struct runtime *rt, uint64_t address);

// epochs.c

// What is noted while a thread stands still, to tell later which code it can have been in.
struct code_moment {
	uint64_t epoch, census_count;
};

void code_epoch_prepare(struct jvm *jvm);
// 0 if the target does not run.
uint64_t code_epoch(struct jvm *jvm);
// False if it may have taken the place of code that was on a stack at that moment.
bool nmethod_is_as_old_as(struct jvm *jvm, const struct method *method, struct code_moment moment);

// routines.c

// The named part of a blob that holds `address`, or else as much of the blob as has no such name.
struct routine routine_at(struct jvm *jvm, const struct blob *blob, uint64_t address);
// The codelets of the interpreter, as far as it has been generated.
const struct routines *interpreter_codelets(struct jvm *jvm);
