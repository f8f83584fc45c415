// Reading a target's memory, through a cache of pages where a read is a system call.
#include "base/text.h"
#include "target/backend.h"

enum {
	CACHE_SETS = 1024,
	CACHE_WAYS = 4,
	CACHE_PAGES = CACHE_SETS * CACHE_WAYS,
	UNCACHED_READ = 4 * TARGET_PAGE_SIZE, // from here on, one call is quicker than one a page
};

struct cached_page {
	uint64_t number, generation;
	bool readable;
	uint8_t *data;
};

struct page_cache {
	uint64_t generation;		       // a page of an earlier one is stale
	struct cached_page pages[CACHE_PAGES]; // in each set, the last used first
};

struct page_cache *page_cache_create(void)
{
	struct page_cache *cache = xcalloc(1, sizeof(*cache));
	cache->generation = 1;
	return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
	for (size_t i = 0; cache && i < CACHE_PAGES; i++)
		free(cache->pages[i].data);
	free(cache);
}

void target_flush(struct target *target)
{
	if (target->cache)
		target->cache->generation++;
}

static bool holds(const struct page_cache *cache, const struct cached_page *page, uint64_t number)
{
	return page->number == number && page->generation == cache->generation;
}

// Moves the page to the front of its set; one that is not there replaces a stale or the oldest one.
// Kept out of line, so that a hit costs its caller only a few instructions.
__attribute__((noinline)) static void bring_forward(struct target *target, struct cached_page *set,
						    uint64_t number)
{
	const struct page_cache *cache = target->cache;
	size_t way = 0;
	while (way < CACHE_WAYS - 1 && set[way].generation == cache->generation &&
	       set[way].number != number)
		way++;
	struct cached_page page = set[way];
	if (!holds(cache, &page, number)) {
		page = (struct cached_page){.number = number,
					    .generation = cache->generation,
					    .data = page.data ? page.data
							      : xmalloc(TARGET_PAGE_SIZE)};
		page.readable = target->ops->read(target, number * TARGET_PAGE_SIZE, page.data,
						  TARGET_PAGE_SIZE) == TARGET_PAGE_SIZE;
	}
	memmove(set + 1, set, way * sizeof(*set));
	set[0] = page;
}

static inline const uint8_t *page_at(struct target *target, uint64_t address)
{
	uint64_t number = address / TARGET_PAGE_SIZE;
	// Neighbours never collide, and regions that are aligned alike start at different sets.
	uint64_t index = number + (number / CACHE_SETS * UINT64_C(0x9e3779b97f4a7c15) >> 52);
	struct cached_page *set = &target->cache->pages[index % CACHE_SETS * CACHE_WAYS];
	if (!holds(target->cache, set, number))
		bring_forward(target, set, number);
	return set->readable ? set->data : NULL;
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
	return target_read_some(target, address, out, len) == len;
}

static inline uint64_t read_number(struct target *target, uint64_t address, size_t size)
{
	uint64_t value = 0;
	if (!target->cache || size > left_in_page(address))
		return target_read(target, address, &value, size) ? value : 0;
	const uint8_t *page = page_at(target, address);
	if (page)
		memcpy(&value, page + address % TARGET_PAGE_SIZE, size);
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
		size_t got = target_read_some(target, address + done, chunk, wanted);
		size_t len = strnlen(chunk, got);
		if (got == 0 || done + len > max)
			break;
		strbuf_add_bytes(out, chunk, len);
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
