#include "runtime/dotnet/x86/cpu.h"

#include "arch/x86/isa.h"

enum { PUSH_RBP = 0x55 };

static bool lacks_frame_pointer(struct dotnet *dn, uint64_t address)
{
	uint8_t first;
	return target_read(dn->target, address, &first, sizeof(first)) && first != PUSH_RBP;
}

const struct dotnet_cpu dotnet_x86_64 = {
	.arch = &arch_x86_64,
	.frames = &dotnet_x86_frames,

	.idioms = &dotnet_x86_idioms,
	.lay_out_arguments = dotnet_x86_lay_out_arguments,

	.stubs = &dotnet_x86_stubs,
	.lacks_frame_pointer = lacks_frame_pointer,
};
