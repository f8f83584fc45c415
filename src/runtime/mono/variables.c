// The places of variables, which follow the line numbers in a method's debug record
// (mono_debug_add_method() in metadata/mono-debug.c). Mono writes them only where it also gives
// each variable one place for the whole method, and keeps every store to it.
#include "arch/isa.h"
#include "arch/storage.h"
#include "runtime/il.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/describe.h"
#include "runtime/mono/methods.h"
#include "runtime/mono/object_types.h"

// The high bits of MonoDebugVarInfo.index. The low ones are the CPU's own number of a register.
enum address_mode { IN_REGISTER = 0, AT_REGISTER = 1, BEHIND_SLOT = 4, MODE_SHIFT = 28 };

static void read_variable(const struct arch *arch, struct reader *r, uint32_t number, uint32_t size,
			  struct numbered_places *out)
{
	uint32_t index = (uint32_t)reader_uleb(r), mode = index >> MODE_SHIFT;
	uint32_t gpr = index - (mode << MODE_SHIFT);
	int32_t offset = (int32_t)reader_sleb(r);
	reader_uleb(r); // its size
	reader_uleb(r); // its live range, which is kept for a few variables only
	reader_uleb(r);
	reader_take(r, arch->word_size); // its MonoType
	if (r->failed || gpr >= (uint32_t)arch->isa->gpr_count ||
	    (mode != IN_REGISTER && mode != AT_REGISTER && mode != BEHIND_SLOT))
		return;
	struct storage part = {.kind = mode == IN_REGISTER ? STORED_IN_REGISTER
							   : STORED_AT_REGISTER,
			       .reg = (uint16_t)arch->storage->dwarf_of_gpr((int)gpr),
			       .offset = mode == IN_REGISTER ? 0 : offset,
			       .hop_count = mode == BEHIND_SLOT};
	vec_push(out, (struct numbered_place){number, {0, size}, 1, {part}});
}

bool mono_decode_variables(const struct arch *arch, struct reader r, uint32_t code_size,
			   struct numbered_places *out)
{
	if (!reader_u8(&r))
		return false;
	uint32_t number = 0;
	if (reader_u8(&r)) // it has a `this`
		read_variable(arch, &r, number++, code_size, out);
	for (int list = 0; list < 2; list++) // the parameters, and the locals
		for (uint64_t left = reader_uleb(&r); left && !r.failed; left--)
			read_variable(arch, &r, number++, code_size, out);
	return !r.failed;
}

// Gives the reason if there are none.
static const char *read_places(struct mono *mono, const struct mono_code *code, uint64_t address,
			       struct cil_variable_record *record)
{
	enum { VARIABLE_SIZE_MAX = 40 };
	if (code->aot)
		return "Mono's precompiled code has no record of its variables. With -O=-aot it is "
		       "compiled anew.";
	size_t size =
		(record->types->parameters.len + record->types->locals.len + 2) * VARIABLE_SIZE_MAX;
	uint8_t *copy = xmalloc(size);
	bool has_record = mono_decode_variables(
		mono->cpu->arch,
		reader_of(copy, address ? target_read_some(mono->target, address, copy, size) : 0),
		record->method->size, &record->places);
	free(copy);
	return has_record ? NULL
			  : "Mono records variables only in a process that is started with "
			    "--debug=mdb-optimizations.";
}

void mono_read_method_variables(struct runtime *rt, const struct method *method,
				struct code_variables *out)
{
	struct mono *mono = mono_of(rt);
	struct mono_code code;
	if ((method->kind != KIND_JIT && method->kind != KIND_PRECOMPILED) ||
	    !mono_code_of(mono, method, &code) || !mono_objects(mono))
		return;
	bool is_exact;
	const struct cil_method *own = mono_own_method(mono, &code, &is_exact);
	struct cil_code il = {0};
	struct error *err = rt->ops->il->read(rt, method, &il);
	struct method_types types = {0};
	if (!err && il.method &&
	    cil_method_types(mono->objects, own ? own : il.method, is_exact, il.locals, &types)) {
		struct code_positions positions = {0};
		uint64_t recorded = mono_read_il_map(mono, method, &code, &positions);
		struct cil_variable_record record = {
			method,	    &il,
			&types,	    mono_image_symbols(mono, mono_code_origin(mono, &code).image),
			&positions, .homes_arguments = true};
		out->why_missing = read_places(mono, &code, recorded, &record);
		mono_lay_out_arguments(mono, own ? own : il.method, own,
				       &(struct argument_registers){0}, &record.arrivals);
		cil_variables_make(&record, out);
		code_positions_deinit(&positions);
	}
	error_destroy(err);
	method_types_deinit(&types);
	cil_code_deinit(&il);
}
