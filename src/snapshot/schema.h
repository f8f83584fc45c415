// The tables of a snapshot. Every later version must read them, so nothing here may change its
// meaning. A new table or column must be one that a reader can do without; anything else needs a
// new format. A new column goes last in its table. In a file that lacks it, it reads as 0 or NULL
// (-1 if it is signed), and a table that is lacking has no rows. Checksums cover both unasked.
#pragma once

#include "snapshot/sql_table.h"

enum {
	SNAPSHOT_APPLICATION_ID = 0x6a676c73, // "jgls"
	SNAPSHOT_FORMAT = 2,		      // PRAGMA user_version
};

// R is the row's struct. Then come a column's type, its name, and the table that it refers to.
// clang-format off
#define SNAPSHOT_COLUMNS(X, R) \
	X(R, NUMBER, created, "") \
	X(R, TEXT, origin, "") \
	X(R, SMALL_OR_NULL, pid, "") \
	X(R, TEXT, command, "") \
	X(R, TEXT_OR_NULL, brief_command, "") \
	X(R, FLAG, without_data, "") \
	X(R, TEXT_OR_NULL, arch, "") \
	X(R, TEXT_OR_NULL, os, "")

#define LITERALS_COLUMNS(X, R) \
	X(R, TEXT, text, "")

#define KNOWN_DATA_COLUMNS(X, R) \
	X(R, TEXT, kind, "") \
	X(R, BYTES_OR_NULL, bytes, "")

#define RUNTIMES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT, name, "") \
	X(R, TEXT, version, "")

#define GAPS_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT, part, "") \
	X(R, TEXT, code, "") \
	X(R, TEXT, message, "") \
	X(R, TEXT_OR_NULL, hint, "")

#define WARNINGS_COLUMNS(X, R) \
	X(R, TEXT, part, "") \
	X(R, TEXT, message, "") \
	X(R, FLAG, partial, "")

#define MODULES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT, name, "")

#define VARIABLES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, BYTES_OR_NULL, list, "")

#define METHODS_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, SMALL_OR_NULL, runtime, "runtimes") \
	X(R, NUMBER, address, "") \
	X(R, SMALL, size, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT_OR_NULL, tier, "") \
	X(R, SIGNED_OR_NULL, current, "") \
	X(R, FLAG, dynamic, "") \
	X(R, FLAG, freed, "") \
	X(R, FLAG, listed, "") \
	X(R, SMALL_OR_NULL, version_of, "methods") \
	X(R, NUMBER_OR_NULL, born_ns, "") \
	X(R, NUMBER_OR_NULL, died_ns, "") \
	X(R, SMALL_OR_NULL, code_gap, "gaps") \
	X(R, SMALL_OR_NULL, il_gap, "gaps") \
	X(R, BYTES_OR_NULL, code, "") \
	X(R, TEXT_OR_NULL, arguments, "") \
	X(R, SIGNED_OR_NULL, framework, "") \
	X(R, SMALL_OR_NULL, variables, "variables")

#define IL_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, size, "") \
	X(R, SIGNED_OR_NULL, max_stack, "") \
	X(R, FLAG, init_locals, "") \
	X(R, TEXT, locals, "") \
	X(R, TEXT, instructions, "")

#define IL_HANDLERS_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, number, "") \
	X(R, TEXT, kind, "") \
	X(R, SMALL, try_start, "") \
	X(R, SMALL, try_end, "") \
	X(R, SMALL, handler_start, "") \
	X(R, SMALL, handler_end, "") \
	X(R, SMALL_OR_NULL, filter_start, "") \
	X(R, TEXT_OR_NULL, caught, "")

#define FILES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT, path, "") \
	X(R, BYTES_OR_NULL, checksum, "")

#define SOURCE_LINES_COLUMNS(X, R) \
	X(R, SMALL, file, "files") \
	X(R, SMALL, line, "") \
	X(R, TEXT, text, "")

#define INLINEES_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, number, "") \
	X(R, SMALL_OR_NULL, caller, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, file, "files") \
	X(R, SMALL_OR_NULL, line, "") \
	X(R, SMALL_OR_NULL, module, "modules")

#define POSITIONS_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, offset, "") \
	X(R, SIGNED_OR_NULL, il_offset, "") \
	X(R, SMALL_OR_NULL, file, "files") \
	X(R, SMALL_OR_NULL, line, "") \
	X(R, SMALL_OR_NULL, inlinee, "")

#define MARKS_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, number, "") \
	X(R, SMALL, offset, "") \
	X(R, SMALL_OR_NULL, size, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT_OR_NULL, text, "") \
	X(R, NUMBER_OR_NULL, address, "")

#define FRAME_RULES_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, BYTES_OR_NULL, rules, "")

#define OPERANDS_COLUMNS(X, R) \
	X(R, NUMBER, value, "") \
	X(R, TEXT, use, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, method, "methods")

#define MEMBERS_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT, name, "") \
	X(R, TEXT_OR_NULL, path, "") \
	X(R, NUMBER_OR_NULL, code, "")

#define MEMBER_USES_COLUMNS(X, R) \
	X(R, SMALL, method, "methods") \
	X(R, SMALL, offset, "") \
	X(R, SMALL, member, "members") \
	X(R, FLAG, from_start, "")

#define CONSTANTS_COLUMNS(X, R) \
	X(R, NUMBER, value, "") \
	X(R, TEXT, question, "") \
	X(R, SMALL_OR_NULL, size, "") \
	X(R, TEXT, kind, "") \
	X(R, NUMBER_OR_NULL, number, "") \
	X(R, BYTES_OR_NULL, bytes, "")

#define STUBS_COLUMNS(X, R) \
	X(R, NUMBER, address, "") \
	X(R, SMALL, size, "") \
	X(R, TEXT, what, "") \
	X(R, SMALL_OR_NULL, method, "methods") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, FLAG, direct, "")

#define HOPS_COLUMNS(X, R) \
	X(R, NUMBER, stub, "stubs") \
	X(R, SMALL, number, "") \
	X(R, NUMBER, address, "") \
	X(R, TEXT, what, "") \
	X(R, SMALL_OR_NULL, method, "methods") \
	X(R, SMALL, depth, "")

#define THREADS_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, TEXT_OR_NULL, state, "") \
	X(R, TEXT_OR_NULL, syscall, "") \
	X(R, FLAG, complete, "") \
	X(R, TEXT_OR_NULL, stop_reason, "") \
	X(R, NUMBER, pause_ns, "") \
	X(R, NUMBER_OR_NULL, managed_id, "") \
	X(R, TEXT_OR_NULL, managed_name, "") \
	X(R, TEXT_OR_NULL, role, "") \
	X(R, TEXT_OR_NULL, fatal_message, "") \
	X(R, FLAG, overflowed_stack, "") \
	X(R, NUMBER_OR_NULL, pool_minimum, "")

#define WAITS_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, TEXT, kind, "") \
	X(R, NUMBER_OR_NULL, object, "") \
	X(R, TEXT_OR_NULL, type, "") \
	X(R, SMALL_OR_NULL, owner_tid, "") \
	X(R, FLAG, owner_exited, "") \
	X(R, SIGNED_OR_NULL, timed, "") \
	X(R, FLAG, deadlocked, "")

#define EXCEPTIONS_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, SMALL, tid, "") \
	X(R, SMALL_OR_NULL, inner_of, "exceptions") \
	X(R, TEXT_OR_NULL, type, "") \
	X(R, TEXT_OR_NULL, message, "") \
	X(R, FLAG, unhandled, "") \
	X(R, FLAG, complete, "")

#define EXCEPTION_FRAMES_COLUMNS(X, R) \
	X(R, SMALL, exception, "exceptions") \
	X(R, SMALL, number, "") \
	X(R, NUMBER_OR_NULL, address, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, SMALL_OR_NULL, file, "files") \
	X(R, SMALL_OR_NULL, line, "")

#define CRASH_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, SMALL, signal, "") \
	X(R, FLAG, has_address, "") \
	X(R, NUMBER, fault_address, "")

#define FRAMES_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, SMALL, number, "") \
	X(R, NUMBER, address, "") \
	X(R, NUMBER, sp, "") \
	X(R, NUMBER_OR_NULL, size, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT_OR_NULL, via, "") \
	X(R, NUMBER_OR_NULL, lmf, "") \
	X(R, TEXT, origin, "") \
	X(R, FLAG, after_call, "") \
	X(R, FLAG, inlined, "") \
	X(R, SMALL_OR_NULL, method, "methods") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, NUMBER, offset, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, SMALL_OR_NULL, file, "files") \
	X(R, SMALL_OR_NULL, line, "") \
	X(R, TEXT_OR_NULL, variables_missing, "") \
	X(R, FLAG, system, "")

#define FRAME_VARIABLES_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, SMALL, frame, "") \
	X(R, TEXT, name, "") \
	X(R, TEXT_OR_NULL, type, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT_OR_NULL, location, "") \
	X(R, TEXT_OR_NULL, value, "")

#define PINS_COLUMNS(X, R) \
	X(R, NUMBER, handle, "") \
	X(R, NUMBER, object, "") \
	X(R, TEXT_OR_NULL, type, "") \
	X(R, NUMBER_OR_NULL, size, "")

#define AWAITS_COLUMNS(X, R) \
	X(R, NUMBER, suspended, "")

#define AWAIT_FRAMES_COLUMNS(X, R) \
	X(R, SMALL, chain, "await_chains") \
	X(R, SMALL, number, "") \
	X(R, TEXT, kind, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, SMALL_OR_NULL, file, "files") \
	X(R, SMALL_OR_NULL, line, "")

#define AWAIT_CHAINS_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, NUMBER, count, "")

#define PROFILE_COLUMNS(X, R) \
	X(R, SMALL, rate_hz, "") \
	X(R, NUMBER, started_ns, "") \
	X(R, NUMBER, duration_ns, "") \
	X(R, FLAG, wall, "") \
	X(R, FLAG, by_pausing, "") \
	X(R, NUMBER, lost, "")

#define SAMPLE_THREADS_COLUMNS(X, R) \
	X(R, SMALL, tid, "") \
	X(R, TEXT, name, "") \
	X(R, NUMBER, wakeups, "")

#define SAMPLE_SITES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, NUMBER, address, "") \
	X(R, TEXT, kind, "") \
	X(R, SMALL_OR_NULL, method, "methods") \
	X(R, SMALL, offset, "") \
	X(R, TEXT_OR_NULL, name, "") \
	X(R, SMALL_OR_NULL, module, "modules") \
	X(R, FLAG, inlined, "") \
	X(R, NUMBER_OR_NULL, function, "") \
	X(R, TEXT_OR_NULL, calls, "") \
	X(R, FLAG, faults, "")

#define SAMPLE_FRAMES_COLUMNS(X, R) \
	X(R, SMALL, sample, "samples") \
	X(R, SMALL, number, "") \
	X(R, SMALL, site, "sample_sites")

#define SAMPLES_COLUMNS(X, R) \
	X(R, SMALL, id, "") \
	X(R, SMALL, tid, "") \
	X(R, NUMBER, count, "") \
	X(R, FLAG, complete, "") \
	X(R, FLAG, waiting, "") \
	X(R, FLAG, in_kernel, "")

// Each table's name, in both cases, and its key. A table comes after those that its reader needs.
#define SNAPSHOT_TABLES(X) \
	X(RUNTIMES, runtimes, "id") \
	X(MODULES, modules, "id") \
	X(SNAPSHOT, snapshot, "") \
	X(GAPS, gaps, "id") \
	X(WARNINGS, warnings, "") \
	X(LITERALS, literals, "") \
	X(KNOWN_DATA, known_data, "") \
	X(FILES, files, "id") \
	X(SOURCE_LINES, source_lines, "file, line") \
	X(VARIABLES, variables, "id") \
	X(METHODS, methods, "id") \
	X(IL, il, "method") \
	X(IL_HANDLERS, il_handlers, "method, number") \
	X(INLINEES, inlinees, "method, number") \
	X(POSITIONS, positions, "method, offset") \
	X(MARKS, marks, "method, number") \
	X(FRAME_RULES, frame_rules, "") \
	X(OPERANDS, operands, "value, use") \
	X(MEMBERS, members, "id") \
	X(MEMBER_USES, member_uses, "method, offset") \
	X(CONSTANTS, constants, "") \
	X(STUBS, stubs, "address") \
	X(HOPS, hops, "stub, number") \
	X(THREADS, threads, "") \
	X(WAITS, waits, "") \
	X(EXCEPTIONS, exceptions, "id") \
	X(EXCEPTION_FRAMES, exception_frames, "exception, number") \
	X(CRASH, crash, "") \
	X(FRAMES, frames, "tid, number") \
	X(FRAME_VARIABLES, frame_variables, "") \
	X(PINS, pins, "") \
	X(AWAITS, awaits, "") \
	X(AWAIT_FRAMES, await_frames, "chain, number") \
	X(AWAIT_CHAINS, await_chains, "id") \
	X(PROFILE, profile, "") \
	X(SAMPLE_THREADS, sample_threads, "") \
	X(SAMPLE_SITES, sample_sites, "id") \
	X(SAMPLE_FRAMES, sample_frames, "sample, number") \
	X(SAMPLES, samples, "id")

#define AS_FIELD(row, type, name, references) C_TYPE_##type name;
#define AS_STRUCT(NAME, name, key) struct db_##name { NAME##_COLUMNS(AS_FIELD, db_##name) };
#define AS_ID(NAME, name, key) DB_##NAME,
// A row of methods is a `struct db_methods`, and the table is snapshot_tables[DB_METHODS].
SNAPSHOT_TABLES(AS_STRUCT)
enum table_id { SNAPSHOT_TABLES(AS_ID) DB_TABLE_COUNT };
#undef AS_FIELD
#undef AS_STRUCT
#undef AS_ID
// clang-format on

extern const struct sql_table snapshot_tables[DB_TABLE_COUNT];

// What a gap or a warning is about.
enum part {
	PART_TARGET,
	PART_METHODS,
	PART_CODE,
	PART_IL,
	PART_STACKS,
	PART_PINS,
	PART_AWAITS,
	PART_COUNT
};

// The enumerations that are stored as words.
enum vocabulary {
	WORDS_PART,
	WORDS_ERROR,
	WORDS_KIND,
	WORDS_USE,
	WORDS_QUESTION,
	WORDS_CONSTANT,
	WORDS_DATUM,
	WORDS_VIA,
	WORDS_ORIGIN,
	WORDS_ROLE,
	WORDS_WAIT,
};

// NULL for a value that has no word.
const char *schema_word(enum vocabulary vocabulary, unsigned value);
// A later version may know more words. Those, and NULL, give `fallback`.
unsigned schema_value(enum vocabulary vocabulary, const char *word, unsigned fallback);
