#include "runtime/mono/table.h"

#include "arch/insn.h"
#include "base/sorted.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/stubs.h"

enum {
	CHUNK_COUNT_MAX = 1 << 18,
	CODE_SIZE_MAX = 1 << 30,
	RUNNING_COPIES_MAX = 4,
	LOOKUP_ATTEMPTS_MAX = 3,
	CHAIN_MAX = 4096,
	ENTRY_HEAD_SIZE_MAX = 48,
	CHUNK_SIZE_MAX = 24 + 8 * CHUNK_CAPACITY,
};

static bool read_record(struct mono *mono, uint64_t info, struct mono_entry *ret)
{
	uint8_t record[ENTRY_HEAD_SIZE_MAX];
	if (!target_read(mono->target, info, record, mono->at.jit_info_sequence_points))
		return false;
	*ret = (struct mono_entry){.info = info};
	memcpy(&ret->owner, record + JIT_INFO_OWNER, sizeof(ret->owner));
	memcpy(&ret->start, record + mono->at.jit_info_start, sizeof(ret->start));
	memcpy(&ret->unwind_index, record + mono->at.jit_info_unwind_index,
	       sizeof(ret->unwind_index));
	memcpy(&ret->size, record + mono->at.jit_info_code_size, sizeof(ret->size));
	memcpy(&ret->flags, record + mono->at.jit_info_flags, sizeof(ret->flags));
	ret->owner = insn_truncate((int64_t)ret->owner, mono->at.word);
	ret->start = insn_truncate((int64_t)ret->start, mono->at.word);
	return ret->owner && ret->start && ret->size - 1 < CODE_SIZE_MAX &&
	       ret->start + ret->size > ret->start;
}

bool mono_read_entry(struct mono *mono, uint64_t info, struct mono_entry *ret)
{
	return read_record(mono, info, ret) && !mono->cpu->stubs->is_only_specific(mono, ret);
}

bool mono_read_jump_trampoline(struct mono *mono, uint64_t info, struct mono_entry *ret)
{
	return read_record(mono, info, ret) && mono->cpu->stubs->is_only_specific(mono, ret);
}

// 0 for a table that was freed, since the allocator overwrites its first word.
static uint32_t chunk_count(struct mono *mono, uint64_t domain, uint64_t table)
{
	uint32_t count = mono_u32(mono, table, mono->at.jit_table_chunk_count);
	return mono_word(mono, table, JIT_TABLE_DOMAIN) == domain && count <= CHUNK_COUNT_MAX
		       ? count
		       : 0;
}

static uint64_t chunk_at(struct mono *mono, uint64_t table, uint64_t index)
{
	return mono_word(mono, table, mono->at.jit_table_chunks + index * mono->at.word);
}

enum lookup { LOOKUP_FOUND, LOOKUP_ABSENT, LOOKUP_NEXT_CHUNK, LOOKUP_TORN };

static uint64_t code_end(struct mono *mono, uint64_t info)
{
	return mono_word(mono, info, mono->at.jit_info_start) +
	       mono_u32(mono, info, mono->at.jit_info_code_size);
}

// Entries are sorted by their ends. Tombstones keep their place, and may overlap living code.
static enum lookup find_in_chunk(struct mono *mono, uint64_t chunk, uint64_t address, uint64_t end,
				 struct mono_entry *ret)
{
	uint64_t infos[CHUNK_CAPACITY];
	uint32_t count = mono_u32(mono, chunk, CHUNK_COUNT);
	if (!chunk || count > CHUNK_CAPACITY ||
	    !target_read(mono->target, chunk + mono->at.chunk_entries, infos,
			 (size_t)mono->at.word * count))
		return LOOKUP_TORN;
	mono_widen_words(mono, infos, count);
	size_t at = BISECT(i, count, code_end(mono, infos[i]) <= address);
	for (; at < count; at++) {
		if (!mono_read_entry(mono, infos[at], ret))
			continue;
		if (end <= ret->start)
			return LOOKUP_ABSENT;
		if (address < ret->start + ret->size)
			return LOOKUP_FOUND;
	}
	return LOOKUP_NEXT_CHUNK;
}

static enum lookup find_in_domain(struct mono *mono, uint64_t domain, uint64_t address,
				  uint64_t end, struct mono_entry *ret)
{
	uint64_t table = mono_word(mono, domain, mono->layout.domain_jit_table);
	uint32_t count = chunk_count(mono, domain, table);
	if (count == 0)
		return LOOKUP_TORN;
	uint32_t at = (uint32_t)BISECT(
		i, count - 1,
		mono_word(mono, chunk_at(mono, table, (uint32_t)i), CHUNK_CODE_END) <= address);
	enum lookup result = LOOKUP_NEXT_CHUNK;
	for (; at < count && result == LOOKUP_NEXT_CHUNK; at++)
		result = find_in_chunk(mono, chunk_at(mono, table, at), address, end, ret);
	ret->domain = domain;
	return result;
}

static bool find_in_domains(struct mono *mono, uint64_t address, uint64_t end,
			    struct mono_entry *ret)
{
	struct mono_domains domains = {0};
	mono_list_domains(mono, &domains);
	enum lookup result = LOOKUP_ABSENT;
	for (size_t i = 0; i < domains.len && result != LOOKUP_FOUND; i++) {
		result = find_in_domain(mono, domains.items[i], address, end, ret);
		for (unsigned n = 1; result == LOOKUP_TORN && n < LOOKUP_ATTEMPTS_MAX; n++) {
			target_flush(mono->target);
			result = find_in_domain(mono, domains.items[i], address, end, ret);
		}
	}
	vec_deinit(&domains);
	return result == LOOKUP_FOUND;
}

// One method is asked about several times in a row.
struct mono_last_lookup {
	uint64_t address, end, generation;
	struct mono_entry found;
};

bool mono_entry_within(struct mono *mono, uint64_t address, uint64_t end, struct mono_entry *ret)
{
	if (!mono->last_lookup)
		mono->last_lookup = xcalloc(1, sizeof(*mono->last_lookup));
	struct mono_last_lookup *last = mono->last_lookup;
	uint64_t generation = target_generation(mono->target);
	if (last->address == address && last->end == end && last->generation == generation) {
		*ret = last->found;
		return true;
	}
	if (!find_in_domains(mono, address, end, ret))
		return false;
	*last = (struct mono_last_lookup){address, end, generation, *ret};
	return true;
}

bool mono_entry_of_method(struct mono *mono, uint64_t domain, uint64_t method,
			  struct mono_entry *ret)
{
	uint32_t count = mono_u32(mono, domain, mono->layout.domain_code_bucket_count);
	if (count == 0)
		return false;
	uint64_t bucket = ((uint32_t)method >> 3) * 0x9e3779b1U % count; // mono_aligned_addr_hash()
	uint64_t info =
		mono_item(mono, mono_word(mono, domain, mono->layout.domain_code_buckets), bucket);
	for (unsigned i = 0; info && i < CHAIN_MAX; i++) {
		if (mono_word(mono, info, JIT_INFO_OWNER) == method)
			return mono_read_entry(mono, info, ret);
		info = mono_word(mono, info, mono->at.jit_info_next_in_bucket);
	}
	return false;
}

static bool copy_chunk(struct mono *mono, uint64_t chunk, struct mono_words *out)
{
	uint8_t bytes[CHUNK_SIZE_MAX];
	size_t word = mono->at.word, size = mono->at.chunk_entries + word * CHUNK_CAPACITY;
	struct reader r = reader_of(bytes, target_read_fresh(mono->target, chunk, bytes, size));
	reader_seek(&r, CHUNK_COUNT);
	uint32_t used = reader_u32(&r);
	reader_seek(&r, mono->at.chunk_entries);
	if (r.failed || used > reader_left(&r) / word)
		return false;
	while (used--)
		vec_push(out, word == 8 ? reader_u64(&r) : reader_u32(&r));
	return true;
}

static uint64_t fresh_word(struct mono *mono, uint64_t record, uint64_t offset)
{
	uint64_t word = 0;
	return record && target_read_fresh(mono->target, record + offset, &word, mono->at.word) ==
				       mono->at.word
		       ? word
		       : 0;
}

// It reads past the cache, so two copies can be compared without losing what is cached.
bool mono_copy_table(struct mono *mono, uint64_t domain, unsigned field, struct mono_words *out)
{
	uint64_t table = fresh_word(mono, domain, field);
	uint32_t count = (uint32_t)fresh_word(mono, table, mono->at.jit_table_chunk_count);
	if (fresh_word(mono, table, JIT_TABLE_DOMAIN) != domain || !count ||
	    count > CHUNK_COUNT_MAX)
		return false;
	uint64_t *chunks = xcalloc(count, sizeof(*chunks));
	target_read_fresh(mono->target, table + mono->at.jit_table_chunks, chunks,
			  (size_t)count * mono->at.word);
	mono_widen_words(mono, chunks, count);
	bool whole = true;
	for (uint32_t i = 0; i < count; i++)
		whole &= chunks[i] && copy_chunk(mono, chunks[i], out);
	free(chunks);
	return whole;
}

struct copy {
	struct mono *mono;
	struct mono_words infos;
	bool whole;
};

static void copy_all(void *arg)
{
	struct copy *copy = arg;
	struct mono_domains domains = {0};
	mono_list_domains(copy->mono, &domains);
	copy->infos.len = 0;
	copy->whole = true;
	vec_each (domain, &domains)
		copy->whole &= mono_copy_table(copy->mono, *domain,
					       copy->mono->layout.domain_jit_table, &copy->infos);
	vec_deinit(&domains);
}

static bool copies_agree(const struct copy *a, const struct copy *b)
{
	return a->whole && b->whole && a->infos.len == b->infos.len &&
	       (a->infos.len == 0 ||
		memcmp(a->infos.items, b->infos.items, sizeof(uint64_t) * a->infos.len) == 0);
}

// Two passes that agree saw no change between them.
static bool copy_while_running(struct copy *copy)
{
	struct copy earlier = {.mono = copy->mono};
	bool agreed = false;
	for (unsigned i = 0; i < RUNNING_COPIES_MAX && !agreed; i++) {
		struct copy spare = earlier;
		earlier = *copy;
		*copy = spare;
		target_flush(copy->mono->target);
		copy_all(copy);
		agreed = copies_agree(copy, &earlier);
	}
	vec_deinit(&earlier.infos);
	return agreed;
}

struct error *mono_copy_tables(struct mono *mono, struct mono_words *out)
{
	struct diagnostics *diagnostics = mono->base.env->diagnostics;
	struct copy copy = {.mono = mono};
	if (!target_is_running(mono->target))
		copy_all(&copy);
	else if (!copy_while_running(&copy))
		diagnostics_partial_error(
			diagnostics,
			error_wrap(target_while_paused(mono->target, copy_all, &copy),
				   "methods may be missing: Mono's table kept changing"));
	// An insertion that is under way shows one entry twice.
	vec_each (info, &copy.infos)
		if (out->len == 0 || *vec_last(out) != *info)
			vec_push(out, *info);
	vec_deinit(&copy.infos);
	TRY(mono_require_started(mono));
	if (!copy.whole && out->len == 0)
		return error_new(ERR_MALFORMED, "Mono's table of methods in %s cannot be read",
				 target_title(mono->target));
	if (!copy.whole)
		diagnostics_partial(diagnostics,
				    "methods may be missing: a part of Mono's table cannot "
				    "be read");
	return NULL;
}

bool mono_tables_are(struct mono *mono, const struct mono_words *infos)
{
	struct copy now = {.mono = mono};
	copy_all(&now);
	bool same = copies_agree(&now, &(struct copy){.infos = *infos, .whole = true});
	vec_deinit(&now.infos);
	return same;
}

uint32_t mono_entry_epilogue_size(struct mono *mono, const struct mono_entry *entry)
{
	if (!(entry->flags & JIT_HAS_ARCH_INFO))
		return 0;
	uint64_t offset = mono->at.jit_info_clauses +
			  (entry->flags & JIT_CLAUSE_COUNT_MASK) * mono->at.jit_clause_size;
	if (entry->flags & JIT_HAS_GENERIC_INFO)
		offset += mono->at.jit_generic_info_size;
	if (entry->flags & JIT_HAS_HOLES)
		offset += JIT_HOLES_HEAD_SIZE +
			  JIT_HOLE_SIZE * (uint64_t)mono_u16(mono, entry->info, offset);
	return mono_u32(mono, entry->info, offset + JIT_ARCH_EPILOGUE_SIZE);
}
