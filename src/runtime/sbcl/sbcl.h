// The reader of Steel Bank Common Lisp. Its C runtime exports where the spaces of the heap are, and
// the heap describes its own structures, so only the formats of the primitive objects are built in
// (objects.h), and those are checked when it is opened.
//
// The garbage collector moves code, and all that describes it. So whatever follows pointers does so
// inside sbcl_read_steadily(), and keeps copies.
#pragma once

#include "base/map.h"
#include "runtime/stack.h"

extern const struct runtime_ops sbcl_ops;

// The id and the name of each C variable. Those from "n_gcs" on are not in every version.
#define SBCL_GLOBALS(X)                                                                            \
	X(PACKAGES, "lisp_package_vector")                                                         \
	X(DYNAMIC_START, "DYNAMIC_SPACE_START")                                                    \
	X(DYNAMIC_SIZE, "dynamic_space_size")                                                      \
	X(PAGE_TABLE, "page_table")                                                                \
	X(REGIONS, "gc_alloc_region")                                                              \
	X(PAGE_COUNT, "page_table_pages")                                                          \
	X(PAGES_USED, "next_free_page")                                                            \
	X(TEXT_START, "TEXT_SPACE_START")                                                          \
	X(TEXT_BASE_END, "tlsf_mem_start")                                                         \
	X(TEXT_END, "text_space_highwatermark")                                                    \
	X(FIXED_START, "FIXEDOBJ_SPACE_START")                                                     \
	X(FIXED_END, "fixedobj_free_pointer")                                                      \
	X(THREADS, "all_threads")                                                                  \
	X(COLLECTING, "gc_active_p")                                                               \
	X(NEXT_COLLECTION, "auto_gc_trigger")                                                      \
	X(OLD_COLLECTIONS, "n_gcs")                                                                \
	X(COLLECTIONS, "n_lisp_gcs")                                                               \
	X(FOREIGN_START, "ALIEN_LINKAGE_SPACE_START")                                              \
	X(FOREIGN_TABLE_START, "ALIEN_LINKAGE_TABLE_SPACE_START")                                  \
	X(LINKAGE, "linkage_space")                                                                \
	X(TLS_IS_INDIRECT, "enable_tls_indirection_preinit")

#define AS_ID(id, name) GLOBAL_##id,
enum sbcl_global { SBCL_GLOBALS(AS_ID) GLOBAL_COUNT };
#undef AS_ID

struct sbcl {
	struct runtime base;
	struct target *target;
	const struct sbcl_cpu *cpu;
	struct arena arena;
	uint64_t globals[GLOBAL_COUNT]; // their addresses; 0 for one that is absent

	// Found out when it is opened.
	uint64_t nil, page_size;
	unsigned debug_info_word;   // of a code object
	unsigned description_word;  // of a layout
	unsigned slots_word;	    // of a defstruct description
	bool has_package_in_header; // of a symbol, and not beside its name

	struct bytemap slot_words;    // by layout and name
	struct bytemap known_symbols; // by package and name
	struct map packages;	      // their names, by id
	struct bytemap exported;      // by package id and name
	struct map components;	      // by serial number
	struct map component_at;      // by an address in one, when it was last asked about
	struct bytemap source_files;  // by path
	struct map thread_variables;  // their names, by their offsets in a thread
	struct component_view *view;  // of the component that was described last (references.h)
	void *decompressor;	      // zstd's
	uint64_t serial_counter;      // the address of the number of the next component, or 0
};

static inline struct sbcl *sbcl_of(struct runtime *rt)
{
	return (struct sbcl *)rt;
}

// The value of a variable that is a word; 0 if it is absent.
uint64_t sbcl_global(struct sbcl *sbcl, enum sbcl_global global);
// How many garbage collections have begun.
uint32_t sbcl_collections(struct sbcl *sbcl);
// A number that each garbage collection changes; 0 during one.
uint64_t sbcl_epoch(struct sbcl *sbcl);

// Reads the heap, and appends all that it learned to `digest`. It starts anew with each call.
typedef void heap_read_fn(struct sbcl *sbcl, void *arg, struct strbuf *digest);
// Calls `read` until no collection came between, or until two readings in a row agree. That needs
// no pause, and works during a collection too. False if neither happened.
bool sbcl_read_steadily(struct sbcl *sbcl, heap_read_fn *read, void *arg);

extern const struct runtime_stack_ops sbcl_stack_ops;
extern const struct runtime_categories sbcl_categories;
// As in struct runtime_stack_ops.
bool sbcl_describe_thread(struct runtime *rt, const struct thread_view *view,
			  struct thread_facts *out);
