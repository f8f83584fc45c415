// The places of variables, which follow the bounds in a method's debug information (NativeVarInfo
// in inc/cordebuginfo.h; DoNativeVarInfo() in vm/debuginfostore.cpp).
#include "arch/storage.h"
#include "base/sorted.h"
#include "runtime/dotnet/cpu.h"
#include "runtime/dotnet/debug_info.h"
#include "runtime/dotnet/describe.h"
#include "runtime/dotnet/object_types.h"
#include "runtime/il.h"

enum { NUMBER_BIAS = 4 }; // below it are hidden arguments, and the JIT's own temporaries

enum location_type {
	IN_REGISTER,
	BEHIND_REGISTER,
	IN_FLOAT_REGISTER,
	ON_STACK,
	BEHIND_STACK,
	IN_TWO_REGISTERS,
	IN_REGISTER_AND_STACK,
	IN_STACK_AND_REGISTER,
	ON_STACK_TWICE,
	ON_FLOAT_STACK,
	AMONG_VARARGS,
};

struct decoder {
	struct bits bits;
	const struct dotnet_cpu *cpu;
	bool is_from_10;
};

static struct storage take_register(struct decoder *d, enum storage_kind kind, bool is_float)
{
	int reg = d->cpu->variable_register(take_number(&d->bits), is_float, d->is_from_10);
	return reg == NO_DWARF_REGISTER ? (struct storage){0}
					: (struct storage){kind, .reg = (uint16_t)reg};
}

static struct storage take_slot(struct decoder *d)
{
	struct storage slot = take_register(d, STORED_AT_REGISTER, false);
	uint32_t signed_offset = take_number(&d->bits);
	slot.offset = signed_offset & 1 ? -(int64_t)(signed_offset >> 1) : signed_offset >> 1;
	return slot;
}

// On 64 bits a value is split only in a prologue, where the calling convention says as much.
static struct storage take_location(struct decoder *d)
{
	uint32_t type = take_number(&d->bits);
	struct storage part = {0};
	if (type <= IN_FLOAT_REGISTER)
		part = take_register(d, STORED_IN_REGISTER, type == IN_FLOAT_REGISTER);
	else if (type <= BEHIND_STACK || type == ON_STACK_TWICE)
		part = take_slot(d);
	else if (type > AMONG_VARARGS)
		d->bits.bytes.failed = true;
	else
		for (int left = type >= ON_FLOAT_STACK	   ? 1
				: type == IN_TWO_REGISTERS ? 2
							   : 3;
		     left; left--)
			take_number(&d->bits);
	part.hop_count = type == BEHIND_REGISTER || type == BEHIND_STACK;
	return part;
}

void dotnet_decode_variables(const struct dotnet_cpu *cpu, struct bytes encoded, bool is_from_10,
			     struct numbered_places *out)
{
	struct decoder d = {{.bytes = reader_of(encoded.data, encoded.len)}, cpu, is_from_10};
	for (uint32_t count = take_number(&d.bits); count; count--) {
		struct numbered_place place = {.range.start = take_number(&d.bits),
					       .part_count = 1};
		place.range.end = place.range.start + take_number(&d.bits);
		uint32_t biased = take_number(&d.bits);
		place.number = biased - NUMBER_BIAS;
		place.parts[0] = take_location(&d);
		if (d.bits.bytes.failed)
			break;
		if (biased >= NUMBER_BIAS && place.parts[0].kind)
			vec_push(out, place);
	}
}

// A profiler's IL has locals of its own.
static const struct cil_symbols *find_symbols(struct dotnet *dn, const struct dotnet_code *code)
{
	struct dotnet_module *module;
	uint32_t row;
	return dotnet_definition_of(dn, code, &module, &row) &&
			       (code->image ||
				!dotnet_rewritten_il(dn, &code->desc, code->body.address))
		       ? dotnet_module_symbols(dn, module)
		       : NULL;
}

// Of a struct that is passed by its address, the JIT records a register with that address as if it
// held the struct. Windows passes most structs so, so where the way is not known, no place is.
static void mend_passed_by_address(struct dotnet *dn, struct cil_variable_record *record)
{
	const struct numbered_place *arrivals = record->arrivals.items;
	size_t kept = 0;
	vec_each (place, &record->places) {
		size_t index = (size_t)place->number - (record->types->self != NULL);
		if (place->parts->kind == STORED_IN_REGISTER && !place->parts->hop_count &&
		    index < record->types->parameters.len &&
		    record->types->parameters.items[index]->kind == TYPE_STRUCT) {
			size_t at =
				BISECT(i, record->arrivals.len, arrivals[i].number < place->number);
			if (at < record->arrivals.len && arrivals[at].number == place->number)
				place->parts->hop_count = arrivals[at].parts->hop_count;
			else if (target_is_windows(dn->target))
				continue;
		}
		record->places.items[kept++] = *place;
	}
	record->places.len = kept;
}

void dotnet_read_variables(struct runtime *rt, const struct method *method,
			   struct code_variables *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return;
	const struct cil_method *exact = dotnet_exact_method(dn, method, &code);
	struct cil_code il = {0};
	struct error *err = rt->ops->il->read(rt, method, &il);
	struct method_types types = {0};
	if (!err && il.method &&
	    cil_method_types(dotnet_objects(dn), exact ? exact : il.method, exact, il.locals,
			     &types)) {
		struct method_version version = {0};
		dotnet_read_version(rt, method, &version);
		struct code_positions positions = {0};
		struct cil_variable_record record = {
			method,
			&il,
			&types,
			find_symbols(dn, &code),
			&positions,
			.is_optimised = version.tier && version.tier->is_optimised,
			.loosens_fields = !version.tier || version.tier->is_optimised,
			.moves_referents = true};
		dotnet_read_maps(dn, &code, &positions, &record.places);
		dotnet_lay_out_arguments(dn, exact ? exact : il.method,
					 &(struct argument_registers){0}, &record.arrivals);
		mend_passed_by_address(dn, &record);
		if (tier_is_osr(version.tier)) // that is entered in the middle of another's frame
			record.arrivals.len = 0;
		if (!positions.len && code.desc.kind == DESC_DYNAMIC)
			out->why_missing = ".NET records the variables of a DynamicMethod only in "
					   "a process that "
					   "is started with DOTNET_TrackDynamicMethodDebugInfo=1.";
		cil_variables_make(&record, out);
		code_positions_deinit(&positions);
	}
	error_destroy(err);
	method_types_deinit(&types);
	cil_code_deinit(&il);
}
