#include "runtime/mono/stubs.h"

#include "base/text.h"
#include "runtime/instruction.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"

enum { FORWARDER_LENGTH_MAX = 3, OBJECT_HEADER_SIZE = 16, WRAPPER_DATA_MAX = 256 };

#define GENERIC_PREFIX "generic_trampoline_"

// A specific trampoline calls a generic one, and is followed by a size and an argument for it.
struct specific {
	char kind[32]; // the generic one's name, without its prefix
	uint64_t argument;
};

static bool read_specific(struct mono *mono, uint64_t address, struct specific *ret)
{
	struct x86_insn call;
	struct mono_entry generic;
	uint64_t callee;
	if (!instruction_at(mono->target, address, &call) || call.flow != X86_FLOW_CALL ||
	    !x86_branch_target(&call, &callee) || !mono_entry_at(mono, callee, &generic) ||
	    generic.start != callee || !(generic.flags & JIT_IS_TRAMPOLINE))
		return false;
	*ret = (struct specific){0};
	struct strbuf name = {0};
	uint8_t size = mono_u8(mono, address, call.length);
	bool found = (size == 4 || size == 8) &&
		     target_read(mono->target, address + call.length + 1, &ret->argument, size) &&
		     mono_text(mono, generic.owner, TRAMPOLINE_NAME, &name) &&
		     text_starts_with(strbuf_text(&name), GENERIC_PREFIX);
	if (found)
		strncpy(ret->kind, name.data + strlen(GENERIC_PREFIX), sizeof(ret->kind) - 1);
	strbuf_deinit(&name);
	return found;
}

static void lead_to_method(struct mono *mono, uint64_t method, struct hop *hop)
{
	hop->next = mono_find_code(mono, method, hop->start);
	if (!hop->next)
		mono_format_method(mono, method, &hop->destination);
}

// The argument points to an image and a token.
static void lead_to_token(struct mono *mono, uint64_t argument, struct hop *hop)
{
	struct mono_image *image = mono_image_at(mono, mono_word(mono, argument, 0));
	const struct metadata *md = mono_image_metadata(mono, image);
	uint32_t row = TOKEN_ROW(mono_u32(mono, argument, 8));
	hop->next = md ? mono_aot_code_of(mono, image, row) : 0;
	if (md && !hop->next)
		format_method_whole(&(struct formatter){.md = md}, row, &hop->destination);
}

static void follow_specific(struct mono *mono, const struct specific *stub, struct hop *hop)
{
	const char *kind = stub->kind;
	if (strcmp(kind, "jit") == 0 || strcmp(kind, "jump") == 0) {
		strbuf_add(&hop->what, "JIT trampoline");
		lead_to_method(mono, stub->argument, hop);
	} else if (strcmp(kind, "aot") == 0) {
		strbuf_add(&hop->what, "AOT trampoline");
		lead_to_token(mono, stub->argument, hop);
	} else if (strcmp(kind, "delegate") == 0) {
		uint64_t invoke = mono_word(mono, stub->argument, DELEGATE_INFO_INVOKE);
		strbuf_add(&hop->what, "delegate trampoline of ");
		mono_format_owner(mono, mono_word(mono, invoke, MONO_METHOD_CLASS), &hop->what);
		lead_to_method(mono, mono_word(mono, stub->argument, DELEGATE_INFO_METHOD), hop);
	} else if (strcmp(kind, "vcall") == 0) {
		// Interface methods are called through the slots before the vtable.
		int32_t slot = (int32_t)stub->argument;
		strbuf_printf(&hop->what, "%s call trampoline, slot %d",
			      slot < 0 ? "interface" : "virtual", slot);
	} else {
		strbuf_printf(&hop->what, "%s trampoline", kind);
	}
}

// A stub that adjusts an argument or a register, and jumps to a fixed place.
struct forwarder {
	const char *name;
	uint64_t next;
};

static bool read_forwarder(struct mono *mono, uint64_t address, struct forwarder *ret)
{
	*ret = (struct forwarder){.name = "far_jump"};
	struct x86_insn insn;
	const struct x86_operand *to = &insn.operands[0], *from = &insn.operands[1];
	enum x86_gpr loaded = X86_NO_GPR;
	for (unsigned i = 0;
	     i < FORWARDER_LENGTH_MAX && instruction_at(mono->target, address, &insn); i++) {
		enum x86_gpr gpr = x86_gpr_of(to->reg);
		if (insn.flow == X86_FLOW_JUMP && to->kind == X86_REGISTER)
			return gpr == loaded;
		if (insn.flow == X86_FLOW_JUMP && to->kind == X86_MEMORY)
			return to->base == ZYDIS_REGISTER_RIP && to->value == 0 &&
			       target_read(mono->target, address + insn.length, &ret->next, 8);
		if (insn.flow == X86_FLOW_JUMP)
			return i > 0 && x86_branch_target(&insn, &ret->next);
		if (from->kind != X86_IMMEDIATE || gpr == X86_NO_GPR)
			return false;
		if (insn.mnemonic == ZYDIS_MNEMONIC_ADD && from->value == OBJECT_HEADER_SIZE) {
			ret->name = "unbox";
		} else if (insn.mnemonic != ZYDIS_MNEMONIC_MOV) {
			return false;
		} else if (gpr == X86_R10) {
			ret->name = "static_rgctx";
		} else {
			loaded = gpr;
			ret->next = (uint64_t)from->value;
		}
		address += insn.length;
	}
	return false;
}

// Its entries compare the method that the caller passes in r10.
static bool is_method_table_stub(struct mono *mono, uint64_t address)
{
	struct x86_insn insn;
	for (unsigned i = 0; i < 2 && instruction_at(mono->target, address, &insn); i++) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_CMP && (insn.reads >> X86_R10 & 1))
			return true;
		address += insn.length;
	}
	return false;
}

void mono_name_trampoline(struct mono *mono, const struct mono_entry *entry, struct strbuf *out)
{
	struct forwarder forwarder;
	if (mono_text(mono, entry->owner, TRAMPOLINE_NAME, out))
		return;
	if (read_forwarder(mono, entry->start, &forwarder))
		strbuf_add(out, forwarder.name);
	else
		strbuf_add(out,
			   is_method_table_stub(mono, entry->start) ? "imt_dispatch" : "unnamed");
}

static bool follow_plt(struct mono *mono, const struct mono_aot *aot, uint64_t address,
		       struct hop *hop)
{
	struct x86_insn jump;
	uint64_t slot;
	hop->start = mono_aot_plt_entry_at(aot, address);
	if (!hop->start || !instruction_at(mono->target, hop->start, &jump) ||
	    !x86_memory_address(&jump, &slot))
		return false;
	strbuf_add(&hop->what, "PLT entry");
	hop->next = target_u64(mono->target, slot);
	struct specific resolver;
	if (hop->next &&
	    !(read_specific(mono, hop->next, &resolver) && strcmp(resolver.kind, "aot_plt") == 0))
		return true;
	struct reader details = mono_aot_plt_details(mono, aot, hop->start);
	strbuf_add(&hop->what, ", not bound yet, for ");
	if (!mono_aot_format_patch(mono, aot, details, &hop->what))
		strbuf_add_char(&hop->what, '?');
	hop->next = mono_aot_callee(mono, aot, details);
	return true;
}

// The wrapper of a delegate that has a target object keeps no record of its method. It is named
// after it, though, and its IL refers to it.
static uint64_t callback_method(struct mono *mono, uint64_t wrapper)
{
	uint64_t found = mono_word(mono, mono_wrapper_info(mono, wrapper), WRAPPER_INFO_SUBJECT);
	struct strbuf name = {0};
	mono_text(mono, wrapper, MONO_METHOD_NAME, &name);
	for (uint32_t token = 2; !found && token < WRAPPER_DATA_MAX; token++) {
		uint64_t datum = mono_method_datum(mono, wrapper, token);
		if (mono_is_method(mono, datum) &&
		    mono_text_is(mono, datum, MONO_METHOD_NAME, strbuf_text(&name)))
			found = datum;
	}
	strbuf_deinit(&name);
	return found;
}

// The start of a native-to-managed wrapper is what Marshal.GetFunctionPointerForDelegate() gives.
// Its calls do not tell where it leads, since it may have inlined the method.
static bool follow_callback(struct mono *mono, uint64_t wrapper, struct hop *hop)
{
	if (mono_wrapper_of(mono, wrapper) != WRAPPER_NATIVE_TO_MANAGED)
		return false;
	uint64_t info = mono_wrapper_info(mono, wrapper);
	hop->next = mono_find_code(mono, callback_method(mono, wrapper), hop->start);
	if (!hop->next)
		return false;
	strbuf_add(&hop->what, "native-to-managed wrapper");
	uint64_t delegate = mono_word(mono, info, WRAPPER_INFO_DELEGATE);
	if (mono_is_class(mono, delegate)) {
		strbuf_add(&hop->what, " of delegate ");
		mono_format_owner(mono, delegate, &hop->what);
	}
	return true;
}

static bool follow_forwarder(struct mono *mono, struct hop *hop)
{
	struct forwarder forwarder;
	if (!read_forwarder(mono, hop->start, &forwarder))
		return false;
	strbuf_printf(&hop->what, "%s trampoline", forwarder.name);
	hop->next = forwarder.next;
	return true;
}

bool mono_follow(struct runtime *rt, uint64_t address, unsigned state, struct hop *hop)
{
	(void)state;
	struct mono *mono = mono_of(rt);
	const struct mono_aot *aot = mono_aot_at(mono, address);
	if (aot)
		return follow_plt(mono, aot, address, hop);
	if (target_module_at(mono->target, address))
		return false;
	struct mono_entry entry;
	if (mono_entry_at(mono, address, &entry)) {
		hop->start = entry.start;
		if (entry.flags & JIT_IS_TRAMPOLINE)
			return !mono_word(mono, entry.owner, TRAMPOLINE_NAME) &&
			       follow_forwarder(mono, hop);
		return address == entry.start && follow_callback(mono, entry.owner, hop);
	}
	hop->start = address;
	struct specific specific;
	if (!read_specific(mono, address, &specific))
		return mono_owns(rt, address) && follow_forwarder(mono, hop);
	follow_specific(mono, &specific, hop);
	return true;
}

// A jump trampoline is what `ldftn` gives for a method that has no code yet.
void mono_each_stub(struct runtime *rt, stub_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	struct mono_words infos = {0};
	error_destroy(mono_copy_tables(mono, &infos));
	vec_each (info, &infos) {
		struct mono_entry entry;
		if (mono_read_jump_trampoline(mono, *info, &entry))
			visit(arg, entry.start, 1);
	}
	vec_deinit(&infos);
}

bool mono_is_bare_stub(struct mono *mono, uint64_t address)
{
	const struct mono_aot *aot = mono_aot_at(mono, address);
	if (aot)
		return mono_aot_plt_entry_at(aot, address);
	struct specific specific;
	return read_specific(mono, address, &specific);
}

bool mono_is_jump_table(struct mono *mono, uint64_t address)
{
	struct mono_entry entry;
	uint64_t first = address % 8 == 0 ? mono_word(mono, address, 0) : 0;
	return first && !target_module_at(mono->target, address) &&
	       mono_owns(&mono->base, address) && mono_entry_at(mono, first, &entry) &&
	       first != entry.start;
}
