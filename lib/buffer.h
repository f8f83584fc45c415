// Little-endian bytes that grow. Running out of memory is sticky: write everything, then test
// `failed` once. Zero is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct jg_buffer {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
	bool is_lent; // `data` is the caller's
};

// An empty buffer that needs malloc only when it outgrows `array`.
#define JG_BUFFER_IN(array)                                                                        \
	((struct jg_buffer){.data = (array), .capacity = sizeof(array), .is_lent = true})

// Makes room for `more` bytes.
bool jg_buffer_reserve(struct jg_buffer *buffer, size_t more);
void jg_buffer_deinit(struct jg_buffer *buffer);

static inline void jg_put(struct jg_buffer *buffer, const void *bytes, size_t size)
{
	if (size == 0 ||
	    (size > buffer->capacity - buffer->size && !jg_buffer_reserve(buffer, size)))
		return;
	memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
}

// Appends the bytes that are listed.
#define JG_PUT_BYTES(buffer, ...)                                                                  \
	jg_put(buffer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void jg_put_u8(struct jg_buffer *buffer, uint64_t value)
{
	jg_put(buffer, &value, 1);
}

static inline void jg_put_u16(struct jg_buffer *buffer, uint64_t value)
{
	jg_put(buffer, &value, 2);
}

static inline void jg_put_u32(struct jg_buffer *buffer, uint64_t value)
{
	jg_put(buffer, &value, 4);
}

static inline void jg_put_address(struct jg_buffer *buffer, uint64_t value, bool is_32_bit)
{
	jg_put(buffer, &value, is_32_bit ? sizeof(uint32_t) : sizeof(value));
}

static inline void jg_put_u64(struct jg_buffer *buffer, uint64_t value)
{
	jg_put(buffer, &value, 8);
}

// With its NUL.
static inline void jg_put_string(struct jg_buffer *buffer, const char *text)
{
	jg_put(buffer, text, strlen(text) + 1);
}

void jg_put_uleb(struct jg_buffer *buffer, uint64_t value);
void jg_put_sleb(struct jg_buffer *buffer, int64_t value);
void jg_put_repeated(struct jg_buffer *buffer, uint8_t byte, size_t count);
// Appends zeros until the bytes from `start` on are a multiple of 8.
void jg_pad(struct jg_buffer *buffer, size_t start);
// Overwrites what was put earlier.
void jg_patch(struct jg_buffer *buffer, size_t at, const void *bytes, size_t size);

// A 32-bit count of the bytes that follow it, filled in by jg_end_length().
size_t jg_begin_length(struct jg_buffer *buffer);
void jg_end_length(struct jg_buffer *buffer, size_t at);
