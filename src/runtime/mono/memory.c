#include "runtime/mono/memory.h"

#include <sys/mman.h>

#include "target/format.h"

enum {
	WORDS_MAX = 1 << 23,
	VIEW_SIZE_MAX = 1 << 29,
	HASH_NODES_MAX = 1 << 22,
	HASH_CHAIN_MAX = 4096,
};

void mono_widen_words(const struct mono *mono, uint64_t *words, size_t count)
{
	for (size_t i = mono->at.word == sizeof(*words) ? 0 : count; i-- > 0;) {
		uint32_t narrow;
		memcpy(&narrow, (uint8_t *)words + i * sizeof(narrow), sizeof(narrow));
		words[i] = narrow;
	}
}

bool mono_read_words(struct mono *mono, uint64_t address, size_t count, struct mono_words *out)
{
	if (count == 0)
		return true;
	size_t word = mono->at.word;
	uint64_t last; // a wild count fails here, before it costs any memory
	if (count > WORDS_MAX ||
	    !target_read(mono->target, address + word * (count - 1), &last, word))
		return false;
	vec_reserve(out, out->len + count);
	if (!target_read(mono->target, address, out->items + out->len, count * word))
		return false;
	mono_widen_words(mono, out->items + out->len, count);
	out->len += count;
	return true;
}

const char *mono_kept_text(struct mono *mono, uint64_t record, uint64_t offset)
{
	struct strbuf text = {0};
	mono_text(mono, record, offset, &text);
	const char *kept = bytemap_intern(&mono->texts, strbuf_text(&text));
	strbuf_deinit(&text);
	return kept;
}

bool mono_text_is(struct mono *mono, uint64_t record, uint64_t offset, const char *text)
{
	char found[MONO_NAME_MAX];
	size_t size = strlen(text) + 1;
	return size <= sizeof(found) &&
	       target_read(mono->target, mono_word(mono, record, offset), found, size) &&
	       memcmp(found, text, size) == 0;
}

uint64_t mono_hash_find(struct mono *mono, uint64_t table, uint64_t key)
{
	uint32_t count = mono_u32(mono, table, mono->at.hash_bucket_count);
	if (count == 0)
		return 0;
	// g_direct_hash() is the low half of the pointer.
	uint64_t bucket = (uint32_t)key % count;
	uint64_t node = mono_item(mono, mono_word(mono, table, mono->at.hash_buckets), bucket);
	for (unsigned i = 0; node && i < HASH_CHAIN_MAX; i++) {
		if (mono_word(mono, node, HASH_NODE_KEY) == key)
			return mono_word(mono, node, mono->at.hash_node_value);
		node = mono_word(mono, node, mono->at.hash_node_next);
	}
	return 0;
}

void mono_hash_keys(struct mono *mono, uint64_t table, struct mono_words *out)
{
	struct mono_words buckets = {0};
	mono_read_words(mono, mono_word(mono, table, mono->at.hash_buckets),
			mono_u32(mono, table, mono->at.hash_bucket_count), &buckets);
	vec_each (bucket, &buckets) {
		uint64_t node = *bucket;
		for (unsigned i = 0; node && i < HASH_CHAIN_MAX && out->len < HASH_NODES_MAX; i++) {
			uint64_t key = mono_word(mono, node, HASH_NODE_KEY);
			vec_push(out, key);
			node = mono_word(mono, node, mono->at.hash_node_next);
		}
	}
	vec_deinit(&buckets);
}

static struct bytes view_in_file(struct mono *mono, const struct mapping *mapping, uint64_t address,
				 size_t size)
{
	const struct module *module = target_module_at(mono->target, address);
	if (!module || (mapping->prot & PROT_WRITE))
		return (struct bytes){0};
	struct bytes file;
	struct error *err = target_module_file(mono->target, module, &file);
	if (err) {
		error_destroy(err); // the memory serves as well
		return (struct bytes){0};
	}
	uint64_t offset = mapping->file_offset + (address - mapping->start);
	if (offset > file.len)
		return (struct bytes){0};
	return (struct bytes){file.data + offset, MIN(size, file.len - offset)};
}

struct bytes mono_view(struct mono *mono, uint64_t address, size_t size)
{
	const struct mapping *mapping = target_mapping_at(mono->target, address);
	if (!mapping)
		return (struct bytes){0};
	if (size == 0)
		size = mapping->end - address;
	struct bytes view = view_in_file(mono, mapping, address, size);
	if (view.data || size > VIEW_SIZE_MAX || size > mapping->end - address)
		return view;
	uint8_t *copy = arena_alloc(&mono->arena, size, 1);
	return (struct bytes){copy, target_read_some(mono->target, address, copy, size)};
}

void mono_read_variables(struct mono *mono, struct mono_variables *out)
{
	const struct module *module = mono->base.module;
	uint8_t page[TARGET_PAGE_SIZE];
	struct module_segment data;
	if (!module_is_native(module) ||
	    !target_read(mono->target, module->start, page, sizeof(page)) ||
	    !module->format->segment_at(module, (struct bytes){page, sizeof(page)},
					mono->root_domain, &data))
		return;
	out->start = data.start & ~UINT64_C(7);
	mono_read_words(mono, out->start, data.size / mono->at.word, &out->words);
}
