// Finds the JVM, and checks that it is one whose structures are known.
#include "runtime/hotspot/hotspot.h"

#include "base/text.h"
#include "runtime/hotspot/bytecode.h"
#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/cpu.h"

enum { RELEASE_LENGTH_MAX = 128 };

#define SUPPORTED                                                                                  \
	"jitglass reads HotSpot in Java 11, 17, 21 and 25. Of another JVM it reads a perf map, "   \
	"as `jcmd PID Compiler.perfmap` writes one."

// The tables leave out encodings, such as that of debug information. Those are known for these.
static bool is_supported(unsigned major)
{
	return major == 11 || major == 17 || major == 21 || major == 25;
}

// "17.0.15" of "17.0.15+6-Debian".
static void read_version(struct jvm *jvm)
{
	struct strbuf release = {0};
	if (jvm_has(jvm, vm_release))
		target_read_string(jvm->target, jvm_static(jvm, vm_release), RELEASE_LENGTH_MAX,
				   &release);
	const char *text = strbuf_text(&release);
	memcpy(jvm->base.version, text,
	       MIN(strspn(text, "0123456789."), sizeof(jvm->base.version) - 1));
	strbuf_deinit(&release);
	jvm->major = (unsigned)strtoul(jvm->base.version, NULL, 10);
}

static struct error *check_layout(struct jvm *jvm)
{
	const char *title = target_title(jvm->target);
	const char *lacking = jvm_layout_fill(&jvm->tables, &jvm->at);
	read_version(jvm);
	// Up to Java 8, HotSpot had version numbers of its own, which reached 25.
	if (jvm_tables_find(&jvm->tables, "Abstract_VM_Version::_vm_security_version") == ABSENT &&
	    jvm->major)
		return error_new(ERR_UNSUPPORTED, "%s runs Java 8 or older", title);
	if (jvm->major && !is_supported(jvm->major))
		return error_new(ERR_UNSUPPORTED, "%s runs Java %s, which is not supported", title,
				 jvm->base.version);
	if (lacking)
		return error_new(ERR_UNSUPPORTED,
				 "the JVM of %s has an unknown layout: its tables lack %.*s", title,
				 (int)strcspn(lacking, "|"), lacking);
	if (!jvm->major)
		return error_new(ERR_UNSUPPORTED, "the JVM of %s does not tell its version", title);
	if (!jvm->cpu)
		return error_new(ERR_UNSUPPORTED, "HotSpot on %s is not supported",
				 target_arch(jvm->target)->name);
	return NULL;
}

static void close_jvm(struct runtime *rt)
{
	struct jvm *jvm = jvm_of(rt);
	code_cache_deinit(jvm);
	if (jvm->decode_cache)
		jvm->cpu->arch->isa->free_cache(jvm->decode_cache);
	jvm_tables_deinit(&jvm->tables);
	map_deinit(&jvm->methods);
	map_deinit(&jvm->classes);
	map_deinit(&jvm->literals);
	bytemap_deinit(&jvm->fields);
	bytemap_deinit(&jvm->projects);
	map_deinit(&jvm->census);
	bytemap_deinit(&jvm->texts);
	vec_deinit(&jvm->threads);
	arena_deinit(&jvm->arena);
	free(jvm);
}

struct error *jvm_open(const struct runtime_env *env, const struct module *module,
		       struct jvm_tables *tables, struct runtime **ret)
{
	struct jvm *jvm = xcalloc(1, sizeof(*jvm));
	jvm->base = (struct runtime){.ops = &hotspot_ops, .env = env, .module = module};
	jvm->target = env->target;
	jvm->cpu = jvm_cpu_for(target_arch(env->target));
	jvm->tables = *tables;
	*ret = NULL;
	struct error *err = check_layout(jvm);
	// The interpreter is made after the code cache, the heap and the call stub.
	if (!err && jvm_static(jvm, interpreter)) {
		jvm_read_flags(jvm);
		err = code_cache_init(jvm);
		*ret = err ? NULL : &jvm->base;
	}
	if (!*ret)
		close_jvm(&jvm->base);
	return err ? error_hint(err, SUPPORTED) : NULL;
}

static struct error *refuse_other_jvm(struct target *target)
{
	size_t count;
	const struct module *const *modules = target_modules(target, &count);
	bool is_openj9 = false;
	for (size_t i = 0; i < count; i++)
		is_openj9 |= text_starts_with(modules[i]->name, "libj9vm");
	return error_hint(error_new(ERR_UNSUPPORTED, "the JVM of %s is %s", target_title(target),
				    is_openj9 ? "OpenJ9, which is not supported"
					      : "not HotSpot: it exports no gHotSpotVMStructs"),
			  SUPPORTED);
}

// While the library is being loaded, its tables are not relocated or not filled in yet.
static bool is_loading(struct target *target, const struct jvm_tables *tables)
{
	uint64_t major = jvm_tables_find(tables, "Abstract_VM_Version::_vm_major_version");
	return !tables->rows.len || (major != ABSENT && !target_u32(target, major));
}

static struct error *open_jvm(const struct runtime_env *env, struct runtime **ret)
{
	*ret = NULL;
	const struct module *module = jvm_find_module(env);
	if (!module_is_native(module))
		return NULL;
	struct jvm_tables tables = {0};
	bool has_tables = jvm_tables_read(env, module, &tables);
	if (has_tables && !is_loading(env->target, &tables))
		return jvm_open(env, module, &tables, ret);
	jvm_tables_deinit(&tables);
	// Where the library itself cannot be read, that is the thing to say.
	struct native_symbol symbol;
	bool is_jvm = native_find_export(env->native, module, "JNI_CreateJavaVM", &symbol);
	return is_jvm && !has_tables ? refuse_other_jvm(env->target) : NULL;
}

const struct runtime_ops hotspot_ops = {
	.name = "hotspot",
	.title = "HotSpot",
	.patches_calls = true,
	.frees_any_code = true,
	.has_sparse_positions = true,
	.open = open_jvm,
	.close = close_jvm,
	.each_method = jvm_each_method,
	.method_at = jvm_method_at,
	.name_method = jvm_name_method,
	.owns = jvm_owns,
	.each_declared = jvm_each_declared,
	.describe = jvm_describe,
	.read_bytecode = jvm_read_bytecode,
	.name_reference = jvm_name_reference,
	.tiers = jvm_tiers,
	.stack = &jvm_stack_ops,
	.data = &jvm_data_ops,
	.launch = &jvm_launch_ops,
	.categories = &jvm_categories,
	.idioms = jvm_idioms_for,
};
