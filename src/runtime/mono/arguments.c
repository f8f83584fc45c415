// What a method has in its argument registers. Where each goes is up to the CPU.
#include "runtime/mono/cpu.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/il.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/records.h"
#include "runtime/mono/types.h"

void mono_lay_out_arguments(const struct mono *mono, const struct cil_method *method,
			    bool is_shared, struct argument_registers *out,
			    struct numbered_places *arrivals)
{
	if (!method->flaw &&
	    !(method->signature->convention & (CONVENTION_MASK | CONVENTION_EXPLICIT_THIS)))
		mono->cpu->lay_out_arguments(method, is_shared, out, arrivals);
}

void mono_read_argument_registers(struct runtime *rt, const struct method *method,
				  struct argument_registers *out)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	// Other wrappers may be called by native code, or have arguments of their own.
	if ((method->kind != KIND_JIT && method->kind != KIND_PRECOMPILED) ||
	    !mono_code_of(mono, method, &code))
		return;
	struct cil_code il = {0};
	struct error *err =
		code.method ? mono_open_context(mono) : rt->ops->il->read(rt, method, &il);
	struct cil_item exact = {0};
	if (!err && code.method)
		exact = mono_cil_method(mono, code.method, NULL, NULL);
	if (exact.kind == ITEM_METHOD)
		mono_lay_out_arguments(mono, exact.method, true, out, NULL);
	else if (!err && il.method)
		mono_lay_out_arguments(mono, il.method, false, out, NULL);
	error_destroy(err);
	cil_code_deinit(&il);
}
