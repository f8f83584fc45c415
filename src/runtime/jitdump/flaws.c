// Reads a jitdump as `perf inject --jit` does (Linux, tools/perf/util/jitdump.c), to find what that
// would refuse or get wrong.
#include <inttypes.h>

#include "base/text.h"
#include "runtime/jitdump/dump.h"

enum { KNOWN_VERSION = 1 };

// CLOCK_MONOTONIC counts from boot; no machine has been up for thirty years.
#define UPTIME_MAX_NS UINT64_C(1000000000000000000)

struct review {
	struct jitdump *dump;
	struct artifacts *out;
	struct artifact_flaw place;
	struct map indexes; // of the loads so far
	uint64_t lines;	    // the offset of the record that the next load would take, or 0
	uint64_t close;	    // the offset of the first close record, or 0
	size_t loads, line_records;
};

static void check_header(struct review *review)
{
	const struct jitdump *dump = review->dump;
	struct target *target = dump->code_map.base.env->target;
	if (dump->header.version > KNOWN_VERSION)
		artifacts_flaw(review->out, FLAW_DUMP_HEADER, review->place,
			       "The header's version is %u, and perf accepts only %d.",
			       dump->header.version, KNOWN_VERSION);
	if (dump->header.flags & ~(uint64_t)JITDUMP_FLAG_CPU_COUNTER)
		artifacts_flaw(review->out, FLAW_DUMP_HEADER, review->place,
			       "The header's flags are 0x%" PRIx64 ", and perf knows only bit 0.",
			       dump->header.flags);
	if (target_is_running(target) && dump->was_mapped == ANSWER_NO)
		artifacts_flaw(review->out, FLAW_DUMP_NOT_MAPPED, review->place,
			       "The process has no executable mapping of the file, which is how "
			       "perf learns of it.");
	// A forked child also maps its parent's file, which has the parent's id in its header too.
	char *name = xasprintf("jit-%u.dump", dump->header.pid);
	if (target_is_running(target) && dump->header.pid == (uint32_t)target_inner_pid(target) &&
	    strcmp(path_basename(dump->file.path), name) != 0)
		artifacts_flaw(review->out, FLAW_DUMP_NAME, review->place,
			       "perf passes over a mapped file unless its name is %s.", name);
	free(name);
}

// What perf makes of rows that are all where they belong.
static void check_coverage(struct review *review, const struct jitdump_rows *rows,
			   struct artifact_flaw place, uint64_t start, uint64_t end)
{
	bool goes_back = false;
	for (size_t i = 1; i < rows->len; i++)
		goes_back |= rows->items[i].address < rows->items[i - 1].address;
	if (jitdump_bias(review->dump))
		artifacts_flaw(review->out, FLAW_DUMP_LINES_BIASED, place,
			       "The rows of the code at 0x%" PRIx64 " have 0x%x added to their "
			       "addresses, as only old versions of perf expect.",
			       start, JITDUMP_ROW_BIAS);
	else if (goes_back)
		artifacts_flaw(review->out, FLAW_DUMP_LINES_UNSORTED, place,
			       "The rows of the code at 0x%" PRIx64 " go back to a lower address.",
			       start);
	else if (vec_last(rows)->address < end)
		artifacts_flaw(review->out, FLAW_DUMP_LINES_UNENDED, place,
			       "perf ends the table at the last row, so 0x%" PRIx64 "-0x%" PRIx64
			       " has no line.",
			       vec_last(rows)->address, end);
}

static void check_rows(struct review *review, struct jitdump_lines lines,
		       struct artifact_flaw place, uint64_t size)
{
	struct jitdump_rows rows = {0};
	jitdump_read_rows(review->dump, lines, size, &rows);
	uint64_t start = lines.address, end = start + size;
	if (rows.has_nul_in_name)
		artifacts_flaw(
			review->out, FLAW_DUMP_LINES_NAME, place,
			"A row's file name holds a NUL, so perf takes the rest of it for the "
			"next row, and puts %zu of the %" PRIu64
			" rows outside the code at 0x%" PRIx64 "-0x%" PRIx64 ".",
			rows.outside, lines.left, start, end);
	else if (rows.len + rows.outside < lines.left)
		artifacts_flaw(review->out, FLAW_DUMP_LINES_DAMAGED, place,
			       "The line record at offset %" PRIu64 " ends before the last of its "
			       "%" PRIu64 " rows.",
			       review->lines, lines.left);
	else if (rows.outside)
		artifacts_flaw(review->out,
			       rows.len ? FLAW_DUMP_LINES_STRAY : FLAW_DUMP_LINES_OUTSIDE, place,
			       "The code is at 0x%" PRIx64 "-0x%" PRIx64 ", and %zu of its %" PRIu64
			       " rows %s outside it, the first at 0x%" PRIx64 ".",
			       start, end, rows.outside, lines.left,
			       rows.outside == 1 ? "lies" : "lie", rows.first_outside);
	else if (rows.len)
		check_coverage(review, &rows, place, start, end);
	vec_deinit(&rows);
}

// perf gives a line record to the next load, whatever address that has. `load` may be NULL.
static void settle_lines(struct review *review, const struct jitdump_load *load)
{
	if (!review->lines)
		return;
	struct artifact_flaw place = review->place;
	char *name = load ? xstrdup(load->name) : NULL; // reading another record voids it
	struct jitdump_record record;
	struct jitdump_lines lines;
	if (jitdump_record_at(review->dump, review->lines, &record) != JITDUMP_WHOLE ||
	    !jitdump_read_lines(record.body, &lines)) {
		artifacts_flaw(review->out, FLAW_DUMP_LINES_DAMAGED, place,
			       "The line record at offset %" PRIu64 " is too short.",
			       review->lines);
	} else if (load && load->address == lines.address) {
		place.function = name;
		check_rows(review, lines, place, load->code.len);
	} else {
		const struct code_map_entry *meant =
			code_map_find(&review->dump->code_map, lines.address, 1);
		place.function = meant ? meant->name : NULL;
		// The last record may be ahead of a load that is not written yet.
		if (load || meant)
			artifacts_flaw(review->out, FLAW_DUMP_LINES_ORDER, place,
				       "The line record at offset %" PRIu64 " is for 0x%" PRIx64
				       ", but that code's load record is not the next one.",
				       review->lines, lines.address);
	}
	free(name);
	review->lines = 0;
}

static void check_clock(struct review *review, const struct jitdump_record *record)
{
	const struct jitdump *dump = review->dump;
	if (dump->header.flags & JITDUMP_FLAG_CPU_COUNTER)
		return;
	if (record->time == 0)
		artifacts_flaw(review->out, FLAW_DUMP_CLOCK, review->place,
			       "A load's time is 0, so the later mapping of the code's memory "
			       "seems to replace it.");
	else if (record->time > UPTIME_MAX_NS)
		artifacts_flaw(review->out, FLAW_DUMP_CLOCK, review->place,
			       "A load's time is %" PRIu64
			       ", which is not CLOCK_MONOTONIC, so every "
			       "sample seems to come before the code.",
			       record->time);
}

static void check_load(struct review *review, const struct jitdump_record *record, uint64_t offset)
{
	struct jitdump_load load;
	if (!jitdump_read_load(record->body, &load)) {
		artifacts_flaw(review->out, FLAW_DUMP_DAMAGED, review->place,
			       "The load record at offset %" PRIu64
			       " has %u bytes, too few for its "
			       "name and its code.",
			       offset, record->size);
		review->lines = 0;
		return;
	}
	review->loads++;
	struct artifact_flaw place = review->place;
	place.function = load.name;
	bool is_new;
	map_insert(&review->indexes, hash_number(load.pid) ^ load.index, &is_new);
	if (!is_new)
		artifacts_flaw(review->out, FLAW_DUMP_INDEX, place,
			       "The load at 0x%" PRIx64 " has the code_index %" PRIu64
			       " of an earlier "
			       "one, whose jitted-%u-%" PRIu64 ".so it overwrites.",
			       load.address, load.index, load.pid, load.index);
	if (!load.name[0] && load.code.len)
		artifacts_flaw(review->out, FLAW_DUMP_DAMAGED, review->place,
			       "The load at 0x%" PRIx64 " has an empty name.", load.address);
	if (review->close)
		artifacts_flaw(review->out, FLAW_DUMP_CLOSED_EARLY, place,
			       "The load at 0x%" PRIx64
			       " follows the close record at offset %" PRIu64
			       ", where perf stops reading.",
			       load.address, review->close);
	check_clock(review, record);
	settle_lines(review, &load);
}

static void check_records(struct review *review)
{
	struct jitdump *dump = review->dump;
	uint64_t offset = dump->header.size;
	struct jitdump_record record;
	enum jitdump_step step;
	for (; (step = jitdump_record_at(dump, offset, &record)) == JITDUMP_WHOLE;
	     offset += record.size) {
		if (record.id == JITDUMP_LOAD) {
			check_load(review, &record, offset);
		} else if (record.id == JITDUMP_LINES) {
			settle_lines(review, NULL);
			review->lines = offset;
			review->line_records++;
		} else if (record.id == JITDUMP_CLOSE && !review->close) {
			review->close = offset;
		}
	}
	if (step == JITDUMP_BAD_SIZE)
		artifacts_flaw(review->out, FLAW_DUMP_DAMAGED, review->place,
			       "The record at offset %" PRIu64
			       " gives its size as %u, so nothing after "
			       "it can be found.",
			       offset, record.size);
	else if (offset == dump->file.size)
		settle_lines(review, NULL);
	else if (!log_file_may_grow(&dump->file, dump->code_map.base.env->target))
		artifacts_flaw(review->out, FLAW_DUMP_CUT_OFF, review->place,
			       "The file ends at %" PRIu64
			       " bytes, inside the record at offset %" PRIu64 ".",
			       dump->file.size, offset);
}

struct error *jitdump_collect(struct runtime *rt, struct artifacts *out)
{
	struct jitdump *dump = (struct jitdump *)rt;
	struct review review = {.dump = dump, .out = out, .place.file = dump->file.path};
	struct error *err = dump->code_map.catch_up(&dump->code_map, true);
	if (dump->next) {
		check_header(&review);
		check_records(&review);
	} else if (err) {
		artifacts_flaw(out, FLAW_DUMP_HEADER, review.place, "perf %s.", err->message);
	}
	if (review.loads && !review.line_records)
		artifacts_flaw(out, FLAW_DUMP_NO_LINES, review.place,
			       "It has %zu load record%s, and no line record.", review.loads,
			       text_plural(review.loads));
	out->record_count += review.loads;
	error_destroy(err);
	map_deinit(&review.indexes);
	return NULL;
}
