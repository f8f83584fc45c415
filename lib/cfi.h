// Tables of call frame information: one common entry (CIE), then an entry (FDE) a function.
#pragma once

#include "buffer.h"
#include "function.h"

enum jg_cfi_format {
	JG_DEBUG_FRAME,
	JG_EH_FRAME,
	// With addresses that count from the table, which follows the one function that it
	// describes at the next multiple of 8.
	JG_EH_FRAME_AFTER_CODE,
};

// Where an FDE holds the 64-bit size of its code, in the first two formats.
enum { JG_FDE_CODE_SIZE_OFFSET = 16 };

// `table` is empty.
void jg_cfi_put_common(struct jg_buffer *table, enum jg_cfi_format format);
void jg_cfi_put_function(struct jg_buffer *table, enum jg_cfi_format format,
			 const struct jg_function *function);
// Writes all of JG_EH_FRAME_AFTER_CODE and then its .eh_frame_hdr, whose size it returns.
size_t jg_cfi_put_indexed(struct jg_buffer *table, const struct jg_function *function);
