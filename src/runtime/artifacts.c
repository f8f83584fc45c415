#include "runtime/artifacts.h"

static int compare_address_to_code(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, ((const struct artifact_code *)item)->address);
}

struct bytes artifact_code_at(const struct artifact_object *object, uint64_t address, uint64_t size)
{
	const struct artifact_code *code =
		object->code_count ? bsearch(&address, object->code, object->code_count,
					     sizeof(*code), compare_address_to_code)
				   : NULL;
	return code && code->bytes.len == size ? code->bytes : (struct bytes){0};
}

void artifacts_flaw(struct artifacts *artifacts, enum artifact_flaw_kind kind,
		    struct artifact_flaw place, const char *format, ...)
{
	struct artifact_flaw *flaw = &artifacts->flaws[kind];
	if (flaw->count++)
		return;
	va_list args;
	va_start(args, format);
	char *cause = xvasprintf(format, args);
	va_end(args);
	flaw->object = place.object;
	flaw->file = arena_strdup(&artifacts->texts, place.file);
	flaw->function = arena_strdup(&artifacts->texts, place.function);
	flaw->cause = arena_strdup(&artifacts->texts, cause);
	free(cause);
}

void artifacts_deinit(struct artifacts *artifacts)
{
	vec_deinit(&artifacts->objects);
	arena_deinit(&artifacts->texts);
}
