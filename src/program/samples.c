#include "program/samples.h"

// No method is this long, so the key is free for a method's sum.
#define WHOLE_METHOD UINT32_MAX

static uint64_t count_key(uint32_t method, uint32_t offset)
{
	return (uint64_t)method << 32 | offset;
}

uint32_t samples_add_frame(struct samples *samples, struct sample_frame frame)
{
	frame.name = bytemap_intern(&samples->texts, frame.name);
	frame.module = bytemap_intern(&samples->texts, frame.module);
	frame.calls = bytemap_intern(&samples->texts, frame.calls);
	const uint64_t key[] = {frame.address, count_key(frame.method, frame.kind),
				(uintptr_t)frame.name, (uintptr_t)frame.module, frame.inlined};
	bool added;
	struct bytemap_entry *entry =
		bytemap_insert(&samples->frame_index, key, sizeof(key), &added);
	if (added) {
		entry->value.number = samples->frames.len;
		vec_push(&samples->frames, frame);
	}
	return (uint32_t)entry->value.number;
}

uint32_t samples_add_thread(struct samples *samples, struct sample_thread thread)
{
	thread.name = bytemap_intern(&samples->texts, thread.name ? thread.name : "");
	bool added;
	union map_value *index = map_insert(&samples->thread_index, (uint64_t)thread.tid, &added);
	if (added) {
		index->number = samples->threads.len;
		vec_push(&samples->threads, thread);
	}
	// A thread is named some time after its start.
	if (*thread.name)
		samples->threads.items[index->number].name = thread.name;
	return (uint32_t)index->number;
}

static void count_self(struct samples *samples, const struct sample_stack *stack)
{
	const struct sample_frame *leaf = &samples->frames.items[stack->frames[0]];
	if (leaf->method == SAMPLE_NO_METHOD)
		return;
	struct map *counts = &samples->self_counts;
	map_insert(counts, count_key(leaf->method, leaf->offset), NULL)->number += stack->count;
	map_insert(counts, count_key(leaf->method, WHOLE_METHOD), NULL)->number += stack->count;
}

void samples_add_stack(struct samples *samples, struct sample_stack stack)
{
	samples->total += stack.count;
	count_self(samples, &stack);

	size_t frames_size = stack.depth * sizeof(*stack.frames);
	const uint32_t head[] = {stack.thread, stack.complete, stack.waiting, stack.in_kernel};
	struct strbuf key = {0};
	strbuf_add_bytes(&key, head, sizeof(head));
	strbuf_add_bytes(&key, stack.frames, frames_size);
	bool added;
	struct bytemap_entry *entry =
		bytemap_insert(&samples->stack_index, key.data, key.len, &added);
	strbuf_deinit(&key);
	if (!added) {
		samples->stacks.items[entry->value.number].count += stack.count;
		return;
	}
	entry->value.number = samples->stacks.len;
	stack.frames = arena_memdup(&samples->stack_frames, stack.frames, frames_size);
	vec_push(&samples->stacks, stack);
}

void samples_set_aside(struct samples *samples)
{
	size_t kept = 0;
	samples->total = 0;
	map_deinit(&samples->self_counts);
	vec_each (stack, &samples->stacks) {
		if (samples->threads.items[stack->thread].standing != THREAD_COUNTED) {
			vec_push(&samples->set_aside, *stack);
			continue;
		}
		samples->total += stack->count;
		count_self(samples, stack);
		samples->stacks.items[kept++] = *stack;
	}
	samples->stacks.len = kept;
}

void samples_deinit(struct samples *samples)
{
	vec_deinit(&samples->set_aside);
	vec_deinit(&samples->frames);
	vec_deinit(&samples->threads);
	vec_deinit(&samples->stacks);
	bytemap_deinit(&samples->texts);
	bytemap_deinit(&samples->frame_index);
	bytemap_deinit(&samples->stack_index);
	map_deinit(&samples->thread_index);
	map_deinit(&samples->self_counts);
	arena_deinit(&samples->stack_frames);
}

uint64_t samples_at(const struct samples *samples, uint32_t method, uint32_t offset)
{
	const union map_value *count = map_find(&samples->self_counts, count_key(method, offset));
	return count ? count->number : 0;
}

uint64_t samples_in(const struct samples *samples, uint32_t method)
{
	return samples_at(samples, method, WHOLE_METHOD);
}
