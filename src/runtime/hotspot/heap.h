// These read Java objects, under any collector. An object is given by its address, and 0 stands for
// null and for all that cannot be read, so a chain of fields simply ends in 0:
//
//	const char *name = object_text(jvm, object_reference(jvm, thread, "name"));
//
// A collector may move an object at any time. Its old place stays as it was for a while, and each
// step checks the class of what it finds.
#pragma once

#include "runtime/hotspot/metadata.h"

// A reference that is as wide as an address, and lies outside the heap.
uint64_t object_in_root(struct jvm *jvm, uint64_t root);
// The same through an OopHandle, which has the address of such a root.
uint64_t object_in_handle(struct jvm *jvm, uint64_t handle);
// Whether a root that belongs to a thread refers to the object. ZGC gives those no colour.
bool thread_root_holds(struct jvm *jvm, uint64_t root, uint64_t object);
// A reference in an object.
uint64_t object_in_field(struct jvm *jvm, uint64_t field);
// A reference that an instruction holds, in `size` bytes.
uint64_t object_in_code(struct jvm *jvm, uint64_t value, unsigned size);
uint64_t class_decompress(struct jvm *jvm, uint32_t narrow);

// NULL if no object is there.
const struct java_class *object_class(struct jvm *jvm, uint64_t object);
// Whether its class, or one that this extends, has the name.
bool object_is(struct jvm *jvm, uint64_t object, const char *class_name);
// These find a field by its name.
uint64_t object_reference(struct jvm *jvm, uint64_t object, const char *name);
uint64_t object_number(struct jvm *jvm, uint64_t object, const char *name, size_t size);
// False past the end, or if it is no array of objects.
bool object_element(struct jvm *jvm, uint64_t array, uint32_t index, uint64_t *ret);

// Appends at most `max` UTF-16 units of a String.
bool object_string_units(struct jvm *jvm, uint64_t object, size_t max, struct strbuf *out);
// NULL unless it is a String.
const char *object_text(struct jvm *jvm, uint64_t object);

// The Class object that holds a class's static fields, and the other way round.
uint64_t class_mirror(struct jvm *jvm, uint64_t class);
const struct java_class *mirror_class(struct jvm *jvm, uint64_t object);

// zgc.c

// Where the object is now, which a reference that ZGC has not yet updated does not say.
uint64_t zgc_resolve(struct jvm *jvm, uint64_t reference);
// For a plain address, which does not tell how old it is.
bool zgc_may_have_moved(struct jvm *jvm, uint64_t address);
bool zgc_was_moved_to(struct jvm *jvm, uint64_t address, uint64_t object);
