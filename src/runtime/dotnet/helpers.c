#include "runtime/dotnet/helpers.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/library.h"
#include "runtime/dotnet/stubs.h"

#define HELPER_PREFIX "CORINFO_HELP_"

enum { HELPERS_MAX = 512 };

struct dotnet_helpers {
	struct map by_address;
	VEC(const char *) names;
	struct arena texts;
};

// ReadyToRunHelper, under the names that the JIT knows them by.
// clang-format off
static const char *const precompiled_helpers[] = {
	[0x20] = "THROW", "RETHROW", "OVERFLOW", "RNGCHKFAIL", "FAIL_FAST", "THROWNULLREF",
		 "THROWDIVZERO",
	[0x30] = "ASSIGN_REF", "CHECKED_ASSIGN_REF", "ASSIGN_BYREF", "BULK_WRITEBARRIER",
	[0x38] = "ARRADDR_ST", "LDELEMA_REF",
	[0x3e] = "MEMZERO", "MEMSET", "NATIVE_MEMSET", "MEMCPY", "JIT_PINVOKE_BEGIN",
		 "JIT_PINVOKE_END", "POLL_GC", "JIT_REVERSE_PINVOKE_ENTER", "JIT_REVERSE_PINVOKE_EXIT",
	[0x50] = "STRCNS",
	[0x54] = "TYPEHANDLE_TO_RUNTIMETYPE", "METHODDESC_TO_STUBRUNTIMEMETHOD",
		 "FIELDDESC_TO_STUBRUNTIMEFIELD",
	[0x58] = "BOX", "BOX_NULLABLE", "UNBOX", "UNBOX_NULLABLE", "NEW_MDARR", "UNBOX_TYPETEST",
	[0x60] = "NEWFAST", "NEWARR_1_DIRECT", "CHKCASTANY", "ISINSTANCEOFANY", "GET_GCSTATIC_BASE",
		 "GET_NONGCSTATIC_BASE", "GET_GCTHREADSTATIC_BASE", "GET_NONGCTHREADSTATIC_BASE",
		 "VIRTUAL_FUNC_PTR", "ISINSTANCEOF_EXCEPTION", "NEWARR_1_MAYBEFROZEN",
		 "NEWFAST_MAYBEFROZEN",
	[0xc0] = "LMUL", "LMUL_OVF", "ULMUL_OVF", "LDIV", "LMOD", "ULDIV", "ULMOD", "LLSH", "LRSH",
		 "LRSZ", "LNG2DBL", "ULNG2DBL", "DIV", "MOD", "UDIV", "UMOD", "DBL2INT", "DBL2INT_OVF",
		 "DBL2LNG", "DBL2LNG_OVF", "DBL2UINT", "DBL2UINT_OVF", "DBL2ULNG", "DBL2ULNG_OVF",
		 "LNG2FLT", "ULNG2FLT",
	[0xe0] = "DBLREM", "FLTREM", "DBLROUND", "FLTROUND",
	[0xf8] = "MON_ENTER", "MON_EXIT",
	[0x111] = "STACK_PROBE", "GETCURRENTMANAGEDTHREADID",
};
// clang-format on

// The first numbers stand for data.
static const char *const precompiled_data[] = {
	[1] = "this module",
	"stack cookie",
	"flag that suspends threads",
};

bool format_precompiled_helper(uint32_t number, struct strbuf *out)
{
	if (number < ARRAY_LEN(precompiled_data) && precompiled_data[number])
		strbuf_add(out, precompiled_data[number]);
	else if (number < ARRAY_LEN(precompiled_helpers) && precompiled_helpers[number])
		strbuf_printf(out, HELPER_PREFIX "%s", precompiled_helpers[number]);
	else
		return false;
	return true;
}

// The C++ compiler wrote the table either as pointers, or as 32-bit distances from its start.
struct name_table {
	const struct library_copy *library;
	uint64_t address;
	bool is_relative;
};

static const char *name_in(struct name_table table, uint64_t index)
{
	uint64_t address = library_word(
		table.library,
		table.address + index * (table.is_relative ? sizeof(int32_t) : WORD_SIZE));
	if (table.is_relative)
		address = table.address + (uint64_t)(int64_t)(int32_t)address;
	const char *name = library_string(table.library, address);
	return text_starts_with(name, HELPER_PREFIX) ? name : NULL;
}

static struct name_table find_table(const struct library_copy *library, uint64_t first_name)
{
	struct name_table table = {library, library_find_word(library, first_name), false};
	for (uint64_t at = library->base; !table.address && at - library->base < library->len;
	     at += sizeof(int32_t))
		if ((uint32_t)library_word(library, at) == (uint32_t)(first_name - at) &&
		    name_in((struct name_table){library, at, true}, 1))
			table = (struct name_table){library, at, true};
	return table;
}

static void read_names(struct dotnet_helpers *helpers, const struct library_copy *library)
{
	static const char first[] = HELPER_PREFIX "UNDEF";
	const uint8_t *found =
		library->len ? memmem(library->data, library->len, first, sizeof(first)) : NULL;
	if (!found)
		return;
	struct name_table table =
		find_table(library, library->base + (uint64_t)(found - library->data));
	for (const char *name;
	     helpers->names.len < HELPERS_MAX && (name = name_in(table, helpers->names.len));)
		vec_push(&helpers->names, arena_strdup(&helpers->texts, name));
}

// A single-file program has it built in. NULL early in a process's start.
static const struct module *library_of_jit(struct dotnet *dn)
{
	return dotnet_is_single_file(dn)
		       ? dn->base.module
		       : target_module_named(dn->target, dotnet_jit_name(dn->target));
}

static void read_names_of_jit(struct dotnet *dn, struct dotnet_helpers *helpers)
{
	struct library_copy jit = dotnet_copy_library(dn, library_of_jit(dn));
	read_names(helpers, &jit);
	library_copy_deinit(&jit);
}

// The debugging library has the same table. It is read as data, and never loaded.
static struct error *read_names_of_debug_library(struct dotnet *dn, struct dotnet_helpers *helpers,
						 const char *path)
{
	struct bytes file;
	char stamp[BUILD_STAMP_SIZE] = "unknown";
	TRY(file_map(path, &file));
	bool matches = dotnet_find_build_stamp(file, stamp) && strcmp(stamp, dn->build_stamp) == 0;
	if (matches)
		// As if it were loaded so high that no pointer in the file can pass for one to a
		// name.
		read_names(helpers, &(struct library_copy){.data = file.data,
							   .len = file.len,
							   .base = UINT64_C(1) << 40});
	file_unmap(&file);
	if (matches)
		return NULL;
	return error_hint(error_new(ERR_MISMATCH,
				    "%s is ignored: its version is %s, and the runtime's is %s",
				    path, stamp, dn->build_stamp),
			  "Give the libmscordaccore.so that came with this runtime.");
}

static void find_names(struct dotnet *dn, struct dotnet_helpers *helpers)
{
	const char *given = dn->base.env->debug_library;
	if (given && strcmp(given, "none") != 0 && !target_is_windows(dn->target))
		diagnostics_warn_error(dn->diagnostics,
				       read_names_of_debug_library(dn, helpers, given));
	if (!helpers->names.len)
		read_names_of_jit(dn, helpers);
	if (!helpers->names.len)
		diagnostics_warn(
			dn->diagnostics,
			"calls to the runtime's helpers are not named: %s cannot be "
			"read; supply it with --sysroot%s",
			dotnet_jit_name(dn->target),
			target_is_windows(dn->target) ? "" : ", or libmscordaccore.so with --dac");
}

static struct dotnet_helpers *read_helpers(struct dotnet *dn)
{
	struct dotnet_helpers *helpers = xcalloc(1, sizeof(*helpers));
	find_names(dn, helpers);
	const struct library_copy *runtime = dotnet_runtime_library(dn);
	uint64_t fixed = dotnet_global_address(dn, dn->layout.global_helpers);
	uint64_t chosen = dotnet_global_address(dn, dn->layout.global_dynamic_helpers);
	for (size_t i = 0; i < helpers->names.len; i++) {
		uint64_t address = library_word(runtime, fixed + i * WORD_SIZE);
		// A small number is a place, from 1, among the helpers that are chosen at start-up.
		if (address && address <= HELPERS_MAX)
			address = dotnet_word(dn, chosen + (address - 1) * WORD_SIZE);
		// Where several share their code, the first one names it.
		bool added;
		union map_value *value = map_insert(&helpers->by_address, address, &added);
		if (added && address)
			value->text = helpers->names.items[i];
	}
	uint64_t prestub = dotnet_prestub(dn);
	if (prestub)
		map_insert(&helpers->by_address, prestub, NULL)->text = "ThePreStub";
	return helpers;
}

const char *dotnet_helper_at(struct dotnet *dn, uint64_t address)
{
	// A helper that is written in C# goes by its own name.
	struct dotnet_section section;
	if (dotnet_section_at(dn, address, &section))
		return NULL;
	if (!dn->helpers && !library_of_jit(dn))
		return NULL;
	if (!dn->helpers)
		dn->helpers = read_helpers(dn);
	const union map_value *found = map_find(&dn->helpers->by_address, address);
	return found ? found->text : NULL;
}

void dotnet_helpers_destroy(struct dotnet_helpers *helpers)
{
	if (!helpers)
		return;
	map_deinit(&helpers->by_address);
	vec_deinit(&helpers->names);
	arena_deinit(&helpers->texts);
	free(helpers);
}
