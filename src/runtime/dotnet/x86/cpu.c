#include "runtime/dotnet/x86/cpu.h"

#include "arch/x86/frames.h"

enum { PUSH_RBP = 0x55 };

static bool lacks_frame_pointer(struct dotnet *dn, uint64_t address)
{
	uint8_t first;
	return target_read(dn->target, address, &first, sizeof(first)) && first != PUSH_RBP;
}

// RegNum of inc/cordebuginfo.h has no vector registers, so for those the JIT gives its own numbers.
// They follow the general ones, of which there are twice as many with APX.
static int variable_register(uint32_t number, bool is_float, bool is_from_10)
{
	enum { AMBIENT_SP = 17, VECTOR_COUNT = 32 };
	uint32_t vector = number - X86_GPR_COUNT * (1U + is_from_10);
	if (is_float)
		return vector < VECTOR_COUNT ? x86_dwarf_of_vector(vector) : NO_DWARF_REGISTER;
	number = number == AMBIENT_SP ? X86_RSP : number;
	return number < X86_GPR_COUNT ? x86_64_storage.dwarf_of_gpr((int)number)
				      : NO_DWARF_REGISTER;
}

const struct dotnet_cpu dotnet_x86_64 = {
	.arch = &arch_x86_64,
	.frames = &dotnet_x86_frames,

	.idioms = &dotnet_x86_idioms,
	.lay_out_arguments = dotnet_x86_lay_out_arguments,
	.lay_out_windows_arguments = dotnet_x86_lay_out_windows_arguments,
	.variable_register = variable_register,

	.stubs = &dotnet_x86_stubs,
	.lacks_frame_pointer = lacks_frame_pointer,
};
