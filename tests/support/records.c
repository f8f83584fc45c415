#include "support/records.h"

#include "lint/lint.h"
#include "program/arrivals.h"
#include "program/process/process.h"
#include "runtime/gdbjit/state.h"
#include "support/input_file.h"

enum { CODE_READ_MAX = 1 << 16 };

static void exercise_method(struct program *program, struct program_method *method)
{
	struct strbuf code = {0};
	struct method_info info = {0};
	program_method_name(program, method);
	if (method->code.size <= CODE_READ_MAX)
		error_destroy(program_method_code(program, method, &code));
	program_method_variables(program, method, INFO_INLINEES, &info);
	program_method_at(program, method->code.address);
	method_info_deinit(&info);
	strbuf_deinit(&code);
}

static size_t exercise_program(struct program *program)
{
	struct method_list methods = {0};
	error_destroy(program_list_methods(program, true, &methods));
	vec_each (method, &methods)
		exercise_method(program, *method);
	struct lint lint = {0};
	error_destroy(lint_program(&lint, program));
	lint_finish(&lint);
	lint_deinit(&lint);
	size_t count = methods.len;
	vec_deinit(&methods);
	return count;
}

size_t exercise_record(struct bytes file)
{
	struct input_file input = input_file_of(file.data, file.len);
	struct diagnostics diagnostics = {0};
	struct program *program = NULL;
	error_destroy(program_open_record(input.path, &diagnostics, &program));
	size_t count = program ? exercise_program(program) : 0;
	program_destroy(program);
	diagnostics_deinit(&diagnostics);
	close(input.fd);
	return count;
}

struct stepper {
	struct runtime *rt;
	size_t count;
};

static void step_out(void *arg, const struct method *method)
{
	struct stepper *stepper = arg;
	struct runtime *rt = stepper->rt;
	struct capture capture = {.arch = arch_named("x86-64"), .still = rt->env->target};
	struct frame_state frame = {0};
	struct frame_state caller;
	struct method_info info = {0};
	registers_set(&frame.registers, REGISTER_PC, method->address + method->size / 2);
	registers_set(&frame.registers, REGISTER_SP, LIST_IMAGE_BASE);
	rt->ops->stack->step(rt, method, &capture, &frame, &caller);
	rt->ops->describe(rt, method,
			  &(struct method_query){.parts = INFO_INLINEES | INFO_VARIABLES}, &info);
	method_info_deinit(&info);
	stepper->count++;
}

size_t exercise_list(struct bytes memory)
{
	struct diagnostics diagnostics = {0};
	struct runtime_env env = {.target = target_create_image(), .diagnostics = &diagnostics};
	struct mapping mapping = {.start = LIST_IMAGE_BASE,
				  .end = LIST_IMAGE_BASE + memory.len,
				  .prot = PROT_READ | PROT_WRITE,
				  .path = ""};
	target_image_add(env.target, &mapping, memory.data);
	env.native = native_create(env.target);
	struct module module = {.path = "/jit", .name = "jit"};
	struct gdbjit *jit = gdbjit_create(&env);
	vec_push(&jit->descriptors,
		 (struct descriptor){.address = LIST_IMAGE_BASE, .module = &module});

	struct stepper stepper = {.rt = &jit->code_map.base};
	struct artifacts artifacts = {0};
	error_destroy(stepper.rt->ops->each_method(stepper.rt, step_out, &stepper));
	error_destroy(stepper.rt->ops->artifacts->collect(stepper.rt, &artifacts));
	artifacts_deinit(&artifacts);
	stepper.rt->ops->close(stepper.rt);
	native_destroy(env.native);
	target_destroy(env.target);
	diagnostics_deinit(&diagnostics);
	return stepper.count;
}
