#include "arch/x86/length.h"

#include <string.h>

#include "base/alloc.h"
#include "base/reader.h"

enum {
	ESCAPE = 0x0f,
	ESCAPE_38 = 0x38,
	ESCAPE_3A = 0x3a,
	PREFIX_OPERAND_SIZE = 0x66,
	PREFIX_ADDRESS_SIZE = 0x67,
	PREFIX_EVEX = 0x62,
	PREFIX_XOP = 0x8f,
	PREFIX_VEX3 = 0xc4,
	PREFIX_VEX2 = 0xc5,
	PREFIX_REX2 = 0xd5,
	REX_W = 0x08,
	REX2_MAP_1 = 0x80,
	OPCODE_VZEROUPPER = 0x77,
	OPCODE_JMPABS = 0xa1,
};

// What follows each opcode, 16 opcodes a row:
//   .  nothing              m  ModRM                 x  it is no opcode
//   b  an 8-bit number      B  ModRM and b           t  ModRM, and b for test
//   z  16 or 32 bits        Z  ModRM and z           T  ModRM, and z for test
//   w  16 bits              D  ModRM and 32 bits     e  w and b
//   v  16, 32 or 64 bits    a  an address            j  32 bits
// clang-format off
static const char MAP_0[] =
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
	"xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbjjxb...." "x.xx..tT......mm";
static const char MAP_1[] =
	"mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "bbbbxxxxmmmmmmmm" "......x.xxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"jjjjjjjjjjjjjjjj" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on

struct encoding {
	struct reader code;
	enum x86_mode mode;
	bool has_short_operand, has_short_address, is_wide;
	bool is_apx;
};

static uint8_t take_prefixes(struct encoding *e)
{
	static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					 0x66, 0x67, 0xf0, 0xf2, 0xf3};
	for (;;) {
		uint8_t byte = reader_u8(&e->code);
		bool is_rex = e->mode == X86_MODE_64 && (byte & 0xf0) == 0x40;
		if (!is_rex && !memchr(legacy, byte, sizeof(legacy)))
			return byte;
		e->is_wide = is_rex && byte & REX_W;
		e->has_short_operand |= byte == PREFIX_OPERAND_SIZE;
		e->has_short_address |= byte == PREFIX_ADDRESS_SIZE;
	}
}

// APX's map 4 has the old integer instructions, with shld and shrd moved to 24 and 2c.
static char map_4_form(uint8_t opcode)
{
	if (opcode == 0x24 || opcode == 0x2c)
		return 'B';
	if (opcode != 0xc6 && opcode != 0xc7 && strchr("BZtT", MAP_0[opcode]))
		return MAP_0[opcode];
	return 'm';
}

// After VEX, EVEX or XOP.
static char take_mapped_opcode(struct encoding *e, unsigned map, uint8_t prefix)
{
	uint8_t opcode = reader_u8(&e->code);
	if (prefix == PREFIX_XOP)
		return "BmDx"[map <= 10 ? map - 8 : 3];
	if (map == 1 && (opcode == OPCODE_VZEROUPPER || MAP_1[opcode] == 'B'))
		return MAP_1[opcode];
	if (map == 1)
		return 'm';
	if (map == 4 && prefix == PREFIX_EVEX)
		return map_4_form(opcode);
	return "xxmBxmmD"[map <= 7 ? map : 0];
}

static char take_evex(struct encoding *e)
{
	uint8_t first = reader_u8(&e->code), second = reader_u8(&e->code);
	unsigned map = first & 7;
	reader_u8(&e->code);
	e->is_wide = second & 0x80;
	e->has_short_operand = (second & 3) == 1;
	e->is_apx = e->mode == X86_MODE_64 && (map == 4 || first & 8);
	return take_mapped_opcode(e, map, PREFIX_EVEX);
}

static char take_rex2(struct encoding *e)
{
	uint8_t payload = reader_u8(&e->code), opcode = reader_u8(&e->code);
	e->is_wide = payload & REX_W;
	e->is_apx = true;
	if (payload & REX2_MAP_1)
		return MAP_1[opcode];
	e->has_short_address &= opcode != OPCODE_JMPABS;
	return MAP_0[opcode];
}

// The result is a letter of the tables above.
static char take_opcode(struct encoding *e)
{
	uint8_t byte = take_prefixes(e);
	uint8_t next = reader_left(&e->code) ? e->code.data[e->code.pos] : UINT8_MAX;
	// In 32-bit code these prefixes are les, lds and bound, unless a register would follow.
	bool may_be_prefix = e->mode == X86_MODE_64 || next >= 0xc0;
	if (byte == PREFIX_REX2 && e->mode == X86_MODE_64)
		return take_rex2(e);
	if (byte == PREFIX_EVEX || byte == PREFIX_VEX2 || byte == PREFIX_VEX3) {
		if (!may_be_prefix)
			return 'm';
		if (byte == PREFIX_EVEX)
			return take_evex(e);
		reader_take(&e->code, byte == PREFIX_VEX2 ? 1 : 2);
		return take_mapped_opcode(e, byte == PREFIX_VEX2 ? 1 : next & 0x1f, byte);
	}
	if (byte == PREFIX_XOP && (next & 0x1f) >= 8) {
		reader_take(&e->code, 2);
		return take_mapped_opcode(e, next & 0x1f, byte);
	}
	if (byte != ESCAPE)
		return MAP_0[byte];
	byte = reader_u8(&e->code);
	if (byte != ESCAPE_38 && byte != ESCAPE_3A)
		return MAP_1[byte];
	reader_u8(&e->code);
	return byte == ESCAPE_38 ? 'm' : 'B';
}

// Takes it with its SIB byte and its displacement. The result is its middle field.
static unsigned take_modrm(struct encoding *e)
{
	uint8_t modrm = reader_u8(&e->code);
	unsigned mod = modrm >> 6, base = modrm & 7;
	bool is_16_bit = e->mode == X86_MODE_32 && e->has_short_address;
	if (mod != 3 && base == 4 && !is_16_bit)
		base = reader_u8(&e->code) & 7;
	if (mod == 1)
		reader_u8(&e->code);
	else if (mod == 2 || (mod == 0 && base == (is_16_bit ? 6 : 5)))
		reader_take(&e->code, is_16_bit ? 2 : 4);
	return modrm >> 3 & 7;
}

static unsigned number_size(const struct encoding *e, char form, bool is_test)
{
	unsigned full = e->has_short_operand && !e->is_wide ? 2 : 4;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'j':
	case 'D':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return e->is_wide ? 8 : full;
	case 'a':
		return x86_word_size(e->mode) >> e->has_short_address;
	case 't':
		return is_test;
	case 'T':
		return is_test ? full : 0;
	default:
		return 0;
	}
}

void x86_measure(const uint8_t *code, size_t len, struct x86_insn *ret)
{
	struct encoding e = {reader_of(code, MIN(len, INSN_LENGTH_MAX)), .mode = ret->mode};
	char form = take_opcode(&e);
	bool is_test = strchr("mBZDtT", form) && take_modrm(&e) < 2;
	reader_take(&e.code, number_size(&e, form, is_test));
	if (e.code.failed && len < INSN_LENGTH_MAX) {
		ret->length = (uint8_t)len;
		ret->undecoded = X86_CUT_OFF;
	} else if (e.code.failed || form == 'x') {
		ret->length = 1;
		ret->undecoded = X86_NO_INSTRUCTION;
	} else {
		ret->length = (uint8_t)e.code.pos;
		ret->undecoded = e.is_apx ? X86_UNKNOWN_APX : X86_UNKNOWN;
	}
}
