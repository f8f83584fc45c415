#include "base/alloc.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*failure_handler)(void);

void alloc_set_failure_handler(void (*handler)(void))
{
	failure_handler = handler;
}

// Has malloc() take one large stretch of address space now, and keep it. Only the parts that get
// used become memory. If any step fails, the heap simply stays as it was.
void alloc_prefer_huge_pages(void)
{
	enum { HUGE_PAGE = 2 << 20, BLOCK_MAX = 32 << 20, STRETCH = 128 << 20 };
	enum { USUAL_PAD = 128 << 10 };
	mallopt(M_MMAP_THRESHOLD, BLOCK_MAX);
	mallopt(M_TRIM_THRESHOLD, 2 * STRETCH);
	mallopt(M_TOP_PAD, STRETCH);
	uintptr_t start = ((uintptr_t)sbrk(0) / HUGE_PAGE + 1) * HUGE_PAGE;
	void *volatile block = malloc(HUGE_PAGE / 4); // volatile, or the call is optimised away
	free(block);
	mallopt(M_TOP_PAD, USUAL_PAD);
	uintptr_t end = (uintptr_t)sbrk(0);
	if (end > start)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
}

void alloc_fail(void)
{
	if (failure_handler)
		failure_handler();
	abort();
}

static void *checked(void *memory)
{
	if (!memory)
		alloc_fail();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);
	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t max)
{
	return checked(strndup(text, max));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	if (vasprintf(&text, format, args) < 0)
		alloc_fail();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}
