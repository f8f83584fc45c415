// The JVM keeps each method's bytecode, but rewrites it as it runs: it puts faster instructions in
// the place of some, and indexes into its own caches in the place of the constant pool's. These
// read it as the class file had it.
#pragma once

#include "runtime/hotspot/metadata.h"

// For struct runtime_ops.
struct error *jvm_read_bytecode(struct runtime *rt, const struct method *method,
				struct il_text *out);
// Appends the method that the instruction at `bci` invokes. False if it invokes none by name.
bool bytecode_name_callee(struct jvm *jvm, const struct java_method *method, uint32_t bci,
			  struct strbuf *out);

// pool_text.c

// Appends an entry of a constant pool as an operand: a number, a string, a class or a member.
void pool_add_entry(struct jvm *jvm, uint64_t pool, uint32_t index, struct strbuf *out);
