#include "runtime/mono/helpers.h"

#include "base/text.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/table.h"

// The id of the helper that `method` wraps, or 0.
static uint32_t helper_id(struct mono *mono, uint64_t method)
{
	uint64_t info = mono_wrapper_info(mono, method);
	if (mono_wrapper_of(mono, method) != WRAPPER_MANAGED_TO_NATIVE ||
	    mono_u32(mono, info, WRAPPER_INFO_SUBTYPE) != SUBTYPE_JIT_HELPER)
		return 0;
	return mono_u32(mono, info, mono->at.wrapper_info_subject);
}

// The array has no symbol, but its item for a helper has the name that the helper's wrapper ends
// in.
static uint64_t array_around(struct mono *mono, const struct mono_variables *variables,
			     uint64_t wrapper, uint64_t id)
{
	const struct module *module = mono->base.module;
	struct strbuf name = {0};
	uint64_t found = 0, word = mono->at.word;
	bool named = mono_text(mono, wrapper, mono->at.method_name, &name) &&
		     text_starts_with(strbuf_text(&name), MONO_HELPER_WRAPPER_PREFIX);
	for (size_t i = 0;
	     named && !found && i + mono->at.helper_size / word <= variables->words.len; i++) {
		const uint64_t *item = variables->words.items + i;
		uint64_t address = variables->start + word * i;
		if (item[HELPER_NAME / word] - module->start < module->end - module->start &&
		    item[mono->at.helper_function / word] &&
		    item[mono->at.helper_signature / word] &&
		    mono_text_is(mono, address, HELPER_NAME,
				 name.data + strlen(MONO_HELPER_WRAPPER_PREFIX)) &&
		    mono_is_class(mono, mono_word(mono, item[mono->at.helper_signature / word],
						  MONO_SIGNATURE_RESULT) -
						mono->at.class_type))
			found = address - id * mono->at.helper_size;
	}
	strbuf_deinit(&name);
	return found;
}

static uint64_t find_helpers(struct mono *mono)
{
	struct mono_words infos = {0};
	struct mono_variables variables = {0};
	mono_copy_table(mono, target_word(mono->target, mono->root_domain),
			mono->layout.domain_jit_table, &infos);
	mono_read_variables(mono, &variables);
	uint64_t found = 0;
	for (size_t i = 0; i < infos.len && !found; i++) {
		struct mono_entry entry;
		if (!mono_read_entry(mono, infos.items[i], &entry) ||
		    (entry.flags & JIT_IS_TRAMPOLINE))
			continue;
		uint32_t id = helper_id(mono, entry.owner);
		found = id ? array_around(mono, &variables, entry.owner, id) : 0;
	}
	vec_deinit(&infos);
	vec_deinit(&variables.words);
	return found;
}

uint64_t mono_helper(struct mono *mono, uint32_t id)
{
	if (mono_should_seek(&mono->helpers))
		mono->helpers.address = find_helpers(mono);
	uint64_t array = mono->helpers.address;
	return array && id < mono->layout.helper_count ? array + id * mono->at.helper_size : 0;
}

// Such a wrapper has no record of its function, but is named after it.
static uint64_t pointer_in_name(struct mono *mono, uint64_t method)
{
	static const char prefix[] = "wrapper_native_";
	struct strbuf name = {0};
	uint64_t function = 0;
	if (mono_text(mono, method, mono->at.method_name, &name) &&
	    text_starts_with(strbuf_text(&name), prefix))
		function = strtoull(name.data + strlen(prefix), NULL, 16);
	strbuf_deinit(&name);
	return function;
}

static uint64_t wrapped_method(struct mono *mono, uint64_t wrapper)
{
	return mono_word(mono, mono_wrapper_info(mono, wrapper), mono->at.wrapper_info_subject);
}

bool mono_call_kind_of(struct mono *mono, uint64_t method, enum mono_call_kind *ret)
{
	if (mono_wrapper_of(mono, method) != WRAPPER_MANAGED_TO_NATIVE)
		return false;
	uint64_t wrapped = wrapped_method(mono, method);
	if (helper_id(mono, method))
		*ret = MONO_CALL_HELPER;
	else if (!wrapped)
		*ret = MONO_CALL_POINTER;
	else if (mono_u16(mono, wrapped, MONO_METHOD_IMPL_FLAGS) & IMPL_INTERNAL_CALL)
		*ret = MONO_CALL_INTERNAL;
	else
		*ret = MONO_CALL_PINVOKE;
	return true;
}

bool mono_native_call_of(struct mono *mono, uint64_t method, struct mono_native_call *ret)
{
	*ret = (struct mono_native_call){0};
	if (!mono_call_kind_of(mono, method, &ret->kind))
		return false;
	if (ret->kind == MONO_CALL_HELPER) {
		ret->subject = mono_helper(mono, helper_id(mono, method));
		ret->function = mono_word(mono, ret->subject, mono->at.helper_function);
	} else if (ret->kind == MONO_CALL_POINTER) {
		ret->function = pointer_in_name(mono, method);
	} else {
		ret->subject = wrapped_method(mono, method);
		ret->function = mono_word(mono, ret->subject, mono->at.method_native_target);
	}
	return true;
}

void mono_describe_call(struct mono *mono, const struct mono_native_call *call, struct strbuf *out)
{
	switch (call->kind) {
	case MONO_CALL_HELPER:
		strbuf_add(out, "JIT helper ");
		if (!mono_text(mono, call->subject, HELPER_NAME, out))
			strbuf_add_char(out, '?');
		break;
	case MONO_CALL_INTERNAL:
	case MONO_CALL_PINVOKE:
		strbuf_add(out, call->kind == MONO_CALL_INTERNAL ? "internal call " : "P/Invoke ");
		mono_format_owner(mono, mono_word(mono, call->subject, MONO_METHOD_CLASS), out);
		strbuf_add_char(out, '.');
		mono_text(mono, call->subject, mono->at.method_name, out);
		break;
	case MONO_CALL_POINTER:
		strbuf_add(out, "function pointer");
		break;
	}
}
