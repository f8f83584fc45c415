// Reads a waiting thread without pausing it. The kernel shows its pc and sp, and its count of
// context switches proves that it did not run while its stack was copied.
#include <sys/syscall.h>
#include <unistd.h>

#include "target/process.h"

enum {
	PEEK_TRIES = 2,
	THREAD_DESCRIPTOR_MAX = 2304,
	STORAGE_ALIGNMENT_MAX = 128,
	WAITS_MAX = 1 << 16,
};

struct known_wait {
	struct syscall call;
	struct registers registers;
	long last_sleep; // a thread that has slept more often is in a later wait
};

static enum thread_state state_of_letter(char letter)
{
	switch (letter) {
	case 'R':
		return THREAD_RUNNING;
	case 'D':
		return THREAD_UNINTERRUPTIBLE;
	case 'T':
	case 't':
		return THREAD_STOPPED;
	case 'Z':
	case 'X':
	case '\0':
		return THREAD_EXITED;
	default:
		return THREAD_SLEEPING;
	}
}

void process_describe_thread(const struct process *process, struct thread *thread,
			     struct strbuf *status)
{
	procfs_read(process->folder, status, "task/%d/status", thread->tid);
	const char *text = strbuf_text(status), *name = procfs_field(text, "Name");
	thread->state = state_of_letter(*procfs_field(text, "State"));
	thread->sleeps = procfs_number(text, "voluntary_ctxt_switches");
	thread->tracer = (pid_t)procfs_number(text, "TracerPid");
	if (thread->state == THREAD_EXITED)
		return;
	size_t len = 0;
	for (; *name && *name != '\n' && len < sizeof(thread->name) - 1; name++) {
		bool escaped = name[0] == '\\' && name[1];
		name += escaped;
		thread->name[len++] = (char)(escaped && *name == 'n' ? '\n' : *name);
	}
	thread->name[len] = '\0';
	long inner_tid = procfs_last_number(text, "NSpid");
	thread->capture.inner_tid = inner_tid ? (pid_t)inner_tid : thread->tid;
}

void process_read_status(struct target *target, struct thread *thread)
{
	struct strbuf status = {0};
	process_describe_thread((struct process *)target, thread, &status);
	strbuf_deinit(&status);
}

static long context_switches(const struct strbuf *status)
{
	return procfs_number(strbuf_text(status), "voluntary_ctxt_switches") +
	       procfs_number(strbuf_text(status), "nonvoluntary_ctxt_switches");
}

// The pointer is to a vector that has, as its second entry, the storage right after that pointer.
static uint64_t find_pointer_above(struct target *target, uint64_t head)
{
	for (uint64_t at = head - head % 16; at - head + 16 < THREAD_DESCRIPTOR_MAX; at += 16) {
		uint64_t vector = target_u64(target, at);
		if (vector && !target_u64(target, at + 8) &&
		    target_u64(target, vector + 16) - (at + 16) < STORAGE_ALIGNMENT_MAX)
			return at;
	}
	return 0;
}

// glibc registers a list head inside each thread's descriptor, which starts at the thread pointer
// with a header that points at itself twice, or else ends at the thread pointer.
static uint64_t find_thread_pointer(struct target *target, pid_t tid)
{
	uint64_t head = 0;
	size_t size;
	if (syscall(SYS_get_robust_list, tid, &head, &size) < 0 || head < THREAD_DESCRIPTOR_MAX)
		return 0;
	if (target->arch->kernel->has_storage_above_pointer)
		return find_pointer_above(target, head);
	for (uint64_t at = head - head % 16; head - at < THREAD_DESCRIPTOR_MAX; at -= 16)
		if (target_u64(target, at) == at && target_u64(target, at + 16) == at)
			return at;
	return 0;
}

bool process_read_syscall(const struct process *process, pid_t tid, struct syscall *ret)
{
	struct strbuf text = {0};
	procfs_read(process->folder, &text, "task/%d/syscall", tid);
	bool waits = syscall_parse(strbuf_text(&text), ret);
	strbuf_deinit(&text);
	return waits;
}

void process_note_wait(struct process *process, const struct thread *thread,
		       const struct syscall *call)
{
	if (process->waits.len >= WAITS_MAX) {
		map_deinit(&process->waits);
		arena_deinit(&process->wait_storage);
	}
	union map_value *slot = map_insert(&process->waits, (uint64_t)thread->tid, NULL);
	if (!slot->pointer)
		slot->pointer = arena_new(&process->wait_storage, struct known_wait);
	*(struct known_wait *)slot->pointer = (struct known_wait){
		*call, thread->capture.registers, thread->sleeps + SLEEPS_OF_A_PAUSE};
}

// A wait that was paused at each look would begin its timeout anew each time, and never end.
static struct registers registers_in(struct process *process, const struct thread *thread,
				     const struct syscall *call)
{
	const union map_value *slot = map_find(&process->waits, (uint64_t)thread->tid);
	const struct known_wait *known = slot ? slot->pointer : NULL;
	if (known && thread->sleeps <= known->last_sleep &&
	    memcmp(&known->call, call, sizeof(*call)) == 0)
		return known->registers;
	const uint8_t *order = process->target.arch->kernel->syscall_arguments;
	struct registers registers = {0};
	for (size_t i = 0; call->number >= 0 && i < SYSCALL_ARGUMENT_COUNT; i++)
		registers_set(&registers, order[i], call->arguments[i]);
	registers_set(&registers, REGISTER_SP, call->sp);
	// As a pause or a core would show it.
	unsigned back = call->number >= 0 ? process->target.arch->kernel->restart_distance : 0;
	registers_set(&registers, REGISTER_PC, call->pc - back);
	return registers;
}

static bool stood_still(struct process *process, pid_t tid, const struct syscall *call,
			struct strbuf *status)
{
	long switches = context_switches(status);
	struct syscall again;
	bool waits = process_read_syscall(process, tid, &again);
	procfs_read(process->folder, status, "task/%d/status", tid);
	return waits && memcmp(call, &again, sizeof(again)) == 0 &&
	       switches == context_switches(status);
}

static bool peek_once(struct process *process, struct thread *thread, struct strbuf *status,
		      thread_still_fn *still, void *arg)
{
	struct target *target = &process->target;
	struct syscall call;
	if (!process_read_syscall(process, thread->tid, &call))
		return false;
	target_flush(target);
	struct capture found = {
		.tid = thread->tid,
		.inner_tid = thread->capture.inner_tid,
		.registers = registers_in(process, thread, &call),
		.thread_pointer =
			target->arch->kernel->thread_record.tid
				? target_find_thread_record(target, thread->capture.inner_tid)
				: find_thread_pointer(target, thread->tid),
	};
	struct thread before = *thread;
	thread->syscall = target_syscall_number(target, call);
	thread_take_capture(target, thread, &found);
	still(arg, thread);
	bool held = stood_still(process, thread->tid, &call, status);
	capture_free_stacks(held ? &before.capture : &thread->capture);
	if (!held)
		*thread = before;
	return held;
}

void process_peek_thread(struct process *process, struct thread *thread, struct strbuf *status,
			 thread_still_fn *still, void *arg)
{
	for (int i = 0; i < PEEK_TRIES; i++) {
		if (i > 0)
			process_describe_thread(process, thread, status);
		if (thread->state == THREAD_RUNNING || thread->state == THREAD_EXITED ||
		    peek_once(process, thread, status, still, arg))
			break;
	}
}
