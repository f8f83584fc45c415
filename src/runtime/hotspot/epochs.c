// A thread runs on while its stack is unwound, so its code may be freed and replaced by then.
//
// Code that is on a stack outlives the collection and the sweep that are under way. So it can only
// be gone if another has begun, which ends an *epoch*. After that, code is believed only if a
// *census* of the code cache had found it before the thread was captured. The first doubt leads to
// a census, and the thread is captured again.
#include "runtime/hotspot/code_cache.h"

// From Java 20, only the collector frees code.
void code_epoch_prepare(struct jvm *jvm)
{
	struct native_symbol symbol;
	if (jvm->major < 20 && jvm->base.module && target_is_running(jvm->target) &&
	    native_find_symbol(jvm->base.env->native, jvm->base.module,
			       "_ZN14NMethodSweeper11_traversalsE", &symbol))
		jvm->sweeps = symbol.address;
}

uint64_t code_epoch(struct jvm *jvm)
{
	uint32_t collections = 0, sweeps = 0;
	if (!target_is_running(jvm->target))
		return 0;
	target_read_now(jvm->target, jvm_static(jvm, collected_heap) + jvm->at.collections,
			&collections, sizeof(collections));
	if (jvm->sweeps)
		target_read_now(jvm->target, jvm->sweeps, &sweeps, sizeof(sweeps));
	return UINT64_C(1) + collections + sweeps;
}

static void count_method(void *arg, const struct method *method)
{
	struct jvm *jvm = arg;
	bool is_new;
	union map_value *first = map_insert(&jvm->census, method->detail, &is_new);
	if (is_new)
		first->number = jvm->census_count;
}

bool nmethod_is_as_old_as(struct jvm *jvm, const struct method *method, struct code_moment moment)
{
	const union map_value *first = map_find(&jvm->census, method->detail);
	struct memo_key key = {method->detail, 0, moment.epoch};
	if (!moment.epoch || (first && first->number <= moment.census_count) ||
	    memo_find(&jvm->of_epoch, key))
		return true;
	if (code_epoch(jvm) == moment.epoch) {
		memo_put(&jvm->of_epoch, key, (union map_value){0});
		return true;
	}
	if (jvm->census_count == moment.census_count) {
		jvm->census_count++;
		error_destroy(jvm_each_method(&jvm->base, count_method, jvm));
	}
	return false;
}
