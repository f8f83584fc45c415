// A quicker x86_decode() for long listings. A JIT uses few forms of instruction, again and again
// with other numbers, so each form is decoded once and later only has its numbers filled in.
#pragma once

#include "arch/x86/insn.h"
#include "base/vec.h"

// Zero is empty.
struct x86_cache {
	// A trie over the bytes before an instruction's numbers.
	VEC(struct x86_cache_node) nodes;
	VEC(struct x86_insn) forms;
};

bool x86_cache_decode(struct x86_cache *cache, const uint8_t *code, size_t len, uint64_t address,
		      struct x86_insn *ret);
void x86_cache_deinit(struct x86_cache *cache);
// With a cache that lasts as long as the process, for callers that have no place for one.
bool x86_decode_often(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret);
