// libjitglass through its header, and its ELF writer as libdw reads it.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <gelf.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixtures/library/caller.h"
#include "lib/object.h"
#include "support/random.h"
#include "support/unit.h"

// libgcc's own search, which every exception goes through.
const void *_Unwind_Find_FDE(const void *pc, void *bases[3]);

static struct jitglass_publisher *create(uint32_t outputs, const char *directory)
{
	struct jitglass_options options = {sizeof(options), outputs, directory};
	struct jitglass_publisher *publisher;
	assert_int_equal(jitglass_create(&options, &publisher), 0);
	return publisher;
}

static void assert_failure(int status, int code, const char *reason)
{
	assert_int_equal(status, -code);
	if (!strstr(jitglass_error(), reason))
		fail_msg("\"%s\" lacks \"%s\"", jitglass_error(), reason);
}

static struct jitglass_function plain(void)
{
	return (struct jitglass_function){.struct_size = sizeof(struct jitglass_function),
					  .name = "f",
					  .code = caller_code,
					  .code_size = sizeof(caller_code),
					  .file = "f.toy"};
}

static void assert_refused(struct jitglass_function function, const char *reason)
{
	struct jitglass_publisher *publisher = create(0, NULL);
	assert_failure(jitglass_add(publisher, &function), EINVAL, reason);
	jitglass_destroy(publisher);
}

#define REFUSES(field, value, reason)                                                              \
	do {                                                                                       \
		struct jitglass_function changed = plain();                                        \
		changed.field = value;                                                             \
		assert_refused(changed, reason);                                                   \
	} while (0)

TEST(refuses_senseless_fields)
{
	REFUSES(struct_size, 0, "struct_size is 0");
	REFUSES(name, "", "has no name");
	REFUSES(code, NULL, "f: code is NULL");
	REFUSES(code, (void *)-8, "user space");
	REFUSES(code_size, 0, "code_size");
	REFUSES(kind, 3, "kind");
	REFUSES(frame, JITGLASS_FRAME_RBP, "push rbp; mov rbp, rsp");
	REFUSES(return_type, 99, "return_type");
	REFUSES(prologue_size, sizeof(caller_code), "prologue_size");
	REFUSES(line_count, 1, "lines is NULL");
	REFUSES(local_count, UINT32_MAX, "limit");
}

TEST(refuses_senseless_lines_and_variables)
{
	static const struct {
		struct jitglass_line second;
		const char *reason;
	} lines[] = {{{99, 1, NULL}, "lines[1] starts beyond"},
		     {{0, 1, NULL}, "lower offset"},
		     {{5, 0, NULL}, "line number"},
		     {{5, 1, ""}, "no file"}};
	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++) {
		struct jitglass_function function = plain();
		function.lines = (struct jitglass_line[]){{1, 1, NULL}, lines[i].second};
		function.line_count = 2;
		assert_refused(function, lines[i].reason);
	}
	static const struct {
		struct jitglass_variable second;
		const char *reason;
	} variables[] = {{{.type = JITGLASS_CHAR}, "locals[1] has no name"},
			 {{.name = "b"}, "type"},
			 {{.name = "b", .type = JITGLASS_CHAR + 0x400}, "type"},
			 {{.name = "b", .type = JITGLASS_CHAR, .reg = 32}, "register"},
			 {{.name = "b", .type = JITGLASS_CHAR, .reg = JITGLASS_XMM0}, "XMM"},
			 {{.name = "b", .type = JITGLASS_CHAR, .start = 4, .end = 4}, "range"},
			 {{.name = "a", .type = JITGLASS_CHAR, .start = 3}, "after its end"}};
	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
		struct jitglass_function function = plain();
		function.locals = (struct jitglass_variable[]){
			{.name = "a", .type = JITGLASS_CHAR, .end = 4}, variables[i].second};
		function.local_count = 2;
		assert_refused(function, variables[i].reason);
	}
}

TEST(refuses_senseless_steps)
{
	static const struct {
		struct jitglass_step second;
		const char *reason;
	} cases[] = {{{0, JITGLASS_PUSHED, JITGLASS_RBX, 0}, "steps[1] has offset 0"},
		     {{1, JITGLASS_PUSHED, JITGLASS_RBX, 0}, "higher offset"},
		     {{3, 0, 0, 0}, "unknown action"},
		     {{sizeof(caller_code), 0, 0, 0}, "unknown action"},
		     {{3, JITGLASS_PUSHED, JITGLASS_RSP, 0}, "other than RSP"},
		     {{3, JITGLASS_RELEASED, 0, 16}, "above the return address"},
		     {{3, JITGLASS_ALLOCATED, 0, -8}, "negative"},
		     {{3, JITGLASS_ALLOCATED, 0, INT32_MAX}, "1 GiB"},
		     {{3, JITGLASS_SAVED, JITGLASS_RBX, 8}, "outside the frame"},
		     {{3, JITGLASS_SAVED, JITGLASS_RBX, 0}, "another's slot"},
		     {{3, JITGLASS_SET_FRAME_POINTER, JITGLASS_RBX, 0}, "saved by an earlier step"},
		     {{3, JITGLASS_SAME_AS, 0, 3}, "earlier offset"}};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct jitglass_function function = plain();
		function.steps = (struct jitglass_step[]){{2, JITGLASS_PUSHED, JITGLASS_RBP, 0},
							  cases[i].second};
		function.step_count = 2;
		assert_refused(function, cases[i].reason);
	}
}

TEST(takes_newer_structs_that_ask_for_nothing_new)
{
	struct jitglass_publisher *publisher = create(0, NULL);
	struct {
		struct jitglass_function known;
		uint64_t unknown;
	} newer = {plain(), 1};
	newer.known.struct_size = sizeof(newer);
	assert_failure(jitglass_add(publisher, &newer.known), E2BIG, "too old");
	newer.unknown = 0;
	assert_int_equal(jitglass_add(publisher, &newer.known), 0);
	assert_failure(add_caller(publisher, caller_code, 1), EEXIST, "f1: its code overlaps f at");
	assert_failure(jitglass_withdraw(publisher, caller_code + 1), ENOENT, "no function starts");
	jitglass_destroy(publisher);
}

static void assert_slot(struct jitglass_publisher *publisher, const uint8_t *code, uint32_t number)
{
	struct jitglass_location where = {.struct_size = sizeof(where)};
	void *bases[3] = {0};
	assert_int_equal(jitglass_lookup(publisher, code + sizeof(caller_code), &where), -ENOENT);
	assert_int_equal(jitglass_lookup(publisher, code + CALLER_CALL, &where),
			 number ? 0 : -ENOENT);
	assert_int_equal(where.line, number ? 10 * number + 2 : 0);
	assert_int_equal(_Unwind_Find_FDE(code + CALLER_CALL, bases) != NULL, number != 0);
	assert_ptr_equal(bases[2], number ? code : NULL);
}

TEST(lookup_and_unwinder_follow_random_changes)
{
	enum { SLOTS = 300 };
	uint8_t *code = map_callers(SLOTS);
	struct random random = {6};
	struct jitglass_publisher *publisher = create(0, NULL);
	uint32_t numbers[SLOTS] = {0}, last = 0;
	for (int round = 0; round < 300; round++) {
		uint32_t slot = random_below(&random, SLOTS), stride = 1 + random_below(&random, 3);
		for (uint32_t n = random_below(&random, 40); n > 0 && slot < SLOTS; n--) {
			uint8_t *at = code + slot * SLOT_SIZE;
			assert_int_equal(jitglass_withdraw(publisher, at),
					 numbers[slot] ? 0 : -ENOENT);
			numbers[slot] = random_below(&random, 4) ? ++last : 0;
			if (numbers[slot])
				assert_int_equal(add_caller(publisher, at, last), 0);
			slot += stride;
		}
		if (random_below(&random, 3) == 0)
			continue;
		assert_int_equal(jitglass_flush(publisher), 0);
		for (slot = 0; slot < SLOTS; slot++)
			assert_slot(publisher, code + slot * SLOT_SIZE, numbers[slot]);
	}
	jitglass_destroy(publisher);
}

static char *map_path(pid_t pid)
{
	static char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return path;
}

static void assert_map(pid_t pid, const uint8_t *code, uint32_t second_number)
{
	char expected[128], text[128] = {0};
	snprintf(expected, sizeof(expected), "%lx 14 f1 \n%lx 14 f%u \n", (uintptr_t)code,
		 (uintptr_t)code + SLOT_SIZE, second_number);
	int fd = open(map_path(pid), O_RDONLY);
	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	unlink(map_path(pid));
	assert_string_equal(text, expected);
}

TEST(a_forked_child_gets_files_of_its_own)
{
	uint8_t *code = map_callers(2);
	struct jitglass_publisher *publisher = create(JITGLASS_OUTPUT_PERF_MAP, NULL);
	assert_int_equal(add_caller(publisher, code, 1) || jitglass_flush(publisher), 0);
	pid_t child = fork();
	int status =
		add_caller(publisher, code + SLOT_SIZE, child ? 2 : 3) || jitglass_flush(publisher);
	if (child == 0)
		_exit(status);
	assert_int_equal(status, 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_map(getpid(), code, 2);
	assert_map(child, code, 3);
	jitglass_destroy(publisher);
}

TEST(a_daemon_keeps_the_descriptors_that_it_opens)
{
	struct jitglass_publisher *publisher = create(JITGLASS_OUTPUT_PERF_MAP, NULL);
	pid_t child = fork();
	if (child == 0) {
		enum { FIRST = 3, END = 64 };
		int pipe_ends[2];
		struct stat status;
		int failed = pipe(pipe_ends);
		for (int fd = FIRST; fd < END; fd++)
			dup2(pipe_ends[0], fd);
		failed |= jitglass_flush(publisher);
		for (int fd = FIRST; fd < END; fd++)
			failed |= fstat(fd, &status) != 0 || !S_ISFIFO(status.st_mode);
		_exit(failed != 0);
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	unlink(map_path(child));
	unlink(map_path(getpid()));
	assert_int_equal(status, 0);
	jitglass_destroy(publisher);
}

static int remove_path(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

TEST(files_are_never_written_through_links_or_cut_in_a_record)
{
	char folder[] = "/tmp/jitglass-test-XXXXXX", victim[64], dump[64];
	assert_non_null(mkdtemp(folder));
	snprintf(victim, sizeof(victim), "%s/victim", folder);
	snprintf(dump, sizeof(dump), "%s/jit-%d.dump", folder, getpid());
	close(creat(victim, 0600));

	struct jitglass_options options = {sizeof(options), JITGLASS_OUTPUT_PERF_MAP, NULL};
	struct jitglass_publisher *publisher;
	assert_int_equal(symlink(victim, map_path(getpid())), 0);
	assert_failure(jitglass_create(&options, &publisher), ELOOP, "cannot create /tmp/perf-");
	assert_int_equal(unlink(map_path(getpid())) || link(victim, map_path(getpid())), 0);
	assert_failure(jitglass_create(&options, &publisher), EPERM, "not a plain file");
	assert_int_equal(unlink(map_path(getpid())) || symlink(victim, dump), 0);

	publisher = create(JITGLASS_OUTPUT_JITDUMP | JITGLASS_OUTPUT_UNWINDER, folder);
	uint8_t *code = map_callers(1);
	struct rlimit limit;
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
	int status = add_caller(publisher, code, 1) ? 0 : jitglass_flush(publisher);
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_failure(status, EFBIG, "/jitglass-");
	assert_slot(publisher, code, 1);
	jitglass_destroy(publisher);

	struct stat file;
	assert_int_equal(stat(victim, &file), 0);
	assert_int_equal(file.st_size, 0);
	nftw(folder, remove_path, 4, FTW_DEPTH | FTW_PHYS);
}

static void assert_place(Dwarf_Die *variable, uint64_t address, int operation)
{
	Dwarf_Attribute location;
	Dwarf_Op *expression;
	size_t length;
	int count = dwarf_getlocation_addr(dwarf_attr(variable, DW_AT_location, &location), address,
					   &expression, &length, 1);
	assert_int_equal(count == 1 ? expression->atom : 0, operation);
}

TEST(an_object_file_holds_code_lines_and_moving_variables)
{
	enum { ADDRESS = 0x500000 };
	struct jitglass_function description = plain();
	description.code = (void *)ADDRESS;
	description.lines = (struct jitglass_line[]){{2, 7, NULL}, {9, 8, NULL}, {9, 900, "g.toy"}};
	description.line_count = 3;
	description.locals = (struct jitglass_variable[]){
		{"x", JITGLASS_DOUBLE, JITGLASS_IN_REGISTER, JITGLASS_XMM0, 0, 0, 4},
		{"x", JITGLASS_DOUBLE, JITGLASS_IN_FRAME, JITGLASS_RBX, 8, 6, 0}};
	description.local_count = 2;
	struct jg_function *function;
	assert_int_equal(jg_function_create(&description, &function), 0);
	struct jg_buffer image = {0};
	struct jg_member member = {.function = function, .code = caller_code};
	assert_int_equal(jg_object_write(&member, 1, JG_OBJECT_FILE, &image), 0);

	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)image.data, image.size);
	GElf_Phdr segment;
	assert_int_equal(gelf_getphdr(elf, 0, &segment)->p_vaddr, ADDRESS);
	assert_memory_equal(image.data + segment.p_offset, caller_code, sizeof(caller_code));
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf_Die unit, *scopes, variable;
	assert_non_null(dwarf_offdie(dwarf, 11, &unit));
	for (uint64_t offset = 0; offset < sizeof(caller_code); offset++) {
		Dwarf_Line *row = dwarf_getsrc_die(&unit, ADDRESS + offset);
		int line;
		assert_int_equal(dwarf_lineno(row, &line), 0);
		assert_int_equal(line, offset < 9 ? 7 : 900);
		assert_string_equal(dwarf_linesrc(row, NULL, NULL), offset < 9 ? "f.toy" : "g.toy");
	}
	assert_true(dwarf_getscopes(&unit, ADDRESS, &scopes) > 0);
	assert_int_equal(dwarf_child(scopes, &variable), 0);
	assert_place(&variable, ADDRESS + 3, DW_OP_reg17);
	assert_place(&variable, ADDRESS + 4, 0);
	assert_place(&variable, ADDRESS + 19, DW_OP_breg3);
	assert_int_equal(dwarf_siblingof(&variable, &variable), 1);
	free(scopes);
	dwarf_end(dwarf);
	elf_end(elf);
	jg_buffer_deinit(&image);
	free(function);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_senseless_fields),
		cmocka_unit_test(refuses_senseless_lines_and_variables),
		cmocka_unit_test(refuses_senseless_steps),
		cmocka_unit_test(takes_newer_structs_that_ask_for_nothing_new),
		cmocka_unit_test(lookup_and_unwinder_follow_random_changes),
		cmocka_unit_test(a_forked_child_gets_files_of_its_own),
		cmocka_unit_test(a_daemon_keeps_the_descriptors_that_it_opens),
		cmocka_unit_test(files_are_never_written_through_links_or_cut_in_a_record),
		cmocka_unit_test(an_object_file_holds_code_lines_and_moving_variables),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
