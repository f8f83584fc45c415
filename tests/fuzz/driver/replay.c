// Runs a fuzz target on every file of a folder, and on prefixes of each, without libFuzzer.
#include <dirent.h>
#include <stdio.h>

#include "base/file.h"

enum { INPUT_MAX = 1 << 24, PREFIXES = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool replay(const char *path)
{
	struct strbuf input = {0};
	struct error *err = file_read(path, INPUT_MAX, &input);
	fprintf(stderr, "%s\n", err ? err->message : path);
	for (size_t i = 0; !err && i <= PREFIXES; i++) {
		// An exact allocation lets the sanitizer see a read past the end.
		size_t size = input.len * i / PREFIXES;
		uint8_t *copy = xmemdup(input.data, size);
		LLVMFuzzerTestOneInput(copy, size);
		free(copy);
	}
	bool read = !err;
	error_destroy(err);
	strbuf_deinit(&input);
	return read;
}

int main(int argc, char **argv)
{
	DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
	size_t replayed = 0;
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char *path = xasprintf("%s/%s", argv[1], entry->d_name);
		replayed += entry->d_name[0] != '.' && replay(path);
		free(path);
	}
	if (folder)
		closedir(folder);
	printf("replayed %zu inputs\n", replayed);
	return replayed == 0;
}
