// From code to IL offsets, by the map that the compiler left, and on to source lines.
#include "runtime/dotnet/debug_info.h"
#include "runtime/dotnet/describe.h"

enum {
	// In JIT code, a byte of these flags comes first, and then the parts that it announces.
	HAS_PATCHPOINTS = 1,
	HAS_INLINE_TREE = 2,

	IL_BIAS = 3, // makes the special offsets positive
	SOURCE_IS_CALL = 0x10,
	PACKED_SOURCE_IS_CALL = 1,
	PACKED_SOURCE_BITS = 2,
	PACKED_IMAGE_VERSION = 16,
	SIZES_SIZE_MAX = 24,
};

// In place of the size of the bounds, where a profiler rewrote the IL.
#define HAS_ORIGINAL_BOUNDS UINT32_MAX

// Where the bounds lie. Those of a rewritten method are also given for its original IL.
struct bounds_extent {
	size_t start, size;
	size_t variables_size; // they come next
};

static struct bounds_extent find_bounds(struct bytes debug_info)
{
	struct bits bits = {.bytes = reader_of(debug_info.data, debug_info.len)};
	size_t skipped = 0, size = take_number(&bits);
	if (size == HAS_ORIGINAL_BOUNDS) {
		skipped = take_number(&bits);
		size = take_number(&bits);
	}
	size_t variables_size = take_number(&bits);
	return (struct bounds_extent){bits.bytes.pos + skipped, bits.bytes.failed ? 0 : size,
				      variables_size};
}

static void add_bound(struct code_positions *out, uint32_t offset, uint32_t biased_il)
{
	static const int32_t special[IL_BIAS] = {IL_EPILOGUE, IL_PROLOGUE, IL_UNMAPPED};
	struct code_position position = {
		.offset = offset,
		.il_offset = biased_il < IL_BIAS ? special[biased_il]
						 : (int32_t)((biased_il - IL_BIAS) & INT32_MAX),
	};
	// Of the IL that produced no code, only the last says what the code here is.
	if (out->len && vec_last(out)->offset == offset)
		out->len--;
	vec_push(out, position);
}

void decode_il_map(struct bytes debug_info, bool bit_packed, struct code_positions *out)
{
	struct bounds_extent extent = find_bounds(debug_info);
	struct reader whole = reader_of(debug_info.data, debug_info.len);
	reader_seek(&whole, extent.start);
	struct bits bits = {.bytes = reader_sub(&whole, extent.size)};
	uint32_t count = take_number(&bits), offset_bits = 0, il_bits = 0;
	if (bit_packed) {
		offset_bits = take_number(&bits) % 32 + 1;
		il_bits = take_number(&bits) % 32 + 1;
		align_to_byte(&bits);
	}
	for (uint32_t offset = 0; count; count--) {
		bool is_call = bit_packed &&
			       (take_bits(&bits, PACKED_SOURCE_BITS) & PACKED_SOURCE_IS_CALL);
		uint32_t step = bit_packed ? take_bits(&bits, offset_bits) : take_number(&bits);
		uint32_t il = bit_packed ? take_bits(&bits, il_bits) : take_number(&bits);
		is_call |= !bit_packed && (take_number(&bits) & SOURCE_IS_CALL);
		if (bits.bytes.failed || __builtin_add_overflow(offset, step, &offset))
			break;
		if (!is_call) // these are for debuggers that show a call's result
			add_bound(out, offset, il);
	}
}

struct debug_info_parts dotnet_find_debug_info(struct dotnet *dn, const struct dotnet_body *body)
{
	struct debug_info_parts parts = {0};
	const struct dotnet_layout *at = &dn->layout;
	uint64_t info = dotnet_word(dn, body->header + at->header_debug_info);
	if (!info)
		return parts;
	if (*at->unknown_debug_info) {
		diagnostics_partial(
			dn->diagnostics,
			"IL offsets and source lines are not shown: the DebugInfo contract "
			"of this .NET has version %s, and only 1 is known",
			at->unknown_debug_info);
		return parts;
	}
	uint8_t flags = target_u8(dn->target, info++);
	if (flags & HAS_PATCHPOINTS)
		info += at->patchpoint_size +
			target_u32(dn->target, info + at->patchpoint_locals) * sizeof(uint32_t);
	if (flags & HAS_INLINE_TREE) {
		parts.inline_tree_size = target_u32(dn->target, info);
		parts.inline_tree = info + sizeof(uint32_t);
		info = parts.inline_tree + parts.inline_tree_size;
	}
	parts.maps = info;
	return parts;
}

static void copy_maps_of_body(struct dotnet *dn, const struct dotnet_body *body,
			      bool with_variables, struct strbuf *out)
{
	uint64_t info = dotnet_find_debug_info(dn, body).maps;
	if (!info)
		return;
	uint8_t sizes[SIZES_SIZE_MAX];
	struct bounds_extent extent = find_bounds(
		(struct bytes){sizes, target_read_some(dn->target, info, sizes, sizeof(sizes))});
	size_t size = extent.start + extent.size + (with_variables ? extent.variables_size : 0);
	if (size > DEBUG_INFO_SIZE_MAX || !dotnet_read_bytes(dn, info, size, out))
		strbuf_truncate(out, 0);
}

void dotnet_read_maps(struct dotnet *dn, const struct dotnet_code *code,
		      struct code_positions *positions, struct numbered_places *places)
{
	struct strbuf copy = {0};
	if (!code->image)
		copy_maps_of_body(dn, &code->body, places, &copy);
	struct bytes maps =
		code->image ? image_debug_info_of(code->image, code->entry) : bytes_of(&copy);
	bool is_from_10 = code->image ? code->image->major_version >= PACKED_IMAGE_VERSION
				      : dn->layout.major >= 10;
	decode_il_map(maps, is_from_10, positions);
	if (places) {
		struct bounds_extent extent = find_bounds(maps);
		struct reader r = reader_of(maps.data, maps.len);
		reader_seek(&r, extent.start + extent.size);
		r = reader_sub(&r, extent.variables_size);
		dotnet_decode_variables(dn->cpu, (struct bytes){r.data, r.len}, is_from_10, places);
	}
	strbuf_deinit(&copy);
}

const struct cil_symbols *dotnet_module_symbols(struct dotnet *dn, struct dotnet_module *module)
{
	if (module->origin == MODULE_EMITTED)
		return NULL;
	diagnostics_warn_error(dn->diagnostics,
			       cil_symbols_seek(&module->symbols, &module->image, &module->md,
						module->path, dotnet_map_file, dn));
	return &module->symbols;
}

void dotnet_read_il_lines(struct dotnet *dn, struct dotnet_module *module, uint32_t row,
			  struct il_lines *out)
{
	out->len = 0;
	if (dotnet_module_symbols(dn, module))
		cil_symbols_read_lines(&module->symbols, row, out);
}

static void add_lines(struct dotnet *dn, const struct dotnet_code *code, struct code_positions *out)
{
	struct dotnet_module *module;
	uint32_t row;
	if (dotnet_has_other_il(dn, code) || !dotnet_definition_of(dn, code, &module, &row))
		return;
	struct il_lines lines = {0};
	dotnet_read_il_lines(dn, module, row, &lines);
	vec_each (position, out) {
		// The method's own prologue counts to its first line; a funclet's to none.
		bool is_entry = position->offset == 0 && position->il_offset == IL_PROLOGUE;
		const struct il_line *line =
			position->il_offset >= 0 ? il_line_at(&lines, (uint32_t)position->il_offset)
			: is_entry		 ? il_line_at(&lines, 0)
						 : NULL;
		position->file = line ? line->file : NULL;
		position->line = line ? line->line : 0;
	}
	vec_deinit(&lines);
}

void dotnet_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			   struct code_positions *out)
{
	struct dotnet *dn = dotnet_of(rt);
	struct dotnet_code code;
	if (!dotnet_find_code(dn, method, &code))
		return;
	dotnet_read_maps(dn, &code, out, NULL);
	if (with_lines && out->len)
		add_lines(dn, &code, out);
}

bool dotnet_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret)
{
	vec_each (module, &dotnet_of(rt)->modules) {
		*ret = cil_symbols_embedded_source(&(*module)->symbols, file);
		if (ret->len)
			return true;
	}
	return false;
}
