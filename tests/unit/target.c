// The target layer and native symbols, on this process and on a child.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "native/native.h"
#include "support/unit.h"
#include "target/process.h"

static struct diagnostics diagnostics;

static struct target *open_process(pid_t pid)
{
	struct target *target;
	assert_ok(target_open_process(pid, &(struct target_options){NULL, &diagnostics}, &target));
	return target;
}

TEST(a_walk_through_more_than_the_cache_holds_reads_each_page_rightly)
{
	enum { PAGES = 20000, MARKED = 97, HOLE = 1000 };
	const size_t page = TARGET_PAGE_SIZE;
	char *pages = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	for (uint32_t i = 0; i < PAGES; i += MARKED)
		memcpy(pages + i * page, &i, sizeof(i));
	mprotect(pages + HOLE * page, page, PROT_NONE);
	struct target *target = open_process(getpid());
	uint64_t generation = target_generation(target);
	for (uint32_t i = 0; i < PAGES; i++) {
		uint32_t mark = 0;
		assert_int_equal(
			target_read(target, (uintptr_t)pages + i * page, &mark, sizeof(mark)),
			i != HOLE);
		assert_int_equal(mark, i % MARKED ? 0 : i);
	}
	assert_int_not_equal(target_generation(target), generation);
	target_destroy(target);
	munmap(pages, PAGES * page);
}

TEST(reads_stop_at_unreadable_memory_and_are_cached_until_a_flush)
{
	const size_t page = TARGET_PAGE_SIZE;
	char *pages =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(pages, 'x', 2 * page);
	mprotect(pages + 2 * page, page, PROT_NONE);
	uint64_t start = (uintptr_t)pages;
	struct target *target = open_process(getpid());
	char buffer[8 * TARGET_PAGE_SIZE];
	assert_int_equal(target_read_some(target, start + 1, buffer, sizeof(buffer)), 2 * page - 1);
	assert_int_equal(target_u32(target, start + page - 2), 0x78787878);
	assert_int_equal(target_u32(target, start + 2 * page - 2), 0);
	assert_error(target_explain_unreadable(target, start + 2 * page), ERR_UNREADABLE);

	struct strbuf text = {0};
	pages[page + 3] = '\0';
	assert_false(target_read_string(target, start + page - 2, 2 * page, &text));
	target_flush(target);
	assert_false(target_read_string(target, start + page - 2, 4, &text));
	assert_true(target_read_string(target, start + page - 2, 5, &text));
	assert_string_equal(text.data, "xxxxx");
	strbuf_deinit(&text);
	target_destroy(target);
	munmap(pages, 3 * page);
}

TEST(symbols_agree_with_the_dynamic_linker)
{
	struct target *target = open_process(getpid());
	struct native *native = native_create(target);
	const struct module *libc = target_module_named(target, "libc.so.6");
	uint64_t address = (uintptr_t)dlsym(dlopen("libc.so.6", RTLD_NOW), "getpid");
	struct native_symbol symbol;
	assert_true(native_find_symbol(native, libc, "getpid", &symbol));
	assert_int_equal(symbol.address, address);
	assert_string_equal(native_name_at(native, address + 1), "getpid");
	assert_false(native_find_symbol(native, libc, "getpi", &symbol));
	assert_string_equal(native_name_at(native, (uintptr_t)open_process), "open_process");
	assert_string_equal(native_name_at(native, (uintptr_t)&diagnostics + 1), "diagnostics");

	address = (uintptr_t)dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "_ZSt9terminatev");
	target_refresh(target);
	assert_string_equal(native_name_at(native, address), "std::terminate()");
	assert_ptr_equal(target_module_named(target, "libc.so.6"), libc);
	native_destroy(native);
	target_destroy(target);
}

TEST(paths_stay_inside_their_root_and_lead_only_to_regular_files)
{
	char folder[] = "/tmp/jitglass-test-XXXXXX";
	assert_non_null(mkdtemp(folder));
	int outer = open(folder, O_PATH), fd = -1;
	assert_int_equal(mkdirat(outer, "root", 0700), 0);
	int root = openat(outer, "root", O_PATH);
	assert_int_equal(mknodat(outer, "outside", S_IFREG | 0600, 0), 0);
	assert_int_equal(mknodat(root, "inside", S_IFREG | 0600, 0), 0);
	assert_int_equal(mkfifoat(root, "pipe", 0600), 0);
	assert_int_equal(symlinkat("../outside", root, "link"), 0);
	assert_ok(open_in_root(root, "/inside", &fd));
	close(fd);
	static const char *const refused[] = {"/link", "/../outside", "/pipe"};
	for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
		struct error *err = open_in_root(root, refused[i], &fd);
		assert_non_null(err);
		error_destroy(err);
	}
	static const char *const made[] = {"root/link", "root/pipe", "root/inside", "outside"};
	for (size_t i = 0; i < ARRAY_LEN(made); i++)
		unlinkat(outer, made[i], 0);
	unlinkat(outer, "root", AT_REMOVEDIR);
	close(root);
	close(outer);
	assert_int_equal(rmdir(folder), 0);
}

static void *count_forever(void *counter)
{
	for (;; clock_sleep_ns(NS_PER_US))
		++*(atomic_ulong *)counter;
	return NULL;
}

struct watch {
	atomic_ulong *counter;
	unsigned long before, after;
};

static void watch_counter(void *arg)
{
	struct watch *watch = arg;
	watch->before = *watch->counter;
	clock_sleep_ns(30 * NS_PER_MS);
	watch->after = *watch->counter;
}

TEST(every_thread_stands_still_while_paused_and_then_runs_on)
{
	struct watch watch = {.counter = mmap(NULL, TARGET_PAGE_SIZE, PROT_READ | PROT_WRITE,
					      MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pthread_t thread;
		for (int i = 0; i < 3; i++)
			pthread_create(&thread, NULL, count_forever, watch.counter);
		count_forever(watch.counter);
	}
	while (*watch.counter == 0)
		clock_sleep_ns(NS_PER_MS);
	struct target *target = open_process(child);
	assert_ok(target_while_paused(target, watch_counter, &watch));
	assert_true(watch.before > 0);
	assert_int_equal(watch.before, watch.after);
	for (uint64_t deadline = clock_now_ns() + 30 * NS_PER_SECOND;
	     *watch.counter == watch.after;)
		assert_true(clock_now_ns() < deadline);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_false(target_alive(target));
	assert_error(target_explain_unreadable(target, (uintptr_t)&watch), ERR_NO_PROCESS);
	target_destroy(target);
}

static void do_nothing(void *arg)
{
	(void)arg;
}

// The first is restarted. The second is left waiting, as its timeout would begin anew.
TEST(a_pause_of_all_threads_fails_no_call)
{
	static const int timeouts_ms[] = {-1, 3600 * 1000};
	for (size_t i = 0; i < ARRAY_LEN(timeouts_ms); i++) {
		int ends[2], poller = epoll_create1(0);
		assert_int_equal(pipe(ends), 0);
		struct epoll_event event = {.events = EPOLLIN};
		epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
		pid_t child = fork();
		if (child == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			_exit(epoll_pwait(poller, &event, 1, timeouts_ms[i], NULL) == 1 ? 0 : 1);
		}
		struct target *target = open_process(child);
		struct syscall call;
		while (!process_read_syscall((struct process *)target, child, &call) ||
		       call.number != SYS_epoll_pwait)
			clock_sleep_ns(NS_PER_MS);
		assert_ok(target_while_paused(target, do_nothing, NULL));
		assert_int_equal(write(ends[1], "", 1), 1);
		int status;
		waitpid(child, &status, 0);
		assert_int_equal(status, 0);
		target_destroy(target);
		close(poller);
		close(ends[0]);
		close(ends[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_through_more_than_the_cache_holds_reads_each_page_rightly),
		cmocka_unit_test(reads_stop_at_unreadable_memory_and_are_cached_until_a_flush),
		cmocka_unit_test(symbols_agree_with_the_dynamic_linker),
		cmocka_unit_test(paths_stay_inside_their_root_and_lead_only_to_regular_files),
		cmocka_unit_test(every_thread_stands_still_while_paused_and_then_runs_on),
		cmocka_unit_test(a_pause_of_all_threads_fails_no_call),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
