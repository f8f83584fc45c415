#include "runtime/mono/stubs.h"

#include "base/text.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"

enum { WRAPPER_DATA_MAX = 256 };

#define GENERIC_PREFIX "generic_trampoline_"

struct specific {
	char kind[32]; // the generic one's name, without its prefix
	uint64_t argument;
};

static bool read_specific(struct mono *mono, uint64_t address, struct specific *ret)
{
	struct mono_entry generic;
	uint64_t callee;
	*ret = (struct specific){0};
	if (!mono->cpu->stubs->read_specific(mono, address, &callee, &ret->argument) ||
	    !mono_entry_at(mono, callee, &generic) || generic.start != callee ||
	    !(generic.flags & JIT_IS_TRAMPOLINE))
		return false;
	struct strbuf name = {0};
	bool found = mono_text(mono, generic.owner, mono->at.trampoline_name, &name) &&
		     text_starts_with(strbuf_text(&name), GENERIC_PREFIX);
	if (found)
		strncpy(ret->kind, name.data + strlen(GENERIC_PREFIX), sizeof(ret->kind) - 1);
	strbuf_deinit(&name);
	return found;
}

bool mono_is_generic_trampoline(struct mono *mono, const struct mono_entry *entry)
{
	return text_starts_with(mono_kept_text(mono, entry->owner, mono->at.trampoline_name),
				GENERIC_PREFIX);
}

uint64_t mono_awaited_method(struct mono *mono, uint64_t address)
{
	struct specific stub;
	return read_specific(mono, address, &stub) && strcmp(stub.kind, "jit") == 0 ? stub.argument
										    : 0;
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
	uint32_t row = TOKEN_ROW(mono_u32(mono, argument, mono->at.word));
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
		lead_to_method(mono, mono_word(mono, stub->argument, mono->at.delegate_info_method),
			       hop);
	} else if (strcmp(kind, "vcall") == 0) {
		// Interface methods are called through the slots before the vtable.
		int32_t slot = (int32_t)stub->argument;
		strbuf_printf(&hop->what, "%s call trampoline, slot %d",
			      slot < 0 ? "interface" : "virtual", slot);
	} else {
		strbuf_printf(&hop->what, "%s trampoline", kind);
	}
}

void mono_name_trampoline(struct mono *mono, const struct mono_entry *entry, struct strbuf *out)
{
	struct mono_forwarder forwarder;
	if (mono_text(mono, entry->owner, mono->at.trampoline_name, out))
		return;
	if (mono->cpu->stubs->read_forwarder(mono, entry->start, &forwarder))
		strbuf_add(out, forwarder.name);
	else
		strbuf_add(out, mono->cpu->stubs->is_imt_dispatch(mono, entry->start)
					? "imt_dispatch"
					: "unnamed");
}

static bool follow_plt(struct mono *mono, const struct mono_aot *aot, uint64_t address,
		       struct hop *hop)
{
	uint64_t slot;
	hop->start = mono_aot_plt_entry_at(aot, address);
	if (!hop->start || !mono->cpu->stubs->read_plt_slot(mono, hop->start, &slot))
		return false;
	strbuf_add(&hop->what, "PLT entry");
	hop->next = target_word(mono->target, slot);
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
	uint64_t found =
		mono_word(mono, mono_wrapper_info(mono, wrapper), mono->at.wrapper_info_subject);
	struct strbuf name = {0};
	mono_text(mono, wrapper, mono->at.method_name, &name);
	for (uint32_t token = 2; !found && token < WRAPPER_DATA_MAX; token++) {
		uint64_t datum = mono_method_datum(mono, wrapper, token);
		if (mono_is_method(mono, datum) &&
		    mono_text_is(mono, datum, mono->at.method_name, strbuf_text(&name)))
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
	uint64_t delegate = mono_word(mono, info, mono->at.wrapper_info_delegate);
	if (mono_is_class(mono, delegate)) {
		strbuf_add(&hop->what, " of delegate ");
		mono_format_owner(mono, delegate, &hop->what);
	}
	return true;
}

static bool follow_forwarder(struct mono *mono, struct hop *hop)
{
	struct mono_forwarder forwarder;
	if (!mono->cpu->stubs->read_forwarder(mono, hop->start, &forwarder))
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
			return !mono_word(mono, entry.owner, mono->at.trampoline_name) &&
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
	uint64_t first = address % mono->at.word == 0 ? mono_word(mono, address, 0) : 0;
	return first && !target_module_at(mono->target, address) &&
	       mono_owns(&mono->base, address) && mono_entry_at(mono, first, &entry) &&
	       first != entry.start;
}
