// What tools print around their listings. It is kept as comments.
#include <fnmatch.h>

#include "translate/reading.h"

enum { CHATTER_LENGTH_MAX = 4096 };

// clang-format off
static const char *const patterns[] = {
	// Mail, Markdown and shells.
	"On * wrote:", "```*", "~~~*", "...", "[[]...]", "$ *",
	// jitglass disasm.
	"*, [0-9]* byte* at 0x*", "also compiled at *", "0x*  ->  *", "Process [0-9]*: *",
	// objdump.
	"*: *file format *", "Disassembly of section *", "In archive *:", "[0-9a-f]* <*>:", "*():",
	"/*:[0-9]*", "*:* R_X86_64_*", "*:* R_386_*", "<*>:",
	// gdb and lldb.
	"(gdb)*", "(lldb)*", "Dump of assembler code *", "End of assembler dump*",
	"Address range 0x*:", "*`*:", "*.[ch]:", "*.cpp:", "Current executable set to *",
	// WinDbg and SOS.
	"[0-9]*:[0-9][0-9][0-9]*>*", "*kd>*", "!u *", "*!*:", "*JIT generated code",
	"Unmanaged code", "Begin *, size *", "* region begin*", "Hot region:", "Cold region:",
	"* @ [0-9]*:", "ilAddr is *", "IL_[0-9a-f]*: *", "Flow analysis was incomplete*",
	// mono -v, and WinDbg's warnings.
	"Method * emitted at *", "[*][*][*]*", "<BB>:*",
};
// clang-format on

bool is_tool_chatter(const char *line)
{
	if (strnlen(line, CHATTER_LENGTH_MAX) == CHATTER_LENGTH_MAX)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (fnmatch(patterns[i], line, FNM_CASEFOLD) == 0)
			return true;
	return false;
}
