#include "base/source_file.h"

#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>

#include "base/strbuf.h"
#include "base/text.h"

const char *source_file_name(const struct source_file *file)
{
	const char *backslash = strrchr(file->path, '\\');
	return path_basename(backslash ? backslash + 1 : file->path);
}

int source_file_compare(const struct source_file *a, const struct source_file *b)
{
	int order = a == b ? 0 : strcmp(a->path, b->path);
	if (!order)
		order = COMPARE(a->checksum.len, b->checksum.len);
	return order || !a->checksum.len
		       ? order
		       : memcmp(a->checksum.data, b->checksum.data, a->checksum.len);
}

const struct source_file *source_file_copy(struct arena *arena, const struct source_file *file)
{
	if (!file)
		return NULL;
	struct source_file copy = {arena_strdup(arena, file->path), file->checksum};
	if (copy.checksum.len)
		copy.checksum.data = arena_memdup(arena, copy.checksum.data, copy.checksum.len);
	return arena_memdup(arena, &copy, sizeof(copy));
}

struct bytemap_entry *source_file_entry(struct bytemap *files, const struct source_file *file,
					bool *added)
{
	struct strbuf key = {0};
	strbuf_add_bytes(&key, file->path, strlen(file->path) + 1);
	strbuf_add_bytes(&key, file->checksum.data, file->checksum.len);
	struct bytemap_entry *entry = bytemap_insert(files, key.data, key.len, added);
	strbuf_deinit(&key);
	return entry;
}

static const struct nettle_hash *hash_of(const struct source_file *file)
{
	const struct nettle_hash *const hashes[] = {&nettle_md5, &nettle_sha1, &nettle_sha256,
						    &nettle_sha384, &nettle_sha512};
	for (size_t i = 0; i < ARRAY_LEN(hashes); i++)
		if (hashes[i]->digest_size == file->checksum.len)
			return hashes[i];
	return NULL;
}

bool source_file_can_be_checked(const struct source_file *file)
{
	return hash_of(file) != NULL;
}

// With a `line_end`, each line of the text is hashed as if it ended so.
static bool has_checksum(const struct source_file *file, struct bytes text, const char *line_end)
{
	const struct nettle_hash *hash = hash_of(file);
	void *state = xmalloc(hash->context_size);
	hash->init(state);
	const uint8_t *newline;
	while (line_end && text.len && (newline = memchr(text.data, '\n', text.len))) {
		size_t len = (size_t)(newline - text.data);
		hash->update(state, len - (len && newline[-1] == '\r'), text.data);
		hash->update(state, strlen(line_end), (const uint8_t *)line_end);
		text = (struct bytes){newline + 1, text.len - len - 1};
	}
	hash->update(state, text.len, text.data);
	uint8_t digest[SHA512_DIGEST_SIZE];
	hash->digest(state, hash->digest_size, digest);
	free(state);
	return memcmp(digest, file->checksum.data, file->checksum.len) == 0;
}

bool source_file_matches(const struct source_file *file, struct bytes text)
{
	return hash_of(file) &&
	       (has_checksum(file, text, NULL) || has_checksum(file, text, "\r\n") ||
		has_checksum(file, text, "\n"));
}
