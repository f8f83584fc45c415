// The header, the directory of streams, and what kind of process it was.
#include "target/minidump/minidump.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define SIGNATURE "MDMP"

enum {
	FORMAT_VERSION = 0xa793,
	HEADER_SIZE = 32,
	DIRECTORY_ENTRY_SIZE = 12,
	WITH_FULL_MEMORY = 2,
	SYSTEM_PLATFORM = 20,
	PLATFORMS_OF_BREAKPAD = 0x8000,
	MISC_HAS_PID = 1,
	STRING_SIZE_MAX = 1 << 16,
	PROCESSOR_32_BIT = 0,
	PROCESSOR_EMULATING = 9, // the one whose emulator keeps the registers where they are known
};

struct bytes minidump_bytes(struct minidump *md, uint64_t offset, uint64_t size)
{
	struct bytes file = md->dump.file;
	if (size)
		md->dump.whole_size = MAX(md->dump.whole_size, offset + MIN(size, ~offset));
	return offset < file.len ? (struct bytes){file.data + offset, MIN(size, file.len - offset)}
				 : (struct bytes){0};
}

struct bytes minidump_take_location(struct minidump *md, struct reader *r)
{
	uint32_t size = reader_u32(r), offset = reader_u32(r);
	return minidump_bytes(md, offset, offset ? size : 0);
}

const char *minidump_string(struct minidump *md, uint64_t offset)
{
	struct bytes header = minidump_bytes(md, offset, offset ? sizeof(uint32_t) : 0);
	struct reader r = reader_of(header.data, header.len);
	uint32_t size = reader_u32(&r);
	if (size > STRING_SIZE_MAX)
		return NULL;
	struct bytes units = minidump_bytes(md, offset + header.len, size);
	// Some writers count the NUL.
	while (units.len >= 2 && !units.data[units.len - 1] && !units.data[units.len - 2])
		units.len -= 2;
	struct strbuf text = {0};
	utf8_add_utf16(&text, units.data, units.len / 2);
	const char *kept = text.len ? bytemap_intern(&md->dump.target.texts, text.data) : NULL;
	strbuf_deinit(&text);
	return kept;
}

static struct reader take_records(struct minidump *md, struct reader *r, uint64_t count,
				  size_t size)
{
	if (count > reader_left(r) / size && md->dump.whole_size <= md->dump.file.len)
		diagnostics_partial(md->dump.target.diagnostics,
				    "%s is damaged: a list claims %" PRIu64
				    " records, and has room for %zu",
				    md->dump.target.title, count, reader_left(r) / size);
	return reader_sub(r, MIN(count, reader_left(r) / size) * size);
}

struct reader minidump_list(struct minidump *md, enum minidump_stream kind, size_t record_size)
{
	struct reader r = reader_of(md->streams[kind].data, md->streams[kind].len);
	uint64_t count = reader_uint(&r, kind == STREAM_MEMORY_64 ? 8 : 4);
	if (kind == STREAM_MEMORY_64)
		reader_u64(&r); // where its memory starts
	else if (reader_left(&r) == count * record_size + 4)
		reader_u32(&r); // some writers align the records
	return take_records(md, &r, count, record_size);
}

struct reader minidump_sized_list(struct minidump *md, enum minidump_stream kind,
				  size_t *record_size)
{
	struct reader r = reader_of(md->streams[kind].data, md->streams[kind].len);
	uint32_t header_size = reader_u32(&r), size = reader_u32(&r), count = reader_u32(&r);
	reader_seek(&r, header_size);
	r.failed |= size < *record_size;
	*record_size = MAX(*record_size, size);
	return take_records(md, &r, count, *record_size);
}

static struct error *read_directory(struct minidump *md)
{
	struct bytes header = minidump_bytes(md, 0, HEADER_SIZE);
	struct reader r = reader_of(header.data, header.len);
	reader_take(&r, strlen(SIGNATURE));
	uint16_t version = (uint16_t)reader_u32(&r);
	uint64_t count = reader_u32(&r), offset = reader_u32(&r);
	reader_u64(&r); // a checksum, and the time
	md->has_all_memory = reader_u64(&r) & WITH_FULL_MEMORY;
	if (r.failed)
		return dump_cut_off(&md->dump);
	if (version != FORMAT_VERSION)
		return error_new(ERR_UNSUPPORTED, "%s is a minidump of the unknown version 0x%x",
				 md->dump.target.title, version);
	struct bytes directory = minidump_bytes(md, offset, count * DIRECTORY_ENTRY_SIZE);
	for (r = reader_of(directory.data, directory.len); reader_left(&r);) {
		uint32_t kind = reader_u32(&r);
		struct bytes stream = minidump_take_location(md, &r);
		if (kind < STREAM_KINDS && !md->streams[kind].len)
			md->streams[kind] = stream;
	}
	return NULL;
}

static struct error *lacking(struct minidump *md, const char *what)
{
	if (md->dump.whole_size > md->dump.file.len)
		return dump_cut_off(&md->dump);
	return error_new(ERR_MALFORMED, "%s is damaged: it describes no %s", md->dump.target.title,
			 what);
}

static struct error *unknown_cpu(struct minidump *md, const char *name, unsigned number)
{
	char numbered[32];
	snprintf(numbered, sizeof(numbered), "processor 0x%x", number);
	return error_hint(
		error_new(ERR_UNSUPPORTED,
			  "%s is a dump of a Windows process on %s, which is not supported",
			  md->dump.target.title, name ? name : numbered),
		"Run the program as x64, and dump that.");
}

static struct error *read_system(struct minidump *md)
{
	static const char *const processors[] = {[5] = "ARM", [6] = "IA-64"};
	struct target *target = &md->dump.target;
	struct reader r =
		reader_of(md->streams[STREAM_SYSTEM].data, md->streams[STREAM_SYSTEM].len);
	uint16_t processor = reader_u16(&r);
	reader_seek(&r, SYSTEM_PLATFORM);
	uint32_t platform = reader_u32(&r);
	if (r.failed)
		return lacking(md, "system");
	if (platform >= PLATFORMS_OF_BREAKPAD)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s is a minidump of another system than Windows, as "
					    "Breakpad and Crashpad write them",
					    target->title),
				  "Of a Linux process, write a core with gcore or createdump.");
	const struct arch *arch = arch_of_windows(processor);
	if (!arch)
		return unknown_cpu(md,
				   processor < ARRAY_LEN(processors) ? processors[processor] : NULL,
				   processor);
	target->arch = arch;
	return NULL;
}

// A tool gives its own CPU and the registers of that, whatever the process runs.
static struct error *find_emulation(struct minidump *md)
{
	struct target *target = &md->dump.target;
	const struct arch_windows *cpu = target->arch->windows;
	bool is_32_bit = target_module_named(target, "wow64.dll");
	bool is_translated = target_module_named(target, "xtajit64.dll") ||
			     target_module_named(target, "xtajit64se.dll");
	md->is_emulated = is_32_bit && cpu->processor == PROCESSOR_EMULATING;
	if (md->is_emulated)
		target->arch = arch_of_windows(PROCESSOR_32_BIT);
	else if (cpu->processor != PROCESSOR_32_BIT && cpu->processor != PROCESSOR_EMULATING &&
		 (is_32_bit || is_translated))
		return error_hint(
			error_new(
				ERR_UNSUPPORTED,
				"%s is a dump of a%s process that Windows on %s emulates, and has "
				"only the emulator's registers",
				target->title, is_32_bit ? " 32-bit" : "n x64", cpu->title),
			"Take the dump with a tool that is built for the program's own CPU.");
	return NULL;
}

static void read_pid(struct minidump *md)
{
	struct reader r = reader_of(md->streams[STREAM_MISC].data, md->streams[STREAM_MISC].len);
	reader_u32(&r); // its size
	if (reader_u32(&r) & MISC_HAS_PID)
		md->dump.target.pid = md->dump.target.inner_pid =
			(pid_t)(reader_u32(&r) & INT32_MAX);
}

static struct error *load(struct dump *dump)
{
	struct minidump *md = (struct minidump *)dump;
	dump->target.is_windows = true;
	TRY(read_directory(md));
	TRY(read_system(md));
	read_pid(md);
	minidump_read_threads(md);
	if (!md->threads.len)
		return lacking(md, "thread");
	minidump_read_ranges(md);
	minidump_read_modules(md);
	TRY(find_emulation(md));
	minidump_measure_modules(md);
	if (!md->modules.len)
		diagnostics_partial_error(dump->target.diagnostics, lacking(md, "module"));
	minidump_complete_mappings(md);
	minidump_complete_threads(md);
	if (dump->whole_size > dump->file.len)
		diagnostics_partial_error(dump->target.diagnostics, dump_cut_off(dump));
	return NULL;
}

static struct error *explain(struct target *target, uint64_t address)
{
	struct minidump *md = (struct minidump *)target;
	if (dump_is_cut_off_at(&md->dump, address))
		return dump_cut_off(&md->dump);
	TRY(minidump_explain_file(md, address));
	if (md->has_all_memory)
		return NULL;
	return error_hint(error_new(ERR_UNREADABLE,
				    "%s is not a full dump, and has no memory at 0x%" PRIx64,
				    target->title, address),
			  FULL_DUMP_HINT);
}

static void deinit(struct target *target)
{
	struct minidump *md = (struct minidump *)target;
	minidump_free_modules(md);
	vec_deinit(&md->pieces);
	vec_deinit(&md->threads);
	map_deinit(&md->threads_by_id);
	dump_deinit(target);
}

static const struct target_ops ops = {
	.read = minidump_read,
	.open_file = minidump_open_file,
	.deinit = deinit,
	.read_own = dump_read_own,
	.view = dump_view,
	.list_modules = minidump_list_modules,
	.is_file_of = minidump_is_file_of,
	.read_startup = minidump_read_startup,
	.explain = explain,
	.missing_file_hint = WINDOWS_SYSROOT_HINT,
	.list_threads = minidump_list_threads,
	.capture = minidump_capture,
};

static bool recognise(struct bytes start)
{
	return start.len >= strlen(SIGNATURE) &&
	       memcmp(start.data, SIGNATURE, strlen(SIGNATURE)) == 0;
}

const struct dump_format minidump_format = {recognise, sizeof(struct minidump), &ops, load,
					    minidump_needs_file};
