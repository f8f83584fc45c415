// Tells the program's data from its code. The compilers take a static final field for a constant,
// and also what they trust in the objects that such a field leads to: the final fields of a record,
// a box or a lambda, the hash code of a string, and the elements of List.of() and its like.
#include "runtime/data.h"

#include "base/text.h"
#include "runtime/hotspot/bytecode.h"
#include "runtime/hotspot/heap.h"

enum { CONSTANT_DEPTH_MAX = 4, FIELDS_OF_CONSTANT_MAX = 1 << 14 };

// A class that a program defines may borrow another's code source, but seldom names a source file.
static bool is_from_file(const struct java_class *class)
{
	return class->has_origin && !class->is_generated && class->file.path;
}

#define each_pool_index(jvm, index, pool)                                                          \
	for (uint32_t(index) = 1, end_ = MIN(jvm_u32(jvm, pool, pool_length), UINT16_MAX + 1);     \
	     (index) < end_; (index)++)

static void index_literals(struct jvm *jvm, struct java_class *class, void *text)
{
	struct strbuf *literal = text;
	uint64_t pool = jvm_u64(jvm, class->address, class_pool);
	java_class_find_origin(jvm, class);
	if (!is_from_file(class))
		return;
	each_pool_index(jvm, index, pool)
	{
		if (pool_entry_at(jvm, pool, index).tag != TAG_STRING)
			continue;
		strbuf_truncate(literal, 0);
		pool_add_entry(jvm, pool, index, literal);
		map_insert(&jvm->literals, hash_bytes(literal->data, literal->len), NULL);
	}
}

static bool is_literal(struct runtime *rt, const char *text)
{
	struct jvm *jvm = jvm_of(rt);
	struct strbuf scratch = {0};
	if (!jvm->has_literals)
		java_each_class(jvm, index_literals, &scratch);
	jvm->has_literals = true;
	strbuf_deinit(&scratch);
	return map_find(&jvm->literals, hash_bytes(text, strlen(text)));
}

struct data_walk {
	struct jvm *jvm;
	datum_visit_fn *visit;
	void *arg;
	uint64_t object; // whose fields are visited: at depth 0, a class's mirror
	unsigned depth;
	const char *class_name; // of `object`, below depth 0
	size_t *fields_left;
};

static void visit_field(void *arg, const struct java_field *field);

static void visit_object(struct data_walk walk, uint64_t object)
{
	const struct java_class *class = object_class(walk.jvm, object);
	// Each of these leads on to much of the heap, and to nothing that is folded.
	if (!class || !*walk.fields_left || object_is(walk.jvm, object, "java.lang.Class") ||
	    object_is(walk.jvm, object, "java.lang.ClassLoader"))
		return;
	walk.object = object;
	walk.class_name = class->name;
	walk.depth++;
	uint64_t at = class->address;
	for (size_t left = ANCESTORS_MAX; at && left--; at = jvm_u64(walk.jvm, at, class_super))
		java_class_each_field(walk.jvm, at, visit_field, &walk);
}

static void visit_field(void *arg, const struct java_field *field)
{
	struct data_walk *walk = arg;
	if (!walk->depth)
		*walk->fields_left = FIELDS_OF_CONSTANT_MAX;
	bool is_hash = walk->depth && strcmp(walk->class_name, "java.lang.String") == 0 &&
		       strcmp(field->name, "hash") == 0;
	*walk->fields_left -= *walk->fields_left > 0;
	if (!(field->access & ACCESS_FINAL || is_hash) || (field->is_constant && !walk->depth) ||
	    (field->access & ACCESS_STATIC) != (walk->depth ? 0 : ACCESS_STATIC))
		return;
	uint64_t address = walk->object + field->offset, value = 0;
	char type = *field->descriptor;
	size_t size = type == 'J' || type == 'D'   ? sizeof(uint64_t)
		      : type == 'I' || type == 'F' ? sizeof(uint32_t)
						   : 0;
	if (size && target_read(walk->jvm->target, address, &value, size))
		walk->visit(walk->arg, DATUM_FIELD, (struct bytes){(const uint8_t *)&value, size});
	if ((type != 'L' && type != '[') || walk->depth >= CONSTANT_DEPTH_MAX)
		return;
	uint64_t object = object_in_field(walk->jvm, address), element;
	if (type == 'L')
		visit_object(*walk, object);
	else if (walk->depth &&
		 text_starts_with(walk->class_name, "java.util.ImmutableCollections$"))
		for (uint32_t i = 0;
		     i < FIELDS_OF_CONSTANT_MAX && object_element(walk->jvm, object, i, &element);
		     i++)
			visit_object(*walk, element);
}

static void visit_class(struct jvm *jvm, struct java_class *class, void *arg)
{
	struct data_walk *walk = arg;
	java_class_find_origin(jvm, class);
	if (jvm_module_is_framework(class->module))
		return;
	walk->object = class_mirror(jvm, class->address);
	if (walk->object)
		java_class_each_field(jvm, class->address, visit_field, walk);
	else if (jvm_u64(jvm, class->address, class_mirror))
		walk->visit(walk->arg, DATUM_UNKNOWN, (struct bytes){0});
	uint64_t pool = jvm_u64(jvm, class->address, class_pool);
	if (!class->is_generated)
		return;
	each_pool_index(jvm, index, pool)
	{
		struct pool_entry entry = pool_entry_at(jvm, pool, index);
		if (entry.tag == TAG_LONG || entry.tag == TAG_DOUBLE)
			walk->visit(
				walk->arg, DATUM_NUMBER,
				(struct bytes){(const uint8_t *)&entry.value, sizeof(uint64_t)});
	}
}

static void each_datum(struct runtime *rt, datum_visit_fn *visit, void *arg)
{
	size_t fields_left = 0;
	struct data_walk walk = {
		.jvm = jvm_of(rt), .visit = visit, .arg = arg, .fields_left = &fields_left};
	java_each_class(walk.jvm, visit_class, &walk);
}

const struct runtime_data_ops jvm_data_ops = {.is_literal = is_literal, .each_datum = each_datum};
