#include "runtime/artifacts.h"

#include <sys/mman.h>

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

enum memory_kind artifacts_memory_at(const struct artifacts *artifacts, uint64_t address)
{
	struct target *target = artifacts->env->target;
	const struct mapping *mapping = target_mapping_at(target, address);
	if (mapping)
		return mapping->prot & PROT_EXEC ? MEMORY_CODE : MEMORY_DATA;
	// A core may leave a mapping out, and a process may have made one since they were listed.
	if (!target_is_running(target) || target_read(target, address, &(uint8_t){0}, 1))
		return MEMORY_UNKNOWN;
	return MEMORY_UNMAPPED;
}
