#include "buffer.h"

#include <stdlib.h>

// Below the size at which malloc stops serving a thread from its own cache.
enum { FIRST_CAPACITY = 1000 };

bool jg_buffer_reserve(struct jg_buffer *buffer, size_t more)
{
	if (buffer->failed || more <= buffer->capacity - buffer->size)
		return !buffer->failed;
	size_t capacity = buffer->capacity ? 2 * buffer->capacity : FIRST_CAPACITY;
	if (capacity < buffer->size + more)
		capacity = buffer->size + more;
	// ELF, DWARF and jitdump all measure their parts in 32 bits.
	bool fits = buffer->size + more <= INT32_MAX;
	uint8_t *data = fits ? realloc(buffer->is_lent ? NULL : buffer->data, capacity) : NULL;
	if (!data) {
		buffer->failed = true;
		return false;
	}
	if (buffer->is_lent)
		memcpy(data, buffer->data, buffer->size);
	buffer->is_lent = false;
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void jg_buffer_deinit(struct jg_buffer *buffer)
{
	if (!buffer->is_lent)
		free(buffer->data);
	*buffer = (struct jg_buffer){0};
}

void jg_put_uleb(struct jg_buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		jg_put_u8(buffer, value | 0x80);
	jg_put_u8(buffer, value);
}

void jg_put_sleb(struct jg_buffer *buffer, int64_t value)
{
	for (; value < -64 || value >= 64; value >>= 7)
		jg_put_u8(buffer, (uint64_t)value | 0x80);
	jg_put_u8(buffer, (uint64_t)value & 0x7f);
}

void jg_put_repeated(struct jg_buffer *buffer, uint8_t byte, size_t count)
{
	if (count == 0 || !jg_buffer_reserve(buffer, count))
		return;
	memset(buffer->data + buffer->size, byte, count);
	buffer->size += count;
}

void jg_pad(struct jg_buffer *buffer, size_t start)
{
	jg_put_repeated(buffer, 0, (start - buffer->size) % 8);
}

void jg_patch(struct jg_buffer *buffer, size_t at, const void *bytes, size_t size)
{
	if (!buffer->failed)
		memcpy(buffer->data + at, bytes, size);
}

size_t jg_begin_length(struct jg_buffer *buffer)
{
	size_t at = buffer->size;
	jg_put_u32(buffer, 0);
	return at;
}

void jg_end_length(struct jg_buffer *buffer, size_t at)
{
	uint32_t length = (uint32_t)(buffer->size - at - sizeof(length));
	jg_patch(buffer, at, &length, sizeof(length));
}
