// What each flaw in the publishing of code costs, and how it is mended.
#include "lint/lint.h"

enum { DEBUGGERS = TOOL_GDB | TOOL_LLDB, NAME_AND_LINE = LOSS_NAME | LOSS_LINE };

static const char SHARE_DESCRIPTOR[] =
	"Define the descriptor and the hook with default visibility, and do not link with "
	"-Bsymbolic, so that all modules use one copy.";
static const char SET_ACTION[] = "Set relevant_entry, and action_flag to JIT_REGISTER_FN (1), "
				 "before the call to __jit_debug_register_code.";
static const char WHOLE_RECORDS[] =
	"Make total_size count the whole record, and write each record with one write().";
static const char WHOLE_LINES[] = "Write START and SIZE in hex, replace newlines in names, and "
				  "write each line with one write().";

static const struct lint_verdict VERDICTS[FLAW_KIND_COUNT] = {
	[FLAW_DESCRIPTOR_HIDDEN] =
		{RULE_DESCRIPTOR_HIDDEN, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
		 .mend = "Export __jit_debug_descriptor and __jit_debug_register_code from the "
			 "same module (link a program with -rdynamic), or do not strip them."},
	[FLAW_DESCRIPTOR_SHADOWED] = {RULE_DESCRIPTOR_DOUBLED, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
				      .mend = SHARE_DESCRIPTOR},
	[FLAW_DESCRIPTOR_DOUBLED] = {RULE_DESCRIPTOR_DOUBLED, .lldb = LOSS_ALL,
				     .mend = SHARE_DESCRIPTOR},
	[FLAW_DESCRIPTOR_IN_LIBRARY] = {RULE_DESCRIPTOR_IN_LIBRARY, .lldb = LOSS_ALL,
					.mend = "Start the program under lldb instead of "
						"attaching, or link the JIT statically."},
	[FLAW_DESCRIPTOR_ALSO_IN_LIBRARY] =
		{RULE_DESCRIPTOR_IN_LIBRARY, .lldb = LOSS_ALL,
		 .mend = "Start the program under lldb instead of attaching, or leave the "
			 "program's as the only definition: link that library statically, or only "
			 "declare the two symbols in it."},
	[FLAW_DESCRIPTOR_VERSION] =
		{RULE_DESCRIPTOR_VERSION, .gdb = LOSS_ALL,
		 .mend = "Initialise the descriptor's version to 1, statically."},
	[FLAW_ACTION] = {RULE_DESCRIPTOR_ACTION, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
			 .mend = SET_ACTION},
	[FLAW_ACTION_CLEARED] = {RULE_DESCRIPTOR_ACTION, .concerns = DEBUGGERS,
				 .mend = "`jitglass lint -- PROGRAM` sees each call. If the flag "
					 "is cleared after the call, clear relevant_entry too."},
	[FLAW_LIST_CYCLE] =
		{RULE_LIST_CYCLE, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
		 .mend = "Link each entry once, under a lock, and end the list with NULL."},
	[FLAW_LIST_BROKEN] =
		{RULE_LIST_LINK, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
		 .mend = "Unlink an entry before it is freed, and end the list with NULL."},
	[FLAW_BACK_LINK] = {RULE_LIST_LINK, .concerns = DEBUGGERS,
			    .mend = "When a new entry goes to the head, point the old head's "
				    "prev_entry at it."},
	[FLAW_NOT_LINKED] = {RULE_ENTRY_NOT_LINKED, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
			     .mend = "Link the entry at first_entry before announcing it, and "
				     "announce its removal with JIT_UNREGISTER_FN."},
	[FLAW_NOT_ANNOUNCED] =
		{RULE_ENTRY_NOT_ANNOUNCED, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
		 .mend = "Call the hook for each entry. Make it noinline, with an empty `asm "
			 "volatile` in it, or the compiler removes the call."},
	[FLAW_OBJECT_GONE] = {RULE_OBJECT_GONE, .gdb = LOSS_ALL, .lldb = LOSS_ALL,
			      .mend = "Set symfile_addr and symfile_size, and keep the object "
				      "unchanged until it is unregistered."},
	[FLAW_DUMP_HEADER] = {RULE_JITDUMP_HEADER, .perf = NAME_AND_LINE,
			      .mend = "Start with the 40-byte header: magic 0x4A695444, version 1, "
				      "size 40, and flags 0."},
	[FLAW_DUMP_NOT_MAPPED] =
		{RULE_JITDUMP_NOT_MAPPED, .perf = NAME_AND_LINE,
		 .mend = "Map one page of the file with PROT_READ | PROT_EXEC and MAP_PRIVATE."},
	[FLAW_DUMP_NAME] = {RULE_JITDUMP_NOT_MAPPED, .perf = NAME_AND_LINE,
			    .mend = "Name the file jit-PID.dump, with the id that getpid() gives."},
	[FLAW_DUMP_CLOSED_EARLY] = {RULE_JITDUMP_RECORD, .perf = NAME_AND_LINE,
				    .mend = "Write JIT_CODE_CLOSE last, or not at all."},
	[FLAW_DUMP_DAMAGED] = {RULE_JITDUMP_RECORD, .perf = NAME_AND_LINE, .mend = WHOLE_RECORDS},
	[FLAW_DUMP_CUT_OFF] = {RULE_JITDUMP_RECORD, .perf = NAME_AND_LINE,
			       .mend = "Flush the file before the process ends, and write each "
				       "record with one write()."},
	[FLAW_DUMP_INDEX] = {RULE_JITDUMP_INDEX, .perf = NAME_AND_LINE,
			     .mend = "Give each load a code_index of its own."},
	[FLAW_DUMP_CLOCK] = {RULE_JITDUMP_CLOCK, .perf = NAME_AND_LINE,
			     .mend = "Take times from clock_gettime(CLOCK_MONOTONIC), in "
				     "nanoseconds, and record with `perf record -k mono`."},
	[FLAW_DUMP_NO_LINES] = {RULE_JITDUMP_NO_LINES, .is_warning = true, .perf = LOSS_LINE,
				.mend = "Write a JIT_CODE_DEBUG_INFO record before each load."},
	[FLAW_DUMP_LINES_DAMAGED] = {RULE_JITDUMP_LINES, .perf = NAME_AND_LINE,
				     .mend = "Make nr_entry the number of rows, and end each row's "
					     "file name with a NUL."},
	[FLAW_DUMP_LINES_ORDER] =
		{RULE_JITDUMP_LINES, .perf = LOSS_LINE,
		 .mend = "Write each line record just before its load, under one lock."},
	[FLAW_DUMP_LINES_OUTSIDE] = {RULE_JITDUMP_LINES, .perf = LOSS_LINE,
				     .mend = "Give each row its run-time address, not an offset."},
	[FLAW_DUMP_LINES_STRAY] = {RULE_JITDUMP_LINES, .perf = LOSS_LINE,
				   .mend = "Give a line record only the rows of its own code, from "
					   "its start to its end."},
	[FLAW_DUMP_LINES_NAME] = {RULE_JITDUMP_LINES, .perf = LOSS_LINE,
				  .mend = "Write each file name up to its first NUL, from memory "
					  "that is still alive."},
	[FLAW_DUMP_LINES_BIASED] = {RULE_JITDUMP_LINE_BIAS, .is_warning = true, .perf = LOSS_LINE,
				    .mend = "Write the rows' true addresses; perf 6.1 shows no "
					    "line, or a wrong one, for these."},
	[FLAW_DUMP_LINES_UNENDED] =
		{RULE_JITDUMP_LINE_COVERAGE, .is_warning = true, .perf = LOSS_LINE,
		 .mend = "Repeat the last row at the address where the code ends."},
	[FLAW_DUMP_LINES_UNSORTED] = {RULE_JITDUMP_LINE_COVERAGE, .is_warning = true,
				      .perf = LOSS_LINE,
				      .mend = "Write the rows in the order of their addresses."},
	[FLAW_MAP_SYNTAX] = {RULE_PERFMAP_SYNTAX, .perf = LOSS_NAME, .mend = WHOLE_LINES},
	[FLAW_MAP_CUT_OFF] = {RULE_PERFMAP_SYNTAX, .is_warning = true, .perf = LOSS_NAME,
			      .mend = WHOLE_LINES},
	[FLAW_MAP_SHORT_NAME] = {RULE_PERFMAP_SYNTAX, .is_warning = true, .perf = LOSS_NAME,
				 .mend = "Put spaces after a short name."},
	[FLAW_MAP_NOT_CODE] = {RULE_PERFMAP_RANGE, .concerns = TOOL_PERF,
			       .mend = "Empty the map when the process starts, and list only "
				       "addresses at which code runs."},
	[FLAW_MAP_OVERLAP] = {RULE_PERFMAP_OVERLAP, .is_warning = true, .perf = LOSS_NAME,
			      .mend = "Use no address twice while profiling, or write a jitdump, "
				      "whose records have times."},
};

void judge_flaws(const struct artifacts *artifacts, struct site site, struct findings *findings)
{
	for (enum artifact_flaw_kind kind = 0; kind < FLAW_KIND_COUNT; kind++) {
		const struct artifact_flaw *flaw = &artifacts->flaws[kind];
		if (!flaw->count)
			continue;
		struct site place = site;
		place.object = flaw->object;
		place.function = flaw->function;
		place.is_file = flaw->file;
		if (flaw->file)
			place.source = flaw->file;
		findings_add(findings, &VERDICTS[kind], &place, flaw->count, flaw->cause);
	}
}
