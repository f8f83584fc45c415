// Names the frames that the unwinder found, and adds those of the calls that were inlined.
#include "native/lines.h"
#include "native/unwind.h"
#include "program/unwind/unwinder.h"
#include "runtime/inlinees.h"

// What one address in one method says, for all the frames that have both.
struct site {
	struct stack_frame named;
	const struct source_frame *calls; // at least one; the outermost has no name
};

struct namer {
	struct live_program *live;
	struct stacks *stacks;
	struct bytemap sites;
	struct arena arena;
	struct inlined_calls inlined; // scratch
	struct method_info info;      // scratch
};

static void name_stub(struct program *program, struct stack_frame *frame)
{
	struct address_info info;
	struct error *err =
		program_address_info(program, frame->address - frame->after_call, &info);
	if (!err) {
		frame->name = info.hop_count ? info.hops[0].what : info.name;
		frame->offset = info.offset + frame->after_call;
	}
	error_destroy(err);
}

void live_name_frame(struct live_program *live, struct stack_frame *frame)
{
	uint64_t pc = frame->address - frame->after_call;
	if (!frame->method)
		pc = target_original_address(live->env.target, pc);
	const struct module *module = target_module_at(live->env.target, pc);
	struct native_symbol symbol;
	if (frame->kind == KIND_INTERPRETED) {
		frame->name = frame->expansion->name;
		frame->module = frame->expansion->module;
	} else if (frame->method) {
		frame->name = program_method_name(&live->base, frame->method);
		frame->module = program_method_module(&live->base, frame->method);
		frame->offset = frame->address - frame->method->code.address;
	} else if (native_symbol_at(live->env.native, pc, &symbol)) {
		frame->name = symbol.name;
		frame->module = module->name;
		frame->offset = pc + frame->after_call - symbol.address;
	} else if (frame->kind == KIND_STUB) {
		name_stub(&live->base, frame);
	}
	frame->is_system = module && module->is_system;
	if (!frame->method && !frame->name && module) {
		frame->module = module->name;
		frame->offset = pc + frame->after_call - module->bias;
	}
}

void live_name_runtime_entry(struct live_program *live, struct stack_frame *frame)
{
	struct cfi_program entry;
	struct address_info info;
	if (frame->name || frame->kind != KIND_RUNTIME ||
	    !native_cfi_at(live->env.native, frame->address - frame->after_call, &entry))
		return;
	struct error *err = program_address_info(&live->base, entry.start, &info);
	if (!err && info.name && info.hop_count == 0) {
		frame->name = info.name;
		frame->offset = frame->address - entry.start;
	}
	error_destroy(err);
}

static const char *keep_path(struct namer *namer, const struct source_file *file)
{
	return file ? arena_strdup(&namer->stacks->texts, file->path) : NULL;
}

// Makes `callee` an inlined call, and gives its caller, which is still empty.
static struct source_frame *add_caller(struct namer *namer, struct source_frame *callee)
{
	struct source_frame *caller = arena_new(&namer->arena, struct source_frame);
	callee->caller = caller;
	return caller;
}

// The line of the code belongs to the innermost inlined call; each outer one has its call's line.
static void locate_in_method(struct namer *namer, struct program_method *method, uint64_t pc,
			     struct source_frame *call)
{
	struct method_info *info = &namer->info;
	program_method_info(&namer->live->base, method,
			    (struct method_query){.parts = INFO_LINES | INFO_INLINEES}, info);
	const struct code_position *position =
		code_position_at(&info->positions, (uint32_t)(pc - method->code.address));
	if (!position)
		return;
	call->file = position->line ? keep_path(namer, position->file) : NULL;
	call->line = position->line;
	each_inlinee (inlinee, info, position) {
		call->name = arena_strdup(&namer->stacks->texts, inlinee->name);
		call->module = arena_strdup(&namer->stacks->texts, inlinee->module);
		call = add_caller(namer, call);
		call->file = keep_path(namer, inlinee->file);
		call->line = inlinee->line;
	}
}

static void locate_in_module(struct namer *namer, uint64_t pc, struct source_frame *call)
{
	namer->inlined.len = 0;
	struct native_line line = native_line_at(namer->live->env.native, pc, &namer->inlined);
	call->file = line.file;
	call->line = line.line;
	vec_each (inlined, &namer->inlined) {
		call->name = inlined->name;
		call = add_caller(namer, call);
		call->file = inlined->call_file;
		call->line = inlined->call_line;
	}
}

static const struct site *site_of(struct namer *namer, const struct stack_frame *frame,
				  bool called_by_managed)
{
	const uint64_t key[] = {frame->address, frame->after_call, (uintptr_t)frame->method,
				frame->kind};
	union map_value *slot = &bytemap_insert(&namer->sites, key, sizeof(key), NULL)->value;
	if (slot->pointer)
		return slot->pointer;
	struct site *site = slot->pointer = arena_new(&namer->arena, struct site);
	site->named = *frame;
	live_name_frame(namer->live, &site->named);
	if (called_by_managed)
		live_name_runtime_entry(namer->live, &site->named);
	struct source_frame *innermost = arena_new(&namer->arena, struct source_frame);
	uint64_t pc = frame->address - frame->after_call;
	if (frame->method)
		locate_in_method(namer, frame->method, pc, innermost);
	else
		locate_in_module(namer, pc, innermost);
	site->calls = innermost;
	return site;
}

static void add_frames(const struct site *site, const struct stack_frame *machine_frame,
		       struct stack_frames *out)
{
	const struct source_frame *call =
		machine_frame->expansion ? machine_frame->expansion : site->calls;
	for (; call; call = call->caller) {
		struct stack_frame frame = *machine_frame;
		frame.expansion = NULL;
		frame.name = call->name;
		frame.module = call->module;
		frame.is_system = site->named.is_system;
		if (frame.kind == KIND_INTERPRETED) // the code at its address is the interpreter's
			frame.method = NULL;
		else if (!frame.module)
			frame.module = site->named.module;
		frame.file = call->file;
		frame.line = call->line;
		frame.inlined = call->caller;
		if (frame.inlined) {
			frame.size = frame.transition = 0;
		} else if (!call->name) {
			frame.name = site->named.name;
			frame.offset = site->named.offset;
		}
		vec_push(out, frame);
	}
}

static void name_thrown_frames(struct namer *namer, struct exception *exception)
{
	struct program *program = &namer->live->base;
	VEC(struct thrown_frame) named = {0};
	struct stack_frames calls = {0};
	for (size_t i = 0; i < exception->frame_count; i++) {
		const struct thrown_frame *thrown = &exception->frames[i];
		struct stack_frame frame = {
			.address = thrown->address,
			.method = thrown->address ? program_method_at(program, thrown->address)
						  : NULL};
		calls.len = 0;
		if (frame.method)
			add_frames(site_of(namer, &frame, false), &frame, &calls);
		else
			vec_push(&named, *thrown);
		vec_each (call, &calls)
			vec_push(&named,
				 (struct thrown_frame){call->address, call->name, call->module,
						       call->file, .line = call->line});
	}
	exception->frames =
		arena_memdup(&namer->stacks->texts, named.items, named.len * sizeof(*named.items));
	exception->frame_count = named.len;
	vec_deinit(&calls);
	vec_deinit(&named);
}

static void name_exceptions(struct namer *namer, struct exception *exception)
{
	for (; exception; exception = exception->next) {
		name_thrown_frames(namer, exception);
		name_exceptions(namer, exception->inner);
	}
}

void live_name_stacks(struct live_program *live, struct stacks *stacks)
{
	struct namer namer = {.live = live, .stacks = stacks};
	vec_each (stack, stacks) {
		diagnostics_progress(live->env.diagnostics, "naming frames",
				     (size_t)(stack - stacks->items), stacks->len);
		struct stack_frames named = {0};
		vec_each (frame, &stack->frames) {
			bool called_by_managed =
				frame != vec_last(&stack->frames) && frame[1].method;
			add_frames(site_of(&namer, frame, called_by_managed), frame, &named);
		}
		vec_deinit(&stack->frames);
		stack->frames = named;
		name_exceptions(&namer, stack->facts.exception);
	}
	bytemap_deinit(&namer.sites);
	method_info_deinit(&namer.info);
	arena_deinit(&namer.arena);
	vec_deinit(&namer.inlined);
}
