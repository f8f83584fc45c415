#include "perf_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

// perf skips a line with a shorter name (tools/perf/util/symbol.c, dso__load_perf_map).
enum { NAME_LENGTH_MIN = 3 };

int jg_perf_map_open(struct jg_perf_file *file)
{
	snprintf(file->path, sizeof(file->path), "/tmp/perf-%d.map", getpid());
	return jg_perf_file_open(file, 0);
}

void jg_perf_map_put(struct jg_perf_file *file, const struct jg_function *function)
{
	char range[32];
	int length = snprintf(range, sizeof(range), "%" PRIx64 " %x ", function->address,
			      function->size);
	jg_put(&file->unwritten, range, (size_t)length);
	for (const char *at = function->name; *at; at++)
		jg_put_u8(&file->unwritten, *at == '\n' || *at == '\r' ? ' ' : (uint8_t)*at);
	for (size_t size = strlen(function->name); size < NAME_LENGTH_MIN; size++)
		jg_put_u8(&file->unwritten, ' ');
	jg_put_u8(&file->unwritten, '\n');
}
