// The server answers the script in gdb. A request and its reply are JSON objects, one a line, and
// server.c has a function for each kind. Any reply may have symbol files to `remove` and `add`,
// `hooks` (runtime/debug.h) to stop at from now on, and `warnings` to print.
#pragma once

#include <jansson.h>

#include "debug/debug.h"
#include "debug/symbols.h"
#include "runtime/debug.h"

// Zero but for its first two fields, which it borrows.
struct server {
	const struct debug_options *options;
	const char *folder;

	struct live_program *live; // NULL while a launched program does not run
	char *executable;	   // that it was opened with
	struct locations locations;
	struct symbols symbols;
	struct symbol_changes changes; // for the next reply
	struct code_hooks hooks;
	bool libraries_changed;
	bool has_checked_for_tool;
	size_t warnings_sent;

	// For whoever runs it.
	bool has_started;      // the script has loaded
	bool is_waiting;       // the wait for the first stop has just begun
	bool has_stopped;      // the first stop has come
	bool is_leaving;       // a batch has ended, and lets a launched program run on
	struct error *failure; // of the whole command
};

// Takes over the program of a process or a core, and prepares its symbol files.
void server_adopt(struct server *server, struct live_program *live);
// An error if the process cannot run properly under gdb.
struct error *server_check_traps(struct live_program *live);
// The caller releases the reply.
json_t *server_answer(struct server *server, const json_t *request);
void server_deinit(struct server *server);

// Whether a fault is the process's own mistake, and no exception that a runtime is about to raise.
// `code` and `address` are siginfo_t's. This is in faults.c.
bool fault_is_crash(struct live_program *live, int signal, int code, uint64_t address, uint64_t pc);
