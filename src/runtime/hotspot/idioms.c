// What the calls of HotSpot's helpers are for. The JVM's other idioms depend on its version and its
// collector, so they are marks.
#include "runtime/hotspot/cpu.h"

static const struct idiom_helper helpers[] = {
	{"UncommonTrapBlob", "leave the compiled code, and go on in the interpreter"},
	{"DeoptimizationBlob", "leave the compiled code, and go on in the interpreter"},
	{"new_instance", "allocate an object, the slow way"},
	{"new_array", "allocate an array, the slow way"},
	{"new_type_array", "allocate an array, the slow way"},
	{"new_object_array", "allocate an array, the slow way"},
	{"monitor_locking", "enter a monitor, the slow way"},
	{"monitorenter", "enter a monitor, the slow way"},
	{"monitor_unlocking", "leave a monitor, the slow way"},
	{"monitorexit", "leave a monitor, the slow way"},
	{"counter_overflow", "a counter is full: ask for a better version"},
	{"ic_miss", "the receiver has another class than this call has seen"},
	{"range_check_failed", "throw ArrayIndexOutOfBoundsException"},
	{"throw_null_pointer", "throw NullPointerException"},
	{"throw_div0", "throw ArithmeticException"},
	{"throw_class_cast", "throw ClassCastException"},
	{"rethrow", "pass the exception on to the caller"},
	{"unwind_exception", "pass the exception on to the caller"},
	{"ExceptionBlob", "find the handler of the exception"},
	{"handle_exception", "find the handler of the exception"},
	{"SafepointBlob", "stop for the JVM"},
	{"write_ref_field_pre", "tell the collector of the reference that is overwritten"},
	{"g1_pre_barrier", "tell the collector of the reference that is overwritten"},
	{"write_ref_field_post", "tell the collector of the changed card"},
	{"g1_post_barrier", "tell the collector of the changed card"},
	{0},
};

void jvm_explain_helper(struct idiom_site site, struct strbuf *out)
{
	const char *meaning = idiom_helper_called(site, helpers);
	strbuf_add(out, meaning ? meaning : "");
}

const char *jvm_name_thread_field(struct jvm *jvm, const struct insn_operand *field)
{
	const struct jvm_layout *at = &jvm->at;
	uint64_t offset = (uint64_t)field->value;
	if (offset == at->thread_buffer + at->buffer_top)
		return field->is_written
			       ? "allocation: take the space"
			       : "allocation: the next free address in the thread's buffer";
	if (offset == at->thread_buffer + at->buffer_end)
		return "allocation: the end of the thread's buffer";
	if (offset == at->thread_exception)
		return "the thread's pending exception";
	if (offset == at->thread_state)
		return "the thread's state";
	if (offset - at->thread_anchor <= at->anchor_fp)
		return "the thread's last Java frame";
	if (jvm_has(jvm, thread_lock_stack) && offset == at->thread_lock_stack + at->lock_stack_top)
		return "the top of the thread's stack of locks";
	return NULL;
}
