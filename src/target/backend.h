// There are three kinds of target: a process (process.c), a dump (dump.h) and an image (image.c).
// Each supplies a struct target_ops, and puts a struct target first in its own state. This header
// is private to target/.
#pragma once

#include "arch/kernel.h"
#include "base/map.h"
#include "target/threads.h"

// How often a pause makes a thread give up the CPU: for the pause itself, for a tracer's stop as
// the call is made again, and for the wait.
enum { SLEEPS_OF_A_PAUSE = 3 };

struct target_ops {
	bool is_running;
	// The number of leading bytes that could be read.
	size_t (*read)(struct target *target, uint64_t address, void *out, size_t len);
	struct error *(*open_file)(struct target *target, const char *path, int *ret);
	// Frees the kind's own state, but not the struct.
	void (*deinit)(struct target *target);

	// All from here on may be NULL.

	// Like read(), but never from a file in place of the memory itself.
	size_t (*read_own)(struct target *target, uint64_t address, void *out, size_t len);
	struct bytes (*view)(struct target *target, uint64_t address, size_t len);
	void (*list_mappings)(struct target *target);
	// For a kind that knows its modules: appends them to `modules`, by address, and tells
	// whether a file is that of one.
	void (*list_modules)(struct target *target);
	bool (*is_file_of)(struct target *target, const struct module *module, struct bytes file);
	// Fills `command`, `environment` and `start_time_ns`.
	void (*read_startup)(struct target *target);
	bool (*alive)(struct target *target);
	struct error *(*check_reads)(struct target *target);
	// Opens the very file behind a mapping, or gives -1.
	int (*open_mapped)(struct target *target, const struct mapping *mapping);
	// Why an address cannot be read; NULL if the kind has no reason of its own.
	struct error *(*explain)(struct target *target, uint64_t address);
	struct error *(*explain_unknown_files)(const struct target *target);
	const char *missing_file_hint;
	// Appends threads of which only `tid` need be set.
	void (*list_threads)(struct target *target, struct threads *out);
	void (*capture)(struct target *target, struct threads *threads, thread_still_fn *still,
			void *arg);
	// Fills the thread's name, state, sleeps, tracer and inner id, for a target that can run.
	void (*read_status)(struct target *target, struct thread *thread);
	struct error *(*while_paused)(struct target *target, void (*read)(void *arg), void *arg);
};

struct target {
	const struct target_ops *ops;
	const struct arch *arch;
	bool is_windows;
	struct diagnostics *diagnostics; // NULL for an image
	pid_t pid, inner_pid;
	pid_t main_tid; // on Windows, where it is not the pid
	const char *title;
	struct crash crash;
	bool startup_read;
	uint64_t start_time_ns;
	struct strbuf command, command_words;
	struct strbuf environment; // NUL-ended NAME=VALUE entries

	VEC(struct mapping) mappings;
	size_t last_mapping; // the index of the one that was found last
	VEC(const struct module *) modules;
	bool modules_listed;
	struct map modules_by_start; // all that were ever listed
	struct map thread_records;   // their addresses, by the id in the target's own namespace

	struct page_cache *cache; // NULL where reading is only copying
	uint64_t flushes;
	struct bytemap files;	 // path to struct mapped_file
	struct map module_files; // module to struct mapped_file
	VEC(struct mapped_file *) open_files;
	struct bytemap texts;
	struct arena arena;
};

// Copies the path. Call target_sort_mappings() afterwards, unless they came in order.
void target_add_mapping(struct target *target, struct mapping mapping);
void target_sort_mappings(struct target *target);
// Fills `command` from NUL-ended words.
void target_set_command(struct target *target, const char *words, size_t len);
size_t target_read_own(struct target *target, uint64_t address, void *out, size_t len);
void target_close_files(struct target *target);
// Opens a regular file as if the folder `root` were /, whatever links the path goes through.
struct error *open_in_root(int root, const char *path, int *ret);
// The same for a path of Windows, with slashes: each of its names may be in another case here.
struct error *open_in_root_any_case(int root, const char *path, int *ret);

// Makes `found` the thread's capture, and copies its stacks. The caller frees the old ones.
void thread_take_capture(struct target *target, struct thread *thread, const struct capture *found);
// Replaces the capture of a thread that is stopped, and stays so until `still` is cleared.
void thread_take_registers(struct target *target, struct thread *thread,
			   const struct thread_registers *saved);
void capture_free_stacks(struct capture *capture);

struct page_cache *page_cache_create(void);
void page_cache_destroy(struct page_cache *cache);
// The number by which the call is named, or NO_SYSCALL.
long target_syscall_number(struct target *target, struct syscall call);
// The thread's pointer, for a CPU that has a `thread_record` (arch/kernel.h); 0 if it is not found.
uint64_t target_find_thread_record(struct target *target, pid_t tid);
