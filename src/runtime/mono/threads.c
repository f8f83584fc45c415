#include "runtime/mono/threads.h"

#include "arch/kernel.h"
#include "base/text.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/helpers.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/roots.h"
#include "runtime/mono/thread_facts.h"
#include "runtime/mono/unwind.h"

enum {
	TLS_WORDS_MAX = 2048,	// of static thread-local storage, which ends at the thread pointer
	TLS_KEY_WORDS = 192,	// above it: the C library's record, up to the end of its first keys
	TLS_RECORD_WORDS = 256, // all of that record, on a CPU that has the two the other way round
	TLS_NEIGHBOURS = 8,
	CHAIN_MAX = 1 << 16,
};

// A MonoJitTlsData's chain ends in a record that is all but empty.
static bool is_thread_state(struct mono *mono, uint64_t state)
{
	uint64_t last = mono_word(mono, state, mono->at.jit_tls_first_lmf);
	return last && mono_word(mono, state, mono->at.jit_tls_lmf) &&
	       mono->cpu->frames->is_last_lmf(mono, last);
}

// Two of Mono's thread-local variables point to the state and to the head of the chain in it.
// They are keys of pthread in builds without __thread. Returns how far below the thread pointer
// the first is, which may be negative, or 0.
static uint64_t find_state_variable(struct mono *mono, uint64_t thread_pointer)
{
	const struct mapping *mapping = target_mapping_at(mono->target, thread_pointer - 1);
	struct mono_words words = {0};
	uint64_t word = mono->at.word;
	bool is_turned = mono->cpu->arch->kernel->has_storage_above_pointer;
	size_t count = mapping ? MIN((thread_pointer - mapping->start) / word,
				     is_turned ? TLS_RECORD_WORDS : TLS_WORDS_MAX)
			       : 0;
	size_t above = mapping ? MIN((mapping->end - thread_pointer) / word,
				     is_turned ? TLS_WORDS_MAX : TLS_KEY_WORDS)
			       : 0;
	mono_read_words(mono, thread_pointer - word * count, count + above, &words);
	uint64_t found = 0;
	for (size_t step = 0; step < words.len && !found; step++) {
		size_t i = is_turned ? step : words.len - 1 - step; // other memory comes last
		size_t end = MIN(i + TLS_NEIGHBOURS, words.len);
		for (size_t k = i - MIN(i, TLS_NEIGHBOURS); k < end && !found; k++)
			if (words.items[k] == words.items[i] + mono->at.jit_tls_lmf &&
			    is_thread_state(mono, words.items[i]))
				found = word * (count - i);
	}
	vec_deinit(&words);
	return found;
}

static void prepare(struct runtime *rt)
{
	mono_warn_of_interpreter(mono_of(rt));
}

static void read_anchors(struct runtime *rt, struct capture *capture, struct anchors *ret)
{
	struct mono *mono = mono_of(rt);
	if (!mono->state_variable && capture->thread_pointer)
		mono->state_variable = find_state_variable(mono, capture->thread_pointer);
	if (!mono->state_variable || !capture->thread_pointer)
		return;
	uint64_t state = target_word(mono->target, capture->thread_pointer - mono->state_variable);
	*ret = (struct anchors){{
		[MONO_ANCHOR_STATE] = state,
		[MONO_ANCHOR_LMF] = mono_word(mono, state, mono->at.jit_tls_lmf),
		[MONO_ANCHOR_LAST_LMF] = mono_word(mono, state, mono->at.jit_tls_first_lmf),
	}};
	mono->cpu->frames->read_fault_anchors(mono, ret);
}

static void read_transitions(struct runtime *rt, struct capture *capture,
			     const struct anchors *anchors, struct transitions *out)
{
	uint64_t lmf = anchors->words[MONO_ANCHOR_LMF];
	for (unsigned i = 0; i < CHAIN_MAX && lmf && lmf != anchors->words[MONO_ANCHOR_LAST_LMF];
	     i++) {
		struct transition record = {.address = lmf, .frame.after_call = true};
		struct registers *registers = &record.frame.registers;
		if (!mono_of(rt)->cpu->frames->read_lmf(capture, record.address, registers, &lmf))
			break;
		struct method method;
		if (registers->valid &&
		    !mono_method_at(rt, frame_lookup_pc(&record.frame), &method))
			registers->valid = 0;
		vec_push(out, record);
	}
}

static enum frame_via via(struct runtime *rt, const struct call_out *call)
{
	struct mono_code code;
	enum mono_call_kind kind;
	if (!mono_code_of(mono_of(rt), call->method, &code) ||
	    !mono_call_kind_of(mono_of(rt), code.method, &kind))
		return VIA_NONE;
	return kind == MONO_CALL_HELPER || kind == MONO_CALL_INTERNAL ? VIA_ICALL : VIA_PINVOKE;
}

static bool mend_forged_caller(struct runtime *rt, struct capture *capture,
			       const struct anchors *anchors, struct frame_state *caller,
			       struct fault *fault)
{
	struct mono *mono = mono_of(rt);
	return mono->cpu->frames->mend_forged_caller(mono, capture, anchors, caller, fault);
}

static bool owns_module(struct runtime *rt, const struct module *module)
{
	(void)rt;
	return module_is_library(module, "libmono-native");
}

// GCStats has counts, which change as a collection starts, and times, which change as it ends. In
// between, an object that has moved is marked in its header, so it does not pass for one.
static bool find_heap_watch(struct runtime *rt, struct heap_watch *ret)
{
	enum { GC_STATS_SIZE = 32 };
	struct native_symbol getter = {0};
	native_find_symbol(rt->env->native, rt->module, "mono_gc_collection_count", &getter);
	ret->counters[0].address = function_first_variable(rt->env->target, getter.address);
	if (!ret->counters[0].address) // the getter calls another function
		ret->counters[0].address = mono_find_gc_statistics(mono_of(rt));
	ret->counters[0].size = GC_STATS_SIZE;
	return ret->counters[0].address;
}

const struct runtime_stack_ops mono_stack_ops = {
	.step = mono_step,
	.step_stub = mono_step_stub,
	.prepare = prepare,
	.read_anchors = read_anchors,
	.read_transitions = read_transitions,
	.mend_forged_caller = mend_forged_caller,
	.via = via,
	.describe_thread = mono_describe_thread,
	.find_heap_watch = find_heap_watch,
	.owns_module = owns_module,
	.libraries = "@(libMonoPosixHelper.*|libmono-*)",
};
