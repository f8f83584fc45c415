// The versions of one method's code, and their tiers (vm/codeversion.h, vm/callcounting.h).
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/describe.h"
#include "runtime/dotnet/jit_limits.h"
#include "runtime/dotnet/rewritten.h"
#include "runtime/dotnet/tables.h"

enum {
	VERSIONS_MAX = 4096,
	FIRST_IS_ACTIVE = 4,
	VERSION_IS_ACTIVE = 1,
	IMPL_NO_OPTIMISATION = 0x40,

	// CallCountingInfo
	COUNTING_METHOD = 8,
	COUNTING_STAGE = 26,
	STAGE_DISABLED = 4,
};

#define TIER(id, ...) [id] = {.order = (id) + 1, __VA_ARGS__}
const struct tier dotnet_tiers[TIER_UNKNOWN + 1] = {
	TIER(TIER_PRECOMPILED, .name = "precompiled", .description = "precompiled",
	     .is_precompiled = true, .is_optimised = true),
	TIER(TIER_MINOPTS, .name = "minopts", .description = "not optimised (minopts)",
	     .may_replace_precompiled = true),
	TIER(TIER_0, .name = "tier0", .description = "not optimised (tier0)"),
	TIER(TIER_0_INSTRUMENTED, .name = "tier0-instrumented",
	     .description = "not optimised (tier0-instrumented)", .may_replace_precompiled = true),
	TIER(TIER_OSR_MINOPTS, .name = "osr-minopts",
	     .description = "not optimised, for a running loop (osr-minopts)", .is_osr = true),
	TIER(TIER_OSR, .name = "osr", .description = "optimised for a running loop (osr)",
	     .is_optimised = true, .is_osr = true),
	TIER(TIER_1_INSTRUMENTED, .name = "tier1-instrumented",
	     .description = "optimised (tier1-instrumented)", .is_optimised = true,
	     .may_replace_precompiled = true),
	TIER(TIER_1, .name = "tier1", .description = "optimised (tier1)", .is_optimised = true,
	     .may_replace_precompiled = true),
	TIER(TIER_FULL, .name = "full", .description = "optimised", .is_optimised = true),
};

// NativeCodeVersion::OptimizationTier
static const enum dotnet_tier runtime_tiers[] = {
	TIER_0, TIER_1, TIER_OSR, TIER_FULL, TIER_0_INSTRUMENTED, TIER_1_INSTRUMENTED,
};

// The first version has no node: it is the MethodDesc itself.
struct versions {
	uint64_t wanted, active; // nodes, or 0
	bool first_is_active;
	uint64_t wanted_il; // the number of its IL version
};

static uint64_t versioning_state(struct dotnet *dn, const struct method_desc *desc)
{
	const struct dotnet_layout *at = &dn->layout;
	uint64_t state;
	if (at->method_code_data)
		state = dotnet_word(dn, dotnet_word(dn, desc->address + at->method_code_data));
	else
		dotnet_open_hash_find(dn,
				      dotnet_global(dn, at->global_domain) + at->domain_versions,
				      desc->address, 0, &state);
	return dotnet_word(dn, state) == desc->address ? state : 0;
}

static struct versions read_versions(struct dotnet *dn, const struct method_desc *desc,
				     uint64_t wanted_code)
{
	const struct dotnet_layout *at = &dn->layout;
	// Each IL version has one version of its code marked as active.
	uint64_t active_il = dotnet_active_il_version(dn, desc);
	struct versions versions = {.first_is_active = !active_il};
	uint64_t state = desc->kind == DESC_DYNAMIC ? 0 : versioning_state(dn, desc);
	if (!state)
		return versions;
	if (!(target_u8(dn->target, state + at->versions_flags) & FIRST_IS_ACTIVE))
		versions.first_is_active = false;
	uint64_t node = dotnet_word(dn, state + at->versions_first);
	for (int seen = 0; node && seen < VERSIONS_MAX; seen++) {
		uint64_t il = dotnet_word(dn, node + at->version_il);
		if (dotnet_word(dn, node + at->version_code) == wanted_code) {
			versions.wanted = node;
			versions.wanted_il = il;
		}
		if (il == active_il &&
		    target_u32(dn->target, node + at->version_flags) & VERSION_IS_ACTIVE)
			versions.active = node;
		node = dotnet_word(dn, node + at->version_next);
	}
	return versions;
}

// As MethodDesc::IsJitOptimizationDisabled() decides it.
static enum dotnet_tier untiered_tier(struct dotnet *dn, const struct method_desc *desc)
{
	struct dotnet_module *module = dotnet_method_module(dn, desc);
	if (!module)
		return TIER_UNKNOWN;
	if (!module->is_optimised || dn->never_optimises)
		return TIER_MINOPTS;
	if (desc->kind == DESC_DYNAMIC)
		return TIER_FULL;
	const struct metadata *md = dotnet_module_load(dn, module);
	if (!md)
		return TIER_UNKNOWN;
	// The JIT of .NET 8 spends no time on static constructors.
	bool is_passed_over =
		dn->layout.major == 8 &&
		strcmp(metadata_string(md, COL_METHOD_NAME, desc->row), ".cctor") == 0;
	return is_passed_over || (metadata_cell(md, COL_METHOD_IMPL_FLAGS, desc->row) &
				  IMPL_NO_OPTIMISATION)
		       ? TIER_MINOPTS
		       : TIER_FULL;
}

// Where the JIT chose to optimise at once, the only trace is that calls are not counted.
static enum dotnet_tier first_tier(struct dotnet *dn, const struct method_desc *desc)
{
	uint64_t allocator = dotnet_word(dn, dotnet_loader_module_of(dn, desc->owner) +
						     dn->layout.module_allocator);
	uint64_t table = dotnet_word(dn, allocator + dn->layout.allocator_call_counts);
	uint64_t counting;
	// Locks lie before the table, so its place is known only on a CPU where it was seen.
	if (dn->cpu->is_untested ||
	    !dotnet_open_hash_find(dn, table, desc->address, COUNTING_METHOD, &counting))
		return TIER_UNKNOWN;
	return counting && target_u8(dn->target, counting + COUNTING_STAGE) == STAGE_DISABLED
		       ? TIER_FULL
		       : TIER_0;
}

// The runtime records what it asked the JIT for, which is not always what it got.
static enum dotnet_tier tier_delivered(struct dotnet *dn, const struct method_desc *desc,
				       uint64_t address, enum dotnet_tier asked)
{
	if (asked != TIER_FULL && asked != TIER_OSR && asked != TIER_1 &&
	    asked != TIER_1_INSTRUMENTED)
		return asked;
	enum jit_request request = asked == TIER_OSR			   ? REQUEST_OSR
				   : asked == TIER_FULL && desc->is_tiered ? REQUEST_OWN_CHOICE
									   : REQUEST_PLAIN;
	switch (dotnet_was_optimised(dn, desc, address, request)) {
	case ANSWER_YES:
		return asked;
	case ANSWER_NO:
		return asked == TIER_OSR ? TIER_OSR_MINOPTS : TIER_MINOPTS;
	default:
		return TIER_UNKNOWN;
	}
}

// Of the code at `address`, which is the method's.
static struct method_version version_of(struct dotnet *dn, const struct method_desc *desc,
					uint64_t address)
{
	struct versions versions = read_versions(dn, desc, address);
	struct method_version version = {0};
	enum dotnet_tier asked;
	bool is_active;
	if (versions.wanted) {
		uint32_t tier = target_u32(dn->target, versions.wanted + dn->layout.version_tier);
		asked = tier < ARRAY_LEN(runtime_tiers) ? runtime_tiers[tier] : TIER_UNKNOWN;
		is_active = versions.wanted == versions.active;
	} else if (!desc->is_tiered || dotnet_first_code(dn, desc) == address) {
		asked = desc->is_tiered ? first_tier(dn, desc) : untiered_tier(dn, desc);
		is_active = versions.first_is_active;
	} else {
		return version; // it is being published just now
	}
	version.tier = dotnet_tier(tier_delivered(dn, desc, address, asked));
	version.current = is_active ? ANSWER_YES : ANSWER_NO;
	return version;
}

void dotnet_read_version(struct runtime *rt, const struct method *method,
			 struct method_version *ret)
{
	struct dotnet *dn = dotnet_of(rt);
	struct method_desc desc;
	bool is_loaded = dotnet_read_method(dn, method->detail, &desc);
	if (method->kind != KIND_PRECOMPILED) {
		if (is_loaded)
			*ret = version_of(dn, &desc, method->address);
		return;
	}
	// The runtime passes over precompiled code whose assumptions do not hold.
	uint64_t first = is_loaded ? dotnet_first_code(dn, &desc) : 0;
	ret->tier = dotnet_tier(TIER_PRECOMPILED);
	ret->current = !first			  ? ANSWER_YES
		       : first != method->address ? ANSWER_NO
						  : version_of(dn, &desc, first).current;
}

uint64_t dotnet_current_code(struct dotnet *dn, const struct method_desc *desc)
{
	struct versions versions = read_versions(dn, desc, 0);
	if (versions.active)
		return dotnet_word(dn, versions.active + dn->layout.version_code);
	return versions.first_is_active ? dotnet_first_code(dn, desc) : 0;
}

uint64_t dotnet_rewritten_il(struct dotnet *dn, const struct method_desc *desc, uint64_t address)
{
	return dotnet_rewritten_body(dn, desc, read_versions(dn, desc, address).wanted_il);
}
