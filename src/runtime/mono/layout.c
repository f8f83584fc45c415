#include "runtime/mono/layout.h"

#define DOMAIN_WITHOUT_MANAGER                                                                     \
	.domain_id = 188, .domain_assemblies = 200, .domain_program = 208, .domain_name = 216,     \
	.vtables = 224, .domain_code_bucket_count = 264, .domain_code_buckets = 272,               \
	.domain_jit_table = 328, .domain_aot_table = 336, .domain_debug_info = 504,                \
	.domain_dynamic_methods = 592

const struct mono_layout mono_6_8 = {
	.prefix = "6.8.",
	DOMAIN_WITHOUT_MANAGER,
	.helper_count = 299,
	.aot_version = 171,
	.aot_info = 504,
	.aot_first_plt_slot = 312,
	.aot_method_count = 324,
	.aot_shared_slots = 380,
};

const struct mono_layout mono_6_12 = {
	.prefix = "6.12.",
	DOMAIN_WITHOUT_MANAGER,
	.access_context = 1712,
	.helper_count = 299,
	.aot_version = 172,
	.aot_info = 512,
	.aot_first_plt_slot = 312,
	.aot_method_count = 324,
	.aot_shared_slots = 380,
};

const struct mono_layout mono_6_14 = {
	.prefix = "6.14.",
	.domain_id = 140,
	.domain_assemblies = 152,
	.domain_program = 160,
	.domain_name = 168,
	.domain_code_bucket_count = 208,
	.domain_code_buckets = 216,
	.domain_jit_table = 272,
	.domain_aot_table = 280,
	.domain_debug_info = 448,
	.domain_dynamic_methods = 536,
	.domain_manager = 552,
	.vtables = 80,
	.access_context = 1712,
	.helper_count = 304,
	.handle_shift = 1,
	.aot_version = 180,
	.aot_info = 528,
	.aot_extra = 8,
	.aot_first_plt_slot = 320,
	.aot_method_count = 340,
	.aot_shared_slots = 396,
	.has_indirect_subtype = true,
};
