// Writes the inert copy of an assembly.
#include "base/file.h"
#include "base/text.h"
#include "launch/assembly.h"

// ECMA-335 II.23.1.5, II.23.1.10, II.23.1.11 and II.23.1.15
enum {
	CLASS_BEFORE_FIELD_INIT = 0x100000,
	METHOD_SPECIAL_NAMES = 0x1800,
	IMPL_NO_INLINING = 8,
	IMPL_AGGRESSIVE_INLINING = 0x100,
};

enum {
	MODULE_TYPE_ROW = 1,
	METADATA_RESERVED_OFFSET = 8, // four bytes of the root that runtimes skip (II.24.2.1)
	READYTORUN_VERSION_OFFSET = 4,
};

struct copy {
	const struct assembly_file *assembly;
	const struct metadata *md; // of the file, which does not change
	uint8_t *bytes;
};

static uint8_t *place_of(const struct copy *copy, const uint8_t *in_file)
{
	return copy->bytes + (in_file - copy->assembly->file.data);
}

static void set_cell(const struct copy *copy, enum column column, uint32_t row, uint32_t value)
{
	const struct metadata_table *table = &copy->md->tables[copy->md->columns[column].table];
	uint8_t *cell = place_of(copy, table->data + (size_t)(row - 1) * table->row_size +
					       copy->md->columns[column].offset);
	for (unsigned i = 0; i < copy->md->columns[column].width; i++)
		cell[i] = (uint8_t)(value >> 8 * i);
}

static void clear_flags(const struct copy *copy, enum column column, uint32_t row, uint32_t flags)
{
	set_cell(copy, column, row, metadata_cell(copy->md, column, row) & ~flags);
}

// The old body is left alone, because compilers let methods with equal bodies share one.
static void empty_body(const struct copy *copy, uint32_t row)
{
	static const uint8_t only_ret[] = {0x06, 0x2a}; // with a tiny header (II.25.4.2)
	const struct cil_image *image = &copy->assembly->image;
	memcpy(place_of(copy, image->metadata.data + METADATA_RESERVED_OFFSET), only_ret,
	       sizeof(only_ret));
	set_cell(copy, COL_METHOD_RVA, row, image->metadata_rva + METADATA_RESERVED_OFFSET);
	set_cell(copy, COL_METHOD_IMPL_FLAGS, row, 0);
	clear_flags(copy, COL_METHOD_FLAGS, row, METHOD_PINVOKE);
}

// The type will pass for initialised, and a JIT would fold its readonly fields to the zeros that
// they still hold.
static void keep_from_folding(const struct copy *copy, uint32_t type)
{
	struct row_list fields = metadata_list(copy->md, COL_TYPE_DEF_FIELDS, type);
	for (uint32_t row; (row = metadata_list_next(copy->md, &fields));) {
		uint32_t flags = metadata_cell(copy->md, COL_FIELD_FLAGS, row);
		if ((flags & (MEMBER_STATIC | FIELD_HAS_RVA)) == MEMBER_STATIC)
			clear_flags(copy, COL_FIELD_FLAGS, row, FIELD_INIT_ONLY);
	}
}

// Mono inlines nothing of a type that is not initialised, unless it is told to.
static void keep_from_inlining(const struct copy *copy, uint32_t type)
{
	struct row_list methods = metadata_list(copy->md, COL_TYPE_DEF_METHODS, type);
	for (uint32_t row; (row = metadata_list_next(copy->md, &methods));) {
		uint32_t flags = metadata_cell(copy->md, COL_METHOD_IMPL_FLAGS, row);
		if (!(flags & IMPL_AGGRESSIVE_INLINING))
			set_cell(copy, COL_METHOD_IMPL_FLAGS, row, flags | IMPL_NO_INLINING);
	}
}

static bool skips_gc_transition(const struct metadata *md, uint32_t row)
{
	static const char convention[] = "CallConvSuppressGCTransition";
	uint32_t method = TOKEN(TABLE_METHOD, row);
	struct bytes conventions =
		metadata_blob(md, COL_ATTRIBUTE_VALUE,
			      metadata_find_attribute(md, method, "UnmanagedCallConvAttribute", 0));
	return metadata_find_attribute(md, method, "SuppressGCTransitionAttribute", 0) ||
	       (conventions.len &&
		memmem(conventions.data, conventions.len, convention, strlen(convention)));
}

// The one static constructor that .NET runs as it compiles. It links a P/Invoke without a GC
// transition at once, and first initialises its type unless that is beforefieldinit.
static bool is_initialised_by_linking(const struct metadata *md, uint32_t type)
{
	if (metadata_cell(md, COL_TYPE_DEF_FLAGS, type) & CLASS_BEFORE_FIELD_INIT)
		return false;
	struct row_list methods = metadata_list(md, COL_TYPE_DEF_METHODS, type);
	for (uint32_t row; (row = metadata_list_next(md, &methods));)
		if ((metadata_cell(md, COL_METHOD_FLAGS, row) & METHOD_PINVOKE) &&
		    skips_gc_transition(md, row))
			return true;
	return false;
}

static void disarm_initializers(const struct copy *copy, enum constructors constructors)
{
	uint32_t last_type = 0;
	for (uint32_t row = 1; row <= metadata_rows(copy->md, TABLE_METHOD); row++) {
		if (!assembly_file_is_initializer(copy->assembly, row))
			continue;
		uint32_t type = metadata_list_owner(copy->md, COL_TYPE_DEF_METHODS, row);
		bool of_module = type <= MODULE_TYPE_ROW;
		if (!of_module && constructors == CONSTRUCTORS_KEPT &&
		    !is_initialised_by_linking(copy->md, type))
			continue;
		if (!of_module && constructors == CONSTRUCTORS_EMPTIED)
			empty_body(copy, row);
		else
			clear_flags(copy, COL_METHOD_FLAGS, row, METHOD_SPECIAL_NAMES);
		if (type == last_type)
			continue;
		last_type = type;
		keep_from_folding(copy, type);
		if (constructors == CONSTRUCTORS_DEMOTED)
			keep_from_inlining(copy, type);
	}
}

// A JIT may load the native library of a P/Invoke, which runs its constructors. Without their
// paths, and away from the assembly's folder, only the system's libraries are found.
static void strip_native_paths(const struct copy *copy)
{
	for (uint32_t row = 1; row <= metadata_rows(copy->md, TABLE_MODULE_REF); row++) {
		const char *name = metadata_string(copy->md, COL_MODULE_REF_NAME, row);
		uint32_t offset = metadata_cell(copy->md, COL_MODULE_REF_NAME, row);
		set_cell(copy, COL_MODULE_REF_NAME, row,
			 offset + (uint32_t)(path_basename(name) - name));
	}
}

// Precompiled code was made from the tables as they were. The runtime passes over that of a
// version which it does not know (ReadyToRunInfo::Initialize, vm/readytoruninfo.cpp).
static void disown_precompiled_code(const struct copy *copy)
{
	struct bytes header = copy->assembly->image.native_header;
	if (header.len >= READYTORUN_VERSION_OFFSET + sizeof(uint16_t))
		memset(place_of(copy, header.data + READYTORUN_VERSION_OFFSET), 0,
		       sizeof(uint16_t));
}

struct error *inert_copy_create(const struct assembly_file *assembly, struct inert_options options,
				const char *path)
{
	struct copy copy = {assembly, &assembly->md,
			    xmemdup(assembly->file.data, assembly->file.len)};
	disarm_initializers(&copy, options.constructors);
	strip_native_paths(&copy);
	disown_precompiled_code(&copy);
	size_t debug_switch = assembly_file_find_debug_switch(assembly);
	if (options.optimised && debug_switch)
		copy.bytes[debug_switch] &= (uint8_t)~1U;
	struct error *err = file_create(path, copy.bytes, assembly->file.len);
	free(copy.bytes);
	return err;
}
