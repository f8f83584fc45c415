#include "select/address.h"

#include <strings.h>

#include "arch/arch.h"
#include "arch/insn.h"
#include "base/text.h"

enum { BARE_HEX_DIGITS_MIN = 8 };

// WinDbg joins the halves of an address with a backtick.
static bool parse_digits(const char *text, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;
	for (const char *at = text; *at; at++) {
		if (*at == '`' && base == 16 && at > text && strlen(at) == 9)
			continue;
		unsigned digit = (unsigned)text_hex_digit(*at); // beyond any base if it is none
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*ret = value;
	return *text != '\0';
}

// A 32-bit program that prints a pointer as a 64-bit number may extend its sign.
static uint64_t without_sign(struct program *program, uint64_t address)
{
	unsigned size = program_info(program)->arch->word_size;
	return insn_sign_extend((int64_t)address, size) == (int64_t)address
		       ? insn_truncate((int64_t)address, size)
		       : address;
}

static bool parse_address(struct program *program, const char *text, unsigned base, uint64_t *ret)
{
	if (!parse_digits(text, base, ret))
		return false;
	*ret = without_sign(program, *ret);
	return true;
}

static int plausibility(struct program *program, uint64_t address)
{
	struct address_info info;
	struct error *err = program_address_info(program, address, &info);
	int score = err ? 0 : (info.kind != KIND_UNMAPPED) + (info.method || info.hop_count);
	error_destroy(err);
	return score;
}

enum address_form program_parse_address(struct program *program, const char *word, uint64_t *ret)
{
	if (strncasecmp(word, "0x", 2) == 0)
		return parse_address(program, word + 2, 16, ret) ? SURELY_AN_ADDRESS
								 : NOT_AN_ADDRESS;
	uint64_t hex = 0;
	uint64_t decimal = 0;
	bool is_hex = parse_address(program, word, 16, &hex);
	bool is_decimal = parse_address(program, word, 10, &decimal);
	if (!is_decimal && (!is_hex || strlen(word) < BARE_HEX_DIGITS_MIN))
		return NOT_AN_ADDRESS;
	bool prefer_decimal = is_decimal && (!is_hex || plausibility(program, decimal) >
								plausibility(program, hex));
	*ret = prefer_decimal ? decimal : hex;
	return strchr(word, '`') ? SURELY_AN_ADDRESS : MAYBE_AN_ADDRESS;
}
