// Where CoreCLR keeps things on Linux x64; layout_windows.c has what differs there. These numbers
// hold for a whole major version; where the runtime publishes one in its contract descriptor
// (docs/design/datacontracts), that one is used.
#pragma once

#include "runtime/runtime.h"

enum { DOTNET_OLDEST = 8, DOTNET_NEWEST = 10 };

// The member; its value in .NET 8, 9 and 10 (0 where the version lacks it); and its type and field
// in the descriptor, if it is there (a global has no type).
// The structures are those of src/coreclr/vm.
// clang-format off
#define DOTNET_LAYOUT(X) \
	/* Entries of g_dacTable, each the address of a global (inc/dacvars.h) */ \
	X(global_code_map,         0,    0,    0,    "", "ExecutionManagerCodeRangeMapAddress") \
	X(global_helpers,          6,    6,    6,    "", "") \
	X(global_dynamic_helpers,  7,    7,    7,    "", "") \
	X(global_threads,          16,   16,   15,   "", "ThreadStore") \
	X(global_finalizer,        17,   17,   16,   "", "FinalizerThread") \
	X(global_domain,           21,   21,   20,   "", "AppDomain") \
	X(global_collector,        20,   20,   19,   "", "") \
	X(global_free_type,        54,   57,   56,   "", "FreeObjectMethodTable") \
	/* codeman.h */ \
	X(fragment_next,           0,    0,    0,    "RangeSectionFragment", "Next") \
	X(fragment_section,        24,   24,   24,   "RangeSectionFragment", "RangeSection") \
	X(section_begin,           0,    0,    0,    "RangeSection", "RangeBegin") \
	X(section_end,             8,    8,    8,    "RangeSection", "RangeEndOpen") \
	X(section_flags,           16,   16,   16,   "RangeSection", "Flags") \
	X(section_module,          32,   32,   32,   "RangeSection", "R2RModule") \
	X(section_heap,            40,   40,   40,   "RangeSection", "HeapList") \
	X(heap_end,                24,   24,   24,   "CodeHeapListNode", "EndAddress") \
	X(heap_map_base,           32,   32,   32,   "CodeHeapListNode", "MapBase") \
	X(heap_map,                40,   40,   40,   "CodeHeapListNode", "HeaderMap") \
	X(header_debug_info,       0,    0,    0,    "RealCodeHeader", "DebugInfo") \
	X(header_clauses,          8,    8,    8,    "RealCodeHeader", "EHInfo") \
	X(header_method,           24,   24,   24,   "RealCodeHeader", "MethodDesc") \
	X(header_function_count,   32,   32,   32,   "RealCodeHeader", "NumUnwindInfos") \
	X(header_functions,        36,   36,   36,   "RealCodeHeader", "UnwindInfos") \
	/* inc/patchpointinfo.h */ \
	X(patchpoint_size,         32,   32,   40,   "PatchpointInfo", "!") \
	X(patchpoint_locals,       8,    8,    16,   "PatchpointInfo", "LocalCount") \
	/* appdomain.hpp, loaderallocator.hpp */ \
	X(domain_assemblies,       2544, 1824, 576,  "AppDomain", "DomainAssemblyList") \
	X(domain_type_ids,         1696, 1552, 880,  "", "") \
	X(domain_versions,         2520, 0,    0,    "", "") \
	X(domain_il_versions,      2496, 0,    0,    "", "") \
	X(domain_assembly_module,  24,   16,   0,    "", "") \
	X(assembly_module,         0,    0,    16,   "Assembly", "Module") \
	X(allocator_call_counts,   2344, 2664, 1992, "", "") \
	/* ceeload.h, peimage.h, readytoruninfo.h */ \
	X(module_references,       40,   40,   40,   "Module", "ManifestModuleReferencesMap") \
	X(module_allocator,        248,  248,  176,  "Module", "LoaderAllocator") \
	X(module_simple_name,      264,  264,  192,  "Module", "SimpleName") \
	X(module_file,             272,  280,  216,  "Module", "PEAssembly") \
	X(module_flags,            280,  296,  232,  "Module", "Flags") \
	X(module_types,            752,  624,  416,  "Module", "TypeDefToMethodTableMap") \
	X(module_methods,          784,  656,  448,  "Module", "MethodDefToDescMap") \
	X(module_il_versions,      0,    688,  480,  "Module", "MethodDefToILCodeVersioningStateMap") \
	X(module_replaced_il,      1312, 1072, 792,  "Module", "DynamicILBlobTable") \
	X(module_instances,        968,  808,  600,  "Module", "AvailableTypeParams") \
	X(module_precompiled,      1152, 984,  704,  "Module", "ReadyToRunInfo") \
	X(module_statics,          1224, 0,    0,    "", "") \
	X(module_emitted_metadata, 1688, 1120, 840,  "Module", "DynamicMetadata") \
	X(module_emitted_code,     1528, 1136, 856,  "", "") \
	X(file_image,              8,    8,    8,    "PEAssembly", "PEImage") \
	X(image_loaded,            120,  120,  128,  "PEImage", "LoadedImageLayout") \
	X(precompiled_methods,     432,  432,  360,  "ReadyToRunInfo", "EntryPointToMethodDescMap") \
	/* methodtable.h, class.h, typedesc.h */ \
	X(table_parent,            16,   16,   16,   "MethodTable", "ParentMethodTable") \
	X(table_module,            24,   24,   24,   "MethodTable", "Module") \
	X(table_auxiliary,         32,   32,   32,   "MethodTable", "AuxiliaryData") \
	X(table_class,             40,   40,   40,   "MethodTable", "EEClassOrCanonMT") \
	X(table_dictionaries,      48,   48,   48,   "MethodTable", "PerInstInfo") \
	X(class_table,             16,   16,   16,   "EEClass", "MethodTable") \
	X(class_fields,            24,   24,   24,   "EEClass", "FieldDescList") \
	X(class_size_padding,      51,   49,   49,   "EEClass", "BaseSizePadding") \
	X(desc_inner,              8,    16,   16,   "ParamTypeDesc", "TypeArg") \
	X(desc_variable_module,    8,    16,   16,   "TypeVarTypeDesc", "Module") \
	X(desc_variable_token,     40,   40,   40,   "TypeVarTypeDesc", "Token") \
	X(desc_function_count,     16,   24,   24,   "FnPtrTypeDesc", "NumArgs") \
	X(desc_function_convention, 20,  28,   28,   "FnPtrTypeDesc", "CallConv") \
	X(desc_function_types,     24,   32,   32,   "FnPtrTypeDesc", "RetAndArgTypes") \
	/* method.hpp, dynamicmethod.h, codeversion.h */ \
	X(method_size,             8,    16,   16,   "MethodDesc", "!") \
	X(method_code_data,        0,    8,    8,    "MethodDesc", "CodeData") \
	X(method_signature,        8,    16,   16,   "StoredSigMethodDesc", "Sig") \
	X(method_signature_size,   16,   24,   24,   "StoredSigMethodDesc", "cSig") \
	X(method_dynamic_flags,    20,   28,   28,   "StoredSigMethodDesc", "ExtendedFlags") \
	X(method_dynamic_name,     24,   32,   32,   "DynamicMethodDesc", "MethodName") \
	X(method_resolver,         32,   40,   40,   "", "") \
	X(instance_size,           32,   40,   40,   "InstantiatedMethodDesc", "!") \
	X(instance_arguments,      16,   24,   24,   "InstantiatedMethodDesc", "PerInstInfo") \
	X(instance_flags,          24,   32,   32,   "InstantiatedMethodDesc", "Flags2") \
	X(instance_count,          26,   34,   34,   "InstantiatedMethodDesc", "NumGenericArgs") \
	X(resolver_handle,         16,   16,   24,   "", "") \
	X(versions_flags,          8,    8,    8,    "MethodDescVersioningState", "Flags") \
	X(versions_first,          16,   16,   16,   "MethodDescVersioningState", "NativeCodeVersionNode") \
	X(version_code,            0,    0,    0,    "NativeCodeVersionNode", "NativeCode") \
	X(version_il,              16,   16,   16,   "NativeCodeVersionNode", "ILVersionId") \
	X(version_next,            24,   24,   24,   "NativeCodeVersionNode", "Next") \
	X(version_tier,            36,   36,   36,   "NativeCodeVersionNode", "OptimizationTier") \
	X(version_flags,           52,   52,   52,   "NativeCodeVersionNode", "Flags") \
	/* threads.h, frames.h */ \
	X(store_first_thread,      160,  160,  88,   "ThreadStore", "FirstThreadLink") \
	X(thread_state,            8,    0,    0,    "Thread", "State") \
	X(thread_frame,            16,   8,    8,    "Thread", "Frame") \
	X(thread_link,             232,  112,  112,  "Thread", "LinkNext") \
	X(thread_id,               424,  296,  296,  "Thread", "OSId") \
	X(call_frame_sp,           32,   24,   24,   "InlinedCallFrame", "CallSiteSP") \
	X(thread_managed_id,       32,   16,   16,   "Thread", "Id") \
	X(thread_object,           432,  304,  304,  "Thread", "GCHandle") \
	X(thread_last_thrown,      464,  336,  336,  "Thread", "LastThrownObject") \
	X(thread_exception,        480,  352,  352,  "Thread", "ExceptionTracker") \
	X(thread_blocking_item,    1192, 1032, 672,  "", "") \
	X(thread_blocking_lock,    80,   24,   24,   "", "") \
	X(tracker_exception,       64,   8,    8,    "ExceptionInfo", "ThrownObject") \
	/* syncblk.h, listlock.h */ \
	X(monitor_owner,           8,    8,    8,    "", "") \
	X(monitor_names_id,        0,    0,    1,    "", "") \
	X(monitor_index,           28,   28,   28,   "", "") \
	X(entry_subject,           16,   16,   16,   "", "") \
	/* pal/src/synchmgr/synchmanager.hpp */ \
	X(pal_wait_count,          8,    8,    4,    "", "") \
	X(pal_wait_nodes,          24,   24,   16,   "", "") \
	X(pal_node_object,         48,   48,   40,   "", "") \
	X(pal_node_wait,           56,   56,   48,   "", "") \
	X(pal_object_type,         36,   36,   20,   "", "") \
	X(pal_object_owner,        56,   56,   40,   "", "") \
	/* gc/handletablepriv.h */ \
	X(handle_table_segments,   48,   48,   56,   "HandleTable", "SegmentList") \
	X(handle_segment_next,     1992, 1992, 1998, "TableSegment", "NextSegment")
// clang-format on

enum { DESCRIPTOR_VALUE_SIZE = 24 };

struct dotnet_layout {
	unsigned major;
	// The version of the DebugInfo contract, if the maps from code to IL cannot be read; or
	// empty.
	char unknown_debug_info[DESCRIPTOR_VALUE_SIZE];
#define AS_MEMBER(name, ...) uint32_t name;
	DOTNET_LAYOUT(AS_MEMBER)
#undef AS_MEMBER
};

// What the build writes into each of the runtime's libraries: "8.0.1525.16413 @Commit: 50c4...".
enum { BUILD_STAMP_SIZE = 96 };
bool dotnet_find_build_stamp(struct bytes bytes, char ret[BUILD_STAMP_SIZE]);

// The built-in numbers of a version from DOTNET_OLDEST to DOTNET_NEWEST.
struct dotnet_layout dotnet_layout_of(unsigned major);
struct dotnet_layout dotnet_windows_layout_of(unsigned major);

// A descriptor gives addresses by their place in a table of its own.
struct descriptor_links {
	// Turns a place into an entry of g_dacTable, or fails.
	bool (*find_global)(void *arg, uint32_t place, uint32_t *ret);
	// Applies the further descriptor that a place leads to. It may be NULL.
	struct error *(*apply_part)(void *arg, uint32_t place);
	void *arg;
};

// Takes over the numbers in a descriptor's JSON. A version of a contract that is not known is an
// error, and so is a number that differs from one that is built in.
struct error *dotnet_layout_apply(struct dotnet_layout *layout, struct bytes json,
				  const struct descriptor_links *links);
