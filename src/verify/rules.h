// Every rule of the checker. The names are stable: users' scripts and baselines depend on them.
#pragma once

#include <stdbool.h>

// A body's verdict is the greatest of its findings', hazards apart.
enum verdict {
	VERDICT_OK,
	VERDICT_UNVERIFIABLE,
	VERDICT_UNCHECKED,
	VERDICT_INVALID,
	VERDICT_HAZARD,
	VERDICT_COUNT,
};

enum rule_flags {
	ONCE = 1,    // reported for its first place in a body only
	NOTABLE = 2, // unverifiable, and likely to corrupt memory: always shown
	OF_DEPTH =
		4, // not reported where an earlier fault has left the depth of the stack in doubt
};

// clang-format off
#define RULES(X) /* id, name, verdict, flags, summary, hint */ \
	X(BAD_BODY, "bad-body", INVALID, 0, "The body is empty, or its header or signature is malformed", \
	  "Give the method a well-formed header and at least one instruction, such as ret or throw.") \
	X(BAD_OPCODE, "bad-opcode", INVALID, 0, "Bytes are no instruction, or one is cut off", \
	  "Check that the instruction before was given an operand of the size that its opcode takes.") \
	X(BAD_BRANCH, "bad-branch-target", INVALID, 0, "A branch leads to no instruction's start", \
	  "Compute branch distances again after inserting code, and use the long form (br, not br.s) beyond 127 bytes.") \
	X(UNMARKED_LABEL, "unmarked-label", INVALID, 0, "An ILGenerator holds a branch to a label that is not marked", \
	  "Call MarkLabel where the branch is to lead, on the ILGenerator that defined the label.") \
	X(UNCLOSED_BLOCK, "unclosed-block", INVALID, 0, "An ILGenerator holds a try block that is not ended", \
	  "Call EndExceptionBlock after the block's last handler.") \
	X(BAD_PREFIX, "bad-prefix", INVALID, 0, "A prefix does not suit the instruction after it", \
	  "Remove the prefix, or put it right before the instruction that it is meant for.") \
	X(BAD_TOKEN, "bad-token", INVALID, 0, "A token stands for nothing, or for the wrong kind of thing", \
	  "Emit the operand that the opcode takes, and import it into this module first.") \
	X(BAD_VARIABLE, "bad-variable", INVALID, 0, "No local or argument has this number", \
	  "Declare the variable, or correct the number: they count from 0, and in an instance method argument 0 is this.") \
	X(BAD_TYPE, "bad-type", INVALID, 0, "A type cannot exist, or cannot be used in this place", \
	  "Use a complete type that suits the instruction.") \
	X(FALLS_OFF_END, "falls-off-end", INVALID, 0, "Control runs past the last instruction", \
	  "End the body with ret, throw or a branch.") \
	X(STACK_UNDERFLOW, "stack-underflow", INVALID, OF_DEPTH, "An instruction lacks an operand", \
	  "Push the missing value first.") \
	X(STACK_OVERFLOW, "stack-overflow", INVALID, ONCE | OF_DEPTH, "The stack grows beyond .maxstack", \
	  "Raise .maxstack, or let the writer compute it again.") \
	X(STACK_NOT_EMPTY, "stack-not-empty", INVALID, OF_DEPTH, "Values are left where the stack must be empty", \
	  "Pop each value that is not needed, or keep it in a local.") \
	X(JOIN_DEPTH, "join-depth", INVALID, OF_DEPTH, "Paths meet with stacks of different depths", \
	  "Make every path push the same values. If code was inserted before a branch target, aim the branch at the new code.") \
	X(JOIN_TYPE, "join-type", INVALID, 0, "Paths meet with values that have no common type", \
	  "Convert or box the value on one path, so that both leave the same type.") \
	X(BACKWARD_BRANCH, "backward-branch-stack", INVALID, 0, "Code that only a backward branch reaches is entered with values on the stack", \
	  "Keep the values in locals across the branch, or lay the code out so that a forward branch reaches it first.") \
	X(BAD_REGION, "bad-region", INVALID, 0, "Exception clauses are malformed, overlap or are out of order", \
	  "Nest blocks wholly, on instruction boundaries, and list inner clauses before outer ones.") \
	X(REGION_ENTRY, "region-entry", INVALID, 0, "Control enters a handler, or the middle of a try block", \
	  "Enter a try block at its first instruction only, and branch on from inside; only an exception enters a handler.") \
	X(REGION_EXIT, "region-exit", INVALID, 0, "Control leaves a protected block in a forbidden way", \
	  "Leave a try or catch block with leave, a finally or fault block with endfinally, and a filter with endfilter.") \
	X(RETURN_IN_REGION, "return-in-region", INVALID, 0, "A return or tail call stands inside a protected block", \
	  "Store any result in a local, leave to a label after the block, and return there.") \
	X(TRY_WITH_STACK, "try-with-stack", INVALID, 0, "A try block is entered with values on the stack", \
	  "Store the values in locals before the try block, and load them again where they are needed.") \
	X(MISPLACED, "misplaced-instruction", INVALID, 0, "An instruction stands where it has no meaning", \
	  "Move the instruction to the kind of block or method that it belongs in.") \
	X(BAD_OPERAND, "bad-operand", INVALID, 0, "An operation is not defined for its operands", \
	  "Load an operand of the kind that the instruction takes, and check the order of the operands.") \
	X(TYPE_MISMATCH, "type-mismatch", INVALID, 0, "A value cannot be of the type that is needed", \
	  "Load a value of the type that is needed, and check the order of the operands.") \
	X(MISSING_CONVERSION, "missing-conversion", INVALID, 0, "A number of another size or kind is needed", \
	  "Convert the number first.") \
	X(MISSING_BOX, "missing-box", INVALID, 0, "A value is used as an object", \
	  "Box the value first.") \
	X(MISSING_UNBOX, "missing-unbox", INVALID, 0, "An object is used as a value", \
	  "Insert unbox.any first.") \
	X(MISSING_ADDRESS, "missing-address", INVALID, 0, "A value is used where its address is needed", \
	  "Load the address with ldloca, ldarga, ldflda, ldelema or unbox; store a temporary value in a local first.") \
	X(MISSING_LOAD, "missing-load", INVALID, 0, "A managed pointer is used where a value is needed", \
	  "Load the value itself, or read it through the pointer with ldobj.") \
	X(POINTER_IN_INTEGER, "pointer-in-integer", INVALID, 0, "A managed pointer is put in an integer", \
	  "Keep the pointer in a local of a & type.") \
	X(POINTER_IN_FIELD, "pointer-in-field", INVALID, 0, "A managed pointer or byref-like value is put in a field or array", \
	  "Keep it in a local: only a byref-like type (a ref struct) may have such a field.") \
	X(BYREF_LIKE_ON_HEAP, "byref-like-on-heap", INVALID, 0, "A byref-like value is boxed, or is made an array element or type argument", \
	  "Keep the value in locals and arguments; copy what it points to if that must live on the heap.") \
	X(POINTEE_MISMATCH, "pointee-mismatch", INVALID, 0, "A load or store overruns its variable, or mixes references and numbers", \
	  "Use ldobj or stobj with the type that the pointer points to, and convert the value.") \
	X(ARRAY_ELEMENT, "array-element", INVALID, 0, "The instruction does not suit the array's elements", \
	  "Use ldelem, stelem or ldelema with the array's own element type.") \
	X(BAD_FIELD, "bad-field", INVALID, 0, "The instruction does not suit the field", \
	  "Use ldfld, ldflda or stfld, with the object, for an instance field.") \
	X(BAD_CALL, "bad-call", INVALID, 0, "The instruction does not suit the method", \
	  "Use call for a static method, callvirt for an abstract one, and newobj for a constructor.") \
	X(BAD_TAIL_CALL, "bad-tail-call", INVALID, 0, "A tail call or jmp cannot replace this frame", \
	  "Make it an ordinary call, without tail.") \
	X(CONSTRAINT, "constraint-violated", INVALID, 0, "A type argument breaks a constraint", \
	  "Use a type argument that meets the constraint, or give the caller's own parameter the same constraint.") \
	X(MISSING_CAST, "missing-cast", UNVERIFIABLE, 0, "An object is not known to be of the class that is needed", \
	  "Insert castclass first.") \
	X(GENERIC_AS_OBJECT, "generic-as-object", UNVERIFIABLE, 0, "A generic parameter and an object are mixed without box or unbox.any", \
	  "Use box to turn the parameter's value into an object, and unbox.any to turn it back; both are free for reference types.") \
	X(POINTER_TYPE, "pointer-type", UNVERIFIABLE, 0, "A managed pointer is used as a pointer to another type", \
	  "Use the type that the pointer really points to, and convert the value.") \
	X(READONLY_POINTER, "readonly-pointer", UNVERIFIABLE, 0, "A pointer from unbox or readonly. is written through or passed on", \
	  "Copy the value to a local and use its address, or drop the readonly. prefix.") \
	X(POINTER_ARITHMETIC, "pointer-arithmetic", UNVERIFIABLE, 0, "Arithmetic is done on a managed pointer", \
	  "Use ldelema or ldflda to reach the element or field.") \
	X(POINTER_TO_NATIVE, "pointer-to-native", UNVERIFIABLE, 0, "A managed pointer or pinned object becomes a number", \
	  "Use the number only while its target is pinned or its frame is alive, or keep the managed pointer instead.") \
	X(UNPINNED_POINTER, "unpinned-pointer", UNVERIFIABLE, NOTABLE, "A heap address becomes a number with no pin in sight", \
	  "Pin the object first: in a local marked pinned, or with GCHandle.Alloc(object, GCHandleType.Pinned), and free the handle when done.") \
	X(STACK_ESCAPES, "stack-pointer-escapes", UNVERIFIABLE, NOTABLE, "A pointer into the frame outlives it", \
	  "Hand over the value itself, or point into something that outlives the call: a field, an array element or the caller's variable.") \
	X(STACK_MAY_ESCAPE, "stack-pointer-may-escape", UNVERIFIABLE, 0, "A pointer that may lead into the frame is returned or stored", \
	  "Make sure that nothing uses it once this method has returned, or hand over the value itself.") \
	X(UNMANAGED_POINTER, "unmanaged-pointer", UNVERIFIABLE, ONCE, "An unmanaged pointer is used", \
	  "Use a managed pointer, an array or a span if the code must be verifiable.") \
	X(UNSAFE_INSTRUCTION, "unsafe-instruction", UNVERIFIABLE, 0, "The instruction is never verifiable", \
	  "Use arrays, delegates and ordinary calls if the code must be verifiable.") \
	X(UNPORTABLE_BRANCH, "unportable-branch", UNVERIFIABLE, 0, "As backward-branch-stack, in code for .NET, which allows it", \
	  "If Mono must run the code too, keep the values in locals across the branch.") \
	X(LOCALS_INIT, "locals-not-zeroed", UNVERIFIABLE, ONCE, "Locals are read in a method that does not zero them", \
	  "Set the init flag (.locals init, InitLocals = true), or remove [SkipLocalsInit].") \
	X(THIS_UNINITIALIZED, "uninitialized-this", UNVERIFIABLE, 0, "A constructor uses this, or returns, before the base constructor has run", \
	  "Call a constructor of the base class first, on every path: ldarg.0, then call.") \
	X(CONSTRUCTOR_CALL, "constructor-call", UNVERIFIABLE, 0, "A constructor is run on an object that is not under construction", \
	  "Make objects with newobj; call a constructor only on this, once, from a constructor of the same or a derived class.") \
	X(CALL_KIND, "call-kind", UNVERIFIABLE, 0, "call skips an override, or callvirt names a constructor or a value type's method", \
	  "Use callvirt for a virtual method of a class, and call for a method of a value type.") \
	X(TAIL_POINTER, "tail-call-pointer", UNVERIFIABLE, 0, "A tail call is given a managed pointer", \
	  "Drop the tail. prefix.") \
	X(DELEGATE, "delegate-mismatch", UNVERIFIABLE, 0, "A delegate is made from a method that may not suit it", \
	  "Put ldftn, or dup and ldvirtftn, right before newobj, with a method whose signature suits the delegate's Invoke.") \
	X(INIT_ONLY, "initonly-field", UNVERIFIABLE, 0, "An initonly field is written, or its address taken, outside its constructor", \
	  "Write the field in a constructor of its own type; to pass its address, copy it to a local.") \
	X(INACCESSIBLE, "inaccessible", UNVERIFIABLE, 0, "A type or member is not accessible from here", \
	  "Widen its accessibility or add InternalsVisibleTo; otherwise the runtime may refuse the access with an exception.") \
	X(MISSING_REFERENCE, "missing-reference", UNCHECKED, 0, "A referenced assembly is not found", \
	  "Name its file or folder with -r, or put it beside the assembly.") \
	X(MISSING_MEMBER, "missing-member", UNCHECKED, 0, "A referenced assembly lacks a type or member", \
	  "Name the version that the code was built against with -r. If this is that version, correct the reference's name or signature.") \
	X(UNREADABLE, "unreadable", UNCHECKED, 0, "The IL or a type cannot be read from the target", \
	  "Look again while the method is alive, or save the assembly and check the file.") \
	X(TOO_COMPLEX, "too-complex", UNCHECKED, ONCE, "The body is beyond the checker's limits", \
	  "Split the method.") \
	X(YIELD_STACK, "yield-stack-pointer", HAZARD, 0, "A pointer into the stack is alive at a yield point", \
	  "A stack pointer can never be saved: the frame is elsewhere when it resumes. Take the address again after the yield, or move the variable into an object.") \
	X(YIELD_HEAP, "yield-heap-pointer", HAZARD, 0, "A pointer into the heap is alive at a yield point", \
	  "Save the object (and index) instead, and compute the pointer again after the yield; or pin the object with a GCHandle, and free the handle when done.") \
	X(YIELD_UNKNOWN, "yield-pointer", HAZARD, 0, "A pointer that may lead anywhere is alive at a yield point", \
	  "It may point into a stack, and such a pointer can never be saved. Copy the value before the yield, or compute the pointer again after it.") \
	X(YIELD_BYREF_LIKE, "yield-byref-like", HAZARD, 0, "A byref-like value is alive at a yield point", \
	  "It holds a managed pointer and cannot be saved. Make it again after the yield, or use a type that can live on the heap, such as Memory<T>.")
// clang-format on

enum rule {
#define AS_ID(id, ...) RULE_##id,
	RULES(AS_ID)
#undef AS_ID
		RULE_COUNT
};

struct rule_info {
	const char *name;
	enum verdict verdict;
	unsigned flags;
	const char *summary, *hint;
};

extern const struct rule_info verify_rules[RULE_COUNT];

// The rule's hint, in the terms of an ILGenerator if the code is from one.
const char *verify_rule_hint(enum rule rule, bool for_generator);
bool verify_rule_named(const char *name, enum rule *ret);
const char *verdict_name(enum verdict verdict);
