// What the threads were doing and holding: stacks, pins and samples.
#include "program/pins.h"
#include "program/samples.h"
#include "program/source.h"
#include "program/stacks.h"
#include "snapshot/writer.h"

static void write_frame(struct writer *writer, pid_t tid, uint32_t number,
			const struct stack_frame *frame)
{
	struct db_frames row = {
		.tid = (uint32_t)tid,
		.number = number,
		.address = frame->address,
		.sp = frame->sp,
		.size = frame->size,
		.kind = schema_word(WORDS_KIND, frame->kind),
		.via = schema_word(WORDS_VIA, frame->via),
		.lmf = frame->transition,
		.origin = schema_word(WORDS_ORIGIN, frame->origin),
		.after_call = frame->after_call,
		.system = frame->is_system,
		.inlined = frame->inlined,
		.method = writer_method(writer, frame->method),
		.name = frame->name,
		.offset = frame->offset,
		.module = writer_module(writer, frame->module),
		.file = writer_file(writer, &(struct source_file){.path = frame->file}),
		.line = frame->line,
		.variables_missing = frame->variables ? frame->variables->why_missing : NULL,
	};
	writer_insert(writer, DB_FRAMES, &row);
	write_frame_variables(writer, tid, number, frame->variables);
	if (frame->kind == KIND_STUB)
		writer_note_stub(writer, frame->address);
}

// `count` is that of the exceptions written so far, and so the last id.
static void write_exceptions(struct writer *writer, const struct thread_stack *stack,
			     const struct exception *exception, uint32_t outer, uint32_t *count)
{
	for (; exception; exception = exception->next) {
		uint32_t id = ++*count;
		WRITE_ROW(writer, EXCEPTIONS, exceptions, id, (uint32_t)stack->tid, outer,
			  exception->type, exception->message, !outer && stack->facts.is_unhandled,
			  !exception->lacks_inner);
		for (uint32_t i = 0; i < exception->frame_count; i++) {
			const struct thrown_frame *frame = &exception->frames[i];
			WRITE_ROW(writer, EXCEPTION_FRAMES, exception_frames, id, i, frame->address,
				  frame->name, writer_module(writer, frame->module),
				  writer_file(writer, &(struct source_file){.path = frame->file}),
				  frame->line);
		}
		write_exceptions(writer, stack, exception->inner, id, count);
	}
}

static void write_thread(struct writer *writer, const struct thread_stack *stack)
{
	const struct thread_facts *facts = &stack->facts;
	const struct thread_wait *wait = &facts->wait;
	WRITE_ROW(writer, THREADS, threads, (uint32_t)stack->tid, stack->name, stack->state,
		  stack->syscall, stack->complete, stack->stop_reason, stack->pause_ns,
		  facts->managed_id, facts->managed_name, schema_word(WORDS_ROLE, facts->role),
		  facts->fatal_message, facts->overflowed_stack, facts->pool_minimum);
	if (wait->kind)
		WRITE_ROW(writer, WAITS, waits, (uint32_t)stack->tid,
			  schema_word(WORDS_WAIT, wait->kind), wait->object, wait->type,
			  (uint32_t)wait->owner_tid, wait->owner_has_exited,
			  wait->timeout ? wait->timeout == TIMEOUT_SET : -1, stack->is_deadlocked);
}

struct error *write_stacks(struct writer *writer)
{
	struct stacks stacks = {.with_variables =
					writer->with_data && !writer->program->withheld.is_done};
	struct error *err = program_stacks(writer->program, 0, &stacks);
	uint32_t exceptions = 0;
	vec_each (stack, &stacks) {
		write_thread(writer, stack);
		write_exceptions(writer, stack, stack->facts.exception, 0, &exceptions);
		for (uint32_t i = 0; i < stack->frames.len; i++)
			write_frame(writer, stack->tid, i, &stack->frames.items[i]);
	}
	if (stacks.crashed_tid)
		WRITE_ROW(writer, CRASH, crash, (uint32_t)stacks.crashed_tid,
			  (uint32_t)stacks.fault.signal, stacks.fault.has_address,
			  stacks.fault.address);
	stacks_deinit(&stacks);
	return err;
}

struct error *write_pins(struct writer *writer)
{
	struct pins pins = {0};
	struct error *err = program_pins(writer->program, &pins);
	vec_each (pin, &pins)
		WRITE_ROW(writer, PINS, pins, pin->handle, pin->object, pin->type, pin->size);
	pins_deinit(&pins);
	return err;
}

static void write_sample(struct writer *writer, const struct samples *samples,
			 const struct sample_stack *stack, uint32_t id)
{
	WRITE_ROW(writer, SAMPLES, samples, id, (uint32_t)samples->threads.items[stack->thread].tid,
		  stack->count, stack->complete, stack->waiting, stack->in_kernel);
	for (uint32_t depth = 0; depth < stack->depth; depth++)
		WRITE_ROW(writer, SAMPLE_FRAMES, sample_frames, id, depth,
			  stack->frames[depth] + 1);
}

void write_samples(struct writer *writer, const struct samples *samples)
{
	WRITE_ROW(writer, PROFILE, profile, samples->rate_hz, samples->started_at_ns,
		  samples->duration_ns, samples->wall, samples->by_pausing, samples->lost);
	vec_each (thread, &samples->threads)
		WRITE_ROW(writer, SAMPLE_THREADS, sample_threads, (uint32_t)thread->tid,
			  thread->name, thread->wakeups);
	for (uint32_t i = 0; i < samples->frames.len; i++) {
		const struct sample_frame *frame = &samples->frames.items[i];
		uint32_t method =
			writer_method(writer, program_method_by_id(writer->program, frame->method));
		WRITE_ROW(writer, SAMPLE_SITES, sample_sites, i + 1, frame->address,
			  schema_word(WORDS_KIND, frame->kind), method, frame->offset, frame->name,
			  writer_module(writer, frame->module), frame->inlined, frame->function,
			  frame->calls, frame->faults);
	}
	uint32_t id = 0;
	vec_each (stack, &samples->stacks)
		write_sample(writer, samples, stack, ++id);
	vec_each (stack, &samples->set_aside)
		write_sample(writer, samples, stack, ++id);
}
