// A trampoline is Mono's word for a stub. A generic one enters the runtime, for example to compile
// a method. A specific one calls a generic one with an argument, such as that method. Others adjust
// an argument and jump on. How each is made depends on the CPU, and is in struct mono_stub_code;
// where it leads does not.
#pragma once

#include "runtime/mono/table.h"

// A stub that adjusts an argument or a register, and jumps to a fixed place.
struct mono_forwarder {
	const char *name; // a constant
	uint64_t next;
};

// One CPU's trampolines. Each function is false if no such stub starts at the address.
struct mono_stub_code {
	// Whether its callee is really a generic trampoline is left to the caller.
	bool (*read_specific)(struct mono *mono, uint64_t address, uint64_t *callee,
			      uint64_t *argument);
	// Whether the entry's code is a specific trampoline and no more.
	bool (*is_only_specific)(struct mono *mono, const struct mono_entry *entry);
	bool (*read_forwarder)(struct mono *mono, uint64_t address, struct mono_forwarder *ret);
	// One that picks among the interface methods that share a slot.
	bool (*is_imt_dispatch)(struct mono *mono, uint64_t address);

	// An entry in the PLT of a precompiled image jumps through a slot. It also holds, at
	// `plt_details`, the offset of its description in the image.
	bool (*read_plt_slot)(struct mono *mono, uint64_t entry, uint64_t *ret);
	unsigned plt_entry_size, plt_details;
};

bool mono_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop);
void mono_each_stub(struct runtime *rt, stub_visit_fn *visit, void *arg);
// The MonoMethod that a JIT trampoline at `address` is to compile, or 0.
uint64_t mono_awaited_method(struct mono *mono, uint64_t address);
// Its own name, or for the many that have none, one by what its code does.
void mono_name_trampoline(struct mono *mono, const struct mono_entry *entry, struct strbuf *out);
// `entry` is that of a trampoline.
bool mono_is_generic_trampoline(struct mono *mono, const struct mono_entry *entry);
// Whether `address` starts a stub that is in no table, and leaves the stack as its caller left it.
bool mono_is_bare_stub(struct mono *mono, uint64_t address);
// Whether the table of a switch starts at `address`.
bool mono_is_jump_table(struct mono *mono, uint64_t address);
