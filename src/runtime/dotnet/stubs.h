// The runtime's stubs on x64, each known by its bytes, and where they lead.
#pragma once

#include "runtime/dotnet/methoddesc.h"

// What a hop's `next` is.
enum { AT_CODE, AT_DELEGATE };

// As runtime_ops.follow.
bool dotnet_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop);
// As runtime_ops.each_stub.
void dotnet_each_stub(struct runtime *rt, stub_visit_fn *visit, void *arg);
// The MethodDesc that the precode at `address` stands for, or 0.
uint64_t dotnet_precode_method(struct dotnet *dn, uint64_t address);
// Where a fixup precode keeps its target. Callers may go through this slot directly.
uint64_t dotnet_precode_slot(uint64_t precode);
// The MethodDesc of the precode whose slot this is, or 0.
uint64_t dotnet_precode_slot_method(struct dotnet *dn, uint64_t slot);
// Appends the name of the interface method that `stub` dispatches.
bool dotnet_format_dispatched(struct dotnet *dn, uint64_t stub, struct strbuf *out);

// The parts of dotnet_follow().
bool follow_delegate(struct dotnet *dn, uint64_t delegate, struct hop *hop);
// `data` is the thunk's UMEntryThunk.
void follow_native_thunk(struct dotnet *dn, uint64_t data, struct hop *hop);
bool follow_dispatch_stub(struct dotnet *dn, uint64_t address, struct hop *hop);
bool follow_linked_stub(struct dotnet *dn, uint64_t address, struct hop *hop);

// `pattern` is hex with spaces, in which ".." is any byte.
bool dotnet_code_matches(struct dotnet *dn, uint64_t address, const char *pattern);
