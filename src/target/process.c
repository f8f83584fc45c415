#include "target/process.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int open_entry(const struct process *process, const char *name, int flags)
{
	char path[64];
	snprintf(path, sizeof(path), "task/%d/%s", process->live_tid, name);
	return openat(process->folder, path, flags | O_CLOEXEC);
}

// A thread that has exited has no memory, so its statm is all zeros.
static bool has_memory(const struct process *process, pid_t tid)
{
	struct strbuf sizes = {0};
	procfs_read(process->folder, &sizes, "task/%d/statm", tid);
	bool found = strtol(strbuf_text(&sizes), NULL, 10) != 0;
	strbuf_deinit(&sizes);
	return found;
}

static bool find_live_thread(struct process *process)
{
	if (process->exited || has_memory(process, process->live_tid))
		return !process->exited;
	struct tid_list tids = {0};
	procfs_list_threads(process->folder, &tids);
	process->exited = true;
	for (size_t i = 0; i < tids.len && process->exited; i++) {
		process->live_tid = tids.items[i];
		process->exited = !has_memory(process, process->live_tid);
	}
	vec_deinit(&tids);
	return !process->exited;
}

static bool process_alive(struct target *target)
{
	struct process *process = (struct process *)target;
	struct pollfd ended = {.fd = process->pidfd, .events = POLLIN};
	process->exited |= poll(&ended, 1, 0) > 0;
	return find_live_thread(process);
}

// process_vm_readv is preferred, as /proc/PID/mem also reads guard pages and devices.
static ssize_t read_once(const struct process *process, uint64_t address, void *out, size_t len)
{
	if (process->memory >= 0)
		return pread(process->memory, out, len, (off_t)address);
	struct iovec local = {out, len}, remote = {(void *)address, len};
	return process_vm_readv(process->live_tid, &local, 1, &remote, 1, 0);
}

// After an exit or an exec(), /proc/PID/mem reads as empty. Until then a read at 0 fails instead,
// as nothing is mapped there.
static bool first_memory_is_gone(const struct process *process)
{
	uint8_t byte;
	return process->first_memory >= 0 && pread(process->first_memory, &byte, 1, 0) == 0;
}

static size_t process_read(struct target *target, uint64_t address, void *out, size_t len)
{
	struct process *process = (struct process *)target;
	process->was_lost |= process->exited;
	if (process->exited)
		return 0;
	ssize_t got = read_once(process, address, out, len);
	if (got < 0 && errno == ESRCH && find_live_thread(process))
		got = read_once(process, address, out, len);
	if (got > 0)
		return (size_t)got;
	int failure = got < 0 ? errno : 0;
	process->was_denied |= !process->exited && failure == EPERM;
	process->was_lost |= process->exited || failure == ESRCH || first_memory_is_gone(process);
	return 0;
}

// An exit after the last read does no harm. After an exec(), reads may have seemed to succeed.
static struct error *process_check_reads(struct target *target)
{
	struct process *process = (struct process *)target;
	bool was_replaced = first_memory_is_gone(process);
	bool is_alive = process_alive(target);
	if (is_alive && was_replaced)
		return error_hint(error_new(ERR_NO_PROCESS,
					    "%s started another program while it was read",
					    target->title),
				  "Try again, to see the new one.");
	if (process->was_lost)
		return error_hint(
			error_new(ERR_NO_PROCESS, "%s exited while it was read", target->title),
			"To look at a short-lived program, let jitglass start it: -- PROGRAM.");
	if (process->was_denied)
		return error_hint(
			error_new(ERR_DENIED, "%s became unreadable while it was read",
				  target->title),
			"It changed its user, or made itself non-dumpable. Run jitglass as root.");
	return NULL;
}

// "START-END rwxp OFFSET DEVICE INODE   PATH"
static void add_maps_line(struct target *target, char *line)
{
	struct mapping mapping = {.start = strtoull(line, &line, 16)};
	mapping.end = strtoull(line + (*line == '-'), &line, 16);
	if (strnlen(line, 5) < 5)
		return;
	mapping.prot = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
		       (line[3] == 'x' ? PROT_EXEC : 0);
	mapping.file_offset = strtoull(line + 5, &line, 16);
	line += strspn(line, " ");
	mapping.inode = strtoull(line + strcspn(line, " "), &line, 10);
	mapping.path = line + strspn(line, " ");
	// The list is read in pieces while it changes, so a range may come twice.
	if (target->mappings.len == 0 || mapping.start >= vec_last(&target->mappings)->end)
		target_add_mapping(target, mapping);
}

// Returns 0 or an errno. The last list stays once the process is gone.
static int read_maps(struct process *process)
{
	struct strbuf maps = {0};
	int failure = procfs_read(process->folder, &maps, "task/%d/maps", process->live_tid);
	if (!failure && maps.len) {
		process->target.mappings.len = 0;
		char *rest = NULL;
		for (char *line = strtok_r(maps.data, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest))
			add_maps_line(&process->target, line);
	}
	strbuf_deinit(&maps);
	return failure;
}

static void process_list_mappings(struct target *target)
{
	if (process_alive(target))
		read_maps((struct process *)target);
}

// The kernel counts it in ticks since boot, rounded down. It is rounded up here, so that a file
// which was written just before is not taken for a later one.
static uint64_t read_start_time(const struct process *process)
{
	enum { FIELDS_AFTER_NAME = 20 };
	struct strbuf fields = {0};
	procfs_read(process->folder, &fields, "stat");
	const char *field = strrchr(strbuf_text(&fields), ')');
	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	uint64_t ticks = field ? strtoull(field, NULL, 10) + 1 : 0;
	strbuf_deinit(&fields);
	return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
	       ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void process_read_startup(struct target *target)
{
	const struct process *process = (struct process *)target;
	struct strbuf words = {0};
	procfs_read(process->folder, &words, "task/%d/cmdline", process->live_tid);
	target_set_command(target, words.data, words.len);
	strbuf_deinit(&words);
	target->start_time_ns = read_start_time(process);
	procfs_read(process->folder, &target->environment, "task/%d/environ", process->live_tid);
}

static struct error *process_open_file(struct target *target, const char *path, int *ret)
{
	struct process *process = (struct process *)target;
	if (process->root < 0)
		return error_new(ERR_DENIED, "cannot open %s: the root of %s is closed to us", path,
				 target->title);
	if (path[0] == '/')
		return open_in_root(process->root, path, ret);
	int folder = open_entry(process, "cwd", O_PATH | O_DIRECTORY);
	if (folder < 0)
		return error_errno(errno, "cannot open %s", path);
	struct error *err = open_in_root(folder, path, ret);
	close(folder);
	return err;
}

static int open_if_inode(int folder, const char *path, uint64_t inode)
{
	struct stat status;
	if (fstatat(folder, path, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
	    (inode && status.st_ino != inode))
		return -1;
	return openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// /proc/PID/map_files opens any mapped file, but needs a capability. /proc/PID/exe needs none.
static int process_open_mapped(struct target *target, const struct mapping *mapping)
{
	const struct process *process = (struct process *)target;
	char path[64];
	snprintf(path, sizeof(path), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	int fd = open_if_inode(process->folder, path, 0);
	return fd >= 0 ? fd : open_if_inode(process->folder, "exe", mapping->inode);
}

static struct error *process_explain(struct target *target, uint64_t address)
{
	(void)address;
	if (process_alive(target))
		return NULL;
	return error_hint(error_new(ERR_NO_PROCESS, "%s has exited", target->title),
			  "To look at a short-lived program, let jitglass start it: -- PROGRAM.");
}

static void process_list_threads(struct target *target, struct threads *out)
{
	struct tid_list tids = {0};
	procfs_list_threads(((struct process *)target)->folder, &tids);
	vec_each (tid, &tids)
		vec_push(out, (struct thread){.tid = *tid});
	vec_deinit(&tids);
}

static void process_deinit(struct target *target)
{
	struct process *process = (struct process *)target;
	map_deinit(&process->waits);
	arena_deinit(&process->wait_storage);
	const int fds[] = {process->pidfd, process->folder, process->root, process->memory,
			   process->first_memory};
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

static const struct target_ops process_ops = {
	.is_running = true,
	.read = process_read,
	.open_file = process_open_file,
	.deinit = process_deinit,
	.list_mappings = process_list_mappings,
	.read_startup = process_read_startup,
	.alive = process_alive,
	.check_reads = process_check_reads,
	.open_mapped = process_open_mapped,
	.explain = process_explain,
	.list_threads = process_list_threads,
	.capture = process_capture,
	.read_status = process_read_status,
	.while_paused = process_while_paused,
};

static struct error *no_such_process(pid_t pid)
{
	return error_hint(error_new(ERR_NO_PROCESS, "there is no process %d", pid),
			  "'jitglass ps' lists the processes that hold JIT code.");
}

static struct error *check_status(struct process *process, const char *status)
{
	pid_t pid = process->target.pid;
	long leader = procfs_number(status, "Tgid");
	if (leader == 0)
		return no_such_process(pid);
	if (leader != pid)
		return error_hint(
			error_new(ERR_NO_PROCESS, "%d is a thread of process %ld", pid, leader),
			"Give the id of the process, %ld.", leader);
	long inner_pid = procfs_last_number(status, "NSpid");
	process->target.inner_pid = inner_pid ? (pid_t)inner_pid : pid;
	if (find_live_thread(process))
		return NULL;
	if (strchr("ZX", *procfs_field(status, "State")))
		return process_explain(&process->target, 0);
	return error_new(ERR_NO_JIT, "process %d has no memory: it is a kernel thread, or exiting",
			 pid);
}

// Listing the mappings takes a weaker right than reading them, so both are tried here.
static struct error *check_access(struct process *process)
{
	int failure = read_maps(process);
	uint8_t byte;
	if (!failure && read_once(process, 0, &byte, 1) < 0 && errno != EFAULT) {
		process->memory = open_entry(process, "mem", O_RDONLY);
		failure = process->memory < 0 ? errno : 0;
	}
	if (!failure)
		return NULL;
	TRY(process_explain(&process->target, 0));
	if (failure == EACCES || failure == EPERM)
		return procfs_explain_denial(process->folder, process->target.pid, "read");
	return error_errno(failure, "cannot read %s", process->target.title);
}

// A 32-bit program has nothing above 4 GB, and only modules of the target's own CPU count as
// native.
static void find_cpu(struct target *target)
{
	const struct arch *compat = target->arch->kernel->compat;
	if (!compat || !target->mappings.len || vec_last(&target->mappings)->start > UINT32_MAX)
		return;
	target->arch = compat;
	size_t count;
	const struct module *const *modules = target_modules(target, &count);
	for (size_t i = 0; i < count; i++)
		if (module_is_native(modules[i]))
			return;
	target->arch = arch_host();
	target->modules_listed = false;
}

static struct error *attach(struct process *process)
{
	pid_t pid = process->target.pid;
	process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", pid);
	process->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process->folder < 0 && process->pidfd >= 0 && errno == ENOENT)
		return error_hint(error_new(ERR_DENIED, "/proc hides process %d", pid),
				  "Run jitglass as the user of that process, or with sudo.");
	if (process->folder < 0)
		return errno == ENOENT ? no_such_process(pid)
				       : error_errno(errno, "cannot open %s", path);
	struct strbuf status = {0};
	procfs_read(process->folder, &status, "status");
	struct error *err = check_status(process, strbuf_text(&status));
	strbuf_deinit(&status);
	TRY(err);
	process->first_memory = open_entry(process, "mem", O_RDONLY);
	TRY(check_access(process));
	process->root = open_entry(process, "root", O_PATH | O_DIRECTORY);
	return NULL;
}

struct error *target_open_process(pid_t pid, const struct target_options *options,
				  struct target **ret)
{
	struct process *process = xmalloc(sizeof(*process));
	*process = (struct process){
		.target = {.ops = &process_ops,
			   .arch = arch_host(),
			   .diagnostics = options->diagnostics,
			   .pid = pid},
		.live_tid = pid,
		.root = -1,
		.memory = -1,
		.first_memory = -1,
	};
	struct target *target = &process->target;
	target->title = arena_printf(&target->arena, "process %d", pid);
	struct error *err = attach(process);
	if (err) {
		target_destroy(target);
		return err;
	}
	target->cache = page_cache_create();
	find_cpu(target);
	*ret = target;
	return NULL;
}
