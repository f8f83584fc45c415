// Linux on 32-bit x86. Live processes are read through the table of x86-64, whose kernel runs them.
#include "arch/x86/frames.h"

enum { NOTE_TLS = 0x200, NOTE_XSTATE = 0x202 }; // types of notes in a core

// struct user_regs_struct (arch/x86/include/asm/user_32.h)
struct user_registers {
	uint32_t ebx, ecx, edx, esi, edi, ebp, eax, ds, es, fs, gs;
	uint32_t orig_eax, eip, cs, flags, esp, ss;
};

static void read_note_registers(const uint8_t *data, struct thread_registers *ret)
{
	struct user_registers r;
	memcpy(&r, data, sizeof(r));
	*ret = (struct thread_registers){.syscall = (int32_t)r.orig_eax};
	const uint32_t in_order[] = {r.eax, r.ecx, r.edx, r.ebx, r.esp, r.ebp, r.esi, r.edi, r.eip};
	for (size_t i = 0; i < ARRAY_LEN(in_order); i++)
		registers_set(&ret->registers, x86_32_frames.from_dwarf[i], in_order[i]);
}

// Both the area of fxsave and that of xsave start as on x86-64.
static void read_vector_registers(struct bytes set, struct vector_registers *ret)
{
	enum { XMM_COUNT = 8 };
	x86_64_kernel.read_vector_registers(set, ret);
	ret->count = MIN(ret->count, XMM_COUNT);
}

enum {
	SOCKETCALL = 102,
	IPC = 117,
	FIRST_WITH_WIDE_TIMES = 403,
	// These are in the numbering of x86-64.
	SEMOP = 65,
	MSGSND = 69,
	MSGRCV = 70,
	SEMTIMEDOP = 220,
	OTHER_CALL = X86_SYSCALL_COUNT,
};

// Each number of x86-64 is kept plus one, so that a call which is left out has none.
#define AS(number) ((number) + 1)

// The calls that have a name there, from arch/x86/entry/syscalls/syscall_32.tbl.
// clang-format off
static const uint16_t counterparts[] = {
	[0] = AS(219), [1] = AS(60), [2] = AS(57), [3] = AS(0), [4] = AS(1), [5] = AS(2),
	[6] = AS(3), [7] = AS(61), [10] = AS(87), [11] = AS(59), [19] = AS(8), [20] = AS(39),
	[29] = AS(34), [33] = AS(21), [36] = AS(162), [37] = AS(62), [38] = AS(82), [39] = AS(83),
	[40] = AS(84), [45] = AS(12), [54] = AS(16), [55] = AS(72), [72] = AS(130), [77] = AS(98),
	[82] = AS(23), [85] = AS(89), [90] = AS(9), [91] = AS(11), [93] = AS(77), [99] = AS(137),
	[106] = AS(4), [107] = AS(6), [108] = AS(5), [114] = AS(61), [118] = AS(74),
	[119] = AS(15), [120] = AS(56), [125] = AS(10), [140] = AS(8), [142] = AS(23),
	[143] = AS(73), [144] = AS(26), [145] = AS(19), [146] = AS(20), [148] = AS(75),
	[150] = AS(149), [158] = AS(24), [162] = AS(35), [163] = AS(25), [168] = AS(7),
	[172] = AS(157), [173] = AS(15), [174] = AS(13), [175] = AS(14), [177] = AS(128),
	[179] = AS(130), [180] = AS(17), [181] = AS(18), [187] = AS(40), [190] = AS(58),
	[192] = AS(9), [194] = AS(77), [195] = AS(4), [196] = AS(6), [197] = AS(5),
	[219] = AS(28), [220] = AS(217), [221] = AS(72), [224] = AS(186), [238] = AS(200),
	[239] = AS(40), [240] = AS(202), [247] = AS(208), [248] = AS(209), [252] = AS(231),
	[256] = AS(232), [265] = AS(228), [267] = AS(230), [268] = AS(137), [270] = AS(234),
	[279] = AS(242), [280] = AS(243), [284] = AS(247), [295] = AS(257), [300] = AS(262),
	[308] = AS(270), [309] = AS(271), [313] = AS(275), [319] = AS(281), [324] = AS(285),
	[333] = AS(295), [334] = AS(296), [337] = AS(299), [345] = AS(307), [355] = AS(318),
	[359] = AS(41), [362] = AS(42), [364] = AS(288), [369] = AS(44), [370] = AS(46),
	[371] = AS(45), [372] = AS(47), [373] = AS(48), [375] = AS(324), [377] = AS(326),
	[378] = AS(327), [379] = AS(328), [383] = AS(332), [385] = AS(333), [400] = AS(69),
	[401] = AS(70), [403] = AS(228), [407] = AS(230), [413] = AS(270), [414] = AS(271),
	[416] = AS(333), [417] = AS(299), [418] = AS(242), [419] = AS(243), [420] = AS(220),
	[421] = AS(128), [422] = AS(202), [426] = AS(426), [435] = AS(435), [441] = AS(441),
	[449] = AS(449),
};

// By the first argument of socketcall() (linux/net.h). send() and recv() lack the last two
// arguments of their counterparts.
static const struct { uint16_t counterpart, argument_count; } socket_calls[] = {
	[1] = {AS(41), 3}, [3] = {AS(42), 3}, [5] = {AS(43), 3}, [9] = {AS(44), 4},
	[10] = {AS(45), 4}, [11] = {AS(44), 6}, [12] = {AS(45), 6}, [13] = {AS(48), 2},
	[16] = {AS(46), 3}, [17] = {AS(47), 3}, [18] = {AS(288), 4}, [19] = {AS(299), 5},
	[20] = {AS(307), 4},
};
// clang-format on

static long number_of(unsigned counterpart)
{
	return counterpart ? (long)counterpart - 1 : OTHER_CALL;
}

// Its second argument points to those of the call that it stands for.
static void translate_socketcall(struct memory_view memory, struct syscall *call)
{
	uint64_t which = call->arguments[0] < ARRAY_LEN(socket_calls) ? call->arguments[0] : 0;
	uint32_t arguments[SYSCALL_ARGUMENT_COUNT] = {0};
	memory.read(memory.source, call->arguments[1], arguments,
		    socket_calls[which].argument_count * sizeof(*arguments));
	call->number = number_of(socket_calls[which].counterpart);
	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		call->arguments[i] = arguments[i];
}

// ipc(call, first, second, third, pointer, fifth), as in linux/ipc.h.
static void translate_ipc(struct syscall *call)
{
	static const uint16_t calls[] = {
		[1] = AS(SEMOP), [4] = AS(SEMTIMEDOP), [11] = AS(MSGSND), [12] = AS(MSGRCV)};
	const uint64_t *given = call->arguments;
	uint16_t which = (uint16_t)given[0];
	const uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = {given[1], given[4], given[2], given[5]};
	call->number = number_of(which < ARRAY_LEN(calls) ? calls[which] : 0);
	memcpy(call->arguments, arguments, sizeof(arguments));
}

static void translate_syscall(struct memory_view memory, struct syscall *call)
{
	if (call->number < 0)
		return;
	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		call->arguments[i] = (uint32_t)call->arguments[i];
	call->time_size = call->number < FIRST_WITH_WIDE_TIMES ? sizeof(uint32_t) : 0;
	if (call->number == SOCKETCALL)
		translate_socketcall(memory, call);
	else if (call->number == IPC)
		translate_ipc(call);
	else
		call->number = number_of((size_t)call->number < ARRAY_LEN(counterparts)
						 ? counterparts[call->number]
						 : 0);
}

const struct arch_kernel x86_32_kernel = {
	.note_registers_size = sizeof(struct user_registers),
	.read_note_registers = read_note_registers,
	.read_vector_registers = read_vector_registers,
	// The base of the first struct user_desc, which the C library has taken for gs.
	.thread_pointer_note = NOTE_TLS,
	.thread_pointer_offset = 4,
	.vector_note = NOTE_XSTATE,
	.thread_record = {.link = 0x60, .tid = 0x68},
	// struct rt_sigframe_ia32 and struct sigframe_ia32 (arch/x86/include/asm/sigframe.h), after
	// their return addresses.
	.signal_context = {.pc = 216,
			   .siginfo = 12,
			   .trap_number = 208,
			   .fault_address = 244,
			   .syscall_arguments = {192, 200, 196, 180, 176, 184}},
	.plain_signal_context =
		&(const struct signal_context){.pc = 60,
					       .trap_number = 52,
					       .fault_address = 88,
					       .syscall_arguments = {36, 44, 40, 24, 20, 28}},
	.page_fault_trap = 14,
	.translate_syscall = translate_syscall,
	.syscall_names = x86_syscall_names,
	.syscall_count = X86_SYSCALL_COUNT,
	.syscall_arguments = {X86_FRAME_RBX, X86_FRAME_RCX, X86_FRAME_RDX, X86_FRAME_RSI,
			      X86_FRAME_RDI, REGISTER_FP},
	.syscall_result = X86_FRAME_RAX,
	.breakpoint = {0xcc},
	.breakpoint_size = 1,
	.breakpoint_advance = 1,
};
