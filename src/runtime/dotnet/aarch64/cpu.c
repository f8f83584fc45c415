// .NET on AArch64, as far as published formats tell. The bytes of its stubs and the layouts of its
// records on the stack were never seen, so none is claimed: a precode is followed as any veneer is,
// and frames by their prologues and frame pointers.
#include "runtime/dotnet/cpu.h"

#include "arch/aarch64/frames.h"
#include "runtime/cil_arguments.h"
#include "runtime/dotnet/frames.h"
#include "runtime/dotnet/stubs.h"
#include "target/code.h"

extern const struct runtime_idioms dotnet_a64_idioms;

// Microsoft's "ARM64 exception handling": the word is packed data, or else where the data is.
static uint32_t function_length(struct target *target, uint64_t base, uint32_t unwind)
{
	enum { IS_PACKED = 3, PACKED_LENGTH = 0x7ff, LENGTH = 0x3ffff };
	return A64_LENGTH * (unwind & IS_PACKED ? unwind >> 2 & PACKED_LENGTH
						: target_u32(target, base + unwind) & LENGTH);
}

// The return buffer has a register of its own (docs/design/coreclr/botr/clr-abi.md).
static void lay_out_arguments(const struct cil_method *method, bool takes_generic_context,
			      struct argument_registers *out, struct numbered_places *arrivals)
{
	cil_lay_out_in_banks((struct argument_banks){0, A64_DWARF_V0, ARGUMENT_REGISTERS_MAX},
			     method, false, takes_generic_context, out, arrivals);
}

// RegNum of inc/cordebuginfo.h numbers the general registers as the code does.
static int variable_register(uint32_t number, bool is_float, bool is_from_10)
{
	(void)is_from_10;
	return is_float || number >= A64_GPR_COUNT ? NO_DWARF_REGISTER : (int)number;
}

static bool lacks_frame_pointer(struct dotnet *dn, uint64_t address)
{
	(void)dn, (void)address;
	return false;
}

static bool read_dispatch(struct dotnet *dn, uint64_t address, struct dispatch_stub *ret)
{
	(void)dn, (void)address, (void)ret;
	return false;
}

static bool read_linked(struct dotnet *dn, uint64_t address, struct linked_stub *ret)
{
	*ret = (struct linked_stub){0};
	return target_veneer_at(dn->target, address, &ret->next);
}

static enum step step_nothing(struct dotnet *dn, struct capture *capture,
			      const struct frame_state *frame, struct frame_state *caller)
{
	(void)dn, (void)capture, (void)frame, (void)caller;
	return STEP_NO_DATA;
}

static bool read_no_block(struct dotnet *dn, struct capture *capture, uint64_t address,
			  struct registers *ret)
{
	(void)dn, (void)capture, (void)address, (void)ret;
	return false;
}

static bool read_no_record(struct capture *capture, uint64_t address, struct registers *ret)
{
	(void)capture, (void)address, (void)ret;
	return false;
}

const struct dotnet_cpu dotnet_aarch64 = {
	.arch = &arch_aarch64,
	.is_untested = true,
	.frames = &(const struct dotnet_cpu_frames){.step_stub = step_nothing,
						    .step_hijack_helper = step_nothing,
						    .read_transition_block = read_no_block,
						    .read_fault_frame = read_no_record},
	.function_length = function_length,

	.idioms = &dotnet_a64_idioms,
	.lay_out_arguments = lay_out_arguments,
	.variable_register = variable_register,

	.stubs = &(const struct dotnet_stub_code){.read_dispatch = read_dispatch,
						  .read_linked = read_linked},
	.lacks_frame_pointer = lacks_frame_pointer,
};
