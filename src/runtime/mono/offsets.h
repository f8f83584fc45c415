// The offsets and sizes in Mono's records that depend on the size of a pointer. The readers take
// them from `mono->at`, and so serve both sizes. The others are constants, in layout.h. The paths
// are those of Mono's source, under mono/.
#pragma once

#include <stdint.h>

// Each one's name, its value for pointers of 8 bytes, and for those of 4.
// clang-format off
#define MONO_OFFSETS(X) \
	/* MonoJitInfoTable and its chunks: metadata/domain-internals.h */ \
	X(jit_table_chunk_count, 8, 4) \
	X(jit_table_chunks, 16, 12) \
	X(chunk_entries, 24, 16) \
	/* MonoJitInfo, and the optional records that follow its clauses */ \
	X(jit_info_next_in_bucket, 8, 4) \
	X(jit_info_start, 16, 8) \
	X(jit_info_unwind_index, 24, 12) \
	X(jit_info_code_size, 28, 16) \
	X(jit_info_flags, 32, 20) \
	X(jit_info_sequence_points, 48, 28) \
	X(jit_info_clauses, 56, 32) \
	X(jit_generic_info_size, 32, 20) \
	/* MonoJitExceptionInfo */ \
	X(jit_clause_try_end, 16, 12) \
	X(jit_clause_handler, 24, 16) \
	X(jit_clause_data, 56, 40) /* the class caught, the filter, or a finally's end */ \
	X(jit_clause_size, 64, 44) \
	/* MonoTrampInfo and MonoDelegateTrampInfo: mini/mini.h */ \
	X(trampoline_name, 16, 8) \
	X(trampoline_unwind_ops, 48, 24) /* in 6.14, this and the next are a word further on */ \
	X(trampoline_unwind_size, 56, 28) \
	X(delegate_info_method, 8, 4) \
	/* MonoMethod and its subtypes: metadata/class-internals.h */ \
	X(method_signature, 16, 12) \
	X(method_name, 24, 16) \
	X(method_bits, 32, 20) \
	X(method_slot, 34, 22) /* -1 until its class has a table of virtual methods */ \
	X(method_native_target, 40, 24) /* of an internal call or P/Invoke */ \
	X(method_header, 40, 24) /* of a wrapper or an emitted method */ \
	X(method_data, 48, 28) /* likewise: a count, then what its tokens stand for */ \
	X(method_definition, 56, 36) /* of an instance, as are the next two */ \
	X(method_class_arguments, 64, 40) \
	X(method_arguments, 72, 44) \
	/* WrapperInfo, the first item of a wrapper's data: metadata/marshal.h */ \
	X(wrapper_info_subject, 8, 4) \
	X(wrapper_info_delegate, 16, 8) \
	/* MonoJitICallInfo: metadata/jit-icall-reg.h */ \
	X(helper_function, 8, 4) \
	X(helper_signature, 32, 16) \
	X(helper_size, 56, 28) \
	/* MonoMethodHeader and MonoMethodSignature: metadata/metadata-internals.h */ \
	X(header_code_size, 8, 4) \
	X(header_max_stack, 12, 8) /* 15 bits */ \
	X(header_clause_count, 14, 10) /* 15 bits, and then whether locals are zeroed */ \
	X(header_local_count, 16, 12) \
	X(header_clauses, 24, 16) \
	X(header_locals, 48, 28) \
	X(header_clause_data, 24, 20) \
	X(header_clause_size, 32, 24) \
	X(signature_count, 8, 4) \
	X(signature_sentinel, 10, 6) \
	X(signature_generic_count, 12, 8) \
	X(signature_convention, 14, 10) /* 6 bits, then `this` and explicit `this` */ \
	X(signature_parameters, 16, 12) \
	/* MonoType, MonoArrayType and the generic records: metadata/metadata-internals.h */ \
	X(type_field_flags, 8, 4) \
	X(type_element, 10, 6) \
	X(type_bits, 11, 7) \
	X(array_type_rank, 8, 4) \
	X(generic_class_arguments, 8, 4) \
	X(generic_class_class, 32, 16) /* 0 until it is needed */ \
	X(generic_class_image_set, 40, 20) \
	X(image_set_classes, 40, 20) /* a MonoConcurrentHashTable of MonoGenericClass */ \
	X(generic_parameter_number, 8, 4) \
	X(generic_parameter_shared_as, 16, 8) \
	X(generic_parameter_name, 32, 16) \
	/* MonoClass and its subtypes: metadata/class-private-definition.h */ \
	X(class_parents, 16, 8) /* an array, from System.Object down to the class itself */ \
	X(class_rank, 26, 14) \
	X(class_kind, 27, 15) \
	X(class_instance_size, 28, 16) \
	X(class_bits, 32, 20) \
	X(class_parent, 40, 28) \
	X(class_outer, 48, 32) \
	X(class_image, 56, 36) \
	X(class_name, 64, 40) \
	X(class_namespace, 72, 44) \
	X(class_token, 80, 48) \
	X(class_vtable_slots, 84, 52) \
	X(class_interface_count, 88, 56) \
	X(class_interfaces, 128, 84) \
	X(class_data_size, 136, 88) /* of the statics, or of an array's element */ \
	X(class_fields, 144, 92) \
	X(class_methods, 152, 96) \
	X(class_this_type, 160, 100) \
	X(class_type, 176, 108) \
	/* `class_extra` is to be added to the rest of them. */ \
	X(class_generic_class, 224, 132) /* of an instance */ \
	X(class_flags, 224, 132) /* of a definition, as are the rest */ \
	X(class_fields_before, 232, 140) /* in the Field table */ \
	X(class_method_count, 236, 144) \
	X(class_field_count, 240, 148) \
	X(class_next_in_bucket, 248, 152) \
	X(class_generic_container, 256, 156) \
	/* MonoClassField and MonoVTable: metadata/class-internals.h */ \
	X(field_name, 8, 4) \
	X(field_class, 16, 8) \
	X(field_offset, 24, 12) \
	X(field_size, 32, 16) \
	X(vtable_domain, 16, 8) \
	X(vtable_interface_bits, 32, 16) \
	X(vtable_last_interface, 40, 20) \
	X(vtable_is_initialised, 45, 25) \
	X(vtable_bits, 47, 27) \
	X(vtable_slots, 72, 40) /* the address of the statics follows them */ \
	/* Objects: metadata/object-internals.h */ \
	X(object_lock_word, 8, 4) \
	X(object_header_size, 16, 8) \
	X(string_length, 16, 8) \
	X(string_units, 20, 12) \
	X(array_bounds, 16, 8) \
	X(array_length, 24, 12) \
	X(array_data, 32, 16) \
	X(reflection_handle, 16, 8) /* the MonoType of a System.Type */ \
	/* MonoImage and MonoAssembly: metadata/metadata-internals.h */ \
	X(image_bytes, 16, 8) \
	X(image_size, 24, 12) \
	X(image_bits, 28, 16) \
	X(image_name, 32, 20) \
	X(image_assembly_name, 48, 28) \
	X(image_module_name, 56, 32) \
	X(image_modules, 1152, 808) \
	X(image_module_count, 1160, 812) \
	X(image_aot_module, 1192, 828) \
	X(image_assembly, 1216, 848) \
	X(image_methods, 1224, 852) /* GHashTable of MonoMethod by row */ \
	X(image_class_bucket_count, 1256, 868) /* of a hash table of MonoClass by token */ \
	X(image_class_buckets, 1264, 876) \
	X(image_type_specs, 1288, 888) /* a MonoConcurrentHashTable of MonoType */ \
	X(tokens_offset_min, 1880, 1200) /* an emitted image has its tokens between these */ \
	X(tokens_offset_max, 2200, 1400) \
	X(assembly_image, 96, 68) \
	/* MonoAotModule: mini/aot-runtime.c */ \
	X(aot_got, 8, 4) \
	X(aot_image_names, 64, 32) /* MonoAssemblyName, each starting with its simple name */ \
	X(aot_image_name_size, 80, 60) \
	X(aot_images, 88, 44) \
	X(aot_image_count, 96, 48) \
	X(aot_code_start, 128, 72) \
	X(aot_code_end, 136, 76) \
	X(aot_plt, 160, 88) \
	X(aot_plt_end, 168, 92) \
	X(aot_blob, 176, 96) \
	X(aot_methods, 192, 104) \
	X(aot_method_details, 232, 124) \
	X(aot_got_details, 248, 132) \
	X(aot_extra_methods, 288, 152) \
	X(aot_unwind_ops, 320, 168) \
	/* GHashTable, GSList, GPtrArray (eglib/), and MonoGHashTable (metadata/mono-hash.c) */ \
	X(hash_buckets, 16, 8) \
	X(hash_bucket_count, 24, 12) \
	X(hash_node_value, 8, 4) \
	X(hash_node_next, 16, 8) \
	X(list_next, 8, 4) \
	X(pointer_array_count, 8, 4) \
	X(concurrent_hash_pairs, 8, 4) /* in what a MonoConcurrentHashTable points to */ \
	X(object_hash_keys, 16, 8) \
	X(object_hash_values, 24, 12) \
	X(object_hash_size, 32, 16) \
	X(object_hash_purpose, 72, 44) \
	/* metadata/monitor.h, w32handle.h and object.c, and utils/mono-threads.h */ \
	X(monitor_waiters, 16, 12) \
	X(monitor_condition, 40, 24) \
	X(w32handle_condition, 56, 40) \
	X(w32handle_data, 104, 88) \
	X(type_lock_waiters, 8, 4) \
	X(type_lock_condition, 56, 36) \
	X(thread_info_small_id, 16, 8) \
	X(thread_handle_conditions, 16, 8) \
	/* MonoJitTlsData, which holds a thread's chain of LMFs: mini/mini-runtime.h */ \
	X(jit_tls_lmf, 16, 8) \
	X(jit_tls_first_lmf, 24, 12) \
	X(jit_tls_signal_stack, 40, 20) \
	X(jit_tls_signal_stack_size, 48, 24) \
	X(jit_tls_fault_context, 96, 52) /* a MonoContext */ \
	/* MonoDebugMethodAddress and its table: metadata/mono-debug.c */ \
	X(debug_methods, 8, 4) \
	X(debug_data, 12, 8) \
	/* SGen's GCMemSection, SgenFragment and MSBlockInfo */ \
	X(section_end, 8, 4) \
	X(fragment_free, 16, 8) \
	X(fragment_end, 24, 12) \
	X(block_marks, 40, 24) /* a bit for each 8 bytes */ \
	X(block_slots, 304, 288) \
	/* SgenArrayList, which starts with its buckets, and the HandleData that starts with one */ \
	X(array_list_capacity, 256, 128) \
	X(array_list_length, 264, 136) \
	X(array_list_setter, 280, 144) \
	X(array_list_memory_type, 296, 152) \
	X(handles_kind, 304, 156) \
	X(handles_size, 312, 160)
// clang-format on

struct mono_offsets {
	uint32_t word; // the size of a pointer
#define AS_MEMBER(name, wide, narrow) uint32_t name;
	MONO_OFFSETS(AS_MEMBER)
#undef AS_MEMBER
};

extern const struct mono_offsets mono_offsets_64, mono_offsets_32;
