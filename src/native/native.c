// Opens a module in its format when it is first asked about, and finds it by address.
#include "arch/kernel.h"
#include "native/format.h"
#include "target/code.h"

struct native *native_create(struct target *target)
{
	struct native *native = xcalloc(1, sizeof(*native));
	native->target = target;
	return native;
}

void native_destroy(struct native *native)
{
	if (!native)
		return;
	for (size_t i = 0; i < native->modules.cap; i++) {
		struct native_module *module = native->modules.slots[i].value.pointer;
		if (!native->modules.slots[i].used || !module)
			continue;
		module->format->deinit(module);
		vec_deinit(&module->symbols);
	}
	map_deinit(&native->modules);
	arena_deinit(&native->arena);
	free(native);
}

static struct native_module *open_module(struct native *native, const struct module *module)
{
	for (size_t i = 0; native_formats[i]; i++) {
		const struct native_format *format = native_formats[i];
		if (format->module_format != module->format)
			continue;
		struct native_module *opened = arena_alloc(&native->arena, 1, format->state_size);
		*opened = (struct native_module){
			.native = native, .module = module, .format = format};
		format->init(opened);
		return opened;
	}
	return NULL;
}

struct native_module *native_module_of(struct native *native, const struct module *module)
{
	if (!module_is_native(module))
		return NULL;
	union map_value *slot = map_insert(&native->modules, (uintptr_t)module, NULL);
	if (!slot->pointer)
		slot->pointer = open_module(native, module);
	return slot->pointer;
}

struct native_module *native_module_at(struct native *native, uint64_t address)
{
	return native_module_of(native, target_module_at(native->target, address));
}

struct native_line native_line_at(struct native *native, uint64_t address,
				  struct inlined_calls *out)
{
	struct native_module *module = native_module_at(native, address);
	return module && module->format->line_at ? module->format->line_at(module, address, out)
						 : (struct native_line){0};
}

void native_function_lines(struct native *native, uint64_t start, uint64_t end,
			   struct function_lines *out)
{
	struct native_module *module = native_module_at(native, start);
	if (module && module->format->function_lines)
		module->format->function_lines(module, start, end, out);
}

void native_expect_lines(struct native *native, const struct module *module)
{
	struct native_module *opened = native_module_of(native, module);
	if (opened && opened->format->expect_lines)
		opened->format->expect_lines(opened);
}

bool native_cfi_at(struct native *native, uint64_t address, struct cfi_program *ret)
{
	struct native_module *module = native_module_at(native, address);
	return module && module->format->cfi_at(module, address, ret);
}

enum step native_step(struct native *native, struct capture *capture,
		      const struct frame_state *frame, struct frame_state *caller)
{
	const struct arch_kernel *kernel = capture->arch->kernel;
	if (kernel && kernel->leave_signal_frame) {
		*caller = *frame;
		enum step step = kernel->leave_signal_frame(target_code_view(native->target),
							    capture_view(capture), caller);
		if (step != STEP_NO_DATA)
			return step;
	}
	struct native_module *module = native_module_at(native, frame_lookup_pc(frame));
	return module ? module->format->step(module, capture, frame, caller) : STEP_NO_DATA;
}
