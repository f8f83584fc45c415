#include "target/elf/core.h"

#include <inttypes.h>

#include "target/elf/cpu.h"

#define FILE_LIST_HINT                                                                             \
	"Linux leaves the list out when it is too long: write the core with gcore, or raise "      \
	"kernel.core_file_note_size_limit."

static struct error *core_explain(struct target *target, uint64_t address)
{
	struct core *core = (struct core *)target;
	TRY(dump_explain(target, address));
	const struct dump_range *range = dump_range_from(&core->dump, address);
	if (core->lacks_file_list && !target_module_at(target, address) && range &&
	    range->start <= address)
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

static struct error *core_explain_unknown_files(const struct target *target)
{
	const struct core *core = (const struct core *)target;
	if (core->lacks_file_list)
		return error_hint(error_new(ERR_UNAVAILABLE,
					    "%s has no list of its mapped files (NT_FILE)",
					    target->title),
				  FILE_LIST_HINT);
	return error_copy(core->dump.file_failure);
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
			memcpy(thread->name, core->name, sizeof(core->name));
		thread_take_registers(target, thread, &core->threads.items[i].registers);
		if (thread->vectors && target->arch->kernel->read_vector_registers)
			target->arch->kernel->read_vector_registers(core->threads.items[i].vectors,
								    thread->vectors);
		still(arg, thread);
	}
}

static void core_deinit(struct target *target)
{
	struct core *core = (struct core *)target;
	vec_deinit(&core->threads);
	dump_deinit(target);
}

static const struct target_ops core_ops = {
	.read = dump_read,
	.open_file = dump_open_file,
	.deinit = core_deinit,
	.read_own = dump_read_own,
	.read_startup = core_read_startup,
	.explain = core_explain,
	.explain_unknown_files = core_explain_unknown_files,
	.missing_file_hint = SYSROOT_HINT,
	.list_threads = core_list_threads,
	.capture = core_capture,
};

static int compare_segments(const void *a, const void *b)
{
	return COMPARE(((const struct dump_range *)a)->start,
		       ((const struct dump_range *)b)->start);
}

static void read_segments(struct core *core, const struct elf_view *elf)
{
	core->dump.whole_size =
		elf->header.e_phoff + elf->segment_count * ELF_SIZE(elf->word, Phdr);
	Elf64_Phdr header;
	size_t note_bytes = 0; // bounded, as many headers could name the same notes
	for (size_t i = 0; elf_view_segment(elf, i, &header); i++) {
		if (header.p_filesz)
			core->dump.whole_size =
				MAX(core->dump.whole_size, header.p_offset + header.p_filesz);
		struct bytes stored = elf_view_range(elf, header.p_offset, header.p_filesz);
		if (header.p_type == PT_NOTE && (note_bytes += stored.len) <= elf->file.len)
			core_read_notes(core, stored);
		if (header.p_type != PT_LOAD || header.p_vaddr + header.p_memsz <= header.p_vaddr)
			continue;
		stored.len = MIN(stored.len, header.p_memsz);
		vec_push(&core->dump.ranges,
			 (struct dump_range){header.p_vaddr, header.p_vaddr + header.p_memsz,
					     elf_segment_prot(&header), header.p_filesz, stored});
	}
	vec_sort(&core->dump.ranges, compare_segments);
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
		target_add_mapping(&core->dump.target, mapping);
}

// The notes gave the mappings of files. Segments add their rights, and all the other mappings.
static void complete_mappings(struct core *core)
{
	struct target *target = &core->dump.target;
	target_sort_mappings(target);
	size_t files = target->mappings.len, next = 0;
	uint64_t done = 0;
	vec_each (segment, &core->dump.ranges) {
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

static struct error *load(struct dump *dump)
{
	struct core *core = (struct core *)dump;
	const char *path = dump->target.title;
	TRY(elf_cpu_check_file(dump->file, path));
	struct elf_view elf;
	if (!elf_view_init(&elf, dump->file))
		return error_new(ERR_UNSUPPORTED, "%s is not a little-endian ELF core", path);
	if (elf_cpu_arch(elf.header.e_machine))
		dump->target.arch = elf_cpu_arch(elf.header.e_machine);
	read_segments(core, &elf);
	bool is_cut = dump->whole_size > dump->file.len;
	// gcore writes the notes last, so a cut takes them first.
	if (is_cut && (core->threads.len == 0 || dump->target.mappings.len == 0))
		return dump_cut_off(dump);
	if (core->threads.len == 0)
		return error_new(ERR_MALFORMED, "%s describes no thread", path);
	if (is_cut)
		diagnostics_partial_error(dump->target.diagnostics, dump_cut_off(dump));
	core->lacks_file_list = dump->target.mappings.len == 0;
	if (core->lacks_file_list) {
		core_find_loaded_files(core);
		diagnostics_partial(
			dump->target.diagnostics,
			"%s has no list of its mapped files (NT_FILE), so %s. " FILE_LIST_HINT,
			path,
			dump->target.mappings.len ? "only the program and its libraries are known"
						  : "none of them is known");
	}
	complete_mappings(core);
	return NULL;
}

// Of any class, so that load() can name the CPU of a 32-bit core.
static bool recognise(struct bytes start)
{
	struct reader r = reader_of(start.data, start.len);
	const uint8_t *ident = reader_take(&r, EI_NIDENT);
	return ident && memcmp(ident, ELFMAG, SELFMAG) == 0 && reader_u16(&r) == ET_CORE;
}

static bool needs_file(const struct dump *dump, const struct module *module)
{
	(void)dump;
	return module->path[0] == '/';
}

const struct dump_format elf_core_format = {recognise, sizeof(struct core), &core_ops, load,
					    needs_file};
