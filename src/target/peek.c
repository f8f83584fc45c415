// Reads a waiting thread without pausing it. The kernel shows its rip and rsp, and its count of
// context switches proves that it did not run while its stack was copied.
#include <sys/syscall.h>
#include <unistd.h>

#include "target/process.h"

enum { PEEK_TRIES = 2, THREAD_DESCRIPTOR_MAX = 2304 };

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

static long context_switches(const struct strbuf *status)
{
	return procfs_number(strbuf_text(status), "voluntary_ctxt_switches") +
	       procfs_number(strbuf_text(status), "nonvoluntary_ctxt_switches");
}

// glibc registers a list head inside each thread's descriptor, which starts at the thread pointer
// with a header that points at itself twice.
static uint64_t find_thread_pointer(struct target *target, pid_t tid)
{
	uint64_t head = 0;
	size_t size;
	if (syscall(SYS_get_robust_list, tid, &head, &size) < 0 || head < THREAD_DESCRIPTOR_MAX)
		return 0;
	for (uint64_t at = head - head % 16; head - at < THREAD_DESCRIPTOR_MAX; at -= 16)
		if (target_u64(target, at) == at && target_u64(target, at + 16) == at)
			return at;
	return 0;
}

// "running", or "NUMBER [six arguments] SP PC", with no arguments if the number is -1.
static bool parse_syscall_file(const char *text, long *number, struct registers *registers)
{
	static const enum cpu_register order[] = {CPU_RDI, CPU_RSI, CPU_RDX, CPU_R10,
						  CPU_R8,  CPU_R9,  CPU_RSP, CPU_RIP};
	char *rest;
	*number = strtol(text, &rest, 10);
	if (rest == text)
		return false;
	for (size_t i = *number < 0 ? ARRAY_LEN(order) - 2 : 0; i < ARRAY_LEN(order); i++)
		registers_set(registers, order[i], strtoull(rest, &rest, 16));
	return registers->value[CPU_RIP] != 0;
}

struct peek {
	struct process *process;
	struct strbuf status, call, call_again;
};

static bool stood_still(struct peek *peek, pid_t tid)
{
	long switches = context_switches(&peek->status);
	procfs_read(peek->process->folder, &peek->call_again, "task/%d/syscall", tid);
	procfs_read(peek->process->folder, &peek->status, "task/%d/status", tid);
	return strcmp(strbuf_text(&peek->call), strbuf_text(&peek->call_again)) == 0 &&
	       switches == context_switches(&peek->status);
}

static bool peek_once(struct peek *peek, struct thread *thread, thread_still_fn *still, void *arg)
{
	struct target *target = &peek->process->target;
	process_describe_thread(peek->process, thread, &peek->status);
	if (thread->state == THREAD_RUNNING || thread->state == THREAD_EXITED)
		return false;
	struct capture found = {.tid = thread->tid, .inner_tid = thread->capture.inner_tid};
	long number;
	procfs_read(peek->process->folder, &peek->call, "task/%d/syscall", thread->tid);
	if (!parse_syscall_file(strbuf_text(&peek->call), &number, &found.registers))
		return false;
	target_flush(target);
	found.thread_pointer = find_thread_pointer(target, thread->tid);
	struct thread before = *thread;
	thread->syscall = MAX(number, NO_SYSCALL);
	thread_take_capture(target, thread, &found);
	still(arg, thread);
	bool held = stood_still(peek, thread->tid);
	capture_free_stacks(held ? &before.capture : &thread->capture);
	if (!held)
		*thread = before;
	return held;
}

void process_peek_thread(struct process *process, struct thread *thread, thread_still_fn *still,
			 void *arg)
{
	struct peek peek = {.process = process};
	for (int i = 0; i < PEEK_TRIES; i++)
		if (peek_once(&peek, thread, still, arg) || thread->state == THREAD_RUNNING)
			break;
	strbuf_deinit(&peek.status);
	strbuf_deinit(&peek.call);
	strbuf_deinit(&peek.call_again);
}
