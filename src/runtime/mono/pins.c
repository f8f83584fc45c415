// SGen's pinned GC handles (sgen/sgen-gchandles.c, sgen/sgen-array-list.h).
#include "runtime/mono/backend.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"

// There are four HandleData in a row, one for each kind of handle.
enum { PINNED_KIND = 3, HANDLE_KINDS = 4 };

enum {
	FIRST_BUCKET_SLOTS = 32, // each has twice those of the one before
	BUCKETS_MAX = 19,
	SLOT_LIVE = 3, // occupied, and valid
	HANDLE_KIND_BITS = 3,
};

static bool is_handle_table(const struct mono *mono, const uint64_t *words)
{
	size_t word = mono->at.word, setter = mono->at.array_list_setter / word;
	for (unsigned kind = 0; kind < HANDLE_KINDS; kind++) {
		const uint64_t *handles = words + kind * (mono->at.handles_size / word);
		if ((uint8_t)handles[mono->at.handles_kind / word] != kind ||
		    (uint32_t)handles[mono->at.array_list_memory_type / word] != UINT32_MAX ||
		    handles[setter] != words[setter])
			return false;
	}
	return words[setter] != 0;
}

// It has no symbol, but its shape is unique among the runtime's variables.
static const uint64_t *find_pinned_handles(const struct mono *mono,
					   const struct mono_words *variables)
{
	size_t words = mono->at.handles_size / mono->at.word;
	for (size_t i = 0; i + HANDLE_KINDS * words <= variables->len; i++)
		if (is_handle_table(mono, variables->items + i))
			return variables->items + i + PINNED_KIND * words;
	return NULL;
}

// As mono_object_get_size() counts.
static uint64_t object_size(struct mono *mono, uint64_t object, uint64_t class)
{
	if (mono_u8(mono, mono_class_type(mono, class), mono->at.type_element) == ELEMENT_STRING)
		return mono->at.string_units +
		       2 * (mono_u32(mono, object, mono->at.string_length) + UINT64_C(1));
	uint64_t rank = mono_u8(mono, class, mono->at.class_rank);
	if (rank == 0)
		return mono_u32(mono, class, mono->at.class_instance_size);
	uint64_t size =
		mono->at.array_data + (uint64_t)mono_u32(mono, object, mono->at.array_length) *
					      mono_u32(mono, class, mono->at.class_data_size);
	if (mono_word(mono, object, mono->at.array_bounds))
		size = (size + 3) / 4 * 4 + rank * ARRAY_BOUND_SIZE;
	return size;
}

static void visit_pin(struct mono *mono, uint64_t index, uint64_t object, pin_visit_fn *visit,
		      void *arg)
{
	struct pin pin = {.handle = (index << HANDLE_KIND_BITS | (PINNED_KIND + 1))
				    << mono->layout.handle_shift,
			  .object = object};
	struct strbuf type = {0};
	uint64_t class = mono_object_class(mono, object);
	if (class) {
		mono_format_type(mono, mono_class_type(mono, class), &type);
		pin.type = type.data;
		pin.size = object_size(mono, object, class);
	}
	visit(arg, &pin);
	strbuf_deinit(&type);
}

static struct error *visit_buckets(struct mono *mono, const uint64_t *handles, pin_visit_fn *visit,
				   void *arg)
{
	struct mono_words slots = {0};
	struct error *err = NULL;
	uint64_t index = 0,
		 capacity = (uint32_t)handles[mono->at.array_list_capacity / mono->at.word];
	for (unsigned i = 0; i < BUCKETS_MAX && index < capacity; i++) {
		uint64_t bucket = handles[i];
		slots.len = 0;
		if (!mono_read_words(mono, bucket, (size_t)FIRST_BUCKET_SLOTS << i, &slots)) {
			err = target_explain_unreadable(mono->target, bucket);
			break;
		}
		vec_each (slot, &slots) {
			if ((*slot & SLOT_LIVE) == SLOT_LIVE)
				visit_pin(mono, index, *slot - SLOT_LIVE, visit, arg);
			index++;
		}
	}
	if (!err && index < capacity)
		diagnostics_partial(mono->base.env->diagnostics,
				    "only the first %zu pinned handles are listed", (size_t)index);
	vec_deinit(&slots);
	return error_wrap(err, "cannot read Mono's GC handles");
}

static struct error *each_pin(struct runtime *rt, pin_visit_fn *visit, void *arg)
{
	struct mono *mono = mono_of(rt);
	TRY(mono_require_started(mono));
	struct mono_variables variables = {0};
	mono_read_variables(mono, &variables);
	const uint64_t *handles = find_pinned_handles(mono, &variables.words);
	struct error *err =
		handles ? visit_buckets(mono, handles, visit, arg)
			: error_hint(error_new(ERR_UNSUPPORTED, "%s has no handle table of SGen",
					       rt->module->name),
				     "the handles of the Boehm collector cannot be read; run the "
				     "program with mono-sgen");
	vec_deinit(&variables.words);
	return err;
}

const struct runtime_pin_ops mono_pin_ops = {.each_pin = each_pin};
