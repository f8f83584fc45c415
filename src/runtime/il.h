// Through this a runtime hands over CIL with its types, so that `il` and `verify` treat a process
// as they treat a file.
//
// A back end keeps one cil_context, made when it is first needed. It adds its core library first,
// gives a cil_loader for its loaded assemblies and type handles, and puts its own folder and the
// program's on the search path, for references that are not loaded yet. Then:
//   a type      is cil_class_at(module, row)->type, cil_instance(), cil_type_around() and so on;
//               cil_class_describe() if it has no metadata; cil_unknown_type() if it is unreadable
//   a member    is cil_method_at() or cil_field_at(), with the exact owner and arguments;
//               cil_method_make() or cil_field_make() if it has no metadata; cil_array_method()
//   a signature is cil_decode_signature() of a blob, or cil_signature_of() its parts
//   code        is cil_code_read(module, row), or a cil_code that is filled in by hand
#pragma once

#include "arch/convention.h"
#include "cil/code.h"
#include "runtime/drafts.h"

// All is lent for the length of the call. If the IL cannot be read, `code` is NULL and `why` says
// so.
typedef void il_visit_fn(void *arg, const struct method_name *name, const struct cil_code *code,
			 const struct error *why);
typedef void il_module_visit_fn(void *arg, struct cil_module *module);

// What a static field holds, and will always hold.
struct static_value {
	enum { STATIC_NUMBER, STATIC_STRUCT, STATIC_TABLE } kind;
	struct bytes bytes;
	struct cil_module *module; // NULL for a table
	uint32_t row;		   // of the Field table
};

typedef void static_visit_fn(void *arg, const struct static_value *value);

struct runtime_il_ops {
	// Fills `code`, which is empty or was filled before, and which the caller releases. What it
	// points to holds until the next call of one of these. A method without IL is
	// ERR_UNAVAILABLE, with the reason.
	struct error *(*read)(struct runtime *rt, const struct method *method,
			      struct cil_code *code);
	// Every DynamicMethod and every baked method of an AssemblyBuilder, once each: whether it
	// was compiled, failed to compile, or was not called yet. Not the runtime's own wrappers.
	struct error *(*each_dynamic)(struct runtime *rt, il_visit_fn *visit, void *arg);
	// The same without the DynamicMethods.
	struct error *(*each_emitted)(struct runtime *rt, il_visit_fn *visit, void *arg);
	// Every loaded module that has an image. One that was loaded from bytes has no `path`.
	struct error *(*each_module)(struct runtime *rt, il_module_visit_fn *visit, void *arg);
	// The static readonly fields of value types that the JIT can take for constants, but for
	// the core library's; and the initialised data of emitted modules, as tables.
	void (*each_static)(struct runtime *rt, static_visit_fn *visit, void *arg);
	// The methods that an ILGenerator cannot complete. It searches the heap, so it is slow.
	void (*each_draft)(struct runtime *rt, draft_visit_fn *visit, void *arg);
};

// Replaces the contents of `out`.
void il_text_of_code(const struct cil_code *code, struct il_text *out);
// The read_bytecode() of a runtime that has this table.
struct error *runtime_read_cil_as_text(struct runtime *rt, const struct method *method,
				       struct il_text *out);
