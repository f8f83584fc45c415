#include "runtime/mono/layout.h"

#define AS_WIDE(name, wide, narrow) .name = (wide),
#define AS_NARROW(name, wide, narrow) .name = (narrow),

const struct mono_offsets mono_offsets_64 = {.word = 8, MONO_OFFSETS(AS_WIDE)};
const struct mono_offsets mono_offsets_32 = {.word = 4, MONO_OFFSETS(AS_NARROW)};

// `BY` picks the first of two numbers for pointers of 8 bytes, and the second for those of 4.
// clang-format off
#define BEFORE_6_14(BY) \
	.domain_id = BY(188, 100), \
	.domain_assemblies = BY(200, 108), \
	.domain_program = BY(208, 112), \
	.domain_name = BY(216, 116), \
	.vtables = BY(224, 120), \
	.domain_code_bucket_count = BY(264, 140), \
	.domain_code_buckets = BY(272, 148), \
	.domain_jit_table = BY(328, 180), \
	.domain_aot_table = BY(336, 184), \
	.domain_debug_info = BY(504, 276), \
	.domain_dynamic_methods = BY(592, 320), \
	.helper_count = 299, \
	.aot_first_plt_slot = BY(312, 160), \
	.aot_method_count = BY(324, 172), \
	.aot_shared_slots = BY(380, 228)

#define LAYOUTS(BY) { \
	[MONO_6_8] = { \
		.prefix = "6.8.", \
		BEFORE_6_14(BY), \
		.aot_version = 171, \
		.aot_info = BY(504, 272), \
	}, \
	[MONO_6_12] = { \
		.prefix = "6.12.", \
		BEFORE_6_14(BY), \
		.access_context = BY(1712, 0), \
		.aot_version = 172, \
		.aot_info = BY(512, 276), \
	}, \
	[MONO_6_14] = { \
		.prefix = "6.14.", \
		.domain_id = BY(140, 76), \
		.domain_assemblies = BY(152, 84), \
		.domain_program = BY(160, 88), \
		.domain_name = BY(168, 92), \
		.domain_code_bucket_count = BY(208, 112), \
		.domain_code_buckets = BY(216, 120), \
		.domain_jit_table = BY(272, 152), \
		.domain_aot_table = BY(280, 156), \
		.domain_debug_info = BY(448, 248), \
		.domain_dynamic_methods = BY(536, 292), \
		.domain_manager = BY(552, 304), \
		.vtables = BY(80, 48), \
		.assembly_name_extra = BY(0, 4), \
		.access_context = BY(1712, 0), \
		.helper_count = 304, \
		.handle_shift = 1, \
		.aot_version = 180, \
		.aot_info = BY(528, 284), \
		.aot_extra = BY(8, 4), \
		.aot_first_plt_slot = BY(320, 164), \
		.aot_method_count = BY(340, 184), \
		.aot_shared_slots = BY(396, 240), \
		.has_indirect_subtype = true, \
	}, \
}
// clang-format on

#define FIRST(wide, narrow) (wide)
#define SECOND(wide, narrow) (narrow)

const struct mono_layout mono_layouts_64[MONO_RELEASES] = LAYOUTS(FIRST);
const struct mono_layout mono_layouts_32[MONO_RELEASES] = LAYOUTS(SECOND);
