#include "translate/platform.h"

#include "base/alloc.h"
#include "translate/layout.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// CPUs whose listings are known by sight, so that they can be read as such, or refused by name.
// clang-format off
static const struct cpu {
	const char *title;
	const char *const *words;
	const char *const *instructions; // patterns, as in struct layout
} cpus[] = {
	{"ARM64", WORDS("arm64", "aarch64", "littleaarch64"),
	 WORDS("* [xw][0-9],*", "* [xw][12][0-9],*", "*stp *fp, lr*", "*ldp *fp, lr*", "*ret *lr",
	       "* sp, sp, #*", "* v[0-9]*.[1248]*[bhsd],*", "*blr *x[0-9]*", "*[[]x[0-9]*]*",
	       "*[ls][dt]r *[[]fp, #*", "* NL[0-9], *", "*[[]C[FS]P*")},
	{"32-bit ARM", WORDS("arm", "arm32", "armv7", "littlearm"),
	 WORDS("*push* {*r*}*", "*pop* {*[rc]*}*", "*bx *lr", "* r[0-7], [#r[]*")},
	{"LoongArch", WORDS("loongarch", "loongarch64"),
	 WORDS("*addi.[dw] *,*", "*ld.[dw] *,*", "*st.[dw] *,*", "*jirl *,*")},
	{"RISC-V", WORDS("riscv", "riscv64", "risc-v", "littleriscv"),
	 WORDS("*addi *sp,*sp,*", "* ra,*(sp)", "* a[0-7],*a[0-7],*", "*auipc *,*")},
	{"PowerPC", WORDS("powerpc", "powerpcle", "ppc64", "ppc64le"),
	 WORDS("*mflr *", "*mtlr *", "*stdu *,*", "*stwu *,*")},
	{"IBM Z", WORDS("s390", "s390x"), WORDS("*stmg *%r*", "*lmg *%r*", "*brasl *%r*")},
	{"MIPS", WORDS("mips", "tradbigmips", "tradlittlemips"), WORDS("*addiu *,*", "*jr *ra")},
	{"WebAssembly", WORDS("wasm", "wasm32"), WORDS("*local.get *", "*i32.const *")},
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

const char *platform_cpu_title(const char *word)
{
	return cpu_at(word) ? cpu_at(word)->title : word;
}

static const struct cpu_mode *mode_at(const struct arch *arch, const char *at)
{
	for (size_t i = 0; arch->text && i < arch->text->mode_count; i++)
		if (is_at_word(at, arch->text->modes[i].words))
			return &arch->text->modes[i];
	return NULL;
}

const struct arch *platform_arch_named(const char *word)
{
	const struct arch *const *arch = arch_list;
	while (*arch && !mode_at(*arch, word))
		arch++;
	return *arch;
}

static const char *other_cpu_at(const char *at)
{
	const struct arch *arch = platform_arch_named(at);
	return cpu_at(at) ? cpu_at(at)->title : arch ? mode_at(arch, at)->name : NULL;
}

// The first CPU counts: in "X86 RyuJIT x86-64-v3" the second is a set of extensions.
void platform_read_heading(const struct arch *arch, const char *heading, struct platform *platform)
{
	const struct cpu_mode *mode = NULL;
	const char *other = NULL;
	for (const char *at = heading; *at; at++) {
		if (at > heading && is_word_char(at[-1]))
			continue;
		if (!mode && !other) {
			mode = mode_at(arch, at);
			other = mode ? NULL : other_cpu_at(at);
		}
		if (is_at_word(at, WORDS("windows", ".NET Framework", "pe", "pei")))
			platform->abi = ABI_WINDOWS;
		else if (is_at_word(at, WORDS("unix", "linux", "apple", "elf64", "mach-o")))
			platform->abi = ABI_UNIX;
	}
	if (mode || other) {
		platform->mode = mode;
		platform->other_cpu = other;
	}
}

void platform_read_clues(const struct arch *arch, const char *line, struct platform *platform)
{
	const char *format = strcasestr(line, " file format ");
	const char *backtick = strchr(line, '`'); // between the halves of WinDbg's addresses
	if (format && format > line && strchr(": ", format[-1]))
		platform_read_heading(arch, format, platform);
	else if (!platform->abi &&
		 ((backtick && scan_hex_length(backtick + 1) == 8) ||
		  line_matches(line, WORDS("[0-9]:[0-9][0-9][0-9]>*", "[a-z]:\\\\* @ [0-9]*:"))))
		platform->abi = ABI_WINDOWS;
}

const char *platform_of_instruction(const struct arch *arch, const char *line)
{
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (line_matches(line, cpus[i].instructions))
			return is_at_word(arch->name, cpus[i].words) ? NULL : cpus[i].title;
	return NULL;
}
