// The memory of a tiny .NET runtime, made by hand: a code map with one heap, two DynamicMethods
// with an IL map and a catch clause, a precode, a dispatch stub, a pinned handle and a few
// objects.
#pragma once

#include "runtime/dotnet/dotnet.h"

enum {
	FAKE_BASE = 0x100000,
	FAKE_SIZE = 0x30000,
	FAKE_HEAP = FAKE_BASE + 0x8000,
	FAKE_SMALL = FAKE_HEAP + 0x14, // "Small", of 4 bytes
	FAKE_LARGE = FAKE_HEAP + 0x48, // "Large", which covers whole words of the nibble map
	FAKE_LARGE_SIZE = 0x500,
	FAKE_STUB = FAKE_HEAP + 0x600,	    // leads to "Large"
	FAKE_PRECODE = FAKE_BASE + 0x10000, // leads to "Small"
	FAKE_HANDLE = FAKE_BASE + 0x21000,
	FAKE_SEGMENT = FAKE_BASE + 0x7000, // of the collector's youngest generation
};

struct fake_dotnet {
	const struct arch *arch; // if it is not the image's own
	struct dotnet_layout layout;
	uint8_t memory[FAKE_SIZE];

	// Set by fake_dotnet_open().
	struct diagnostics diagnostics;
	struct runtime_env env;
	struct runtime *rt;
};

// The memory may be changed before it is opened.
struct fake_dotnet *fake_dotnet_create(unsigned major);
void fake_dotnet_open(struct fake_dotnet *fake);
void fake_dotnet_destroy(struct fake_dotnet *fake);
