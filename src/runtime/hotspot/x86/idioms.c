// What the calls of HotSpot's helpers are for. The JVM's other idioms depend on its version and its
// collector, so they are marks.
#include "runtime/hotspot/x86/cpu.h"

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

static void explain(struct idiom_site site, struct strbuf *out)
{
	const char *meaning = idiom_helper_called(site, helpers);
	strbuf_add(out, meaning ? meaning : "");
}

static const struct calling_convention java_convention = {
	.name = "hotspot",
	.title = "HotSpot",
	.rules = "integer arguments and references in rsi, rdx, rcx, r8, r9, rdi; floating-point "
		 "ones "
		 "in xmm0 to xmm7; the result in rax or xmm0; the thread in r15",
	.register_count = 6,
	.registers = {X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9, X86_RDI},
	.result = X86_RAX,
};

const struct runtime_idioms jvm_x86_idioms = {
	.marks = (const char *const[]){NULL},
	.explain = explain,
	.convention = &java_convention,
};
