// Pauses one thread again and again, with the code that `stack` and `profile` use.
// Usage: pauses PID TID COUNT. Prints how many pauses it made, and at how many different addresses.
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"
#include "target/threads.h"

#define GAP_NS (50 * NS_PER_US) // for the thread to get on

static void do_nothing(void *arg, struct thread *thread)
{
	(void)arg, (void)thread;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	struct diagnostics diagnostics = {0};
	struct target *target;
	struct error *err =
		target_open_process((pid_t)strtol(argv[1], NULL, 10),
				    &(struct target_options){.diagnostics = &diagnostics}, &target);
	if (err) {
		fprintf(stderr, "%s\n", err->message);
		error_destroy(err);
		return 2;
	}
	long made = 0;
	struct map places = {0};
	while (made < strtol(argv[3], NULL, 10) && target_alive(target)) {
		struct threads threads = {0};
		vec_push(&threads, (struct thread){.tid = (pid_t)strtol(argv[2], NULL, 10),
						   .wanted = true,
						   .may_pause = true,
						   .stack_limit = STACK_COPY_USUAL});
		target_capture(target, &threads, do_nothing, NULL);
		if (threads.items[0].pause_ns) {
			made++;
			map_insert(&places, threads.items[0].capture.registers.value[REGISTER_PC],
				   NULL);
		}
		threads_deinit(&threads);
		clock_sleep_ns(GAP_NS);
	}
	printf("%ld %zu\n", made, places.len);
	map_deinit(&places);
	target_destroy(target);
	diagnostics_deinit(&diagnostics);
	return 0;
}
