#include "runtime/mono/cpu.h"

const struct idiom_helper mono_idiom_helpers[] = {
	{"wbarrier", "write barrier: tells the GC that an object reference was stored"},
	{"write-barrier", "write barrier: tells the GC that an object reference was stored"},
	{"stelemref",
	 "stores into an array of references: bounds check, type check, write barrier"},
	{"state_poll", "GC poll: lets a pending collection run"},
	{"enter_gc_safe_region", "transition to native code: the GC may run from here on"},
	{"exit_gc_safe_region", "transition back from native code"},
	{"threads_attach_coop", "transition from native code: the thread joins the runtime"},
	{"threads_detach_coop", "transition back to the native caller"},
	{"interruption_checkpoint", "raises a pending abort or interruption"},
	{"throw_corlib_exception", "a check failed: throws one of the runtime's own exceptions"},
	{"AllocVector", "allocates an array"},
	{"array_new", "allocates an array"},
	{"AllocString", "allocates a string"},
	{"AllocSmall", "allocates an object"},
	{"object_new", "allocates an object"},
	{"generic_class_init", "runs the type's static constructor, unless it has run"},
	{"__castclass", "cast: throws InvalidCastException for another type"},
	{"__isinst", "type test: gives null for another type"},
	{NULL, NULL},
};
