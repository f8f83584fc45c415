// Words for Clozure CL's numbers. Each gives NULL for what it does not know.
#pragma once

#include "arch/x86/insn.h"

// "a cons", for a tag of the bits in `mask`, or for the subtag in an object's header.
const char *lisp_type_name(int64_t tag, int64_t mask);
// An immediate object that only the runtime uses.
const char *lisp_marker_name(int64_t value);
// What a tagged pointer plus that displacement is. An @ stands for the pointer.
const char *lisp_object_field(const struct insn_operand *memory);
const char *lisp_thread_field(int64_t offset);
// `name` has no prefix.
const char *lisp_subprimitive_meaning(const char *name);
