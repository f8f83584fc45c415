#include "program/process/frame_values.h"

#include "arch/isa.h"
#include "native/cfi.h"
#include "program/values.h"

// A stack that overflowed has tens of thousands, which say the same.
enum { FRAMES_WITH_VALUES_MAX = 4096, HEAP_COUNTER_SIZE_MAX = 64, EPILOGUE_LENGTH_MAX = 16 };

static const char UNWOUND[] = "An exception is leaving this frame. Its registers and references "
			      "are no longer kept up to date.";

void value_source_deinit(struct value_source *source)
{
	variables_cache_deinit(&source->methods);
	vec_deinit(&source->watches);
}

static void find_watches(struct live_program *live, struct value_source *source)
{
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		struct heap_watch watch = {0};
		if (!rt->ops->stack || !rt->ops->stack->find_heap_watch)
			continue;
		if (rt->ops->stack->find_heap_watch(rt, &watch))
			vec_push(&source->watches, watch);
		else
			source->lacks_watch = true;
	}
	source->has_watches = true;
}

struct heap_moment heap_moment_now(struct live_program *live, struct value_source *source)
{
	struct target *target = live->env.target;
	if (!source->has_watches)
		find_watches(live, source);
	if (target_is_running(target))
		target_flush(target);
	struct heap_moment now = {.is_collecting =
					  source->lacks_watch && target_is_running(target)};
	vec_each (watch, &source->watches) {
		for (size_t i = 0; i < ARRAY_LEN(watch->counters); i++) {
			uint8_t bytes[HEAP_COUNTER_SIZE_MAX];
			size_t len = target_read_some(target, watch->counters[i].address, bytes,
						      MIN(watch->counters[i].size, sizeof(bytes)));
			now.counters = hash_number(now.counters) ^ hash_bytes(bytes, len);
		}
		now.is_collecting |= watch->busy_flag && target_u8(target, watch->busy_flag);
	}
	return now;
}

struct frame_reader {
	struct thread_values *thread;
	struct capture *capture;
	struct value_printer printer;
	struct strbuf text;

	// The frame whose registers and places count. For the parent of a handler, the handler's.
	const struct stack_frame *frame;
	const struct frame_state *state;
	bool is_innermost;
	bool is_unwound;
	bool is_returning; // its frame may have been taken down
};

static bool read_general_register(struct frame_reader *r, unsigned dwarf, uint64_t *ret)
{
	const struct arch *arch = r->capture->arch;
	unsigned number = register_from_dwarf(arch, dwarf);
	if (!registers_have(&r->state->registers, number)) {
		r->thread->lacked_registers |=
			number != REGISTER_NONE &&
			(r->is_innermost || arch->frames->callee_saved & REGISTER_BIT(number));
		return false;
	}
	*ret = r->state->registers.value[number];
	return true;
}

// The number of bytes that it gives.
static size_t read_register(struct frame_reader *r, unsigned dwarf,
			    uint8_t out[VECTOR_REGISTER_SIZE])
{
	const struct arch *arch = r->capture->arch;
	int vector = arch->storage ? arch->storage->vector_of_dwarf(dwarf) : -1;
	uint64_t word;
	if (r->is_unwound)
		return 0;
	if (vector >= 0 && r->is_innermost && (unsigned)vector < r->thread->vectors->count) {
		memcpy(out, r->thread->vectors->bytes[vector], VECTOR_REGISTER_SIZE);
		return VECTOR_REGISTER_SIZE;
	}
	r->thread->lacked_registers |= vector >= 0 && r->is_innermost;
	if (!read_general_register(r, dwarf, &word))
		return 0;
	memcpy(out, &word, sizeof(word));
	return arch->word_size;
}

static bool is_on_stack(const struct capture *capture, uint64_t address)
{
	for (size_t i = 0; i < CAPTURE_STACKS_MAX; i++)
		if (address - capture->stacks[i].address < capture->stacks[i].len)
			return true;
	return false;
}

// The stack is read as it was captured.
static bool read_memory(struct frame_reader *r, uint64_t address, void *out, size_t len)
{
	return is_on_stack(r->capture, address) ? capture_read(r->capture, address, out, len)
						: target_read(r->printer.target, address, out, len);
}

// A part is either in memory, or in the `len` bytes here.
struct reached {
	bool is_memory;
	uint64_t address;
	size_t len;
	uint8_t bytes[VECTOR_REGISTER_SIZE];
};

static struct reached reached_number(uint64_t number)
{
	struct reached reached = {.len = sizeof(number)};
	memcpy(reached.bytes, &number, sizeof(number));
	return reached;
}

static struct reached compute(struct frame_reader *r, struct bytes expression)
{
	uint64_t result, cfa = r->frame->sp + r->frame->size;
	bool is_value;
	enum step step = location_evaluate(expression, r->capture, &r->state->registers,
					   r->frame->size ? &cfa : NULL, &result, &is_value);
	r->thread->lacked_registers |= step == STEP_NO_REGISTER;
	return step != STEP_DONE ? (struct reached){0}
	       : is_value	 ? reached_number(result)
				 : (struct reached){true, .address = result};
}

static struct reached reach_base(struct frame_reader *r, const struct storage *part)
{
	struct reached reached = {.address = (uint64_t)part->offset};
	uint64_t base = 0;
	switch (part->kind) {
	case STORED_IN_REGISTER:
		reached.len = read_register(r, part->reg, reached.bytes);
		break;
	case STORED_AT_REGISTER:
		reached.is_memory = !r->is_returning && read_general_register(r, part->reg, &base);
		break;
	case STORED_AT_CFA:
		reached.is_memory = r->frame->size;
		base = r->frame->sp + r->frame->size;
		break;
	case STORED_AT_ADDRESS:
		reached.is_memory = true;
		break;
	case STORED_AS_CONSTANT:
		return reached_number((uint64_t)part->offset);
	case STORED_AS_COMPUTED:
		return compute(r, part->expression);
	default:
		break;
	}
	reached.address += base;
	return reached;
}

static struct reached reach(struct frame_reader *r, const struct storage *part)
{
	struct reached reached = reach_base(r, part);
	unsigned word = r->capture->arch->word_size;
	for (unsigned hop = 0; hop < part->hop_count; hop++) {
		uint64_t pointer = 0;
		if (reached.len)
			memcpy(&pointer, reached.bytes, word);
		else if (!reached.is_memory || !read_memory(r, reached.address, &pointer, word))
			pointer = 0;
		bool is_object = pointer && !is_on_stack(r->capture, pointer);
		r->printer.met_objects |= is_object;
		reached = (struct reached){pointer && !(is_object && r->printer.avoids_objects),
					   .address = pointer + (uint64_t)part->hops[hop]};
	}
	return reached;
}

static const char *read_variable(void *arg, const struct code_variable *variable,
				 const struct variable_place **place)
{
	struct frame_reader *r = arg;
	*place = variable_place_at(variable, frame_code_offset(r->frame));
	if (!*place || !variable->type.object)
		return NULL;
	struct value_bytes bytes = {0};
	size_t whole = MIN(variable->type.size, VALUE_SIZE_MAX);
	for (size_t i = 0, at = 0; i < (*place)->part_count && at < whole; i++) {
		const struct storage *part = &(*place)->parts[i];
		size_t size = part->size ? MIN(part->size, whole - at) : whole - at;
		struct reached reached = reach(r, part);
		size_t got = MIN(reached.len, size);
		memcpy(bytes.data + at, reached.bytes, got);
		if (reached.is_memory && read_memory(r, reached.address, bytes.data + at, size))
			got = size;
		memset(bytes.is_known + at, true, got);
		at += size;
	}
	strbuf_truncate(&r->text, 0);
	return value_print(&r->printer, variable->type.object, &bytes, &r->text) ? r->text.data
										 : NULL;
}

// Whether all that is left to run only pops, or does not touch the stack. DWARF claims a place in
// the frame even there.
static bool is_returning(struct target *target, const struct stack_frame *frame)
{
	const struct isa *isa = target_arch(target)->isa;
	const struct method *method = &frame->method->code;
	uint64_t at = frame->address, to = 0;
	for (int count = 0; !frame->after_call && count < EPILOGUE_LENGTH_MAX; count++) {
		uint8_t code[INSN_LENGTH_MAX];
		struct insn insn;
		size_t len = target_read_some(target, at, code, sizeof(code));
		if (!len || !isa->decode(NULL, code, len, at, &insn))
			break;
		if (insn.flow != FLOW_NEXT)
			return insn.flow == FLOW_RETURN ||
			       (insn.flow == FLOW_JUMP && insn_branch_target(&insn, &to) &&
				to - method->address >= method->size);
		if (insn.operation != OPERATION_POP &&
		    (gpr_set_has(insn.reads, isa->stack_pointer) ||
		     gpr_set_has(insn.reads, isa->frame_pointer)))
			break;
		at += insn.length;
	}
	return false;
}

static bool is_in_handler(const struct method_info *info, const struct stack_frame *frame)
{
	vec_each (mark, &info->marks)
		if (mark->kind == MARK_REGION && mark->offset <= frame_code_offset(frame))
			return true;
	return false;
}

// A handler runs in a frame of its own, but shares the variables and the frame pointer of its
// parent, which is further out. Gives the index of the outermost, or `index` if there is none.
static size_t find_parent(const struct unwinder *unwinder, const struct method_info *info,
			  size_t index)
{
	const struct stack_frame *frames = unwinder->frames->items;
	const struct registers *own = &unwinder->states->items[index].registers;
	size_t parent = index;
	if (!registers_have(own, REGISTER_FP) || !is_in_handler(info, &frames[index]))
		return index;
	for (size_t i = index + 1;
	     i < unwinder->frames->len && frames[i].sp <= own->value[REGISTER_FP]; i++) {
		const struct registers *other = &unwinder->states->items[i].registers;
		if (frames[i].method == frames[index].method &&
		    registers_have(other, REGISTER_FP) &&
		    other->value[REGISTER_FP] == own->value[REGISTER_FP])
			parent = i;
	}
	return parent;
}

static bool lacks_values(const struct frame_variables *list)
{
	for (size_t i = 0; i < list->len; i++)
		if (list->items[i].location && !list->items[i].value)
			return true;
	return false;
}

void thread_values_read(struct thread_values *thread, struct value_source *source,
			struct arena *storage)
{
	struct unwinder *unwinder = thread->unwinder;
	struct frame_reader r = {thread, unwinder->capture,
				 .printer.target = unwinder->live->env.target};
	struct stack_frame *frames = unwinder->frames->items;
	size_t handler = 0, parent = 0; // the frames between them are being left
	for (size_t i = 0; i < MIN(unwinder->frames->len, FRAMES_WITH_VALUES_MAX); i++) {
		if (!frames[i].method)
			continue;
		const struct method_info *info = variables_cache_get(
			&source->methods, &unwinder->live->base, frames[i].method);
		if (i > parent || i == 0) {
			handler = i;
			parent = find_parent(unwinder, info, i);
		}
		bool is_shared =
			frames[i].method == frames[handler].method &&
			unwinder->states->items[i].registers.value[REGISTER_FP] ==
				unwinder->states->items[handler].registers.value[REGISTER_FP];
		size_t holder = is_shared ? handler : i;
		r.frame = &frames[holder];
		r.state = &unwinder->states->items[holder];
		r.is_innermost = holder == 0;
		r.is_unwound = !is_shared;
		r.is_returning = is_returning(r.printer.target, r.frame);
		r.printer.avoids_objects = r.is_unwound || thread->why_no_objects;
		r.printer.met_objects = false;
		struct frame_variables *list = frame_variables_list(
			r.capture->arch, &frames[i], &info->variables, read_variable, &r, storage);
		if (r.is_unwound && lacks_values(list))
			list->why_missing = UNWOUND;
		else if (r.printer.met_objects && thread->why_no_objects)
			list->why_missing = thread->why_no_objects;
		thread->met_objects |= r.printer.met_objects && !r.is_unwound;
		frames[i].variables = list;
	}
	strbuf_deinit(&r.text);
}
