// Metadata is what the JVM has made of class files: a Klass for each class, with its constant pool
// and its fields, and a Method for each method, with its bytecode and its lines.
//
// A class can be unloaded, and its memory be used again. So whatever is read is checked to lead
// back to itself, and is kept only as long as it cannot have changed. The structs here belong to
// the jvm, and may be overwritten once the target's page cache has been flushed.
#pragma once

#include "runtime/hotspot/jvm.h"

enum { ANCESTORS_MAX = 256 };
enum { ACCESS_STATIC = 0x8, ACCESS_FINAL = 0x10, ACCESS_NATIVE = 0x100, ACCESS_ABSTRACT = 0x400 };

struct java_class {
	uint64_t address;
	uint64_t generation; // of the target, when it was read
	const char *name;    // as Class.getName() gives it: "shop.Cart$Line", "[I"
	// The rest is filled in by origins.c, and only for the classes of methods.
	bool has_origin;
	const char *module;	 // a named module, or the jar or folder; NULL if it is not known
	struct source_file file; // its path is NULL if the class file does not name one
	bool is_generated;	 // it was made at run time, and no file has it
	bool is_permanent;	 // it cannot be unloaded
};

struct java_method {
	uint64_t address, generation;
	const struct java_class *class;
	const char *name, *descriptor; // "total", "(ILjava/lang/String;)J"
	const char *full_name;	       // "shop.Cart.total(int, String)"
	uint64_t constant_part, pool, pool_cache, code;
	uint32_t code_size, flags, access;
};

// These give NULL if none is there. Any number may be asked about.
struct java_class *java_class_at(struct jvm *jvm, uint64_t address);
const struct java_method *java_method_at(struct jvm *jvm, uint64_t address);
// 0 if it is not known.
uint32_t java_method_line(struct jvm *jvm, const struct java_method *method, uint32_t bci);

// Visits the loaded classes, without those of arrays.
typedef void class_visit_fn(struct jvm *jvm, struct java_class *class, void *arg);
void java_each_class(struct jvm *jvm, class_visit_fn *visit, void *arg);

// Appends a Symbol as UTF-16.
bool symbol_read_units(struct jvm *jvm, uint64_t symbol, struct strbuf *out);
// NULL if it cannot be read.
const char *symbol_text(struct jvm *jvm, uint64_t symbol);

// The class file's tags, and those that the JVM puts in their place.
enum pool_tag {
	TAG_UTF8 = 1,
	TAG_INTEGER = 3,
	TAG_FLOAT,
	TAG_LONG,
	TAG_DOUBLE,
	TAG_CLASS,
	TAG_STRING,
	TAG_FIELD,
	TAG_METHOD,
	TAG_INTERFACE_METHOD,
	TAG_NAME_AND_TYPE,
	TAG_METHOD_HANDLE = 15,
	TAG_METHOD_TYPE,
	TAG_DYNAMIC,
	TAG_INVOKE_DYNAMIC,
	TAG_UNRESOLVED_CLASS = 100,
	TAG_FAILED_CLASS = 103,
};

struct pool_entry {
	uint8_t tag; // 0 if there is no such entry
	uint64_t value;
	uint16_t first, second; // the indexes of other entries that the value consists of
};

struct pool_entry pool_entry_at(struct jvm *jvm, uint64_t pool, uint32_t index);
// NULL unless the entry is a text.
const char *pool_text(struct jvm *jvm, uint64_t pool, uint32_t index);

struct java_field {
	const char *name, *descriptor;
	uint32_t offset, access;
	bool is_constant; // the class file has its value
};

// Visits the fields that the class itself declares, and those that the JVM adds to it.
typedef void field_visit_fn(void *arg, const struct java_field *field);
void java_class_each_field(struct jvm *jvm, uint64_t class, field_visit_fn *visit, void *arg);

// Reads a number in the JVM's compressed form, UNSIGNED5.
uint32_t compressed_read(const struct jvm *jvm, struct reader *r);

// origins.c

// Fills in where the class came from, unless that is done.
void java_class_find_origin(struct jvm *jvm, struct java_class *class);
