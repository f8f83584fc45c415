#include "translate/layout.h"

#include <fnmatch.h>

#include "base/alloc.h"

enum { MATCHED_LENGTH_MAX = 4096 };

#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HEX "[0-9a-f]"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): HEX is joined to its neighbours on purpose.
// clang-format off
const struct layout layouts[] = {
	// Text that shows no tool.
	{
		// Mail, Markdown, shells and diffs.
		.noise = LINES("On * wrote:", "```*", "~~~*", "...", "[[]...]", "$ *",
				 "diff -*", "index " HEX "*..*", "--- *", "+++ *", "@@ *",
				 "\\\\ No newline *"),
	},
	// BenchmarkDotNet.
	{
		.platforms = LINES("## .NET *", "## * (*), X*", "## * (*), Arm*"),
		.labels = LINES("M[0-9][0-9]*_L[0-9][0-9]*:"),
		.marks = LINES("* M[0-9][0-9]_L[0-9][0-9]*", "*,offset M[TD]_*"),
		.mnemonic_width = 10,
		.noise = LINES("(bad)", "[*][*]*", "<*details>", "<summary>*"),
		.has_signature_comments = true,
		.take_columns = take_bare_address_columns,
		.has_hex_numbers = true,
	},
	// SharpLab, whose server runs on Windows.
	{
		.platforms = LINES("; Core CLR *", "; Desktop CLR *"),
		.labels = LINES("L0" HEX HEX HEX ": *"),
		.noise = LINES("Unknown (0x*)"),
		.entry_label = "L0000",
		.take_columns = take_sharplab_columns,
		.has_offset_labels = true,
		.abi = ABI_WINDOWS,
	},
	// DOTNET_JitDisasm, and Compiler Explorer's .NET, which has a shorter heading.
	{
		.headings = LINES("; Assembly listing for method *"),
		.platforms = LINES("; Emitting *_CODE for *"),
		.labels = LINES("G_M[0-9]*_IG[0-9]*:*"),
		.marks = LINES("* G_M[0-9]*_IG[0-9]*", "*[gb]word ptr *", "*[[]reloc @RWD*",
			       "*:*(*)* (*Opts):", "*:*(*)* (*Tier*):"),
		.mnemonic_width = 9,
		.spaces_commas = true,
		.function_headings = LINES("; Assembly listing for method *"),
		.entry_label = "*_IG01",
		.dialect = DIALECT_RYUJIT,
	},
	// Compiler Explorer's MSVC. Its other compilers give plain assembler source.
	{
		.marks = LINES("* PROC", "* PROC *;*", "* ENDP", "* ENDP *;*"),
		.noise = LINES("* PROC", "* PROC *;*", "* ENDP", "* ENDP *;*", "*$* = [0-9-]*",
				 "tv[0-9]* = *", "* SEGMENT", "* ENDS", "PUBLIC *", "EXTRN *",
				 "INCLUDELIB *", "npad *"),
		.function_headings = LINES("* PROC", "* PROC *;*"),
		.abi = ABI_WINDOWS,
	},
	// Visual Studio.
	{
		.headings = LINES("--- [a-z]:\\\\*", "--- No source file -*"),
		.marks = LINES("* (0" HEX HEX HEX HEX HEX "*h)",
			       "00007FF" HEX HEX HEX HEX HEX HEX HEX HEX HEX " [!0-9]*[0-9a-f]h*"),
		.mnemonic_width = 12,
		.noise = LINES("* [?][?] *[?][?][?]"), // memory that could not be read
		.has_prose = true,
		.take_columns = take_visual_studio_columns,
		.abi = ABI_WINDOWS,
	},
	// SOS.
	{
		.headings = LINES("Normal JIT generated code", "preJIT generated code"),
		.noise = LINES("!u *", "!clru *", "clru *", "*JIT generated code", "Unmanaged code",
				 "Begin *, size *", "* region begin*", "Hot region:", "Cold region:",
				 "* @ [0-9]*:", "ilAddr is *", "IL_" HEX "*: *"),
	},
	// WinDbg.
	{
		.marks = LINES("*" HEX HEX HEX HEX "`" HEX HEX HEX HEX HEX HEX HEX HEX " *"),
		.noise = LINES("[0-9]*:[0-9][0-9][0-9]*>*", "*kd>*", "*!*:",
				 "Flow analysis was incomplete*", "[*][*][*]*"),
	},
	// V8.
	{
		.headings = LINES("--- Raw source ---", "--- *code ---", "Instructions (size = *",
				  "kind = [a-z]*", "0x*: [[]Code]*"),
		.marks = LINES("*REX.W [a-z][a-z][a-z]q [r[]*"),
		.noise = LINES("-- *"),
		.listing_starts = LINES("Instructions (size = *", "--- *code ---", "--- END ---"),
		.listing_ends = LINES("Safepoints (*", "RelocInfo (*", "Handler Table*",
				      "--- *source*"),
		.has_prose = true,
		.take_columns = take_v8_columns,
		.dialect = DIALECT_V8,
		.has_inexact_text = true,
		.abi = ABI_V8,
		.has_own_abi = true,
	},
	// SBCL.
	{
		.headings = LINES("; disassembly for *", "; Size: * bytes*"),
		.noise = LINES("[*] (*", "[*]", "*> (disassemble *", "NIL"),
		.has_prose = true,
		.function_headings = LINES("; disassembly for *"),
		.take_columns = take_sbcl_columns,
		.dialect = DIALECT_SBCL,
		.has_counted_labels = true,
		.has_inexact_text = true,
		.abi = ABI_SBCL,
		.has_own_abi = true,
	},
	// HotSpot, with hsdis or, between [MachCode] and [/MachCode], in hex.
	{
		.headings = LINES("Compiled method (*", "Decoding compiled method *", "[[]MachCode]",
				  "[[]Disassembly]", "[[]*Entry Point]", "....[[]Hottest Region*"),
		.platforms = LINES("[[]Disassembling for mach*"),
		.marks = LINES("*;*{runtime_call*", "*;*{poll*}*", "*;*OopMap*{*", "# {method} *",
			       "0x*: ???? ???? | *", "*;[*][a-z]*", "*; - *::*@*(line *"),
		.noise = LINES("CompileCommand: *", "CompilerOracle: *", "* VM warning: *",
				 "Loaded disassembler *", "[[]Exception Handler]", "[[]Stub Code]", "[[]Deopt *]",
				 "[[]Constants]", "Code:", "=====*", "-----*", "*[[]0x*,0x*] = *"),
		.listing_starts = LINES("Compiled method (*", "[[]MachCode]", "[[]Disassembly]",
					"[[]*Entry Point]"),
		.listing_ends = LINES("[[]/MachCode]", "[[]/Disassembly]", "[[]Constant Pool]"),
		.has_prose = true,
		.take_columns = take_hotspot_columns,
		.abi = ABI_HOTSPOT,
		.has_own_abi = true,
	},
	// mono -v -v.
	{
		.headings = LINES("\\*\\*\\* ASM for *"),
		.marks = LINES("<BB>:*"),
		.noise = LINES("Method * emitted at *", "<BB>:*"),
		.listing_starts = LINES("\\*\\*\\* ASM for *"),
		.listing_ends = LINES("\\*\\*\\*"),
		.starts_in_log = true,
	},
	// objdump.
	{
		.marks = LINES("Disassembly of section *"),
		.noise = LINES("*: *file format *", "Disassembly of section *", "In archive *:",
				 HEX "* <*>:", "*():", "/*:[0-9]*", "*:* R_[0-9a-z]*_*", "<*>:"),
	},
	// gdb and lldb.
	{
		.headings = LINES("Dump of assembler code *"),
		.noise = LINES("(gdb)*", "(lldb)*", "End of assembler dump*", "Address range 0x*:",
				 "*`*:", "*.[ch]:", "*.cpp:", "Current executable set to *"),
	},
	// jitglass disasm.
	{
		.marks = LINES("*, [0-9]* byte* at 0x*"),
		.noise = LINES("*, [0-9]* byte* at 0x*", "also compiled at *", "0x*  ->  *",
				 "Process [0-9]*: *"),
		.abi = ABI_UNIX,
	},
};
// clang-format on
// NOLINTEND(bugprone-suspicious-missing-comma)

const char *const *const block_ends = LINES("```*", "~~~*", "; Total bytes of code *");

const struct layout *const layouts_end = layouts + ARRAY_LEN(layouts);
_Static_assert(ARRAY_LEN(layouts) <= LAYOUTS_MAX, "LAYOUTS_MAX is too small");

// Most patterns start with plain characters, and most lines fail at those.
static bool may_match(const char *line, const char *pattern)
{
	for (;
	     *pattern && *pattern != '*' && *pattern != '?' && *pattern != '[' && *pattern != '\\';
	     pattern++, line++)
		if (!*line || (*pattern | 0x20) != (*line | 0x20))
			return false;
	if (text_starts_with(pattern, "[[]"))
		return *line == '[';
	return *pattern != '\\' || *line == pattern[1];
}

// Whether the line has the pattern's plain characters in their order. That is much quicker to rule
// out than for fnmatch() to fail.
static bool has_plain_characters(const char *line, const char *pattern)
{
	for (; *pattern; pattern++) {
		if (*pattern == '[') {
			pattern = strchr(pattern + 2, ']');
		} else if (*pattern != '*' && *pattern != '?') {
			pattern += *pattern == '\\';
			while (*line && (*line | 0x20) != (*pattern | 0x20))
				line++;
			if (!*line++)
				return false;
		}
	}
	return true;
}

bool line_matches(const char *line, const char *const *patterns)
{
	for (; patterns && *patterns; patterns++)
		if (may_match(line, *patterns) &&
		    strnlen(line, MATCHED_LENGTH_MAX) < MATCHED_LENGTH_MAX &&
		    has_plain_characters(line, *patterns) &&
		    fnmatch(*patterns, line, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

bool is_tool_noise(const char *line)
{
	for (const struct layout *layout = layouts; layout < layouts_end; layout++)
		if (line_matches(line, layout->noise) || line_matches(line, layout->headings) ||
		    line_matches(line, layout->platforms))
			return true;
	return false;
}
