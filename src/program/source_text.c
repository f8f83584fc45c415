// Finds the text of a source file, and gives it only if it is the text that was compiled.
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "program/source.h"

enum { SOURCE_SIZE_MAX = 64 << 20, MISSING_FILES_NAMED_MAX = 5 };

struct search {
	struct program *program;
	const struct source_file *file;
	struct bytes text;     // once it is found
	struct error *refusal; // of the first file that was found but is not the one
	bool is_framework;
};

static bool is_framework_source(const struct program *program, const struct source_file *file)
{
	vec_each (runtime, &program->info.runtimes) {
		const struct runtime_categories *table = (*runtime)->ops->categories;
		if (table && table->is_framework_source && table->is_framework_source(file->path))
			return true;
	}
	return false;
}

// Without a checksum, a file at its recorded path must be as old as the program. One that the user
// pointed at is believed, since a fresh checkout is always newer.
static struct error *check_text(const struct search *search, int fd, const char *path,
				struct bytes text, bool is_vouched_for)
{
	if (source_file_can_be_checked(search->file))
		return source_file_matches(search->file, text)
			       ? NULL
			       : error_hint(error_new(ERR_MISMATCH,
						      "%s differs from the file that was compiled",
						      path),
					    "Give the folder of that version with --source-dir.");
	struct stat status;
	if (is_vouched_for ||
	    (fstat(fd, &status) == 0 &&
	     timespec_ns(status.st_mtim) <= search->program->info.sources_before_ns))
		return NULL;
	return error_hint(
		error_new(ERR_MISMATCH, "%s is newer than %s, and no checksum of it was recorded",
			  path, search->program->info.title),
		"If it is the file that was compiled, give its folder with --source-dir.");
}

// Takes over `fd`.
static void consider(struct search *search, int fd, const char *path, bool is_vouched_for)
{
	// A copy, as an editor may rewrite the file after it was checked.
	struct strbuf copy = {0};
	struct error *err = file_read_fd(fd, path, SOURCE_SIZE_MAX, &copy);
	struct bytes text = {(const uint8_t *)strbuf_text(&copy), copy.len};
	if (!err)
		err = check_text(search, fd, path, text, is_vouched_for);
	if (!err)
		search->text = (struct bytes){
			arena_memdup(&search->program->arena, text.data, text.len), text.len};
	if (search->refusal)
		error_destroy(err);
	else
		search->refusal = err;
	strbuf_deinit(&copy);
	close(fd);
}

static void search_recorded_path(struct search *search)
{
	struct program *program = search->program;
	int fd = -1;
	if (program->source->open_file)
		error_destroy(program->source->open_file(program, search->file->path, &fd));
	if (fd >= 0)
		consider(search, fd, search->file->path, false);
}

// Tries ever shorter ends of the path: src/Shop/Cart.cs, Shop/Cart.cs, Cart.cs.
static void search_folder(struct search *search, const char *folder)
{
	char *path = xstrdup(search->file->path);
	for (char *slash = path; (slash = strchr(slash, '\\'));) // of a build on Windows
		*slash = '/';
	for (const char *end = path + strspn(path, "/"); *end && !search->text.data;) {
		char *candidate = xasprintf("%s/%s", folder, end);
		int fd = -1;
		if (!strstr(candidate + strlen(folder), "/../")) // would lead out of the folder
			error_destroy(file_open_regular(candidate, &fd));
		if (fd >= 0)
			consider(search, fd, candidate, true);
		free(candidate);
		if (search->is_framework)
			break;
		end += strcspn(end, "/");
		end += strspn(end, "/");
	}
	free(path);
}

static void warn_of_missing_text(struct search *search)
{
	struct program *program = search->program;
	struct error *why = error_copy(search->refusal);
	if (!why)
		why = error_hint(error_new(ERR_NOT_FOUND, "%s %s", search->file->path,
					   !program->info.is_saved || program->source_folders.len
						   ? "was not found"
						   : "is not in the snapshot"),
				 "Say where it is with --source-dir DIR.");
	if (++program->missing_source_count <= MISSING_FILES_NAMED_MAX) {
		diagnostics_warn_error(program->info.diagnostics,
				       error_wrap(why, "no source is shown"));
		return;
	}
	diagnostics_warn(program->info.diagnostics, "no source is shown of further files either");
	error_destroy(why);
}

static struct bytes find_text(struct program *program, const struct source_file *file,
			      bool is_expected)
{
	struct search search = {program, file, program->source->source_text(program, file), NULL,
				is_framework_source(program, file)};
	if (search.text.len)
		return search.text;
	search.text.data = NULL;
	vec_each (folder, &program->source_folders)
		search_folder(&search, *folder);
	if (!search.text.data)
		search_recorded_path(&search);
	if (!search.text.data && is_expected && !search.is_framework)
		warn_of_missing_text(&search);
	error_destroy(search.refusal);
	return search.text;
}

void program_add_source_folder(struct program *program, const char *folder)
{
	vec_push(&program->source_folders, folder);
}

static struct bytes cached_text(struct program *program, const struct source_file *file,
				bool is_expected)
{
	if (program->withheld.source)
		return (struct bytes){0};
	struct bytemap_entry *entry = source_file_entry(&program->source_texts, file, NULL);
	if (!entry->value.pointer) {
		struct bytes text = find_text(program, file, is_expected);
		if (!text.data && !is_expected)
			return text; // whoever does expect it is still to be warned
		entry->value.pointer = arena_memdup(&program->arena, &text, sizeof(text));
	}
	return *(const struct bytes *)entry->value.pointer;
}

struct bytes program_source_text(struct program *program, const struct source_file *file)
{
	return cached_text(program, file, true);
}

struct bytes program_source_text_if_any(struct program *program, const struct source_file *file)
{
	return cached_text(program, file, false);
}
