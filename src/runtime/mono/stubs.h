// Mono's trampolines: what each is for, and where it leads (mini/tramp-amd64.c).
#pragma once

#include "runtime/mono/table.h"

bool mono_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop);
void mono_each_stub(struct runtime *rt, stub_visit_fn *visit, void *arg);
// Its own name, or for the many that have none, one by what its code does.
void mono_name_trampoline(struct mono *mono, const struct mono_entry *entry, struct strbuf *out);
// Whether `address` starts a stub that is in no table, and leaves the stack as its caller left it.
bool mono_is_bare_stub(struct mono *mono, uint64_t address);
// Whether the table of a switch starts at `address`.
bool mono_is_jump_table(struct mono *mono, uint64_t address);
