#include "launch/assembly.h"

#include <errno.h>

#include "base/file.h"
#include "cil/code.h"

struct error *assembly_file_open(const char *path, struct assembly_file *ret)
{
	struct assembly_file assembly = {.path = realpath(path, NULL)};
	if (!assembly.path)
		return error_errno(errno, "cannot open %s", path);
	struct error *err = file_map(path, &assembly.file);
	if (!err)
		err = error_wrap(
			cil_image_open(assembly.file, IMAGE_FLAT, &assembly.image, &assembly.md),
			"%s", path);
	if (err)
		assembly_file_close(&assembly);
	else
		*ret = assembly;
	return err;
}

void assembly_file_close(struct assembly_file *assembly)
{
	free(assembly->path);
	file_unmap(&assembly->file);
}

static bool is_core_library(const char *name)
{
	return strcmp(name, "System.Runtime") == 0 || strcmp(name, "System.Private.CoreLib") == 0 ||
	       strcmp(name, "netstandard") == 0 || strcmp(name, "mscorlib") == 0;
}

struct compile_session assembly_file_describe(const struct assembly_file *assembly)
{
	const struct metadata *md = &assembly->md;
	const char *name = metadata_string(md, COL_ASSEMBLY_NAME, 1);
	// An assembly that refers to no core library is itself a core library.
	struct compile_session session = {
		.path = assembly->path,
		.precompiled = assembly->image.native_header.len,
		.core_library = name,
		.core_version = (uint16_t)metadata_cell(md, COL_ASSEMBLY_VERSION_HIGH, 1),
	};
	for (uint32_t row = 1; row <= metadata_rows(md, TABLE_ASSEMBLY_REF); row++) {
		const char *reference = metadata_string(md, COL_ASSEMBLY_REF_NAME, row);
		if (!is_core_library(reference))
			continue;
		session.core_library = reference;
		session.core_version =
			(uint16_t)metadata_cell(md, COL_ASSEMBLY_REF_VERSION_HIGH, row);
		break;
	}
	return session;
}

static uint32_t find_attribute(const struct assembly_file *assembly, const char *name)
{
	return metadata_find_attribute(&assembly->md, TOKEN(TABLE_ASSEMBLY, 1), name, 0);
}

bool assembly_file_is_reference_only(const struct assembly_file *assembly)
{
	return find_attribute(assembly, "ReferenceAssemblyAttribute");
}

size_t assembly_file_find_debug_switch(const struct assembly_file *assembly)
{
	// After the two-byte prolog, both constructors have it in bit 0 of their second byte:
	// DebuggingModes.DisableOptimizations is 0x100, and the other takes two booleans.
	enum { SWITCH_OFFSET = 3 };
	struct bytes value = metadata_blob(&assembly->md, COL_ATTRIBUTE_VALUE,
					   find_attribute(assembly, "DebuggableAttribute"));
	if (value.len <= SWITCH_OFFSET || !(value.data[SWITCH_OFFSET] & 1))
		return 0;
	return (size_t)(value.data - assembly->file.data) + SWITCH_OFFSET;
}

bool assembly_file_is_initializer(const struct assembly_file *assembly, uint32_t row)
{
	return strcmp(metadata_string(&assembly->md, COL_METHOD_NAME, row), ".cctor") == 0;
}

static unsigned count_parameters(const struct metadata *md, uint32_t owner)
{
	unsigned count = 0;
	for (uint32_t row = 0; (row = metadata_find(md, COL_GENERIC_PARAM_OWNER, owner, row));)
		count++;
	return count;
}

unsigned assembly_file_arity(const struct assembly_file *assembly, uint32_t row)
{
	const struct metadata *md = &assembly->md;
	uint32_t type = metadata_list_owner(md, COL_TYPE_DEF_METHODS, row);
	return count_parameters(md, TOKEN(TABLE_TYPE_DEF, type)) +
	       count_parameters(md, TOKEN(TABLE_METHOD, row));
}

void assembly_file_each_callee(const struct assembly_file *assembly, uint32_t row,
			       void (*visit)(void *arg, uint32_t row), void *arg)
{
	struct cil_code code = {0};
	struct error *err =
		cil_body_read(cil_image_body(&assembly->image, &assembly->md, row), &code.body);
	struct cil_instruction instruction;
	for (uint32_t offset = 0; !err && offset < code.body.code.len &&
				  cil_decode(&code, offset, &instruction) == DECODED;
	     offset += instruction.size) {
		uint32_t token = (uint32_t)instruction.operand;
		if (instruction.opcode->operand == OPERAND_METHOD &&
		    TOKEN_TABLE(token) == TABLE_METHOD)
			visit(arg, TOKEN_ROW(token));
	}
	error_destroy(err);
	cil_body_deinit(&code.body);
}
