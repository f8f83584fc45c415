// Opens, launches, profiles and saves with no command line.
#include <sys/wait.h>

#include "base/text.h"
#include "program/stacks.h"
#include "session/profile.h"
#include "support/input_file.h"
#include "support/unit.h"

#define SNAPSHOT TESTS_DIR "/fixtures/snapshot/format-1.jitglass"
#define PERF_MAP TESTS_DIR "/fuzz/corpus/perfmap/sound"

static struct diagnostics diagnostics;
static const struct session_options plain = {.command = "test", .diagnostics = &diagnostics};
static const struct session_words all = {0};

static int forget_warnings(void **state)
{
	(void)state;
	diagnostics_deinit(&diagnostics);
	diagnostics = (struct diagnostics){0};
	return 0;
}

static bool was_warned(const char *text)
{
	vec_each (warning, &diagnostics.warnings)
		if (strstr(*warning, text))
			return true;
	return false;
}

static struct program *open_as(const struct session_options *options, const char *word,
			       enum target_type expected)
{
	enum target_type type = TARGET_IS_FOLDER;
	assert_ok(session_identify(word, &type));
	assert_int_equal(type, expected);
	struct program *program = NULL;
	assert_ok(session_open(options, word, all, &program));
	return program;
}

static void assert_name_at(struct program *program, uint64_t address, const char *name)
{
	struct program_method *method = program_method_at(program, address);
	assert_non_null(method);
	assert_string_equal(program_method_name(program, method), name);
}

TEST(a_record_is_opened_and_a_snapshot_is_saved_again)
{
	struct program *program = open_as(&plain, PERF_MAP, TARGET_IS_OTHER_FILE);
	assert_name_at(program, 0x100010, "int Hot.hot(int)");
	assert_ok(session_close(program, NULL));

	char folder[] = "/tmp/jitglass-session-XXXXXX";
	assert_non_null(mkdtemp(folder));
	char *path = xasprintf("%s/saved", folder);
	struct saving saving = {0};
	struct snapshot summary;
	assert_ok(saving_begin(&saving, path));
	program = open_as(&plain, SNAPSHOT, TARGET_IS_SNAPSHOT);
	assert_ok(saving_write(&saving, program, &summary));
	saving_deinit(&saving);

	struct program *saved = NULL;
	struct method_list methods = {0};
	assert_ok(snapshot_open(path, &diagnostics, &saved));
	assert_ok(program_list_methods(program, true, &methods));
	assert_true(methods.len > 0);
	assert_name_at(saved, methods.items[0]->code.address,
		       program_method_name(program, methods.items[0]));
	vec_deinit(&methods);
	assert_ok(session_close(saved, NULL));
	assert_ok(session_close(program, NULL));
	unlink(path);
	rmdir(folder);
	free(path);
}

TEST(every_program_gets_the_source_folders)
{
	struct session_options options = plain;
	vec_push(&options.source_folders, TESTS_DIR "/unit");
	const char *const targets[] = {SNAPSHOT, PERF_MAP};
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		struct program *program = NULL;
		assert_ok(session_open(&options, targets[i], all, &program));
		struct bytes text = program_source_text(
			program, &(struct source_file){.path = "/elsewhere/session.c"});
		assert_true(text.len > 8);
		assert_memory_equal(text.data, "// Opens", 8);
		assert_ok(session_close(program, NULL));
	}
	vec_deinit(&options.source_folders);
}

TEST(what_is_no_target_is_refused)
{
	struct program *program = NULL;
	struct input_file assembly = input_file_of((const uint8_t *)"MZ", 2);
	assert_error(session_open(&plain, assembly.path, all, &program), ERR_UNSUPPORTED);
	assert_error(session_open(&plain, TESTS_DIR, all, &program), ERR_UNSUPPORTED);
	assert_error(session_open(&plain, TESTS_DIR "/CMakeLists.txt", all, &program),
		     ERR_UNSUPPORTED);
	assert_error(session_open(&plain, TESTS_DIR "/absent", all, &program), ERR_NOT_FOUND);
	assert_error(session_open(&plain, "0", all, &program), ERR_NO_PROCESS);
	assert_null(program);
	close(assembly.fd);
}

static void start(struct session_launch *run, char *const *words, bool undisturbed)
{
	assert_ok(session_launch_start(
		run, &plain, &(struct launch_options){.words = words, .undisturbed = undisturbed}));
}

TEST(a_launched_program_is_read_at_its_exit)
{
	char *const words[] = {"sh", "-c", "exit 3", NULL};
	struct session_launch run = {0};
	start(&run, words, false);
	assert_true(session_launch_next(&run));
	pid_t pid = program_info(run.program)->pid;
	assert_int_equal(run.stop.reason, REASON_EXIT);
	assert_true(text_starts_with(program_info(run.program)->command, "sh -c"));
	session_launch_answer(&run, NULL);
	assert_false(session_launch_next(&run));
	assert_ok(session_launch_finish(&run));
	assert_int_equal(run.outcome.pid, pid);
	assert_int_equal(run.outcome.exit_code, 3);
	assert_true(was_warned("sh exited with code 3"));
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); // no child is left
}

TEST(a_crash_shows_in_the_stacks_and_the_only_failure_is_the_result)
{
	char *const words[] = {"sh", "-c", "ulimit -c 0; kill -ABRT $$", NULL};
	struct session_launch run = {0};
	start(&run, words, false);
	assert_true(session_launch_next(&run));
	struct stacks stacks = {0};
	assert_ok(program_stacks(run.program, 0, &stacks));
	assert_int_equal(stacks.crashed_tid, run.stop.pid);
	stacks_deinit(&stacks);
	session_launch_answer(&run, program_require_runtime(run.program));
	assert_false(session_launch_next(&run));
	assert_error(session_launch_finish(&run), ERR_NO_JIT);
	assert_int_equal(run.outcome.signal, SIGABRT);
}

TEST(a_program_that_cannot_be_run_has_no_outcome)
{
	char *const words[] = {TESTS_DIR "/absent", NULL};
	struct session_launch run = {0};
	start(&run, words, false);
	assert_false(session_launch_next(&run));
	assert_error(session_launch_finish(&run), ERR_NOT_FOUND);
	assert_int_equal(run.outcome.pid, 0);
}

static void note_pid(void *pid, struct program *program)
{
	assert_non_null(program_samples(program));
	*(pid_t *)pid = program_info(program)->pid;
}

TEST(a_launched_program_is_profiled)
{
	char *const words[] = {"sh", "-c", "exit 0", NULL};
	pid_t reported = 0;
	struct session_profile profile = {
		{.rate_hz = 99, .by_pausing = true}, note_pid, &reported, NULL};
	struct session_launch run = {0};
	start(&run, words, true);
	session_profile_launch(&profile, &run);
	assert_ok(session_launch_finish(&run));
	assert_int_not_equal(reported, 0);
	assert_int_equal(reported, run.outcome.pid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_record_is_opened_and_a_snapshot_is_saved_again,
					  forget_warnings),
		cmocka_unit_test_teardown(every_program_gets_the_source_folders, forget_warnings),
		cmocka_unit_test_teardown(what_is_no_target_is_refused, forget_warnings),
		cmocka_unit_test_teardown(a_launched_program_is_read_at_its_exit, forget_warnings),
		cmocka_unit_test_teardown(
			a_crash_shows_in_the_stacks_and_the_only_failure_is_the_result,
			forget_warnings),
		cmocka_unit_test_teardown(a_program_that_cannot_be_run_has_no_outcome,
					  forget_warnings),
		cmocka_unit_test_teardown(a_launched_program_is_profiled, forget_warnings),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
