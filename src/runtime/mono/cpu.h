// This is what the Mono back end knows of one CPU: the code that the runtime writes for it, and how
// it passes arguments there. Each CPU has a folder here that fills in this table, which is a
// constant.
#pragma once

#include "arch/idioms.h"
#include "runtime/cil_variables.h"
#include "runtime/mono/roots.h"

struct mono_marking;

struct mono_cpu {
	const struct arch *arch;
	const struct mono_cpu_frames *frames; // threads.h
	// The offsets in layout.h are for a pthread_mutex_t of 40 bytes. This CPU's is so much
	// larger.
	unsigned mutex_extra;

	const struct runtime_idioms *idioms;
	// Fills the zeroed `out`, and `arrivals` unless that is NULL, as far as the signature
	// tells. With `is_shared`, a generic parameter that is left stands for the references that
	// share the code, as in all that the JIT compiled.
	void (*lay_out_arguments)(const struct cil_method *method, bool is_shared,
				  struct argument_registers *out, struct numbered_places *arrivals);

	const struct mono_stub_code *stubs; // runtime/mono/stubs.h
	// Marks a method's constants and the cases of its switches, and cuts m->bytes to its code.
	void (*mark_data)(struct mono_marking *m);
	// Marks where a wrapper fills, links and unlinks its LMF, and where it calls `function`.
	void (*mark_transition)(struct mono_marking *m, uint64_t function, const char *call_text);
	// Shows `visit` each use in the code of a C function, in order, until it gives true.
	bool (*find_use)(struct target *target, struct bytes code, uint64_t address,
			 mono_use_fn *visit, void *arg);
	// Whether the C code there at once calls another function with the result: f(g()).
	bool (*passes_result_on)(struct target *target, uint64_t return_address);
};

// What the helpers do that Mono's code calls on every CPU.
extern const struct idiom_helper mono_idiom_helpers[];

// Through the CPU's table, unless the method's signature does not tell.
void mono_lay_out_arguments(const struct mono *mono, const struct cil_method *method,
			    bool is_shared, struct argument_registers *out,
			    struct numbered_places *arrivals);
// NULL if the back end does not support that CPU.
const struct mono_cpu *mono_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *mono_idioms_for(const struct arch *arch);
