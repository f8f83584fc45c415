#include "verify/batch.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file_uses.h"
#include "base/text.h"
#include "select/il_select.h"

enum { FOLDER_DEPTH_MAX = 64 };

struct job {
	struct batch_part *part;
	off_t size;
};

// Threads take the next job until none is left.
struct job_queue {
	const struct batch_options *options;
	VEC(struct job) jobs;
	atomic_size_t next;
};

static struct batch_part *add_part(struct batch *batch, const char *title)
{
	struct batch_part *part = xcalloc(1, sizeof(*part));
	part->title = xstrdup(title);
	vec_push(&batch->parts, part);
	return part;
}

static struct batch_worker *own_worker(struct batch *batch)
{
	if (!batch->worker)
		batch->worker = worker_create(&batch->options);
	return batch->worker;
}

void batch_add_file(struct batch *batch, const char *path)
{
	file_note_input_path(path);
	add_part(batch, path)->is_file = true;
}

static bool is_named_like_assembly(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && (strcasecmp(dot, ".dll") == 0 || strcasecmp(dot, ".exe") == 0 ||
		       strcasecmp(dot, ".netmodule") == 0);
}

static struct error *add_folder(struct batch *batch, const char *folder, unsigned levels)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);
	if (count < 0)
		return error_errno(errno, "cannot read the folder %s", folder);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path =
			xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
		struct stat status;
		if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
			if (levels > 0 && name[0] != '.')
				diagnostics_partial_error(batch->options.diagnostics,
							  add_folder(batch, path, levels - 1));
		} else if (is_named_like_assembly(name)) {
			batch_add_file(batch, path);
			(*vec_last(&batch->parts))->in_folder = true;
		}
		free(path);
		free(entries[i]);
	}
	free((void *)entries);
	return NULL;
}

struct error *batch_add_folder(struct batch *batch, const char *path, bool recursive)
{
	return add_folder(batch, path, recursive ? FOLDER_DEPTH_MAX : 0);
}

// `diagnostics` is NULL in all threads but the caller's.
static void work(struct job_queue *queue, struct batch_worker *worker,
		 struct diagnostics *diagnostics)
{
	for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->jobs.len;) {
		if (diagnostics)
			diagnostics_progress(diagnostics, "assemblies", i, queue->jobs.len);
		worker_check_file(worker, queue->jobs.items[i].part);
	}
}

static void *work_in_thread(void *arg)
{
	struct job_queue *queue = arg;
	struct batch_worker *worker = worker_create(queue->options);
	work(queue, worker, NULL);
	worker_destroy(worker);
	return NULL;
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(((const struct job *)right)->size, ((const struct job *)left)->size);
}

void batch_check_files(struct batch *batch)
{
	struct job_queue queue = {.options = &batch->options};
	vec_each (part, &batch->parts) {
		struct stat status;
		if ((*part)->is_file)
			vec_push(&queue.jobs,
				 (struct job){*part,
					      stat((*part)->title, &status) ? 0 : status.st_size});
	}
	// Large files go first, so that no thread is left with one at the end.
	vec_sort(&queue.jobs, largest_first);
	// One selector has to see every file, to know whether a word has matched.
	size_t wanted = batch->options.methods.len ? 1 : MIN(batch->options.jobs, queue.jobs.len);
	VEC(pthread_t) threads = {0};
	pthread_t thread;
	while (threads.len + 1 < wanted &&
	       pthread_create(&thread, NULL, work_in_thread, &queue) == 0)
		vec_push(&threads, thread);
	work(&queue, own_worker(batch), batch->options.diagnostics);
	vec_each (started, &threads)
		pthread_join(*started, NULL);
	vec_deinit(&threads);
	vec_deinit(&queue.jobs);
}

static struct error *check_program(struct batch *batch, struct program *program, bool is_early)
{
	const struct program_info *info = program_info(program);
	struct batch_part *part = add_part(batch, info->title);
	part->pid = info->pid;
	part->command = arena_strdup(&part->texts, info->command);
	part->is_early = is_early;
	return worker_check_program(own_worker(batch), part, program);
}

struct error *batch_check_program(struct batch *batch, struct program *program)
{
	return check_program(batch, program, false);
}

struct error *batch_check_early(struct batch *batch, struct program *program)
{
	return check_program(batch, program, true);
}

struct error *batch_check_words(struct batch *batch)
{
	return il_selector_check(worker_selector(own_worker(batch)));
}

void batch_deinit(struct batch *batch)
{
	vec_each (entry, &batch->parts) {
		struct batch_part *part = *entry;
		free(part->title);
		vec_deinit(&part->findings);
		error_destroy(part->err);
		error_destroy(part->lines_err);
		arena_deinit(&part->texts);
		free(part);
	}
	vec_deinit(&batch->parts);
	worker_destroy(batch->worker);
	vec_deinit(&batch->options.references);
	vec_deinit(&batch->options.methods);
	vec_deinit(&batch->options.yields);
}
