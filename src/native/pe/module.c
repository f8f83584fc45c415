#include "native/pe/module.h"

#include "arch/stack_effect.h"
#include "base/sorted.h"
#include "base/text.h"
#include "native/pe/functions.h"
#include "target/code.h"
#include "target/pe/module.h"

enum {
	TABLE_SIZE_MAX = 1 << 26,
	EXPORTS_MAX = 1 << 16,
	EXPORT_NAME_MAX = 4096,
	EXPORT_COUNTS = 20, // in the directory, followed by its three tables
	LEAF_SIZE_MAX = 1024,
	CHAIN_MAX = 32,
	UNWIND_IS_CHAINED = 4 << 3,
	UNWIND_HEADER_SIZE = 4,
};

struct pe_module {
	struct native_module base;
	struct target *target;
	uint64_t start;
	struct pe_directory exports;
	bool has_functions; // and so all code outside them is leaves
	struct bytes functions;
	uint8_t *copy; // of those, unless they can be used in place
};

struct exports {
	uint32_t function_count, name_count, functions, names, ordinals;
};

static struct pe_module *pe_of(struct native_module *module)
{
	return (struct pe_module *)module;
}

static void init(struct native_module *base)
{
	struct pe_module *module = pe_of(base);
	struct target *target = module->target = base->native->target;
	uint8_t page[TARGET_PAGE_SIZE];
	struct pe_image pe;
	module->start = base->module->start;
	if (!pe_read_headers(target, base->module, page, &pe))
		return;
	module->exports = pe_directory(&pe, PE_DIRECTORY_EXPORTS);
	struct pe_directory table = pe_directory(&pe, PE_DIRECTORY_FUNCTIONS);
	// Other CPUs have no such table, or one with other entries.
	if (table.size > TABLE_SIZE_MAX || !target_arch(target)->frames->leave_runtime_function)
		return;
	module->functions = target_view(target, module->start + table.rva, table.size);
	if (table.size && !module->functions.len) {
		module->copy = xmalloc(table.size);
		if (target_read(target, module->start + table.rva, module->copy, table.size))
			module->functions = (struct bytes){module->copy, table.size};
	}
	module->has_functions = module->functions.len == table.size;
}

static void deinit(struct native_module *module)
{
	free(pe_of(module)->copy);
}

// Follows a part that was split off its function to the entry of that, or else gives it back.
static struct runtime_function first_part(struct pe_module *module, struct runtime_function part)
{
	for (int links = 0; links < CHAIN_MAX; links++) {
		uint64_t data = module->start + part.unwind, next = data - 1;
		if (!(part.unwind & 1)) {
			if (!(target_u8(module->target, data) & UNWIND_IS_CHAINED))
				break;
			unsigned slots = target_u8(module->target, data + 2);
			next = data + UNWIND_HEADER_SIZE + (slots + slots % 2) * sizeof(uint16_t);
		}
		if (!target_read(module->target, next, &part, sizeof(part)))
			break;
	}
	return part;
}

// The parts that follow a function's first one directly count as one range with it.
static bool function_at(struct native_module *base, uint64_t address, struct cfi_program *ret)
{
	struct pe_module *module = pe_of(base);
	struct runtime_function found;
	if (!pe_function_at(module->functions, address - module->start, &found))
		return false;
	uint32_t owner = first_part(module, found).begin;
	uint32_t after = pe_functions_up_to(module->functions, found.begin);
	for (uint32_t i = after; i > 1 && found.begin != owner; i--) {
		struct runtime_function before = pe_function(module->functions, i - 2);
		if (before.end != found.begin || first_part(module, before).begin != owner)
			break;
		found.begin = before.begin;
	}
	for (; after < pe_function_count(module->functions); after++) {
		struct runtime_function next = pe_function(module->functions, after);
		if (next.begin != found.end || first_part(module, next).begin != owner)
			break;
		found.end = next.end;
	}
	*ret = (struct cfi_program){.start = module->start + found.begin,
				    .size = found.end - found.begin};
	return found.begin < found.end;
}

// A function that needs no unwind data has no entry.
static uint32_t measure_leaf(struct pe_module *module, uint64_t start)
{
	uint64_t max = LEAF_SIZE_MAX;
	uint32_t next = pe_functions_up_to(module->functions, start - module->start);
	if (next < pe_function_count(module->functions))
		max = MIN(max, module->start + pe_function(module->functions, next).begin - start);
	return (uint32_t)target_measure_code(module->target, start, max);
}

static uint32_t measure_function(struct native_module *module, uint64_t address)
{
	struct cfi_program range;
	if (!function_at(module, address, &range))
		return measure_leaf(pe_of(module), address);
	return (uint32_t)(range.start + range.size - address);
}

static struct exports read_exports(struct pe_module *module)
{
	struct exports exports;
	if (!module->exports.size ||
	    !target_read(module->target, module->start + module->exports.rva + EXPORT_COUNTS,
			 &exports, sizeof(exports)))
		return (struct exports){0};
	exports.name_count = MIN(exports.name_count, EXPORTS_MAX);
	return exports;
}

// The RVA of the export with that place among the names; 0 if it is another library's.
static uint32_t read_export(struct pe_module *module, const struct exports *exports, uint64_t index,
			    struct strbuf *name)
{
	struct target *target = module->target;
	uint64_t start = module->start;
	uint32_t text = target_u32(target, start + exports->names + index * sizeof(uint32_t));
	uint64_t ordinal = target_u16(target, start + exports->ordinals + index * sizeof(uint16_t));
	uint32_t rva = target_u32(target, start + exports->functions + ordinal * sizeof(uint32_t));
	strbuf_truncate(name, 0);
	bool is_own = text && target_read_string(target, start + text, EXPORT_NAME_MAX, name) &&
		      name->len && ordinal < exports->function_count &&
		      rva - module->exports.rva >= module->exports.size;
	return is_own && rva < module->base.module->end - start ? rva : 0;
}

// The names are sorted.
static bool find_symbol(struct native_module *base, const char *name, bool exported_only,
			struct native_symbol *ret)
{
	(void)exported_only;
	struct pe_module *module = pe_of(base);
	struct exports exports = read_exports(module);
	struct strbuf text = {0};
	size_t index = BISECT(
		i, exports.name_count,
		(read_export(module, &exports, i, &text), strcmp(strbuf_text(&text), name) < 0));
	uint32_t rva = index < exports.name_count ? read_export(module, &exports, index, &text) : 0;
	bool found = rva && strcmp(text.data, name) == 0;
	strbuf_deinit(&text);
	if (!found)
		return false;
	*ret = (struct native_symbol){arena_strdup(&base->native->arena, name),
				      .address = module->start + rva};
	ret->is_function = target_is_executable(module->target, ret->address);
	ret->size = ret->is_function ? measure_function(base, ret->address) : 0;
	return true;
}

// Each system call has two names, and programs use the one that starts with Nt.
static void list_symbols(struct native_module *base)
{
	struct pe_module *module = pe_of(base);
	struct exports exports = read_exports(module);
	struct strbuf name = {0};
	for (uint32_t i = 0; i < exports.name_count; i++) {
		uint32_t rva = read_export(module, &exports, i, &name);
		if (rva)
			vec_push(&base->symbols,
				 (struct indexed_symbol){
					 .address = rva,
					 .name = arena_strdup(&base->native->arena, name.data),
					 .rank = name.data[0] != '_' &&
						 !text_starts_with(name.data, "Zw"),
					 .is_function = target_is_executable(module->target,
									     module->start + rva)});
	}
	strbuf_deinit(&name);
}

// A jump between the parts of one function is not a tail call, and so ends no epilogue.
static bool jumps_within(struct pe_module *module, struct runtime_function part, uint64_t pc)
{
	struct stack_effect effect;
	struct runtime_function other;
	if (!target_stack_effect(module->target, pc, &effect) || effect.flow != FLOW_JUMP ||
	    !effect.has_target ||
	    !pe_function_at(module->functions, effect.target - module->start, &other))
		return false;
	uint32_t owner = first_part(module, part).begin;
	return first_part(module, other).begin == owner && effect.target != module->start + owner;
}

static bool is_in_kernel_entry(struct native_module *module, const char *name, uint64_t pc)
{
	struct native_symbol symbol;
	return module_is_library(module->module, "ntdll") &&
	       find_symbol(module, name, true, &symbol) && pc - symbol.address < symbol.size;
}

static enum step step(struct native_module *base, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	struct pe_module *module = pe_of(base);
	if (!capture->arch->frames->leave_runtime_function)
		return is_in_kernel_entry(base, "RtlUserThreadStart", frame_lookup_pc(frame))
			       ? STEP_OUTERMOST
			       : STEP_NO_DATA;
	if (!module->has_functions)
		return STEP_BAD_DATA;
	struct runtime_function function;
	struct frame_state from = *frame;
	enum step outcome;
	if (pe_function_at(module->functions, frame_lookup_pc(frame) - module->start, &function)) {
		from.after_call =
			from.after_call || jumps_within(module, function, frame_pc(frame));
		if (function.unwind & 1) // it shares all the data of another entry
			target_read(module->target, module->start + function.unwind - 1, &function,
				    sizeof(function));
		outcome = frame_step_runtime_function(module->target, module->start, function,
						      capture, &from, caller);
	} else {
		outcome = frame_return(capture, &from, caller);
	}
	// Wine's unwind data does not say that an exception has interrupted the caller.
	if (is_in_kernel_entry(base, "KiUserExceptionDispatcher", frame_lookup_pc(&from)))
		caller->after_call = false;
	bool is_first = outcome == STEP_DONE && caller->after_call && !frame_pc(caller) &&
			module_is_library(base->module, "ntdll");
	return is_first ? STEP_OUTERMOST : outcome;
}

const struct native_format pe_native_format = {
	.module_format = &pe_module_format,
	.state_size = sizeof(struct pe_module),
	.init = init,
	.deinit = deinit,
	.find_symbol = find_symbol,
	.list_symbols = list_symbols,
	.measure_function = measure_function,
	.cfi_at = function_at,
	.step = step,
};
