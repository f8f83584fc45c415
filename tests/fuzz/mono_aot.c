// The tables of a precompiled image of Mono. The input is each of them at once.
#include "runtime/mono/aot/names.h"
#include "runtime/mono/cpu.h"

enum { OFFSETS_MAX = 64, CODE_SIZE = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct module module = {.name = "mono"};
	struct mono mono = {.base.module = &module, .target = target_create_image()};
	mono.cpu = mono_cpu_for(target_arch(mono.target));
	struct mono_image image = {.name = "Shop.dll", .emitted = true};
	struct bytes all = {data, size};
	struct mono_aot aot = {.image = &image,
			       .code_end = CODE_SIZE,
			       .blob = all,
			       .method_details = all,
			       .slot_details = all,
			       .extra_methods = all,
			       .unwind_ops = all};
	vec_push(&aot.starts, (struct mono_aot_start){0});
	for (uint32_t i = 0; i < MIN(size, OFFSETS_MAX); i++) {
		struct method_name name = {0};
		struct mono_handlers handlers = {0};
		struct mono_aot_details details;
		aot.starts.items[0].index = i;
		mono_aot_read_details(&aot, aot.starts.items, &handlers, &details);
		mono_aot_wrapper_of(&aot, i);
		mono_aot_name_method(&mono, &aot, i, &name);
		mono_aot_format_class(&mono, &aot, i, &name.type);
		mono_aot_format_patch(&mono, &aot, mono_aot_blob_at(&aot, i), &name.type);
		mono_aot_callee(&mono, &aot, mono_aot_slot_details(&aot, i));
		vec_deinit(&handlers);
		method_name_deinit(&name);
	}
	vec_deinit(&aot.starts);
	bytemap_deinit(&mono.texts);
	target_destroy(mono.target);
	return 0;
}
