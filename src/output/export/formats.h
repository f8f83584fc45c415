// These functions export a program in the formats of other tools. Each that takes an `out` writes a
// whole file to it, and leaves it for the caller to close.
#pragma once

#include "output/out.h"
#include "program/program.h"
#include "program/samples.h"

// Brendan Gregg's folded stacks: `outer;inner COUNT`.
struct error *folded_write(struct out *out, struct program *program, const struct samples *samples);
// A gzipped profile.proto.
struct error *pprof_write(struct out *out, struct program *program, const struct samples *samples);
// As `perf script` prints samples with their call chains.
struct error *perf_script_write(struct out *out, struct program *program,
				const struct samples *samples);

// As /tmp/perf-PID.map.
struct error *perfmap_write(struct out *out, struct program *program,
			    const struct method_list *methods);
// Code, symbols and lines at their real addresses.
struct error *symbol_file_write(struct out *out, struct program *program,
				const struct method_list *methods);
// With the precompiled methods that are on a stack too, where a backtrace would otherwise end.
struct error *symbol_file_write_all(struct out *out, struct program *program,
				    const struct method_list *methods);
// For Graphviz: each method's control flow, or which of them calls which.
struct error *dot_write_flow(struct out *out, struct program *program,
			     const struct method_list *methods);
struct error *dot_write_calls(struct out *out, struct program *program,
			      const struct method_list *methods);

// The objects of the GDB JIT interface, byte for byte, each in a file of its own.
// Makes `folder` if need be, and writes object-000001.o and so on, numbered as lint numbers them.
struct error *objects_write(struct program *program, const char *folder, size_t *written);
