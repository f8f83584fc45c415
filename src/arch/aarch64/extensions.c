// The instructions from Armv8.1 on that JITs and C libraries use, and that Capstone 4 lacks. The
// encodings are those of the Arm Architecture Reference Manual for A-profile, section C4.
#include "arch/aarch64/insn.h"
#include "base/text.h"

// In a text, these stand for fields of the word:
//	$d $n $m $a	the register at bit 0, 5, 16 or 10; for $D and $N, 31 is sp
//	$e $f		the register after that at bit 0 or 16
//	$w $W		x or w: by bits 30 and 31, or by bit 30
//	$b		b or h, by bits 30 and 31
//	$A $c $L $l	a for acquire, at bit 23 or 22; l for release, at bit 22 or 15
//	$o		the operation of an atomic instruction
//	$9 $g		an offset of 9 bits, in bytes or in granules
//	$u		an immediate of 16 bits
//	$v $8		an arrangement: of the size at bit 22, or of bytes
//	$i		a lane, in bits 11 and 21
// clang-format off
static const struct encoding {
	uint32_t mask, value;
	const char *text;
} encodings[] = {
	{0xffff0000, 0x00000000, "udf #$u"},

	// Atomics.
	{0x3fa08c1f, 0x3820001f, "st$o$L$b $w$m, [x$N]"},
	{0x3f208c00, 0x38200000, "ld$o$A$L$b $w$m, $w$d, [x$N]"},
	{0x3f20fc00, 0x38208000, "swp$A$L$b $w$m, $w$d, [x$N]"},
	{0x3fa07c00, 0x08a07c00, "cas$c$l$b $w$m, $w$d, [x$N]"},
	{0xbfa17c01, 0x08207c00, "casp$c$l $W$m, $W$f, $W$d, $W$e, [x$N]"},

	// Loads and stores with a weaker order.
	{0x3ffffc00, 0x38bfc000, "ldapr$b $w$d, [x$N]"},
	{0x3fe00c00, 0x19000000, "stlur$b $w$d, [x$N, #$9]"},
	{0x3fe00c00, 0x19400000, "ldapur$b $w$d, [x$N, #$9]"},
	{0xbfe00c00, 0x19800000, "ldapurs$b x$d, [x$N, #$9]"},
	{0xbfe00c00, 0x19c00000, "ldapurs$b w$d, [x$N, #$9]"},
	{0xffe00c00, 0x99800000, "ldapursw x$d, [x$N, #$9]"},

	// Pointer authentication.
	{0xffffffff, 0xd50320ff, "xpaclri"},
	{0xffffffff, 0xd503211f, "pacia1716"}, {0xffffffff, 0xd503215f, "pacib1716"},
	{0xffffffff, 0xd503219f, "autia1716"}, {0xffffffff, 0xd50321df, "autib1716"},
	{0xffffffff, 0xd503231f, "paciaz"}, {0xffffffff, 0xd503233f, "paciasp"},
	{0xffffffff, 0xd503235f, "pacibz"}, {0xffffffff, 0xd503237f, "pacibsp"},
	{0xffffffff, 0xd503239f, "autiaz"}, {0xffffffff, 0xd50323bf, "autiasp"},
	{0xffffffff, 0xd50323df, "autibz"}, {0xffffffff, 0xd50323ff, "autibsp"},
	{0xffffffff, 0xd65f0bff, "retaa"}, {0xffffffff, 0xd65f0fff, "retab"},
	{0xfffffc1f, 0xd61f081f, "braaz x$n"}, {0xfffffc1f, 0xd61f0c1f, "brabz x$n"},
	{0xfffffc1f, 0xd63f081f, "blraaz x$n"}, {0xfffffc1f, 0xd63f0c1f, "blrabz x$n"},
	{0xfffffc00, 0xd71f0800, "braa x$n, x$D"}, {0xfffffc00, 0xd71f0c00, "brab x$n, x$D"},
	{0xfffffc00, 0xd73f0800, "blraa x$n, x$D"}, {0xfffffc00, 0xd73f0c00, "blrab x$n, x$D"},
	{0xfffffc00, 0xdac10000, "pacia x$d, x$N"}, {0xfffffc00, 0xdac10400, "pacib x$d, x$N"},
	{0xfffffc00, 0xdac10800, "pacda x$d, x$N"}, {0xfffffc00, 0xdac10c00, "pacdb x$d, x$N"},
	{0xfffffc00, 0xdac11000, "autia x$d, x$N"}, {0xfffffc00, 0xdac11400, "autib x$d, x$N"},
	{0xfffffc00, 0xdac11800, "autda x$d, x$N"}, {0xfffffc00, 0xdac11c00, "autdb x$d, x$N"},
	{0xffffffe0, 0xdac123e0, "paciza x$d"}, {0xffffffe0, 0xdac127e0, "pacizb x$d"},
	{0xffffffe0, 0xdac133e0, "autiza x$d"}, {0xffffffe0, 0xdac137e0, "autizb x$d"},
	{0xffffffe0, 0xdac143e0, "xpaci x$d"}, {0xffffffe0, 0xdac147e0, "xpacd x$d"},

	// Targets of branches, and barriers.
	{0xffffffff, 0xd503241f, "bti"}, {0xffffffff, 0xd503245f, "bti c"},
	{0xffffffff, 0xd503249f, "bti j"}, {0xffffffff, 0xd50324df, "bti jc"},
	{0xffffffff, 0xd503229f, "csdb"}, {0xffffffff, 0xd50330ff, "sb"},
	{0xffffffff, 0xd503309f, "ssbb"}, {0xffffffff, 0xd503349f, "pssbb"},

	// Memory tags.
	{0xfffffc00, 0x9adf1000, "irg x$D, x$N"}, {0xffe0fc00, 0x9ac01000, "irg x$D, x$N, x$m"},
	{0xffe0fc00, 0x9ac01400, "gmi x$d, x$N, x$m"},
	{0xffe00c00, 0xd9600000, "ldg x$d, [x$N, #$g]"},
	{0xffe00c00, 0xd9200800, "stg x$D, [x$N, #$g]"},
	{0xffe00c00, 0xd9600800, "stzg x$D, [x$N, #$g]"},
	{0xffe00c00, 0xd9a00800, "st2g x$D, [x$N, #$g]"},
	{0xffe00c00, 0xd9a00c00, "st2g x$D, [x$N, #$g]!"},
	{0xffe00c00, 0xd9e00800, "stz2g x$D, [x$N, #$g]"},
	{0xffe00c00, 0xd9e00c00, "stz2g x$D, [x$N, #$g]!"},
	{0xffffffe0, 0xd50b7460, "dc gva, x$d"}, {0xffffffe0, 0xd50b7480, "dc gzva, x$d"},

	// Numbers.
	{0xfffffc00, 0x1e7e0000, "fjcvtzs w$d, d$n"},
	{0xbfe0fc00, 0x0e809400, "sdot v$d.$v, v$n.$8, v$m.$8"},
	{0xbfe0fc00, 0x2e809400, "udot v$d.$v, v$n.$8, v$m.$8"},
	{0xbfc0f400, 0x0f80e000, "sdot v$d.$v, v$n.$8, v$m.4b[$i]"},
	{0xbfc0f400, 0x2f80e000, "udot v$d.$v, v$n.$8, v$m.4b[$i]"},
	{0xbfe0fc00, 0x2e408400, "sqrdmlah v$d.$v, v$n.$v, v$m.$v"},
	{0xbfe0fc00, 0x2e808400, "sqrdmlah v$d.$v, v$n.$v, v$m.$v"},
	{0xbfe0fc00, 0x2e408c00, "sqrdmlsh v$d.$v, v$n.$v, v$m.$v"},
	{0xbfe0fc00, 0x2e808c00, "sqrdmlsh v$d.$v, v$n.$v, v$m.$v"},
	{0xffe08000, 0xce000000, "eor3 v$d.16b, v$n.16b, v$m.16b, v$a.16b"},
	{0xffe08000, 0xce200000, "bcax v$d.16b, v$n.16b, v$m.16b, v$a.16b"},
	{0xffe0fc00, 0xce608c00, "rax1 v$d.2d, v$n.2d, v$m.2d"},
};
// clang-format on

static const char *const atomic_operations[] = {"add",	"clr",	"eor",	"set",
						"smax", "smin", "umax", "umin"};

static void add_register(struct strbuf *out, unsigned number, bool may_be_sp)
{
	char bank = out->data[out->len - 1];
	if (number != A64_SP || (bank != 'x' && bank != 'w')) {
		strbuf_add_decimal(out, number);
		return;
	}
	strbuf_truncate(out, out->len - may_be_sp);
	strbuf_add(out, may_be_sp ? "sp" : "zr");
}

static const char *letters_of(char field, uint32_t word)
{
	static const char *const arrangements[] = {"8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d"};
	unsigned size = word >> 30, is_full = size & 1;
	switch (field) {
	case 'w':
		return size == 3 ? "x" : "w";
	case 'W':
		return is_full ? "x" : "w";
	case 'b':
		return size == 0 ? "b" : size == 1 ? "h" : "";
	case 'A':
	case 'c':
		return word >> (field == 'A' ? 23 : 22) & 1 ? "a" : "";
	case 'L':
	case 'l':
		return word >> (field == 'L' ? 22 : 15) & 1 ? "l" : "";
	case 'o':
		return atomic_operations[word >> 12 & 7];
	case 'v':
		return arrangements[(word >> 21 & 6) | is_full];
	default:
		return arrangements[is_full];
	}
}

static void add_field(struct strbuf *out, char field, uint32_t word)
{
	static const char registers[] = "dnmaef";
	static const uint8_t places[] = {0, 5, 16, 10, 0, 16};
	bool may_be_sp = field == 'D' || field == 'N';
	const char *found = strchr(registers, may_be_sp ? field | 0x20 : field);
	int64_t offset = (int64_t)((word >> 12 & 0x1ff) ^ 0x100) - 0x100;
	if (found)
		add_register(out,
			     (word >> places[found - registers] & 31) +
				     (field == 'e' || field == 'f'),
			     may_be_sp);
	else if (field == '9' || field == 'g')
		strbuf_add_decimal(out, field == 'g' ? 16 * offset : offset);
	else if (field == 'u')
		strbuf_add_decimal(out, word & 0xffff);
	else if (field == 'i')
		strbuf_add_decimal(out, (word >> 10 & 2) | (word >> 21 & 1));
	else
		strbuf_add(out, letters_of(field, word));
}

bool a64_extension_text(uint32_t word, struct strbuf *out)
{
	for (size_t i = 0; i < ARRAY_LEN(encodings); i++) {
		if ((word & encodings[i].mask) != encodings[i].value)
			continue;
		for (const char *c = encodings[i].text; *c; c++) {
			if (*c == '$')
				add_field(out, *++c, word);
			else
				strbuf_add_char(out, *c);
		}
		return true;
	}
	return false;
}

static bool matches(const char *text, const char *name)
{
	for (; *text && *text != ' '; text++) {
		if (*text != '$') {
			if (*text != *name++)
				return false;
		} else if (*++text == 'o') {
			size_t i = 0;
			while (i < ARRAY_LEN(atomic_operations) &&
			       !text_starts_with(name, atomic_operations[i]))
				i++;
			if (i == ARRAY_LEN(atomic_operations))
				return false;
			name += strlen(atomic_operations[i]);
		} else {
			name += *name && strchr(*text == 'b'	      ? "bh"
						: strchr("Ac", *text) ? "a"
								      : "l",
						*name);
		}
	}
	return !*name;
}

bool a64_is_extension_mnemonic(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(encodings); i++)
		if (matches(encodings[i].text, name))
			return true;
	return false;
}
