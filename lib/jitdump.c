#include "jitdump.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "cfi.h"
#include "failure.h"

enum { MAGIC = 0x4a695444, VERSION = 1, HEADER_SIZE = 40, FILE_NAME_ROOM = 64 };
enum { RECORD_LOAD = 0, RECORD_LINES = 2, RECORD_UNWIND = 4 };

// The clock of `perf record -k mono`.
static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int create_file(struct jg_perf_file *file, const char *directory)
{
	if (strlen(directory) > sizeof(file->path) - FILE_NAME_ROOM)
		return jg_fail(ENAMETOOLONG, "the jitdump's directory has too long a name");
	snprintf(file->path, sizeof(file->path), "%s/jit-%d.dump", directory, getpid());
	int status = jg_perf_file_open(file, O_EXCL);
	if (status != -EEXIST)
		return status;
	// That one is another JIT's or an earlier process's, and perf insists on the name.
	int length = snprintf(file->path, sizeof(file->path), "%s/jitglass-XXXXXX", directory);
	if (!mkdtemp(file->path))
		return jg_fail_file("create", file->path);
	snprintf(file->path + length, sizeof(file->path) - (size_t)length, "/jit-%d.dump",
		 getpid());
	return jg_perf_file_open(file, O_EXCL);
}

static int start_file(struct jg_jitdump *dump)
{
	struct jg_buffer *out = &dump->file.unwritten;
	const uint32_t fields[] = {MAGIC, VERSION, HEADER_SIZE, JG_MACHINE, 0, (uint32_t)getpid()};
	jg_put(out, fields, sizeof(fields));
	jg_put_u64(out, now());
	jg_put_u64(out, 0); // flags
	int status = jg_perf_file_write(&dump->file);
	if (status)
		return status;
	void *marker =
		mmap(NULL, JG_PAGE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump->file.fd, 0);
	if (marker == MAP_FAILED)
		return jg_fail_file("make an executable mapping of", dump->file.path);
	dump->marker = marker;
	return 0;
}

int jg_jitdump_open(struct jg_jitdump *dump, const char *directory)
{
	int status = create_file(&dump->file, directory);
	if (!status && (status = start_file(dump))) {
		unlink(dump->file.path);
		jg_jitdump_close(dump);
	}
	return status;
}

void jg_jitdump_close(struct jg_jitdump *dump)
{
	if (dump->marker)
		munmap(dump->marker, JG_PAGE_SIZE);
	dump->marker = NULL;
	jg_perf_file_close(&dump->file);
}

static size_t begin_record(struct jg_buffer *out, uint32_t id, uint64_t time)
{
	size_t start = out->size;
	jg_put_u32(out, id);
	jg_put_u32(out, 0);
	jg_put_u64(out, time);
	return start;
}

static void end_record(struct jg_buffer *out, size_t start)
{
	uint32_t size = (uint32_t)(out->size - start);
	jg_patch(out, start + sizeof(uint32_t), &size, sizeof(size));
}

static void put_line(struct jg_buffer *out, uint64_t address, const struct jitglass_line *line)
{
	jg_put_u64(out, address);
	jg_put_u32(out, line->line);
	jg_put_u32(out, 0); // discriminator
	jg_put_string(out, line->file);
}

static void put_lines(struct jg_buffer *out, const struct jg_function *function, uint64_t time)
{
	size_t start = begin_record(out, RECORD_LINES, time);
	jg_put_u64(out, function->address);
	jg_put_u64(out, function->line_count + 1);
	for (uint32_t i = 0; i < function->line_count; i++)
		put_line(out, function->address + function->lines[i].offset, &function->lines[i]);
	// perf ends the table at its last row, which therefore covers nothing.
	put_line(out, jg_function_end(function), &function->lines[function->line_count - 1]);
	end_record(out, start);
}

static void put_unwind(struct jg_buffer *out, const struct jg_function *function,
		       uint64_t next_address, uint64_t time)
{
	struct jg_buffer table = {0};
	size_t header_size = jg_cfi_put_indexed(&table, function);
	// perf pretends that the table is mapped after the code. It must not cover other code.
	uint64_t end = jg_function_end(function), table_end = end + 7 + table.size;
	bool has_room =
		table_end <= next_address && table_end / JG_PAGE_SIZE == (end - 1) / JG_PAGE_SIZE;

	size_t start = begin_record(out, RECORD_UNWIND, time);
	jg_put_u64(out, table.size);
	jg_put_u64(out, header_size);
	jg_put_u64(out, has_room ? table.size : 0);
	jg_put(out, table.data, table.size);
	jg_pad(out, start);
	end_record(out, start);
	out->failed |= table.failed;
	jg_buffer_deinit(&table);
}

void jg_jitdump_put(struct jg_jitdump *dump, const struct jg_function *function,
		    uint64_t next_address, pid_t tid)
{
	struct jg_buffer *out = &dump->file.unwritten;
	uint64_t time = now();
	// These two belong to the load that follows them.
	if (function->line_count > 0)
		put_lines(out, function, time);
	put_unwind(out, function, next_address, time);

	size_t start = begin_record(out, RECORD_LOAD, time);
	jg_put_u32(out, (uint32_t)dump->file.pid);
	jg_put_u32(out, (uint32_t)tid);
	const uint64_t fields[] = {function->address, function->address, function->size,
				   dump->loads++};
	jg_put(out, fields, sizeof(fields));
	jg_put_string(out, function->name);
	jg_put(out, (const void *)function->address, function->size);
	end_record(out, start);
}
