// CoreCLR's managed calling convention on Windows x64 (docs/design/coreclr/botr/clr-abi.md): this,
// the return buffer, the generic context, and then the parameters, each in one place.
#include "arch/x86/conventions.h"
#include "arch/x86/frames.h"
#include "cil/value_layout.h"
#include "runtime/dotnet/x86/cpu.h"

enum passing { PASSED_SOMEHOW, PASSED_AS_INTEGER, PASSED_AS_FLOAT, PASSED_BY_ADDRESS };

// Any struct of 1, 2, 4 or 8 bytes is an integer, whatever its fields are.
static enum passing passing_of(const struct cil_type *type)
{
	struct value_layout layout = cil_value_layout(type, false);
	unsigned words = value_layout_words(&layout);
	if (words != 1)
		return words ? PASSED_BY_ADDRESS : PASSED_SOMEHOW;
	if (!layout.is_struct)
		return layout.float_bytes ? PASSED_AS_FLOAT : PASSED_AS_INTEGER;
	bool is_whole = (layout.size & (layout.size - 1)) == 0;
	if (layout.has_vector || (layout.may_be_reordered && !is_whole))
		return PASSED_SOMEHOW;
	return is_whole ? PASSED_AS_INTEGER : PASSED_BY_ADDRESS;
}

// The stack has room for the first four too, so a place's number gives its offset there.
static struct storage storage_of(size_t place, enum passing passing)
{
	struct storage storage = {STORED_IN_REGISTER, .hop_count = passing == PASSED_BY_ADDRESS};
	if (place >= convention_windows.register_count) {
		storage.kind = STORED_AT_CFA;
		storage.offset = (int64_t)place * WORD_SIZE;
	} else if (passing == PASSED_AS_FLOAT) {
		storage.reg = (uint16_t)x86_dwarf_of_vector((unsigned)place);
	} else {
		storage.reg =
			(uint16_t)x86_64_storage.dwarf_of_gpr(convention_windows.registers[place]);
	}
	return storage;
}

static void arrive(struct numbered_places *arrivals, uint32_t number, size_t place,
		   enum passing passing)
{
	struct storage storage = storage_of(place, passing);
	if (passing != PASSED_SOMEHOW)
		arrivals_add(arrivals, number, &storage, 1);
}

void dotnet_x86_lay_out_windows_arguments(const struct cil_method *method,
					  bool takes_generic_context,
					  struct argument_registers *out,
					  struct numbered_places *arrivals)
{
	const struct cil_signature *signature = method->signature;
	bool has_this = signature->convention & CONVENTION_HAS_THIS;
	if (has_this) {
		arrive(arrivals, 0, 0, PASSED_AS_INTEGER);
		argument_registers_add(out, ARGUMENT_THIS);
	}
	enum passing result = signature->result->element == ELEMENT_VOID
				      ? PASSED_AS_INTEGER
				      : passing_of(signature->result);
	if (result == PASSED_SOMEHOW)
		return;
	if (result == PASSED_BY_ADDRESS)
		argument_registers_add(out, ARGUMENT_RETURN_BUFFER);
	if (takes_generic_context)
		argument_registers_add(out, ARGUMENT_GENERIC_CONTEXT);
	size_t place = strlen(out->roles);
	for (uint32_t i = 0; i < signature->params->len; i++, place++) {
		enum passing passing = passing_of(signature->params->items[i]);
		arrive(arrivals, has_this + i, place, passing);
		if (place < convention_windows.register_count)
			argument_registers_add(out, passing == PASSED_AS_FLOAT ? ARGUMENT_UNUSED
									       : '1' + i);
	}
	argument_registers_add(out, ARGUMENT_END);
}
