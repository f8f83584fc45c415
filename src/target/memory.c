// Reading a target's memory, through a cache of pages where a read is a system call.
#include "base/text.h"
#include "target/backend.h"

enum {
	CACHE_PAGES = 12288, // 48 MB, of which only what gets used is memory
	INDEX_BITS = 15,
	INDEX_SIZE = 1 << INDEX_BITS,
	RECENT_PAGES = 128,
	SWEEP_PAGES = 384,
	READ_AHEAD_MAX = 16,		      // pages
	UNCACHED_READ = 4 * TARGET_PAGE_SIZE, // from here on, a read would only crowd the cache
};

struct cached_page {
	uint64_t number;
	uint64_t generation; // an entry of an earlier one is free
	const uint8_t *data; // NULL if it cannot be read
};

// Pages are stored in the order of reading, so that one call can fetch several. A full cache is
// flushed.
struct page_cache {
	// In front of the index, by the low bits of the page's number, with no probing.
	struct recent_page {
		uint64_t tag; // its number and 1
		const uint8_t *data;
	} recent[RECENT_PAGES];
	size_t used;
	struct cached_page index[INDEX_SIZE];
	uint8_t (*pages)[TARGET_PAGE_SIZE];
};

struct page_cache *page_cache_create(void)
{
	struct page_cache *cache = xcalloc(1, sizeof(*cache));
	cache->pages = xreallocarray(NULL, CACHE_PAGES, TARGET_PAGE_SIZE);
	return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
	if (cache)
		free(cache->pages);
	free(cache);
}

void target_flush(struct target *target)
{
	target->flushes++;
	if (!target->cache)
		return;
	target->cache->used = 0;
	memset(target->cache->recent, 0, sizeof(target->cache->recent));
}

void target_trim(struct target *target)
{
	if (target->cache && target->cache->used >= SWEEP_PAGES)
		target_flush(target);
}

uint64_t target_generation(const struct target *target)
{
	return target->flushes + 1;
}

// The page's entry, or the free one where it belongs.
static inline struct cached_page *entry_of(const struct target *target, uint64_t number)
{
	struct cached_page *index = target->cache->index;
	size_t i = number * HASH_MULTIPLIER >> (64 - INDEX_BITS);
	while (index[i].number != number && index[i].generation == target_generation(target))
		i = (i + 1) % INDEX_SIZE;
	return &index[i];
}

static bool holds(const struct target *target, uint64_t number)
{
	return entry_of(target, number)->generation == target_generation(target);
}

// The longer reads have gone from each page to the next, the more pages are fetched ahead.
static size_t pages_worth_reading(const struct target *target, uint64_t number)
{
	size_t count = 1;
	while (count < READ_AHEAD_MAX && holds(target, number - count - 1) &&
	       holds(target, number - count) && !holds(target, number + count))
		count++;
	return count;
}

static const uint8_t *fetch_page(struct target *target, uint64_t number)
{
	struct page_cache *cache = target->cache;
	size_t wanted = pages_worth_reading(target, number);
	if (cache->used + wanted > CACHE_PAGES)
		target_flush(target);
	size_t got = target->ops->read(target, number * TARGET_PAGE_SIZE, cache->pages[cache->used],
				       wanted * TARGET_PAGE_SIZE) /
		     TARGET_PAGE_SIZE;
	for (size_t i = 0; i < MAX(got, 1); i++, cache->used++)
		*entry_of(target, number + i) =
			(struct cached_page){number + i, target_generation(target),
					     got ? cache->pages[cache->used] : NULL};
	return entry_of(target, number)->data;
}

static const uint8_t *page_at(struct target *target, uint64_t address)
{
	uint64_t number = address / TARGET_PAGE_SIZE;
	const struct cached_page *page = entry_of(target, number);
	const uint8_t *data = page->generation == target_generation(target)
				      ? page->data
				      : fetch_page(target, number);
	if (data)
		target->cache->recent[number % RECENT_PAGES] =
			(struct recent_page){number + 1, data};
	return data;
}

// Most reads are of a few bytes of a page that was read a moment ago. NULL for all others. The
// slot is that of the first byte and the tag that of the last, so a read of two pages misses.
static inline const uint8_t *recent_bytes(const struct target *target, uint64_t address, size_t len)
{
	if (!target->cache || len - 1 >= TARGET_PAGE_SIZE)
		return NULL;
	const struct recent_page *page =
		&target->cache->recent[address / TARGET_PAGE_SIZE % RECENT_PAGES];
	return page->tag == (address + len - 1) / TARGET_PAGE_SIZE + 1
		       ? page->data + address % TARGET_PAGE_SIZE
		       : NULL;
}

static size_t left_in_page(uint64_t address)
{
	return TARGET_PAGE_SIZE - address % TARGET_PAGE_SIZE;
}

size_t target_read_some(struct target *target, uint64_t address, void *out, size_t len)
{
	len = MIN(len, UINT64_MAX - address);
	if (!target->cache || len >= UNCACHED_READ)
		return target->ops->read(target, address, out, len);
	size_t done = 0;
	while (done < len) {
		uint64_t at = address + done;
		const uint8_t *page = page_at(target, at);
		if (!page)
			break;
		size_t count = MIN(len - done, left_in_page(at));
		memcpy((uint8_t *)out + done, page + at % TARGET_PAGE_SIZE, count);
		done += count;
	}
	return done;
}

size_t target_read_own(struct target *target, uint64_t address, void *out, size_t len)
{
	if (target->ops->read_own)
		return target->ops->read_own(target, address, out, len);
	return target_read_some(target, address, out, len);
}

bool target_read(struct target *target, uint64_t address, void *out, size_t len)
{
	const uint8_t *bytes = recent_bytes(target, address, len);
	if (!bytes)
		return target_read_some(target, address, out, len) == len;
	memcpy(out, bytes, len);
	return true;
}

// Kept out of line, so that a hit costs its caller only a few instructions.
__attribute__((noinline)) static uint64_t fetch_number(struct target *target, uint64_t address,
						       size_t size)
{
	uint64_t value = 0;
	return target_read_some(target, address, &value, size) == size ? value : 0;
}

static inline uint64_t read_number(struct target *target, uint64_t address, size_t size)
{
	const uint8_t *bytes = recent_bytes(target, address, size);
	if (!bytes)
		return fetch_number(target, address, size);
	uint64_t value = 0;
	memcpy(&value, bytes, size);
	return value;
}

uint8_t target_u8(struct target *target, uint64_t address)
{
	return (uint8_t)read_number(target, address, 1);
}

uint16_t target_u16(struct target *target, uint64_t address)
{
	return (uint16_t)read_number(target, address, 2);
}

uint32_t target_u32(struct target *target, uint64_t address)
{
	return (uint32_t)read_number(target, address, 4);
}

uint64_t target_u64(struct target *target, uint64_t address)
{
	return read_number(target, address, 8);
}

bool target_read_string(struct target *target, uint64_t address, size_t max, struct strbuf *out)
{
	size_t before = out->len;
	for (size_t done = 0; done <= max;) {
		char chunk[128];
		size_t wanted = MIN(sizeof(chunk), left_in_page(address + done));
		const char *text = (const char *)recent_bytes(target, address + done, wanted);
		size_t got =
			text ? wanted : target_read_some(target, address + done, chunk, wanted);
		text = text ? text : chunk;
		size_t len = strnlen(text, got);
		if (got == 0 || done + len > max)
			break;
		strbuf_add_bytes(out, text, len);
		if (len < got)
			return true;
		done += len;
	}
	strbuf_truncate(out, before);
	return false;
}

bool target_read_utf16(struct target *target, uint64_t address, size_t max, struct strbuf *out)
{
	VEC(uint16_t) units = {0};
	bool ended = false;
	for (uint16_t unit; !ended && units.len <= max &&
			    target_read(target, address + 2 * units.len, &unit, sizeof(unit));) {
		ended = unit == 0;
		vec_push(&units, unit);
	}
	if (ended)
		utf8_add_utf16(out, units.items, units.len - 1);
	vec_deinit(&units);
	return ended;
}
