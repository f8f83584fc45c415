// Where Mono keeps things, whatever the size of a pointer; offsets.h has the rest. Unless struct
// mono_layout says otherwise, 6.8.0, 6.12.0, 6.14.1 and Unity's 6.13 agree. The paths are those of
// Mono's source, under mono/.
#pragma once

#include <stdbool.h>

#include "runtime/mono/offsets.h"

struct mono_layout {
	const char *prefix; // of the versions on which it was tested

	// MonoDomain: metadata/domain-internals.h
	unsigned domain_id;
	unsigned domain_assemblies; // GSList of MonoAssembly
	unsigned domain_program;
	unsigned domain_name;
	unsigned domain_code_bucket_count; // of a hash table of MonoJitInfo by method
	unsigned domain_code_buckets;
	unsigned domain_jit_table;
	unsigned domain_aot_table;
	unsigned domain_debug_info;
	unsigned domain_dynamic_methods; // GHashTable, keyed by MonoMethod
	unsigned domain_manager;	 // its MonoMemoryManager; 0 if it has none
	unsigned vtables;		 // GPtrArray, in the manager or else in the domain

	// Unity's MonoClass has a further word at its end, which moves the fields of its subtypes.
	unsigned class_extra;
	unsigned assembly_name_extra; // MonoAssemblyName is larger by this

	// In MonoJitTlsData: the MonoContext of a bad access. 0 if that is kept on the stack.
	unsigned access_context;
	unsigned helper_count;
	unsigned handle_shift; // from SGen's number for a GC handle to the program's

	unsigned aot_version;
	unsigned aot_info;  // in MonoAotModule, as is the next
	unsigned aot_extra; // moves AOT_METHODS and all after it
	unsigned aot_first_plt_slot, aot_method_count, aot_shared_slots; // in MonoAotFileInfo
	bool has_indirect_subtype;					 // SUBTYPE_NATIVE_INDIRECT
};

enum mono_release { MONO_6_8, MONO_6_12, MONO_6_14, MONO_RELEASES };

extern const struct mono_layout mono_layouts_64[MONO_RELEASES], mono_layouts_32[MONO_RELEASES];

// MonoJitInfoTable and its chunks: metadata/domain-internals.h
enum {
	JIT_TABLE_DOMAIN = 0,
	CHUNK_COUNT = 4,
	CHUNK_CODE_END = 8,
	CHUNK_CAPACITY = 64,
};

// MonoJitInfo, and the optional records that follow its clauses in this order.
enum {
	JIT_INFO_OWNER = 0,
	JIT_HOLES_HEAD_SIZE = 4,
	JIT_HOLE_SIZE = 8,
	JIT_ARCH_EPILOGUE_SIZE = 4,
};

enum jit_info_flags {
	JIT_CLAUSE_COUNT_MASK = 0x7fff,
	JIT_HAS_GENERIC_INFO = 1 << 16,
	JIT_HAS_HOLES = 1 << 17,
	JIT_HAS_ARCH_INFO = 1 << 18,
	JIT_FROM_AOT = 1 << 21,
	JIT_IS_TRAMPOLINE = 1 << 28,
};

// MonoJitExceptionInfo
enum {
	JIT_CLAUSE_KIND = 0,
	JIT_CLAUSE_EXCEPTION = 4, // where a catch has it, from the frame pointer
	JIT_CLAUSE_TRY_START = 8,
};

// MonoTrampInfo and MonoDelegateTrampInfo: mini/mini.h
enum { DELEGATE_INFO_INVOKE = 0 };

// MonoMethod and its subtypes: metadata/class-internals.h
enum {
	MONO_METHOD_FLAGS = 0,
	MONO_METHOD_IMPL_FLAGS = 2,
	MONO_METHOD_TOKEN = 4,
	MONO_METHOD_CLASS = 8,
};

enum mono_method_bits {
	MONO_WRAPPER_SHIFT = 2,
	MONO_WRAPPER_MASK = 31,
	MONO_IS_DYNAMIC = 1 << 9, // on the heap, to be freed: a DynamicMethod or a wrapper of one
	MONO_IS_GENERIC = 1 << 11,
	MONO_IS_INSTANCE = 1 << 12,
};

// metadata/wrapper-types.h
#define MONO_WRAPPERS(X)                                                                           \
	X(NONE, "")                                                                                \
	X(DELEGATE_INVOKE, "delegate-invoke")                                                      \
	X(DELEGATE_BEGIN, "delegate-begin-invoke")                                                 \
	X(DELEGATE_END, "delegate-end-invoke")                                                     \
	X(RUNTIME_INVOKE, "runtime-invoke")                                                        \
	X(NATIVE_TO_MANAGED, "native-to-managed")                                                  \
	X(MANAGED_TO_NATIVE, "managed-to-native")                                                  \
	X(MANAGED_TO_MANAGED, "managed-to-managed")                                                \
	X(REMOTING, "remoting-invoke")                                                             \
	X(REMOTING_WITH_CHECK, "remoting-invoke-with-check")                                       \
	X(XDOMAIN_INVOKE, "xdomain-invoke")                                                        \
	X(XDOMAIN_DISPATCH, "xdomain-dispatch")                                                    \
	X(LDFLD, "ldfld")                                                                          \
	X(STFLD, "stfld")                                                                          \
	X(SYNCHRONIZED, "synchronized")                                                            \
	X(DYNAMIC_METHOD, "dynamic-method")                                                        \
	X(CASTCLASS, "castclass")                                                                  \
	X(PROXY_ISINST, "proxy_isinst")                                                            \
	X(STELEMREF, "stelemref")                                                                  \
	X(UNBOX, "unbox")                                                                          \
	X(LDFLDA, "ldflda")                                                                        \
	X(WRITE_BARRIER, "write-barrier")                                                          \
	X(OTHER, "other")                                                                          \
	X(COM_INVOKE, "cominterop-invoke")                                                         \
	X(COM, "cominterop")                                                                       \
	X(ALLOC, "alloc")

enum mono_wrapper {
#define AS_ID(id, name) WRAPPER_##id,
	MONO_WRAPPERS(AS_ID)
#undef AS_ID
		WRAPPER_COUNT
};

// WrapperInfo, the first item of a wrapper's data: metadata/marshal.h
enum { WRAPPER_INFO_SUBTYPE = 0 };

enum mono_wrapper_subtype {
	SUBTYPE_ELEMENT_ADDRESS = 1,
	SUBTYPE_STRING_CONSTRUCTOR = 2,
	SUBTYPE_VIRTUAL_STELEMREF = 3,
	SUBTYPE_POINTER_TO_STRUCTURE = 7,
	SUBTYPE_STRUCTURE_TO_POINTER = 8,
	SUBTYPE_CASTCLASS_WITH_CACHE = 9,
	SUBTYPE_INVOKE_NORMAL = 11,
	SUBTYPE_INVOKE_DIRECT = 13,
	SUBTYPE_INVOKE_VIRTUAL = 14,
	SUBTYPE_JIT_HELPER = 15,
	SUBTYPE_NATIVE_INDIRECT = 17, // where it exists, those after it are one higher
	SUBTYPE_SYNCHRONIZED_INNER = 18,
	SUBTYPE_ARRAY_ACCESSOR = 21,
	SUBTYPE_GENERIC_ARRAY_HELPER = 22,
};

// MonoJitICallInfo: metadata/jit-icall-reg.h
enum { HELPER_NAME = 0 };

// MonoMethodHeader and MonoMethodSignature: metadata/metadata-internals.h
enum {
	HEADER_CODE = 0,
	MONO_SIGNATURE_RESULT = 0,
};

// MonoType, MonoArrayType and the generic records: metadata/metadata-internals.h
enum {
	MONO_TYPE_DATA = 0,
	MONO_TYPE_IS_BYREF = 2,
	MONO_TYPE_IS_PINNED = 4,
	ARRAY_TYPE_CLASS = 0,
	GENERIC_CLASS_DEFINITION = 0,
	GENERIC_ARGUMENTS_COUNT = 4,
	GENERIC_ARGUMENTS_COUNT_MASK = 0x3fffff,
	GENERIC_ARGUMENTS_TYPES = 8,
	GENERIC_CONTAINER_ARGUMENTS = 0, // its own parameters, as arguments
};

// MonoClass and its subtypes: metadata/class-private-definition.h
enum { MONO_CLASS_ELEMENT = 0 };

enum {
	MONO_CLASS_HAS_SIZE = 2,
	MONO_CLASS_IS_VALUE = 4,
	MONO_CLASS_IS_ENUM = 8,
	MONO_CLASS_IS_BYREF_LIKE = 0x100
};

enum mono_class_kind {
	MONO_CLASS_PLAIN = 1,
	MONO_CLASS_GENERIC,
	MONO_CLASS_INSTANCE,
	MONO_CLASS_PARAMETER,
	MONO_CLASS_ARRAY,
	MONO_CLASS_POINTER,
};

// MonoClassField and MonoVTable: metadata/class-internals.h
enum {
	MONO_FIELD_TYPE = 0,
	VTABLE_CLASS = 0,
	VTABLE_HAS_STATICS = 4,
};

// Objects: metadata/object-internals.h
enum {
	OBJECT_COLLECTOR_BITS = 7, // in the pointer to the vtable
	ARRAY_BOUND_SIZE = 8,
	DELEGATE_ENTRY_WORDS = 3,
};

// MonoImage and MonoAssembly: metadata/metadata-internals.h
enum { IMAGE_IS_DYNAMIC = 1 };

// MonoAotModule (mini/aot-runtime.c) and its MonoAotFileInfo (mini/aot-runtime.h)
enum { AOT_INFO_VERSION = 0 };

// GHashTable, GSList and GPtrArray (eglib/), and MonoGHashTable (metadata/mono-hash.c)
enum {
	HASH_NODE_KEY = 0,
	LIST_ITEM = 0,
	POINTER_ARRAY_ITEMS = 0,
	CONCURRENT_HASH_SIZE = 0, // these two are in what a MonoConcurrentHashTable points to
};

// What threads wait for: metadata/monitor.h, w32handle.h, w32mutex-unix.c and object.c, and
// utils/mono-threads.h
enum {
	LOCK_WORD_IS_INFLATED = 2, // it then points to a MonoThreadsSync
	LOCK_WORD_BITS = 3,
	MONITOR_OWNER = 0, // 16 bits: the small id
	W32HANDLE_TYPE = 0,
	MUTEX_OWNER = 0,
	TYPE_LOCK_OWNER = 0,
};

enum mono_handle_type {
	W32_SEMAPHORE = 1,
	W32_MUTEX,
	W32_EVENT,
	W32_PROCESS,
	W32_NAMED_MUTEX,
	W32_NAMED_SEMAPHORE,
	W32_NAMED_EVENT,
};
