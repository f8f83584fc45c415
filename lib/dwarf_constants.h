// The numbers of DWARF 4, chapter 7, that the writers use. libc has no header for them.
#pragma once

#include <stdint.h>

#include <jitglass/jitglass.h>

enum {
	DWARF_VERSION = 4,

	DW_TAG_formal_parameter = 0x05,
	DW_TAG_pointer_type = 0x0f,
	DW_TAG_compile_unit = 0x11,
	DW_TAG_base_type = 0x24,
	DW_TAG_subprogram = 0x2e,
	DW_TAG_variable = 0x34,

	DW_AT_location = 0x02,
	DW_AT_name = 0x03,
	DW_AT_byte_size = 0x0b,
	DW_AT_stmt_list = 0x10,
	DW_AT_low_pc = 0x11,
	DW_AT_high_pc = 0x12,
	DW_AT_language = 0x13,
	DW_AT_producer = 0x25,
	DW_AT_prototyped = 0x27,
	DW_AT_artificial = 0x34,
	DW_AT_decl_file = 0x3a,
	DW_AT_decl_line = 0x3b,
	DW_AT_encoding = 0x3e,
	DW_AT_external = 0x3f,
	DW_AT_frame_base = 0x40,
	DW_AT_type = 0x49,
	DW_AT_ranges = 0x55,

	DW_FORM_addr = 0x01,
	DW_FORM_data4 = 0x06,
	DW_FORM_string = 0x08,
	DW_FORM_data1 = 0x0b,
	DW_FORM_udata = 0x0f,
	DW_FORM_ref4 = 0x13,
	DW_FORM_sec_offset = 0x17,
	DW_FORM_exprloc = 0x18,
	DW_FORM_flag_present = 0x19,

	DW_ATE_boolean = 0x02,
	DW_ATE_float = 0x04,
	DW_ATE_signed = 0x05,
	DW_ATE_signed_char = 0x06,
	DW_ATE_unsigned = 0x07,

	DW_LANG_C99 = 0x0c,

	DW_OP_reg0 = 0x50,
	DW_OP_breg0 = 0x70,
	DW_OP_regx = 0x90,
	DW_OP_fbreg = 0x91,
	DW_OP_call_frame_cfa = 0x9c,

	DW_LNS_advance_pc = 2,
	DW_LNS_advance_line = 3,
	DW_LNS_set_file = 4,
	DW_LNS_set_prologue_end = 10,
	DW_LNE_end_sequence = 1,
	DW_LNE_set_address = 2,

	DW_CFA_advance_loc2 = 0x03,
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_offset_extended = 0x05,
	DW_CFA_restore_extended = 0x06,
	DW_CFA_AARCH64_negate_ra_state = 0x2d,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,

	// Pointer encodings of .eh_frame (Linux Standard Base 5.0, section 10.5).
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_sdata4 = 0x0b,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_datarel = 0x30,
};
