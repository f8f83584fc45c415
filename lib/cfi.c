#include "cfi.h"

#include "dwarf_constants.h"

static uint64_t padded_size(const struct jg_function *function)
{
	return (function->size + 7) & ~7u;
}

void jg_cfi_put_common(struct jg_buffer *table, enum jg_cfi_format format)
{
	size_t start = jg_begin_length(table);
	jg_put_u32(table, format == JG_DEBUG_FRAME ? UINT32_MAX : 0);
	jg_put_u8(table, 1); // version
	jg_put_string(table, format == JG_DEBUG_FRAME ? "" : "zR");
	jg_put_uleb(table, 1);	// unit of code offsets
	jg_put_sleb(table, -8); // unit of stack offsets
	jg_put_u8(table, JG_RETURN_COLUMN);
	if (format != JG_DEBUG_FRAME)
		JG_PUT_BYTES(table, 1,
			     format == JG_EH_FRAME ? DW_EH_PE_absptr
						   : DW_EH_PE_pcrel | DW_EH_PE_sdata4);
	JG_PUT_BYTES(table, DW_CFA_def_cfa, jg_dwarf_register(JG_SP), JG_CALL_PUSH);
	if (JG_CALL_PUSH)
		JG_PUT_BYTES(table, DW_CFA_offset | JG_RETURN_COLUMN, 1);
	jg_pad(table, start);
	jg_end_length(table, start);
}

void jg_cfi_put_function(struct jg_buffer *table, enum jg_cfi_format format,
			 const struct jg_function *function)
{
	size_t start = jg_begin_length(table);
	// The CIE: by its offset in .debug_frame, by the distance back to it in .eh_frame.
	jg_put_u32(table, format == JG_DEBUG_FRAME ? 0 : table->size);
	if (format == JG_EH_FRAME_AFTER_CODE) {
		jg_put_u32(table, -(padded_size(function) + table->size));
		jg_put_u32(table, function->size);
	} else {
		jg_put_u64(table, function->address);
		jg_put_u64(table, function->size);
	}
	if (format != JG_DEBUG_FRAME)
		jg_put_uleb(table, 0); // no augmentation data
	jg_put(table, function->frame_rules, function->frame_rules_size);
	jg_pad(table, start);
	jg_end_length(table, start);
}

size_t jg_cfi_put_indexed(struct jg_buffer *table, const struct jg_function *function)
{
	jg_cfi_put_common(table, JG_EH_FRAME_AFTER_CODE);
	size_t entry = table->size;
	jg_cfi_put_function(table, JG_EH_FRAME_AFTER_CODE, function);
	jg_put_u32(table, 0);

	size_t header = table->size;
	// The version, and how the three fields that follow are encoded.
	JG_PUT_BYTES(table, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
		     DW_EH_PE_datarel | DW_EH_PE_sdata4);
	jg_put_u32(table, -table->size); // .eh_frame
	jg_put_u32(table, 1);		 // pairs of code and entry
	jg_put_u32(table, -(padded_size(function) + header));
	jg_put_u32(table, entry - header);
	return table->size - header;
}
