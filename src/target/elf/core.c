// A core as a target. What its writer left out is read from the files that were mapped.
#include "target/elf/core.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "target/elf/cpu.h"

enum { FILES_NAMED_MAX = 5 };

#define FILE_LIST_HINT                                                                             \
	"Linux leaves the list out when it is too long: write the core with gcore, or raise "      \
	"kernel.core_file_note_size_limit."

// The first segment that ends after `address`, or NULL.
static const struct core_segment *segment_from(const struct core *core, uint64_t address)
{
	size_t at = BISECT(i, core->segments.len, core->segments.items[i].end <= address);
	return at < core->segments.len ? &core->segments.items[at] : NULL;
}

static struct bytes stored_at(const struct core *core, uint64_t address)
{
	const struct core_segment *segment = segment_from(core, address);
	if (!segment || address - segment->start >= segment->stored.len)
		return (struct bytes){0};
	uint64_t offset = address - segment->start;
	return (struct bytes){segment->stored.data + offset, segment->stored.len - offset};
}

static bool is_cut_off_at(const struct core *core, uint64_t address)
{
	const struct core_segment *segment = segment_from(core, address);
	return segment && address - segment->start < segment->stored_size &&
	       address - segment->start >= segment->stored.len;
}

static int prot_of_flags(uint32_t flags)
{
	return (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
	       (flags & PF_X ? PROT_EXEC : 0);
}

// How an ELF module's file asks for the page at `address` to be mapped; 0 if it does not say.
static int prot_in_file(const struct module *module, struct bytes file, uint64_t address)
{
	struct elf_view elf;
	Elf64_Phdr segment;
	if (!module->is_elf || !elf_view_init(&elf, file))
		return 0;
	int prot = 0;
	for (size_t i = 0; elf_view_segment(&elf, i, &segment); i++) {
		uint64_t slack = segment.p_vaddr % TARGET_PAGE_SIZE;
		if (segment.p_type == PT_LOAD &&
		    address - module->bias - (segment.p_vaddr - slack) < segment.p_memsz + slack)
			prot = prot_of_flags(segment.p_flags);
	}
	return prot;
}

// A file cannot stand in for what the process may have written: data, relocations, and any page
// that the core's writer thought worth storing, unless that is code.
static struct error *mapped_file_at(struct core *core, uint64_t address, struct bytes *ret)
{
	const struct mapping *mapping = target_mapping_at(&core->target, address);
	const struct module *module = target_module_at(&core->target, address);
	if (!mapping || !module || mapping->path != module->path || mapping->path[0] != '/' ||
	    (is_cut_off_at(core, address) && !(mapping->prot & PROT_EXEC)))
		return NULL;
	struct bytes file;
	TRY(target_module_file(&core->target, module, &file));
	uint64_t offset = mapping->file_offset + (address - mapping->start);
	if (offset >= file.len || (prot_in_file(module, file, address) & PROT_WRITE))
		return NULL;
	const struct core_segment *next = segment_from(core, address);
	uint64_t end = !next ? UINT64_MAX : next->start > address ? next->start : next->end;
	end = MIN(end, mapping->end);
	*ret = (struct bytes){file.data + offset, MIN(file.len - offset, end - address)};
	return NULL;
}

static size_t read_pieces(struct core *core, uint64_t address, uint8_t *out, size_t len,
			  bool with_files)
{
	size_t done = 0;
	while (done < len) {
		struct bytes piece = stored_at(core, address + done);
		if (!piece.len && with_files)
			error_destroy(mapped_file_at(core, address + done, &piece));
		if (!piece.len)
			break;
		size_t count = MIN(len - done, piece.len);
		memcpy(out + done, piece.data, count);
		done += count;
	}
	return done;
}

static size_t core_read(struct target *target, uint64_t address, void *out, size_t len)
{
	return read_pieces((struct core *)target, address, out, len, true);
}

static size_t core_read_own(struct target *target, uint64_t address, void *out, size_t len)
{
	return read_pieces((struct core *)target, address, out, len, false);
}

static struct error *cut_off(const struct core *core)
{
	return error_hint(error_new(ERR_TRUNCATED,
				    "%s is cut off: it has %zu of its %" PRIu64 " bytes",
				    core->target.title, core->file.len, core->whole_size),
			  "Copy it again, or write a new one with 'ulimit -c unlimited' and enough "
			  "room on the disk.");
}

static struct error *core_explain(struct target *target, uint64_t address)
{
	struct core *core = (struct core *)target;
	if (is_cut_off_at(core, address))
		return cut_off(core);
	struct bytes unused;
	TRY(mapped_file_at(core, address, &unused));
	if (core->lacks_file_list && !target_module_at(target, address) &&
	    segment_from(core, address) && segment_from(core, address)->start <= address)
		return error_hint(error_new(ERR_UNREADABLE,
					    "%s leaves out the memory at 0x%" PRIx64
					    ", and has no list of mapped files (NT_FILE) to say "
					    "where else it is",
					    target->title, address),
				  FILE_LIST_HINT);
	// createdump says nothing of the memory that it leaves out, so this may also be unmapped.
	const char *how = target_mapping_at(target, address) ? "leaves out the" : "has no";
	return error_hint(
		error_new(ERR_UNREADABLE, "%s %s memory at 0x%" PRIx64, target->title, how,
			  address),
		"If it is a reduced core, write a full one: with gcore, createdump --full, "
		"or a coredump_filter of at least 0x33.");
}

// A sysroot may mirror the other machine's folders, or just hold the files.
static struct error *core_open_file(struct target *target, const char *path, int *ret)
{
	const struct core *core = (struct core *)target;
	struct error *err = open_in_root(core->root, path, ret);
	if (!err || !core->sysroot)
		return err;
	struct error *flat = open_in_root(core->root, path_basename(path), ret);
	error_destroy(flat ? flat : err);
	return flat ? error_wrap(err, "under %s", core->sysroot) : NULL;
}

struct error *target_explain_unknown_files(const struct target *target)
{
	const struct core *core = (const struct core *)target;
	if (target_kind(target) != TARGET_CORE)
		return NULL;
	if (core->lacks_file_list)
		return error_hint(error_new(ERR_UNAVAILABLE,
					    "%s has no list of its mapped files (NT_FILE)",
					    target->title),
				  FILE_LIST_HINT);
	return error_copy(core->file_failure);
}

static void core_list_threads(struct target *target, struct threads *out)
{
	vec_each (thread, &((struct core *)target)->threads)
		vec_push(out,
			 (struct thread){.tid = thread->tid, .capture.inner_tid = thread->tid});
}

static void core_capture(struct target *target, struct threads *threads, thread_still_fn *still,
			 void *arg)
{
	const struct core *core = (struct core *)target;
	for (size_t i = 0; i < MIN(threads->len, core->threads.len); i++) {
		struct thread *thread = &threads->items[i];
		if (!thread->wanted)
			continue;
		if (thread->tid == target->pid)
			memcpy(thread->name, core->name, sizeof(thread->name));
		thread_take_registers(target, thread, &core->threads.items[i].registers);
		still(arg, thread);
	}
}

static void core_deinit(struct target *target)
{
	struct core *core = (struct core *)target;
	file_unmap(&core->file);
	vec_deinit(&core->segments);
	vec_deinit(&core->threads);
	error_destroy(core->file_failure);
	if (core->root >= 0)
		close(core->root);
}

static const struct target_ops core_ops = {
	.kind = TARGET_CORE,
	.read = core_read,
	.open_file = core_open_file,
	.deinit = core_deinit,
	.read_own = core_read_own,
	.read_startup = core_read_startup,
	.explain = core_explain,
	.list_threads = core_list_threads,
	.capture = core_capture,
};

static int compare_segments(const void *a, const void *b)
{
	return COMPARE(((const struct core_segment *)a)->start,
		       ((const struct core_segment *)b)->start);
}

static void read_segments(struct core *core, const struct elf_view *elf)
{
	core->whole_size = elf->header.e_phoff + elf->segment_count * sizeof(Elf64_Phdr);
	Elf64_Phdr header;
	size_t note_bytes = 0; // bounded, as many headers could name the same notes
	for (size_t i = 0; elf_view_segment(elf, i, &header); i++) {
		if (header.p_filesz)
			core->whole_size = MAX(core->whole_size, header.p_offset + header.p_filesz);
		struct bytes stored = elf_view_range(elf, header.p_offset, header.p_filesz);
		if (header.p_type == PT_NOTE && (note_bytes += stored.len) <= elf->file.len)
			core_read_notes(core, stored);
		if (header.p_type != PT_LOAD || header.p_vaddr + header.p_memsz <= header.p_vaddr)
			continue;
		stored.len = MIN(stored.len, header.p_memsz);
		vec_push(&core->segments,
			 (struct core_segment){header.p_vaddr, header.p_vaddr + header.p_memsz,
					       prot_of_flags(header.p_flags), header.p_filesz,
					       stored});
	}
	vec_sort(&core->segments, compare_segments);
}

static void add_anonymous(struct core *core, uint64_t start, uint64_t end, int prot)
{
	size_t index;
	uint64_t vdso = core_auxiliary(core, AT_SYSINFO_EHDR, &index);
	uint64_t on_stack = core_auxiliary(core, AT_RANDOM, &index);
	struct mapping mapping = {.start = start, .end = end, .prot = prot};
	if (vdso && start == vdso)
		mapping.path = "[vdso]";
	else if (on_stack - start < end - start)
		mapping.path = "[stack]";
	if (start < end)
		target_add_mapping(&core->target, mapping);
}

// The notes gave the mappings of files. Segments add their rights, and all the other mappings.
static void complete_mappings(struct core *core)
{
	struct target *target = &core->target;
	target_sort_mappings(target);
	size_t files = target->mappings.len, next = 0;
	uint64_t done = 0;
	vec_each (segment, &core->segments) {
		for (done = MAX(done, segment->start); done < segment->end;) {
			while (next < files && target->mappings.items[next].end <= done)
				next++;
			struct mapping *file = next < files ? &target->mappings.items[next] : NULL;
			bool in_file = file && file->start <= done;
			uint64_t end = MIN(segment->end, !file	   ? UINT64_MAX
							 : in_file ? file->end
								   : file->start);
			if (in_file)
				file->prot = segment->prot;
			else
				add_anonymous(core, done, end, segment->prot);
			done = end;
		}
	}
	target_sort_mappings(target);
}

// gcore and createdump write no segment for code that they leave out.
static void mark_code(struct core *core, const struct module *module, struct bytes file)
{
	struct mapping *mappings = core->target.mappings.items;
	const struct mapping *first = target_mapping_at(&core->target, module->start);
	for (size_t i = first ? (size_t)(first - mappings) : SIZE_MAX;
	     i < core->target.mappings.len && mappings[i].start < module->end; i++)
		mappings[i].prot |= prot_in_file(module, file, mappings[i].start) & PROT_EXEC;
}

struct file_tally {
	size_t count;
	struct strbuf names;
};

static void report_files(struct core *core, struct file_tally *tally, const char *problem)
{
	if (tally->count > FILES_NAMED_MAX)
		strbuf_printf(&tally->names, " and %zu more", tally->count - FILES_NAMED_MAX);
	if (tally->count)
		diagnostics_partial(core->target.diagnostics,
				    "libraries of %s %s %s: %s. " SYSROOT_HINT, core->target.title,
				    problem, core->sysroot ? core->sysroot : "this machine",
				    strbuf_text(&tally->names));
	strbuf_deinit(&tally->names);
}

static void check_libraries(struct core *core)
{
	struct file_tally missing = {0}, differing = {0};
	size_t count;
	const struct module *const *modules = target_modules(&core->target, &count);
	for (size_t i = 0; i < count; i++) {
		if (!modules[i]->is_elf || modules[i]->path[0] != '/')
			continue;
		struct bytes file;
		struct error *err = target_module_file(&core->target, modules[i], &file);
		if (!err) {
			mark_code(core, modules[i], file);
			continue;
		}
		struct file_tally *tally = err->code == ERR_MISMATCH ? &differing : &missing;
		if (tally->count++ < FILES_NAMED_MAX)
			strbuf_printf(&tally->names, "%s%s", tally->count > 1 ? ", " : "",
				      modules[i]->path);
		if (core->file_failure)
			error_destroy(err);
		else
			core->file_failure = err;
	}
	report_files(core, &missing, "are missing from");
	report_files(core, &differing, "differ from those of");
}

static struct error *load(struct core *core, const char *path)
{
	if (core->root < 0)
		return error_errno(errno, "cannot open the sysroot %s", core->sysroot);
	TRY(core_map(path, core->target.diagnostics, &core->file));
	TRY(elf_cpu_check_file(core->file, path));
	struct elf_view elf;
	if (!elf_view_init(&elf, core->file) || elf.header.e_type != ET_CORE)
		return error_new(ERR_UNSUPPORTED, "%s is not a 64-bit ELF core", path);
	read_segments(core, &elf);
	bool is_cut = core->whole_size > core->file.len;
	// gcore writes the notes last, so a cut takes them first.
	if (is_cut && (core->threads.len == 0 || core->target.mappings.len == 0))
		return cut_off(core);
	if (core->threads.len == 0)
		return error_new(ERR_MALFORMED, "%s describes no thread", path);
	if (is_cut)
		diagnostics_partial_error(core->target.diagnostics, cut_off(core));
	core->lacks_file_list = core->target.mappings.len == 0;
	if (core->lacks_file_list) {
		core_find_loaded_files(core);
		diagnostics_partial(
			core->target.diagnostics,
			"%s has no list of its mapped files (NT_FILE), so %s. " FILE_LIST_HINT,
			path,
			core->target.mappings.len ? "only the program and its libraries are known"
						  : "none of them is known");
	}
	complete_mappings(core);
	check_libraries(core);
	return NULL;
}

struct error *target_open_core(const char *path, const struct target_options *options,
			       struct target **ret)
{
	struct core *core = xcalloc(1, sizeof(*core));
	struct target *target = &core->target;
	*target = (struct target){
		.ops = &core_ops, .arch = arch_host(), .diagnostics = options->diagnostics};
	target->title = arena_strdup(&target->arena, path);
	target->start_time_ns = file_modified_ns(path);
	core->sysroot = arena_strdup(&target->arena, options->sysroot);
	core->root = open(core->sysroot ? core->sysroot : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct error *err = load(core, path);
	if (err) {
		target_destroy(target);
		return err;
	}
	*ret = target;
	return NULL;
}
