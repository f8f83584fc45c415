// Tells the literals in a program's files from the strings that it made. The heap cannot: a string
// that a DynamicMethod loads is interned like any literal.
#include "cil/context.h"
#include "program/process/live.h"
#include "runtime/il.h"

// Fewer bytes than any runtime shows of a string, so that one that is cut short has the same key.
enum { KEY_SIZE = 128 };

struct literal {
	struct bytes units;
	const struct literal *next; // with the same key
};

static uint64_t key_of(struct bytes units)
{
	return hash_bytes(units.data, MIN(units.len, KEY_SIZE));
}

bool next_user_string(struct reader *heap, struct bytes *units)
{
	while (reader_left(heap)) {
		uint32_t len = reader_compressed(heap);
		// A flag byte follows the units.
		*units = (struct bytes){reader_take(heap, len), len & ~1U};
		if (!heap->failed && units->len)
			return true;
	}
	return false;
}

// An assembly that was loaded from bytes may have been compiled a moment ago, around a secret.
static void index_module(void *arg, struct cil_module *module)
{
	struct live_program *live = arg;
	struct reader heap = reader_of(module->md.user_strings.data, module->md.user_strings.len);
	for (struct bytes units; module->path && next_user_string(&heap, &units);) {
		struct literal *literal = arena_new(&live->base.arena, struct literal);
		literal->units = units;
		union map_value *first = map_insert(&live->literals, key_of(literal->units), NULL);
		literal->next = first->pointer;
		first->pointer = literal;
	}
}

static void index_literals(struct live_program *live)
{
	live->has_literals = true;
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->il)
			error_destroy(rt->ops->il->each_module(rt, index_module, live));
	}
}

bool live_is_literal(struct program *program, const char *text)
{
	struct live_program *live = live_of(program);
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->data && rt->ops->data->is_literal(rt, text))
			return true;
	}
	if (!live->has_literals)
		index_literals(live);
	struct strbuf units = {0};
	bool is_whole = literal_parse(text, &units);
	struct bytes wanted = {(const uint8_t *)strbuf_text(&units), units.len};
	const union map_value *first = map_find(&live->literals, key_of(wanted));
	bool found = is_whole && !wanted.len;
	for (const struct literal *each = first ? first->pointer : NULL; each && !found;
	     each = each->next)
		found = (is_whole ? each->units.len == wanted.len : each->units.len > wanted.len) &&
			memcmp(each->units.data, wanted.data, wanted.len) == 0;
	strbuf_deinit(&units);
	return found;
}
