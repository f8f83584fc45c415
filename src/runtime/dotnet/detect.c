// Finding the runtime in a target, and making sure that its layout is one that we know.
#include <stdio.h>

#include "arch/windows.h"
#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/codemap.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/stubs.h"
#include "runtime/dotnet/tables.h"
#include "runtime/dotnet/type.h"

#define DESCRIPTOR_SYMBOL "DotNetRuntimeContractDescriptor"
#define DESCRIPTOR_MAGIC "DNCCDAC"

#define WITHOUT_RUNTIME_HINT                                                                       \
	"`stack`, `addr` and `disasm ADDRESS` still show threads, modules and machine code; for "  \
	"methods, use SOS in WinDbg."

enum {
	DATA_SIZE_MAX = 1 << 24,
	DESCRIPTOR_SIZE_MAX = 1 << 22,
	BUILDS_PER_PATCH = 100, // a file's version is major.minor.(patch * 100 + year).day
	RUNTIME_INFO_VERSION = 96,
	ROWS_CHECKED = 1 << 16,
};

// A single-file program has the runtime linked into its executable.
const struct module *dotnet_find_runtime(const struct runtime_env *env)
{
	const struct module *library =
		target_module_named(env->target, dotnet_library_name(env->target));
	if (library)
		return library;
	size_t count;
	const struct module *const *modules = target_modules(env->target, &count);
	struct native_symbol unused;
	for (size_t i = 0; i < count; i++)
		if (modules[i]->is_program &&
		    native_find_symbol(env->native, modules[i], DOTNET_GLOBALS_SYMBOL, &unused))
			return modules[i];
	return NULL;
}

static struct error *explain_missing(struct target *target, const struct module *module,
				     const char *what)
{
	struct bytes file;
	struct error *err = target_module_file(target, module, &file);
	return err ? err : error_new(ERR_UNSUPPORTED, "%s has no %s", module->path, what);
}

// A single-file program states its own version, and exports the runtime's (runtimeinfo.h).
static bool read_windows_version(const struct runtime_env *env, const struct module *module,
				 char ret[BUILD_STAMP_SIZE])
{
	uint32_t version[ARRAY_LEN(module->version)] = {0};
	struct native_symbol info;
	if (module->is_program &&
	    native_find_export(env->native, module, "DotNetRuntimeInfo", &info))
		target_read(env->target, info.address + RUNTIME_INFO_VERSION, version,
			    sizeof(version));
	for (size_t i = 0; !module->is_program && i < ARRAY_LEN(version); i++)
		version[i] = module->version[i];
	snprintf(ret, BUILD_STAMP_SIZE, "%u.%u.%u.%u", version[0], version[1], version[2],
		 version[3]);
	return version[0];
}

// The stamp is among the library's variables.
static bool read_build_stamp(const struct runtime_env *env, const struct module *module,
			     char ret[BUILD_STAMP_SIZE])
{
	struct target *target = env->target;
	if (target_is_windows(target))
		return read_windows_version(env, module, ret);
	size_t count;
	const struct mapping *mappings = target_mappings(target, &count);
	bool found = false;
	for (const struct mapping *m = mappings; m < mappings + count && !found; m++) {
		if (m->start < module->start || m->end > module->end || !*m->path ||
		    !(m->prot & PROT_WRITE))
			continue;
		size_t size = MIN(m->end - m->start, DATA_SIZE_MAX);
		uint8_t *data = xmalloc(size);
		found = dotnet_find_build_stamp(
			(struct bytes){data, target_read_some(target, m->start, data, size)}, ret);
		free(data);
	}
	struct bytes file = {0};
	if (!found)
		error_destroy(target_module_file(target, module, &file));
	return found || dotnet_find_build_stamp(file, ret);
}

struct descriptor_globals {
	struct dotnet *dn;
	uint64_t table;
};

static bool find_global(void *arg, uint32_t place, uint32_t *ret)
{
	const struct descriptor_globals *globals = arg;
	uint64_t address = dotnet_word(globals->dn, globals->table + (uint64_t)place * WORD_SIZE);
	for (*ret = 0; address && *ret < DOTNET_GLOBALS_SEARCHED; ++*ret)
		if (dotnet_global_address(globals->dn, *ret) == address)
			return true;
	return false;
}

static struct error *apply_descriptor(struct dotnet *dn, uint64_t address, bool is_part);

// The table holds the address of a variable, which is null until that part has started.
static struct error *apply_part(void *arg, uint32_t place)
{
	const struct descriptor_globals *globals = arg;
	uint64_t variable = dotnet_word(globals->dn, globals->table + (uint64_t)place * WORD_SIZE);
	return apply_descriptor(globals->dn, dotnet_word(globals->dn, variable), true);
}

static struct error *apply_descriptor(struct dotnet *dn, uint64_t address, bool is_part)
{
	struct {
		char magic[sizeof(DESCRIPTOR_MAGIC)];
		uint32_t flags, size;
		uint64_t json;
		uint32_t global_count, padding;
		uint64_t globals;
	} descriptor;
	if (!target_read(dn->target, address, &descriptor, sizeof(descriptor)) ||
	    memcmp(descriptor.magic, DESCRIPTOR_MAGIC, sizeof(descriptor.magic)) != 0)
		return NULL;
	struct descriptor_links links = {find_global, is_part ? NULL : apply_part,
					 &(struct descriptor_globals){dn, descriptor.globals}};
	struct strbuf json = {0};
	struct error *err = NULL;
	if (descriptor.size <= DESCRIPTOR_SIZE_MAX &&
	    dotnet_read_bytes(dn, descriptor.json, descriptor.size, &json))
		err = dotnet_layout_apply(&dn->layout, bytes_of(&json), &links);
	strbuf_deinit(&json);
	return err;
}

static void keep_first(void *arg, struct dotnet_module *module)
{
	struct dotnet_module **first = arg;
	if (!*first)
		*first = module;
}

static struct error *unknown_layout(const char *what)
{
	return error_new(ERR_UNSUPPORTED, "its layout is not the known one: %s", what);
}

// Some type of the core library must lead back to the module and row under which it is filed.
static struct error *check_types(struct dotnet *dn, const struct dotnet_module *core)
{
	for (uint32_t row = 1; row < ROWS_CHECKED; row++) {
		uint64_t table =
			dotnet_row_map_find(dn, core->address + dn->layout.module_types, row);
		struct dotnet_type type;
		if (table)
			return dotnet_read_type(dn, table, &type) && type.module == core &&
					       type.row == row
				       ? NULL
				       : unknown_layout("a type does not lead back to its module");
	}
	return unknown_layout("the core library has no types");
}

static struct error *check_code_map(struct dotnet *dn)
{
	struct dotnet_sections sections = {0};
	struct error *err = dotnet_read_sections(dn, &sections);
	struct dotnet_section found;
	if (!err && (!sections.len || !dotnet_section_at(dn, sections.items[0].begin, &found)))
		err = unknown_layout("the code map does not find its own ranges");
	vec_deinit(&sections);
	dotnet_advise_on_core(dn, err);
	return err;
}

static bool is_starting(struct dotnet *dn, uint64_t domain)
{
	struct dotnet_sections sections = {0};
	error_destroy(domain ? dotnet_read_sections(dn, &sections) : NULL);
	bool has_code = false;
	vec_each (section, &sections)
		has_code |= section->kind != SECTION_STUBS;
	vec_deinit(&sections);
	return !has_code;
}

struct error *dotnet_check_layout(struct dotnet *dn)
{
	uint64_t first_global;
	if (!target_read(dn->target, dn->globals, &first_global, sizeof(first_global)))
		return target_explain_unreadable(dn->target, dn->globals);
	struct dotnet_module *core = NULL;
	dotnet_each_module(dn, keep_first, &core);
	uint64_t domain = dotnet_global(dn, dn->layout.global_domain);
	if (!core && target_is_running(dn->target) && is_starting(dn, domain))
		return error_hint(error_new(ERR_UNAVAILABLE, "it is still starting"),
				  "Try again in a moment.");
	TRY(check_code_map(dn));
	uint64_t list = domain + dn->layout.domain_assemblies;
	if (!core && !target_read(dn->target, list, &first_global, sizeof(first_global)))
		return target_explain_unreadable(dn->target, list);
	if (!core || (*core->assembly && strcmp(core->assembly, DOTNET_CORE_LIBRARY) != 0))
		return unknown_layout("the first assembly is not the core library");
	return check_types(dn, core);
}

enum { FIRST_DESCRIBED = 10 }; // the descriptor of .NET 9 has too little

// Locks have another size on another CPU. A member that the descriptor lacks has moved as far as
// the one beside it, if no lock lies between them.
static void move_with_neighbours(struct dotnet_layout *layout)
{
	struct dotnet_layout usual = dotnet_layout_of(layout->major);
	uint32_t shift = layout->module_emitted_metadata - usual.module_emitted_metadata;
	if (layout->module_simple_name == usual.module_simple_name)
		layout->module_simple_name += layout->module_allocator - usual.module_allocator;
	if (layout->module_replaced_il == usual.module_replaced_il)
		layout->module_replaced_il += shift;
	layout->module_emitted_code += shift;
}

static struct error *attach(const struct runtime_env *env, const struct module *module,
			    const char *stamp, struct dotnet **ret)
{
	char *rest;
	unsigned long major = strtoul(stamp, &rest, 10);
	unsigned long minor = strtoul(rest + (*rest == '.'), &rest, 10);
	unsigned long patch = strtoul(rest + (*rest == '.'), &rest, 10) / BUILDS_PER_PATCH;
	struct native_symbol globals, descriptor;
	// No descriptor gives all that is read here, so one does not make up for an unknown
	// version.
	if (major < DOTNET_OLDEST || major > DOTNET_NEWEST)
		return error_new(ERR_UNSUPPORTED,
				 "its version is %lu.%lu, and only %d to %d are known", major,
				 minor, DOTNET_OLDEST, DOTNET_NEWEST);
	if (!native_find_symbol(env->native, module, DOTNET_GLOBALS_SYMBOL, &globals))
		return explain_missing(env->target, module, "symbol " DOTNET_GLOBALS_SYMBOL);
	struct dotnet *dn = dotnet_create(env,
					  target_is_windows(env->target)
						  ? dotnet_windows_layout_of((unsigned)major)
						  : dotnet_layout_of((unsigned)major),
					  globals.address);
	dn->base.module = module;
	snprintf(dn->base.version, sizeof(dn->base.version), "%lu.%lu.%lu", major, minor, patch);
	snprintf(dn->build_stamp, sizeof(dn->build_stamp), "%s", stamp);
	*ret = dn;
	bool has_descriptor =
		native_find_symbol(env->native, module, DESCRIPTOR_SYMBOL, &descriptor);
	if (dn->cpu->is_untested && (!has_descriptor || major < FIRST_DESCRIBED))
		return error_new(
			ERR_UNSUPPORTED,
			"on %s its layout must come from its own descriptor, which needs .NET %d",
			dn->cpu->arch->name, FIRST_DESCRIBED);
	if (has_descriptor)
		TRY(apply_descriptor(dn, descriptor.address, false));
	if (dn->cpu->is_untested)
		move_with_neighbours(&dn->layout);
	TRY(dotnet_check_layout(dn));
	if (dn->cpu->is_untested)
		diagnostics_warn(
			env->diagnostics,
			".NET on %s was not tested with jitglass, but this one passes the checks "
			"of its layout; its frames are followed without their unwind data",
			dn->cpu->arch->name);
	if (target_is_windows(env->target))
		dotnet_note_code(dn);
	return NULL;
}

// Its structures have little in common with those of CoreCLR, and only its own DAC knows them.
static struct error *refuse_framework(struct target *target)
{
	const struct module *module = target_module_named(target, "clr.dll");
	if (!module)
		module = target_module_named(target, "mscorwks.dll");
	if (!module || !target_is_windows(target))
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "%s is of a %u-bit process of .NET Framework (%s), whose "
				    "methods cannot be read",
				    target_title(target), 8 * target_arch(target)->word_size,
				    module->name),
			  "Only .NET %d to %d is supported. " WITHOUT_RUNTIME_HINT, DOTNET_OLDEST,
			  DOTNET_NEWEST);
}

static struct error *check_cpu(struct target *target)
{
	const struct arch *arch = target_arch(target);
	const struct dotnet_cpu *cpu = dotnet_cpu_for(arch);
	bool is_windows = target_is_windows(target);
	if (cpu && (!is_windows || cpu->lay_out_windows_arguments))
		return NULL;
	struct error *err = error_new(
		ERR_UNSUPPORTED, "%s is of a %u-bit process on %s, where .NET%s cannot be read",
		target_title(target), 8 * arch->word_size,
		is_windows ? arch->windows->title : arch->name, is_windows ? " for Windows" : "");
	return is_windows
		       ? error_hint(err,
				    "Run the program as x64, and dump that. " WITHOUT_RUNTIME_HINT)
		       : err;
}

struct error *dotnet_open(const struct runtime_env *env, struct runtime **ret)
{
	const struct module *module = dotnet_find_runtime(env);
	struct dotnet *dn = NULL;
	char stamp[BUILD_STAMP_SIZE];
	*ret = NULL;
	if (!module)
		return refuse_framework(env->target);
	TRY(check_cpu(env->target));
	struct error *err = read_build_stamp(env, module, stamp)
				    ? attach(env, module, stamp, &dn)
				    : explain_missing(env->target, module, "version");
	if (!err)
		*ret = &dn->base;
	else if (dn)
		dn->base.ops->close(&dn->base);
	char oldest[16];
	snprintf(oldest, sizeof(oldest), "%d to ", DOTNET_OLDEST);
	if (err && err->code == ERR_UNSUPPORTED && !target_is_windows(env->target))
		error_hint(err,
			   "Its code is then known only from a jitdump or perf map, as "
			   "DOTNET_PerfMapEnabled=1 has it write. They give names and code, but "
			   "no IL, source lines, names of operands, unwind data or pins. For "
			   "those, use a newer jitglass, or a released .NET %s%d.",
			   dotnet_cpu_for(target_arch(env->target))->is_untested ? "" : oldest,
			   DOTNET_NEWEST);
	return error_wrap(err, "cannot read the .NET runtime of %s", target_title(env->target));
}
