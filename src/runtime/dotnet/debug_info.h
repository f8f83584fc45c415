// The debug information of a body of code is what the JIT left for debuggers, as streams of nibbles
// (vm/debuginfostore.cpp). This finds its parts and reads its numbers.
#pragma once

#include "runtime/dotnet/code.h"
#include "runtime/dotnet/cpu.h"

enum { DEBUG_INFO_SIZE_MAX = 1 << 24 };

// Addresses in the target; 0 for a part that is not there.
struct debug_info_parts {
	uint64_t inline_tree; // with DOTNET_RichDebugInfo
	uint32_t inline_tree_size;
	uint64_t maps; // the bounds and the variables
};

struct debug_info_parts dotnet_find_debug_info(struct dotnet *dn, const struct dotnet_body *body);
// Fills the empty `positions`, without lines, and `places` unless that is NULL.
void dotnet_read_maps(struct dotnet *dn, const struct dotnet_code *code,
		      struct code_positions *positions, struct numbered_places *places);
void dotnet_decode_variables(const struct dotnet_cpu *cpu, struct bytes encoded, bool is_from_10,
			     struct numbered_places *out);
// Of a loaded module. NULL for an emitted one.
const struct cil_symbols *dotnet_module_symbols(struct dotnet *dn, struct dotnet_module *module);
// Replaces the contents of `out` with the source lines of a MethodDef row of a loaded module.
void dotnet_read_il_lines(struct dotnet *dn, struct dotnet_module *module, uint32_t row,
			  struct il_lines *out);

// Whether a profiler gave the JIT other IL than the assembly's, so that its lines do not apply.
static inline bool dotnet_has_other_il(struct dotnet *dn, const struct dotnet_code *code)
{
	return !code->image && dotnet_rewritten_il(dn, &code->desc, code->body.address);
}

// Bits are taken from the low end of each byte first.
struct bits {
	struct reader bytes;
	uint64_t pending;
	unsigned count;
};

// `count` is at most 32.
static inline uint32_t take_bits(struct bits *bits, unsigned count)
{
	for (; bits->count < count; bits->count += 8)
		bits->pending |= (uint64_t)reader_u8(&bits->bytes) << bits->count;
	uint32_t value = (uint32_t)(bits->pending & ((UINT64_C(1) << count) - 1));
	bits->pending >>= count;
	bits->count -= count;
	return value;
}

static inline void align_to_byte(struct bits *bits)
{
	take_bits(bits, bits->count);
}

// Three bits a nibble, the highest first; the fourth bit says that more follow.
static inline uint32_t take_number(struct bits *bits)
{
	uint32_t value = 0, nibble;
	do {
		nibble = take_bits(bits, 4);
		value = value << 3 | (nibble & 7);
	} while (nibble & 8);
	return value;
}
