// The notes of a core, as the kernel, gcore and createdump write them (linux/elfcore.h).
#include <signal.h>
#include <sys/mman.h>

#include "target/elf/core.h"

#include "target/signal_frame.h"

enum {
	STRINGS_MAX = 1 << 16,
	STRING_MAX = 128 << 10, // the kernel's own limit on one argument
	STARTUP_TEXT_MAX = 8 << 20,
	VECTOR_SIZE_MAX = 4096,	    // the kernel's has under 1,000 bytes
	VECTOR_DISTANCE_MAX = 4096, // from the auxiliary vector up to its random bytes
};

// struct elf_prstatus and struct elf_prpsinfo, as far as they are alike for both sizes of a word.
enum { STATUS_SIGNAL = 12, STATUS_IDS_SIZE = 16, PROCESS_NAME_SIZE = 16, PROCESS_WORDS_SIZE = 80 };

static unsigned word_of(const struct core *core)
{
	return core->dump.target.arch->word_size;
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
	size_t word = word_of(core);
	reader_take(body, STATUS_SIGNAL);
	int signal = (int16_t)reader_u32(body);
	reader_take(body, 2 * word); // the pending signals, and the blocked ones
	struct reader ids = reader_sub(body, STATUS_IDS_SIZE);
	reader_take(body, 8 * word); // four times
	const uint8_t *registers = reader_take(body, kernel->note_registers_size);
	if (!registers)
		return;
	struct core_thread thread = {.tid = (pid_t)reader_u32(&ids)};
	kernel->read_note_registers(registers, &thread.registers);
	vec_push(&core->threads, thread);
	if (!core->dump.target.crash.tid && dumps_core(signal))
		target_set_crash(&core->dump.target, thread.tid, signal, 0, 0);
}

static void read_signal(struct core *core, struct reader *body)
{
	struct signal_info info = signal_info_parse(body, word_of(core));
	struct crash crash = core->dump.target.crash;
	if (!body->failed && crash.tid && info.signal == crash.signal &&
	    vec_last(&core->threads)->tid == crash.tid)
		target_set_crash(&core->dump.target, crash.tid, crash.signal, info.code,
				 info.address);
}

static void read_process(struct core *core, struct reader *body)
{
	reader_take(body,
		    3 * (size_t)word_of(core)); // its state, its flags, and its user and group
	struct reader ids = reader_sub(body, STATUS_IDS_SIZE);
	const uint8_t *name = reader_take(body, PROCESS_NAME_SIZE);
	const char *words = (const char *)reader_take(body, PROCESS_WORDS_SIZE);
	if (body->failed)
		return;
	core->dump.target.pid = core->dump.target.inner_pid = (pid_t)reader_u32(&ids);
	memcpy(core->name, name, sizeof(core->name) - 1);
	const char *command = words[0] ? words : core->name;
	target_set_command(&core->dump.target, command, strnlen(command, PROCESS_WORDS_SIZE));
}

// A count, a page size, that many {start, end, offset in pages}, and then as many paths.
static void read_files(struct core *core, struct reader *body)
{
	size_t word = word_of(core);
	uint64_t count = reader_uint(body, word), page_size = reader_uint(body, word);
	if (count > reader_left(body) / (3 * word))
		return;
	struct reader ranges = reader_sub(body, count * 3 * word);
	while (reader_left(&ranges)) {
		struct mapping mapping = {.start = reader_uint(&ranges, word), .prot = PROT_READ};
		mapping.end = reader_uint(&ranges, word);
		mapping.file_offset = reader_uint(&ranges, word) * page_size;
		mapping.path = reader_string(body);
		if (!body->failed && mapping.start < mapping.end)
			target_add_mapping(&core->dump.target, mapping);
	}
}

static void read_note_of_cpu(struct core *core, struct elf_note *note)
{
	const struct arch_kernel *kernel = core->dump.target.arch->kernel;
	struct core_thread *thread = vec_last(&core->threads);
	if (note->type == kernel->vector_note)
		thread->vectors = (struct bytes){note->body.data, note->body.len};
	if (note->type == kernel->thread_pointer_note &&
	    reader_take(&note->body, kernel->thread_pointer_offset))
		thread->registers.thread_pointer = reader_uint(&note->body, word_of(core));
}

void core_read_notes(struct core *core, struct bytes notes)
{
	struct reader r = reader_of(notes.data, notes.len);
	for (struct elf_note note; elf_next_note(&r, &note);) {
		if (note.type && core->threads.len && strcmp(note.owner, "LINUX") == 0)
			read_note_of_cpu(core, &note);
		if (strcmp(note.owner, "CORE") != 0)
			continue;
		if (note.type == NT_PRSTATUS)
			read_thread(core, &note.body);
		else if (note.type == NT_FPREGSET && core->threads.len &&
			 !core->dump.target.arch->kernel->vector_note)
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
		uint64_t found = reader_uint(&r, word_of(core)),
			 value = reader_uint(&r, word_of(core));
		if (found == type)
			return value;
	}
	return 0;
}

// The stack starts with argc, the arguments, 0, the environment, 0 and the auxiliary vector, above
// which are the random bytes that one of its entries points at.
static uint64_t find_vector_on_stack(struct core *core)
{
	size_t index, word = word_of(core);
	uint64_t bytes = core_auxiliary(core, AT_RANDOM, &index);
	for (uint64_t at = bytes - bytes % word; bytes && bytes - at < VECTOR_DISTANCE_MAX;
	     at -= word)
		if (target_word(&core->dump.target, at) == AT_RANDOM &&
		    target_word(&core->dump.target, at + word) == bytes)
			return at - index * 2 * word;
	return 0;
}

// Appends the strings of the array of pointers that ends before `end`, and returns its start.
static uint64_t read_strings_before(struct target *target, uint64_t end, struct strbuf *out)
{
	uint64_t start = end, word = target->arch->word_size;
	while ((end - start) / word < STRINGS_MAX &&
	       target_word(target, start - word) > STRINGS_MAX)
		start -= word;
	for (uint64_t at = start; at != end && out->len < STARTUP_TEXT_MAX; at += word)
		if (target_read_string(target, target_word(target, at), STRING_MAX, out))
			strbuf_add_char(out, '\0');
	return start;
}

void core_read_startup(struct target *target)
{
	uint64_t vector = find_vector_on_stack((struct core *)target), end = vector;
	uint64_t word = target->arch->word_size;
	if (!vector)
		return;
	// unsetenv() leaves more than one 0.
	while (vector - end < VECTOR_DISTANCE_MAX && target_word(target, end - word) == 0)
		end -= word;
	struct strbuf last = {0}, before_last = {0};
	uint64_t start = read_strings_before(target, end, &last);
	bool has_environment = target_word(target, start - word) == 0;
	if (has_environment) {
		read_strings_before(target, start - word, &before_last);
		strbuf_add_bytes(&target->environment, last.data, last.len);
	}
	const struct strbuf *words = has_environment ? &before_last : &last;
	if (words->len)
		target_set_command(target, words->data, words->len);
	strbuf_deinit(&last);
	strbuf_deinit(&before_last);
}
