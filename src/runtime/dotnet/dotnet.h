// A struct dotnet is the state of the .NET back end for one target, and owns what the files of this
// folder have read. The back end reads CoreCLR's own structures from memory and names things from
// metadata. Unlike SOS it loads no DAC: none of the runtime's code runs here, and nothing runs in
// the target.
#pragma once

#include <strings.h>
#include <sys/mman.h>

#include "base/memo.h"
#include "runtime/class_library.h"
#include "runtime/dotnet/layout.h"
#include "runtime/managed_threads.h"

enum {
	WORD_SIZE = 8,
	DOTNET_THREADS_MAX = 1 << 17,
	DOTNET_GLOBALS_SEARCHED = 96, // the table has some more, and is followed by vtables
	DOTNET_NAME_MAX = 16384,      // bytes of a name or path in the target
};

#define DOTNET_CORE_LIBRARY "System.Private.CoreLib"

struct dotnet {
	struct runtime base;
	struct target *target;
	const struct dotnet_cpu *cpu; // the target's
	struct diagnostics *diagnostics;
	struct dotnet_layout layout;
	uint64_t globals; // g_dacTable
	char build_stamp[BUILD_STAMP_SIZE];
	bool never_optimises;
	struct strbuf scratch;	       // for a signature while it is formatted
	struct method_name name;       // for a method while it is formatted
	struct bytemap member_offsets; // by class and name

	// What was worked out from the target's memory, for as long as that is cached.
	struct memo method_tables, members, type_names, dynamic_methods;
	struct bytemap texts; // those of type_names
	struct dotnet_recent_code *recent_code;

	struct map modules_by_address;
	VEC(struct dotnet_module *) modules; // also those that are gone, which others may point to
	struct map threads;		     // the runtime's Thread for each thread id
	uint64_t threads_listed_ns;
	struct known_threads known_threads;
	// Each of these is made when it is first needed.
	uint32_t global_sync_table; // its entry of g_dacTable
	uint64_t cookie;
	bool cookie_is_known;
	struct map fcalls;	  // from code to MethodDesc
	VEC(uint32_t) fcall_rows; // in the core library
	struct library_copy *library;
	struct dotnet_helpers *helpers;
	struct dotnet_qcalls *qcalls;
	struct dotnet_statics *statics;
	struct seeds seeds;
	struct dotnet_il *il;
	struct cil_objects *objects;
};

extern const struct runtime_ops dotnet_ops;

// For a runtime whose version and globals are known. Close it through its ops.
struct dotnet *dotnet_create(const struct runtime_env *env, struct dotnet_layout layout,
			     uint64_t globals);

// The file names of the runtime and of its JIT, which a single-file program has built in.
static inline const char *dotnet_library_name(const struct target *target)
{
	return target_is_windows(target) ? "coreclr.dll" : "libcoreclr.so";
}

static inline const char *dotnet_jit_name(const struct target *target)
{
	return target_is_windows(target) ? "clrjit.dll" : "libclrjit.so";
}

static inline bool dotnet_is_single_file(const struct dotnet *dn)
{
	return dn->base.module &&
	       strcasecmp(dn->base.module->name, dotnet_library_name(dn->target)) != 0;
}

static inline struct dotnet *dotnet_of(struct runtime *rt)
{
	return (struct dotnet *)rt;
}

// 0 if it cannot be read.
static inline uint64_t dotnet_word(const struct dotnet *dn, uint64_t address)
{
	return target_u64(dn->target, address);
}

static inline struct memo_key dotnet_memo_key(const struct dotnet *dn, uint64_t subject,
					      uint64_t detail)
{
	return (struct memo_key){subject, detail, target_generation(dn->target)};
}

// Appends all of the bytes, or none.
static inline bool dotnet_read_bytes(const struct dotnet *dn, uint64_t address, size_t size,
				     struct strbuf *out)
{
	size_t start = out->len;
	strbuf_add_repeated(out, 0, size);
	bool read = !size || target_read(dn->target, address, out->data + start, size);
	if (!read)
		strbuf_truncate(out, start);
	return read;
}

static inline struct bytes bytes_of(const struct strbuf *buffer)
{
	return (struct bytes){(const uint8_t *)strbuf_text(buffer), buffer->len};
}

// `index` is one of the layout's global_* members.
static inline uint64_t dotnet_global_address(const struct dotnet *dn, uint32_t index)
{
	return dotnet_word(dn, dn->globals + (uint64_t)index * WORD_SIZE);
}

static inline uint64_t dotnet_global(const struct dotnet *dn, uint32_t index)
{
	return dotnet_word(dn, dotnet_global_address(dn, index));
}

// Whether a number is worth a look as the address of one of the runtime's structures.
static inline bool dotnet_is_pointer(uint64_t value)
{
	return value >= TARGET_PAGE_SIZE && value >> 56 == 0 && value % WORD_SIZE == 0;
}
