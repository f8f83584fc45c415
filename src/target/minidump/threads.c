// The threads, the exception, and the command line and environment, which a thread leads to.
#include "arch/isa.h"
#include "base/text.h"
#include "target/minidump/minidump.h"
#include "target/signal_frame.h"

enum {
	THREAD_SIZE = 48,
	THREADS_MAX = 1 << 17,
	NAME_SIZE = 12,
	INFO_SIZE = 64,
	INFO_START_ADDRESS = 48,
	EXCEPTION_CODE = 8,
	EXCEPTION_ADDRESS = 24,
	EXCEPTION_CONTEXT = 160,

	// WOW64 keeps a thread's 32-bit registers behind a slot of the 64-bit TEB (winternl.h).
	EMULATOR_SLOT = 0x1488,
	EMULATOR_CONTEXT = 4,
	EMULATOR_CONTEXT_SIZE = 0xcc,
	EMULATED_BLOCK = 0x2000, // from that TEB to the 32-bit one

	TEXT_UNITS_MAX = 1 << 15,
	ENVIRONMENT_SIZE_MAX = 1 << 20,
};

static struct minidump_thread *find_thread(struct minidump *md, uint32_t tid)
{
	const union map_value *found = map_find(&md->threads_by_id, tid);
	return found ? &md->threads.items[found->number] : NULL;
}

void minidump_read_threads(struct minidump *md)
{
	for (struct reader r = minidump_list(md, STREAM_THREADS, THREAD_SIZE);
	     reader_left(&r) && md->threads.len < THREADS_MAX;) {
		uint32_t tid = reader_u32(&r);
		reader_take(&r, 3 * sizeof(uint32_t)); // how it is scheduled
		struct minidump_thread thread = {(pid_t)tid, .environment_block = reader_u64(&r)};
		uint64_t stack = reader_u64(&r), size = reader_u32(&r);
		vec_push(&md->pieces, (struct minidump_piece){stack, size, reader_u32(&r)});
		thread.context = minidump_take_location(md, &r);
		if (thread.tid <= 0 || find_thread(md, tid))
			continue;
		map_insert(&md->threads_by_id, tid, NULL)->number = md->threads.len;
		vec_push(&md->threads, thread);
	}
	for (struct reader r = minidump_list(md, STREAM_THREAD_NAMES, NAME_SIZE);
	     reader_left(&r);) {
		struct minidump_thread *thread = find_thread(md, reader_u32(&r));
		uint64_t name = reader_u64(&r);
		if (thread && !thread->name)
			thread->name = minidump_string(md, name);
	}
}

// A debugger that breaks in makes an exception of its own, and so does a tool that wants a dump.
static bool is_crash(struct target *target, uint32_t code, uint64_t pc)
{
	const struct module *module = target_module_at(target, pc);
	if (code != WINDOWS_BREAKPOINT)
		return code >> 31 && code != WINDOWS_WAKE_DEBUGGER;
	uint8_t bytes[INSN_LENGTH_MAX];
	size_t len = target_read_some(target, pc, bytes, sizeof(bytes));
	struct insn insn;
	return len && !(module && module_is_library(module, "ntdll")) &&
	       target->arch->isa->decode(NULL, bytes, len, pc, &insn) && insn.flow == FLOW_TRAP;
}

// The thread has gone on into the handlers, so it is shown as it was at the exception.
static void read_exception(struct minidump *md)
{
	struct target *target = &md->dump.target;
	struct reader r =
		reader_of(md->streams[STREAM_EXCEPTION].data, md->streams[STREAM_EXCEPTION].len);
	struct minidump_thread *thread = find_thread(md, reader_u32(&r));
	reader_seek(&r, EXCEPTION_CODE);
	uint32_t code = reader_u32(&r);
	reader_seek(&r, EXCEPTION_ADDRESS);
	uint64_t pc = reader_u64(&r), count = (uint32_t)reader_u64(&r);
	reader_u64(&r); // the kind of access
	uint64_t address = reader_uint(&r, target->arch->word_size);
	reader_seek(&r, EXCEPTION_CONTEXT);
	struct bytes context = minidump_take_location(md, &r);
	if (!thread || !is_crash(target, code, pc))
		return;
	// Windows gives the highest address where the CPU has not told it.
	bool has_address = (code == WINDOWS_ACCESS_VIOLATION || code == WINDOWS_IN_PAGE_ERROR) &&
			   count >= 2 && address != UINT64_MAX;
	target->crash =
		(struct crash){thread->tid, (int)code, has_address, has_address ? address : 0};
	struct registers registers = {0};
	target->arch->windows->read_context(context, &registers, NULL);
	if (!md->is_emulated && registers_have(&registers, REGISTER_PC))
		thread->context = context;
}

// The system lists threads in the order of their making.
static pid_t find_main_thread(struct minidump *md)
{
	size_t size = INFO_SIZE;
	uint64_t entry = 0;
	vec_each (listed, &md->modules)
		entry = listed->module.is_program ? listed->module.entry : entry;
	struct reader list = minidump_sized_list(md, STREAM_THREAD_INFO, &size);
	if (!entry || !reader_left(&list))
		return md->threads.items[0].tid;
	while (reader_left(&list)) {
		struct reader r = reader_sub(&list, size);
		uint32_t tid = reader_u32(&r);
		reader_seek(&r, INFO_START_ADDRESS);
		if (reader_u64(&r) == entry)
			return (pid_t)tid;
	}
	return 0;
}

void minidump_complete_threads(struct minidump *md)
{
	struct target *target = &md->dump.target;
	vec_each (thread, &md->threads) {
		if (!md->is_emulated)
			break;
		uint64_t saved = target_u64(target, thread->environment_block + EMULATOR_SLOT);
		thread->context =
			dump_view(target, saved + EMULATOR_CONTEXT, EMULATOR_CONTEXT_SIZE);
		thread->environment_block += EMULATED_BLOCK;
	}
	read_exception(md);
	target->main_tid = find_main_thread(md);
}

void minidump_list_threads(struct target *target, struct threads *out)
{
	vec_each (listed, &((struct minidump *)target)->threads) {
		struct thread thread = {.tid = listed->tid, .capture.inner_tid = listed->tid};
		size_t len = listed->name ? strnlen(listed->name, sizeof(thread.name) - 1) : 0;
		while (len &&
		       (listed->name[len] & 0xc0) == 0x80) // not in the middle of a character
			len--;
		if (len)
			memcpy(thread.name, listed->name, len);
		vec_push(out, thread);
	}
}

void minidump_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		      void *arg)
{
	const struct arch_windows *cpu = target->arch->windows;
	vec_each (thread, threads) {
		const struct minidump_thread *listed =
			find_thread((struct minidump *)target, (uint32_t)thread->tid);
		if (!thread->wanted || !listed)
			continue;
		struct thread_registers saved = {.thread_pointer = listed->environment_block,
						 .syscall = NO_SYSCALL};
		cpu->read_context(listed->context, &saved.registers, NULL);
		if (!registers_have(&saved.registers, REGISTER_PC) ||
		    !registers_have(&saved.registers, REGISTER_SP)) {
			thread->failure =
				error_new(ERR_UNAVAILABLE, "%s lacks the registers of thread %d",
					  target->title, thread->tid);
			continue;
		}
		thread_take_registers(target, thread, &saved);
		cpu->read_context(listed->context, &saved.registers, thread->vectors);
		still(arg, thread);
	}
}

static uint64_t read_pointer(struct target *target, uint64_t address)
{
	return target->arch->word_size == sizeof(uint64_t) ? target_u64(target, address)
							   : target_u32(target, address);
}

// As the C runtime divides it, but for backslashes before a quote, which stay.
static void set_command(struct target *target, const char *line)
{
	struct strbuf words = {0};
	bool is_quoted = false;
	for (const char *at = line; *at; at++) {
		if (*at == '"')
			is_quoted = !is_quoted;
		else if (is_quoted || (*at != ' ' && *at != '\t'))
			strbuf_add_char(&words, *at);
		else if (words.len && words.data[words.len - 1])
			strbuf_add_bytes(&words, "", 1);
	}
	target_set_command(target, strbuf_text(&words), words.len);
	strbuf_deinit(&words);
}

static void read_environment(struct target *target, uint64_t address)
{
	struct strbuf *out = &target->environment;
	while (out->len < ENVIRONMENT_SIZE_MAX && target_u16(target, address) &&
	       target_read_utf16(target, address, TEXT_UNITS_MAX, out)) {
		strbuf_add_bytes(out, "", 1);
		while (target_u16(target, address))
			address += sizeof(uint16_t);
		address += sizeof(uint16_t);
	}
}

// From the TEB to the PEB, and to its RTL_USER_PROCESS_PARAMETERS.
void minidump_read_startup(struct target *target)
{
	struct minidump *md = (struct minidump *)target;
	uint64_t word = target->arch->word_size;
	uint64_t process = read_pointer(target, md->threads.items[0].environment_block + 12 * word);
	uint64_t parameters = process ? read_pointer(target, process + 4 * word) : 0;
	uint64_t command = parameters + 16 + 13 * word; // the text of the fourth UNICODE_STRING
	struct strbuf line = {0};
	if (parameters &&
	    target_read_utf16(target, read_pointer(target, command), TEXT_UNITS_MAX, &line))
		set_command(target, strbuf_text(&line));
	strbuf_deinit(&line);
	if (parameters)
		read_environment(target, read_pointer(target, command + word));
	vec_each (listed, &md->modules)
		if (!target->command.len && listed->module.is_program)
			target_set_command(target, listed->module.path,
					   strlen(listed->module.path));
}
