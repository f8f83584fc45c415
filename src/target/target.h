// A target is what jitglass looks into: the memory, mapped files and threads of one process. It may
// be a running process, a dump of one, or an image that a test or a file's reader put together.
// This is the first seam. Code above this folder reads all three alike, and may ask only whether
// the target is running, that is, whether a second read could give other bytes.
//
//	TRY(target_open_process(pid, &options, &target));
//	const struct module *libc = target_module_named(target, "libc.so.6");
//	uint64_t word = target_u64(target, libc->start);
//	target_destroy(target);
//
// The caller owns the target. The target owns every text, mapping and module that it hands out,
// until it is destroyed unless a function says otherwise. There is no way to write to a target.
#pragma once

#include <sys/types.h>

#include "arch/arch.h"
#include "base/diagnostics.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/strbuf.h"

struct target;

enum {
	TARGET_PAGE_SIZE = 4096,
	// A read of this size or more would only crowd the cache, and goes past it.
	TARGET_UNCACHED_READ = 4 * TARGET_PAGE_SIZE,
};

// One range of addresses, as in a line of /proc/PID/maps.
struct mapping {
	uint64_t start, end, file_offset;
	int prot;	  // PROT_* bits
	const char *path; // as the target sees it, or "[stack]" and the like; "" when anonymous
	bool deleted;	  // `path` is without the kernel's " (deleted)"
	// A dump does not record its protection. `prot` then has reading and writing, until
	// target_note_code() tells more.
	bool may_be_code;
	uint64_t inode; // 0 if it is not known
};

// The mappings of one load of a file, or the vDSO.
struct module {
	uint64_t start, end; // with a native module's zero-filled data (.bss)
	uint64_t bias;	     // an address in the target, less the same one in the file's own terms
	uint64_t entry;	     // where a program starts to run; 0 if the file does not say
	const char *path;
	const char *name; // the last part of `path`
	// See target/format.h. NULL for a file that is merely mapped, such as an assembly.
	const struct module_format *format;
	bool is_program;     // an executable and not a library, whatever its name
	bool is_system;	     // it is known to be part of the operating system
	uint16_t version[4]; // of a Windows file that states one; otherwise zero
};

// Whether it is a program or library of machine code, as the system's loader maps. NULL is not.
static inline bool module_is_native(const struct module *module)
{
	return module && module->format;
}

struct target_options {
	const char *sysroot;		 // where a dump's files are; may be NULL
	struct diagnostics *diagnostics; // outlives the target
};

struct error *target_open_process(pid_t pid, const struct target_options *options,
				  struct target **ret);
// Whether a file with these first bytes is for target_open_dump(): a dump, or any compressed file.
bool target_is_dump(struct bytes start);
struct error *target_open_dump(const char *path, const struct target_options *options,
			       struct target **ret);
// An image starts empty. It stands for a file that has no process, and for a test's fake.
struct target *target_create_image(void);
// Copies `data`, which fills `mapping`.
void target_image_add(struct target *image, const struct mapping *mapping, const void *data);
void target_destroy(struct target *target);

// Whether it was opened as a running process. This never changes; see target_alive().
bool target_is_running(const struct target *target);
// False for an image.
bool target_has_threads(const struct target *target);
const struct arch *target_arch(const struct target *target);
// The system that it runs or ran on, as JSON names it: "linux" or "windows".
const char *target_os(const struct target *target);
bool target_is_windows(const struct target *target);
pid_t target_pid(const struct target *target);
// The pid in the target's own namespace, which the names of its files carry.
pid_t target_inner_pid(const struct target *target);
// Its command line, joined by spaces.
const char *target_command(struct target *target);
// The same with a NUL between its words, where it is known how they were divided.
struct bytes target_command_words(struct target *target);
// When the process started, in nanoseconds since 1970. A dump records only when it was written.
uint64_t target_start_time_ns(struct target *target);
// "process 4711", or the dump's path: how a message names the target.
const char *target_title(const struct target *target);
// Its environment at start; NULL if the variable is not set or cannot be read.
const char *target_getenv(struct target *target, const char *name);
// False once a process has exited. Always true for a target that is not running.
bool target_alive(struct target *target);
// An error if reads have failed, or gone astray, because the process exited, started another
// program or closed itself to us. An answer that was made from them is then incomplete.
struct error *target_check_reads(struct target *target);

// Reads go through a bounded page cache. They are not thread-safe.
bool target_read(struct target *target, uint64_t address, void *out, size_t len);
// The number of leading bytes that could be read.
size_t target_read_some(struct target *target, uint64_t address, void *out, size_t len);
// The bytes in place, for as long as the target, where a dump has them all in one piece. Otherwise
// empty, though they may be readable.
struct bytes target_view(struct target *target, uint64_t address, size_t len);
// Reads past the cache, to check that what it has still holds.
bool target_read_now(struct target *target, uint64_t address, void *out, size_t len);
// Reads what a running process holds now, past the cache, which it leaves as it is.
size_t target_read_fresh(struct target *target, uint64_t address, void *out, size_t len);
// Forgets cached pages, so that the next read sees what a running process holds now.
void target_flush(struct target *target);
// Flushes if the cache has grown. A sweep over many records calls it between them, and so reads
// into the same memory again, which is quicker than getting more from the kernel.
void target_trim(struct target *target);
// Changes whenever a read may give other bytes than before. It is never 0.
uint64_t target_generation(const struct target *target);
// Flushes, and reads the list of mappings again. Mappings handed out before are void; modules stay
// valid, at the same address in our memory, for as long as the target.
void target_refresh(struct target *target);

// These give 0 for unreadable memory, so that a chain of pointers ends in 0 once a link is bad.
uint8_t target_u8(struct target *target, uint64_t address);
uint16_t target_u16(struct target *target, uint64_t address);
uint32_t target_u32(struct target *target, uint64_t address);
uint64_t target_u64(struct target *target, uint64_t address);
// A pointer of the target's CPU.
uint64_t target_word(struct target *target, uint64_t address);
unsigned target_word_size(const struct target *target);
// Append a NUL-ended text of at most `max` units, as UTF-8. On failure they append nothing.
bool target_read_string(struct target *target, uint64_t address, size_t max, struct strbuf *out);
bool target_read_utf16(struct target *target, uint64_t address, size_t max, struct strbuf *out);
// Why `address` cannot be read, with the remedy: the process has exited, the dump is cut off or
// leaves the page out, the mapped file is missing or differs, or nothing is mapped there.
struct error *target_explain_unreadable(struct target *target, uint64_t address);
// Why some of a dump's program and libraries cannot be looked into, or NULL if all can.
struct error *target_explain_unknown_files(const struct target *target);

// Both lists are sorted by address.
const struct mapping *target_mappings(struct target *target, size_t *count);
const struct module *const *target_modules(struct target *target, size_t *count);
const struct mapping *target_mapping_at(struct target *target, uint64_t address);
bool target_is_executable(struct target *target, uint64_t address);
// For a runtime that knows where its code is: makes executable what `may_be_code` in that range.
// Mappings handed out before are void.
void target_note_code(struct target *target, uint64_t start, uint64_t end);
const struct module *target_module_at(struct target *target, uint64_t address);
const struct module *target_module_named(struct target *target, const char *name);
// Whether its file is STEM.so, with or without a version: libc.so.6 and libc-2.31.so are "libc".
// On Windows it is STEM.dll, in any case.
bool module_is_library(const struct module *module, const char *stem);
// An error that names the CPU, if the process is for one that is not supported.
struct error *target_check_cpu(struct target *target);
// The same for a file in any module format, given its start. NULL for other files.
struct error *module_check_cpu(struct bytes start, const char *subject);
// For code in a second mapping of part of a native module, as V8 makes of its built-ins, the
// address of the same byte in the module itself. Any other address is returned as it is.
uint64_t target_original_address(struct target *target, uint64_t address);

// Opens a regular file that the target names, inside its root, or under a dump's sysroot.
struct error *target_open_file(struct target *target, const char *path, int *ret);
// The same file's bytes, which last as long as the target.
struct error *target_map_file(struct target *target, const char *path, struct bytes *ret);
// The very file that is mapped, even if it was deleted or replaced since. ERR_NOT_FOUND or
// ERR_MISMATCH where only the target's memory has it. The bytes last as long as the target.
struct error *target_module_file(struct target *target, const struct module *module,
				 struct bytes *ret);

// For a list that will not hold still: stops every thread, flushes, calls `read`, and resumes.
// Keep `read` to copying. A target that cannot run is simply read. After an error, what `read`
// copied may be torn or missing.
struct error *target_while_paused(struct target *target, void (*read)(void *arg), void *arg);
