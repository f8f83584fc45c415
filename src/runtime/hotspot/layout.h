// libjvm exports tables of its own structures: the offsets of fields, the addresses of statics, the
// sizes of types and the values of constants (gHotSpotVMStructs and its siblings, from
// vmStructs.cpp). A layout is what this back end needs of them.
//
// Each row below has a member, and the names under which the tables may have it, joined by `|`. The
// first that is there counts. A JVM that lacks a NEEDED row is refused. A row that only SOME
// versions or collectors have is ABSENT in the others.
#pragma once

#include "runtime/runtime.h"

#define ABSENT UINT64_MAX

#define LAYOUT_OF_VM(NEEDED, SOME)                                                                 \
	NEEDED(vm_major, "Abstract_VM_Version::_vm_major_version")                                 \
	NEEDED(vm_release, "Abstract_VM_Version::_s_vm_release")                                   \
	NEEDED(flags, "JVMFlag::flags")                                                            \
	NEEDED(flag_count, "JVMFlag::numFlags")                                                    \
	NEEDED(flag_name, "JVMFlag::_name")                                                        \
	NEEDED(flag_value, "JVMFlag::_addr")                                                       \
	NEEDED(flag_size, "sizeof JVMFlag")                                                        \
	NEEDED(list_length, "GrowableArrayBase::_len|GenericGrowableArray::_len")                  \
	NEEDED(list_items, "GrowableArray<int>::_data")                                            \
	NEEDED(array_length, "Array<int>::_length")                                                \
	NEEDED(array_bytes, "Array<u1>::_data")                                                    \
	NEEDED(array_words, "Array<Klass*>::_data")                                                \
	SOME(can_redefine, "JvmtiExport::_can_hotswap_or_post_breakpoint")

#define LAYOUT_OF_CODE(NEEDED, SOME)                                                               \
	NEEDED(code_heaps, "CodeCache::_heaps")                                                    \
	NEEDED(heap_memory, "CodeHeap::_memory")                                                   \
	NEEDED(heap_segment_map, "CodeHeap::_segmap")                                              \
	NEEDED(heap_segment_shift, "CodeHeap::_log2_segment_size")                                 \
	NEEDED(space_low, "VirtualSpace::_low")                                                    \
	NEEDED(space_high, "VirtualSpace::_high")                                                  \
	NEEDED(space_limit, "VirtualSpace::_high_boundary")                                        \
	NEEDED(block_length, "HeapBlock::Header::_length")                                         \
	NEEDED(block_used, "HeapBlock::Header::_used")                                             \
	NEEDED(block_size, "sizeof HeapBlock")                                                     \
	NEEDED(blob_name, "CodeBlob::_name")                                                       \
	NEEDED(blob_size, "CodeBlob::_size")                                                       \
	NEEDED(blob_header_size, "CodeBlob::_header_size")                                         \
	NEEDED(blob_frame_size, "CodeBlob::_frame_size")                                           \
	NEEDED(blob_frame_complete, "CodeBlob::_frame_complete_offset")                            \
	NEEDED(blob_oop_maps, "CodeBlob::_oop_maps")                                               \
	NEEDED(blob_code, "CodeBlob::_code_begin|CodeBlob::_code_offset")                          \
	NEEDED(blob_code_end, "CodeBlob::_code_end|CodeBlob::_data_offset")                        \
	NEEDED(blob_content, "CodeBlob::_content_begin|CodeBlob::_content_offset")                 \
	SOME(blob_mutable_data, "CodeBlob::_mutable_data")                                         \
	SOME(blob_mutable_size, "CodeBlob::_mutable_data_size")                                    \
	SOME(blob_relocation_size, "CodeBlob::_relocation_size")                                   \
	NEEDED(oop_maps_count, "ImmutableOopMapSet::_count")                                       \
	NEEDED(oop_maps_size, "sizeof ImmutableOopMapSet")                                         \
	NEEDED(oop_map_pc, "ImmutableOopMapPair::_pc_offset")                                      \
	NEEDED(oop_map_size, "sizeof ImmutableOopMapPair")                                         \
	NEEDED(nmethod_method, "nmethod::_method|CompiledMethod::_method")                         \
	NEEDED(nmethod_id, "nmethod::_compile_id")                                                 \
	NEEDED(nmethod_level, "nmethod::_comp_level")                                              \
	NEEDED(nmethod_state, "nmethod::_state")                                                   \
	NEEDED(nmethod_entry_bci, "nmethod::_entry_bci")                                           \
	NEEDED(nmethod_osr_entry, "nmethod::_osr_entry_point")                                     \
	NEEDED(nmethod_entry, "nmethod::_entry_point|nmethod::_entry_offset")                      \
	NEEDED(nmethod_verified_entry,                                                             \
	       "nmethod::_verified_entry_point|nmethod::_verified_entry_offset")                   \
	NEEDED(nmethod_deopt,                                                                      \
	       "CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset")              \
	NEEDED(nmethod_deopt_mh,                                                                   \
	       "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset")        \
	NEEDED(nmethod_exception, "nmethod::_exception_offset")                                    \
	NEEDED(nmethod_stubs, "nmethod::_stub_offset")                                             \
	NEEDED(nmethod_original_pc, "nmethod::_orig_pc_offset")                                    \
	NEEDED(nmethod_scopes, "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset")  \
	NEEDED(nmethod_pcs, "nmethod::_scopes_pcs_offset")                                         \
	NEEDED(nmethod_null_checks, "nmethod::_nul_chk_table_offset")                              \
	NEEDED(nmethod_handlers, "nmethod::_handler_table_offset")                                 \
	NEEDED(nmethod_pcs_end, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset")      \
	NEEDED(nmethod_end, "nmethod::_nmethod_end_offset|nmethod::_immutable_data_size")          \
	NEEDED(nmethod_metadata, "nmethod::_metadata_offset|CodeBlob::_relocation_size")           \
	SOME(nmethod_immutable_data, "nmethod::_immutable_data")                                   \
	NEEDED(pc_offset, "PcDesc::_pc_offset")                                                    \
	NEEDED(pc_scope, "PcDesc::_scope_decode_offset")                                           \
	NEEDED(pc_size, "sizeof PcDesc")                                                           \
	NEEDED(trap_action_bits, "Deoptimization::_action_bits")                                   \
	NEEDED(trap_action_shift, "Deoptimization::_action_shift")                                 \
	NEEDED(trap_reason_bits, "Deoptimization::_reason_bits")                                   \
	NEEDED(trap_reason_shift, "Deoptimization::_reason_shift")                                 \
	NEEDED(interpreter, "AbstractInterpreter::_code")                                          \
	NEEDED(queue_buffer, "StubQueue::_stub_buffer")                                            \
	NEEDED(queue_end, "StubQueue::_queue_end")                                                 \
	NEEDED(codelet_length, "InterpreterCodelet::_size")                                        \
	NEEDED(codelet_description, "InterpreterCodelet::_description")                            \
	NEEDED(codelet_bytecode, "InterpreterCodelet::_bytecode")                                  \
	NEEDED(codelet_size, "sizeof InterpreterCodelet")                                          \
	NEEDED(call_stub_return, "StubRoutines::_call_stub_return_address")

#define LAYOUT_OF_CLASSES(NEEDED, SOME)                                                            \
	NEEDED(symbol_length, "Symbol::_length")                                                   \
	NEEDED(symbol_body, "Symbol::_body")                                                       \
	NEEDED(vm_symbols, "Symbol::_vm_symbols[0]|vmSymbols::_symbols[0]")                        \
	NEEDED(method_constant_part, "Method::_constMethod")                                       \
	NEEDED(method_access, "Method::_access_flags")                                             \
	NEEDED(method_data_method, "MethodData::_method")                                          \
	NEEDED(const_pool, "ConstMethod::_constants")                                              \
	NEEDED(const_name, "ConstMethod::_name_index")                                             \
	NEEDED(const_signature, "ConstMethod::_signature_index")                                   \
	NEEDED(const_code_size, "ConstMethod::_code_size")                                         \
	NEEDED(const_max_stack, "ConstMethod::_max_stack")                                         \
	NEEDED(const_words, "ConstMethod::_constMethod_size")                                      \
	NEEDED(const_flags, "ConstMethod::_flags|ConstMethod::_flags._flags")                      \
	NEEDED(const_size, "sizeof ConstMethod")                                                   \
	NEEDED(has_lines, CONST_FLAG("linenumber_table"))                                          \
	NEEDED(has_throws, CONST_FLAG("checked_exceptions"))                                       \
	NEEDED(has_handlers, CONST_FLAG("exception_table"))                                        \
	NEEDED(has_generic_signature, CONST_FLAG("generic_signature"))                             \
	NEEDED(has_parameters, CONST_FLAG("method_parameters"))                                    \
	NEEDED(has_method_annotations, CONST_FLAG("method_annotations"))                           \
	NEEDED(has_parameter_annotations, CONST_FLAG("parameter_annotations"))                     \
	NEEDED(has_type_annotations, CONST_FLAG("type_annotations"))                               \
	NEEDED(has_default_annotations, CONST_FLAG("default_annotations"))                         \
	NEEDED(parameter_size, "sizeof MethodParametersElement")                                   \
	NEEDED(throws_size, "sizeof CheckedExceptionElement")                                      \
	NEEDED(handler_size, "sizeof ExceptionTableElement")                                       \
	NEEDED(handler_start, "ExceptionTableElement::start_pc")                                   \
	NEEDED(handler_end, "ExceptionTableElement::end_pc")                                       \
	NEEDED(handler_code, "ExceptionTableElement::handler_pc")                                  \
	NEEDED(handler_type, "ExceptionTableElement::catch_type_index")                            \
	NEEDED(pool_tags, "ConstantPool::_tags")                                                   \
	NEEDED(pool_cache, "ConstantPool::_cache")                                                 \
	NEEDED(pool_holder, "ConstantPool::_pool_holder")                                          \
	NEEDED(pool_length, "ConstantPool::_length")                                               \
	NEEDED(pool_size, "sizeof ConstantPool")                                                   \
	SOME(pool_source_file, "ConstantPool::_source_file_name_index")                            \
	SOME(class_source_file, "InstanceKlass::_source_file_name_index")                          \
	NEEDED(cache_pool, "ConstantPoolCache::_constant_pool")                                    \
	NEEDED(cache_reference_map, "ConstantPoolCache::_reference_map")                           \
	NEEDED(cache_size, "sizeof ConstantPoolCache")                                             \
	SOME(cache_entry_index, "ConstantPoolCacheEntry::_indices")                                \
	SOME(cache_entry_size, "sizeof ConstantPoolCacheEntry")                                    \
	SOME(cache_fields, "ConstantPoolCache::_resolved_field_entries")                           \
	SOME(cache_field_index, "ResolvedFieldEntry::_cpool_index")                                \
	SOME(cache_field_size, "sizeof ResolvedFieldEntry")                                        \
	SOME(cache_methods, "ConstantPoolCache::_resolved_method_entries")                         \
	SOME(cache_method_index, "ResolvedMethodEntry::_cpool_index")                              \
	SOME(cache_method_size, "sizeof ResolvedMethodEntry")                                      \
	SOME(cache_sites, "ConstantPoolCache::_resolved_indy_entries")                             \
	SOME(cache_site_index, "ResolvedIndyEntry::_cpool_index")                                  \
	SOME(cache_site_size, "sizeof ResolvedIndyEntry")                                          \
	NEEDED(class_name, "Klass::_name")                                                         \
	NEEDED(class_super, "Klass::_super")                                                       \
	NEEDED(class_mirror, "Klass::_java_mirror")                                                \
	NEEDED(class_layout, "Klass::_layout_helper")                                              \
	NEEDED(class_loader_data, "Klass::_class_loader_data")                                     \
	NEEDED(class_next, "Klass::_next_link")                                                    \
	NEEDED(class_pool, "InstanceKlass::_constants")                                            \
	NEEDED(class_fields, "InstanceKlass::_fieldinfo_stream|InstanceKlass::_fields")            \
	NEEDED(class_methods, "InstanceKlass::_methods")                                           \
	NEEDED(class_state, "InstanceKlass::_init_state")                                          \
	NEEDED(class_initialiser, "InstanceKlass::_init_thread")                                   \
	NEEDED(being_initialised, "InstanceKlass::being_initialized")                              \
	SOME(field_slots, "FieldInfo::field_slots")                                                \
	SOME(class_breakpoints, "InstanceKlass::_breakpoints")                                     \
	SOME(breakpoint_opcode, "BreakpointInfo::_orig_bytecode")                                  \
	SOME(breakpoint_bci, "BreakpointInfo::_bci")                                               \
	SOME(breakpoint_name, "BreakpointInfo::_name_index")                                       \
	SOME(breakpoint_signature, "BreakpointInfo::_signature_index")                             \
	SOME(breakpoint_next, "BreakpointInfo::_next")                                             \
	NEEDED(loaders, "ClassLoaderDataGraph::_head")                                             \
	NEEDED(loader_next, "ClassLoaderData::_next")                                              \
	NEEDED(loader_classes, "ClassLoaderData::_klasses")                                        \
	NEEDED(loader_object, "ClassLoaderData::_class_loader")                                    \
	NEEDED(loader_is_of_one_class,                                                             \
	       "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_anonymous")

#define CONST_FLAG(name) "ConstMethod::_has_" name "|ConstMethodFlags::_misc_has_" name

#define LAYOUT_OF_HEAP(NEEDED, SOME)                                                               \
	NEEDED(object_class, "oopDesc::_metadata._klass")                                          \
	NEEDED(mirror_class, "java_lang_Class::_klass_offset")                                     \
	NEEDED(array_header_shift, "Klass::_lh_header_size_shift")                                 \
	NEEDED(oop_base, "CompressedOops::_base|CompressedOops::_narrow_oop._base|"                \
			 "Universe::_narrow_oop._base")                                            \
	NEEDED(oop_shift, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|"             \
			  "Universe::_narrow_oop._shift")                                          \
	NEEDED(class_base,                                                                         \
	       "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"      \
	       "Universe::_narrow_klass._base")                                                    \
	NEEDED(class_shift,                                                                        \
	       "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"    \
	       "Universe::_narrow_klass._shift")                                                   \
	SOME(mark_class_shift, "markWord::klass_shift")                                            \
	NEEDED(collected_heap, "Universe::_collectedHeap")                                         \
	NEEDED(collections, "CollectedHeap::_total_collections")                                   \
	NEEDED(barrier_set, "BarrierSet::_barrier_set")                                            \
	NEEDED(barrier_card_table, "CardTableBarrierSet::_card_table")                             \
	NEEDED(card_table_base, "CardTable::_byte_map_base")                                       \
	SOME(region_shift, "G1HeapRegion::LogOfHRGrainBytes|HeapRegion::LogOfHRGrainBytes")        \
	SOME(z_globals, "ZGlobalsForVMStructs::_instance_p")                                       \
	SOME(z_load_good_mask, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask")                      \
	SOME(z_offset_mask, "ZGlobalsForVMStructs::_ZAddressOffsetMask")                           \
	SOME(z_heap, "ZCollectedHeap::_heap")                                                      \
	SOME(z_heap_size, "sizeof ZHeap")                                                          \
	SOME(z_allocator, "ZHeap::_page_allocator")                                                \
	SOME(z_page_table, "ZHeap::_page_table")                                                   \
	SOME(z_forwarding_size, "sizeof ZForwarding")                                              \
	SOME(z_granule_shift, "ZGranuleSizeShift")                                                 \
	SOME(z_map_items, "ZGranuleMapForForwarding::_map")                                        \
	SOME(z_forwarding_start, "ZForwarding::_virtual")                                          \
	SOME(z_forwarding_shift, "ZForwarding::_object_alignment_shift")                           \
	SOME(z_forwarding_count, "ZForwarding::_entries")                                          \
	SOME(x_globals, "XGlobalsForVMStructs::_instance_p|ZGlobalsForVMStructs::_instance_p")     \
	SOME(x_stale_mask, "XGlobalsForVMStructs::_XAddressWeakBadMask|"                           \
			   "ZGlobalsForVMStructs::_ZAddressWeakBadMask")                           \
	SOME(x_offset_mask, "XGlobalsForVMStructs::_XAddressOffsetMask|"                           \
			    "ZGlobalsForVMStructs::_ZAddressOffsetMask")                           \
	SOME(x_heap, "XCollectedHeap::_heap|ZCollectedHeap::_heap")                                \
	SOME(x_forwarding_table, "XHeap::_forwarding_table|ZHeap::_forwarding_table")              \
	SOME(x_forwarding_size, "sizeof XForwarding|sizeof ZForwarding")

#define LAYOUT_OF_THREADS(NEEDED, SOME)                                                            \
	NEEDED(threads, "ThreadsSMRSupport::_java_thread_list|Threads::_thread_list")              \
	SOME(threads_length, "ThreadsList::_length")                                               \
	SOME(threads_items, "ThreadsList::_threads")                                               \
	SOME(thread_next, "JavaThread::_next")                                                     \
	NEEDED(thread_os, "JavaThread::_osthread|Thread::_osthread")                               \
	NEEDED(os_thread_id, "OSThread::_thread_id")                                               \
	NEEDED(thread_object, "JavaThread::_threadObj")                                            \
	SOME(thread_mounted, "JavaThread::_vthread")                                               \
	NEEDED(thread_state, "JavaThread::_thread_state")                                          \
	NEEDED(thread_stack_base, "JavaThread::_stack_base")                                       \
	NEEDED(thread_stack_size, "JavaThread::_stack_size")                                       \
	NEEDED(thread_anchor, "JavaThread::_anchor")                                               \
	NEEDED(anchor_sp, "JavaFrameAnchor::_last_Java_sp")                                        \
	NEEDED(anchor_fp, "JavaFrameAnchor::_last_Java_fp")                                        \
	NEEDED(anchor_pc, "JavaFrameAnchor::_last_Java_pc")                                        \
	NEEDED(thread_exception, "ThreadShadow::_pending_exception")                               \
	NEEDED(thread_buffer, "Thread::_tlab")                                                     \
	NEEDED(buffer_top, "ThreadLocalAllocBuffer::_top")                                         \
	NEEDED(buffer_end, "ThreadLocalAllocBuffer::_end")                                         \
	NEEDED(thread_entering,                                                                    \
	       "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor")            \
	NEEDED(thread_waiting,                                                                     \
	       "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor")            \
	SOME(thread_owner_id, "JavaThread::_monitor_owner_id")                                     \
	SOME(thread_lock_stack, "JavaThread::_lock_stack")                                         \
	SOME(lock_stack_top, "LockStack::_top")                                                    \
	SOME(lock_stack_base, "LockStack::_base[0]")                                               \
	NEEDED(monitor_object, "ObjectMonitor::_object")                                           \
	NEEDED(monitor_owner, "ObjectMonitor::_owner")                                             \
	SOME(monitor_stack_locker, "ObjectMonitor::_stack_locker")                                 \
	SOME(anonymous_owner, "ObjectMonitor::ANONYMOUS_OWNER")

#define LAYOUT(NEEDED, SOME)                                                                       \
	LAYOUT_OF_VM(NEEDED, SOME)                                                                 \
	LAYOUT_OF_CODE(NEEDED, SOME)                                                               \
	LAYOUT_OF_CLASSES(NEEDED, SOME)                                                            \
	LAYOUT_OF_HEAP(NEEDED, SOME)                                                               \
	LAYOUT_OF_THREADS(NEEDED, SOME)

struct jvm_layout {
#define AS_MEMBER(member, names) uint64_t member;
	LAYOUT(AS_MEMBER, AS_MEMBER)
#undef AS_MEMBER
};

enum { TRAP_CODES_MAX = 64 };

// Zero is empty.
struct jvm_tables {
	struct bytemap rows; // by "Type::_field", by "sizeof Type", and by a constant's name
	// The names of Deoptimization's reasons and actions, by their numbers; NULL for a gap.
	const char *trap_reasons[TRAP_CODES_MAX], *trap_actions[TRAP_CODES_MAX];
	VEC(const struct bytemap_entry *) stub_variables; // StubRoutines::_jint_arraycopy
};

// False if the module exports no such tables.
bool jvm_tables_read(const struct runtime_env *env, const struct module *module,
		     struct jvm_tables *out);
// `names` is as in the rows above. ABSENT if the tables have none of them.
uint64_t jvm_tables_find(const struct jvm_tables *tables, const char *names);
void jvm_tables_deinit(struct jvm_tables *tables);

// Gives the names of the first needed row that is lacking, or NULL.
const char *jvm_layout_fill(const struct jvm_tables *tables, struct jvm_layout *ret);
