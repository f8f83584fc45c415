// Groups a target's mappings into the loads of files that they belong to.
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file_uses.h"
#include "base/sorted.h"
#include "base/text.h"
#include "target/backend.h"
#include "target/format.h"

enum { HEADER_START_SIZE = 64 }; // enough of any format's header to tell its CPU

static bool is_vdso(const struct mapping *mapping)
{
	return strcmp(mapping->path, "[vdso]") == 0;
}

// Reading a device's memory could have effects.
static bool may_be_module(const struct mapping *mapping)
{
	if (text_starts_with(mapping->path, "/dev/"))
		return text_starts_with(mapping->path, "/dev/shm/");
	return mapping->path[0] == '/' || is_vdso(mapping);
}

// JITs map their code through these, to have a writable and an executable view of it.
static bool is_shared_memory(const struct mapping *mapping)
{
	return text_starts_with(mapping->path, "/memfd:") ||
	       text_starts_with(mapping->path, "/SYSV") ||
	       (mapping->deleted && text_starts_with(mapping->path, "/dev/shm/"));
}

// If `first` starts a file in a module format, has that format fill the module and `end`.
static void recognise(struct target *target, const struct mapping *first, struct module *module,
		      uint64_t *end)
{
	if (first->file_offset != 0 || !(first->prot & PROT_READ))
		return;
	uint8_t page[TARGET_PAGE_SIZE];
	struct bytes head = {page, target_read_own(target, first->start, page, sizeof(page))};
	if (head.len == 0 && target->ops->read_own && !first->deleted)
		error_destroy(target_map_file(target, first->path, &head));
	for (size_t i = 0; module_formats[i] && !module->format; i++)
		if (module_formats[i]->measure(target, head, module, end))
			module->format = module_formats[i];
}

// Whether `next` maps more of the load that `last` belongs to, in a file of no format. An
// assembly's first section shares a page of the file with its header.
static bool continues_load(const struct mapping *last, const struct mapping *next)
{
	return next->file_offset != 0 ||
	       (last->file_offset == 0 && last->end - last->start == TARGET_PAGE_SIZE);
}

// Fills the module that starts at mapping `index`, and returns the index after its last mapping.
static size_t measure_module(struct target *target, size_t index, struct module *module)
{
	const struct mapping *mappings = target->mappings.items, *last = &mappings[index];
	*module = (struct module){
		.start = last->start, .end = last->end, .bias = last->start, .path = last->path};
	module->name = path_basename(module->path);
	uint64_t segments_end = 0;
	recognise(target, last, module, &segments_end);
	for (size_t i = index + 1; i < target->mappings.len; i++) {
		const struct mapping *next = &mappings[i];
		if (module->format && next->start >= segments_end)
			break;
		if (next->path == module->path && (module->format || continues_load(last, next))) {
			last = next;
			module->end = next->end;
		} else if (may_be_module(next)) {
			break;
		} else if (module->format && next->start == module->end &&
			   (last->prot & PROT_WRITE)) {
			module->end = MIN(next->end, segments_end); // .bss
		}
	}
	return (size_t)(last - mappings) + 1;
}

// A mapped file is an input even if it is only read through the target's memory.
static void note_as_input(struct target *target, const char *path)
{
	int fd = -1;
	if (path[0] == '/' && file_outputs_exist())
		error_destroy(target_open_file(target, path, &fd));
	if (fd >= 0)
		close(fd);
}

// Callers keep pointers to modules, so one that is still loaded keeps its struct.
static const struct module *keep_module(struct target *target, const struct module *found)
{
	union map_value *slot = map_insert(&target->modules_by_start, found->start, NULL);
	struct module *module = slot->pointer;
	if (!module || module->path != found->path) {
		slot->pointer = module = arena_new(&target->arena, struct module);
		note_as_input(target, found->path);
	}
	*module = *found;
	return module;
}

static void group_mappings(struct target *target)
{
	for (size_t i = 0; i < target->mappings.len;) {
		const struct mapping *first = &target->mappings.items[i];
		if (!may_be_module(first)) {
			i++;
			continue;
		}
		struct module module;
		i = measure_module(target, i, &module);
		if (module.format || !is_shared_memory(first))
			vec_push(&target->modules, keep_module(target, &module));
	}
}

const struct module *const *target_modules(struct target *target, size_t *count)
{
	if (!target->modules_listed) {
		target->modules.len = 0;
		(target->ops->list_modules ? target->ops->list_modules : group_mappings)(target);
		target->modules_listed = true;
	}
	*count = target->modules.len;
	return target->modules.items;
}

const struct module *target_module_at(struct target *target, uint64_t address)
{
	size_t count;
	const struct module *const *modules = target_modules(target, &count);
	size_t after = BISECT(i, count, modules[i]->start <= address);
	return after && address < modules[after - 1]->end ? modules[after - 1] : NULL;
}

const struct module *target_module_named(struct target *target, const char *name)
{
	size_t count;
	const struct module *const *modules = target_modules(target, &count);
	const struct module *best = NULL;
	// A file may also be mapped as plain data; the real load is the longer one.
	for (size_t i = 0; i < count; i++)
		if ((target->is_windows ? strcasecmp : strcmp)(modules[i]->name, name) == 0 &&
		    (!best || modules[i]->end - modules[i]->start > best->end - best->start))
			best = modules[i];
	return best;
}

bool module_is_library(const struct module *module, const char *stem)
{
	if (path_is_windows(module->path))
		return strncasecmp(module->name, stem, strlen(stem)) == 0 &&
		       strcasecmp(module->name + strlen(stem), ".dll") == 0;
	if (!text_starts_with(module->name, stem))
		return false;
	static const char version[] = "0123456789.";
	const char *rest = module->name + strlen(stem);
	if (*rest == '-')
		return strcmp(rest + 1 + strspn(rest + 1, version), "so") == 0;
	return text_starts_with(rest, ".so") && !rest[3 + strspn(rest + 3, version)];
}

struct error *module_check_cpu(struct bytes start, const char *subject)
{
	for (size_t i = 0; module_formats[i]; i++)
		TRY(module_formats[i]->check_cpu(start, subject));
	return NULL;
}

// The kernel gives a process the vDSO of its own kind. Without one, its first native module tells.
struct error *target_check_cpu(struct target *target)
{
	const struct module *vdso = target_module_named(target, "[vdso]");
	size_t count = 1;
	const struct module *const *modules = vdso ? &vdso : target_modules(target, &count);
	for (size_t i = 0; i < count && !modules[i]->format; i++) {
		uint8_t start[HEADER_START_SIZE];
		size_t len = target_read_own(target, modules[i]->start, start, sizeof(start));
		TRY(module_check_cpu((struct bytes){start, len}, target->title));
	}
	return NULL;
}

uint64_t target_original_address(struct target *target, uint64_t address)
{
	const struct module *part = target_module_at(target, address);
	const struct mapping *copy = target_mapping_at(target, address);
	if (!part || part->format || !copy || !(copy->prot & PROT_EXEC))
		return address;
	uint64_t offset = copy->file_offset + (address - copy->start);
	vec_each (mapping, &target->mappings) {
		if (mapping->path != copy->path || !(mapping->prot & PROT_EXEC) ||
		    offset - mapping->file_offset >= mapping->end - mapping->start)
			continue;
		const struct module *module = target_module_at(target, mapping->start);
		if (module_is_native(module))
			return mapping->start + (offset - mapping->file_offset);
	}
	return address;
}
