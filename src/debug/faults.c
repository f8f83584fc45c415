#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "debug/server.h"
#include "program/process/live.h"
#include "target/procfs.h"

// In a runtime's own helpers, only a null reference of the program's makes a fault.
enum { HELPER_NULL_PAGE_SIZE = 1 << 16 };

static bool has_handler(pid_t pid, int signal)
{
	struct strbuf status = {0};
	bool found = procfs_read(AT_FDCWD, &status, "/proc/%d/status", pid) == 0 &&
		     procfs_mask(strbuf_text(&status), "SigCgt") >> (signal - 1) & 1;
	strbuf_deinit(&status);
	return found;
}

// A runtime that gives up on a fault which it was left aborts, and gdb stops then.
bool fault_is_crash(struct live_program *live, int signal, int code, uint64_t address, uint64_t pc)
{
	struct target *target = live_target(live);
	for (const struct runtime_ops *const *ops = runtime_list; *ops && code > 0; ops++)
		if (runtime_debug_of(*ops)->expects_fault &&
		    runtime_debug_of(*ops)->expects_fault(&live->env, pc))
			return false;
	if (code <= 0 || !live->runtimes.len || !has_handler(target_pid(target), signal) ||
	    !target_is_executable(target, pc))
		return true;
	const struct program_method *method = program_method_at(live_program(live), pc);
	const struct module *module = method ? NULL : target_module_at(target, pc);
	bool is_access = signal == SIGSEGV || signal == SIGBUS;
	if (module_is_native(module))
		return live_kind_of_module(live, module) != KIND_RUNTIME || !is_access ||
		       address >= HELPER_NULL_PAGE_SIZE;
	uint64_t limit = method ? runtime_debug_of(method->runtime->ops)->null_page_size : 0;
	return is_access && limit && address >= limit;
}
