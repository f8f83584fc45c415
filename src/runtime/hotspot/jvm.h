// A struct jvm is the state of this back end for one process: the layout that the JVM exports, its
// flags, and what has been learnt of its code, classes and threads. All texts that the back end
// hands out are interned here, and last until it is closed.
#pragma once

#include "base/memo.h"
#include "runtime/hotspot/layout.h"

enum collector {
	COLLECTOR_OTHER,
	COLLECTOR_CARDS,
	COLLECTOR_G1,
	COLLECTOR_Z,
	COLLECTOR_SHENANDOAH
};

// What -XX options, or the JVM's own choices, have made of it.
struct jvm_flags {
	enum collector collector; // COLLECTOR_CARDS is Serial, Parallel or CMS
	bool has_generations;	  // of ZGC
	bool compresses_oops, compresses_classes, has_compact_headers;
	bool records_all_positions; // DebugNonSafepoints
	uint32_t code_alignment;
};

struct code_heap {
	uint64_t address; // of the CodeHeap
	uint64_t start, limit, segment_map;
	unsigned segment_shift;
	uint32_t *compilations; // for each segment, the id of the last that was seen there, or 0
};

// A part of a blob that has a name of its own: a codelet of the interpreter, or one stub.
struct routine {
	uint64_t start, entry, end; // a codelet has a header before its entry
	const char *name;
	int bytecode; // that a codelet interprets, or -1
};

struct routines {
	VEC_OF(struct routine); // by address
};

struct java_thread {
	uint64_t address; // of the JavaThread
	pid_t tid;
};

struct jvm {
	struct runtime base;
	struct target *target;
	const struct jvm_cpu *cpu;
	struct jvm_tables tables;
	struct jvm_layout at;
	unsigned major; // 17
	struct jvm_flags flags;

	VEC(struct code_heap) heaps;
	struct routines codelets, stubs;
	uint64_t stub_list, newest_stub; // StubCodeDesc::_list, and what it held when it was read
	uint64_t call_stub_return;
	struct map blob_names; // by the address of one in libjvm
	struct map arrivals;   // by compilation: when it was first seen, if in the place of another
	uint64_t sweeps;       // the address of their count, or 0
	struct map census;     // by compilation: the number of the first census that found it
	uint64_t census_count;
	const char *step_failure;
	struct memo of_epoch, safepoints, linked_frames, lines, calls;

	struct map methods, classes;   // by address
	const struct opcode *opcodes;  // by their byte, once bytecode has been read
	struct bytemap projects;       // the folder of sources, by that of classes
	struct bytemap fields;	       // their offsets, by class and name
	uint64_t forwarding_tables[2]; // ZGC's, of the old and the young generation
	struct map literals;	       // their hashes, once `has_literals`
	bool has_literals;

	VEC(struct java_thread) threads;
	uint64_t listed_generation; // of the target, when those were listed
	struct bytemap texts;
	struct arena arena;
	void *decode_cache;
};

static inline struct jvm *jvm_of(struct runtime *rt)
{
	return (struct jvm *)rt;
}

// These read the field of the struct at `base` that the layout has as `member`.
#define jvm_u8(jvm, base, member) target_u8((jvm)->target, (base) + (jvm)->at.member)
#define jvm_u16(jvm, base, member) target_u16((jvm)->target, (base) + (jvm)->at.member)
#define jvm_u32(jvm, base, member) target_u32((jvm)->target, (base) + (jvm)->at.member)
#define jvm_u64(jvm, base, member) target_u64((jvm)->target, (base) + (jvm)->at.member)
#define jvm_static(jvm, member) jvm_u64(jvm, 0, member)
#define jvm_has(jvm, member) ((jvm)->at.member != ABSENT)

// Interns the text, and releases the buffer.
static inline const char *jvm_keep(struct jvm *jvm, struct strbuf *text)
{
	const char *kept = bytemap_intern(&jvm->texts, strbuf_text(text));
	strbuf_deinit(text);
	return kept;
}

static inline const struct module *jvm_find_module(const struct runtime_env *env)
{
	return target_module_named(env->target, "libjvm.so");
}

// Opens a JVM whose tables have been read, and takes those over. *ret is NULL for one that is still
// starting.
struct error *jvm_open(const struct runtime_env *env, const struct module *module,
		       struct jvm_tables *tables, struct runtime **ret);

// The rest of struct runtime_ops, by the files that have it.

// declared.c
void jvm_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
		       name_visit_fn *visit, void *arg);
// describe.c
extern const struct tier jvm_tiers[];
void jvm_describe(struct runtime *rt, const struct method *method, const struct method_query *query,
		  struct method_info *out);
// flags.c
void jvm_read_flags(struct jvm *jvm);
extern const struct runtime_launch_ops jvm_launch_ops;
// references.c
bool jvm_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			struct strbuf *out);
// debug.c
extern const struct runtime_debug_ops jvm_debug_ops;
// data.c
extern const struct runtime_data_ops jvm_data_ops;
// frames.c
extern const struct runtime_stack_ops jvm_stack_ops;
// categories.c
extern const struct runtime_categories jvm_categories;
bool jvm_module_is_framework(const char *module);
