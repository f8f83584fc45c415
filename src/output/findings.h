// Findings say in sentences why a program has crashed or makes no progress. They open the text of
// its stacks, whose threads are described in the same words.
#pragma once

#include "output/out.h"
#include "program/stacks.h"

// False if there is nothing to say.
bool findings_print(struct out *out, const struct stacks *stacks);

// These three write within a line.

// `4720 "billing"`.
void thread_print_id(struct out *out, enum style style, const struct thread_stack *stack);
// "waits for a Ledger, held by 4721", with the verb as it is for `count` threads.
void wait_print(struct out *out, const struct stacks *stacks, const struct thread_wait *wait,
		size_t count);
// "crashed with SIGSEGV at address 0x10".
void fault_print(struct out *out, const struct fault *fault);

// With its frames and its inner exceptions, in whole lines.
void exception_print(struct out *out, const struct exception *exception, const char *prefix,
		     int indent);
