#include "target/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "target/format.h"

enum { FILES_NAMED_MAX = 5 };

const struct dump_range *dump_range_from(const struct dump *dump, uint64_t address)
{
	size_t at = BISECT(i, dump->ranges.len, dump->ranges.items[i].end <= address);
	return at < dump->ranges.len ? &dump->ranges.items[at] : NULL;
}

static struct bytes stored_at(const struct dump *dump, uint64_t address)
{
	const struct dump_range *range = dump_range_from(dump, address);
	if (!range || address - range->start >= range->stored.len)
		return (struct bytes){0};
	uint64_t offset = address - range->start;
	return (struct bytes){range->stored.data + offset, range->stored.len - offset};
}

bool dump_is_cut_off_at(const struct dump *dump, uint64_t address)
{
	const struct dump_range *range = dump_range_from(dump, address);
	return range && address - range->start < range->stored_size &&
	       address - range->start >= range->stored.len;
}

// How a module's file asks for the page at `address` to be mapped; 0 if it does not say.
static int prot_in_file(const struct module *module, struct bytes file, uint64_t address)
{
	struct module_segment segment;
	bool found = module->format && module->format->segment_at &&
		     module->format->segment_at(module, file, address, &segment);
	return found ? segment.prot : 0;
}

// A file cannot stand in for what the process may have written: data, relocations, and any page
// that the dump's writer thought worth storing, unless that is code.
static struct error *mapped_file_at(struct dump *dump, uint64_t address, struct bytes *ret)
{
	const struct mapping *mapping = target_mapping_at(&dump->target, address);
	const struct module *module = target_module_at(&dump->target, address);
	if (!mapping || !module || mapping->path != module->path || mapping->path[0] != '/' ||
	    (dump_is_cut_off_at(dump, address) && !(mapping->prot & PROT_EXEC)))
		return NULL;
	struct bytes file;
	TRY(target_module_file(&dump->target, module, &file));
	uint64_t offset = mapping->file_offset + (address - mapping->start);
	if (offset >= file.len || (prot_in_file(module, file, address) & PROT_WRITE))
		return NULL;
	const struct dump_range *next = dump_range_from(dump, address);
	uint64_t end = !next ? UINT64_MAX : next->start > address ? next->start : next->end;
	end = MIN(end, mapping->end);
	*ret = (struct bytes){file.data + offset, MIN(file.len - offset, end - address)};
	return NULL;
}

static size_t read_pieces(struct dump *dump, uint64_t address, uint8_t *out, size_t len,
			  bool with_files)
{
	size_t done = 0;
	while (done < len) {
		struct bytes piece = stored_at(dump, address + done);
		if (!piece.len && with_files)
			error_destroy(mapped_file_at(dump, address + done, &piece));
		if (!piece.len)
			break;
		size_t count = MIN(len - done, piece.len);
		memcpy(out + done, piece.data, count);
		done += count;
	}
	return done;
}

size_t dump_read(struct target *target, uint64_t address, void *out, size_t len)
{
	return read_pieces((struct dump *)target, address, out, len, true);
}

size_t dump_read_own(struct target *target, uint64_t address, void *out, size_t len)
{
	return read_pieces((struct dump *)target, address, out, len, false);
}

struct bytes dump_view(struct target *target, uint64_t address, size_t len)
{
	struct bytes stored = stored_at((struct dump *)target, address);
	return stored.len < len ? (struct bytes){0} : (struct bytes){stored.data, len};
}

struct error *dump_cut_off(const struct dump *dump)
{
	return error_hint(error_new(ERR_TRUNCATED,
				    "%s is cut off: it has %zu of its %" PRIu64 " bytes",
				    dump->target.title, dump->file.len, dump->whole_size),
			  "Copy it again, or write a new one with %senough room on the disk.",
			  dump->target.is_windows ? "" : "'ulimit -c unlimited' and ");
}

struct error *dump_explain(struct target *target, uint64_t address)
{
	struct dump *dump = (struct dump *)target;
	struct bytes unused;
	return dump_is_cut_off_at(dump, address) ? dump_cut_off(dump)
						 : mapped_file_at(dump, address, &unused);
}

// A sysroot may mirror the other machine's folders, or just hold the files.
struct error *dump_open_file(struct target *target, const char *path, int *ret)
{
	const struct dump *dump = (struct dump *)target;
	struct error *err = open_in_root(dump->root, path, ret);
	if (!err || !dump->sysroot)
		return err;
	struct error *flat = open_in_root(dump->root, path_basename(path), ret);
	error_destroy(flat ? flat : err);
	return flat ? error_wrap(err, "under %s", dump->sysroot) : NULL;
}

void dump_deinit(struct target *target)
{
	struct dump *dump = (struct dump *)target;
	file_unmap(&dump->file);
	vec_deinit(&dump->ranges);
	error_destroy(dump->file_failure);
	close(dump->root);
	close(dump->fd);
}

int target_dump_file(const struct target *dump)
{
	return ((const struct dump *)dump)->fd;
}

// gcore and createdump write no range for code that they leave out.
static void mark_code(struct dump *dump, const struct module *module, struct bytes file)
{
	struct mapping *mappings = dump->target.mappings.items;
	const struct mapping *first = target_mapping_at(&dump->target, module->start);
	for (size_t i = first ? (size_t)(first - mappings) : SIZE_MAX;
	     i < dump->target.mappings.len && mappings[i].start < module->end; i++)
		mappings[i].prot |= prot_in_file(module, file, mappings[i].start) & PROT_EXEC;
}

struct file_list {
	size_t count;
	struct strbuf names;
};

static void report_files(struct dump *dump, struct file_list *list, const char *problem)
{
	if (list->count > FILES_NAMED_MAX)
		strbuf_printf(&list->names, " and %zu more", list->count - FILES_NAMED_MAX);
	if (list->count)
		diagnostics_partial(dump->target.diagnostics, "libraries of %s %s %s: %s. %s",
				    dump->target.title, problem,
				    dump->sysroot ? dump->sysroot : "this machine",
				    strbuf_text(&list->names), dump->target.ops->missing_file_hint);
	strbuf_deinit(&list->names);
}

static void check_libraries(struct dump *dump, const struct dump_format *format)
{
	struct file_list missing = {0}, differing = {0};
	size_t count;
	const struct module *const *modules = target_modules(&dump->target, &count);
	for (size_t i = 0; i < count; i++) {
		if (!modules[i]->format || !format->needs_file(dump, modules[i]))
			continue;
		struct bytes file;
		struct error *err = target_module_file(&dump->target, modules[i], &file);
		if (!err) {
			mark_code(dump, modules[i], file);
			continue;
		}
		struct file_list *list = err->code == ERR_MISMATCH ? &differing : &missing;
		if (list->count++ < FILES_NAMED_MAX)
			strbuf_printf(&list->names, "%s%s", list->count > 1 ? ", " : "",
				      modules[i]->path);
		if (dump->file_failure)
			error_destroy(err);
		else
			dump->file_failure = err;
	}
	report_files(dump, &missing, "are missing from");
	report_files(dump, &differing, "differ from those of");
}

const struct dump_format *dump_format_of(struct bytes start)
{
	for (size_t i = 0; dump_formats[i]; i++)
		if (dump_formats[i]->recognise(start))
			return dump_formats[i];
	return NULL;
}

bool target_is_dump(struct bytes start)
{
	return dump_is_packed(start) || dump_format_of(start);
}

struct error *target_open_dump(const char *path, const struct target_options *options,
			       struct target **ret)
{
	int root =
		open(options->sysroot ? options->sysroot : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return error_errno(errno, "cannot open the sysroot %s", options->sysroot);
	struct bytes file = {0};
	int fd = -1;
	struct error *err = dump_map(path, options->diagnostics, &file, &fd);
	const struct dump_format *format = dump_format_of(file);
	if (!format) {
		file_unmap(&file);
		close(root);
		if (!err)
			close(fd);
		return err ? err
			   : error_new(ERR_UNSUPPORTED, "%s is not %s", path, dump_format_names);
	}
	struct dump *dump = xcalloc(1, format->state_size);
	*dump = (struct dump){
		.target = {.ops = format->ops,
			   .arch = arch_host(),
			   .diagnostics = options->diagnostics},
		.file = file,
		.fd = fd,
		.root = root,
	};
	struct target *target = &dump->target;
	target->title = arena_strdup(&target->arena, path);
	target->start_time_ns = file_modified_ns(path);
	dump->sysroot = arena_strdup(&target->arena, options->sysroot);
	err = format->load(dump);
	if (err) {
		target_destroy(target);
		return err;
	}
	check_libraries(dump, format);
	*ret = target;
	return NULL;
}
