#include "runtime/dotnet/idioms.h"

const char *const dotnet_idiom_marks[] = {
	"CORINFO_HELP_",  "; Assembly listing for method",
	"G_M000_IG",	  "JIT generated code",
	"clr!",		  "JIT_WriteBarrier",
	".NET ",	  "; Core CLR ",
	"; Desktop CLR ", "M00_L",
	"(FullOpts)",	  NULL,
};

static const char bounds[] = "bounds check";
static const char overflow[] = "overflow check";
const char dotnet_idiom_poll[] = "GC poll";

// What a check is called, by the helper that it leads to.
static const struct idiom_helper checks[] = {
	{"RNGCHKFAIL", bounds},
	{"ThrowIndexOutOfRange", bounds},
	{"HELP_OVERFLOW", overflow},
	{"JIT_Overflow", overflow},
	{"ThrowOverflowException", overflow},
	{"THROWNULLREF", "null check"},
	{"ThrowNullReferenceException", "null check"},
	{"THROWDIVZERO", "check for division by zero"},
	{"FAIL_FAST", "check of the stack cookie"},
	{"JIT_FailFast", "check of the stack cookie"},
	{"STOP_FOR_GC", dotnet_idiom_poll},
	{"RareDisableHelper", dotnet_idiom_poll},
	{"POLL_GC", dotnet_idiom_poll},
	{"PollGC", dotnet_idiom_poll},
	{NULL, NULL},
};

#define BARRIER "write barrier: stores an object reference, and tells the GC"

static const struct idiom_helper helpers[] = {
	{"RNGCHKFAIL", "a bounds check failed: throws IndexOutOfRangeException"},
	{"ThrowIndexOutOfRange", "a bounds check failed: throws IndexOutOfRangeException"},
	{"HELP_OVERFLOW", "throws OverflowException"},
	{"JIT_Overflow", "throws OverflowException"},
	{"THROWNULLREF", "throws NullReferenceException"},
	{"THROWDIVZERO", "throws DivideByZeroException"},
	{"CHECKED_ASSIGN_REF", BARRIER " if the place is in the heap"},
	{"CheckedWriteBarrier", BARRIER " if the place is in the heap"},
	{"ASSIGN_BYREF",
	 "write barrier: copies one object reference of a struct, and tells the GC"},
	{"ByRefWriteBarrier",
	 "write barrier: copies one object reference of a struct, and tells the GC"},
	{"BULK_WRITEBARRIER", "write barrier: copies a struct, and tells the GC"},
	{"BulkMoveWithWriteBarrier", "write barrier: copies a struct, and tells the GC"},
	{"ASSIGN_REF", BARRIER},
	{"WriteBarrier", BARRIER},
	{"ARRADDR_ST",
	 "stores into an array of references: bounds check, type check, write barrier"},
	{"StelemRef",
	 "stores into an array of references: bounds check, type check, write barrier"},
	{"STOP_FOR_GC", "GC poll: waits for the collection that is under way"},
	{"RareDisableHelper", "GC poll: waits for the collection that is under way"},
	{"POLL_GC", "GC poll: lets a pending collection run"},
	{"PollGC", "GC poll: lets a pending collection run"},
	{"INIT_PINVOKE_FRAME", "sets up the frame for transitions to native code"},
	{"InitPInvokeFrame", "sets up the frame for transitions to native code"},
	{"REVERSE_PINVOKE_ENTER", "transition from native code: the thread joins the runtime"},
	{"ReversePInvokeEnter", "transition from native code: the thread joins the runtime"},
	{"REVERSE_PINVOKE_EXIT", "transition back to the native caller"},
	{"ReversePInvokeExit", "transition back to the native caller"},
	{"PINVOKE_BEGIN", "transition to native code: the GC may run from here on"},
	{"PInvokeBegin", "transition to native code: the GC may run from here on"},
	{"PINVOKE_END", "transition back from native code"},
	{"PInvokeEnd", "transition back from native code"},
	{"HELP_NEWARR", "allocates an array"},
	{"JIT_NewArr", "allocates an array"},
	{"RhpNewArray", "allocates an array"},
	{"RhpNewPtrArray", "allocates an array"},
	{"HELP_NEWSFAST", "allocates an object"},
	{"HELP_NEWFAST", "allocates an object"},
	{"JIT_New", "allocates an object"},
	{"RhpNew", "allocates an object"},
	{"HELP_BOX", "boxes a value, which allocates"},
	{"HELP_UNBOX", "unboxes a value, after a type check"},
	{"CHKCAST", "cast: throws InvalidCastException for another type"},
	{"ISINSTANCEOF", "type test: gives null for another type"},
	{"HELP_PATCHPOINT", "a hot loop: may move on to optimised code (on-stack replacement)"},
	{"JIT_Patchpoint", "a hot loop: may move on to optimised code (on-stack replacement)"},
	{"COUNTPROFILE", "instrumentation: counts how often this block runs"},
	{"CLASSPROFILE", "instrumentation: records the object's type"},
	{"STACK_PROBE", "touches each page of a large frame"},
	{"StackProbe", "touches each page of a large frame"},
	{NULL, NULL},
};

// The slow path is at the branch's target, or the branch skips it.
const char *dotnet_check_made_by(struct idiom_site branch)
{
	if (branch.step->insn.flow != FLOW_CONDITIONAL)
		return NULL;
	const char *check = idiom_helper_ahead(idiom_follow(branch), checks);
	if (!check && branch.step->target == idiom_move(branch, 2).step)
		check = idiom_helper_called(idiom_move(branch, 1), checks);
	return check;
}

const char *dotnet_idiom_of_helper(struct idiom_site site)
{
	enum insn_operation operation = site.step->insn.operation;
	const char *meaning = idiom_helper_called(site, helpers);
	if (!meaning)
		meaning = dotnet_check_made_by(site);
	if (!meaning && (operation == OPERATION_COMPARE || operation == OPERATION_TEST))
		meaning = dotnet_check_made_by(idiom_move(site, 1));
	return meaning;
}
