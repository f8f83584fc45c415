// A struct nmethod is a copy of one compiled method: its instructions, and what the compiler
// recorded of them. A *scope* is a place in the bytecode of a method, and leads to the scope of the
// call if that method was inlined. A *relocation* says what an instruction refers to.
#pragma once

#include "arch/insn.h"
#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/metadata.h"

enum { INLINING_DEPTH_MAX = 256 };
enum { LEVEL_SIMPLE = 1, LEVEL_FULL_OPTIMISATION = 4 };

// The JVM's relocInfo::relocType, as far as it matters here.
enum relocation {
	RELOCATION_NONE,
	RELOCATION_OBJECT,
	RELOCATION_VIRTUAL_CALL,
	RELOCATION_BOUND_CALL, // a virtual one that has only one target
	RELOCATION_STATIC_CALL,
	RELOCATION_STATIC_STUB,
	RELOCATION_RUNTIME_CALL,
	RELOCATION_POLL = 10,
	RELOCATION_RETURN_POLL,
	RELOCATION_METADATA,
	RELOCATION_PREFIX = 15,
	RELOCATION_AFTER_CALL,
	RELOCATION_ENTRY_GUARD,
	RELOCATION_BARRIER,
};

struct nmethod_insn {
	struct insn insn;
	uint32_t relocations; // a bit for each kind
	uint32_t scope;	      // where it is in the scopes, or 0 if it is not known
	bool is_safepoint;
	bool is_leftover; // bytes between instructions, such as the rest of an overwritten one
};

// Zero is empty.
struct nmethod {
	struct blob blob;
	const struct java_method *method;
	uint64_t entry, verified_entry, stubs;
	VEC(struct nmethod_insn) insns;
	struct strbuf scopes, metadata;
	bool has_all_scopes; // not only those of safepoints
};

struct scope {
	const struct java_method *method;
	int32_t bci;	 // negative at the method's entry
	uint32_t caller; // 0 for the outermost
};

// `code` is the method's, or empty if that is to be read from the target.
bool nmethod_read(struct jvm *jvm, const struct blob *blob, struct bytes code, struct nmethod *out);
void nmethod_deinit(struct nmethod *nmethod);
bool nmethod_scope(struct jvm *jvm, const struct nmethod *nmethod, uint32_t at, struct scope *ret);
// The names of the methods, inlined or not, that a call which returns to `pc` was made in. They are
// joined by spaces, and the text is empty if they are not known.
const char *nmethod_callers_at(struct jvm *jvm, const struct blob *blob, uint64_t pc);
// NULL unless one starts there.
struct nmethod_insn *nmethod_insn_at(const struct nmethod *nmethod, uint64_t address);

static inline bool insn_is_relocated(const struct nmethod_insn *insn, enum relocation kind)
{
	return insn->relocations >> kind & 1;
}

// Where an nmethod's table of null checks is, and where it ends.
struct address_span {
	uint64_t start, end;
};
struct address_span nmethod_null_checks(struct jvm *jvm, const struct blob *blob);
// 0 if the frame is never complete.
uint64_t blob_frame_complete(struct jvm *jvm, const struct blob *blob);

// positions.c
void nmethod_add_positions(struct jvm *jvm, const struct nmethod *nmethod, struct method_info *out);
// marks.c
void nmethod_add_marks(struct jvm *jvm, const struct nmethod *nmethod, struct code_marks *out);
// references.c: each appends its words for the thing at that address, if one is there.
bool jvm_name_object(struct jvm *jvm, uint64_t object, struct strbuf *out);
bool jvm_name_metadata(struct jvm *jvm, uint64_t address, struct strbuf *out);
// 0 if the collector has none.
uint64_t jvm_card_table(struct jvm *jvm);
