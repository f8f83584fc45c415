// The kernel lets new threads inherit only events that are tied to one CPU. So there is an event
// for each thread and CPU, and all those of a CPU write into one ring.
#include "profile/profiler.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/kernel.h"
#include "base/clock.h"
#include "base/map.h"
#include "target/procfs.h"

enum {
	RECORD_SIZE_MAX = 1 << 16,
	STACK_BYTES = RECORD_SIZE_MAX - 512, // each sample takes this much of a ring, used or not
	RING_SIZE_MIN = 2 * RECORD_SIZE_MAX,
	RING_SIZE_MAX = 8 << 20,
	ALL_RINGS_SIZE_MAX = 64 << 20,
	THREAD_LIST_ROUNDS = 4,
	THREADS_REMEMBERED_MAX = 1 << 16,
};

struct ring {
	int cpu;
	int fd; // of an idle event on ourselves, so that no thread's exit takes the ring away
	struct perf_event_mmap_page *control; // NULL until it is mapped
	uint64_t mark;
};

struct perf_sampler {
	pid_t pid;
	struct perf_event_attr attributes;
	size_t ring_size;
	VEC(struct ring) rings;
	VEC(int) events;
	// A thread that starts while events are being opened may inherit some and get its own too.
	// Only the samples of one family count: the events that were opened on one thread.
	struct map family_of_event, family_of_thread;
	uint64_t lost;
	uint8_t record[RECORD_SIZE_MAX];
};

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr software_event(uint64_t kind)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = kind,
		.disabled = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static struct perf_event_attr sampling_event(uint32_t rate_hz)
{
	struct perf_event_attr attributes = software_event(PERF_COUNT_SW_CPU_CLOCK);
	attributes.sample_period = NS_PER_SECOND / rate_hz;
	attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes.sample_stack_user = STACK_BYTES;
	const struct arch_kernel *kernel = arch_host()->kernel;
	for (size_t i = 0; i < kernel->perf_register_count; i++)
		attributes.sample_regs_user |= UINT64_C(1) << kernel->perf_registers[i].kernel;
	attributes.inherit = 1;
	attributes.wakeup_events = 1; // code has to be identified before it can be freed
	return attributes;
}

static void unmap_rings(struct perf_sampler *sampler)
{
	vec_each (ring, &sampler->rings) {
		if (ring->control)
			munmap(ring->control, (size_t)getpagesize() + sampler->ring_size);
		ring->control = NULL;
	}
}

static bool map_rings(struct perf_sampler *sampler)
{
	vec_each (ring, &sampler->rings) {
		void *start = mmap(NULL, (size_t)getpagesize() + sampler->ring_size,
				   PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
		if (start == MAP_FAILED) {
			unmap_rings(sampler);
			return false;
		}
		ring->control = start;
	}
	return true;
}

static struct error *open_rings(struct perf_sampler *sampler, int wake_fd)
{
	struct perf_event_attr idle = software_event(PERF_COUNT_SW_DUMMY);
	idle.exclude_kernel = 1;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		int fd = open_event(&idle, 0, cpu);
		if (fd < 0 && errno != ENODEV) // that is a CPU which is switched off
			return error_errno(errno, "perf_event_open");
		if (fd >= 0)
			vec_push(&sampler->rings, (struct ring){.cpu = cpu, .fd = fd});
	}
	// An ordinary user may lock only so much memory.
	sampler->ring_size = RING_SIZE_MAX;
	while (sampler->ring_size * sampler->rings.len > ALL_RINGS_SIZE_MAX ||
	       !map_rings(sampler)) {
		if (sampler->ring_size == RING_SIZE_MIN)
			return error_new(ERR_LIMIT, "no memory can be locked for perf's buffers");
		sampler->ring_size /= 2;
	}
	vec_each (ring, &sampler->rings)
		epoll_ctl(wake_fd, EPOLL_CTL_ADD, ring->fd,
			  &(struct epoll_event){.events = EPOLLIN});
	return NULL;
}

static struct error *open_family(struct perf_sampler *sampler, pid_t tid)
{
	vec_each (ring, &sampler->rings) {
		int fd = open_event(&sampler->attributes, tid, ring->cpu);
		if (fd < 0 && errno == EACCES && !sampler->attributes.exclude_kernel) {
			sampler->attributes.exclude_kernel = 1;
			fd = open_event(&sampler->attributes, tid, ring->cpu);
		}
		if (fd < 0)
			return errno == ESRCH ? NULL : error_errno(errno, "perf_event_open");
		vec_push(&sampler->events, fd);
		uint64_t id = 0;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
			return error_errno(errno, "cannot direct perf's samples");
		map_insert(&sampler->family_of_event, id, NULL)->number = (uint64_t)tid;
	}
	return NULL;
}

// A thread that is not covered yet may start another, so the list is read until it has no news.
static struct error *open_events(struct perf_sampler *sampler)
{
	char *path = xasprintf("/proc/%d", sampler->pid);
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	free(path);
	struct tid_list tids = {0};
	struct map covered = {0};
	struct error *err = NULL;
	for (size_t round = 0, known = SIZE_MAX; round < THREAD_LIST_ROUNDS && known != covered.len;
	     round++) {
		known = covered.len;
		procfs_list_threads(folder, &tids);
		vec_each (tid, &tids) {
			bool is_new;
			map_insert(&covered, (uint64_t)*tid, &is_new);
			if (is_new && !err)
				err = open_family(sampler, *tid);
		}
	}
	map_deinit(&covered);
	vec_deinit(&tids);
	if (folder >= 0)
		close(folder);
	return err;
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

struct error *perf_sampler_create(uint32_t rate_hz, int wake_fd, struct perf_sampler **ret)
{
	struct perf_sampler *sampler = xcalloc(1, sizeof(*sampler));
	sampler->attributes = sampling_event(rate_hz);
	allow_many_descriptors();
	struct error *err = open_rings(sampler, wake_fd);
	if (err)
		perf_sampler_destroy(sampler);
	else
		*ret = sampler;
	return err;
}

struct error *perf_sampler_attach(struct perf_sampler *sampler, pid_t pid,
				  struct diagnostics *diagnostics)
{
	sampler->pid = pid;
	TRY(open_events(sampler));
	if (sampler->attributes.exclude_kernel)
		diagnostics_warn(diagnostics,
				 "time inside system calls is not sampled: that takes "
				 "CAP_PERFMON, or kernel.perf_event_paranoid of 1 or less");
	return NULL;
}

void perf_sampler_destroy(struct perf_sampler *sampler)
{
	if (!sampler)
		return;
	vec_each (fd, &sampler->events)
		close(*fd);
	unmap_rings(sampler);
	vec_each (ring, &sampler->rings)
		close(ring->fd);
	vec_deinit(&sampler->events);
	vec_deinit(&sampler->rings);
	map_deinit(&sampler->family_of_event);
	map_deinit(&sampler->family_of_thread);
	free(sampler);
}

void perf_sampler_start(struct perf_sampler *sampler)
{
	vec_each (fd, &sampler->events)
		ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_sampler_stop(struct perf_sampler *sampler)
{
	vec_each (fd, &sampler->events)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_sampler_lost(const struct perf_sampler *sampler)
{
	return sampler->lost;
}

static bool is_counted(struct perf_sampler *sampler, pid_t tid, uint64_t event)
{
	const union map_value *family = map_find(&sampler->family_of_event, event);
	if (sampler->family_of_thread.len > THREADS_REMEMBERED_MAX)
		map_deinit(&sampler->family_of_thread);
	union map_value *chosen = map_insert(&sampler->family_of_thread, (uint64_t)tid, NULL);
	if (family && !chosen->number)
		chosen->number = family->number;
	return family && chosen->number == family->number;
}

static void read_sample(struct perf_sampler *sampler, struct reader *r, bool in_kernel,
			perf_visit_fn *visit, void *arg)
{
	pid_t pid = (pid_t)reader_u32(r);
	struct capture capture = {.arch = arch_host(), .tid = (pid_t)reader_u32(r)};
	const struct arch_kernel *kernel = capture.arch->kernel;
	uint64_t time = reader_u64(r);
	uint64_t event = reader_u64(r);
	// Child processes inherit the events too.
	if (pid != sampler->pid || !is_counted(sampler, capture.tid, event))
		return;
	uint64_t abi = reader_u64(r);
	if (abi == PERF_SAMPLE_REGS_ABI_32)
		capture.arch = kernel->compat;
	if (abi == PERF_SAMPLE_REGS_ABI_NONE || !capture.arch)
		return;
	for (size_t i = 0; i < kernel->perf_register_count; i++)
		registers_set(&capture.registers, kernel->perf_registers[i].ours, reader_u64(r));
	capture_narrow_registers(&capture);
	uint64_t room = reader_u64(r);
	uint8_t *stack = sampler->record + r->pos;
	reader_take(r, room);
	uint64_t used = room ? reader_u64(r) : 0;
	capture.stacks[0] =
		(struct stack_copy){capture.registers.value[REGISTER_SP], stack, MIN(used, room)};
	if (!r->failed)
		visit(arg, &capture, time, in_kernel);
}

// A record may wrap around the end of its ring.
static void copy_out(const struct perf_sampler *sampler, const struct ring *ring, uint64_t position,
		     void *out, size_t len)
{
	const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
	size_t start = position % sampler->ring_size;
	size_t first = MIN(len, sampler->ring_size - start);
	memcpy(out, data + start, first);
	memcpy((uint8_t *)out + first, data, len - first);
}

static void drain_ring(struct perf_sampler *sampler, struct ring *ring, perf_visit_fn *visit,
		       void *arg)
{
	for (uint64_t tail = ring->control->data_tail; tail < ring->mark;) {
		struct perf_event_header header;
		copy_out(sampler, ring, tail, &header, sizeof(header));
		size_t size = MAX(header.size, sizeof(header));
		copy_out(sampler, ring, tail, sampler->record, size);
		tail += size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);

		struct reader r = reader_of(sampler->record, size);
		reader_take(&r, sizeof(header));
		bool in_kernel =
			(header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
		if (header.type == PERF_RECORD_SAMPLE)
			read_sample(sampler, &r, in_kernel, visit, arg);
		else if (header.type == PERF_RECORD_LOST && reader_take(&r, sizeof(uint64_t)))
			sampler->lost += reader_u64(&r);
	}
}

bool perf_sampler_mark(struct perf_sampler *sampler)
{
	bool any = false;
	vec_each (ring, &sampler->rings) {
		ring->mark = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		any |= ring->mark != ring->control->data_tail;
	}
	return any;
}

void perf_sampler_drain(struct perf_sampler *sampler, perf_visit_fn *visit, void *arg)
{
	vec_each (ring, &sampler->rings)
		drain_ring(sampler, ring, visit, arg);
}
