// The JVM has a JavaThread for each thread that runs Java, or compiles it. That leads to the
// program's Thread object, to the monitor that the thread waits for, and to its last Java frame.
#pragma once

#include "runtime/hotspot/jvm.h"
#include "runtime/threads.h"

// Reads the JVM's list of them anew.
void jvm_list_threads(struct runtime *rt);
// The JavaThread of a thread that was listed and still has it, or 0.
uint64_t java_thread_of(struct jvm *jvm, const struct capture *capture);
// For struct runtime_stack_ops.
bool jvm_describe_thread(struct runtime *rt, const struct thread_view *view,
			 struct thread_facts *out);
