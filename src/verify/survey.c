#include "verify/survey.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file_uses.h"
#include "base/text.h"
#include "verify/worker.h"

enum { FOLDER_DEPTH_MAX = 64 };

struct job {
	struct survey_part *part;
	off_t size;
};

// Threads take the next job until none is left.
struct job_queue {
	const struct survey_options *options;
	VEC(struct job) jobs;
	atomic_size_t next;
};

static struct survey_part *add_part(struct survey *survey, const char *title)
{
	struct survey_part *part = xcalloc(1, sizeof(*part));
	part->title = xstrdup(title);
	vec_push(&survey->parts, part);
	return part;
}

static struct survey_worker *own_worker(struct survey *survey)
{
	if (!survey->worker)
		survey->worker = worker_create(&survey->options);
	return survey->worker;
}

void survey_add_file(struct survey *survey, const char *path)
{
	file_note_input_path(path);
	add_part(survey, path)->is_file = true;
}

static bool is_named_like_assembly(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && (strcasecmp(dot, ".dll") == 0 || strcasecmp(dot, ".exe") == 0 ||
		       strcasecmp(dot, ".netmodule") == 0);
}

static struct error *add_folder(struct survey *survey, const char *folder, unsigned levels)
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
				notices_partial_error(survey->options.notices,
						      add_folder(survey, path, levels - 1));
		} else if (is_named_like_assembly(name)) {
			survey_add_file(survey, path);
			(*vec_last(&survey->parts))->in_folder = true;
		}
		free(path);
		free(entries[i]);
	}
	free((void *)entries);
	return NULL;
}

struct error *survey_add_folder(struct survey *survey, const char *path, bool recursive)
{
	return add_folder(survey, path, recursive ? FOLDER_DEPTH_MAX : 0);
}

// `notices` is NULL in all threads but the caller's.
static void work(struct job_queue *queue, struct survey_worker *worker, struct notices *notices)
{
	for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->jobs.len;) {
		if (notices)
			notices_progress(notices, "assemblies", i, queue->jobs.len);
		worker_check_file(worker, queue->jobs.items[i].part);
	}
}

static void *work_in_thread(void *arg)
{
	struct job_queue *queue = arg;
	struct survey_worker *worker = worker_create(queue->options);
	work(queue, worker, NULL);
	worker_destroy(worker);
	return NULL;
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(((const struct job *)right)->size, ((const struct job *)left)->size);
}

void survey_check_files(struct survey *survey)
{
	struct job_queue queue = {.options = &survey->options};
	vec_each (part, &survey->parts) {
		struct stat status;
		if ((*part)->is_file)
			vec_push(&queue.jobs,
				 (struct job){*part,
					      stat((*part)->title, &status) ? 0 : status.st_size});
	}
	// So that no thread is left with a large file at the end.
	vec_sort(&queue.jobs, largest_first);
	// One selector has to see every file, to know whether a word has matched.
	size_t wanted = survey->options.methods.len ? 1 : MIN(survey->options.jobs, queue.jobs.len);
	VEC(pthread_t) threads = {0};
	pthread_t thread;
	while (threads.len + 1 < wanted &&
	       pthread_create(&thread, NULL, work_in_thread, &queue) == 0)
		vec_push(&threads, thread);
	work(&queue, own_worker(survey), survey->options.notices);
	vec_each (started, &threads)
		pthread_join(*started, NULL);
	vec_deinit(&threads);
	vec_deinit(&queue.jobs);
}

static struct error *check_program(struct survey *survey, struct program *program, bool is_early)
{
	const struct program_info *info = program_info(program);
	struct survey_part *part = add_part(survey, info->title);
	part->pid = info->pid;
	part->command = arena_strdup(&part->texts, info->command);
	part->is_early = is_early;
	return worker_check_program(own_worker(survey), part, program);
}

struct error *survey_check_program(struct survey *survey, struct program *program)
{
	return check_program(survey, program, false);
}

struct error *survey_check_early(struct survey *survey, struct program *program)
{
	return check_program(survey, program, true);
}

struct error *survey_check_words(struct survey *survey)
{
	return il_selector_check(worker_selector(own_worker(survey)));
}

void survey_deinit(struct survey *survey)
{
	vec_each (entry, &survey->parts) {
		struct survey_part *part = *entry;
		free(part->title);
		vec_deinit(&part->findings);
		error_destroy(part->err);
		error_destroy(part->lines_err);
		arena_deinit(&part->texts);
		free(part);
	}
	vec_deinit(&survey->parts);
	worker_destroy(survey->worker);
	vec_deinit(&survey->options.references);
	vec_deinit(&survey->options.methods);
	vec_deinit(&survey->options.yields);
}
