// Managed code reaches Mono's JIT helpers, internal calls and P/Invoke targets through
// managed-to-native wrappers. These functions say what a wrapper calls, since a stripped runtime
// has no symbols to tell.
#pragma once

#include "runtime/mono/mono.h"

#define MONO_HELPER_WRAPPER_PREFIX "__icall_wrapper_"

enum mono_call_kind {
	MONO_CALL_HELPER,
	MONO_CALL_INTERNAL,
	MONO_CALL_PINVOKE,
	MONO_CALL_POINTER, // a delegate that was made for a function pointer
};

struct mono_native_call {
	enum mono_call_kind kind;
	uint64_t function; // 0 if it is not known, or was not found
	uint64_t subject;  // the MonoMethod that declares it, or a helper's MonoJitICallInfo
};

// Both are false unless `method` is a managed-to-native wrapper.
bool mono_call_kind_of(struct mono *mono, uint64_t method, enum mono_call_kind *ret);
bool mono_native_call_of(struct mono *mono, uint64_t method, struct mono_native_call *ret);
// "internal call System.Math.Sin", "JIT helper mono_ldftn", "P/Invoke Shop.read"
void mono_describe_call(struct mono *mono, const struct mono_native_call *call, struct strbuf *out);
// A helper's MonoJitICallInfo, or 0.
uint64_t mono_helper(struct mono *mono, uint32_t id);
