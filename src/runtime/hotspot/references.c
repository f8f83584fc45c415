// Names the objects, classes and tables that code refers to.
#include "runtime/hotspot/heap.h"
#include "runtime/hotspot/names.h"
#include "runtime/hotspot/nmethod.h"

bool jvm_name_object(struct jvm *jvm, uint64_t object, struct strbuf *out)
{
	const struct java_class *class = object_class(jvm, object);
	const struct java_class *mirrored = mirror_class(jvm, object);
	struct strbuf units = {0};
	if (object_string_units(jvm, object, STRING_SHOWN_MAX + 1, &units)) {
		java_add_string((struct bytes){(const uint8_t *)strbuf_text(&units), units.len},
				out);
	} else if (mirrored) {
		java_add_class_type(mirrored->name, out);
		strbuf_add(out, ".class");
	} else if (class) {
		strbuf_add(out, "object of ");
		java_add_class_type(class->name, out);
	}
	strbuf_deinit(&units);
	return class;
}

bool jvm_name_metadata(struct jvm *jvm, uint64_t address, struct strbuf *out)
{
	const struct java_class *class = java_class_at(jvm, address);
	if (class) {
		strbuf_add(out, "class ");
		java_add_class_type(class->name, out);
		return true;
	}
	// A Method has its ConstMethod where a MethodData has its Method.
	const struct java_method *method = java_method_at(jvm, address);
	const char *what = method ? "method" : "profile of";
	if (!method)
		method = java_method_at(jvm, jvm_u64(jvm, address, method_data_method));
	if (method)
		strbuf_printf(out, "%s %s", what, method->full_name);
	return method;
}

uint64_t jvm_card_table(struct jvm *jvm)
{
	if (jvm->flags.collector != COLLECTOR_CARDS && jvm->flags.collector != COLLECTOR_G1)
		return 0;
	return jvm_u64(jvm, jvm_u64(jvm, jvm_static(jvm, barrier_set), barrier_card_table),
		       card_table_base);
}

// Where libjvm has no symbols, its tables still name the entries of many stubs.
static bool name_stub_entry(struct jvm *jvm, uint64_t address, struct strbuf *out)
{
	vec_each (variable, &jvm->tables.stub_variables) {
		if (target_u64(jvm->target, (*variable)->value.number) == address) {
			strbuf_add(out, (*variable)->key + strlen("StubRoutines::_"));
			return true;
		}
	}
	return false;
}

// What an nmethod's own constants are is in its marks, since only its relocations can tell.
bool jvm_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			struct strbuf *out)
{
	struct jvm *jvm = jvm_of(rt);
	if (jvm_owns(rt, value))
		return jvm->stub_list == ABSENT && name_stub_entry(jvm, value, out);
	if (use != USE_VALUE || value <= UINT32_MAX)
		return false;
	const char *name = value == jvm_card_table(jvm)		  ? "card table"
			   : value == jvm_static(jvm, class_base) ? "base of compressed classes"
			   : value == jvm_static(jvm, oop_base)	  ? "base of compressed references"
								  : NULL;
	if (name) {
		strbuf_add(out, name);
		return true;
	}
	return target_mapping_at(jvm->target, value) && jvm_name_metadata(jvm, value, out);
}
