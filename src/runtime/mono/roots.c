#include "runtime/mono/roots.h"

#include "base/text.h"
#include "runtime/mono/cpu.h"

enum { FUNCTION_BYTES_MAX = 512, VERSION_PARTS_MIN = 3, CALL_DEPTH_MAX = 3 };

// mini/optflags-def.h, and mdb_optimizations in MonoDebugOptions (mini/mini-runtime.h)
enum { OPT_INLINE = 4, OPT_CONSTANTS = 16, OPT_COPIES = 32, OPT_DEAD_CODE = 64 };
enum { DEBUG_OPTION_FOR_DEBUGGER = 24 };

struct getter {
	const char *function;
	int64_t offset;
};

// Shows `visit` what the first instructions of a function use, until it gives true.
static bool find_use_at(const struct runtime_env *env, uint64_t address, uint64_t size,
			mono_use_fn *visit, void *arg)
{
	uint8_t code[FUNCTION_BYTES_MAX];
	size_t len = target_read_some(env->target, address, code, MIN(size, sizeof(code)));
	const struct mono_cpu *cpu = mono_cpu_for(target_arch(env->target));
	return cpu && cpu->find_use(env->target, (struct bytes){code, len}, address, visit, arg);
}

// The same for an exported one.
static bool find_use(const struct runtime_env *env, const struct module *module,
		     const char *function, mono_use_fn *visit, void *arg)
{
	struct native_symbol symbol = {0};
	native_find_symbol(env->native, module, function, &symbol);
	return find_use_at(env, symbol.address, symbol.size, visit, arg);
}

// `arg` gives the kind, and a size unless any will do. It gets the value.
static bool take_first(void *arg, struct mono_use use)
{
	struct mono_use *wanted = arg;
	if (use.kind != wanted->kind || (wanted->size && use.size != wanted->size))
		return false;
	wanted->value = use.value;
	return true;
}

// The first variable that the function uses in that way, or 0.
static uint64_t first_variable(struct mono *mono, const char *function, enum mono_use_kind kind,
			       unsigned size)
{
	struct mono_use use = {.kind = kind, .size = size};
	find_use(mono->base.env, mono->base.module, function, take_first, &use);
	return use.value;
}

// The offset of the first field of its first argument that the function uses, or -1.
static int64_t first_field(struct mono *mono, const char *function)
{
	struct mono_use use = {.kind = MONO_USES_FIELD, .value = UINT64_MAX};
	find_use(mono->base.env, mono->base.module, function, take_first, &use);
	return (int64_t)use.value;
}

static bool is_offset(void *arg, struct mono_use use)
{
	return use.kind == MONO_USES_OFFSET && (int64_t)use.value == *(int64_t *)arg;
}

static bool uses_offset(struct mono *mono, const char *function, int64_t offset)
{
	return find_use(mono->base.env, mono->base.module, function, is_offset, &offset);
}

uint64_t mono_find_debug_options(const struct runtime_env *env, const struct module *module)
{
	struct mono_use use = {.kind = MONO_TAKES_ADDRESS};
	find_use(env, module, "mini_get_debug_options", take_first, &use);
	return use.value;
}

static bool is_version(const char *text)
{
	unsigned parts = 1;
	for (const char *c = text; *c; c++)
		parts += *c == '.';
	return parts >= VERSION_PARTS_MIN && strspn(text, "0123456789.") == strlen(text);
}

static bool take_version(void *arg, struct mono_use use)
{
	struct mono *mono = arg;
	struct strbuf text = {0};
	bool found = use.kind == MONO_USES_NUMBER &&
		     target_read_string(mono->target, use.value, sizeof(mono->base.version) - 1,
					&text) &&
		     is_version(strbuf_text(&text));
	if (found)
		memcpy(mono->base.version, text.data, text.len);
	strbuf_deinit(&text);
	return found;
}

static struct error *refuse(struct error *err)
{
	return error_hint(err, "Mono 6.8 to 6.14 can be read; any version writes its methods' "
			       "names to a perf map when started with --jitmap");
}

static const char *version_of(const struct mono *mono)
{
	return mono->base.version[0] ? mono->base.version : "of an unknown version";
}

static struct error *differs(const struct mono *mono, struct getter getter)
{
	return error_new(ERR_UNSUPPORTED,
			 "this build of Mono %s lays out its records differently "
			 "(%s does not read offset %d)",
			 version_of(mono), getter.function, (int)getter.offset);
}

static bool is_older_than(const struct mono *mono, unsigned long minor)
{
	char *rest;
	unsigned long major = strtoul(mono->base.version, &rest, 10);
	return *rest == '.' && (major < 6 || (major == 6 && strtoul(rest + 1, NULL, 10) < minor));
}

// A domain starts with a mutex, has another before its tables of code, and two more after them.
static struct mono_layout with_mutexes(struct mono_layout layout, unsigned extra)
{
	unsigned *const fields[] = {
		&layout.domain_id,   &layout.domain_assemblies,	       &layout.domain_program,
		&layout.domain_name, &layout.domain_code_bucket_count, &layout.domain_code_buckets,
		&layout.vtables,
	};
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		*fields[i] += extra;
	layout.domain_jit_table += 2 * extra;
	layout.domain_aot_table += 2 * extra;
	layout.domain_debug_info += 4 * extra;
	layout.domain_dynamic_methods += 4 * extra;
	layout.domain_manager += layout.domain_manager ? 4 * extra : 0;
	return layout;
}

// Builds that call themselves 6.13 have been made both before and after the domain was split, so
// the code decides, and the number only where the code tells nothing.
static struct mono_layout choose_layout(struct mono *mono)
{
	const struct mono_layout *all = mono->at.word == 8 ? mono_layouts_64 : mono_layouts_32;
	bool is_split = first_field(mono, "mono_domain_get_friendly_name") ==
			all[MONO_6_14].domain_name + mono->cpu->mutex_extra;
	struct mono_layout layout = all[is_split		  ? MONO_6_14
					: is_older_than(mono, 12) ? MONO_6_8
								  : MONO_6_12];
	if (!uses_offset(mono, "mono_class_get_flags", mono->at.class_flags))
		layout.class_extra = mono->at.word;
	return with_mutexes(layout, mono->cpu->mutex_extra);
}

static struct error *check_layouts(struct mono *mono)
{
	// Each of these exported functions gives away the offset of the field that it returns.
	const struct getter getters[] = {
		{"mono_jit_info_get_code_start", mono->at.jit_info_start},
		{"mono_jit_info_get_code_size", mono->at.jit_info_code_size},
		{"mono_method_get_name", mono->at.method_name},
		{"mono_method_get_class", MONO_METHOD_CLASS},
		{"mono_method_get_token", MONO_METHOD_TOKEN},
		{"mono_class_get_name", mono->at.class_name},
		{"mono_class_get_namespace", mono->at.class_namespace},
		{"mono_class_get_nesting_type", mono->at.class_outer},
		{"mono_class_get_image", mono->at.class_image},
		{"mono_class_get_type", mono->at.class_type},
		{"mono_image_get_filename", mono->at.image_name},
	};
	// These do more than return a field, so they need only use its offset somewhere.
	const struct getter users[] = {
		{"mono_class_get_parent", mono->at.class_parent},
		{"mono_class_get_rank", mono->at.class_rank},
		{"mono_class_get_type_token", mono->at.class_token},
		{"mono_class_data_size", mono->at.class_data_size},
		{"mono_field_get_name", mono->at.field_name},
		{"mono_field_get_offset", mono->at.field_offset},
		{"mono_field_get_parent", mono->at.field_class},
		{"mono_image_get_assembly", mono->at.image_assembly},
		{"mono_image_get_name", mono->at.image_assembly_name},
		{"mono_image_is_dynamic", mono->at.image_bits},
		{"mono_signature_get_param_count", mono->at.signature_count},
		{"mono_type_get_type", mono->at.type_element},
	};
	const char *version = version_of(mono);
	const struct getter chosen[] = {
		{"mono_domain_get_friendly_name", mono->layout.domain_name},
		{"mono_domain_get_id", mono->layout.domain_id},
		{"mono_class_get_flags", mono->at.class_flags + mono->layout.class_extra},
	};
	for (size_t i = 0; i < ARRAY_LEN(getters); i++)
		if (first_field(mono, getters[i].function) != getters[i].offset)
			return differs(mono, getters[i]);
	for (size_t i = 0; i < ARRAY_LEN(chosen); i++)
		if (!uses_offset(mono, chosen[i].function, chosen[i].offset))
			return differs(mono, chosen[i]);
	for (size_t i = 0; i < ARRAY_LEN(users); i++)
		if (!uses_offset(mono, users[i].function, users[i].offset))
			return differs(mono, users[i]);
	if (!mono->root_domain || !mono->domain_list || !mono->domain_count)
		return error_new(ERR_UNSUPPORTED,
				 "this build of Mono %s keeps its domains in an unknown place",
				 version);
	return NULL;
}

const struct module *mono_find_module(const struct runtime_env *env)
{
	size_t count;
	const struct module *const *modules = target_modules(env->target, &count);
	for (size_t i = 0; i < count; i++) {
		// A program may keep Mono's symbols to itself; a library has to export them.
		struct native_symbol symbol;
		if (module_is_native(modules[i]) &&
		    (modules[i]->is_program ? native_find_symbol : native_find_export)(
			    env->native, modules[i], "mono_get_root_domain", &symbol) &&
		    symbol.is_function)
			return modules[i];
	}
	return NULL;
}

static void find_settings(struct mono *mono)
{
	struct native_symbol symbol = {0};
	native_find_symbol(mono->base.env->native, mono->base.module, "mono_use_interpreter",
			   &symbol);
	mono->uses_interpreter = symbol.address;
	mono->optimisations = first_variable(mono, "mono_set_defaults", MONO_STORES_ARGUMENT, 0);
	mono->debug_options = mono_find_debug_options(mono->base.env, mono->base.module);
}

struct error *mono_find_roots(struct mono *mono)
{
	// This function formats the version, among other texts.
	find_use(mono->base.env, mono->base.module, "mono_get_runtime_build_info", take_version,
		 mono);
	// These differ in records that no exported function gives away.
	if (is_older_than(mono, 8))
		return refuse(error_new(ERR_UNSUPPORTED, "Mono %s in %s is not supported",
					mono->base.version, mono->base.module->name));
	mono->layout = choose_layout(mono);
	mono->root_domain =
		first_variable(mono, "mono_get_root_domain", MONO_LOADS_VARIABLE, mono->at.word);
	mono->domain_list =
		first_variable(mono, "mono_domain_get_by_id", MONO_LOADS_VARIABLE, mono->at.word);
	mono->domain_count = first_variable(mono, "mono_domain_get_by_id", MONO_LOADS_VARIABLE, 2);
	struct error *err = check_layouts(mono);
	if (err)
		return refuse(err);
	find_settings(mono);
	if (!text_starts_with(mono->base.version, mono->layout.prefix) || mono->layout.class_extra)
		diagnostics_warn(
			mono->base.env->diagnostics,
			"this build of Mono %s in %s was not tested with jitglass, but passes the "
			"checks of its layout",
			version_of(mono), mono->base.module->name);
	return NULL;
}

struct data_search {
	struct mono *mono;
	bool follows_calls;
	unsigned depth;
	uint64_t found;
};

static bool take_data_address(void *arg, struct mono_use use)
{
	struct data_search *search = arg;
	if (use.kind == MONO_CALLS && search->follows_calls)
		return ++search->depth > CALL_DEPTH_MAX ||
		       find_use_at(search->mono->base.env, use.value, FUNCTION_BYTES_MAX,
				   take_data_address, search);
	if (use.kind == MONO_TAKES_ADDRESS &&
	    !target_is_executable(search->mono->target, use.value))
		search->found = use.value;
	return search->found;
}

// The first variable whose address the function takes, or 0.
static uint64_t first_address(struct mono *mono, const char *function, bool follows_calls)
{
	struct data_search search = {mono, follows_calls, 0, 0};
	find_use(mono->base.env, mono->base.module, function, take_data_address, &search);
	return search.found;
}

uint64_t mono_find_gc_statistics(struct mono *mono)
{
	return first_address(mono, "mono_gc_collection_count", true);
}

// mono_gc_walk_heap() first calls a function that clears the free parts of the nursery.
bool mono_find_collector(struct mono *mono, struct mono_collector *ret)
{
	struct mono_use fragments = {.kind = MONO_LOADS_VARIABLE, .size = mono->at.word};
	find_use_at(mono->base.env, first_variable(mono, "mono_gc_walk_heap", MONO_CALLS, 0),
		    FUNCTION_BYTES_MAX, take_first, &fragments);
	*ret = (struct mono_collector){
		.lock = first_address(mono, "mono_gc_get_used_size", true),
		.statistics = mono_find_gc_statistics(mono),
		.nursery = first_address(mono, "mono_gc_walk_heap", false),
		.fragments = fragments.value,
	};
	return ret->lock && ret->statistics && ret->nursery && ret->fragments;
}

bool mono_is_interpreting(struct mono *mono)
{
	return mono_u32(mono, mono->uses_interpreter, 0);
}

void mono_warn_of_interpreter(struct mono *mono)
{
	if (mono_is_interpreting(mono))
		diagnostics_partial(
			mono->base.env->diagnostics,
			"Mono's interpreter runs this program: the methods that it interprets have "
			"no code and no frames, and their time counts to the runtime. To see them, "
			"start it without --interpreter or --interp, in MONO_ENV_OPTIONS too");
}

// For a debugger, Mono switches off the same four optimisations (mini_method_compile()).
enum certainty mono_optimises(struct mono *mono)
{
	uint32_t flags, for_debugger;
	if (!target_read(mono->target, mono->optimisations, &flags, sizeof(flags)) ||
	    !target_read(mono->target, mono->debug_options + DEBUG_OPTION_FOR_DEBUGGER,
			 &for_debugger, sizeof(for_debugger)))
		return ANSWER_UNKNOWN;
	return (flags & (OPT_INLINE | OPT_CONSTANTS | OPT_COPIES | OPT_DEAD_CODE)) && !for_debugger
		       ? ANSWER_YES
		       : ANSWER_NO;
}

void mono_list_domains(struct mono *mono, struct mono_domains *out)
{
	uint64_t root = target_word(mono->target, mono->root_domain);
	if (!root)
		return;
	vec_push(out, root);
	uint64_t list = target_word(mono->target, mono->domain_list);
	unsigned count = MIN(target_u16(mono->target, mono->domain_count), MONO_DOMAIN_MAX);
	for (unsigned id = 1; id < count; id++) {
		uint64_t domain = mono_item(mono, list, id);
		// One that is being created or freed has no table.
		if (mono_u32(mono, domain, mono->layout.domain_id) == id &&
		    mono_word(mono, domain, mono->layout.domain_jit_table))
			vec_push(out, domain);
	}
}

uint64_t mono_only_domain(struct mono *mono)
{
	struct mono_domains domains = {0};
	mono_list_domains(mono, &domains);
	uint64_t only = domains.len == 1 ? domains.items[0] : 0;
	vec_deinit(&domains);
	return only;
}

struct error *mono_require_started(struct mono *mono)
{
	uint64_t root = 0;
	if (!target_read(mono->target, mono->root_domain, &root, mono->at.word))
		return error_wrap(target_explain_unreadable(mono->target, mono->root_domain),
				  "cannot read Mono's root domain");
	if (!root)
		return error_new(ERR_UNAVAILABLE,
				 "Mono is loaded in %s, but has not started yet or has shut down",
				 target_title(mono->target));
	return NULL;
}
