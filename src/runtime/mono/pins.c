// SGen's pinned GC handles (sgen/sgen-gchandles.c, sgen/sgen-array-list.h).
#include "runtime/mono/backend.h"
#include "runtime/mono/names.h"
#include "runtime/mono/records.h"
#include "runtime/mono/roots.h"

// HandleData, in words. There are four in a row, one for each kind of handle.
enum {
	HANDLES_BUCKETS = 0,
	HANDLES_COUNTS = 32, // the capacity, then the hint for the next free slot
	HANDLES_SETTER = 35,
	HANDLES_MEMORY_TYPE = 37,
	HANDLES_KIND = 38,
	HANDLES_WORDS = 39,
	PINNED_KIND = 3,
	HANDLE_KINDS = 4,
};

enum {
	FIRST_BUCKET_SLOTS = 32, // each has twice those of the one before
	BUCKETS_MAX = 19,
	SLOT_LIVE = 3, // occupied, and valid
	HANDLE_KIND_BITS = 3,
};

static bool is_handle_table(const uint64_t *words)
{
	for (unsigned kind = 0; kind < HANDLE_KINDS; kind++) {
		const uint64_t *handles = words + kind * HANDLES_WORDS;
		if ((uint8_t)handles[HANDLES_KIND] != kind ||
		    (uint32_t)handles[HANDLES_MEMORY_TYPE] != UINT32_MAX ||
		    handles[HANDLES_SETTER] != words[HANDLES_SETTER])
			return false;
	}
	return words[HANDLES_SETTER] != 0;
}

// It has no symbol, but its shape is unique among the runtime's variables.
static const uint64_t *find_pinned_handles(const struct mono_words *variables)
{
	for (size_t i = 0; i + HANDLE_KINDS * HANDLES_WORDS <= variables->len; i++)
		if (is_handle_table(variables->items + i))
			return variables->items + i + PINNED_KIND * HANDLES_WORDS;
	return NULL;
}

// As mono_object_get_size() counts.
static uint64_t object_size(struct mono *mono, uint64_t object, uint64_t class)
{
	if (mono_u8(mono, mono_class_type(class), MONO_TYPE_ELEMENT) == ELEMENT_STRING)
		return STRING_UNITS + 2 * (mono_u32(mono, object, STRING_LENGTH) + UINT64_C(1));
	uint64_t rank = mono_u8(mono, class, MONO_CLASS_RANK);
	if (rank == 0)
		return mono_u32(mono, class, MONO_CLASS_INSTANCE_SIZE);
	uint64_t size = ARRAY_DATA + (uint64_t)mono_u32(mono, object, ARRAY_LENGTH) *
					     mono_u32(mono, class, MONO_CLASS_DATA_SIZE);
	if (mono_word(mono, object, ARRAY_BOUNDS))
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
		mono_format_type(mono, mono_class_type(class), &type);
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
	uint64_t index = 0;
	for (unsigned i = 0; i < BUCKETS_MAX && index < (uint32_t)handles[HANDLES_COUNTS]; i++) {
		uint64_t bucket = handles[HANDLES_BUCKETS + i];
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
	if (!err && index < (uint32_t)handles[HANDLES_COUNTS])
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
	const uint64_t *handles = find_pinned_handles(&variables.words);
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
