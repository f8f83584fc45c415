// Writes .debug_info: one compilation unit, with its functions, their variables and their types.
// The unit's lines and address ranges are at offset 0 of .debug_line and .debug_ranges.
#pragma once

#include "debug_line.h"

struct jg_info_writer {
	struct jg_buffer *info, *locations; // .debug_info and .debug_loc, empty at first
	struct jg_line_writer *lines;	    // numbers the files
	// The offset of each type that has been written.
	uint32_t types[JG_POINTER_DEPTH_MAX + 1][JG_BASE_TYPE_COUNT];
};

void jg_info_writer_begin(struct jg_info_writer *writer, const char *unit_name);
void jg_info_writer_add(struct jg_info_writer *writer, const struct jg_function *function);
void jg_info_writer_finish(struct jg_info_writer *writer, struct jg_buffer *abbreviations);
