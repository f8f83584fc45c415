// CoreCLR finds the code at an address through a map of address ranges, and in each heap of JIT
// code through a nibble map that marks where bodies start (vm/codeman.h,
// datacontracts/ExecutionManager.md).
#pragma once

#include "arch/frames.h"
#include "runtime/dotnet/dotnet.h"

enum section_kind { SECTION_CODE_HEAP, SECTION_STUBS, SECTION_IMAGE };

struct dotnet_section {
	enum section_kind kind;
	uint64_t begin, end;
	uint64_t heap;	 // of SECTION_CODE_HEAP
	uint64_t module; // of SECTION_IMAGE, which is ReadyToRun
};

struct dotnet_sections {
	VEC_OF(struct dotnet_section);
};

bool dotnet_section_at(struct dotnet *dn, uint64_t address, struct dotnet_section *ret);
// Appends each once, by address.
struct error *dotnet_read_sections(struct dotnet *dn, struct dotnet_sections *out);

// If `err`, which may be NULL, says that a core lacks part of the map, gives it the remedy.
void dotnet_advise_on_core(struct dotnet *dn, struct error *err);

// One body from the JIT.
struct dotnet_body {
	uint64_t address;
	uint32_t size;
	uint64_t header, method_desc;
};

typedef void body_visit_fn(void *arg, const struct dotnet_body *body);

bool dotnet_body_at(struct dotnet *dn, uint64_t address, struct dotnet_body *ret);
struct error *dotnet_each_body(struct dotnet *dn, const struct dotnet_section *section,
			       body_visit_fn *visit, void *arg);
// Some blocks of a code heap hold stubs. Helpers are those made for the imports of precompiled
// code.
enum stub_block { NO_STUB_BLOCK, BLOCK_OF_HELPERS, BLOCK_OF_OTHER_STUBS };
enum stub_block dotnet_stub_block_at(struct dotnet *dn, const struct dotnet_section *heap,
				     uint64_t address);
// The main part of a body, or the funclet, that covers `address` in JIT or ReadyToRun code. `base`
// gets what it counts from, which is the `begin` of the section.
bool dotnet_function_at(struct dotnet *dn, uint64_t address, uint64_t *base,
			struct runtime_function *ret);
// On a CPU whose RUNTIME_FUNCTIONs have no end: the function that one of them describes.
struct runtime_function dotnet_function_of_pair(struct dotnet *dn, uint64_t base, uint64_t pair);
