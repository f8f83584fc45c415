// Where Mono keeps things on x86-64. Unless struct mono_layout says
// otherwise, 6.8.0, 6.12.0, 6.14.1 and Unity's 6.13 agree. The paths are those of Mono's source,
// under mono/.
#pragma once

#include <stdbool.h>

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

extern const struct mono_layout mono_6_8, mono_6_12, mono_6_14;

// MonoJitInfoTable and its chunks: metadata/domain-internals.h
enum {
	JIT_TABLE_DOMAIN = 0,
	JIT_TABLE_CHUNK_COUNT = 8,
	JIT_TABLE_CHUNKS = 16,
	CHUNK_COUNT = 4,
	CHUNK_CODE_END = 8,
	CHUNK_ENTRIES = 24,
	CHUNK_CAPACITY = 64,
};

// MonoJitInfo, and the optional records that follow its clauses in this order.
enum {
	JIT_INFO_OWNER = 0,
	JIT_INFO_NEXT_IN_BUCKET = 8,
	JIT_INFO_START = 16,
	JIT_INFO_UNWIND_INDEX = 24,
	JIT_INFO_CODE_SIZE = 28,
	JIT_INFO_FLAGS = 32,
	JIT_INFO_SEQUENCE_POINTS = 48,
	JIT_INFO_CLAUSES = 56,
	JIT_CLAUSE_SIZE = 64,
	JIT_GENERIC_INFO_SIZE = 32,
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
	JIT_CLAUSE_TRY_END = 16,
	JIT_CLAUSE_HANDLER = 24,
	JIT_CLAUSE_DATA = 56, // the class that is caught, the filter, or the end of a finally
};

// MonoTrampInfo and MonoDelegateTrampInfo: mini/mini.h
enum {
	TRAMPOLINE_NAME = 16,
	TRAMPOLINE_UNWIND_OPS = 48,
	TRAMPOLINE_UNWIND_SIZE = 56,
	TRAMPOLINE_EXTRA = 8, // in 6.14, before those two
	DELEGATE_INFO_INVOKE = 0,
	DELEGATE_INFO_METHOD = 8
};

// MonoMethod and its subtypes: metadata/class-internals.h
enum {
	MONO_METHOD_FLAGS = 0,
	MONO_METHOD_IMPL_FLAGS = 2,
	MONO_METHOD_TOKEN = 4,
	MONO_METHOD_CLASS = 8,
	MONO_METHOD_SIGNATURE = 16,
	MONO_METHOD_NAME = 24,
	MONO_METHOD_BITS = 32,
	MONO_METHOD_SLOT = 34,		// -1 until its class has a table of virtual methods
	MONO_METHOD_NATIVE_TARGET = 40, // of an internal call or P/Invoke
	MONO_METHOD_HEADER = 40,	// of a wrapper or an emitted method
	MONO_METHOD_DATA = 48,		// likewise: a count, then what its tokens stand for
	MONO_METHOD_DEFINITION = 56,	// of an instance, as are the next two
	MONO_METHOD_CLASS_ARGUMENTS = 64,
	MONO_METHOD_ARGUMENTS = 72,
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
enum { WRAPPER_INFO_SUBTYPE = 0, WRAPPER_INFO_SUBJECT = 8, WRAPPER_INFO_DELEGATE = 16 };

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
enum {
	HELPER_NAME = 0,
	HELPER_FUNCTION = 8,
	HELPER_SIGNATURE = 32,
	HELPER_SIZE = 56,
};

// MonoMethodHeader and MonoMethodSignature: metadata/metadata-internals.h
enum {
	HEADER_CODE = 0,
	HEADER_CODE_SIZE = 8,
	HEADER_MAX_STACK = 12,	  // 15 bits
	HEADER_CLAUSE_COUNT = 14, // 15 bits, and then whether locals are zeroed
	HEADER_LOCAL_COUNT = 16,
	HEADER_CLAUSES = 24,
	HEADER_LOCALS = 48,
	HEADER_CLAUSE_SIZE = 32,
	HEADER_CLAUSE_DATA = 24,
	MONO_SIGNATURE_RESULT = 0,
	MONO_SIGNATURE_COUNT = 8,
	MONO_SIGNATURE_SENTINEL = 10,
	MONO_SIGNATURE_GENERIC_COUNT = 12,
	MONO_SIGNATURE_CONVENTION = 14, // 6 bits, then `this` and explicit `this`
	MONO_SIGNATURE_PARAMETERS = 16,
};

// MonoType, MonoArrayType and the generic records: metadata/metadata-internals.h
enum {
	MONO_TYPE_DATA = 0,
	MONO_TYPE_FIELD_FLAGS = 8,
	MONO_TYPE_ELEMENT = 10,
	MONO_TYPE_BITS = 11,
	MONO_TYPE_IS_BYREF = 2,
	MONO_TYPE_IS_PINNED = 4,
	ARRAY_TYPE_CLASS = 0,
	ARRAY_TYPE_RANK = 8,
	GENERIC_CLASS_DEFINITION = 0,
	GENERIC_CLASS_ARGUMENTS = 8,
	GENERIC_CLASS_CLASS = 32, // 0 until it is needed
	GENERIC_CLASS_IMAGE_SET = 40,
	IMAGE_SET_CLASSES = 40, // a MonoConcurrentHashTable of MonoGenericClass
	GENERIC_ARGUMENTS_COUNT = 4,
	GENERIC_ARGUMENTS_COUNT_MASK = 0x3fffff,
	GENERIC_ARGUMENTS_TYPES = 8,
	GENERIC_CONTAINER_ARGUMENTS = 0, // its own parameters, as arguments
	GENERIC_PARAMETER_NUMBER = 8,
	GENERIC_PARAMETER_SHARED_AS = 16,
	GENERIC_PARAMETER_NAME = 32,
};

// MonoClass and its subtypes: metadata/class-private-definition.h
enum {
	MONO_CLASS_ELEMENT = 0,
	MONO_CLASS_PARENTS = 16, // an array, from System.Object down to the class itself
	MONO_CLASS_RANK = 26,
	MONO_CLASS_KIND = 27,
	MONO_CLASS_INSTANCE_SIZE = 28,
	MONO_CLASS_BITS = 32,
	MONO_CLASS_PARENT = 40,
	MONO_CLASS_OUTER = 48,
	MONO_CLASS_IMAGE = 56,
	MONO_CLASS_NAME = 64,
	MONO_CLASS_NAMESPACE = 72,
	MONO_CLASS_TOKEN = 80,
	MONO_CLASS_VTABLE_SLOTS = 84,
	MONO_CLASS_INTERFACE_COUNT = 88,
	MONO_CLASS_INTERFACES = 128,
	MONO_CLASS_DATA_SIZE = 136, // of the statics, or of an array's element
	MONO_CLASS_FIELDS = 144,
	MONO_CLASS_METHODS = 152,
	MONO_CLASS_THIS_TYPE = 160,
	MONO_CLASS_TYPE = 176,
	// `class_extra` is to be added from here on.
	MONO_CLASS_GENERIC_CLASS = 224, // of an instance
	MONO_CLASS_FLAGS = 224,		// of a definition, as are the rest
	MONO_CLASS_FIELDS_BEFORE = 232, // in the Field table
	MONO_CLASS_METHOD_COUNT = 236,
	MONO_CLASS_FIELD_COUNT = 240,
	MONO_CLASS_NEXT_IN_BUCKET = 248,
	MONO_CLASS_GENERIC_CONTAINER = 256,
};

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
	MONO_FIELD_NAME = 8,
	MONO_FIELD_CLASS = 16,
	MONO_FIELD_OFFSET = 24,
	MONO_FIELD_SIZE = 32,
	VTABLE_CLASS = 0,
	VTABLE_DOMAIN = 16,
	VTABLE_INTERFACE_BITS = 32,
	VTABLE_LAST_INTERFACE = 40,
	VTABLE_IS_INITIALISED = 45,
	VTABLE_BITS = 47,
	VTABLE_HAS_STATICS = 4,
	VTABLE_SLOTS = 72, // the address of the statics follows them
};

// Objects: metadata/object-internals.h
enum {
	OBJECT_COLLECTOR_BITS = 7, // in the pointer to the vtable
	OBJECT_HEADER_SIZE = 16,
	OBJECT_LOCK_WORD = 8,
	STRING_LENGTH = 16,
	STRING_UNITS = 20,
	ARRAY_BOUNDS = 16,
	ARRAY_LENGTH = 24,
	ARRAY_DATA = 32,
	ARRAY_BOUND_SIZE = 8,
	DELEGATE_ENTRY = 24,
	REFLECTION_HANDLE = 16, // the MonoType of a System.Type
};

// MonoImage and MonoAssembly: metadata/metadata-internals.h
enum {
	IMAGE_BYTES = 16,
	IMAGE_SIZE = 24,
	IMAGE_BITS = 28,
	IMAGE_IS_DYNAMIC = 1,
	IMAGE_NAME = 32,
	IMAGE_ASSEMBLY_NAME = 48,
	IMAGE_MODULE_NAME = 56,
	IMAGE_MODULES = 1152,
	IMAGE_MODULE_COUNT = 1160,
	IMAGE_AOT_MODULE = 1192,
	IMAGE_ASSEMBLY = 1216,
	IMAGE_METHODS = 1224,		 // GHashTable of MonoMethod by row
	IMAGE_CLASS_BUCKET_COUNT = 1256, // of a hash table of MonoClass by token
	IMAGE_CLASS_BUCKETS = 1264,
	ASSEMBLY_IMAGE = 96,
};

// MonoAotModule (mini/aot-runtime.c) and its MonoAotFileInfo (mini/aot-runtime.h)
enum {
	AOT_GOT = 8,
	AOT_IMAGE_NAMES = 64, // MonoAssemblyName, each of which starts with its simple name
	AOT_IMAGE_NAME_SIZE = 80,
	AOT_IMAGES = 88,
	AOT_IMAGE_COUNT = 96,
	AOT_CODE_START = 128,
	AOT_CODE_END = 136,
	AOT_PLT = 160,
	AOT_PLT_END = 168,
	AOT_BLOB = 176,
	AOT_METHODS = 192,
	AOT_METHOD_DETAILS = 232,
	AOT_GOT_DETAILS = 248,
	AOT_EXTRA_METHODS = 288,
	AOT_UNWIND_OPS = 320,
	AOT_INFO_VERSION = 0,
};

// GHashTable, GSList and GPtrArray (eglib/), and MonoGHashTable (metadata/mono-hash.c)
enum {
	HASH_BUCKETS = 16,
	HASH_BUCKET_COUNT = 24,
	HASH_NODE_KEY = 0,
	HASH_NODE_VALUE = 8,
	HASH_NODE_NEXT = 16,
	LIST_ITEM = 0,
	LIST_NEXT = 8,
	POINTER_ARRAY_ITEMS = 0,
	POINTER_ARRAY_COUNT = 8,
	CONCURRENT_HASH_SIZE = 0, // these two are in what a MonoConcurrentHashTable points to
	CONCURRENT_HASH_PAIRS = 8,
	OBJECT_HASH_KEYS = 16,
	OBJECT_HASH_VALUES = 24,
	OBJECT_HASH_SIZE = 32,
	OBJECT_HASH_PURPOSE = 72,
};

// What threads wait for: metadata/monitor.h, w32handle.h, w32mutex-unix.c and object.c, and
// utils/mono-threads.h
enum {
	LOCK_WORD_IS_INFLATED = 2, // it then points to a MonoThreadsSync
	LOCK_WORD_BITS = 3,
	MONITOR_OWNER = 0, // 16 bits: the small id
	MONITOR_WAITERS = 16,
	MONITOR_CONDITION = 40,
	W32HANDLE_TYPE = 0,
	W32HANDLE_CONDITION = 56,
	W32HANDLE_DATA = 104,
	MUTEX_OWNER = 0,
	TYPE_LOCK_OWNER = 0,
	TYPE_LOCK_WAITERS = 8,
	TYPE_LOCK_CONDITION = 56,
	THREAD_INFO_SMALL_ID = 16,
	THREAD_HANDLE_CONDITIONS = 16,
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

// MonoJitTlsData, which holds a thread's chain of LMFs: mini/mini-runtime.h
enum {
	JIT_TLS_LMF = 16,
	JIT_TLS_FIRST_LMF = 24,
	JIT_TLS_SIGNAL_STACK = 40,
	JIT_TLS_SIGNAL_STACK_SIZE = 48,
	JIT_TLS_FAULT_CONTEXT = 96, // a MonoContext
};
