#include "translate/platform.h"

#include "base/alloc.h"
#include "translate/layout.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
static const struct cpu {
	const char *other; // NULL for x86
	unsigned bits;
	const char *const *words;
	const char *const *instructions; // patterns, as in struct layout
} cpus[] = {
	{NULL, 64, WORDS("x64", "amd64", "x86-64", "x86_64", "i386:x86-64"), NULL},
	{NULL, 32, WORDS("x86", "i386"), NULL},
	{"ARM64", 0, WORDS("arm64", "aarch64", "littleaarch64"),
	 WORDS("* [xw][0-9],*", "* [xw][12][0-9],*", "*stp *fp, lr*", "*ldp *fp, lr*", "*ret *lr",
	       "* sp, sp, #*", "* v[0-9]*.[1248]*[bhsd],*", "*blr *x[0-9]*", "*[[]x[0-9]*]*",
	       "*[ls][dt]r *[[]fp, #*", "* NL[0-9], *", "*[[]C[FS]P*")},
	{"32-bit ARM", 0, WORDS("arm", "arm32", "armv7", "littlearm"),
	 WORDS("*push* {*r*}*", "*pop* {*[rc]*}*", "*bx *lr", "* r[0-7], [#r[]*")},
	{"LoongArch", 0, WORDS("loongarch", "loongarch64"),
	 WORDS("*addi.[dw] *,*", "*ld.[dw] *,*", "*st.[dw] *,*", "*jirl *,*")},
	{"RISC-V", 0, WORDS("riscv", "riscv64", "risc-v", "littleriscv"),
	 WORDS("*addi *sp,*sp,*", "* ra,*(sp)", "* a[0-7],*a[0-7],*", "*auipc *,*")},
	{"PowerPC", 0, WORDS("powerpc", "powerpcle", "ppc64", "ppc64le"),
	 WORDS("*mflr *", "*mtlr *", "*stdu *,*", "*stwu *,*")},
	{"IBM Z", 0, WORDS("s390", "s390x"), WORDS("*stmg *%r*", "*lmg *%r*", "*brasl *%r*")},
	{"MIPS", 0, WORDS("mips", "tradbigmips", "tradlittlemips"), WORDS("*addiu *,*", "*jr *ra")},
	{"WebAssembly", 0, WORDS("wasm", "wasm32"), WORDS("*local.get *", "*i32.const *")},
};
// clang-format on

static bool is_word_char(char c)
{
	return scan_is_letter(c) || scan_is_digit(c);
}

static bool is_at_word(const char *text, const char *const *words)
{
	for (; *words; words++)
		if (strncasecmp(text, *words, strlen(*words)) == 0 &&
		    !is_word_char(text[strlen(*words)]))
			return true;
	return false;
}

static const struct cpu *cpu_at(const char *text)
{
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (is_at_word(text, cpus[i].words))
			return &cpus[i];
	return NULL;
}

// The first CPU counts: in "X86 RyuJIT x86-64-v3" the second is a set of extensions.
void platform_read_heading(const char *heading, struct platform *platform)
{
	const struct cpu *cpu = NULL;
	for (const char *at = heading; *at; at++) {
		if (at > heading && is_word_char(at[-1]))
			continue;
		cpu = cpu ? cpu : cpu_at(at);
		if (is_at_word(at, WORDS("windows", ".NET Framework", "pe", "pei")))
			platform->abi = &convention_windows;
		else if (is_at_word(at, WORDS("unix", "linux", "apple", "elf64", "mach-o")))
			platform->abi = &convention_sysv;
	}
	if (cpu) {
		platform->bits = cpu->bits;
		platform->other_cpu = cpu->other;
	}
}

void platform_read_clues(const char *line, struct platform *platform)
{
	const char *format = strcasestr(line, " file format ");
	const char *backtick = strchr(line, '`'); // between the halves of WinDbg's addresses
	if (format && format > line && strchr(": ", format[-1]))
		platform_read_heading(format, platform);
	else if (!platform->abi &&
		 ((backtick && scan_hex_length(backtick + 1) == 8) ||
		  line_matches(line, WORDS("[0-9]:[0-9][0-9][0-9]>*", "[a-z]:\\\\* @ [0-9]*:"))))
		platform->abi = &convention_windows;
}

const char *platform_of_instruction(const char *line)
{
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (line_matches(line, cpus[i].instructions))
			return cpus[i].other;
	return NULL;
}
