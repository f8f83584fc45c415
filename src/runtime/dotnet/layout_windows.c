// What differs on Windows x64 from layout.h. Most of it moves because a lock (Crst) has 48 bytes
// there, against 144 on Linux, or 72 from .NET 10 on. The rest makes room for COM and for the TEB.
#include "runtime/dotnet/layout.h"

// The member, and its value in .NET 8, 9 and 10.
// clang-format off
#define DIFFERENCES(X) \
	X(global_free_type,        55,   58,   57) \
	X(domain_assemblies,       1208, 776,  408) \
	X(domain_type_ids,         648,  600,  656) \
	X(domain_versions,         1184, 0,    0) \
	X(domain_il_versions,      1160, 0,    0) \
	X(allocator_call_counts,   2072, 2296, 2008) \
	X(module_allocator,        152,  152,  152) \
	X(module_simple_name,      168,  168,  168) \
	X(module_file,             176,  184,  192) \
	X(module_flags,            184,  200,  208) \
	X(module_types,            368,  336,  344) \
	X(module_methods,          400,  368,  376) \
	X(module_il_versions,      0,    400,  408) \
	X(module_replaced_il,      832,  688,  696) \
	X(module_instances,        584,  520,  528) \
	X(module_precompiled,      672,  600,  608) \
	X(module_statics,          744,  0,    0) \
	X(module_emitted_metadata, 1016, 736,  744) \
	X(module_emitted_code,     952,  752,  760) \
	X(precompiled_methods,     336,  336,  336) \
	X(class_size_padding,      67,   65,   65) \
	X(store_first_thread,      64,   64,   64) \
	X(thread_link,             248,  120,  120) \
	X(thread_id,               440,  304,  304) \
	X(thread_object,           448,  312,  312) \
	X(thread_last_thrown,      480,  344,  344) \
	X(thread_exception,        496,  360,  360) \
	X(tracker_exception,       72,   8,    8) \
	X(thread_blocking_item,    1232, 1064, 696)
// clang-format on

struct dotnet_layout dotnet_windows_layout_of(unsigned major)
{
	struct dotnet_layout layout = dotnet_layout_of(major);
#define AS_ASSIGNMENT(name, ...)                                                                   \
	layout.name = (const uint32_t[]){__VA_ARGS__}[major - DOTNET_OLDEST];
	DIFFERENCES(AS_ASSIGNMENT)
#undef AS_ASSIGNMENT
	return layout;
}
