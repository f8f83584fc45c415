#include "runtime/drafts.h"

#include "arch/insn.h"

#include <sys/mman.h>

enum { SEARCHED_GIB_MAX = 1, CHUNK_SIZE = 256 * 1024, THREAD_STACK_MIN = 256 * 1024 };

struct addresses {
	VEC_OF(uint64_t);
};

enum { GUARD_SIZE_MAX = 64 << 10 }; // glibc has that much where pages may be so large

// A thread's stack is large, mostly untouched, and right above a guard page.
static bool may_be_heap(const struct mapping *mappings, size_t index)
{
	const struct mapping *own = &mappings[index], *below = index ? own - 1 : NULL;
	bool is_stack = below && below->end == own->start && below->prot == PROT_NONE &&
			below->end - below->start <= GUARD_SIZE_MAX &&
			own->end - own->start >= THREAD_STACK_MIN;
	return own->prot == (PROT_READ | PROT_WRITE) && !*own->path && !is_stack;
}

static void search_mapping(struct target *target, const struct mapping *mapping,
			   const struct draft_search *search, struct addresses *out)
{
	uint64_t *words = xcalloc(1, CHUNK_SIZE);
	// Objects are aligned to 8 bytes, even where their first word has only 4.
	uint64_t mask = insn_truncate(-1, target_word_size(target));
	for (uint64_t at = mapping->start; at < mapping->end; at += CHUNK_SIZE) {
		size_t size =
			target_read_some(target, at, words, MIN(mapping->end - at, CHUNK_SIZE));
		vec_each (class, &search->classes)
			for (size_t i = 0; i < size / sizeof(*words); i++)
				if ((words[i] & mask) == *class && out->len < DRAFT_LIST_MAX)
					vec_push(out, at + i * sizeof(*words));
	}
	free(words);
}

static void search_heap(const struct runtime_env *env, const struct draft_search *search,
			struct addresses *out)
{
	size_t count;
	const struct mapping *mappings = target_mappings(env->target, &count);
	uint64_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += may_be_heap(mappings, i) ? mappings[i].end - mappings[i].start : 0;
	if (size > (uint64_t)SEARCHED_GIB_MAX << 30) {
		diagnostics_warn(
			env->diagnostics,
			"%s has over %d GiB of memory, which is not searched for methods that "
			"an ILGenerator never completed",
			target_title(env->target), SEARCHED_GIB_MAX);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (may_be_heap(mappings, i))
			search_mapping(env->target, &mappings[i], search, out);
}

static bool is_faulty(const struct il_draft *draft)
{
	vec_each (branch, &draft->branches)
		if (draft_branch_is_faulty(branch))
			return true;
	return draft->open_blocks.len;
}

static void draft_deinit(struct il_draft *draft)
{
	method_name_deinit(&draft->name);
	strbuf_deinit(&draft->code);
	vec_deinit(&draft->branches);
	vec_deinit(&draft->open_blocks);
}

// One that changes between two readings is still being written.
static void visit_object(struct runtime *rt, const struct draft_search *search, uint64_t object,
			 draft_visit_fn *visit, void *arg)
{
	struct il_draft first = {0}, second = {0};
	if (search->read(rt, object, &first) && is_faulty(&first)) {
		target_flush(rt->env->target);
		if (search->read(rt, object, &second) && is_faulty(&second) &&
		    second.code.len == first.code.len)
			visit(arg, &second);
	}
	draft_deinit(&first);
	draft_deinit(&second);
}

void drafts_find(struct runtime *rt, struct draft_search *search, draft_visit_fn *visit, void *arg)
{
	struct addresses objects = {0};
	if (search->classes.len)
		search_heap(rt->env, search, &objects);
	vec_each (object, &objects)
		visit_object(rt, search, *object, visit, arg);
	vec_deinit(&objects);
	vec_deinit(&search->classes);
}
