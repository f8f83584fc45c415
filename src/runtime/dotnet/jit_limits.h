// The JIT does not optimise a method whose IL passes one of five limits, whatever the runtime asked
// for, and the runtime keeps no record of that. So the IL is measured again, as the JIT measures it
// (Compiler::compSetOptimizationLevel in jit/compiler.cpp; .NET 8 to 10).
#pragma once

#include "runtime/dotnet/methoddesc.h"

// How the JIT came to be asked for optimised code.
enum jit_request {
	REQUEST_PLAIN,
	REQUEST_OSR,
	REQUEST_OWN_CHOICE, // it was asked for tier 0, and may have chosen to optimise at once
};

// Whether the code at `address`, which was meant to be optimised, is.
enum certainty dotnet_was_optimised(struct dotnet *dn, const struct method_desc *desc,
				    uint64_t address, enum jit_request request);
