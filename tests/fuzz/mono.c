// The Mono back end on a damaged process. The input is its memory from BASE on, which starts with
// the runtime's variables: the root domain, the list of domains and their count. Those of the
// collector follow.
#include "runtime/mono/mono.h"

#include <sys/mman.h>

#include "runtime/il.h"
#include "runtime/mono/cpu.h"
#include "runtime/mono/heap.h"
#include "runtime/mono/types.h"
#include "runtime/pins.h"
#include "runtime/stack.h"
#include "runtime/task_scan.h"

enum { BASE = 0x10000, ADDRESSES_MAX = 512, METHODS_MAX = 16 };

struct visit {
	struct runtime *rt;
	struct capture capture;
	unsigned methods;
};

static void read_code(struct runtime *rt, const struct method *method)
{
	uint8_t code[256];
	struct method cut = *method;
	cut.size = (uint32_t)target_read_some(rt->env->target, method->address, code,
					      MIN(method->size, sizeof(code)));
	struct method_info info = {0};
	rt->ops->describe(rt, &cut, &(struct method_query){INFO_MARKS, {code, cut.size}}, &info);
	rt->ops->describe(rt, method, &(struct method_query){.parts = INFO_ALL & ~INFO_MARKS},
			  &info);
	method_info_deinit(&info);
	struct cil_code il = {0};
	error_destroy(rt->ops->il->read(rt, method, &il));
	cil_code_deinit(&il);
}

static struct frame_state frame_at(uint64_t pc)
{
	struct frame_state frame = {0};
	registers_set(&frame.registers, REGISTER_PC, pc);
	registers_set(&frame.registers, REGISTER_SP, BASE);
	registers_set(&frame.registers, REGISTER_FP, BASE + 16);
	return frame;
}

static void visit_method(void *arg, const struct method *method)
{
	struct visit *visit = arg;
	struct runtime *rt = visit->rt;
	if (visit->methods++ >= METHODS_MAX)
		return;
	struct method_name name = {0};
	rt->ops->name_method(rt, method, &name);
	method_name_deinit(&name);
	read_code(rt, method);
	struct frame_state frame = frame_at(method->address + method->size / 2), caller;
	rt->ops->stack->step(rt, method, &visit->capture, &frame, &caller);
	rt->ops->stack->via(rt, &(struct call_out){.method = method});
}

static void visit_address(struct visit *visit, uint64_t address)
{
	struct runtime *rt = visit->rt;
	struct hop hop = {0};
	rt->ops->follow(rt, address, 0, &hop);
	rt->ops->name_reference(rt, USE_VALUE, address, &hop.what);
	struct arena storage = {0};
	for (enum constant_question question = ASK_VALUE; question <= ASK_RESULT; question++)
		rt->ops->find_constant(rt, (struct constant_query){question, 8, address}, &storage);
	arena_deinit(&storage);
	strbuf_deinit(&hop.what);
	strbuf_deinit(&hop.destination);
	struct frame_state frame = frame_at(address), caller;
	rt->ops->stack->step_stub(rt, &visit->capture, &frame, &caller);
	struct mono *mono = mono_of(rt);
	if (!mono->context)
		return;
	mono_cil_type(mono, address);
	mono_cil_method(mono, address, NULL, NULL);
	mono_cil_field(mono, address, NULL);
}

// No input holds a mscorlib, without which neither IL nor types would be read.
static void lend_core_library(struct mono *mono)
{
	error_destroy(mono_open_context(mono));
	if (mono->context && !mono->context->core)
		mono->context->core = cil_context_add_metadata(mono->context, NULL, "mscorlib");
}

static void visit_thread(struct visit *visit)
{
	const struct runtime_stack_ops *ops = visit->rt->ops->stack;
	struct anchors anchors = {0};
	struct transitions transitions = {0};
	struct frame_state frame = frame_at(BASE);
	struct fault fault;
	ops->read_anchors(visit->rt, &visit->capture, &anchors);
	ops->read_transitions(visit->rt, &visit->capture, &anchors, &transitions);
	ops->mend_forged_caller(visit->rt, &visit->capture, &anchors, &frame, &fault);
	vec_deinit(&transitions);
}

static void scan_heap(struct mono *mono)
{
	struct mono_heap heap = mono_heap_of(mono);
	heap.variables = (struct mono_collector){BASE + 24, BASE + 24, BASE + 32, BASE + 40};
	heap.blocks = BASE + 48;
	struct await_graph graph = {0};
	error_destroy(task_scan_heap(&heap.base, &graph));
	await_graph_deinit(&graph);
}

static void ignore_pin(void *arg, const struct pin *pin)
{
	(void)arg;
	(void)pin;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct module module = {.start = BASE, .end = BASE + 64, .name = "mono"};
	struct diagnostics diagnostics = {0};
	struct runtime_env env = {.target = target_create_image(), .diagnostics = &diagnostics};
	// Twice, since data is not looked for in executable memory, nor code in any other.
	for (unsigned copy = 0; copy < 2 && size < BASE; copy++) {
		uint64_t start = BASE << copy;
		int prot = PROT_READ | PROT_WRITE | (copy ? PROT_EXEC : 0);
		struct mapping mapping = {.start = start, .end = start + size, .prot = prot};
		target_image_add(env.target, &mapping, data);
	}
	env.native = native_create(env.target);
	struct mono *mono = xcalloc(1, sizeof(*mono));
	*mono = (struct mono){.base = {.ops = &mono_ops, .env = &env, .module = &module},
			      .target = env.target,
			      .cpu = mono_cpu_for(target_arch(env.target)),
			      .at = mono_offsets_64,
			      .layout = mono_layouts_64[MONO_6_12],
			      .root_domain = BASE,
			      .domain_list = BASE + 8,
			      .domain_count = BASE + 16};
	mono->layout.helper_count = 8;
	lend_core_library(mono);
	struct visit visit = {
		&mono->base,
		{.arch = arch_named("x86-64"), .still = env.target, .thread_pointer = BASE + 64},
		0};
	error_destroy(mono_ops.each_method(visit.rt, visit_method, &visit));
	error_destroy(mono_ops.each_precompiled(visit.rt, visit_method, &visit));
	error_destroy(mono_ops.pins->each_pin(visit.rt, ignore_pin, NULL));
	visit_thread(&visit);
	scan_heap(mono);
	for (size_t i = 0; i < MIN(size / 8, ADDRESSES_MAX); i++)
		visit_address(&visit, target_u64(env.target, BASE + 8 * i));
	mono_ops.close(visit.rt);
	native_destroy(env.native);
	target_destroy(env.target);
	diagnostics_deinit(&diagnostics);
	return 0;
}
