// A jitdump is a header and a sequence of records (Linux,
// tools/perf/Documentation/jitdump-specification.txt). What these functions hand out points into
// the bytes that they were given.
#pragma once

#include "base/error.h"
#include "base/reader.h"

enum {
	JITDUMP_HEADER_SIZE = 40,
	JITDUMP_PREFIX_SIZE = 16,
	JITDUMP_FLAG_CPU_COUNTER = 1, // times are not CLOCK_MONOTONIC
};

struct jitdump_header {
	uint32_t version, size, machine, pid; // the first record is at `size`
	uint64_t flags;
};

bool jitdump_has_magic(struct bytes file);
// As an ELF file's e_machine; 0 if the file is no jitdump.
uint32_t jitdump_machine(struct bytes file);
// An error that names the CPU, if the file is a jitdump of one that is not supported.
struct error *jitdump_check_cpu(struct bytes file, const char *subject);
struct error *jitdump_read_header(struct bytes file, struct jitdump_header *ret);

enum jitdump_id { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_LINES, JITDUMP_CLOSE, JITDUMP_UNWIND };

struct jitdump_record {
	uint32_t id, size; // with the prefix
	uint64_t time;
	struct bytes body;
};

enum jitdump_step {
	JITDUMP_WHOLE,
	JITDUMP_CUT_OFF,  // the bytes end first; `size` is 0 if even the prefix is not there
	JITDUMP_BAD_SIZE, // less than the prefix: nothing after it can be found
};

// Reads the record that `rest` starts with. The next one is ret->size bytes further.
enum jitdump_step jitdump_read_record(struct bytes rest, struct jitdump_record *ret);

struct jitdump_load {
	uint32_t pid;
	uint64_t address, index;
	const char *name;
	struct bytes code; // as it was when the record was written
};

struct jitdump_move {
	uint64_t from, to, size;
};

struct jitdump_lines {
	uint64_t address; // of the code that they describe
	uint64_t left;
	struct reader rows; // has failed if the record holds fewer rows than it says
	const char *file;   // of the last row
};

struct jitdump_row {
	uint64_t address;
	uint32_t line;
	const char *file;
};

// These are false for a body that is too short for what it declares.
bool jitdump_read_load(struct bytes body, struct jitdump_load *ret);
bool jitdump_read_move(struct bytes body, struct jitdump_move *ret);
bool jitdump_read_lines(struct bytes body, struct jitdump_lines *ret);
bool jitdump_read_unwind(struct bytes body, struct bytes *ret_eh_frame);
bool jitdump_next_row(struct jitdump_lines *lines, struct jitdump_row *ret);
