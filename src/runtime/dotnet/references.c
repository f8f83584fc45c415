// Names for the numbers in compiled code.
#include <inttypes.h>

#include "runtime/dotnet/backend.h"
#include "runtime/dotnet/helpers.h"
#include "runtime/dotnet/library.h"
#include "runtime/dotnet/object.h"
#include "runtime/dotnet/r2r/fixups.h"
#include "runtime/dotnet/statics.h"
#include "runtime/dotnet/stubs.h"

enum { PINVOKE_DESC_SIZE_MAX = 64 };

// A call is named after the method that it means, not after the stubs that happen to serve it.
static bool name_callee(struct dotnet *dn, uint64_t address, struct strbuf *out)
{
	const char *helper = dotnet_helper_at(dn, address);
	if (!helper)
		helper = dotnet_qcall_at(dn, address);
	if (helper)
		strbuf_add(out, helper);
	return helper || dotnet_format_method(dn, dotnet_precode_method(dn, address), out) ||
	       dotnet_format_dispatched(dn, address, out) ||
	       dotnet_format_method(dn, dotnet_fcall_at(dn, address), out);
}

// A P/Invoke's MethodDesc holds the address of the native function.
static bool name_pinvoke_slot(struct dotnet *dn, uint64_t slot, struct strbuf *out)
{
	struct method_desc desc;
	for (uint64_t back = dn->layout.method_size; back < PINVOKE_DESC_SIZE_MAX;
	     back += WORD_SIZE)
		if (dotnet_read_method(dn, slot - back, &desc) && desc.kind == DESC_PINVOKE &&
		    dotnet_recognise_method(dn, slot - back, &desc))
			return dotnet_format_desc(dn, &desc, out);
	return false;
}

static bool name_slot(struct dotnet *dn, uint64_t slot, struct strbuf *out)
{
	uint64_t code = dotnet_word(dn, slot);
	return dotnet_format_method(dn, dotnet_precode_slot_method(dn, slot), out) ||
	       (dotnet_is_entry(dn, code) &&
		(name_pinvoke_slot(dn, slot, out) || name_callee(dn, code, out)));
}

static bool name_import(struct dotnet *dn, uint64_t cell, struct strbuf *out)
{
	const struct dotnet_image *image = dotnet_image_at(dn, cell);
	uint32_t signature = image ? image_import_at(image, cell) : 0;
	return signature && fixup_format_import(dn, image, signature, out);
}

// Code has the address of an object only if that never moves.
static bool name_object(struct dotnet *dn, uint64_t object, struct strbuf *out)
{
	struct dotnet_type type;
	if (dotnet_format_string(dn, object, out))
		return true;
	if (!dotnet_object_is(dn, object, "RuntimeType"))
		return false;
	uint64_t handle = dotnet_member(dn, object, "handle");
	if (!dotnet_read_type(dn, handle, &type))
		return false;
	strbuf_add(out, "typeof(");
	dotnet_format_type(dn, handle, out);
	strbuf_add_char(out, ')');
	return true;
}

static bool name_handle(struct dotnet *dn, uint64_t handle, struct strbuf *out)
{
	struct dotnet_field field;
	if (dotnet_is_type_handle(dn, handle)) {
		dotnet_format_type(dn, handle, out);
		return true;
	}
	return dotnet_read_field(dn, handle, &field) &&
	       dotnet_format_field(dn, field.owner, field.row, out);
}

static bool name_method_handle(struct dotnet *dn, uint64_t handle, struct strbuf *out)
{
	struct method_desc desc;
	return dotnet_recognise_method(dn, handle, &desc) && dotnet_format_desc(dn, &desc, out);
}

// Only a module that was met before can be told from any other address.
static bool name_module(struct dotnet *dn, uint64_t address, struct strbuf *out)
{
	const struct dotnet_module *module =
		map_find(&dn->modules_by_address, address) ? dotnet_module_at(dn, address) : NULL;
	if (module)
		strbuf_printf(out, "module %s", module->name);
	return module;
}

// A literal that is used as a span becomes a pointer to its characters.
static bool name_characters(struct dotnet *dn, uint64_t pointer, struct strbuf *out)
{
	uint64_t index;
	if (!dotnet_format_string(dn, dotnet_string_around(dn, pointer, &index), out))
		return false;
	strbuf_printf(out, "[%" PRIu64 "..]", index);
	return true;
}

// A static field comes before its contents, which the program may change. A slot that holds an
// object and is no field belongs to a literal.
static bool name_data(struct dotnet *dn, enum reference_use use, uint64_t address,
		      struct strbuf *out)
{
	const struct mapping *mapping = target_mapping_at(dn->target, address);
	if (!mapping)
		return false;
	if (dotnet_is_entry(dn, address))
		return use == USE_VALUE && name_callee(dn, address, out);
	if (use == USE_VALUE && (name_handle(dn, address, out) || name_object(dn, address, out) ||
				 name_method_handle(dn, address, out)))
		return true;
	return dotnet_format_static(dn, address, out) || name_slot(dn, address, out) ||
	       name_object(dn, dotnet_word(dn, address), out) ||
	       (use == USE_VALUE && name_module(dn, address, out)) ||
	       (!target_module_at(dn->target, address) && name_characters(dn, address, out));
}

bool dotnet_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			   struct strbuf *out)
{
	struct dotnet *dn = dotnet_of(rt);
	if (use == USE_CALL)
		return name_callee(dn, value, out);
	if (use == USE_VALUE && value && value == dotnet_stack_cookie(dn)) {
		strbuf_add(out, "stack cookie");
		return true;
	}
	if (name_import(dn, value, out))
		return true;
	return use == USE_CALL_SLOT ? name_slot(dn, value, out) : name_data(dn, use, value, out);
}
