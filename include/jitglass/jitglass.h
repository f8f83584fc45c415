// libjitglass: describe the code that your JIT generates, and debuggers, profilers and the C++
// unwinder understand it. Linux on x86-64 and AArch64. The manual is docs/library.md.
//
//	jitglass_create(NULL, &publisher);
//	jitglass_add(publisher, &function);	// for each function
//	jitglass_flush(publisher);		// before any of them runs
//
// Functions return 0 or a negative errno value, and jitglass_error() then gives the reason. Any
// thread may call them at any time; only jitglass_lookup() may be called from a signal handler.
//
// Structs that begin with `struct_size` may grow. Set it to their sizeof and zero the rest: zero
// is the default of every field.
#ifndef JITGLASS_JITGLASS_H
#define JITGLASS_JITGLASS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum jitglass_output {
	JITGLASS_OUTPUT_GDB = 1,      // the GDB JIT interface: gdb, lldb, jitglass
	JITGLASS_OUTPUT_UNWINDER = 2, // __register_frame: C++ exceptions, backtrace()
	JITGLASS_OUTPUT_JITDUMP = 4,  // jit-PID.dump: perf, with lines and code
	JITGLASS_OUTPUT_PERF_MAP = 8  // /tmp/perf-PID.map: perf, names only
};

struct jitglass_options {
	uint32_t struct_size;
	uint32_t outputs;      // JITGLASS_OUTPUT_* bits; by default GDB and UNWINDER
	const char *directory; // for the jitdump; by default $JITDUMPDIR, or else /tmp
};

#ifdef __aarch64__
// Xn is JITGLASS_X0 + n, and Vn is JITGLASS_V0 + n. Where this file says RSP, read SP.
enum jitglass_register {
	JITGLASS_X0,
	JITGLASS_FP = JITGLASS_X0 + 29,
	JITGLASS_LR,
	JITGLASS_SP,
	JITGLASS_V0,
	JITGLASS_V31 = JITGLASS_V0 + 31
};
#else
// In the order of their encoding in instructions. XMMn is JITGLASS_XMM0 + n.
enum jitglass_register {
	JITGLASS_RAX,
	JITGLASS_RCX,
	JITGLASS_RDX,
	JITGLASS_RBX,
	JITGLASS_RSP,
	JITGLASS_RBP,
	JITGLASS_RSI,
	JITGLASS_RDI,
	JITGLASS_R8,
	JITGLASS_R9,
	JITGLASS_R10,
	JITGLASS_R11,
	JITGLASS_R12,
	JITGLASS_R13,
	JITGLASS_R14,
	JITGLASS_R15,
	JITGLASS_XMM0,
	JITGLASS_XMM15 = JITGLASS_XMM0 + 15
};
#endif

// Holds from `offset` up to the next one. Of several at one offset, the last counts.
struct jitglass_line {
	uint32_t offset;
	uint32_t line;	  // from 1
	const char *file; // by default the function's
};

enum jitglass_type {
	JITGLASS_VOID,
	JITGLASS_BOOL,
	JITGLASS_CHAR,
	JITGLASS_INT8,
	JITGLASS_UINT8,
	JITGLASS_INT16,
	JITGLASS_UINT16,
	JITGLASS_INT32,
	JITGLASS_UINT32,
	JITGLASS_INT64,
	JITGLASS_UINT64,
	JITGLASS_FLOAT,
	JITGLASS_DOUBLE
};

// May be nested three deep.
#define JITGLASS_POINTER_TO(type) ((type) + 0x100u)

enum jitglass_place {
	JITGLASS_IN_FRAME,   // at [reg + offset]; RSP means its value where the prologue ends
	JITGLASS_IN_REGISTER // in reg
};

// A variable that moves is several neighbouring entries of one name, with ascending ranges.
struct jitglass_variable {
	const char *name;
	uint32_t type;	// enum jitglass_type, or JITGLASS_POINTER_TO() one
	uint32_t place; // enum jitglass_place
	uint32_t reg;	// enum jitglass_register
	int32_t offset;
	uint32_t start, end; // the code offsets between which it is there; by default all
};

// What an instruction did to the frame. It may do several things: `stp x29, x30, [sp, #-16]!` has
// ALLOCATED 16 bytes, SAVED FP at 0, and SAVED LR at 8.
enum jitglass_action {
	JITGLASS_PUSHED = 1,	    // push reg
	JITGLASS_POPPED,	    // pop reg; `leave` counts as popping RBP
	JITGLASS_ALLOCATED,	    // sub rsp, amount
	JITGLASS_RELEASED,	    // add rsp, amount
	JITGLASS_SET_FRAME_POINTER, // lea reg, [rsp + amount]; RSP may then move undescribed
	JITGLASS_SAVED,		    // mov [rsp + amount], reg
	JITGLASS_RESTORED,	    // mov reg, [where it was saved]
	JITGLASS_SAME_AS,	    // after a ret or jmp: the frame is as it was at offset `amount`
	JITGLASS_SIGNED		    // AArch64's paciasp, and likewise the autiasp that undoes it
};

struct jitglass_step {
	uint32_t offset; // of the end of the instruction: 1 for a leading `push rbp`
	uint32_t action; // enum jitglass_action
	uint32_t reg;	 // enum jitglass_register
	int32_t amount;
};

// The ready-made frames read the code for the registers and sizes, and for each epilogue that
// ends in `ret`. Either prologue may follow an endbr64.
enum jitglass_frame {
	JITGLASS_FRAME_STEPS, // as `steps` say; with none, the code never moves RSP
	JITGLASS_FRAME_RBP,   // push rbp; mov rbp, rsp; any pushes; perhaps sub rsp, N
	JITGLASS_FRAME_RSP,   // any pushes; perhaps sub rsp, N; and the body never moves RSP
	// On AArch64 a prologue has any of paciasp, sub sp, and stp or str to the stack. The first
	// of these two also sets x29 from sp.
	JITGLASS_FRAME_FP = JITGLASS_FRAME_RBP,
	JITGLASS_FRAME_SP = JITGLASS_FRAME_RSP
};

enum jitglass_kind {
	JITGLASS_KIND_FUNCTION,
	JITGLASS_KIND_WRAPPER, // glue around a call, into or out of generated code
	JITGLASS_KIND_STUB     // a trampoline or thunk
};

struct jitglass_function {
	uint32_t struct_size;
	uint32_t kind; // enum jitglass_kind
	const char *name;
	// Where it runs. It is read up to the next flush, and by a forked child for its jitdump.
	const void *code;
	uint32_t code_size;
	uint32_t frame; // enum jitglass_frame
	const char *file;
	const struct jitglass_line *lines; // by ascending offset
	const struct jitglass_variable *parameters;
	const struct jitglass_variable *locals;
	const struct jitglass_step *steps; // by ascending offset
	uint32_t line_count, parameter_count, local_count, step_count;
	uint32_t return_type;
	// Where a breakpoint on the function stops, with its parameters in their places. By default
	// 0 if it has no frame, and else the first line that starts after the frame is made.
	uint32_t prologue_size;
};

struct jitglass_location {
	uint32_t struct_size;
	uint32_t kind; // enum jitglass_kind
	const void *code;
	uint32_t code_size;
	uint32_t line;		   // 0 if the function has no lines
	char name[256], file[256]; // cut to fit
};

struct jitglass_publisher;

#pragma GCC visibility push(default)

// `options` may be NULL.
int jitglass_create(const struct jitglass_options *options, struct jitglass_publisher **ret);
// Withdraws every function. No other call on `publisher` may be under way. Accepts NULL.
void jitglass_destroy(struct jitglass_publisher *publisher);

// Copies the description. -EINVAL if it makes no sense, -EEXIST if it overlaps another function.
int jitglass_add(struct jitglass_publisher *publisher, const struct jitglass_function *function);
// Withdraws the function that starts at `code`, which no thread may be in. Flush before
// overwriting it: a debugger may have a breakpoint there. -ENOENT if there is none.
int jitglass_withdraw(struct jitglass_publisher *publisher, const void *code);
// Tells the outputs what was added and withdrawn. One that fails does not hold up the others.
int jitglass_flush(struct jitglass_publisher *publisher);

// Finds the function and line at `address`, flushed or not; subtract 1 from a return address.
// Async-signal-safe: it takes no lock, allocates nothing, and sets neither errno nor
// jitglass_error(). -ENOENT if no function is there.
int jitglass_lookup(struct jitglass_publisher *publisher, const void *address,
		    struct jitglass_location *ret);

// Why this thread's last failed call failed.
const char *jitglass_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
