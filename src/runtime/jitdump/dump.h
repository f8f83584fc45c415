// The state of the jitdump back end, which its files share.
#pragma once

#include "base/map.h"
#include "runtime/artifacts.h"
#include "runtime/code_map.h"
#include "runtime/jitdump/records.h"
#include "runtime/log_file.h"
#include "runtime/stack.h"

enum {
	JITDUMP_RECORD_MAX = 256 << 20,
	// Old versions of perf expect each row's address to be too great by the offset of the code
	// in the ELF file that they make of it. V8 and LLVM 14 oblige.
	JITDUMP_ROW_BIAS = 0x40,
};

struct dumped_code {
	struct code_map_entry base;
	uint64_t code;		// an offset in the file
	uint64_t lines, unwind; // the offsets of its records, or 0
	uint64_t loaded_at;	// the address that its records speak of; it may have moved
};

struct jitdump {
	struct code_map code_map;
	struct log_file file;
	// Whether it is or was mapped as code, which is how perf learns of it. A mapping that is
	// missing after the JIT has shut down tells nothing.
	enum certainty was_mapped;
	bool is_watched; // `was_mapped` holds for the whole run
	struct jitdump_header header;
	uint64_t next; // the offset of the first unread record; 0 before the header is read

	struct map waiting_lines; // the offsets of records that wait for their load, by its address
	uint64_t waiting_unwind;  // the offset of a record for the next load, or 0
	int64_t bias_votes;	  // above 0 if rows carry JITDUMP_ROW_BIAS
};

enum jitdump_step jitdump_record_at(struct jitdump *dump, uint64_t offset,
				    struct jitdump_record *ret);
struct error *jitdump_collect(struct runtime *rt, struct artifacts *out);
extern const struct runtime_stack_ops jitdump_stack_ops;

// lines.c: the rows of a line record, as their writer meant them.
struct jitdump_rows {
	VEC_OF(struct jitdump_row); // without the bias; a `file` is NULL where it is no name
	size_t outside;		    // the rows that perf puts outside the code
	uint64_t first_outside;	    // the address of one, as it is written
	bool is_cut_off;	    // not all rows could be read
	bool has_nul_in_name;	    // so a reader that ends each name at a NUL goes astray
};

// `out` is empty. Its names point into the record.
void jitdump_read_rows(const struct jitdump *dump, struct jitdump_lines lines, uint64_t code_size,
		       struct jitdump_rows *out);
void jitdump_describe(struct runtime *rt, const struct method *method,
		      const struct method_query *query, struct method_info *out);

static inline uint64_t jitdump_bias(const struct jitdump *dump)
{
	return dump->bias_votes > 0 ? JITDUMP_ROW_BIAS : 0;
}
