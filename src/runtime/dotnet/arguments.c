// What a method has in its argument registers. Where each goes is up to the CPU.
#include "cil/decode_type.h"
#include "cil/relation.h"
#include "runtime/dotnet/code.h"
#include "runtime/dotnet/context.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/describe.h"
#include "runtime/il.h"

// An instance method of a class finds its type's arguments through `this`.
static bool takes_generic_context(const struct cil_method *method, bool has_this)
{
	const struct cil_type *owner = method->owner;
	return cil_has_shared(method->arguments) ||
	       (owner && cil_has_shared(owner->arguments) &&
		(!has_this || cil_is_value_type(owner) || cil_is_interface(owner)));
}

void dotnet_lay_out_arguments(const struct dotnet *dn, const struct cil_method *method,
			      struct argument_registers *out, struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	if (method->flaw || (method->owner && (method->owner->flaw || method->owner->open)) ||
	    (method->arguments ? method->arguments->flaw != NULL : signature->generic_count) ||
	    method->impl_flags & IMPL_ASYNC ||
	    signature->convention & (CONVENTION_MASK | CONVENTION_EXPLICIT_THIS))
		return;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	(target_is_windows(dn->target) ? dn->cpu->lay_out_windows_arguments
				       : dn->cpu->lay_out_arguments)(
		method, takes_generic_context(method, has_this), out, arrivals);
}

static void lay_out_dynamic(struct dotnet *dn, const struct method_desc *desc,
			    struct argument_registers *out)
{
	struct cil_module *module = dotnet_cil_module(dn, dotnet_method_module(dn, desc));
	struct strbuf blob = {0};
	if (module && !desc->is_il_stub && dotnet_read_stored_signature(dn, desc, &blob))
		dotnet_lay_out_arguments(
			dn,
			cil_method_make((struct cil_method){
				.name = "",
				.flags = MEMBER_STATIC,
				.declared = cil_decode_signature(module, bytes_of(&blob)),
				.module = module}),
			out, NULL);
	strbuf_deinit(&blob);
}

void dotnet_read_arguments(struct runtime *rt, const struct method *method,
			   struct argument_registers *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return;
	if (code.desc.kind == DESC_DYNAMIC) {
		lay_out_dynamic(dn, &code.desc, out);
		return;
	}
	const struct cil_method *exact =
		code.desc.address ? dotnet_cil_method(dn, code.desc.address, 0) : NULL;
	if (exact) {
		dotnet_lay_out_arguments(dn, exact, out, NULL);
		return;
	}
	// Precompiled code that has not run is known by its IL.
	struct cil_code il = {0};
	struct error *err = rt->ops->il->read(rt, method, &il);
	if (!err && il.method)
		dotnet_lay_out_arguments(dn, il.method, out, NULL);
	error_destroy(err);
	cil_code_deinit(&il);
}
