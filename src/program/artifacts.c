#include "program/artifacts.h"

#include <sys/mman.h>

#include "program/process/live.h"

struct error *program_collect_artifacts(struct program *program, struct artifacts *out)
{
	struct live_program *live = live_program_of(program);
	if (!live)
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "%s does not hold what a JIT publishes for debuggers",
					    program->info.title),
				  "Use the process, its core, or `-- PROGRAM`.");
	TRY(program_require_runtime(program));
	bool is_published = false;
	vec_each (runtime, &live->runtimes) {
		struct runtime *rt = (*runtime)->rt;
		if (rt->ops->artifacts)
			TRY(rt->ops->artifacts->collect(rt, out));
		is_published |= rt->ops->artifacts != NULL;
	}
	if (is_published)
		return NULL;
	return error_new(
		ERR_NO_JIT,
		"%s (%s) has registered no object with the GDB JIT interface, and writes no "
		"jitdump or perf map",
		program->info.title, program->info.command);
}

bool program_is_record(struct program *program)
{
	const struct live_program *live = live_program_of(program);
	return live && live->record.len != 0;
}

enum memory_kind program_memory_at(struct program *program, uint64_t address)
{
	struct target *target = program_target(program);
	const struct mapping *mapping = target_mapping_at(target, address);
	if (mapping)
		return mapping->prot & PROT_EXEC ? MEMORY_CODE : MEMORY_DATA;
	// A core may leave a mapping out, and a process may have made one since they were listed.
	if (!target_is_running(target) || target_read(target, address, &(uint8_t){0}, 1))
		return MEMORY_UNKNOWN;
	return MEMORY_UNMAPPED;
}

bool program_read_memory(struct program *program, uint64_t address, size_t size, struct strbuf *out)
{
	strbuf_truncate(out, 0);
	strbuf_add_repeated(out, '\0', size);
	return target_read(program_target(program), address, out->data, size);
}

const char *program_demangle(struct program *program, const char *name)
{
	return native_demangle(live_program_of(program)->env.native, name);
}
