// The survivor that cleans up a launched program.
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launch/job.h"
#include "launch/survivor.h"

enum { NOTES_MAX = 1 << 16 };

// A process, or one of its breakpoints.
struct note {
	pid_t pid;
	uint8_t replaced[BREAKPOINT_SIZE_MAX];
	uint64_t address; // 0 for the process itself
};

// We may die at any moment, so there are two lists: one stays valid while the other is written.
struct guardian_notes {
	atomic_int current;
	struct note_list {
		size_t len;
		struct note items[NOTES_MAX];
	} lists[2];
};

static void remove_breakpoint(const struct note *note)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/mem", note->pid);
	int memory = open(path, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return;
	// The process may have run another program since the note was made.
	const struct arch_kernel *kernel = arch_host()->kernel;
	uint8_t found[BREAKPOINT_SIZE_MAX];
	size_t size = kernel->breakpoint_size;
	if (pread(memory, found, size, (off_t)note->address) == (ssize_t)size &&
	    memcmp(found, kernel->breakpoint, size) == 0)
		(void)!pwrite(memory, note->replaced, size, (off_t)note->address);
	close(memory);
}

struct charge {
	const struct guardian_notes *notes;
	pid_t session;
};

static void take_over(const void *arg)
{
	const struct charge *charge = arg;
	const struct note_list *list = &charge->notes->lists[charge->notes->current];
	vec_each (note, list)
		if (note->address)
			remove_breakpoint(note);
	struct job job = {.session = charge->session};
	vec_each (note, list)
		job_add(&job, note->pid, 0);
	job_ask(&job, SIGTERM);
	job_finish(&job, NULL, false);
}

struct error *guardian_start(struct guardian *guardian)
{
	void *notes = mmap(NULL, sizeof(*guardian->notes), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (notes == MAP_FAILED)
		return error_errno(errno, "cannot map memory");
	guardian->notes = notes;
	return survivor_start(&guardian->survivor, take_over, &(struct charge){notes, getsid(0)});
}

static struct note_list *draft(struct guardian *guardian)
{
	return &guardian->notes->lists[!guardian->notes->current];
}

void guardian_begin(struct guardian *guardian)
{
	draft(guardian)->len = 0;
}

void guardian_add(struct guardian *guardian, pid_t pid, const struct breakpoints *breakpoints)
{
	struct note_list *list = draft(guardian);
	if (list->len + 1 + breakpoints->len > NOTES_MAX)
		return;
	list->items[list->len++] = (struct note){.pid = pid};
	vec_each (breakpoint, breakpoints) {
		if (!breakpoint->armed)
			continue;
		struct note *note = &list->items[list->len++];
		*note = (struct note){.pid = pid, .address = breakpoint->address};
		memcpy(note->replaced, breakpoint->replaced, sizeof(note->replaced));
	}
}

void guardian_commit(struct guardian *guardian)
{
	guardian->notes->current = !guardian->notes->current;
}

void guardian_dismiss(struct guardian *guardian)
{
	survivor_dismiss(&guardian->survivor);
	if (guardian->notes)
		munmap(guardian->notes, sizeof(*guardian->notes));
	guardian->notes = NULL;
}
