// A call seldom goes straight to a method. It passes through stubs: a precode stands in for code
// that may yet change, a call counter decides on the next tier, and dispatch stubs find the method
// of an interface. Nothing lists them, so each is known by its bytes. What those are depends on the
// CPU, and is in struct dotnet_stub_code; where each kind of stub leads does not.
#pragma once

#include "runtime/dotnet/methoddesc.h"

// A stub of an interface or virtual call.
struct dispatch_stub {
	enum { LOOKUP_STUB, DISPATCH_STUB, RESOLVE_STUB, VTABLE_STUB } kind;
	uint64_t token;	       // the interface's number over the method's slot, or 0
	uint64_t type, target; // of a dispatch stub: the one type that it knows, and its code
};

// A stub that the runtime assembles to measure. It moves some arguments about, and then jumps.
struct linked_stub {
	uint64_t next;	    // 0 if it uses a delegate
	bool uses_delegate; // it jumps to the code that a delegate holds
	bool unboxes;	    // it moves `this` past the MethodTable
	bool adds_argument;
	bool moves_arguments;
};

// One CPU's stubs. The texts are patterns for dotnet_code_matches(), and NULL where none is known.
struct dotnet_stub_code {
	// These fill pages with copies of one template. Each one's data is a page further on.
	const char *fixup_precode, *stub_precode, *call_counter;
	unsigned template_size;
	unsigned fixup_second_jump; // the offset of its target while it leads to the prestub

	// Before .NET 10, a thunk for native callers lies inside its UMEntryThunk, whose address it
	// holds as a whole word.
	const char *old_thunk;
	unsigned old_thunk_offset, old_thunk_size, old_thunk_operand;

	// Each is false if no such stub starts at the address.
	bool (*read_dispatch)(struct dotnet *dn, uint64_t address, struct dispatch_stub *ret);
	bool (*read_linked)(struct dotnet *dn, uint64_t address, struct linked_stub *ret);
};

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
// The interface method that `stub` dispatches, with the exact interface as its owner.
bool dotnet_read_dispatched(struct dotnet *dn, uint64_t stub, struct method_desc *ret);
// Appends its name.
bool dotnet_format_dispatched(struct dotnet *dn, uint64_t stub, struct strbuf *out);
// The function of the runtime that compiles or loads a method at its first call, or 0.
uint64_t dotnet_prestub(struct dotnet *dn);

// Tells the target which memory is code, for a dump that does not record that.
void dotnet_note_code(struct dotnet *dn);
// Whether a call could lead there. In such a dump, a stub that the runtime lists nowhere is told by
// its instructions.
bool dotnet_is_entry(struct dotnet *dn, uint64_t address);

// The parts of dotnet_follow().
bool follow_delegate(struct dotnet *dn, uint64_t delegate, struct hop *hop);
// `data` is the thunk's UMEntryThunk.
void follow_native_thunk(struct dotnet *dn, uint64_t data, struct hop *hop);
bool follow_dispatch_stub(struct dotnet *dn, uint64_t address, struct hop *hop);

// `pattern` is hex with spaces, in which ".." is any byte.
bool dotnet_code_matches(struct dotnet *dn, uint64_t address, const char *pattern);
