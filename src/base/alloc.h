// These allocators do not return on failure. Every size taken from a target is capped first, so
// running out of memory is the machine's limit, and one handler reports it for the whole tool. The
// caller frees each result with free().
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
// The sign of a - b, for sorting.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// The handler must not return. Without one, failure aborts.
void alloc_set_failure_handler(void (*handler)(void));
// For a command that fills tens of megabytes at once: page faults would take a third of its time.
void alloc_prefer_huge_pages(void);
_Noreturn void alloc_fail(void);

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
void *xmemdup(const void *data, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t max);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);
