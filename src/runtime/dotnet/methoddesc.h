// A MethodDesc is CoreCLR's record of a method, whether that has code or not (vm/method.hpp); SOS
// shows one with `dumpmd`. A struct method_desc is a copy of its main fields, and owns nothing.
#pragma once

#include "runtime/dotnet/type.h"

enum desc_kind {
	DESC_IL,
	DESC_FCALL,
	DESC_PINVOKE,
	DESC_DELEGATE,
	DESC_ARRAY,
	DESC_INSTANTIATED,
	DESC_COM,
	DESC_DYNAMIC, // a DynamicMethod or an IL stub
};

struct method_desc {
	uint64_t address;
	uint64_t owner; // a MethodTable
	enum desc_kind kind;
	uint32_t row; // MethodDef, unless it is dynamic or an array's
	uint16_t slot;
	uint16_t flags;
	bool is_tiered;
	bool is_il_stub;
	bool is_unboxing; // it stands for a stub before the struct's real method
};

bool dotnet_read_method(struct dotnet *dn, uint64_t address, struct method_desc *ret);
// The same with stricter checks, for a number that may be anything.
bool dotnet_recognise_method(struct dotnet *dn, uint64_t address, struct method_desc *ret);
// NULL if it cannot be read.
struct dotnet_module *dotnet_method_module(struct dotnet *dn, const struct method_desc *desc);
// The MethodDesc that was loaded for a MethodDef row, or 0.
uint64_t dotnet_method_of_row(struct dotnet *dn, const struct dotnet_module *module, uint32_t row);
// Of a generic method; empty for others.
struct dotnet_handles dotnet_method_arguments(struct dotnet *dn, const struct method_desc *desc);
// The code of its first version. 0 if there is none, or the method has no place for it.
uint64_t dotnet_first_code(struct dotnet *dn, const struct method_desc *desc);
// The method that an unboxing or instantiating stub stands before, or 0.
uint64_t dotnet_wrapped_method(struct dotnet *dn, const struct method_desc *desc);
// Of DESC_ARRAY: "Get", "Set", "Address" or ".ctor".
const char *dotnet_array_method_name(struct dotnet *dn, const struct method_desc *desc);
// Of DESC_ARRAY and DESC_DYNAMIC.
bool dotnet_read_stored_signature(struct dotnet *dn, const struct method_desc *desc,
				  struct strbuf *out);
// Of DESC_DYNAMIC.
bool dotnet_read_dynamic_name(struct dotnet *dn, const struct method_desc *desc,
			      struct strbuf *out);

// The type that a DynamicMethod is shown in, as the runtime's own tools do.
#define DYNAMIC_CLASS "DynamicClass"

// These fill the empty `name`. The arguments may be empty for the method as it is declared.
void dotnet_name_row(const struct dotnet_module *module, uint32_t row,
		     struct formatted_arguments type_arguments,
		     struct formatted_arguments method_arguments, struct method_name *name);
bool dotnet_name_method(struct dotnet *dn, const struct method_desc *desc,
			struct method_name *name);
// These append the whole name.
bool dotnet_format_desc(struct dotnet *dn, const struct method_desc *desc, struct strbuf *out);
bool dotnet_format_method(struct dotnet *dn, uint64_t address, struct strbuf *out);
