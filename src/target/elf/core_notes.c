// The notes of a core, as the kernel, gcore and createdump write them (linux/elfcore.h).
#include <signal.h>
#include <sys/mman.h>
#include <sys/procfs.h>

#include "target/elf/core.h"

enum {
	STRINGS_MAX = 1 << 16,
	STRING_MAX = 128 << 10, // the kernel's own limit on one argument
	STARTUP_TEXT_MAX = 8 << 20,
	VECTOR_SIZE_MAX = 4096,	    // the kernel's has under 1,000 bytes
	VECTOR_DISTANCE_MAX = 4096, // from the auxiliary vector up to its random bytes
};

static bool take_struct(struct reader *body, void *out, size_t size)
{
	const uint8_t *data = reader_take(body, size);
	if (data)
		memcpy(out, data, size);
	return data != NULL;
}

// Debuggers give the signal with which they stopped the process, which is no crash.
static bool dumps_core(int signal)
{
	static const int signals[] = {SIGSEGV, SIGBUS, SIGILL,	SIGFPE,	 SIGABRT,
				      SIGTRAP, SIGSYS, SIGQUIT, SIGXCPU, SIGXFSZ};
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signals[i] == signal)
			return true;
	return false;
}

static void read_thread(struct core *core, struct reader *body)
{
	const struct arch_kernel *kernel = core->dump.target.arch->kernel;
	struct elf_prstatus status;
	if (!take_struct(body, &status, offsetof(struct elf_prstatus, pr_reg)))
		return;
	const uint8_t *registers = reader_take(body, kernel->note_registers_size);
	if (!registers)
		return;
	struct core_thread thread = {.tid = status.pr_pid};
	kernel->read_note_registers(registers, &thread.registers);
	vec_push(&core->threads, thread);
	if (!core->dump.target.crash.tid && dumps_core(status.pr_cursig))
		target_set_crash(&core->dump.target, thread.tid, status.pr_cursig, 0, 0);
}

static void read_signal(struct core *core, struct reader *body)
{
	siginfo_t info;
	struct crash crash = core->dump.target.crash;
	if (take_struct(body, &info, sizeof(info)) && crash.tid && info.si_signo == crash.signal &&
	    vec_last(&core->threads)->tid == crash.tid)
		target_set_crash(&core->dump.target, crash.tid, crash.signal, info.si_code,
				 (uintptr_t)info.si_addr);
}

static void read_process(struct core *core, struct reader *body)
{
	struct elf_prpsinfo info;
	if (!take_struct(body, &info, sizeof(info)))
		return;
	core->dump.target.pid = core->dump.target.inner_pid = info.pr_pid;
	memcpy(core->name, info.pr_fname, sizeof(core->name) - 1);
	const char *command = info.pr_psargs[0] ? info.pr_psargs : core->name;
	target_set_command(&core->dump.target, command, strnlen(command, sizeof(info.pr_psargs)));
}

// A count, a page size, that many {start, end, offset in pages}, and then as many paths.
static void read_files(struct core *core, struct reader *body)
{
	uint64_t count = reader_u64(body), page_size = reader_u64(body);
	if (count > reader_left(body) / 24)
		return;
	struct reader ranges = reader_sub(body, count * 24);
	while (reader_left(&ranges)) {
		struct mapping mapping = {.start = reader_u64(&ranges), .prot = PROT_READ};
		mapping.end = reader_u64(&ranges);
		mapping.file_offset = reader_u64(&ranges) * page_size;
		mapping.path = reader_string(body);
		if (!body->failed && mapping.start < mapping.end)
			target_add_mapping(&core->dump.target, mapping);
	}
}

void core_read_notes(struct core *core, struct bytes notes)
{
	struct reader r = reader_of(notes.data, notes.len);
	for (struct elf_note note; elf_next_note(&r, &note);) {
		if (note.type && note.type == core->dump.target.arch->kernel->thread_pointer_note &&
		    core->threads.len && strcmp(note.owner, "LINUX") == 0)
			vec_last(&core->threads)->registers.thread_pointer = reader_u64(&note.body);
		if (strcmp(note.owner, "CORE") != 0)
			continue;
		if (note.type == NT_PRSTATUS)
			read_thread(core, &note.body);
		else if (note.type == NT_FPREGSET && core->threads.len)
			vec_last(&core->threads)->vectors =
				(struct bytes){note.body.data, note.body.len};
		else if (note.type == NT_SIGINFO)
			read_signal(core, &note.body);
		else if (note.type == NT_PRPSINFO)
			read_process(core, &note.body);
		else if (note.type == NT_FILE)
			read_files(core, &note.body);
		else if (note.type == NT_AUXV)
			core->auxiliary_vector =
				(struct bytes){note.body.data, MIN(note.body.len, VECTOR_SIZE_MAX)};
	}
}

uint64_t core_auxiliary(const struct core *core, uint64_t type, size_t *index)
{
	struct reader r = reader_of(core->auxiliary_vector.data, core->auxiliary_vector.len);
	for (*index = 0; reader_left(&r); ++*index) {
		uint64_t found = reader_u64(&r), value = reader_u64(&r);
		if (found == type)
			return value;
	}
	return 0;
}

// The stack starts with argc, the arguments, 0, the environment, 0 and the auxiliary vector, above
// which are the random bytes that one of its entries points at.
static uint64_t find_vector_on_stack(struct core *core)
{
	size_t index;
	uint64_t bytes = core_auxiliary(core, AT_RANDOM, &index);
	for (uint64_t at = bytes - bytes % 8; bytes && bytes - at < VECTOR_DISTANCE_MAX; at -= 8)
		if (target_u64(&core->dump.target, at) == AT_RANDOM &&
		    target_u64(&core->dump.target, at + 8) == bytes)
			return at - index * sizeof(Elf64_auxv_t);
	return 0;
}

// Appends the strings of the array of pointers that ends before `end`, and returns its start.
static uint64_t read_strings_before(struct target *target, uint64_t end, struct strbuf *out)
{
	uint64_t start = end;
	while ((end - start) / 8 < STRINGS_MAX && target_u64(target, start - 8) > STRINGS_MAX)
		start -= 8;
	for (uint64_t at = start; at != end && out->len < STARTUP_TEXT_MAX; at += 8)
		if (target_read_string(target, target_u64(target, at), STRING_MAX, out))
			strbuf_add_char(out, '\0');
	return start;
}

void core_read_startup(struct target *target)
{
	uint64_t vector = find_vector_on_stack((struct core *)target), end = vector;
	if (!vector)
		return;
	// unsetenv() leaves more than one 0.
	while (vector - end < VECTOR_DISTANCE_MAX && target_u64(target, end - 8) == 0)
		end -= 8;
	struct strbuf last = {0}, before_last = {0};
	uint64_t start = read_strings_before(target, end, &last);
	bool has_environment = target_u64(target, start - 8) == 0;
	if (has_environment) {
		read_strings_before(target, start - 8, &before_last);
		strbuf_add_bytes(&target->environment, last.data, last.len);
	}
	const struct strbuf *words = has_environment ? &before_last : &last;
	if (words->len)
		target_set_command(target, words->data, words->len);
	strbuf_deinit(&last);
	strbuf_deinit(&before_last);
}
