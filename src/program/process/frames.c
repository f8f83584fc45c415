// Names the frames of a walk, and adds those of the calls that were inlined.
#include "native/unwind.h"
#include "program/unwind/unwinder.h"

// What one address says, for all the frames that have it.
struct site {
	struct stack_frame named;
	struct inlined_call *inlined;
	size_t inlined_count;
};

struct namer {
	struct live_program *live;
	struct stacks *stacks;
	struct map sites[2]; // by address, for frames before and after a call
	struct arena arena;
	struct inlined_calls inlined;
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

void program_name_frame(struct program *program, struct stack_frame *frame)
{
	struct live_program *live = live_program_of(program);
	uint64_t pc = frame->address - frame->after_call;
	if (!frame->method)
		pc = target_original_address(live->env.target, pc);
	const struct module *module = target_module_at(live->env.target, pc);
	struct native_symbol symbol;
	if (frame->method) {
		frame->name = program_method_name(program, frame->method);
		frame->module = program_method_module(program, frame->method);
		frame->offset = frame->address - frame->method->code.address;
	} else if (native_symbol_at(live->env.native, pc, &symbol)) {
		frame->name = symbol.name;
		frame->module = module->name;
		frame->offset = pc + frame->after_call - symbol.address;
	} else if (frame->kind == KIND_STUB) {
		name_stub(program, frame);
	}
	if (!frame->method && !frame->name && module) {
		frame->module = module->name;
		frame->offset = pc + frame->after_call - module->bias;
	}
}

// A stripped runtime may still know by name the functions that its managed code calls.
static void name_runtime_entry(struct live_program *live, struct stack_frame *frame)
{
	struct cfi_program entry;
	struct address_info info;
	if (!native_cfi_at(live->env.native, frame->address - frame->after_call, &entry))
		return;
	struct error *err = program_address_info(&live->base, entry.start, &info);
	if (!err && info.name && info.hop_count == 0) {
		frame->name = info.name;
		frame->offset = frame->address - entry.start;
	}
	error_destroy(err);
}

static void locate_in_method(struct namer *namer, struct stack_frame *frame, uint64_t pc)
{
	struct program_method *method = frame->method;
	struct code_positions positions = {0};
	program_method_positions(&namer->live->base, method, true, &positions);
	const struct code_position *position =
		code_position_at(&positions, (uint32_t)(pc - method->code.address));
	if (position && position->line) {
		frame->file = position->file
				      ? arena_strdup(&namer->stacks->texts, position->file->path)
				      : NULL;
		frame->line = position->line;
	}
	code_positions_deinit(&positions);
	struct runtime *rt = live_runtime_of(method);
	if (rt && rt->ops->stack && rt->ops->stack->inlined_at)
		rt->ops->stack->inlined_at(rt, &method->code, pc, &namer->inlined);
}

static void locate_in_module(struct namer *namer, struct stack_frame *frame, uint64_t pc)
{
	struct native_line line = native_line_at(namer->live->env.native, pc, &namer->inlined);
	frame->file = line.file;
	frame->line = line.line;
}

static const struct site *site_of(struct namer *namer, const struct stack_frame *frame,
				  bool called_by_managed)
{
	union map_value *slot = map_insert(&namer->sites[frame->after_call], frame->address, NULL);
	if (slot->pointer)
		return slot->pointer;
	struct site *site = slot->pointer = arena_new(&namer->arena, struct site);
	site->named = *frame;
	program_name_frame(&namer->live->base, &site->named);
	if (!site->named.name && frame->kind == KIND_RUNTIME && called_by_managed)
		name_runtime_entry(namer->live, &site->named);
	namer->inlined.len = 0;
	(frame->method ? locate_in_method : locate_in_module)(namer, &site->named,
							      frame->address - frame->after_call);
	site->inlined_count = namer->inlined.len;
	site->inlined = arena_memdup(&namer->arena, namer->inlined.items,
				     site->inlined_count * sizeof(*site->inlined));
	return site;
}

// The line of the code belongs to the innermost inlined call; each outer one has its call's line.
static void add_frames(const struct site *site, struct stack_frame frame, struct stack_frames *out)
{
	frame.module = site->named.module;
	frame.file = site->named.file;
	frame.line = site->named.line;
	for (size_t i = 0; i < site->inlined_count; i++) {
		struct stack_frame inlined = frame;
		inlined.name = site->inlined[i].name;
		inlined.inlined = true;
		inlined.size = inlined.transition = 0;
		vec_push(out, inlined);
		frame.file = site->inlined[i].call_file;
		frame.line = site->inlined[i].call_line;
	}
	frame.name = site->named.name;
	frame.offset = site->named.offset;
	vec_push(out, frame);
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
			add_frames(site_of(&namer, frame, called_by_managed), *frame, &named);
		}
		vec_deinit(&stack->frames);
		stack->frames = named;
	}
	for (size_t i = 0; i < ARRAY_LEN(namer.sites); i++)
		map_deinit(&namer.sites[i]);
	arena_deinit(&namer.arena);
	vec_deinit(&namer.inlined);
}
