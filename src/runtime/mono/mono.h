// A struct mono is the state of the Mono back end for one target. The files of this folder share
// it, and it owns what they have read from Mono's structures in the target's memory.
#pragma once

#include "base/memo.h"
#include "runtime/class_library.h"
#include "runtime/managed_threads.h"
#include "runtime/mono/layout.h"
#include "runtime/runtime.h"

enum {
	MONO_NAME_MAX = 4096,
	MONO_DOMAIN_MAX = 4096,
};

struct mono_domains {
	VEC_OF(uint64_t);
};

struct mono_images {
	VEC_OF(struct mono_image *);
};

// Something that is found by a scan. It may not be there yet while Mono starts.
struct mono_search {
	uint64_t address;
	unsigned asked;
};

// True for the first request, and then ever more rarely until it is found.
static inline bool mono_should_seek(struct mono_search *search)
{
	unsigned asked = search->asked++;
	return !search->address && (asked & (asked - 1)) == 0;
}

struct mono {
	struct runtime base;
	struct target *target;
	const struct mono_cpu *cpu; // the target's
	struct mono_offsets at;
	struct mono_layout layout;
	// The addresses of the runtime's variables.
	uint64_t root_domain, domain_list, domain_count;
	uint64_t uses_interpreter, optimisations, debug_options; // each 0 if it was not found

	// Each of these is filled by one file, when it is first needed.
	struct arena arena;
	struct bytemap texts;
	void *decoded;			      // marks.c and positions.c: the decoder's cache
	struct strbuf scratch;		      // methods.c
	struct memo handles;		      // methods.c: by MonoMethod
	struct mono_last_lookup *last_lookup; // table.c
	struct map class_names;		      // names.c: by MonoClass
	struct map images;		      // image.c: struct mono_image by MonoImage
	struct map instances;		      // sharing.c: by their generic MonoMethod
	VEC(struct mono_aot *) aot_modules;   // aot.c
	struct map modules_seen;	      // aot.c: the ELF modules that it has looked at
	struct mono_search helpers;	      // helpers.c: the array of MonoJitICallInfo
	struct mono_references *references;   // references.c
	struct seeds seeds;		      // constants.c, as is the next
	struct mono_images loaded_images;
	struct map
		pooled_floats; // marks.c: the size of each that code was seen to load, by address
	struct cil_context *context; // types.c, as are the next three
	unsigned type_depth, type_steps;
	struct memo cil_methods;	 // by MonoMethod
	struct cil_objects *objects;	 // object_types.c
	struct mono_il *il;		 // il.c
	struct mono_search unwind_cache; // unwind.c: the variable
	bool unwind_cache_is_flat;
	uint64_t state_variable;	 // threads.c: its distance below a thread pointer
	struct mono_search thread_table; // thread_facts.c, as are the next two
	uint64_t tid_offset;
	struct known_threads known_threads;
};

extern const struct runtime_ops mono_ops;

static inline struct mono *mono_of(struct runtime *rt)
{
	return (struct mono *)rt;
}

// The word at `offset` in a record. A null record has only null fields, so chains need no checks.
static inline uint64_t mono_word(struct mono *mono, uint64_t record, uint64_t offset)
{
	if (!record)
		return 0;
	// This takes fewer instructions than target_word(), and a sweep does little else.
	return mono->at.word == 8 ? target_u64(mono->target, record + offset)
				  : target_u32(mono->target, record + offset);
}

// Item `index` of an array of pointers.
static inline uint64_t mono_item(struct mono *mono, uint64_t array, uint64_t index)
{
	return mono_word(mono, array, index * mono->at.word);
}

static inline uint32_t mono_u32(struct mono *mono, uint64_t record, uint64_t offset)
{
	return record ? target_u32(mono->target, record + offset) : 0;
}

static inline uint16_t mono_u16(struct mono *mono, uint64_t record, uint64_t offset)
{
	return record ? target_u16(mono->target, record + offset) : 0;
}

static inline uint8_t mono_u8(struct mono *mono, uint64_t record, uint64_t offset)
{
	return record ? target_u8(mono->target, record + offset) : 0;
}

// Appends the text that a field points to.
static inline bool mono_text(struct mono *mono, uint64_t record, uint64_t offset,
			     struct strbuf *out)
{
	uint64_t text = mono_word(mono, record, offset);
	return text && target_read_string(mono->target, text, MONO_NAME_MAX, out);
}
