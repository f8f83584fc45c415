#include "runtime/mono/roots.h"

#include "base/text.h"
#include "x86/insn.h"

enum { FUNCTION_BYTES_MAX = 512, VERSION_PARTS_MIN = 3 };

static const struct mono_release releases[] = {
	{.prefix = "6.8.",
	 .aot_version = 171,
	 .helper_count = 299,
	 .aot_info = 504,
	 .emitted_tokens = 1944,
	 .saves_fault_on_stack = true},
	{.prefix = "6.12.",
	 .aot_version = 172,
	 .helper_count = 299,
	 .aot_info = 512,
	 .emitted_tokens = 1920},
};

// Each of these exported functions gives away the offset of the field that it returns.
static const struct {
	const char *function;
	int64_t offset;
} getters[] = {
	{"mono_jit_info_get_code_start", JIT_INFO_START},
	{"mono_jit_info_get_code_size", JIT_INFO_CODE_SIZE},
	{"mono_method_get_name", MONO_METHOD_NAME},
	{"mono_method_get_class", MONO_METHOD_CLASS},
	{"mono_method_get_token", MONO_METHOD_TOKEN},
	{"mono_class_get_name", MONO_CLASS_NAME},
	{"mono_class_get_namespace", MONO_CLASS_NAMESPACE},
	{"mono_class_get_nesting_type", MONO_CLASS_OUTER},
	{"mono_class_get_image", MONO_CLASS_IMAGE},
	{"mono_class_get_type", MONO_CLASS_TYPE},
	{"mono_image_get_filename", IMAGE_NAME},
	{"mono_domain_get_friendly_name", DOMAIN_NAME},
};

// A walk over the first instructions of an exported function.
struct function_walk {
	uint8_t code[FUNCTION_BYTES_MAX];
	uint64_t address;
	size_t len, pos;
	struct x86_insn insn;
};

static void walk_start(struct mono *mono, const char *name, struct function_walk *walk)
{
	struct native_symbol symbol = {0};
	native_find_symbol(mono->base.env->native, mono->base.module, name, &symbol);
	walk->address = symbol.address;
	walk->pos = 0;
	walk->len = target_read_some(mono->target, symbol.address, walk->code,
				     MIN(symbol.size, sizeof(walk->code)));
}

static bool walk_next(struct function_walk *walk)
{
	if (walk->pos == walk->len || !x86_decode(walk->code + walk->pos, walk->len - walk->pos,
						  walk->address + walk->pos, &walk->insn))
		return false;
	walk->pos += walk->insn.length;
	return true;
}

// The first variable of `size` bytes that the function loads, or 0.
static uint64_t first_variable(struct mono *mono, const char *function, unsigned size)
{
	struct function_walk walk;
	for (walk_start(mono, function, &walk); walk_next(&walk);) {
		const struct x86_operand *source = &walk.insn.operands[1];
		uint64_t address;
		if (source->kind == X86_MEMORY && source->size == size && !source->segment &&
		    x86_memory_address(&walk.insn, &address))
			return address;
	}
	return 0;
}

// The offset of the first field of its first argument that the function uses, or -1.
static int64_t first_field(struct mono *mono, const char *function)
{
	unsigned holders = 1U << X86_RDI;
	struct function_walk walk;
	for (walk_start(mono, function, &walk); walk_next(&walk);) {
		const struct x86_operand *source = &walk.insn.operands[1];
		enum x86_gpr from =
			x86_gpr_of(source->kind == X86_MEMORY ? source->base : source->reg);
		bool from_argument = from != X86_NO_GPR && (holders >> from & 1);
		if (from_argument && source->kind == X86_MEMORY)
			return source->value;
		holders &= ~(unsigned)walk.insn.writes;
		if (from_argument && walk.insn.mnemonic == ZYDIS_MNEMONIC_MOV)
			holders |= walk.insn.writes;
	}
	return -1;
}

static bool is_version(const char *text)
{
	unsigned parts = 1;
	for (const char *c = text; *c; c++)
		parts += *c == '.';
	return parts >= VERSION_PARTS_MIN && strspn(text, "0123456789.") == strlen(text);
}

// mono_get_runtime_build_info() formats the version, among other texts.
static void read_version(struct mono *mono)
{
	struct strbuf text = {0};
	struct function_walk walk;
	for (walk_start(mono, "mono_get_runtime_build_info", &walk); walk_next(&walk);) {
		uint64_t address = (uint64_t)walk.insn.operands[1].value;
		x86_memory_address(&walk.insn, &address);
		strbuf_truncate(&text, 0);
		if (target_read_string(mono->target, address, sizeof(mono->base.version) - 1,
				       &text) &&
		    is_version(strbuf_text(&text))) {
			memcpy(mono->base.version, text.data, text.len);
			break;
		}
	}
	strbuf_deinit(&text);
}

static struct error *refuse(struct error *err)
{
	return error_hint(err, "Mono 6.8 and 6.12 can be read; any version writes its methods' "
			       "names to a perf map when started with --jitmap");
}

static struct error *check_layouts(struct mono *mono)
{
	const char *version = mono->base.version;
	for (size_t i = 0; i < ARRAY_LEN(getters); i++)
		if (first_field(mono, getters[i].function) != getters[i].offset)
			return error_new(ERR_UNSUPPORTED,
					 "this build of Mono %s lays out its records differently "
					 "(%s does not read offset %d)",
					 version, getters[i].function, (int)getters[i].offset);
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
		if (modules[i]->is_elf &&
		    (modules[i]->is_program ? native_find_symbol : native_find_export)(
			    env->native, modules[i], "mono_get_root_domain", &symbol) &&
		    symbol.is_function)
			return modules[i];
	}
	return NULL;
}

struct error *mono_find_roots(struct mono *mono)
{
	read_version(mono);
	for (size_t i = 0; i < ARRAY_LEN(releases); i++)
		if (text_starts_with(mono->base.version, releases[i].prefix))
			mono->release = &releases[i];
	if (!mono->release)
		return refuse(error_new(ERR_UNSUPPORTED, "Mono %s in %s is not supported",
					mono->base.version[0] ? mono->base.version
							      : "of an unknown version",
					mono->base.module->name));
	mono->root_domain = first_variable(mono, "mono_get_root_domain", 8);
	mono->domain_list = first_variable(mono, "mono_domain_get_by_id", 8);
	mono->domain_count = first_variable(mono, "mono_domain_get_by_id", 2);
	struct error *err = check_layouts(mono);
	return err ? refuse(err) : NULL;
}

void mono_list_domains(struct mono *mono, struct mono_domains *out)
{
	uint64_t root = target_u64(mono->target, mono->root_domain);
	if (!root)
		return;
	vec_push(out, root);
	uint64_t list = target_u64(mono->target, mono->domain_list);
	unsigned count = MIN(target_u16(mono->target, mono->domain_count), MONO_DOMAIN_MAX);
	for (unsigned id = 1; id < count; id++) {
		uint64_t domain = mono_word(mono, list, 8 * id);
		// One that is being created or freed has no table.
		if (mono_u32(mono, domain, DOMAIN_ID) == id &&
		    mono_word(mono, domain, DOMAIN_JIT_TABLE))
			vec_push(out, domain);
	}
}

struct error *mono_require_started(struct mono *mono)
{
	uint64_t root;
	if (!target_read(mono->target, mono->root_domain, &root, sizeof(root)))
		return error_wrap(target_explain_unreadable(mono->target, mono->root_domain),
				  "cannot read Mono's root domain");
	if (!root)
		return error_new(ERR_UNAVAILABLE,
				 "Mono is loaded in %s, but has not started yet or has shut down",
				 target_title(mono->target));
	return NULL;
}
