// The type of the numbers that an instruction reads from memory, as far as its mnemonic tells.
#include "arch/x86/isa.h"
#include "base/text.h"

static bool has_any(const char *name, const char *const *parts)
{
	while (*parts && !strstr(name, *parts))
		parts++;
	return *parts;
}

static unsigned size_of_letter(char letter)
{
	const char *letters = "bwdq", *found = letter ? strchr(letters, letter) : NULL;
	return found ? 1U << (found - letters) : 0;
}

// Mnemonics end in the type of their operands, but a conversion has its source's before the "2".
// Moves and logic of whole vectors serve for every type.
static struct lanes lanes_by_name(const struct x86_insn *insn, size_t size)
{
	static const char *const untyped[] = {"movap", "movup", "movdq",  "and",   "or",
					      "test",  "castf", "casti",  "ternl", "shuf",
					      "blend", "perm",	"insert", NULL};
	const char *name = ZydisMnemonicGetString(insn->mnemonic);
	name += name[0] == 'v';
	if (insn->category == ZYDIS_CATEGORY_X87_ALU)
		return (struct lanes){.size = size <= sizeof(double) ? (unsigned)size : 0,
				      .are_floats = name[1] != 'i' && (size == sizeof(float) ||
								       size == sizeof(double))};
	if (text_starts_with(name, "pshufb"))
		return (struct lanes){.size = 1};
	if (has_any(name, untyped) || strlen(name) < 3)
		return (struct lanes){0};
	bool widens = text_starts_with(name, "pmovzx") || text_starts_with(name, "pmovsx");
	const char *end = text_starts_with(name, "cvt") ? strchr(name, '2') : NULL;
	const char *type = (end ? end : name + strlen(name)) - 2;
	if (name[0] == 'p')
		return (struct lanes){.size = size_of_letter(type[!widens])};
	bool are_floats = (type[0] == 'p' || type[0] == 's') && (type[1] == 's' || type[1] == 'd');
	if (!are_floats)
		return (struct lanes){0};
	return (struct lanes){.size = type[1] == 's' ? 4 : 8,
			      .are_floats = true,
			      .may_be_integers = strstr(name, "broadcast")};
}

static bool is_numeric(const struct x86_insn *insn)
{
	for (size_t i = 0; i < insn->operand_count; i++)
		if (insn->operands[i].kind == INSN_REGISTER && x86_is_vector(insn->operands[i].reg))
			return true;
	return insn->category == ZYDIS_CATEGORY_X87_ALU;
}

bool x86_lanes_of(const struct insn *insn, size_t size, struct lanes *ret)
{
	if (!is_numeric(x86_of(insn)))
		return false;
	*ret = lanes_by_name(x86_of(insn), size);
	return true;
}
