#include "runtime/dotnet/launch_freed.h"

#include <ctype.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "cil/signature.h"
#include "runtime/dotnet/describe.h"
#include "runtime/jitdump/records.h"

// PrepareCodeConfig::GetJitOptimizationTierStr in src/coreclr/vm/prestub.cpp
static const struct tier *parse_tier(const char *text)
{
	static const struct {
		const char *text;
		enum dotnet_tier tier;
	} tiers[] = {
		{"[PreJIT]", TIER_PRECOMPILED},
		{"[MinOptJitted]", TIER_MINOPTS},
		{"[Optimized]", TIER_FULL},
		{"[QuickJitted]", TIER_0},
		{"[OptimizedTier1]", TIER_1},
		{"[OptimizedTier1OSR]", TIER_OSR},
		{"[InstrumentedTier]", TIER_0_INSTRUMENTED},
		{"[InstrumentedTierOptimized]", TIER_1_INSTRUMENTED},
	};
	for (size_t i = 0; i < ARRAY_LEN(tiers); i++)
		if (strcmp(text, tiers[i].text) == 0)
			return dotnet_tier(tiers[i].tier);
	return NULL;
}

static bool is_name_char(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '.' || (uint8_t)c >= 0x80;
}

// The length of what C# leaves out at `at`: a kind, an assembly, an arity or a comment.
static size_t noise_length(const char *at)
{
	if (text_starts_with(at, "class ") || text_starts_with(at, "valuetype "))
		return strcspn(at, " ") + 1;
	if (at[0] == '[' && isalpha((uint8_t)at[1]) && strchr(at, ']'))
		return strcspn(at, "]") + 1;
	if (at[0] == '`')
		return 1 + strspn(at + 1, "0123456789");
	const char *comment_end = text_starts_with(at, " /*") ? strstr(at, "*/") : NULL;
	return comment_end ? (size_t)(comment_end + 2 - at) : 0;
}

// Appends the C# keyword for the primitive type at `at`, and gives the length of its IL name.
static size_t add_keyword(const char *at, struct strbuf *out)
{
	for (unsigned element = ELEMENT_VOID; element <= ELEMENT_OBJECT; element++) {
		const struct primitive *primitive = primitive_of(element);
		if (primitive && text_starts_with(at, primitive->ilasm) &&
		    !is_name_char(at[strlen(primitive->ilasm)])) {
			strbuf_add(out, primitive->csharp);
			return strlen(primitive->ilasm);
		}
	}
	return 0;
}

static void insert_ref(struct strbuf *out, size_t start)
{
	char *type = xstrdup(strbuf_text(out) + start);
	strbuf_truncate(out, start);
	strbuf_printf(out, "ref %s", type);
	free(type);
}

// Respells one type or a list of them.
static void add_types(const char *text, size_t len, struct strbuf *out)
{
	char *types = xstrndup(text, len);
	size_t start = out->len; // of the current outermost type
	unsigned depth = 0;
	for (const char *at = types; *at;) {
		size_t taken = noise_length(at);
		if (!taken && (!out->len || !is_name_char(out->data[out->len - 1])))
			taken = add_keyword(at, out);
		if (taken) {
			at += taken;
			continue;
		}
		char c = *at++;
		depth += c == '<' || c == '[';
		depth -= (c == '>' || c == ']') && depth;
		if (c == '&')
			insert_ref(out, start);
		else if (c == ',' && *at != ',' && *at != ']')
			strbuf_add(out, ", ");
		else
			strbuf_add_char(out, (char)(c == '+' || c == '/' ? '.' : c));
		if (c == ',' && !depth)
			start = out->len;
	}
	free(types);
}

// The `open` that matches the closing character at `close`; NULL if there is none after `first`.
static const char *find_opening(const char *first, const char *close, char open)
{
	unsigned depth = 0;
	for (const char *at = close; at > first; at--) {
		depth += *at == *close;
		if (*at == open && --depth == 0)
			return at;
	}
	return NULL;
}

bool dotnet_parse_logged_name(const char *text, struct method_name *name, struct method *method,
			      const struct tier **tier)
{
	const char *colons = strstr(text, "::");
	const char *close = strrchr(text, ')');
	const char *open = colons && close ? find_opening(colons + 1, close, '(') : NULL;
	if (!open || text_starts_with(text, "stub"))
		return false;
	*tier = parse_tier(close + 1);
	// The declaring type follows the last "[Assembly] "; those inside it have no space.
	const char *type = NULL;
	for (const char *at = text; (at = strstr(at, "] ")) && at < colons; at++)
		type = at + 2;
	if (!type)
		return false;

	method->dynamic = text_starts_with(type, "dynamicClass::");
	bool is_stub = method->dynamic && text_starts_with(colons, "::IL_STUB_");
	method->kind = is_stub					? KIND_WRAPPER
		       : *tier == dotnet_tier(TIER_PRECOMPILED) ? KIND_PRECOMPILED
								: KIND_JIT;
	if (method->dynamic) {
		strbuf_add(&name->type, is_stub ? "ILStubClass" : "DynamicClass");
	} else {
		const char *assembly = find_opening(text, type - 2, '[');
		if (assembly)
			strbuf_printf(&name->module, "%.*s.dll", (int)(type - assembly - 3),
				      assembly + 1);
		add_types(type, (size_t)(colons - type), &name->type);
	}
	method->dynamic &= !is_stub;
	strbuf_add_bytes(&name->method, colons + 2, (size_t)(open - colons - 2));
	add_types(open + 1, (size_t)(close - open - 1), &name->parameters);
	name->has_parameters = true;
	return true;
}

struct load {
	struct jitdump_load record;
	uint64_t time;
};

struct loads {
	VEC_OF(struct load);
};

static void read_loads(struct bytes file, struct loads *out)
{
	struct jitdump_header header;
	struct error *err = jitdump_read_header(file, &header);
	size_t position = err ? file.len : header.size;
	error_destroy(err);
	struct jitdump_record record;
	while (position < file.len &&
	       jitdump_read_record((struct bytes){file.data + position, file.len - position},
				   &record) == JITDUMP_WHOLE) {
		struct load load = {.time = record.time};
		if (record.id == JITDUMP_LOAD && jitdump_read_load(record.body, &load.record))
			vec_push(out, load);
		position += record.size;
	}
}

static void keep(struct launch_watch *watch, struct runtime *rt, const struct load *load)
{
	struct method method = {
		.address = load->record.address,
		.size = (uint32_t)load->record.code.len,
		.handle = load->record.index,
		.born_ns = load->time,
	};
	struct method_name name = {0};
	const struct tier *tier;
	if (dotnet_parse_logged_name(load->record.name, &name, &method, &tier) &&
	    tier != dotnet_tier(TIER_PRECOMPILED)) {
		struct kept_code *kept = kept_list_add(watch->freed, rt->ops, &method, &name,
						       load->record.code.data);
		if (kept)
			// Code that is freed takes no part in tiering, though .NET 8 may log it as
			// tier 1.
			kept->info.summary.version.tier =
				tier == dotnet_tier(TIER_1) ? dotnet_tier(TIER_FULL) : tier;
	}
	method_name_deinit(&name);
}

void dotnet_keep_freed_code(struct launch_watch *watch, struct runtime *rt)
{
	char *path = xasprintf("%s/jit-%d.dump", watch->folder, target_inner_pid(rt->env->target));
	struct bytes file = {0};
	error_destroy(file_map(path, &file));
	free(path);
	struct loads loads = {0};
	read_loads(file, &loads);
	if (!loads.len)
		diagnostics_warn(
			rt->env->diagnostics,
			"code that %s freed earlier is not shown: the program has its own "
			"DOTNET_PerfMapEnabled or DOTNET_EnableDiagnostics, or another environment",
			target_title(rt->env->target));

	// Only the last method that was put at an address can still be there.
	struct map newest = {0};
	vec_each (load, &loads)
		map_insert(&newest, load->record.address, NULL)->pointer = load;
	vec_each (load, &loads) {
		struct method now;
		if (map_find(&newest, load->record.address)->pointer != load ||
		    !rt->ops->method_at(rt, load->record.address, &now) ||
		    now.address != load->record.address)
			keep(watch, rt, load);
	}
	map_deinit(&newest);
	vec_deinit(&loads);
	file_unmap(&file);
}
