// The SBCL back end on a damaged heap. The input is its memory from BASE on, which is all text
// space. Its first word is NIL, and the second the vector of packages.
#include "runtime/sbcl/sbcl.h"

#include <sys/mman.h>

#include "runtime/sbcl/cpu.h"

enum { BASE = 0x10000, GLOBALS = 0x8000, ADDRESSES_MAX = 256, METHODS_MAX = 16 };

struct visit {
	struct runtime *rt;
	unsigned methods;
};

static void visit_method(void *arg, const struct method *method)
{
	struct visit *visit = arg;
	struct runtime *rt = visit->rt;
	if (visit->methods++ >= METHODS_MAX)
		return;
	struct method_name name = {0};
	rt->ops->name_method(rt, method, &name);
	method_name_deinit(&name);
	uint8_t *code = xmalloc(method->size);
	rt->ops->read_code(rt, method, code);
	free(code);
	struct method_info info = {0};
	rt->ops->describe(rt, method, &(struct method_query){.parts = INFO_ALL}, &info);
	method_info_deinit(&info);
	struct capture capture = {.arch = arch_named("x86-64"), .still = rt->env->target};
	struct frame_state frame = {0}, caller;
	registers_set(&frame.registers, REGISTER_PC, method->address + method->size / 2);
	registers_set(&frame.registers, REGISTER_SP, BASE);
	registers_set(&frame.registers, REGISTER_FP, BASE + 16);
	rt->ops->stack->step(rt, method, &capture, &frame, &caller);
}

static void visit_address(struct runtime *rt, uint64_t address)
{
	struct hop hop = {0};
	rt->ops->follow(rt, address, 0, &hop);
	rt->ops->name_reference(rt, USE_MEMORY, address, &hop.what);
	sbcl_print_constant(sbcl_of(rt), address, true, &hop.what);
	hop_deinit(&hop);
	struct arena storage = {0};
	rt->ops->find_constant(rt, (struct constant_query){ASK_MEMORY, 16, address}, &storage);
	arena_deinit(&storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 * sizeof(uint64_t))
		return 0;
	struct diagnostics diagnostics = {0};
	struct runtime_env env = {.target = target_create_image(), .diagnostics = &diagnostics};
	uint64_t globals[GLOBAL_COUNT] = {[GLOBAL_TEXT_START] = BASE,
					  [GLOBAL_TEXT_BASE_END] = BASE,
					  [GLOBAL_TEXT_END] = BASE + size};
	memcpy(&globals[GLOBAL_PACKAGES], data + sizeof(uint64_t), sizeof(uint64_t));
	target_image_add(env.target,
			 &(struct mapping){.start = GLOBALS,
					   .end = GLOBALS + sizeof(globals),
					   .prot = PROT_READ},
			 globals);
	target_image_add(
		env.target,
		&(struct mapping){.start = BASE, .end = BASE + size, .prot = PROT_READ | PROT_EXEC},
		data);
	env.native = native_create(env.target);
	struct sbcl *sbcl = xcalloc(1, sizeof(*sbcl));
	*sbcl = (struct sbcl){.base = {.ops = &sbcl_ops, .env = &env},
			      .target = env.target,
			      .cpu = sbcl_cpu_for(target_arch(env.target)),
			      .nil = target_u64(env.target, BASE),
			      .page_size = 32768,
			      .debug_info_word = 3,
			      .description_word = 1,
			      .slots_word = 2};
	for (size_t i = 0; i < GLOBAL_COUNT; i++)
		sbcl->globals[i] = GLOBALS + i * sizeof(uint64_t);
	error_destroy(
		sbcl_ops.each_method(&sbcl->base, visit_method, &(struct visit){&sbcl->base, 0}));
	for (size_t i = 0; i < MIN(size / 8, ADDRESSES_MAX); i++)
		visit_address(&sbcl->base, target_u64(env.target, BASE + 8 * i));
	sbcl_ops.close(&sbcl->base);
	native_destroy(env.native);
	target_destroy(env.target);
	diagnostics_deinit(&diagnostics);
	return 0;
}
