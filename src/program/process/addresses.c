// Names an address, following stubs to the code that they stand for.
#include <inttypes.h>
#include <sys/mman.h>

#include "program/process/live.h"
#include "target/code.h"

enum {
	WAY_LENGTH_MAX = 32, // stubs in a row; more means a cycle
	BRANCH_DEPTH_MAX = 4,
	HOPS_MAX = 4096,
	LOWEST_ADDRESS = 0x10000, // Linux maps nothing below
};

struct hops {
	VEC_OF(struct address_hop);
};

// Where a way stands: at code (state 0), or at an object that `rt` led to.
struct position {
	uint64_t address;
	unsigned state;
	struct runtime *rt;
};

static const char *intern(struct live_program *live, const struct strbuf *text)
{
	return text->len ? bytemap_intern(&live->base.texts, text->data) : NULL;
}

static const char *ask_runtimes(struct live_program *live, enum reference_use use, uint64_t value)
{
	struct strbuf text = {0};
	const char *name = NULL;
	for (size_t i = 0; !name && i < live->runtimes.len; i++) {
		struct runtime *rt = live->runtimes.items[i]->rt;
		strbuf_truncate(&text, 0);
		if (rt->ops->name_reference && rt->ops->name_reference(rt, use, value, &text))
			name = intern(live, &text);
	}
	strbuf_deinit(&text);
	return name;
}

static void describe_native(struct live_program *live, struct address_info *info)
{
	struct target *target = live->env.target;
	const struct mapping *mapping = target_mapping_at(target, info->address);
	if (!mapping) {
		info->kind = KIND_UNMAPPED;
		return;
	}
	uint64_t original = target_original_address(target, info->address);
	const struct module *module = target_module_at(target, original);
	bool is_code = mapping->prot & PROT_EXEC;
	info->kind = !is_code			? KIND_DATA
		     : module_is_native(module) ? live_kind_of_module(live, module)
						: KIND_UNKNOWN;
	info->module = module		? module->name
		       : *mapping->path ? bytemap_intern(&live->base.texts, mapping->path)
					: NULL;
	struct native_symbol symbol;
	if (native_symbol_at(live->env.native, original, &symbol)) {
		info->name = symbol.name;
		info->offset = original - symbol.address;
		return;
	}
	info->name = ask_runtimes(live, is_code ? USE_CALL : USE_VALUE, info->address);
	if (info->name && info->kind == KIND_UNKNOWN)
		info->kind = KIND_RUNTIME; // a helper that it copied out of its library
	if (!info->name && module)
		info->offset = original - module->start;
}

// What is at `address`, taking no hop.
static struct address_info describe(struct live_program *live, uint64_t address)
{
	struct address_info info = {.address = address,
				    .method = live_method_at(&live->base, address)};
	if (!info.method) {
		describe_native(live, &info);
		return info;
	}
	info.kind = info.method->code.kind;
	info.name = program_method_name(&live->base, info.method);
	info.module = program_method_module(&live->base, info.method);
	info.offset = address - info.method->code.address;
	return info;
}

static struct runtime *ask_for_hop(struct live_program *live, struct position at, struct hop *hop)
{
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->follow && (!at.state || rt == at.rt) &&
		    rt->ops->follow(rt, at.address, at.state, hop))
			return rt;
	}
	return NULL;
}

// "name+0x10", or "module+0x1234" where there is no name.
static const char *format_place(struct live_program *live, const struct address_info *info)
{
	const char *base = info->name ? info->name : info->offset ? info->module : NULL;
	if (!base || !info->offset)
		return base;
	return arena_printf(&live->base.arena, "%s+0x%" PRIx64, base, info->offset);
}

// What has a name of its own, as an entry of a PLT has, is the end of the way.
static bool pass_veneer(struct live_program *live, uint64_t *address, unsigned depth,
			struct hops *hops)
{
	uint64_t destination;
	struct native_symbol symbol;
	if (!target_veneer_at(live->env.target, *address, &destination) ||
	    live_method_at(&live->base, *address) ||
	    native_symbol_at(live->env.native, *address, &symbol))
		return false;
	vec_push(hops, (struct address_hop){.address = *address, .what = "veneer", .depth = depth});
	*address = destination;
	return true;
}

// Follows the way from `at` to its end, which it returns; the end's address is 0 if the way
// stops short of any code.
static struct address_info follow(struct live_program *live, struct position at, unsigned depth,
				  struct hops *hops)
{
	for (unsigned taken = 0; taken < WAY_LENGTH_MAX && hops->len < HOPS_MAX; taken++) {
		struct hop hop = {0};
		struct runtime *rt = ask_for_hop(live, at, &hop);
		const char *destination = intern(live, &hop.destination);
		if (rt)
			vec_push(hops,
				 (struct address_hop){.address = hop.start ? hop.start : at.address,
						      .what = intern(live, &hop.what),
						      .depth = depth});
		for (size_t i = 0; rt && depth < BRANCH_DEPTH_MAX && i < hop.branches.len; i++)
			follow(live, (struct position){hop.branches.items[i], hop.next_state, rt},
			       depth + 1, hops);
		hop_deinit(&hop);
		if (rt && hop.next) {
			at = (struct position){hop.next, hop.next_state, rt};
			continue;
		}
		if (!rt && !at.state && pass_veneer(live, &at.address, depth, hops))
			continue;
		if (rt || at.state)
			return (struct address_info){.name = destination};
		struct address_info end = describe(live, at.address);
		const char *what = taken || depth ? format_place(live, &end) : NULL;
		if (taken || depth)
			vec_push(hops, (struct address_hop){.address = at.address,
							    .what = what ? what : "unknown code",
							    .method = end.method,
							    .depth = depth});
		return end;
	}
	return (struct address_info){0};
}

struct error *live_address_info(struct program *program, uint64_t address, struct address_info *ret)
{
	struct live_program *live = live_of(program);
	struct hops hops = {0};
	struct address_info info = follow(live, (struct position){.address = address}, 0, &hops);
	if (hops.len) {
		struct program_method *here = live_method_at(program, address);
		if (here && !info.method && !info.name)
			info = describe(live, address);
		info.address = address;
		info.kind = here ? here->code.kind : KIND_STUB;
		info.offset = address - MIN(address, hops.items[0].address);
		info.hops =
			arena_memdup(&program->arena, hops.items, hops.len * sizeof(*hops.items));
		info.hop_count = hops.len;
	}
	vec_deinit(&hops);
	*ret = info;
	return NULL;
}

void live_each_stub(struct program *program, stub_visit_fn *visit, void *arg)
{
	vec_each (runtime, &live_of(program)->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->each_stub)
			rt->ops->each_stub(rt, visit, arg);
	}
}

static struct reference refer_to_code(struct live_program *live, uint64_t address)
{
	struct hops hops = {0};
	struct address_info end = follow(live, (struct position){.address = address}, 0, &hops);
	struct reference found = {format_place(live, &end), end.method};
	if (!found.name && hops.len)
		found.name = hops.items[0].what;
	vec_deinit(&hops);
	return found;
}

static const char *name_native_data(struct live_program *live, uint64_t address)
{
	struct native_symbol symbol;
	if (!native_symbol_at(live->env.native, address, &symbol))
		return NULL;
	return format_place(live, &(struct address_info){.name = symbol.name,
							 .offset = address - symbol.address});
}

struct reference live_reference(struct program *program, enum reference_use use, uint64_t value)
{
	struct live_program *live = live_of(program);
	struct reference found = {0};
	if (value < LOWEST_ADDRESS && use != USE_CALL)
		return found;
	const char *name = ask_runtimes(live, use, value);
	uint64_t code = use == USE_CALL_SLOT ? target_word(live->env.target, value) : value;
	if (use == USE_CALL || (use == USE_CALL_SLOT && code) ||
	    (use == USE_VALUE && !name && target_is_executable(live->env.target, code)))
		found = refer_to_code(live, code);
	// A number of 32 bits may well lie in code, or in a heap that is executable, by chance.
	if (use == USE_VALUE && value <= UINT32_MAX && found.name && strstr(found.name, "+0x"))
		found = (struct reference){0};
	// In a dump without protections, a runtime may still know a stub by its instructions.
	const struct mapping *mapping =
		use == USE_VALUE && !name && target_is_windows(live->env.target)
			? target_mapping_at(live->env.target, value)
			: NULL;
	if (mapping && mapping->may_be_code)
		found = refer_to_code(live, value);
	if (name)
		found.name = name;
	if (!found.name)
		found.name = name_native_data(live, value);
	return found;
}
