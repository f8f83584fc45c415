// Reading a target's memory, through a cache of pages where a read is a system call.
#include "base/text.h"
#include "target/backend.h"

enum {
	CACHE_PAGES = 12288, // 48 MB, of which only what gets used is memory
	INDEX_BITS = 15,
	INDEX_SIZE = 1 << INDEX_BITS,
	RECENT_PAGES = 1024,
	SWEEP_PAGES = 384,
	READ_AHEAD_MAX = 16, // pages
	READ_AHEAD_GAPS = 3,
};

struct cached_page {
	uint64_t number;
	uint32_t place; // in the index
	bool is_readable;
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
	// A hash table of positions in the next two. A place is taken only if the page there is in
	// use and points back, so a flush need not clear it.
	uint16_t index[INDEX_SIZE];
	struct cached_page *entries;
	uint8_t (*pages)[TARGET_PAGE_SIZE];
};

struct page_cache *page_cache_create(void)
{
	struct page_cache *cache = xcalloc(1, sizeof(*cache));
	cache->entries = xreallocarray(NULL, CACHE_PAGES, sizeof(*cache->entries));
	cache->pages = xreallocarray(NULL, CACHE_PAGES, TARGET_PAGE_SIZE);
	return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
	if (!cache)
		return;
	free(cache->entries);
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

static bool is_taken(const struct page_cache *cache, uint32_t place)
{
	return cache->index[place] < cache->used &&
	       cache->entries[cache->index[place]].place == place;
}

// The page's place in the index, or the free one where it belongs.
static uint32_t place_of(const struct page_cache *cache, uint64_t number)
{
	uint32_t place = (uint32_t)(number * HASH_MULTIPLIER >> (64 - INDEX_BITS));
	while (is_taken(cache, place) && cache->entries[cache->index[place]].number != number)
		place = (place + 1) % INDEX_SIZE;
	return place;
}

static bool holds(const struct page_cache *cache, uint64_t number)
{
	return is_taken(cache, place_of(cache, number));
}

// The more of the pages just before it were wanted, the more are fetched ahead.
static size_t pages_worth_reading(const struct page_cache *cache, uint64_t number)
{
	size_t held = 0, gaps = 0;
	while (held < READ_AHEAD_MAX && gaps <= READ_AHEAD_GAPS) {
		bool is_held = holds(cache, number - 1 - held - gaps);
		held += is_held;
		gaps += !is_held;
	}
	size_t count = 1;
	while (count + gaps / 2 < held && !holds(cache, number + count))
		count++;
	return count;
}

static void fetch_pages(struct target *target, uint64_t number)
{
	struct page_cache *cache = target->cache;
	size_t wanted = pages_worth_reading(cache, number);
	if (cache->used + wanted > CACHE_PAGES)
		target_flush(target);
	size_t got = target->ops->read(target, number * TARGET_PAGE_SIZE, cache->pages[cache->used],
				       wanted * TARGET_PAGE_SIZE) /
		     TARGET_PAGE_SIZE;
	for (size_t i = 0; i < MAX(got, 1); i++) {
		uint32_t place = place_of(cache, number + i);
		cache->entries[cache->used] = (struct cached_page){number + i, place, got > 0};
		cache->index[place] = (uint16_t)cache->used++;
	}
}

// NULL if it cannot be read.
static const uint8_t *page_at(struct target *target, uint64_t address)
{
	struct page_cache *cache = target->cache;
	uint64_t number = address / TARGET_PAGE_SIZE;
	struct recent_page *recent = &cache->recent[number % RECENT_PAGES];
	if (recent->tag == number + 1)
		return recent->data;
	uint32_t place = place_of(cache, number);
	if (!is_taken(cache, place)) {
		fetch_pages(target, number);
		place = place_of(cache, number);
	}
	if (!cache->entries[cache->index[place]].is_readable)
		return NULL;
	*recent = (struct recent_page){number + 1, cache->pages[cache->index[place]]};
	return recent->data;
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
	if (!target->cache || len >= TARGET_UNCACHED_READ)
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

bool target_read_now(struct target *target, uint64_t address, void *out, size_t len)
{
	return len <= UINT64_MAX - address && target->ops->read(target, address, out, len) == len;
}

size_t target_read_fresh(struct target *target, uint64_t address, void *out, size_t len)
{
	return target->ops->read(target, address, out, MIN(len, UINT64_MAX - address));
}

struct bytes target_view(struct target *target, uint64_t address, size_t len)
{
	return target->ops->view ? target->ops->view(target, address, len) : (struct bytes){0};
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

uint64_t target_word(struct target *target, uint64_t address)
{
	// With constant sizes, each read is one move.
	return target->arch->word_size == 8 ? read_number(target, address, 8)
					    : read_number(target, address, 4);
}

unsigned target_word_size(const struct target *target)
{
	return target->arch->word_size;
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
