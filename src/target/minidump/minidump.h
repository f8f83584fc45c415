// A minidump is the dump of a Windows process: a directory of streams, each a list of records
// (minidumpapiset.h). The files of this folder each read some of the streams. This header is
// private to target/.
#pragma once

#include "arch/windows.h"
#include "target/dump.h"
#include "target/pe/module.h"

enum minidump_stream {
	STREAM_THREADS = 3,
	STREAM_MODULES = 4,
	STREAM_MEMORY = 5,
	STREAM_EXCEPTION = 6,
	STREAM_SYSTEM = 7,
	STREAM_MEMORY_64 = 9,
	STREAM_MISC = 15,
	STREAM_REGIONS = 16,
	STREAM_THREAD_INFO = 17,
	STREAM_THREAD_NAMES = 24,
	STREAM_KINDS,
};

struct minidump_module {
	struct module module;
	uint32_t time_stamp;
	bool is_foreign; // its code is for another CPU than the process's
	bool is_stored;	 // the dump has all of its code and constants
	// Its file as the loader maps it, made when the dump is first found to lack a part.
	struct pe_image file;
	uint8_t *loaded;
};

struct minidump_thread {
	pid_t tid;
	const char *name; // or NULL
	uint64_t environment_block;
	struct bytes context;
};

// Some memory, and where in the file it is.
struct minidump_piece {
	uint64_t start, size, offset;
};

struct minidump {
	struct dump dump;
	struct bytes streams[STREAM_KINDS]; // the first of each kind, as far as the file has it
	bool has_all_memory;
	bool is_emulated; // a 32-bit process, as 64-bit Windows sees it
	VEC(struct minidump_piece) pieces;
	VEC(struct minidump_module) modules; // by address
	VEC(struct minidump_thread) threads;
	struct map threads_by_id; // to their places there
};

extern const struct dump_format minidump_format;

// What the file has of these bytes. It notes how long the file would have to be.
struct bytes minidump_bytes(struct minidump *md, uint64_t offset, uint64_t size);
// Reads a MINIDUMP_LOCATION_DESCRIPTOR, and gives its bytes.
struct bytes minidump_take_location(struct minidump *md, struct reader *r);
// The MINIDUMP_STRING at that offset as UTF-8, which the target owns. NULL if there is none.
const char *minidump_string(struct minidump *md, uint64_t offset);
// The whole records of a stream that starts with their number.
struct reader minidump_list(struct minidump *md, enum minidump_stream kind, size_t record_size);
// The same for one whose header also gives their size, which is at least `*record_size`.
struct reader minidump_sized_list(struct minidump *md, enum minidump_stream kind,
				  size_t *record_size);

// memory.c
void minidump_read_ranges(struct minidump *md);
// Adds mappings for all that no module covers.
void minidump_complete_mappings(struct minidump *md);

// modules.c
void minidump_read_modules(struct minidump *md);
// Adds their mappings, once the CPU is known.
void minidump_measure_modules(struct minidump *md);
size_t minidump_read(struct target *target, uint64_t address, void *out, size_t len);
void minidump_list_modules(struct target *target);
bool minidump_is_file_of(struct target *target, const struct module *module, struct bytes file);
bool minidump_needs_file(const struct dump *dump, const struct module *module);
// NULL if the file of the module there, if any, is not what is missing.
struct error *minidump_explain_file(struct minidump *md, uint64_t address);
void minidump_free_modules(struct minidump *md);

// threads.c
void minidump_read_threads(struct minidump *md);
// These two need the memory, the modules and the CPU.
void minidump_complete_threads(struct minidump *md);
void minidump_read_startup(struct target *target);
void minidump_list_threads(struct target *target, struct threads *out);
void minidump_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		      void *arg);

// files.c
struct error *minidump_open_file(struct target *target, const char *path, int *ret);
