// Finds methods that have no code, to say why.
#include "runtime/hotspot/names.h"

struct declared_search {
	bool (*wanted)(void *arg, const char *method);
	name_visit_fn *visit;
	void *arg;
	struct method_name name;
};

static const char *why_no_code(const struct java_method *method)
{
	return method->access & ACCESS_ABSTRACT ? "it is abstract"
	       : method->access & ACCESS_NATIVE
		       ? "it is native, and has no wrapper yet"
		       : "it has not run often enough to be compiled, or was only inlined";
}

static void search_class(struct jvm *jvm, struct java_class *class, void *arg)
{
	struct declared_search *search = arg;
	uint64_t methods = jvm_u64(jvm, class->address, class_methods);
	uint64_t pool = jvm_u64(jvm, class->address, class_pool);
	for (uint32_t i = 0; i < MIN(jvm_u32(jvm, methods, array_length), UINT16_MAX); i++) {
		uint64_t at = jvm_u64(jvm, methods + i * sizeof(uint64_t), array_words);
		const char *name =
			pool_text(jvm, pool,
				  jvm_u16(jvm, jvm_u64(jvm, at, method_constant_part), const_name));
		const struct java_method *method =
			name && search->wanted(search->arg, name) ? java_method_at(jvm, at) : NULL;
		if (!method)
			continue;
		method_name_clear(&search->name);
		java_method_name(method, &search->name);
		search->visit(search->arg, &search->name, why_no_code(method));
	}
}

void jvm_each_declared(struct runtime *rt, bool (*wanted)(void *arg, const char *method),
		       name_visit_fn *visit, void *arg)
{
	struct declared_search search = {.wanted = wanted, .visit = visit, .arg = arg};
	java_each_class(jvm_of(rt), search_class, &search);
	method_name_deinit(&search.name);
}
