#include "arch/x86/cache.h"

#include <string.h>

enum { NODES_MAX = 8192, FORMS_MAX = 16384, IS_FORM = 0x8000, PREFIX_ADDRESS_SIZE = 0x67 };

struct x86_cache_node {
	uint16_t next[256]; // by byte: 0, a node, or IS_FORM and a form
};

static unsigned head_length(const struct x86_insn *insn)
{
	return insn->displacement_at ? insn->displacement_at
	       : insn->immediate_at  ? insn->immediate_at
				     : insn->length;
}

static int64_t number_between(const struct x86_insn *insn, unsigned start, unsigned end)
{
	uint64_t value = 0;
	while (end > start)
		value = value << 8 | insn->bytes[--end];
	return (int64_t)value;
}

// Sets the operands' numbers from the instruction's bytes.
static void fill_numbers(struct x86_insn *insn)
{
	unsigned immediate_at = insn->immediate_at ? insn->immediate_at : insn->length;
	for (struct insn_operand *to = insn->operands; to < insn->operands + insn->operand_count;
	     to++) {
		if (to->kind == INSN_MEMORY && insn->displacement_at) {
			to->value = insn_sign_extend(
				number_between(insn, insn->displacement_at, immediate_at),
				immediate_at - insn->displacement_at);
		} else if (to->kind != INSN_REGISTER && to->kind != INSN_MEMORY &&
			   insn->immediate_at) {
			to->value = number_between(insn, immediate_at, insn->length);
			if (to->kind == INSN_TARGET || to->is_extended)
				to->value =
					insn_sign_extend(to->value, insn->length - immediate_at);
			if (to->kind == INSN_TARGET)
				to->value = (int64_t)(insn->address + insn->length +
						      (uint64_t)to->value);
		}
	}
}

// Whether the bytes after the head are plain numbers. They are not where they hold a register
// (AVX) or an opcode (3DNow!), or are scaled (AVX-512) or cut short by a prefix.
static bool has_plain_numbers(const struct x86_insn *insn)
{
	struct x86_insn filled = *insn;
	unsigned immediates = 0;
	bool has_displacement = false;
	fill_numbers(&filled);
	for (unsigned i = 0; i < insn->operand_count; i++) {
		const struct insn_operand *operand = &insn->operands[i];
		if (filled.operands[i].value != operand->value)
			return false;
		immediates += operand->kind == INSN_IMMEDIATE || operand->kind == INSN_TARGET;
		has_displacement |= operand->kind == INSN_MEMORY && operand->value;
	}
	return insn->category != ZYDIS_CATEGORY_AMD3DNOW &&
	       !memchr(insn->bytes, PREFIX_ADDRESS_SIZE, head_length(insn)) &&
	       (!insn->immediate_at || immediates == 1) &&
	       (!insn->displacement_at || has_displacement);
}

static void remember(struct x86_cache *cache, const struct x86_insn *insn)
{
	unsigned last = head_length(insn) - 1;
	if (cache->nodes.len + last >= NODES_MAX || cache->forms.len == FORMS_MAX ||
	    !has_plain_numbers(insn))
		return;
	if (!cache->nodes.len)
		vec_push(&cache->nodes, (struct x86_cache_node){0});
	uint16_t node = 0;
	for (unsigned i = 0; i < last; i++) {
		if (!cache->nodes.items[node].next[insn->bytes[i]]) {
			cache->nodes.items[node].next[insn->bytes[i]] = (uint16_t)cache->nodes.len;
			vec_push(&cache->nodes, (struct x86_cache_node){0});
		}
		node = cache->nodes.items[node].next[insn->bytes[i]];
		if (node & IS_FORM)
			return;
	}
	cache->nodes.items[node].next[insn->bytes[last]] = (uint16_t)(IS_FORM | cache->forms.len);
	vec_push(&cache->forms, *insn);
}

static const struct x86_insn *find_form(const struct x86_cache *cache, const uint8_t *code,
					size_t len)
{
	uint16_t node = 0;
	for (size_t i = 0; cache->nodes.len && i < len; i++) {
		node = cache->nodes.items[node].next[code[i]];
		if (node & IS_FORM)
			return &cache->forms.items[node & ~IS_FORM];
		if (!node)
			break;
	}
	return NULL;
}

bool x86_cache_decode(struct x86_cache *cache, const uint8_t *code, size_t len, uint64_t address,
		      struct x86_insn *ret)
{
	const struct x86_insn *form = find_form(cache, code, len);
	if (!form || form->length > len) {
		bool decoded = x86_decode(code, len, address, ret);
		if (decoded)
			remember(cache, ret);
		return decoded;
	}
	// In parts, since the compiler copies so large a struct with a slow string instruction.
	memcpy(ret, form, offsetof(struct x86_insn, operands));
	for (size_t i = 0; i < INSN_OPERANDS_MAX; i++)
		ret->operands[i] =
			i < form->operand_count ? form->operands[i] : (struct insn_operand){0};
	memcpy(ret->common.detail, form->common.detail, sizeof(ret->common.detail));
	ret->address = address;
	unsigned head = head_length(form);
	for (unsigned i = head; i < form->length; i++)
		ret->bytes[i] = code[i];
	if (head < form->length)
		fill_numbers(ret);
	return true;
}

bool x86_decode_often(const uint8_t *code, size_t len, uint64_t address, struct x86_insn *ret)
{
	static _Thread_local struct x86_cache cache;
	return x86_cache_decode(&cache, code, len, address, ret);
}

void x86_cache_deinit(struct x86_cache *cache)
{
	vec_deinit(&cache->nodes);
	vec_deinit(&cache->forms);
}
